package schedule

import (
	"errors"
	"fmt"
	"reflect"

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

const (
	kindPod         = "Pod"
	kindNode        = "Node"
	kindNamespace   = "Namespace"
	kindController  = "ReplicationController"
	kindReplicaSet  = "ReplicaSet"
	kindStatefulSet = "StatefulSet"
	kindDaemonSet   = "DaemonSet"
	kindClaim       = "PersistentVolumeClaim"
	kindVolume      = "PersistentVolume"
	kindClass       = "StorageClass"
	kindDriver      = "CSIDriver"
)

type objectKey struct {
	kind string
	objectName
}

func (k objectKey) String() string { return k.kind + " " + k.objectName.String() }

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
	key := objectKey{kind, objectName{name: meta.GetName()}}
	if key.name == "" {
		return key, fmt.Errorf("%s: %w", kind, field.Required(field.NewPath("metadata", "name"), ""))
	}
	if namespaced {
		key.namespace = namespaceOrDefault(meta.GetNamespace())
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
		return kindNamespace, false
	case *corev1.Service:
		return "Service", true
	case *corev1.ReplicationController:
		return kindController, true
	case *appsv1.ReplicaSet:
		return kindReplicaSet, true
	case *appsv1.StatefulSet:
		return kindStatefulSet, true
	case *appsv1.DaemonSet:
		return kindDaemonSet, true
	case *policyv1.PodDisruptionBudget:
		return "PodDisruptionBudget", true
	case *corev1.PersistentVolumeClaim:
		return kindClaim, true
	case *corev1.PersistentVolume:
		return kindVolume, false
	case *storagev1.StorageClass:
		return kindClass, false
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

// A record is an object other than a node or a pod, compiled.
type record struct {
	key    objectKey
	object runtime.Object
	// selector picks the pods of a Service, controller or budget.
	selector affinity.Selector
	// reach picks the nodes that a volume, a class's new volumes or a storage capacity can serve.
	reach  affinity.NodeRules
	budget *priority.Budget
}

func newRecord(key objectKey, object runtime.Object) (r *record, err error) {
	r = &record{key: key, object: object}
	path := "spec.selector"
	switch object := object.(type) {
	case *corev1.Service:
		r.selector = affinity.SelectorOf(object.Spec.Selector)
	case *corev1.ReplicationController:
		r.selector = affinity.SelectorOf(object.Spec.Selector)
	case *appsv1.ReplicaSet:
		r.selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *appsv1.StatefulSet:
		r.selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *policyv1.PodDisruptionBudget:
		r.selector, err = affinity.CompileSelector(object.Spec.Selector)
		r.budget = priority.NewBudget(object)
	case *corev1.PersistentVolumeClaim:
		r.selector, err = affinity.CompileSelector(object.Spec.Selector)
	case *corev1.PersistentVolume:
		path = "spec.nodeAffinity"
		r.reach, err = volumeReach(object)
	case *storagev1.StorageClass:
		r.reach = classReach(object)
	case *storagev1.CSIStorageCapacity:
		path = "nodeTopology"
		r.reach.Selector, err = affinity.CompileSelector(object.NodeTopology)
	}
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = path + "." + fieldErr.Field
	}
	return r, err
}

type objectStore struct {
	records cow.Map[objectKey, *record]

	services, budgets index.Selectors[*record]
	volumes           index.Groups[shelf, *record]
	capacities        index.Groups[string, *record] // by class
	attachments       index.Groups[int32, *record]  // by node
}

// find returns a record, or nil. Pass no namespace for a kind that has none.
func (s *objectStore) find(kind, namespace, name string) *record {
	return s.records.At(objectKey{kind, objectName{namespace, name}})
}

// lookup returns the object in a record that may be nil.
func lookup[T runtime.Object](r *record) (object T) {
	if r == nil {
		return object
	}
	return r.object.(T)
}

func (s *objectStore) namespaceLabels(name string) map[string]string {
	if ns := lookup[*corev1.Namespace](s.find(kindNamespace, "", name)); ns != nil {
		return ns.Labels
	}
	return nil
}

// putRecord replaces the record with this key; nil removes it.
func (c *store) putRecord(key objectKey, r *record) {
	o, s := c.writer(), &c.objects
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

func (c *store) fileRecord(o cow.Owner, r *record, member bool) {
	s, nodes := &c.objects, &c.nodes
	switch object := r.object.(type) {
	case *corev1.Namespace:
		c.tallies = cow.List[tally]{} // its labels may change what a query selects
	case *corev1.Service:
		if !r.selector.Empty() {
			s.services.Put(o, r, []string{r.key.namespace}, r.selector, member)
		}
	case *policyv1.PodDisruptionBudget:
		s.budgets.Put(o, r, []string{r.key.namespace}, r.selector, member)
	case *corev1.PersistentVolume:
		s.volumes.Put(o, shelfOf(object), r, member)
	case *storagev1.CSIStorageCapacity:
		s.capacities.Put(o, object.StorageClassName, r, member)
	case *storagev1.CSINode:
		id := nodes.acquire(o, object.Name)
		if !member {
			object = nil
		}
		nodes.storage.Edit(o, id).csi = object
		nodes.release(o, r.key.name, id)
	case *storagev1.VolumeAttachment:
		id := nodes.acquire(o, object.Spec.NodeName)
		s.attachments.Put(o, id, r, member)
		if storage := nodes.storage.Edit(o, id); member {
			storage.volumes++
		} else {
			storage.volumes--
		}
		nodes.release(o, object.Spec.NodeName, id)
	}
}
