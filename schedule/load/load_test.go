package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/manifest"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {disk: ssd}
      containers: [{name: c, image: i}]
`

func node(name, version string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {capacity: {cpu: 2, pods: 9}, nodeInfo: {kubeletVersion: '%s'}}}\n", name, version)
}

func pod(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, image: i}], %s}}\n", name, spec)
}

func mustLoad(t *testing.T, options Options, texts ...string) *Result {
	t.Helper()
	var sources []Source
	for i, text := range texts {
		sources = append(sources, Text(fmt.Sprint("f", i), text))
	}
	r, err := Load(sources, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestExpandedPodsLeadToTheirTemplate(t *testing.T) {
	r := mustLoad(t, Options{Namespace: "shop"}, node("n1", "")+pod("bare", ""), deployment)
	var got []string
	for _, p := range r.Cluster.Queue() {
		got = append(got, fmt.Sprint(p.Namespace, " ", kube.KeyOf(r.Owner(p)).Name, " ", r.Locate(p, "spec.nodeSelector[disk]")))
	}
	if diff := cmp.Diff([]string{"shop  f0:4:53", "shop web f1:10:22", "shop web f1:10:22"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLaterObjectsReplaceTheirNamesakes(t *testing.T) {
	r := mustLoad(t, Options{}, deployment+node("n1", ""), strings.Replace(deployment, "replicas: 2", "replicas: 3", 1))
	if len(r.Cluster.Queue()) != 3 || len(r.Warnings) != 0 {
		t.Errorf("%d pods, warnings %v", len(r.Cluster.Queue()), r.Warnings)
	}
}

func TestCapacityStandsInForAllocatable(t *testing.T) {
	n, _ := mustLoad(t, Options{}, node("n1", "")).Cluster.Node("n1")
	if got := n.Allocatable(corev1.ResourceCPU); got != 2000 {
		t.Errorf("allocatable %d", got)
	}
}

func TestVersionChoice(t *testing.T) {
	chosen, _ := schedule.ParseVersion("1.36")
	nodes := node("a", "v1.33.2") + node("b", "v1.35.1-gke.100") + node("c", "odd")
	for want, r := range map[string]*Result{
		"1.34":   mustLoad(t, Options{}, node("a", "")),
		"1.35.1": mustLoad(t, Options{}, nodes),
		"1.36":   mustLoad(t, Options{Version: chosen}, nodes),
	} {
		if got := r.Cluster.Version().Nearest().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for input, want := range map[string]string{
		node("a", "v1.99.0"): "podfit follows Kubernetes 1.31 to 1.38, so it answers for 1.99.0 as for 1.38",
		pod("p", ""):         "the input has no nodes: add those of a cluster, or describe some with --nodes " + PoolExample,
		node("a", "") + pod("p", "nodeName: gone"): "not counting 1 pod on nodes that are not in the input: gone",
		node("a", "") + node("a", ""):              "f0:4:1: Node a: replaces the Node of the same name on line 2",
	} {
		if got := manifest.Problems(mustLoad(t, Options{}, input).Warnings).Error(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestErrorsOfEveryStageComeInInputOrder(t *testing.T) {
	sources := append([]Source{
		Text("b", pod("refused", "priorityClassName: absent")+pod("unreadable", "priority: high")),
		Text("a", "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{schedulerName: x}, {schedulerName: x}]}"),
	}, Paths("absent.yaml")...)
	_, err := Load(sources, Options{})
	problems, _ := errors.AsType[manifest.Problems](err)
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprintf("%s:%d", p.File, p.Line))
	}
	if !cmp.Equal(got, []string{"b:2", "b:4", "a:1", "absent.yaml:0"}) {
		t.Error(err)
	}
}

func TestPools(t *testing.T) {
	r := mustLoad(t, Options{NodePools: []string{
		"count=3,cpu=4,memory=1Gi,zones=a/b",
		"name=gpu, cpu=500m,memory=1Gi,nvidia.com/gpu=2,label=kubernetes.io/arch=arm64,taint=k=v:NoSchedule",
	}})
	var got []string
	for _, n := range r.Cluster.Nodes() {
		labels := n.Object().Labels
		got = append(got, fmt.Sprintln(labels[corev1.LabelHostname], labels[corev1.LabelTopologyZone], labels[corev1.LabelArchStable],
			n.Allocatable("cpu"), n.Allocatable("nvidia.com/gpu"), n.Allocatable("pods"), len(n.Object().Spec.Taints)))
	}
	want := []string{"gpu-1  arm64 500 2 110 1\n", "pool1-1 a amd64 4000 0 110 0\n", "pool1-2 b amd64 4000 0 110 0\n", "pool1-3 a amd64 4000 0 110 0\n"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadPools(t *testing.T) {
	const good = "cpu=1,memory=1Gi"
	for spec, want := range map[string]string{
		"3":                   `"3" is not key=value`,
		"cpu=1":               "needs cpu and memory",
		"cpu=1,memory=16GB":   "did you mean 16Gi?",
		good + ",count=1e9":   "not a whole number from 0 to 100000",
		good + ",gpu=1":       "nvidia.com/gpu",
		good + ",taint=a:No":  "taint: ",
		good + ",name=pool1":  "another pool is named pool1",
		good + ",name=A_":     "metadata.name",
		good + ",zones=a/b c": "b c",
		"cpu=-1,memory=1Gi":   "cpu",
	} {
		_, err := Load(nil, Options{NodePools: []string{good, spec}})
		if err == nil || !strings.HasPrefix(err.Error(), "--nodes "+spec+": ") || !strings.Contains(strings.TrimPrefix(err.Error(), "--nodes "+spec), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}
