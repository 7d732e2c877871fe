// Package shell runs shell scripts on mvdan.cc/sh with in-memory files, a virtual
// clock and commands written in Go.
//
// The interpreter runs pipelines and background jobs on goroutines, which would make
// a script's output depend on timing. Scripts are therefore rewritten first (see
// rewrite.go), so that exactly one command runs at any moment.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/podfit/podfit/internal/console/vfs"
)

// Exit statuses that the shell itself gives.
const (
	StatusSyntax      = 2
	StatusLimit       = 125
	StatusNotFound    = 127
	StatusInterrupted = 130
	statusKilled      = 143
)

// A Command is a program. It returns its exit status.
type Command func(*Process) int

// A Clock is the virtual time that commands wait on.
type Clock interface {
	Now() time.Time
	Advance(time.Duration) error
	// NextDue reports when something next happens by itself.
	NextDue() (time.Time, bool)
}

// A Pacer is told of a run's progress, and may hold it up. It interrupts the run by ending its context.
type Pacer interface {
	// Command is called before each simple command.
	Command()
	// Wait is called before a command that waits for the cluster moves the clock by d. It returns how far the clock may go.
	Wait(d time.Duration) time.Duration
}

// A Shell keeps variables, functions and background jobs from one Run to the next.
// It serves one caller at a time.
type Shell struct {
	// FS and Clock may be replaced between runs.
	FS    *vfs.FS
	Clock Clock
	// Pacer may be nil.
	Pacer Pacer

	commands  map[string]Command
	main      *task
	current   *task // the one task that is running
	jobs      []*task
	lastJob   int
	started   time.Time
	random    *rand.Rand
	allocated [1]metrics.Sample // see checkVariables
	exited    bool

	// loaded is the code that eval or source is about to run.
	loaded *syntax.Block
	// input is what the next command reads from a pipe.
	input string

	run run
}

// run is the state of one call from the host.
type run struct {
	ctx            context.Context
	stdout, stderr io.Writer
	stopped        error
	steps          int
	commands       int
	bytes          int
	written        int    // to pipes and to the host
	weighedAt      uint64 // what had been allocated when the variables were last weighed
	substitutions  int
}

// New returns a shell that starts in dir, which is also its home.
func New(files *vfs.FS, clock Clock, dir string, commands map[string]Command) *Shell {
	s := &Shell{
		FS: files, Clock: clock, commands: maps.Clone(commands), main: &task{},
		started: clock.Now(), random: rand.New(rand.NewPCG(1, 1)), loaded: &syntax.Block{},
		allocated: [1]metrics.Sample{{Name: "/gc/heap/allocs:bytes"}},
	}
	maps.Copy(s.commands, s.builtins())
	s.current = s.main
	vars := map[string]expand.Variable{}
	for name, value := range map[string]string{"HOME": dir, "USER": "learner", "UID": "1000", "EUID": "1000", "GID": "1000"} {
		vars[name] = expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
	}
	s.main.runner = s.newRunner(&Process{Dir: dir, Stdout: s.hostOutput(), Stderr: s.hostErrors()}, vars, nil)
	return s
}

// hostWriter writes to the stream of the call that is under way, so that a job can outlive the run that began it.
type hostWriter struct{ w *io.Writer }

func (h hostWriter) Write(b []byte) (int, error) { return (*h.w).Write(b) }

func (s *Shell) hostOutput() io.Writer { return sink{s, hostWriter{&s.run.stdout}, true} }

// hostErrors may be closed without harm to the script.
func (s *Shell) hostErrors() io.Writer { return sink{s, hostWriter{&s.run.stderr}, false} }

// newRunner returns an interpreter with p's folder and streams, whose variables become the current task's scope.
func (s *Shell) newRunner(p *Process, vars map[string]expand.Variable, params []string) *interp.Runner {
	env := &environment{shell: s, vars: vars}
	// New fails only on bad options, and params hold none that a runner did not report itself.
	r, _ := interp.New(
		func(r *interp.Runner) error { r.Dir = p.Dir; return nil }, // interp.Dir would look on the disk
		interp.Env(env),
		interp.Params(params...),
		interp.StdIO(p.stdin, p.Stdout, p.Stderr),
		interp.CallHandler(s.call),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }),
		interp.OpenHandler(s.open),
		interp.StatHandler(func(ctx context.Context, name string, _ bool) (fs.FileInfo, error) {
			return s.FS.Stat(resolve(ctx, name))
		}),
		interp.AccessHandler(func(ctx context.Context, name string, _ interp.AccessMode) error {
			_, err := s.FS.Stat(resolve(ctx, name))
			return err
		}),
		interp.ReadDirHandler2(func(ctx context.Context, name string) ([]fs.DirEntry, error) {
			entries, _ := s.FS.ReadDir(resolve(ctx, name)) // a pattern that matches nothing stays as it is
			return entries, nil
		}),
	)
	r.Reset()
	env.ready = true
	r.Funcs = map[string]*syntax.Stmt{callLoaded: s.runLoaded()}
	_ = r.Run(context.Background(), hooked(nil, hookScope)) // a hook cannot fail
	return r
}

func resolve(ctx context.Context, name string) string {
	return vfs.Abs(interp.HandlerCtx(ctx).Dir, name)
}

// Run runs a script and returns its exit status. name stands in its syntax errors.
func (s *Shell) Run(ctx context.Context, name, script string, stdout, stderr io.Writer) int {
	s.exited, s.main.script = false, name
	status := StatusSyntax
	switch err := s.enter(ctx, stdout, stderr, func() {
		if lines, err := s.compile(name, script); err != nil {
			fmt.Fprintf(stderr, "sh: %v\n", err)
		} else {
			status = s.interpret(s.main.runner, lines)
			s.exited = len(lines) > 0 && s.main.runner.Exited() && s.run.stopped == nil
		}
	}); {
	case err == nil:
		return status
	case isInterruption(err):
		return StatusInterrupted
	default:
		fmt.Fprintf(stderr, "podfit: stopped: %v\n", err)
		return StatusLimit
	}
}

func isInterruption(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// SetArguments sets $1 and onwards.
func (s *Shell) SetArguments(args []string) { s.main.runner.Params = args }

// SetInput sets the standard input of scripts, which have none at first.
func (s *Shell) SetInput(stdin io.Reader) error {
	return interp.StdIO(stdin, s.hostOutput(), s.hostErrors())(s.main.runner)
}

// Advance moves the clock as sleep does, letting background jobs run. It returns the limit that it met, if any.
func (s *Shell) Advance(ctx context.Context, d time.Duration, stdout, stderr io.Writer) error {
	return s.enter(ctx, stdout, stderr, func() { s.sleep(d) })
}

// Close runs the EXIT trap, unless exit did, and ends the background jobs.
func (s *Shell) Close(stdout, stderr io.Writer) {
	if !s.exited {
		if err := s.enter(context.Background(), stdout, stderr, func() { s.exitTrap(s.main.runner) }); err != nil {
			fmt.Fprintf(stderr, "podfit: stopped: %v\n", err)
		}
	}
	s.killJobs()
}

// enter runs one call from the host under fresh limits, and returns what stopped it.
func (s *Shell) enter(ctx context.Context, stdout, stderr io.Writer, f func()) (err error) {
	s.run = run{ctx: ctx, stdout: stdout, stderr: stderr}
	scope := s.main.scope
	defer func() {
		// The interpreter panics on some rare syntax, and the user's session must outlive that.
		if v := recover(); v != nil {
			s.stop(fmt.Errorf("internal error: %v", v))
			s.current, *s.main = s.main, task{runner: s.main.runner, scope: scope, script: s.main.script}
		}
		if err = s.run.stopped; err != nil && !isInterruption(err) {
			s.killJobs()
		}
	}()
	f()
	return nil
}

// interpret runs lines one by one, since running them as a file would also fire the EXIT trap.
func (s *Shell) interpret(r *interp.Runner, lines []*syntax.Block) (status int) {
	for _, line := range lines {
		s.current.leaving = 0
		err := r.Run(s.context(), line)
		status = 0
		if code, ok := errors.AsType[interp.ExitStatus](err); ok {
			status = int(code)
		} else if err != nil {
			status = 1
		}
		if r.Exited() {
			break
		}
	}
	return status
}

func (s *Shell) exitTrap(r *interp.Runner) {
	_ = r.Run(s.context(), &syntax.File{}) // a trap does not change the status
}

// Exited reports whether the last Run ended the shell.
func (s *Shell) Exited() bool { return s.exited }

// Dir returns the working directory.
func (s *Shell) Dir() string { return vfs.Abs("/", s.main.runner.Dir) }

// Commands lists the commands' names in order.
func (s *Shell) Commands() []string { return slices.Sorted(maps.Keys(s.commands)) }

// exec runs a command that is neither a function nor one of the interpreter's builtins.
func (s *Shell) exec(ctx context.Context, args []string) error {
	if found, err := s.statusCommand(ctx, args); found {
		return err
	}
	hc := interp.HandlerCtx(ctx)
	p := &Process{
		Args: args, Dir: vfs.Abs("/", hc.Dir), FS: s.FS,
		Stdout: meter{s, s.current, hc.Stdout}, Stderr: meter{s, s.current, hc.Stderr},
		stdin: hc.Stdin, env: hc.Env, shell: s,
	}
	return exitStatus(p.Run(args))
}
