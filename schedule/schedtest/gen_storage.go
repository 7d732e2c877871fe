package schedtest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	diskDriver = "disk.example.com" // has attach limits
	poolDriver = "pool.example.com" // reports its capacity

	localClass     = "local" // nothing provisions it
	diskClass      = "disk"
	poolClass      = "pool"
	immediateClass = "immediate"
)

func (d *drawer) zone() string { return pick(d, d.zones()...) }

func (d *drawer) zones() []string {
	if zones := d.NodeLabels[corev1.LabelTopologyZone]; len(zones) > 0 {
		return zones
	}
	return defaultNodeLabels[corev1.LabelTopologyZone]
}

// storage draws classes, volumes and claims, and notes the claims for pods to use.
func (d *drawer) storage() []runtime.Object {
	disk := storageClass(diskClass, diskDriver, storagev1.VolumeBindingWaitForFirstConsumer)
	d.Maybe(50, func() {
		disk.AllowedTopologies = several(d, 1, 2, func() corev1.TopologySelectorTerm {
			inZone := corev1.TopologySelectorLabelRequirement{Key: corev1.LabelTopologyZone, Values: []string{d.zone()}}
			return corev1.TopologySelectorTerm{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{inZone}}
		})
		if terms := disk.AllowedTopologies; terms[0].String() == terms[len(terms)-1].String() {
			disk.AllowedTopologies = terms[:1] // the API server refuses a repeated term
		}
	})
	objects := []runtime.Object{
		disk,
		storageClass(localClass, "kubernetes.io/no-provisioner", storagev1.VolumeBindingWaitForFirstConsumer),
		storageClass(poolClass, poolDriver, storagev1.VolumeBindingWaitForFirstConsumer),
		storageClass(immediateClass, diskDriver, storagev1.VolumeBindingImmediate),
		named("", poolDriver, &storagev1.CSIDriver{Spec: storagev1.CSIDriverSpec{StorageCapacity: new(d.Chance(80))}}),
	}
	d.Repeat(1, 3, func(id int) { objects = append(objects, d.storageCapacity(id)) })
	free := map[int]*corev1.PersistentVolume{}
	d.Repeat(1, 6, func(id int) {
		free[id] = d.freeVolume(id)
		objects = append(objects, free[id])
	})
	d.claims = map[string][]string{}
	d.Repeat(1, 14, func(id int) {
		claim := d.claim(d.namespace(), fmt.Sprintf("claim-%d", id))
		if free[id] != nil && *claim.Spec.StorageClassName == "" {
			free[id].Spec.ClaimRef = nil // or admission would bind the two, as a cluster's controller does at once
		}
		d.claims[claim.Namespace] = append(d.claims[claim.Namespace], claim.Name)
		objects = append(objects, claim)
		d.Maybe(55, func() { objects = append(objects, d.bind(claim)...) })
	})
	return objects
}

func storageClass(name, provisioner string, mode storagev1.VolumeBindingMode) *storagev1.StorageClass {
	return named("", name, &storagev1.StorageClass{Provisioner: provisioner, VolumeBindingMode: &mode})
}

func (d *drawer) storageCapacity(id int) *storagev1.CSIStorageCapacity {
	c := named(d.Namespaces[0], fmt.Sprintf("capacity-%d", id), &storagev1.CSIStorageCapacity{
		StorageClassName: poolClass,
		Capacity:         new(d.quantity("100Gi", "5Gi", "2Gi")),
	})
	d.Maybe(95, func() {
		c.NodeTopology = d.selector(vocabularyOf(map[string][]string{corev1.LabelTopologyZone: d.zones()}))
	})
	d.Maybe(25, func() { c.MaximumVolumeSize = new(d.quantity("1Gi", "8Gi")) })
	return c
}

func (d *drawer) claimSpec() corev1.PersistentVolumeClaimSpec {
	spec := corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(pick(d, diskClass, localClass, poolClass)),
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: d.quantity("1Gi", "5Gi", "8Gi")}},
		VolumeMode:       new(corev1.PersistentVolumeFilesystem),
	}
	d.Maybe(7, func() { spec.StorageClassName = new(pick(d, immediateClass, "")) })
	d.Maybe(25, func() {
		spec.AccessModes[0] = pick(d, corev1.ReadWriteOncePod, corev1.ReadWriteOncePod, corev1.ReadWriteMany)
	})
	d.Maybe(10, func() { spec.Selector = d.selector(volumeLabels) })
	d.Maybe(5, func() { spec.VolumeMode = new(corev1.PersistentVolumeBlock) })
	return spec
}

var volumeLabels = vocabularyOf(map[string][]string{"speed": {"fast", "slow"}})

func (d *drawer) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	claim := named(namespace, name, &corev1.PersistentVolumeClaim{Spec: d.claimSpec()})
	d.Maybe(8, func() { claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": d.nodeName()} })
	d.with(Lifecycle, 3, func() {
		claim.DeletionTimestamp, claim.Finalizers = &metav1.Time{Time: epoch}, []string{"kubernetes.io/pvc-protection"}
	})
	return claim
}

func (d *drawer) volume(name, class string, size resource.Quantity) *corev1.PersistentVolume {
	pv := named("", name, &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class,
		Capacity:         corev1.ResourceList{corev1.ResourceStorage: size},
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		VolumeMode:       new(corev1.PersistentVolumeFilesystem),
	}})
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: name}
	pv.Labels = d.labels(volumeLabels, 60)
	d.Maybe(55, func() {
		r := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: some(d, 3, d.zones()...)}
		d.Maybe(25, func() { r.Key, r.Values = corev1.LabelHostname, []string{d.nodeName()} })
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r}}
		d.Maybe(8, func() { term = d.nodeTerm() })
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
	})
	return pv
}

// freeVolume draws a volume that no claim has yet. No two are of one size:
// between such volumes kube-scheduler chooses at random.
func (d *drawer) freeVolume(id int) *corev1.PersistentVolume {
	size := resource.NewQuantity(pick[int64](d, 10, 5, 1)<<30+int64(id)<<20, resource.BinarySI)
	pv := d.volume(fmt.Sprintf("free-%d", id), pick(d, localClass, localClass, localClass, diskClass, poolClass), *size)
	pv.Status.Phase = corev1.VolumeAvailable
	d.Maybe(25, func() { pv.Spec.AccessModes = append(pv.Spec.AccessModes, corev1.ReadWriteMany) })
	d.Maybe(15, func() { pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod} })
	d.Maybe(8, func() { pv.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) })
	d.Maybe(8, func() { pv.Status.Phase = corev1.VolumeReleased })
	d.Maybe(15, func() {
		pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: d.Namespaces[0], Name: fmt.Sprintf("claim-%d", id)}
	})
	return pv
}

// bind binds claim, and returns its volume, unless that has gone, and any attachment.
func (d *drawer) bind(claim *corev1.PersistentVolumeClaim) []runtime.Object {
	pv := d.volume("pv-"+claim.Name, *claim.Spec.StorageClassName, claim.Spec.Resources.Requests[corev1.ResourceStorage])
	pv.Spec.AccessModes[0] = claim.Spec.AccessModes[0]
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	pv.Status.Phase, claim.Status.Phase = corev1.VolumeBound, corev1.ClaimBound
	claim.Spec.VolumeName = pv.Name
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	d.Maybe(25, func() {
		zones := d.zone()
		d.Maybe(40, func() { zones += "__" + d.zone() })
		pv.Labels[pick(d, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone)] = zones
	})
	d.Maybe(6, func() { pv.Labels[pick(d, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion)] = "east" })
	d.Maybe(6, func() { pv.Spec.CSI.VolumeHandle = "shared" })
	objects := []runtime.Object{pv}
	d.Maybe(15, func() {
		attachment := named("", pv.Name, &storagev1.VolumeAttachment{})
		attachment.Spec.Attacher, attachment.Spec.NodeName = diskDriver, d.nodeName()
		attachment.Spec.Source.PersistentVolumeName = &pv.Name
		objects = append(objects, attachment)
	})
	d.Maybe(4, func() {
		objects = nil
		d.Maybe(50, func() { claim.Status.Phase = corev1.ClaimLost })
	})
	return objects
}

func (d *drawer) csiNode(name string) *storagev1.CSINode {
	driver := storagev1.CSINodeDriver{Name: diskDriver, NodeID: name}
	d.Maybe(90, func() { driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(pick[int32](d, 2, 1, 3, 0))} })
	return named("", name, &storagev1.CSINode{Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}}})
}

func (d *drawer) volumes(pod *corev1.Pod) {
	d.Repeat(1, 2, func(id int) {
		source := d.inlineDisk()
		d.Maybe(85, func() {
			name := pick(d, d.claims[pod.Namespace]...)
			if name == "" {
				return
			}
			d.Maybe(2, func() { name = "missing" })
			source = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		})
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: fmt.Sprintf("volume-%d", id), VolumeSource: source})
	})
}

func (d *drawer) inlineDisk() corev1.VolumeSource {
	name, readOnly := pick(d, "a", "b"), d.Chance(40)
	return pick(d,
		corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: "10.0.0.9", IQN: "iqn.2025-01.com.example:" + name, ReadOnly: readOnly}},
		corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: name, ReadOnly: readOnly}},
		corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + name, ReadOnly: readOnly}},
		corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{CephMonitors: some(d, 2, "m1", "m2"), RBDPool: "rbd", RBDImage: name, ReadOnly: readOnly}},
	)
}

// ephemeralVolume gives pod a generic ephemeral volume, and returns the claim made for it.
func (d *drawer) ephemeralVolume(pod *corev1.Pod) *corev1.PersistentVolumeClaim {
	claim := d.claim(pod.Namespace, pod.Name+"-scratch")
	pod.UID = types.UID("uid-" + pod.Name)
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{
		Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: *claim.Spec.DeepCopy()}},
	}})
	claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, pod.GroupVersionKind())}
	d.Maybe(10, func() { claim.OwnerReferences = nil })
	return claim
}
