package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

func newCapacityCommand() *cobra.Command {
	var q question
	var limit int
	cmd := &cobra.Command{
		Use:   "capacity -f FILE... POD-OR-KIND/NAME",
		Short: "Count how many more copies of a pod fit, and what stops the next",
		Long: `Count how many more copies of a pod, or replicas of a workload, fit without
evicting anything, where they go, and what stops the next.

The waiting pods are placed first, a workload's own replicas among them. A
waiting pod that is itself named counts as the first copy. No room is an
answer too: the exit status is 0.`,
		Example: `  podfit capacity -f examples/shop deploy/web
  podfit capacity --live -f worker.yaml worker -o json`,
		ValidArgsFunction: q.completePods,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one pod or workload, such as web-0 or deploy/web")
			}
			if limit < 1 {
				return errors.New("--limit must be at least 1")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return q.answer(cmd, "Counting", func(input *load.Result, _ *progress) (document, error) {
				return report.Capacity(input, args[0], q.namespace, limit)
			})
		},
	}
	q.register(cmd)
	cmd.Flags().IntVar(&limit, "limit", advise.DefaultLimit, "stop counting at this `number`")
	return cmd
}
