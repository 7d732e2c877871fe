package playground

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/console"
)

// A Step is one thing that a person did: it runs a script, writes a file, or else advances the clock.
type Step struct {
	Run string `json:"run"`
	// Edits answer, in order, the script's calls for an editor.
	Edits []Edit `json:"edits"`
	// Write names a file, under the home directory unless it is absolute, whose content becomes Text.
	Write   string  `json:"write"`
	Text    string  `json:"text"`
	Advance float64 `json:"advance"`
}

// An Edit replaces the first occurrence of From.
type Edit struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// An Output is what a step printed.
type Output struct {
	Chunks []chunk `json:"chunks,omitempty"`
	Status int     `json:"status,omitempty"`
	// Edit is set if the step was not carried out, and must be sent again with an edit of this text.
	Edit *document `json:"edit,omitempty"`
}

type chunk struct {
	Text   string `json:"text"`
	Stderr bool   `json:"stderr,omitempty"`
}

type document struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Step carries out one more step.
func (p *Playground) Step(step Step) (Output, error) {
	output := p.perform(step)
	if wanted := p.editor.wanted; wanted != nil {
		// Nothing may wait for a person here, so the script is taken back, to run again with the edit.
		_, err := p.Open(p.workspace)
		return Output{Edit: wanted}, err
	}
	p.workspace.Steps = append(p.workspace.Steps, step)
	return output, nil
}

// perform cannot fail: a step that no longer works says so in the terminal, and the next ones still run.
func (p *Playground) perform(step Step) Output {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p.editor = editor{edits: step.Edits, abandon: cancel}
	p.turnPage()
	var s screen
	stdout, stderr := stream{&s, false}, stream{&s, true}
	var status int
	var err error
	switch {
	case step.Run != "":
		status = p.session.Run(ctx, step.Run, stdout, stderr)
	case step.Write != "":
		err = p.session.WriteFile(absolute(step.Write), step.Text)
	default:
		err = Advance(p.session, step.Advance, stdout, stderr)
	}
	if err != nil {
		status = 1
		fmt.Fprintln(stderr, err)
	}
	return Output{Chunks: s.chunks(), Status: status}
}

func absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(home, name)
}

// Advance moves a session's clock by a number of seconds, as JavaScript gives it.
func Advance(s *console.Session, seconds float64, stdout, stderr io.Writer) error {
	const most = 1e9 // far from the range of a Duration
	if seconds < 0 || seconds > most {
		return fmt.Errorf("cannot advance the clock by %g seconds: the range is 0 to %g", seconds, most)
	}
	return s.Advance(context.Background(), time.Duration(seconds*float64(time.Second)), stdout, stderr)
}

// An editor plays the part of a person's, from the edits of the step under way.
type editor struct {
	edits   []Edit
	wanted  *document
	abandon context.CancelFunc
}

func (e *editor) edit(_ context.Context, name, text string) (string, error) {
	if len(e.edits) == 0 {
		if e.wanted == nil {
			e.wanted = &document{path.Base(name), text}
		}
		e.abandon()
		return "", errors.New("no edit was recorded for this text")
	}
	next := e.edits[0]
	e.edits = e.edits[1:]
	if !strings.Contains(text, next.From) {
		return "", errors.New("the recorded edit no longer fits this text")
	}
	return strings.Replace(text, next.From, next.To, 1), nil
}

// screenBytes is how much of a step's output is kept: its end, as on a terminal.
const screenBytes = 256 << 10

// A screen collects both streams in the order written. The shell runs one command at a time, so it needs no lock.
type screen struct {
	runs []textRun
	size int
}

type textRun struct {
	text   []byte
	stderr bool
}

type stream struct {
	*screen
	stderr bool
}

func (s stream) Write(text []byte) (int, error) {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].stderr != s.stderr {
		s.runs = append(s.runs, textRun{stderr: s.stderr})
	}
	last := &s.runs[len(s.runs)-1]
	last.text = append(last.text, text...)
	for s.size += len(text); s.size > screenBytes; {
		first := &s.runs[0]
		cut := min(len(first.text), s.size-screenBytes)
		if first.text, s.size = first.text[cut:], s.size-cut; len(first.text) == 0 {
			s.runs = s.runs[1:]
		}
	}
	return len(text), nil
}

func (s *screen) chunks() (chunks []chunk) {
	for _, run := range s.runs {
		chunks = append(chunks, chunk{string(run.text), run.stderr})
	}
	return chunks
}

// A Line is what has been typed at the prompt, up to the cursor.
type Line struct {
	Text string `json:"text"`
}

// Incomplete reports whether the prompt should read on.
func Incomplete(l Line) bool { return console.Incomplete(l.Text) }

// A Completion is a line with its last word carried as far as all the candidates agree.
type Completion struct {
	Text       string   `json:"text"`
	Candidates []string `json:"candidates,omitempty"`
}

// Complete does what Tab does in a shell.
func (p *Playground) Complete(l Line) (Completion, error) {
	start, candidates := p.session.Complete(l.Text)
	if len(candidates) == 0 {
		return Completion{Text: l.Text}, nil
	}
	common := []rune(slices.Min(candidates))
	for !strings.HasPrefix(slices.Max(candidates), string(common)) {
		common = common[:len(common)-1]
	}
	text := l.Text[:start] + string(common)
	if len(candidates) == 1 && !strings.HasSuffix(text, "/") && !strings.HasSuffix(text, "=") {
		text += " "
	}
	const shown = 200
	return Completion{text, candidates[:min(len(candidates), shown)]}, nil
}
