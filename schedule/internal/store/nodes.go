package store

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Nodes indexes the nodes. A name has an id for as long as anything refers
// to it, so a pod may come before its node; only present ids are nodes.
type Nodes struct {
	IDs     cow.Map[string, int32]
	idNames cow.Column[string]
	idPool  cow.IDs
	Present cow.Set
	Count   int

	Names   index.Names
	Objects cow.Column[*corev1.Node]
	indexed cow.Column[*indexed]
	pods    cow.Rows[cow.List[*Pod]] // in the order of comparePods
	Storage cow.Column[nodeStorage]
	pools   cow.Column[*[]*pool] // those with a slice that names the node, in order

	// History follows each node's object, pods and nominees.
	History index.History

	Labels   index.Labels
	Cordoned cow.Set
	Taints   cow.Map[string, taintGroup]
	Images   cow.Map[string, image]
	kubelets cow.Map[Version, int]

	cpu, memory, slots index.Resource
	// No node has less of the three free than least. Nothing raises it, so it serves until the first node has been full.
	least  [3]int64
	others cow.Map[corev1.ResourceName, otherResource]
}

type nodeStorage struct {
	CSI *storagev1.CSINode
	// Volumes counts the claims and in-tree disks of the node's pods and its attachments, so it is never below the number attached.
	Volumes int32
}

// A taintGroup is the nodes that have the same list of taints.
type taintGroup struct {
	Taints []corev1.Taint
	Nodes  cow.Set
}

type image struct {
	Size  int64 // as the first node to report the image gave it, which is what the scheduler keeps
	Count int
	Nodes cow.Set
}

type otherResource struct {
	index.Resource
	users int // the nodes that offer it and the pods that request it
}

// Pages is the length of a set of nodes.
func (s *Nodes) Pages() int { return (s.idPool.Limit() + cow.PageSize - 1) / cow.PageSize }

// Residents returns a node's pods, those most deserving to stay first.
func (s *Nodes) Residents(id int32) []*Pod {
	list := s.pods.At(id)
	return list.Items()
}

// acquire returns the id for a name. Call release after dropping a reference to it.
func (s *Nodes) acquire(o cow.Owner, name string) int32 {
	id, ok := s.IDs.Get(name)
	if !ok {
		id = s.idPool.Take()
		s.IDs.Set(o, name, id)
		*s.idNames.Edit(o, id) = name
	}
	return id
}

func (s *Nodes) release(o cow.Owner, id int32) {
	if s.Objects.At(id) == nil && len(s.Residents(id)) == 0 && s.Storage.At(id) == (nodeStorage{}) && s.pools.At(id) == nil {
		s.IDs.Delete(o, s.idNames.At(id))
		*s.idNames.Edit(o, id) = ""
		s.idPool.Release(id)
	}
}

// indexed is a copy of the parts of a node that are in the indexes. It never changes.
type indexed struct {
	labels      map[string]string
	allocatable []Amount
	taints      []corev1.Taint
	kubelet     string
	images      []corev1.ContainerImage
}

var unindexed indexed

// putNode replaces the node of this name; nil removes it. Decisions hold on to the names, so each write brings a new owner for them.
func (c *Store) putNode(names cow.Owner, name string, node *corev1.Node) {
	o, s := c.writer(), &c.Nodes
	id := s.acquire(o, name)
	defer s.release(o, id)
	old := s.Objects.At(id)
	switch {
	case old == nil && node == nil:
		return
	case old == nil:
		s.Names.Set(names, id, name)
		s.Count++
	case node == nil:
		s.Names.Set(names, id, "")
		s.Count--
	}
	c.noteAddress(old, false)
	c.noteAddress(node, node != nil)
	*s.Objects.Edit(o, id) = node
	s.Present.Put(o, id, node != nil)
	s.History.Touch(o, id)
	s.reindex(o, id, cmp.Or(node, &corev1.Node{}))
	if old == nil && s.Count == 1 {
		s.least = [...]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64}
	}
	s.noteLeast(id)
}

func (s *Nodes) noteLeast(id int32) {
	if s.Objects.At(id) == nil {
		return
	}
	for i, r := range [...]*index.Resource{&s.cpu, &s.memory, &s.slots} {
		s.least[i] = min(s.least[i], r.Page(int(id>>6)).Free(id))
	}
}

// AllHave reports whether every node is known to have so much of a resource free.
func (s *Nodes) AllHave(r *index.Resource, amount int64) bool {
	i := slices.Index([]*index.Resource{&s.cpu, &s.memory, &s.slots}, r)
	return i >= 0 && amount <= s.least[i]
}

// reindex indexes only what differs, since most updates are heartbeats.
func (s *Nodes) reindex(o cow.Owner, id int32, node *corev1.Node) {
	before := cmp.Or(s.indexed.At(id), &unindexed)
	after := new(*before)
	*s.indexed.Edit(o, id) = after
	update := func(index func(o cow.Owner, id int32, node *indexed, sign int)) {
		index(o, id, before, -1)
		index(o, id, after, +1)
	}
	if !maps.Equal(before.labels, node.Labels) {
		after.labels = maps.Clone(node.Labels)
		s.Labels.Update(o, id, before.labels, after.labels)
	}
	s.Cordoned.Put(o, id, node.Spec.Unschedulable)
	after.allocatable, after.taints = make([]Amount, 0, len(node.Status.Allocatable)), slices.Clone(node.Spec.Taints)
	for name, quantity := range node.Status.Allocatable {
		after.allocatable = append(after.allocatable, Amount{name, max(kube.Units(name, quantity), 0)})
	}
	update(s.indexAllocatable)
	update(s.indexTaints)
	if after.kubelet = node.Status.NodeInfo.KubeletVersion; after.kubelet != before.kubelet {
		update(s.indexKubelet)
	}
	if !slices.EqualFunc(before.images, node.Status.Images, sameImage) {
		after.images = slices.Clone(node.Status.Images)
		for i := range after.images {
			after.images[i].Names = slices.Clone(after.images[i].Names)
		}
		update(s.indexImages)
	}
}

func sameImage(a, b corev1.ContainerImage) bool {
	return a.SizeBytes == b.SizeBytes && slices.Equal(a.Names, b.Names)
}

func (s *Nodes) indexAllocatable(o cow.Owner, id int32, node *indexed, sign int) {
	for _, a := range node.allocatable {
		s.addResource(o, id, a.Name, sign, a.Value, 0)
	}
}

func (s *Nodes) indexTaints(o cow.Owner, id int32, node *indexed, sign int) {
	if len(node.taints) == 0 {
		return
	}
	var key index.Key
	for _, t := range node.taints {
		key = key.Text(t.Key).Text(t.Value).Text(string(t.Effect))
	}
	group := s.Taints.Edit(o, string(key))
	group.Taints = node.taints
	group.Nodes.Put(o, id, sign > 0)
	if group.Nodes.Empty() {
		s.Taints.Delete(o, string(key))
	}
}

func (s *Nodes) indexKubelet(o cow.Owner, _ int32, node *indexed, sign int) {
	if v, ok := ParseVersion(node.kubelet); ok {
		n := s.kubelets.Edit(o, v)
		*n += sign
		if *n == 0 {
			s.kubelets.Delete(o, v)
		}
	}
}

func (s *Nodes) indexImages(o cow.Owner, id int32, node *indexed, sign int) {
	for _, listed := range node.images {
		for _, name := range listed.Names {
			img := s.Images.Edit(o, name)
			if img.Count == 0 {
				img.Size = listed.SizeBytes
			}
			if img.Nodes.Put(o, id, sign > 0) { // a node may list a name twice
				img.Count += sign
			}
			if img.Count == 0 {
				s.Images.Delete(o, name)
			}
		}
	}
}

var noResource index.Resource

// Resource returns a resource's columns, valid until the next write.
func (s *Nodes) Resource(name corev1.ResourceName) *index.Resource {
	if r := s.commonResource(name); r != nil {
		return r
	}
	if r := s.others.Peek(name); r != nil {
		return &r.Resource
	}
	return &noResource
}

func (s *Nodes) commonResource(name corev1.ResourceName) *index.Resource {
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
func (s *Nodes) addResource(o cow.Owner, id int32, name corev1.ResourceName, sign int, allocatable, requested int64) {
	allocatable, requested = int64(sign)*allocatable, int64(sign)*requested
	if r := s.commonResource(name); r != nil {
		r.Add(o, id, allocatable, requested, requested)
		return
	}
	r := s.others.Edit(o, name)
	r.Add(o, id, allocatable, requested, requested)
	r.users += sign
	if r.users == 0 {
		s.others.Delete(o, name)
	}
}

// Find returns the id of the node with this name, and whether there is one.
func (s *Nodes) Find(name string) (id int32, ok bool) {
	id, ok = s.IDs.Get(name)
	return id, ok && s.Objects.At(id) != nil
}
