// Quickstart is the README's Go program. Run it from the root of the repository.
package main

import (
	"fmt"
	"log"

	"github.com/podfit/podfit/schedule/load"
)

func main() {
	input, err := load.Files("examples/shop") // load.Load also takes texts, and your own objects
	check(err)
	decisions, err := input.Scheduler.ScheduleAll(input.Cluster)
	check(err)
	for _, d := range decisions {
		fmt.Println(d.Pod.Name, d.Outcome, d.Node, d.Message)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
