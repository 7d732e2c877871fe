package shell

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// file is one side of a redirection.
type file struct {
	io.Reader
	io.Writer
	close func()
}

func (f file) Close() error {
	if f.close != nil {
		f.close()
	}
	return nil
}

// open serves the interpreter's redirections.
func (s *Shell) open(ctx context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	if strings.HasPrefix(name, mark) {
		return s.openHook(ctx, name)
	}
	if flag == os.O_RDONLY {
		text, err := s.read(ctx, name)
		if err != nil {
			return nil, err
		}
		return asInput(text)
	}
	abs := resolve(ctx, name)
	switch abs {
	case "/dev/stdout":
		return file{Writer: hc.Stdout}, nil
	case "/dev/stderr", "/dev/tty":
		return file{Writer: hc.Stderr}, nil
	}
	write := s.FS.WriteFile
	if flag&os.O_APPEND != 0 {
		write = s.FS.Append
	}
	if err := write(abs, nil); err != nil {
		return nil, pathError(name, err)
	}
	return file{Writer: appender{s, abs}}, nil
}

// pathError is the one type of error that the interpreter prints and survives.
func pathError(name string, err error) error { return &fs.PathError{Op: "sh:", Path: name, Err: err} }

func (s *Shell) read(ctx context.Context, name string) (string, error) {
	p := Process{Dir: resolve(ctx, "."), FS: s.FS, stdin: interp.HandlerCtx(ctx).Stdin, shell: s}
	data, err := p.ReadFile(name)
	if err != nil {
		return "", pathError(name, err)
	}
	return string(data), nil
}

type appender struct {
	shell *Shell
	name  string
}

func (a appender) Write(b []byte) (int, error) {
	if err := a.shell.FS.Append(a.name, b); err != nil {
		a.shell.stop(fmt.Errorf("%s: %w", a.name, err)) // echo would ignore the error, and the loss
		return 0, err
	}
	return len(b), nil
}

func (s *Shell) openHook(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	hc, t := interp.HandlerCtx(ctx), s.current
	f := file{Writer: hc.Stdout}
	switch name {
	case hookInput:
		return asInput(s.input)
	case hookPipe:
		var pipe strings.Builder
		f = file{Writer: sink{s, &pipe, true}, close: func() { s.input = pipe.String() }}
	case hookPiped:
		outer := t.piped
		t.piped = append(t.piped, hc.LastExitStatus)
		f.close = func() { t.piped = outer }
	case hookLoop:
		f.close = func() {
			if t.leaving > 0 {
				t.leaving--
				t.loop.status, t.loop.last = 0, 0 // that of break and continue
			}
		}
	case hookKeep:
		t.kept = hc.LastExitStatus
	case hookKeepRun:
		t.loop.status, t.loop.last = hc.LastExitStatus, hc.LastExitStatus
	case hookInLoop:
		outer := t.loop
		t.loop = loop{last: hc.LastExitStatus}
		f.close = func() {
			if t.leaving == 0 { // else nothing will restore it
				t.kept = t.loop.status
			}
			t.loop = outer
		}
	case hookBegun:
		f.close = func() { t.loop.begun = true }
	case hookCondition:
		t.conditions++
		f.close = func() { t.conditions-- }
	case hookSubshell:
		lenient, scope := t.lenient, t.scope
		t.lenient, t.scope = t.conditions > 0, hc.Env
		f.close = func() { t.lenient, t.scope = lenient, scope }
	case hookNest:
		ascend, scope := s.descend(), t.scope
		t.scope = hc.Env
		f.close = func() { ascend(); t.scope = scope }
	case hookTime:
		start := s.Clock.Now()
		f.close = func() {
			took := s.Clock.Now().Sub(start)
			fmt.Fprintf(hc.Stderr, "\nreal\t%dm%.3fs\nuser\t0m0.000s\nsys\t0m0.000s\n", took/time.Minute, (took % time.Minute).Seconds())
		}
	case hookScope:
		t.scope = hc.Env
	}
	return f, nil
}

// substituted ends a <(…).
func (s *Shell) substituted(p *Process) int {
	const descriptors = 64 // names are reused, so that a loop does not fill the memory
	name := fmt.Sprintf("/dev/fd/%d", descriptors-1-s.run.substitutions%descriptors)
	s.run.substitutions++
	err := s.FS.MkdirAll("/dev/fd")
	if err == nil {
		err = s.FS.WriteFile(name, []byte(s.input))
	}
	if err != nil {
		return p.Failf("%v", err)
	}
	fmt.Fprint(p.Stdout, name)
	return 0
}
