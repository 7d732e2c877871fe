package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// A round tries once each pod that is due.
type round struct {
	*lookout
	// scarce has the nodes that the last pod of a race needs.
	scarce map[string]bool
	tried  map[kube.Key]bool
	// refused has, by the spec that they share, the decision for replicas that have found no node since the cluster last changed.
	refused map[*corev1.Container]*schedule.Decision
}

// runScheduler plays one round, and reports whether any pod was due.
func (s *Simulator) runScheduler() bool {
	happened, farReaching := s.work.happened, s.work.farReaching
	queue := s.restlessFor(happened)
	for _, key := range s.work.arrived {
		if w, waiting := s.unbound.get(path(key)); waiting {
			queue = append(queue, s.queuedAs(w))
		}
	}
	s.work.arrived, s.work.happened, s.work.farReaching = nil, 0, false
	r := round{lookout: s.lookOut(), tried: map[kube.Key]bool{}}
	if farReaching {
		queue = append(queue, s.parkedFor(happened)...)
	}
	if s.opts.Seed != 0 {
		r.race(queue, !farReaching)
		queue = nil
	}
	if !s.hasty && !farReaching { // those without hope get a new message
		queue = append(queue, s.parkedFor(happened)...)
	}
	r.takeTurns(s.inTurn(queue), !s.hasty && happened&schedule.PodRemoved != 0)
	return len(r.tried) > 0
}

// race tries the queue and the hopeful parked pods in an order that lots decide.
func (r *round) race(queue []queued, mayLoseHope bool) {
	due := map[kube.Key]bool{}
	for _, e := range queue {
		due[e.key] = true
	}
	queue = r.inTurn(append(queue, r.all()...))
	r.scarce = r.shuffle(queue)
	for _, e := range queue {
		if w, _ := r.unbound.get(path(e.key)); due[e.key] || !mayLoseHope || w.spot == "" || r.hopes(w) {
			r.try(e.key)
		}
	}
	r.scarce = nil
}

// takeTurns tries a queue that is in order and, unless it has them all, each hopeful parked pod as its turn comes.
func (r *round) takeTurns(queue []queued, hasAll bool) {
	for last := ""; r.call.err == nil; {
		var next waiter
		var turn string
		if !hasAll {
			next, turn = r.next(last)
		}
		if len(queue) > 0 && !hasAll && r.parked.m.Len() > 0 {
			if own := queue[0].turn(); turn == "" || own <= turn {
				next, turn, queue = queue[0].waiter, own, queue[1:]
			}
		} else if len(queue) > 0 {
			next, turn, queue = queue[0].waiter, last, queue[1:]
		} else if turn == "" {
			return
		}
		last = turn
		r.try(next.key)
	}
}

func (r *round) try(first kube.Key) {
	// A preemption earlier in this round may have changed or removed the pod.
	for key := first; !r.tried[key] && r.step() && r.unbound.has(path(key)); key = r.successor(key) {
		r.tried[key] = true
		pod := r.Pod(key.Namespace, key.Name)
		like := kube.Likeness(pod)
		if d := r.refused[like]; d != nil && len(r.work.eased) == r.seen {
			r.carryOut(pod, d, false)
			r.giveUp(key)
			continue
		}
		d := r.attempt(pod, r.scarce)
		if d == nil {
			continue
		}
		for _, member := range d.Gang {
			r.tried[kube.KeyOf(member.Pod)] = true
		}
		changed := d.Outcome != schedule.Pending || d.Failed || len(d.Devices)+len(d.Gang) > 0 || pod.Status.NominatedNodeName != ""
		if r.note(changed); changed {
			clear(r.refused)
		} else if r.hasty && r.parks && like != nil {
			if r.refused == nil {
				r.refused = map[*corev1.Container]*schedule.Decision{}
			}
			r.refused[like] = d
		}
	}
}
