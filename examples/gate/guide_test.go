// Package gate holds the files of docs/gate.md, and the tests that walk it.
package gate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/fixture"
)

func TestMain(m *testing.M) {
	bin := fixture.Must(os.MkdirTemp("", "podfit"))
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "../../cmd/podfit").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	m.Run()
}

// blocks returns the guide's blocks of code in one language.
func blocks(language string) (all []string) {
	guide := string(fixture.Must(os.ReadFile("../../docs/gate.md")))
	for _, match := range regexp.MustCompile("(?s)\n```"+language+"\n(.*?\n)```\n").FindAllStringSubmatch(guide, -1) {
		all = append(all, match[1])
	}
	return all
}

// A repository is a copy of this folder, to run commands in.
type repository struct {
	*testing.T
	dir, scratch string
}

func newRepository(t *testing.T) repository {
	for _, tool := range []string{"bash", "git"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("the guide needs " + tool)
		}
	}
	r := repository{t, t.TempDir(), t.TempDir()}
	if err := os.CopyFS(r.dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r repository) run(script string, env ...string) (output string, status int) {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		r.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (r repository) must(script string) string {
	r.Helper()
	out, status := r.run("set -e\n" + script)
	if status != 0 {
		r.Fatalf("%s\nexit status %d:\n%s", script, status, out)
	}
	return out
}

// walk runs the guide's commands up to the one that starts with until, and holds each to the output shown. A line "…" stands for any lines.
func (r repository) walk(until string) (statuses string) {
	status := 0
	for _, step := range strings.Split("\n"+strings.Join(blocks("console"), ""), "\n$ ")[1:] {
		command, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
		if until != "" && strings.HasPrefix(command, until) {
			break
		}
		var got string
		got, status = r.run(fmt.Sprintf("(exit %d); %s", status, command))
		if !regexp.MustCompile("^(?s)" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", ".*") + "$").MatchString(got) {
			r.Fatalf("$ %s\nThe guide shows\n%s\nbut it prints\n%s", command, shown, got)
		}
		if words := strings.Fields(command); words[0] == "podfit" {
			statuses += fmt.Sprintf("%s:%d ", words[1], status)
		}
	}
	return statuses
}

func TestGuide(t *testing.T) {
	fixture.Equal(t, "the exit statuses", newRepository(t).walk(""), "check:1 check:1 check:2 check:0 diff:1 check:1 ")
}

// TestRecipes runs the recipes' own commands on a harmless change, and then on the guide's bad one.
func TestRecipes(t *testing.T) {
	for forge, files := range map[string][]string{"GitHub": {"podfit.sarif", "podfit.md", "summary", "comment"}, "GitLab": {"podfit.xml", "podfit.md"}} {
		t.Run(forge, func(t *testing.T) {
			r := newRepository(t)
			r.walk("podfit diff")
			t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
			r.must("git init -q; git config user.name test; git config user.email test@example.com; git add .; git commit -qm base")
			for want, change := range []string{"sed -i.bak s/web:1/web:2/ manifests/web.yaml", "cp reports.yaml manifests"} {
				base := strings.TrimSpace(r.must("git rev-parse HEAD"))
				r.must(change + "; git add manifests; git commit -qm change; git clean -qfd")
				out, status := r.pipeline(forge, base)
				fixture.Equal(t, "the job's exit status after "+change+"\n"+out, status, want)
				for _, file := range files {
					text := string(fixture.Must(os.ReadFile(filepath.Join(r.dir, file))))
					if text == "" || strings.Contains(text, "shop/web") != (want == 1) {
						t.Errorf("after %s, %s is:\n%s", change, file, text)
					}
				}
			}
		})
	}
}

// pipeline runs the commands of a forge's recipe, but for the one that installs podfit, and returns the worst exit status.
func (r repository) pipeline(forge, base string) (output string, worst int) {
	var recipe struct {
		Jobs struct {
			Podfit struct{ Steps []struct{ Run, If string } }
		}
		Podfit struct{ Script []string }
	}
	for _, block := range blocks("yaml") {
		if strings.HasPrefix(block, "# ."+strings.ToLower(forge)) {
			if err := yaml.Unmarshal([]byte(block), &recipe); err != nil {
				r.Fatal(err)
			}
		}
	}
	steps := recipe.Jobs.Podfit.Steps
	if forge == "GitLab" { // its lines share a shell
		steps = append(steps, struct{ Run, If string }{Run: strings.Join(recipe.Podfit.Script, "\n")})
	}
	const standIns = "set -eo pipefail; go() { :; }; gh() { cat \"${@: -1}\" >comment; }\n"
	for _, step := range steps {
		if worst == 0 || strings.Contains(step.If, "!cancelled()") {
			out, status := r.run(standIns+step.Run, "GITHUB_STEP_SUMMARY=summary", "CI_MERGE_REQUEST_DIFF_BASE_SHA="+base, "TMPDIR="+r.scratch)
			output, worst = output+out, max(worst, status)
		}
	}
	return output, worst
}
