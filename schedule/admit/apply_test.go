package admit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// An application is one case of testdata/applies.yaml.
type application struct {
	name                         string
	serverSide                   bool
	first, theirs, status, again []byte
}

// An outcome is what kubectl apply found, and what it left.
type outcome struct {
	Name    string          `json:"name"`
	Before  json.RawMessage `json:"before"`
	Refused string          `json:"refused,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
}

func applications(t *testing.T) (all []application) {
	var cases map[string]map[string]json.RawMessage
	if err := yaml.UnmarshalStrict(must(os.ReadFile("testdata/applies.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for _, side := range []string{"client", "server"} {
			fields := cases[name]
			a := application{name: strings.ReplaceAll(name, " ", "-") + "-" + side, serverSide: side == "server", theirs: fields["theirs"], status: fields["status"]}
			for key, value := range fields {
				if short, ok := shorthands[key]; ok {
					a.first = question{namespace: a.name}.complete(fmt.Appendf(nil, short.frame, merge([]byte(short.base), value)))
				}
			}
			a.first = merge(a.first, []byte(`{"metadata": {"namespace": null}}`))
			if a.again = a.first; fields["change"] != nil {
				a.again = merge(a.first, fields["change"])
			}
			all = append(all, a)
		}
	}
	return all
}

// settled returns what two objects must have in common to be the same outcome.
func settled(obj runtime.Object) (content map[string]any) {
	text := merge(must(json.Marshal(obj)), []byte(`{"status": null, "metadata": null}`))
	_ = json.Unmarshal(text, &content)
	content["labels"] = obj.(kube.Object).GetLabels()
	return content
}

// TestAgreesWithKubectlApply holds a manifest on top of a trimmed dump against recorded runs of kubectl apply.
func TestAgreesWithKubectlApply(t *testing.T) {
	outcomes := map[string]outcome{}
	for line := range bytes.Lines(must(os.ReadFile("testdata/applied.jsonl"))) {
		var o outcome
		if err := json.Unmarshal(line, &o); err != nil {
			t.Fatal(err)
		}
		outcomes[o.Name] = o
	}
	for _, a := range applications(t) {
		t.Run(a.name, func(t *testing.T) {
			want, ok := outcomes[a.name]
			if !ok {
				t.Fatal("no recorded outcome: run TestRecordApplies")
			}
			before := must(manifest.Reader{Trim: true}.Read("dump", bytes.NewReader(want.Before))).Objects[0].Value
			r := must(all(t, []runtime.Object{before, decode(a.again)}))
			switch {
			case (want.Refused != "") != (len(r.Refusals) > 0):
				t.Errorf("refusals: %v\nkubectl: %s", r.Refusals, want.Refused)
			case want.Refused != "":
				refusal := r.Refusals[0]
				if reason := refusal.Message[strings.LastIndex(refusal.Message, ": "):]; !refusal.Update || !strings.Contains(want.Refused, reason) {
					t.Errorf("refusal: %v\nkubectl: %s", refusal, want.Refused)
				}
				equal(t, "the exported object stays", r.Origins[0].Exported && len(r.Objects) == 1, true)
			default:
				// The order of containers bears on nothing, and server-side apply has its own.
				byName := cmpopts.SortSlices(func(a, b any) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
				if diff := cmp.Diff(settled(decode(want.After)), settled(r.Objects[0]), byName); diff != "" {
					t.Errorf("(-kubectl +got):\n%s", diff)
				}
			}
		})
	}
}

func annotated(line, annotation string) string {
	return strings.Replace(line, "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
}

func TestReplicasGoBackToOne(t *testing.T) {
	const last = `kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"replicas": 2}}'`
	r := admitted(t, annotated(exported(web("Deployment", "replicas: 2,", "APP")), last),
		running("a", "ReplicaSet/web-abc", "n1"), running("b", "ReplicaSet/web-abc", "n1"), web("Deployment", "", "APP"))
	equal(t, "pods", namesOf[*corev1.Pod](r), []string{"a"})
	equal(t, "warning", r.Warnings[0].Message, "it leaves out spec.replicas, which its last apply set, so applying it goes from 2 replicas to 1")
}

func TestUpdatesWithoutARecord(t *testing.T) {
	changed := strings.Replace(job(""), "APP", bigger, 1)
	for _, c := range []struct {
		name, manifest, field string
		kept                  string
		added                 int
	}{
		{"the same", job(""), "", "a", 0},
		{"changed", changed, "spec.template", "a", 0},
		{"a Helm hook", annotated(job(""), "helm.sh/hook: post-upgrade"), "", "", 1},
		{"an Argo CD hook", annotated(changed, "argocd.argoproj.io/hook: Sync"), "", "", 1},
		{"replaced by force", annotated(job(""), `argocd.argoproj.io/sync-options: "Force=true,Replace=true"`), "", "", 1},
		{"replaced", annotated(changed, "argocd.argoproj.io/sync-options: Replace=true"), "spec.template", "a", 0},
		{"forced, with no need", annotated(job(""), "kustomize.toolkit.fluxcd.io/force: enabled"), "", "a", 0},
		{"forced", annotated(changed, "kustomize.toolkit.fluxcd.io/force: enabled"), "", "", 1},
		{"recreated", annotated(changed, `podfit/recreated: "true"`), "", "", 1},
	} {
		r := admitted(t, exported(job("")), running("a", "Job/web", "n1"), c.manifest)
		kept, added := census(r)
		var field string
		for _, refusal := range r.Refusals {
			field += refusal.Field
		}
		equal(t, c.name, []any{field, strings.Join(kept, " "), len(added)}, []any{c.field, c.kept, c.added})
	}

	r := admitted(t, exported(web("Deployment", "", "APP")), strings.ReplaceAll(web("Deployment", "replicas: 2,", "APP"), "app: web", "app: other"))
	equal(t, "selector", r.Refusals[0].Field, "spec.selector")
	equal(t, "stays", objectsOf[*appsv1.Deployment](r)[0].Spec.Selector.MatchLabels["app"], "web")
}

func TestRefusedClassKeepsItsValue(t *testing.T) {
	r := admitted(t, `kind: PriorityClass, metadata: {name: c, EXPORTED}, value: 1`, `kind: PriorityClass, metadata: {name: c}, value: 2`,
		`kind: Pod, metadata: {name: p}, spec: {priorityClassName: c, APP}`)
	equal(t, "refusal", r.Refusals[0].Error(), "PriorityClass c: value: cannot be applied: value: Forbidden: may not be changed in an update.")
	equal(t, "priority", *objectsOf[*corev1.Pod](r)[0].Spec.Priority, 1)
}
