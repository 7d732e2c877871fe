package schedule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// NodeVolumeLimits is the predicate that keeps a node within the number
// of volumes that its CSINode allows each driver.
type NodeVolumeLimits struct{}

// Name returns "NodeVolumeLimits".
func (NodeVolumeLimits) Name() string { return "NodeVolumeLimits" }

// Prepare implements [Predicate].
func (p NodeVolumeLimits) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	objects := &cy.store.Objects
	var wanted []csiVolume
	var drivers, caveats []string
	for ref := range store.ClaimsOf(cy.pod) {
		if v, ok := csiVolumeOf(objects, ref); ok && !slices.Contains(wanted, v) {
			wanted, drivers = append(wanted, v), append(drivers, v.driver)
		}
	}
	if cy.usesMigratedVolumes(drivers) {
		caveats = []string{"in-tree cloud volumes are not counted against the nodes' CSI limits"}
	}
	if wanted == nil {
		return cy.passAll(p.Name(), caveats), nil
	}
	slices.Sort(drivers)
	r := &volumeLimitRule{wanted: wanted, drivers: slices.Compact(drivers)}
	for _, name := range r.drivers {
		d := objects.Driver(name)
		if cy.store.Rules.MissingDriverBlocks && d != nil && ptr.Deref(d.Spec.PreventPodSchedulingIfMissing, false) {
			r.required = append(r.required, name)
		}
	}
	abilities := Abilities{Caveats: caveats, RetryOn: PodPlaced | PodRemoved | ObjectChanged}
	return cy.newFilter(p.Name(), r, abilities), nil
}

type volumeLimitRule struct {
	wanted []csiVolume
	// drivers are those of the wanted volumes, and required those of them that must be installed.
	drivers, required []string
}

func (r *volumeLimitRule) reasons(n nodeView) (reasons []Reason) {
	storage := n.store.Nodes.Storage.At(n.id)
	for _, driver := range r.required {
		if installed(storage.CSI, driver) == nil {
			message := driver + " CSI driver is not installed on the node"
			reasons = append(reasons, resolvable(message, VolumeProblem{Problem: message}))
		}
	}
	for _, driver := range r.drivers {
		d := installed(storage.CSI, driver)
		if d == nil || d.Allocatable == nil || d.Allocatable.Count == nil {
			continue
		}
		limit := int(*d.Allocatable.Count)
		// Most nodes would pass even if all their volumes were distinct and this driver's.
		if int(storage.Volumes)+len(r.wanted) <= limit && (n.trial == nil || n.trial.shown == 0) {
			continue
		}
		if attached, added := r.count(n, driver); added > 0 && attached+added > limit {
			problem := fmt.Sprintf("needs %d more volume(s) of %s, and the node has %d of at most %d",
				added, driver, attached, limit)
			reasons = append(reasons, resolvable("node(s) exceed max volume count", VolumeProblem{Problem: problem}))
		}
	}
	return firstCounts(reasons)
}

// count returns how many of a driver's volumes the node has, and how many the pod would add.
func (r *volumeLimitRule) count(n nodeView, driver string) (attached, added int) {
	objects, seen := &n.store.Objects, map[csiVolume]bool{}
	for _, p := range n.residents() {
		for ref := range store.ClaimsOf(p.Object) {
			if v, ok := csiVolumeOf(objects, ref); ok && v.driver == driver {
				seen[v] = true
			}
		}
	}
	for _, v := range r.wanted {
		if v.driver == driver && !seen[v] {
			added++
		}
	}
	// An attachment that no pod accounts for counts too, even if it is of a volume that this pod wants.
	for record := range objects.Attachments.At(n.id).All() {
		spec := &store.Lookup[*storagev1.VolumeAttachment](record).Spec
		if spec.Attacher == driver && spec.Source.PersistentVolumeName != nil {
			if v, ok := csiVolumeIn(objects.Volume(*spec.Source.PersistentVolumeName)); ok {
				seen[csiVolume{driver: driver, handle: v.handle}] = true
			}
		}
	}
	return len(seen), added
}

// A csiVolume is what a driver attaches: a volume by its handle or, until there is one, by its claim.
type csiVolume struct {
	driver, handle string
	claim          store.ObjectName
}

// csiVolumeOf returns what attaching a claim takes, if it takes anything.
func csiVolumeOf(s *store.Objects, ref store.ClaimRef) (_ csiVolume, ok bool) {
	claim := s.Claim(ref)
	if claim == nil {
		return csiVolume{}, false
	}
	if pv := s.Volume(claim.Spec.VolumeName); pv != nil {
		return csiVolumeIn(pv)
	}
	if class := s.ClassOf(claim); class != nil {
		return csiVolume{driver: class.Provisioner, claim: ref.ObjectName}, true
	}
	return csiVolume{}, false
}

func csiVolumeIn(pv *corev1.PersistentVolume) (_ csiVolume, ok bool) {
	if pv == nil || pv.Spec.CSI == nil {
		return csiVolume{}, false
	}
	return csiVolume{driver: pv.Spec.CSI.Driver, handle: pv.Spec.CSI.VolumeHandle}, true
}

// usesMigratedVolumes reports whether the pod has a volume that Kubernetes would translate to a CSI driver's.
func (cy *cycle) usesMigratedVolumes(provisioners []string) bool {
	for i := range cy.pod.Spec.Volumes {
		v := &cy.pod.Spec.Volumes[i]
		if v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil ||
			v.Cinder != nil || v.PortworxVolume != nil {
			return true
		}
	}
	for ref := range store.ClaimsOf(cy.pod) {
		if claim := cy.store.Objects.Claim(ref); claim != nil {
			if pv := cy.store.Objects.Volume(claim.Spec.VolumeName); pv != nil {
				s := &pv.Spec
				if s.AWSElasticBlockStore != nil || s.GCEPersistentDisk != nil || s.AzureDisk != nil ||
					s.Cinder != nil || s.PortworxVolume != nil {
					return true
				}
			}
		}
	}
	return slices.ContainsFunc(provisioners, func(name string) bool {
		return strings.HasPrefix(name, "kubernetes.io/") && name != volumes.NoProvisioner
	})
}

func installed(csi *storagev1.CSINode, driver string) *storagev1.CSINodeDriver {
	if csi != nil {
		for i := range csi.Spec.Drivers {
			if csi.Spec.Drivers[i].Name == driver {
				return &csi.Spec.Drivers[i]
			}
		}
	}
	return nil
}
