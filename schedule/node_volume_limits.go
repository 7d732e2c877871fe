package schedule

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// NodeVolumeLimits is the predicate that keeps a node within the number
// of volumes that its CSINode allows each driver.
type NodeVolumeLimits struct {
	// InTree, which package load supplies, makes in-tree cloud volumes count. Without it they get a caveat.
	InTree VolumeTranslator
}

// A VolumeTranslator says what a CSI driver makes of an in-tree cloud volume.
type VolumeTranslator interface {
	// Translate takes a pod's *Volume, a *PersistentVolume or a *StorageClass, which has no handle. The driver
	// is empty if none attaches it. Unless plugin is empty, it counts only on a node whose CSINode lists that as migrated.
	Translate(source any) (driver, handle, plugin string)
}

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
	for v := range p.volumesOf(objects, pod) {
		if !slices.Contains(wanted, v) {
			wanted, drivers = append(wanted, v), append(drivers, v.driver)
		}
	}
	if p.InTree == nil && cy.usesMigratedVolumes(drivers) {
		caveats = []string{"in-tree cloud volumes are not counted against the nodes' CSI limits"}
	}
	if wanted == nil {
		return cy.passAll(p.Name(), caveats), nil
	}
	slices.Sort(drivers)
	r := &volumeLimitRule{NodeVolumeLimits: p, store: cy.store, wanted: wanted, drivers: slices.Compact(drivers)}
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
	NodeVolumeLimits
	store  *store.Store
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
			problem := words.Say("needs %d more volume(s) of %s, and the node has %d of at most %d",
				added, driver, attached, limit)
			reasons = append(reasons, resolvable("node(s) exceed max volume count", VolumeProblem{Problem: problem}))
		}
	}
	return firstCounts(reasons)
}

func (r *volumeLimitRule) narrow(nodes index.Bits, why *diagnosis) {
	if len(r.required) > 0 || r.store.Objects.Count(kube.CSINode.Name) > 0 { // which is where limits are stated
		narrowEach(r.store, r, nodes, why)
	}
}

// count returns how many of a driver's volumes the node has, and how many the pod would add.
func (r *volumeLimitRule) count(n nodeView, driver string) (attached, added int) {
	objects, seen := &n.store.Objects, map[csiVolume]bool{}
	migrated := strings.Split(n.store.Nodes.Storage.At(n.id).CSI.Annotations[corev1.MigratedPluginsAnnotationKey], ",")
	// note reports whether the volume is one more of the driver's.
	note := func(among map[csiVolume]bool, v csiVolume) bool {
		if v.driver != driver || v.plugin != "" && !slices.Contains(migrated, v.plugin) {
			return false
		}
		v.plugin = ""
		isNew := !seen[v] && !among[v]
		among[v] = true
		return isNew
	}
	for _, p := range n.residents() {
		for v := range r.volumesOf(objects, p.Object) {
			note(seen, v)
		}
	}
	own := map[csiVolume]bool{}
	for _, v := range r.wanted {
		if note(own, v) {
			added++
		}
	}
	// An attachment that no pod accounts for counts too, even if it is of a volume that this pod wants.
	for record := range objects.Attachments.At(n.id).All() {
		spec := &store.Lookup[*storagev1.VolumeAttachment](record).Spec
		if spec.Attacher == driver && spec.Source.PersistentVolumeName != nil && n.store.Rules.AttachmentsCounted {
			if pv := objects.Volume(*spec.Source.PersistentVolumeName); pv != nil && pv.Spec.CSI != nil {
				seen[csiVolume{driver: driver, handle: pv.Spec.CSI.VolumeHandle}] = true
			}
		}
	}
	return len(seen), added
}

// A csiVolume is what a driver attaches: a volume by its handle or, until there is one, by its claim.
type csiVolume struct {
	driver, handle string
	claim          store.ObjectName
	plugin         string // see [VolumeTranslator]
}

// volumesOf yields what a pod has attached.
func (p NodeVolumeLimits) volumesOf(s *store.Objects, pod *corev1.Pod) iter.Seq[csiVolume] {
	return func(yield func(csiVolume) bool) {
		for ref := range store.ClaimsOf(pod) {
			if v := p.volumeOf(s, ref); v.driver != "" && !yield(v) {
				return
			}
		}
		for i := range pod.Spec.Volumes {
			if disk := &pod.Spec.Volumes[i]; volumes.IsCloudDisk(disk) {
				if v := p.translate(disk); v.driver != "" && !yield(v) {
					return
				}
			}
		}
	}
}

// volumeOf returns what attaching a claim takes, which has no driver if it takes nothing.
func (p NodeVolumeLimits) volumeOf(s *store.Objects, ref store.ClaimRef) (v csiVolume) {
	claim := s.Claim(ref)
	if claim == nil {
		return v
	}
	switch pv, class := s.Volume(claim.Spec.VolumeName), s.ClassOf(claim); {
	case pv != nil && pv.Spec.CSI != nil:
		return csiVolume{driver: pv.Spec.CSI.Driver, handle: pv.Spec.CSI.VolumeHandle}
	case pv != nil:
		return p.translate(pv)
	case class != nil:
		v = p.translate(class)
		v.driver, v.claim = cmp.Or(v.driver, class.Provisioner), ref.ObjectName
	}
	return v
}

func (p NodeVolumeLimits) translate(source any) (v csiVolume) {
	if p.InTree != nil {
		v.driver, v.handle, v.plugin = p.InTree.Translate(source)
	}
	return v
}

// usesMigratedVolumes reports whether the pod has a volume that Kubernetes would translate to a CSI driver's.
func (cy *cycle) usesMigratedVolumes(provisioners []string) bool {
	for i := range cy.pod.Spec.Volumes {
		if volumes.IsCloudDisk(&cy.pod.Spec.Volumes[i]) {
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
