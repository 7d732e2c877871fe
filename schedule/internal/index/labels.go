package index

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// Labels indexes nodes by label.
type Labels struct {
	keys cow.Map[string, Topology]
}

// A Topology is one label key. It divides the nodes that have it into domains,
// one per value, numbered from 1. Domain 0 stands for the nodes that lack it.
type Topology struct {
	nodes    cow.Set
	size     int
	byValue  cow.Map[string, int32]
	ids      cow.IDs
	domains  cow.Rows[domain]
	domainOf cow.Column[int32]
	// soleOf has, for a domain that has only ever had one node, 1 more than its id. It is quicker to read than the members.
	soleOf cow.Column[int32]
}

type domain struct {
	value string
	nodes cow.Set
}

var noTopology Topology

// Update moves a node from one set of labels to another. Either may be nil.
func (l *Labels) Update(o cow.Owner, node int32, before, after map[string]string) {
	for key, value := range before {
		if now, ok := after[key]; !ok || now != value {
			t := l.keys.Edit(o, key)
			if t.remove(o, node); t.size == 0 {
				l.keys.Delete(o, key)
			}
		}
	}
	for key, value := range after {
		if was, ok := before[key]; !ok || was != value {
			l.keys.Edit(o, key).add(o, node, value)
		}
	}
}

// Key returns the topology of a label key, valid until the next Update. It is empty if no node has the key.
func (l *Labels) Key(key string) *Topology {
	if t := l.keys.Peek(key); t != nil {
		return t
	}
	return &noTopology
}

func (t *Topology) add(o cow.Owner, node int32, value string) {
	id := t.byValue.Edit(o, value)
	if *id == 0 {
		*id = t.ids.Take() + 1
		*t.soleOf.Edit(o, *id) = node + 1
	} else if t.soleOf.At(*id) != 0 {
		*t.soleOf.Edit(o, *id) = 0
	}
	d := t.domains.Edit(o, *id)
	d.value = value
	d.nodes.Put(o, node, true)
	*t.domainOf.Edit(o, node) = *id
	t.nodes.Put(o, node, true)
	t.size++
}

func (t *Topology) remove(o cow.Owner, node int32) {
	id := t.domainOf.At(node)
	d := t.domains.Edit(o, id)
	if d.nodes.Put(o, node, false); d.nodes.Empty() {
		t.byValue.Delete(o, d.value)
		t.ids.Release(id - 1)
		*d = domain{}
	}
	*t.domainOf.Edit(o, node) = 0
	t.nodes.Put(o, node, false)
	t.size--
}

// Nodes returns the nodes that have the key.
func (t *Topology) Nodes() cow.Set { return t.nodes }

// Limit is above every domain's number.
func (t *Topology) Limit() int { return t.ids.Limit() + 1 }

// Domain returns the domain with this value, or 0.
func (t *Topology) Domain(value string) int32 { return t.byValue.At(value) }

// DomainOf returns a node's domain.
func (t *Topology) DomainOf(node int32) int32 { return t.domainOf.At(node) }

// Members returns the nodes of a domain; of domain 0, none.
func (t *Topology) Members(domain int32) cow.Set { return t.domains.At(domain).nodes }

// CountDomains returns how many domains have a node in the set.
func (t *Topology) CountDomains(nodes Bits) int {
	n := 0
	if t.byValue.Len() == t.size { // each node is a domain of its own
		for _, w := range t.nodes.Words() {
			n += Bits{nodes[w.Index] & w.Bits}.Len()
		}
		return n
	}
	for id := 1; id < t.Limit(); id++ {
		if nodes.Meets(t.Members(int32(id))) {
			n++
		}
	}
	return n
}

// Keep narrows nodes to those whose label meets r, asking r once per value at most.
// spare is overwritten.
func (t *Topology) Keep(nodes Bits, r affinity.Requirement, spare Bits) {
	// Most nodes answer as one without the label does; collect those that do not.
	usual := r.Match("", false)
	clear(spare)
	switch r.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		for _, value := range r.Values {
			spare.AddSet(t.Members(t.Domain(value)))
		}
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		spare.AddSet(t.nodes)
	default:
		for id := 1; id < t.Limit(); id++ {
			if d := t.domains.At(int32(id)); r.Match(d.value, true) != usual {
				spare.AddSet(d.nodes)
			}
		}
	}
	if usual {
		nodes.AndNot(spare)
	} else {
		nodes.And(spare)
	}
}
