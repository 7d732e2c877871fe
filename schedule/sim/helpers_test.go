package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

// parse reads one object from each text. The kind alone is enough: apiVersion is implied.
func parse(texts ...string) []runtime.Object {
	var objects []runtime.Object
	for _, text := range texts {
		var head metav1.TypeMeta
		if err := yaml.Unmarshal([]byte(text), &head); err != nil {
			panic(fmt.Sprintf("%v in %s", err, text))
		}
		obj := kube.KindNamed(head.Kind).New()
		if err := yaml.UnmarshalStrict([]byte(text), obj); err != nil {
			panic(fmt.Sprintf("%v in %s", err, text))
		}
		objects = append(objects, obj)
	}
	return objects
}

func node(name, zone string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %[1]s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %s}},
 status: {allocatable: {cpu: 2, memory: 2Gi, pods: 110}}}`, name, zone)
}

// podSpec is a spec that requests cpu; more holds any other fields, each followed by a comma.
func podSpec(cpu, more string) string {
	return fmt.Sprintf(`{%s containers: [{name: main, image: v1, resources: {requests: {cpu: %s}}}]}`, more, cpu)
}

func pod(name, cpu, more string) string {
	return fmt.Sprintf(`{kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: %s}`, name, podSpec(cpu, more))
}

// set is a workload whose pods are labelled app=name; more holds fields of its own spec.
func set(kind, name, more, spec string) string {
	return fmt.Sprintf(`{kind: %s, metadata: {name: %[2]s}, spec: {%[3]s selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: %[4]s}}}`, kind, name, more, spec)
}

func class(name string, value int, more string) string {
	return fmt.Sprintf(`{kind: PriorityClass, %s metadata: {name: %s}, value: %d}`, more, name, value)
}

func pinned(node string) string { return "nodeSelector: {kubernetes.io/hostname: " + node + "}," }

func apart(app string) string {
	return `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
 [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: ` + app + `}}}]}},`
}

// A rig is a simulator whose errors fail the test.
type rig struct {
	*sim.Simulator
	t testing.TB
}

// start makes a cluster of the nodes n1, in zone a, and n2, in zone b.
func start(t testing.TB, texts ...string) rig {
	t.Helper()
	return startFrom(t, parse(append([]string{node("n1", "a"), node("n2", "b")}, texts...)...)...)
}

func startFrom(t testing.TB, objects ...runtime.Object) rig {
	t.Helper()
	s, err := sim.New(sim.Options{}, objects...)
	if err != nil {
		t.Fatal(err)
	}
	return rig{s, t}
}

func (r rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) apply(texts ...string) { r.t.Helper(); r.ok(r.Apply(parse(texts...)...)) }

func (r rig) sleep(seconds int) { r.t.Helper(); r.ok(r.Advance(time.Duration(seconds) * time.Second)) }

func (r rig) delete(kind, name string) {
	r.t.Helper()
	r.ok(r.Delete(kind, "", name, metav1.DeleteOptions{}))
}

func (r rig) refuses(err error, want string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func (r rig) equal(got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func get[T runtime.Object](r rig, name string) T {
	r.t.Helper()
	var none T
	obj, err := r.Get(kube.KindOf(none).Name, "", name)
	r.ok(err)
	return obj.(T)
}

func change[T runtime.Object](r rig, name string, edit func(T)) {
	r.t.Helper()
	obj := get[T](r, name).DeepCopyObject().(T)
	edit(obj)
	_, err := r.Update(obj)
	r.ok(err)
}

func (r rig) taint(name string, taints ...corev1.Taint) {
	r.t.Helper()
	change(r, name, func(n *corev1.Node) { n.Spec.Taints = taints })
}

func stateOf(p *corev1.Pod) string {
	state := string(p.Status.Phase)
	switch {
	case p.DeletionTimestamp != nil:
		state = "Terminating"
	case p.Status.Reason != "":
		state = p.Status.Reason
	}
	return strings.TrimSpace(state + " " + p.Spec.NodeName)
}

// shows checks every pod, as "label app, or name; image unless v1; state; node", in any order.
func (r rig) shows(want ...string) {
	r.t.Helper()
	var got []string
	for _, p := range r.Pods() {
		name := p.Name
		if p.GenerateName != "" && p.Spec.Hostname == "" {
			name = p.Labels["app"]
		}
		if image := p.Spec.Containers[0].Image; image != "v1" {
			name += ":" + image
		}
		got = append(got, name+" "+stateOf(p))
	}
	slices.Sort(got)
	slices.Sort(want)
	r.equal(got, want)
}

// said returns the messages of the events with a reason.
func (r rig) said(reason string) []string {
	var messages []string
	for _, e := range r.Events() {
		if e.Reason == reason {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func (r rig) names(kind string) []string {
	var names []string
	for _, obj := range r.List(kind, "") {
		names = append(names, obj.(kube.Object).GetName())
	}
	return names
}

// dump returns every object, as kubectl get would export it.
func dump(s *sim.Simulator, only ...string) []runtime.Object {
	var objects []runtime.Object
	for _, kind := range kube.Kinds() {
		if len(only) == 0 || slices.Contains(only, kind.Name) {
			objects = append(objects, s.List(kind.Name, "")...)
		}
	}
	return objects
}
