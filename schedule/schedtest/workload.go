package schedtest

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/choice"
	"github.com/podfit/podfit/taints"
)

// A Workload is some pods of yours and the clusters to try them on. Each of its assertions adds the pods to many such clusters,
// schedules the whole queue under one of several draws of Kubernetes' lots, and looks at the result. It logs in how many runs it
// was put to the test and what those rest on, and fails if there were none.
type Workload struct {
	// Objects are pods or their controllers, as written, with whatever else they need, such as a PriorityClass.
	Objects []runtime.Object
	// Clusters generates the surroundings: usually SpaceOf(cluster...).Around(cluster...).
	// The default is Space{}.Scenarios().
	Clusters Generator[Scenario]
	// Scheduler places the pods. The default is the cluster's, or kube-scheduler's default profile.
	Scheduler *schedule.Scheduler
	// Options set the seed and the number of runs.
	Options []Option
}

// Check asserts a property of your own. It is given the cluster after scheduling,
// in the documented draw, and the decision on each of the workload's pods.
func (w Workload) Check(t TB, property func(*schedule.Cluster, []*schedule.Decision) error) {
	t.Helper()
	w.assert(t, expectation{says: "keeps the property", widen: withRoom, undrawn: true, judge: func(tr *trial) (bool, error) {
		return len(tr.placed()) > 0, property(tr.cluster, tr.decisions)
	}})
}

// AlwaysSchedules asserts that every pod gets a node.
func (w Workload) AlwaysSchedules(t TB) {
	t.Helper()
	w.assert(t, schedules())
}

// OnlyOn asserts that no pod goes, or could with a different draw among tied nodes,
// to a node whose labels do not match selector: "dedicated=db", "zone in (a, b)".
func (w Workload) OnlyOn(t TB, selector string) {
	t.Helper()
	w.assert(t, onlyOn(parseLabels(t, selector)))
}

// NeverBeside asserts that no pod shares a domain of topologyKey with another pod
// that matches selector, in any namespace, whichever of them came first.
func (w Workload) NeverBeside(t TB, selector, topologyKey string) {
	t.Helper()
	w.assert(t, neverBeside(parseLabels(t, selector), topologyKey))
}

// SpreadOver asserts that the pods occupy at least n domains of topologyKey.
// Where some stay Pending, the rest must have a domain each, up to n.
func (w Workload) SpreadOver(t TB, n int, topologyKey string) {
	t.Helper()
	w.assert(t, spreadOver(n, topologyKey))
}

// NeverPreemptedBy asserts that rivals, which are pods or their controllers, never evict the
// workload's pods, even when they arrive later and are scaled up until the cluster is full.
func (w Workload) NeverPreemptedBy(t TB, rivals ...runtime.Object) {
	t.Helper()
	w.assert(t, neverPreemptedBy(rivals))
}

// SurvivesAnySingleFailure asserts that every pod gets a node, and still has one after the loss of any one node or, if there
// are several, of any one zone. A bare pod stands for its own replacement. Controllers must pass podfit check's losses too.
func (w Workload) SurvivesAnySingleFailure(t TB) {
	t.Helper()
	w.assert(t, survivesAnySingleFailure())
}

// Survives asserts that every pod gets a node, and still has one after each step of a sequence of disruptions.
func (w Workload) Survives(t TB, disruptions Generator[[]Disruption]) {
	t.Helper()
	w.assert(t, survivesEvents(), disruptions)
}

// RolloutEnds asserts that every pod gets a node, and that a restart of each Deployment, StatefulSet and DaemonSet ends, as in podfit check.
func (w Workload) RolloutEnds(t TB) {
	t.Helper()
	w.assert(t, passesCheck(advise.Rollout))
}

// DrainEnds asserts that every pod gets a node, and that none holds up the drain of that node for ever, as in podfit check.
func (w Workload) DrainEnds(t TB) {
	t.Helper()
	w.assert(t, passesCheck(advise.Drain))
}

// KeepsReady asserts that at least n replicas are ready at every moment of a sequence of disruptions, such as
// Space.Disruptions(4, LoseNode, Drain, Rollout). They are played in the simulator, each to its end, and a node that is lost or drained then comes back.
func (w Workload) KeepsReady(t TB, n int, disruptions Generator[[]Disruption]) {
	t.Helper()
	w.assert(t, keepsReady(n), disruptions)
}

// LeavesTainted asserts that each pod is deleted at most so long after its node gets a taint, which is written as for kubectl.
func (w Workload) LeavesTainted(t TB, taint string, within time.Duration) {
	t.Helper()
	w.assert(t, leavesTainted(parse(t, "taint", taint, taints.Parse), within))
}

// assert tries an expectation, with the events of one generator if it needs any.
func (w Workload) assert(t TB, e expectation, events ...Generator[[]Disruption]) {
	t.Helper()
	if len(events) > 0 && events[0].draw == nil {
		t.Fatalf("nothing to try: this needs a generator from Space.Disruptions")
		return
	}
	clusters := w.Clusters
	if clusters.draw == nil {
		clusters = Space{}.Scenarios()
	}
	given, draw := slices.Concat(w.Objects, e.rivals), clusters.draw
	s, under := settingsOf(w.Options), &subject{objects: w.Objects, scheduler: w.Scheduler, anyProfile: w.Scheduler != nil}
	var quick func(Scenario, int) (*trial, error)
	if e.quick && clusters.generated != nil {
		given, draw = Scenario{Objects: clusters.around}.with(given...).Objects, clusters.generated
		quick = under.quickly(given)
	}
	stories := Generator[story]{draw: func(source *choice.Source) (s story) {
		source.Maybe(100, func() { s.Scenario = draw(source) }) // enclosed, so that shrinking it leaves the other choices in place
		s.given = given
		for _, g := range events {
			s.events = g.draw(source)
		}
		if !e.undrawn {
			s.draw = source.Intn(acts.DefaultDraws)
		}
		return s
	}}
	c := &count{name: e.says, widen: e.widen, applies: true}
	if forAll(t, stories, func(s story) (err error) {
		var tested bool
		if quick != nil {
			var tr *trial
			if tr, err = quick(s.Scenario, s.draw); err == nil {
				tested, err = e.judge(tr)
			}
		}
		if quick == nil || err != nil {
			tested, err = under.try(e, s.joined())
		}
		if tested {
			c.tested++
		}
		return err
	}, s) {
		conclude(t, "the workload", s.runs, under.caveats, c)
	} else {
		tellCaveats(t, under.caveats)
	}
}

func parseLabels(t TB, text string) labels.Selector {
	t.Helper()
	selector, err := labels.Parse(text)
	if err != nil {
		t.Fatalf("selector %q: %v", text, err)
		return labels.Nothing()
	}
	return selector
}
