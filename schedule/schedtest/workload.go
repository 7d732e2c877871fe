package schedtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/load"
)

// A Workload is some pods of yours and the clusters to try them on. Each of its assertions
// adds the pods to many such clusters, schedules the whole queue, and looks at the result.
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
// and the decision on each of the workload's pods.
func (w Workload) Check(t TB, property func(*schedule.Cluster, []*schedule.Decision) error) {
	t.Helper()
	w.check(t, nil, func(tr *trial) error { return property(tr.cluster, tr.decisions) })
}

// AlwaysSchedules asserts that every pod gets a node.
func (w Workload) AlwaysSchedules(t TB) {
	t.Helper()
	w.check(t, nil, (*trial).allPlaced)
}

// OnlyOn asserts that no pod goes, or could with a different draw among tied nodes,
// to a node whose labels do not match selector: "dedicated=db", "zone in (a, b)".
func (w Workload) OnlyOn(t TB, selector string) {
	t.Helper()
	wanted := parseLabels(t, selector)
	w.check(t, nil, func(tr *trial) error {
		for _, d := range tr.placed() {
			for _, name := range d.Tied() {
				if !wanted.Matches(labels.Set(tr.nodeLabels(name))) {
					return fmt.Errorf("%s can go to node %s, which does not match %q", nameOf(d.Pod), name, selector)
				}
			}
		}
		return nil
	})
}

// NeverBeside asserts that no pod shares a domain of topologyKey with another pod
// that matches selector, in any namespace, whichever of them came first.
func (w Workload) NeverBeside(t TB, selector, topologyKey string) {
	t.Helper()
	unwanted := parseLabels(t, selector)
	w.check(t, nil, func(tr *trial) error {
		for _, d := range tr.placed() {
			domain, ok := tr.nodeLabels(d.Node)[topologyKey]
			for _, other := range tr.cluster.Pods() {
				theirs, has := tr.nodeLabels(other.Spec.NodeName)[topologyKey]
				if ok && has && theirs == domain && nameOf(other) != nameOf(d.Pod) && unwanted.Matches(labels.Set(other.Labels)) {
					return fmt.Errorf("%s is beside %s in %s=%s", nameOf(d.Pod), nameOf(other), topologyKey, domain)
				}
			}
		}
		return nil
	})
}

// SpreadOver asserts that the pods occupy at least n domains of topologyKey.
// Where some stay Pending, the rest must have a domain each, up to n.
func (w Workload) SpreadOver(t TB, n int, topologyKey string) {
	t.Helper()
	w.check(t, nil, func(tr *trial) error {
		var domains []string
		placed := tr.placed()
		for _, d := range placed {
			if domain, ok := tr.nodeLabels(d.Node)[topologyKey]; ok {
				domains = appendNew(domains, domain)
			}
		}
		if len(placed) == len(tr.decisions) && len(domains) < n || len(domains) < min(n, len(placed)) {
			return fmt.Errorf("the pods are in only these domains of %s, not in %d: %v", topologyKey, n, domains)
		}
		return nil
	})
}

// mostRivals bounds the copies of one rival, which nothing else does on a node with no limit on pods.
const mostRivals = 2000

// NeverPreemptedBy asserts that rivals, which are pods or their controllers, never evict the
// workload's pods, even when they arrive later and are scaled up until the cluster is full.
func (w Workload) NeverPreemptedBy(t TB, rivals ...runtime.Object) {
	t.Helper()
	w.check(t, rivals, func(tr *trial) error {
		for _, rival := range tr.rivals {
			c := tr.cluster.Fork()
			for i := range mostRivals {
				pod := replica(rival, i)
				d, err := tr.scheduler.Schedule(c, pod)
				if err != nil {
					return err
				}
				if !d.Placed() {
					break
				}
				if j := slices.IndexFunc(d.Victims, tr.owns); j >= 0 {
					failure := fmt.Errorf("%s evicts %s from node %s", nameOf(pod), nameOf(d.Victims[j]), d.Node)
					return errors.Join(c.Add(pod), witnessed{failure, snapshot(c)})
				}
				if err := c.Commit(d); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// SurvivesAnySingleFailure asserts that every pod gets a node, and still has one after
// the loss of any one node or, if there are several, of any one zone.
func (w Workload) SurvivesAnySingleFailure(t TB) {
	t.Helper()
	w.check(t, nil, func(tr *trial) error {
		var failures, zoneFailures []Disruption
		var zones []string
		for _, node := range tr.cluster.Nodes() {
			failures = append(failures, Disruption{Kind: LoseNode, Node: node.Name()})
			if zone, ok := node.Object().Labels[corev1.LabelTopologyZone]; ok && !slices.Contains(zones, zone) {
				zones, zoneFailures = append(zones, zone), append(zoneFailures, Disruption{Kind: LoseZone, Node: node.Name()})
			}
		}
		if len(zones) > 1 {
			failures = append(failures, zoneFailures...)
		}
		err := tr.allPlaced()
		for i := 0; err == nil && i < len(failures); i++ {
			err = tr.survives(failures[i])
		}
		return err
	})
}

// Survives asserts that every pod gets a node, and still has one after each step of a sequence of disruptions.
func (w Workload) Survives(t TB, disruptions Generator[[]Disruption]) {
	t.Helper()
	type story struct {
		Scenario
		events []Disruption
	}
	if disruptions.draw == nil {
		t.Fatalf("nothing to try: Survives needs a generator from Space.Disruptions")
		return
	}
	stories := Combine(w.scenarios(nil), disruptions, func(s Scenario, events []Disruption) story { return story{s, events} })
	ForAll(t, stories, func(s story) error {
		tr, err := w.run(s.Scenario, nil)
		if err == nil {
			err = tr.allPlaced()
		}
		if err != nil {
			return witnessed{err, s.Scenario}
		}
		return tr.survives(s.events...)
	}, w.Options...)
}

func (w Workload) scenarios(rivals []runtime.Object) Generator[Scenario] {
	clusters := w.Clusters
	if clusters.draw == nil {
		clusters = Space{}.Scenarios()
	}
	return Map(clusters, func(s Scenario) Scenario {
		// Other people's pods go first, so that the workload meets a cluster in use.
		return Scenario{Objects: s.all()}.with(slices.Concat(w.Objects, rivals)...)
	})
}

func (w Workload) check(t TB, rivals []runtime.Object, property func(*trial) error) {
	t.Helper()
	meaningful := false
	ForAll(t, w.scenarios(rivals), func(s Scenario) error {
		tr, err := w.run(s, rivals)
		if err == nil {
			err = property(tr)
		}
		meaningful = meaningful || err != nil || len(tr.placed()) > 0
		return err
	}, w.Options...)
	if !meaningful {
		t.Errorf("nothing was shown: none of the workload's pods got a node in any cluster tried")
	}
}

// A trial is the workload after scheduling on one cluster.
type trial struct {
	cluster   *schedule.Cluster
	scheduler *schedule.Scheduler
	decisions []*schedule.Decision // of the workload's pods
	rivals    []*corev1.Pod        // one from each source, kept out of the cluster
	refused   error                // why some of the workload's pods do not exist
}

func (w Workload) run(s Scenario, rivals []runtime.Object) (*trial, error) {
	loaded, err := loadObjects(s.all())
	if err != nil {
		return nil, err
	}
	tr := &trial{cluster: loaded.Cluster, scheduler: cmp.Or(w.Scheduler, loaded.Scheduler)}
	for _, rival := range rivals {
		for i, pod := range podsFrom(loaded, rival) {
			if tr.cluster.Remove(pod); i == 0 {
				tr.rivals = append(tr.rivals, pod)
			}
		}
	}
	if len(rivals) > 0 && len(tr.rivals) == 0 {
		return nil, errors.New("the rivals have no pod to place")
	}
	for _, refusal := range loaded.Admitted.Refusals {
		if slices.ContainsFunc(w.Objects, func(own runtime.Object) bool { return kube.KeyOf(own) == kube.KeyOf(refusal.Subject) }) {
			tr.refused = errors.Join(tr.refused, refusal.Problem)
		}
	}
	own := podsFrom(loaded, w.Objects...)
	all, err := tr.scheduler.ScheduleAll(tr.cluster)
	tr.decisions = slices.DeleteFunc(all, func(d *schedule.Decision) bool {
		return !slices.ContainsFunc(own, func(pod *corev1.Pod) bool { return nameOf(pod) == nameOf(d.Pod) })
	})
	return tr, err
}

// podsFrom returns the unbound pods that are among sources or were expanded from one.
func podsFrom(loaded *load.Result, sources ...runtime.Object) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(loaded.Cluster.Queue()), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(sources, func(source runtime.Object) bool {
			key := kube.KeyOf(source)
			for resource := range custom.All([]runtime.Object{source}) {
				return resource.Key() == kube.Known(loaded.Owner(pod))
			}
			return key != kube.Key{} && (key == kube.KeyOf(pod) || key == kube.KeyOf(loaded.Owner(pod)))
		})
	})
}

func (tr *trial) placed() []*schedule.Decision {
	return slices.DeleteFunc(slices.Clone(tr.decisions), func(d *schedule.Decision) bool { return !d.Placed() })
}

func (tr *trial) owns(pod *corev1.Pod) bool {
	return slices.ContainsFunc(tr.decisions, func(d *schedule.Decision) bool { return nameOf(d.Pod) == nameOf(pod) })
}

func (tr *trial) nodeLabels(name string) map[string]string {
	if node, ok := tr.cluster.Node(name); ok {
		return node.Object().Labels
	}
	return nil
}

func (tr *trial) allPlaced() error { return cmp.Or(tr.refused, tr.unplaced(tr.decisions)) }

// unplaced describes the first of decisions that leaves a pod of the workload without a node.
func (tr *trial) unplaced(decisions []*schedule.Decision) error {
	for _, d := range decisions {
		if !d.Placed() && tr.owns(d.Pod) {
			return fmt.Errorf("%s is %s: %s", nameOf(d.Pod), d.Outcome, d.Message)
		}
		if i := slices.IndexFunc(d.Victims, tr.owns); i >= 0 {
			return fmt.Errorf("%s evicts %s", nameOf(d.Pod), nameOf(d.Victims[i]))
		}
	}
	return nil
}

func (tr *trial) survives(events ...Disruption) error {
	c := tr.cluster.Fork()
	for i, event := range events {
		if err := event.Apply(c); err != nil {
			return err
		}
		before := c.Fork()
		decisions, err := tr.scheduler.ScheduleAll(c)
		if err != nil {
			return err
		}
		if err := tr.unplaced(decisions); err != nil {
			return witnessed{fmt.Errorf("after %v, %w", events[:i+1], err), snapshot(before)}
		}
	}
	return nil
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func parseLabels(t TB, text string) labels.Selector {
	t.Helper()
	selector, err := labels.Parse(text)
	if err != nil {
		t.Fatalf("selector %q: %v", text, err)
		return labels.Nothing()
	}
	return selector
}
