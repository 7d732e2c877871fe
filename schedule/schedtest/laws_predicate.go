package schedtest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

// CheckPredicate asserts, for each pending pod of each scenario, the laws that the scheduler relies on. docs/testing.md
// lists them: above all, that the predicate's shortcuts give the answers of one that is prepared afresh for each question.
//
// It logs in how many runs each law was put to the test, and fails if one never was. So choose scenarios that have what
// the predicate looks at. It makes the preemptions and nominations that it needs from their running pods.
func CheckPredicate(t TB, p schedule.Predicate, scenarios Generator[Scenario], options ...Option) {
	t.Helper()
	if _, err := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{p}}); err != nil {
		t.Fatalf("%v", err)
		return
	}
	l := &predicateLaws{p: p}
	asker(l.ask).check(t, p.Name(), scenarios, settingsOf(options), nil, &l.caveats,
		law{"refuses some nodes", withVocabulary, l.refuses},
		law{"passes some nodes", withVocabulary, l.passes},
		law{"Narrow agrees with Check", withVocabulary, l.bulkAgrees},
		law{"its updates agree with a fresh filter", withRunningPods, l.updatesAgree},
		law{"no eviction cures an unresolvable reason", withRunningPods, l.unresolvableHolds},
		law{"Check agrees with its abilities", withRunningPods, l.abilitiesHold},
		law{"its remedies cure", withVocabulary, l.remediesCure},
		law{"counts nominated pods", withRunningPods, l.countsNominees},
		law{"keeps the preemption invariants", withRunningPods, l.preempts},
	)
}

type predicateLaws struct {
	p       schedule.Predicate
	caveats []string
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

func (l *predicateLaws) ask(c *schedule.Cluster, pod *corev1.Pod, _ []string) (func(schedule.Node) string, error) {
	filter, err := l.p.Prepare(c, pod)
	return func(node schedule.Node) string { return verdict(filter, node) }, err
}

// now returns the verdicts of a filter that is prepared for this very state.
func (l *predicateLaws) now(c *schedule.Cluster, pod *corev1.Pod) (answers, error) {
	return asker(l.ask).all(c, pod, namesOf(c.Nodes()))
}

func (l *predicateLaws) refuses(at situation) (proof, error) {
	filter, err := l.p.Prepare(at.c, at.pod)
	if err != nil {
		return untested, err
	}
	refused := slices.DeleteFunc(at.c.Nodes(), func(node schedule.Node) bool { return verdict(filter, node) == passes })
	addCaveats(&l.caveats, abilitiesOf(filter).Caveats...)
	return testedIf(len(refused) > 0), nil
}

func (l *predicateLaws) passes(at situation) (proof, error) {
	all, err := l.now(at.c, at.pod)
	return testedIf(slices.Contains(slices.Collect(maps.Values(all)), passes)), err
}

func (l *predicateLaws) bulkAgrees(at situation) (proof, error) {
	filter, err := l.p.Prepare(at.c, at.pod)
	bulk, ok := filter.(schedule.BulkFilter)
	if err != nil || !ok {
		return inapplicable, err
	}
	for skipped := range min(2, len(at.nodes)) { // it may be given what other filters have left
		nodes, kept := at.c.Nodes(), at.c.NodeSet()
		for _, node := range nodes[:skipped] {
			kept.Remove(node)
		}
		bulk.Narrow(kept)
		for _, node := range nodes[skipped:] {
			if v := verdict(filter, node); kept.Has(node) && v != passes {
				return tested, fmt.Errorf("node %s is kept, though it %s", node.Name(), v)
			} else if !kept.Has(node) && v == passes {
				return tested, fmt.Errorf("node %s is dropped, though it passes", node.Name())
			}
		}
	}
	return testedIf(len(at.nodes) > 0), nil
}

// updatesAgree drives an updatable filter as preemption does: the cluster that it was prepared on stays as
// it is, a node's pods go one after another and come back, and it is asked only about that node.
func (l *predicateLaws) updatesAgree(at situation) (proof, error) {
	filter, err := l.p.Prepare(at.c, at.pod)
	updatable, ok := filter.(schedule.UpdatableFilter)
	if err != nil || !ok {
		return inapplicable, err
	} else if upstreamSlips(at.c, at.pod) {
		return untested, nil
	}
	trial := at.c.Fork()
	for _, node := range at.c.Nodes() {
		var told []string
		for i, other := range slices.Concat(node.Pods(), node.Pods()) {
			method, tell := "PodRemoved", updatable.PodRemoved
			if i < len(node.Pods()) {
				lift(trial, other)
			} else if method, tell = "PodAdded", updatable.PodAdded; trial.Add(other) != nil {
				break
			}
			now, _ := trial.Node(node.Name())
			tell(other, now)
			told = append(told, method+"("+nameOf(other)+")")
			fresh, err := l.p.Prepare(trial, at.pod)
			if got, want := verdict(filter, now), verdict(fresh, now); err == nil && got != want {
				return tested, fmt.Errorf("after %s node %s %s, but prepared afresh it %s", strings.Join(told, " and "), node.Name(), got, want)
			}
		}
	}
	return testedIf(len(running(at.c)) > 0), nil
}

func (l *predicateLaws) unresolvableHolds(at situation) (p proof, _ error) {
	filter, err := l.p.Prepare(at.c, at.pod)
	if err != nil || filter == nil {
		return p, err
	}
	for _, node := range at.c.Nodes() {
		if !slices.ContainsFunc(filter.Check(node), func(r schedule.Reason) bool { return r.Unresolvable }) {
			continue
		}
		after, err := l.now(without(at.c, node.Pods()...), at.pod)
		if p = max(p, testedIf(len(node.Pods()) > 0)); err != nil {
			return p, err
		} else if after[node.Name()] == passes {
			return p, fmt.Errorf("node %s passes once its pods are gone", node.Name())
		}
	}
	return p, nil
}

func (l *predicateLaws) abilitiesHold(at situation) (p proof, _ error) {
	emptied := without(at.c, running(at.c)...)
	for _, move := range []struct {
		from, to *schedule.Cluster
		change   schedule.Change
		words    string
	}{{at.c, emptied, schedule.PodRemoved, "are removed"}, {emptied, at.c, schedule.PodPlaced, "are placed"}} {
		filter, err := l.p.Prepare(move.from, at.pod)
		if _, able := filter.(schedule.Able); err != nil || !able {
			continue
		}
		can, before := abilitiesOf(filter), answersOf(func(n schedule.Node) string { return verdict(filter, n) }, move.from, at.nodes)
		after, err := l.now(move.to, at.pod)
		if p = testedIf(len(running(at.c)) > 0); err != nil {
			return p, err
		}
		for _, node := range move.from.Nodes() {
			name := node.Name()
			switch passed, cured := before[name] == passes, before[name] != passes && after[name] == passes; {
			case passed && can.Refusal != nil:
				return p, fmt.Errorf("it has a Refusal, but node %s passes", name)
			case passed && can.Pinned != nil && !slices.Contains(can.Pinned, name):
				return p, fmt.Errorf("it has Pinned the pod to %v, but node %s passes", can.Pinned, name)
			case can.IgnoresPods && l.heedsOwnPods(at, node.Name()):
				return p, fmt.Errorf("it says IgnoresPods, but its verdict on node %s changes when the pods there are removed", name)
			case cured && can.RetryOn != 0 && can.RetryOn&move.change == 0:
				return p, fmt.Errorf("node %s comes to pass when pods %s, which its RetryOn leaves out", name, move.words)
			case passed:
				if err := reservesSoundly(filter, can, node, at.pod); err != nil {
					return p, err
				}
			}
		}
	}
	return p, nil
}

func (l *predicateLaws) heedsOwnPods(at situation, name string) bool {
	node, _ := at.c.Node(name)
	before, err := l.now(at.c, at.pod)
	after, failure := l.now(without(at.c, node.Pods()...), at.pod)
	return err == nil && failure == nil && (before[name] == passes) != (after[name] == passes)
}

// reservesSoundly holds Reserve and Allocate to telling what the pod would take, without taking it.
func reservesSoundly(filter schedule.Filter, can schedule.Abilities, node schedule.Node, pod *corev1.Pod) error {
	if can.Reserve != nil {
		bindings := can.Reserve(node)
		if slices.ContainsFunc(bindings, func(b schedule.Binding) bool { return b.Claim == nil || b.Claim.Namespace != pod.Namespace }) {
			return fmt.Errorf("on node %s Reserve binds what is no claim of the pod's namespace", node.Name())
		}
		if !reflect.DeepEqual(bindings, can.Reserve(node)) {
			return fmt.Errorf("on node %s Reserve answers otherwise the second time", node.Name())
		}
	}
	if can.Allocate != nil {
		if first := can.Allocate(node); !reflect.DeepEqual(first, can.Allocate(node)) {
			return fmt.Errorf("on node %s Allocate answers otherwise the second time", node.Name())
		}
	}
	if v := verdict(filter, node); v != passes {
		return fmt.Errorf("node %s %s once the pod's share has been asked for", node.Name(), v)
	}
	return nil
}

func (l *predicateLaws) remediesCure(at situation) (p proof, _ error) {
	filter, err := l.p.Prepare(at.c, at.pod)
	if err != nil || filter == nil {
		return p, err
	}
	for _, node := range at.c.Nodes() {
		for _, reason := range filter.Check(node) {
			cause, curable := reason.Cause.(schedule.Curable)
			if !curable {
				continue
			}
			for _, remedy := range cause.Remedies() {
				c, pod, edited := at.c.Fork(), at.pod.DeepCopy(), node.Object().DeepCopy()
				if remedy.Pod != nil {
					remedy.Pod(&pod.Spec)
				}
				if remedy.Node != nil {
					remedy.Node(edited)
				}
				if err := c.Add(append(slices.Clip(remedy.Objects), edited)...); err != nil {
					return tested, fmt.Errorf("%q cannot be done: %w", remedy.Summary, err)
				}
				after, err := l.p.Prepare(c, pod)
				now, _ := c.Node(node.Name())
				same := func(r schedule.Reason) bool { return r.Message == reason.Message && r.Detail() == reason.Detail() }
				if p = tested; err == nil && after != nil && slices.ContainsFunc(after.Check(now), same) {
					return p, fmt.Errorf("after %q, node %s is still refused for the same reason", remedy.Summary, node.Name())
				}
			}
		}
	}
	return p, nil
}
