package schedule_test

// Cases that the generators seldom or never reach. Each is held against the reference scheduler in full.

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
)

// corner adds the objects one by one, and returns the gist of the decision on which both evaluators agree.
func corner(t *testing.T, p *corev1.Pod, all ...runtime.Object) string {
	t.Helper()
	m := mirror{clusterAt("1.37"), reference.NewCluster("1.37")}
	p.Namespace = "default"
	for _, o := range all {
		switch o.(type) {
		case *corev1.Pod, *corev1.PersistentVolumeClaim, *corev1.Service, *corev1.ReplicationController, *appsv1.ReplicaSet, *appsv1.StatefulSet:
			o.(metav1.Object).SetNamespace("default")
		}
		m.add(o)
	}
	if found := m.disagreement(variant{}, p); found != "" {
		t.Error(found)
	}
	return gist(explain(m.Cluster, p))
}

func TestEveryPairOfPortsOrDisks(t *testing.T) {
	var ports, disks []*corev1.Pod
	for _, port := range []string{"", "hostPort: 80", "hostPort: 81", "hostPort: 80, protocol: UDP", "hostPort: 80, hostIP: 10.0.0.1", "hostPort: 80, hostIP: 10.0.0.2"} {
		ports = append(ports, pod("p", spec("containers: [{ports: [{"+port+"}]}]")))
	}
	for _, policy := range []string{"null", "Always"} {
		ports = append(ports, pod("p", spec("initContainers: [{restartPolicy: "+policy+", ports: [{hostPort: 80}]}]")))
	}
	for _, disk := range []string{
		"gcePersistentDisk: {pdName: a", "gcePersistentDisk: {pdName: b", "awsElasticBlockStore: {volumeID: a", "awsElasticBlockStore: {volumeID: b",
		"iscsi: {iqn: a", "iscsi: {iqn: b", "rbd: {monitors: [a, b], pool: a, image: a", "rbd: {monitors: [c], pool: a, image: a",
		"rbd: {monitors: [a], pool: b, image: a", "rbd: {monitors: [a], pool: a, image: b",
	} {
		disks = append(disks, pod("p", spec("volumes: [{"+disk+"}}]")), pod("p", spec("volumes: [{"+disk+", readOnly: true}}]")))
	}
	a, conflicts := node("a"), 0
	for _, pods := range [][]*corev1.Pod{ports, disks} {
		for _, p := range pods {
			for _, other := range pods {
				other = other.DeepCopy()
				if other.Name, other.Spec.NodeName = "other", "a"; corner(t, p, a, other) == "Pending" {
					conflicts++
				}
			}
		}
	}
	fixture.Equal(t, "pairs that conflict", conflicts, 16+32)
}

func TestPreemptionCorners(t *testing.T) {
	const leaving = terminating + `, status: {conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]}`
	a, whole, web := node("a", inZone("z1")), asks("cpu: 4"), labelled("app: web")
	low, waiting := pod("low", on("a"), whole), pod("p", rank(5), whole, nominated("a"))
	for _, tc := range []struct {
		name    string
		pod     *corev1.Pod
		cluster objects
		want    string
	}{
		{"an earlier victim is still leaving", waiting, objects{a, low, pod("old", on("a"), rank(4), leaving)}, "Pending"},
		{"a peer that is leaving is not its victim", waiting, objects{a, low, pod("old", on("a"), rank(5), leaving)}, "Preempts a low"},
		{
			"nor does it wait for a node that can never suit it", waiting,
			objects{node("a", spec("unschedulable: true")), pod("old", on("a"), leaving), node("b"), pod("low", on("b"), whole)}, "Preempts b low",
		},
		{
			"nothing at all is left over", pod("p", rank(5), asks("cpu: 4, memory: 16Gi")),
			objects{node("a", offers("pods: 1")), low}, "Preempts a low",
		},
		{
			"a term of each kind", pod("p", rank(5), near(term("db", "zone")), awayFrom(term("web", "zone"))),
			objects{a, pod("db", on("a"), rank(9), labelled("app: db")), pod("low", on("a"), web)}, "Preempts a low",
		},
		{
			"a nominated companion may never arrive", pod("p", near(term("web", "zone"))),
			objects{a, pod("nominee", nominated("a"), web)}, "Pending",
		},
		{"nodes that tie", pod("p", rank(5), whole), objects{node("b"), pod("twin", on("b"), whole), a, low}, "Preempts a low"},
		{
			"evicting its only companion makes it the first of its group",
			pod("p", rank(5), whole, web, near(term("web", "zone"))), objects{a, pod("low", on("a"), whole, web)}, "Preempts a low",
		},
		{
			"but not while there is another elsewhere",
			pod("p", rank(5), whole, web, near(term("web", "zone"))),
			objects{a, pod("low", on("a"), whole, web), node("b", inZone("z2"), offers("cpu: 1")), pod("far", on("b"), web)}, "Pending",
		},
		{
			"just enough of an extended resource", pod("p", rank(5), asks("example.com/gpu: 2")),
			objects{
				node("a", offers("example.com/gpu: 4")), pod("high", on("a"), rank(9), asks("example.com/gpu: 1")),
				pod("one", on("a"), asks("example.com/gpu: 1")), pod("two", on("a"), asks("example.com/gpu: 2")),
			},
			"Preempts a two",
		},
		{
			"only the holder of a ReadWriteOncePod claim goes", pod("p", rank(5), mounts("data")),
			objects{
				a, diskClass("csi"), claim("data", spec("accessModes: [ReadWriteOncePod]")), claim("logs"),
				pod("holder", on("a"), mounts("data")), pod("bystander", on("a"), mounts("logs")),
			},
			"Preempts a holder",
		},
	} {
		fixture.Equal(t, tc.name, corner(t, tc.pod, tc.cluster...), tc.want)
	}
}

func TestAPinnedPodWithANomination(t *testing.T) {
	pinned := nodeTerms("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}")
	fixture.Equal(t, "to its own node", corner(t, pod("p", pinned, nominated("a"), asks("cpu: 9")), node("a"), node("b")), "Pending")
	fixture.Equal(t, "to another", corner(t, pod("p", pinned, nominated("b")), node("a", spec("unschedulable: true")), node("b"), node("c")), "Pending")
	fixture.Equal(t, "another's nominee", corner(t, pod("p", pinned, asks("cpu: 9")), node("a"), node("b"), pod("nominee", nominated("b"))), "Pending")
}

func TestAPodTakesOneSlotWhateverItRequests(t *testing.T) {
	c := cluster(node("a", offers("pods: 2")), pod("greedy", on("a"), asks("pods: 5")))
	fixture.Equal(t, "the decision", gist(explain(c, pod("p", asks("pods: 5")))), "Scheduled a")
}

func TestWhoseSelectorDefaultSpreadTakes(t *testing.T) {
	web := spec("selector: {matchLabels: {app: web}}")
	all := objects{
		node("a"), node("b"), pod("web", on("a"), labelled("app: web")), object[corev1.Service]("db", spec("selector: {app: db}")),
		object[appsv1.ReplicaSet]("owner", web), object[appsv1.StatefulSet]("owner", web), object[corev1.ReplicationController]("owner", spec("selector: {app: web}")),
	}
	for _, tc := range []struct{ apiVersion, kind, labels, want string }{
		{"apps/v1", "ReplicaSet", "", "b"},
		{"apps/v1", "StatefulSet", "", "b"},
		{"v1", "ReplicationController", "", "b"},
		{"example.com/v1", "StatefulSet", "", "a"},
		{"v1", "ReplicaSet", "", "a"},
		{"apps/v1", "ReplicationController", "", "a"},
		{"apps/v1", "ReplicaSet", "app: db", "a"},       // joined with the Service's, it selects nothing
		{"v1", "ReplicationController", "app: db", "b"}, // this kind's replaces the Service's
	} {
		owned := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: owner, controller: true}]}", tc.apiVersion, tc.kind)
		peer := pod("peer", on("b"), labelled("app: other")) // so that only spread can tell the nodes apart
		fixture.Equal(t, fmt.Sprint(tc), corner(t, pod("p", owned, labelled(tc.labels)), append(all, peer)...), "Scheduled "+tc.want)
	}
}

func TestASpreadFilterKeepsTheEmptiestDomain(t *testing.T) {
	incoming, resident := pod("p", labelled("app: web"), spreads("web", "")), pod("", labelled("app: web"))
	zones := objects{node("0", inZone("z0")), node("1", inZone("z1")), node("2", inZone("z2"))}
	for seed := range uint64(40) {
		d, c := newDice(seed), cluster(zones...)
		var counts [3]int
		var filter schedule.UpdatableFilter
		for step := range 30 {
			if step == int(seed%10) {
				filter = fixture.Must(schedule.PodTopologySpread{}.Prepare(c, incoming)).(schedule.UpdatableFilter)
			}
			zone, p := d.IntN(3), resident.DeepCopy()
			n, leaves := c.Nodes()[zone], counts[zone] > 0 && d.chance(45)
			switch p.Name, p.Spec.NodeName = fmt.Sprint(step), n.Name(); {
			case filter == nil:
				counts[zone]++
				if err := c.Add(p); err != nil {
					t.Fatal(err)
				}
				continue
			case leaves:
				counts[zone]--
				filter.PodRemoved(p, n)
			default:
				counts[zone]++
				filter.PodAdded(p, n)
			}
			for i, n := range c.Nodes() {
				if fits := len(filter.Check(n)) == 0; fits != (counts[i] == min(counts[0], counts[1], counts[2])) {
					t.Fatalf("seed %d: with counts %v, zone %d fits: %v", seed, counts, i, fits)
				}
			}
		}
	}
}

func TestVolumeCorners(t *testing.T) {
	csi := func(name, driver string) *corev1.PersistentVolume {
		return volume(name, spec("csi: {driver: "+driver+", volumeHandle: "+name+"}"))
	}
	attachment := func(name, attacher, source string) *storagev1.VolumeAttachment {
		return object[storagev1.VolumeAttachment](name, spec("nodeName: a, attacher: "+attacher+", source: {"+source+"}"))
	}
	slots := func(count int) *storagev1.CSINode {
		return object[storagev1.CSINode]("a", spec(fmt.Sprintf("drivers: [{name: csi, allocatable: {count: %d}}]", count)))
	}
	const beta = "failure-domain.beta.kubernetes.io/zone"
	common := objects{
		node("a", labelled("zone: z1, topology.kubernetes.io/zone: z1")), diskClass("csi"),
		claim("one", boundTo("v1")), csi("v1", "csi"), claim("two", boundTo("v2")), csi("v2", "csi"), claim("alien", boundTo("v3")), csi("v3", "other"),
	}
	one := mounts("one")
	for _, tc := range []struct {
		name, pod string
		more      objects
		fits      bool
	}{
		{"a claim mounted twice counts once", mounts("one", "one"), objects{slots(1)}, true},
		{"another driver's volumes do not count", mounts("one", "alien"), objects{slots(1), pod("other", on("a"), mounts("alien"))}, true},
		{"not even the node's", one, objects{slots(1), pod("other", on("a"), mounts("alien"))}, true},
		{"a volume that is there already", one, objects{slots(1), pod("other", on("a"), mounts("one", "two"))}, true},
		{"a nominee's volume", one, objects{slots(1), pod("nominee", nominated("a"), mounts("two"))}, false},
		{"an attachment", one, objects{slots(1), attachment("x", "csi", "persistentVolumeName: v2")}, false},
		{"others' attachments", one, objects{slots(1), attachment("x", "other", "persistentVolumeName: v2"), attachment("w", "csi", "")}, true},
		{"a claim that names a volume but is not bound yet", one, objects{claim("one", spec("volumeName: v1"))}, false},
		{"a beta label falls back to the node's newer one", one, objects{volume("v1", labelled(beta+": z1"))}, true},
		{"but not the reverse", one, objects{node("a", labelled(beta+": z1")), volume("v1", labelled("topology.kubernetes.io/zone: z1"))}, false},
		{"capacity to the byte", mounts("new"), objects{claim("new", selectedFor("a")), tracksCapacity, capacity("c", "z1", "capacity: 1Gi")}, true},
		{
			"two reasons for one node", mounts("one", "new"),
			objects{volume("v1", reaches("z2")), claim("new", spec("accessModes: [ReadWriteMany]")), tracksCapacity}, false,
		},
		{
			"a claim that is being provisioned is judged first", mounts("local", "new"),
			objects{claim("local", spec("storageClassName: local")), localClass, claim("new", selectedFor("a"), sized("2Gi")), tracksCapacity}, false,
		},
		{
			"wherever it is listed", mounts("new", "local"),
			objects{claim("local", spec("storageClassName: local")), localClass, claim("new", selectedFor("a"), sized("2Gi")), tracksCapacity}, false,
		},
	} {
		fixture.Equal(t, tc.name, corner(t, pod("p", tc.pod), append(common, tc.more...)...) != "Pending", tc.fits)
	}
}

var localClass = object[storagev1.StorageClass]("local", "volumeBindingMode: WaitForFirstConsumer, provisioner: "+noProvisioner)

func TestScoringCorners(t *testing.T) {
	local := spec("storageClassName: local")
	fixture.Equal(t, "the mean over storage classes", corner(t, pod("p", mounts("one", "two")),
		node("a", inZone("z1")), node("b", inZone("z2")), diskClass("csi"), localClass, claim("one"), claim("two", local),
		volume("v", reaches("z2"), spec("capacity: {storage: 4Gi}")), volume("w", local, spec("capacity: {storage: 2Gi}"))), "Scheduled b")

	holding := func(image string, size int) *corev1.Node {
		return node("b", status(fmt.Sprintf("images: [{names: ['%s:latest'], sizeBytes: %d}]", image, size<<20)))
	}
	fixture.Equal(t, "an image arrives", corner(t, pod("p"), node("a"), holding("other", 900), holding("app", 900)), "Scheduled b")
	fixture.Equal(t, "an image leaves", corner(t, pod("p"), node("a"), holding("app", 900), holding("other", 900)), "Scheduled a")
	fixture.Equal(t, "an image grows", corner(t, pod("p"), node("a"), holding("app", 1), holding("app", 900)), "Scheduled b")

	var distinct objects // no two nodes meet the same preferences, which makes more groups of like nodes than are kept
	var preferences string
	for i := range 200 {
		n := node(fmt.Sprint("n", i))
		for bit := range 8 {
			n.Labels[fmt.Sprint("bit", bit)] = fmt.Sprint(i >> bit & 1)
		}
		distinct = append(distinct, n)
	}
	for bit := range 8 {
		preferences += fmt.Sprintf("{weight: %d, preference: {matchExpressions: [{key: bit%d, operator: In, values: ['1']}]}},", 3+7*bit, bit)
	}
	picky := pod("p", spec("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ["+preferences+"]}}"))
	fixture.Equal(t, "many groups", corner(t, picky, distinct...), "Scheduled n191")
}

func TestANodeWhoseWeightsCancelOut(t *testing.T) {
	var all objects
	for i := range 70 { // with so many domains each node is rated on its own
		name := fmt.Sprint("n", i)
		p := pod(name, on(name))
		p.Labels = []map[string]string{{"app": "web", "noisy": "x"}, {"noisy": "x"}, {"app": "web"}}[min(i, 2)]
		all = append(all, node(name), p)
	}
	const preferred = "preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: "
	p := pod("p", spec("affinity: {podAffinity: {"+preferred+"{app: web}}}}]}, podAntiAffinity: {"+preferred+"{noisy: x}}}}]}}"))
	fixture.Equal(t, "the decision", corner(t, p, all...), "Scheduled n10")
}

func TestScorersAlone(t *testing.T) {
	scores := func(s schedule.Scorer, p *corev1.Pod, all ...runtime.Object) (each []int64) {
		c := cluster(all...)
		if ranking := fixture.Must(s.Prepare(c, p, c.NodeSet())); ranking != nil {
			for _, n := range c.Nodes() {
				each = append(each, ranking.Score(n))
			}
		}
		return each
	}
	balance := schedule.NodeResourcesBalancedAllocation{Resources: []corev1.ResourceName{"cpu", "memory", "ephemeral-storage"}}
	tenth := pod("p", asks("cpu: 1, memory: 1, ephemeral-storage: 1"))
	fixture.Equal(t, "equal shares whose mean is inexact", scores(balance, tenth, node("a", offers("cpu: 10, memory: 10, ephemeral-storage: 10"))), []int64{100})

	web, a, b := pod("p", labelled("app: web")), node("a", inZone("z1")), node("b", inZone("z2"))
	fan, foe := pod("fan", on("b"), near(term("web", "zone"))), pod("foe", on("a"), awayFrom(term("web", "zone")))
	fixture.Equal(t, "required affinity attracts", scores(schedule.InterPodAffinity{}.Scorer(), web, a, b, fan, foe), []int64{0, 100})
	for _, plugin := range []schedule.InterPodAffinity{{HardPodAffinityWeight: new(int32(0))}, {IgnorePreferredTermsOfExistingPods: true}} {
		fixture.Equal(t, "unless that is turned off", scores(plugin.Scorer(), web, a, b, fan, foe), nil)
	}
}

// Inside the engine such nodes' totals are below those of the places that hold no node.
func TestNodesThatAllScoreBadlyStillTie(t *testing.T) {
	var all objects
	for i := range 70 {
		all = append(all, node(fmt.Sprint("n", i), spec("taints: [{key: spot, effect: PreferNoSchedule}]")))
	}
	s := scheduler(func(p *schedule.Profile) { p.Scorers = p.Scorers[:1] })
	fixture.Equal(t, "the nodes that tie", len(fixture.Must(s.Schedule(cluster(all...), pod("p"))).Tied()), 70)
}

func TestEachSoftSpreadConstraintCountsItsOwnPods(t *testing.T) {
	const soft = "{topologyKey: %s, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchExpressions: [{%s}]}}"
	// The first selector finds one pod, on a. Each second one finds only the three on b.
	all := objects{node("a", labelled("zone: z1, rack: r1")), node("b", labelled("zone: z2, rack: r2")), pod("first", on("a"), labelled("app: web"))}
	for i := range 3 {
		all = append(all, pod(fmt.Sprint("second-", i), on("b"), labelled("app: db, tier: web")))
	}
	for _, second := range []string{"key: tier, operator: In, values: [web]", "key: app, operator: NotIn, values: [web]", "key: app, operator: In, values: [db]"} {
		constraints := fmt.Sprintf(soft, "zone", "key: app, operator: In, values: [web]") + ", " + fmt.Sprintf(soft, "rack", second)
		d := explain(cluster(all...), pod("p", spec("topologySpreadConstraints: ["+constraints+"]")))
		fixture.Equal(t, second, []int64{d.Nodes[0].Scores["PodTopologySpread"], d.Nodes[1].Scores["PodTopologySpread"]}, []int64{200, 50})
	}
}
