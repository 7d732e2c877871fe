package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

func newCheckCommand() *cobra.Command {
	var f gateFlags
	cmd := &cobra.Command{
		Use:   "check -f FILE... [--only NAME]",
		Short: "Check that everything fits, and survives losses, drains and rollouts",
		Long: `Run checks for CI on a simulation of the input. Each case starts afresh.

  fits        every pod gets a node
  node-loss   whichever node fails, its pods find another
  zone-loss   likewise for each topology.kubernetes.io/zone
  drain       every node can be drained within its disruption budgets
  rollout     every workload can finish a rollout
  upgrade     each pool's nodes can be replaced in turn; only if --only names it

A check is passed, failed or incomplete. Each cause is a finding with an id, by
which --accept lets it pass, and an error has a script that podfit run replays.`,
		Example: `  podfit check -f examples/shop
  helm template ./chart | podfit check --live -f - -n shop --only rollout,drain
  podfit check -f manifests --strict --accept accepted.yaml --write junit=podfit.xml`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.judge(cmd, load.Load, func(input *load.Result, gate advise.Gate) (*report.CheckDocument, error) {
				return report.Check(cmd.Context(), input, gate)
			})
		},
	}
	f.register(cmd)
	return cmd
}

// gateFlags are the flags of check and diff.
type gateFlags struct {
	question
	only, accept, write    []string
	selector, minAvailable string
	strict                 bool
	draws, seed, surge     int
	pool                   string
}

var checkNames = namesOf(append(advise.Checks(), advise.Upgrade), func(check advise.Check) string { return string(check) })

func (f *gateFlags) register(cmd *cobra.Command) {
	f.output.known = report.GateFormats
	f.question.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.write, "write", nil, "also write the answer as `format=file`, as in sarif=podfit.sarif; repeats")
	flags.StringSliceVar(&f.only, "only", nil, "run only the check with this `name`; repeats, or takes commas")
	flags.StringVarP(&f.selector, "selector", "l", "", "let only the pods with these `labels` fail a check, as in app=web")
	flags.BoolVar(&f.strict, "strict", false, "also fail on a warning, and on an incomplete check")
	flags.StringArrayVar(&f.accept, "accept", nil, "a `file` of known findings, each with a reason, that fail nothing; repeats")
	flags.StringVar(&f.minAvailable, "min-available", "", "also fail if a loss or a drain leaves a workload fewer replicas than this `count` or percentage")
	flags.IntVar(&f.draws, "draws", 0, "in how many ways to draw Kubernetes' lots; 1 is the documented draw alone (default 5)")
	flags.IntVar(&f.seed, "seed", 0, "play only the draw with this seed, which a finding names")
	flags.StringVar(&f.pool, "pool", "", "upgrade only the pool with this `name`")
	flags.IntVar(&f.surge, "surge", 1, "how many new nodes an upgrade adds ahead of their drains")
	offer(cmd, "only", checkNames...)
	for _, flag := range []string{"selector", "min-available", "draws", "seed", "pool", "surge"} {
		offer(cmd, flag)
	}
	_ = cmd.MarkFlagFilename("accept", "yaml", "yml") // it fails only for a flag that does not exist
}

// gate returns what the flags ask for. It finds their faults before any long work.
func (f *gateFlags) gate(cmd *cobra.Command) (gate advise.Gate, err error) {
	gate = advise.Gate{Strict: f.strict, CheckOptions: advise.CheckOptions{Namespace: f.namespace, Draws: f.draws, Seed: f.seed, Pool: f.pool}}
	if cmd.Flags().Changed("surge") {
		gate.Surge = &f.surge
	}
	gate.FewFixes = f.output.name == "text" && len(f.write) == 0 // which shows no more
	switch given := cmd.Flags().Changed; {
	case given("draws") && f.draws < 1:
		return gate, errors.New("--draws must be at least 1")
	case f.seed < 0:
		return gate, errors.New("--seed cannot be negative")
	case given("seed") && f.draws > 1:
		return gate, errors.New("--seed plays one draw, so leave out --draws")
	case given("seed"):
		gate.Draws = 1 // the documented draw has the seed 0
	}
	if gate.Selector, err = labels.Parse(f.selector); err != nil {
		return gate, fmt.Errorf("--selector: %w", err)
	}
	if cmd.Flags().Changed("min-available") {
		if gate.MinAvailable, err = report.ParseMinAvailable(f.minAvailable); err != nil {
			return gate, fmt.Errorf("--min-available: %w", err)
		}
	}
	for _, name := range f.only {
		if !slices.Contains(checkNames, name) {
			return gate, fmt.Errorf("--only: there is no check %q; the checks are %s", name, strings.Join(checkNames, ", "))
		}
		gate.Only = append(gate.Only, advise.Check(name))
	}
	if err := f.output.checkWrites(f.write); err != nil {
		return gate, err
	}
	for _, write := range f.write {
		if _, file, _ := strings.Cut(write, "="); slices.ContainsFunc(f.accept, func(kept string) bool { return filepath.Clean(kept) == filepath.Clean(file) }) {
			return gate, fmt.Errorf("--write would replace %s and lose its reasons: add to it with -o accept >> %[1]s", file)
		}
	}
	for _, file := range f.accept {
		text, err := os.ReadFile(file)
		if err != nil {
			return gate, fmt.Errorf("--accept: %w", err)
		}
		entries, err := advise.ReadAcceptances(file, text)
		if err != nil {
			return gate, err
		}
		gate.Accepted = append(gate.Accepted, entries...)
	}
	return gate, nil
}

// judge loads the input, holds it to the gate with ask, and writes the answer wherever it is wanted.
func (f *gateFlags) judge(cmd *cobra.Command, with loader, ask func(*load.Result, advise.Gate) (*report.CheckDocument, error)) error {
	gate, err := f.gate(cmd)
	if err != nil {
		return err
	}
	return f.answerWith(cmd, with, "Settling the cluster", func(input *load.Result, busy *progress) (document, error) {
		gate.Progress = func(check advise.Check, done, total int) {
			busy.set(fmt.Sprintf("Checking %s, %d of %d", check, done, total))
		}
		doc, err := ask(input, gate)
		if err != nil {
			return nil, err
		}
		if err := writeFiles(doc, f.write); err != nil {
			return nil, err
		}
		if f.output.name == "text" {
			doc.Warnings = nil // they are among its findings, and standard error would repeat them
		}
		return doc, nil
	})
}
