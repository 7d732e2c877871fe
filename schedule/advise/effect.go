package advise

import (
	"slices"
	"sort"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// An Effect is what a [Fix] does to the whole workload, of any kind, once it has rolled out.
type Effect struct {
	// Waiting counts the replicas that do not run before the fix, created or not, and Placed those of them that run after it.
	Waiting, Placed int
	// Restarted counts the running replicas that the rollout replaces. Each runs again.
	Restarted int
	// Evicted has every pod that any replica preempts. None is the workload's own.
	Evicted []*corev1.Pod
	// Varies is set if luck decides among the victims. Evicted then has of each workload the most that any draw evicts.
	Varies bool
}

// A verdict is how the trial of a plan ends.
type verdict int

const (
	untold  verdict = iota // only the simulator can tell
	sound                  // it places replicas, and harms none
	futile                 // it places no replica
	outrun                 // it places none, since pods ahead in the queue take the room
	stalled                // the new template does not reach every pod that it should
	harmful                // a sibling is evicted or stranded, or a command is refused
)

// A trial is a plan, with what it needs to roll out, and what came of it.
type trial struct {
	steps   plan
	verdict verdict
	Effect
	// replaced counts the running replicas that went, in a simulated rollout.
	replaced int
	// nodes has, by [seat], where the replicas went that got a node.
	nodes map[string][]string
}

// seat is the same for a pod and for those that may take its place.
func seat(pod *corev1.Pod) string {
	switch {
	case isDaemon(pod):
		return workload.DaemonNode(pod)
	case family(pod).Alike():
		return ""
	}
	return pod.Name
}

func (t *trial) seatOn(pod *corev1.Pod, node string) {
	if t.nodes == nil {
		t.nodes = map[string][]string{}
	}
	t.nodes[seat(pod)] = append(t.nodes[seat(pod)], node)
}

// mostNodesAdded bounds the nodes that a fix adds for the pods of other workloads.
const mostNodesAdded = 32

// try takes a plan through the workload's rollout.
func (p *patient) try(steps plan) trial { return p.complete(steps, p.tryAsIs) }

// complete tries a plan. One that fails only for want of another strategy, or of more nodes, is tried again with those.
func (p *patient) complete(steps plan, try func(plan) trial) trial {
	steps = slices.Concat(steps, p.unblock(steps))
	t := try(steps)
	if t.verdict == outrun && steps.has(AddNode) {
		suffices := func(i int) bool {
			larger := try(steps.with(addMoreNodes(i + 1)))
			if larger.verdict != outrun {
				t = larger // the last that gets here is the smallest
			}
			return larger.verdict != outrun
		}
		if half := mostNodesAdded / 2; suffices(half) {
			sort.Search(half, suffices)
		} else if suffices(mostNodesAdded - 1) {
			sort.Search(mostNodesAdded-half-2, func(i int) bool { return suffices(half + 1 + i) })
		}
	}
	if t.verdict == stalled {
		for _, strategy := range p.strategies(t.Waiting) {
			if again := try(t.steps.with(strategy)); again.verdict == sound {
				return again
			}
		}
	}
	return t
}

func (p *patient) tryAsIs(steps plan) trial {
	w := p.apply(steps)
	if running, _ := p.replicas(); w == nil || p.endsWork(steps, running) || p.unsettles(w) || p.editsClaimTemplates(steps) {
		return trial{steps: steps, verdict: harmful}
	}
	t := p.reckon(w, steps)
	// The scheduler alone gives the victims of the documented draw, and others may tie with them.
	if t.verdict == untold || t.verdict == sound && len(t.Evicted) > 0 && p.isSmall() && p.isPlayable(steps) {
		t = p.simulate(w, steps)
	}
	if slices.ContainsFunc(t.Evicted, p.isSibling) {
		t.verdict = harmful
	}
	slices.SortFunc(t.Evicted, func(a, b *corev1.Pod) int { return kube.KeyOf(a).Compare(kube.KeyOf(b)) })
	t.steps = steps
	return t
}

// isSmall reports whether the cluster is cheap enough to settle in several draws for the sake of a fix.
func (a *Advisor) isSmall() bool { return len(a.pods()) <= 2000 }

// addVictims takes each workload's victims from whichever has more of them: the effect so far, or another draw.
func (a *Advisor) addVictims(e *Effect, other []*corev1.Pod) {
	one, surplus := e.Evicted, map[kube.Key]int{}
	for _, pod := range other {
		surplus[a.ownerOf(pod)]++
	}
	for _, pod := range one {
		surplus[a.ownerOf(pod)]--
	}
	for _, n := range surplus {
		e.Varies = e.Varies || n != 0
	}
	e.Evicted = slices.Concat(
		slices.DeleteFunc(one, func(pod *corev1.Pod) bool { return surplus[a.ownerOf(pod)] > 0 }),
		slices.DeleteFunc(other, func(pod *corev1.Pod) bool { return surplus[a.ownerOf(pod)] <= 0 }))
}

func (p *patient) isSibling(pod *corev1.Pod) bool { return p.ownerOf(pod) == p.owner }

// replicas returns the workload's pods that have a node, and those that wait, the patient among them.
func (p *patient) replicas() (running, waiting []*corev1.Pod) {
	for _, pod := range p.owned()[p.owner] {
		switch {
		case pod.Name == p.pod.Name, p.owner.Kind == kube.CronJob.Name && family(pod) != family(p.pod):
		case pod.Spec.NodeName != "":
			running = append(running, pod)
		default:
			waiting = append(waiting, pod)
		}
	}
	i, _ := slices.BinarySearchFunc(waiting, p.pod, func(a, b *corev1.Pod) int { return kube.KeyOf(a).Compare(kube.KeyOf(b)) })
	return running, slices.Insert(waiting, i, p.pod)
}

// endsWork reports whether the steps take a volume from replicas that run, or make
// a Job again while pods of it are at work in a real cluster.
func (p *patient) endsWork(steps plan, running []*corev1.Pod) bool {
	remakesJob := steps.editsPod() && family(p.pod).Kind == kube.Job.Name && !p.expanded
	return len(running) > 0 && (remakesJob || slices.ContainsFunc(steps, func(s step) bool { return s.dropsData }))
}

// editsClaimTemplates reports whether the steps take away a volume that a StatefulSet makes for each pod. The API server refuses that.
func (p *patient) editsClaimTemplates(steps plan) bool {
	_, isSet := p.holder.(*appsv1.StatefulSet)
	return isSet && slices.ContainsFunc(steps, func(s step) bool { return s.dropsData && !(plan{s}).edit(p.template().DeepCopy()) })
}
