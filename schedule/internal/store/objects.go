package store

import (
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// kept lists the kinds that bear on placement, the commonest first.
var kept = []*kube.Kind{
	kube.Pod, kube.Node, kube.Namespace, kube.Service, kube.PodDisruptionBudget,
	kube.ReplicationController, kube.ReplicaSet, kube.StatefulSet, kube.DaemonSet,
	kube.PersistentVolumeClaim, kube.PersistentVolume, kube.StorageClass,
	kube.CSIDriver, kube.CSINode, kube.CSIStorageCapacity, kube.VolumeAttachment,
	kube.ResourceClaim, kube.ResourceSlice, kube.ResourceClaimTemplate, kube.DeviceClass,
}

// Keeps reports whether a store holds objects of this one's kind.
func Keeps(object runtime.Object) bool {
	return slices.Contains(kept, kube.KindOf(object)) || kube.IsOwn(object)
}

// A Record is an object other than a node or a pod, compiled.
type Record struct {
	key    kube.Key
	object runtime.Object
	// Selector picks the pods of a Service, controller or budget.
	Selector affinity.Selector
	// Reach picks the nodes that a volume, a class's new volumes or a storage capacity can serve.
	Reach  affinity.NodeRules
	Budget *priority.Budget
	// Slot is a budget's place in [Objects.AppendAllowed].
	Slot int32
	// labels are a Namespace's.
	labels map[string]string
	// filed is where a volume is filed, or has the class of a storage capacity. node is that of an attachment.
	filed VolumeKey
	node  string
	// pools are those of a slice, or of a claim's devices.
	pools []poolKey
}

func newRecord(key kube.Key, object runtime.Object) (r *Record, err error) {
	r = &Record{key: key, object: object}
	path := "spec.selector"
	switch object := object.(type) {
	case *corev1.Namespace:
		r.labels = maps.Clone(object.Labels)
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
		path, r.filed = "spec.nodeAffinity", volumeKeyOf(object)
		r.Reach, err = volumeReach(object)
	case *storagev1.StorageClass:
		r.Reach = classReach(object)
	case *storagev1.CSIStorageCapacity:
		path, r.filed.Class = "nodeTopology", object.StorageClassName
		r.Reach.Selector, err = affinity.CompileSelector(object.NodeTopology)
	case *storagev1.VolumeAttachment:
		r.node = object.Spec.NodeName
	case *resourcev1.ResourceSlice:
		path, r.pools = "spec.nodeSelector", []poolKey{{object.Spec.Driver, object.Spec.Pool.Name}}
		r.node = ptr.Deref(object.Spec.NodeName, "")
		r.Reach, err = sliceReach(object)
	case *resourcev1.ResourceClaim:
		r.pools = poolsOf(object)
	}
	r.Selector = index.CloneSelector(r.Selector)
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = path + "." + fieldErr.Field
	}
	return r, err
}

// Objects indexes the objects other than nodes and pods.
type Objects struct {
	records cow.Map[kube.Key, *Record]
	byKind  index.Groups[string, *Record]

	Services, Budgets index.Selectors[*Record]
	Volumes           index.Groups[VolumeKey, *Record]
	Capacities        index.Groups[string, *Record] // by class
	Attachments       index.Groups[int32, *Record]  // by node
	devices           devices
	scopes            index.Groups[string, string] // the namespaces with a label

	// BudgetStamp changes with whom the budgets protect.
	BudgetStamp index.Stamp
	allowed     cow.Column[int32]
	slots       cow.IDs
}

// Find returns a record, or nil.
func (s *Objects) Find(key kube.Key) *Record { return s.records.At(key) }

// Lookup returns the object in a record, or nil if the record is nil or of another kind.
func Lookup[T runtime.Object](r *Record) (object T) {
	if r != nil {
		object, _ = r.object.(T)
	}
	return object
}

// putRecord replaces the record with this key; nil removes it.
func (c *Store) putRecord(key kube.Key, r *Record) {
	o, s := c.writer(), &c.Objects
	old := s.records.At(key)
	if old != nil {
		c.fileRecord(o, old, -1)
	}
	if key.Kind == kube.PodDisruptionBudget.Name {
		s.replaceBudget(o, old, r)
	}
	if r == nil {
		s.records.Delete(o, key)
		return
	}
	s.records.Set(o, key, r)
	c.fileRecord(o, r, +1)
}

// fileRecord adds a record to the indexes of its kind, or takes it out.
func (c *Store) fileRecord(o cow.Owner, r *Record, sign int32) {
	s, nodes, member := &c.Objects, &c.Nodes, sign > 0
	s.byKind.Put(o, r.key.Kind, r, member)
	c.noteAddress(r.object, member)
	switch object := r.object.(type) {
	case *corev1.Namespace:
		c.fileNamespace(o, r, sign)
	case *corev1.Service:
		if !r.Selector.Empty() {
			s.Services.Put(o, r, []string{r.key.Namespace}, r.Selector, member)
		}
	case *policyv1.PodDisruptionBudget:
		s.Budgets.Put(o, r, []string{r.key.Namespace}, r.Selector, member)
	case *corev1.PersistentVolume:
		s.Volumes.Put(o, r.filed, r, member)
	case *storagev1.CSIStorageCapacity:
		s.Capacities.Put(o, r.filed.Class, r, member)
	case *storagev1.CSINode:
		id := nodes.acquire(o, r.key.Name)
		if !member {
			object = nil
		}
		nodes.Storage.Edit(o, id).CSI = object
		nodes.release(o, id)
	case *storagev1.VolumeAttachment:
		id := nodes.acquire(o, r.node)
		s.Attachments.Put(o, id, r, member)
		nodes.Storage.Edit(o, id).Volumes += sign
		nodes.release(o, id)
	case *resourcev1.ResourceSlice, *resourcev1.ResourceClaim:
		for _, key := range r.pools {
			c.refilePool(o, key, r, member)
		}
	}
}

// Sorted returns the objects by kind and name.
func (s *Objects) Sorted() (objects []runtime.Object) {
	keys := s.records.AppendKeys(nil)
	slices.SortFunc(keys, kube.Key.Compare)
	for _, key := range keys {
		objects = append(objects, s.Find(key).object)
	}
	return objects
}

// OfKind returns, by namespace and name, the objects of one kind in a namespace, or in all if that is "".
func (s *Objects) OfKind(kind, namespace string) (objects []runtime.Object) {
	records := s.byKind.At(kind).AppendKeys(nil)
	slices.SortFunc(records, func(a, b *Record) int { return a.key.Compare(b.key) })
	for _, r := range records {
		if namespace == "" || r.key.Namespace == "" || r.key.Namespace == namespace {
			objects = append(objects, r.object)
		}
	}
	return objects
}

// Count returns how many objects of a kind there are.
func (s *Objects) Count(kind string) int { return s.byKind.At(kind).Len() }

// Selecting returns, by name, the Services or the budgets that select a pod.
func Selecting(among *index.Selectors[*Record], pod *index.Traits) []*Record {
	records := among.Candidates(nil, pod.Namespace, pod.Labels)
	records = slices.DeleteFunc(records, func(r *Record) bool { return !r.Selector.Match(pod.Labels) })
	slices.SortFunc(records, func(a, b *Record) int { return a.key.Compare(b.key) })
	return records
}
