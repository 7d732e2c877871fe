package schedtest

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

// CheckScorer asserts, for each pending pod of each scenario, the laws that the scheduler relies on, which docs/testing.md
// lists. Like a scheduler, it asks only about nodes that the pod fits, by the default predicates and those of [Beside].
// It logs in how many runs each law was put to the test, and fails if one never was.
func CheckScorer(t TB, scorer schedule.Scorer, scenarios Generator[Scenario], options ...Option) {
	t.Helper()
	s, profile := settingsOf(options), schedule.DefaultProfile()
	for i, p := range *ensure(&s.beside) { // which may be namesakes of the default ones
		profile.Predicates = append(profile.Predicates, schedule.All(fmt.Sprint("Beside ", i+1), p))
	}
	profile.Scorers = []schedule.Weighted{{Scorer: scorer, Weight: 1}}
	scheduler, err := schedule.New(profile)
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	l := &scorerLaws{scorer: scorer, scheduler: scheduler}
	asker(l.ask).check(t, scorer.Name(), scenarios, s, l.feasible, &l.caveats,
		law{"tells nodes apart", "have several nodes that a pod fits, and " + withVocabulary, l.discriminates},
		law{"scores are in range", "have several nodes that a pod fits", l.inEachField(inRange)},
		law{"the nodes of a group score alike", withVocabulary, l.inEachField(groupsAgree)},
		law{"no score passes its bound", withVocabulary, l.inEachField(boundsHold)},
	)
}

var errChangedSet = errors.New("it changed the set of feasible nodes, which the other scorers share")

type scorerLaws struct {
	scorer    schedule.Scorer
	scheduler *schedule.Scheduler
	caveats   []string
}

// feasible returns the nodes that a scheduler would score, which are none unless there is a choice.
func (l *scorerLaws) feasible(c *schedule.Cluster, pod *corev1.Pod) []string {
	if nodes, err := l.scheduler.Feasible(c, pod); err == nil && len(nodes) > 1 {
		return nodes
	}
	return nil
}

// A field is the nodes that are scored, and the ranking of them. That is nil if the scorer has no opinion.
type field struct {
	nodes   []schedule.Node
	ranking schedule.Ranking
}

// prepare ranks the feasible nodes, or those of them that are named, if any are.
func (l *scorerLaws) prepare(c *schedule.Cluster, pod *corev1.Pod, named []string) (f field, err error) {
	set, feasible := c.NodeSet(), l.feasible(c, pod)
	for _, node := range c.Nodes() {
		if slices.Contains(feasible, node.Name()) && (named == nil || slices.Contains(named, node.Name())) {
			f.nodes = append(f.nodes, node)
		} else {
			set.Remove(node)
		}
	}
	if len(f.nodes) < 2 {
		return field{}, nil
	}
	if f.ranking, err = l.scorer.Prepare(c, pod, set); set.Len() != len(f.nodes) {
		return f, errChangedSet
	}
	return f, err
}

func (l *scorerLaws) ask(c *schedule.Cluster, pod *corev1.Pod, nodes []string) (func(schedule.Node) string, error) {
	f, err := l.prepare(c, pod, nodes)
	return func(node schedule.Node) string {
		if f.ranking == nil || !slices.Contains(namesOf(f.nodes), node.Name()) {
			return "has no score"
		}
		return fmt.Sprint("scores ", f.ranking.Score(node))
	}, err
}

func (l *scorerLaws) discriminates(at situation) (proof, error) {
	f, err := l.prepare(at.c, at.pod, nil)
	if err != nil || f.ranking == nil {
		return untested, err
	}
	addCaveats(&l.caveats, abilitiesOf(f.ranking).Caveats...)
	first := f.ranking.Score(f.nodes[0])
	return testedIf(slices.ContainsFunc(f.nodes[1:], func(node schedule.Node) bool { return f.ranking.Score(node) != first })), nil
}

// inEachField tries a law on the feasible nodes, and on what another predicate might leave of them.
func (l *scorerLaws) inEachField(holds func(field) (proof, error)) func(situation) (proof, error) {
	return func(at situation) (p proof, _ error) {
		for refused := -1; refused < len(at.nodes); refused++ {
			nodes, aside := at.nodes, ""
			if refused >= 0 {
				nodes, aside = slices.Delete(slices.Clone(nodes), refused, refused+1), ", if another predicate refuses node "+nodes[refused]
			}
			f, err := l.prepare(at.c, at.pod, nodes)
			if err == nil && f.ranking != nil {
				var more proof
				more, err = holds(f)
				p = max(p, more)
			}
			if err != nil {
				return p, fmt.Errorf("%w%s", err, aside)
			}
		}
		return p, nil
	}
}

func inRange(f field) (proof, error) {
	for _, node := range f.nodes {
		if score := f.ranking.Score(node); score < 0 || score > schedule.MaxScore {
			return tested, fmt.Errorf("node %s scores %d, outside 0 to %d", node.Name(), score, schedule.MaxScore)
		}
	}
	return tested, nil
}

func groupsAgree(f field) (p proof, _ error) {
	bulk, ok := f.ranking.(schedule.BulkRanking)
	if !ok {
		return inapplicable, nil
	}
	left := slices.Clone(f.nodes)
	for _, group := range bulk.Groups() {
		members := slices.DeleteFunc(slices.Clone(left), func(node schedule.Node) bool { return !group.Has(node) })
		for _, node := range members {
			if a, b := bulk.Score(members[0]), bulk.Score(node); a != b {
				return tested, fmt.Errorf("nodes %s and %s are in one group, and score %d and %d", members[0].Name(), node.Name(), a, b)
			}
		}
		p, left = max(p, testedIf(len(members) > 1)), slices.DeleteFunc(left, group.Has)
	}
	return p, nil
}

func boundsHold(f field) (proof, error) {
	bounded, ok := f.ranking.(schedule.BoundedRanking)
	if !ok {
		return inapplicable, nil
	}
	for _, node := range f.nodes {
		if score, bound := bounded.Score(node), bounded.Bound(node); score > bound {
			return tested, fmt.Errorf("node %s scores %d, and its bound is %d", node.Name(), score, bound)
		}
	}
	return tested, nil
}
