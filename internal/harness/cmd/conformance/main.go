// Command conformance holds podfit against kube-scheduler.
//
//	conformance [flags]               ask the binaries in KUBEBUILDER_ASSETS about fresh cases
//	conformance [flags] RECORDING...  replay recordings; only -shrink needs the binaries
//
// It exits with 1 if any answer differs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/podfit/podfit/internal/harness"
)

type round struct {
	seed, cases      int64
	record, shrinkTo string
	topic, platform  string

	plane         *harness.ControlPlane
	agreed        map[string]int // by version and outcome
	disagreements int
}

func main() {
	r := round{agreed: map[string]int{}}
	flag.Int64Var(&r.seed, "seed", 1, "the seed of the first case")
	flag.Int64Var(&r.cases, "cases", 86, "how many cases to generate, each of up to 48 decisions")
	flag.StringVar(&r.record, "record", "", "append the fresh cases and their answers to this `file` (.jsonl or .jsonl.gz)")
	flag.StringVar(&r.shrinkTo, "shrink", "", "shrink each case's first disagreement, and append it to this `file`")
	flag.StringVar(&r.topic, "topic", "", "generate cases about one of: "+strings.Join(harness.Topics(), ", "))
	flag.StringVar(&r.platform, "platform", "", "run the API server with this platform's admission plugins")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(2)
	}
	if r.disagreements > 0 {
		os.Exit(1)
	}
}

func (r *round) run(ctx context.Context, recordings []string) (err error) {
	if r.topic != "" && !slices.Contains(harness.Topics(), r.topic) {
		return fmt.Errorf("no topic is called %q: choose from %s", r.topic, strings.Join(harness.Topics(), ", "))
	}
	if len(recordings) == 0 || r.shrinkTo != "" {
		if r.plane, err = harness.StartAs(ctx, r.platform); err != nil {
			return err
		}
		defer r.plane.Close()
	}
	for i := int64(0); len(recordings) == 0 && i < r.cases; i++ {
		c, err := r.plane.Record(ctx, harness.GenerateOn(r.topic, r.seed+i))
		if err == nil && r.record != "" {
			err = harness.Append(r.record, c)
		}
		if err := r.check(ctx, c, err); err != nil {
			return err
		}
	}
	for _, path := range recordings {
		for c, err := range harness.ReadCases(path) {
			if err := r.check(ctx, c, err); err != nil {
				return err
			}
		}
	}
	total := 0
	for _, kind := range slices.Sorted(maps.Keys(r.agreed)) {
		fmt.Printf("%-18s %6d\n", kind, r.agreed[kind])
		total += r.agreed[kind]
	}
	fmt.Printf("%d agreed, %d differed\n", total, r.disagreements)
	if total+r.disagreements == 0 {
		return errors.New("no decision was compared")
	}
	return nil
}

// check compares podfit's answers with those of c, unless getting c failed or the round is to end.
func (r *round) check(ctx context.Context, c harness.Case, failure error) error {
	if err := errors.Join(failure, ctx.Err()); err != nil {
		return err
	}
	found, err := harness.Compare(c)
	if err != nil {
		fmt.Println(err)
		r.disagreements += len(c.Probes)
		return nil
	}
	for i, probe := range c.Probes {
		if !slices.ContainsFunc(found, func(d harness.Disagreement) bool { return d.Probe == i }) {
			r.agreed[c.Kubernetes+" "+probe.Want.Outcome]++
		}
	}
	for _, d := range found {
		fmt.Println(d)
	}
	r.disagreements += len(found)
	if len(found) == 0 || r.shrinkTo == "" {
		return nil
	}
	if c.Kubernetes != r.plane.Version {
		return fmt.Errorf("case %s was recorded on %s, but the binaries are %s", c.Name, c.Kubernetes, r.plane.Version)
	}
	small, err := r.plane.Shrink(ctx, c, found[0])
	if errors.Is(err, harness.ErrUnrepeatable) {
		fmt.Printf("%s: %v\n", c.Name, err)
		return nil
	} else if err != nil {
		return err
	}
	fmt.Printf("%s: shrunk from %d objects to %d, in %s\n", c.Name, len(c.Cluster), len(small.Cluster), r.shrinkTo)
	return harness.Append(r.shrinkTo, small)
}
