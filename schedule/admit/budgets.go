package admit

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// computeBudgets gives a status to each budget that has none, or an exported one that no longer holds.
func (b *batch) computeBudgets() {
	index := sync.OnceValue(func() podIndex {
		index := newPodIndex()
		for e, pod := range each[*corev1.Pod](b) {
			index.add(e, pod)
		}
		return index
	})
	get := func(key kube.Key) runtime.Object {
		if e := b.find(key); e != nil {
			return e.obj
		}
		return nil
	}
	touched := sync.OnceValue(b.touchedPods)
	for e, budget := range each[*policyv1.PodDisruptionBudget](b) {
		outdated := e.Exported && (isEdited(e, budget) || len(touched().selected(budget.Namespace, kube.Selector(budget))) > 0)
		if !outdated && !reflect.ValueOf(budget.Status).IsZero() {
			continue
		}
		var pods []*corev1.Pod
		for _, selected := range index().selected(budget.Namespace, kube.Selector(budget)) {
			pods = append(pods, podOf(selected))
		}
		edit(e, budget).Status = workload.BudgetStatus(budget, slices.Values(pods), get)
	}
}

// touchedPods indexes the pods that the change adds, replaces or takes away, and those whose workload it writes.
func (b *batch) touchedPods() podIndex {
	index, changed := newPodIndex(), map[string]bool{}
	for _, e := range b.entries {
		if !e.Exported {
			changed[e.obj.GetNamespace()] = true
		}
	}
	for _, e := range b.byKind[kube.Pod] {
		pod := podOf(e)
		if !changed[pod.Namespace] {
			continue
		}
		isWritten := func(key kube.Key) bool { return b.find(key) != nil && b.find(key).written() }
		if owner := kube.Controller(pod); !e.Exported || e.retired || isWritten(kube.KeyOf(pod)) || isWritten(owner) || isWritten(b.manager(owner)) {
			index.add(&entry{obj: pod}, pod) // which is found even if it has been dropped
		}
	}
	return index
}

// isEdited reports whether the status of an exported budget was computed for another spec.
func isEdited(e *entry, budget *policyv1.PodDisruptionBudget) bool {
	spec, status := &budget.Spec, &budget.Status
	if e.replaced != nil {
		if old := e.replaced.obj.(*policyv1.PodDisruptionBudget); !equality.Semantic.DeepEqual(&old.Spec, spec) && equality.Semantic.DeepEqual(&old.Status, status) {
			return true
		}
	}
	if status.ObservedGeneration == 0 || status.ExpectedPods == 0 {
		return false // no controller has counted, so there is nothing to hold it against
	}
	share := func(v *intstr.IntOrString) int32 {
		n, _ := intstr.GetScaledValueFromIntOrPercent(v, int(status.ExpectedPods), true) // absent or malformed is 0
		return int32(n)
	}
	desired := share(spec.MinAvailable)
	if spec.MaxUnavailable != nil {
		desired = max(0, status.ExpectedPods-share(spec.MaxUnavailable))
	}
	return status.ObservedGeneration < budget.Generation || status.DesiredHealthy != desired
}
