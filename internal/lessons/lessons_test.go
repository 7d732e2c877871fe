package lessons_test

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule/sim"
)

// A learner is a console in a lesson.
type learner struct {
	*console.Session
	t *testing.T
}

func begin(t *testing.T, name string) learner {
	t.Helper()
	session, err := console.NewLesson(t.Context(), name, console.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return learner{session, t}
}

// run fails the test unless every command of the script succeeds.
func (l learner) run(script string) string {
	l.t.Helper()
	var out strings.Builder
	if status := l.Run(l.t.Context(), "(set -eo pipefail\n"+script+"\n)", &out, &out); status != 0 {
		l.t.Fatalf("exit status %d from\n%s\nwhich printed\n%s", status, script, &out)
	}
	return out.String()
}

func (l learner) unmet() (texts []string) {
	for _, c := range l.CheckLesson() {
		if !c.Met {
			texts = append(texts, c.Text)
		}
	}
	return texts
}

func TestSolutionMeetsAGoalThatWasNotMetBefore(t *testing.T) {
	for _, lesson := range lessons.All() {
		t.Run(lesson.Name, func(t *testing.T) {
			l := begin(t, lesson.Name)
			if len(l.unmet()) == 0 {
				t.Fatal("the goal is met from the start")
			}
			out := l.run(lesson.Solution)
			if unmet := l.unmet(); len(unmet) > 0 {
				t.Fatalf("unmet: %q, after\n%s", unmet, out)
			}

			idle := begin(t, lesson.Name)
			if idle.run("sleep 3600"); len(idle.unmet()) == 0 {
				t.Fatal("waiting is enough to meet the goal")
			}
		})
	}
}

// Each text describes how its scenario begins.
func TestScenariosBeginAsTheirTextsSay(t *testing.T) {
	const where = `kubectl get pods --no-headers -o custom-columns=A:.spec.containers[0].image,B:.status.phase,C:.spec.nodeName | sed 's/:1.0//' | sort`
	for name, want := range map[string]string{
		"node-selector":            "indexer Pending <none>",
		"node-affinity":            "encoder Pending <none> encoder Running cedar",
		"or-and":                   "records Running alder records Running alder records Running birch records Running cedar",
		"ignored-during-execution": "gateway Running alder gateway Running alder",
		"pod-affinity":             "cache Running cedar search Running alder search Running birch",
		"anti-affinity-hosts":      "shop Running alder shop Running alder shop Running alder",
		"anti-affinity-zones":      "ledger Running north-1 ledger Running north-2",
		"node-failure":             "blog Running alder checkout Running alder",
		"dedicated-node":           "postgres Running alder",
		"diagnose-pending":         "archive Pending <none> thumbnails Pending <none> trainer Pending <none>",
		"preemption":               "experiment Running alder payments Pending <none> render Running alder",
		"never-preempt":            "cleanup Pending <none> import Running alder",
		"priority-and-qos":         "notes Running alder orders Failed alder",
	} {
		if got := strings.Join(strings.Fields(begin(t, name).run(where)), " "); got != want {
			t.Errorf("%s begins with %q, want %q", name, got, want)
		}
	}
}

var codeBlock = regexp.MustCompile("(?s)```\n(.*?)```")

func TestCommandsInTheTextsRun(t *testing.T) {
	for _, lesson := range lessons.All() {
		for _, block := range codeBlock.FindAllStringSubmatch(lesson.Text(lessons.English).Body, -1) {
			if script := block[1]; strings.Contains(script, "kubectl ") && !strings.Contains(script, " NAME ") {
				begin(t, lesson.Name).run(script)
			}
		}
	}
}

func TestBothLanguagesAreComplete(t *testing.T) {
	empty, err := sim.New(sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, lesson := range lessons.All() {
		en, es := lesson.Text(lessons.English), lesson.Text(lessons.Spanish)
		if en.Title == es.Title || en.Goal == es.Goal || es.Goal == "" || len(en.Hints) != len(es.Hints) ||
			strings.Count(en.Body, "\n") != strings.Count(es.Body, "\n") {
			t.Errorf("%s: the two texts do not correspond", lesson.Name)
		}
		for _, language := range []lessons.Language{lessons.English, lessons.Spanish} {
			report := lesson.Check(lessons.Attempt{Sim: empty}, language)
			if report.Passed() || slices.ContainsFunc(report, func(c lessons.Criterion) bool { return c.Text == "" }) {
				t.Errorf("%s in %s: an empty cluster gives %v", lesson.Name, language, report)
			}
		}
	}
}

func TestEveryFolderIsInTheCourse(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if _, err := lessons.Get(entry.Name()); entry.IsDir() && err != nil {
			t.Error(err)
		}
	}
}

func ExampleGet() {
	lesson, err := lessons.Get("dedicated-node")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lesson.Text(lessons.Spanish).Title)
	// Output: Una tolerancia no atrae
}
