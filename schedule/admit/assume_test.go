package admit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

func TestStorageAssumptions(t *testing.T) {
	const (
		user      = `kind: Pod, metadata: {name: p}, spec: {APP, volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}`
		immediate = `kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk`
		volume    = `kind: PersistentVolume, metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /v}}`
	)
	claim := func(spec string) string {
		return `kind: PersistentVolumeClaim, metadata: {name: c}, spec: {` + spec + gigabyte[1:]
	}
	stuck := func(message string) string {
		return exported(user) + fmt.Sprintf(`, status: {conditions: [{type: PodScheduled, status: "False", message: %q}]}`, message)
	}
	fast := claim("storageClassName: fast,")
	stateful := web("StatefulSet", "volumeClaimTemplates: [{metadata: {name: c}, spec: {storageClassName: fast, "+gigabyte[1:]+"}],", "APP")

	for _, c := range []struct {
		name    string
		input   []string
		want    string // the state of the claim whose name starts with c
		warning string
	}{
		{"a written pod's missing claim", []string{user}, "missing", ""},
		{"class not in the input", []string{fast}, "assumed", ""},
		{"no default class", []string{claim("")}, "assumed", ""},
		{"no class wanted", []string{claim(`storageClassName: "",`)}, "Pending", ""},
		{"written class, nothing provisioned yet", []string{immediate, fast}, "Pending", "bound only in time"},
		{"exported class provisions at once", []string{exported(immediate), fast}, "assumed", ""},
		{"class waits for the pod", []string{exported(immediate) + ", volumeBindingMode: WaitForFirstConsumer", fast}, "Pending", ""},
		{"a StatefulSet's claim, class not in the input", []string{stateful}, "assumed", ""},
		{"a StatefulSet's claim is provisioned", []string{immediate, stateful}, "assumed", ""},
		{"claim names its volume", []string{volume, claim("volumeName: v,")}, "Bound", ""},
		{"claim without a class finds a volume", []string{volume, claim(`storageClassName: "",`)}, "Bound", ""},
		{"the volume is another's", []string{strings.Replace(volume, "spec: {", "spec: {claimRef: {name: other}, ", 1), claim(`storageClassName: "",`)}, "Pending", ""},

		{"dump without claims", []string{exported(user)}, "assumed", "no persistentvolumeclaims"},
		{"dump with other claims", []string{exported(user), exported(strings.Replace(claim(""), "name: c", "name: other", 1))}, "missing", ""},
		{"the scheduler missed the claim too", []string{stuck(`0/1 nodes are available: persistentvolumeclaim "c" not found.`)}, "missing", ""},
		{"dump without volumes", []string{exported(claim("volumeName: v,"))}, "assumed", "no persistentvolumes"},
		{"dump with other volumes", []string{exported(volume), exported(claim("volumeName: gone,"))}, "", ""},
		{"dump without classes", []string{exported(fast)}, "assumed", "no storageclasses"},
		{"dump with its class", []string{exported(immediate), exported(fast)}, "", ""},
		{"the scheduler found it unbound", []string{exported(fast), stuck("pod has unbound immediate PersistentVolumeClaims.")}, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := admitted(t, c.input...)
			got := "missing"
			for _, claim := range objectsOf[*corev1.PersistentVolumeClaim](r) {
				if claim.Annotations[schedule.AssumedAnnotation] != "" {
					got = "assumed"
				} else if strings.HasPrefix(claim.Name, "c") {
					got = string(claim.Status.Phase)
				}
			}
			equal(t, "claim", got, c.want)
			if (len(r.Warnings) > 0) != (c.warning != "") || !strings.Contains(fmt.Sprint(r.Warnings), c.warning) {
				t.Errorf("warnings %v, want %q", r.Warnings, c.warning)
			}
		})
	}
}

func TestClassesAreInferredFromExportedPods(t *testing.T) {
	r := admitted(t,
		`kind: Pod, metadata: {name: old, EXPORTED}, spec: {priorityClassName: gold, priority: 70, preemptionPolicy: Never, runtimeClassName: kata, overhead: {cpu: 250m}}`,
		`kind: Pod, metadata: {name: new}, spec: {priorityClassName: gold, runtimeClassName: kata, APP}`,
	)
	spec := objectsOf[*corev1.Pod](r)[1].Spec
	equal(t, "spec", fmt.Sprintln(*spec.Priority, *spec.PreemptionPolicy, spec.Overhead.Cpu()), "70 Never 250m\n")
	equal(t, "warnings", len(r.Warnings), 2)
}

func TestDumpWithoutNamespaces(t *testing.T) {
	const db = `kind: Pod, metadata: {name: db, labels: {app: db}, EXPORTED}, spec: {nodeName: n1}`
	seeker := func(selector string) string {
		return `kind: Pod, metadata: {name: p, EXPORTED}, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
			[{topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaceSelector: ` + selector + `}]}}}`
	}
	byLabel := seeker(`{matchLabels: {tier: paid}, matchExpressions: [{key: team, operator: In, values: [a, b]}]}`)
	r := admitted(t, db, byLabel)
	equal(t, "labels", objectsOf[*corev1.Namespace](r)[0].Labels, map[string]string{"kubernetes.io/metadata.name": "default", "tier": "paid", "team": "a"})
	equal(t, "warnings", len(r.Warnings), 1)

	for _, lines := range [][]string{
		{db, seeker(`{matchLabels: {kubernetes.io/metadata.name: default}}`)},
		{db, byLabel, `kind: Namespace, metadata: {name: other, EXPORTED}`},
	} {
		if r := admitted(t, lines...); len(r.Warnings) > 0 || len(r.Objects) != len(lines) {
			t.Errorf("%v: assumed something: %v", lines, r.Warnings)
		}
	}
}
