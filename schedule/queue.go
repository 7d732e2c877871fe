package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// ScheduleAll places the pods of the cluster's [Cluster.Queue] in order, committing each, so that it is seen by
// those after it. It returns each pod's last decision, in that order. On an error the cluster is left as it was.
//
// A Pending pod is tried again once others have been placed, since it may have been waiting for
// one of them, and once a nomination has lapsed. If it then evicts a pod of the queue, that pod is tried again too.
// Victims that were bound from the start are just removed. The pods that package admit makes
// for an ordered StatefulSet get no node before those with lower ordinals have one.
func (s *Scheduler) ScheduleAll(c *Cluster) ([]*Decision, error) {
	original, err := storeOf(c)
	if err != nil {
		return nil, err
	}
	work := c.Fork()
	queue := work.Queue()
	decisions := make([]*Decision, len(queue))
	// due[i] is how many changes pod i has seen; it is tried again when there have been more.
	due, changes := slices.Repeat([]int{-1}, len(queue)), 0
	var position map[store.ObjectName]int
	for seen := -1; seen != changes; {
		seen = changes
		for i, pod := range queue {
			if last := decisions[i]; last != nil && (last.Outcome != Pending || due[i] == changes) {
				continue
			}
			d, err := s.Schedule(work, work.Pod(pod.Namespace, pod.Name))
			if err == nil {
				d = inItsTurn(work, d)
				err = work.Commit(d)
			}
			if err != nil {
				return nil, err
			}
			if d.Placed() || work.Pod(pod.Namespace, pod.Name) != d.Pod { // or it lost its nomination
				changes++
			}
			decisions[i], due[i] = d, changes
			for _, victim := range d.Victims {
				if position == nil {
					position = positions(queue)
				}
				if j, queued := position[store.NameIn(victim.Namespace, victim.Name)]; queued {
					if err := work.Add(kube.Unbound(victim)); err != nil {
						return nil, err
					}
					decisions[j] = nil
				}
			}
		}
	}
	original.Adopt(stored(work))
	return decisions, nil
}

func positions(queue []*corev1.Pod) map[store.ObjectName]int {
	position := make(map[store.ObjectName]int, len(queue))
	for i, pod := range queue {
		position[store.NameIn(pod.Namespace, pod.Name)] = i
	}
	return position
}

// inItsTurn returns the decision, unless it places a pod that its controller would not have created yet.
func inItsTurn(c *Cluster, d *Decision) *Decision {
	if name, waits := d.Pod.Annotations[workload.AfterAnnotation]; waits && d.Placed() {
		if before := c.Pod(d.Pod.Namespace, name); before != nil && before.Spec.NodeName == "" {
			message := "its StatefulSet creates it only once pod " + name + " is running"
			return &Decision{Pod: d.Pod, Outcome: Pending, Message: message, Caveats: d.Caveats}
		}
	}
	return d
}
