package schedule

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/store"
)

// VolumeRestrictions is the predicate against sharing what cannot be shared:
// a ReadWriteOncePod claim with any other pod, or an inline disk with another on the same node.
type VolumeRestrictions struct{}

// Name returns "VolumeRestrictions".
func (VolumeRestrictions) Name() string { return "VolumeRestrictions" }

// Prepare implements [Predicate].
func (p VolumeRestrictions) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	var r restrictionRule
	for ref := range store.ClaimsOf(cy.pod) {
		if ref.Ephemeral {
			continue
		}
		claim := cy.store.Objects.Claim(ref)
		if claim == nil {
			message := fmt.Sprintf(claimNotFound, ref.Name)
			return cy.refuse(p.Name(), message, VolumeProblem{Claim: ref.Name, Problem: message}), nil
		}
		onePod := slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
		if !onePod || slices.Contains(r.exclusive, ref.Name) {
			continue
		}
		r.exclusive = append(r.exclusive, ref.Name)
		onNode := func(user cow.Count) bool { return cy.node(user.ID).Object() != nil }
		if slices.ContainsFunc(cy.listed(cy.store.Pods.Claims.At(ref.ObjectName)), onNode) {
			r.conflicts++
			r.contested = ref.Name
		}
	}
	for i := range cy.pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil {
			r.disks = append(r.disks, v)
		}
	}
	if r.conflicts == 0 && r.disks == nil {
		return nil, nil
	}
	return cy.newFilter(p.Name(), new(r), Abilities{RetryOn: PodRemoved | NodeChanged | ObjectChanged}), nil
}

type restrictionRule struct {
	disks []*corev1.Volume
	// exclusive names the ReadWriteOncePod claims, and conflicts counts their uses by other pods.
	exclusive []string
	conflicts int64
	contested string
}

func (r *restrictionRule) passes(n nodeView) bool {
	_, holder := r.sharedDisk(n)
	return r.conflicts <= 0 && holder == nil
}

func (r *restrictionRule) reasons(n nodeView) (reasons []Reason) {
	if disk, holder := r.sharedDisk(n); holder != nil {
		problem := words.Say("the disk of volume %s is in use by %s", disk.Name, podName(holder))
		reasons = append(reasons, resolvable("node(s) had no available disk", VolumeProblem{Problem: problem}))
	}
	if r.conflicts > 0 {
		message := "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
		if n.store.Rules.OncePodReasonReworded {
			message = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode " +
				"already in-use by another pod"
		}
		problem := words.Say("claim %s is ReadWriteOncePod, and another pod uses it", r.contested)
		reasons = append(reasons, resolvable(message, VolumeProblem{Claim: r.contested, Problem: problem}))
	}
	return firstCounts(reasons)
}

// track goes by the claim's name alone, whatever the namespace, as upstream does.
func (r *restrictionRule) track(p *store.Pod, _ nodeView, sign int64) {
	for ref := range store.ClaimsOf(p.Object) {
		if !ref.Ephemeral && slices.Contains(r.exclusive, ref.Name) {
			r.conflicts += sign
			r.contested = cmp.Or(r.contested, ref.Name)
		}
	}
}

// sharedDisk returns one of the pod's disks that a pod on the node already has, and that pod.
func (r *restrictionRule) sharedDisk(n nodeView) (*corev1.Volume, *corev1.Pod) {
	for _, disk := range r.disks {
		for _, p := range n.residents() {
			for i := range p.Object.Spec.Volumes {
				if disksConflict(disk, &p.Object.Spec.Volumes[i]) {
					return disk, p.Object
				}
			}
		}
	}
	return nil, nil
}

func disksConflict(a, b *corev1.Volume) bool {
	switch {
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		x, y := a.GCEPersistentDisk, b.GCEPersistentDisk
		return x.PDName == y.PDName && (!x.ReadOnly || !y.ReadOnly)
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		x, y := a.RBD, b.RBD
		shared := func(monitor string) bool { return slices.Contains(y.CephMonitors, monitor) }
		sameCluster := slices.ContainsFunc(x.CephMonitors, shared)
		return sameCluster && x.RBDPool == y.RBDPool && x.RBDImage == y.RBDImage && (!x.ReadOnly || !y.ReadOnly)
	}
	return false
}
