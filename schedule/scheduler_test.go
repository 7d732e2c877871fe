package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

var negativeWeight = new(fixture.Of[corev1.NodeAffinity]("preferredDuringSchedulingIgnoredDuringExecution: [{weight: -1}]"))

const unparsableTerm = "{matchExpressions: [{key: cores, operator: Gt, values: ['7.5']}]}"

func TestBadProfiles(t *testing.T) {
	fit := fixture.Of[schedule.NodeResourcesFit]
	shaped := func(points string) schedule.Predicate {
		return fit("Strategy: RequestedToCapacityRatio, Shape: [" + points + "]")
	}
	for _, tc := range []struct {
		predicate schedule.Predicate
		want      string
	}{
		{nil, "profile default-scheduler: a predicate is nil"},
		{schedule.NodePorts{}, "predicate NodePorts is listed twice"},
		{fit("Strategy: Random"), `predicate NodeResourcesFit: strategy "Random"`},
		{fit("Resources: [{Name: cpu, Weight: 101}]"), "cpu has weight 101"},
		{fit("Resources: [{Name: cpu, Weight: -1}]"), "cpu has weight -1"},
		{shaped(""), "needs a Shape"},
		{shaped("{Utilization: -1}"), "point 0 of Shape: Utilization must be from 0 to 100"},
		{shaped("{Utilization: 101}"), "point 0 of Shape: Utilization must be from 0 to 100"},
		{shaped("{Score: -1}"), "Score from 0 to 10"},
		{shaped("{Score: 11}"), "Score from 0 to 10"},
		{shaped("{Utilization: 5}, {Utilization: 5}"), "point 1 of Shape: Utilization must rise"},
		{fixture.Of[schedule.VolumeBinding]("Shape: [{Score: 11}]"), "predicate VolumeBinding: point 0 of Shape"},
		{schedule.InterPodAffinity{HardPodAffinityWeight: new(int32(101))}, "HardPodAffinityWeight is 101"},
		{schedule.InterPodAffinity{HardPodAffinityWeight: new(int32(-1))}, "HardPodAffinityWeight is -1"},
		{fixture.Of[schedule.PodTopologySpread]("DefaultConstraints: [{}]"), "need ListDefaults"},
		{fixture.Of[schedule.PodTopologySpread]("DefaultConstraints: [{}], ListDefaults: true"), "[0].maxSkew"},
		{schedule.NodeAffinity{Added: negativeWeight}, "[0].weight"},
		{schedule.NodeAffinity{Added: pod("p", nodeTerms(unparsableTerm+", {}")).Spec.Affinity.NodeAffinity}, "must be an integer"},
	} {
		_, err := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{schedule.NodePorts{}, tc.predicate}})
		fixture.Fails(t, err, tc.want)
	}

	images := schedule.ImageLocality{}
	_, err := schedule.New(schedule.Profile{Name: "mine", Scorers: []schedule.Weighted{
		{}, weigh(images, 0), weigh(images, 1<<31), weigh(images, 1<<31-1), weigh(images, 1), weigh(fit("Strategy: Random").Scorer(), 1),
	}})
	fixture.Fails(t, err, "profile mine: a scorer is nil", "has weight 0", "has weight 2147483648", "scorer ImageLocality is listed twice", "scorer NodeResourcesFit: strategy")
	_, err = schedule.New(schedule.Profile{}, schedule.DefaultProfile())
	fixture.Fails(t, err, "two profiles are named default-scheduler")
}

func TestAPodGetsTheProfileThatItNames(t *testing.T) {
	lenient, strict := schedule.Profile{Name: "lenient", Predicates: []schedule.Predicate{schedule.NodeName{}}, IgnoreGates: true, Caveats: []string{"as told"}}, schedule.DefaultProfile()
	strict.NoPreemption = true
	s := fixture.Must(schedule.New(lenient, strict))
	strict.Predicates[5], lenient.Caveats[0] = nil, "changed too late"

	c := cluster(node("a"), pod("low", on("a"), asks("cpu: 4")))
	for pieces, want := range map[string]string{
		spec("schedulerName: lenient, schedulingGates: [{name: a}]"): "Scheduled a|[as told]|",
		spec("schedulerName: other"):                                 `Scheduled a|[no profile is named "other", so this is the answer of lenient as told]|`,
		spec(""):                                                     "Pending|[]|0/1 nodes are available: 1 Insufficient cpu.",
		gated:                                                        "Gated|[]|waiting for scheduling gates: [a b]",
	} {
		d := fixture.Must(s.Schedule(c, pod("p", rank(1), asks("cpu: 1"), pieces)))
		fixture.Equal(t, pieces, fmt.Sprint(gist(d), "|", d.Caveats, "|", d.Message), want)
	}
	fixture.Equal(t, "Serves", []bool{s.Serves(""), s.Serves("lenient"), s.Serves("other")}, []bool{true, true, false})
	for _, s := range []*schedule.Scheduler{nil, fixture.Must(schedule.New())} {
		fixture.Equal(t, "the default profile", gist(fixture.Must(s.Schedule(c, pod("p", rank(1), asks("cpu: 1"))))), "Preempts a low")
	}
}

func TestBadQuestions(t *testing.T) {
	c := cluster(node("a"))
	_, err := standard.Schedule(nil, pod("p"))
	fixture.Fails(t, err, "cluster")
	_, err = standard.Explain(c, nil)
	fixture.Fails(t, err, "nil")
	_, err = standard.Feasible(c, pod("p", asks("cpu: -1"), near("{}"), spreads("web", "minDomains: 0"), nodeTerms("{matchFields: [{key: a}]}")))
	fixture.Fails(t, err, "Pod default/p: ", "requests[cpu]", "[0].topologyKey", "[0].minDomains", "matchFields[0].key")
	_, err = standard.Fits(c, pod("p"), "gone")
	fixture.Fails(t, err, `no node "gone"`)
	_, err = standard.Reasons(c, pod("p"), "gone")
	fixture.Fails(t, err, `no node "gone"`)
}

func TestAnUnparsablePreferenceFailsTheCycleIfItComesToScoring(t *testing.T) {
	p := pod("p", spec("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: "+unparsableTerm+"}]}}"))
	fixture.Equal(t, "one node", gist(explain(cluster(node("a")), p)), "Scheduled a")
	d := explain(cluster(node("a"), node("b")), p)
	fixture.Equal(t, "two nodes", fmt.Sprint(gist(d), " ", d.Failed, d.Nodes[0].Scores, d.Nodes[0].Total), "Pending true map[] 0")
	fixture.Equal(t, "the message", d.Message, `running PreScore plugin "NodeAffinity": [0].matchExpressions[0].values[0]: `+
		`Invalid value: "7.5": for 'Gt', 'Lt' operators, the value must be an integer`)
}

func TestFitsNewNode(t *testing.T) {
	c := cluster(node("old", inZone("z1")), pod("db", on("old"), labelled("app: db")))
	fresh := node("new", inZone("z1"), spec("taints: [{key: pool, effect: NoSchedule}]"))
	tolerant, big := spec("tolerations: [{key: pool}]"), asks("cpu: 2")
	const pin = "matchFields: [{key: metadata.name, operator: In, values: [old]}]"
	agent := pod("agent", tolerant, big, on("old"), nodeTerms("{"+pin+"}"), status("phase: Failed"))
	for _, tc := range []struct {
		name, rule string
		daemons    []*corev1.Pod
		want       bool
	}{
		{name: "empty", want: true},
		{name: "the cluster's pods count", rule: awayFrom(term("db", "zone"))},
		{name: "room beside a daemon", daemons: []*corev1.Pod{agent}, want: true},
		{name: "but not beside two", daemons: []*corev1.Pod{pod("intolerant", big), agent, agent}},
		{name: "daemons that stay away", want: true, daemons: []*corev1.Pod{
			agent, pod("intolerant", big), pod("elsewhere", tolerant, big, nodeTerms("{}, {matchExpressions: [{key: gpu, operator: Exists}], "+pin+"}")),
		}},
	} {
		fixture.Equal(t, tc.name, fixture.Must(standard.FitsNewNode(c, pod("p", tolerant, big, tc.rule), fresh, tc.daemons...)), tc.want)
	}
	fixture.Equal(t, "the cluster", contents(c), []string{"old", "db"})

	// A daemon's pod is pinned to its node, so only the DaemonSet still has its node affinity.
	owned := pod("agent", tolerant, asks("cpu: 3"), nodeTerms("{"+pin+"}"), "metadata: {ownerReferences: [{controller: true, kind: DaemonSet, name: agent}]}")
	for zone, want := range map[string]bool{"z1": false, "z2": true} {
		set := object[appsv1.DaemonSet]("agent", spec("template: {"+nodeTerms("{matchExpressions: [{key: zone, operator: In, values: ["+zone+"]}]}")+"}"))
		fixture.Equal(t, "a DaemonSet for "+zone, fixture.Must(standard.FitsNewNode(cluster(set), pod("p", tolerant, big), fresh, owned)), want)
	}

	refused := func(c *schedule.Cluster, n *corev1.Node, daemons ...*corev1.Pod) error {
		_, err := standard.FitsNewNode(c, pod("p"), n, daemons...)
		return err
	}
	fixture.Fails(t, refused(nil, fresh), "cluster")
	fixture.Fails(t, refused(c, nil), "nil")
	fixture.Fails(t, refused(c, fresh, nil), "nil")
	fixture.Fails(t, refused(c, node("old")), `already has a node "old"`)
	fixture.Fails(t, refused(c, fresh, pod("agent", nodeTerms("{matchFields: [{key: a}]}"))), "Pod default/agent: ", "matchFields[0].key")
	fixture.Fails(t, refused(c, fresh, pod("agent", tolerant, asks("cpu: -1"))), "requests[cpu]")
}

func TestCaveats(t *testing.T) {
	full := func(nodes int) (all objects) {
		n, p := node(""), pod("", asks("cpu: 4"))
		for i := range nodes {
			n, p = n.DeepCopy(), p.DeepCopy()
			n.Name = fmt.Sprint("n", i)
			p.Name, p.Spec.NodeName = n.Name, n.Name
			all = append(all, n, p)
		}
		return all
	}
	within := func(expression string) *corev1.Pod {
		term := "{topologyKey: zone, labelSelector: {}, namespaceSelector: {matchExpressions: [" + expression + "]}}"
		return pod("p", awayFrom(term, term))
	}
	tenant := objects{node("a"), pod("shop/web", on("a"))}
	for _, tc := range []struct {
		name    string
		cluster *schedule.Cluster
		pod     *corev1.Pod
		want    string
	}{
		{"100 nodes fit", cluster(full(100)...), pod("p"), ""},
		{"101 nodes fit", cluster(full(101)...), pod("p"), "scores a sample"},
		{"100 nodes are full", cluster(full(100)...), pod("p", rank(1), asks("cpu: 1")), ""},
		{"101 nodes are full", cluster(full(101)...), pod("p", rank(1), asks("cpu: 1")), "looks for victims on a sample"},
		{"an old version", clusterAt("1.30"), pod("p"), "1.30 is not modelled, so this is the answer of 1.31"},
		{"devices", cluster(), pod("p", spec("resourceClaims: [{name: gpu}]")), "device claims"},
		{"the namespaceSelector bug", cluster(), within("{key: env, operator: DoesNotExist}"), "selects every namespace"},
		{"before that bug", clusterAt("1.33"), within("{key: env, operator: DoesNotExist}"), ""},
		{"all namespaces", cluster(tenant...), within(""), ""},
		{"unknown namespace labels", cluster(tenant...), within("{key: env, operator: Exists}"), "some Namespaces are not in the input"},
		{"known namespace labels", cluster(append(tenant, object[corev1.Namespace]("shop"), pod("web", on("a")))...), within("{key: env, operator: Exists}"), ""},
		{"namespaces by name", cluster(tenant...), within("{key: kubernetes.io/metadata.name, operator: Exists}"), ""},
	} {
		got := fixture.Must(standard.Schedule(tc.cluster, tc.pod)).Caveats
		if tc.want == "" && len(got) > 0 || tc.want != "" && (len(got) != 1 || !strings.Contains(got[0], tc.want)) {
			t.Errorf("%s: got caveats %q, want %q", tc.name, got, tc.want)
		}
	}
	thorough := scheduler(func(p *schedule.Profile) { p.ScoresEveryNode = true })
	fixture.Equal(t, "without sampling", fixture.Must(thorough.Schedule(cluster(full(101)...), pod("p"))).Caveats, nil)
}
