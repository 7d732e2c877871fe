package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// The laws in this file hold for predicates and scorers alike: an answer depends on the question, and on nothing else.

// An asker prepares a rule for a pod and some nodes, and returns what words its answer for each.
type asker func(c *schedule.Cluster, pod *corev1.Pod, nodes []string) (func(schedule.Node) string, error)

// answers holds what a rule says of each node, by name.
type answers map[string]string

func (ask asker) all(c *schedule.Cluster, pod *corev1.Pod, nodes []string) (answers, error) {
	answer, err := ask(c, pod, nodes)
	if err != nil {
		return nil, err
	}
	return answersOf(answer, c, nodes), nil
}

func answersOf(answer func(schedule.Node) string, c *schedule.Cluster, nodes []string) answers {
	all := answers{}
	for _, name := range nodes {
		node, _ := c.Node(name)
		all[name] = answer(node)
	}
	return all
}

// differ words the first node on which later answers are not these.
func (first answers) differ(later answers, when string) error {
	for _, node := range slices.Sorted(maps.Keys(first)) {
		if first[node] != later[node] {
			return fmt.Errorf("node %s %s at first, but %s %s", node, first[node], later[node], when)
		}
	}
	return nil
}

func (ask asker) agrees(first answers, c *schedule.Cluster, pod *corev1.Pod, nodes []string, when string) error {
	later, err := ask.all(c, pod, nodes)
	return cmp.Or(err, first.differ(later, when))
}

func (ask asker) laws() []law {
	return []law{
		{"is deterministic", "have nodes that the pods fit", ask.deterministic},
		{"remembers nothing by name", withRunningPods, ask.forgetsNames},
		{"is consistent as pods come and go", withRunningPods, ask.restores},
		{"answers several questions at once", "have several pods, by Space.MaxPending", ask.interleaves},
	}
}

func (ask asker) deterministic(at situation) (proof, error) {
	first, err := ask.all(at.c, at.pod, at.nodes)
	if err != nil {
		return untested, err
	}
	mirror, err := schedule.NewCluster(reversed(at.c.Objects())...)
	if err != nil {
		return untested, err
	}
	return testedIf(len(first) > 0), cmp.Or(
		ask.agrees(first, at.c, at.pod, reversed(at.nodes), "when asked again, last node first"),
		ask.agrees(first, mirror, at.pod, at.nodes, "with the objects added in reverse"),
	)
}

func (ask asker) restores(at situation) (proof, error) {
	first, err := ask.all(at.c, at.pod, at.nodes)
	c, others := at.c.Fork(), running(at.c)
	for i := 0; i < len(others) && err == nil; i++ {
		lift(c, others[i])
		if _, err = ask.all(c, at.pod, at.nodes); err == nil {
			err = cmp.Or(c.Add(others[i]), ask.agrees(first, c, at.pod, at.nodes, "after "+nameOf(others[i])+" left and came back"))
		}
	}
	return testedIf(len(first) > 0 && len(others) > 0), err
}

// interleaves puts other questions between a Prepare and its answers, as other goroutines would.
func (ask asker) interleaves(at situation) (proof, error) {
	first, err := ask.all(at.c, at.pod, at.nodes)
	for i := 0; i < len(at.rivals) && err == nil; i++ {
		var answer func(schedule.Node) string
		if answer, err = ask(at.c, at.pod, at.nodes); err == nil {
			_, _ = ask.all(without(at.c, running(at.c)[:min(i, len(running(at.c)))]...), at.rivals[i], nil) // the other pod's own errors are not this one's
			err = first.differ(answersOf(answer, at.c, at.nodes), "once it has been prepared for "+nameOf(at.rivals[i])+" too")
		}
	}
	return testedIf(len(first) > 0 && len(at.rivals) > 0), err
}

// concurrently asks from several goroutines, which also lets the race detector see the rule.
func (ask asker) concurrently(at situation) (proof, error) {
	first, err := ask.all(at.c, at.pod, at.nodes)
	if err != nil {
		return untested, err
	}
	errs := make([]error, 2+len(at.rivals))
	var askers sync.WaitGroup
	for i := range errs {
		askers.Go(func() {
			errs[i] = recovered(func() error {
				if i >= 2 {
					_, _ = ask.all(at.c, at.rivals[i-2], nil)
					return nil
				}
				return ask.agrees(first, at.c, at.pod, at.nodes, "when asked from several goroutines")
			})
		})
	}
	askers.Wait()
	return testedIf(len(first) > 0), cmp.Or(errs...)
}

// aliases makes names that no rule has met.
var aliases atomic.Int64

// forgetsNames asks two questions under the same names, and compares the second answer with that under new names. A
// rule may go by names, as one that shards does, so a difference counts only if it shows under many names.
func (ask asker) forgetsNames(at situation) (proof, error) {
	const confirmations = 24
	second := at
	second.c = without(at.c, running(at.c)...)
	changes := map[string]situation{"without the running pods": second}
	if len(at.rivals) > 0 {
		second = at
		second.pod = at.rivals[0].DeepCopy()
		second.pod.Namespace, second.pod.Name, second.nodes = at.pod.Namespace, at.pod.Name, nil
		changes["for a pod of the same name that is like "+nameOf(at.rivals[0])] = second
	}
	for _, change := range slices.Sorted(maps.Keys(changes)) {
		var fresh answers
		var stale error
		for i := range confirmations {
			again, err := ask.underAliases(changes[change])
			late, failure := ask.underAliases(at, changes[change])
			if stale = nil; err != nil || failure != nil || i > 0 && !maps.Equal(again, fresh) {
				break
			}
			if fresh, stale = again, again.differ(late, "if it was first asked about the scenario as it is"); stale == nil {
				break
			}
		}
		if stale != nil {
			return tested, fmt.Errorf("%s, %w", change, stale)
		}
	}
	return testedIf(len(at.nodes) > 0 && len(running(at.c))+len(at.rivals) > 0), nil
}

// underAliases gives the pod and the nodes new names, asks in each situation in turn, and returns the last answers.
func (ask asker) underAliases(situations ...situation) (last answers, _ error) {
	prefix := fmt.Sprintf("x%d-", aliases.Add(1))
	for _, at := range situations {
		objects := at.c.Objects()
		for i, obj := range objects {
			if node, ok := obj.(*corev1.Node); ok {
				node = new(*node)
				node.Name, objects[i] = prefix+node.Name, node
			} else if pod, ok := obj.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
				pod = new(*pod)
				pod.Spec.NodeName, objects[i] = prefix+pod.Spec.NodeName, pod
			}
		}
		c, err := schedule.NewCluster(objects...)
		if err != nil {
			return nil, err
		}
		pod := new(*at.pod)
		pod.Name, pod.UID = prefix+pod.Name, kube.UID(prefix)
		answer, err := ask(c, pod, nil)
		if err != nil {
			return nil, err
		}
		last = answers{}
		for _, node := range c.Nodes() {
			last[strings.TrimPrefix(node.Name(), prefix)] = answer(node)
		}
	}
	return last, nil
}

// concurrentRuns is how many scenarios are asked about from several goroutines. They come last, since a race can end the process.
const concurrentRuns = 20

// check holds the rule to the laws of this file and to its own. The first of those is that it shows something at all.
func (ask asker) check(t TB, rule string, scenarios Generator[Scenario], s settings, nodesOf func(*schedule.Cluster, *corev1.Pod) []string, caveats *[]string, own ...law) {
	t.Helper()
	counts, kept := checkLaws(t, rule, scenarios, s, nodesOf, slices.Concat(own[:1], ask.laws(), own[1:])...)
	if !kept {
		tellCaveats(t, *caveats)
		return
	}
	conclude(t, rule, s.runs, *caveats, counts...)
	s.runs = min(s.runs, concurrentRuns)
	checkLaws(t, rule, scenarios, s, nodesOf, law{name: "answers several questions at once", holds: ask.concurrently})
}

func abilitiesOf(prepared any) schedule.Abilities {
	if able, ok := prepared.(schedule.Able); ok {
		return able.Abilities()
	}
	return schedule.Abilities{}
}

// mostCaveats bounds those that are kept, since they may differ in every run.
const mostCaveats = 20

func addCaveats(kept *[]string, more ...string) {
	for _, caveat := range more {
		if len(*kept) < mostCaveats {
			*kept = appendNew(*kept, caveat)
		} else if !slices.Contains(*kept, caveat) {
			*kept = appendNew(*kept, "and more that are not listed")
		}
	}
}
