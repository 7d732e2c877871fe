package harness

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	st "github.com/podfit/podfit/schedule/schedtest"
)

// moveInTree makes many of a scenario's volumes in-tree ones of a cloud, and gives the nodes limits for the drivers that have taken them over.
func moveInTree(s *st.Scenario, random *rand.Rand) {
	drivers := []string{"ebs.csi.aws.com", "pd.csi.storage.gke.io", "pxd.portworx.com"}
	provisioners := []string{"kubernetes.io/aws-ebs", "kubernetes.io/gce-pd", "kubernetes.io/portworx-volume"}
	for _, obj := range s.Objects {
		switch o := obj.(type) {
		case *storagev1.CSINode:
			for _, name := range drivers {
				limit := &storagev1.VolumeNodeResources{Count: new(random.Int32N(4))}
				o.Spec.Drivers = append(o.Spec.Drivers, storagev1.CSINodeDriver{Name: name, NodeID: o.Name, Allocatable: limit})
			}
			if random.IntN(2) == 0 {
				metav1.SetMetaDataAnnotation(&o.ObjectMeta, corev1.MigratedPluginsAnnotationKey, provisioners[2])
			}
		case *storagev1.StorageClass:
			if o.Name == "disk" {
				o.Provisioner = provisioners[random.IntN(len(provisioners))]
			}
		case *corev1.PersistentVolume:
			// Some share their names with the pods' inline disks.
			name := []string{o.Name, o.Name, "a", "b"}[random.IntN(4)]
			switch source := &o.Spec.PersistentVolumeSource; random.IntN(5) {
			case 0:
				*source = corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "aws://z1/vol-" + name}}
			case 1:
				*source = corev1.PersistentVolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: name}}
			case 2:
				*source = corev1.PersistentVolumeSource{PortworxVolume: &corev1.PortworxVolumeSource{VolumeID: name}}
			case 3:
				source.CSI.Driver, source.CSI.VolumeHandle = drivers[0], "vol-"+name
			}
		}
	}
}

// namespaceRules are the annotations of the namespaces that ruleNamespaces adds. A namespace outlives its case, so they never change.
var namespaceRules = []map[string]string{
	{"node-selector": "disk=ssd"},
	{"node-selector": "disk=hdd, topology.kubernetes.io/zone=z1"},
	{"node-selector": ""},
	{"defaultTolerations": `[{"key":"dedicated","operator":"Exists"},{"key":"spot","operator":"Exists","effect":"NoExecute","tolerationSeconds":60}]`},
	{"defaultTolerations": `[{"key":"dedicated","value":"db","effect":"NoSchedule"}]`, "node-selector": "cores=4"},
	{"tolerationsWhitelist": `[{"operator":"Exists","effect":"NoExecute"},{"key":"node.kubernetes.io/memory-pressure","operator":"Exists"},{"key":"dedicated","operator":"Exists"}]`},
	{"tolerationsWhitelist": `[{"operator":"Exists","effect":"NoSchedule"},{"operator":"Exists","effect":"NoExecute","tolerationSeconds":300}]`, "defaultTolerations": `[{"key":"dedicated","operator":"Equal","value":"batch","effect":"NoSchedule"}]`},
}

// ruleNamespaces moves most probes to namespaces with rules for a platform's admission, and taints nodes as those plugins expect.
func ruleNamespaces(s *st.Scenario, random *rand.Rand) {
	var added []runtime.Object
	for i, rules := range namespaceRules {
		namespace := kube.Namespace.New().(*corev1.Namespace)
		namespace.Name = fmt.Sprint("ruled-", i)
		for key, value := range rules {
			metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, "scheduler.alpha.kubernetes.io/"+key, value)
		}
		added = append(added, namespace)
	}
	for _, obj := range s.Objects {
		if node, ok := obj.(*corev1.Node); ok && random.IntN(2) == 0 {
			key := []string{"example.com/gpu", corev1.TaintNodeMemoryPressure}[random.IntN(2)]
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	for _, pod := range s.Pending {
		if i := random.IntN(len(added) + 1); i < len(added) {
			pod.Namespace = kube.KeyOf(added[i]).Name
		}
	}
	s.Objects = slices.Concat(added, s.Objects)
}
