package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// longList returns a list that is too long to be parsed whole.
func longList(head, item, separator, tail string) (text string, items int) {
	var b strings.Builder
	b.WriteString(head)
	padding := strings.Repeat("x", 2000)
	for ; b.Len() < wholeBytes+3*batchBytes; items++ {
		if items > 0 {
			b.WriteString(separator)
		}
		fmt.Fprintf(&b, item, items, padding)
	}
	return b.String() + tail, items
}

const (
	typedJSONItem = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p%d"},"spec":{"hostname":"%s\\\"]}"}}`
	bareJSONItem  = `{"metadata":{"name":"p%d"},"spec":{"hostname":"%s"}}`
	bareYAMLItem  = "- metadata:\n    name: p%d\n  spec:\n    hostname: |\n      - %s\n"
	typedYAMLItem = bareYAMLItem + "  apiVersion: v1\n  kind: Pod\n"
)

func TestLongLists(t *testing.T) {
	for name, form := range map[string][4]string{
		"JSON":            {"{\n\"apiVersion\": \"v1\",\n\"items\": [\n", typedJSONItem, ",\n", "\n],\"kind\":\"List\"}"},
		"JSON array":      {"[", typedJSONItem, ",\n", "]"},
		"JSON kind first": {`{"kind":"PodList","apiVersion":"v1","metadata":{"a":[1]},"items":[`, bareJSONItem, "\n,", "]}"},
		"JSON kind last":  {`{"apiVersion":"v1","items":[`, bareJSONItem, ",\n", `],"kind":"PodList"}`},
		"YAML":            {"apiVersion: v1\nitems:\n", typedYAMLItem, "", "kind: List\nmetadata:\n  resourceVersion: \"\"\n"},
		"YAML indented":   {"kind: List\nitems:\n\n  # pods\n", "  " + strings.ReplaceAll(typedYAMLItem, "\n", "\n  "), "\n# next\n", "\n"},
		"YAML kind first": {"apiVersion: v1\nkind: PodList\nitems:\n", bareYAMLItem, "", ""},
		"YAML kind last":  {"apiVersion: v1\nitems:\n", bareYAMLItem, "", "kind: PodList\n"},
		"YAML sequence":   {"", typedYAMLItem, "", ""},
		"anchor in item":  {"kind: List\nitems:\n- &a {apiVersion: v1, kind: ConfigMap}\n", bareYAMLItem + "  <<: *a\n  kind: Pod\n", "", ""},
		"anchor in head":  {"x: &a {apiVersion: v1, kind: Pod}\nkind: List\nitems:\n", bareYAMLItem + "  <<: *a\n", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			input, items := longList(form[0], form[1], form[2], form[3])
			input += "\n---\n" + strings.Replace(podYAML, "web", fmt.Sprint("p", items), 1)
			file, err := Reader{}.Read("f", strings.NewReader(input))
			if err != nil || len(file.Objects) != items+1 {
				t.Fatalf("got %d of %d objects, error %.500v", len(file.Objects), items+1, err)
			}
			lines := strings.Split(input, "\n")
			for i, o := range file.Objects {
				name, at := o.Value.(*corev1.Pod).Name, o.Locate("metadata.name")
				if rest := lines[at.Line-1][at.Column-1:]; name != fmt.Sprint("p", i) || !strings.HasPrefix(strings.ReplaceAll(rest, `"`, ""), "name:") || !strings.Contains(rest, name) {
					t.Fatalf("object %d is %s, at %s: %.40s", i, name, at, rest)
				}
			}
		})
	}
}

func TestFaultsInLongLists(t *testing.T) {
	asJSON, jsonItems := longList(`{"kind":"List","items":[`, typedJSONItem, ",\n", "")
	asYAML, _ := longList("kind: List\nitems:\n", typedYAMLItem, "", "")
	after := strings.Count(asYAML, "\n") + 1
	for _, c := range []struct{ input, want string }{
		{asJSON, fmt.Sprintf("f:%d: %s", jsonItems, cutShort)},
		{asJSON + "]", cutShort},
		{asJSON + "\n{}]}", fmt.Sprintf("f:%d:1: invalid JSON: expected ',' or ']'", jsonItems+1)},
		{asJSON + ",\n{\"a\" 1}]}", fmt.Sprintf("f:%d:6: invalid JSON: expected ':'", jsonItems+1)},
		{asJSON + "],\n\"a\" 1}", fmt.Sprintf("f:%d:5: invalid JSON: expected ':'", jsonItems+1)},
		{asYAML + "- a: b: c\n", fmt.Sprintf("f:%d: invalid YAML", after)},
		{asYAML + "a: b: c\n", fmt.Sprintf("f:%d: invalid YAML", after)},
		{asYAML + "- metadata: {}\n", fmt.Sprintf("f:%d:3: kind is not set", after)},
		{asYAML + "- *nothing\n", fmt.Sprintf("f:%d: invalid YAML: unknown anchor", after)},
	} {
		if _, err := (Reader{}).Read("f", strings.NewReader(c.input)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("ending in %q:\ngot  %v\nwant %s", c.input[len(c.input)-12:], err, c.want)
		}
	}
}

func TestTrimKeepsWhatBearsOnPlacement(t *testing.T) {
	long := strings.Repeat("x", 300)
	pod := func(identity, node string, bulk ...any) string {
		return fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: p, `+identity+`, annotations: {short: kept, %s}, %s}
spec:
  nodeName: "`+node+`"
  containers: [{name: c, image: i, ports: [{hostPort: 80}], resources: {requests: {cpu: 1}}, %s}]
  volumes: [%s {name: data, persistentVolumeClaim: {claimName: c}}]
status:
  containerStatuses: [{name: c, allocatedResources: {cpu: 2}, %s}]
`, bulk...)
	}
	const exported = "uid: u, creationTimestamp: 2025-01-01T00:00:00Z"
	bulk := []any{"long: " + long, "managedFields: [{manager: m}]", "env: [{name: A}]", "{name: token, projected: {}},", "lastState: {running: {}}"}
	for name, c := range map[string]struct{ input, want string }{
		"bound":   {pod(exported, "n1", bulk...), pod(exported, "n1", "", "", "", "", "")},
		"unbound": {pod(exported, "", bulk...), pod(exported, "", bulk[0], "", bulk[2], bulk[3], bulk[4])},
		"written": {pod("uid: u", "n1", bulk...), pod("uid: u", "n1", bulk...)},
	} {
		// Twice, so that the second takes its maps from the first.
		file, err := Reader{Trim: true}.Read("f", strings.NewReader(asItem(c.input, "")+asItem(c.input, "")))
		want, wantErr := Parse(c.want + "---" + c.want)
		if err != nil || wantErr != nil {
			t.Fatal(err, wantErr)
		}
		if diff := cmp.Diff(want, file.values()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
