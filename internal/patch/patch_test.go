package patch_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/patch"
)

func object(t *testing.T, text string) (o patch.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestStrategic(t *testing.T) {
	const doc = `{containers: [{name: a, image: "1"}, {name: b, image: "2"}], tolerations: [{key: k}], nodeSelector: {p: q}}`
	for _, c := range []struct{ name, patch, key, want string }{
		{"merges by key", `containers: [{name: b, tty: true}]`, "containers", `[{name: a, image: "1"}, {name: b, image: "2", tty: true}]`},
		{"puts new elements first", `containers: [{name: c}]`, "containers", `[{name: c}, {name: a, image: "1"}, {name: b, image: "2"}]`},
		{"deletes an element", `containers: [{name: a, $patch: delete}]`, "containers", `[{name: b, image: "2"}]`},
		{"replaces a list", `containers: [{$patch: replace}, {name: c}]`, "containers", `[{name: c}]`},
		{"reorders", `$setElementOrder/containers: [{name: b}, {name: a}]`, "containers", `[{name: b, image: "2"}, {name: a, image: "1"}]`},
		{"replaces an untagged list", `tolerations: [{key: l}]`, "tolerations", `[{key: l}]`},
		{"merges a map", `nodeSelector: {p: null, r: s}`, "nodeSelector", `{r: s}`},
		{"replaces a map", `nodeSelector: {$patch: replace, r: s}`, "nodeSelector", `{r: s}`},
	} {
		original := object(t, doc)
		got, err := patch.Strategic(original, object(t, c.patch), reflect.TypeFor[corev1.PodSpec]())
		if diff := cmp.Diff(object(t, "v: "+c.want)["v"], got[c.key]); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
		if !reflect.DeepEqual(original, object(t, doc)) {
			t.Errorf("%s: the input was changed", c.name)
		}
	}
	for _, bad := range []string{`containers: [{image: x}]`, `containers: [1]`, `containers: [{name: {}}]`, `$patch: other`} {
		if _, err := patch.Strategic(object(t, doc), object(t, bad), reflect.TypeFor[corev1.PodSpec]()); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestThreeWay(t *testing.T) {
	deployment := reflect.TypeFor[appsv1.Deployment]()
	applied := object(t, `{metadata: {labels: {old: x}, finalizers: [f]}, spec: {template: {spec: {containers: [{name: a, image: "1"}, {name: b}]}}}}`)
	live := object(t, `{metadata: {labels: {old: x, theirs: z}, finalizers: [f, g]}, spec: {replicas: 5, strategy: {type: RollingUpdate, rollingUpdate: {}},
  template: {spec: {containers: [{name: a, image: "1", tty: true}, {name: b}, {name: injected}]}}}}`)
	wanted := object(t, `{metadata: {labels: {}, finalizers: [h]}, spec: {strategy: {type: Recreate}, template: {spec: {containers: [{name: a, image: "2"}]}}}}`)
	want := object(t, `{metadata: {labels: {theirs: z}, finalizers: [h, g]}, spec: {replicas: 5, strategy: {type: Recreate},
  template: {spec: {containers: [{name: a, image: "2", tty: true}, {name: injected}]}}}}`)
	got, err := patch.Strategic(live, patch.ThreeWay(applied, wanted, live, deployment), deployment)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if p := patch.ThreeWay(want, want, want, deployment); len(p) > 0 {
		t.Errorf("applying the same again gave %v", p)
	}
}
