package admit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
)

// input decodes one object a line. EXPORTED in metadata stands for a UID and a creation time, and APP for one container.
func input(lines ...string) []runtime.Object {
	var objects []runtime.Object
	for i, line := range lines {
		line = strings.NewReplacer(
			"EXPORTED", fmt.Sprintf(`uid: u%d, namespace: default, creationTimestamp: "2026-01-01T00:00:%02dZ"`, i, i),
			"APP", `containers: [{name: main, image: "app:1"}]`,
		).Replace(line)
		objects = append(objects, decode([]byte("{"+line+"}")))
	}
	return objects
}

// all runs admit.All, and checks that it leaves its input alone.
func all(t *testing.T, objects []runtime.Object) (*admit.Result, error) {
	t.Helper()
	before := string(must(json.Marshal(objects)))
	result, err := admit.All(schedule.Version{}, objects...)
	if diff := cmp.Diff(before, string(must(json.Marshal(objects)))); diff != "" {
		t.Errorf("the input changed:\n%s", diff)
	}
	if len(result.Objects) != len(result.Origins) {
		t.Errorf("%d objects have %d origins", len(result.Objects), len(result.Origins))
	}
	return result, err
}

func admitted(t *testing.T, lines ...string) *admit.Result {
	t.Helper()
	result, err := all(t, input(lines...))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func objectsOf[T kube.Object](r *admit.Result) (found []T) {
	for _, obj := range r.Objects {
		if t, ok := obj.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

func namesOf[T kube.Object](r *admit.Result) (names []string) {
	for _, obj := range objectsOf[T](r) {
		names = append(names, obj.GetName())
	}
	return names
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestExportedObjectsPassUntouched(t *testing.T) {
	objects := input(
		`kind: Pod, metadata: {name: p, EXPORTED}, spec: {priorityClassName: absent, priority: 7, runtimeClassName: absent}`,
		`kind: Deployment, metadata: {name: d, EXPORTED}, spec: {replicas: 3}`,
		`kind: LimitRange, metadata: {name: l, EXPORTED}, spec: {limits: [{type: Container, max: {cpu: 1}}]}`,
	)
	result, err := all(t, objects)
	if err != nil || len(result.Warnings) > 0 || !slices.Equal(result.Objects, objects) {
		t.Errorf("got %v, warnings %v, error %v; want the very same objects", result.Objects, result.Warnings, err)
	}
}

func TestWrittenPodsKeepTheirState(t *testing.T) {
	pods := objectsOf[*corev1.Pod](admitted(t,
		`kind: Pod, metadata: {name: a, uid: only-a-uid, deletionTimestamp: "2026-01-02T00:00:00Z"}, spec: {nodeName: n1, priorityClassName: late, APP},
		 status: {phase: Succeeded, startTime: "2026-01-01T00:00:00Z"}`,
		`kind: Pod, metadata: {name: b}, spec: {nodeName: n1, APP}`,
		`kind: Pod, metadata: {name: c}, spec: {APP}, status: {nominatedNodeName: n1}`,
		`kind: PriorityClass, metadata: {name: late}, value: 9`,
	))
	if a := pods[0]; a.DeletionTimestamp == nil || a.Status.StartTime == nil || *a.Spec.Priority != 9 || a.Namespace != "default" {
		t.Errorf("got %v", a)
	}
	equal(t, "phases", []corev1.PodPhase{pods[0].Status.Phase, pods[1].Status.Phase, pods[2].Status.Phase}, []corev1.PodPhase{"Succeeded", "Running", "Pending"})
	equal(t, "nomination", pods[2].Status.NominatedNodeName, "n1")
}

func TestEveryProblemIsListed(t *testing.T) {
	_, err := all(t, input(
		`kind: Deployment, metadata: {name: d}, spec: {replicas: 50, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {priorityClassName: absent, APP}}}`,
		`kind: Node, metadata: {name: n1}, spec: {taints: [{key: a}]}`,
		`kind: Pod, metadata: {name: p}, spec: {restartPolicy: x, containers: [{name: a}]}`,
		`kind: PriorityClass, metadata: {name: high}, value: 2000000000`,
		`kind: Pod, metadata: {name: blameless}, spec: {priorityClassName: high, APP}`,
		`kind: CronJob, metadata: {name: c}, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {runtimeClassName: absent, restartPolicy: Never, APP}}}}}`,
		`kind: Pod, spec: {APP}`,
		`kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Mi}}]}`,
		`kind: StatefulSet, metadata: {name: s}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {APP}}, volumeClaimTemplates: [{metadata: {name: v}, spec: `+gigabyte+`}]}`,
		`kind: Job, metadata: {name: j}, spec: {parallelism: 2, template: {spec: {restartPolicy: Never, APP, volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: `+gigabyte+`}}}]}}}`,
	))
	problems, _ := errors.AsType[admit.Problems](err)
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprint(p.Index, " ", p.Object, " ", p.Field))
	}
	equal(t, "problems", got, []string{
		"0 Deployment default/d spec.template.spec.priorityClassName",
		"1 Node n1 spec.taints[0].effect",
		"2 Pod default/p spec.containers[0].image",
		"2 Pod default/p spec.restartPolicy",
		"3 PriorityClass high value",
		"5 CronJob default/c spec.jobTemplate.spec.template.spec.runtimeClassName",
		"6 Pod default/ metadata.name",
		"8 StatefulSet default/s spec.volumeClaimTemplates[0].spec.resources.requests",
		"9 Job default/j spec.template.spec.volumes",
	})
	equal(t, "text", strings.Split(err.Error(), "\n")[0], "Deployment default/d: spec.template.spec.priorityClassName: no PriorityClass with name absent was found")
}

func TestNilAndUnknownObjects(t *testing.T) {
	odd := []runtime.Object{nil, (*corev1.Pod)(nil), (*corev1.LimitRange)(nil), &corev1.ConfigMap{}}
	if result, err := all(t, odd); err != nil || len(result.Objects) > 0 {
		t.Errorf("All gave %v, %v", result, err)
	}
	a := admit.Admitter{}.With(odd...)
	for _, obj := range odd {
		if _, err := a.Create(obj); err == nil {
			t.Errorf("Create accepted %#v", obj)
		}
		if _, err := a.Update(&corev1.Node{}, obj); err == nil {
			t.Errorf("Update accepted %#v", obj)
		}
	}
	if _, err := a.Update(&corev1.Node{}, &corev1.Pod{}); err == nil {
		t.Error("a pod replaced a node")
	}
}

func TestAdmitterIsAValue(t *testing.T) {
	objects := input(`kind: PriorityClass, metadata: {name: c}, value: 1`, `kind: PriorityClass, metadata: {name: c}, value: 2`,
		`kind: Pod, metadata: {name: p}, spec: {priorityClassName: c, APP}`)
	pod := objects[2].(*corev1.Pod)
	one := admit.Admitter{}.With(objects[0])
	two := one.With(objects[1])
	none := two.Without(objects[0])
	equal(t, "priorities", []int32{*must(one.Pod(pod)).Spec.Priority, *must(two.Pod(pod)).Spec.Priority}, []int32{1, 2})
	if _, err := none.Pod(pod); err == nil {
		t.Error("a removed class was found")
	}
}

func TestPodLevelDefaultsByVersion(t *testing.T) {
	objects := input(`kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 50m}}]}`,
		`kind: Pod, metadata: {name: p}, spec: {resources: {limits: {cpu: 1}}, APP}`)
	for version, want := range map[string]string{"1.36": "1", "1.37": "50m"} {
		pod := must(admit.Admitter{Version: must(schedule.ParseVersion(version))}.With(objects...).Pod(objects[1].(*corev1.Pod)))
		equal(t, version, pod.Spec.Resources.Requests.Cpu().String(), want)
	}
}

func TestAbsurdPageSizeIsRefused(t *testing.T) {
	_, err := all(t, input(`kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 1, hugepages-1e-999999999: 1}}}]}`))
	if err == nil || !strings.Contains(err.Error(), "is not positive integer multiple") {
		t.Errorf("got %v", err)
	}
}

func TestGenerateName(t *testing.T) {
	const line = `kind: Pod, metadata: {generateName: run-}, spec: {APP}`
	names := namesOf[*corev1.Pod](admitted(t, line, line))
	if len(names) != 2 || names[0] == names[1] || len(names[0]) != len("run-xxxxx") {
		t.Errorf("got %v", names)
	}
}

func TestManifestsOverADump(t *testing.T) {
	r := admitted(t,
		`kind: Node, metadata: {name: patched, labels: {a: old, b: old}, EXPORTED}, spec: {taints: [{key: k, effect: NoSchedule}]}, status: {allocatable: {cpu: 4}}`,
		`kind: Node, metadata: {name: whole, labels: {a: old}, EXPORTED}, status: {allocatable: {cpu: 4}}`,
		`kind: PersistentVolumeClaim, metadata: {name: c, annotations: {pv.kubernetes.io/bind-completed: "yes"}, EXPORTED}, spec: {volumeName: v, storageClassName: fast}, status: {phase: Bound}`,
		`kind: PersistentVolume, metadata: {name: v, EXPORTED}`,
		`kind: Namespace, metadata: {name: shop, labels: {a: old}, EXPORTED}`,
		`kind: Node, metadata: {name: patched, labels: {a: new}}`,
		`kind: Node, metadata: {name: whole}, status: {allocatable: {cpu: 8}}`,
		`kind: PersistentVolumeClaim, metadata: {name: c}, spec: `+gigabyte,
		`kind: Namespace, metadata: {name: shop}`,
	)
	equal(t, "origins", r.Origins, []admit.Origin{{Index: 3, Exported: true}, {Index: 5}, {Index: 6}, {Index: 7}, {Index: 8}})
	nodes, claim := objectsOf[*corev1.Node](r), objectsOf[*corev1.PersistentVolumeClaim](r)[0]
	equal(t, "patched", fmt.Sprint(nodes[0].Labels, nodes[0].Status.Allocatable.Cpu(), len(nodes[0].Spec.Taints)), "map[a:new b:old] 4 1")
	equal(t, "whole", fmt.Sprint(nodes[1].Labels, nodes[1].Status.Allocatable.Cpu()), "map[] 8")
	equal(t, "claim", fmt.Sprintln(claim.Annotations, claim.Spec.VolumeName, *claim.Spec.StorageClassName, claim.Status.Phase), "map[pv.kubernetes.io/bind-completed:yes] v fast Bound\n")
	equal(t, "namespace", objectsOf[*corev1.Namespace](r)[0].Labels["a"], "old")
}

func TestBudgetStatus(t *testing.T) {
	const budget = `kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: 1, selector: {}}, status: %s`
	r := admitted(t,
		fmt.Sprintf(budget, "computed", "{}"), fmt.Sprintf(budget, "given", "{disruptionsAllowed: 5}"), fmt.Sprintf(budget, "given-zero", "{conditions: []}"),
		`kind: Pod, metadata: {name: a}, spec: {nodeName: n1, APP}`,
		`kind: Pod, metadata: {name: b}, spec: {nodeName: n1, APP}`,
		`kind: Pod, metadata: {name: waiting}, spec: {APP}`,
		`kind: Pod, metadata: {name: elsewhere, namespace: other}, spec: {nodeName: n1, APP}`,
	)
	var allowed []int32
	for _, b := range objectsOf[*policyv1.PodDisruptionBudget](r) {
		allowed = append(allowed, b.Status.DisruptionsAllowed)
	}
	equal(t, "disruptions allowed", allowed, []int32{1, 5, 0})
}

func benchmarkAll(b *testing.B, pods int, line string) {
	like := input(line)[0].(*corev1.Pod)
	objects := make([]runtime.Object, pods)
	for i := range objects {
		pod := *like
		pod.Name = fmt.Sprint("web-", i)
		objects[i] = &pod
	}
	b.ReportAllocs()
	for b.Loop() {
		must(admit.All(schedule.Version{}, objects...))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pods), "ns/pod")
}

const typicalPod = `kind: Pod, metadata: {labels: {app: web, tier: front}, %s},
	spec: {nodeName: n1, containers: [{name: main, image: "app:1", resources: {requests: {cpu: 100m, memory: 1Gi}}}], volumes: [{name: token, projected: {}}]}`

func BenchmarkExportedPods(b *testing.B) {
	benchmarkAll(b, 150_000, fmt.Sprintf(typicalPod, "EXPORTED"))
}
func BenchmarkWrittenPods(b *testing.B) { benchmarkAll(b, 10_000, fmt.Sprintf(typicalPod, "")) }
