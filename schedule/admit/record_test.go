//go:build unix

package admit_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

var record = flag.Bool("record", false, "ask the API server in KUBEBUILDER_ASSETS, and rewrite its answers in testdata")

// TestRecord starts an API server on loopback and writes down its answers to testdata/cases.yaml.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("needs -record")
	}
	plane, err := harness.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer plane.Close()
	send := func(method string, key kube.Key, body any) ([]byte, string) {
		reply, refused, err := plane.Ask(t.Context(), method, key, body)
		if err != nil {
			t.Fatal(err)
		}
		return reply, refused
	}

	var out bytes.Buffer
	for _, q := range questions(t) {
		namespace := kube.Namespace.New()
		namespace.SetName(q.namespace)
		key := kube.KeyOf(decode(q.object))
		if key.Namespace != "" {
			send(http.MethodPost, kube.KeyOf(namespace), namespace)
		}
		for _, given := range q.given {
			if _, refused := send(http.MethodPost, kube.KeyOf(decode(given)), given); refused != "" {
				t.Fatalf("%s: %s", q.name, refused)
			}
			settle()
		}
		stored, refused := send(http.MethodPost, key, q.object)
		if q.patch != nil {
			if refused != "" {
				t.Fatalf("%s: %s", q.name, refused)
			}
			stored, refused = send(http.MethodPatch, key, q.patch)
		}
		a := answer{Name: q.name, Refused: uuid.ReplaceAllString(refused, "UID")}
		if refused == "" {
			a.Stored = withoutStorage(stored)
		}
		out.Write(append(must(json.Marshal(a)), '\n'))

		// A class could reach the questions that follow.
		for _, text := range append(q.given, q.object) {
			if key := kube.KeyOf(decode(text)); strings.HasSuffix(key.Kind, "Class") {
				send(http.MethodDelete, key, nil)
				settle()
			}
		}
	}
	minor := plane.Version[:strings.LastIndexByte(plane.Version, '.')]
	if err := os.WriteFile("testdata/answers-"+minor+".jsonl", out.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

// settle lets the caches of the admission plugins catch up.
func settle() { time.Sleep(200 * time.Millisecond) }

// TestRecordApplies writes down what kubectl apply does with testdata/applies.yaml.
func TestRecordApplies(t *testing.T) {
	if !*record {
		t.Skip("needs -record")
	}
	plane, err := harness.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer plane.Close()
	var out bytes.Buffer
	for _, a := range applications(t) {
		kubectl := func(manifest []byte, args ...string) ([]byte, string) {
			reply, refused, err := plane.Kubectl(t.Context(), manifest, append(args, "-f", "-", "-o", "json", "--show-managed-fields")...)
			if err != nil {
				t.Fatal(err)
			}
			return reply, refused
		}
		apply := []string{"apply", "--validate=false"}
		if a.serverSide {
			apply = append(apply, "--server-side")
		}
		steps := [][]string{apply}
		if a.theirs != nil {
			steps = append(steps, []string{"patch", "-p", string(a.theirs)})
		}
		if a.status != nil {
			steps = append(steps, []string{"patch", "--subresource=status", "-p", `{"status": ` + string(a.status) + `}`})
		}
		o := outcome{Name: a.name}
		for _, step := range steps {
			if o.Before, o.Refused = kubectl(a.first, step...); o.Refused != "" {
				t.Fatalf("%s: %s", a.name, o.Refused)
			}
		}
		if o.After, o.Refused = kubectl(a.again, apply...); o.Refused == "" {
			o.After = merge(o.After, []byte(`{"metadata": {"managedFields": null, "annotations": null}}`))
		}
		out.Write(append(must(json.Marshal(o)), '\n'))
	}
	if err := os.WriteFile("testdata/applied.jsonl", out.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}
