package schedtest

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/taints"
)

// TB is the part of [testing.TB] that this package uses.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Load reads the objects in YAML or JSON files and folders, as they are written. Autoscalers and custom resources are among them.
func Load(t TB, paths ...string) []runtime.Object {
	t.Helper()
	names, err := manifest.Files(paths...)
	var objects []runtime.Object
	for _, name := range names {
		text, unread := os.ReadFile(name)
		file, bad := manifest.Reader{Custom: true}.Read(name, bytes.NewReader(text))
		err = errors.Join(err, unread, bad)
		for _, o := range file.Objects {
			objects = append(objects, o.Value)
		}
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return objects
}

// Cluster returns the cluster that the podfit command would make of objects:
// written ones are admitted, and workloads are expanded into unbound pods.
func Cluster(t TB, objects ...runtime.Object) *schedule.Cluster {
	t.Helper()
	loaded, err := loadObjects(objects)
	if err != nil {
		t.Fatalf("%v", err)
		return nil
	}
	return loaded.Cluster
}

func loadObjects(objects []runtime.Object) (*load.Result, error) {
	return load.Load([]load.Source{load.Objects(objects...)}, load.Options{})
}

// A NodeBuilder builds a node. A method given bad text ends the test.
type NodeBuilder struct {
	t    TB
	node *corev1.Node
}

// Node starts a node with 4 CPUs, 16Gi of memory, room for 110 pods and a hostname label.
func Node(t TB, name string) *NodeBuilder {
	node := newNode(name)
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &NodeBuilder{t, node}
}

// Label sets a label.
func (b *NodeBuilder) Label(key, value string) *NodeBuilder {
	b.node.Labels[key] = value
	return b
}

// Zone sets the topology.kubernetes.io/zone label.
func (b *NodeBuilder) Zone(zone string) *NodeBuilder { return b.Label(corev1.LabelTopologyZone, zone) }

// Taint adds a taint, written as for kubectl: "dedicated=db:NoSchedule".
func (b *NodeBuilder) Taint(spec string) *NodeBuilder {
	b.t.Helper()
	b.node.Spec.Taints = append(b.node.Spec.Taints, parse(b.t, "taint", spec, taints.Parse))
	return b
}

// Allocatable sets how much of a resource pods may have.
func (b *NodeBuilder) Allocatable(name corev1.ResourceName, quantity string) *NodeBuilder {
	b.t.Helper()
	b.node.Status.Allocatable[name] = parse(b.t, string(name), quantity, resource.ParseQuantity)
	return b
}

// Build returns a copy of the node so far.
func (b *NodeBuilder) Build() *corev1.Node { return b.node.DeepCopy() }

// A PodBuilder builds a pod. A method given bad text ends the test.
type PodBuilder struct {
	t   TB
	pod *corev1.Pod
}

// Pod starts an unbound pod with one container that requests nothing.
// Its name is "name", in the default namespace, or "namespace/name".
func Pod(t TB, name string) *PodBuilder {
	pod := newPod(metav1.NamespaceDefault, name)
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		pod.Namespace, pod.Name = namespace, name
	}
	return &PodBuilder{t, pod}
}

// Label sets a label.
func (b *PodBuilder) Label(key, value string) *PodBuilder {
	metav1.SetMetaDataLabel(&b.pod.ObjectMeta, key, value)
	return b
}

// Request sets the container's request for a resource and, where Kubernetes insists, the same limit.
func (b *PodBuilder) Request(name corev1.ResourceName, quantity string) *PodBuilder {
	b.t.Helper()
	resources, q := &b.pod.Spec.Containers[0].Resources, parse(b.t, string(name), quantity, resource.ParseQuantity)
	set(&resources.Requests, name, q)
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage {
		set(&resources.Limits, name, q)
	}
	return b
}

// On binds the pod to a node.
func (b *PodBuilder) On(node string) *PodBuilder {
	b.pod.Spec.NodeName = node
	return b
}

// Priority names the pod's PriorityClass and writes out its value, as admission would.
// [Cluster] needs the class among its objects; [schedule.NewCluster] does not.
func (b *PodBuilder) Priority(className string, value int32) *PodBuilder {
	b.pod.Spec.PriorityClassName, b.pod.Spec.Priority = className, &value
	return b
}

// Tolerate adds a toleration of exactly one taint, written as for kubectl.
func (b *PodBuilder) Tolerate(spec string) *PodBuilder {
	b.t.Helper()
	taint := parse(b.t, "taint", spec, taints.Parse)
	b.pod.Spec.Tolerations = append(b.pod.Spec.Tolerations, corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	return b
}

// NodeSelector requires a label of the pod's node.
func (b *PodBuilder) NodeSelector(key, value string) *PodBuilder {
	set(&b.pod.Spec.NodeSelector, key, value)
	return b
}

// Near requires a pod that matches selector ("app=db") in the same domain of topologyKey.
func (b *PodBuilder) Near(selector, topologyKey string) *PodBuilder {
	b.t.Helper()
	terms := &ensure(&ensure(&b.pod.Spec.Affinity).PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{LabelSelector: b.selector(selector), TopologyKey: topologyKey})
	return b
}

// AwayFrom forbids a pod that matches selector in the same domain of topologyKey.
func (b *PodBuilder) AwayFrom(selector, topologyKey string) *PodBuilder {
	b.t.Helper()
	terms := &ensure(&ensure(&b.pod.Spec.Affinity).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{LabelSelector: b.selector(selector), TopologyKey: topologyKey})
	return b
}

// Spread requires the pods that match selector to differ by at most maxSkew between the domains of topologyKey.
func (b *PodBuilder) Spread(selector, topologyKey string, maxSkew int32) *PodBuilder {
	b.t.Helper()
	b.pod.Spec.TopologySpreadConstraints = append(b.pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		LabelSelector: b.selector(selector), TopologyKey: topologyKey, MaxSkew: maxSkew,
		WhenUnsatisfiable: corev1.DoNotSchedule,
	})
	return b
}

func (b *PodBuilder) selector(text string) *metav1.LabelSelector {
	b.t.Helper()
	return parse(b.t, "selector", text, metav1.ParseToLabelSelector)
}

// Build returns a copy of the pod so far.
func (b *PodBuilder) Build() *corev1.Pod { return b.pod.DeepCopy() }

// Replicas returns n copies of the pod so far, named NAME-0, NAME-1 and so on.
func (b *PodBuilder) Replicas(n int) (pods []runtime.Object) {
	for i := range n {
		pods = append(pods, replica(b.pod, i))
	}
	return pods
}

func replica(pod *corev1.Pod, i int) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Name += "-" + strconv.Itoa(i)
	return pod
}

func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

func set[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// parse reads text, or ends the test.
func parse[T any](t TB, what, text string, read func(string) (T, error)) T {
	t.Helper()
	value, err := read(text)
	if err != nil {
		t.Fatalf("%s %q: %v", what, text, err)
	}
	return value
}

// named gives a new object its type, namespace and name.
func named[T kube.Object](namespace, name string, object T) T {
	object.GetObjectKind().SetGroupVersionKind(kube.KindOf(object).GVK())
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func newNode(name string) *corev1.Node {
	node := named("", name, &corev1.Node{})
	node.Labels = map[string]string{corev1.LabelHostname: name}
	return node
}

func newPod(namespace, name string) *corev1.Pod {
	containers := []corev1.Container{{Name: "main", Image: "app"}}
	return named(namespace, name, &corev1.Pod{Spec: corev1.PodSpec{Containers: containers}})
}
