package store

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// The kinds that are looked up by name.
const (
	kindPod         = "Pod"
	kindNode        = "Node"
	KindNamespace   = "Namespace"
	KindController  = "ReplicationController"
	KindReplicaSet  = "ReplicaSet"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	kindClaim       = "PersistentVolumeClaim"
	KindVolume      = "PersistentVolume"
	KindClass       = "StorageClass"
	kindDriver      = "CSIDriver"
)

type objectKey struct {
	kind string
	ObjectName
}

func (k objectKey) String() string { return k.kind + " " + k.ObjectName.String() }

// keyOf identifies an object. The kind is empty if it does not bear on placement.
func keyOf(object runtime.Object) (objectKey, error) {
	if v := reflect.ValueOf(object); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return objectKey{}, errors.New("is nil")
	}
	kind, namespaced := kindOf(object)
	if kind == "" {
		// Ignoring these would silently lose the pods and nodes inside them.
		switch object.(type) {
		case runtime.Unstructured, *runtime.Unknown, *metav1.PartialObjectMetadata:
			return objectKey{}, fmt.Errorf("is a %T: convert it to its API type first", object)
		case metav1.ListInterface:
			return objectKey{}, fmt.Errorf("is a %T: add its items instead", object)
		}
		return objectKey{}, nil
	}
	meta := object.(metav1.Object)
	key := objectKey{kind, ObjectName{Name: meta.GetName()}}
	if key.Name == "" {
		return key, fmt.Errorf("%s: %w", kind, field.Required(field.NewPath("metadata", "name"), ""))
	}
	if namespaced {
		key.ObjectName = NameIn(meta.GetNamespace(), key.Name)
	}
	return key, nil
}

func kindOf(object runtime.Object) (kind string, namespaced bool) {
	switch object.(type) {
	case *corev1.Pod:
		return kindPod, true
	case *corev1.Node:
		return kindNode, false
	case *corev1.Namespace:
		return KindNamespace, false
	case *corev1.Service:
		return "Service", true
	case *corev1.ReplicationController:
		return KindController, true
	case *appsv1.ReplicaSet:
		return KindReplicaSet, true
	case *appsv1.StatefulSet:
		return KindStatefulSet, true
	case *appsv1.DaemonSet:
		return KindDaemonSet, true
	case *policyv1.PodDisruptionBudget:
		return "PodDisruptionBudget", true
	case *corev1.PersistentVolumeClaim:
		return kindClaim, true
	case *corev1.PersistentVolume:
		return KindVolume, false
	case *storagev1.StorageClass:
		return KindClass, false
	case *storagev1.CSIDriver:
		return kindDriver, false
	case *storagev1.CSINode:
		return "CSINode", false
	case *storagev1.CSIStorageCapacity:
		return "CSIStorageCapacity", true
	case *storagev1.VolumeAttachment:
		return "VolumeAttachment", false
	}
	return "", false
}

// A Record is an object other than a node or a pod, compiled.
type Record struct {
	key    objectKey
	object runtime.Object
	// Selector picks the pods of a Service, controller or budget.
	Selector affinity.Selector
	// Reach picks the nodes that a volume, a class's new volumes or a storage capacity can serve.
	Reach  affinity.NodeRules
	Budget *priority.Budget
}

func newRecord(key objectKey, object runtime.Object) (r *Record, err error) {
	r = &Record{key: key, object: object}
	path := "spec.selector"
	switch object := object.(type) {
	case *corev1.Service:
		r.Selector = affinity.SelectorOf(object.Spec.Selector)
	case *corev1.ReplicationController:
		r.Selector = affinity.SelectorOf(object.Spec.Selector)
	case *appsv1.ReplicaSet:
		r.Selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *appsv1.StatefulSet:
		r.Selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *policyv1.PodDisruptionBudget:
		r.Selector, err = affinity.CompileSelector(object.Spec.Selector)
		r.Budget = priority.NewBudget(object)
	case *corev1.PersistentVolumeClaim:
		r.Selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *corev1.PersistentVolume:
		path = "spec.nodeAffinity"
		r.Reach, err = volumeReach(object)
	case *storagev1.StorageClass:
		r.Reach = classReach(object)
	case *storagev1.CSIStorageCapacity:
		path = "nodeTopology"
		r.Reach.Selector, err = affinity.CompileSelector(object.NodeTopology)
	}
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = path + "." + fieldErr.Field
	}
	return r, err
}

// Objects indexes the objects other than nodes and pods.
type Objects struct {
	records cow.Map[objectKey, *Record]

	Services, Budgets index.Selectors[*Record]
	Volumes           index.Groups[VolumeKey, *Record]
	Capacities        index.Groups[string, *Record] // by class
	Attachments       index.Groups[int32, *Record]  // by node
}

// Find returns a record, or nil. Pass no namespace for a kind that has none.
func (s *Objects) Find(kind, namespace, name string) *Record {
	return s.records.At(objectKey{kind, ObjectName{namespace, name}})
}

// Lookup returns the object in a record that may be nil.
func Lookup[T runtime.Object](r *Record) (object T) {
	if r == nil {
		return object
	}
	return r.object.(T)
}

func (s *Objects) namespaceLabels(name string) map[string]string {
	if ns := Lookup[*corev1.Namespace](s.Find(KindNamespace, "", name)); ns != nil {
		return ns.Labels
	}
	return nil
}

// putRecord replaces the record with this key; nil removes it.
func (c *Store) putRecord(key objectKey, r *Record) {
	o, s := c.writer(), &c.Objects
	if old := s.records.At(key); old != nil {
		c.fileRecord(o, old, false)
	}
	if r == nil {
		s.records.Delete(o, key)
		return
	}
	s.records.Set(o, key, r)
	c.fileRecord(o, r, true)
}

func (c *Store) fileRecord(o cow.Owner, r *Record, member bool) {
	s, nodes := &c.Objects, &c.Nodes
	switch object := r.object.(type) {
	case *corev1.Namespace:
		c.tallies = cow.List[tally]{} // its labels may change what a query selects
	case *corev1.Service:
		if !r.Selector.Empty() {
			s.Services.Put(o, r, []string{r.key.namespace}, r.Selector, member)
		}
	case *policyv1.PodDisruptionBudget:
		s.Budgets.Put(o, r, []string{r.key.namespace}, r.Selector, member)
	case *corev1.PersistentVolume:
		s.Volumes.Put(o, volumeKeyOf(object), r, member)
	case *storagev1.CSIStorageCapacity:
		s.Capacities.Put(o, object.StorageClassName, r, member)
	case *storagev1.CSINode:
		id := nodes.acquire(o, object.Name)
		if !member {
			object = nil
		}
		nodes.Storage.Edit(o, id).CSI = object
		nodes.release(o, r.key.Name, id)
	case *storagev1.VolumeAttachment:
		id := nodes.acquire(o, object.Spec.NodeName)
		s.Attachments.Put(o, id, r, member)
		if storage := nodes.Storage.Edit(o, id); member {
			storage.Volumes++
		} else {
			storage.Volumes--
		}
		nodes.release(o, object.Spec.NodeName, id)
	}
}

// Sorted returns the objects by kind and name.
func (s *Objects) Sorted() (objects []runtime.Object) {
	var records []*Record
	for _, r := range s.records.All() {
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b *Record) int {
		return cmp.Or(cmp.Compare(a.key.kind, b.key.kind), ByName(a, b))
	})
	for _, r := range records {
		objects = append(objects, r.object)
	}
	return objects
}

// ByName orders the records of one kind.
func ByName(a, b *Record) int { return a.key.compare(b.key.ObjectName) }
