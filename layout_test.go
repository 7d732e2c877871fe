package podfit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/podfit/podfit/"

// goList returns one line for each package that the arguments name or depend on.
func goList(t *testing.T, format string, packages ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list", "-deps", "-f", format}, packages...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", packages, err)
	}
	return strings.Fields(string(out))
}

// floors has every package, from the ground up, as docs/architecture.md draws them.
var floors = [][]string{
	{"internal/kube", "internal/kube/words", "internal/patch"},
	{"affinity", "taints", "priority"},
	below("claims"),
	below("allocator", "cow", "haste", "choice", "defaults", "nodes", "volumes", "workload", "reference", "intree"),
	below("index", "quota", "validate", "custom"),
	below("store", "rank", "operators", "policy"),
	below("room"),
	{"schedule"},
	{"schedule/config", "schedule/devices", "schedule/internal/pools"},
	{"schedule/manifest", "schedule/admit"},
	{"schedule/sim"},
	{"schedule/load", "schedule/internal/acts"},
	{"schedule/advise"},
	{"schedule/schedtest"},
	{"internal/report", "internal/live", "internal/lessons", "internal/harness", "internal/benchload", "internal/fixture", "internal/oracle"},
	{"internal/harness/story"},
	console("vfs", "printers"),
	console("shell", "describe"),
	console("tools", "kubectl"),
	{"internal/console"},
	{"wasm/internal/kept"},
	{"wasm/internal/playground"},
	{"wasm/internal/bridge"},
	{"cmd/podfit", "wasm", "internal/harness/cmd/benchvs", "internal/harness/cmd/conformance", "internal/harness/cmd/stories", "internal/harness/cmd/plans", "internal/harness/cmd/firstfit"},
	{"examples/consolidator", "examples/gang", "examples/gate", "examples/lessons", "examples/proptest", "examples/quickstart", "examples/sre"},
}

func below(names ...string) []string   { return prefixed("schedule/internal/", names) }
func console(names ...string) []string { return prefixed("internal/console/", names) }

func prefixed(prefix string, names []string) []string {
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

// imports returns the module's packages, those that only build for the browser included, and which of them each imports.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	for _, platform := range [][]string{nil, {"GOOS=js", "GOARCH=wasm"}} {
		list := exec.Command("go", "list", "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
		list.Env = append(os.Environ(), platform...)
		out, err := list.Output()
		if err != nil {
			t.Fatalf("go list: %v", err)
		}
		for line := range strings.Lines(string(out)) {
			var own []string
			for _, path := range strings.Fields(line) {
				if name, ok := strings.CutPrefix(path, module); ok && !strings.Contains(name, "node_modules") {
					own = append(own, name)
				}
			}
			if len(own) > 0 {
				all[own[0]] = append(all[own[0]], own[1:]...)
			}
		}
	}
	return all
}

func TestEveryImportRunsDown(t *testing.T) {
	floorOf := func(pkg string) int {
		return slices.IndexFunc(floors, func(floor []string) bool { return slices.Contains(floor, pkg) })
	}
	all := imports(t)
	for _, pkg := range slices.Concat(floors...) {
		if _, exists := all[pkg]; !exists {
			t.Errorf("%s has a floor, but is no package", pkg)
		}
	}
	for pkg, deps := range all {
		if floorOf(pkg) < 0 {
			t.Errorf("%s has no floor", pkg)
			continue
		}
		for _, dep := range deps {
			if floorOf(dep) >= floorOf(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, dep)
			}
		}
	}
	if deps := all["schedule/internal/reference"]; len(deps) > 0 {
		t.Errorf("the reference scheduler shares code with the engine: %v", deps)
	}
}

func TestCoreLinksOnlyTheAPIModules(t *testing.T) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"
	allowed := goList(t, format, "k8s.io/api/core/v1", "k8s.io/apimachinery/pkg/apis/meta/v1/validation")
	for _, linked := range goList(t, format, "./schedule", "./affinity", "./taints", "./priority") {
		if !slices.Contains(allowed, linked) {
			t.Errorf("the core links %s, which the API modules do not bring", linked)
		}
	}
}

func TestOnlySchedtestLinksTestLibraries(t *testing.T) {
	for _, dep := range goList(t, "{{.ImportPath}}", "./schedule/advise") {
		if strings.Contains(dep, "gopter") || strings.Contains(dep, "go-cmp") {
			t.Errorf("the library below schedtest links %s", dep)
		}
	}
	for _, dep := range goList(t, "{{.ImportPath}}", "./cmd/podfit") {
		if strings.HasPrefix(dep, "k8s.io/kubernetes") {
			t.Errorf("the command links %s", dep)
		}
	}
}

func TestTheGuidesFirstProgramRuns(t *testing.T) {
	guide, err := os.ReadFile("docs/library.md")
	if err != nil {
		t.Fatal(err)
	}
	_, program, _ := strings.Cut(string(guide), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	_, want, _ := strings.Cut(program, "// prints: ")
	want, _, _ = strings.Cut(want, "\n")
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "run", path).CombinedOutput(); err != nil || want == "" || string(out) != want+"\n" {
		t.Errorf("it prints %q, and promises %q: %v", out, want, err)
	}
}

func TestExamplesUseOnlyThePublicAPI(t *testing.T) {
	for name, imported := range imports(t) {
		isExample := name == "examples/consolidator" || name == "examples/gang" || name == "examples/quickstart"
		if isExample && slices.ContainsFunc(imported, func(path string) bool { return strings.Contains(path, "internal/") }) {
			t.Errorf("%s imports %v", name, imported)
		}
	}
}
