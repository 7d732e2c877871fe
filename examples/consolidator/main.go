// Consolidator finds the nodes that a cluster can do without. Give it manifests or a dump:
//
//	go run ./examples/consolidator examples/consolidator/cluster.yaml
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/podfit/podfit/schedule/load"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, os.Args[1:]...)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, paths ...string) error {
	input, err := load.Load(load.Paths(paths...), load.Options{Context: ctx})
	if err != nil {
		return err
	}
	for _, warning := range input.Warnings {
		fmt.Fprintln(out, "warning:", warning)
	}
	decisions, err := input.Scheduler.ScheduleAllContext(ctx, input.Cluster)
	if err != nil {
		return err
	}
	for _, d := range decisions {
		if !d.Placed() {
			return fmt.Errorf("no node can go while %s waits: %s", d.Pod.Name, d.Message)
		}
	}
	verdicts, err := consolidate(ctx, input.Scheduler, input.Cluster)
	for _, v := range verdicts {
		if v.held != "" {
			fmt.Fprintf(out, "%s stays for %s\n", v.node, v.held)
			continue
		}
		fmt.Fprintf(out, "%s can go\n", v.node)
		for _, d := range v.moves {
			fmt.Fprintf(out, "  %s moves to %s\n", d.Pod.Name, d.Node)
			for _, caveat := range d.Caveats {
				fmt.Fprintf(out, "    caveat: %s\n", caveat)
			}
		}
	}
	return err
}
