// Package workload describes each kind of workload, in a file of its own: the pods and claims that
// it wants, their names, and what a new template does to them. Admission, the simulator's
// controllers and the advice all get their pods from here.
//
// Functions take objects that have been defaulted, and never change them.
package workload

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// A Workload is one object as its controller sees it. A kind's description embeds
// [replicas], and overrides the methods in which it differs from a plain set of like pods.
type Workload interface {
	// Count returns how many pods it wants at once on these nodes, and the field that says so.
	Count(nodes []*corev1.Node) (n int, field string)
	// Missing yields, in the order in which they are filled, the slots that these pods of its own leave open.
	Missing(pods []*corev1.Pod, nodes []*corev1.Node) iter.Seq[Slot]
	// Pod returns the pod for a slot, not yet admitted. It has a name only if the slot gives it one.
	Pod(slot Slot) *corev1.Pod
	// Claims returns the claims that are created before the pod of that name, not yet admitted.
	Claims(podName string) []*corev1.PersistentVolumeClaim
	// Keeps reports whether the controller leaves one of its pods alone, if it has not too many. node is the
	// one that the pod is on or is pinned to, or nil, and outdated tells if it is of an earlier template.
	Keeps(pod *corev1.Pod, node *corev1.Node, outdated func() bool) bool
	// Strategy says how a new template reaches a pod that is Pending.
	Strategy() Strategy
	// Ordered reports whether each pod is created only once those before it are running.
	Ordered() bool
	// Failure returns what its status says of pods that were refused, or "". Many kinds say that only in events.
	Failure() string
}

// A Slot is the place of one pod. The zero Slot of a workload whose pods are alike stands for any.
type Slot struct {
	// Numbered is set if Index is an ordinal or a completion index.
	Numbered bool
	Index    int
	// Node is set for a pod that is made for one node.
	Node string
	// Name is set for a pod whose name is not generated.
	Name string
}

// A Strategy says what it takes to give a Pending pod a new template.
type Strategy int

const (
	// Patch is enough: the controller replaces the pod.
	Patch Strategy = iota
	// PatchAndDelete is for a controller that leaves the pod as it is.
	PatchAndDelete
	// Recreate is for a workload whose template cannot change.
	Recreate
)

var descriptions = map[*kube.Kind]func(kube.Object) Workload{}

// describe registers the description of a kind.
func describe[T kube.Object](of func(T) Workload) {
	var none T
	descriptions[kube.KindOf(none)] = func(obj kube.Object) Workload { return of(obj.(T)) }
}

// Of returns obj as a workload, or nil if it is none.
func Of(obj runtime.Object) Workload {
	if of := descriptions[kube.KindOf(obj)]; of != nil {
		return of(obj.(kube.Object))
	}
	return nil
}

// Pod returns a pod made from template and controlled by owner. It is not yet
// named or admitted; its generateName is set.
func Pod(owner kube.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := kube.Pod.New().(*corev1.Pod)
	t := template.DeepCopy()
	pod.ObjectMeta = metav1.ObjectMeta{
		GenerateName:    owner.GetName() + "-",
		Namespace:       owner.GetNamespace(),
		Labels:          t.Labels,
		Annotations:     t.Annotations,
		Finalizers:      t.Finalizers,
		OwnerReferences: ControlledBy(owner),
	}
	pod.Spec = t.Spec
	return pod
}

// ControlledBy returns the references of an object that owner controls.
func ControlledBy(owner kube.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kube.KindOf(owner).GVK())}
}

// with sets one entry of a map that the caller owns and that may be nil.
func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}
