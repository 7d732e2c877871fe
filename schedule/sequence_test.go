package schedule_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/schedtest"
)

// A tool makes the calls that change a cluster, rightly and wrongly.
type tool struct {
	dice
	c       *schedule.Cluster
	pool    objects
	pending []*corev1.Pod
	decided []*schedule.Decision // of any fork, at any time
}

func (t *tool) pod() *corev1.Pod { return oneOf(t.dice, append(t.c.Pods(), t.pending[0])...) }

func (t *tool) node() schedule.Node { return oneOf(t.dice, append(t.c.Nodes(), schedule.Node{})...) }

func (t *tool) asUnstructured(obj runtime.Object) runtime.Object {
	u := &unstructured.Unstructured{Object: fixture.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))}
	u.SetGroupVersionKind(kube.KindOf(obj).GVK())
	return u
}

// editInPlace adds a copy of an object that no fork shares, and then changes all that is indexed of it.
func (t *tool) editInPlace() runtime.Object {
	obj := oneOf(t.dice, t.pool...).DeepCopyObject()
	if t.c.Add(obj) != nil {
		return nil
	}
	if labels := obj.(kube.Object).GetLabels(); len(labels) > 0 {
		labels[oneOf(t.dice, slices.Sorted(maps.Keys(labels))...)] = oneOf(t.dice, "web", "db", "z1")
	}
	switch o := obj.(type) {
	case *corev1.Node:
		o.Spec.Taints = append(o.Spec.Taints[:0], corev1.Taint{Key: "edited", Effect: corev1.TaintEffectNoSchedule})
		o.Status.Allocatable["cpu"], o.Status.Images = resource.MustParse("3"), nil
	case *corev1.Pod:
		o.Spec.NodeName, o.Status.NominatedNodeName, o.Spec.Volumes = t.node().Name(), t.node().Name(), nil
		for _, term := range kube.PodTerms(o.Spec.Affinity) {
			if s := term.LabelSelector; s != nil && len(s.MatchExpressions) > 0 && len(s.MatchExpressions[0].Values) > 0 {
				s.MatchExpressions[0].Values[0] = "edited"
			}
		}
	case *corev1.PersistentVolume:
		o.Spec.StorageClassName = "edited"
	case *policyv1.PodDisruptionBudget:
		if s := o.Spec.Selector; s != nil && len(s.MatchExpressions) > 0 && len(s.MatchExpressions[0].Values) > 0 {
			s.MatchExpressions[0].Values[0] = "edited"
		}
	}
	return obj
}

var calls = map[string]func(t *tool) error{
	"Add":              func(t *tool) error { return t.c.Add(oneOf(t.dice, t.pool...), oneOf(t.dice, t.pending...)) },
	"Add a broken pod": func(t *tool) error { return t.c.Add(oneOf(t.dice, t.pool...), pod("broken", asks("cpu: -1"))) },
	"Add an invalid pod": func(t *tool) error {
		return t.c.Add(pod("default/invalid", nodeTerms("{matchExpressions: [{key: a, operator: Near}]}")))
	},
	"Add other forms": func(t *tool) error {
		return t.c.Add(t.asUnstructured(oneOf(t.dice, t.pool...)), &corev1.PodList{Items: []corev1.Pod{*pod("default/", "metadata: {generateName: x-}")}}, object[Team]("red"))
	},
	"Add a daemon": func(t *tool) error {
		return t.c.Add(pod("default/daemon", ofDaemonSet("logs"), on(`"`+t.node().Name()+`"`)))
	},
	"Add a namesake": func(t *tool) error { p := t.pod().DeepCopy(); p.UID += "x"; return t.c.Add(p) },
	"Remove":         func(t *tool) error { t.c.Remove(oneOf(t.dice, t.pool...), t.asUnstructured(t.pod())); return nil },
	"edit and Add":   func(t *tool) error { return t.c.Add(t.editInPlace()) },
	"edit and Remove": func(t *tool) error {
		t.c.Remove(t.editInPlace())
		return nil
	},
	"Schedule and Commit": func(t *tool) error {
		for _, p := range t.pending {
			t.decided = append(t.decided, fixture.Must(standard.Schedule(t.c, p)))
		}
		return t.c.Commit(t.decided[len(t.decided)-1])
	},
	"Commit a stale decision": func(t *tool) error { return t.c.Commit(oneOf(t.dice, t.decided...)) },
	"Commit an edited decision": func(t *tool) error {
		d := *oneOf(t.dice, t.decided...)
		d.Node = t.node().Name()
		return t.c.Commit(&d)
	},
	"Place": func(t *tool) error { _, err := standard.Place(t.c, t.pod(), t.node().Name()); return err },
	"ScheduleAll": func(t *tool) error {
		_, err := oneOf(t.dice, &standard, scheduler(inGangs)).ScheduleAll(t.c)
		return err
	},
	"Unbind":   func(t *tool) error { return t.c.Unbind(append(t.node().Movable(), t.pod())...) },
	"Evict":    func(t *tool) error { return t.c.Evict(t.pod()) },
	"FailNode": func(t *tool) error { _, err := t.c.FailNode(t.node().Name()); return err },
	"FailZone": func(t *tool) error {
		_, err := t.c.FailZone(cmp.Or(t.node().Object(), &corev1.Node{}).Labels[corev1.LabelTopologyZone])
		return err
	},
	"AddNode":    func(t *tool) error { return t.c.AddNode(fmt.Sprint("new", t.IntN(4)), t.node().Object()) },
	"SetVersion": func(t *tool) error { setVersion(t.c, t.version()); return nil },
}

// differsFromFresh compares a cluster with one that is built from copies of its objects, and with the reference scheduler.
func differsFromFresh(c *schedule.Cluster, pods []*corev1.Pod) string {
	var copies objects
	for _, obj := range c.Objects() {
		copies = append(copies, obj.DeepCopyObject())
	}
	fresh := clusterAt(c.Version().String(), copies...)
	view := func(c *schedule.Cluster) (lines []string) {
		for _, n := range c.Nodes() {
			lines = append(lines, fmt.Sprint(n.Name(), names(n.Pods()), n.Requested("cpu"), n.Requested("memory"), n.Requested("pods"), n.Allocatable("cpu")))
		}
		for _, p := range c.Pods() {
			lines = append(lines, fmt.Sprint(p.Name, names(c.Budgets(p))))
		}
		return append(lines, slices.Sorted(slices.Values(names(c.Queue())))...)
	}
	found := difference("the contents", view(fresh), view(c))
	for _, p := range pods {
		found = cmp.Or(found, difference(p.Name, answerOf(explain(fresh, p)), answerOf(explain(c, p))))
	}
	known := slices.DeleteFunc(copies, kube.IsOwn)
	return cmp.Or(found, disagreement(c, reference.NewCluster(c.Version().String(), known...), variant{}, pods))
}

func TestAnySequenceOfCallsLeavesAClusterLikeAFreshOne(t *testing.T) {
	t.Parallel()
	all := slices.Sorted(maps.Keys(calls))
	outcomes := map[string]int{}
	for _, space := range []schedtest.Space{{}, {Features: crowding | schedtest.Volumes, MaxNodes: 3}, {Features: crowding | schedtest.PodAffinity | schedtest.Spread}} {
		forAll(t, 40, space.Scenarios(), func(s schedtest.Scenario, seed uint64) string {
			u := &tool{dice: newDice(seed), pool: s.Objects, pending: s.Pending, decided: []*schedule.Decision{{Pod: s.Pending[0]}}}
			family := []*schedule.Cluster{cluster(s.Objects...)}
			for step := range 30 {
				if u.c = oneOf(u.dice, family...); u.chance(10) {
					family = append(family, u.c.Fork())
				}
				name, before := oneOf(u.dice, all...), u.c.Objects()
				err := calls[name](u)
				outcomes[fmt.Sprint(name, err == nil)]++
				if err != nil && !slices.Equal(before, u.c.Objects()) {
					return fmt.Sprintf("step %d, %s, failed and changed the cluster: %v", step, name, err)
				}
				for _, c := range []*schedule.Cluster{u.c, oneOf(u.dice, family...)} {
					if found := differsFromFresh(c, []*corev1.Pod{oneOf(u.dice, s.Pending...)}); found != "" {
						return fmt.Sprintf("after step %d, %s: %s", step, name, found)
					}
				}
			}
			return ""
		})
	}
	for _, name := range all {
		if succeeds := name != "Add a broken pod"; outcomes[fmt.Sprint(name, succeeds)] == 0 {
			t.Errorf("%s was never put to the test: %v", name, outcomes)
		}
	}
}
