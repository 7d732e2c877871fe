// Package acts does to a simulated cluster what people do to a real one, and words the commands that do the same.
// The checks and the assertions over time both play with it.
package acts

import (
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	// Pause outlasts the detection of a silent node, and the default grace period.
	Pause = time.Minute
	// Patience is how long, on the simulated clock, a case waits for anything to happen.
	Patience = 24 * time.Hour
)

// DefaultDraws is in how many ways checks and expectations draw Kubernetes' lots.
const DefaultDraws = 5

// Await moves the clock from one event to the next until done, and returns how far.
// It gives up when nothing more is due.
func Await(s *sim.Simulator, done func() bool) (time.Duration, error) {
	start := s.Now()
	for !done() {
		due, ok := s.NextDue()
		if !ok || due.Sub(start) > Patience {
			break
		}
		if err := s.Advance(due.Sub(s.Now())); err != nil {
			return 0, err
		}
	}
	return s.Now().Sub(start), nil
}

// Movable returns the pods on a node that are expected to run elsewhere once it is gone.
func Movable(s *sim.Simulator, node string) []*corev1.Pod {
	return slices.DeleteFunc(s.PodsOn(node), func(pod *corev1.Pod) bool { return !kube.Active(pod) || kube.OfNode(pod) })
}

// ObjectIn returns a stored object, or nil.
func ObjectIn(s *sim.Simulator, key kube.Key) kube.Object {
	found, _ := s.Get(key.Kind, key.Namespace, key.Name)
	obj, _ := found.(kube.Object)
	return obj
}

// PodsOf returns a workload's active pods, those of its ReplicaSets included. It may be nil.
func PodsOf(s *sim.Simulator, owner runtime.Object) (pods []*corev1.Pod) {
	for _, obj := range s.Owned(owner) {
		if pod, ok := obj.(*corev1.Pod); !ok {
			pods = append(pods, PodsOf(s, obj)...)
		} else if kube.Active(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Sleep returns the command that waits so long.
func Sleep(d time.Duration) string { return fmt.Sprintf("sleep %d", wholeSeconds(d)) }

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// Timeout returns kubectl's flag for something that takes so long.
func Timeout(d time.Duration) string { return fmt.Sprintf("--timeout=%ds", wholeSeconds(d+Pause)) }

// DeclareDead fails the nodes, and runs the clock until their pods have gone.
func DeclareDead(s *sim.Simulator, lost []string) error {
	if err := s.FailNode(lost...); err != nil {
		return err
	}
	if err := s.Advance(Pause); err != nil {
		return err
	}
	for _, name := range lost { // one by one, as kubectl does in the replay
		if _, err := s.Update(nodes.DeclaredDead(s.Node(name))); err != nil {
			return err
		}
	}
	return s.Advance(Pause)
}

// Cordon makes nodes unschedulable.
func Cordon(s *sim.Simulator, names ...string) error {
	for _, name := range names {
		node := s.Node(name).DeepCopy()
		node.Spec.Unschedulable = true
		if _, err := s.Update(node); err != nil {
			return err
		}
	}
	return nil
}

// DrainCommand returns kubectl's. With a timeout it is for a replay, in which bare pods go too.
func DrainCommand(node string, timeout ...string) string {
	command := []string{"kubectl", "drain", node, "--ignore-daemonsets", "--delete-emptydir-data"}
	if timeout != nil {
		command = append(command, "--force")
	}
	return words.Command(append(command, timeout...)...)
}

// Progress returns how many pods a workload has of its present template, and whether kubectl rollout status would end.
func Progress(obj kube.Object) (updated int32, done bool) {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		want, status := ptr.Deref(o.Spec.Replicas, 1), &o.Status
		return status.UpdatedReplicas, o.Spec.Paused || status.UpdatedReplicas == want && status.Replicas == want && status.AvailableReplicas == want
	case *appsv1.StatefulSet:
		want, status := ptr.Deref(o.Spec.Replicas, 1), &o.Status
		var partition int32
		if rolling := o.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
			partition = ptr.Deref(rolling.Partition, 0)
		}
		return status.UpdatedReplicas, status.Replicas == want && status.ReadyReplicas == want && (IsOnDelete(o) || status.UpdatedReplicas >= want-partition)
	case *appsv1.DaemonSet:
		want, status := o.Status.DesiredNumberScheduled, &o.Status
		return status.UpdatedNumberScheduled, status.NumberAvailable >= want && (IsOnDelete(o) || status.UpdatedNumberScheduled >= want)
	}
	return 0, true // it has been deleted
}

// IsOnDelete reports whether a workload rolls only as its pods are deleted by hand.
func IsOnDelete(obj kube.Object) bool {
	switch o := obj.(type) {
	case *appsv1.StatefulSet:
		return o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		return o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	}
	return false
}

// RollOut moves the clock for as long as a rollout gets any further, whatever its progress deadline, and returns how far.
func RollOut(s *sim.Simulator, key kube.Key) (time.Duration, error) {
	start := s.Now()
	for best := int32(-1); ; {
		updated, done := Progress(ObjectIn(s, key))
		if done || updated <= best {
			return s.Now().Sub(start), nil
		}
		best = updated
		if _, err := Await(s, func() bool {
			updated, done := Progress(ObjectIn(s, key))
			return done || updated > best
		}); err != nil {
			return 0, err
		}
	}
}

// Target names an object as kubectl rollout takes it.
func Target(key kube.Key) string { return kube.KindNamed(key.Kind).Singular() + "/" + key.Name }

// Restart does what kubectl rollout restart does.
func Restart(s *sim.Simulator, key kube.Key) error {
	restarted := ObjectIn(s, key).DeepCopyObject()
	template, _ := kube.Template(restarted)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", s.Now().Format(time.RFC3339))
	_, err := s.Update(restarted)
	return err
}

// LossScript returns the commands for [DeclareDead] of a node or a zone, and for a further wait. selection chooses the nodes on kubectl's command line.
func LossScript(noun, name string, selection []string, waited time.Duration) []string {
	return []string{
		words.Command("podfit", "fail", noun, name),
		Sleep(Pause),
		words.Command(slices.Concat([]string{"kubectl", "taint", "nodes"}, selection, []string{nodes.OutOfService.ToString(), "--overwrite"})...),
		Sleep(Pause + waited),
	}
}

// Evict evicts all the pods that can be at this instant, together as kubectl does, and returns the rest. It tells of each try, with the refusal or nil.
func Evict(s *sim.Simulator, pods []*corev1.Pod, tried func(*corev1.Pod, *apierrors.StatusError)) (left []*corev1.Pod, _ error) {
	if err := s.Batch(func() error {
		for _, pod := range pods {
			if now := s.Pod(pod.Namespace, pod.Name); now == nil || now.UID != pod.UID {
				continue
			}
			err := s.Evict(pod.Namespace, pod.Name, metav1.DeleteOptions{})
			refusal, refused := errors.AsType[*apierrors.StatusError](err)
			if refused {
				left = append(left, pod)
			} else if err != nil {
				return err
			}
			tried(pod, refusal)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if len(left) > 0 && len(left) < len(pods) { // a replacement may have restored a budget
		return Evict(s, left, tried)
	}
	return left, nil
}

// RestartCommand returns kubectl's for [Restart].
func RestartCommand(key kube.Key) string {
	return words.Command("kubectl", "rollout", "restart", Target(key), "-n", key.Namespace)
}
