package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/schedtest"
)

// A variant is the default profile with other arguments for its plugins.
type variant struct {
	Fit         schedule.NodeResourcesFit
	Balance     schedule.NodeResourcesBalancedAllocation
	Affinity    schedule.NodeAffinity
	PodAffinity schedule.InterPodAffinity
	Spread      schedule.PodTopologySpread
	Binding     schedule.VolumeBinding
}

func (v variant) profile() schedule.Profile {
	profile := schedule.DefaultProfile()
	scorers := []schedule.Scorer{v.Fit.Scorer(), v.Balance, v.Affinity.Scorer(), v.PodAffinity.Scorer(), v.Spread.Scorer(), v.Binding.Scorer()}
	for _, p := range []schedule.Predicate{v.Fit, v.Affinity, v.PodAffinity, v.Spread, v.Binding} {
		profile.Predicates[slices.IndexFunc(profile.Predicates, func(old schedule.Predicate) bool { return old.Name() == p.Name() })] = p
	}
	for _, s := range scorers {
		profile.Scorers[slices.IndexFunc(profile.Scorers, func(old schedule.Weighted) bool { return old.Scorer.Name() == s.Name() })].Scorer = s
	}
	return profile
}

// dice make the choices that schedtest's generators leave open.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func (d dice) version() string {
	return oneOf(d, "", "1.31", "1.32", "1.33", "1.34.1", "1.34.2", "1.35", "1.36", "1.37", "1.37.0", "1.38")
}

var (
	addedAffinities = fixture.Of[[]*corev1.NodeAffinity](`[
		{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: NotIn, values: [hdd]}]}]}},
		{preferredDuringSchedulingIgnoredDuringExecution: [{weight: 30, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}}]}]`)
	defaultConstraints = fixture.Of[[][]corev1.TopologySpreadConstraint](`[[],
		[{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}],
		[{topologyKey: example.com/rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}]]`)
	shapes = fixture.Of[[][]schedule.ShapePoint](`[
		[{Utilization: 0, Score: 0}, {Utilization: 100, Score: 10}],
		[{Utilization: 20, Score: 3}, {Utilization: 50, Score: 10}, {Utilization: 80, Score: 0}],
		[{Utilization: 10, Score: 9}, {Utilization: 40, Score: 2}]]`)
)

func (d dice) variant() (v variant) {
	if d.chance(50) {
		return v
	}
	v.Fit.Strategy = oneOf(d, schedule.LeastAllocated, schedule.MostAllocated, schedule.RequestedToCapacityRatio)
	v.Fit.Shape, v.Binding.Shape = oneOf(d, shapes...), oneOf(d, shapes...)
	for _, name := range []corev1.ResourceName{"cpu", "memory", "ephemeral-storage", "example.com/gpu", "hugepages-2Mi", "pods"} {
		if d.chance(60) {
			v.Fit.Resources = append(v.Fit.Resources, schedule.ResourceWeight{Name: name, Weight: oneOf[int64](d, 0, 1, 3, 100)})
			v.Balance.Resources = append(v.Balance.Resources, name)
		}
	}
	v.Fit.IgnoredResources = oneOf(d, nil, nil, []string{"example.com/gpu"}, []string{"cpu", "hugepages-2Mi"})
	v.Fit.IgnoredResourceGroups = oneOf(d, nil, nil, nil, []string{"example.com"})
	v.Affinity.Added = oneOf(d, nil, addedAffinities[0], addedAffinities[1])
	v.PodAffinity = schedule.InterPodAffinity{
		HardPodAffinityWeight: new(oneOf[int32](d, 0, 1, 40, 100)), IgnorePreferredTermsOfExistingPods: d.chance(30),
	}
	if d.chance(50) {
		v.Spread = schedule.PodTopologySpread{ListDefaults: true, DefaultConstraints: oneOf(d, defaultConstraints...)}
	}
	return v
}

// season returns a copy of the scenario with what schedtest leaves out because no recorded
// scheduler could confirm it: the features of 1.36 to 1.38, and ties among victims.
func (d dice) season(s schedtest.Scenario) (seasoned schedtest.Scenario) {
	ties := d.chance(30)
	for _, o := range s.Objects {
		o = o.DeepCopyObject()
		switch o := o.(type) {
		case *corev1.Node:
			o.Status.NodeInfo.KubeletVersion = oneOf(d, "", "v1.33.4", "v1.33.4", "v1.34.1-eks-1", "v1.36.0")
			if d.chance(60) {
				o.Status.DeclaredFeatures = []string{"RestartAllContainersOnContainerExits"}
			}
		case *storagev1.CSIDriver:
			o.Spec.PreventPodSchedulingIfMissing = new(d.chance(20))
		case *corev1.Pod:
			d.seasonResident(o, ties)
		}
		seasoned.Objects = append(seasoned.Objects, o)
	}
	for _, p := range s.Pending {
		p = p.DeepCopy()
		if d.chance(8) {
			c := &p.Spec.Containers[0]
			if len(p.Spec.InitContainers) > 0 {
				c = &p.Spec.InitContainers[0]
			}
			c.RestartPolicyRules = []corev1.ContainerRestartRule{{Action: oneOf[corev1.ContainerRestartRuleAction](d, "RestartAllContainers", "Restart")}}
		}
		if d.chance(20) {
			image := &corev1.ImageVolumeSource{Reference: oneOf(d, "db:2", "app", "other")}
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "image", VolumeSource: corev1.VolumeSource{Image: image}})
		}
		seasoned.Pending = append(seasoned.Pending, p)
	}
	return seasoned
}

func (d dice) seasonResident(p *corev1.Pod, ties bool) {
	if p.Spec.NodeName == "" && d.chance(20) {
		p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	}
	if ties {
		p.Status.StartTime, p.UID = oneOf(d, nil, new(metav1.Unix(1000, 0))), oneOf(d, p.UID, "a", "b", "c")
	}
	if p.Spec.Resources != nil && p.Spec.NodeName != "" && d.chance(50) {
		list := func() corev1.ResourceList {
			return corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(d.IntN(3000), "m")), "memory": resource.MustParse(fmt.Sprint(d.IntN(4), "Gi"))}
		}
		p.Status.Resources, p.Status.AllocatedResources = &corev1.ResourceRequirements{Requests: list()}, list()
	}
}
