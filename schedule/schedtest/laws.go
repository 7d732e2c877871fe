package schedtest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// A situation is one pending pod of a scenario. Its objects are copies, so that the scenario shows any change and the counterexample none.
type situation struct {
	c   *schedule.Cluster
	pod *corev1.Pod
	// nodes names those that the rule may be asked about, and rivals are other pods to ask it about.
	nodes  []string
	rivals []*corev1.Pod
}

// A proof says what a situation has shown of a law.
type proof int

const (
	inapplicable proof = iota // the rule lacks what the law is about
	untested
	tested
)

func testedIf(condition bool) proof {
	if condition {
		return tested
	}
	return untested
}

type law struct {
	name string
	// widen says which scenarios would put it to the test.
	widen string
	holds func(situation) (proof, error)
}

const (
	withRunningPods = "have pods run on the nodes, by Space.MaxPodsPerNode"
	withVocabulary  = "put the labels, taints and sizes that it looks at into the Space, or take them from your objects with SpaceOf, or add them with Map"
)

// checkLaws holds a rule to laws in each situation, and reports whether it kept them. nodesOf may be nil for all nodes.
func checkLaws(t TB, rule string, scenarios Generator[Scenario], s settings, nodesOf func(*schedule.Cluster, *corev1.Pod) []string, laws ...law) ([]*count, bool) {
	t.Helper()
	counts := make([]*count, len(laws))
	for i, l := range laws {
		counts[i] = &count{name: l.name, widen: l.widen, applies: i == 0}
	}
	return counts, forAll(t, scenarios, func(s Scenario) error {
		proofs := make([]proof, len(laws))
		for _, pending := range s.Pending {
			original := Scenario{Objects: s.Objects, Pending: []*corev1.Pod{pending}}.all()
			at, copies, err := situationOf(original, s.Pending, nodesOf)
			if err != nil {
				return err
			}
			var name string
			for i := 0; i < len(laws) && err == nil; i++ {
				var p proof
				p, err = laws[i].holds(at)
				if _, gaveUp := errors.AsType[schedule.SchedulerError](err); gaveUp { // as kube-scheduler would for this pod
					err = nil
					break
				}
				name, proofs[i] = laws[i].name, max(proofs[i], p)
			}
			if changed := unchanged(original, copies); changed != nil {
				name, err = leavesInput, changed
			} else if errors.Is(err, errChangedSet) {
				name = leavesInput
			}
			if err != nil {
				return &breach{rule: name, message: fmt.Sprintf("%s breaks the law %q for %s: %v", rule, name, nameOf(pending), err), pod: pending}
			}
		}
		for i, p := range proofs {
			if counts[i].applies = counts[i].applies || p != inapplicable; p == tested {
				counts[i].tested++
			}
		}
		return nil
	}, s)
}

const leavesInput = "leaves its input alone"

func situationOf(original []runtime.Object, pending []*corev1.Pod, nodesOf func(*schedule.Cluster, *corev1.Pod) []string) (at situation, copies []runtime.Object, err error) {
	for _, object := range original {
		copies = append(copies, object.DeepCopyObject())
	}
	last := len(copies) - 1
	if at.c, err = schedule.NewCluster(copies[:last]...); err != nil {
		return at, nil, err
	}
	at.pod = copies[last].(*corev1.Pod)
	for _, other := range slices.Concat(pending, running(at.c)) {
		if other != original[last] && len(at.rivals) < 3 {
			rival := kube.Unbound(other).DeepCopy()
			rival.Name, at.rivals = "other-"+other.Name, append(at.rivals, rival)
		}
	}
	if at.nodes = namesOf(at.c.Nodes()); nodesOf != nil {
		at.nodes = nodesOf(at.c, at.pod)
	}
	return at, copies, nil
}

func namesOf(nodes []schedule.Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name())
	}
	return names
}

func unchanged(before, after []runtime.Object) error {
	for i := range before {
		if !reflect.DeepEqual(before[i], after[i]) && toYAML(before[i]) != toYAML(after[i]) {
			return fmt.Errorf("it changed %s", kube.KeyOf(before[i]))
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
