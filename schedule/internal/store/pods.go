package store

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Pods indexes the pods. Past the first four maps it holds bound pods only.
type Pods struct {
	byName, Unbound cow.Map[ObjectName, *Pod]
	Nominated       index.Groups[string, *Pod]   // unbound pods by nominated node
	Daemons         index.Groups[kube.Key, *Pod] // by DaemonSet
	arrivals        uint64

	Cohorts   index.Cohorts
	Terms     index.Table[termRole]
	TermsOver index.Selectors[*Term]
	Ports     cow.Map[PortNumber, cow.Map[string, cow.Counts]] // by IP, then node
	Claims    cow.Map[ObjectName, cow.Counts]
}

// Sorted returns all the pods, by namespace and name.
func (s *Pods) Sorted() []*Pod {
	all := make([]*Pod, 0, s.byName.Len())
	for _, p := range s.byName.All() {
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *Pod) int { return a.Name().compare(b.Name()) })
	return all
}

// putPod stores p, which no cluster holds yet, in place of its namesake.
func (c *Store) putPod(p *Pod) {
	o, s, name := c.writer(), &c.Pods, p.Name()
	if kube.Finished(p.Object) {
		c.dropPod(name)
		return
	}
	slot := s.byName.Edit(o, name)
	if old := *slot; old != nil {
		p.arrival = old.arrival
		c.unindex(o, name, old)
		if !p.bound || p.Object.Spec.NodeName != old.Object.Spec.NodeName {
			c.letGo(old, p)
		}
	} else {
		s.arrivals++
		p.arrival = s.arrivals
	}
	*slot = p
	if c.filePod(o, p, true); p.bound {
		c.bind(o, p)
	} else {
		s.Unbound.Set(o, name, p)
	}
}

// dropPod removes the pod of this name, if there is one.
func (c *Store) dropPod(name ObjectName) {
	if p := c.Pods.byName.At(name); p != nil {
		c.Lift(p)
		c.letGo(p, nil)
	}
}

// Lift removes one of the store's pods, and leaves its device claims as they are.
func (c *Store) Lift(p *Pod) {
	c.Pods.byName.Delete(c.writer(), p.Name())
	c.unindex(c.writer(), p.Name(), p)
}

func (c *Store) unindex(o cow.Owner, name ObjectName, p *Pod) {
	if c.filePod(o, p, false); p.bound {
		c.unbind(o, p)
	} else {
		c.Pods.Unbound.Delete(o, name)
	}
}

func (c *Store) filePod(o cow.Owner, p *Pod, member bool) {
	if set := p.filed.daemonSet; set.Name != "" {
		c.Pods.Daemons.Put(o, set, p, member)
	}
	if p.bound {
		return
	}
	if c.noteAddress(p.Object, member); p.filed.nominated != "" {
		c.Pods.Nominated.Put(o, p.filed.nominated, p, member)
	}
}

func (c *Store) bind(o cow.Owner, p *Pod) {
	s := &c.Pods
	p.node = c.Nodes.acquire(o, p.Object.Spec.NodeName)
	p.Cohort = s.Cohorts.Add(o, p.Cohort, p.node)
	for i, term := range p.Terms {
		var isNew bool
		p.Terms[i], isNew = s.Terms.Add(o, term, p.node)
		if isNew {
			p.Terms[i].Value.PodTerm = index.CloneTerm(term.Value.PodTerm)
			s.fileTerm(o, p.Terms[i], true)
		}
	}
	residents := c.Nodes.pods.Edit(o, p.node)
	at, _ := slices.BinarySearchFunc(residents.Items(), p, Compare)
	residents.Insert(o, at, p)
	c.account(o, p, +1)
}

func (c *Store) unbind(o cow.Owner, p *Pod) {
	s := &c.Pods
	c.account(o, p, -1)
	residents := c.Nodes.pods.Edit(o, p.node)
	residents.Delete(o, slices.Index(residents.Items(), p))
	for _, term := range p.Terms {
		if s.Terms.Remove(o, term, p.node) {
			s.fileTerm(o, term, false)
		}
	}
	s.Cohorts.Remove(o, p.Cohort, p.node)
	c.Nodes.release(o, p.node)
}

func (s *Pods) fileTerm(o cow.Owner, term *Term, member bool) {
	namespaces := term.Value.Namespaces
	if !term.Value.NamespaceSelector.None {
		namespaces = nil
	}
	s.TermsOver.Put(o, term, namespaces, term.Value.Selector, member)
}

// account adds a bound pod to every running total, or takes it out.
func (c *Store) account(o cow.Owner, p *Pod, sign int32) {
	nodes, s, times := &c.Nodes, &c.Pods, int64(sign)
	nodes.cpu.Add(o, p.node, 0, times*p.CPU, times*p.ScoredCPU)
	nodes.memory.Add(o, p.node, 0, times*p.Memory, times*p.ScoredMemory)
	nodes.slots.Add(o, p.node, 0, times, 0)
	for _, a := range p.Others {
		nodes.addResource(o, p.node, a.Name, int(sign), 0, a.Value)
	}
	for _, port := range p.Ports {
		byIP := s.Ports.Edit(o, port.PortNumber)
		index.Count(o, byIP, port.IP, p.node, sign)
		if byIP.Len() == 0 {
			s.Ports.Delete(o, port.PortNumber)
		}
	}
	if p.filed.disks > 0 {
		nodes.Storage.Edit(o, p.node).Volumes += sign * p.filed.disks
	}
	for _, claim := range p.filed.claims {
		nodes.Storage.Edit(o, p.node).Volumes += sign
		if !claim.Ephemeral {
			index.Count(o, &s.Claims, claim.ObjectName, p.node, sign)
		}
	}
	c.updateTallies(o, p, sign)
}

// remeasurePods follows a change of version that alters what pods take from their nodes.
func (c *Store) remeasurePods() {
	for _, old := range c.Pods.Sorted() {
		p := *old
		p.Footprint, p.Terms = Measure(p.Object, c.Rules.Accounting), slices.Clone(p.Terms)
		c.putPod(&p)
	}
}

// Find returns the pod with this name, or nil.
func (s *Pods) Find(namespace, name string) *corev1.Pod {
	if p := s.byName.At(NameIn(namespace, name)); p != nil {
		return p.Object
	}
	return nil
}

// Queue returns the pods that wait for a node, in the order in which they are tried. wanted, unless nil, chooses among them.
func (s *Pods) Queue(wanted func(*Pod) bool) (queue []*Pod) {
	for _, p := range s.Unbound.All() {
		if p.Object.DeletionTimestamp == nil && (wanted == nil || wanted(p)) {
			queue = append(queue, p)
		}
	}
	slices.SortFunc(queue, func(a, b *Pod) int {
		return cmp.Or(priority.CompareQueue(a.Object, b.Object), cmp.Compare(a.arrival, b.arrival))
	})
	return queue
}
