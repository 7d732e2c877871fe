package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// Get returns an object by its kind, such as "Pod", or the API server's NotFound error.
// An empty namespace means "default".
func (s *Simulator) Get(kind, namespace, name string) (runtime.Object, error) {
	return s.lookUp(kind, namespace, name)
}

func (s *Simulator) lookUp(kind, namespace, name string) (kube.Object, error) {
	k := kube.KindNamed(kind)
	if k == nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the simulator has no kind %q", kind))
	}
	obj := s.find(k.Key(namespace, name))
	if obj == nil {
		return nil, apierrors.NewNotFound(k.GroupResource(), name)
	}
	return obj, nil
}

// List returns the objects of a kind, by namespace and name. An empty namespace means all.
func (s *Simulator) List(kind, namespace string) []runtime.Object {
	k := kube.KindNamed(kind)
	if k == nil {
		return nil
	}
	if k == kube.Event {
		return s.listEvents(namespace)
	}
	return list[runtime.Object](s, k, namespace)
}

// Pod returns the named pod, or nil.
func (s *Simulator) Pod(namespace, name string) *corev1.Pod {
	return get[*corev1.Pod](s, kube.Pod, namespace, name)
}

// Node returns the named node, or nil.
func (s *Simulator) Node(name string) *corev1.Node {
	return get[*corev1.Node](s, kube.Node, "", name)
}

// Pods returns every pod, by namespace and name.
func (s *Simulator) Pods() []*corev1.Pod {
	return list[*corev1.Pod](s, kube.Pod, "")
}

// PodsOn returns the pods bound to a node, terminating and finished ones included.
func (s *Simulator) PodsOn(node string) []*corev1.Pod {
	return indexed[*corev1.Pod](s, byNode(node))
}

// Pending returns the pods that wait for a node, by namespace and name.
// Their PodScheduled condition says why.
func (s *Simulator) Pending() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, w := range s.unbound.under("") {
		pods = append(pods, s.find(w.key).(*corev1.Pod))
	}
	return pods
}

// Owned returns the direct dependents of a stored object, such as a Deployment's ReplicaSets.
func (s *Simulator) Owned(owner runtime.Object) []runtime.Object {
	var all []runtime.Object
	if stored := s.find(kube.KeyOf(owner)); stored != nil {
		for _, obj := range s.dependents(stored) {
			all = append(all, obj)
		}
	}
	return all
}

func (s *Simulator) dependents(owner kube.Object) []kube.Object {
	return slices.DeleteFunc(indexed[kube.Object](s, byOwner(kube.KeyOf(owner))), func(obj kube.Object) bool {
		return !slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
	})
}

// EvictionDeadline returns when a NoExecute taint will have the pod deleted, if its timer is running.
func (s *Simulator) EvictionDeadline(namespace, pod string) (time.Time, bool) {
	return s.timerOf(task{action: taintEvict, key: kube.Pod.Key(namespace, pod)})
}
