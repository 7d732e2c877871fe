package sim

import (
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
)

// An entry is a stored object and where it is filed.
type entry struct {
	obj     kube.Object
	path    string
	indexes []indexKey
}

func (s *Simulator) find(key kube.Key) kube.Object {
	if e := s.objects.At(key); e != nil {
		return e.obj
	}
	return nil
}

// get returns the stored object of type T, or nil.
func get[T kube.Object](s *Simulator, kind *kube.Kind, namespace, name string) T {
	return as[T](s.find(kind.Key(namespace, name)))
}

func as[T kube.Object](obj kube.Object) T {
	typed, _ := obj.(T)
	return typed
}

// list returns the objects of a kind other than Event, in one namespace or in all.
func list[T any](s *Simulator, kind *kube.Kind, namespace string) []T {
	var all []T
	for _, key := range s.listing.under(within(kind, namespace)) {
		all = append(all, s.find(key).(T))
	}
	return all
}

// edit returns a shallow copy to change and then put. Its maps and slices are still shared.
func edit[T any](obj *T) *T { return new(*obj) }

// put stores a new or changed object, which the caller gives up, and wakes whoever cares.
func (s *Simulator) put(obj kube.Object) {
	s.serial++
	obj.SetResourceVersion(strconv.FormatUint(s.serial, 10))
	old := s.store(obj)
	if old == nil {
		s.announce(watch.Added, obj)
	} else {
		s.announce(watch.Modified, obj)
	}
	s.react(old, obj)
}

// store files obj in every index and returns the namesake that it replaces. It wakes nobody.
func (s *Simulator) store(obj kube.Object) (old kube.Object) {
	key, now := kube.KeyOf(obj), &entry{obj: obj}
	slot := s.objects.Edit(s.own, key)
	was := *slot
	if *slot = now; was != nil {
		old, now.path = was.obj, was.path
	}
	if key.Kind == kube.Event.Name {
		if was == nil {
			s.logEvent(key)
		}
		return old
	}
	if was == nil {
		was, now.path = &entry{}, path(key)
		s.listing.set(s.own, now.path, key)
		s.pods += int(count(key.Kind == kube.Pod.Name))
	}
	s.refile(was, now)
	if s.mayBearOnAdmission(obj) {
		s.admitter = s.admitter.With(obj)
	}
	if s.bearsOnScheduling(old, obj) {
		if err := s.cluster.Add(obj); err != nil {
			s.abort(err)
		}
	}
	return old
}

// remove takes a stored object out for good.
func (s *Simulator) remove(key kube.Key) {
	was := s.objects.At(key)
	s.objects.Delete(s.own, key)
	s.listing.drop(s.own, was.path)
	s.pods -= int(count(key.Kind == kube.Pod.Name))
	s.refile(was, &entry{path: was.path})
	if s.mayBearOnAdmission(was.obj) {
		s.admitter = s.admitter.Without(was.obj)
	}
	s.cluster.Remove(was.obj)
	s.announce(watch.Deleted, was.obj)
	s.react(was.obj, nil)
}

// mayBearOnAdmission is false of the kinds that change all the time. For any other it breaks the molds.
func (s *Simulator) mayBearOnAdmission(obj kube.Object) bool {
	kind := kube.KindOf(obj)
	if kind == kube.Pod || kind == kube.Node || kind == kube.PodDisruptionBudget || kind.TemplatePath != "" {
		return false
	}
	if s.hasty {
		s.molds = new(sync.Map)
	}
	return true
}

// bearsOnScheduling is false of a workload's status and, in haste, of the readiness of a pod whose node has failed.
func (s *Simulator) bearsOnScheduling(old, obj kube.Object) bool {
	if pod, ok := obj.(*corev1.Pod); ok && s.hasty && old != nil && s.down.At(pod.Spec.NodeName) {
		return !kube.Active(pod) || edited(old.(*corev1.Pod), pod)
	}
	return specChanged(old, obj) || kube.Replicas(obj) == nil
}

// specChanged reports whether an object came, went or got a new generation.
func specChanged(old, obj kube.Object) bool {
	return old == nil || obj == nil || old.GetGeneration() != obj.GetGeneration()
}

func either(a, b kube.Object) kube.Object {
	if a != nil {
		return a
	}
	return b
}

func ownerKey(obj kube.Object, ref metav1.OwnerReference) kube.Key {
	if kind := kube.KindNamed(ref.Kind); kind != nil {
		return kind.Key(obj.GetNamespace(), ref.Name)
	}
	return kube.Key{Kind: ref.Kind, Namespace: obj.GetNamespace(), Name: ref.Name}
}

// controlled lists the objects of type T that owner controls, by name.
func controlled[T kube.Object](s *Simulator, owner kube.Object) []T {
	all := indexed[T](s, byOwner(kube.KeyOf(owner)))
	s.call.steps += len(all) / podsPerStep
	// An earlier owner of the same name may have left some behind.
	return slices.DeleteFunc(all, func(obj T) bool { return !controls(owner, obj) })
}

func controls(owner, obj kube.Object) bool { return metav1.IsControlledBy(obj, owner) }

func (s *Simulator) nodes() []*corev1.Node { return list[*corev1.Node](s, kube.Node, "") }
