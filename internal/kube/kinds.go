package kube

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An Object is an API object with metadata. Every known kind's pointer type is one.
type Object interface {
	runtime.Object
	metav1.Object
}

// A Kind describes one API kind. There is one value per kind, so pointers compare.
type Kind struct {
	Name       string // "Deployment"
	Group      string // "apps"; empty for the core group
	Plural     string // "deployments"
	ShortNames []string
	Namespaced bool

	// TemplatePath says where a workload keeps its pod template. It is empty for any other kind.
	TemplatePath string
	// Manager is the workload kind that makes objects of this one, if there is any.
	Manager *Kind
	// DistinctPods is set for a workload whose pods each have a node or volumes of their own.
	DistinctPods bool

	goType                       reflect.Type // a pointer type
	template, replicas, selector []int        // the indexes of those fields, where it has them
}

// Every known kind is served at this version.
const version = "v1"

const (
	namespaced  = true
	clusterWide = false

	specTemplate = "spec.template"
	distinct     = true
	alike        = false
)

// The known kinds. What a workload makes of its template is in schedule/internal/workload.
var (
	Event                 = define[*corev1.Event]("", "events", namespaced, "ev")
	LimitRange            = define[*corev1.LimitRange]("", "limitranges", namespaced, "limits")
	Namespace             = define[*corev1.Namespace]("", "namespaces", clusterWide, "ns")
	Node                  = define[*corev1.Node]("", "nodes", clusterWide, "no")
	PersistentVolumeClaim = define[*corev1.PersistentVolumeClaim]("", "persistentvolumeclaims", namespaced, "pvc")
	PersistentVolume      = define[*corev1.PersistentVolume]("", "persistentvolumes", clusterWide, "pv")
	Pod                   = define[*corev1.Pod]("", "pods", namespaced, "po")
	ReplicationController = define[*corev1.ReplicationController]("", "replicationcontrollers", namespaced, "rc").
				workload(specTemplate, nil, alike)
	ResourceQuota      = define[*corev1.ResourceQuota]("", "resourcequotas", namespaced, "quota")
	Service            = define[*corev1.Service]("", "services", namespaced, "svc")
	ControllerRevision = define[*appsv1.ControllerRevision](appsv1.GroupName, "controllerrevisions", namespaced)
	DaemonSet          = define[*appsv1.DaemonSet](appsv1.GroupName, "daemonsets", namespaced, "ds").
				workload(specTemplate, nil, distinct)
	Deployment = define[*appsv1.Deployment](appsv1.GroupName, "deployments", namespaced, "deploy").
			workload(specTemplate, nil, alike)
	ReplicaSet = define[*appsv1.ReplicaSet](appsv1.GroupName, "replicasets", namespaced, "rs").
			workload(specTemplate, Deployment, alike)
	StatefulSet = define[*appsv1.StatefulSet](appsv1.GroupName, "statefulsets", namespaced, "sts").
			workload(specTemplate, nil, distinct)
	CronJob = define[*batchv1.CronJob](batchv1.GroupName, "cronjobs", namespaced, "cj").
		workload("spec.jobTemplate."+specTemplate, nil, alike)
	Job = define[*batchv1.Job](batchv1.GroupName, "jobs", namespaced).
		workload(specTemplate, CronJob, alike)
	RuntimeClass          = define[*nodev1.RuntimeClass](nodev1.GroupName, "runtimeclasses", clusterWide)
	PodDisruptionBudget   = define[*policyv1.PodDisruptionBudget](policyv1.GroupName, "poddisruptionbudgets", namespaced, "pdb")
	DeviceClass           = define[*resourcev1.DeviceClass](resourcev1.GroupName, "deviceclasses", clusterWide)
	ResourceClaim         = define[*resourcev1.ResourceClaim](resourcev1.GroupName, "resourceclaims", namespaced)
	ResourceClaimTemplate = define[*resourcev1.ResourceClaimTemplate](resourcev1.GroupName, "resourceclaimtemplates", namespaced)
	ResourceSlice         = define[*resourcev1.ResourceSlice](resourcev1.GroupName, "resourceslices", clusterWide)
	PriorityClass         = define[*schedulingv1.PriorityClass](schedulingv1.GroupName, "priorityclasses", clusterWide, "pc")
	CSIDriver             = define[*storagev1.CSIDriver](storagev1.GroupName, "csidrivers", clusterWide)
	CSINode               = define[*storagev1.CSINode](storagev1.GroupName, "csinodes", clusterWide)
	CSIStorageCapacity    = define[*storagev1.CSIStorageCapacity](storagev1.GroupName, "csistoragecapacities", namespaced)
	StorageClass          = define[*storagev1.StorageClass](storagev1.GroupName, "storageclasses", clusterWide, "sc")
	VolumeAttachment      = define[*storagev1.VolumeAttachment](storagev1.GroupName, "volumeattachments", clusterWide)
)

var (
	all    []*Kind
	byName = map[string]*Kind{}
	byType = map[reflect.Type]*Kind{}
)

func define[T Object](group, plural string, namespaced bool, shortNames ...string) *Kind {
	t := reflect.TypeFor[T]()
	k := &Kind{Name: t.Elem().Name(), Group: group, Plural: plural, ShortNames: shortNames, Namespaced: namespaced, goType: t}
	k.selector = k.field("spec.selector")
	all = append(all, k)
	byName[k.Name], byType[t] = k, k
	return k
}

// Kinds lists the known kinds in the order of kubectl api-resources.
func Kinds() []*Kind { return slices.Clone(all) }

// KindOf returns the kind of obj, going by its Go type, or nil if it is not known.
func KindOf(obj runtime.Object) *Kind {
	if _, ok := obj.(*corev1.Pod); ok {
		return Pod // most objects are
	}
	return byType[reflect.TypeOf(obj)]
}

// KindNamed returns the kind called name ("Pod") whatever its group, or nil.
func KindNamed(name string) *Kind { return byName[name] }

// KindFor returns the kind with exactly this group, version and name, or nil.
func KindFor(gvk schema.GroupVersionKind) *Kind {
	if k := byName[gvk.Kind]; k != nil && k.GVK() == gvk {
		return k
	}
	return nil
}

// FindKind resolves a word as kubectl does: a kind, plural or short name in any case,
// optionally followed by the group or by version and group. It returns nil if none matches.
func FindKind(word string) *Kind {
	name, suffix, _ := strings.Cut(strings.ToLower(word), ".")
	for _, k := range all {
		if (name == k.Plural || name == k.Singular() || slices.Contains(k.ShortNames, name)) &&
			(strings.HasPrefix(k.Group, suffix) || suffix == version+"."+k.Group) {
			return k
		}
	}
	return nil
}

// New returns an empty object of this kind, with apiVersion and kind filled in.
func (k *Kind) New() Object {
	obj := reflect.New(k.goType.Elem()).Interface().(Object)
	obj.GetObjectKind().SetGroupVersionKind(k.GVK())
	return obj
}

// OfDevices reports whether k, which may be nil, is a kind of dynamic resource allocation.
func (k *Kind) OfDevices() bool { return k != nil && k.Group == resourcev1.GroupName }

// Type returns the kind's Go struct type.
func (k *Kind) Type() reflect.Type { return k.goType.Elem() }

// GVK returns the kind's group, version and name.
func (k *Kind) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: k.Group, Version: version, Kind: k.Name}
}

// APIVersion returns "v1" or "apps/v1".
func (k *Kind) APIVersion() string { return k.GVK().GroupVersion().String() }

// GroupResource names the kind as the API server's errors do: "deployments.apps".
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// Singular returns "deployment".
func (k *Kind) Singular() string { return strings.ToLower(k.Name) }

// Qualified names the kind as kubectl's output does: "pod", "deployment.apps".
func (k *Kind) Qualified() string {
	if k.Group == "" {
		return k.Singular()
	}
	return k.Singular() + "." + k.Group
}

// Key returns the key of the object of this kind called name. The namespace is
// dropped for a cluster-wide kind, and is "default" if empty for any other.
func (k *Kind) Key(namespace, name string) Key {
	if !k.Namespaced {
		return Key{Kind: k.Name, Name: name}
	}
	return Key{Kind: k.Name, Namespace: cmp.Or(namespace, metav1.NamespaceDefault), Name: name}
}

// A Key identifies an object. Objects with equal keys are namesakes.
type Key struct {
	Kind, Namespace, Name string
}

// KeyOf returns the key of obj, or the zero Key if obj is nil or of no known kind.
func KeyOf(obj runtime.Object) Key {
	k := KindOf(obj)
	if k == nil || reflect.ValueOf(obj).IsNil() {
		return Key{}
	}
	meta := obj.(Object)
	return k.Key(meta.GetNamespace(), meta.GetName())
}

// String returns "Pod default/web" or "Node n1".
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by kind, namespace and name.
func (k Key) Compare(l Key) int {
	return cmp.Or(cmp.Compare(k.Kind, l.Kind), cmp.Compare(k.Namespace, l.Namespace), cmp.Compare(k.Name, l.Name))
}

// ExportedAnnotation marks an object that podfit itself has exported from a cluster that gave it no UID.
const ExportedAnnotation = "podfit/exported"

// RecreatedAnnotation marks a manifest whose exported namesake is deleted before it is applied.
const RecreatedAnnotation = "podfit/recreated"

// Exported reports whether obj, as it was read, came from a cluster rather than from a person: it has both a UID
// and a creation time. Admission and the simulator go on to give objects these, so ask before they do.
func Exported(obj metav1.Object) bool {
	return obj.GetUID() != "" && !obj.GetCreationTimestamp().Time.IsZero() || obj.GetAnnotations()[ExportedAnnotation] == "true"
}

// An ObjectError is a fault in one object, by which a caller can find where that was written.
type ObjectError struct {
	Key Key
	Err error
}

// ErrorIn returns err as a fault in obj.
func ErrorIn(obj runtime.Object, err error) error { return &ObjectError{AnyKey(obj), err} }

func (e *ObjectError) Error() string { return e.Key.String() + ": " + e.Err.Error() }

func (e *ObjectError) Unwrap() error { return e.Err }

// ShallowCopy returns a copy of an object of a known kind that shares its maps and slices.
func ShallowCopy(obj Object) Object {
	c := KindOf(obj).New()
	reflect.ValueOf(c).Elem().Set(reflect.ValueOf(obj).Elem())
	return c
}
