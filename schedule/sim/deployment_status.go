package sim

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The reasons of the Progressing condition that the controller itself reads.
const (
	reasonComplete     = "NewReplicaSetAvailable"
	reasonTimedOut     = "ProgressDeadlineExceeded"
	reasonNoReplicaSet = "ReplicaSetCreateError"
	reasonPaused       = "DeploymentPaused"

	defaultProgressDeadline = 600
)

func (r *rollout) condition(kind appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i := range r.d.Status.Conditions {
		if r.d.Status.Conditions[i].Type == kind {
			return &r.d.Status.Conditions[i]
		}
	}
	return nil
}

func (r *rollout) dropCondition(kind appsv1.DeploymentConditionType) {
	r.d.Status.Conditions = slices.DeleteFunc(r.d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == kind })
}

func (r *rollout) setCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	c := appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: r.stamp(), LastTransitionTime: r.stamp()}
	if was := r.condition(kind); was != nil && was.Status == status {
		if was.Reason == reason && kind != appsv1.DeploymentProgressing {
			return
		}
		c.LastTransitionTime = was.LastTransitionTime
	}
	r.dropCondition(kind)
	r.d.Status.Conditions = append(r.d.Status.Conditions, c)
}

// progress sets the Progressing condition, which restarts the deadline.
func (r *rollout) progress(status corev1.ConditionStatus, reason, format string, args ...any) {
	if r.progressDeadline() != math.MaxInt32 {
		r.setCondition(appsv1.DeploymentProgressing, status, reason, fmt.Sprintf(format, args...))
	}
}

func (r *rollout) progressDeadline() int32 {
	return ptr.Deref(r.d.Spec.ProgressDeadlineSeconds, defaultProgressDeadline)
}

func (r *rollout) progressReason() string {
	if c := r.condition(appsv1.DeploymentProgressing); c != nil {
		return c.Reason
	}
	return ""
}

func (r *rollout) notePause() {
	switch reason := r.progressReason(); {
	case reason == reasonTimedOut:
	case r.d.Spec.Paused && reason != reasonPaused:
		r.progress(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case !r.d.Spec.Paused && reason == reasonPaused:
		r.progress(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	}
}

// report brings the status up to date, and stores the Deployment if it differs from was.
func (r *rollout) report(was *appsv1.Deployment) {
	status := &r.d.Status
	status.ObservedGeneration = r.d.Generation
	status.Replicas = r.sum(func(rs *appsv1.ReplicaSet) int32 { return rs.Status.Replicas })
	status.ReadyReplicas = r.sum(func(rs *appsv1.ReplicaSet) int32 { return rs.Status.ReadyReplicas })
	status.AvailableReplicas = r.sum(available)
	status.UnavailableReplicas = max(0, r.sum(wanted)-status.AvailableReplicas)
	if r.rules.TerminatingReplicasReported {
		status.TerminatingReplicas = new(r.sum(func(rs *appsv1.ReplicaSet) int32 { return ptr.Deref(rs.Status.TerminatingReplicas, 0) }))
	}
	status.UpdatedReplicas = 0
	if r.current >= 0 {
		status.UpdatedReplicas = r.sets[r.current].Status.Replicas
	}

	if status.AvailableReplicas >= r.want-r.unavailable {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	complete := r.current >= 0 && status.UpdatedReplicas == r.want && status.Replicas == r.want && status.AvailableReplicas == r.want
	r.wakeAt(on(reconcile, r.d), r.reportProgress(&was.Status, complete))
	r.reportFailure()
	if complete {
		r.trimHistory()
	}
	if r.d.Annotations[revisionAnnotation] != was.Annotations[revisionAnnotation] || !sameDeploymentStatus(&was.Status, status) {
		r.put(r.d)
	}
}

// reportProgress sets the Progressing condition, and returns the deadline if one is running.
func (r *rollout) reportProgress(was *appsv1.DeploymentStatus, complete bool) (deadline time.Time) {
	now := &r.d.Status
	if r.d.Spec.Paused || r.progressReason() == reasonComplete && now.Replicas == now.UpdatedReplicas {
		return time.Time{}
	}
	subject := fmt.Sprintf("Deployment %q", r.d.Name)
	if r.current >= 0 {
		subject = fmt.Sprintf("ReplicaSet %q", r.sets[r.current].Name)
	}
	switch {
	case complete:
		r.progress(corev1.ConditionTrue, reasonComplete, "%s has successfully progressed.", subject)
	case now.UpdatedReplicas > was.UpdatedReplicas || now.Replicas-now.UpdatedReplicas < was.Replicas-was.UpdatedReplicas ||
		now.ReadyReplicas > was.ReadyReplicas || now.AvailableReplicas > was.AvailableReplicas:
		r.progress(corev1.ConditionTrue, "ReplicaSetUpdated", "%s is progressing.", subject)
	}
	c := r.condition(appsv1.DeploymentProgressing)
	if c == nil || c.Reason == reasonComplete || c.Status == corev1.ConditionFalse {
		return time.Time{}
	}
	if deadline = c.LastUpdateTime.Add(seconds(r.progressDeadline())); deadline.After(r.now) {
		return deadline
	}
	r.progress(corev1.ConditionFalse, reasonTimedOut, "%s has timed out progressing.", subject)
	return time.Time{}
}

// reportFailure passes on a ReplicaSet's failure to create pods.
func (r *rollout) reportFailure() {
	for _, rs := range slices.Backward(r.sets) {
		for _, c := range rs.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				r.setCondition(appsv1.DeploymentReplicaFailure, c.Status, c.Reason, c.Message)
				return
			}
		}
	}
	r.dropCondition(appsv1.DeploymentReplicaFailure)
}

func sameDeploymentStatus(a, b *appsv1.DeploymentStatus) bool {
	counts := func(s *appsv1.DeploymentStatus) [6]int32 {
		return [...]int32{s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas, s.UnavailableReplicas, ptr.Deref(s.TerminatingReplicas, -1)}
	}
	return a.ObservedGeneration == b.ObservedGeneration && counts(a) == counts(b) && slices.Equal(a.Conditions, b.Conditions)
}
