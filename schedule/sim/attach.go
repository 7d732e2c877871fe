package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// attachedElsewhere returns a pod on another node that holds a ReadWriteOnce volume of this pod's, and its claim. The scheduler does not look at that.
func (s *Simulator) attachedElsewhere(pod *corev1.Pod, node string) (*corev1.Pod, *corev1.PersistentVolumeClaim) {
	driver := func(name string) *storagev1.CSIDriver { return get[*storagev1.CSIDriver](s, kube.CSIDriver, "", name) }
	for _, key := range claimsOf(pod) {
		claim, ok := s.find(key).(*corev1.PersistentVolumeClaim)
		if !ok || !volumes.AttachesToOneNode(claim, get[*corev1.PersistentVolume](s, kube.PersistentVolume, "", claim.Spec.VolumeName), driver) {
			continue
		}
		holders := slices.DeleteFunc(indexed[*corev1.Pod](s, byClaim(key)), func(user *corev1.Pod) bool {
			return user.Name == pod.Name || user.Spec.NodeName == "" || kube.Finished(user) || user.Status.Phase == corev1.PodPending
		})
		if len(holders) > 0 && !slices.ContainsFunc(holders, func(holder *corev1.Pod) bool { return holder.Spec.NodeName == node }) {
			return holders[0], claim
		}
	}
	return nil, nil
}

// awaitsVolume reports whether a pod that has its node cannot start for that reason, and remembers it.
func (s *Simulator) awaitsVolume(pod *corev1.Pod) bool {
	holder, claim := s.attachedElsewhere(pod, pod.Spec.NodeName)
	if holder == nil {
		s.unattached.drop(s.own, pathOf(pod))
		return false
	}
	message := fmt.Sprintf("Multi-Attach error for volume %q Volume is already used by pod(s) %s", claim.Spec.VolumeName, holder.Name)
	if !s.unattached.has(pathOf(pod)) {
		s.warn(attachController, pod, "FailedAttachVolume", "%s", message)
	}
	err := fmt.Errorf("claim %s is ReadWriteOnce and is attached to node %s, not to %s: %s", claim.Name, holder.Spec.NodeName, pod.Spec.NodeName, message)
	s.unattached.set(s.own, pathOf(pod), refusal{task: on(attach, pod), err: err})
	return true
}

// stall gives an edited pod the status of one whose volumes are not mounted.
func (s *Simulator) stall(pod *corev1.Pod) {
	s.setPodConditions(pod,
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady"},
		corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady"},
	)
	pod.Status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: waiting})
	}
}

// detach lets the pods that wait for the volumes of one that has ended try again.
func (s *Simulator) detach(pod *corev1.Pod) {
	if s.unattached.drop(s.own, pathOf(pod)); s.unattached.m.Len() == 0 {
		return
	}
	for _, key := range claimsOf(pod) {
		for _, user := range indexed[*corev1.Pod](s, byClaim(key)) {
			s.enqueue(on(attach, user))
		}
	}
}

// retryAttach starts a pod that waits for a volume, if that has come free.
func (s *Simulator) retryAttach(pod *corev1.Pod) {
	if s.unattached.has(pathOf(pod)) && kube.Active(pod) && s.kubeletUp(pod.Spec.NodeName) && !s.awaitsVolume(pod) {
		s.deliverPod(edit(pod))
	}
}
