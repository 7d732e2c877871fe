package schedule

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// ScheduleAll places the pods of the cluster's [Cluster.Queue] in that order, or in that of [Profile.Order], committing each, so that
// it is seen by those after it. It returns each pod's last decision, in that order. On an error the cluster is left as it was.
//
// A Pending pod is tried again once others have been placed, since it may have been waiting for
// one of them, and once a nomination has lapsed. If it then evicts a pod of the queue, that pod is tried again too.
// Victims that were bound from the start are just removed. The pods that package admit makes
// for an ordered StatefulSet get no node before those with lower ordinals have one.
// A pod whose own rules are invalid is Pending and Failed, and holds up no other.
func (s *Scheduler) ScheduleAll(c *Cluster) ([]*Decision, error) {
	return s.ScheduleAllContext(context.Background(), c)
}

// ScheduleAllContext is [Scheduler.ScheduleAll], which ends with the error of ctx once that is done.
func (s *Scheduler) ScheduleAllContext(ctx context.Context, c *Cluster) (decisions []*Decision, _ error) {
	err := c.atomically(func(work *Cluster) error {
		r := round{cluster: work, queue: s.sorted(work, work.Queue())}
		r.decisions, r.seen = make([]*Decision, len(r.queue)), make([]int, len(r.queue))
		for seen := -1; seen != r.changes; {
			seen = r.changes
			for i := range r.queue {
				if last := r.decisions[i]; last != nil && (last.Outcome != Pending || r.seen[i] == r.changes) {
					continue
				}
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := r.attempt(s, i); err != nil {
					return err
				}
			}
		}
		decisions = r.decisions
		return nil
	})
	return decisions, err
}

// sorted puts pods that are in the default order in the scheduler's own.
func (s *Scheduler) sorted(c *Cluster, queue []*corev1.Pod) []*corev1.Pod {
	if order := s.all()[0].Order; order != nil {
		slices.SortStableFunc(queue, func(a, b *corev1.Pod) int { return order(c, a, b) })
	}
	return queue
}

// A round is the state of one ScheduleAll.
type round struct {
	cluster   *Cluster
	queue     []*corev1.Pod
	decisions []*Decision
	// seen has how many changes there had been when each pod was last tried. It is tried again when there have been more.
	seen      []int
	changes   int
	positions map[store.ObjectName]int
}

func (r *round) attempt(s *Scheduler, i int) error {
	pod := r.cluster.Pod(r.queue[i].Namespace, r.queue[i].Name)
	d, err := s.Schedule(r.cluster, pod)
	if d, err = failIfInvalid(pod, d, err); err != nil {
		return err
	}
	if before := awaited(r.cluster, pod); before != "" && d.Placed() {
		d = &Decision{Pod: pod, Outcome: Pending, Message: "its StatefulSet creates it only once pod " + before + " is running", Caveats: d.Caveats}
	}
	if err := r.cluster.Commit(d); err != nil {
		return err
	}
	gang := d.Gang
	d.Gang = nil // each member's decision has a place of its own
	err = r.record(i, d)
	for _, member := range gang {
		j, _ := r.position(member.Pod)
		err = errors.Join(err, r.record(j, member))
	}
	return err
}

// record notes a decision that has been committed, and puts back its victims from the queue.
func (r *round) record(i int, d *Decision) error {
	if d.Placed() || len(d.Devices) > 0 || r.cluster.Pod(d.Pod.Namespace, d.Pod.Name) != d.Pod { // or it lost its nomination
		r.changes++
	}
	r.decisions[i], r.seen[i] = d, r.changes
	for _, victim := range d.Victims {
		if j, queued := r.position(victim); queued {
			if err := r.cluster.Add(kube.Unbound(victim)); err != nil {
				return err
			}
			r.decisions[j] = nil
		}
	}
	return nil
}

func (r *round) position(pod *corev1.Pod) (i int, queued bool) {
	if r.positions == nil {
		r.positions = make(map[store.ObjectName]int, len(r.queue))
		for i, pod := range r.queue {
			r.positions[store.NameIn(pod.Namespace, pod.Name)] = i
		}
	}
	i, queued = r.positions[store.NameIn(pod.Namespace, pod.Name)]
	return i, queued
}

// invalidRules is the error of a pod that a cluster can hold, but whose rules do not compile.
type invalidRules struct{ error }

func (e invalidRules) Unwrap() error { return e.error }

// failIfInvalid makes such an error the pod's decision, as kube-scheduler does.
func failIfInvalid(pod *corev1.Pod, d *Decision, err error) (*Decision, error) {
	if invalid, ok := errors.AsType[invalidRules](err); ok {
		return &Decision{Pod: pod, Outcome: Pending, Failed: true, Message: invalid.Error(), RetryOn: ObjectChanged}, nil
	}
	return d, err
}

// awaited names the pod that must have a node before this one's controller would create it, or returns "".
func awaited(c *Cluster, pod *corev1.Pod) string {
	if name, waits := pod.Annotations[workload.AfterAnnotation]; waits {
		if before := c.Pod(pod.Namespace, name); before != nil && before.Spec.NodeName == "" {
			return name
		}
	}
	return ""
}
