package harness

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const logLinesKept = 12

// A process is a program that the harness started, and the end of its log.
type process struct {
	name   string
	kill   context.CancelFunc
	exited chan struct{}

	mu   sync.Mutex
	tail []string
}

// startProcess runs program until it is stopped or ctx ends. It gives observe, if any, the facts in the log.
func startProcess(ctx context.Context, program string, args, env []string, observe func(fact)) (*process, error) {
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = env // nothing inherited: no proxy or in-cluster setting may lead it off this machine
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	p := &process{name: filepath.Base(program), kill: kill, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewReaderSize(log, 1<<16); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				_ = cmd.Wait() // the log says more than the exit status
				return
			}
			p.mu.Lock()
			p.tail = append(p.tail[max(0, len(p.tail)-logLinesKept):], line)
			p.mu.Unlock()
			if f, ok := parseFact(line); ok && observe != nil {
				observe(f)
			}
		}
	}()
	return p, nil
}

func (p *process) stop() {
	p.kill()
	<-p.exited
}

// failure is err with the end of the process's log.
func (p *process) failure(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return fmt.Errorf("%s: %w; its log ends:\n%s", p.name, err, strings.Join(p.tail, ""))
}

// await polls until ready returns nil, the process exits or patience runs out.
func (p *process) await(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-p.exited:
			return p.failure(os.ErrProcessDone)
		case <-ctx.Done():
			return p.failure(err)
		}
	}
}
