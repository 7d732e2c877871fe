package shell

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"

	"github.com/podfit/podfit/internal/console/vfs"
)

// A Process is what a running command sees.
type Process struct {
	Args           []string // Args[0] is the command's name
	Stdout, Stderr io.Writer
	Dir            string
	FS             *vfs.FS

	stdin io.Reader // nil when nothing is connected
	env   expand.Environ
	shell *Shell
}

// Abs resolves a name against the working directory.
func (p *Process) Abs(name string) string { return vfs.Abs(p.Dir, name) }

// ReadFile reads a file, or standard input for "-".
func (p *Process) ReadFile(name string) ([]byte, error) {
	if name != "-" && name != "/dev/stdin" {
		data, err := p.FS.ReadFile(p.Abs(name))
		p.shell.charge(len(data))
		return data, err
	}
	if p.stdin == nil {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(p.stdin, maxText+1))
	if len(data) > maxText {
		p.shell.stop(errTooMuchText)
		return nil, errTooMuchText
	}
	return data, err
}

// Getenv returns a variable's value.
func (p *Process) Getenv(name string) string { return p.env.Get(name).String() }

// Failf prints an error under the command's name and returns the status 1.
func (p *Process) Failf(format string, args ...any) int {
	fmt.Fprintf(p.Stderr, "%s: %s\n", p.Args[0], fmt.Sprintf(format, args...))
	return 1
}

// Context returns the context of the run.
func (p *Process) Context() context.Context { return p.shell.run.ctx }

// Stopped counts a step of a long loop, and reports whether the command must return.
func (p *Process) Stopped() bool { return p.shell.step() != nil }

// Now returns the virtual time.
func (p *Process) Now() time.Time { return p.shell.Clock.Now() }

// Sleep lets d pass.
func (p *Process) Sleep(d time.Duration) { p.shell.sleep(d) }

// Wait lets time pass until something may have changed. It returns false instead if the
// deadline has come, if the command must stop or if, with a zero deadline, nothing will ever change.
func (p *Process) Wait(deadline time.Time) bool { return p.shell.waitAt(p.shell.Pacer, deadline) }

// Run runs another command with this one's streams and returns its status.
func (p *Process) Run(args []string) int {
	s := p.shell
	if s.run.commands++; s.run.commands > maxCommands {
		s.stop(fmt.Errorf("the script ran more than %d commands, the limit; is a loop endless?", maxCommands))
	}
	defer s.descend()()
	if p.Stopped() {
		return 1
	}
	child := *p
	child.Args = slices.Clone(args)
	child.Args[0] = strings.TrimPrefix(args[0], mark)
	status := s.lookup(&child, args[0])(&child)
	if s.current == s.main {
		s.pollJobs()
	}
	return status
}

// lookup returns the command called name, or one that says why there is none.
func (s *Shell) lookup(p *Process, name string) Command {
	switch name {
	case callJob:
		return s.startJob
	case callLoad:
		return func(p *Process) int { return s.load(p.Stderr, "eval", strings.Join(p.Args[1:], " ")) }
	case callRefused:
		return func(*Process) int { return StatusSyntax }
	case callSubstituted:
		return s.substituted
	}
	if command, ok := s.commands[p.Args[0]]; ok {
		return command
	}
	return func(p *Process) int {
		if strings.Contains(name, "/") {
			return s.runFile(p, name, p.Args[1:], nil)
		}
		if slices.Contains(callableBuiltins, name) {
			return s.runScript(p, name, name+` "$@"`, append([]string{"--"}, p.Args[1:]...), false)
		}
		fmt.Fprintf(p.Stderr, "sh: %s: command not found\nThe console starts no programs. It has: %s.\n", name, strings.Join(s.Commands(), ", "))
		return StatusNotFound
	}
}

// callableBuiltins are the interpreter's builtins that also exist as programs, for xargs and its like.
var callableBuiltins = []string{"echo", "printf", "test", "[", "true", "false", "pwd"}

// Detached returns a copy of the process that has no standard input.
func (p *Process) Detached() *Process {
	child := *p
	child.stdin = nil
	return &child
}
