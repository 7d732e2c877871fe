package sim

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
)

const claimController = "resource_claim"

// createDeviceClaims makes a pod's claims from their templates.
func (s *Simulator) createDeviceClaims(pod *corev1.Pod) {
	for own, key := range claims.Unmade(pod) {
		template, ok := s.find(key).(*resourcev1.ResourceClaimTemplate)
		if !kube.Active(pod) {
			return
		} else if !ok {
			s.warn(claimController, pod, "FailedResourceClaimCreation", "PodResourceClaim %s: resource claim template %q: resourceclaimtemplate.resource.k8s.io %[2]q not found", own, key.Name)
			continue
		}
		claim := claims.FromTemplate(pod, own, template)
		if _, err := s.createFor(on(reconcile, pod), claim, alreadyAdmitted, len(pod.Spec.ResourceClaims)); err != nil {
			s.warn(claimController, pod, "FailedResourceClaimCreation", "PodResourceClaim %s: create ResourceClaim %s: %v", own, claim.GenerateName, err)
			continue
		}
		recorded := edit(s.Pod(pod.Namespace, pod.Name))
		claims.Record(recorded, claim)
		s.put(recorded)
	}
}

// awaitsClaim reports whether a quota keeps a claim of the pod from being made. The scheduler alone would take it as made.
func (s *Simulator) awaitsClaim(pod *corev1.Pod) bool {
	for _, template := range claims.Unmade(pod) {
		if s.find(template) != nil {
			return true
		}
	}
	return false
}

// allocateDevices stores the claims that a decision changes, and names in the edited pod one that the scheduler has made for it.
func (s *Simulator) allocateDevices(pod *corev1.Pod, d *schedule.Decision) {
	for _, claim := range d.Devices {
		if stored, ok := s.find(kube.KeyOf(claim)).(*resourcev1.ResourceClaim); ok {
			stored = edit(stored)
			stored.Status = claim.Status
			s.put(stored)
			continue
		}
		claim = edit(claim)
		claim.UID, claim.CreationTimestamp = s.newUID(pathOf(claim)), s.stamp()
		claims.Record(pod, claim)
		s.put(claim)
	}
}

// releaseDevices takes a pod that has ended from the users of its claims, and deletes those that were made for it.
func (s *Simulator) releaseDevices(pod *corev1.Pod) {
	for key := range claims.Keys(pod) {
		claim, ok := s.find(key).(*resourcev1.ResourceClaim)
		if !ok {
			continue
		}
		if claims.UsedBy(claim, pod) {
			claim = claims.Released(claim, pod)
			s.put(claim)
			s.enqueue(on(finalize, claim))
		}
		if claims.MadeFor(claim, pod) {
			s.delete(claim, nil)
		}
	}
}

// templateChanged has the pods that wait for a claim try again.
func (s *Simulator) templateChanged(template *resourcev1.ResourceClaimTemplate) {
	for _, w := range s.unbound.under(within(kube.Pod, template.Namespace)) {
		if pod := s.find(w.key).(*corev1.Pod); len(pod.Spec.ResourceClaims) > 0 {
			s.enqueue(on(reconcile, pod))
		}
	}
}
