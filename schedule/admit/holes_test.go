package admit_test

import (
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
)

// withHoles yields once for each field within a JSON value, while that field is removed.
func withHoles(value any) iter.Seq[string] {
	return func(yield func(string) bool) {
		switch v := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				child := v[key]
				delete(v, key)
				more := yield(key)
				if v[key] = child; !more {
					return
				}
				withHoles(child)(func(path string) bool { return yield(key + "." + path) })
			}
		case []any:
			for _, child := range v {
				withHoles(child)(yield)
			}
		}
	}
}

// An exported object is never validated, so any field of it may be missing, as may any of a written one.
func TestAnyFieldMayBeMissing(t *testing.T) {
	fullest := map[string][]byte{}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/answers-1.34.jsonl")))) {
		var a answer
		if err := json.Unmarshal([]byte(line), &a); err != nil {
			t.Fatal(err)
		}
		if a.Stored == nil {
			continue
		}
		if kind := kube.KindOf(decode(a.Stored)).Name; len(a.Stored) > len(fullest[kind]) {
			fullest[kind] = a.Stored
		}
	}
	asExported := func(obj kube.Object) kube.Object {
		obj = obj.DeepCopyObject().(kube.Object)
		obj.SetUID("u")
		obj.SetCreationTimestamp(metav1.Unix(1, 0))
		return obj
	}
	others := input(node("n1", ""), `kind: Pod, metadata: {name: bystander}, spec: {APP}`)

	for kind, text := range fullest {
		whole := decode(text)
		var fields map[string]any
		if err := json.Unmarshal(text, &fields); err != nil {
			t.Fatal(err)
		}
		for path := range withHoles(fields) {
			holed := kube.KindNamed(kind).New()
			if err := json.Unmarshal(must(json.Marshal(fields)), holed); err != nil {
				t.Fatal(err)
			}
			for _, pair := range [][2]kube.Object{{asExported(holed), whole}, {asExported(whole), holed}} {
				if _, err := all(t, slices.Concat(others, []runtime.Object{pair[0], pair[1]})); err != nil && !errors.As(err, new(admit.Problems)) {
					t.Errorf("%s without %s: All gave a %T", kind, path, err)
				}
				if _, err := (admit.Admitter{}).With(pair[0]).Update(pair[0], pair[1]); err != nil && !apierrors.IsInvalid(err) {
					t.Errorf("%s without %s: Update gave %v", kind, path, err)
				}
			}
		}
	}
}

func TestAClaimTemplateBesideAnotherSourceIsChecked(t *testing.T) {
	_, err := all(t, input(node("n1", ""), `kind: Pod, metadata: {name: x}, spec: {APP, volumes: [{name: v, hostPath: {path: /a},
		ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]}`))
	if !errors.As(err, new(admit.Problems)) || !strings.Contains(err.Error(), "volumeClaimTemplate.spec.resources") {
		t.Errorf("All gave %v, want the missing size", err)
	}
}
