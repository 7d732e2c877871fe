package load

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/operators"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A household is what one kind of custom resource controls in one namespace.
type household struct {
	schema.GroupKind
	namespace string
}

// adopt hands to the stand-ins what their operator has made so far, so that they replace its pods and do not double them.
func (t *translator) adopt() {
	if len(t.made) == 0 {
		return
	}
	children := map[household][]int{}
	for i, document := range t.Documents {
		if key := kube.KeyOf(document.Value); key.Name != "" {
			if kind, ok := custom.ControllerKind(document.Value.(kube.Object)); ok {
				home := household{kind, key.Namespace}
				children[home] = append(children[home], i)
			}
		}
	}
	controlledBy := func(kind schema.GroupKind, namespace, pattern string) []int {
		return slices.DeleteFunc(slices.Clone(children[household{kind, namespace}]), func(i int) bool {
			obj, there := t.Documents[i].Value.(kube.Object)
			if !there {
				return true
			}
			matches, _ := path.Match(pattern, kube.Controller(obj).Name) // one that is malformed matches nothing
			_, stillCustom := custom.ControllerKind(obj)
			return !matches || !stillCustom
		})
	}
	taken := map[kube.Key]bool{}
	for _, index := range slices.Sorted(maps.Keys(t.made)) {
		resource := t.made[index][0].resource
		namespace := resource.Key().Namespace
		own := controlledBy(resource.Kind, namespace, resource.GetName())
		for _, s := range t.made[index] {
			t.meetNamesake(s, taken)
			if kube.Spec(s.value) == nil {
				continue
			}
			if s.PodOwner != nil {
				t.adoptFrom(s, controlledBy(schema.ParseGroupKind(s.PodOwner.Kind), namespace, s.PodOwner.Name))
			} else {
				t.adoptFrom(s, controlledBy(resource.Kind, namespace, resource.GetName()))
			}
		}
		for _, i := range own {
			if budget, ok := t.Documents[i].Value.(*policyv1.PodDisruptionBudget); ok && t.made[index][0].allBudgets && !taken[kube.KeyOf(budget)] {
				t.Documents[i].Value = nil // the operator deletes one that the resource no longer calls for
			}
		}
	}
}

// meetNamesake makes a stand-in the next version of the operator's own object of that name, or else gives it another name.
func (t *translator) meetNamesake(s standIn, taken map[kube.Key]bool) {
	old := t.find(kube.KeyOf(s.value))
	for taken[kube.KeyOf(s.value)] || old != nil && !isOperated(old) {
		s.value.SetName(s.value.GetName() + "-" + strings.ToLower(s.resource.Kind.Kind))
		old = t.find(kube.KeyOf(s.value))
	}
	taken[kube.KeyOf(s.value)] = true
	s.value.SetUID(kube.UID(kube.KeyOf(s.value).String()))
	if old == nil || kube.KindOf(old) == kube.Job { // a Job is created anew
		return
	}
	s.value.SetUID(cmp.Or(old.GetUID(), s.value.GetUID()))
	if spec := kube.Spec(s.value); spec != nil {
		keepImages(spec, kube.Spec(old))
	}
}

// isOperated reports whether obj is an operator's work, or a stand-in from an earlier loading.
func isOperated(obj kube.Object) bool {
	_, controlled := custom.ControllerKind(obj)
	_, standsIn := kube.StandsFor(obj)
	return controlled || standsIn
}

// keepImages gives the containers whose images the operator chooses those that it has chosen.
func keepImages(spec, running *corev1.PodSpec) {
	for c := range kube.Containers(spec) {
		for old := range kube.Containers(running) {
			if c.Name == old.Name && c.Image == operators.UnknownImage && old.Image != "" {
				c.Image = old.Image
			}
		}
	}
}

// adoptFrom makes a stand-in the controller of the pods and ReplicaSets that it selects among some documents.
func (t *translator) adoptFrom(s standIn, documents []int) {
	selector, spec := kube.Selector(s.value), kube.Spec(s.value)
	var pods []int
	for _, i := range documents {
		switch o := t.Documents[i].Value.(type) {
		case *appsv1.ReplicaSet:
			if kube.KindOf(s.value) == kube.Deployment {
				t.edit(i).SetOwnerReferences(workload.ControlledBy(s.value))
			}
		case *corev1.Pod:
			if selector.Matches(labels.Set(o.Labels)) {
				pods = append(pods, i)
				keepImages(spec, &o.Spec)
			}
		}
	}
	owner, added := s.value, labels.Set{}
	switch o := s.value.(type) {
	case *appsv1.Deployment:
		hash := kube.Hash(s.resource.Key().String(), 0)
		owner, added[appsv1.DefaultDeploymentUniqueLabelKey] = workload.ReplicaSet(o, hash), hash
		owner.SetUID(kube.UID(kube.KeyOf(owner).String()))
	case *appsv1.StatefulSet:
		pods = t.number(o, pods)
		if len(o.Spec.VolumeClaimTemplates) > 0 && t.skipsOrdinals(o, pods) {
			t.gap(s.resource, "operator", "", "its running pods are not numbered in a row, so one of them is taken to get new volumes")
		}
	}
	for _, i := range pods {
		pod := t.edit(i)
		pod.SetOwnerReferences(workload.ControlledBy(owner))
		pod.SetLabels(labels.Merge(pod.GetLabels(), added))
	}
}

// number starts a set's ordinals at the lowest of the pods, and returns those that are named as its own. It replaces the others.
func (t *translator) number(set *appsv1.StatefulSet, pods []int) (named []int) {
	for _, i := range pods {
		n, ok := workload.Ordinal(set, t.Documents[i].Value.(*corev1.Pod))
		if !ok || n != int(int32(n)) {
			t.Documents[i].Value = nil
			continue
		}
		if len(named) == 0 || n < int(set.Spec.Ordinals.Start) {
			set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(n)}
		}
		named = append(named, i)
	}
	return named
}

// skipsOrdinals reports whether one of the pods is beyond the set's ordinals, though the set has a place for it.
func (t *translator) skipsOrdinals(set *appsv1.StatefulSet, pods []int) bool {
	first, end := workload.Ordinals(set)
	beyond := slices.DeleteFunc(slices.Clone(pods), func(i int) bool {
		n, _ := workload.Ordinal(set, t.Documents[i].Value.(*corev1.Pod))
		return n < end
	})
	return len(beyond) > 0 && len(pods)-len(beyond) < end-first
}

// relaxBudgets follows an operator that moves its leader off a cordoned node: the exported budget that
// keeps the leader from being evicted goes if another pod can take over.
func (t *translator) relaxBudgets() {
	for i, document := range t.Documents {
		budget, ok := document.Value.(*policyv1.PodDisruptionBudget)
		if !ok || budget == nil || !operators.GuardsLeader(budget) {
			continue
		}
		leader := kube.Selector(budget)
		if slices.ContainsFunc(t.Objects(), func(obj runtime.Object) bool {
			pod, ok := obj.(*corev1.Pod)
			return ok && pod != nil && kube.Controller(pod) == kube.Controller(budget) && kube.Ready(pod) && !leader.Matches(labels.Set(pod.Labels))
		}) {
			t.Documents[i].Value = nil
		}
	}
}
