package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/fixture"
)

func TestThePlatformComesFromTheNodesUnlessGiven(t *testing.T) {
	labelled := func(key string) string {
		return strings.Replace(node("a", ""), "name: a", "name: a, labels: {"+key+": x}", 1)
	}
	for want, input := range map[string]string{
		"upstream": node("a", "v1.34.1"), "eks": node("a", "v1.33.5-eks-113cf36"), "gke": node("a", "v1.33.5-gke.1080000"),
		"aks": labelled("kubernetes.azure.com/cluster"), "openshift": labelled("node.openshift.io/os_id"),
	} {
		fixture.Equal(t, "read", mustLoad(t, Options{}, input).Admitted.Platform, want)
		fixture.Equal(t, "given", mustLoad(t, Options{Platform: "GKE"}, input).Admitted.Platform, "gke")
	}
	_, err := Load([]Source{Text("f", node("a", ""))}, Options{Platform: "ecs"})
	fixture.Fails(t, err, "upstream, eks, gke, aks, openshift")
}

func TestAProjectGivesItsSelectorOnlyOnOpenShift(t *testing.T) {
	const project = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {openshift.io/node-selector: team=a}}}\n"
	for platform, want := range map[string]string{"openshift": "a", "aks": ""} {
		in := mustLoad(t, Options{Platform: platform}, project, node("a", ""), pod("p", ""))
		fixture.Equal(t, platform, in.Cluster.Queue()[0].Spec.NodeSelector["team"], want)
	}
	_, err := Load([]Source{Text("f", project+pod("p", "nodeSelector: {team: b}"))}, Options{Platform: "openshift"})
	fixture.Fails(t, err, "f:4:", "conflicts with its project node label selector")
}

func TestGKEsPackingSchedulerSaysWhatItAssumes(t *testing.T) {
	const busy = "---\n{apiVersion: v1, kind: Pod, metadata: {name: busy}, spec: {nodeName: b, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}\n"
	in := mustLoad(t, Options{Platform: "gke"}, node("a", ""), node("b", ""), busy, pod("p", "schedulerName: gke.io/optimize-utilization-scheduler"))
	d := fixture.Must(in.Scheduler.Schedule(in.Cluster, in.Cluster.Queue()[0]))
	if d.Node != "b" || !strings.Contains(fmt.Sprint(d.Caveats), "MostAllocated") {
		t.Errorf("it goes to %q, with the caveats %q", d.Node, d.Caveats)
	}
}
