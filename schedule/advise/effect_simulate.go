package advise

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// These bound, roughly, the scheduling attempts of one simulated rollout. A fix that needs more is not offered.
const fewAttempts, mostAttempts = 1000, 100_000

// drawsFor returns in how many draws a fix is tried that replaces or evicts so many pods. Luck counts for most among few.
func drawsFor(replaced int) int {
	if replaced == 0 {
		return 1
	}
	return max(2, min(16, 80/replaced))
}

var errUnsettled = errors.New("the cluster does not come to rest")

// settleInput returns the simulator in which the input has come to rest. It is nil if there is none, or if
// the Advisor's cluster has other nodes than the input, so that it would answer for another cluster.
func (a *Advisor) settleInput() *sim.Simulator {
	c, err := a.newChecker(CheckOptions{}, 0)
	if err != nil || len(c.settled.List(kube.Node.Name, "")) != len(a.nodes()) {
		return nil
	}
	return c.settled
}

func minReady(obj runtime.Object) int32 {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return o.Spec.MinReadySeconds
	case *appsv1.StatefulSet:
		return o.Spec.MinReadySeconds
	case *appsv1.DaemonSet:
		return o.Spec.MinReadySeconds
	}
	return 0
}

// watchVictims collects the pods that are preempted from now on.
func watchVictims(s *sim.Simulator) *[]*corev1.Pod {
	var victims []*corev1.Pod
	seen := map[types.UID]bool{}
	s.Watch(func(c sim.Change) {
		if pod, ok := c.Object.(*corev1.Pod); ok && !seen[pod.UID] && kube.Condition(pod, corev1.DisruptionTarget).Reason == corev1.PodReasonPreemptionByScheduler {
			seen[pod.UID], victims = true, append(victims, pod)
		}
	})
	return &victims
}

// playOut makes a change, and runs the clock for as long as pods come and go because of
// it. It does not wait for all that is due, since a Job that ends would hide a lack of room.
func playOut(s *sim.Simulator, minReadySeconds int32, change func() error) error {
	quiet := acts.Pause + time.Duration(minReadySeconds)*time.Second
	horizon := s.Now().Add(quiet)
	defer s.Watch(func(c sim.Change) {
		pod, ok := c.Object.(*corev1.Pod)
		if !ok || pod.DeletionTimestamp == nil && (kube.Finished(pod) || kube.Controller(pod).Kind == kube.Job.Name) {
			return
		}
		if until := ptr.Deref(pod.DeletionTimestamp, metav1.NewTime(c.Time)).Add(quiet); until.After(horizon) {
			horizon = until
		}
	})()
	if err := change(); err != nil {
		return err
	}
	// In a small cluster, pods that evict one another for ever must not use all of the bound.
	most := sync.OnceValue(func() int {
		n := len(slices.DeleteFunc(s.Pods(), kube.Finished))
		return min(mostAttempts, fewAttempts+n*n)
	})
	for attempts := 0; attempts < fewAttempts || attempts < most(); attempts += 1 + len(s.Pending()) {
		due, ok := s.NextDue()
		if !ok || due.After(horizon) {
			return nil
		}
		if err := s.Advance(due.Sub(s.Now())); err != nil {
			return err
		}
	}
	return errUnsettled
}

// podsUnder returns the active pods that an object is or controls.
func podsUnder(s *sim.Simulator, key kube.Key) []*corev1.Pod {
	switch obj := acts.ObjectIn(s, key).(type) {
	case nil:
		return nil
	case *corev1.Pod:
		return slices.DeleteFunc([]*corev1.Pod{obj}, func(pod *corev1.Pod) bool { return !kube.Active(pod) })
	default:
		return acts.PodsOf(s, obj)
	}
}

// runningUnder returns those of them that have started.
func runningUnder(s *sim.Simulator, key kube.Key) []*corev1.Pod {
	return slices.DeleteFunc(podsUnder(s, key), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodPending
	})
}

// wanted returns how many pods a workload, which need not be admitted, wants on these nodes. A pod wants one.
func wanted(obj kube.Object, nodes []runtime.Object) int {
	if workload.Of(obj) == nil {
		return 1
	}
	obj = obj.DeepCopyObject().(kube.Object)
	defaults.Apply(obj)
	typed := make([]*corev1.Node, len(nodes))
	for i, node := range nodes {
		typed[i] = node.(*corev1.Node)
	}
	n, _ := workload.Of(obj).Count(typed)
	return n
}

// target is the object that is changed to change the pod at once: for a CronJob, the run.
func (p *patient) target() kube.Key {
	if p.owner.Kind == kube.CronJob.Name {
		return family(p.pod)
	}
	return p.owner
}

// isPlayable reports whether the simulator has the pod's scheduler and its controller, and that has the rules which the steps edit.
func (p *patient) isPlayable(steps plan) bool {
	switch {
	case p.unplayed, !p.scheduler.Serves(cmp.Or(p.pod.Spec.SchedulerName, corev1.DefaultSchedulerName)):
		return false
	case isBare(p.pod):
		return p.input().byKey[p.owner] != nil
	}
	return p.holder != nil && steps.edit(p.template().DeepCopy())
}

// simulate tries the steps as their commands would go, on the settled input.
func (p *patient) simulate(w *world, steps plan) (t trial) {
	s := p.atRest()
	if s != nil {
		s = s.Fork()
		t = p.rollOut(s, w, steps)
	}
	// How a rollout ends depends on which replica goes, on who comes first, and on how soon pods stop.
	for seed := 1; seed < drawsFor(t.replaced+len(t.Evicted)) && t.verdict == sound && t.Placed > 0; seed++ {
		other := p.rollOut(p.atRest().Redrawn(seed), w, steps)
		t.verdict, t.Placed = other.verdict, min(t.Placed, other.Placed)
		p.addVictims(&t.Effect, other.Evicted)
	}
	// The simulator's workload may lack nothing, as when the pod is one too many, or its owner's in name alone.
	if t.Waiting == 0 || t.Placed == 0 && p.isOrphanIn(p.atRest()) {
		unplayable := *p
		unplayable.unplayed = true
		return unplayable.reckon(w, steps)
	}
	if t.verdict == sound && t.Placed == 0 {
		if t.verdict = futile; steps.has(AddNode) && len(acts.Movable(s, w.added)) > 0 {
			t.verdict = outrun
		} else if steps.editsPod() {
			t.verdict = stalled
		}
	}
	return t
}

func (p *patient) isOrphanIn(s *sim.Simulator) bool {
	own := s.Pod(p.pod.Namespace, p.pod.Name)
	return own != nil && kube.Exported(p.pod) && !slices.Contains(podsUnder(s, p.target()), own)
}

// rollOut makes the steps in a simulator, and lets them take their course. The verdict is sound if no replica is the worse for it.
func (p *patient) rollOut(s *sim.Simulator, w *world, steps plan) (t trial) {
	key := p.target()
	before, old := runningUnder(s, key), map[types.UID]bool{}
	for _, pod := range before {
		old[pod.UID] = true
	}
	hangs := false // a new pod waits, beside all the old ones that the workload wants
	if subject := acts.ObjectIn(s, key); subject != nil {
		want := wanted(subject, s.List(kube.Node.Name, ""))
		if t.Waiting, hangs = want-len(before), want <= len(before); hangs {
			t.Waiting = len(podsUnder(s, key)) - len(before)
		}
		if key.Alike() {
			before = before[:min(len(before), want)] // the rest are a surge
		}
	}
	victims := watchVictims(s)
	err := playOut(s, minReady(p.holder), func() error { return p.carryOut(s, w, steps) })
	if t.verdict = harmful; err != nil {
		return t
	}
	for _, victim := range *victims {
		t.Evicted = append(t.Evicted, p.asKnown(victim, t.Evicted))
	}
	after := runningUnder(s, key)
	var kept []*corev1.Pod
	for _, pod := range after {
		if old[pod.UID] {
			kept = append(kept, pod)
		} else {
			t.seatOn(pod, pod.Spec.NodeName)
		}
	}
	if t.Placed = min(max(len(after)-len(before), 0), t.Waiting); hangs { // if the next one waits instead, nothing is gained
		t.Placed = max(t.Waiting-len(podsUnder(s, key))+len(after), 0)
	}
	if t.replaced = len(old) - len(kept); steps.editsPod() {
		t.Restarted = t.replaced
	}
	outdated := func(pod *corev1.Pod) bool {
		return !workload.Of(acts.ObjectIn(s, key)).Keeps(pod, nil, func() bool { return true })
	}
	switch {
	case slices.ContainsFunc(*victims, p.isSibling), p.risksSiblings(before, after, *victims):
	case !holdsSeats(before, after):
	case steps.editsPod() && !isBare(p.pod) && slices.ContainsFunc(kept, outdated):
		t.verdict = stalled
	case !steps.editsPod() || wouldReturn(s.Fork(), key, kept):
		t.verdict = sound
	}
	return t
}

// risksSiblings reports whether new replicas that outrank the old ones have evicted a pod that does not rank
// below those. Then only a tie-break, such as who started last, has spared the old ones.
func (p *patient) risksSiblings(before, after, victims []*corev1.Pod) bool {
	if d, ok := p.holder.(*appsv1.Deployment); len(before) == 0 || isDaemon(p.pod) || ok && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	old := priority.Of(slices.MinFunc(before, func(a, b *corev1.Pod) int { return cmp.Compare(priority.Of(a), priority.Of(b)) }))
	return slices.ContainsFunc(after, func(pod *corev1.Pod) bool { return priority.Of(pod) > old }) &&
		slices.ContainsFunc(victims, func(pod *corev1.Pod) bool { return priority.Of(pod) >= old })
}

// holdsSeats reports whether each pod of before is in after, or one in its place.
func holdsSeats(before, after []*corev1.Pod) bool {
	seats := map[string]int{}
	for _, pod := range after {
		seats[seat(pod)]++
	}
	return !slices.ContainsFunc(before, func(pod *corev1.Pod) bool {
		seats[seat(pod)]--
		return seats[seat(pod)] < 0
	})
}

// wouldReturn reports whether pods that a new template leaves alone, as under OnDelete, run again once they are deleted in turn.
func wouldReturn(s *sim.Simulator, key kube.Key, kept []*corev1.Pod) bool {
	before := runningUnder(s, key)
	for _, pod := range kept {
		if err := playOut(s, minReady(acts.ObjectIn(s, key)), func() error { return remove(s, kube.KeyOf(pod)) }); err != nil {
			return false
		}
	}
	return holdsSeats(before, runningUnder(s, key))
}

// asKnown returns a victim as the Advisor's cluster has it. The simulator gives the pods of written workloads other names.
func (p *patient) asKnown(victim *corev1.Pod, taken []*corev1.Pod) *corev1.Pod {
	if known := p.cluster.Pod(victim.Namespace, victim.Name); known != nil {
		return known
	}
	for _, known := range p.owned()[p.ownerOf(victim)] {
		if known.Spec.NodeName == victim.Spec.NodeName && !kube.Exported(known) && !slices.Contains(taken, known) {
			return known
		}
	}
	return victim
}

func remove(s *sim.Simulator, key kube.Key) error {
	return s.Delete(key.Kind, key.Namespace, key.Name, metav1.DeleteOptions{})
}

// amend edits a stored object.
func amend(s *sim.Simulator, key kube.Key, edit func(kube.Object)) error {
	obj, err := s.Get(key.Kind, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	obj = obj.DeepCopyObject()
	edit(obj.(kube.Object))
	_, err = s.Update(obj)
	return err
}

// replace deletes an object's namesake, if it has one, waits until that has gone, and creates the object.
func replace(s *sim.Simulator, obj runtime.Object) error {
	if key := kube.KeyOf(obj); acts.ObjectIn(s, key) != nil {
		if err := remove(s, key); err != nil {
			return err
		}
		if _, err := acts.Await(s, func() bool { return acts.ObjectIn(s, key) == nil }); err != nil {
			return err
		}
	}
	_, err := s.Create(obj)
	return err
}

// carryOut does in a simulator what [patient.commandsOf] does in a cluster, in the same order.
func (p *patient) carryOut(s *sim.Simulator, w *world, steps plan) error {
	for _, st := range steps {
		var err error
		switch {
		case st.model != "":
			for _, obj := range slices.Concat(w.extras, w.newNodes()) {
				err = errors.Join(err, s.Apply(obj))
			}
		case st.node != nil && st.name != w.added:
			err = amend(s, kube.Node.Key("", st.name), func(obj kube.Object) { st.node(obj.(*corev1.Node)) })
		}
		if st.play != nil && err == nil {
			err = st.play(s)
		}
		if err != nil {
			return err
		}
	}
	if !steps.editsPod() && !steps.has(ChangeStrategy) {
		return nil
	}
	subject := acts.ObjectIn(s, p.target())
	if subject == nil {
		return errors.New("the simulator does not have the workload")
	}
	switch o := subject.DeepCopyObject().(type) {
	case *corev1.Pod:
		if steps.edit(&o.Spec); steps.onlyTolerates() {
			_, err := s.Update(o)
			return err
		}
		return replace(s, anew(o))
	case *batchv1.Job:
		steps.edit(&o.Spec.Template.Spec)
		o.ObjectMeta = metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, Annotations: o.Annotations, OwnerReferences: o.OwnerReferences}
		if o.Spec.ManualSelector == nil || !*o.Spec.ManualSelector {
			o.Spec.Selector = nil
			for key := range workload.JobLabels(o) {
				delete(o.Spec.Template.Labels, key)
			}
		}
		return replace(s, o)
	}
	if err := amend(s, p.owner, func(obj kube.Object) { steps.editWorkload(obj) }); err != nil {
		return err
	}
	if !steps.editsPod() || workload.Of(subject).Strategy() != workload.PatchAndDelete {
		return nil
	}
	for _, pod := range podsUnder(s, p.owner) {
		if now := s.Pod(pod.Namespace, pod.Name); pod.Spec.NodeName == "" && now != nil && now.UID == pod.UID {
			if err := remove(s, kube.KeyOf(pod)); err != nil {
				return err
			}
		}
	}
	return nil
}
