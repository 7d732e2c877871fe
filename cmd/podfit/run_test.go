package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	const labs = "../../internal/console/testdata/labs/"
	want, err := os.ReadFile(labs + "taints.out")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		stdin string
		args  []string
		want  outcome
	}{
		"a lab":                 {"", []string{"-f", labs + "nodes.yaml", labs + "taints.sh"}, outcome{string(want), "", 0}},
		"the default cluster":   {"kubectl get nodes -o name", nil, outcome{"node/cka-cp1\nnode/cka-worker1\nnode/cka-worker2\n", "", 0}},
		"arguments and status":  {"echo $2; exit $1", []string{"-", "7", "b"}, outcome{"b\n", "", 7}},
		"a namespace":           {"", []string{"-n", "kube-system", "-c", "kubectl get pods"}, outcome{"", "No resources found in kube-system namespace.\n", 0}},
		"input for -c":          {"a\nb\nc\n", []string{"-c", "read x; echo $x$x; tail -1"}, outcome{"aa\nc\n", "", 0}},
		"a manifest for -c":     {"{apiVersion: v1, kind: Namespace, metadata: {name: a}}", []string{"-c", "kubectl apply -f -"}, outcome{"namespace/a created\n", "", 0}},
		"a script from Windows": {"\ufeffcat <<E\r\na\r\nE\r\n", nil, outcome{"a\n", "", 0}},
		"a lesson":              {"podfit solution | sh >/dev/null; podfit check | tail -1", []string{"--lesson", "exam", "--language", "en"}, outcome{"Goal met.\n", "", 0}},
	} {
		if got := podfit(t, c.stdin, append([]string{"run"}, c.args...)...); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRunRefuses(t *testing.T) {
	for args, want := range map[string]string{
		"absent.sh":                 "absent.sh",
		"--lesson absent":           "exam",
		"--lesson exam -f a.yaml":   "brings its own cluster",
		"--lessons --language fr":   "en and es",
		"-f -":                      "cannot hold both",
		"-f testdata/bad.yaml -c :": "bad.yaml:",
	} {
		if got := podfit(t, "", strings.Fields("run "+args)...); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("run %s: got %+v, want %q", args, got, want)
		}
	}
}

func TestRunReadsFilesButWritesNone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("mine", []byte("real\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	got := podfit(t, "cat mine; echo fake > mine; cp mine new; cat new; rm mine; ls", "run")
	files, _ := filepath.Glob("*")
	if data, _ := os.ReadFile("mine"); got.stdout != "real\nfake\nnew\n" || string(data) != "real\n" || len(files) != 1 {
		t.Errorf("got %+v, and on disk %q holding %q", got, files, data)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left on device") }

func TestRunFailsIfItCannotWrite(t *testing.T) {
	for _, args := range [][]string{{"-c", "echo a; true"}, {"-c", "kubectl get nodes; true"}, {"-c", "trap 'echo a' EXIT"}, {"--lessons"}} {
		cmd := newRunCommand()
		cmd.SetArgs(args)
		cmd.SetIn(strings.NewReader(""))
		cmd.SetOut(fullDisk{})
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); err == nil {
			t.Errorf("%q succeeded", args)
		}
	}
}

func TestGuardedTerminal(t *testing.T) {
	var out strings.Builder
	if _, err := (guarded{&out}).Write([]byte("a\tb\n\x1b[31mred\x1b[0m\x1b]0;title\a\r")); err != nil {
		t.Fatal(err)
	}
	if want := "a\tb\n\x1b[31mred\x1b[0m" + `\x1b]0;title\a\r`; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
