package kube

import (
	corev1 "k8s.io/api/core/v1"
)

// Finished reports whether a pod has Succeeded or Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether a pod counts as a replica: it is neither finished nor terminating.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Finished(pod) }

// Ready reports a pod's Ready condition. People seldom write conditions, so a
// pod without that one is ready if it is bound and Running.
func Ready(pod *corev1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodRunning
}
