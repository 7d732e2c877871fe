//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var (
	generator = flag.String("generator", "", "a Python `script` that takes a shape and a count of nodes, and prints that cluster")
	nodeSizes = flag.String("sizes", "100,1000", "the counts of nodes for BenchmarkCommands")
	drawSeed  = flag.String("draw", "", "the `seed` of the one draw that BenchmarkCommands plays, if not the documented one")
)

// BenchmarkCommands runs the built command as people do, and reports what the process cost.
func BenchmarkCommands(b *testing.B) {
	if *generator == "" {
		b.Skip("it needs -generator: see docs/performance.md")
	}
	folder := b.TempDir()
	program, change := filepath.Join(folder, "podfit"), filepath.Join(folder, "change.yaml")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	const newApp = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: new, namespace: ns0}, spec: {replicas: 10, selector: {matchLabels: {app: new}},
  template: {metadata: {labels: {app: new}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 500m}}}]}}}}`
	if err := os.WriteFile(change, []byte(newApp), 0o600); err != nil {
		b.Fatal(err)
	}
	oneDraw := []string{"--draws", "1"}
	if *drawSeed != "" {
		oneDraw = append(oneDraw, "--seed", *drawSeed)
	}
	commands := map[string][]string{
		"schedule": {"schedule"}, "usage": {"usage"}, "capacity": {"capacity", "deployment/ns0/web"},
		"check": append([]string{"check"}, oneDraw...), "diff": append([]string{"diff", "--to", change}, oneDraw...), "default": {"check"},
	}
	for _, row := range []string{
		"tight-schedule", "tight-check", "pending-check", "one-apart-check", "one-plain-check", "preempt-check",
		"preempt-schedule", "namespaces-schedule", "roomy-capacity", "tight-diff", "tight-usage", "tight-default",
	} {
		cut := strings.LastIndex(row, "-")
		shape, args := row[:cut], commands[row[cut+1:]]
		for nodes := range strings.SplitSeq(*nodeSizes, ",") {
			b.Run(row+"/"+nodes, func(b *testing.B) {
				cluster := filepath.Join(folder, fmt.Sprintf("%s-%s.json", shape, nodes))
				if _, err := os.Stat(cluster); err != nil {
					generate := exec.CommandContext(b.Context(), "python3", *generator, shape, nodes)
					file := must(os.Create(cluster))
					generate.Stdout = file
					if err := errors.Join(generate.Run(), file.Close()); err != nil {
						b.Fatal(err)
					}
				}
				measure(b, program, append(args, "-f", cluster))
			})
		}
	}
}

func measure(b *testing.B, program string, args []string) {
	var seconds float64
	var peak int64
	for b.Loop() {
		run := exec.CommandContext(b.Context(), program, args...)
		if err := run.Run(); err != nil && run.ProcessState.ExitCode() != int(statusFailed) {
			b.Fatal(err)
		}
		seconds += (run.ProcessState.UserTime() + run.ProcessState.SystemTime()).Seconds()
		peak = max(peak, run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(seconds/float64(b.N), "processor-s")
	b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
}
