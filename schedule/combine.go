package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// All passes the nodes that pass every one of the predicates. A node that fails has the reasons of all that it fails.
// It has the [Abilities] of them all.
func All(name string, predicates ...Predicate) Predicate {
	return &combination{name, allOf, slices.Clone(predicates)}
}

// Any passes the nodes that pass at least one of the predicates; of none, no node. A node that fails
// has the reasons of them all, and preemption tries it if that could satisfy any of them.
// It refuses or pins a pod only if they all do. Of those that pass the chosen node, the first with bindings has them. It allocates no devices.
func Any(name string, predicates ...Predicate) Predicate {
	return &combination{name, anyOf, slices.Clone(predicates)}
}

// Not passes the nodes that the predicate refuses. It keeps the predicate's caveats, and reserves nothing.
func Not(name string, predicate Predicate) Predicate {
	return &combination{name, noneOf, []Predicate{predicate}}
}

type combination struct {
	name  string
	needs quantifier
	parts []Predicate
}

type quantifier int

const (
	allOf quantifier = iota
	anyOf
	noneOf
)

func (p *combination) Name() string { return p.name }

func (p *combination) Validate() (err error) {
	for _, part := range p.parts {
		err = errors.Join(err, validate(part))
	}
	return err
}

func (p *combination) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	f, updatable := combinedFilter{p, make([]Filter, len(p.parts))}, true
	for i, part := range p.parts {
		if part == nil {
			return nil, fmt.Errorf("part %d is nil", i)
		}
		prepared, err := part.Prepare(c, pod)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", part.Name(), err)
		}
		_, follows := prepared.(UpdatableFilter)
		f.filters[i], updatable = prepared, updatable && (follows || ignoresPods(prepared))
	}
	if updatable {
		return updatableCombination{f}, nil
	}
	return f, nil
}

func ignoresPods(f Filter) bool { return f == nil || abilitiesOf(f).IgnoresPods }

type combinedFilter struct {
	*combination
	filters []Filter
}

func (f combinedFilter) Check(node Node) (all []Reason) {
	passed, anyCurable := 0, false
	for i, part := range f.filters {
		reasons := sign(slices.Clone(check(part, node)), f.parts[i].Name())
		if len(reasons) == 0 {
			passed++
		}
		all, anyCurable = append(all, reasons...), anyCurable || curable(reasons)
	}
	switch {
	case f.needs == allOf:
		return all
	case f.needs == anyOf && passed > 0, f.needs == noneOf && passed == 0:
		return nil
	case len(all) == 0:
		return []Reason{unsatisfied(f.name)}
	}
	for i := range all {
		all[i].Unresolvable = all[i].Unresolvable && !anyCurable
	}
	return all
}

func (f combinedFilter) Narrow(nodes NodeSet) {
	if f.needs == allOf {
		for _, part := range f.filters {
			narrowBy(part, nodes)
		}
		return
	}
	passNone := slices.Clone(nodes.bits)
	for _, part := range f.filters {
		passing := NodeSet{nodes.store, slices.Clone(passNone)}
		narrowBy(part, passing)
		passNone.AndNot(passing.bits)
	}
	if f.needs == anyOf {
		nodes.bits.AndNot(passNone)
	} else {
		nodes.bits.And(passNone)
	}
}

func (f combinedFilter) Abilities() Abilities {
	sum := Abilities{IgnoresPods: true, Reserve: f.reserve}
	refusing, confining := 0, 0
	for i, part := range f.filters {
		if part == nil {
			continue
		}
		a := abilitiesOf(part)
		sum.Caveats = addCaveats(sum.Caveats, a.Caveats...)
		sum.IgnoresPods = sum.IgnoresPods && a.IgnoresPods
		if f.needs == allOf && sum.Allocate == nil {
			sum.Allocate, sum.Review = a.Allocate, a.Review
		}
		sum.RetryOn |= cmp.Or(a.RetryOn, AnyChange)
		switch {
		case a.Refusal != nil:
			sum.Refusal = cmp.Or(sum.Refusal, &sign([]Reason{*a.Refusal}, f.parts[i].Name())[0])
			refusing++
		case a.Pinned == nil:
			continue
		case sum.Pinned != nil && f.needs == allOf:
			sum.Pinned = slices.DeleteFunc(sum.Pinned, func(n string) bool { return !slices.Contains(a.Pinned, n) })
		default:
			sum.Pinned = append(slices.Clone(a.Pinned), sum.Pinned...)
		}
		confining++
	}
	if f.needs == noneOf {
		return Abilities{Caveats: sum.Caveats, IgnoresPods: sum.IgnoresPods}
	}
	if f.needs == anyOf && refusing < len(f.filters) {
		sum.Refusal = nil
	}
	if f.needs == anyOf && confining < len(f.filters) {
		sum.Pinned = nil
	}
	return sum
}

func (f combinedFilter) reserve(node Node) (bindings []Binding) {
	for _, part := range f.filters {
		switch reserve := abilitiesOf(part).Reserve; {
		case reserve == nil:
		case f.needs == allOf:
			bindings = addBindings(bindings, reserve(node))
		case len(part.Check(node)) == 0:
			if bindings := reserve(node); len(bindings) > 0 {
				return bindings
			}
		}
	}
	return bindings
}

type updatableCombination struct{ combinedFilter }

func (f updatableCombination) PodAdded(pod *corev1.Pod, node Node)   { f.update(pod, node, +1) }
func (f updatableCombination) PodRemoved(pod *corev1.Pod, node Node) { f.update(pod, node, -1) }

func (f updatableCombination) update(pod *corev1.Pod, node Node, sign int64) {
	for _, part := range f.filters {
		tell(part, pod, node, sign)
	}
}

// Blend scores a node with the weighted mean of the scorers, rounded down. A scorer that has no opinion gives 0.
// It has the caveats of them all.
func Blend(name string, scorers ...Weighted) Scorer { return blend{name, slices.Clone(scorers)} }

type blend struct {
	name  string
	parts []Weighted
}

func (b blend) Name() string { return b.name }

func (b blend) Validate() (err error) {
	for _, part := range b.parts {
		err = errors.Join(err, validate(part.Scorer))
	}
	return err
}

func (b blend) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	sum, weights, anyScored := new(scores), int64(0), false
	sum.Reset(&cy.Scratch, &cy.classes, feasible.bits, false)
	for _, part := range b.parts {
		if err := part.check(); err != nil {
			return nil, err
		}
		scored := sum.add(cy, part)
		if sum.err != nil {
			return nil, sum.err
		}
		weights, anyScored = weights+part.Weight, anyScored || scored
	}
	if !anyScored {
		return nil, nil
	}
	mean := cy.newRanking(nil, func(node int32) int64 { return sum.Of(node) / weights })
	mean.caveats = sum.caveats
	return mean, nil
}
