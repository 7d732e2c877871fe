package admit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

const withProxy = `containers: [{name: main, image: "app:1"}, {name: proxy, image: proxy}]`

// revisionOf is the exported ReplicaSet web-abc of the Deployment web.
func revisionOf(podSpec string) string {
	named := strings.NewReplacer("name: web}", "name: web-abc, "+owned("Deployment/web")+"}", "app: web", "app: web, pod-template-hash: abc")
	return exported(named.Replace(web("ReplicaSet", "replicas: 2,", podSpec)))
}

func podOfWeb(owner, meta, spec string) string {
	return fmt.Sprintf(`kind: Pod, metadata: {EXPORTED, name: web-0, labels: {app: web, pod-template-hash: abc}, %s %s}, spec: {nodeName: n1, %s}, status: {phase: Running}`, meta, owned(owner), spec)
}

func containerNames(pod *corev1.Pod) string {
	var names []string
	for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

func TestInjectedContainers(t *testing.T) {
	replica, member := running("a", "ReplicaSet/web-abc", "n1"), running("web-0", "StatefulSet/web", "n1")
	labelled := func(pod, label string) string { return strings.Replace(pod, "labels: {", "labels: {"+label+", ", 1) }
	plain := func(pod string) string { return strings.Replace(pod, "{name: proxy, image: proxy}, ", "", 1) }
	for _, c := range []struct {
		name          string
		input         []string
		want, warning string
	}{
		{"more replicas", []string{revisionOf("APP"), replica, web("Deployment", "replicas: 2,", "APP")}, "main proxy", "container proxy, "},
		{"a new revision", []string{revisionOf("APP"), replica, web("Deployment", "", bigger)}, "main proxy", "container proxy, "},
		{"only the pods were dumped", []string{replica, web("Deployment", "replicas: 2,", "APP")}, "main proxy", "container proxy, "},
		{"only the pods, and a change", []string{replica, web("Deployment", "", bigger)}, "main proxy", "does not show"},
		{"the change removes it", []string{revisionOf(withProxy), replica, web("Deployment", "", "APP")}, "main", ""},
		{"the change removes it from a StatefulSet", []string{exported(web("StatefulSet", "", withProxy)), member, web("StatefulSet", "", "APP")}, "main", ""},
		{"the change adds it", []string{revisionOf("APP"), replica, web("Deployment", "", withProxy)}, "main proxy", ""},
		{"the newest pod has none", []string{revisionOf("APP"), replica, plain(running("b", "ReplicaSet/web-abc", "n1")), web("Deployment", "", bigger)}, "main", ""},
		{"a StatefulSet", []string{exported(web("StatefulSet", "", "APP")), member, web("StatefulSet", "", bigger)}, "main proxy", "container proxy, "},
		{"an earlier revision had it", []string{
			exported(web("StatefulSet", "", "APP")) + ", status: {updateRevision: new}",
			labelled(plain(member), "controller-revision-hash: new"), labelled(running("web-1", "StatefulSet/web", "n1"), "controller-revision-hash: old"),
			web("StatefulSet", "", bigger),
		}, "main", ""},
		{"a DaemonSet", []string{node("n2", ""), exported(web("DaemonSet", "", "APP")), running("a", "DaemonSet/web", "n1"), web("DaemonSet", "", "APP")}, "main proxy", "container proxy, "},
		{"a Job", []string{running("a", "Job/web", "n1"), job("parallelism: 2,")}, "main proxy", "container proxy, "},
		{"a CronJob", []string{strings.Replace(running("a", "Job/web-29000000", "n1"), "Running", "Succeeded", 1), cronJob("")}, "main proxy", "container proxy, "},
		{"another workload", []string{replica, strings.Replace(web("ReplicaSet", "", "APP"), "name: web}", "name: web-canary}", 1)}, "main", ""},
		{"init containers keep their places", []string{
			revisionOf("initContainers: [{name: own, image: i}], APP"),
			podOfWeb("ReplicaSet/web-abc", "", "initContainers: [{name: first, image: i, restartPolicy: Always}, {name: own, image: i}, {name: last, image: i}], APP"),
			web("Deployment", "", "initContainers: [{name: own, image: j}], APP"),
		}, "first own last main", "containers "},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := admitted(t, c.input...)
			_, added := census(r)
			equal(t, "containers", containerNames(added[0]), c.want)
			warnings := fmt.Sprint(r.Warnings)
			if strings.Contains(warnings, "template lacks") != (c.warning != "") || !strings.Contains(warnings, c.warning) {
				t.Errorf("warnings: %s; want %q", warnings, c.warning)
			}
		})
	}
}

func TestLikeExportedWorkloadsShareAWarning(t *testing.T) {
	lines := []string{exported(web("StatefulSet", "", "APP")), running("web-0", "StatefulSet/web", "n1"), exported(web("DaemonSet", "", "APP")), running("a", "DaemonSet/web", "n1")}
	equal(t, "warnings", fmt.Sprint(admitted(t, lines...).Warnings), "[StatefulSet default/web: its exported pods have the container proxy, "+
		"which its template lacks, so its new pods are taken to get it too; likewise DaemonSet default/web]")
}

func TestOtherWorkOfWebhooksIsRepeated(t *testing.T) {
	const (
		sized  = `containers: [{name: main, image: "app:1", resources: {requests: {cpu: 3}}}]`
		ranged = `annotations: {kubernetes.io/limit-ranger: set},`
		limits = `kind: LimitRange, metadata: {name: l, EXPORTED}, spec: {limits: [{type: Container, defaultRequest: {%s: 1}}]}`
	)
	pod := func(meta, spec string) string { return podOfWeb("ReplicaSet/web-abc", meta, spec) }
	more := web("Deployment", "replicas: 2,", "APP")
	for _, c := range []struct {
		name  string
		input []string
		want  string
	}{
		{"placement", []string{revisionOf("APP"), pod("", "nodeSelector: {a: b}, tolerations: [{key: gpu, operator: Exists}], APP"), more}, "map[a:b] 3 0 0"},
		{"what the change removes", []string{revisionOf("nodeSelector: {a: b}, APP"), pod("", "nodeSelector: {a: b}, APP"), more}, "map[] 2 0 0"},
		{"resources", []string{revisionOf("APP"), pod("", sized), more}, "map[] 2 3 0"},
		{"resources that the change sets", []string{revisionOf("APP"), pod("", sized), web("Deployment", "", bigger)}, "map[] 2 2 0"},
		{"a LimitRange that was not dumped", []string{revisionOf("APP"), pod(ranged, sized), more}, "map[] 2 3 0"},
		{"a LimitRange that has changed", []string{fmt.Sprintf(limits, "cpu"), revisionOf("APP"), pod(ranged, sized), more}, "map[] 2 1 0"},
		{"a default class that was not dumped", []string{revisionOf("APP"), pod("", "priorityClassName: usual, priority: 7, APP"), more}, "map[] 2 0 7"},
		{"a default class that is gone", []string{`kind: PriorityClass, metadata: {name: other, EXPORTED}`, revisionOf("APP"), pod("", "priorityClassName: usual, priority: 7, APP"), more}, "map[] 2 0 0"},
	} {
		_, added := census(admitted(t, c.input...))
		spec := kube.Spec(added[0])
		equal(t, c.name, fmt.Sprintf("%v %d %v %d", spec.NodeSelector, len(spec.Tolerations), spec.Containers[0].Resources.Requests.Cpu(), *spec.Priority), c.want)
	}
}

func TestDeletedClassIsNotInferred(t *testing.T) {
	const spec = "priorityClassName: gone, APP"
	_, err := all(t, input(`kind: PriorityClass, metadata: {name: other, EXPORTED}`, podOfWeb("ReplicaSet/web-abc", "", "priority: 7, "+spec), web("Deployment", "replicas: 2,", spec)))
	equal(t, "error", fmt.Sprint(err), "Deployment default/web: spec.template.spec.priorityClassName: no PriorityClass with name gone was found")
}
