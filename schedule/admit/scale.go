package admit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/operators"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// needsScale reports whether a budget refers to the replicas of its pods' controllers.
func needsScale(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.MaxUnavailable != nil || budget.Spec.MinAvailable != nil && budget.Spec.MinAvailable.Type == intstr.String
}

// findScales deals with the budgets that need the scale of a custom resource. One
// whose kind has no scale subresource makes the budget refuse every eviction.
func (b *batch) findScales(objects []runtime.Object) {
	if !slices.ContainsFunc(b.byKind[kube.PodDisruptionBudget], func(e *entry) bool { return needsScale(e.obj.(*policyv1.PodDisruptionBudget)) }) {
		return
	}
	owners, index := map[*entry]schema.GroupKind{}, newPodIndex()
	for e, pod := range each[*corev1.Pod](b) {
		if kind, ok := b.customOwner(pod); ok {
			owners[e] = kind
			index.add(e, pod)
		}
	}
	if len(owners) == 0 {
		return
	}
	ownersUnder := func(budget *policyv1.PodDisruptionBudget) (kinds []schema.GroupKind) {
		for _, e := range index.selected(budget.Namespace, kube.Selector(budget)) {
			if needsScale(budget) && !slices.Contains(kinds, owners[e]) {
				kinds = append(kinds, owners[e])
			}
		}
		return kinds
	}
	scalable := b.scalableKinds(objects, ownersUnder)
	for e, budget := range each[*policyv1.PodDisruptionBudget](b) {
		for _, kind := range ownersUnder(budget) {
			switch has, known := scalable[kind]; {
			case !known:
				message := fmt.Sprintf("it refuses every eviction unless %s, which controls its pods, has a scale subresource; "+
					"add that kind's CustomResourceDefinition to the input, or give minAvailable as a number", kind)
				b.gaps = append(b.gaps, Gap{Problem: e.problem("", message), Cause: "unknown-scale", Namespace: budget.Namespace})
			case !has:
				edit(e, budget).Annotations = labels.Merge(budget.Annotations, labels.Set{workload.UnscalableAnnotation: "true"})
				b.warn(e, "", fmt.Sprintf("it refuses every eviction, since %s, which controls its pods, has no scale subresource; give minAvailable as a number", kind))
			}
		}
	}
}

// customOwner returns the kind of the custom resource that controls a pod, or would but for a stand-in.
func (b *batch) customOwner(pod *corev1.Pod) (schema.GroupKind, bool) {
	if kind, ok := custom.ControllerKind(pod); ok {
		return kind, true
	}
	owner := kube.Controller(pod)
	if owner.Kind == kube.ReplicaSet.Name {
		owner = b.manager(owner)
	}
	if e := b.find(owner); e != nil && e.obj.GetAnnotations()[operators.PodOwnerAnnotation] != "" {
		return schema.ParseGroupKind(e.obj.GetAnnotations()[operators.PodOwnerAnnotation]), true
	}
	return schema.GroupKind{}, false
}

// scalableKinds says which kinds have a scale subresource and which have none. The status
// of an exported budget outranks the table of operators, and a definition outranks both.
func (b *batch) scalableKinds(objects []runtime.Object, ownersUnder func(*policyv1.PodDisruptionBudget) []schema.GroupKind) map[schema.GroupKind]bool {
	scalable := map[schema.GroupKind]bool{}
	for kind, row := range operators.IndexOf(objects) {
		if row.Scale != nil {
			scalable[kind] = *row.Scale
		}
	}
	for _, e := range b.byKind[kube.PodDisruptionBudget] { // one that was replaced is evidence too
		budget := e.obj.(*policyv1.PodDisruptionBudget)
		if !e.Exported {
			continue
		}
		allowed := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
		failed, kinds := allowed != nil && allowed.Reason == policyv1.SyncFailedReason, ownersUnder(budget)
		for _, kind := range kinds {
			if failed && len(kinds) == 1 || !failed && budget.Status.ExpectedPods > 0 {
				scalable[kind] = !failed
			}
		}
	}
	for o := range custom.All(objects) {
		if o.Kind == custom.Definition {
			kind := schema.GroupKind{Group: o.At("spec.group").Text(), Kind: o.At("spec.names.kind").Text()}
			scalable[kind] = slices.ContainsFunc(o.At("spec.versions").Items(), func(v custom.Field) bool { return v.At("subresources.scale").Present() })
		}
	}
	return scalable
}
