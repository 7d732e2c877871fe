package main

import (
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
	// stop erases the line. It may be called more than once.
	stop func()
}

// startProgress shows activity from when it has lasted a moment until stop is called.
func startProgress(cmd *cobra.Command, activity string) *progress {
	p := &progress{stop: func() {}}
	p.set(activity)
	if out := cmd.ErrOrStderr(); isTerminal(out) {
		const interval = 500 * time.Millisecond
		ticker, done := time.NewTicker(interval), make(chan struct{})
		var painter sync.WaitGroup
		painter.Go(func() { p.paint(out, styleOf(out).Width, ticker.C, done) })
		p.stop = sync.OnceFunc(func() {
			ticker.Stop()
			close(done)
			painter.Wait()
		})
	}
	return p
}

// set changes what the line says. It is safe for concurrent use.
func (p *progress) set(activity string) {
	p.activity.Store(&activity)
	p.bytes.Store(0)
}

func (p *progress) paint(out io.Writer, width int, ticks <-chan time.Time, done <-chan struct{}) {
	start, painted := time.Now(), 0
	for {
		select {
		case <-done:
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
