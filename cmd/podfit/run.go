package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/sim"
)

// runFlags are the flags of podfit run.
type runFlags struct {
	inputFlags
	command, lesson, language string
	listLessons               bool
	seed                      int
}

func newRunCommand() *cobra.Command {
	f := runFlags{inputFlags: inputFlags{whole: true}}
	cmd := &cobra.Command{
		Use:   "run [-f FILE]… [SCRIPT [ARG…]]",
		Short: "Run kubectl commands against a simulated cluster",
		Long: `Run a shell script of kubectl commands against a simulated cluster or, with no
script, open a prompt. Without input the cluster has a control plane and two
workers. sleep moves its clock at once. A script can read your files, but it
writes only to memory and starts no program. It gives the exit status.`,
		Example: `  podfit run
  podfit run -f nodes.yaml lab.sh
  podfit run --live -c 'podfit fail zone a; sleep 400; kubectl get pods -A'
  podfit run --lessons`,
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the namespace that kubectl starts in, and that of objects that name none"
	cmd.Flags().StringVarP(&f.command, "command", "c", "", "run this `script` rather than a file")
	cmd.Flags().StringVar(&f.lesson, "lesson", "", "start the lesson with this `name`")
	cmd.Flags().IntVar(&f.seed, "seed", 0, "draw Kubernetes' lots with this `number`, to replay a finding of check")
	cmd.Flags().BoolVar(&f.listLessons, "lessons", false, "list the lessons")
	cmd.Flags().StringVar(&f.language, "language", "", "the language of lessons, en or es (default: from LANG)")
	offer(cmd, "lesson", namesOf(lessons.All(), func(lesson *lessons.Lesson) string { return lesson.Name })...)
	offer(cmd, "language", "en", "es")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if f.language == "" && strings.HasPrefix(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), "es") {
		f.language = string(lessons.Spanish)
	}
	if language := lessons.Language(f.language); language != "" && language != lessons.English && language != lessons.Spanish {
		return fmt.Errorf("unknown language %q; the lessons are in en and es", f.language)
	}
	stdout, stderr := &checked{Writer: guard(cmd.OutOrStdout())}, guard(cmd.ErrOrStderr())
	if f.listLessons {
		for _, lesson := range lessons.All() {
			fmt.Fprintf(stdout, "%-26s %s\n", lesson.Name, lesson.Text(lessons.Language(f.language)).Title)
		}
		return stdout.err
	}
	if len(args) == 0 && !cmd.Flags().Changed("command") && isTerminal(cmd.InOrStdin()) {
		p := &prompt{in: cmd.InOrStdin().(*os.File), out: cmd.OutOrStdout()}
		session, err := f.session(cmd, console.Options{Edit: p.edit})
		if err != nil {
			return err
		}
		return p.run(cmd.Context(), session)
	}
	name, script, args, err := f.script(cmd, args)
	if err != nil {
		return err
	}
	session, err := f.session(cmd, console.Options{})
	if err != nil {
		return err
	}
	if err := session.SetInput(cmd.InOrStdin()); err != nil {
		return err
	}
	status := session.RunFile(cmd.Context(), name, script, args, stdout, stderr)
	if session.Close(stdout, stderr); status == 0 && stdout.err != nil {
		return statusFailed // in the EXIT trap, and the console has said so
	}
	return exitStatus(status)
}

// checked remembers that a write has failed.
type checked struct {
	io.Writer
	err error
}

func (c *checked) Write(b []byte) (int, error) {
	n, err := c.Writer.Write(b)
	c.err = cmp.Or(c.err, err)
	return n, err
}

// script returns the script of -c, of the file that args begin with, or of standard input, and its arguments.
func (f *runFlags) script(cmd *cobra.Command, args []string) (name, script string, rest []string, err error) {
	const readAtMost = 32 << 20 // beyond the console's limit, which it will name
	in := cmd.InOrStdin()
	switch {
	case cmd.Flags().Changed("command"):
		return "", f.command, args, nil
	case len(args) > 0 && args[0] != "-":
		file, err := os.Open(args[0])
		if err != nil {
			return "", "", nil, err
		}
		defer file.Close()
		name, in = args[0], file
	case slices.Contains(f.files, "-"):
		return "", "", nil, errors.New("standard input cannot hold both the cluster and the script; name a script, or use -c")
	}
	data, err := io.ReadAll(io.LimitReader(in, readAtMost))
	return name, string(data), args[min(1, len(args)):], err
}

// session returns a console on the lesson, the input or the default cluster.
func (f *runFlags) session(cmd *cobra.Command, o console.Options) (*console.Session, error) {
	const widest = 100 // for prose
	o.Language, o.Version, o.Width = f.language, f.version.Version, min(styleOf(cmd.OutOrStdout()).Width, widest)
	if f.lesson != "" {
		if f.given() || f.namespace != "" || f.platform != "" {
			return nil, errors.New("a lesson brings its own cluster: leave out -f, --nodes, --live, --platform and -n")
		}
		return console.NewLesson(cmd.Context(), f.lesson, o)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	o.Dir, o.Host, o.Namespace = dir, os.DirFS(filepath.VolumeName(dir)+"/"), f.namespace
	cluster, err := f.simulate(cmd)
	if err != nil {
		return nil, err
	}
	return console.New(cluster, o)
}

// simulate starts the input or, if there is none, the default cluster, and prints the warnings.
func (f *runFlags) simulate(cmd *cobra.Command) (cluster *sim.Simulator, err error) {
	_, err = f.read(cmd, func(sources []load.Source, options load.Options) (in *load.Result, err error) {
		if !f.given() {
			sources = []load.Source{load.Objects(sim.DefaultNodes()...)}
		}
		cluster, in, err = load.Simulate(sources, options, sim.Options{Seed: f.seed})
		if err == nil && len(in.Cluster.Nodes()) == 0 && !cluster.Growing() {
			const advice = "add some, or leave out -f and kubectl apply the files to the default cluster"
			in.Warnings = append(in.Warnings, manifest.Problem{Message: "the input has no nodes: " + advice})
		}
		return in, err
	})
	return cluster, err
}

// guard keeps control characters that a script reads or decodes from acting on a terminal.
// kubectl escapes those of objects itself, wherever its output goes.
func guard(w io.Writer) io.Writer {
	if isTerminal(w) {
		return guarded{w}
	}
	return w
}

type guarded struct{ io.Writer }

// styling matches what a script may still send: layout, colours and clear.
var styling = regexp.MustCompile(`[\n\t]|\x1b\[(?:[0-7]?|[01];3\d|3\d)m|\x1b\[H\x1b\[2J`)

func (g guarded) Write(b []byte) (int, error) {
	var out strings.Builder
	end := 0
	for _, kept := range styling.FindAllIndex(b, -1) {
		out.WriteString(words.Printable(string(b[end:kept[0]])))
		out.Write(b[kept[0]:kept[1]])
		end = kept[1]
	}
	out.WriteString(words.Printable(string(b[end:])))
	_, err := io.WriteString(g.Writer, out.String())
	return len(b), err
}
