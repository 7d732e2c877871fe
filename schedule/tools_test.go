package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, c *schedule.Cluster, want string) {
	t.Helper()
	fixture.Equal(t, "the pods", fmt.Sprint(placements(c)), want)
}

func uid(id string) string { return "metadata: {uid: " + id + "}" }

func ofDaemonSet(name string) string {
	return "metadata: {ownerReferences: [{kind: DaemonSet, name: " + name + ", controller: true}]}"
}

// disks has two nodes, each with one free volume, and two claims that wait for a pod.
func disks() *schedule.Cluster {
	all := objects{object[storagev1.StorageClass]("local", "{provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}")}
	for _, name := range []string{"a", "b"} {
		all = append(all, node(name, inZone(name)), object[corev1.PersistentVolumeClaim]("data-"+name, spec("storageClassName: local")),
			object[corev1.PersistentVolume]("in-"+name, status("phase: Available"),
				spec("storageClassName: local, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: ["+name+"]}]}]}}")))
	}
	return cluster(all...)
}

func TestPlace(t *testing.T) {
	c := disks()
	place := func(p *corev1.Pod, node string) *schedule.Decision { return fixture.Must(standard.Place(c, p, node)) }
	fixture.Equal(t, "on the second node", gist(place(pod("db", mounts("data-a")), "b")), "Scheduled b")
	fixture.Equal(t, "its volume", c.Claim("", "data-a").Spec.VolumeName, "in-b")
	d := place(c.Pod("", "db"), "a")
	fixture.Equal(t, "away from its volume", d.Message, "it does not fit node a: volume in-b of claim data-a needs a node with zone=b")
	fixture.Equal(t, "the verdict", d.Nodes[0].Reasons[0].Predicate, "VolumeBinding")

	place(pod("big", asks("cpu: 4")), "a")
	fixture.Equal(t, "it does not stand in its own way", gist(place(c.Pod("", "big"), "a")), "Scheduled a")
	place(c.Pod("", "big"), "b")
	fixture.Equal(t, "no preemption", gist(place(pod("urgent", rank(9), asks("cpu: 1")), "b")), "Pending")
	fixture.Equal(t, "gates", gist(place(pod("held", gated), "a")), "Gated")
	_, err := standard.Place(c, pod("p"), "absent")
	fixture.Fails(t, err, `no node "absent"`)
	holds(t, c, "[big@b db@b]")
}

func TestUnbindAndFail(t *testing.T) {
	const zone = "topology.kubernetes.io/zone: "
	c := cluster(node("a", labelled(zone+"z1")), node("b", labelled(zone+"z1")), node("c", labelled(zone+"z2")),
		pod("web", on("a"), uid("first")), pod("logs", on("a"), ofDaemonSet("logs")), pod("leaving", on("a"), terminating),
		pod("stubborn", on("b"), spec("tolerations: [{operator: Exists}]")), pod("db", on("b")))
	emptied := c.Fork()
	a, _ := c.Node("a")
	ok(t, emptied.Unbind(append(a.Movable(), pod("web"))...))
	holds(t, emptied, "[db@b leaving@a logs@a stubborn@b web@]")

	fixture.Fails(t, c.Unbind(pod("db"), pod("web", uid("second"))), "Pod default/web", "another UID")
	fixture.Fails(t, c.Unbind(pod("absent")), "not in the cluster")
	_, err := c.FailNode("a", "absent")
	fixture.Fails(t, err, `no node "absent"`)
	_, err = c.FailZone("z9")
	fixture.Fails(t, err, `no node in zone "z9"`)

	fixture.Equal(t, "the displaced", names(fixture.Must(c.FailZone("z1"))), []string{"web", "db"})
	fixture.Must(standard.ScheduleAll(c))
	holds(t, c, "[db@c stubborn@b web@c]")
}

func TestEvict(t *testing.T) {
	web, unready := labelled("app: web"), status(`phase: Running, conditions: [{type: Ready, status: "False"}]`)
	budget := func(name string, pieces ...string) *policyv1.PodDisruptionBudget {
		return object[policyv1.PodDisruptionBudget](name, append([]string{spec("selector: {matchLabels: {app: web}}"),
			status("expectedPods: 3, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1")}, pieces...)...)
	}
	c := cluster(node("a"), pod("one", web, on("a")), pod("two", web, on("a")), pod("crashing", web, on("a"), unready), budget("web"))
	refused := func(c *schedule.Cluster, name string) bool {
		return apierrors.IsTooManyRequests(c.Fork().Evict(pod(name)))
	}
	ok(t, c.Evict(pod("one")))
	fixture.Equal(t, "the budget is used up, but met without the crashing pod", []bool{refused(c, "two"), refused(c, "crashing")}, []bool{true, false})
	commit(t, c, c.Pod("", "one"))
	fixture.Equal(t, "once the replacement runs", refused(c, "two"), false)
	ok(t, c.Unbind(pod("one")))
	commit(t, c, c.Pod("", "one"))
	ok(t, c.Evict(pod("one")))
	fixture.Equal(t, "a replacement counts like any pod", refused(c, "two"), true)
	ok(t, c.Unbind(pod("two")))
	fixture.Equal(t, "a budget that is not met keeps a crashing pod", refused(c, "crashing"), true)
	ok(t, c.Add(budget("web", spec("unhealthyPodEvictionPolicy: AlwaysAllow"), status("currentHealthy: 0, disruptionsAllowed: 0"))))
	fixture.Equal(t, "unless it says otherwise", refused(c, "crashing"), false)

	// Preemption overlooks a budget with an empty selector.
	ok(t, c.Add(object[policyv1.PodDisruptionBudget]("all", spec("selector: {}"))))
	fixture.Equal(t, "Budgets", names(c.Budgets(c.Pod("", "crashing"))), []string{"all", "web"})
	fixture.Equal(t, "two budgets", apierrors.IsInternalError(c.Evict(pod("crashing"))), true)
	holds(t, c, "[crashing@a one@ two@]")
}

func TestAddNode(t *testing.T) {
	model := node("a", labelled("pool: gpu, example.com/node: a"), spec("unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"))
	c := cluster(model, node("b"), object[storagev1.CSINode]("a", spec("drivers: [{name: disk, allocatable: {count: 2}}]")),
		pod("logs-a", on("a"), ofDaemonSet("logs"), asks("cpu: 1")), pod("special-b", on("b"), ofDaemonSet("special"), asks("cpu: 10m")),
		object[appsv1.DaemonSet]("driver", spec("template: {spec: {nodeSelector: {pool: gpu}, containers: [{resources: {limits: {cpu: 500m}}}]}}")))
	ok(t, c.AddNode("new", model))
	ok(t, c.AddNode("plain", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "cpu", Labels: map[string]string{"pool": "cpu"}}}))
	added, _ := c.Node("new")
	plain, _ := c.Node("plain")
	fixture.Equal(t, "labels", fmt.Sprint(added.Object().Labels, plain.Object().Labels),
		"map[example.com/node:new kubernetes.io/hostname:new pool:gpu] map[kubernetes.io/hostname:plain pool:cpu]")
	fixture.Equal(t, "what the daemons take", []int64{added.Requested("cpu"), plain.Requested("cpu")}, []int64{1500, 1010})
	fixture.Equal(t, "the volume limit", *c.Get("CSINode", "", "new").(*storagev1.CSINode).Spec.Drivers[0].Allocatable.Count, 2)
	fixture.Equal(t, "it takes pods", gist(commit(t, c, pod("p", spec("nodeSelector: {pool: gpu}")))), "Scheduled new")
	fixture.Fails(t, c.AddNode("b", model), `already has a node "b"`)
	fixture.Fails(t, c.AddNode("", model), "metadata.name")
	fixture.Fails(t, c.AddNode("x", nil), "nil")
}

// A Team is a kind of the user's own.
type Team struct {
	metav1.TypeMeta
	metav1.ObjectMeta
}

func (t *Team) DeepCopyObject() runtime.Object { return new(*t) }

func untyped(text string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fixture.Of[map[string]any](text)}
}

func TestEveryFormOfObject(t *testing.T) {
	service := untyped("{apiVersion: serving.example.com/v1, kind: Service, metadata: {name: web}}")
	given := objects{
		&corev1.NodeList{Items: []corev1.Node{*node("a")}}, untyped("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: a}}"),
		untyped("{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: web}}]}"), service,
		object[Team]("x/red"), object[Team]("blue"),
	}
	c := cluster(given...)
	fork := c.Fork()
	fixture.Equal(t, "the contents", contents(c), []string{"a", "web", "web", "blue", "red", "p"})
	fixture.Equal(t, "a kind that is named like a known one", c.Get("Service.serving.example.com", "", "web") == runtime.Object(service), true)
	fixture.Equal(t, "List", []int{len(c.List("Team", "")), len(c.List("Team", "x")), len(c.List("Node", "x")), len(c.List("Pod", "x"))}, []int{2, 1, 1, 0})
	c.Remove(given...)
	fixture.Equal(t, "after Remove", contents(c), []string(nil))
	fixture.Equal(t, "the fork", fork.Get("Team", "x", "red") == given[4], true)
	fixture.Equal(t, "what is absent", c.Get("Pod", "", "p") == nil && c.Namespace("x") == nil && c.Volume("v") == nil && c.Claim("", "c") == nil, true)

	fixture.Fails(t, c.Add(untyped("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priority: high}}")), "object 0: Pod default/p")
	fixture.Fails(t, c.Add(untyped("{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b}}")), "write policy/v1")
	fixture.Fails(t, c.Add(&Team{}), "Team: metadata.name")

	nameless := pod("", "metadata: {generateName: job-}")
	ok(t, fork.Add(nameless, nameless))
	commit(t, fork, nameless)
	placed := fixture.Must(standard.Place(fork, nameless, "a")).Pod.Name
	fixture.Equal(t, "generated names", fmt.Sprint(len(fork.Pods()), fork.Pod("", placed).Spec.NodeName, nameless.Name), "5a")
}

func TestAnObjectChangedInPlace(t *testing.T) {
	n, p := node("a", inZone("z1")), pod("p", asks("cpu: 3"), labelled("app: web"))
	c := cluster(n, node("b"), p)
	n.Spec.Taints, n.Labels["zone"] = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}}, "z2"
	p.Spec.NodeName = "b"
	ok(t, c.Add(n, p))
	fixture.Equal(t, "a decision", gist(explain(c, pod("q", asks("cpu: 2")))), "Pending")
	p.Spec.NodeName = "a"
	ok(t, c.Add(p))
	b, _ := c.Node("b")
	fixture.Equal(t, "what b has left", fmt.Sprint(b.Requested("cpu"), len(c.Queue())), "0 0")
	p.Name, n.Name = "copy", "copy"
	fixture.Fails(t, c.Add(p, n), "Pod default/copy: it is in the cluster already", "Node copy: it is")
}

func TestAStaleOrEditedDecision(t *testing.T) {
	c := cluster(node("a"), node("b"), pod("low-a", on("a"), asks("cpu: 4"), uid("first")), pod("low-b", on("b"), asks("cpu: 4")))
	d := explain(c, pod("urgent", rank(1), asks("cpu: 1"), uid("first")))
	for want, change := range map[string]*corev1.Pod{
		"low-a is not its victim": pod("low-a", on("a"), uid("second")), "has left node a": pod("low-a", on("b")), "pod of this name has another UID": pod("urgent", uid("second")),
	} {
		fork := c.Fork()
		ok(t, fork.Add(change))
		fixture.Fails(t, fork.Commit(d), want)
	}
	d.Node = "b"
	fixture.Fails(t, c.Commit(d), "its victims make room on node a")
	fixture.Fails(t, c.Commit(&schedule.Decision{Pod: pod("p"), Node: "a"}), `outcome is ""`)
	holds(t, c, "[low-a@a low-b@b]")
	d.Victims = d.Candidates[1].Victims
	ok(t, c.Commit(d))
	holds(t, c, "[low-a@a urgent@b]")

	c = disks()
	one, rival, sharer := explain(c, pod("one", mounts("data-a"))), explain(c, pod("rival", mounts("data-b"))), explain(c, pod("sharer", mounts("data-a")))
	gone := c.Fork()
	gone.Remove(c.Volume("in-a"))
	fixture.Fails(t, gone.Commit(one), "volume in-a has been removed")
	ok(t, c.Commit(one))
	fixture.Fails(t, c.Commit(rival), "volume in-a belongs to claim data-a")
	rival.Node, sharer.Node = rival.Tied()[1], "b"
	ok(t, c.Commit(rival))
	fixture.Equal(t, "the volume of the other node", c.Claim("", "data-b").Spec.VolumeName, "in-b")
	fixture.Fails(t, c.Commit(sharer), "its volumes do not suit node b")
	sharer.Node = "a"
	ok(t, c.Commit(sharer))
	holds(t, c, "[one@a rival@b sharer@a]")
}

func TestZeroValuesAndNils(t *testing.T) {
	var c schedule.Cluster
	absent, _ := c.Node("a")
	fixture.Equal(t, "the zero Cluster", fmt.Sprint(c.Objects(), c.Version(), c.Requests(nil), c.Budgets(nil), gist(explain(&c, pod("p")))), "[] 1.34 map[] []Pending")
	fixture.Equal(t, "the zero Node", absent.Name() == "" && absent.Object() == nil && absent.Pods() == nil && absent.Requested("cpu") == 0, true)
	ok(t, c.Add(node("a")))
	fixture.Equal(t, "another zero Cluster", len(new(schedule.Cluster).Nodes()), 0)
	fixture.Fails(t, (*schedule.Cluster)(nil).Add(node("a")), "the cluster is nil")

	_, err := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{schedule.Not("N", schedule.PredicateFunc("P", nil))}, Scorers: []schedule.Weighted{weigh(schedule.ScorerFunc("S", nil), 1)}})
	fixture.Fails(t, err, "P: its function is nil", "S: its function is nil")
	d := fixture.Must(fixture.Must(schedule.New(schedule.Profile{NoPreemption: true})).Schedule(&c, pod("huge", asks("cpu: 99"))))
	fixture.Equal(t, "a profile without rules", fmt.Sprint(gist(d), d.Caveats), "Scheduled a[profile default-scheduler has no predicates, so any pod fits any node: start from DefaultProfile]")
}

func TestAnInvalidPodHoldsUpNoOther(t *testing.T) {
	c := cluster(node("a"), pod("bad", nodeTerms("{matchExpressions: [{key: a, operator: Near}]}")), pod("good"))
	d := fixture.Must(standard.ScheduleAll(c))[0]
	fixture.Equal(t, "it has failed", d.Failed, true)
	fixture.Fails(t, errors.New(d.Message), "operator")
	holds(t, c, "[bad@ good@a]")
}

func TestScheduleAllEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	asked := 0
	s := withPredicates(schedule.PredicateFunc("Stop", func(*corev1.Pod, schedule.Node) bool { asked++; cancel(); return true }))
	c := cluster(node("a"), pod("first"), pod("second"))
	_, err := s.ScheduleAllContext(ctx, c)
	fixture.Equal(t, "the end", fmt.Sprint(err, asked), "context canceled 1")
	holds(t, c, "[first@ second@]")
}

func TestChoosingVictims(t *testing.T) {
	half := asks("cpu: 2")
	c := cluster(node("a"), node("b"), pod("a-high", on("a"), half, rank(2)), pod("a-low", on("a"), half), pod("b-high", on("b"), half, rank(3)), pod("b-low", on("b"), half, rank(1)))
	spareLow := func(_ *schedule.Cluster, _, victim *corev1.Pod) bool { return priority.Of(victim) > 1 }
	last := func(_ *schedule.Cluster, a, b priority.Candidate) int { return int(b.Node[0]) - int(a.Node[0]) }
	for want, edit := range map[string]func(*schedule.Profile){
		"Preempts a a-low":  func(*schedule.Profile) {},
		"Preempts a a-high": func(p *schedule.Profile) { p.MayEvict = spareLow },
		"Preempts b b-low":  func(p *schedule.Profile) { p.CompareCandidates = last },
		"Preempts b b-high": func(p *schedule.Profile) { p.MayEvict, p.CompareCandidates = spareLow, last },
		"Pending": func(p *schedule.Profile) {
			p.MayEvict = func(*schedule.Cluster, *corev1.Pod, *corev1.Pod) bool { return false }
		},
	} {
		s, p := scheduler(edit), pod("p", half, rank(9))
		fixture.Equal(t, "Schedule and Explain", []string{gist(fixture.Must(s.Schedule(c, p))), gist(fixture.Must(s.Explain(c, p)))}, []string{want, want})
	}
}

// inGangs takes the pods of one app to need two nodes or none.
func inGangs(p *schedule.Profile) {
	p.Gang = func(_ *schedule.Cluster, pod *corev1.Pod) (map[string]string, int) { return pod.Labels, 2 }
}

func TestGangs(t *testing.T) {
	member := func(name string, more ...string) *corev1.Pod {
		return pod(name, append([]string{labelled("app: " + name[:1]), asks("cpu: 4"), rank(1)}, more...)...)
	}
	for name, tc := range map[string]struct {
		pods objects
		want string
	}{
		"two gangs do not each take half":  {objects{member("x1"), member("y1"), member("x2"), member("y2")}, "[x1@a x2@b y1@ y2@]"},
		"one that falls short evicts none": {objects{member("x1"), member("x2"), pod("low", on("a"), asks("cpu: 1")), pod("peer", on("b"), rank(1), asks("cpu: 1"))}, "[low@a peer@b x1@ x2@]"},
		"one that does not, does":          {objects{member("x1"), member("x2"), pod("low", on("a"), asks("cpu: 1"))}, "[x1@b x2@a]"},
		"running members count":            {objects{member("x1", on("a")), member("x2"), member("x3")}, "[x1@a x2@b x3@]"},
		"but not those that are leaving":   {objects{member("x1", on("a"), terminating), member("x2")}, "[x1@a x2@]"},
		"a gated member holds the rest":    {objects{member("x1"), member("x2", gated), pod("loose")}, "[loose@a x1@ x2@]"},
		"one too large holds no others":    {objects{member("x1", asks("cpu: 9")), member("x2"), member("x3")}, "[x1@ x2@a x3@b]"},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(append(tc.pods, node("a"), node("b"))...)
			for _, d := range fixture.Must(scheduler(inGangs).ScheduleAll(c)) {
				fixture.Equal(t, d.Pod.Name, d.Node, c.Pod("", d.Pod.Name).Spec.NodeName)
			}
			holds(t, c, tc.want)
		})
	}
}

func TestTheQueueHasTheOrderOfTheFirstProfile(t *testing.T) {
	backwards := func(p *schedule.Profile) {
		p.Order = func(_ *schedule.Cluster, a, b *corev1.Pod) int { return int(b.Name[0]) - int(a.Name[0]) }
	}
	c := cluster(node("n"), pod("a", asks("cpu: 4")), pod("b1", asks("cpu: 4")), pod("b2", asks("cpu: 4")))
	fixture.Must(scheduler(backwards).ScheduleAll(c))
	holds(t, c, "[a@ b1@n b2@]")
	second := scheduler(backwards).Profiles()[0]
	second.Name = "second"
	_, err := schedule.New(schedule.DefaultProfile(), second)
	fixture.Fails(t, err, "the first that must have the Order")
}
