package workload

import (
	"iter"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

func init() {
	describe(func(set *appsv1.ReplicaSet) Workload { return replicaSet{replicas{set}, set} })
	describe(func(rc *corev1.ReplicationController) Workload { return replicas{rc} })
}

// replicas is a number of like pods, which a new template does not reach.
type replicas struct{ obj kube.Object }

func (r replicas) Count([]*corev1.Node) (int, string) {
	return int(ptr.Deref(*kube.Replicas(r.obj), 1)), "spec.replicas"
}

func (r replicas) Missing(pods []*corev1.Pod, _ []*corev1.Node) iter.Seq[Slot] {
	want, _ := r.Count(nil)
	return alike(want - active(pods))
}

func (r replicas) Pod(Slot) *corev1.Pod {
	template, _ := kube.Template(r.obj)
	return Pod(r.obj, template)
}

func (replicas) Claims(string) []*corev1.PersistentVolumeClaim     { return nil }
func (replicas) Keeps(*corev1.Pod, *corev1.Node, func() bool) bool { return true }
func (replicas) Strategy() Strategy                                { return PatchAndDelete }
func (replicas) Ordered() bool                                     { return false }
func (replicas) Failure() string                                   { return "" }

// alike yields n slots that any pod may fill.
func alike(n int) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for range n {
			if !yield(Slot{}) {
				return
			}
		}
	}
}

func active(pods []*corev1.Pod) (n int) {
	for _, pod := range pods {
		if kube.Active(pod) {
			n++
		}
	}
	return n
}

type replicaSet struct {
	replicas
	set *appsv1.ReplicaSet
}

func (r replicaSet) Failure() string {
	for _, c := range r.set.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status != corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}
