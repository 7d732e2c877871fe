package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/live"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// inputFlags are the flags that say which cluster a command is about.
type inputFlags struct {
	files     []string
	pools     []string
	types     string
	namespace string
	version   versionFlag
	platform  string
	live      bool
	target    live.Target

	// whole keeps the fields of exported pods that do not bear on placement, for a command that shows them.
	whole bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "a YAML or JSON `file`, a folder of them, or - for standard input; repeats, and later objects replace their namesakes")
	flags.StringArrayVar(&f.pools, "nodes", nil, "add a `pool` of nodes, such as "+load.PoolExample+", which grows if it has max=N; repeats")
	flags.StringVar(&f.types, "instance-types", "", "a CSV or YAML `file` of instance types and prices, for a dump's nodes and Karpenter's NodePools")
	flags.BoolVar(&f.live, "live", false, "start from a read-only snapshot of the cluster that your kubeconfig names")
	flags.StringVar(&f.target.Context, "context", "", "the kubeconfig context for --live")
	flags.StringVar(&f.target.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` for --live")
	flags.DurationVar(&f.target.Timeout, "request-timeout", 0, "how long --live waits for each reply (default "+live.DefaultTimeout.String()+")")
	flags.VarP((*namespaceFlag)(&f.namespace), "namespace", "n", "the namespace of objects that name none, and the only one to report on")
	flags.Var(&f.version, "kubernetes-version", "the version to follow, such as 1.34 (default: the API server's with --live, else the nodes' newest)")
	flags.Var((*platformFlag)(&f.platform), "platform", "whose admission to follow: "+strings.Join(kube.PlatformNames(), ", ")+" (default: the one that the nodes show)")

	offer(cmd, "platform", kube.PlatformNames()...)
	offer(cmd, "kubernetes-version", followedVersions()...)
	offer(cmd, "nodes", load.PoolExample)
	offer(cmd, "namespace")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("instance-types", "csv", "yaml", "yml", "json")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return f.target.Contexts(), cobra.ShellCompDirectiveNoFileComp
	})
}

// given reports whether the flags name any input.
func (f *inputFlags) given() bool { return len(f.files) > 0 || len(f.pools) > 0 || f.live }

func (f *inputFlags) options() load.Options {
	options := load.Options{Version: f.version.Version, Platform: f.platform, Namespace: f.namespace, NodePools: f.pools, Trim: !f.whole}
	if f.types != "" {
		options.InstanceTypes = load.Source{Name: f.types, Open: func() (io.ReadCloser, error) { return os.Open(f.types) }}
	}
	return options
}

// A question is the flags of a command that asks something of the input and prints the answer.
type question struct {
	inputFlags
	output formatFlag
}

func (q *question) register(cmd *cobra.Command) {
	q.inputFlags.register(cmd)
	q.output.register(cmd)
}

// answer loads the input, shows doing while ask works on it, and prints the warnings and the document.
func (q *question) answer(cmd *cobra.Command, doing string, ask func(*load.Result, *progress) (document, error)) error {
	return q.answerWith(cmd, load.Load, doing, ask)
}

func (q *question) answerWith(cmd *cobra.Command, with loader, doing string, ask func(*load.Result, *progress) (document, error)) error {
	if !q.given() {
		return errors.New("no input: give -f FILE, -f - for standard input, or --live")
	}
	input, err := q.read(cmd, with)
	if err != nil {
		return err
	}
	busy := startProgress(cmd, doing)
	doc, err := ask(input, busy)
	busy.stop()
	if err != nil {
		return err
	}
	if warned, ok := doc.(interface{ Problems() []manifest.Problem }); ok {
		printWarnings(cmd, warned.Problems())
	}
	return q.output.print(cmd, doc)
}

const stdinName = "<stdin>"

var errStdinTwice = errors.New("standard input can be read only once")

// fileSources returns the sources of files, folders and standard input.
func fileSources(cmd *cobra.Command, paths []string) (sources []load.Source, _ error) {
	for i, path := range paths {
		switch {
		case path == "-" && slices.Contains(paths[:i], path):
			return nil, errStdinTwice
		case path == "-":
			sources = append(sources, load.Stream(stdinName, cmd.InOrStdin()))
		case strings.HasPrefix(path, "https://"), strings.HasPrefix(path, "http://"):
			return nil, errors.New("podfit downloads nothing: pipe the file in, as in curl -sL URL | podfit " +
				cmd.Name() + " -f -")
		default:
			sources = append(sources, load.Paths(path)...)
		}
	}
	for i := range sources {
		// A command that failed leaves nothing in its pipe or file, and that must not pass for success.
		sources[i].Required = len(sources) == 1 || sources[i].Name == stdinName
	}
	return sources, nil
}

type loader func([]load.Source, load.Options) (*load.Result, error)

// read loads the snapshot, if one is asked for, and the files, and prints the warnings about them.
func (f *inputFlags) read(cmd *cobra.Command, with loader) (*load.Result, error) {
	sources, err := fileSources(cmd, f.files)
	if err != nil {
		return nil, err
	}
	options := f.options()
	snapshot, err := f.snapshot(cmd, &options)
	if err != nil {
		return nil, err
	}
	sources = append(snapshot, sources...)
	busy := startProgress(cmd, "Reading")
	defer busy.stop()
	if slices.Contains(f.files, "-") && isTerminal(cmd.InOrStdin()) {
		busy.stop() // it would write over what is being typed
	}
	for i, source := range sources {
		sources[i].Open = func() (io.ReadCloser, error) {
			in, err := source.Open()
			return busy.watch(source.Name, in), err
		}
	}
	result, err := with(sources, options)
	busy.stop()
	printWarnings(cmd, result.Warnings)
	return result, err
}

// snapshot returns the sources of the live cluster, if one is asked for, and adds to options what it learns.
func (f *inputFlags) snapshot(cmd *cobra.Command, options *load.Options) ([]load.Source, error) {
	switch {
	case !f.live && f.target != (live.Target{}):
		return nil, errors.New("--context, --kubeconfig and --request-timeout need --live")
	case !f.live:
		return nil, nil
	case f.target.Timeout < 0:
		return nil, errors.New("--request-timeout cannot be negative")
	}
	client, err := f.target.Connect(cmd.Context())
	if err != nil {
		return nil, err
	}
	defer startProgress(cmd, "Listing").stop() // any earlier, it would write over a prompt to sign in
	return client.Snapshot(cmd.Context(), options)
}

// completePods completes the names of the unbound pods in the files named so far.
func (f *inputFlags) completePods(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	// A pipe, or standard input, would be used up or would block.
	files := slices.DeleteFunc(slices.Clone(f.files), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir() && !info.Mode().IsRegular()
	})
	result, err := load.Load(load.Paths(files...), f.options())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.DeleteFunc(report.PodArguments(result, f.namespace), func(name string) bool { return slices.Contains(args, name) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

// A versionFlag is a Kubernetes version that is checked as the flag is parsed.
type versionFlag struct{ schedule.Version }

func (v *versionFlag) Type() string { return "version" }

func (v *versionFlag) Set(s string) (err error) {
	v.Version, err = schedule.ParseVersion(s)
	return err
}

// A namespaceFlag is a namespace's name that is checked as the flag is parsed.
type namespaceFlag string

func (n *namespaceFlag) Type() string   { return "string" }
func (n *namespaceFlag) String() string { return string(*n) }

func (n *namespaceFlag) Set(s string) error {
	*n = namespaceFlag(s)
	return kube.CheckNamespace(s)
}

// A platformFlag is a platform's name that is checked as the flag is parsed.
type platformFlag string

func (p *platformFlag) Type() string   { return "name" }
func (p *platformFlag) String() string { return string(*p) }

func (p *platformFlag) Set(s string) error {
	*p = platformFlag(s)
	_, err := kube.PlatformNamed(s)
	return err
}
