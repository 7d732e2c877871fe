package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/workload"
)

func (s *Simulator) noteWritten(obj kube.Object) {
	if s.call.written == nil {
		s.call.written = map[kube.Key]uint64{}
	}
	s.call.written[kube.KeyOf(obj)] = s.ticket()
}

// writer returns the key of the object that the call under way wrote and that this one is or comes from, or the zero Key.
func (s *Simulator) writer(key kube.Key) kube.Key {
	for range 3 { // a pod, its controller and its manager
		if _, written := s.call.written[key]; written {
			return key
		}
		if obj := s.find(key); obj != nil && len(s.call.written) > 0 {
			key = kube.Controller(obj)
		}
	}
	return kube.Key{}
}

// awaitScheduling puts a new or edited pod in the queue.
func (s *Simulator) awaitScheduling(pod *corev1.Pod) {
	if !kube.Active(pod) {
		return
	}
	if at := pathOf(pod); !s.unbound.has(at) {
		key, made := kube.KeyOf(pod), s.ticket()
		w := waiter{key: key, written: cmp.Or(s.call.written[s.writer(key)], made), made: made}
		if node := daemonNode(pod); node != "" { // a DaemonSet's follow their nodes
			w.made = cmp.Or(s.call.written[kube.Node.Key("", node)], made)
		}
		s.unbound.set(s.own, at, w)
		if len(pod.Spec.Volumes)+len(pod.Spec.ResourceClaims) > 0 {
			s.enqueue(on(reconcile, pod))
		}
	}
	s.work.arrived = append(s.work.arrived, kube.KeyOf(pod))
}

// A queued pod is due for an attempt.
type queued struct {
	pod *corev1.Pod
	waiter
}

// compareOwn is the order of a scheduler that has its own.
func (s *Simulator) compareOwn(a, b *corev1.Pod) int {
	if s.order == nil {
		return 0
	}
	return s.order(s.cluster, a, b)
}

// successor returns the pod that an ordered workload creates now that this one has been tried, or the zero
// Key. It keeps its workload's turn, ahead of the pods of the objects that were written after that.
func (s *Simulator) successor(tried kube.Key) kube.Key {
	pod := s.Pod(tried.Namespace, tried.Name)
	if len(s.call.written) < 2 || pod == nil || pod.Spec.NodeName == "" {
		return kube.Key{}
	}
	owner := kube.Controller(pod)
	if _, written := s.call.written[owner]; !written || owner.Alike() || kube.OfNode(pod) {
		return kube.Key{}
	}
	if w := workload.Of(s.find(owner)); w == nil || !w.Ordered() {
		return kube.Key{}
	}
	s.runTasks()
	i := slices.IndexFunc(s.work.arrived, func(key kube.Key) bool { return s.writer(key) == owner })
	if i < 0 {
		return kube.Key{}
	}
	next := s.work.arrived[i]
	s.work.arrived = slices.Delete(s.work.arrived, i, i+1)
	return next
}

func schedulerOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
}

// attempt runs one scheduling cycle, carries out its decision and those of the pod's gang, and returns it, or nil if it ran none. scarce is for [Simulator.lean].
func (s *Simulator) attempt(pod *corev1.Pod, scarce map[string]bool) *schedule.Decision {
	if name := schedulerOf(pod); !s.opts.Scheduler.Serves(name) && !s.schedulers.At(name) {
		return nil // it waits, without an event, for a scheduler that is not there
	}
	if len(pod.Spec.SchedulingGates) == 0 && s.awaitsClaim(pod) {
		s.carryOut(pod, &schedule.Decision{Outcome: schedule.Pending, Message: claims.NotMade(pod), RetryOn: schedule.ObjectChanged}, false)
		return nil
	}
	d, err := s.opts.Scheduler.Schedule(s.cluster, pod)
	if err == nil && evicts(d) && s.countBudgets() { // only the choice of victims reads them
		d, err = s.opts.Scheduler.Schedule(s.cluster, pod)
	}
	if err != nil {
		s.carryOut(pod, &schedule.Decision{Failed: true, Message: err.Error(), RetryOn: schedule.AnyChange}, false)
		return nil
	}
	d = s.lean(d, scarce)
	all := append([]*schedule.Decision{d}, d.Gang...)
	for i := 0; i < len(all) && s.opts.OnDecision != nil; i++ {
		s.opts.OnDecision(s.cluster, all[i])
	}
	for _, each := range all {
		s.carryOut(s.Pod(each.Pod.Namespace, each.Pod.Name), each, evicts(d))
	}
	// Victims without a grace period are gone already, and the pod goes before the rest of this round.
	leaving := func(victim *corev1.Pod) bool {
		now := s.Pod(victim.Namespace, victim.Name)
		return now != nil && now.UID == victim.UID
	}
	waits := func(d *schedule.Decision) bool { return slices.ContainsFunc(d.Victims, leaving) }
	if evicts(d) && !slices.ContainsFunc(all, waits) && s.step() && s.unbound.has(pathOf(pod)) {
		s.attempt(s.Pod(pod.Namespace, pod.Name), nil)
	}
	return d
}

// evicts reports whether the pod or its gang preempts.
func evicts(d *schedule.Decision) bool {
	return d.Outcome == schedule.Preempts || slices.ContainsFunc(d.Gang, evicts)
}

// carryOut acts on one pod's decision. While its gang waits for victims, a pod that fits is only nominated.
func (s *Simulator) carryOut(pod *corev1.Pod, d *schedule.Decision, waits bool) {
	if pod == nil || !s.unbound.has(pathOf(pod)) {
		return // another member has evicted it
	}
	retryOn := d.RetryOn
	if waits && d.Outcome == schedule.Scheduled {
		retryOn = schedule.PodRemoved
	}
	if d.Outcome != schedule.Scheduled || waits {
		defer s.await(kube.KeyOf(pod), retryOn, d.Pod != nil && !d.Failed && len(d.Devices) == 0 && (d.Outcome == schedule.Pending || d.Outcome == schedule.Preempts))
	}
	if d.Outcome == schedule.Pending {
		s.allocateDevices(pod, d)
	}
	switch {
	case d.Failed:
		s.unschedulable(pod, corev1.PodReasonSchedulerError, d.Message, "")
	case d.Outcome == schedule.Scheduled && waits:
		s.unschedulable(pod, corev1.PodReasonUnschedulable, "its gang waits for preempted pods to stop", d.Node)
	case d.Outcome == schedule.Scheduled:
		s.bind(pod, d)
	case d.Outcome == schedule.Preempts:
		s.preempt(pod, d)
	case d.Outcome == schedule.Pending && d.KeepsNomination:
		s.unschedulable(pod, corev1.PodReasonUnschedulable, d.Message, pod.Status.NominatedNodeName)
	case d.Outcome == schedule.Pending:
		s.unschedulable(pod, corev1.PodReasonUnschedulable, d.Message, "")
	}
}

func (s *Simulator) unschedulable(pod *corev1.Pod, reason, message, nominated string) {
	news := kube.Condition(pod, corev1.PodScheduled).Message != message
	if heeded := !s.hasty || s.fleet != nil; (!news || !heeded) && nominated == pod.Status.NominatedNodeName {
		return
	}
	pod = edit(pod)
	pod.Status.NominatedNodeName = nominated
	s.setPodConditions(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message})
	s.put(pod)
	if news {
		s.warn(schedulerOf(pod), pod, "FailedScheduling", "%s", message)
	}
}

func (s *Simulator) bind(pod *corev1.Pod, d *schedule.Decision) {
	s.bindClaims(pod, d)
	pod = s.rules.Bound(pod, s.Node(d.Node))
	s.allocateDevices(pod, d)
	s.setPodConditions(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	s.note(schedulerOf(pod), pod, "Scheduled", "Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, d.Node)
	s.deliverPod(pod)
}

// preempt nominates the node and deletes the victims. The pod is tried again as they go.
func (s *Simulator) preempt(pod *corev1.Pod, d *schedule.Decision) {
	s.unschedulable(pod, corev1.PodReasonUnschedulable, d.Message, d.Node)
	for _, victim := range d.Victims {
		if victim = s.Pod(victim.Namespace, victim.Name); victim != nil && victim.DeletionTimestamp == nil {
			s.note(schedulerOf(pod), victim, "Preempted", "Preempted by pod %s on node %s", pod.UID, d.Node)
			s.disrupt(victim, corev1.PodReasonPreemptionByScheduler, schedulerOf(pod)+": preempting to accommodate a higher priority pod", nil)
		}
	}
	for _, rival := range indexed[*corev1.Pod](s, byNomination(d.Node)) {
		if priority.Of(rival) < priority.Of(pod) {
			rival = edit(rival)
			rival.Status.NominatedNodeName = ""
			s.put(rival)
		}
	}

}

// disrupt deletes a pod, leaving the reason on it.
func (s *Simulator) disrupt(pod *corev1.Pod, reason, message string, grace *int64) {
	pod = edit(pod)
	s.setPodConditions(pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message})
	s.deletePod(pod, grace)
}
