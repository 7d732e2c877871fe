package advise

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	// pause outlasts the detection of a silent node, and the default grace period.
	pause = time.Minute
	// patience is how long, on the simulated clock, a case waits for anything to happen.
	patience = 24 * time.Hour
)

// await moves the clock from one event to the next until done, and returns how far.
// It gives up when nothing more is due.
func await(s *sim.Simulator, done func() bool) (time.Duration, error) {
	start := s.Now()
	for !done() {
		due, ok := s.NextDue()
		if !ok || due.Sub(start) > patience {
			break
		}
		if err := s.Advance(due.Sub(s.Now())); err != nil {
			return 0, err
		}
	}
	return s.Now().Sub(start), nil
}

// movable returns the pods on a node that are expected to run elsewhere once it is gone.
func movable(s *sim.Simulator, node string) []*corev1.Pod {
	return slices.DeleteFunc(s.PodsOn(node), func(pod *corev1.Pod) bool { return !kube.Active(pod) || kube.OfNode(pod) })
}

// standIn does the part of a controller that is not simulated, such as an operator: it creates the pod again.
func (c *checker) standIn(s *sim.Simulator, o *outcome, pod *corev1.Pod) {
	if template, _ := kube.Template(objectIn(s, kube.Controller(pod))); template != nil || isBare(pod) {
		return
	}
	again := anew(pod)
	again.Name += "-again"
	if _, err := s.Create(again); err != nil && c.counts(pod) {
		c.remark(o, SeverityUnjudged, causeRefused, pod, "not counted: the controller is not in the input, and admission refuses a copy")
	}
}

// objectIn returns a stored object, or nil.
func objectIn(s *sim.Simulator, key kube.Key) kube.Object {
	found, _ := s.Get(key.Kind, key.Namespace, key.Name)
	obj, _ := found.(kube.Object)
	return obj
}

// podsOf returns a workload's active pods, those of its ReplicaSets included. It may be nil.
func podsOf(s *sim.Simulator, owner runtime.Object) (pods []*corev1.Pod) {
	for _, obj := range s.Owned(owner) {
		if pod, ok := obj.(*corev1.Pod); !ok {
			pods = append(pods, podsOf(s, obj)...)
		} else if kube.Active(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func sleep(d time.Duration) string { return fmt.Sprintf("sleep %d", wholeSeconds(d)) }

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func timeout(d time.Duration) string { return fmt.Sprintf("--timeout=%ds", wholeSeconds(d+pause)) }

// showPending returns the command that lists the pods without a node.
func (c *checker) showPending(namespace string) string {
	command := []string{"kubectl", "get", "pods", "-A"}
	if namespace != "" {
		command = append(command[:3], "-n", namespace)
	}
	if c.Selector != nil && !c.Selector.Empty() {
		command = append(command, "-l", c.Selector.String())
	}
	return words.Command(append(command, "--field-selector", "status.phase=Pending")...)
}

// podsThat returns "1 pod stays" or "2 pods stay", given both forms of the verb.
func podsThat(n int, one, many string) string {
	if n == 1 {
		return "1 pod " + one
	}
	return words.Count(n, "pod") + " " + many
}
