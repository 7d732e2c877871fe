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

// byLots orders pods of one namespace that only chance tells apart. The documented draw leaves that to the caller.
func (s *Simulator) byLots(purpose, namespace string) func(a, b *corev1.Pod) int {
	if s.opts.Seed == 0 {
		return func(_, _ *corev1.Pod) int { return 0 }
	}
	lot := kube.Lot(s.opts.Seed).For(purpose, namespace)
	return func(a, b *corev1.Pod) int { return cmp.Compare(lot.For(a.Name), lot.For(b.Name)) }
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

// shuffle reorders one round's pods within each priority, and returns the nodes that the last of them needs if the draw
// is unlucky. Then those with the most nodes to choose from, and the smallest, come first, and take the others' room.
func (s *Simulator) shuffle(queue []queued) (scarce map[string]bool) {
	if len(queue) < 2 {
		return nil
	}
	type needs struct {
		nodes       int
		cpu, memory int64
	}
	type runner struct {
		needs
		late bool // a hook that follows a release cannot overtake it
		lot  kube.Lot
	}
	runners, byOwner := make([]runner, len(queue)), map[kube.Key]needs{}
	lot := kube.Lot(s.opts.Seed).For("queue")
	for i, e := range queue {
		owner := kube.Controller(e.pod)
		if runners[i].lot = lot.With(e.tokens[0]).With(e.tokens[1]); e.spot == "" {
			runners[i].lot = lot.For(e.pod.Namespace, e.pod.Name)
		}
		if owner.Kind == kube.Job.Name {
			if job := s.find(owner); job != nil {
				hook, _ := custom.HookOf(job)
				runners[i].late = hook.IsLate()
			}
		}
		if !s.unlucky() {
			continue
		}
		n, known := byOwner[owner]
		if !known || !owner.Alike() {
			n.nodes = s.feasible(e.pod).Len()
			for c := range kube.Containers(&e.pod.Spec) {
				n.cpu, n.memory = n.cpu+c.Resources.Requests.Cpu().MilliValue(), n.memory+c.Resources.Requests.Memory().Value()
			}
			byOwner[owner] = n
		}
		runners[i].needs = n
	}
	was := slices.Clone(queue)
	order := keepBareAhead(was, func(i, j int) int {
		a, b, x, y := was[i].pod, was[j].pod, &runners[i], &runners[j]
		return cmp.Or(s.compareOwn(a, b), cmp.Compare(priority.Of(b), priority.Of(a)), cmp.Compare(count(x.late), count(y.late)),
			cmp.Compare(y.nodes, x.nodes), cmp.Compare(x.cpu, y.cpu), cmp.Compare(x.memory, y.memory), cmp.Compare(x.lot, y.lot))
	})
	for place, i := range slices.Backward(order) {
		if queue[place] = was[i]; runners[i].nodes > 0 && scarce == nil {
			scarce = map[string]bool{}
			for node := range s.feasible(was[i].pod).All() {
				scarce[node.Name()] = true
			}
		}
	}
	return scarce
}

func (s *Simulator) feasible(pod *corev1.Pod) schedule.NodeSet {
	nodes, _ := s.opts.Scheduler.FeasibleSet(s.cluster, pod) // its attempt reports an error
	return nodes
}

// keepBareAhead sorts the places of a queue, but lets no pod overtake a bare one: that was there before the next object was written.
func keepBareAhead(queue []queued, compare func(i, j int) int) (order []int) {
	sorted := make([]int, len(queue))
	for i := range sorted {
		sorted[i] = i
	}
	slices.SortFunc(sorted, func(i, j int) int { return cmp.Or(compare(i, j), i-j) })
	isBare := func(i int) bool { return kube.Controller(queue[i].pod) == kube.Key{} }
	next := 0
	for _, i := range sorted {
		for ; next <= i; next++ {
			if isBare(next) {
				order = append(order, next)
			}
		}
		if !isBare(i) {
			order = append(order, i)
		}
	}
	return order
}

// lean returns the decision with the unluckiest of its tied nodes: one that a volume of the pod's is not attached to, else a scarce one.
func (s *Simulator) lean(d *schedule.Decision, scarce map[string]bool) *schedule.Decision {
	if !s.unlucky() || d.Outcome != schedule.Scheduled || len(d.Gang) > 0 || len(scarce) == 0 && len(claimsOf(d.Pod)) == 0 {
		return d
	}
	harm := func(node string) int {
		if holder, _ := s.attachedElsewhere(d.Pod, node); holder != nil {
			return 2
		}
		return int(count(scarce[node]))
	}
	worst, most := d.Node, harm(d.Node)
	if most > 0 && len(claimsOf(d.Pod)) == 0 {
		return d
	}
	for _, node := range d.Tied() {
		if own := harm(node); own > most {
			worst, most = node, own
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
