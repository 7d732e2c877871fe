package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// checkFlags are the flags of podfit check.
type checkFlags struct {
	question
	only     []string
	selector string
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check -f FILE... [--only NAME]",
		Short: "Check that everything fits, and survives losses, drains and rollouts",
		Long: `Run checks for CI on a simulation of the input. Each case starts afresh.

  fits        every pod gets a node
  node-loss   whichever node fails, its pods find another
  zone-loss   likewise for each topology.kubernetes.io/zone
  drain       every node can be drained within its disruption budgets
  rollout     every Deployment can finish a rollout

A failure shows its smallest case, and a script for podfit run that replays it.`,
		Example: `  podfit check -f examples/shop
  helm template ./chart | podfit check --live -f - -n shop --only rollout,drain`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.register(cmd)
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "run only the check with this `name`; repeats, or takes commas")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "let only the pods with these `labels` fail a check, as in app=web")
	offer(cmd, "only", checkNames...)
	offer(cmd, "selector")
	return cmd
}

var checkNames = namesOf(advise.Checks(), func(check advise.Check) string { return string(check) })

func (f *checkFlags) run(cmd *cobra.Command, _ []string) error {
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	options := advise.CheckOptions{Namespace: f.namespace, Selector: selector}
	for _, name := range f.only {
		if !slices.Contains(checkNames, name) {
			return fmt.Errorf("--only: there is no check %q; the checks are %s", name, strings.Join(checkNames, ", "))
		}
		options.Only = append(options.Only, advise.Check(name))
	}
	return f.answer(cmd, "Settling the cluster", func(input *load.Result, busy *progress) (document, error) {
		options.Progress = func(check advise.Check, done, total int) {
			busy.set(fmt.Sprintf("Checking %s, %d of %d", check, done, total))
		}
		return report.Check(cmd.Context(), input, options)
	})
}
