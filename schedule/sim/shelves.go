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

// A shelf names a set of objects that is kept up to date, so that no change has to search the cluster.
type shelf struct {
	holds string
	of    kube.Key
}

const holdsBudgeted = "budgeted pods"

func ownedShelf(owner kube.Key) shelf    { return shelf{"dependents", owner} }
func budgetShelf(budget kube.Key) shelf  { return shelf{holdsBudgeted, budget} }
func claimShelf(claim kube.Key) shelf    { return shelf{"users", claim} }
func nodeShelf(node string) shelf        { return shelf{"bound pods", kube.Key{Name: node}} }
func nomineeShelf(node string) shelf     { return shelf{"nominees", kube.Key{Name: node}} }
func orphanShelf(namespace string) shelf { return shelf{"orphans", kube.Key{Name: namespace}} }
func quotaShelf(namespace string) shelf  { return shelf{"quotas", kube.Key{Name: namespace}} }

func daemonShelf(set kube.Key, node string) shelf { return shelf{"daemon pods on " + node, set} }

var (
	unboundClaimShelf = shelf{holds: "unbound claims"}
	freeVolumeShelf   = shelf{holds: "free volumes"}
)

// shelved lists the objects of type T on a shelf, by path.
func shelved[T any](s *Simulator, at shelf) []T {
	members := s.shelves.At(at)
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

func (s *Simulator) editShelf(at shelf) *tree[kube.Object] {
	slot := s.shelves.Edit(s.own, at)
	if *slot == nil {
		*slot = &tree[kube.Object]{owner: s.own}
	} else if (*slot).owner != s.own {
		*slot = edit(*slot)
	}
	return *slot
}

func (s *Simulator) unshelve(at shelf, path string) {
	members := s.editShelf(at)
	if members.drop(s.own, path); members.m.Len() == 0 {
		s.shelves.Delete(s.own, at)
	}
}

// shelvesOf returns where obj belongs.
func (s *Simulator) shelvesOf(obj kube.Object) []shelf {
	var all []shelf
	add := func(at shelf, belongs bool) {
		if belongs && !slices.Contains(all, at) {
			all = append(all, at)
		}
	}
	for _, ref := range obj.GetOwnerReferences() {
		add(ownedShelf(ownerKey(obj, ref)), true)
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		add(nodeShelf(o.Spec.NodeName), o.Spec.NodeName != "")
		add(nomineeShelf(o.Status.NominatedNodeName), o.Spec.NodeName == "" && o.Status.NominatedNodeName != "")
		owner := kube.Controller(o)
		add(orphanShelf(o.Namespace), owner.Kind == "")
		if owner.Kind == kube.DaemonSet.Name {
			add(daemonShelf(owner, workload.DaemonNode(o)), true)
		}
		for _, budget := range s.budgets.matching(o) {
			add(budgetShelf(budget), true)
		}
		for _, claim := range claimsOf(o) {
			add(claimShelf(claim), true)
		}
	case *appsv1.ReplicaSet:
		add(orphanShelf(o.Namespace), metav1.GetControllerOfNoCopy(o) == nil)
	case *corev1.ResourceQuota:
		add(quotaShelf(o.Namespace), true)
	case *corev1.PersistentVolumeClaim:
		add(unboundClaimShelf, o.Status.Phase != corev1.ClaimBound)
	case *corev1.PersistentVolume:
		add(freeVolumeShelf, o.Status.Phase == corev1.VolumeAvailable || o.Status.Phase == corev1.VolumePending)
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
		now.shelves = was.shelves
	} else if obj != nil {
		now.shelves = s.shelvesOf(obj)
	}
	for i, at := range was.shelves {
		if !slices.Contains(now.shelves, at) {
			s.unshelve(at, now.path)
			s.wakeBudgets(was.shelves[i : i+1])
		}
	}
	for _, at := range now.shelves {
		s.editShelf(at).set(s.own, now.path, obj)
	}
	if !specChanged(old, obj) {
		return
	}
	switch subject := either(obj, old); {
	case kube.KindOf(subject) == kube.PodDisruptionBudget:
		s.budgets.replace(s.own, old, obj)
		s.refileBudget(kube.KeyOf(subject), obj)
	case adopts(subject):
		s.adopters.replace(s.own, old, obj)
	}
}

// refileBudget files anew the pods that a budget had or now selects. It is nil if it is gone.
func (s *Simulator) refileBudget(key kube.Key, budget kube.Object) {
	pods := shelved[kube.Object](s, budgetShelf(key))
	if budget != nil {
		selector := kube.Selector(budget)
		pods = append(pods, slices.DeleteFunc(list[kube.Object](s, kube.Pod, key.Namespace), func(pod kube.Object) bool { return !selects(selector, pod) })...)
	}
	s.shelves.Delete(s.own, budgetShelf(key))
	for _, pod := range pods {
		e := &entry{pod, pathOf(pod), s.shelvesOf(pod)}
		s.objects.Set(s.own, kube.KeyOf(pod), e)
		if slices.Contains(e.shelves, budgetShelf(key)) {
			s.editShelf(budgetShelf(key)).set(s.own, e.path, pod)
		}
	}
}
