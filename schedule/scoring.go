package schedule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
)

// A scoring is a built-in scorer. It adds its weighted scores to the sheet, unless it has no opinion.
type scoring interface {
	Name() string
	score(cy *cycle, sh *sheet) (scored bool, err error)
}

// A builtinScorer gives a scoring the public interface.
type builtinScorer struct{ scoring }

func (s builtinScorer) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	cy, err := newCycle(c, pod)
	if err != nil || feasible.Len() == 0 {
		return nil, err
	}
	sh := cy.newSheet(feasible.bits)
	sh.weight = 1
	if scored, err := s.score(cy, sh); !scored || err != nil {
		return nil, err
	}
	return rankingFunc(func(node Node) int64 { return sh.total(node.id) }), nil
}

func (s builtinScorer) check() error {
	if c, ok := s.scoring.(configurable); ok {
		return c.check()
	}
	return nil
}

// addScores runs one scorer.
func (cy *cycle) addScores(sh *sheet, w Weighted) (scored bool, err error) {
	sh.weight = w.Weight
	switch w.Scorer.(type) {
	case builtinScorer, NodeResourcesBalancedAllocation, ImageLocality:
		scored, err = w.Scorer.(scoring).score(cy, sh)
	default:
		scored, err = cy.addOpenScores(sh, w.Scorer)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", w.Scorer.Name(), err)
	}
	return scored, nil
}

func (cy *cycle) addOpenScores(sh *sheet, scorer Scorer) (scored bool, err error) {
	ranking, err := scorer.Prepare(cy.cluster, cy.pod, NodeSet{cy.store, cy.CopyOf(sh.nodes)})
	if ranking == nil || err != nil {
		return false, err
	}
	for id := range sh.nodes.All() {
		score := ranking.Score(cy.node(id).public())
		if score < 0 || score > MaxScore {
			return false, fmt.Errorf("node %s scores %d: it must be from 0 to %d", cy.node(id).Name(), score, MaxScore)
		}
		sh.addTo(id, sh.weight*score)
	}
	return true, nil
}

// rank scores the feasible nodes and returns the best. If there are verdicts it writes the scores into them.
func (cy *cycle) rank(feasible index.Bits, verdicts []Verdict) (index.Bits, error) {
	sh := cy.newSheet(feasible)
	sh.topOnly = verdicts == nil
	var ids []int32
	for _, v := range verdicts {
		ids = append(ids, cy.store.Nodes.IDs.At(v.Node))
	}
	for _, w := range cy.profile.Scorers {
		scored, err := cy.addScores(sh, w)
		if err != nil {
			for i := range verdicts {
				verdicts[i].Scores, verdicts[i].Total = nil, 0
			}
			return nil, err
		}
		for i, id := range ids {
			if v := &verdicts[i]; scored && feasible.Has(id) {
				if v.Scores == nil {
					v.Scores = map[string]int64{}
				}
				v.Scores[w.Scorer.Name()], v.Total = sh.total(id)-v.Total, sh.total(id)
			}
		}
	}
	return sh.top(), nil
}
