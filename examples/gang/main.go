// Gang is a batch scheduler: groups of pods start all at once or not at all, in an order of its own.
//
//	go run ./examples/gang examples/gang/jobs.yaml
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/load"
)

var options = load.Options{Registry: config.Registry{"Gangs": newGangs}, Kinds: []runtime.Object{&PodGroup{}}}

func main() {
	if err := run(os.Stdout, os.Args[1:]...); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, paths ...string) error {
	input, err := load.Load(load.Paths(paths...), options)
	if err != nil {
		return err
	}
	decisions, err := input.Scheduler.ScheduleAll(input.Cluster)
	if err != nil {
		return err
	}
	advisor := advise.For(input, input.Cluster)
	for _, d := range decisions {
		if d.Placed() {
			fmt.Fprintln(out, d.Pod.Name, "runs on", d.Node)
			for _, victim := range d.Victims {
				fmt.Fprintln(out, "  it evicts", victim.Name)
			}
			continue
		}
		fmt.Fprintln(out, d.Pod.Name, "waits:", d.Message)
		fixes, err := advisor.Fixes(d.Pod)
		if err != nil {
			return err
		}
		for _, fix := range fixes {
			fmt.Fprintln(out, "  fix:", fix)
		}
	}
	return nil
}
