package schedtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/manifest"
	st "github.com/podfit/podfit/schedule/schedtest"
)

// app returns a workload named web. outer has entries of its own spec, and spec those of its pods'.
func app(kind string, replicas int, outer, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web, namespace: default}, spec: {replicas: %d, selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 500m}}}], %s}}, %s}}
---
`, kind, replicas, spec, outer)
}

func web(replicas int, spec string) string { return app("Deployment", replicas, "", spec) }

func apart(key string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: shop}}, topologyKey: " + key + "}]}}"
}

func zoneSpread(more string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + zone + ", labelSelector: {matchLabels: {app: shop}}, " + more + "}]"
}

func budget(rule string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: shop}}, " + rule + "}}\n---\n"
}

func terms(expressions string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" + expressions + "]}]}}}"
}

const (
	hard        = "whenUnsatisfiable: DoNotSchedule"
	toleratesDB = "tolerations: [{key: dedicated, value: db, effect: NoSchedule}]"
	classes     = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}, value: 100}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: shop}, value: 1000}
---
`
	withVolume = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)

func storageClass(provisioner string) string {
	return "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, volumeBindingMode: WaitForFirstConsumer, provisioner: " + provisioner + "}\n"
}

// sixNodes has two in each zone. Those of zone a are ssd, and the last is spot.
func sixNodes(t st.TB) (all []runtime.Object) {
	for i, z := range "aabbcc" {
		name := fmt.Sprint("node-", i+1)
		all = append(all, st.Node(t, name).Zone(string(z)).Allocatable("cpu", "16").Label("disk", either(z == 'a', "ssd", "hdd")).Label("pool", either(i == 5, "spot", "general")).Build())
	}
	return all
}

func workloadTwins(t *testing.T) (all []twin) {
	cluster := append(sixNodes(t), st.Node(t, "db-1").Zone("a").Label("pool", "db").Taint("dedicated=db:NoSchedule").Build())
	space := st.SpaceOf(cluster...)
	space.Features, space.MaxNodes, space.NodeSizes = st.Plain, -1, nil
	around := func(nodes []runtime.Object, name, wrong, right string, assert func(w st.Workload, t st.TB, faulty bool)) {
		all = append(all, twin{name, func(tb st.TB, faulty bool) {
			assert(st.Workload{Objects: fixture.Must(manifest.Parse(either(faulty, wrong, right))), Clusters: space.Around(nodes...)}, tb, faulty)
		}})
	}
	add := func(name, wrong, right string, assert func(st.Workload, st.TB)) {
		around(cluster, name, wrong, right, func(w st.Workload, t st.TB, _ bool) { assert(w, t) })
	}
	onlyOn := func(selector string) func(st.Workload, st.TB) {
		return func(w st.Workload, t st.TB) { w.OnlyOn(t, selector) }
	}
	keepsTwo := func(w st.Workload, t st.TB) {
		w.KeepsReady(t, 2, space.Disruptions(4, st.LoseNode, st.Drain, st.Rollout))
	}

	add("a mistyped schedulerName", web(2, "schedulerName: default-schedular"), web(2, "schedulerName: default-scheduler"), st.Workload.AlwaysSchedules)
	add("a nodeName that does not exist", web(1, "nodeName: node1"), web(1, "nodeName: node-1"), st.Workload.AlwaysSchedules)
	around(cluster, "a topology key that no node has", web(3, apart("zone")), web(3, apart(zone)), func(w st.Workload, t st.TB, faulty bool) {
		w.NeverBeside(t, "app=shop", either(faulty, "zone", zone))
	})
	add("a hard zone spread that counts lost zones", web(3, zoneSpread(hard)), web(3, zoneSpread(hard+", nodeTaintsPolicy: Honor")), st.Workload.SurvivesAnySingleFailure)
	around(sixNodes(t)[:2], "a local volume, where a zonal one can move", app("StatefulSet", 1, withVolume, "")+storageClass("rancher.io/local-path"),
		app("StatefulSet", 1, withVolume, "")+storageClass("disk.example"), func(w st.Workload, t st.TB, _ bool) { w.SurvivesAnySingleFailure(t) })
	add("a toleration with no selector", web(1, toleratesDB), web(1, toleratesDB+", nodeSelector: {pool: db}"), onlyOn("pool=db"))
	add("NotIn terms that are ORed", web(2, terms("{key: pool, operator: NotIn, values: [spot]}]}, {matchExpressions: [{key: disk, operator: NotIn, values: [ssd]}")),
		web(2, terms("{key: pool, operator: NotIn, values: [spot]}, {key: disk, operator: NotIn, values: [ssd]}")), onlyOn("pool!=spot,disk!=ssd"))
	add("an anti-affinity in another namespace", web(2, strings.Replace(apart(host), "topologyKey", "namespaces: [shop], topologyKey", 1)+", nodeSelector: {pool: spot}"),
		web(2, apart(host)+", nodeSelector: {pool: spot}"), func(w st.Workload, t st.TB) { w.NeverBeside(t, "app=shop", host) })
	add("a spread that selects other pods", web(3, strings.Replace(zoneSpread(hard), "app: shop", "app: shops", 1)), web(3, zoneSpread(hard)),
		func(w st.Workload, t st.TB) { w.SpreadOver(t, 3, zone) })
	add("no priority", classes+web(2, ""), classes+web(2, "priorityClassName: shop"), func(w st.Workload, t st.TB) {
		w.NeverPreemptedBy(t, st.Pod(t, "job").Priority("batch", 100).Request("cpu", "4").Build())
	})
	add("a rollout that cannot surge", web(3, apart(zone)), app("Deployment", 3, "strategy: {rollingUpdate: {maxUnavailable: 1}}", apart(zone)), st.Workload.RolloutEnds)
	add("a budget that allows nothing", web(2, "")+budget("minAvailable: 2"), web(2, "")+budget("maxUnavailable: 1"), st.Workload.DrainEnds)
	add("Recreate", app("Deployment", 3, "strategy: {type: Recreate}", apart(host)), web(3, apart(host)), keepsTwo)
	add("replicas that may share a node", web(3, "nodeSelector: {disk: ssd}"), web(3, apart(host)), keepsTwo)
	const unreachable = "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: %s, tolerationSeconds: 20}]"
	add("a toleration of the wrong taint", web(2, strings.Replace(fmt.Sprintf(unreachable, "NoExecute"), "unreachable", "not-ready", 1)), web(2, fmt.Sprintf(unreachable, "NoExecute")),
		func(w st.Workload, t st.TB) {
			w.LeavesTainted(t, "node.kubernetes.io/unreachable:NoExecute", time.Minute)
		})
	return all
}
