package schedule_test

import (
	"cmp"
	"fmt"
	goruntime "runtime"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

func contents(c *schedule.Cluster) (all []string) {
	for _, o := range c.Objects() {
		all = append(all, o.(metav1.Object).GetName())
	}
	return all
}

func TestWhatAClusterHolds(t *testing.T) {
	c := cluster(
		pod("z/last"), pod("running", on("b"), asks("cpu: 1500m, example.com/gpu: 2")), pod("important", on("b"), rank(1)),
		pod("done", on("b"), asks("cpu: 1"), status("phase: Succeeded")), pod("crashed", status("phase: Failed")), pod("early", on("absent")),
		object[corev1.Service]("web"), object[corev1.Service]("api"), object[corev1.Namespace]("z"), object[corev1.ConfigMap]("ignored"),
		node("b"), node("a"))
	fixture.Equal(t, "Objects", contents(c), []string{"a", "b", "z", "api", "web", "early", "important", "running", "last"})
	fixture.Equal(t, "no namespace is the default one", c.Pod("default", "running") != nil && c.Pod("", "running") != nil, true)
	fixture.Equal(t, "a pod of another namespace", c.Pod("", "last"), nil)
	_, exists := c.Node("absent")
	fixture.Equal(t, "a node that only a pod names", exists, false)

	b, _ := c.Node("b")
	fixture.Equal(t, "Pods", names(b.Pods()), []string{"important", "running"})
	for name, want := range map[corev1.ResourceName][2]int64{
		"cpu": {1500, 4000}, "memory": {0, 16 << 30}, "pods": {2, 110}, "example.com/gpu": {2, 0}, "unknown": {},
	} {
		fixture.Equal(t, string(name), [2]int64{b.Requested(name), b.Allocatable(name)}, want)
	}

	c.Remove(node("b"), node("never added"), pod("z/last"), object[corev1.Service]("default/web"), nil, &corev1.ConfigMap{})
	fixture.Equal(t, "after Remove", contents(c), []string{"a", "z", "api", "early", "important", "running"})
}

func TestQueue(t *testing.T) {
	c := cluster(pod("z"), pod("m"), pod("a"), pod("bound", on("a")), pod("leaving", terminating), pod("urgent", rank(1)),
		pod("old", `metadata: {creationTimestamp: "2025-01-01T00:00:00Z"}`))
	if err := c.Add(pod("z", labelled("changed: again"))); err != nil {
		t.Fatal(err)
	}
	setVersion(c, "1.33") // which measures every pod again
	fixture.Equal(t, "Queue", names(c.Queue()), []string{"urgent", "old", "z", "m", "a"})
}

func TestNodeSet(t *testing.T) {
	c := cluster(node("a", inZone("z1")), node("b", inZone("z2")), node("c", inZone("z1")))
	set, nodes := c.NodeSet(), c.Nodes()
	set.Keep(affinity.NodeRules{Selector: affinity.SelectorOf(map[string]string{"zone": "z1"})})
	for n := range set.All() {
		set.Remove(n)
		break
	}
	fixture.Equal(t, "members", fmt.Sprint(set.Len(), set.Has(nodes[0]), set.Has(nodes[1]), set.Has(nodes[2])), "1 false false true")
	fixture.Equal(t, "a new set", c.NodeSet().Len(), 3)
}

func TestMalformedObjectsAreAllReportedAndChangeNothing(t *testing.T) {
	const selector = "{matchExpressions: [{key: a, operator: In}]}"
	const noValues = ".matchExpressions[0].values: Required"
	bad := []struct {
		object runtime.Object
		want   string
	}{
		{nil, "object 2: is nil"},
		{(*corev1.Pod)(nil), "object 3: is nil"},
		{&corev1.Node{}, "Node: metadata.name: Required"},
		{&unstructured.Unstructured{}, "convert it to its API type first"},
		{&corev1.PodList{Items: []corev1.Pod{{}}}, "object 6: Pod: metadata.name: Required"},
		{pod("p", asks("cpu: -1")), "Pod default/p: spec.containers[0].resources.requests[cpu]: Invalid"},
		{pod("p", asks("cpu: 0, memory: -1")), "spec.containers[0].resources.requests[memory]: Invalid"},
		{pod("p", spec("overhead: {example.com/gpu: -1}")), "spec.overhead[example.com/gpu]: Invalid"},
		{pod("p", spec("resources: {requests: {cpu: -1}}")), "spec.resources.requests[cpu]: Invalid"},
		{pod("p", spec("initContainers: [{resources: {requests: {cpu: -1}}}], overhead: {cpu: -1}")), "spec.initContainers[0].resources.requests[cpu]: Invalid"},
		{pod("p", spec("containers: [{resources: {requests: {memory: 5Ei}}}, {resources: {requests: {memory: 5Ei}}}]")), "more than 64 bits can hold"},
		{pod("p", spec("containers: [{resources: {requests: {memory: 9E}}}, {resources: {requests: {memory: 9E}}}], overhead: {memory: 1E}")), "more than 64 bits can hold"},
		{pod("p", asks("memory: 10E")), `requests[memory]: Invalid value: "10E": out of range`},
		{pod("p", asks("cpu: 10P")), `requests[cpu]: Invalid value: "10P": out of range`},
		{node("n", offers("memory: 100E")), `Node n: status.allocatable[memory]: Invalid value: "100E": out of range`},
		{pod("p", near("{}")), "podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: Required"},
		{object[appsv1.ReplicaSet]("r", spec("selector: "+selector)), "ReplicaSet default/r: spec.selector" + noValues},
		{object[appsv1.StatefulSet]("s", spec("selector: "+selector)), "StatefulSet default/s: spec.selector" + noValues},
		{object[policyv1.PodDisruptionBudget]("b", spec("selector: "+selector)), "PodDisruptionBudget default/b: spec.selector" + noValues},
		{object[corev1.PersistentVolumeClaim]("c", spec("selector: "+selector)), "PersistentVolumeClaim default/c: spec.selector" + noValues},
		{object[storagev1.CSIStorageCapacity]("c", "nodeTopology: "+selector), "CSIStorageCapacity default/c: nodeTopology" + noValues},
		{
			object[corev1.PersistentVolume]("v", spec("nodeAffinity: {required: {nodeSelectorTerms: ["+selector+"]}}")),
			"PersistentVolume v: spec.nodeAffinity.required.nodeSelectorTerms[0]" + noValues,
		},
	}
	batch := objects{node("new"), node("old", spec("unschedulable: true"))}
	for _, b := range bad {
		batch = append(batch, b.object)
	}
	c := cluster(node("old"))
	err := c.Add(batch...)
	for _, b := range bad {
		fixture.Fails(t, err, b.want)
	}
	fixture.Equal(t, "the contents", contents(c), []string{"old"})
	fixture.Equal(t, "a decision", gist(explain(c, pod("p"))), "Scheduled old")

	_, err = schedule.NewCluster(batch...)
	fixture.Fails(t, err, "is nil")
}

// A large batch is compiled in parallel.
func TestALargeBatchLosesNothing(t *testing.T) {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(3))
	var batch objects
	for i := range 2501 {
		batch = append(batch, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("p", i)}})
	}
	c := cluster()
	fixture.Equal(t, "the errors", fmt.Sprint(c.Add(append(append(objects{nil}, batch...), nil)...)), "object 0: is nil\nobject 2502: is nil")
	fixture.Equal(t, "after the errors", len(c.Pods()), 0)
	fixture.Equal(t, "the queue", slices.EqualFunc(cluster(batch...).Queue(), batch, func(p *corev1.Pod, o runtime.Object) bool { return p == o }), true)
}

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]string{
		"1.34":                "1.34 34 -1 1.34",
		"v1.33.0":             "1.33.0 33 0 1.33.0",
		"v1.37.2-eks-473151a": "1.37.2 37 2 1.37.2",
		"v1.35.12+k3s1":       "1.35.12 35 12 1.35.12",
		"1.30.9":              "1.30.9 30 9 1.31",
		"1.39":                "1.39 39 -1 1.38",
	} {
		v := fixture.Must(schedule.ParseVersion(text))
		fixture.Equal(t, text, fmt.Sprint(v, " ", v.Minor(), v.Patch(), " ", v.Nearest()), want)
	}
	for _, text := range []string{"", "1", "2.0", "1.0", "1.34.x", "latest", "1.99999999999999999999"} {
		_, err := schedule.ParseVersion(text)
		fixture.Fails(t, err, "is not a Kubernetes version")
	}
	fixture.Equal(t, "Versions", fmt.Sprint(schedule.Versions()), "[1.31 1.32 1.33 1.34 1.35 1.36 1.37 1.38]")
	fixture.Equal(t, "the zero Version", schedule.Version{}.String()+"/"+schedule.Version{}.Nearest().String(), "/1.34")

	ascending := []string{"1.9", "1.34.0", "1.34.10", "1.34", "1.35.0"}
	for i, a := range ascending {
		for j, b := range ascending {
			fixture.Equal(t, a+" against "+b, fixture.Must(schedule.ParseVersion(a)).Compare(fixture.Must(schedule.ParseVersion(b))), cmp.Compare(i, j))
		}
	}
}

func TestTheVersionFollowsTheNodesUnlessChosen(t *testing.T) {
	podLevel := pod("p", on("a"), asks("cpu: 1"), spec("resources: {requests: {cpu: 3}}"))
	c := cluster(podLevel, node("a", kubelet("v1.33.4")), node("odd", kubelet("unknown")))
	check := func(want string) {
		t.Helper()
		a, _ := c.Node("a")
		requests := c.Requests(podLevel)
		fixture.Equal(t, "version, the node's cpu and the pod's", fmt.Sprint(c.Version(), " ", a.Requested("cpu"), " ", requests.Cpu()), want)
	}
	check("1.33.4 1000 1")
	if err := c.Add(node("b", kubelet("v1.40.1")), node("c", kubelet("v1.40.1"))); err != nil {
		t.Fatal(err)
	}
	c.Remove(node("c"))
	check("1.40.1 3000 3")
	setVersion(c, "1.33")
	check("1.33 1000 1")
	setVersion(c, "")
	check("1.40.1 3000 3")
	c.Remove(node("b"))
	check("1.33.4 1000 1")
	if err := c.Add(node("a")); err != nil {
		t.Fatal(err)
	}
	check("1.34 3000 3")
}

func TestRequests(t *testing.T) {
	const resized = `spec: {containers: [{name: a, resources: {requests: {cpu: 3}}}, {name: b, resources: {requests: {cpu: 1}}}]},
		status: {containerStatuses: [{name: a, resources: {requests: {cpu: 1}}}, {name: b, resources: {requests: {cpu: 2}}}]}`
	for _, tc := range []struct {
		version string
		pod     *corev1.Pod
		want    string
	}{
		{"1.34", pod("bare"), ""},
		{"1.34", pod("an init container runs beside the sidecars before it", asks("cpu: 1, memory: 1Gi"), spec(`overhead: {cpu: 100m}, initContainers: [
			{restartPolicy: Always, resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 5}}},
			{restartPolicy: Always, resources: {requests: {cpu: 2, memory: 1Gi}}}]`)), "cpu: 6100m, memory: 2Gi"},
		{"1.34", pod("pod-level requests", asks("memory: 1Gi"), spec("resources: {requests: {hugepages-2Mi: 4Mi, example.com/gpu: 1}}")), "memory: 1Gi, hugepages-2Mi: 4Mi"},
		{"1.36", pod("resized by container", resized), "cpu: 5"},
		{"1.37", pod("resized by total", resized), "cpu: 4"},
		{"1.34", pod("infeasible resize", resized, status("conditions: [{type: PodResizePending, reason: Infeasible}]")), "cpu: 3"},
	} {
		fixture.Equal(t, tc.pod.Name, clusterAt(tc.version).Requests(tc.pod), fixture.Of[corev1.ResourceList](tc.want))
	}
}
