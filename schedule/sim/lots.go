package sim

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// A cluster's controllers and kubelets race one another. With [Options.Seed], lots decide who wins.

// Redrawn is [Simulator.Fork], for a fork that from now on draws its lots by another [Options.Seed].
func (s *Simulator) Redrawn(seed int) *Simulator {
	fork := s.Fork()
	fork.opts.Seed, fork.opts.Scheduler = seed, s.opts.Scheduler.Seeded(seed)
	return fork
}

func (s *Simulator) lot(purpose string, pod *corev1.Pod) kube.Lot {
	return kube.Lot(s.opts.Seed).For(purpose, pod.Namespace, pod.Name)
}

// unlucky reports whether the draw looks for the worst of what chance allows.
func (s *Simulator) unlucky() bool { return s.opts.Seed%2 != 0 }

// compareLots orders pods that only chance tells apart. The documented draw leaves that to the caller.
func (s *Simulator) compareLots(purpose string, a, b *corev1.Pod) int {
	if s.opts.Seed == 0 {
		return 0
	}
	return cmp.Compare(s.lot(purpose, a), s.lot(purpose, b))
}

// stopsAt returns when a deleted pod's containers have ended: some need their whole grace period, and some a moment.
// In every fourth draw those that a rollout deletes are gone before the next is placed. Victims never are, or preemption could go round at one instant.
func (s *Simulator) stopsAt(pod *corev1.Pod, end time.Time) time.Time {
	if s.opts.Seed != 0 && s.opts.Seed%4 == 0 && kube.Condition(pod, corev1.DisruptionTarget).Type == "" {
		return s.now
	}
	if soon := s.now.Add(time.Second); s.opts.Seed != 0 && soon.Before(end) && s.lot("grace", pod).Below(2) == 0 {
		return soon
	}
	return end
}

// slowStartup outlasts the delay after which a Job replaces an evicted pod.
const slowStartup = 15 * time.Second

// awaitsTurn is asked when a budget allows an eviction. A real drain's requests race the replacements of the pods that it has
// evicted, and real pods are slow to get ready. So in an unlucky draw each round of a drain under a budget waits, while others take the room.
func (s *Simulator) awaitsTurn(pod *corev1.Pod, budget kube.Key) bool {
	if node := s.Node(pod.Spec.NodeName); !s.unlucky() || node == nil || !node.Spec.Unschedulable || slices.Contains(s.call.spent, budget) {
		return false
	}
	if s.hasTurn.At(budget) {
		s.hasTurn.Delete(s.own, budget)
		s.call.spent = append(s.call.spent, budget)
		return false
	}
	turn := task{action: giveTurn, key: budget}
	if _, waits := s.timerOf(turn); !waits {
		s.setTimer(turn, s.now.Add(slowStartup))
	}
	return true
}

// backsOff reports whether a refused controller is slower to try again than the others are to act.
func (s *Simulator) backsOff() bool { return s.opts.Seed != 0 && !s.unlucky() }

// race reorders one round's pods within each priority, and returns the nodes that the last of them needs if the draw
// is unlucky. Then those with the most nodes to choose from, and the smallest, come first, and take the others' room.
func (s *Simulator) race(queue []queued) (scarce []string) {
	if s.opts.Seed == 0 || len(queue) < 2 {
		return nil
	}
	type needs struct {
		nodes       int
		cpu, memory int64
	}
	byPod, byOwner := map[*corev1.Pod]needs{}, map[kube.Key]needs{}
	late := map[*corev1.Pod]bool{} // a hook that follows a release cannot overtake it
	for _, e := range queue {
		owner := kube.Controller(e.pod)
		if owner.Kind == kube.Job.Name {
			if job := s.find(owner); job != nil {
				hook, _ := custom.HookOf(job)
				late[e.pod] = hook.IsLate()
			}
		}
		if !s.unlucky() {
			continue
		}
		n, known := byOwner[owner]
		if !known || !owner.Alike() {
			n.nodes = len(s.feasible(e.pod))
			for c := range kube.Containers(&e.pod.Spec) {
				n.cpu, n.memory = n.cpu+c.Resources.Requests.Cpu().MilliValue(), n.memory+c.Resources.Requests.Memory().Value()
			}
			byOwner[owner] = n
		}
		byPod[e.pod] = n
	}
	keepBareAhead(queue, func(a, b queued) int {
		x, y := byPod[a.pod], byPod[b.pod]
		return cmp.Or(s.compareOwn(a.pod, b.pod), cmp.Compare(priority.Of(b.pod), priority.Of(a.pod)), cmp.Compare(count(late[a.pod]), count(late[b.pod])),
			cmp.Compare(y.nodes, x.nodes), cmp.Compare(x.cpu, y.cpu), cmp.Compare(x.memory, y.memory), s.compareLots("queue", a.pod, b.pod))
	})
	for _, e := range slices.Backward(queue) {
		if byPod[e.pod].nodes > 0 {
			return s.feasible(e.pod)
		}
	}
	return nil
}

func (s *Simulator) feasible(pod *corev1.Pod) []string {
	nodes, _ := s.opts.Scheduler.Feasible(s.cluster, pod) // its attempt reports an error
	return nodes
}

// keepBareAhead sorts the queue, but lets no pod overtake a bare one: that was there before the next object was written.
func keepBareAhead(queue []queued, compare func(a, b queued) int) {
	was := slices.Clone(queue)
	order := make([]int, len(was))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return compare(was[i], was[j]) })
	isBare := func(i int) bool { return kube.Controller(was[i].pod) == kube.Key{} }
	queue = queue[:0]
	next := 0
	for _, i := range order {
		for ; next <= i; next++ {
			if isBare(next) {
				queue = append(queue, was[next])
			}
		}
		if !isBare(i) {
			queue = append(queue, was[i])
		}
	}
}

// lean returns the decision with the unluckiest of its tied nodes: one that a volume of the pod's is not attached to, else a scarce one.
func (s *Simulator) lean(d *schedule.Decision, scarce []string) *schedule.Decision {
	if !s.unlucky() || d.Outcome != schedule.Scheduled || len(d.Gang) > 0 || len(scarce) == 0 && len(claimsOf(d.Pod)) == 0 {
		return d
	}
	harm := func(node string) int {
		if holder, _ := s.attachedElsewhere(d.Pod, node); holder != nil {
			return 2
		}
		_, needed := slices.BinarySearch(scarce, node)
		return int(count(needed))
	}
	worst := d.Node
	for _, node := range d.Tied() {
		if harm(node) > harm(worst) {
			worst = node
		}
	}
	if worst == d.Node {
		return d
	}
	// A nominated node is taken if it fits, and the decision then has its bindings.
	nominee := edit(d.Pod)
	nominee.Status.NominatedNodeName = worst
	other, err := s.opts.Scheduler.Schedule(s.cluster, nominee)
	if err != nil {
		return d
	}
	other.Pod, other.Caveats = d.Pod, d.Caveats
	return other
}
