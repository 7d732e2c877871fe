package reference

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type (
	pvc = corev1.PersistentVolumeClaim
	pv  = corev1.PersistentVolume
)

// preFilterClaims returns the first objection to the pod's claims, in the order that the plugins look at them.
func (c *cycle) preFilterClaims() string {
	// VolumeRestrictions
	for _, v := range c.pod.Spec.Volumes {
		if name, claim := c.claimOf(c.pod, &v); v.PersistentVolumeClaim != nil && claim == nil {
			return fmt.Sprintf("persistentvolumeclaim %q not found", name)
		}
	}
	// VolumeBinding
	for _, v := range c.pod.Spec.Volumes {
		switch name, claim := c.claimOf(c.pod, &v); {
		case name == "":
		case claim == nil:
			return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
		case claim.Status.Phase == "Lost":
			const lost = "persistentvolumeclaim %q bound to non-existent persistentvolume %q"
			return fmt.Sprintf(lost, name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
		case v.Ephemeral != nil && !metav1.IsControlledBy(claim, c.pod):
			const foreign = "PVC %s/%s was not created for pod %[1]s/%[3]s (pod is not owner)"
			return fmt.Sprintf(foreign, claim.Namespace, name, c.pod.Name)
		}
	}
	for _, claim := range c.claimsOf(c.pod) {
		class := c.classOf(claim)
		waits := class != nil && *class.VolumeBindingMode == "WaitForFirstConsumer" && claim.Spec.VolumeName == ""
		if !isBound(claim) && !waits {
			return "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	// VolumeZone
	for _, v := range c.pod.Spec.Volumes {
		_, claim := c.claimOf(c.pod, &v)
		if v.PersistentVolumeClaim != nil && isBound(claim) && c.volumeOf(claim) == nil {
			return fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
		}
	}
	return ""
}

// preFilterVolumeRestrictions looks for other users of the pod's ReadWriteOncePod claims.
// Its filter allows none anywhere, and on the node no other user of a disk that cannot be shared.
func (c *cycle) preFilterVolumeRestrictions() filterFunc {
	exclusive := map[string]bool{}
	for _, v := range c.pod.Spec.Volumes {
		name, claim := c.claimOf(c.pod, &v)
		if v.PersistentVolumeClaim != nil && slices.Contains(claim.Spec.AccessModes, "ReadWriteOncePod") {
			exclusive[name] = true
		}
	}
	uses := func(p *corev1.Pod) (claims []string) {
		for _, v := range p.Spec.Volumes {
			if v.PersistentVolumeClaim != nil && exclusive[v.PersistentVolumeClaim.ClaimName] {
				claims = append(claims, v.PersistentVolumeClaim.ClaimName)
			}
		}
		return claims
	}
	taken := map[string]bool{}
	for _, n := range c.nodes {
		for _, p := range c.bound[n.Name] {
			for _, name := range uses(p) {
				if p.Namespace == c.pod.Namespace {
					taken[name] = true
				}
			}
		}
	}
	if len(taken) == 0 && !slices.ContainsFunc(c.pod.Spec.Volumes, isDisk) {
		return skip
	}
	return func(n *nodeInfo) *refusal {
		for _, p := range n.pods {
			for _, theirs := range p.Spec.Volumes {
				for _, ours := range c.pod.Spec.Volumes {
					if disksConflict(&ours, &theirs) {
						return unschedulable("node(s) had no available disk")
					}
				}
			}
		}
		// Upstream starts from the number of claims in use, but adjusts it by each mention of a claim's name.
		conflicts := int64(len(taken))
		for p, change := range n.changes {
			conflicts += change * int64(len(uses(p)))
		}
		switch {
		case conflicts <= 0:
			return nil
		case c.minor < 34:
			return unschedulable("node has pod using PersistentVolumeClaim with the same name " +
				"and ReadWriteOncePod access mode")
		}
		return unschedulable("node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode " +
			"already in-use by another pod")
	}
}

func isDisk(v corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
}

// disksConflict reports whether two volumes are one disk. All but EBS can be shared if both only read.
func disksConflict(a, b *corev1.Volume) bool {
	switch {
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		a, b := a.GCEPersistentDisk, b.GCEPersistentDisk
		return a.PDName == b.PDName && (!a.ReadOnly || !b.ReadOnly)
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		a, b := a.RBD, b.RBD
		return a.RBDPool == b.RBDPool && a.RBDImage == b.RBDImage && (!a.ReadOnly || !b.ReadOnly) &&
			slices.ContainsFunc(a.CephMonitors, func(m string) bool { return slices.Contains(b.CephMonitors, m) })
	}
	return false
}

// filterVolumeLimits requires that no CSI driver would have more volumes attached to the node than it allows.
func (c *cycle) filterVolumeLimits(n *nodeInfo) *refusal {
	wanted := c.attachments(c.pod)
	if len(wanted) == 0 {
		return nil
	}
	installed := orZero(get[*storagev1.CSINode](c.cluster, "", n.Name)).Spec.Drivers
	for _, a := range wanted {
		present := slices.ContainsFunc(installed, func(d storagev1.CSINodeDriver) bool { return d.Name == a.driver })
		if c.minor >= 37 && !present && orZero(c.driver(a.driver).PreventPodSchedulingIfMissing) {
			return unschedulable(a.driver + " CSI driver is not installed on the node")
		}
	}
	held := c.attachments(n.pods...)
	wanted = slices.DeleteFunc(wanted, func(a attachment) bool { return slices.Contains(held, a) })
	for _, va := range list[*storagev1.VolumeAttachment](c.cluster) { // a volume may stay attached after its pod
		volume := get[*pv](c.cluster, "", orZero(va.Spec.Source.PersistentVolumeName))
		if volume != nil && va.Spec.NodeName == n.Name && c.minor >= 32 {
			if a := (attachment{va.Spec.Attacher, volume.Spec.CSI.VolumeHandle}); !slices.Contains(held, a) {
				held = append(held, a)
			}
		}
	}
	for _, driver := range installed {
		adding, has := countByDriver(wanted)[driver.Name], countByDriver(held)[driver.Name]
		if limit := orZero(driver.Allocatable).Count; limit != nil && adding > 0 && has+adding > *limit {
			return unschedulable("node(s) exceed max volume count")
		}
	}
	return nil
}

type attachment struct{ driver, handle string }

// attachments returns the distinct CSI volumes of the pods, with one for each claim that has yet to get its own.
func (c *cycle) attachments(pods ...*corev1.Pod) (found []attachment) {
	for _, p := range pods {
		for _, claim := range c.claimsOf(p) {
			var a attachment
			if volume, class := c.volumeOf(claim), c.classOf(claim); volume != nil && volume.Spec.CSI != nil {
				a = attachment{volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle}
			} else if volume == nil && class != nil {
				a = attachment{class.Provisioner, "claim " + claim.Namespace + "/" + claim.Name}
			}
			if a.driver != "" && !slices.Contains(found, a) {
				found = append(found, a)
			}
		}
	}
	return found
}

func countByDriver(attachments []attachment) map[string]int32 {
	counts := map[string]int32{}
	for _, a := range attachments {
		counts[a.driver]++
	}
	return counts
}

// filterVolumeBinding requires that the node reaches each bound claim's volume, and that the others can get one there.
func (c *cycle) filterVolumeBinding(n *nodeInfo) *refusal {
	var reasons []string
	for _, claim := range c.claimsOf(c.pod) {
		if !isBound(claim) {
			continue
		}
		volume := c.volumeOf(claim)
		if volume == nil {
			reasons = append(reasons, "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
			break
		}
		if !reaches(n.Node, volume) {
			reason := "node(s) didn't match PersistentVolume's node affinity"
			if c.minor < 33 {
				reason = "node(s) had volume node affinity conflict"
			}
			reasons = append(reasons, reason)
			break
		}
	}
	if _, problem := c.planBindings(n.Node); problem != "" {
		reasons = append(reasons, problem)
	}
	if reasons == nil {
		return nil
	}
	return unresolvable(reasons...)
}

// A binding gives a waiting claim a volume, or the capacity, if any is tracked, to provision one from.
type binding struct {
	claim    *pvc
	volume   *pv
	capacity *storagev1.CSIStorageCapacity
}

// planBindings finds each waiting claim a free volume, the smallest claim first, and provisions for the rest.
func (c *cycle) planBindings(n *corev1.Node) (plan []binding, problem string) {
	const noVolume = "node(s) didn't find available persistent volumes to bind"
	var toMatch, toProvision []*pvc
	for _, claim := range slices.DeleteFunc(c.claimsOf(c.pod), isBound) {
		switch selected, ok := claim.Annotations["volume.kubernetes.io/selected-node"]; {
		case !ok:
			toMatch = append(toMatch, claim)
		case selected == n.Name:
			toProvision = append(toProvision, claim)
		default:
			return nil, noVolume
		}
	}
	slices.SortStableFunc(toMatch, func(a, b *pvc) int { return cmp.Compare(claimSize(a), claimSize(b)) })
	for _, claim := range toMatch {
		if volume := c.freeVolume(claim, n, plan); volume != nil {
			plan = append(plan, binding{claim: claim, volume: volume})
		} else {
			toProvision = append(toProvision, claim)
		}
	}
	for _, claim := range toProvision {
		class, b := c.classOf(claim), binding{claim: claim}
		if class.Provisioner == "kubernetes.io/no-provisioner" || !allowsTopology(class, n) {
			return nil, noVolume
		}
		if orZero(c.driver(class.Provisioner).StorageCapacity) {
			b.capacity = c.freeCapacity(claim, n)
			if b.capacity == nil {
				return nil, "node(s) did not have enough free storage"
			}
		}
		plan = append(plan, b)
	}
	return plan, ""
}

// freeVolume returns the volume that is reserved for the claim, or else the smallest that suits it.
func (c *cycle) freeVolume(claim *pvc, n *corev1.Node, plan []binding) (smallest *pv) {
	for _, v := range list[*pv](c.cluster) {
		planned := slices.ContainsFunc(plan, func(b binding) bool { return b.volume == v })
		if planned || v.DeletionTimestamp != nil || volumeSize(v) < claimSize(claim) ||
			v.Spec.StorageClassName != *claim.Spec.StorageClassName ||
			!reflect.DeepEqual(v.Spec.VolumeMode, claim.Spec.VolumeMode) {
			continue
		}
		if ref := v.Spec.ClaimRef; ref != nil {
			switch {
			case ref.Namespace != claim.Namespace || ref.Name != claim.Name:
				continue
			case reaches(n, v):
				return v
			}
			return nil
		}
		offers := func(mode corev1.PersistentVolumeAccessMode) bool { return slices.Contains(v.Spec.AccessModes, mode) }
		suits := v.Status.Phase == "Available" && reaches(n, v) && all(claim.Spec.AccessModes, offers) &&
			(claim.Spec.Selector == nil || matches(claim.Spec.Selector, v.Labels))
		if suits && (smallest == nil || volumeSize(v) < volumeSize(smallest)) {
			smallest = v
		}
	}
	return smallest
}

// freeCapacity returns storage at the node with room for the claim.
// Of several that would do, Kubernetes scores any; podfit takes the largest.
func (c *cycle) freeCapacity(claim *pvc, n *corev1.Node) (largest *storagev1.CSIStorageCapacity) {
	for _, s := range list[*storagev1.CSIStorageCapacity](c.cluster) {
		suits := s.StorageClassName == *claim.Spec.StorageClassName && matches(s.NodeTopology, n.Labels) &&
			cmp.Or(s.MaximumVolumeSize, s.Capacity).Value() >= claimSize(claim)
		if suits && (largest == nil || s.Capacity.Cmp(*largest.Capacity) > 0) {
			largest = s
		}
	}
	return largest
}

func allowsTopology(class *storagev1.StorageClass, n *corev1.Node) bool {
	met := func(e corev1.TopologySelectorLabelRequirement) bool { return meets(n.Labels, e.Key, "In", e.Values) }
	for _, term := range class.AllowedTopologies {
		if all(term.MatchLabelExpressions, met) {
			return true
		}
	}
	return len(class.AllowedTopologies) == 0
}

// scoreStorage is, from 1.37, the mean over the storage classes of how much room the claims would leave:
// in the volumes that they take or, if all are provisioned, in the node's capacity.
func (c *cycle) scoreStorage(n *corev1.Node) int64 {
	if c.minor < 37 {
		return 0
	}
	plan, _ := c.planBindings(n)
	static := slices.ContainsFunc(plan, func(b binding) bool { return b.volume != nil })
	requested, capacity := map[string]int64{}, map[string]int64{}
	for _, b := range plan {
		switch class := *b.claim.Spec.StorageClassName; {
		case b.volume != nil:
			requested[class] += claimSize(b.claim)
			capacity[class] += volumeSize(b.volume)
		case !static && b.capacity != nil:
			requested[class] += claimSize(b.claim)
			capacity[class] = b.capacity.Capacity.Value()
		}
	}
	shape := c.args.StorageShape
	if len(shape) == 0 {
		shape = []ShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
	}
	var sum int64
	for class, size := range requested {
		sum += curve(shape, min(size*100/capacity[class], 100))
	}
	return int64(math.Round(float64(sum) / float64(max(len(requested), 1))))
}

// reserveVolumes returns what becomes of the waiting claims on the chosen node.
func (c *cycle) reserveVolumes(node string) (bindings []string) {
	plan, _ := c.planBindings(get[*corev1.Node](c.cluster, "", node))
	for _, b := range plan {
		bindings = append(bindings, b.claim.Name+"="+orZero(b.volume).Name)
	}
	slices.Sort(bindings)
	return bindings
}

// filterVolumeZone requires that the node is in a zone and region that each bound volume's labels name.
// A node with no such label is taken to be in a cluster of one zone.
func (c *cycle) filterVolumeZone(n *nodeInfo) *refusal {
	const beta, ga = "failure-domain.beta.kubernetes.io/", "topology.kubernetes.io/"
	keys := []string{beta + "zone", beta + "region", ga + "zone", ga + "region"}
	if !slices.ContainsFunc(keys, func(key string) bool { return metav1.HasLabel(n.ObjectMeta, key) }) {
		return nil
	}
	for _, v := range c.pod.Spec.Volumes {
		_, claim := c.claimOf(c.pod, &v)
		if v.PersistentVolumeClaim == nil || !isBound(claim) {
			continue
		}
		for _, key := range keys {
			zones, labelled := c.volumeOf(claim).Labels[key]
			if !metav1.HasLabel(n.ObjectMeta, key) {
				key = strings.Replace(key, beta, ga, 1)
			}
			if labelled && !meets(n.Labels, key, "In", strings.Split(zones, "__")) {
				return unresolvable("node(s) had no available volume zone")
			}
		}
	}
	return nil
}

// claimOf returns the name of the claim behind a pod's volume, if it has one, and the claim, if it exists.
func (c *cycle) claimOf(p *corev1.Pod, v *corev1.Volume) (name string, claim *pvc) {
	switch {
	case v.PersistentVolumeClaim != nil:
		name = v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		name = p.Name + "-" + v.Name
	}
	return name, get[*pvc](c.cluster, p.Namespace, name)
}

func (c *cycle) claimsOf(p *corev1.Pod) (claims []*pvc) {
	for i := range p.Spec.Volumes {
		if _, claim := c.claimOf(p, &p.Spec.Volumes[i]); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (c *cycle) classOf(claim *pvc) *storagev1.StorageClass {
	return get[*storagev1.StorageClass](c.cluster, "", orZero(claim.Spec.StorageClassName))
}

func (c *cycle) volumeOf(claim *pvc) *pv { return get[*pv](c.cluster, "", claim.Spec.VolumeName) }

func (c *cycle) driver(name string) storagev1.CSIDriverSpec {
	return orZero(get[*storagev1.CSIDriver](c.cluster, "", name)).Spec
}

func isBound(claim *pvc) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, "pv.kubernetes.io/bind-completed")
}

func reaches(n *corev1.Node, v *pv) bool {
	return matchesNodeSelector(orZero(v.Spec.NodeAffinity).Required, "", n.Labels)
}

func claimSize(claim *pvc) int64 { return claim.Spec.Resources.Requests.Storage().Value() }
func volumeSize(v *pv) int64     { return v.Spec.Capacity.Storage().Value() }
