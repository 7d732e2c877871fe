package schedule

import (
	"errors"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
)

// MaxScore is the best that a scorer can give a node. The worst is 0.
const MaxScore = 100

// A Scorer ranks the nodes that passed every predicate. It must be deterministic, must leave
// its input alone, and is shared by all the goroutines that use its [Scheduler].
type Scorer interface {
	// Name is the key in [Verdict.Scores], and is unique among a profile's scorers.
	Name() string
	// Prepare does the work that depends on the pod or on the whole field, such as finding the
	// maximum to scale by. It must not change the set. It returns a nil Ranking if it has no opinion.
	Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error)
}

// A Ranking is a [Scorer] prepared for one pod. One goroutine uses it, until the cluster changes.
// It may also be [Able], and either a [BulkRanking] or a [BoundedRanking].
type Ranking interface {
	// Score rates one of the feasible nodes from 0 to [MaxScore]. Anything else is an error.
	Score(node Node) int64
}

// A BulkRanking knows which nodes score alike, so that the scheduler asks about one of each group.
type BulkRanking interface {
	Ranking
	// Groups returns sets whose feasible nodes all have one score, the largest best put first.
	// A node in several belongs to the first, and one in none is asked about on its own.
	Groups() []NodeSet
}

// A BoundedRanking is costly to ask. [Scheduler.Schedule] leaves it to last, and skips the nodes that cannot win.
type BoundedRanking interface {
	Ranking
	// Bound returns, cheaply, a number that the node's score does not exceed. [MaxScore] will always do.
	Bound(node Node) int64
}

// Weighted is a scorer and the factor, at least 1, by which its scores count.
type Weighted struct {
	Scorer Scorer
	Weight int64
}

func (w Weighted) check() error {
	if w.Scorer == nil {
		return errors.New("a scorer is nil")
	}
	if w.Weight < 1 || w.Weight > math.MaxInt32 {
		return fmt.Errorf("scorer %s has weight %d: it must be from 1 to %d", w.Scorer.Name(), w.Weight, math.MaxInt32)
	}
	return nil
}

// ScorerFunc makes a [Scorer] of a function that rates a node from 0 to [MaxScore].
func ScorerFunc(name string, score func(pod *corev1.Pod, node Node) int64) Scorer {
	return funcScorer{name, score}
}

type funcScorer struct {
	name  string
	score func(*corev1.Pod, Node) int64
}

func (s funcScorer) Name() string { return s.name }

func (s funcScorer) Validate() error {
	if s.score == nil {
		return errNilFunction
	}
	return nil
}

func (s funcScorer) Prepare(_ *Cluster, pod *corev1.Pod, _ NodeSet) (Ranking, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return rankingFunc(func(node Node) int64 { return s.score(pod, node) }), nil
}

type rankingFunc func(Node) int64

func (f rankingFunc) Score(node Node) int64 { return f(node) }
