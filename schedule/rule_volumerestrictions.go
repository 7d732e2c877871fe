package schedule

import (
	"fmt"
	"slices"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
)

// VolumeRestrictions is the predicate against sharing what cannot be shared:
// a ReadWriteOncePod claim with any other pod, or an inline disk with another on the same node.
type VolumeRestrictions struct{}

// Name returns "VolumeRestrictions".
func (VolumeRestrictions) Name() string { return "VolumeRestrictions" }

// Prepare implements [Predicate].
func (p VolumeRestrictions) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (p VolumeRestrictions) rule(cy *cycle) (rule, error) {
	var r restrictionRule
	for ref := range store.ClaimsOf(cy.pod) {
		if ref.Ephemeral {
			continue
		}
		claim := cy.store.Objects.Claim(ref)
		if claim == nil {
			return refuseClaim(p.Name(), ref, claimNotFound), nil
		}
		if !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) || slices.Contains(r.exclusive, ref.Name) {
			continue
		}
		r.exclusive = append(r.exclusive, ref.Name)
		for _, user := range cy.listed(cy.store.Pods.Claims.At(ref.ObjectName)) {
			if cy.store.Nodes.Objects.At(user.ID) != nil {
				r.conflicts++
				r.contested = ref.Name
				break
			}
		}
	}
	for i := range cy.pod.Spec.Volumes {
		if v := &cy.pod.Spec.Volumes[i]; v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil {
			r.disks = append(r.disks, v)
		}
	}
	if r.conflicts == 0 && r.disks == nil {
		return nil, nil
	}
	r.store = cy.store
	return new(r), nil
}

type restrictionRule struct {
	onPods
	store *store.Store
	disks []*corev1.Volume
	// exclusive names the ReadWriteOncePod claims, and conflicts counts their uses by other pods.
	exclusive []string
	conflicts int64
	contested string
}

func (r *restrictionRule) sift(nodes index.Bits, why *failures) {
	siftEach(r.store, step{rule: r}, nodes, why)
}

func (r *restrictionRule) passes(n nodeView) bool {
	_, holder := r.sharedDisk(n)
	return r.conflicts <= 0 && holder == nil
}

func (r *restrictionRule) reasons(n nodeView) (reasons []Reason) {
	name := VolumeRestrictions{}.Name()
	if disk, holder := r.sharedDisk(n); holder != nil {
		problem := fmt.Sprintf("the disk of volume %s is in use by %s", disk.Name, podName(holder))
		reasons = append(reasons, Reason{name, "node(s) had no available disk", false, VolumeProblem{Problem: problem}})
	}
	if r.conflicts > 0 {
		message := "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
		if r.store.Rules.OncePodReasonReworded {
			message = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
		}
		problem := "claim " + r.contested + " is ReadWriteOncePod, and another pod uses it"
		reasons = append(reasons, Reason{name, message, false, VolumeProblem{Claim: r.contested, Problem: problem}})
	}
	return reasons
}

// track goes by the claim's name alone, whatever the namespace, as upstream does.
func (r *restrictionRule) track(p *store.Pod, _ nodeView, sign int64) {
	for ref := range store.ClaimsOf(p.Object) {
		if !ref.Ephemeral && slices.Contains(r.exclusive, ref.Name) {
			if r.conflicts += sign; r.contested == "" {
				r.contested = ref.Name
			}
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
		sameCluster := slices.ContainsFunc(x.CephMonitors, func(m string) bool { return slices.Contains(y.CephMonitors, m) })
		return sameCluster && x.RBDPool == y.RBDPool && x.RBDImage == y.RBDImage && (!x.ReadOnly || !y.ReadOnly)
	}
	return false
}
