package advise

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// An observer follows the pods that one case disturbs, so that judging it takes no walk over the rest.
type observer struct {
	*checker
	s    *sim.Simulator
	stop func()
	// gone holds, by controller, the settled pods that have been deleted, and leaving those pods that have yet to stop.
	gone    map[kube.Key][]*corev1.Pod
	deleted map[types.UID]bool
	leaving map[types.UID]bool
	// preempting holds the pods that wait for their victims, and displaced the others without a node that had one or are new.
	preempting map[types.UID]bool
	displaced  map[types.UID]*corev1.Pod

	// For availability: the pods that may differ from the settled state, and by workload how many fewer serve, now and at worst.
	counting    bool
	serves      map[types.UID]bool
	dead        map[types.UID]bool
	down, worst map[kube.Key]int
}

func (c *checker) observe(s *sim.Simulator) *observer {
	w := &observer{
		checker: c, s: s, gone: map[kube.Key][]*corev1.Pod{}, deleted: map[types.UID]bool{}, leaving: map[types.UID]bool{},
		counting: c.MinAvailable != nil, serves: map[types.UID]bool{}, dead: map[types.UID]bool{}, down: map[kube.Key]int{}, worst: map[kube.Key]int{},
	}
	w.preempting, w.displaced = map[types.UID]bool{}, map[types.UID]*corev1.Pod{}
	for _, uid := range c.nominees {
		w.preempting[uid] = true
	}
	w.stop = s.Watch(w.see)
	return w
}

func (w *observer) see(change sim.Change) {
	pod, ok := change.Object.(*corev1.Pod)
	if !ok {
		return
	}
	removed := change.Type == watch.Deleted
	if delete(w.leaving, pod.UID); pod.DeletionTimestamp != nil && !removed && !kube.Finished(pod) && !w.s.Failed(pod.Spec.NodeName) {
		w.leaving[pod.UID] = true
	}
	if delete(w.preempting, pod.UID); isPreempting(pod) && !removed {
		w.preempting[pod.UID] = true
	}
	if delete(w.displaced, pod.UID); pod.Spec.NodeName == "" && kube.Active(pod) && !removed && !w.waited[pod.UID] && !isDaemon(pod) {
		w.displaced[pod.UID] = pod
	}
	if (removed || pod.DeletionTimestamp != nil) && !w.deleted[pod.UID] {
		if was := w.settledPod(pod); was != nil && kube.Active(was) && !kube.OfNode(was) {
			w.deleted[pod.UID], w.gone[kube.Controller(was)] = true, append(w.gone[kube.Controller(was)], was)
		}
	}
	w.count(pod, !removed && isServing(pod) && !w.dead[pod.UID])
}

func isPreempting(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != "" && kube.Active(pod)
}

// settledPod returns the pod as it was before the case, or nil if it is new.
func (w *observer) settledPod(pod *corev1.Pod) *corev1.Pod {
	if was := w.settled.Pod(pod.Namespace, pod.Name); was != nil && was.UID == pod.UID {
		return was
	}
	return nil
}

// calm waits for the pods that are on their way to a node or off one. It does not
// wait for all that is due, since a Job that ends would hide a lack of room.
func (w *observer) calm() (time.Duration, error) {
	pacing := func(key kube.Key) bool {
		set, ok := acts.ObjectIn(w.s, key).(*appsv1.StatefulSet)
		return ok && set.Status.AvailableReplicas < set.Status.ReadyReplicas
	}
	backingOff := func(key kube.Key) bool {
		job, ok := acts.ObjectIn(w.s, key).(*batchv1.Job)
		return ok && jobFailure(job) == nil && len(w.missing(job)) > 0 &&
			!slices.ContainsFunc(w.obstacles(w.s), func(x obstacle) bool { return x.subject == key })
	}
	return acts.Await(w.s, func() bool {
		return len(w.leaving)+len(w.preempting) == 0 && !w.s.Growing() &&
			!slices.ContainsFunc(w.paced, pacing) && !slices.ContainsFunc(slices.Collect(maps.Keys(w.gone)), backingOff)
	})
}

func jobFailure(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// hasFailed reports whether obj is a Job that has given up.
func hasFailed(obj kube.Object) bool {
	job, ok := obj.(*batchv1.Job)
	return ok && jobFailure(job) != nil
}

// missing returns the deleted pods that a controller wants back and has not created again.
func (w *observer) missing(controller kube.Object) []*corev1.Pod {
	gone := w.gone[kube.KeyOf(controller)]
	if hasFailed(controller) {
		return gone
	}
	want, _ := workload.Of(controller).Count(nil)
	if set, ok := controller.(*appsv1.ReplicaSet); ok && set.DeletionTimestamp == nil && int(set.Status.Replicas) >= want {
		return nil // it has just counted them
	}
	pods := acts.PodsOf(w.s, controller)
	if kube.KindOf(controller).DistinctPods {
		gone = slices.DeleteFunc(slices.Clone(gone), func(old *corev1.Pod) bool {
			return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == old.Name })
		})
	}
	return gone[:min(len(gone), max(0, want-len(pods)))]
}

// judge records the pods that the case has displaced and that do not run again.
func (w *observer) judge(o *outcome, severity Severity, excused excuse) error {
	displaced := slices.SortedFunc(maps.Values(w.displaced), func(a, b *corev1.Pod) int {
		if a.Namespace != b.Namespace {
			return cmp.Compare(a.Namespace+"/", b.Namespace+"/") // as the API server lists
		}
		return cmp.Compare(a.Name, b.Name)
	})
	if err := w.judgePending(w.s, o, severity, displaced, excused); err != nil {
		return err
	}
	refusals := map[kube.Key]obstacle{}
	for _, x := range w.obstacles(w.s) {
		if refusals[x.subject] = x; x.cause == causeVolume && w.settledPod(x.Pod) == nil && !excused(x.Pod) {
			o.lack(severity, x.cause, x.owner, x.Stuck)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(w.gone), kube.Key.Compare) {
		controller := acts.ObjectIn(w.s, key)
		if workload.Of(controller) == nil {
			continue
		}
		if job, ok := controller.(*batchv1.Job); ok && job.Spec.BackoffLimitPerIndex != nil && w.counts(w.gone[key][0]) {
			w.remark(o, SeverityUnjudged, causeNoRetries, w.gone[key][0], "taken to be tried again, since backoffLimitPerIndex is not modelled")
		}
		missing := slices.DeleteFunc(slices.Clone(w.missing(controller)), func(pod *corev1.Pod) bool { return !w.counts(pod) || excused(pod) })
		if len(missing) == 0 {
			continue
		}
		owner := w.ownerOf(missing[0])
		cause, message := causeRefused, refusals[key].Message
		switch {
		case hasFailed(controller):
			cause, message = causeNoRetries, jobFailure(controller.(*batchv1.Job)).Message
			o.fault(severity, cause, owner).because = words.Say("%s fails, and its pods do not come back: %s", key, message)
		case message != "":
		case o.judgeHeld(severity, owner, acts.PodsOf(w.s, controller), missing):
			continue
		default:
			cause, message = causeHeld, "not created again"
			o.fault(severity, cause, owner).because = podsThat(len(missing), "does not come back", "do not come back")
		}
		for _, pod := range missing {
			o.lack(severity, cause, owner, Stuck{pod, message})
		}
	}
	return nil
}

// isServing reports whether a pod is a ready replica of something that is meant to keep running.
func isServing(pod *corev1.Pod) bool {
	return kube.Active(pod) && kube.Ready(pod) && !isBare(pod) && !kube.OfNode(pod) && kube.Controller(pod).Kind != kube.Job.Name
}

func (c *checker) countServing() map[kube.Key]int {
	serving := map[kube.Key]int{}
	for _, pod := range c.settled.Pods() {
		if isServing(pod) && c.counts(pod) {
			serving[c.ownerOf(pod)]++
		}
	}
	return serving
}

// lose notes that the pods stop serving now, whatever their status goes on saying.
func (w *observer) lose(pods []*corev1.Pod) {
	for _, pod := range pods {
		w.dead[pod.UID] = true
		w.count(pod, false)
	}
}

func (w *observer) count(pod *corev1.Pod, serves bool) {
	if !w.counting || !w.counts(pod) {
		return
	}
	served, seen := w.serves[pod.UID]
	if was := w.settledPod(pod); !seen && was != nil {
		served = isServing(was)
	}
	if w.serves[pod.UID] = serves; serves == served {
		return
	}
	owner := w.ownerOf(pod)
	if serves {
		w.down[owner]--
	} else {
		w.down[owner]++
		w.worst[owner] = max(w.worst[owner], w.down[owner])
	}
}

// judgeAvailability records the workloads that had too few replicas left at the worst moment.
func (w *observer) judgeAvailability(o *outcome) {
	if w.MinAvailable == nil {
		return
	}
	for _, owner := range slices.SortedFunc(maps.Keys(w.worst), kube.Key.Compare) {
		all := w.serving()[owner]
		least, _ := intstr.GetScaledValueFromIntOrPercent(w.MinAvailable, all, true) // it has been validated
		if left := all - w.worst[owner]; left < min(least, all) {
			o.fault(SeverityError, causeAvailability, owner).because = words.Say("the ready replicas fall from %d to %d at the worst moment, below the least of %d", all, left, least)
		}
	}
}
