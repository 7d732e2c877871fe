package advise_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podfit/podfit/schedule/advise"
)

func TestWarnings(t *testing.T) {
	const terms = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
	const tolerates = "tolerations: [{key: team, operator: Exists}]"
	const linux = "{key: kubernetes.io/os, operator: In, values: [linux]}"
	notIn := func(value string) string { return "{key: " + zone + ", operator: NotIn, values: [" + value + "]}" }
	nodes := []string{
		node("cp", "kubernetes.io/os: linux", controlPlane),
		node("n1", "kubernetes.io/os: linux, disk: ssd, "+zone+": us-east-1a", ""),
		node("n2", "kubernetes.io/os: linux, disk: hdd, team: search, "+zone+": us-east-1b", dedicated),
		pod("cache", "1", "nodeName: n1"),
	}
	// An empty warning is a spec that looks like a mistake, and is not one.
	for spec, want := range map[string]string{
		"":        "",
		tolerates: "undrawn-toleration spec.tolerations[0]: tolerating team=search:NoSchedule lets the pod onto that pool, but nothing draws it there, so it may as well land on n1: add the nodeSelector team=search",
		tolerates + ", nodeSelector: {disk: hdd}": "",
		tolerates + ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: team, operator: Exists}]}}]}}": "",
		"tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}, {operator: Exists}]":                                                                         "",

		"nodeSelector: {disk: sdd}":                "typo spec.nodeSelector[disk]: no node has disk=sdd; did you mean disk=ssd?",
		"nodeSelector: {dsik: ssd}":                "typo spec.nodeSelector[dsik]: no node has the label dsik; did you mean disk=ssd?",
		"nodeSelector: {zone: us-east-1a}":         "typo spec.nodeSelector[zone]: no node has the label zone; did you mean topology.kubernetes.io/zone=us-east-1a?",
		"nodeSelector: {" + zone + ": us-east-1z}": "typo spec.nodeSelector[topology.kubernetes.io/zone]: no node has topology.kubernetes.io/zone=us-east-1z; did you mean us-east-1a, us-east-1b?",
		"nodeSelector: {disk: nvme}":               "",
		"nodeSelector: {risk: low}":                "",
		required("{matchExpressions: [{key: " + zone + ", operator: In, values: [us-east-1a, us-east-1c]}]}"):                              "",
		required("{matchExpressions: [" + linux + "]}, {matchExpressions: [{key: beta.kubernetes.io/os, operator: In, values: [linux]}]}"): "",
		podRule("podAffinity", "cahce", hostname, ""): "typo spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].labelSelector: no pod has app=cahce; did you mean app=cache?",

		required("{matchExpressions: [{key: disk, operator: In, values: [ssd]}, {key: disk, operator: In, values: [hdd]}]}"): "unsatisfiable-term " + terms + "[0]: no node could ever match disk=ssd,disk=hdd: the requirements of one term must all hold",
		"nodeSelector: {disk: ssd}, " + required("{matchExpressions: [{key: disk, operator: DoesNotExist}]}"):                "unsatisfiable-term " + terms + "[0]: no node could ever match both !disk and the nodeSelector disk=ssd",
		required("{}"): "unsatisfiable-term " + terms + "[0]: an empty term matches no node",

		required("{matchExpressions: [" + linux + ", " + notIn("a") + "]}, {matchExpressions: [" + linux + ", " + notIn("b") + "]}"): "excludes-nothing " + terms + ": topology.kubernetes.io/zone!=a and topology.kubernetes.io/zone!=b exclude no node, because terms are ORed: put them in one term",
		required("{matchExpressions: [" + notIn("a, c") + "]}, {matchExpressions: [" + notIn("b, c") + "]}"):                         "",
		required("{matchExpressions: [" + notIn("a") + ", " + notIn("b") + "]}"):                                                     "",

		spread("topology.kubernetes.io/zoen", ""):     "unknown-topology-key spec.topologySpreadConstraints[0].topologyKey: no node has the topology key topology.kubernetes.io/zoen; did you mean topology.kubernetes.io/zone?",
		podRule("podAntiAffinity", "web", "rack", ""): "unknown-topology-key spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: no node has the topology key rack",
		spread(zone, ""): "",
	} {
		in := read(t, append(nodes, deployment("web", 3, "1", spec))...)
		got := ""
		for _, w := range in.Advisor.Warnings(in.Cluster.Queue()...) {
			if got += fmt.Sprintf("%s %s: %s", w.Kind, w.Field, w.Message); w.Owner != "Deployment default/web" {
				t.Errorf("%s: the owner is %s", spec, w.Owner)
			}
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", spec, got, want)
		}
	}
}

func TestWarningOfNoPriority(t *testing.T) {
	const polite = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 5, preemptionPolicy: Never}"
	for name, c := range map[string]struct{ input, want []string }{
		"beside a class": {
			[]string{class("high", 100), deployment("web", 2, "1", ""), pod("db", "1", "priorityClassName: high")},
			[]string{"Deployment default/web: with no priorityClassName its priority is 0, so pods of class high can evict it"},
		},
		"no class can evict it": {[]string{class("spare", -1), polite, pod("web", "1", "")}, nil},
	} {
		in := read(t, append(c.input, zoned("a"))...).dumped(t) // which has the system classes
		var got []string
		for _, w := range in.Advisor.Warnings(in.Cluster.Pods()...) {
			got = append(got, w.Owner+": "+w.Message)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWarningOfASharedDisk(t *testing.T) {
	for manifest, warns := range map[string]bool{
		deployment("web", 2, "1", claimsData):                                                  true,
		deployment("web", 1, "1", claimsData):                                                  false,
		deployment("web", 2, "1", claimsData+", "+podRule("podAffinity", "web", hostname, "")): false,
		deployment("web", 2, "1", claimsData+", nodeSelector: {"+hostname+": n1}"):             false,
	} {
		in := read(t, zoned("a", "a"), volume(zone, "a"), manifest)
		if got := in.Advisor.Warnings(in.Cluster.Queue()...); (len(got) == 1 && got[0].Kind == "shared-disk") != warns {
			t.Errorf("%s: %+v", manifest, got)
		}
	}
}

func TestASharedDiskIsToldOnceThePodsArePlaced(t *testing.T) {
	const disk = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	in := read(t, zoned("a", "a"), zonalClass, disk, deployment("wiki", 2, "1", claimsData))
	must(in.Scheduler.ScheduleAll(in.Cluster))
	if got := advise.For(in.Result, in.Cluster).Warnings(in.Cluster.Pods()...); len(got) != 1 || got[0].Kind != "shared-disk" {
		t.Errorf("got %+v", got)
	}
}
