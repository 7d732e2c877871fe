package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const (
	defaultBackoffLimit = 6
	firstBackoff        = 10 * time.Second
	longestBackoff      = 10 * time.Minute
)

// A jobPass is one pass of the Job controller.
type jobPass struct {
	*Simulator
	job         *batchv1.Job // a copy, whose status is being brought up to date
	active      []*corev1.Pod
	terminating []*corev1.Pod
	done        completions // of an Indexed Job
	wake        time.Time
}

func (s *Simulator) syncJob(job *batchv1.Job) {
	if ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return
	}
	p := &jobPass{Simulator: s, job: edit(job), done: parseCompletions(job.Status.CompletedIndexes)}
	status := &p.job.Status
	status.Conditions = slices.Clone(status.Conditions)
	p.account()
	if p.ended() == nil {
		p.run()
	}
	if end := p.ended(); end != nil && job.Spec.TTLSecondsAfterFinished != nil {
		if p.wake = end.LastTransitionTime.Add(seconds(*job.Spec.TTLSecondsAfterFinished)); !p.wake.After(s.now) {
			s.deleteInForeground(job, nil)
			return
		}
	}
	var ready int32
	for _, pod := range p.active {
		ready += count(kube.Ready(pod))
	}
	status.Active, status.Ready, status.Terminating = int32(len(p.active)), &ready, new(int32(len(p.terminating)))
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	s.wakeAt(on(reconcile, job), p.wake)
	s.putStatus(p.job, &job.Status, status)
}

// condition returns the condition of this type if it is true, else nil.
func (p *jobPass) condition(kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i := range p.job.Status.Conditions {
		if c := &p.job.Status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

func (p *jobPass) ended() *batchv1.JobCondition {
	if c := p.condition(batchv1.JobComplete); c != nil {
		return c
	}
	return p.condition(batchv1.JobFailed)
}

func (p *jobPass) setCondition(kind batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	p.job.Status.Conditions = append(
		slices.DeleteFunc(p.job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }),
		batchv1.JobCondition{Type: kind, Status: status, Reason: reason, Message: message, LastProbeTime: p.stamp(), LastTransitionTime: p.stamp()})
}

func (p *jobPass) doom(reason, message string) {
	if p.condition(batchv1.JobFailureTarget) == nil && p.ended() == nil {
		p.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, reason, message)
	}
}

// waitsForFailure reports whether a terminating pod is replaced only once it has stopped.
func (p *jobPass) waitsForFailure() bool {
	return p.job.Spec.PodFailurePolicy != nil || ptr.Deref(p.job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

func (p *jobPass) indexed() bool {
	return ptr.Deref(p.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (p *jobPass) indexes() int { return int(ptr.Deref(p.job.Spec.Completions, 1)) }

// outOfRange reports whether an Indexed Job has been scaled down past a pod's index.
func (p *jobPass) outOfRange(pod *corev1.Pod) bool { return p.indexed() && indexOf(pod) >= p.indexes() }

func indexOf(pod *corev1.Pod) int {
	index, _ := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation]) // the controller wrote it
	return index
}

// account counts each pod that has ended, once: a finalizer marks those not yet counted.
func (p *jobPass) account() {
	for _, pod := range controlled[*corev1.Pod](p.Simulator, p.job) {
		switch {
		case kube.Active(pod):
			p.active = append(p.active, pod)
			continue
		case !kube.Finished(pod):
			if p.terminating = append(p.terminating, pod); p.waitsForFailure() {
				continue
			}
		}
		if !slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
			continue
		}
		switch {
		case p.outOfRange(pod):
		case pod.Status.Phase != corev1.PodSucceeded:
			p.countFailure(pod)
		case !p.indexed():
			p.job.Status.Succeeded++
		default:
			p.done = p.done.with(indexOf(pod))
		}
		p.releaseFromJob(pod)
	}
	if p.indexed() && p.ended() == nil {
		p.done = p.done.below(p.indexes())
		p.job.Status.Succeeded, p.job.Status.CompletedIndexes = p.done.size(), p.done.String()
	}
}

func (p *jobPass) countFailure(pod *corev1.Pod) {
	action, why := failureRule(p.job.Spec.PodFailurePolicy, pod)
	if action == batchv1.PodFailurePolicyActionFailJob {
		p.doom(batchv1.JobReasonPodFailurePolicy, why)
	}
	if action != batchv1.PodFailurePolicyActionIgnore {
		p.job.Status.Failed++
	}
	if p.ended() == nil && p.condition(batchv1.JobFailureTarget) == nil {
		doublings := min(max(0, p.job.Status.Failed-1), 6)
		p.setTimer(on(endBackoff, p.job), p.now.Add(min(firstBackoff<<doublings, longestBackoff)))
	}
}

// failureRule returns the action of the first rule that matches a failed pod, and how it matched.
func failureRule(policy *batchv1.PodFailurePolicy, pod *corev1.Pod) (batchv1.PodFailurePolicyAction, string) {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount, ""
	}
	for i, rule := range policy.Rules {
		for _, c := range rule.OnPodConditions {
			if got := kube.Condition(pod, c.Type).Status; got != "" && (got == c.Status || c.Status == "" && got == corev1.ConditionTrue) {
				return rule.Action, fmt.Sprintf("Pod %s/%s has condition %s matching %s rule at index %d", pod.Namespace, pod.Name, c.Type, rule.Action, i)
			}
		}
		for _, c := range pod.Status.ContainerStatuses {
			codes, exit := rule.OnExitCodes, c.State.Terminated
			if codes != nil && exit != nil && exit.ExitCode != 0 && ptr.Deref(codes.ContainerName, c.Name) == c.Name &&
				slices.Contains(codes.Values, exit.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
				return rule.Action, fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d matching %s rule at index %d",
					c.Name, pod.Namespace, pod.Name, exit.ExitCode, rule.Action, i)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

// run takes a Job that has not ended towards its end.
func (p *jobPass) run() {
	spec, status := &p.job.Spec, &p.job.Status
	p.followSuspension()
	p.checkLimits()
	if doomed := p.condition(batchv1.JobFailureTarget); doomed != nil {
		for _, pod := range p.active {
			p.dismiss(jobController, p.job, pod) // and counted as failed by the next pass
		}
		if len(p.active)+len(p.terminating) == 0 {
			p.warn(jobController, p.job, doomed.Reason, "%s", doomed.Message)
			p.setCondition(batchv1.JobFailed, corev1.ConditionTrue, doomed.Reason, doomed.Message)
			p.stopTimers()
		}
		return
	}
	if len(p.active)+len(p.terminating) == 0 && status.Succeeded >= ptr.Deref(spec.Completions, 1) {
		for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
			p.setCondition(kind, corev1.ConditionTrue, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
		}
		status.CompletionTime = new(p.stamp())
		p.note(jobController, p.job, "Completed", "Job completed")
		p.stopTimers()
		return
	}
	want, _ := workload.Of(p.job).Count(nil)
	if spec.Completions == nil && status.Succeeded > 0 && !ptr.Deref(spec.Suspend, false) {
		want = len(p.active) // the others finish what they have taken from the queue
	}
	p.shrink(want)
	if _, waiting := p.timerOf(on(endBackoff, p.job)); !waiting {
		p.grow(want)
	}
}

func (p *jobPass) stopTimers() {
	p.cancel(on(endBackoff, p.job))
	p.wake = time.Time{}
}

func (p *jobPass) followSuspension() {
	suspend, was := ptr.Deref(p.job.Spec.Suspend, false), p.condition(batchv1.JobSuspended) != nil
	switch {
	case suspend && !was:
		p.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		p.note(jobController, p.job, "Suspended", "Job suspended")
	case !suspend && was:
		p.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		p.note(jobController, p.job, "Resumed", "Job resumed")
	}
	if !suspend && (was || p.job.Status.StartTime == nil) {
		p.job.Status.StartTime = new(p.stamp())
	}
}

func (p *jobPass) checkLimits() {
	spec := &p.job.Spec
	var restarts int32
	for _, pod := range p.active {
		for i := range pod.Status.ContainerStatuses {
			restarts += pod.Status.ContainerStatuses[i].RestartCount
		}
	}
	if limit := ptr.Deref(spec.BackoffLimit, defaultBackoffLimit); p.job.Status.Failed > limit || restarts >= max(1, limit) {
		p.doom(batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	}
	if spec.ActiveDeadlineSeconds == nil || ptr.Deref(spec.Suspend, false) {
		return
	}
	if deadline := p.job.Status.StartTime.Add(seconds(*spec.ActiveDeadlineSeconds)); deadline.After(p.now) {
		p.wake = deadline
	} else {
		p.doom(batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	}
}

// shrink deletes the pods whose index is gone, and then those beyond want. They do not count as failed.
func (p *jobPass) shrink(want int) {
	drop := func(pod *corev1.Pod) { p.dismiss(jobController, p.job, p.releaseFromJob(pod).(*corev1.Pod)) }
	for _, pod := range p.active {
		if p.outOfRange(pod) {
			drop(pod)
		}
	}
	p.active = slices.DeleteFunc(p.active, p.outOfRange)
	if surplus := len(p.active) - want; surplus > 0 {
		slices.SortFunc(p.active, workload.CompareForDeletion)
		for _, pod := range p.active[:surplus] {
			drop(pod)
		}
		p.active = p.active[surplus:]
	}
}

func (p *jobPass) grow(want int) {
	occupying := p.active
	if p.waitsForFailure() {
		occupying = slices.Concat(p.active, p.terminating)
	}
	taken := map[int]bool{}
	for _, pod := range occupying {
		taken[indexOf(pod)] = true
	}
	index := 0
	for missing := want - len(occupying); missing > 0; missing-- {
		for index = p.done.next(index); p.indexed() && taken[index]; {
			index = p.done.next(index + 1)
		}
		taken[index] = true
		pod := workload.Of(p.job).Pod(workload.Slot{Numbered: true, Index: index})
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
		created, err := p.createFor(on(reconcile, p.job), pod, p.admitter.Create, max(want, p.indexes()))
		if p.reportCreation(jobController, p.job, created, err) != nil {
			return
		}
		p.active = append(p.active, created.(*corev1.Pod))
	}
}
