package schedule_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/schedtest"
)

func TestAPreferenceNeverChangesFeasibility(t *testing.T) {
	t.Parallel()
	without := func(p *corev1.Pod) *corev1.Pod {
		p = p.DeepCopy()
		a := cmp.Or(p.Spec.Affinity, &corev1.Affinity{})
		nodes := cmp.Or(a.NodeAffinity, &corev1.NodeAffinity{})
		near, away := cmp.Or(a.PodAffinity, &corev1.PodAffinity{}), cmp.Or(a.PodAntiAffinity, &corev1.PodAntiAffinity{})
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = nil
		near.PreferredDuringSchedulingIgnoredDuringExecution, away.PreferredDuringSchedulingIgnoredDuringExecution = nil, nil
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: nodes, PodAffinity: near, PodAntiAffinity: away}
		p.Spec.TopologySpreadConstraints = slices.DeleteFunc(p.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == corev1.ScheduleAnyway
		})
		return p
	}
	space := schedtest.Space{Features: schedtest.NodeAffinity | schedtest.PodAffinity | schedtest.Spread | schedtest.Taints, MaxPodsPerNode: 2}
	forAll(t, 100, space.Scenarios(), func(s schedtest.Scenario, _ uint64) string {
		full, bare := cluster(s.Objects...), cluster()
		for _, o := range s.Objects {
			switch typed := o.(type) {
			case *corev1.Pod:
				o = without(typed)
			case *corev1.Node:
				typed = typed.DeepCopy()
				typed.Spec.Taints = slices.DeleteFunc(typed.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
				o = typed
			}
			if err := bare.Add(o); err != nil {
				return err.Error()
			}
		}
		found := ""
		for _, p := range s.Pending {
			found += difference(p.Name, fixture.Must(standard.Feasible(bare, without(p))), fixture.Must(standard.Feasible(full, p)))
		}
		return found
	})
}

// underTaints tries a property of the verdicts on a pod before and after it gets one more toleration, under the taint rule alone.
func underTaints(t *testing.T, holds func(nodes []schedule.Node, before, after []schedule.Verdict) bool) {
	t.Parallel()
	rule, space := schedule.TaintToleration{}, schedtest.Space{Features: schedtest.Taints, MaxPodsPerNode: -1, MaxPending: 1}
	s := fixture.Must(schedule.New(schedule.Profile{Predicates: []schedule.Predicate{rule}, Scorers: []schedule.Weighted{{Scorer: rule.Scorer(), Weight: 1}}}))
	forAll(t, 150, space.Scenarios(), func(scenario schedtest.Scenario, seed uint64) string {
		c, p := cluster(scenario.Objects...), scenario.Pending[0]
		tolerant, further := p.DeepCopy(), space.Tolerations().FromSeed(int64(seed/2))
		if tolerant.Spec.Tolerations = append(tolerant.Spec.Tolerations, further); seed%2 == 0 {
			slices.Reverse(tolerant.Spec.Tolerations)
		}
		if !holds(c.Nodes(), fixture.Must(s.Explain(c, p)).Nodes, fixture.Must(s.Explain(c, tolerant)).Nodes) {
			return fmt.Sprintf("with %+v", further)
		}
		return ""
	})
}

func TestAFurtherTolerationNeverRemovesANode(t *testing.T) {
	underTaints(t, func(nodes []schedule.Node, before, after []schedule.Verdict) bool {
		for i := range nodes {
			if before[i].Feasible && !after[i].Feasible {
				return false
			}
		}
		return true
	})
}

func TestATolerationNeverRanksATaintedNodeAboveACleanOne(t *testing.T) {
	underTaints(t, func(nodes []schedule.Node, _, after []schedule.Verdict) bool {
		for i, n := range nodes {
			if len(n.Object().Spec.Taints) == 0 && slices.ContainsFunc(after, func(v schedule.Verdict) bool { return v.Total > after[i].Total }) {
				return false
			}
		}
		return true
	})
}

// ofPreemptions tries a property of the decisions, on crowded clusters, that evict someone.
func ofPreemptions(t *testing.T, holds func(c *schedule.Cluster, d *schedule.Decision) bool) {
	t.Parallel()
	space := schedtest.Space{
		Features: crowding | schedtest.Ports | schedtest.PodAffinity | schedtest.Spread,
		MaxNodes: 3, MinPodsPerNode: 3, MaxPodsPerNode: 6, MinPending: 8,
	}
	seen := 0
	forAll(t, 80, space.Scenarios(), func(s schedtest.Scenario, seed uint64) string {
		c := clusterAt(newDice(seed).version(), s.Objects...)
		for _, p := range s.Pending {
			if d := fixture.Must(standard.Schedule(c, p)); len(d.Victims) > 0 {
				if seen++; !holds(c, d) {
					return fmt.Sprintf("%s in %v: %s", p.Name, c.Version(), gist(d))
				}
			}
		}
		return ""
	})
	if seen < 50 && !t.Failed() {
		t.Errorf("only %d decisions evicted anyone", seen)
	}
}

func TestPreemptionIsTheLastResort(t *testing.T) {
	ofPreemptions(t, func(c *schedule.Cluster, d *schedule.Decision) bool {
		return !slices.ContainsFunc(c.Nodes(), func(n schedule.Node) bool { return fixture.Must(standard.Fits(c, d.Pod, n.Name())) })
	})
}

func TestVictimsHaveALowerPriority(t *testing.T) {
	ofPreemptions(t, func(_ *schedule.Cluster, d *schedule.Decision) bool {
		return !slices.ContainsFunc(d.Victims, func(p *corev1.Pod) bool { return priority.Of(p) >= priority.Of(d.Pod) })
	})
}

func TestVictimsAreOnTheChosenNode(t *testing.T) {
	ofPreemptions(t, func(_ *schedule.Cluster, d *schedule.Decision) bool {
		return d.Outcome == schedule.Preempts && !slices.ContainsFunc(d.Victims, func(p *corev1.Pod) bool { return p.Spec.NodeName != d.Node })
	})
}

func fitsWithout(c *schedule.Cluster, d *schedule.Decision, victims []*corev1.Pod) bool {
	fork := c.Fork()
	for _, victim := range victims {
		fork.Remove(victim)
	}
	return fixture.Must(standard.Fits(fork, d.Pod, d.Node))
}

// sharesAHostPort names the first of upstream's quirks: a node's ports are a set, so preemption
// thinks a port is free once one of its holders is gone. TestUpstreamQuirks shows each quirk.
func sharesAHostPort(c *schedule.Cluster, d *schedule.Decision) bool {
	n, _ := c.Node(d.Node)
	minor, held := c.Version().Minor(), map[reference.HostPort]bool{}
	for _, p := range n.Pods() {
		for _, port := range reference.HostPorts(p, minor) {
			if held[port] {
				return len(reference.HostPorts(d.Pod, minor)) > 0
			}
			held[port] = true
		}
	}
	return false
}

// miscountsSpread names the second: taking a pod away lowers a spread count that it was
// never part of, if the pod is terminating or the selector is empty.
func miscountsSpread(d *schedule.Decision) bool {
	return slices.ContainsFunc(d.Pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		empty := c.LabelSelector != nil && len(c.LabelSelector.MatchLabels)+len(c.LabelSelector.MatchExpressions) == 0
		return c.WhenUnsatisfiable == corev1.DoNotSchedule &&
			(empty || slices.ContainsFunc(d.Victims, func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil }))
	})
}

func TestThePodFitsOnceItsVictimsAreGone(t *testing.T) {
	ofPreemptions(t, func(c *schedule.Cluster, d *schedule.Decision) bool {
		return fitsWithout(c, d, d.Victims) || sharesAHostPort(c, d) || miscountsSpread(d)
	})
}

func TestNoSingleVictimCouldBeSpared(t *testing.T) {
	ofPreemptions(t, func(c *schedule.Cluster, d *schedule.Decision) bool {
		for i := range d.Victims {
			if fitsWithout(c, d, slices.Delete(slices.Clone(d.Victims), i, i+1)) {
				return miscountsSpread(d)
			}
		}
		return true
	})
}

func TestAPodWithPolicyNeverEvictsNoOne(t *testing.T) {
	ofPreemptions(t, func(c *schedule.Cluster, d *schedule.Decision) bool {
		patient := d.Pod.DeepCopy()
		patient.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		return gist(explain(c, patient)) == "Pending"
	})
}

func TestUpstreamQuirks(t *testing.T) {
	web := labelled("app: web")
	for name, tc := range map[string]struct {
		residents objects
		pod       *corev1.Pod
	}{
		"a shared host port": {
			objects{pod("stays", on("a"), rank(9), hostPort(80)), pod("goes", on("a"), hostPort(80))},
			pod("new", rank(5), hostPort(80)),
		},
		"a terminating pod under a spread constraint": {
			objects{pod("stays", on("a"), rank(9), web), pod("goes", on("a"), web, terminating)},
			pod("new", rank(5), web, spreads("web", "minDomains: 2")),
		},
	} {
		c := cluster(append(tc.residents, node("a", inZone("z1")))...)
		d := explain(c, tc.pod)
		fixture.Equal(t, name, gist(d), "Preempts a goes")
		fixture.Equal(t, name+": the pod then fits", fitsWithout(c, d, d.Victims), false)
		fixture.Equal(t, name+": the exception is named", sharesAHostPort(c, d) != miscountsSpread(d), true)
	}
}
