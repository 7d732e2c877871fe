package advise

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	// pause outlasts the detection of a silent node, and the default grace period.
	pause = time.Minute
	// patience is how long, on the simulated clock, a case waits for anything.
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

// calm waits for the pods that are on their way to a node. It does not wait
// for all that is due, since a Job that ends would hide a lack of room.
func (c *checker) calm(s *sim.Simulator) (time.Duration, error) {
	preempting := func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName != "" }
	pacing := func(key kube.Key) bool {
		obj, _ := s.Get(key.Kind, key.Namespace, key.Name)
		set, ok := obj.(*appsv1.StatefulSet)
		return ok && set.Status.AvailableReplicas < set.Status.ReadyReplicas
	}
	return await(s, func() bool {
		return !slices.ContainsFunc(s.Pending(), preempting) && !slices.ContainsFunc(c.paced, pacing)
	})
}

// movable returns the pods on a node that are expected to run elsewhere once it is gone.
func movable(s *sim.Simulator, node string) []*corev1.Pod {
	return slices.DeleteFunc(s.PodsOn(node), func(pod *corev1.Pod) bool { return !kube.Active(pod) || kube.OfNode(pod) })
}

// standIn does the part of a controller that is not simulated, such as an operator: it creates the pod again.
func standIn(s *sim.Simulator, o *outcome, pod *corev1.Pod) {
	if isBare(pod) {
		return
	}
	owner := kube.Controller(pod)
	if controller, err := s.Get(owner.Kind, owner.Namespace, owner.Name); err == nil {
		if template, _ := kube.Template(controller); template != nil {
			return
		}
	}
	again := anew(pod)
	again.Name += "-again"
	if _, err := s.Create(again); err != nil {
		o.note("not counted: the controller is not in the input, and admission refuses a copy", pod)
	}
}

// judge records in o the pods that have no node and that count, less those that excuse gives a note for.
func (c *checker) judge(s *sim.Simulator, o *outcome, counts func(*corev1.Pod) bool, excuse func(*corev1.Pod) string) error {
	for _, pod := range s.Pending() {
		if pod.DeletionTimestamp != nil || !c.covers(pod.Namespace, pod.Labels) || !counts(pod) {
			continue
		}
		if o.cluster == nil {
			o.cluster = s.Cluster()
		}
		d, err := c.scheduler.Schedule(o.cluster, pod)
		switch {
		case err != nil:
			return err
		case d.Outcome == schedule.Gated:
			o.note("not counted: held back by a scheduling gate", pod)
		case d.Placed(): // it waits for a scheduler that is not simulated
			if err := o.cluster.Commit(d); err != nil {
				return err
			}
		case excuse(pod) != "":
			o.note(excuse(pod), pod)
		default:
			if o.stuck = append(o.stuck, Stuck{pod, d.Message}); o.pending == nil {
				o.pending = pod
			}
		}
	}
	return nil
}

// isDisplaced reports whether a pod without a node came to be so during the case.
func (c *checker) isDisplaced(pod *corev1.Pod) bool { return !c.waited[pod.UID] && !isDaemon(pod) }

func noExcuse(*corev1.Pod) string { return "" }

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

func stay(n int) string {
	if n == 1 {
		return "1 pod stays"
	}
	return words.Count(n, "pod") + " stay"
}
