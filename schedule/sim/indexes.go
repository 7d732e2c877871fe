package sim

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// An indexKey names a set of objects that is kept up to date, so that no change has to search the cluster.
type indexKey struct {
	holds string
	of    kube.Key
}

const holdsBudgeted = "budgeted pods"

func byOwner(owner kube.Key) indexKey     { return indexKey{"dependents", owner} }
func byBudget(budget kube.Key) indexKey   { return indexKey{holdsBudgeted, budget} }
func byClaim(claim kube.Key) indexKey     { return indexKey{"users", claim} }
func byNode(node string) indexKey         { return indexKey{"bound pods", kube.Key{Name: node}} }
func byNomination(node string) indexKey   { return indexKey{"nominees", kube.Key{Name: node}} }
func orphansIn(namespace string) indexKey { return indexKey{"orphans", kube.Key{Name: namespace}} }
func quotasIn(namespace string) indexKey  { return indexKey{"quotas", kube.Key{Name: namespace}} }

func byDaemonNode(set kube.Key, node string) indexKey { return indexKey{"daemon pods on " + node, set} }

var (
	unboundClaims = indexKey{holds: "unbound claims"}
	freeVolumes   = indexKey{holds: "free volumes"}
)

// indexed lists the objects of type T in an index, by path.
func indexed[T any](s *Simulator, at indexKey) []T {
	members := s.indexes.At(at)
	if members == nil {
		return nil
	}
	all := make([]T, 0, members.m.Len())
	members.m.Scan(func(_ string, obj any) bool {
		if v, ok := obj.(T); ok {
			all = append(all, v)
		}
		return true
	})
	return all
}

func (s *Simulator) editIndex(at indexKey) *tree[kube.Object] {
	slot := s.indexes.Edit(s.own, at)
	if *slot == nil {
		*slot = &tree[kube.Object]{owner: s.own}
	} else if (*slot).owner != s.own {
		*slot = edit(*slot)
	}
	return *slot
}

func (s *Simulator) unindex(at indexKey, path string) {
	members := s.editIndex(at)
	if members.drop(s.own, path); members.m.Len() == 0 {
		s.indexes.Delete(s.own, at)
	}
}

// indexesOf returns where obj belongs.
func (s *Simulator) indexesOf(obj kube.Object) []indexKey {
	var all []indexKey
	add := func(at indexKey, belongs bool) {
		if belongs && !slices.Contains(all, at) {
			all = append(all, at)
		}
	}
	for _, ref := range obj.GetOwnerReferences() {
		add(byOwner(ownerKey(obj, ref)), true)
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		add(byNode(o.Spec.NodeName), o.Spec.NodeName != "")
		add(byNomination(o.Status.NominatedNodeName), o.Spec.NodeName == "" && o.Status.NominatedNodeName != "")
		owner := kube.Controller(o)
		add(orphansIn(o.Namespace), owner.Kind == "")
		if owner.Kind == kube.DaemonSet.Name {
			add(byDaemonNode(owner, workload.DaemonNode(o)), true)
		}
		for _, budget := range s.budgets.matching(o) {
			add(byBudget(budget), true)
		}
		for _, claim := range claimsOf(o) {
			add(byClaim(claim), true)
		}
	case *appsv1.ReplicaSet:
		add(orphansIn(o.Namespace), metav1.GetControllerOfNoCopy(o) == nil)
	case *corev1.ResourceQuota:
		add(quotasIn(o.Namespace), true)
	case *corev1.PersistentVolumeClaim:
		add(unboundClaims, o.Status.Phase != corev1.ClaimBound)
	case *corev1.PersistentVolume:
		add(freeVolumes, o.Status.Phase == corev1.VolumeAvailable || o.Status.Phase == corev1.VolumePending)
	}
	return all
}

// filedAlike is a shortcut for the commonest change, that of a pod's status.
func filedAlike(old, obj kube.Object) bool {
	a, b := as[*corev1.Pod](old), as[*corev1.Pod](obj)
	return a != nil && a.Spec.NodeName == b.Spec.NodeName && a.Status.NominatedNodeName == b.Status.NominatedNodeName &&
		slices.Equal(a.OwnerReferences, b.OwnerReferences) && maps.Equal(a.Labels, b.Labels)
}

// refile completes the entry that replaces was, and brings the indexes up to date. Either may lack its object.
func (s *Simulator) refile(was, now *entry) {
	old, obj := was.obj, now.obj
	if obj != nil && filedAlike(old, obj) {
		now.indexes = was.indexes
	} else if obj != nil {
		now.indexes = s.indexesOf(obj)
	}
	s.keepCounts(was, -1)
	s.keepCounts(now, +1)
	for i, at := range was.indexes {
		if !slices.Contains(now.indexes, at) {
			s.unindex(at, now.path)
			s.wakeBudgets(was.indexes[i : i+1])
		}
	}
	for _, at := range now.indexes {
		s.editIndex(at).set(s.own, now.path, obj)
	}
	if !specChanged(old, obj) {
		return
	}
	switch subject := either(obj, old); {
	case kube.KindOf(subject) == kube.PodDisruptionBudget:
		s.budgets.replace(s.own, kube.KeyOf(subject), obj)
		s.refileBudget(kube.KeyOf(subject), obj)
	case adopts(subject):
		s.adopters.replace(s.own, kube.KeyOf(subject), obj)
	}
}

// refileBudget files anew the pods that a budget had or now selects. It is nil if it is gone.
func (s *Simulator) refileBudget(key kube.Key, budget kube.Object) {
	pods := indexed[kube.Object](s, byBudget(key))
	if budget != nil {
		selector := kube.Selector(budget)
		pods = append(pods, slices.DeleteFunc(list[kube.Object](s, kube.Pod, key.Namespace), func(pod kube.Object) bool { return !selects(selector, pod) })...)
	}
	s.indexes.Delete(s.own, byBudget(key))
	s.guarded.Delete(s.own, key)
	for _, pod := range pods {
		e := &entry{pod, pathOf(pod), s.indexesOf(pod)}
		s.objects.Set(s.own, kube.KeyOf(pod), e)
		if slices.Contains(e.indexes, byBudget(key)) {
			s.editIndex(byBudget(key)).set(s.own, e.path, pod)
		}
	}
}
