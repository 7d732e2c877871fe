package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/kube/words"
)

// A prompt reads commands from a terminal. Between commands the cluster's clock follows the wall clock.
type prompt struct {
	in       *os.File
	out      io.Writer
	terminal *term.Terminal
	unread   []byte // typed or pasted, but not yet given to the line editor

	mu      sync.Mutex // guards the rest, which the clock's goroutine shares
	session *console.Session
	synced  time.Time // the wall time that the cluster has reached
}

const (
	keyInterrupt = 3 // Ctrl-C
	// interrupted stands for Ctrl-C in a line, since the line editor would take that for the end
	// of the input. The invisible space tells it from a ^C that was typed.
	interrupted = "^C\u200b"
)

func (p *prompt) run(ctx context.Context, session *console.Session) error {
	p.session, p.synced = session, time.Now()
	p.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{p, p.out}, "")
	p.terminal.AutoCompleteCallback = p.complete
	p.terminal.History = wholeLines{p.terminal.History}
	out := guard(p.out)
	if session.Lesson() != nil {
		session.Run(ctx, "podfit lesson", out, out)
	} else {
		fmt.Fprintf(out, "A simulated cluster of %s. Try \"kubectl get nodes\" or \"help\"; Ctrl-D leaves.\n", words.Count(len(session.Sim().Cluster().Nodes()), "node"))
	}
	ctx, stop := context.WithCancel(ctx)
	var ticking sync.WaitGroup
	ticking.Go(func() { p.tick(ctx) })
	defer func() {
		stop()
		ticking.Wait()
		session.Close(out, out)
	}()
	for status := 0; ; {
		input, err := p.read()
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(out)
			return exitStatus(status)
		} else if err != nil {
			return err
		}
		if strings.TrimSpace(input) != "" {
			if status = p.execute(ctx, input, out); session.Exited() {
				return exitStatus(status)
			}
		}
	}
}

// read returns one command, which may span lines.
func (p *prompt) read() (input string, err error) {
	state, err := term.MakeRaw(int(p.in.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, term.Restore(int(p.in.Fd()), state)) }()
	for sign := "$ "; sign == "$ " || console.Incomplete(input); sign = "> " {
		if width, height, err := term.GetSize(int(p.in.Fd())); err == nil && width > 0 {
			_ = p.terminal.SetSize(width, height) // it only fails to redraw
		}
		p.mu.Lock()
		p.terminal.SetPrompt(sign)
		p.mu.Unlock()
		line, err := p.terminal.ReadLine()
		if err != nil || strings.HasSuffix(line, interrupted) {
			return "", err
		}
		input += line + "\n"
	}
	return input, nil
}

// Read gives the line editor the keys.
func (p *prompt) Read(b []byte) (int, error) {
	if len(p.unread) == 0 {
		n, err := p.in.Read(b)
		if n == 0 {
			return 0, err
		}
		const toEnd = "\x05" // Ctrl-E
		p.unread = bytes.ReplaceAll(b[:n], []byte{keyInterrupt}, []byte(toEnd+interrupted+"\r"))
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// wholeLines keeps empty and abandoned lines out of the history.
type wholeLines struct{ term.History }

func (h wholeLines) Add(line string) {
	if strings.TrimSpace(line) != "" && !strings.HasSuffix(line, interrupted) {
		h.History.Add(line)
	}
}

func (p *prompt) execute(ctx context.Context, input string, out io.Writer) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.catchUp(ctx, out)
	tail := &lastByte{Writer: out, last: '\n'}
	status := p.session.Run(ctx, input, tail, tail)
	if tail.last != '\n' && tail.last != 'J' || ctx.Err() != nil {
		fmt.Fprintln(out) // or the prompt would overwrite what jsonpath printed
	}
	return status
}

type lastByte struct {
	io.Writer
	last byte
}

func (w *lastByte) Write(b []byte) (int, error) {
	if len(b) > 0 {
		w.last = b[len(b)-1]
	}
	return w.Writer.Write(b)
}

// tick lets background jobs print while the user types.
func (p *prompt) tick(ctx context.Context) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			var printed bytes.Buffer
			p.mu.Lock()
			p.catchUp(ctx, guarded{&printed})
			if printed.Len() > 0 {
				_, _ = p.terminal.Write(printed.Bytes()) // a closed terminal ends the prompt anyway
			}
			p.mu.Unlock()
		}
	}
}

// catchUp moves the cluster's clock by the whole seconds that have passed.
func (p *prompt) catchUp(ctx context.Context, out io.Writer) {
	passed := time.Since(p.synced).Truncate(time.Second)
	p.synced = p.synced.Add(passed)
	if err := p.session.Advance(ctx, passed, out, out); err != nil && ctx.Err() == nil {
		fmt.Fprintf(out, "podfit: the clock is stuck: %v\n", err)
	}
}

// complete extends the word before the cursor as far as is certain, or else lists the candidates.
func (p *prompt) complete(line string, cursor int, key rune) (string, int, bool) {
	if key != '\t' {
		return "", 0, false
	}
	if strings.TrimSpace(line[:cursor]) == "" {
		return line[:cursor] + "\t" + line[cursor:], cursor + 1, true // indentation, as in a pasted script
	}
	p.mu.Lock()
	start, candidates := p.session.Complete(line[:cursor])
	p.mu.Unlock()
	if len(candidates) == 0 {
		return line, cursor, true
	}
	common := candidates[0]
	for !strings.HasPrefix(candidates[len(candidates)-1], common) {
		common = common[:len(common)-1]
	}
	if len(candidates) == 1 && !strings.HasSuffix(common, "/") && !strings.HasSuffix(common, "=") {
		common += " "
	} else if len(common) == cursor-start {
		const most = 60
		fmt.Fprintln(p.terminal, words.Printable(strings.ReplaceAll(words.Some(candidates, most), ", ", "  ")))
	}
	return line[:start] + common + line[cursor:], start + len(common), true
}

// edit runs the user's editor on a temporary copy. It is the only program that the prompt starts.
func (p *prompt) edit(_ *shell.Process, name, text string) (string, error) {
	dir, err := os.MkdirTemp("", "podfit-edit-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, filepath.Base(path.Clean("/"+name)))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return "", err
	}
	command := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("KUBE_EDITOR")), strings.TrimSpace(os.Getenv("EDITOR")), "vi"))
	editor := exec.Command(command[0], append(command[1:], file)...)
	editor.Stdin, editor.Stdout, editor.Stderr = p.in, p.out, os.Stderr
	if err := editor.Run(); err != nil {
		return "", fmt.Errorf("%s: %w; set EDITOR before starting podfit", command[0], err)
	}
	edited, err := os.ReadFile(file)
	return string(edited), err
}
