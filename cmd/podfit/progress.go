package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/kube/words"
)

// A progress is a line on a terminal's standard error that says what is taking long.
type progress struct {
	activity atomic.Pointer[string]
	bytes    atomic.Int64
	painter  sync.WaitGroup
	finish   context.CancelFunc
}

// startProgress shows activity from when it has lasted a moment until stop is called.
func startProgress(cmd *cobra.Command, activity string) *progress {
	ctx, finish := context.WithCancel(cmd.Context())
	p := &progress{finish: finish}
	p.set(activity)
	if out := cmd.ErrOrStderr(); isTerminal(out) {
		p.painter.Go(func() { p.paint(ctx, out) })
	}
	return p
}

// stop erases the line. It may be called more than once.
func (p *progress) stop() {
	p.finish()
	p.painter.Wait()
}

// set changes what the line says. It is safe for concurrent use.
func (p *progress) set(activity string) {
	p.activity.Store(&activity)
	p.bytes.Store(0)
}

func (p *progress) paint(ctx context.Context, out io.Writer) {
	start, width, painted := time.Now(), styleOf(out).Width, 0
	for ticks := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			if painted > 0 {
				fmt.Fprintf(out, "\r%s\r", strings.Repeat(" ", painted))
			}
			return
		case now := <-ticks:
			line := words.Printable(*p.activity.Load())
			if megabytes := p.bytes.Load() / 1e6; megabytes > 0 {
				line += fmt.Sprintf(", %d MB", megabytes)
			}
			text := []rune(fmt.Sprintf("%s (%.0f s)", line, now.Sub(start).Seconds()))
			if width > 0 && len(text) >= width {
				text = text[len(text)-width+1:] // a wrapped line could not be erased
			}
			painted = max(painted, len(text))
			fmt.Fprintf(out, "\r%-*s", painted, string(text))
		}
	}
}

// watch returns in, and shows how much of it has been read.
func (p *progress) watch(name string, in io.ReadCloser) io.ReadCloser {
	p.set("Reading " + name)
	return watchedReader{in, p}
}

type watchedReader struct {
	io.ReadCloser
	progress *progress
}

func (r watchedReader) Read(buf []byte) (int, error) {
	n, err := r.ReadCloser.Read(buf)
	r.progress.bytes.Add(int64(n))
	return n, err
}
