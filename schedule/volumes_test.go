package schedule_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

// claim asks for 1Gi of the class "disk".
func claim(name string, pieces ...string) *corev1.PersistentVolumeClaim {
	return object[corev1.PersistentVolumeClaim](name, append([]string{spec("storageClassName: disk"), sized("1Gi")}, pieces...)...)
}

// volume is 1Gi of the class "disk", and available.
func volume(name string, pieces ...string) *corev1.PersistentVolume {
	return object[corev1.PersistentVolume](name, append([]string{spec("storageClassName: disk, capacity: {storage: 1Gi}"), status("phase: Available")}, pieces...)...)
}

func diskClass(provisioner string, pieces ...string) *storagev1.StorageClass {
	return object[storagev1.StorageClass]("disk", append(pieces, "volumeBindingMode: WaitForFirstConsumer, provisioner: "+provisioner)...)
}

func sized(size string) string { return spec("resources: {requests: {storage: " + size + "}}") }

func boundTo(volume string) string {
	return spec("volumeName: "+volume) + ", metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}"
}

func reaches(zone string) string {
	return spec("nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [" + zone + "]}]}, {}]}}")
}

func selectedFor(node string) string {
	return "metadata: {annotations: {volume.kubernetes.io/selected-node: " + node + "}}"
}

func capacity(name, zone, sizes string) *storagev1.CSIStorageCapacity {
	return object[storagev1.CSIStorageCapacity](name, "storageClassName: disk, nodeTopology: {matchLabels: {zone: "+zone+"}}, "+sizes)
}

const (
	scratch       = "spec: {volumes: [{name: tmp, ephemeral: {}}]}, metadata: {uid: u}"
	ownedByPod    = "metadata: {ownerReferences: [{controller: true, uid: u}]}"
	assumed       = "metadata: {annotations: {podfit/assumed: its class is unknown}}"
	noProvisioner = "kubernetes.io/no-provisioner"
)

var tracksCapacity = object[storagev1.CSIDriver]("csi", spec("storageCapacity: true"))

func TestVolumeProblemsAreExplained(t *testing.T) {
	data, oneSlot := mounts("data"), object[storagev1.CSINode]("a", spec("drivers: [{name: other}, {name: csi, allocatable: {count: 1}}]"))
	const disk = "spec: {volumes: [{name: raw, iscsi: {iqn: one}}]}"
	for _, tc := range []struct {
		pod     string
		cluster objects
		want    string
	}{
		{scratch, nil, `!VolumeBinding: waiting for ephemeral volume controller to create the persistentvolumeclaim "p-tmp"`},
		{scratch, objects{claim("p-tmp")}, "!VolumeBinding: PVC default/p-tmp was not created for pod default/p (pod is not owner)"},
		{scratch, objects{claim("p-tmp", ownedByPod, boundTo("gone"))}, "!VolumeBinding: volume gone of claim p-tmp does not exist"},
		{data, objects{claim("data", terminating)}, `!VolumeBinding: persistentvolumeclaim "data" is being deleted`},
		{mounts("data", "logs"), objects{claim("data"), claim("logs")}, "!VolumeBinding: claim data is not bound, and does not wait for a pod to be"},
		{data, objects{claim("data", boundTo("v")), volume("v", reaches("z2"))}, "!VolumeBinding: volume v of claim data needs a node with zone=z2 or <nothing>"},
		{data, objects{claim("data"), diskClass(noProvisioner)}, "!VolumeBinding: no volume of class disk is available here for claim data, and none can be provisioned"},
		{data, objects{claim("data"), diskClass("''")}, "!VolumeBinding: no volume of class disk is available here for claim data, and none can be provisioned"},
		{data, objects{claim("data", selectedFor("b")), diskClass("csi")}, "!VolumeBinding: claim data is to be provisioned for node b"},
		{data, objects{claim("data"), diskClass("csi"), tracksCapacity, capacity("c", "z1", "")}, "!VolumeBinding: class disk has no capacity here for claim data"},
		{
			data, objects{claim("data", boundTo("v")), volume("v", labelled("topology.kubernetes.io/region: east__north"))},
			"!VolumeZone: volume v of claim data is in topology.kubernetes.io/region=east or north",
		},
		{disk, objects{pod("other", on("a"), disk)}, "VolumeRestrictions: the disk of volume raw is in use by default/other"},
		{
			data, objects{claim("data", spec("accessModes: [ReadWriteOncePod]")), diskClass("csi"), pod("other", on("a"), data)},
			"VolumeRestrictions: claim data is ReadWriteOncePod, and another pod uses it",
		},
		{
			mounts("data", "logs"),
			objects{
				claim("data", spec("accessModes: [ReadWriteOncePod]")), claim("logs", spec("accessModes: [ReadWriteOncePod]")), diskClass("csi"),
				pod("other", on("a"), data), pod("nominee", nominated("a"), mounts("logs")),
			},
			"VolumeRestrictions: claim data is ReadWriteOncePod, and another pod uses it",
		},
		{
			data, objects{claim("data"), claim("logs"), diskClass("csi"), oneSlot, pod("other", on("a"), mounts("logs"))},
			"NodeVolumeLimits: needs 1 more volume(s) of csi, and the node has 1 of at most 1",
		},
		{
			data, objects{claim("data"), diskClass("csi"), object[storagev1.CSIDriver]("csi", spec("preventPodSchedulingIfMissing: true"))},
			"NodeVolumeLimits: csi CSI driver is not installed on the node",
		},
	} {
		c := clusterAt("1.37", append(tc.cluster, node("a", labelled("zone: z1, topology.kubernetes.io/region: west")))...)
		d := explain(c, pod("p", tc.pod))
		fixture.Equal(t, "the reasons", details(d), []string{tc.want})
		fixture.Equal(t, tc.want, gist(d), "Pending")
	}
}

func TestAnAssumedClaimFitsWithACaveat(t *testing.T) {
	c := cluster(node("a"), claim("data", assumed, spec("volumeName: unknown")), claim("p-tmp", assumed))
	for _, piece := range []string{mounts("data"), scratch} {
		d := explain(c, pod("p", piece))
		fixture.Equal(t, piece, fmt.Sprint(gist(d), d.Caveats), "Scheduled a[its class is unknown]")
	}
}

func TestInTreeVolumesGetACaveat(t *testing.T) {
	const caveat = "[in-tree cloud volumes are not counted against the nodes' CSI limits]"
	check := func(want string, p *corev1.Pod, all ...runtime.Object) {
		t.Helper()
		fixture.Equal(t, p.Name, fmt.Sprint(explain(cluster(append(all, node("a"))...), p).Caveats), want)
	}
	for source, want := range map[string]string{
		"awsElasticBlockStore": caveat, "gcePersistentDisk": caveat, "azureDisk": caveat, "cinder": caveat, "portworxVolume": caveat, "nfs": "[]",
	} {
		check(want, pod("inline "+source, spec("volumes: [{"+source+": {}}]")))
		check(want, pod("bound "+source, mounts("data")), claim("data", boundTo("v")), volume("v", spec(source+": {}")))
	}
	for provisioner, want := range map[string]string{"kubernetes.io/aws-ebs": caveat, noProvisioner: "[]", "csi": "[]"} {
		check(want, pod("provisioned", mounts("data")), claim("data"), diskClass(provisioner))
	}
}

func bindings(d *schedule.Decision) string { return fmt.Sprint(gist(d), answerOf(d).Bindings) }

func TestCommitBindsClaims(t *testing.T) {
	c := cluster(node("a", inZone("z1")), node("b", inZone("z2")), diskClass("csi"), volume("local", reaches("z1")), claim("one"), claim("two"), claim("three"))
	inZ1 := spec("nodeSelector: {zone: z1}")
	fixture.Equal(t, "first", bindings(commit(t, c, pod("first", mounts("one", "two"), inZ1))), "Scheduled a[one=local two=]")
	fixture.Equal(t, "the volume is taken", bindings(explain(c, pod("p", mounts("three"), inZ1))), "Scheduled a[three=]")
	fixture.Equal(t, "the claim is bound", bindings(explain(c, pod("p", mounts("one")))), "Scheduled a[]")
	fixture.Equal(t, "so is the other", bindings(explain(c, pod("p", mounts("two"), inZ1))), "Scheduled a[]")
}

func TestWhereAProvisionedVolumeReaches(t *testing.T) {
	in := func(name, zone, rack string) *corev1.Node {
		return node(name, labelled("kubernetes.io/hostname: "+name+", topology.kubernetes.io/zone: "+zone+", rack: "+rack))
	}
	const racks = "allowedTopologies: [{matchLabelExpressions: [{key: rack, values: [r0]}]}, {matchLabelExpressions: [{key: rack, values: [r1]}]}]"
	for _, tc := range []struct {
		class *storagev1.StorageClass
		mode  string
		want  []string
	}{
		{diskClass("csi"), "ReadWriteOnce", []string{"a", "b"}},
		{diskClass("local.csi"), "ReadWriteOnce", []string{"a"}},
		{diskClass("csi"), "ReadWriteMany", []string{"a", "b", "c"}},
		{diskClass("csi", racks), "ReadWriteMany", []string{"a", "c"}},
	} {
		c := cluster(in("a", "z1", "r1"), in("b", "z1", "r2"), in("c", "z2", "r1"), tc.class, claim("data", spec("accessModes: ["+tc.mode+"]")))
		commit(t, c, pod("first", mounts("data")))
		fixture.Equal(t, tc.class.Provisioner+" "+tc.mode, fixture.Must(standard.Feasible(c, pod("p", mounts("data")))), tc.want)
	}
}

func TestWaitingClaims(t *testing.T) {
	big := spec("capacity: {storage: 5Gi}")
	for _, tc := range []struct {
		name    string
		cluster objects
		want    string
	}{
		{
			"the smallest claim chooses first",
			objects{diskClass("csi"), claim("one", sized("2Gi")), claim("two"), volume("v", big)},
			"Scheduled a[one= two=v]",
		},
		{
			"no volume serves twice",
			objects{diskClass(noProvisioner), claim("one"), claim("two"), volume("large", big), volume("small")},
			"Scheduled a[one=small two=large]",
		},
		{
			"a reserved volume comes before a better one",
			objects{diskClass("csi"), claim("one"), claim("two", selectedFor("a")), volume("v"), volume("mine", big, spec("claimRef: {name: one, namespace: default}"))},
			"Scheduled a[one=mine two=]",
		},
		{
			"a claim without a size needs no capacity",
			objects{diskClass("csi"), tracksCapacity, claim("one", spec("resources: {requests: null}")), claim("two"), volume("v", spec("claimRef: {name: two, namespace: default}"))},
			"Scheduled a[one= two=v]",
		},
	} {
		fixture.Equal(t, tc.name, bindings(explain(cluster(append(tc.cluster, node("a"))...), pod("p", mounts("one", "two")))), tc.want)
	}
}

func TestStorageIsScoredFrom137(t *testing.T) {
	nodes := objects{node("a", inZone("z1")), node("b", inZone("z2")), node("c", inZone("z3")), claim("one"), claim("two"), diskClass("csi")}
	for _, tc := range []struct {
		name, version string
		more          objects
		want          []int64
	}{
		{"not before", "1.36", objects{volume("v", spec("capacity: {storage: 4Gi}"))}, []int64{0, 0, 0}},
		{"volumes add up", "1.37", objects{volume("v", spec("capacity: {storage: 4Gi}"), reaches("z1, z2")), volume("w", reaches("z2"))}, []int64{75, 60, 0}},
		{
			"capacity is shared", "1.37",
			objects{tracksCapacity, capacity("x", "z1", "capacity: 8Gi"), capacity("w", "z2", "maximumVolumeSize: 4Gi"), capacity("z", "z3", "capacity: 0, maximumVolumeSize: 1Gi")},
			[]int64{75, 50, 0},
		},
	} {
		var got []int64
		for _, verdict := range explain(clusterAt(tc.version, append(tc.more, nodes...)...), pod("p", mounts("one", "two"))).Nodes {
			got = append(got, verdict.Scores["VolumeBinding"])
		}
		fixture.Equal(t, tc.name, got, tc.want)
	}
}

func TestAClaimMountedTwiceIsServedTwice(t *testing.T) {
	twice := spec("volumes: [{name: x, persistentVolumeClaim: {claimName: one}}, {name: z, persistentVolumeClaim: {claimName: one}}]")
	reserved := spec("claimRef: {name: one, namespace: default}")
	for _, tc := range []struct {
		name    string
		volumes objects
		want    string
	}{
		{"the reserved volume alone", objects{volume("mine", reserved)}, "Pending[]"},
		{"then a free one", objects{volume("mine", reserved), volume("free")}, "Scheduled a[one=free one=mine]"},
		{"then another reserved one", objects{volume("mine", reserved), volume("spare", reserved), volume("free")}, "Scheduled a[one=mine one=spare]"},
		{"a reserved one out of reach", objects{volume("mine", reserved, reaches("z2")), volume("free"), volume("other")}, "Pending[]"},
	} {
		c := cluster(append(tc.volumes, node("a", labelled("zone: z1")), diskClass(noProvisioner), claim("one"))...)
		d := explain(c, pod("p", twice))
		fixture.Equal(t, tc.name, bindings(d), tc.want)
		if d.Outcome == schedule.Scheduled {
			if err := c.Commit(d); err != nil {
				t.Errorf("%s: %v", tc.name, err)
			}
		}
	}
}
