// Package lessons holds podfit's hands-on lessons on scheduling, in English and Spanish.
//
// Each lesson is a folder: nodes.yaml, the files/ that the learner starts with, an
// optional setup.sh, solution.sh, and its text as en.md and es.md. Play one with
// "podfit run --lesson NAME".
package lessons

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/podfit/podfit/schedule/sim"
)

//go:embed mistakes.*.md */*.md */*.yaml */*.sh */files
var folders embed.FS

// A Language is one that the lessons are written in.
type Language string

// The languages of the lessons.
const (
	English Language = "en"
	Spanish Language = "es"
)

func (l Language) known() Language {
	if l == Spanish {
		return l
	}
	return English
}

// A Lesson is a scenario with a goal.
type Lesson struct {
	Name string
	// Nodes is the YAML of the cluster to start from.
	Nodes string
	// Files go in the learner's working directory, under these names.
	Files map[string]string
	// Setup is a script to run before the learner begins.
	Setup string
	// Solution is a script that meets the goal.
	Solution string
	// TimeLimit, unless zero, is the time allowed on the simulator's clock.
	TimeLimit time.Duration

	goal goal
}

// All returns the lessons in teaching order.
func All() (all []*Lesson) {
	for _, l := range course {
		l.Files = map[string]string{}
		l.Nodes, l.Setup, l.Solution = l.read("nodes.yaml"), l.read("setup.sh"), l.read("solution.sh")
		files, _ := fs.ReadDir(folders, path.Join(l.Name, "files")) // a lesson need not have any
		for _, file := range files {
			l.Files[file.Name()] = l.read(path.Join("files", file.Name()))
		}
		all = append(all, &l)
	}
	return all
}

// Get returns the named lesson.
func Get(name string) (*Lesson, error) {
	var names []string
	for _, l := range All() {
		if l.Name == name {
			return l, nil
		}
		names = append(names, l.Name)
	}
	return nil, fmt.Errorf("there is no lesson %q; the lessons are %s", name, strings.Join(names, ", "))
}

// read returns one of the lesson's files, or "" if it has none of that name.
func (l *Lesson) read(name string) string {
	text, _ := folders.ReadFile(path.Join(l.Name, name))
	return string(text)
}

// Text is what a lesson says. All but the title is Markdown, limited to
// paragraphs, `code`, **bold**, "- " lists and fenced blocks.
type Text struct {
	Title string   `json:"title"`
	Body  string   `json:"body"`
	Goal  string   `json:"goal"`
	Hints []string `json:"hints"`

	criteria []string
}

// Text returns the lesson in a language, or in English if it is not written in that one.
func (l *Lesson) Text(language Language) Text {
	// After the title and the body come three headed sections: goal, criteria, hints.
	var sections [4]struct{ heading, text string }
	for i, section := range strings.SplitN(l.read(string(language.known())+".md"), "\n## ", len(sections)) {
		heading, text, _ := strings.Cut(section, "\n")
		sections[i].heading, sections[i].text = heading, strings.TrimSpace(text)
	}
	items := func(list string) []string { return strings.Split(strings.TrimPrefix(list, "- "), "\n- ") }
	return Text{
		Title: strings.TrimPrefix(sections[0].heading, "# "), Body: sections[0].text,
		Goal: sections[1].text, criteria: items(sections[2].text), Hints: items(sections[3].text),
	}
}

// An Attempt is the state that a learner has reached.
type Attempt struct {
	Sim *sim.Simulator
	// ReadFile reads from the learner's working directory. It may be nil.
	ReadFile func(name string) ([]byte, error)
	// Elapsed is the time on the simulator's clock since the end of the setup.
	Elapsed time.Duration
}

// A Criterion is one part of a goal.
type Criterion struct {
	Text string `json:"text"`
	Met  bool   `json:"met"`
	// Hint, in Markdown, says which known mistake keeps it from being met, if any does.
	Hint string `json:"hint,omitempty"`
}

// A Report says how far an attempt has got.
type Report []Criterion

// Passed reports whether every criterion is met.
func (r Report) Passed() bool {
	return len(r) > 0 && !slices.ContainsFunc(r, func(c Criterion) bool { return !c.Met })
}

// Check judges an attempt by its state alone. It changes nothing.
func (l *Lesson) Check(a Attempt, language Language) Report {
	return l.report(l.judge(view{Attempt: a, start: a.Sim}), language)
}

func (l *Lesson) judge(v view) []result {
	results := l.goal(v)
	if l.TimeLimit > 0 {
		results = append(results, is(v.Elapsed <= l.TimeLimit))
	}
	return results
}

func (l *Lesson) report(results []result, language Language) Report {
	mistakes, _ := folders.ReadFile("mistakes." + string(language.known()) + ".md")
	report := make(Report, len(results))
	for i, text := range l.Text(language).criteria {
		_, hint, _ := strings.Cut(string(mistakes), "\n- "+results[i].mistake+": ")
		hint, _, _ = strings.Cut(hint, "\n")
		report[i] = Criterion{text, results[i].met, hint}
	}
	return report
}
