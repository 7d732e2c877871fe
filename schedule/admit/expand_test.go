package admit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const (
	gigabyte = `{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
	bigger   = `containers: [{name: main, image: "app:1", resources: {requests: {cpu: 2}}}]`
)

// web is a written workload called web. spec ends in a comma, if not empty.
func web(kind, spec, podSpec string) string {
	return fmt.Sprintf(`kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}}`, kind, spec, podSpec)
}

func job(spec string) string {
	return `kind: Job, metadata: {name: web}, spec: {` + spec + ` template: {spec: {restartPolicy: Never, APP}}}`
}

func cronJob(spec string) string {
	return `kind: CronJob, metadata: {name: web}, spec: {` + spec + ` schedule: "@daily", jobTemplate: {spec: {parallelism: 2, template: {spec: {restartPolicy: Never, APP}}}}}`
}

func exported(line string) string {
	return strings.Replace(line, "metadata: {", "metadata: {EXPORTED, ", 1)
}

func written(line string) string { return strings.Replace(line, "EXPORTED, ", "", 1) }

func owned(owner string) string {
	kind, name, _ := strings.Cut(owner, "/")
	group := map[bool]string{true: "batch/v1", false: "apps/v1"}[strings.HasSuffix(kind, "Job")]
	return fmt.Sprintf(`ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: owner, controller: true}]`, group, kind, name)
}

// running is an exported pod of a web workload, with what admission and a webhook add.
func running(name, owner, node string) string {
	return fmt.Sprintf(`kind: Pod, metadata: {EXPORTED, name: %s, labels: {app: web, pod-template-hash: abc}, %s},
		spec: {nodeName: %q, priority: 0, tolerations: [{operator: Exists}], containers: [{name: proxy, image: proxy}, {name: main, image: "app:1"}]}, status: {phase: Running}`,
		name, owned(owner), node)
}

func node(name, spec string) string {
	return fmt.Sprintf(`kind: Node, metadata: {name: %s, labels: {name: %[1]s}}, spec: {%s}`, name, spec)
}

// census returns the names of the input's pods that stay, and the pods that were added.
func census(r *admit.Result) (kept []string, added []*corev1.Pod) {
	for i, obj := range r.Objects {
		if pod, ok := obj.(*corev1.Pod); ok && r.Origins[i].Derived {
			added = append(added, pod)
		} else if ok {
			kept = append(kept, pod.Name)
		}
	}
	return kept, added
}

func TestExpansion(t *testing.T) {
	const rs = "ReplicaSet/web-abc"
	a, b := running("a", rs, "n1"), running("b", rs, "n2")
	revision := revisionOf("APP")
	sts0, sts1 := running("web-0", "StatefulSet/web", "n1"), running("web-1", "StatefulSet/web", "n1")
	n1, n2, daemon := node("n1", ""), node("n2", ""), running("a", "DaemonSet/web", "n1")
	done := func(line string) string { return strings.Replace(line, "Running", "Succeeded", 1) }
	orphan := `kind: Pod, metadata: {name: orphan, labels: {app: web}}, spec: {APP}`

	for _, c := range []struct {
		name  string
		input []string
		kept  string
		added int
	}{
		{"one replica by default", []string{web("Deployment", "", "APP")}, "", 1},
		{"no replicas", []string{web("Deployment", "replicas: 0,", "APP")}, "", 0},
		{"same replicas", []string{a, b, web("Deployment", "replicas: 2,", "APP")}, "a b", 0},
		{"workload before its pods", []string{web("Deployment", "replicas: 2,", "APP"), a, b}, "a b", 0},
		{"more replicas", []string{revision, a, b, web("Deployment", "replicas: 5,", "APP")}, "a b", 3},
		{"fewer replicas lose the newest", []string{a, b, web("Deployment", "replicas: 1,", "APP")}, "a", 0},
		{"fewer replicas lose the unbound", []string{running("a", rs, ""), b, web("Deployment", "replicas: 1,", "APP")}, "b", 0},
		{"written pods always stay", []string{written(a), written(b), web("Deployment", "replicas: 1,", bigger)}, "a b", 0},
		{"replicas left to an autoscaler", []string{exported(web("Deployment", "replicas: 2,", "APP")), a, b, web("Deployment", "", "APP")}, "a b", 0},
		{"autoscaled, and only the pods were dumped", []string{a, b, web("Deployment", "", "APP")}, "a b", 0},
		{"changed, says the pod", []string{a, b, web("Deployment", "replicas: 2,", bigger)}, "", 2},
		{"changed, says the ReplicaSet", []string{revision, a, b, web("Deployment", "replicas: 2,", "nodeSelector: {a: b}, APP")}, "", 2},
		{"changed, says the namesake", []string{exported(web("Deployment", "", bigger)), a, b, web("Deployment", "replicas: 2,", "APP")}, "", 2},
		{"unchanged, says the namesake", []string{exported(web("Deployment", "", bigger)), a, b, web("Deployment", "replicas: 2,", bigger)}, "a b", 0},
		{"changed but paused", []string{a, b, web("Deployment", "replicas: 2, paused: true,", bigger)}, "a b", 0},
		{"finished pods do not count", []string{a, done(b), web("Deployment", "replicas: 2,", "APP")}, "a b", 1},
		{"another Deployment's pods", []string{running("a", "ReplicaSet/web-canary-abc", "n1"), web("Deployment", "", "APP")}, "a", 1},
		{"a Deployment adopts no bare pod", []string{orphan, web("Deployment", "", "APP")}, "orphan", 1},
		{"a Deployment speaks for its ReplicaSet", []string{written(revision), web("Deployment", "replicas: 3,", "APP")}, "", 3},

		{"a ReplicaSet adopts", []string{orphan, web("ReplicaSet", "replicas: 3,", "APP")}, "orphan", 2},
		{"a ReplicaSet given for its selector", []string{running("a", "ReplicaSet/web", "n1"), web("ReplicaSet", "replicas: 0,", bigger)}, "a", 0},
		{"a ReplicaSet scaled down", []string{exported(web("ReplicaSet", "", "APP")), running("a", "ReplicaSet/web", "n1"), web("ReplicaSet", "replicas: 0,", "APP")}, "", 0},
		{"a ReplicationController", []string{`kind: ReplicationController, metadata: {name: web}, spec: {replicas: 2, template: {metadata: {labels: {a: b}}, spec: {APP}}}`}, "", 2},

		{"a StatefulSet fills gaps", []string{sts1, web("StatefulSet", "replicas: 3,", "APP")}, "web-1", 2},
		{"a StatefulSet shrinks", []string{sts0, sts1, web("StatefulSet", "replicas: 1,", "APP")}, "web-0", 0},
		{"a StatefulSet rolls", []string{sts0, sts1, web("StatefulSet", "replicas: 2,", bigger)}, "", 2},
		{"a StatefulSet rolls to its partition", []string{sts0, sts1, web("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}},", bigger)}, "web-0", 1},
		{"a StatefulSet waits for deletion", []string{sts0, web("StatefulSet", "updateStrategy: {type: OnDelete},", bigger)}, "web-0", 0},

		{"a DaemonSet fills gaps", []string{n1, n2, daemon, web("DaemonSet", "", "APP")}, "a", 1},
		{"a DaemonSet rolls", []string{n1, n2, daemon, web("DaemonSet", "", bigger)}, "", 2},
		{"a DaemonSet selects", []string{n1, n2, daemon, web("DaemonSet", "updateStrategy: {type: OnDelete},", "nodeSelector: {name: n2}, APP")}, "", 1},
		{"a DaemonSet and taints", []string{
			node("n1", "taints: [{key: a, effect: NoSchedule}]"), node("n2", "taints: [{key: a, effect: NoSchedule}]"),
			node("n3", "taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"), daemon, web("DaemonSet", "", "APP"),
		}, "a", 1},

		{"a Job", []string{job("")}, "", 1},
		{"a Job runs no more than it needs", []string{job("parallelism: 5, completions: 3,")}, "", 3},
		{"a suspended Job", []string{job("suspend: true,")}, "", 0},
		{"a Job under way", []string{running("a", "Job/web", "n1"), done(running("b", "Job/web", "n1")), job("parallelism: 5, completions: 3,")}, "a b", 1},
		{"a Job that has run", []string{exported(job("")) + `, status: {conditions: [{type: Complete, status: "True"}]}`, job("")}, "", 0},
		{"an indexed Job", []string{job("completionMode: Indexed, parallelism: 2, completions: 9,")}, "", 2},
		{"a CronJob", []string{cronJob("")}, "", 2},
		{"a suspended CronJob", []string{cronJob("suspend: true,")}, "", 0},
		{"a CronJob under way", []string{running("a", "Job/web-29000000", "n1"), cronJob("")}, "a", 0},
		{"a CronJob that has run", []string{done(running("a", "Job/web-29000000", "n1")), cronJob("")}, "a", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := admitted(t, c.input...)
			kept, added := census(r)
			equal(t, "pods kept", strings.Join(kept, " "), c.kept)
			equal(t, "pods added", len(added), c.added)
			given := strings.Count(strings.Join(c.input, ""), "kind: Pod,")
			equal(t, "warned", strings.Contains(fmt.Sprint(r.Warnings), "of its exported pods"), len(kept) < given)
			if names := namesOf[*corev1.Pod](r); len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
				t.Errorf("names repeat: %v", names)
			}
		})
	}
}

// A fix comes as a whole pod that replaces its namesake, with or without the owner and labels.
func TestWrittenPodStandsInForItsNamesake(t *testing.T) {
	for _, workloadLine := range []string{
		web("Deployment", "replicas: 2,", "APP"), web("ReplicaSet", "replicas: 2,", "APP"), web("StatefulSet", "replicas: 2,", "APP"),
		web("DaemonSet", "", "APP"), job("parallelism: 2,"), job("completionMode: Indexed, parallelism: 2, completions: 5,"), cronJob(""),
	} {
		lines := []string{node("n1", ""), node("n2", ""), workloadLine}
		_, pods := census(admitted(t, lines...))
		for i, pod := range pods {
			for _, standIn := range []*corev1.Pod{pod, {ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Spec: corev1.PodSpec{Containers: pod.Spec.Containers}}} {
				r, err := all(t, append(input(lines...), standIn))
				if err != nil {
					t.Fatal(err)
				}
				equal(t, workloadLine, namesOf[*corev1.Pod](r), []string{pods[1-i].Name, pod.Name})
			}
		}
	}
}

func TestEditingATemplateRenamesNoPod(t *testing.T) {
	names := namesOf[*corev1.Pod](admitted(t, web("Deployment", "replicas: 2,", "APP")))
	equal(t, "names", namesOf[*corev1.Pod](admitted(t, web("Deployment", "replicas: 3,", bigger)))[:2], names)
}

func TestNewPodsJoinTheirSiblingsReplicaSet(t *testing.T) {
	for podSpec, siblings := range map[string]bool{"APP": true, bigger: false} {
		r := admitted(t, running("a", "ReplicaSet/web-abc", "n1"), web("Deployment", "replicas: 2,", podSpec))
		_, added := census(r)
		set := objectsOf[*appsv1.ReplicaSet](r)[0]
		equal(t, "same revision", set.Name == "web-abc", siblings)
		equal(t, "selector", set.Spec.Selector.MatchLabels, added[0].Labels)
		equal(t, "owned", metav1.IsControlledBy(added[0], set) && metav1.IsControlledBy(set, objectsOf[*appsv1.Deployment](r)[0]), true)
	}
}

func TestExpandedPodsAreAdmitted(t *testing.T) {
	r := admitted(t,
		web("StatefulSet", "replicas: 2, ordinals: {start: 5}, volumeClaimTemplates: [{metadata: {name: data}, spec: "+gigabyte+"}],",
			`APP, volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: `+gigabyte+`}}}],
			 topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [apps.kubernetes.io/pod-index]}]`),
		`kind: PriorityClass, metadata: {name: usual}, value: 3, globalDefault: true`,
	)
	equal(t, "claims", namesOf[*corev1.PersistentVolumeClaim](r), []string{"data-web-5", "web-5-tmp", "data-web-6", "web-6-tmp"})
	pod := objectsOf[*corev1.Pod](r)[1]
	equal(t, "pod", fmt.Sprintln(pod.Name, *pod.Spec.Priority, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, metav1.FormatLabelSelector(pod.Spec.TopologySpreadConstraints[0].LabelSelector)),
		"web-6 3 data-web-6 apps.kubernetes.io/pod-index in (6)\n")
	equal(t, "owns its ephemeral claim", metav1.IsControlledBy(objectsOf[*corev1.PersistentVolumeClaim](r)[3], pod), true)

	_, pods := census(admitted(t, node("n1", ""), web("DaemonSet", "", "hostNetwork: true, APP")))
	equal(t, "daemon", fmt.Sprintln(workload.DaemonNode(pods[0]), pods[0].Spec.NodeName == "", len(pods[0].Spec.Tolerations)), "n1 true 7\n")
}

func TestReplicaLimit(t *testing.T) {
	for _, lines := range [][]string{
		{web("Deployment", "replicas: 2000000000,", "APP")},
		{web("Deployment", "replicas: 300000,", "APP"), job("parallelism: 300000,")},
		{web("StatefulSet", "replicas: 300000, volumeClaimTemplates: [{metadata: {name: data}, spec: "+gigabyte+"}],", "APP")},
	} {
		if _, err := all(t, input(lines...)); err == nil || !strings.Contains(err.Error(), "the limit is 500000") {
			t.Errorf("%s: got %v", lines, err)
		}
	}
}
