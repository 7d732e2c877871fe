package admit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
)

// A question is one case of testdata/cases.yaml, with its shorthands written out.
type question struct {
	name, namespace string
	given           []json.RawMessage
	object, patch   json.RawMessage
}

// An answer is what an API server did with a question.
type answer struct {
	Name    string          `json:"name"`
	Refused string          `json:"refused,omitempty"`
	Stored  json.RawMessage `json:"stored,omitempty"`
}

const (
	minimalLabels   = `{"labels": {"app": "web", "rev": "1"}}`
	minimalPodSpec  = `{"containers": [{"name": "main", "image": "app:1"}]}`
	minimalPod      = `{"kind": "Pod", "metadata": ` + minimalLabels + `, "spec": ` + minimalPodSpec + `}`
	minimalWorkload = `{"selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": ` + minimalLabels + `, "spec": ` + minimalPodSpec + `}}`
	minimalJob      = `{"template": {"metadata": ` + minimalLabels + `, "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "app:1"}]}}}`
)

// A shorthand's value is merged into base, and the result put into frame.
var shorthands = map[string]struct{ base, frame string }{
	"object":                {`{}`, `%s`},
	"pod":                   {`{}`, `{"spec": %s}`},
	"container":             {`{"name": "main", "image": "app:1"}`, `{"spec": {"containers": [%s]}}`},
	"nodeTerm":              {`{}`, `{"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [%s]}}}}}`},
	"podTerm":               {`{}`, `{"spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [%s]}}}}`},
	"spread":                {`{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}`, `{"spec": {"topologySpreadConstraints": [%s]}}`},
	"deployment":            {minimalWorkload, `{"kind": "Deployment", "spec": %s}`},
	"replicaSet":            {minimalWorkload, `{"kind": "ReplicaSet", "spec": %s}`},
	"replicationController": {minimalWorkload, `{"kind": "ReplicationController", "spec": %s}`},
	"statefulSet":           {minimalWorkload, `{"kind": "StatefulSet", "spec": %s}`},
	"daemonSet":             {minimalWorkload, `{"kind": "DaemonSet", "spec": %s}`},
	"job":                   {minimalJob, `{"kind": "Job", "spec": %s}`},
	"cronJob":               {`{"schedule": "0 * * * *", "jobTemplate": {"spec": ` + minimalJob + `}}`, `{"kind": "CronJob", "spec": %s}`},
	"claim":                 {`{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}`, `{"kind": "PersistentVolumeClaim", "spec": %s}`},
	"volume": {
		`{"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": "h"}}`,
		`{"kind": "PersistentVolume", "spec": %s}`,
	},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func merge(base, patch []byte) []byte { return must(jsonpatch.MergePatch(base, patch)) }

func questions(t *testing.T) []question {
	var cases map[string]map[string]json.RawMessage
	if err := yaml.UnmarshalStrict(must(os.ReadFile("testdata/cases.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	var all []question
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		fields := cases[name]
		q := question{name: name, namespace: regexp.MustCompile(`[^a-z]+`).ReplaceAllString(strings.ToLower(name), "-"), patch: fields["patch"]}
		object := []byte(minimalPod)
		for key, value := range fields {
			if key == "given" || key == "patch" {
				continue
			}
			short, ok := shorthands[key]
			if !ok {
				t.Fatalf("%s: unknown shorthand %q", name, key)
			}
			if part := fmt.Appendf(nil, short.frame, merge([]byte(short.base), value)); strings.HasPrefix(short.frame, `{"spec"`) {
				object = merge(object, part)
			} else {
				object = part
			}
		}
		q.object = q.complete(object)
		if fields["given"] != nil {
			if err := json.Unmarshal(fields["given"], &q.given); err != nil {
				t.Fatal(err)
			}
		}
		for i, given := range q.given {
			q.given[i] = q.complete(given)
		}
		all = append(all, q)
	}
	return all
}

// complete adds the apiVersion, and a name and namespace that no other question uses.
func (q question) complete(object []byte) []byte {
	kind := kube.KindOf(decode(object))
	key := kind.Key(q.namespace, q.namespace)
	return merge(fmt.Appendf(nil, `{"apiVersion": %q, "metadata": {"name": %q, "namespace": %q}}`, kind.APIVersion(), key.Name, key.Namespace), object)
}

func decode(text []byte) kube.Object {
	var header struct{ Kind string }
	if err := yaml.Unmarshal(text, &header); err != nil {
		panic(err)
	}
	obj := kube.KindNamed(header.Kind).New()
	if err := yaml.UnmarshalStrict(text, obj); err != nil {
		panic(err)
	}
	return obj
}

func (q question) ask(v schedule.Version) (runtime.Object, error) {
	a := admit.Admitter{Version: v}
	for _, given := range q.given {
		a = a.With(must(a.Create(decode(given))))
	}
	created, err := a.Create(decode(q.object))
	if q.patch == nil || err != nil {
		return created, err
	}
	return a.With(created).Update(created, decode(merge(must(json.Marshal(created)), q.patch)))
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// withoutStorage removes from a stored object what the API server's storage adds.
func withoutStorage(stored []byte) []byte {
	obj := kube.KindOf(decode(stored)).New()
	stored = merge(stored, []byte(`{
		"metadata": {"uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null, "managedFields": null,
			"annotations": {"deprecated.daemonset.template.generation": null}},
		"spec": {"clusterIP": null, "clusterIPs": null, "ipFamilies": null, "ipFamilyPolicy": null},
		"status": {"lastPhaseTransitionTime": null}}`))
	if err := json.Unmarshal(stored, obj); err != nil {
		panic(err)
	}
	if pod, ok := obj.(*corev1.Pod); ok && len(pod.Status.Conditions) > 0 {
		pod.Status.Conditions[0].LastTransitionTime.Reset()
	}
	return uuid.ReplaceAll(must(json.Marshal(obj)), []byte("UID"))
}

var beforeValue = regexp.MustCompile(`(?:Invalid|Unsupported|Duplicate) value: `)

// wording removes from a refusal what differs between builds of the API server: how it prints
// a value (any at all, or only structures), the diff that follows some errors, and two
// phrases that apimachinery has since reworded.
func wording(refusal string, keepScalars bool) string {
	refusal, _, _ = strings.Cut(uuid.ReplaceAllString(refusal, "UID"), "\n")
	refusal = strings.TrimSuffix(refusal, "]") // a diff's first line ends before the list does
	refusal = strings.NewReplacer("a valid label key must", "a qualified name must", "63 bytes", "63 characters").Replace(refusal)
	parts := beforeValue.FindAllStringIndex(refusal, -1)
	for _, at := range slices.Backward(parts) {
		value := refusal[at[1]:]
		value = value[:valueLength(value)]
		if scalar := !strings.ContainsAny(value, "{[(") && !strings.Contains(value, "null"); !scalar || !keepScalars {
			refusal = refusal[:at[1]] + "…" + refusal[at[1]+len(value):]
		}
	}
	return refusal
}

// valueLength returns the length of the JSON or Go value that starts s.
func valueLength(s string) int {
	depth, quoted := 0, false
	for i, r := range s {
		switch {
		case r == '"':
			quoted = !quoted
		case quoted:
		case depth == 0 && strings.ContainsRune(":,]", r):
			return i
		case strings.ContainsRune("{[(", r):
			depth++
		case strings.ContainsRune("}])", r):
			depth--
		}
	}
	return len(s)
}

// TestAgreesWithAPIServer holds an Admitter against the recorded answers of real API servers:
// it must store the same object, or refuse in the same words.
func TestAgreesWithAPIServer(t *testing.T) {
	all := questions(t)
	for _, version := range []string{"1.31", "1.32", "1.33", "1.34"} {
		answers := map[string]answer{}
		for line := range strings.Lines(string(must(os.ReadFile("testdata/answers-" + version + ".jsonl")))) {
			var a answer
			if err := json.Unmarshal([]byte(line), &a); err != nil {
				t.Fatal(err)
			}
			answers[a.Name] = a
		}
		for _, q := range all {
			t.Run(version+"/"+q.name, func(t *testing.T) {
				want, ok := answers[q.name]
				if !ok {
					t.Fatal("no recorded answer: run TestRecord")
				}
				got, err := q.ask(must(schedule.ParseVersion(version)))
				// Up to 1.33 it prints even quantities and resource names as Go values.
				words := func(refusal string) string { return wording(refusal, version > "1.33") }
				switch {
				case err != nil && want.Refused == "":
					t.Errorf("refused what the API server accepts: %v", err)
				case err == nil && want.Refused != "":
					t.Errorf("accepted what the API server refuses: %s", want.Refused)
				case err != nil && words(err.Error()) != words(want.Refused):
					t.Errorf("\n got: %s\nwant: %s", words(err.Error()), words(want.Refused))
				case err == nil:
					if diff := cmp.Diff(decode(want.Stored), decode(withoutStorage(must(json.Marshal(got))))); diff != "" {
						t.Errorf("stored object (-want +got):\n%s", diff)
					}
				}
			})
		}
	}
}
