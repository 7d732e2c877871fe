// Firstfit is the yardstick for podfit plan. It reads nodes and waiting pods, writes them back with a price on
// each node, and reports what first-fit-decreasing would pay for nodes of the same makes. See docs/plan.md.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
)

// The prices of an hour. They are made up, in the proportions of the large clouds' lists.
const perCPU, perGiB, perGPU = 0.03, 0.004, 1.0

// amounts are CPUs, GiB, GPUs and pods.
type amounts [4]float64

func amountsOf(list corev1.ResourceList) (a amounts) {
	a[0], a[1], a[3] = list.Cpu().AsApproximateFloat64(), list.Memory().AsApproximateFloat64()/(1<<30), list.Pods().AsApproximateFloat64()
	for name, n := range list {
		if kube.IsExtended(name) {
			a[2] += n.AsApproximateFloat64()
		}
	}
	return a
}

func (a amounts) price() float64 { return perCPU*a[0] + perGiB*a[1] + perGPU*a[2] }

// A bin is a node and the pods that are packed on it.
type bin struct {
	node  *corev1.Node
	size  amounts
	used  amounts
	items []item
}

type item struct {
	pod   *corev1.Pod
	needs amounts
	rules affinity.NodeRules
}

// with returns the bin with one more item, and whether that fits.
func (b bin) with(it item) (bin, bool) {
	for r, need := range it.needs {
		if b.used[r] += need; b.used[r] > b.size[r]+1e-9 {
			return b, false
		}
	}
	b.items = append(slices.Clip(b.items), it)
	return b, it.rules.Match(b.node)
}

// firstOf returns the first of the bins that takes all the items, with them, or -1.
func firstOf(bins []bin, items ...item) (int, bin) {
next:
	for i, b := range bins {
		for _, it := range items {
			var fits bool
			if b, fits = b.with(it); !fits {
				continue next
			}
		}
		return i, b
	}
	return -1, bin{}
}

// pack puts each item in the first bin that takes it, or else in the first of the makes that does. At the end each bin becomes the cheapest that holds the same.
func pack(items []item, makes, cheapest []bin) (bins []bin) {
	for _, it := range items {
		if i, b := firstOf(bins, it); i >= 0 {
			bins[i] = b
		} else {
			_, b = firstOf(makes, it)
			bins = append(bins, b)
		}
	}
	for i, b := range bins {
		_, bins[i] = firstOf(cheapest, b.items...)
	}
	return bins
}

func main() {
	log.SetFlags(0)
	sorted := flag.Bool("sorted", false, "queue the pods in the order in which they are packed, the dearest first")
	flag.Parse()
	in := fixture.Must(load.Load([]load.Source{{Name: "the input", Open: func() (io.ReadCloser, error) { return os.Stdin, nil }}}, load.Options{}))
	var makes []bin
	for _, obj := range in.Objects() {
		if node, ok := obj.(*corev1.Node); ok {
			size := amountsOf(node.Status.Allocatable)
			node.Annotations, makes = map[string]string{"podfit/price": fmt.Sprintf("%.6f", size.price())}, append(makes, bin{node: node, size: size})
		}
	}
	var items []item
	objects := in.Objects()
	for _, pod := range in.Cluster.Queue() {
		needs := amountsOf(in.Cluster.Requests(pod))
		needs[3] = 1
		it := item{pod, needs, fixture.Must(affinity.ForNodes(pod))}
		if i, _ := firstOf(makes, it); i >= 0 {
			items = append(items, it)
			continue
		}
		log.Printf("pod %s fits no node, and is left out", pod.Name)
		objects = slices.DeleteFunc(objects, func(obj runtime.Object) bool { return kube.KeyOf(obj) == kube.KeyOf(pod) })
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(b.needs.price(), a.needs.price()) })
	if *sorted {
		objects = slices.DeleteFunc(objects, func(obj runtime.Object) bool { return kube.KindOf(obj) == kube.Pod })
		for _, it := range items {
			objects = append(objects, it.pod)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}); err != nil {
		log.Fatal(err)
	}
	slices.SortStableFunc(makes, func(a, b bin) int { return cmp.Compare(a.size.price(), b.size.price()) })
	dearest := slices.Clone(makes)
	slices.Reverse(dearest)
	report("opening the cheapest node that fits", objects, pack(items, makes, makes))
	report("opening the largest node that fits", objects, pack(items, dearest, makes))
}

// report prints what a packing costs, and how many pods the scheduler leaves over on its nodes.
func report(name string, input []runtime.Object, bins []bin) {
	objects, cost := slices.DeleteFunc(slices.Clone(input), func(obj runtime.Object) bool { return kube.KindOf(obj) == kube.Node }), 0.0
	for i, b := range bins {
		node := b.node.DeepCopy()
		node.Name = fmt.Sprint("bin-", i)
		objects, cost = append(objects, node), cost+b.size.price()
	}
	in := fixture.Must(load.Load([]load.Source{load.Objects(objects...)}, load.Options{}))
	fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
	log.Printf("first-fit-decreasing, %s: %.2f for %d nodes, on which the scheduler leaves %d pods Pending", name, cost, len(bins), len(in.Cluster.Queue()))
}
