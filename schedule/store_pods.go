package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// podStore indexes the pods. Past the first three maps it holds bound pods only.
type podStore struct {
	byName, unbound cow.Map[objectName, *podInfo]
	nominated       index.Groups[string, *podInfo] // unbound pods by nominated node
	arrivals        uint64

	cohorts   index.Cohorts
	terms     index.Table[termRole]
	termsOver index.Selectors[*heldTerm]
	ports     cow.Map[portNumber, cow.Map[string, cow.Counts]] // by IP, then node
	claims    cow.Map[objectName, cow.Counts]
}

// sorted returns all the pods, by namespace and name.
func (s *podStore) sorted() []*podInfo {
	all := make([]*podInfo, 0, s.byName.Len())
	for _, p := range s.byName.All() {
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *podInfo) int { return a.name().compare(b.name()) })
	return all
}

// putPod stores p, which no cluster holds yet, in place of its namesake.
func (c *store) putPod(p *podInfo) {
	o, s, name := c.writer(), &c.pods, p.name()
	if phase := p.pod.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		c.dropPod(name)
		return
	}
	slot := s.byName.Edit(o, name)
	if old := *slot; old != nil {
		p.arrival = old.arrival
		c.unindex(o, old)
	} else {
		s.arrivals++
		p.arrival = s.arrivals
	}
	if *slot = p; p.pod.Spec.NodeName != "" {
		c.bind(o, p)
		return
	}
	s.unbound.Set(o, name, p)
	s.nominate(o, p, true)
}

// dropPod removes the pod of this name, if there is one.
func (c *store) dropPod(name objectName) {
	if p := c.pods.byName.At(name); p != nil {
		c.pods.byName.Delete(c.writer(), name)
		c.unindex(c.writer(), p)
	}
}

func (c *store) unindex(o cow.Owner, p *podInfo) {
	if p.pod.Spec.NodeName != "" {
		c.unbind(o, p)
		return
	}
	c.pods.unbound.Delete(o, p.name())
	c.pods.nominate(o, p, false)
}

func (s *podStore) nominate(o cow.Owner, p *podInfo, member bool) {
	if node := p.pod.Status.NominatedNodeName; node != "" {
		s.nominated.Put(o, node, p, member)
	}
}

func (c *store) bind(o cow.Owner, p *podInfo) {
	s := &c.pods
	p.node = c.nodes.acquire(o, p.pod.Spec.NodeName)
	p.cohort = s.cohorts.Add(o, p.cohort, p.node)
	for i, term := range p.terms {
		var isNew bool
		if p.terms[i], isNew = s.terms.Add(o, term, p.node); isNew {
			s.fileTerm(o, p.terms[i], true)
		}
	}
	residents := c.nodes.pods.Edit(o, p.node)
	at, _ := slices.BinarySearchFunc(residents.Items(), p, comparePods)
	residents.Insert(o, at, p)
	c.account(o, p, +1)
}

func (c *store) unbind(o cow.Owner, p *podInfo) {
	s := &c.pods
	c.account(o, p, -1)
	residents := c.nodes.pods.Edit(o, p.node)
	residents.Delete(o, slices.Index(residents.Items(), p))
	for _, term := range p.terms {
		if s.terms.Remove(o, term, p.node) {
			s.fileTerm(o, term, false)
		}
	}
	s.cohorts.Remove(o, p.cohort, p.node)
	c.nodes.release(o, p.pod.Spec.NodeName, p.node)
}

func (s *podStore) fileTerm(o cow.Owner, term *heldTerm, member bool) {
	namespaces := term.Value.Namespaces
	if !term.Value.NamespaceSelector.None {
		namespaces = nil
	}
	s.termsOver.Put(o, term, namespaces, term.Value.Selector, member)
}

// account adds a bound pod to every running total, or takes it out.
func (c *store) account(o cow.Owner, p *podInfo, sign int32) {
	nodes, s, times := &c.nodes, &c.pods, int64(sign)
	nodes.cpu.Add(o, p.node, 0, times*p.cpu, times*p.scoredCPU)
	nodes.memory.Add(o, p.node, 0, times*p.memory, times*p.scoredMemory)
	nodes.slots.Add(o, p.node, 0, times, 0)
	for _, a := range p.others {
		nodes.addResource(o, p.node, a.name, int(sign), 0, a.value)
	}
	for _, port := range p.ports {
		byIP := s.ports.Edit(o, port.portNumber)
		if index.Count(o, byIP, port.ip, p.node, sign); byIP.Len() == 0 {
			s.ports.Delete(o, port.portNumber)
		}
	}
	for claim := range claimsOf(p.pod) {
		nodes.storage.Edit(o, p.node).volumes += sign
		if !claim.ephemeral {
			index.Count(o, &s.claims, claim.objectName, p.node, sign)
		}
	}
	c.updateTallies(o, p, sign)
}

// remeasurePods follows a change of version that alters what pods take from their nodes.
func (c *store) remeasurePods() {
	for _, old := range c.pods.sorted() {
		p := *old
		p.footprint, p.terms = measure(p.pod, c.rules.Accounting), slices.Clone(p.terms)
		c.putPod(&p)
	}
}
