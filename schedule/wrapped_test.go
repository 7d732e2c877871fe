package schedule_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/devices"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/schedule/sim"
)

// The wrappers embed nothing of what they wrap, so the scheduler reaches a built-in through its public methods alone.
// They also prepare it on a fork and a copy of the pod, so that it shares nothing with the cycle or another plugin.

type wrappedPredicate struct{ inner schedule.Predicate }

func (w wrappedPredicate) Name() string { return w.inner.Name() }

func (w wrappedPredicate) Prepare(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
	f, err := w.inner.Prepare(c.Fork(), p.DeepCopy())
	if f == nil {
		return nil, err
	}
	wrapped := wrappedFilter{f.(builtinFilter)}
	if updatable, ok := f.(schedule.UpdatableFilter); ok {
		return wrappedUpdatable{wrapped, updatable}, err
	}
	return wrapped, err
}

type builtinFilter interface {
	schedule.BulkFilter
	schedule.Able
}

type wrappedFilter struct{ inner builtinFilter }

func (w wrappedFilter) Check(n schedule.Node) []schedule.Reason { return w.inner.Check(n) }
func (w wrappedFilter) Narrow(nodes schedule.NodeSet)           { w.inner.Narrow(nodes) }
func (w wrappedFilter) Abilities() schedule.Abilities           { return w.inner.Abilities() }

type wrappedUpdatable struct {
	wrappedFilter
	told schedule.UpdatableFilter
}

func (w wrappedUpdatable) PodAdded(p *corev1.Pod, n schedule.Node)   { w.told.PodAdded(p, n) }
func (w wrappedUpdatable) PodRemoved(p *corev1.Pod, n schedule.Node) { w.told.PodRemoved(p, n) }

type wrappedScorer struct{ inner schedule.Scorer }

func (w wrappedScorer) Name() string { return w.inner.Name() }

func (w wrappedScorer) Prepare(c *schedule.Cluster, p *corev1.Pod, nodes schedule.NodeSet) (schedule.Ranking, error) {
	r, err := w.inner.Prepare(c.Fork(), p.DeepCopy(), nodes)
	switch r.(type) {
	case nil:
		return nil, err
	case schedule.BulkRanking:
		return wrappedBulk{wrappedRanking{r}}, err
	case schedule.BoundedRanking:
		return wrappedBounded{wrappedRanking{r}}, err
	}
	return wrappedRanking{r}, err
}

type (
	wrappedRanking struct{ inner schedule.Ranking }
	wrappedBulk    struct{ wrappedRanking }
	wrappedBounded struct{ wrappedRanking }
)

func (w wrappedRanking) Score(n schedule.Node) int64 { return w.inner.Score(n) }

func (w wrappedRanking) Abilities() (none schedule.Abilities) {
	if able, ok := w.inner.(schedule.Able); ok {
		return able.Abilities()
	}
	return none
}

func (w wrappedBulk) Groups() []schedule.NodeSet { return w.inner.(schedule.BulkRanking).Groups() }

func (w wrappedBounded) Bound(n schedule.Node) int64 {
	return w.inner.(schedule.BoundedRanking).Bound(n)
}

// A wrapping puts every plugin of a profile inside something else of the same name.
type wrapping struct {
	predicate func(schedule.Predicate) schedule.Predicate
	scorer    func(schedule.Scorer) schedule.Scorer
}

var ownTypes = wrapping{
	func(p schedule.Predicate) schedule.Predicate { return wrappedPredicate{p} },
	func(s schedule.Scorer) schedule.Scorer { return wrappedScorer{s} },
}

func (w wrapping) scheduler(profiles ...schedule.Profile) *schedule.Scheduler {
	profiles = slices.Clone(profiles)
	for i := range profiles {
		p := &profiles[i]
		p.Predicates, p.Scorers = slices.Clone(p.Predicates), slices.Clone(p.Scorers)
		for j := range p.Predicates {
			p.Predicates[j] = w.predicate(p.Predicates[j])
		}
		for j := range p.Scorers {
			p.Scorers[j].Scorer = w.scorer(p.Scorers[j].Scorer)
		}
	}
	return fixture.Must(schedule.New(profiles...))
}

// differentDecision compares all that two schedulers say of a pod.
func differentDecision(builtin, wrapped *schedule.Scheduler, c *schedule.Cluster, p *corev1.Pod) string {
	return cmp.Or(
		difference("Explain "+p.Name, whole(builtin.Explain(c, p)), whole(wrapped.Explain(c, p))),
		difference("Schedule "+p.Name, whole(builtin.Schedule(c, p)), whole(wrapped.Schedule(c, p))),
	)
}

// whole words a decision, with the objects in it by name.
func whole(d *schedule.Decision, err error) []string {
	if err != nil {
		return []string{err.Error()}
	}
	lines := []string{fmt.Sprintf("%+v", answerOf(d)), d.Message, fmt.Sprint(d.Caveats, d.RetryOn)}
	for _, v := range d.Nodes {
		lines = append(lines, fmt.Sprint(v.Node, v.Scores, v.Total))
		for _, r := range v.Reasons {
			lines = append(lines, fmt.Sprint(r.Predicate, r.Message, r.Unresolvable, r.Uncounted, r.Detail()))
		}
	}
	return lines
}

// history runs a cluster, loses a pod and then a node, and returns the pods after each step and all the events.
func history(options sim.Options, all []runtime.Object) (lines []string) {
	s, err := sim.New(options, all...)
	if err != nil {
		return []string{err.Error()}
	}
	note := func(err error) {
		lines = append(lines, fmt.Sprint(err, s.Advance(10*time.Minute)))
		for _, p := range s.Pods() {
			lines = append(lines, fmt.Sprintln(p.Namespace, p.Name, p.Spec.NodeName, p.Status.Phase))
		}
	}
	note(nil)
	if pods := s.Pods(); len(pods) > 0 {
		note(s.Delete("Pod", pods[0].Namespace, pods[0].Name, metav1.DeleteOptions{}))
	}
	if nodes := s.Cluster().Nodes(); len(nodes) > 0 {
		note(s.FailNode(nodes[0].Name()))
	}
	for _, e := range s.Events() {
		lines = append(lines, fmt.Sprintln(e.LastTimestamp, e.Count, e.InvolvedObject.Name, e.Reason, e.Message))
	}
	return lines
}

// loadCase returns a recording's cluster with its probes waiting, and its profiles.
func loadCase(c harness.Case) (*load.Result, []schedule.Profile) {
	items := slices.Clone(c.Cluster)
	for _, probe := range c.Probes {
		if probe.Want.Outcome != harness.Rejected {
			items = append(items, probe.Pod)
		}
	}
	text := fixture.Must(json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}))
	options := load.Options{Version: fixture.Must(schedule.ParseVersion(c.Kubernetes))}
	loaded := fixture.Must(load.Load([]load.Source{load.Text(c.Name, string(text))}, options))
	var configuration *config.Configuration
	for _, document := range loaded.Documents {
		if found, ok := document.Value.(*config.Configuration); ok {
			configuration = found
		}
	}
	profiles := fixture.Must(config.Profiles(configuration))
	for i := range profiles {
		profiles[i] = devices.Enable(profiles[i])
	}
	return loaded, profiles
}

func TestWrappedPluginsAnswerTheSameOnTheRecordings(t *testing.T) {
	paths := fixture.Must(filepath.Glob("testdata/conformance/*/*.jsonl.gz"))
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+" "+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			asked, simulated := 0, 0
			for recorded, err := range harness.ReadCases(path) {
				if err != nil {
					t.Fatal(err)
				}
				loaded, profiles := loadCase(recorded)
				builtin, wrapped := loaded.Scheduler, ownTypes.scheduler(profiles...)
				// Each pod is asked about with the others waiting, and again once those before it are placed.
				filling := loaded.Cluster.Fork()
				for _, p := range loaded.Cluster.Queue() {
					asked++
					if found := cmp.Or(
						differentDecision(builtin, wrapped, loaded.Cluster, p),
						differentDecision(builtin, wrapped, filling, p),
					); found != "" {
						t.Fatalf("%s: %s", recorded.Name, found)
					}
					if err := filling.Commit(fixture.Must(builtin.Schedule(filling, p))); err != nil {
						t.Fatal(err)
					}
				}
				version := loaded.Cluster.Version()
				want := history(sim.Options{Version: version, Scheduler: builtin}, loaded.Objects())
				got := history(sim.Options{Version: version, Scheduler: wrapped}, loaded.Objects())
				if found := difference("the simulator", want, got); found != "" {
					t.Fatalf("%s: %s", recorded.Name, found)
				}
				if len(want) == 1 {
					t.Errorf("%s: the simulator did not start: %s", recorded.Name, want[0])
				}
				simulated++
			}
			t.Logf("%d pods in %d clusters", asked, simulated)
		})
	}
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
}

// Generated clusters reach what no recording does: the newest versions, and enough nodes for bounds to matter.
func TestWrappedPluginsAnswerTheSameOnGeneratedClusters(t *testing.T) {
	blended := func(s schedule.Scorer) schedule.Scorer { return schedule.Blend(s.Name(), weigh(s, 7)) }
	for name, w := range map[string]wrapping{
		"in types of their own": ownTypes,
		"in All":                {func(p schedule.Predicate) schedule.Predicate { return schedule.All(p.Name(), p) }, blended},
		"in Any":                {func(p schedule.Predicate) schedule.Predicate { return schedule.Any(p.Name(), p) }, blended},
	} {
		property := func(s schedtest.Scenario, seed uint64) string {
			d := newDice(seed)
			s = d.season(s)
			c, profile := clusterAt(d.version(), s.Objects...), d.variant().profile()
			builtin, wrapped := fixture.Must(schedule.New(profile)), w.scheduler(profile)
			for _, p := range s.Pending {
				if found := differentDecision(builtin, wrapped, c, p); found != "" {
					return found
				}
			}
			return ""
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forAll(t, 60, schedtest.Space{MaxNodes: 5}.Scenarios(), property)
			forAll(t, 3, schedtest.Space{MinNodes: 70, MaxNodes: 140, MaxPodsPerNode: 2, MinPending: 8}.Scenarios(), property)
		})
	}
}
