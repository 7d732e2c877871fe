package schedule_test

import (
	"cmp"
	"fmt"
	"reflect"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/schedtest"
)

func difference[T any](what string, want, got T) string {
	if reflect.DeepEqual(want, got) {
		return ""
	}
	return fmt.Sprintf("%s (-want +got):\n%s", what, gocmp.Diff(want, got))
}

// disagreement puts every kind of question to the engine, and returns the first answer that is not the reference scheduler's.
func disagreement(c *schedule.Cluster, w *reference.Cluster, v variant, pods []*corev1.Pod) string {
	s := fixture.Must(schedule.New(v.profile()))
	for _, p := range pods {
		want := reference.Schedule(w, v.args(), p)
		brief := want
		brief.Feasible, brief.Scores, brief.Candidates = nil, nil, nil
		explained := fixture.Must(s.Explain(c, p))
		if found := cmp.Or(
			difference("Explain", want, answerOf(explained)),
			difference("Schedule", brief, answerOf(fixture.Must(s.Schedule(c, p)))),
			inconsistency(s, c, explained),
		); found != "" {
			return fmt.Sprintf("pod %s, version %q, profile %+v: %s", p.Name, w.Version, v, found)
		}
	}
	return ""
}

// inconsistency holds an explanation against itself, and against the quick questions.
func inconsistency(s *schedule.Scheduler, c *schedule.Cluster, d *schedule.Decision) string {
	var all, feasible []string
	for i, verdict := range d.Nodes {
		var total int64
		for _, score := range verdict.Scores {
			total += score
		}
		if total != verdict.Total || verdict.Feasible != (len(verdict.Reasons) == 0) || !verdict.Feasible && verdict.Scores != nil {
			return fmt.Sprintf("the verdict contradicts itself: %+v", verdict)
		}
		for _, reason := range verdict.Reasons {
			if reason.Predicate == "" || reason.Message == "" || reason.Cause == nil || reason.Detail() == "" {
				return fmt.Sprintf("node %s has an incomplete reason: %+v", verdict.Node, reason)
			}
		}
		if i < 3 && (fixture.Must(s.Fits(c, d.Pod, verdict.Node)) != verdict.Feasible ||
			!reflect.DeepEqual(fixture.Must(s.Reasons(c, d.Pod, verdict.Node)), verdict.Reasons)) {
			return "Fits or Reasons disagrees about " + verdict.Node
		}
		if all = append(all, verdict.Node); verdict.Feasible {
			feasible = append(feasible, verdict.Node)
		}
	}
	return cmp.Or(
		difference("Feasible", fmt.Sprint(feasible), fmt.Sprint(fixture.Must(s.Feasible(c, d.Pod)))),
		difference("FirstFit", cmp.Or(feasible...), fixture.Must(s.FirstFit(c, d.Pod, all...))),
	)
}

// againstReference is the property that the engine decides as the reference scheduler does, in a version and a profile drawn from seed.
func againstReference(s schedtest.Scenario, seed uint64) string {
	d := newDice(seed)
	s = d.season(s)
	if d.chance(30) {
		for _, p := range s.Pending {
			s.Objects = append(s.Objects, p) // the pods see one another's nominations, but not their own
		}
	}
	d.Shuffle(len(s.Objects), func(i, j int) { s.Objects[i], s.Objects[j] = s.Objects[j], s.Objects[i] })
	version := d.version()
	return disagreement(clusterAt(version, s.Objects...), reference.NewCluster(version, s.Objects...), d.variant(), s.Pending)
}

const crowding = schedtest.Priorities | schedtest.Lifecycle

// spaces aim at one family of rules each, since with all at once few pods get as far as the last.
var spaces = []struct {
	name  string
	runs  int
	space schedtest.Space
}{
	{"mixed", 200, schedtest.Space{MinNodes: -1}},
	{"resources", 100, schedtest.Space{Features: schedtest.Resources | schedtest.Images, MaxPodsPerNode: 2}},
	{"nodes", 100, schedtest.Space{Features: schedtest.NodeAffinity | schedtest.Taints, MaxPodsPerNode: 1}},
	{"pod affinity", 100, schedtest.Space{Features: schedtest.PodAffinity}},
	{"spread", 100, schedtest.Space{Features: schedtest.Spread | schedtest.NodeAffinity | schedtest.Taints, MinNodes: 4}},
	{"volumes", 200, schedtest.Space{Features: schedtest.Volumes, MaxNodes: 4, MaxPodsPerNode: 2, MinPending: 8}},
	{"preemption for room", 150, schedtest.Space{Features: crowding | schedtest.Resources | schedtest.Ports, MaxNodes: 4, MinPodsPerNode: 3, MaxPodsPerNode: 6, MinPending: 6}},
	{"preemption among rules", 200, schedtest.Space{Features: crowding | schedtest.PodAffinity | schedtest.Spread, MaxNodes: 4, MinPodsPerNode: 2, MinPending: 8}},
	{"preemption for volumes", 150, schedtest.Space{Features: crowding | schedtest.Volumes, MaxNodes: 2, MinPodsPerNode: 2, MinPending: 8}},
	{"pinned and nominated", 60, schedtest.Space{Features: crowding | schedtest.NodeAffinity | schedtest.Taints, MinNodes: 2, MaxNodes: 3, MaxPodsPerNode: 1, MinPending: 8}},
	{"an empty zone name", 40, schedtest.Space{Features: schedtest.Spread, MinNodes: 6, NodeLabels: map[string][]string{corev1.LabelTopologyZone: {"", "z1"}}}},
	{"extreme sizes", 40, schedtest.Space{Features: schedtest.Resources, MaxPodsPerNode: 2, NodeSizes: fixture.Of[[]corev1.ResourceList](`[
		{cpu: 1m, memory: 1, pods: 9}, {cpu: 9, memory: 64Ti, pods: 9}, {cpu: 1G, memory: 5Pi, pods: 9}, {cpu: 0, memory: 8Gi, pods: 9}, {cpu: 8, memory: 0, pods: 9}]`)}},
	{"two pages", 10, schedtest.Space{MinNodes: 64, MaxNodes: 70, MaxPodsPerNode: 2, MinPending: 4}},
	{"three pages", 6, schedtest.Space{MinNodes: 129, MaxNodes: 140, MaxPodsPerNode: 2, MinPending: 4}},
	{"three pages, spread", 3, schedtest.Space{Features: schedtest.Spread, MinNodes: 129, MaxNodes: 140, MaxPodsPerNode: 2, MinPending: 6}},
}

func TestIndexedEqualsReference(t *testing.T) {
	for _, tc := range spaces {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			forAll(t, tc.runs, tc.space.Scenarios(), againstReference)
		})
	}
}

func FuzzEngine(f *testing.F) {
	for seed := range uint64(12) {
		d, data := newDice(seed), make([]byte, 200*seed)
		for i := range data {
			data[i] = byte(d.Uint32())
		}
		f.Add(data, seed)
	}
	scenarios := schedtest.Space{MaxNodes: 5}.Scenarios()
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		s := scenarios.FromBytes(data)
		if found := cmp.Or(againstReference(s, seed), throughChanges([]schedtest.Scenario{s}, seed)); found != "" {
			t.Fatalf("%s\n%v", found, s)
		}
	})
}
