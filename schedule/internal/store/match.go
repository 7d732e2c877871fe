package store

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
)

// KeepMatching is [affinity.NodeRules.Match] on a whole set of nodes.
func (s *Nodes) KeepMatching(mem *index.Scratch, nodes index.Bits, rules affinity.NodeRules) {
	defer mem.Rewind(mem.Mark())
	spare := mem.NoNodes()
	s.keepRequirements(nodes, rules.Selector.Requirements, spare)
	if rules.Selector.None {
		clear(nodes)
	}
	if rules.Required == nil {
		return
	}
	union, matching := mem.NoNodes(), mem.NoNodes()
	for _, term := range rules.Required {
		copy(matching, nodes)
		s.KeepTerm(matching, term, spare)
		union.Or(matching)
	}
	copy(nodes, union)
}

// KeepTerm is [affinity.NodeTerm.Match] on a whole set of nodes. spare is overwritten.
func (s *Nodes) KeepTerm(nodes index.Bits, term affinity.NodeTerm, spare index.Bits) {
	if !term.Usable() {
		clear(nodes)
		return
	}
	s.keepRequirements(nodes, term.Requirements, spare)
}

func (s *Nodes) keepRequirements(nodes index.Bits, requirements []affinity.Requirement, spare index.Bits) {
	for _, r := range requirements {
		if !r.Field {
			s.Labels.Key(r.Key).Keep(nodes, r, spare)
			continue
		}
		s.SetNamed(spare, r.Values)
		if r.Operator == corev1.NodeSelectorOpIn {
			nodes.And(spare)
		} else {
			nodes.AndNot(spare)
		}
	}
}

// SetNamed makes the set that of the nodes with these names.
func (s *Nodes) SetNamed(nodes index.Bits, names []string) {
	clear(nodes)
	for _, name := range names {
		if id, ok := s.Find(name); ok {
			nodes.Add(id)
		}
	}
}
