package playground

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/console/shell"
)

const (
	// A script pauses before each of its first commands, and then once in a slice of real time.
	// One that never returns can thus be dropped without those before it.
	firstCommands = 20
	slice         = 200 * time.Millisecond
	// In a timed lesson a command waits at a stroke only for what is near, and only so long. Then it goes with the page's clock.
	nearWait, briefWait = 30 * time.Second, time.Minute
)

// A job is a step as it is carried out. In a replay it has no channels, and never pauses.
type job struct {
	*Playground
	step            Step
	ctx             context.Context
	cancel          context.CancelFunc
	screen          screen
	began           time.Time
	commands, edits int

	outputs     chan Output
	resumptions chan Resumption
	paused      bool
	sliceEnds   time.Time
	// allowed is how long after its start the page's clock is.
	allowed time.Duration
}

func (p *Playground) newJob(step Step) *job {
	p.turnPage()
	p.steps++
	p.job = &job{Playground: p, step: step, began: p.session.Sim().Now()}
	p.job.ctx, p.job.cancel = context.WithCancel(context.Background())
	return p.job
}

func (j *job) perform() Output {
	defer j.cancel()
	stdout, stderr := stream{&j.screen, false}, stream{&j.screen, true}
	var status int
	var err error
	switch step := j.step; {
	case step.Stop != nil && step.Stop.Commands == 0: // not even its redirections are to happen
		status = shell.StatusInterrupted
	case step.Run != "":
		status = j.session.Run(j.ctx, step.Run, stdout, stderr)
	case step.Write != "":
		err = j.session.WriteFile(absolute(step.Write), step.Text)
	default:
		err = Advance(j.session, step.Advance, stdout, stderr)
	}
	if err != nil {
		status = 1
		fmt.Fprintln(stderr, err)
	}
	return Output{Chunks: j.screen.chunks(), Status: status}
}

func (j *job) await() Output {
	output := <-j.outputs
	if j.paused = output.Pause != nil; !j.paused && j.plain != nil {
		j.plain.replay(j.step)
	}
	return output
}

// stop interrupts the job, which may be nil, if it is paused.
func (j *job) stop() {
	if j != nil && j.paused {
		j.resumptions <- Resumption{Stop: true}
		j.await()
	}
}

func (j *job) elapsed() time.Duration { return j.session.Sim().Now().Sub(j.began) }

func (j *job) mayPause() bool { return j.outputs != nil && j.ctx.Err() == nil }

func (j *job) pause(why Pause) Resumption {
	why.Position = Position{j.commands, j.elapsed().Seconds()}
	j.outputs <- Output{Chunks: j.screen.chunks(), Pause: &why}
	r := <-j.resumptions
	if j.allowed, j.sliceEnds = max(j.allowed, duration(r.Seconds)), time.Now().Add(slice); r.Stop {
		j.step.Stop = &why.Position
		j.cancel()
	}
	return r
}

// isLast reports whether the command under way is the one in which, or after which, the script was interrupted.
func (j *job) isLast() bool { return j.step.Stop != nil && j.commands >= j.step.Stop.Commands }

// A host hands the shell's calls to the job under way. Outside a script, as when background jobs run, it lets all go on.
type host struct{ *Playground }

func (h host) script() *job {
	if h.job == nil || h.job.step.Run == "" {
		return nil
	}
	return h.job
}

func (h host) Command() {
	switch j := h.script(); {
	case j == nil:
	case j.isLast():
		j.cancel()
	default:
		if j.mayPause() && j.commands > 0 && (j.commands < firstCommands || time.Now().After(j.sliceEnds)) {
			j.pause(Pause{})
		}
		j.commands++
	}
}

func (h host) Wait(d time.Duration) time.Duration {
	j := h.script()
	if j == nil {
		return d
	}
	isTimed := j.session.Lesson() != nil && j.session.Lesson().TimeLimit > 0 && !j.session.CheckLesson().Passed()
	if j.mayPause() && isTimed && d > 0 && (d > nearWait || j.elapsed()+d > briefWait) {
		for j.mayPause() && j.allowed <= j.elapsed() {
			j.pause(Pause{Waits: true})
		}
		if j.mayPause() {
			return min(d, j.allowed-j.elapsed())
		}
	}
	if j.isLast() && j.elapsed()+d > duration(j.step.Stop.Seconds) {
		j.cancel()
		return max(0, duration(j.step.Stop.Seconds)-j.elapsed())
	}
	return d
}

// edit plays a person's editor: from the step's edits, and then by asking the page. The clock runs on meanwhile.
func (h host) edit(p *shell.Process, name, text string) (string, error) {
	j := h.script()
	if j == nil {
		return "", errors.New("a background job has no editor")
	}
	sleepUntil := func(at time.Duration) {
		if at > j.elapsed() {
			p.Sleep(at - j.elapsed())
		}
	}
	for j.edits == len(j.step.Edits) && j.mayPause() {
		opened := draft{document{strings.TrimPrefix(p.Abs(name), home+"/"), text}, strings.HasPrefix(name, "/tmp/kubectl-edit-")}
		if r := j.pause(Pause{Edit: &opened}); r.Edit != nil {
			j.step.Edits = append(j.step.Edits, *r.Edit)
		}
		sleepUntil(j.allowed)
	}
	if j.edits == len(j.step.Edits) {
		if j.isLast() {
			sleepUntil(duration(j.step.Stop.Seconds))
			j.cancel()
			p.Stopped() // which silences the command
		}
		return "", errors.New("no edit was recorded for this text")
	}
	next := j.step.Edits[j.edits]
	j.edits++
	if sleepUntil(duration(next.At)); !strings.Contains(text, next.From) {
		return "", errors.New("the recorded edit no longer fits this text")
	}
	return strings.Replace(text, next.From, next.To, 1), nil
}
