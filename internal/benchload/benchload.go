// Package benchload builds the clusters that the benchmarks and the race against
// kube-scheduler share. The objects are as an API server would hand them out, and it accepts them.
package benchload

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/taints"
)

// A Workload is a recipe for a cluster and the pods that arrive at it.
type Workload struct {
	Name                          string
	Nodes, Running, Pending, Apps int
	// rules are dealt out to the apps in turn. Running and pending pods alike have their app's.
	rules []func(pod *corev1.Pod, app, apps int)
	// full fills every node, and gives the pending pods a higher priority.
	full bool
	// tied gives the running pods one priority and one start time, and every third app a budget.
	tied bool
	// gpus is how many each node has, as devices. Every pod then claims some.
	gpus int
}

// All returns the workloads at their standard size.
func All() []Workload {
	type rules = []func(*corev1.Pod, int, int)
	standard := func(name string, r rules) Workload {
		return Workload{Name: name, Nodes: 5000, Running: 5000, Pending: 1000, Apps: 200, rules: r}
	}
	return []Workload{
		standard("plain", rules{plain}),
		standard("node-affinity", rules{nodeAffinity}),
		standard("anti-affinity", rules{antiAffinity}),
		standard("preferred-affinity", rules{preferredAffinity}),
		standard("spread", rules{spread}),
		{Name: "mixed", Nodes: 5000, Running: 50000, Pending: 1000, Apps: 2000, rules: rules{plain, nodeAffinity, antiAffinity, preferredAffinity, spread}},
		{Name: "preemption", Nodes: 5000, Running: 20000, Pending: 60, Apps: 200, rules: rules{plain}, full: true},
		{Name: "preemption-tied", Nodes: 5000, Running: 20000, Pending: 60, Apps: 200, rules: rules{plain}, full: true, tied: true},
		{Name: "devices", Nodes: 1000, Pending: 1000, Apps: 200, rules: rules{claimsGPUs}, gpus: 8},
	}
}

// Build returns the cluster (priority classes, nodes, running pods) and the pending pods, interleaved from the apps.
func (w Workload) Build() (cluster []runtime.Object, pending []*corev1.Pod) {
	random := rand.New(rand.NewPCG(1, 2))
	classes := make([]*schedulingv1.PriorityClass, 4)
	for i := range classes {
		classes[i] = &schedulingv1.PriorityClass{
			TypeMeta:   metav1.TypeMeta{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("level-%d", i)},
			Value:      int32(100 * (i + 1)),
		}
		cluster = append(cluster, classes[i])
	}
	nodes := make([]*corev1.Node, w.Nodes)
	for i := range nodes {
		nodes[i] = newNode(i)
		cluster = append(cluster, nodes[i])
	}
	for i := range w.Running {
		pod, node := w.newPod(fmt.Sprintf("running-%d", i), i%w.Apps), nodes[random.IntN(w.Nodes)]
		if w.full {
			node = nodes[i%w.Nodes]
			share := node.Status.Allocatable.Cpu().MilliValue() / int64(w.Running/w.Nodes)
			pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(share, resource.DecimalSI)
			setClass(pod, classes[random.IntN(len(classes)-1)])
		}
		pod.Spec.NodeName = node.Name
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.NewTime(time.Unix(1_700_000_000+random.Int64N(86400), 0)))}
		if w.tied {
			setClass(pod, classes[0])
			pod.Status.StartTime = new(metav1.NewTime(time.Unix(1_700_000_000, 0)))
		}
		cluster = append(cluster, pod)
	}
	for app := 0; w.tied && app < w.Apps; app += 3 {
		cluster = append(cluster, newBudget(app, int32(w.Running/w.Apps)))
	}
	for i := range w.Pending {
		pod := w.newPod(fmt.Sprintf("pending-%d", i), i%w.Apps)
		if w.full { // from one victim on a large node to three on a small one
			pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(1500+250*(i%40)), resource.DecimalSI)
			setClass(pod, classes[len(classes)-1])
		}
		pending = append(pending, pod)
	}
	if w.gpus > 0 {
		cluster = append(cluster, w.deviceObjects(nodes, pending)...)
	}
	return cluster, pending
}

// newBudget allows one disruption, or for every other app none.
func newBudget(app int, pods int32) *policyv1.PodDisruptionBudget {
	spare := int32(app % 2)
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: appName(app)},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selectApp(app), MinAvailable: new(intstr.FromInt32(pods - spare))},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: pods, CurrentHealthy: pods, DesiredHealthy: pods - spare, DisruptionsAllowed: spare},
	}
}

func setClass(pod *corev1.Pod, class *schedulingv1.PriorityClass) {
	pod.Spec.PriorityClassName, pod.Spec.Priority = class.Name, &class.Value
}

var (
	zones = []string{"zone-a", "zone-b", "zone-c"}
	sizes = []struct {
		name        string
		cpu, memory int64
	}{{"small", 16, 64}, {"medium", 32, 128}, {"large", 64, 192}}
)

func newNode(i int) *corev1.Node {
	name, size := fmt.Sprintf("node-%05d", i), sizes[i/len(zones)%len(sizes)]
	room := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(size.cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(size.memory<<30, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
	}
	node := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname:           name,
			corev1.LabelTopologyZone:       zones[i%len(zones)],
			corev1.LabelInstanceTypeStable: size.name,
			corev1.LabelOSStable:           "linux",
			"disk":                         []string{"ssd", "hdd"}[i%2],
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	if i%5 == 0 {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

func appName(app int) string { return fmt.Sprintf("app-%d", app) }

func (w Workload) newPod(name string, app int) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"app": appName(app), "team": fmt.Sprintf("team-%d", app%10)}},
		Spec: corev1.PodSpec{
			Tolerations: taints.WithDefaults(nil),
			Containers: []corev1.Container{{Name: "main", Image: appName(app) + ":1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(100+app*37%400), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(int64(128+app*101%1024)<<20, resource.BinarySI),
			}}}},
		},
	}
	w.rules[app%len(w.rules)](pod, app, w.Apps)
	return pod
}

func selectApp(app int) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": appName(app)}}
}

func plain(*corev1.Pod, int, int) {}

func nodeAffinity(pod *corev1.Pod, app, _ int) {
	in := func(key string, values ...string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}}
	}
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpEqual, Value: "batch", Effect: corev1.TaintEffectNoSchedule})
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			in(corev1.LabelTopologyZone, zones[app%3], zones[(app+1)%3]), in(corev1.LabelInstanceTypeStable, "large"),
		}},
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
			{Weight: int32(20 + app%60), Preference: in("disk", "ssd")},
			{Weight: 10, Preference: in(corev1.LabelInstanceTypeStable, sizes[app%len(sizes)].name)},
		},
	}}
}

func antiAffinity(pod *corev1.Pod, app, _ int) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selectApp(app)}},
	}}
}

func preferredAffinity(pod *corev1.Pod, app, apps int) {
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 50, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelTopologyZone, LabelSelector: selectApp((app + 1) % apps)}},
		},
	}}
}

func spread(pod *corev1.Pod, app, _ int) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selectApp(app)},
		{TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selectApp(app)},
	}
}
