package advise_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An input is a loaded set of objects, and its advisor.
type input struct {
	*load.Result
	*advise.Advisor
}

func loaded(t testing.TB, version schedule.Version, sources ...load.Source) input {
	t.Helper()
	in, err := load.Load(sources, load.Options{Version: version})
	if err != nil {
		t.Fatal(err)
	}
	return input{in, advise.For(in, in.Cluster)}
}

func read(t testing.TB, documents ...string) input {
	t.Helper()
	return loaded(t, schedule.Version{}, load.Text("test.yaml", strings.Join(documents, "\n---\n")))
}

// with returns the input in which the objects, having gone through JSON as a user's would, take the place of their namesakes.
func (in input) with(t testing.TB, objects []runtime.Object) input {
	t.Helper()
	kept := slices.DeleteFunc(in.Objects(), func(old runtime.Object) bool {
		return slices.ContainsFunc(objects, func(obj runtime.Object) bool { return kube.KeyOf(obj) == kube.KeyOf(old) })
	})
	text := must(json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}))
	return loaded(t, in.Cluster.Version(), load.Objects(kept...), load.Text("fix.json", string(text)))
}

// exported returns the input as a cluster would hand it out, less the objects of some kinds.
func (in input) exported(t testing.TB, without ...*kube.Kind) input {
	t.Helper()
	objects := slices.DeleteFunc(in.Objects(), func(obj runtime.Object) bool { return kube.KindOf(obj) != nil })
	for _, obj := range in.Admitted.Objects {
		if twin := obj.DeepCopyObject().(kube.Object); !slices.Contains(without, kube.KindOf(obj)) {
			if twin.GetUID() == "" {
				twin.SetUID(kube.UID(kube.KeyOf(obj).String()))
			}
			twin.SetCreationTimestamp(metav1.Unix(1e9, 0))
			objects = append(objects, twin)
		}
	}
	return loaded(t, in.Cluster.Version(), load.Objects(objects...))
}

// dumped returns what kubectl get would show of a cluster in which the input has settled, less some kinds.
func (in input) dumped(t testing.TB, without ...*kube.Kind) input {
	t.Helper()
	return dumpOf(t, must(sim.New(sim.Options{NoEvents: true}, in.Objects()...)), without...)
}

func dumpOf(t testing.TB, cluster *sim.Simulator, without ...*kube.Kind) input {
	t.Helper()
	var objects []runtime.Object
	for _, kind := range kube.Kinds() {
		if !slices.Contains(without, kind) {
			objects = append(objects, cluster.List(kind.Name, "")...)
		}
	}
	return loaded(t, schedule.Version{}, load.Objects(objects...))
}

// run runs a script as podfit run would, and returns the cluster that it leaves and all that it printed.
func (in input) run(t testing.TB, script string) (cluster *sim.Simulator, output string, status int) {
	t.Helper()
	start := must(sim.New(sim.Options{Version: in.Cluster.Version(), Scheduler: in.Scheduler}, in.Objects()...))
	session := must(console.New(start, console.Options{}))
	var out strings.Builder
	status = session.Run(t.Context(), script, &out, &out)
	return session.Sim(), out.String(), status
}

func (in input) first() *corev1.Pod { return in.Cluster.Queue()[0] }

// node has 4 CPUs and 8Gi. Its labels and spec are YAML flow entries.
func node(name, labels, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, spec: {%s},
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}}`, name, labels, spec)
}

func zoned(zones ...string) string {
	var nodes []string
	for i, zone := range zones {
		nodes = append(nodes, node(fmt.Sprint("n", i+1), "topology.kubernetes.io/zone: "+zone, ""))
	}
	return strings.Join(nodes, "\n---\n")
}

func podSpec(cpu, spec string) string {
	return fmt.Sprintf("{containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}], %s}", cpu, spec)
}

func pod(name, cpu, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: %s}", name, podSpec(cpu, spec))
}

// owner is a workload whose pods have the label app=name. outer holds entries of its own spec.
func owner(kind, name, outer, cpu, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: %[4]s}, %[3]s}}`, kind, name, outer, podSpec(cpu, spec))
}

func deployment(name string, replicas int, cpu, spec string) string {
	return owner("Deployment", name, fmt.Sprint("replicas: ", replicas), cpu, spec)
}

func class(name string, value int) string {
	return fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}", name, value)
}

func required(terms string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func podRule(side, app, key, more string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s, %s}]}}", side, app, key, more)
}

func spread(key, more string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + key + ", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, " + more + "}]"
}

const (
	hostname     = corev1.LabelHostname
	zone         = corev1.LabelTopologyZone
	controlPlane = "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]"
	dedicated    = "taints: [{key: team, value: search, effect: NoSchedule}]"
	zonalClass   = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zonal}, provisioner: disk.example, volumeBindingMode: WaitForFirstConsumer}"
	claimsData   = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
)

// volume is the claim "data", bound to a volume that nodes reach by this label.
func volume(key string, values string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  csi: {driver: disk.example, volumeHandle: d}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, key, values)
}
