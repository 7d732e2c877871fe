package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/metrics"
	"time"
)

// Limits on one run. They are counts, not times, so a script meets them at the same place everywhere.
const (
	maxScript   = 16 << 20  // bytes
	maxSteps    = 2_000_000 // of the interpreter: about three a command
	maxCommands = 50_000    // other than the interpreter's builtins
	maxText     = 256 << 20 // bytes of arguments and output
	maxHeld     = 128 << 20 // bytes in all variables; the interpreter limits each value to 16 MiB
	maxValues   = 32        // expanded and assigned by one command
	maxDepth    = 100       // of functions, eval and scripts within scripts
	maxJobs     = 100
	maxAge      = 100 * 365 * 24 * time.Hour // of the clock, over all runs
)

var (
	errKilled      = errors.New("terminated")
	errTooMuchText = fmt.Errorf("the script produced more than %d MiB of text, the limit", maxText>>20)
)

// stop ends the run for the first reason given.
func (s *Shell) stop(reason error) {
	if s.run.stopped == nil {
		s.run.stopped = reason
	}
}

// step counts one unit of work, and says why the current task must end, if it must.
func (s *Shell) step() error {
	if s.run.steps++; s.run.steps > maxSteps {
		s.stop(fmt.Errorf("the script took more than %d steps, the limit; is a loop endless?", maxSteps))
	}
	if s.run.steps%4 == 1 {
		s.checkVariables()
	}
	if err := s.run.ctx.Err(); err != nil {
		s.stop(err)
	}
	if s.current.killed {
		return errKilled
	}
	return s.run.stopped
}

// stepContext counts the interpreter's steps: it asks for Err before every statement,
// even in a loop that calls no handler.
type stepContext struct {
	context.Context
	shell *Shell
}

func (c stepContext) Err() error { return c.shell.step() }

func (s *Shell) context() context.Context { return stepContext{context.Background(), s} }

func (s *Shell) charge(bytes int) {
	if s.run.bytes += bytes; s.run.bytes > maxText {
		s.run.bytes = maxText
		s.stop(errTooMuchText)
	}
}

// descend enters one level of nesting and returns the way back.
func (s *Shell) descend() (ascend func()) {
	t := s.current
	if t.depth++; t.depth > maxDepth {
		s.stop(fmt.Errorf("calls are nested more than %d deep, the limit; is a function endlessly recursive?", maxDepth))
	}
	return func() { t.depth-- }
}

// checkVariables stops a script whose variables hold too much. Weighing them all is slow, and they
// cannot have grown by more than the program has allocated, so it is done only after enough of that.
func (s *Shell) checkVariables() {
	const perElement, slack = 16, maxHeld / 8
	metrics.Read(s.allocated[:])
	allocated := s.allocated[0].Value.Uint64()
	if s.run.weighedAt == 0 { // so that a run can begin by unsetting them
		s.run.weighedAt = allocated
	}
	if allocated < s.run.weighedAt+slack {
		return
	}
	s.run.weighedAt = allocated
	held := 0
	for name, v := range s.current.scope.Each {
		held += len(name) + len(v.Str)
		for _, element := range v.List {
			held += perElement + len(element)
		}
		for key, element := range v.Map {
			held += perElement + len(key) + len(element)
		}
	}
	if held > maxHeld {
		s.stop(fmt.Errorf("the variables hold more than %d MiB, the limit", maxHeld>>20))
	}
}

// A sink is where output ends up. The interpreter's builtins ignore a failed write, so it stops the run.
type sink struct {
	shell *Shell
	w     io.Writer
	vital bool // a failure of w counts
}

func (k sink) Write(b []byte) (int, error) {
	if k.shell.run.written += len(b); k.shell.run.written > maxText {
		k.shell.stop(errTooMuchText)
		return 0, errTooMuchText
	}
	n, err := k.w.Write(b)
	if err != nil && k.vital {
		k.shell.stop(err)
	}
	return n, err
}

// meter counts a command's output, and silences one that has been stopped.
type meter struct {
	shell *Shell
	task  *task
	w     io.Writer
}

func (m meter) Write(b []byte) (int, error) {
	m.shell.charge(len(b))
	switch {
	case m.task.killed:
		return 0, errKilled
	case m.shell.run.stopped != nil:
		return 0, m.shell.run.stopped
	}
	return m.w.Write(b)
}
