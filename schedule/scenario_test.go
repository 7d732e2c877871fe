package schedule_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/manifest"
)

var update = flag.Bool("update", false, "rewrite the answers in "+scenarios)

// scenarios has a story for each rule. Its README describes their form.
const scenarios = "testdata/scenarios"

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	question = regexp.MustCompile(`^> explain (\S+)(?: in (\S+))?\n`)
)

func TestScenarios(t *testing.T) {
	for _, path := range fixture.Must(filepath.Glob(scenarios + "/*.md")) {
		name := strings.TrimSuffix(filepath.Base(path), ".md")
		if name == "README" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			story := string(fixture.Must(os.ReadFile(path)))
			retold, _ := tell(t, story)
			if *update {
				if err := os.WriteFile(path, []byte(retold), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if found := difference(path, story, retold); found != "" {
				t.Errorf("%s\nIf the new answers are right, run with -update and mend the prose.", found)
			}
		})
	}
}

func TestEveryPluginDecidesInItsScenario(t *testing.T) {
	// decides reports whether the plugin's story has an answer with two nodes that differ in what opinion returns.
	decides := func(plugin string, opinion func(schedule.Verdict) any) bool {
		story, err := os.ReadFile(filepath.Join(scenarios, plugin+".md"))
		if err != nil {
			t.Fatalf("%s has no scenario: %v", plugin, err)
		}
		_, decisions := tell(t, string(story))
		return slices.ContainsFunc(decisions, func(d *schedule.Decision) bool {
			opinions := map[any]bool{}
			for _, verdict := range d.Nodes {
				opinions[opinion(verdict)] = true
			}
			delete(opinions, nil)
			return len(opinions) > 1
		})
	}
	profile := schedule.DefaultProfile()
	for _, p := range profile.Predicates {
		refuses := func(v schedule.Verdict) any {
			return slices.ContainsFunc(v.Reasons, func(r schedule.Reason) bool { return r.Predicate == p.Name() })
		}
		if !decides(p.Name(), refuses) {
			t.Errorf("in its scenario, %s never passes one node and refuses another", p.Name())
		}
	}
	for _, w := range profile.Scorers {
		score := func(v schedule.Verdict) any {
			if !v.Feasible {
				return nil
			}
			return v.Scores[w.Scorer.Name()]
		}
		if !decides(w.Scorer.Name(), score) {
			t.Errorf("in its scenario, %s never rates one node above another", w.Scorer.Name())
		}
	}
}

// tell returns the story with the engine's answer under each question, and the decisions behind them.
func tell(t *testing.T, story string) (retold string, decisions []*schedule.Decision) {
	var input objects
	retold = fenced.ReplaceAllStringFunc(story, func(block string) string {
		m := fenced.FindStringSubmatch(block)
		if m[1] == "yaml" {
			input = append(input, fixture.Must(manifest.Parse(m[2]))...)
			return block
		}
		q := question.FindStringSubmatch(m[2])
		if q == nil {
			t.Fatalf("neither manifests nor a question:\n%s", block)
		}
		d := ask(t, input, q[1], cmp.Or(q[2], "1.34"))
		decisions = append(decisions, d)
		return "```" + m[1] + "\n" + q[0] + wordDecision(d) + "```"
	})
	if decisions == nil {
		t.Error("the story asks no question")
	}
	return retold, decisions
}

// ask explains one pod of the input, and holds the answer against the reference scheduler's.
func ask(t *testing.T, input objects, name, version string) *schedule.Decision {
	admitted, err := admit.All(fixture.Must(schedule.ParseVersion(version)), input...)
	if err != nil {
		t.Fatal(err)
	}
	c := clusterAt(version, admitted.Objects...)
	p := c.Pod(corev1.NamespaceDefault, name)
	if p == nil {
		t.Fatalf("there is no pod %s", name)
	}
	c.Remove(p) // or one that names its node would be in its own way
	world := reference.NewCluster(version, admitted.Objects...)
	world.Remove(p)
	if found := disagreement(c, world, variant{}, []*corev1.Pod{p}); found != "" {
		t.Error(found)
	}
	return explain(c, p)
}

func wordDecision(d *schedule.Decision) string {
	var b strings.Builder
	b.WriteString(string(d.Outcome))
	if d.Placed() {
		b.WriteString(" on " + strings.Join(d.Tied(), " or "))
	}
	if d.Victims != nil {
		b.WriteString(", evicting " + strings.Join(names(d.Victims), " and "))
	}
	b.WriteString("\n")
	if d.Message != "" {
		b.WriteString(strings.ReplaceAll(d.Message, " preemption: ", "\npreemption: ") + "\n")
	}
	for _, binding := range d.Bindings {
		volume := cmp.Or(binding.Volume, object[corev1.PersistentVolume]("a new volume"))
		fmt.Fprintf(&b, "on %s, claim %s gets %s\n", d.Node, binding.Claim.Name, volume.Name)
	}
	for _, v := range d.Nodes {
		for _, reason := range v.Reasons {
			fmt.Fprintf(&b, "  %s: refused by %s: %s\n", v.Node, reason.Predicate, reason.Detail())
		}
		if v.Scores != nil {
			fmt.Fprintf(&b, "  %s: scores %d%s\n", v.Node, v.Total, decisiveScores(d, v))
		} else if v.Feasible {
			fmt.Fprintf(&b, "  %s: fits\n", v.Node)
		}
	}
	for _, c := range d.Candidates {
		victims := strings.Join(names(c.Victims), " and ")
		fmt.Fprintf(&b, "  %s: would fit without %s (budget violations: %d)\n", c.Node, victims, c.Cost.Violations)
	}
	return b.String()
}

// decisiveScores words a node's scores from the plugins that do not rate all nodes alike.
func decisiveScores(d *schedule.Decision, v schedule.Verdict) (text string) {
	for _, plugin := range slices.Sorted(maps.Keys(v.Scores)) {
		differs := func(o schedule.Verdict) bool { return o.Feasible && o.Scores[plugin] != v.Scores[plugin] }
		if slices.ContainsFunc(d.Nodes, differs) {
			text += fmt.Sprintf(", %s %d", plugin, v.Scores[plugin])
		}
	}
	return text
}
