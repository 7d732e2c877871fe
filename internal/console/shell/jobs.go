package shell

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// A task is the foreground or a background job. Jobs are coroutines: one runs until it
// waits on the clock, and is resumed after each foreground command and each move of the clock.
type task struct {
	runner  *interp.Runner
	scope   expand.Environ // the innermost variables, to be weighed
	script  string         // its name
	depth   int
	leaving int   // see varLeaving
	piped   []int // the statuses of the left sides of the pipes that are being read

	// See status.go.
	kept       int  // the status that was kept aside
	loop       loop // the innermost
	conditions int  // how many are under way
	lenient    bool // in a subshell that is part of a condition

	id      int // 0 for the foreground and for what timeout runs
	source  string
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
	wake    time.Time // when it must run at the latest; zero if it only waits for a change
	running bool
	killed  bool
	done    bool
	status  int
}

// spawn starts f as a job and runs it until it first waits.
func (s *Shell) spawn(t *task, f func() int) {
	if len(s.live()) >= maxJobs {
		s.stop(fmt.Errorf("more than %d background jobs, the limit", maxJobs))
	}
	t.runner, t.scope, t.script, t.depth = s.current.runner, s.current.scope, s.current.script, s.current.depth
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		if t.status = f(); t.killed {
			t.status = statusKilled
		}
	})
	// Only the latest of the finished jobs are remembered, for wait.
	s.jobs = slices.DeleteFunc(s.jobs, func(j *task) bool { return j.done && j.id <= max(0, s.lastJob-maxJobs) })
	s.jobs = append(s.jobs, t)
	s.switchTo(t)
}

func (s *Shell) live() []*task {
	return slices.DeleteFunc(slices.Clone(s.jobs), func(t *task) bool { return t.done })
}

func (s *Shell) switchTo(t *task) {
	if t.done || t.running {
		return
	}
	caller := s.current
	s.current, t.running = t, true
	waiting := false
	defer func() { s.current, t.running, t.done = caller, false, !waiting }()
	_, waiting = t.resume()
}

// pollJobs lets the jobs react, to the foreground and to one another, until all of them only wait.
func (s *Shell) pollJobs() {
	for active := true; active && s.run.stopped == nil; {
		active = false
		commands := s.run.commands
		for _, t := range s.live() {
			s.switchTo(t)
			active = active || t.done || commands != s.run.commands
		}
	}
}

func (s *Shell) kill(t *task) {
	t.killed = true
	s.switchTo(t)
}

// killJobs ends the background jobs.
func (s *Shell) killJobs() {
	s.run.stdout, s.run.stderr = io.Discard, io.Discard
	for _, t := range s.live() {
		s.kill(t)
	}
}

// wait is Process.Wait for the shell's own waiting, which is for a time that the script has asked for.
func (s *Shell) wait(deadline time.Time) bool { return s.waitAt(nil, deadline) }

func (s *Shell) waitAt(pace Pacer, deadline time.Time) bool {
	now := s.Clock.Now()
	if s.step() != nil || !deadline.IsZero() && !now.Before(deadline) {
		return false
	}
	if t := s.current; t != s.main {
		t.wake = deadline
		t.yield(struct{}{})
		return s.step() == nil
	}
	times := []time.Time{deadline}
	if due, ok := s.Clock.NextDue(); ok {
		times = append(times, due)
	}
	for _, t := range s.live() {
		times = append(times, t.wake)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return false
	}
	d := max(0, slices.MinFunc(times, time.Time.Compare).Sub(now))
	if pace != nil {
		d = pace.Wait(d)
	}
	s.advance(d)
	s.pollJobs()
	return s.run.stopped == nil
}

func (s *Shell) advance(d time.Duration) {
	if d > maxAge-s.Clock.Now().Sub(s.started) {
		s.stop(fmt.Errorf("the clock would pass %d years, the limit", maxAge/(365*24*time.Hour)))
	} else if err := s.Clock.Advance(d); err != nil {
		s.stop(err)
	}
}

func (s *Shell) sleep(d time.Duration) {
	if s.current == s.main && len(s.live()) == 0 {
		s.advance(d)
		return
	}
	for until := s.Clock.Now().Add(d); s.wait(until); {
		continue
	}
}

// startJob runs `SOURCE &`. Its arguments are the source, the shell's options and its parameters.
func (s *Shell) startJob(p *Process) int {
	s.lastJob++
	source, params := p.Args[1], append([]string{"--"}, p.Args[3:]...)
	if options := p.Args[2]; options != "" {
		params = slices.Insert(params, 0, "-"+options)
	}
	job := &task{id: s.lastJob, source: source}
	p = p.Detached()
	p.Stdout, p.Stderr = rebind(p.Stdout, job), rebind(p.Stderr, job)
	s.spawn(job, func() int { return s.runScript(p, "", source, params, true) })
	return 0
}

// rebind hands a command's stream to a job, so that the job's end silences it and the command's does not.
func rebind(w io.Writer, t *task) io.Writer {
	if m, ok := w.(meter); ok {
		m.task = t
		return m
	}
	return w
}

// RunFor runs a command until it ends or d has passed, and reports whether it ended by itself.
func (p *Process) RunFor(d time.Duration, args []string) (status int, ended bool) {
	s, job, deadline := p.shell, &task{}, p.Now().Add(d)
	child := *p
	child.Stdout, child.Stderr = rebind(p.Stdout, job), rebind(p.Stderr, job)
	s.spawn(job, func() int { return child.Run(args) })
	for !job.done && s.wait(deadline) {
		continue
	}
	ended = job.done
	s.kill(job)
	return job.status, ended
}

// findJobs resolves %N, %% and process ids.
func (s *Shell) findJobs(p *Process, specs []string) (jobs []*task, ok bool) {
	for _, spec := range specs {
		id, _ := strconv.Atoi(strings.TrimPrefix(spec, "%"))
		switch {
		case spec == "%%" || spec == "%+":
			id = s.lastJob
		case !strings.HasPrefix(spec, "%"):
			id -= shellPID
		}
		i := slices.IndexFunc(s.jobs, func(t *task) bool { return t.id == id && id > 0 })
		if i < 0 {
			p.Failf("%s: no such job", spec)
			return nil, false
		}
		jobs = append(jobs, s.jobs[i])
	}
	return jobs, true
}

func (s *Shell) waitCommand(p *Process) (status int) {
	jobs, ok := s.findJobs(p, p.Args[1:])
	if !ok {
		return StatusNotFound
	}
	all := len(p.Args) == 1
	if all {
		jobs = slices.DeleteFunc(s.live(), func(t *task) bool { return t.id <= s.current.id })
	}
	for _, t := range jobs {
		for !t.done && s.wait(time.Time{}) {
			continue
		}
		s.kill(t) // if it still waits, it would for ever
		status = t.status
	}
	if all {
		return 0
	}
	return status
}

func (s *Shell) killCommand(p *Process) int {
	specs := p.Args[1:]
	probe := len(specs) > 0 && specs[0] == "-0"
	if len(specs) > 0 && strings.HasPrefix(specs[0], "-") {
		specs = specs[1:] // every other signal ends a job
	}
	if len(specs) == 0 {
		return p.Failf("usage: kill [-SIGNAL] %%JOB | PID …")
	}
	jobs, ok := s.findJobs(p, specs)
	if !ok {
		return 1
	}
	for i, t := range jobs {
		if t.done {
			return p.Failf("(%s) - No such process", specs[i])
		}
		if !probe {
			s.kill(t)
		}
	}
	return 0
}

func (s *Shell) jobsCommand(p *Process) int {
	pids := slices.Equal(p.Args[1:], []string{"-p"})
	if len(p.Args) > 1 && !pids {
		return p.Failf("usage: jobs [-p]")
	}
	for _, t := range s.live() {
		switch {
		case t.id == 0:
		case pids:
			fmt.Fprintln(p.Stdout, shellPID+t.id)
		default:
			fmt.Fprintf(p.Stdout, "[%d]  Running  %s &\n", t.id, t.source)
		}
	}
	return 0
}
