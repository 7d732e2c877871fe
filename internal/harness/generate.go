package harness

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	st "github.com/podfit/podfit/schedule/schedtest"
)

// A family is a kind of case.
type family struct {
	name     string
	space    st.Space
	profiles bool // probes use random scheduler profiles
	sequence bool
	// vary, unless nil, edits what was generated.
	vary func(*st.Scenario, *rand.Rand)
}

const (
	probesPerCase = 48
	placement     = st.NodeAffinity | st.Taints | st.PodAffinity | st.Spread
)

// families take turns by seed. A sequence has no priorities, volumes or nominations,
// because the relay cannot play the controllers that would follow them up.
var families = []family{
	{name: "mixed"},
	{name: "resources", space: st.Space{Features: st.Resources | st.Images | st.Ports}},
	{name: "node-rules", space: st.Space{Features: st.NodeAffinity | st.Taints, MaxPodsPerNode: 1}},
	{name: "pod-affinity", space: st.Space{Features: st.PodAffinity | st.Lifecycle}},
	{name: "spread", space: st.Space{Features: st.Spread | st.NodeAffinity | st.Taints | st.Lifecycle}},
	{name: "preemption", space: st.Space{Features: st.Priorities | st.Lifecycle, MaxNodes: 4, MinPodsPerNode: 7, MaxPodsPerNode: 12}},
	{name: "volumes", space: st.Space{Features: st.Volumes, MaxNodes: 6}},
	{name: "profiles", profiles: true},
	{name: "sequence", space: st.Space{Features: placement | st.Ports, MinNodes: 7, MaxNodes: 14, MaxPodsPerNode: 1}, sequence: true},
	{name: "preemption-rules", space: st.Space{Features: st.Priorities | st.Lifecycle | st.PodAffinity | st.Spread | st.Ports, MaxNodes: 4, MinPodsPerNode: 5, MaxPodsPerNode: 10}},
	{name: "preemption-volumes", space: st.Space{Features: st.Priorities | st.Volumes | st.Lifecycle, MaxNodes: 3, MinPodsPerNode: 4, MaxPodsPerNode: 9}},
	{name: "preemption-resources", space: st.Space{Features: st.Priorities | st.Resources, MaxNodes: 4, MinPodsPerNode: 3, MaxPodsPerNode: 7}},
	{name: "profiles-scoring", space: st.Space{Features: placement | st.Resources | st.Images, MinNodes: 7, MaxNodes: 12, MaxPodsPerNode: 2}, profiles: true},
	{name: "everything", space: st.Space{Features: st.AllFeatures, MinNodes: 4, MaxNodes: 10}},
}

// Topics names the sets of families that [GenerateOn] knows besides the usual one.
func Topics() []string { return slices.Sorted(maps.Keys(topics)) }

var topics = map[string][]family{
	"devices": {
		{name: "devices", space: st.Space{Features: st.Devices, MaxNodes: 6}},
		{name: "devices-preemption", space: st.Space{Features: st.Devices | st.Priorities | st.Lifecycle, MaxNodes: 4, MinPodsPerNode: 4, MaxPodsPerNode: 9}},
		{name: "devices-rules", space: st.Space{Features: st.Devices | placement, MinNodes: 5}},
	},
	"in-tree": {
		{name: "in-tree", space: st.Space{Features: st.Volumes, MaxNodes: 5}, vary: moveInTree},
		{name: "in-tree-preemption", space: st.Space{Features: st.Volumes | st.Priorities, MaxNodes: 3, MinPodsPerNode: 3, MaxPodsPerNode: 7}, vary: moveInTree},
	},
	"namespaces": {
		{name: "namespaces", space: st.Space{Features: st.Resources | st.Taints | st.NodeAffinity, MaxPodsPerNode: 2}, vary: ruleNamespaces},
	},
}

// largeFamilies pass the 100 nodes at which kube-scheduler starts to sample. They are slow to set up, and so rare.
var largeFamilies = []family{
	{name: "large", space: st.Space{Features: placement | st.Images, MinNodes: 130, MaxNodes: 260, MaxPodsPerNode: 1}},
	{name: "large-preemption", space: st.Space{Features: st.Priorities, MinNodes: 120, MaxNodes: 160, MinPodsPerNode: 2, MaxPodsPerNode: 3, NodeSizes: smallNodes}},
}

const largeEvery = 43

// Generate returns the case that seed stands for, without answers.
func Generate(seed int64) Case { return GenerateOn("", seed) }

// GenerateOn is [Generate] for one of the [Topics].
func GenerateOn(topic string, seed int64) Case {
	turn := uint64(seed)
	f := families[turn%uint64(len(families))]
	if own := topics[topic]; own != nil {
		f = own[turn%uint64(len(own))]
	} else if turn%largeEvery == largeEvery-1 {
		f = largeFamilies[turn/largeEvery%uint64(len(largeFamilies))]
	}
	f.space.MinNodes = cmp.Or(f.space.MinNodes, 2)
	f.space.MinPending, f.space.MaxPending = probesPerCase, probesPerCase
	scenario := f.space.Scenarios().FromSeed(seed)

	c := Case{Name: fmt.Sprintf("%s-%d", f.name, seed), Sequence: f.sequence}
	random := rand.New(rand.NewPCG(turn, 1))
	if f.profiles {
		c.Cluster = append(c.Cluster, encode(randomConfiguration(random)))
	}
	if addOddities(scenario, random); f.vary != nil {
		f.vary(&scenario, random)
	}
	for _, o := range scenario.Objects {
		c.Cluster = append(c.Cluster, encode(o))
	}
	for _, pod := range scenario.Pending {
		pod.Spec.SchedulingGates = nil // the scheduler has nothing to say about a gated pod
		if f.space.Features&st.Devices != 0 && len(pod.Spec.ResourceClaims) == 0 {
			continue // its message would have the plugin's remarks
		}
		if f.profiles {
			pod.Spec.SchedulerName = profileName(random.IntN(profilesPerCase))
		}
		c.Probes = append(c.Probes, Probe{Pod: encode(pod)})
	}
	return c
}

// addOddities may leave one running pod without a start time, and one without its node.
func addOddities(s st.Scenario, random *rand.Rand) {
	var running []*corev1.Pod
	for _, o := range s.Objects {
		if pod, ok := o.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
			running = append(running, pod)
		}
	}
	if i := random.IntN(2*len(running) + 1); i < len(running) {
		running[i].Status.StartTime = nil
	}
	if i := random.IntN(4*len(running) + 1); i < len(running) {
		running[i].Spec.NodeName = "departed"
	}
}
