package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
)

const (
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n  annotations:\n    note: año\nstatus:\n  allocatable:\n    cpu: 500m\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: app\n"
	nodeJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1","annotations":{"note":"a\u00f1o"}},"status":{"allocatable":{"cpu":"500m"}}}`
	podJSON  = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"spec":{"containers":[{"name":"app"}]}}`
	bothYAML = nodeYAML + "---\n" + podYAML
)

func asItem(document, indent string) string {
	return indent + "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  "+indent) + "\n"
}

func encoded(e encoding.Encoding, s string) string {
	out, _ := e.NewEncoder().String(s)
	return out
}

var savedForms = map[string]string{
	"documents":            bothYAML,
	"empty documents":      "---\n---\n# none\n---\n" + nodeYAML + "--- # next\n{}\n---\nnull\n---\n" + podYAML + "---\n",
	"end markers":          "%YAML 1.2\n---\n" + nodeYAML + "...\n---\n" + podYAML + "...",
	"no final newline":     strings.TrimSpace(bothYAML),
	"indented":             "  " + strings.ReplaceAll(nodeYAML, "\n", "\n  ") + "\n---\n" + podYAML,
	"comments":             strings.ReplaceAll(bothYAML, "\n", " # a: b\n# c\n"),
	"Latin-1 comment":      "# a\xf1o\n" + nodeYAML + "# \xe9\n---\n" + podYAML,
	"CRLF":                 strings.ReplaceAll(bothYAML, "\n", "\r\n"),
	"CR":                   strings.ReplaceAll(bothYAML, "\n", "\r"),
	"BOM":                  "\ufeff" + bothYAML,
	"joined files":         "\ufeff---\n" + nodeYAML + "\ufeff---\n" + podYAML,
	"UTF-16":               encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(bothYAML, "\n", "\r\n")),
	"UTF-16 big-endian":    encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nodeJSON+podJSON),
	"UTF-16 without a BOM": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), bothYAML),
	"UTF-32":               encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), bothYAML),
	"List":                 "apiVersion: v1\nitems:\n" + asItem(nodeYAML, "") + asItem(podYAML, "") + "kind: List\n",
	"empty lists":          "apiVersion: v1\nkind: List\nitems: []\n---\nkind: PodList\nitems:\n---\n" + bothYAML,
	"nested List":          `{"kind":"List","items":[{"kind":"List","items":[` + nodeJSON + `]},` + podJSON + `]}`,
	"PodList":              nodeJSON + `{"items":[{"metadata":{"name":"web"},"spec":{"containers":[{"name":"app"}]}}],"kind":"PodList","apiVersion":"v1"}`,
	"concatenated JSON":    nodeJSON + "\n" + podJSON + "\n",
	"JSON array":           "[" + nodeJSON + ",\n\t" + podJSON + "]",
	"JSON among YAML":      "# nodes\n" + nodeJSON + "\n---\n" + podYAML,
	"marker after JSON":    nodeJSON + "---\n" + podYAML,
	"JSON after a marker":  nodeYAML + "--- " + podJSON,
	"trailing comma":       nodeJSON + "\n---\n" + strings.Replace(podJSON, `"app"`, `"app",`, 1),
	"flow style":           nodeYAML + "---\n{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app}]}}",
	"number as quantity":   strings.Replace(bothYAML, "500m", "0.5", 1),
	"anchors and merges": nodeYAML + "---\nx-base: &base {apiVersion: v1, kind: Node}\n<<: *base\nkind: Pod\n" +
		"metadata: {name: web}\nx-c: &c {name: app}\nspec: {containers: [*c]}\n",
}

func TestSavedFormsGiveTheSameObjects(t *testing.T) {
	want := []runtime.Object{
		&corev1.Node{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
			ObjectMeta: metav1.ObjectMeta{Name: "n1", Annotations: map[string]string{"note": "año"}},
			Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("500m")}},
		},
		&corev1.Pod{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
		},
	}
	for name, input := range savedForms {
		t.Run(name, func(t *testing.T) {
			for _, in := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
				file, err := Reader{}.Read("f", in)
				if err != nil || len(file.Warnings) > 0 {
					t.Fatalf("error %v, warnings %v", err, file.Warnings)
				}
				if diff := cmp.Diff(want, file.values()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

var badInputs = map[string]struct{ input, want string }{
	"tab":              {podYAML + "\timage: x\n", "f:8: invalid YAML: found a tab character that violates indentation; the line is indented with a tab"},
	"indentation":      {podYAML + "    image: x\n    ports: []\n   args: []\n", "f:10: invalid YAML: did not find expected key; the line is not indented"},
	"later document":   {nodeYAML + "---\n" + podYAML + "    image: a: b\n", "f:18: invalid YAML: mapping values are not allowed"},
	"open quote":       {podYAML + "    image: \"x\n    args: []\n", "f:8: invalid YAML: found unexpected end of stream; a quote is not closed"},
	"text after end":   {" kind: Pod\napiVersion: v1\n", "f:2: invalid YAML: text after the end of the document"},
	"template":         {podYAML + "    image: {{ .Values.image }}\n", `f:8:13: "{{" starts a template`},
	"template line":    {podYAML + "{{- if .Values.x }}\n", `"{{" starts a template`},
	"unknown anchor":   {podYAML + "    image: *img\n", "f:8: invalid YAML: unknown anchor 'img'"},
	"missing marker":   {nodeYAML + podYAML, `f:11:1: a second "kind" in one document: is a "---" missing above?`},
	"int or string":    {podYAML + "    livenessProbe: {tcpSocket: {port: [1]}}\n", "a list is not valid here: cannot unmarshal array"},
	"boolean":          {podYAML + "  tolerations:\n  - value: true\n", `f:9:12: Pod default/web: spec.tolerations[0].value: expected a string, but true without quotes is a boolean; write "true"`},
	"number":           {podYAML + "  nodeSelector: {v: 1.10}\n", `spec.nodeSelector[v]: expected a string, but 1.10 without quotes is a number; write "1.10"`},
	"quoted number":    {podYAML + "  priority: \"5\"\n", `spec.priority: expected a number, but "5" in quotes is a string; write 5`},
	"overflow":         {podYAML + "  priority: 3000000000\n", "spec.priority: expected a whole number that fits in 32 bits, found 3000000000"},
	"missing dash":     {podYAML + "  tolerations:\n    key: a\n", `spec.tolerations: expected a list, found a mapping; start each item with "- "`},
	"huge exponent":    {podYAML + "  overhead: {cpu: 1e-999999999x, memory: \"1e-999999999\"}\n", `spec.overhead[memory]: the quantity "1e-999999999" is out of range`},
	"past 64 bits":     {podYAML + "  overhead: {memory: 9223372036854775808}\n", `f:8:22: Pod default/web: spec.overhead[memory]: the quantity "9223372036854775808" is out of range`},
	"exported cpu":     {"apiVersion: v1\nkind: ResourceQuota\nmetadata: {uid: u, creationTimestamp: 2025-01-01T00:00:00Z}\nspec: {hard: {limits.cpu: 10P}}", "counted in millicores"},
	"time":             {podYAML + "status: {startTime: today}\n", `status.startTime: expected a time like`},
	"no kind":          {"apiVersion: v1\nKind: Pod\n", `f:1:1: kind is not set; is "Kind" a misspelling of it?`},
	"no apiVersion":    {"kind: Deployment\n", "apiVersion is not set; write apps/v1"},
	"retired version":  {"apiVersion: extensions/v1beta1\nkind: Deployment\n", `f:1:13: Deployment: apiVersion: Deployment is not served as "extensions/v1beta1"; write apps/v1`},
	"misspelt kind":    {"apiVersion: apps/v1\nkind: Deploymnet\n", `apps/v1 has no kind "Deploymnet"; did you mean Deployment?`},
	"misspelt list":    {"apiVersion: v1\nkind: nodelist\nitems: [{metadata: {name: a}}]\n", "f:3:9: a: kind is not set"},
	"lookalike kind":   {"apiVersion: v1\nkind: Ｐｏｄ\n", `"\uff30\uff4f\uff44" is not a kind`},
	"code fence":       {podYAML + "```\n", "remove this Markdown code fence"},
	"no-break space":   {"kind:\u00a0Pod\napiVersion: v1\n", "no-break space"},
	"C comment":        {"// pods\n" + podJSON, `f:1: "//" starts no comment`},
	"a table":          {"NAME READY\nweb 1/1\n", `f:1:1: expected a Kubernetes object, found a string`},
	"broken JSON":      {"{\n  \"kind\": \"Pod\"\n  \"a\": 1\n}", `f:3:3: invalid JSON: expected ',' or '}', found '"'`},
	"JSON cut short":   {podJSON[:40], "was the file cut short?"},
	"gzip":             {"\x1f\x8b\x08\x00", "f: the input is compressed"},
	"binary":           {"\x7fELF\x02\x01\x01\x00", "is this a text file?"},
	"control in name":  {`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a\u001b[2J"},"spec":1}`, `Pod default/a\x1b[2J: spec: expected a mapping, found 1`},
	"deep JSON":        {strings.Repeat("[", 600) + strings.Repeat("]", 600), "nested deeper than the limit of 500"},
	"deep YAML":        {"a: " + strings.Repeat("[", 20_000), "nested deeper than the limit of 500"},
	"deep blocks":      {strings.Repeat("- ", 600) + "a\n", "nested deeper than the limit of 500"},
	"alias of itself":  {"a: &a [*a]\n", "alias *a contains itself"},
	"merge of itself":  {"a: &a {<<: *a}\n", "alias *a contains itself"},
	"billion laughs":   {laughs("[*a%d, *a%[1]d, *a%[1]d, *a%[1]d]"), "aliases expand beyond the limit"},
	"billion merges":   {laughs("{<<: [*a%d, *a%[1]d, *a%[1]d, *a%[1]d]}"), "aliases expand beyond the limit"},
	"merges in values": {laughs("{a: {<<: *a%d}, b: {<<: *a%[1]d}, c: {<<: *a%[1]d}}"), "aliases expand beyond the limit"},
}

func laughs(format string) string {
	s := "a0: &a0 {k: v}\n"
	for i := range 30 {
		s += fmt.Sprintf("a%d: &a%[1]d %s\n", i+1, fmt.Sprintf(format, i))
	}
	return s
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for name, c := range badInputs {
		t.Run(name, func(t *testing.T) {
			if _, err := (Reader{}).Read("f", strings.NewReader(c.input)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got  %v\nwant %s", err, c.want)
			}
		})
	}
}

func TestAllErrorsAreListedAndGoodObjectsKept(t *testing.T) {
	input := podYAML + "  priority: x\n  hostNetwork: 1\n---\na: [\n---\n" + nodeYAML
	file, err := Reader{}.Read("f", strings.NewReader(input))
	problems, _ := errors.AsType[Problems](err)
	var lines []int
	for _, p := range problems {
		lines = append(lines, p.Line)
	}
	if !cmp.Equal(lines, []int{8, 9, 11}) || len(file.Objects) != 1 {
		t.Errorf("%d objects, errors:\n%v", len(file.Objects), err)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) {
	n := 0
	for n+len(e) <= len(p) {
		n += copy(p[n:], e)
	}
	return max(n, copy(p, e)), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, c := range []struct{ start, repeat, want string }{
		{"", "y\n", "larger than the limit of 16 MiB"},
		{"", "\x00", "larger than the limit of 16 MiB"},
		{`{"items":[{"a":"`, "x", "larger than the limit of 16 MiB"},
		{"items:\n- a: ", "x", "larger than the limit of 16 MiB"},
		{"", "a\n---\n", "reading stopped after 10000 errors"},
	} {
		_, err := Reader{}.Read("f", io.MultiReader(strings.NewReader(c.start), endless(c.repeat)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q then %q: want %s", c.start, c.repeat, c.want)
		}
	}
}

func TestReadErrorIsNotTakenForTheEnd(t *testing.T) {
	in := io.MultiReader(strings.NewReader(podYAML), iotest.ErrReader(errors.New("disk on fire")))
	if file, err := (Reader{}).Read("f", in); err == nil || !strings.Contains(err.Error(), "disk on fire") || len(file.Objects) > 0 {
		t.Errorf("got %d objects and %v", len(file.Objects), err)
	}
}

func TestWarnings(t *testing.T) {
	const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\nspec:\n"
	for input, want := range map[string]string{
		podYAML + "    tolerations: []\n": "spec.containers[0].tolerations: unknown field, ignored; it belongs under spec",
		podYAML + "  nodeselector: {}\n":  `spec.nodeselector: unknown field, ignored; did you mean "nodeSelector"?`,
		podYAML + "  toleration: []\n":    `spec.toleration: unknown field, ignored; did you mean "tolerations"?`,
		podYAML + "  nodeAffinity: {}\n":  "spec.nodeAffinity: unknown field, ignored; it belongs under spec.affinity",
		podYAML + "    requests: {}\n":    "spec.containers[0].requests: unknown field, ignored; it belongs under spec.containers[0].resources",
		podYAML + "    podAffinity: {}\n": "spec.containers[0].podAffinity: unknown field, ignored; it belongs under spec.affinity",
		"apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nspec: {template: {spec: {containers: []}}}": ": this kind is not known, so the pods of its template are not counted",
		podYAML + "  frobnicate: 1\n":                  "spec.frobnicate: unknown field, ignored",
		podYAML + "    name: again\n":                  "spec.containers[0].name: written more than once; the last one counts",
		podYAML + "  nodeSelector: {a: b, a: c}\n":     "spec.nodeSelector[a]: written more than once; the last one counts",
		deployment + "  tolerations: []\n":             "spec.tolerations: unknown field, ignored; it belongs under spec.template.spec",
		deployment + "  template: {replicas: 2}\n":     "spec.template.replicas: unknown field, ignored; it belongs under spec",
		podYAML + "  nodeSelector: {<<: {a: b}, a: c}": "",
		"apiVersion: v1\nkind: Pod\nmetadata: {uid: u, creationTimestamp: 2025-01-01T00:00:00Z}\nspec: {fromTheFuture: 1}": "",
	} {
		file, err := Reader{}.Read("f", strings.NewReader(input))
		got := ""
		for _, w := range file.Warnings {
			got += w.Field + ": " + w.Message
		}
		if err != nil || got != want {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", input, got, err, want)
		}
	}
}

func TestForeignKindsAreCounted(t *testing.T) {
	file, err := Reader{}.Read("f", strings.NewReader(`
{"apiVersion":"v1","kind":"ConfigMap"} {"apiVersion":"v1","kind":"ConfigMap"} {"apiVersion":"v1","kind":"Event"}
{"apiVersion":"serving.knative.dev/v1","kind":"Service","spec":1} {"apiVersion":"a.b/v1","kind":"AllowList"}`))
	if want := map[string]int{"ConfigMap": 2, "Event": 1, "Service": 1, "AllowList": 1}; err != nil || !cmp.Equal(file.Skipped, want) {
		t.Errorf("skipped %v, error %v", file.Skipped, err)
	}
}

func TestBudgetStatusOfZerosIsToldFromNone(t *testing.T) {
	for status, want := range map[string]bool{"": false, "status: {}": false, "status: {disruptionsAllowed: 0}": true} {
		objects, err := Parse("apiVersion: policy/v1\nkind: PodDisruptionBudget\n" + status)
		if err != nil || (objects[0].(*policyv1.PodDisruptionBudget).Status.Conditions != nil) != want {
			t.Errorf("%q: given should be %v (error %v)", status, want, err)
		}
	}
}

func TestLocate(t *testing.T) {
	file, err := Reader{}.Read("f", strings.NewReader(nodeYAML+"---\n"+podYAML+"  - name: side\n  nodeSelector:\n    a.io/b: c\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"": "f:11:1", "nothing": "f:11:1", "metadata.name": "f:14:3", "spec.containers[1]": "f:18:5",
		"spec.containers[1].image": "f:18:5", "spec.containers[7]": "f:16:3", "spec.nodeSelector[a.io/b]": "f:20:5",
	} {
		if got := file.Objects[1].Locate(path).String(); got != want {
			t.Errorf("Locate(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestLoadWalksFolders(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"b/pod.JSON": podJSON, "a.yml": nodeYAML, "README.md": "?", ".git/x.yaml": "?", ".x.yaml": "?", "empty/x": ""} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	objects, err := Load(dir)
	if err != nil || len(objects) != 2 || kube.KindOf(objects[0]) != kube.Node {
		t.Errorf("got %v, %v", objects, err)
	}
	_, err = Load(filepath.Join(dir, "empty"), filepath.Join(dir, "absent"))
	if problems, _ := errors.AsType[Problems](err); len(problems) != 2 {
		t.Errorf("want two errors, got %v", err)
	}
}

// TestEveryFieldDecodesAsInKubernetes fills every field of every kind at random, and compares with the standard decoder.
func TestEveryFieldDecodesAsInKubernetes(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 1).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(1e6), resource.DecimalSI)
		},
		func(f *metav1.FieldsV1, _ randfill.Continue) {
			_ = f.UnmarshalJSON([]byte(`{"f:a":{"b":[1,true,null]}}`))
		},
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(raw *runtime.RawExtension, _ randfill.Continue) { raw.Raw = []byte(`{"a":[1,true,null],"b":"c"}`) },
	)
	for _, kind := range kube.InputKinds() {
		for range 5 {
			original, want := kind.New(), kind.New()
			filler.Fill(original)
			asJSON, err := json.Marshal(original)
			asJSON = []byte(strings.NewReplacer("\u00a0", "_", "\u00ad", "_").Replace(string(asJSON))) // YAML's keys may not hold these
			asYAML, yamlErr := sigsyaml.JSONToYAML(asJSON)
			if err := errors.Join(err, yamlErr, json.Unmarshal(asJSON, want)); err != nil {
				t.Fatal(err)
			}
			for _, input := range [][]byte{asJSON, asYAML} {
				got, err := Parse(string(input))
				if err != nil {
					t.Fatal(err)
				}
				if again, _ := json.Marshal(got[0]); string(again) != string(asJSON) {
					t.Fatalf("%s: %s", kind.Name, cmp.Diff(want, got[0]))
				}
			}
		}
	}
	for goType, p := range plans {
		if goType.Kind() == reflect.Struct && len(p.names) > 64 {
			t.Errorf("%s has more fields than decodeStruct can track", goType)
		}
	}
}
