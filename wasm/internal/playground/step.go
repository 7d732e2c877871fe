package playground

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"time"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/console/kubectl"
)

// A Step is one thing that a person did: it runs a script, writes a file, or else advances the clock.
type Step struct {
	Run string `json:"run"`
	// Edits answer, in order, the script's calls for an editor.
	Edits []Edit `json:"edits"`
	// Stop is where the script was interrupted, if it was.
	Stop *Position `json:"stop"`
	// Write names a file, under the home directory unless it is absolute, whose content becomes Text.
	Write   string  `json:"write"`
	Text    string  `json:"text"`
	Advance float64 `json:"advance"`
}

// An Edit replaces the first occurrence of From. It was saved At so many seconds after its step began.
type Edit struct {
	From string  `json:"from"`
	To   string  `json:"to"`
	At   float64 `json:"at"`
}

// A Position is how far a script has got: the simple commands that it has begun, and the seconds that it has taken.
type Position struct {
	Commands int     `json:"commands"`
	Seconds  float64 `json:"seconds"`
}

// An Output is what a step has printed.
type Output struct {
	Chunks []chunk `json:"chunks,omitempty"`
	Status int     `json:"status,omitempty"`
	// Pause is set while the step is still under way.
	Pause *Pause `json:"pause,omitempty"`
}

// A Pause lets the page show a script's progress, or stop it. It ends with [Playground.Resume].
type Pause struct {
	Position Position `json:"position"`
	// Waits is set if the script needs the clock to move. Edit is set if it needs this text edited.
	Waits bool   `json:"waits,omitempty"`
	Edit  *draft `json:"edit,omitempty"`
}

type document struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A draft is a file that a command has opened. Object is set if that command is kubectl edit.
type draft struct {
	document
	Object bool `json:"object,omitempty"`
}

// A Resumption says how a paused step goes on.
type Resumption struct {
	// Seconds is how long after the step's start the page's clock is.
	Seconds float64 `json:"seconds"`
	Edit    *Edit   `json:"edit"`
	Stop    bool    `json:"stop"`
}

// Step begins one more step, and returns at its end or at a pause. If it has a Stop, it goes on past that: it is being begun again.
func (p *Playground) Step(step Step) (Output, error) {
	p.job.stop()
	j := p.newJob(step)
	if step.Stop != nil {
		j.allowed, j.step.Stop = duration(step.Stop.Seconds), nil
	}
	j.outputs, j.resumptions, j.sliceEnds = make(chan Output), make(chan Resumption), time.Now().Add(slice)
	go func() { j.outputs <- j.perform() }()
	return j.await(), nil
}

// Resume carries the paused step on, to its end or to its next pause.
func (p *Playground) Resume(r Resumption) (Output, error) {
	if p.job == nil || !p.job.paused {
		return Output{}, errors.New("no command is under way")
	}
	p.job.resumptions <- r
	return p.job.await(), nil
}

// replay cannot fail: a step that no longer works says so in the terminal, and the next ones still run.
func (p *Playground) replay(step Step) Output { return p.newJob(step).perform() }

// An EditedObject is the text that kubectl edit opened, and what a person has made of it.
type EditedObject struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// Patch returns the command that saves an edit whose kubectl is no longer waiting for it.
func (*Playground) Patch(e EditedObject) (string, error) {
	return kubectl.PatchCommand(e.Before, e.After)
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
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
	return s.Advance(context.Background(), duration(seconds), stdout, stderr)
}
