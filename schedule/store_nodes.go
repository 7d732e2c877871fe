package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// nodeStore indexes the nodes. A name has an id for as long as anything refers
// to it, so a pod may come before its node; only present ids are nodes.
type nodeStore struct {
	ids     cow.Map[string, int32]
	idPool  cow.IDs
	present cow.Set
	count   int

	names   index.Names
	objects cow.Column[*corev1.Node]
	pods    cow.Rows[cow.List[*podInfo]] // in the order of comparePods
	storage cow.Column[nodeStorage]

	labels   index.Labels
	cordoned cow.Set
	taints   cow.Map[string, taintGroup]
	images   cow.Map[string, image]
	kubelets cow.Map[Version, int]

	cpu, memory, slots index.Resource
	others             cow.Map[corev1.ResourceName, otherResource]
}

type nodeStorage struct {
	csi *storagev1.CSINode
	// volumes counts the claims of the node's pods and its attachments, so it is never below the number attached.
	volumes int32
}

// A taintGroup is the nodes that have the same list of taints.
type taintGroup struct {
	taints []corev1.Taint
	nodes  cow.Set
}

type image struct {
	size  int64 // as the first node to report the image gave it, which is what the scheduler keeps
	count int
	nodes cow.Set
}

type otherResource struct {
	index.Resource
	users int // the nodes that offer it and the pods that request it
}

// pages is the length of a set of nodes.
func (s *nodeStore) pages() int { return (s.idPool.Limit() + cow.PageSize - 1) / cow.PageSize }

func (s *nodeStore) residents(id int32) []*podInfo {
	list := s.pods.At(id)
	return list.Items()
}

// acquire returns the id for a name. Call release after dropping a reference to it.
func (s *nodeStore) acquire(o cow.Owner, name string) int32 {
	id, ok := s.ids.Get(name)
	if !ok {
		id = s.idPool.Take()
		s.ids.Set(o, name, id)
	}
	return id
}

func (s *nodeStore) release(o cow.Owner, name string, id int32) {
	if s.objects.At(id) == nil && len(s.residents(id)) == 0 && s.storage.At(id) == (nodeStorage{}) {
		s.ids.Delete(o, name)
		s.idPool.Release(id)
	}
}

var noNode corev1.Node

// put replaces the node of this name; nil removes it. Only what differs is indexed
// again, since most updates are heartbeats.
func (s *nodeStore) put(o cow.Owner, name string, node *corev1.Node) {
	id := s.acquire(o, name)
	defer s.release(o, name, id)
	before, after := s.objects.At(id), node
	if before == after {
		return
	}
	*s.objects.Edit(o, id) = node
	s.present.Put(o, id, node != nil)
	switch {
	case before == nil:
		before = &noNode
		s.names.Set(id, name)
		s.count++
	case after == nil:
		after = &noNode
		s.names.Set(id, "")
		s.count--
	}
	s.labels.Update(o, id, before.Labels, after.Labels)
	s.cordoned.Put(o, id, after.Spec.Unschedulable)
	update := func(index func(o cow.Owner, id int32, node *corev1.Node, sign int)) {
		index(o, id, before, -1)
		index(o, id, after, +1)
	}
	update(s.indexAllocatable)
	update(s.indexTaints)
	if before.Status.NodeInfo.KubeletVersion != after.Status.NodeInfo.KubeletVersion {
		update(s.indexKubelet)
	}
	if !slices.EqualFunc(before.Status.Images, after.Status.Images, sameImage) {
		update(s.indexImages)
	}
}

func sameImage(a, b corev1.ContainerImage) bool {
	return a.SizeBytes == b.SizeBytes && slices.Equal(a.Names, b.Names)
}

func (s *nodeStore) indexAllocatable(o cow.Owner, id int32, node *corev1.Node, sign int) {
	for name, quantity := range node.Status.Allocatable {
		s.addResource(o, id, name, sign, kube.Units(name, quantity), 0)
	}
}

func (s *nodeStore) indexTaints(o cow.Owner, id int32, node *corev1.Node, sign int) {
	if len(node.Spec.Taints) == 0 {
		return
	}
	var key index.Key
	for _, t := range node.Spec.Taints {
		key = key.Text(t.Key).Text(t.Value).Text(string(t.Effect))
	}
	group := s.taints.Edit(o, string(key))
	group.taints = node.Spec.Taints
	if group.nodes.Put(o, id, sign > 0); group.nodes.Empty() {
		s.taints.Delete(o, string(key))
	}
}

func (s *nodeStore) indexKubelet(o cow.Owner, _ int32, node *corev1.Node, sign int) {
	if v, err := ParseVersion(node.Status.NodeInfo.KubeletVersion); err == nil {
		n := s.kubelets.Edit(o, v)
		if *n += sign; *n == 0 {
			s.kubelets.Delete(o, v)
		}
	}
}

func (s *nodeStore) indexImages(o cow.Owner, id int32, node *corev1.Node, sign int) {
	for _, listed := range node.Status.Images {
		for _, name := range listed.Names {
			img := s.images.Edit(o, name)
			if img.count == 0 {
				img.size = listed.SizeBytes
			}
			if img.nodes.Put(o, id, sign > 0) { // a node may list a name twice
				img.count += sign
			}
			if img.count == 0 {
				s.images.Delete(o, name)
			}
		}
	}
}

var noResource index.Resource

// resource returns a resource's columns, valid until the next write.
func (s *nodeStore) resource(name corev1.ResourceName) *index.Resource {
	if r := s.commonResource(name); r != nil {
		return r
	}
	if r := s.others.Peek(name); r != nil {
		return &r.Resource
	}
	return &noResource
}

func (s *nodeStore) commonResource(name corev1.ResourceName) *index.Resource {
	switch name {
	case corev1.ResourceCPU:
		return &s.cpu
	case corev1.ResourceMemory:
		return &s.memory
	case corev1.ResourcePods:
		return &s.slots
	}
	return nil
}

// addResource adds or takes away one node's offer or one pod's request.
func (s *nodeStore) addResource(o cow.Owner, id int32, name corev1.ResourceName, sign int, allocatable, requested int64) {
	allocatable, requested = int64(sign)*allocatable, int64(sign)*requested
	if r := s.commonResource(name); r != nil {
		r.Add(o, id, allocatable, requested, requested)
		return
	}
	r := s.others.Edit(o, name)
	r.Add(o, id, allocatable, requested, requested)
	if r.users += sign; r.users == 0 {
		s.others.Delete(o, name)
	}
}
