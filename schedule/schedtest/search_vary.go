package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/pools"
)

// domains is so many values of a label, on the nodes that the workload's rules allow and that among, unless it is nil, matches.
type domains struct {
	key   string
	least int
	among labels.Selector
}

func (l *landscape) count(d domains, parts []*part) int {
	values := sets.New[string]()
	for _, p := range parts {
		if node := p.node; node != nil && !node.Spec.Unschedulable && (l.rules == nil || l.rules.Admit(node)) && (d.among == nil || d.among.Matches(labels.Set(node.Labels))) {
			if value, has := node.Labels[d.key]; has || d.key == corev1.LabelHostname {
				values.Insert(cmp.Or(value, node.Name))
			}
		}
	}
	return values.Len()
}

// ample is a domain for each replica and for its successor in a rollout, and one to lose.
func (l *landscape) ample() int { return 2*l.replicas + 1 }

// roomToMove asks for the domains that the workload's hard rules need, since no rule is at fault on fewer than it asks for.
func (l *landscape) roomToMove() []domains {
	rules, _ := affinity.ForPods(l.pod)    // a trial tells of invalid terms
	spread, _ := affinity.ForSpread(l.pod) // and constraints
	hosts, all := 2, []domains(nil)
	for _, term := range rules.AntiAffinity {
		all = append(all, domains{key: term.TopologyKey, least: l.ample()})
	}
	for _, constraint := range spread.Hard {
		all = append(all, domains{key: constraint.TopologyKey, least: l.ample()})
	}
	hasPort := slices.ContainsFunc(l.pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort > 0 })
	})
	if hasPort || slices.ContainsFunc(all, func(d domains) bool { return d.key == corev1.LabelHostname }) {
		hosts = l.ample()
	}
	// A pod with a volume or a companion cannot leave its zone, and those that keep apart need hosts outside any one.
	if hosts > 2 || len(rules.Affinity) > 0 || slices.ContainsFunc(l.pod.Spec.Volumes, isClaim) {
		zones := sets.New[string]()
		for _, p := range l.nodes {
			zones.Insert(pools.ZoneOf(p.node))
		}
		for _, zone := range sets.List(zones) {
			all = append(all, domains{corev1.LabelHostname, hosts, labels.SelectorFromSet(labels.Set{corev1.LabelTopologyZone: zone})})
		}
	}
	return append(all, domains{key: corev1.LabelHostname, least: hosts})
}

// isFair reports whether a variation keeps a node, all that is pinned, and the domains that the expectation needs.
func (l *landscape) isFair(v variation) bool {
	kept := sets.New(v.parts...)
	return slices.ContainsFunc(v.parts, func(p *part) bool { return p.node != nil }) &&
		!slices.ContainsFunc(l.parts, func(p *part) bool { return p.pinned && !kept.Has(p) }) &&
		!slices.ContainsFunc(l.floors, func(d domains) bool { return l.count(d, v.parts) < d.least })
}

// isNoTighter reports whether a variation has all the input's nodes, and no pod that the input lacks.
func (l *landscape) isNoTighter(v variation) bool {
	kept := sets.New(v.parts...)
	return kept.HasAll(l.nodes...) && !slices.ContainsFunc(v.parts, func(p *part) bool { return !p.given && p.node == nil && p.event == nil })
}

// usualNodes is about how many of a large cluster's a variation has.
const usualNodes = 10

// vary returns the cluster that a seed stands for.
func (l *landscape) vary(seed int64) variation {
	r, v := rand.New(rand.NewPCG(uint64(seed), 16)), variation{slices.Clone(l.parts), int(seed-1) % l.Draws}
	if seed <= int64(l.Draws) {
		if l.stage != nil && l.overTime {
			l.stage(l, &v, r)
		}
		return v
	}
	v.parts = l.some(r)
	for _, model := range v.hosts()[:min(len(v.hosts()), r.IntN(4))] {
		cloned := newPart(-1, nodes.Like(model, v.newName("node")))
		v.parts = append(v.parts, cloned)
	}
	busy := r.Float64()
	for _, node := range v.hosts() {
		if free := l.free[node.Name]; free != nil && r.Float64() < busy {
			share := []int64{25, 50, 75, 100}[r.IntN(4)]
			v.parts = append(v.parts, newPart(-1, l.stranger(v.newName("pod"), node, max(0, free[0])*share/100, max(0, free[1])>>20*share/100)))
		}
	}
	if l.stage != nil {
		l.stage(l, &v, r)
	}
	return v
}

// some draws some of the nodes, in a drawn order, as many more as are fair, and a like share of the other workloads.
func (l *landscape) some(r *rand.Rand) []*part {
	left := slices.Clone(l.nodes)
	r.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
	want := 1 + r.IntN(min(len(left), 2*usualNodes))
	if r.IntN(3) == 0 {
		want = min(len(left), 2*usualNodes)
	}
	var parts []*part
	for _, p := range left {
		needed := func(d domains) bool { n := l.count(d, parts); return n < d.least && l.count(d, append(parts, p)) > n }
		if len(parts) < want || p.pinned || slices.ContainsFunc(l.floors, needed) {
			parts = append(parts, p)
		}
	}
	hosts := sets.New[string]()
	for _, p := range parts {
		hosts.Insert(p.node.Name)
	}
	for _, p := range l.parts {
		isHere := func(o placed) bool { return hosts.Has(nodeOf(o.Object)) }
		isBound := func(o placed) bool { return nodeOf(o.Object) != "" }
		if p.node == nil && (p.pinned || slices.ContainsFunc(p.objects, isHere) || !slices.ContainsFunc(p.objects, isBound) && r.IntN(len(l.nodes)) < len(hosts)) {
			parts = append(parts, p)
		}
	}
	return parts
}

func (v *variation) hosts() (all []*corev1.Node) {
	for _, p := range v.parts {
		if p.node != nil {
			all = append(all, p.node)
		}
	}
	return all
}

func (v *variation) newName(noun string) string {
	return fmt.Sprintf("other-%s-%d", noun, len(v.parts))
}

// strangers is the namespace of other people's pods, which no quota or policy of the input covers.
const strangers = "other-people"

// stranger returns a pod that takes so many millicores and MiB of a node.
func (l *landscape) stranger(name string, node *corev1.Node, cpu, memory int64) *corev1.Pod {
	pod := newPod(strangers, name)
	pod.Spec.NodeName = node.Name
	if cpu+memory > 0 {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewMilliQuantity(cpu, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(memory<<20, resource.BinarySI),
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute {
			pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		}
	}
	return pod
}

// addStrangeNode may add a node of another team's pool: without taints, with only Kubernetes' own
// labels, and perhaps with one that the expectation rules out and that no node of the input has.
func (l *landscape) addStrangeNode(v *variation, r *rand.Rand, wanted labels.Selector) {
	if r.IntN(2) == 0 {
		return
	}
	node := nodes.Like(v.hosts()[0], v.newName("node"))
	node.Spec.Taints = nil
	maps.DeleteFunc(node.Labels, func(key, _ string) bool {
		return !strings.HasPrefix(key, "kubernetes.io/") && !strings.HasPrefix(key, "topology.kubernetes.io/")
	})
	requirements, _ := wanted.Requirements()
	need := requirements[r.IntN(len(requirements))]
	values := append(need.ValuesUnsorted(), "true")
	value := values[r.IntN(max(1, len(values)-1))]
	known := func(p *part) bool {
		return !need.Matches(labels.Set(p.node.Labels)) && p.node.Labels[need.Key()] == value
	}
	if need.Matches(labels.Set{}) && !slices.ContainsFunc(l.nodes, known) {
		node.Labels[need.Key()] = value
	}
	v.parts = append(v.parts, newPart(-1, node))
}

// namespacesOf returns the workload's namespace, and those in which the input has pods that match.
func (l *landscape) namespacesOf(unwanted labels.Selector) []string {
	all := []string{l.pod.Namespace}
	for _, p := range l.parts {
		for _, o := range p.objects {
			if p.node == nil && unwanted.Matches(labels.Set(podLabels(o.Object))) {
				all = appendNew(all, namespaceOf(o.Object))
			}
		}
	}
	return all
}

// addNeighbours adds pods that match: some that are there before the workload, and some that come after it. Its own pods need none.
func (l *landscape) addNeighbours(v *variation, r *rand.Rand, unwanted labels.Selector) {
	set := labels.Set{}
	requirements, _ := unwanted.Requirements()
	for _, need := range requirements {
		if values := append(need.ValuesUnsorted(), "true"); !need.Matches(labels.Set{}) {
			set[need.Key()] = values[r.IntN(max(1, len(values)-1))]
		}
	}
	if unwanted.Matches(labels.Set(l.pod.Labels)) || !unwanted.Matches(set) {
		return
	}
	namespaces := l.namespacesOf(unwanted)
	for _, node := range v.hosts() {
		pod, index := l.stranger(v.newName("pod"), node, 0, 0), -1
		pod.Namespace, pod.Labels = namespaces[r.IntN(len(namespaces))], set
		switch r.IntN(3) {
		case 0:
			continue
		case 1:
			pod.Spec.NodeName, index = "", math.MaxInt
		}
		v.parts = append(v.parts, newPart(index, pod))
	}
}

// mostEvents is how long a sequence gets.
const mostEvents = 5

// addEvents adds losses of nodes, drains and rollouts, and losses of zones if the workload is expected to survive those.
func (l *landscape) addEvents(v *variation, r *rand.Rand) {
	kinds := []DisruptionKind{LoseNode, LoseNode, Drain, Drain, Rollout}
	if slices.ContainsFunc(l.Expectations, func(e Expectation) bool { return e.Workload == l.given.Workload && e.Value == string(advise.ZoneLoss) }) {
		kinds = append(kinds, LoseZone)
	}
	hosts := v.hosts()
	for range 1 + r.IntN(mostEvents) {
		v.parts = append(v.parts, &part{event: &Disruption{Kind: kinds[r.IntN(len(kinds))], Node: hosts[r.IntN(len(hosts))].Name}})
	}
}
