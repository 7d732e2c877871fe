package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// diffFlags are the flags of podfit diff.
type diffFlags struct {
	gateFlags
	change []string
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff -f BEFORE... --to CHANGE...",
		Short: "Say what a change makes worse or better, in any namespace",
		Long: `Apply a change to the cluster as it is, and run the checks of podfit check on
both. Only what the change brings, or makes worse, can fail it: in any namespace,
evictions of other teams' pods included. As with kubectl apply, an object that
the change leaves out stays.`,
		Example: `  podfit diff -f dump.yaml --to app.yaml
  helm template ./chart | podfit diff --live -n shop --to - -o markdown`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	cmd.Flags().StringArrayVar(&f.change, "to", nil, "the change: a `file`, a folder, or - for standard input; repeats")
	f.register(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the namespace of objects that name none; a new failure counts in any"
	_ = cmd.MarkFlagFilename("to", "yaml", "yml", "json") // it fails only for a flag that does not exist
	return cmd
}

func (f *diffFlags) run(cmd *cobra.Command, _ []string) error {
	switch {
	case len(f.change) == 0:
		return errors.New("no change: give --to FILE, or --to - for standard input")
	case !f.given():
		return errors.New("nothing to apply the change to: give -f FILE, --live or --nodes")
	case slices.Contains(f.files, "-") && slices.Contains(f.change, "-"):
		return errStdinTwice
	}
	change, err := fileSources(cmd, f.change)
	if err != nil {
		return err
	}
	var before *load.Result
	both := func(sources []load.Source, options load.Options) (_ *load.Result, err error) {
		for i := range sources {
			sources[i].Open = remembered(sources[i].Open)
		}
		if table := &options.InstanceTypes; table.Open != nil {
			table.Open = remembered(table.Open)
		}
		if before, err = load.Load(sources, options); err != nil {
			return before, err
		}
		return load.Load(slices.Concat(sources, change), options)
	}
	return f.judge(cmd, both, func(after *load.Result, gate advise.Gate) (*report.CheckDocument, error) {
		return report.Diff(cmd.Context(), before, after, gate)
	})
}

// remembered returns an open whose second call gives the bytes of the first. A pipe has
// them only once, and a cluster or a file that changed in between would pass for the change.
func remembered(open func() (io.ReadCloser, error)) func() (io.ReadCloser, error) {
	var text *bytes.Buffer
	return func() (io.ReadCloser, error) {
		if kept := text; kept != nil {
			text = nil
			return io.NopCloser(kept), nil
		}
		in, err := open()
		if err != nil {
			return nil, err
		}
		text = new(bytes.Buffer)
		_, err = text.ReadFrom(in)
		return io.NopCloser(bytes.NewReader(text.Bytes())), cmp.Or(err, in.Close())
	}
}
