package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
)

// score returns the feasible nodes with the highest total. If there are verdicts it writes the scores into them.
func (cy *cycle) score(feasible index.Bits, verdicts []Verdict) index.Bits {
	s := &cy.scores
	s.Reset(&cy.Scratch, &cy.classes, feasible, verdicts == nil)
	var ids []int32
	for _, v := range verdicts {
		ids = append(ids, cy.store.Nodes.IDs.At(v.Node))
	}
	for _, w := range cy.profile.Scorers {
		scored := s.add(cy, w)
		if s.err != nil {
			for i := range verdicts {
				verdicts[i].Scores, verdicts[i].Total = nil, 0
			}
			break
		}
		for i, id := range ids {
			if v := &verdicts[i]; scored && feasible.Has(id) {
				if v.Scores == nil {
					v.Scores = map[string]int64{}
				}
				v.Scores[w.Scorer.Name()], v.Total = s.Of(id)-v.Total, s.Of(id)
			}
		}
	}
	best := s.Best()
	cy.caveat(s.caveats...)
	cy.err = cmp.Or(cy.err, s.err)
	return best
}

// scores gathers what several scorers say.
type scores struct {
	rank.Totals
	caveats []string
	err     error
}

// add runs one scorer, and reports whether it had an opinion.
func (s *scores) add(cy *cycle, w Weighted) bool {
	ranking, err := w.Scorer.Prepare(cy.cluster, cy.pod, NodeSet{cy.store, cy.CopyOf(s.Nodes())})
	if err != nil {
		s.err = fmt.Errorf("%s: %w", w.Scorer.Name(), err)
	}
	if ranking == nil || err != nil {
		return false
	}
	s.caveats = addCaveats(s.caveats, abilitiesOf(ranking).Caveats...)
	var groups []index.Bits
	switch r := ranking.(type) {
	case *groupRanking: // a BulkRanking whose groups need no copy
		if groups = r.groups; r.cy == cy {
			cy.lent-- // it came straight here
		}
	case *resourceRanking: // a BoundedRanking with a faster loop
		s.AddLast(w.Weight, r.Rater)
		return true
	case BoundedRanking:
		s.AddLast(w.Weight, rank.Rater{
			Score: func(id int32) int64 { return s.ask(w.Scorer, r, cy.node(id)) },
			Bound: func(id int32) int64 { return r.Bound(cy.node(id).public()) },
		})
		return true
	case BulkRanking:
		sets := r.Groups()
		groups = cy.Sets(len(sets))
		for _, set := range sets {
			groups = append(groups, set.bits)
		}
	}
	s.Add(w.Weight, groups, func(id int32) int64 { return s.ask(w.Scorer, ranking, cy.node(id)) })
	return true
}

// ask returns one node's score, held to its range.
func (s *scores) ask(scorer Scorer, r Ranking, n nodeView) int64 {
	score := r.Score(n.public())
	if (score < 0 || score > MaxScore) && s.err == nil {
		s.err = fmt.Errorf("%s: node %s scores %d: it must be from 0 to %d", scorer.Name(), n.Name(), score, MaxScore)
	}
	return min(max(score, 0), MaxScore)
}

// A pluginScorer gives the score of a built-in plugin the public interface.
type pluginScorer struct{ scoringPlugin }

type scoringPlugin interface {
	Name() string
	// score is [Scorer.Prepare], for at least one node.
	score(cy *cycle, feasible index.Bits) (Ranking, error)
}

func (s pluginScorer) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || feasible.bits.First() < 0 {
		return nil, err
	}
	return s.score(cy, feasible.bits)
}

func (s pluginScorer) Validate() error { return errors.Unwrap(validate(s.scoringPlugin)) }

// A groupRanking is a formula, and the groups of nodes that it cannot tell apart.
type groupRanking struct {
	cy      *cycle
	groups  []index.Bits
	score   func(node int32) int64
	caveats []string
}

func (cy *cycle) newRanking(groups []index.Bits, score func(node int32) int64) *groupRanking {
	cy.lent++
	return &groupRanking{cy: cy, groups: groups, score: score}
}

// evenRanking gives every node the same score.
func (cy *cycle) evenRanking(feasible index.Bits, score func(int32) int64) Ranking {
	return cy.newRanking(append(cy.Sets(1), feasible), score)
}

func (r *groupRanking) Score(node Node) int64 { return r.score(node.id) }

func (r *groupRanking) Abilities() Abilities { return Abilities{Caveats: r.caveats} }

func (r *groupRanking) Groups() []NodeSet {
	sets := make([]NodeSet, len(r.groups))
	for i, group := range r.groups {
		sets[i] = NodeSet{r.cy.store, group}
	}
	return sets
}

// A resourceRanking is a formula over each node's own resources.
type resourceRanking struct{ rank.Rater }

// newResourceRanking takes the formula as a function, and by name if the usual case has a faster loop.
func (cy *cycle) newResourceRanking(score func(node int32) int64, formula rank.Formula, resources []scoredResource) Ranking {
	r := &resourceRanking{rank.Rater{Score: score}}
	if len(resources) == 2 && resources[0].weight == resources[1].weight {
		a, b := &resources[0], &resources[1]
		r.Pair = rank.Pair{Formula: formula, A: a.column, B: b.column, RequestA: index.OrdinaryRequest(a.request), RequestB: index.OrdinaryRequest(b.request)}
		if nodes := &cy.store.Nodes; a.column == nodes.Resource(corev1.ResourceCPU) && b.column == nodes.Resource(corev1.ResourceMemory) {
			r.Pair.History = &nodes.History
		}
	}
	return r
}

func (r *resourceRanking) Score(node Node) int64 { return r.Rater.Score(node.id) }

func (r *resourceRanking) Bound(node Node) int64 { return r.Score(node) }

// percent returns part x 100 / whole, rounded down and from 0 to 100, for 0 < whole. The product takes up to 70 bits.
func percent(part, whole int64) int64 {
	high, low := bits.Mul64(uint64(min(max(part, 0), whole)), 100)
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}
