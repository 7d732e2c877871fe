package sim_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

var dumpedWorkloads = []string{
	set("Deployment", "web", "", podSpec("100m", "priorityClassName: high,")),
	set("StatefulSet", "db", "", podSpec("0", pinned("n2"))),
	set("DaemonSet", "agent", "", podSpec("0", "")),
}

// exported returns the chosen kinds of a running cluster whose controllers hashed templates their own way.
func exported(t *testing.T, only ...string) []runtime.Object {
	r := start(t, class("high", 10, ""), dumpedWorkloads[0])
	r.apply(dumpedWorkloads[1:]...)
	var objects []runtime.Object
	for _, obj := range dump(r.Simulator, only...) {
		obj = obj.DeepCopyObject()
		switch o := obj.(type) {
		case *corev1.Pod:
			o.Finalizers = []string{"example.com/operator"}
			o.Spec.Containers = append(o.Spec.Containers, corev1.Container{Name: "injected", Image: "proxy"})
			switch o.Labels["app"] {
			case "agent":
				o.Labels[appsv1.ControllerRevisionHashLabelKey] = "foreign"
			case "db":
				o.Labels[appsv1.ControllerRevisionHashLabelKey] = "db-foreign"
			}
		case *appsv1.StatefulSet:
			o.Status.CurrentRevision, o.Status.UpdateRevision = "db-foreign", "db-foreign"
		}
		objects = append(objects, obj)
	}
	return objects
}

func TestDumpIsAdoptedWithoutARollout(t *testing.T) {
	for name, objects := range map[string][]runtime.Object{
		"whole":               exported(t, "Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "PriorityClass"),
		"without ReplicaSets": exported(t, "Node", "Pod", "Deployment", "StatefulSet", "DaemonSet"),
		"under its manifests": slices.Concat(exported(t, "Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), parse(dumpedWorkloads...)),
		"pods and manifests":  slices.Concat(exported(t, "Node", "Pod"), parse(dumpedWorkloads...)),
	} {
		t.Run(name, func(t *testing.T) {
			var pods []string
			for _, obj := range objects {
				if p, ok := obj.(*corev1.Pod); ok {
					pods = append(pods, p.Name)
				}
			}
			r := startFrom(t, objects...)
			// Wake every controller.
			r.ok(errors.Join(r.FailNode("n1", "n2"), r.Advance(60e9), r.RecoverNode("n1", "n2"), r.Settle()))
			r.equal(r.names("Pod"), pods)

			r.ok(errors.Join(r.FailNode("n1"), r.Settle(), r.RecoverNode("n1")))
			r.shows("web Running n2", "db-0 Running n2", "agent Running n1", "agent Running n2")

			setImage[*appsv1.Deployment](r, "web", "v2")
			setImage[*appsv1.StatefulSet](r, "db", "v2")
			setImage[*appsv1.DaemonSet](r, "agent", "v2")
			r.ok(r.Settle())
			r.shows("web:v2 Running n1", "db-0:v2 Running n2", "agent:v2 Running n1", "agent:v2 Running n2")
		})
	}
}

func TestDumpedObjectsAreKeptAsTheyAre(t *testing.T) {
	objects := exported(t, "Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
	r := startFrom(t, objects...)
	for _, obj := range objects {
		key := kube.KeyOf(obj)
		if got, _ := r.Get(key.Kind, key.Namespace, key.Name); got != obj {
			t.Errorf("%v was changed", key)
		}
	}
}

func TestExportedWorkloadIsNotExpanded(t *testing.T) {
	startFrom(t, exported(t, "Node", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")...).shows()
}

func TestPodsWhoseOwnerIsNotInTheDump(t *testing.T) {
	r := startFrom(t, exported(t, "Node", "Pod")...)
	for _, p := range r.Pods() {
		r.ok(r.Delete("Pod", "", p.Name, metav1.DeleteOptions{}))
	}
	r.ok(r.Settle())
	r.shows("web Running n2") // only a ReplicaSet can be rebuilt from its pods
	replacement := r.Pods()[0]
	r.equal(replacement.Spec.Containers[1].Name, "injected")
	r.equal(*replacement.Spec.Priority, int32(10))
}

// Nothing validates what claims to be exported.
func TestNonsenseInADumpIsSurvived(t *testing.T) {
	const meta = `metadata: {name: x, uid: u, creationTimestamp: "2025-01-01T00:00:00Z"}`
	for _, tc := range [][2]string{
		{"Deployment", "replicas: -1"}, {"ReplicaSet", "replicas: -1"}, {"ReplicationController", "replicas: 3"},
		{"StatefulSet", "replicas: -1, ordinals: {start: -5}"}, {"DaemonSet", ""}, {"Job", "parallelism: -1, activeDeadlineSeconds: -1"},
	} {
		t.Run(tc[0], func(t *testing.T) {
			r := start(t, `{kind: `+tc[0]+`, `+meta+`, spec: {`+tc[1]+`}}`,
				`{kind: Pod, metadata: {name: x-0, uid: p, creationTimestamp: "2025-01-01T00:00:00Z",
 ownerReferences: [{kind: `+tc[0]+`, name: x, uid: u, controller: true}]}, spec: {nodeName: n1}}`)
			r.taint("n1", noExecute)
			r.ok(r.Settle())
			r.shows()
		})
	}
}

func TestWrittenCronJobRunsOnce(t *testing.T) {
	r := start(t, `{kind: CronJob, metadata: {name: c}, spec: {schedule: "* * * * *", jobTemplate: {spec: {template:
 {metadata: {labels: {app: c}}, spec: `+podSpec("1", "restartPolicy: Never,")+`}}}}}`)
	r.sleep(3600)
	r.shows("c Running n1")
}

func TestEveryKindGetsInjectedContainers(t *testing.T) {
	r := startFrom(t, exported(t, "Node", "Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")...)
	injected := func() {
		t.Helper()
		r.ok(r.Settle())
		r.equal(len(r.Pods()), 4)
		for _, p := range r.Pods() {
			r.equal(p.Finalizers, []string(nil)) // it is new
			r.equal(p.Spec.Containers[len(p.Spec.Containers)-1].Name, "injected")
		}
	}
	for _, p := range r.Pods() {
		r.ok(r.Delete("Pod", "", p.Name, metav1.DeleteOptions{}))
	}
	injected()
	setImage[*appsv1.Deployment](r, "web", "v2")
	setImage[*appsv1.StatefulSet](r, "db", "v2")
	setImage[*appsv1.DaemonSet](r, "agent", "v2")
	injected()
}

func TestReplacementsAreAdmitted(t *testing.T) {
	const meta = `metadata: {name: x, uid: u, creationTimestamp: "2025-01-01T00:00:00Z"}`
	for added, want := range map[string]string{
		`{kind: PriorityClass, ` + meta + `, value: 1}`:                                          "no PriorityClass with name high was found",
		`{kind: LimitRange, ` + meta + `, spec: {limits: [{type: Container, max: {cpu: 50m}}]}}`: "must be less than or equal to cpu limit of 50m",
		`{kind: ResourceQuota, ` + meta + `, spec: {hard: {limits.memory: 1Gi}}}`:                "must specify limits.memory",
	} {
		for _, kinds := range [][]string{{"Node", "Pod", "Deployment", "ReplicaSet"}, {"Node", "Pod"}} {
			r := startFrom(t, append(exported(t, kinds...), parse(added)...)...)
			r.equal(len(r.Refusals()), 0)
			for _, p := range r.Pods() {
				r.ok(r.Delete("Pod", "", p.Name, metav1.DeleteOptions{}))
			}
			r.ok(r.Settle())
			r.shows()
			if got := r.Refusals(); len(got) != 1 || !strings.Contains(got[0].Message, want) {
				t.Errorf("%v with %s: got %v, want %q", kinds, added, got, want)
			}
		}
	}
}
