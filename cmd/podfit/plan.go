package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

func newPlanCommand() *cobra.Command {
	var (
		q        question
		options  advise.PlanOptions
		survives []string
		headroom string
	)
	cmd := &cobra.Command{
		Use:   "plan -f FILE... [--nodes POOL,max=N,price=P]...",
		Short: "Find the cheapest nodes on which everything runs",
		Long: `Find the cheapest nodes on which the scheduler places every pod, in every draw:
which to add, which to drain and delete, and what holds the others.

It chooses among the pools that have a price: those of --nodes, and with
--instance-types the node groups of a dump and Karpenter's NodePools. The search
has a budget of work, so the same input gives the same plan. Ctrl+C prints the
best plan so far. The exit status is 1 if there is none.`,
		Example: `  podfit plan -f examples/plan/dump.yaml --instance-types examples/plan/prices.csv
  helm template ./chart | podfit plan -f - --survives node-loss \
    --nodes name=small,count=0,max=20,cpu=2,memory=8Gi,price=0.10 \
    --nodes name=large,count=0,max=20,cpu=8,memory=32Gi,price=0.36`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch given := cmd.Flags().Changed; {
			case given("draws") && options.Draws < 1:
				return errors.New("--draws must be at least 1")
			case !(options.Effort > 0):
				return errors.New("--effort must be above 0")
			}
			if options.Headroom, err = report.ParseHeadroom(headroom); err != nil {
				return fmt.Errorf("--headroom: %w", err)
			}
			for _, name := range survives {
				options.Survives = append(options.Survives, advise.Check(name))
			}
			return q.answer(cmd, "Planning", func(input *load.Result, busy *progress) (document, error) {
				ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
				defer stop()
				options.Progress = func(done, cost float64) {
					if line := fmt.Sprintf("Planning, %.0f%% of the budget", 100*done); cost < 0 {
						busy.set(line)
					} else {
						busy.set(fmt.Sprintf("%s, best so far %.2f", line, cost))
					}
				}
				return report.Plan(ctx, input, options)
			})
		},
	}
	q.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&survives, "survives", nil, "also pass the check with this `name`: "+strings.Join(checkNames[1:len(advise.Checks())], ", ")+"; repeats, or takes commas")
	flags.StringVar(&headroom, "headroom", "0%", "keep this `percentage` of the CPU and the memory free")
	flags.BoolVar(&options.AddOnly, "add-only", false, "remove no node")
	flags.IntVar(&options.Draws, "draws", 0, "in how many ways to draw Kubernetes' lots; 1 is the documented draw alone (default 5)")
	flags.Float64Var(&options.Effort, "effort", 1, "multiply the search's budget by this `number`")
	flags.Lookup("namespace").Usage = "the namespace of objects that name none; the plan is for all"
	offer(cmd, "survives", checkNames[1:len(advise.Checks())]...)
	for _, flag := range []string{"headroom", "draws", "effort"} {
		offer(cmd, flag)
	}
	return cmd
}

func newUsageCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "usage -f FILE...",
		Short: "Show what is requested of the nodes, what is stranded, and what still fits",
		Long: `Place the pods that wait, and set what all pods request against what the nodes
offer: by pool, zone and namespace. Then show the room that no pod can use for
lack of something beside it, and the largest pod that still fits each pool.`,
		Example: `  podfit usage -f examples/plan/dump.yaml
  podfit usage --live`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return q.answer(cmd, "Adding up", func(input *load.Result, _ *progress) (document, error) { return report.Usage(input, q.namespace) })
		},
	}
	q.register(cmd)
	return cmd
}
