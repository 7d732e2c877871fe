// Command benchvs times kube-scheduler, from KUBEBUILDER_ASSETS, and podfit on the same
// objects, one after the other. It prints milliseconds per pod and the ratios as a Markdown table.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/benchload"
	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/devices"
)

// podfitRuns is how often podfit is timed. Its run is short enough for one hiccup to matter, so the median counts.
const podfitRuns = 5

func main() {
	var names []string
	for _, w := range benchload.All() {
		names = append(names, w.Name)
	}
	chosen := flag.String("workloads", strings.Join(names, ","), "the workloads to run")
	pods := flag.Int("pods", 0, "stop kube-scheduler once it has tried this many pods; 0 means all (podfit always places all)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, names, strings.Split(*chosen, ","), *pods)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchvs:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, names, chosen []string, pods int) error {
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no workload is named %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	fmt.Println("| Workload | kube-scheduler | All nodes, ms | Sampling, ms | podfit, ms | Against all nodes | Against sampling |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	for _, name := range chosen {
		if err := race(ctx, benchload.All()[slices.Index(names, name)], pods); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func race(ctx context.Context, w benchload.Workload, pods int) error {
	objects, pending := w.Build()
	if pending[0].Spec.Priority == nil {
		// Only preemption reads a running pod's status, and storing it takes as long as storing the pod.
		for _, o := range objects {
			if pod, ok := o.(*corev1.Pod); ok {
				pod.Status = corev1.PodStatus{}
			}
		}
	}
	for _, pod := range pending {
		objects = append(objects, pod)
	}
	if pods <= 0 || pods > len(pending) {
		pods = len(pending)
	}
	version, allNodes, sampling, err := timePeer(ctx, objects, pods)
	if err != nil {
		return err
	}
	ours, err := timePodfit(objects, version)
	if err != nil {
		return err
	}
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	fmt.Printf("| %s | %s | %.1f | %.1f | %.4f | %.0f× | %.0f× |\n",
		w.Name, version, ms(allNodes), ms(sampling), ms(ours), ms(allNodes)/ms(ours), ms(sampling)/ms(ours))
	return nil
}

// timePeer takes a control plane of its own, since starting one is quicker than emptying one.
func timePeer(ctx context.Context, objects []apiruntime.Object, pods int) (
	version string, all, sampling time.Duration, err error) {
	plane, err := harness.Start(ctx)
	if err != nil {
		return "", 0, 0, err
	}
	defer plane.Close()
	if err = plane.Store(ctx, objects); err == nil {
		all, err = plane.TimeScheduler(ctx, 100, pods)
	}
	if err == nil {
		sampling, err = plane.TimeScheduler(ctx, 0, pods)
	}
	return plane.Version, all, sampling, err
}

// timePodfit returns the time per pod to place the queue. Each run has a new cluster and scheduler, so that it pays for the lazy indexes.
func timePodfit(objects []apiruntime.Object, kubernetes string) (time.Duration, error) {
	version, err := schedule.ParseVersion(kubernetes)
	if err != nil {
		return 0, err
	}
	var times []time.Duration
	for range podfitRuns {
		cluster, err := schedule.NewCluster(objects...)
		if err != nil {
			return 0, err
		}
		cluster.SetVersion(version)
		scheduler, err := schedule.New(devices.Enable(schedule.DefaultProfile()))
		if err != nil {
			return 0, err
		}
		runtime.GC()
		start := time.Now()
		decisions, err := scheduler.ScheduleAll(cluster)
		elapsed := time.Since(start)
		if err != nil {
			return 0, err
		}
		if i := slices.IndexFunc(decisions, func(d *schedule.Decision) bool { return !d.Placed() }); i >= 0 {
			return 0, fmt.Errorf("podfit did not place %s: %s", decisions[i].Pod.Name, decisions[i].Message)
		}
		times = append(times, elapsed/time.Duration(len(decisions)))
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
