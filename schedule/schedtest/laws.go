package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// CheckPredicate asserts, for each pending pod of each scenario, the laws that the scheduler relies on:
//
//   - it leaves its input alone;
//   - it is deterministic, whatever the order of the cluster's objects or of the questions;
//   - a [schedule.BulkFilter] keeps the nodes that Check passes;
//   - it is consistent as pods come and go: a [schedule.UpdatableFilter] that is told of a change agrees
//     with one prepared afresh, and putting a pod back restores the first answer;
//   - no eviction cures a reason marked Unresolvable;
//   - beside it, preemption is a last resort, takes only pods of lower priority from one node,
//     makes the pod fit, and takes no pod that it could spare.
//
// Choose scenarios whose labels the predicate cares about, and with [Priorities] to exercise the last law.
func CheckPredicate(t TB, p schedule.Predicate, scenarios Generator[Scenario], options ...Option) {
	t.Helper()
	// Something has to run short for there to be anything to preempt.
	crowded, err := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{schedule.All("rules", schedule.NodeResourcesFit{}, p)}})
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	ask := func(c *schedule.Cluster, pod *corev1.Pod, nodes []schedule.Node) (answers, error) {
		filter, err := p.Prepare(c, pod)
		verdicts := answers{}
		for _, node := range nodes {
			verdicts[node.Name()] = verdict(filter, node)
		}
		return verdicts, err
	}
	checkLaws(t, p.Name(), scenarios, options, ask,
		law{"Narrow agrees with Check", func(c *schedule.Cluster, pod *corev1.Pod) error { return bulkAgrees(p, c, pod) }},
		law{"is consistent as pods come and go", func(c *schedule.Cluster, pod *corev1.Pod) error { return updatesAgree(p, c, pod) }},
		law{"no eviction cures an unresolvable reason", func(c *schedule.Cluster, pod *corev1.Pod) error { return unresolvableHolds(p, c, pod) }},
		law{"keeps the preemption invariants", func(c *schedule.Cluster, pod *corev1.Pod) error { return preemptsSoundly(crowded, c, pod) }},
	)
}

// CheckScorer asserts, for each pending pod of each scenario, that s leaves its input alone, is
// deterministic, scores from 0 to [schedule.MaxScore], and scores the same after a pod has gone and come back.
func CheckScorer(t TB, s schedule.Scorer, scenarios Generator[Scenario], options ...Option) {
	t.Helper()
	ask := func(c *schedule.Cluster, pod *corev1.Pod, nodes []schedule.Node) (answers, error) {
		ranking, err := s.Prepare(c, pod, c.NodeSet())
		scores := answers{}
		if err == nil && ranking != nil {
			for _, node := range nodes {
				scores[node.Name()] = ranking.Score(node)
			}
		}
		return scores, err
	}
	inRange := func(c *schedule.Cluster, pod *corev1.Pod) error {
		scores, err := ask(c, pod, c.Nodes())
		for _, node := range slices.Sorted(maps.Keys(scores)) {
			if score := scores[node].(int64); score < 0 || score > schedule.MaxScore {
				return fmt.Errorf("node %s scores %d, outside 0 to %d", node, score, schedule.MaxScore)
			}
		}
		return err
	}
	checkLaws(t, s.Name(), scenarios, options, ask, law{"scores are in range", inRange})
}

// answers holds what a rule says of each node, by name.
type answers map[string]any

// An asker prepares a rule and asks it about nodes, in that order.
type asker func(c *schedule.Cluster, pod *corev1.Pod, nodes []schedule.Node) (answers, error)

type law struct {
	name  string
	holds func(*schedule.Cluster, *corev1.Pod) error
}

func checkLaws(t TB, rule string, scenarios Generator[Scenario], options []Option, ask asker, own ...law) {
	t.Helper()
	laws := slices.Concat([]law{
		{"is deterministic", ask.deterministic},
		{"is consistent as pods come and go", ask.restores},
	}, own)
	ForAll(t, scenarios, func(s Scenario) error {
		for _, pending := range s.Pending {
			// The rule gets copies, so that the original shows any change and the counterexample none.
			original := Scenario{Objects: s.Objects, Pending: []*corev1.Pod{pending}}
			objects := original.all()
			for i, object := range objects {
				objects[i] = object.DeepCopyObject()
			}
			pod := objects[len(objects)-1].(*corev1.Pod)
			c, err := schedule.NewCluster(objects[:len(objects)-1]...)
			if err != nil {
				return err
			}
			for _, l := range laws {
				err := l.holds(c, pod)
				if changed := unchanged(original.all(), objects); changed != nil {
					l.name, err = "leaves its input alone", changed
				}
				if err != nil {
					return fmt.Errorf("%s breaks the law %q for %s: %w", rule, l.name, nameOf(pod), err)
				}
			}
		}
		return nil
	}, options...)
}

func unchanged(before, after []runtime.Object) error {
	for i := range before {
		if !reflect.DeepEqual(before[i], after[i]) && toYAML(before[i]) != toYAML(after[i]) {
			return fmt.Errorf("it changed %s", kube.KeyOf(before[i]))
		}
	}
	return nil
}

func (ask asker) deterministic(c *schedule.Cluster, pod *corev1.Pod) error {
	first, err := ask(c, pod, c.Nodes())
	if err != nil {
		return err
	}
	mirror, err := schedule.NewCluster(reversed(c.Objects())...)
	if err != nil {
		return err
	}
	if err := ask.agrees(first, c, pod, reversed(c.Nodes()), "asked again, last node first"); err != nil {
		return err
	}
	return ask.agrees(first, mirror, pod, mirror.Nodes(), "with the objects added in reverse")
}

func (ask asker) restores(c *schedule.Cluster, pod *corev1.Pod) error {
	first, err := ask(c, pod, c.Nodes())
	if err != nil {
		return err
	}
	c = c.Fork()
	for _, other := range running(c) {
		lift(c, other)
		if _, err := ask(c, pod, c.Nodes()); err != nil {
			return err
		}
		if err := c.Add(other); err != nil {
			return err
		}
		if err := ask.agrees(first, c, pod, c.Nodes(), "after "+nameOf(other)+" left and came back"); err != nil {
			return err
		}
	}
	return nil
}

func (ask asker) agrees(first answers, c *schedule.Cluster, pod *corev1.Pod, nodes []schedule.Node, when string) error {
	second, err := ask(c, pod, nodes)
	if err != nil {
		return err
	}
	for _, node := range c.Nodes() {
		if a, b := first[node.Name()], second[node.Name()]; a != b {
			return fmt.Errorf("node %s: %v at first, but %v %s", node.Name(), a, b, when)
		}
	}
	return nil
}

const passes = "passes"

func verdict(filter schedule.Filter, node schedule.Node) string {
	var messages []string
	if filter != nil {
		for _, reason := range filter.Check(node) {
			messages = append(messages, reason.Message)
		}
	}
	if len(messages) == 0 {
		return passes
	}
	return fmt.Sprintf("fails with %q", messages)
}

func bulkAgrees(p schedule.Predicate, c *schedule.Cluster, pod *corev1.Pod) error {
	filter, err := p.Prepare(c, pod)
	bulk, ok := filter.(schedule.BulkFilter)
	if err != nil || !ok {
		return err
	}
	kept := c.NodeSet()
	bulk.Narrow(kept)
	for _, node := range c.Nodes() {
		if v := verdict(filter, node); kept.Has(node) && v != passes {
			return fmt.Errorf("node %s is kept, though it %s", node.Name(), v)
		} else if !kept.Has(node) && v == passes {
			return fmt.Errorf("node %s is dropped, though it passes", node.Name())
		}
	}
	return nil
}

// updatesAgree drives an updatable filter as preemption does: it asks only about the node that changed.
func updatesAgree(p schedule.Predicate, c *schedule.Cluster, pod *corev1.Pod) error {
	for _, other := range running(c) {
		trial := c.Fork()
		filter, err := p.Prepare(trial, pod)
		updatable, ok := filter.(schedule.UpdatableFilter)
		if err != nil || !ok {
			return err
		}
		agrees := func(method string, tell func(*corev1.Pod, schedule.Node)) error {
			node, _ := trial.Node(other.Spec.NodeName)
			tell(other, node)
			fresh, err := p.Prepare(trial, pod)
			if told, want := verdict(filter, node), verdict(fresh, node); err == nil && told != want {
				return fmt.Errorf("after %s(%s) node %s %s, but prepared afresh it %s", method, nameOf(other), node.Name(), told, want)
			}
			return err
		}
		lift(trial, other)
		if err := agrees("PodRemoved", updatable.PodRemoved); err != nil {
			return err
		}
		if err := trial.Add(other); err != nil {
			return err
		}
		if err := agrees("PodAdded", updatable.PodAdded); err != nil {
			return err
		}
	}
	return nil
}

func unresolvableHolds(p schedule.Predicate, c *schedule.Cluster, pod *corev1.Pod) error {
	filter, err := p.Prepare(c, pod)
	if err != nil || filter == nil {
		return err
	}
	for _, node := range c.Nodes() {
		if !slices.ContainsFunc(filter.Check(node), func(r schedule.Reason) bool { return r.Unresolvable }) {
			continue
		}
		emptied := without(c, node.Pods()...)
		after, err := p.Prepare(emptied, pod)
		if err != nil {
			return err
		}
		if node, _ := emptied.Node(node.Name()); verdict(after, node) == passes {
			return fmt.Errorf("node %s passes once its pods are gone", node.Name())
		}
	}
	return nil
}

func preemptsSoundly(s *schedule.Scheduler, c *schedule.Cluster, pod *corev1.Pod) error {
	d, err := s.Schedule(c, pod)
	if err != nil || d.Outcome != schedule.Preempts {
		return err
	}
	if feasible, err := s.Feasible(c, pod); err != nil || len(feasible) > 0 {
		return cmp.Or(err, fmt.Errorf("it preempts although it fits on %v", feasible))
	}
	if fits, err := s.Fits(without(c, d.Victims...), pod, d.Node); err != nil || !fits {
		return cmp.Or(err, fmt.Errorf("it does not fit on %s once its victims are gone", d.Node))
	}
	for i, victim := range d.Victims {
		if victim.Spec.NodeName != d.Node || priority.Of(victim) >= priority.Of(pod) {
			return fmt.Errorf("its victim %s is not a pod of lower priority on %s", nameOf(victim), d.Node)
		}
		others := slices.Concat(d.Victims[:i], d.Victims[i+1:])
		if fits, err := s.Fits(without(c, others...), pod, d.Node); err != nil || fits {
			return cmp.Or(err, fmt.Errorf("its victim %s could be spared", nameOf(victim)))
		}
	}
	return nil
}

func running(c *schedule.Cluster) (pods []*corev1.Pod) {
	for _, node := range c.Nodes() {
		pods = append(pods, node.Pods()...)
	}
	return pods
}

func without(c *schedule.Cluster, pods ...*corev1.Pod) *schedule.Cluster {
	c = c.Fork()
	for _, pod := range pods {
		lift(c, pod)
	}
	return c
}

// lift takes a pod off its node as preemption does, which frees none of its devices.
func lift(c *schedule.Cluster, pod *corev1.Pod) {
	var held []runtime.Object
	for key := range claims.Keys(pod) {
		if claim := c.Get(kube.ResourceClaim.Name, key.Namespace, key.Name); claim != nil {
			held = append(held, claim)
		}
	}
	c.Remove(pod)
	_ = c.Add(held...) // the cluster has taken them before
}

func reversed[T any](values []T) []T {
	values = slices.Clone(values)
	slices.Reverse(values)
	return values
}
