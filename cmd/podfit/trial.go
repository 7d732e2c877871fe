package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/schedtest"
)

// expectationFlags are named as schedtest names the expectations.
var expectationFlags = [][2]string{
	{"only-on", "expect its pods only on nodes that match this `selector`"},
	{"never-beside", "expect no pod that matches this `selector` on their nodes, or with SELECTOR@KEY in their domains of that key"},
	{"spread-over", "expect its pods in this `number` of zones, or with N@KEY of domains of that key"},
	{"never-preempted-by", "expect that this `KIND/NAME`, a workload or a priorityclass, never evicts them"},
	{"survives", "expect it to pass the check with this `name`: node-loss, zone-loss, drain or rollout; takes commas"},
	{"min-ready", "expect this `number` of ready replicas throughout any losses, drains and rollouts"},
	{"leaves-tainted", "expect its pods to leave a node in time, as in this `TAINT@TIME`: spot:NoExecute@60s"},
}

type testFlags struct {
	question
	search            schedtest.Search
	values            map[string]*[]string
	files, write      []string
	schedules, strict bool
}

func newTestCommand() *cobra.Command {
	f := &testFlags{values: map[string]*[]string{}}
	cmd := &cobra.Command{
		Use:   "test -f FILE... KIND/NAME EXPECTATION...",
		Short: "Search for a cluster that breaks what you expect of a workload",
		Long: `Search clusters like the given one for the smallest that breaks an expectation:
busier, with more or fewer nodes, with other people's pods, under other draws.
A failure comes with its cause, and with a fix that the same search has tried.

The exit status is 1 if one is found, or if no cluster put an expectation to the test.`,
		Example: `  podfit test -f examples/traps/nodes.yaml -f examples/traps/wrong sts/db --only-on pool=db
  helm template ./chart | podfit test -f - --expect chart/expect.yaml --nodes count=6,cpu=4,memory=16Gi,zones=a/b/c`,
		ValidArgsFunction: f.completePods,
		RunE:              f.run,
	}
	f.output.known, f.whole = report.TestFormats, true
	f.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.schedules, "schedules", false, "expect a node for every pod")
	for _, flag := range expectationFlags {
		f.values[flag[0]] = flags.StringArray(flag[0], nil, flag[1])
		if flag[0] != "survives" {
			offer(cmd, flag[0])
		}
	}
	flags.StringArrayVar(&f.files, "expect", nil, "a YAML `file` of workloads and their expectations; repeats")
	flags.IntVar(&f.search.Runs, "runs", 0, "how many clusters to try for each expectation (default 200, or 60 for those over time)")
	flags.Int64Var(&f.search.Seed, "seed", 1, "the seed of the first cluster")
	flags.IntVar(&f.search.Draws, "draws", 0, "in how many ways to draw Kubernetes' lots; 1 is the documented draw alone (default 5)")
	flags.BoolVar(&f.search.Full, "full", false, "also count the failures that more room would mend")
	flags.BoolVar(&f.strict, "strict", false, "also exit with 1 if an answer is incomplete")
	flags.StringArrayVar(&f.write, "write", nil, "also write the answer to a file, as `FORMAT=FILE`; repeats")
	flags.Lookup("namespace").Usage = "the namespace of objects and workloads that name none"
	offer(cmd, "survives", checkNames[1:len(advise.Checks())]...)
	for _, flag := range []string{"runs", "seed", "draws"} {
		offer(cmd, flag)
	}
	return cmd
}

// wishes returns the flags' expectations for each workload that is named, and then the files'.
func (f *testFlags) wishes(workloads []string) (all []report.Wish, _ error) {
	var given []report.Wish
	if f.schedules {
		given = append(given, report.Wish{Name: "schedules"})
	}
	for _, flag := range expectationFlags {
		values := *f.values[flag[0]]
		if flag[0] == "survives" && values != nil {
			values = strings.Split(strings.Join(values, ","), ",")
		}
		for _, value := range values {
			given = append(given, report.Wish{Name: flag[0], Value: value})
		}
	}
	if (given == nil) != (len(workloads) == 0) || given == nil && f.files == nil {
		return nil, errors.New("name a workload and what you expect of it, as in deployment/web --only-on pool=web, or give --expect FILE")
	}
	for _, workload := range workloads {
		for _, wish := range given {
			wish.Workload = workload
			all = append(all, wish)
		}
	}
	for _, file := range f.files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--expect: %w", err)
		}
		more, err := report.ReadWishes(file, text)
		if all = append(all, more...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (f *testFlags) run(cmd *cobra.Command, workloads []string) error {
	for flag, value := range map[string]int64{"runs": int64(f.search.Runs), "draws": int64(f.search.Draws), "seed": f.search.Seed} {
		if cmd.Flags().Changed(flag) && value < 1 {
			return errors.New("--runs, --draws and --seed must be at least 1")
		}
	}
	wishes, err := f.wishes(workloads)
	if err = cmp.Or(err, f.output.checkWrites(f.write)); err != nil {
		return err
	}
	return f.answer(cmd, "Searching", func(input *load.Result, busy *progress) (document, error) {
		f.search.Input, f.search.Progress = input, func(e schedtest.Expectation, done, total int) {
			busy.set(fmt.Sprintf("Trying %s, %d of %d", e, done, total))
		}
		doc, err := report.Test(cmd.Context(), f.search, f.namespace, wishes)
		if err != nil {
			return nil, err
		}
		if f.strict && doc.Status == advise.StatusIncomplete {
			doc.Passed, doc.Status = false, advise.StatusFailed
		}
		return doc, writeFiles(doc, f.write)
	})
}
