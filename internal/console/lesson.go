package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/console/vfs"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

// NewLesson returns a session with a lesson's nodes and files, after its setup has run.
func NewLesson(ctx context.Context, name string, o Options) (*Session, error) {
	lesson, err := lessons.Get(name)
	if err != nil {
		return nil, err
	}
	cluster, _, err := load.Simulate([]load.Source{load.Text(name, lesson.Nodes)}, load.Options{Version: o.Version}, sim.Options{OnDecision: o.OnDecision})
	if err != nil {
		return nil, err
	}
	s, err := New(cluster, o)
	if err == nil {
		err = s.writeFiles(lesson.Files)
	}
	if err != nil {
		return nil, err
	}
	s.shell.Pacer = nil
	var stderr strings.Builder
	if status := s.Run(ctx, lesson.Setup, io.Discard, &stderr); status != 0 {
		return nil, fmt.Errorf("the setup of lesson %s ended with status %d: %s", name, status, strings.TrimSpace(stderr.String()))
	}
	s.sitting = lesson.Begin(cluster, func(name string) ([]byte, error) { return s.shell.FS.ReadFile(vfs.Abs(s.home, name)) })
	s.history, s.shell.Pacer = nil, examiner{s}
	return s, nil
}

// An examiner looks at the work between commands, so that a script keeps a pass that it reaches on its way.
type examiner struct{ *Session }

func (e examiner) Command() {
	if e.sitting.Look(); e.pacer != nil {
		e.pacer.Command()
	}
}

func (e examiner) Wait(d time.Duration) time.Duration {
	if e.sitting.Look(); e.pacer != nil {
		return e.pacer.Wait(d)
	}
	return d
}

// Lesson returns the session's lesson, or nil.
func (s *Session) Lesson() *lessons.Lesson {
	if s.sitting == nil {
		return nil
	}
	return s.sitting.Lesson
}

// CheckLesson judges each part of the lesson's goal. Outside a lesson it returns nothing.
func (s *Session) CheckLesson() lessons.Report {
	if s.sitting == nil {
		return nil
	}
	return s.sitting.Check(s.language)
}

var lessonVerbs = []string{"check", "goal", "hint", "solution"}

// lessonPhrases are the console's own words around a lesson's texts.
type lessonPhrases struct{ goal, hint, passed, notYet, timeLeft, next string }

func (s *Session) phrases() lessonPhrases {
	if s.language == lessons.Spanish {
		return lessonPhrases{"Objetivo", "Pista %d de %d", "Objetivo cumplido.", "Todavía no.", "Tiempo restante",
			"Comprueba con «podfit lesson check»; si te atascas, «podfit lesson hint» o «podfit lesson solution»."}
	}
	return lessonPhrases{"Goal", "Hint %d of %d", "Goal met.", "Not yet.", "Time left",
		`Check with "podfit lesson check"; if you are stuck, "podfit lesson hint" or "podfit lesson solution".`}
}

func (s *Session) lessonCommand(w io.Writer, args []string) error {
	if s.sitting == nil {
		return errors.New("no lesson is under way; start one with podfit run --lesson NAME")
	}
	text, phrases := s.sitting.Text(s.language), s.phrases()
	switch verb := strings.Join(args, " "); verb {
	case "":
		s.show(w, strings.Join([]string{text.Title, strings.TrimSpace(text.Body), phrases.goal + ": " + text.Goal, phrases.next}, "\n\n"))
	case "goal":
		s.show(w, phrases.goal+": "+text.Goal)
		s.showTimeLeft(w)
	case "hint":
		s.hints = min(s.hints+1, len(text.Hints))
		for i, hint := range text.Hints[:s.hints] {
			s.show(w, fmt.Sprintf(phrases.hint+": %s", i+1, len(text.Hints), hint))
		}
	case "solution":
		fmt.Fprintln(w, strings.TrimSpace(s.sitting.Solution))
	case "check":
		report := s.CheckLesson()
		for _, criterion := range report {
			fmt.Fprintln(w, map[bool]string{true: "[x]", false: "[ ]"}[criterion.Met], criterion.Text)
			if criterion.Hint != "" {
				s.show(w, "- "+criterion.Hint)
			}
		}
		if !report.Passed() {
			fmt.Fprintln(w, phrases.notYet)
			s.showTimeLeft(w)
			return errFailed
		}
		fmt.Fprintln(w, phrases.passed)
	default:
		return fmt.Errorf("unknown lesson command %q; supported: %s", verb, strings.Join(lessonVerbs, ", "))
	}
	return nil
}

func (s *Session) showTimeLeft(w io.Writer) {
	if limit := s.sitting.TimeLimit; limit > 0 {
		left := int(max(0, limit-s.sitting.Elapsed()).Seconds())
		fmt.Fprintf(w, "%s: %d:%02d\n", s.phrases().timeLeft, left/60, left%60)
	}
}

// show prints a lesson's Markdown as text for a terminal.
func (s *Session) show(w io.Writer, markdown string) {
	inCode := false
	for line := range strings.SplitSeq(strings.TrimSpace(markdown), "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			inCode = !inCode
		case inCode:
			fmt.Fprintln(w, "    "+line)
		default:
			indent := ""
			if strings.HasPrefix(line, "- ") {
				indent = "  "
			}
			fmt.Fprintln(w, words.Wrap(strings.ReplaceAll(line, "**", ""), s.width, "", indent))
		}
	}
}
