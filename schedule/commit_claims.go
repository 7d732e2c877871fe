package schedule

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// bindClaims returns the claims and volumes that the decision binds on a node.
func (c *Cluster) bindClaims(d *Decision, node Node) (bound []runtime.Object, err error) {
	bindings := d.Bindings
	if len(bindings) > 0 && d.reservedOn != "" && d.reservedOn != d.Node {
		if bindings, err = c.bindingsOn(d.Pod, node); err != nil {
			return nil, err
		}
	}
	holders := map[string]string{} // of the volumes that are taken here, by name
	for _, b := range bindings {
		if b.Claim == nil {
			return nil, errors.New("a binding has no claim")
		}
		if b, err = c.refreshed(d, b, node); err != nil {
			return nil, fmt.Errorf("the decision is stale, or was changed: %w", err)
		}
		switch {
		case b.Claim == nil:
			continue
		case b.Volume == nil:
			b.Volume = volumes.Provision(b.Claim, stored(c).Objects.ClassOf(b.Claim), node.Object())
			b.Claim = new(*b.Claim)
			b.Claim.Annotations = labels.Merge(b.Claim.Annotations, labels.Set{volumes.SelectedNode: d.Node})
		case holders[b.Volume.Name] != "" && holders[b.Volume.Name] != b.Claim.Name:
			return nil, fmt.Errorf("the decision gives volume %s to both claim %s and claim %s", b.Volume.Name, holders[b.Volume.Name], b.Claim.Name)
		}
		holders[b.Volume.Name] = b.Claim.Name
		claim, volume := volumes.Bind(b.Claim, b.Volume)
		bound = append(bound, claim, volume)
	}
	return bound, nil
}

// bindingsOn works out the bindings for another node than the one that was decided on.
func (c *Cluster) bindingsOn(pod *corev1.Pod, node Node) ([]Binding, error) {
	f, err := VolumeBinding{}.Prepare(c, pod)
	if reasons := check(f, node); err == nil && len(reasons) > 0 {
		err = fmt.Errorf("its volumes do not suit node %s: %s", node.Name(), reasons[0].Detail())
	}
	if reserve := abilitiesOf(f).Reserve; err == nil && reserve != nil {
		return reserve(node), nil
	}
	return nil, err
}

// refreshed returns a binding with the cluster's own claim and volume, where it has them.
// It has no claim if that has been bound since, as for another pod that shares it.
func (c *Cluster) refreshed(d *Decision, b Binding, node Node) (Binding, error) {
	objects := &stored(c).Objects
	reaches := func(volume string) error {
		if r := objects.Find(kube.PersistentVolume.Key("", volume)); r != nil && !r.Reach.Match(node.Object()) {
			return fmt.Errorf("volume %s of claim %s needs a node with %s, and %s is none", volume, b.Claim.Name, wordReach(r.Reach), node.Name())
		}
		return nil
	}
	switch claim := c.Claim(b.Claim.Namespace, b.Claim.Name); {
	case claim == nil && d.wasHeld(b.Claim):
		return b, fmt.Errorf("claim %s has been removed", b.Claim.Name)
	case claim == nil: // a rule may bring a claim or a volume of its own
	case isAnother(claim, b.Claim):
		return b, fmt.Errorf("the cluster's claim %s has another UID", claim.Name)
	case claim.Spec.VolumeName != b.Claim.Spec.VolumeName:
		return Binding{}, reaches(claim.Spec.VolumeName)
	default:
		b.Claim = claim
	}
	switch {
	case b.Volume != nil && c.Volume(b.Volume.Name) == nil && d.wasHeld(b.Volume):
		return b, fmt.Errorf("volume %s has been removed", b.Volume.Name)
	case b.Volume == nil || c.Volume(b.Volume.Name) == nil:
		return b, nil
	}
	if b.Volume = c.Volume(b.Volume.Name); b.Volume.Spec.ClaimRef != nil && !volumes.Reserved(b.Volume, b.Claim) {
		return b, fmt.Errorf("volume %s belongs to claim %s by now", b.Volume.Name, b.Volume.Spec.ClaimRef.Name)
	}
	return b, reaches(b.Volume.Name)
}

// wasHeld reports whether the claim or volume was in the cluster when the decision was made.
func (d *Decision) wasHeld(obj runtime.Object) bool { return slices.Contains(d.held, kube.KeyOf(obj)) }

// noteHeld records which of the bindings' objects the cluster has.
func (d *Decision) noteHeld(c *store.Store) {
	for _, b := range d.Bindings {
		for _, key := range []kube.Key{kube.KeyOf(b.Claim), kube.KeyOf(b.Volume)} {
			if c.Find(key) != nil {
				d.held = append(d.held, key)
			}
		}
	}
}
