package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/load"
)

func newScheduleCommand() *cobra.Command {
	var all bool
	ask := func(input *load.Result, options report.Options) (*report.Document, error) {
		options.All = all
		return report.Schedule(input, options)
	}
	cmd := decisionCommand(ask, &cobra.Command{
		Use:   "schedule -f FILE...",
		Short: "Place every unbound pod, as kube-scheduler would",
		Long: `Place every unbound pod in queue order, each seeing those before it, with
preemption. Workloads are expanded into the pods that they lack.`,
		Example: `  podfit schedule -f examples/shop
  kustomize build . | podfit schedule --live -f -
  helm template ./chart | podfit schedule -f - --nodes ` + load.PoolExample,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args:              noArguments,
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every pod, where the text would sum up a long answer")
	return cmd
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: each file needs its own -f", args[0])
	}
	return nil
}

func newExplainCommand() *cobra.Command {
	return decisionCommand(report.Explain, &cobra.Command{
		Use:   "explain -f FILE... [POD...]",
		Short: "Say where a pod would go, why not elsewhere, and what to change",
		Long: `Judge each unbound pod, or each that is named, against the cluster as given,
with a verdict for every node. The pods do not see one another.

A POD is NAME, NAMESPACE/NAME, or a workload's KIND/NAME. A pod that already has
a node is judged as if it were created anew.`,
		Example: `  podfit explain -f examples/shop job/train
  podfit explain --live -n shop
  podfit explain -f dump.json -o json`,
	})
}

// decisionCommand completes cmd as one that loads the input, asks a question of it and prints the answer.
func decisionCommand(ask func(*load.Result, report.Options) (*report.Document, error), cmd *cobra.Command) *cobra.Command {
	var q question
	var timings bool
	q.register(cmd)
	cmd.Flags().BoolVar(&timings, "timings", false, "report how long loading and deciding took")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = q.completePods
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		start := time.Now()
		return q.answer(cmd, "Deciding", func(input *load.Result, _ *progress) (document, error) {
			options := report.Options{Pods: args, Namespace: q.namespace, Timings: timings, Loading: time.Since(start)}
			return ask(input, options)
		})
	}
	return cmd
}
