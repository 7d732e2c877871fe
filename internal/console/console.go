// Package console is a shell with kubectl over a simulated cluster. It needs no process,
// real file or wall clock, so the command and the browser share it, and the same
// script on the same cluster always prints the same bytes.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/console/kubectl"
	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/console/tools"
	"github.com/podfit/podfit/internal/console/vfs"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
)

// Options set up a session. The zero value is ready to use.
type Options struct {
	// Files are the first files in memory. Relative names are under Dir.
	Files map[string]string
	// Dir is the working and home directory; by default /home/learner.
	Dir string
	// Host, rooted at "/", lies beneath the files in memory and is only read.
	Host fs.FS
	// Edit serves `kubectl edit` and `edit FILE`. It returns the text when the user is done.
	Edit func(p *shell.Process, name, text string) (string, error)
	// Pacer may be nil.
	Pacer shell.Pacer
	// Language is that of the help and of a lesson's texts: "en", the default, or "es".
	Language string
	// Width is where lessons and explanations wrap; 0 leaves their lines whole.
	Width int
	// Namespace is the one that kubectl starts in.
	Namespace string
	// Version and OnDecision are the options of the simulator that NewLesson makes.
	Version    schedule.Version
	OnDecision func(before *schedule.Cluster, d *schedule.Decision)
}

// A Session is a cluster, files and a shell that last from one Run to the next. It serves one caller at a time.
type Session struct {
	client kubectl.Client
	shell  *shell.Shell
	edit   func(p *shell.Process, name, text string) (string, error)
	pacer  shell.Pacer
	// history has the scripts that were run.
	history  []string
	language lessons.Language
	home     string
	width    int

	sitting *lessons.Sitting
	hints   int // how many have been shown
}

// New returns a session that takes over cluster.
func New(cluster *sim.Simulator, o Options) (*Session, error) {
	s := &Session{
		client: kubectl.Client{Sim: cluster, Namespace: o.Namespace},
		edit:   o.Edit, pacer: o.Pacer, width: o.Width, language: lessons.Language(o.Language), home: vfs.Abs("/", cmp.Or(o.Dir, "/home/learner")),
	}
	commands := tools.Commands()
	maps.Copy(commands, map[string]shell.Command{"kubectl": s.client.Run, "k": s.client.Run, "podfit": s.podfit, "help": s.help, "history": s.listHistory})
	for _, editor := range []string{"edit", "nano", "vi", "vim"} {
		commands[editor] = s.editFile
	}
	s.shell = shell.New(vfs.New(o.Host), cluster, s.home, commands)
	s.shell.Pacer = o.Pacer
	if err := s.shell.FS.MkdirAll(s.home); err != nil {
		return nil, fmt.Errorf("%s: %w", s.home, err)
	}
	return s, s.writeFiles(o.Files)
}

// Run runs a script, or one input of a prompt, and returns its exit status. That is 2 for a syntax
// error, when nothing has run; 125 if the script met a limit; and 130 if ctx ended it.
func (s *Session) Run(ctx context.Context, script string, stdout, stderr io.Writer) int {
	s.history = append(s.history, strings.TrimSpace(script))
	defer s.sitting.Look()
	return s.shell.Run(ctx, "", script, stdout, stderr)
}

func (s *Session) listHistory(p *shell.Process) int {
	from := 0
	if len(p.Args) > 1 {
		n, err := strconv.Atoi(p.Args[1])
		if err != nil || n < 0 || len(p.Args) > 2 {
			return p.Failf("usage: history [COUNT]")
		}
		from = max(0, len(s.history)-n)
	}
	for i, script := range s.history[from:] {
		fmt.Fprintf(p.Stdout, "%5d  %s\n", from+i+1, script)
	}
	return 0
}

// RunFile is Run for a script that has a name, for its errors, and arguments.
func (s *Session) RunFile(ctx context.Context, name, script string, args []string, stdout, stderr io.Writer) int {
	s.shell.SetArguments(args)
	return s.shell.Run(ctx, name, script, stdout, stderr)
}

// SetInput gives scripts a standard input.
func (s *Session) SetInput(stdin io.Reader) error { return s.shell.SetInput(stdin) }

// Advance moves the clock, and lets background jobs run meanwhile.
func (s *Session) Advance(ctx context.Context, d time.Duration, stdout, stderr io.Writer) error {
	defer s.sitting.Look()
	return s.shell.Advance(ctx, d, stdout, stderr)
}

// Close runs the EXIT trap and ends the background jobs.
func (s *Session) Close(stdout, stderr io.Writer) { s.shell.Close(stdout, stderr) }

// Sim returns the cluster.
func (s *Session) Sim() *sim.Simulator { return s.client.Sim }

// SourceOf returns the file from which kubectl last applied an object, which is "" for standard input.
func (s *Session) SourceOf(key kube.Key) (file string, applied bool) {
	file, applied = s.client.Sources[key]
	return file, applied
}

// Exited reports whether the last Run ended the shell, as exit does.
func (s *Session) Exited() bool { return s.shell.Exited() }

// Dir returns the working directory.
func (s *Session) Dir() string { return s.shell.Dir() }

// Namespace returns the namespace of kubectl's context.
func (s *Session) Namespace() string { return cmp.Or(s.client.Namespace, "default") }

// SetLanguage changes the language of a lesson's texts.
func (s *Session) SetLanguage(language string) { s.language = lessons.Language(language) }

// Files lists the absolute paths of the files in memory, in order.
func (s *Session) Files() []string {
	return slices.DeleteFunc(s.shell.FS.Files(), func(name string) bool { return strings.HasPrefix(name, "/dev/") })
}

// ReadFile returns a file's text.
func (s *Session) ReadFile(name string) (string, error) {
	data, err := s.shell.FS.ReadFile(vfs.Abs(s.Dir(), name))
	return string(data), named(name, err)
}

// WriteFile creates or replaces a file in memory, and the folders above it.
func (s *Session) WriteFile(name, text string) error {
	defer s.sitting.Look()
	abs := vfs.Abs(s.Dir(), name)
	err := s.shell.FS.MkdirAll(path.Dir(abs))
	if err == nil {
		err = s.shell.FS.WriteFile(abs, []byte(text))
	}
	return named(name, err)
}

func (s *Session) writeFiles(files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := s.WriteFile(name, files[name]); err != nil {
			return err
		}
	}
	return nil
}

func named(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Incomplete reports whether input stops within a heredoc, quote, loop or the like, so that a prompt should read on.
func Incomplete(input string) bool { return shell.Incomplete(input) }

// editFile opens a file in the host's editor.
func (s *Session) editFile(p *shell.Process) int {
	if len(p.Args) != 2 {
		return p.Failf("usage: %s FILE", p.Args[0])
	}
	if s.edit == nil {
		return p.Failf("a script has no editor; use sed -i, or set KUBE_EDITOR to such a command for kubectl edit")
	}
	name := p.Args[1]
	before, err := p.FS.ReadFile(p.Abs(name))
	if err != nil && (!errors.Is(err, vfs.ErrNotExist) || !p.FS.IsDir(path.Dir(p.Abs(name)))) {
		return p.Failf("%s: %v", name, err)
	}
	after, err := s.edit(p, name, string(before))
	if err == nil && after != string(before) {
		err = p.FS.WriteFile(p.Abs(name), []byte(after))
	}
	if err != nil {
		return p.Failf("%s: %v", name, err)
	}
	return 0
}
