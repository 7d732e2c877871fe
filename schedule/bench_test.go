package schedule_test

import (
	"flag"
	"fmt"
	goruntime "runtime"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/benchload"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/devices"
)

var benchScale = flag.Int("scale", 1, "multiplies the 5,000 nodes and 150,000 pods of BenchmarkLarge")

func benchWorkload(name string) benchload.Workload {
	all := benchload.All()
	return all[slices.IndexFunc(all, func(w benchload.Workload) bool { return w.Name == name })]
}

func benchCluster(b *testing.B, objects []runtime.Object) *schedule.Cluster {
	c, err := schedule.NewCluster(objects...)
	if err != nil {
		b.Fatal(err)
	}
	return c
}

// benchScheduler is the one that package load makes, so that pods without claims pay for the device plugin too.
var benchScheduler = fixture.Must(schedule.New(devices.Enable(schedule.DefaultProfile())))

func benchDecide(b *testing.B, c *schedule.Cluster, pod *corev1.Pod) *schedule.Decision {
	d, err := benchScheduler.Schedule(c, pod)
	if err != nil || !d.Placed() {
		b.Fatalf("%s was not placed: %+v, %v", pod.Name, d, err)
	}
	return d
}

func benchPlace(b *testing.B, c *schedule.Cluster, pod *corev1.Pod) {
	if err := c.Commit(benchDecide(b, c, pod)); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkPlace decides and commits each workload's pending pods on a new cluster, as the race does.
func BenchmarkPlace(b *testing.B) {
	for _, w := range benchload.All() {
		b.Run(w.Name, func(b *testing.B) {
			objects, pending := w.Build()
			for _, pod := range pending {
				objects = append(objects, pod)
			}
			for b.Loop() {
				b.StopTimer()
				c := benchCluster(b, objects)
				goruntime.GC()
				b.StartTimer()
				if decisions := fixture.Must(benchScheduler.ScheduleAll(c)); !decisions[len(decisions)-1].Placed() {
					b.Fatal("the last pod was not placed")
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/1e3/float64(b.N*len(pending)), "µs/pod")
		})
	}
}

func liveHeap() float64 {
	var m goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

// BenchmarkLarge works on the mixed workload at the largest size that Kubernetes supports.
func BenchmarkLarge(b *testing.B) {
	w := benchWorkload("mixed")
	w.Nodes, w.Running, w.Apps = 5000**benchScale, 150000**benchScale, w.Apps**benchScale
	objects, pending := w.Build()
	before := liveHeap()
	c := benchCluster(b, objects)
	indexed := liveHeap() - before
	each := func(name string, do func(b *testing.B, pod *corev1.Pod)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				do(b, pending[i%len(pending)])
			}
		})
	}
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			benchCluster(b, objects)
		}
		b.ReportMetric(indexed, "MB-held")
	})
	each("decide", func(b *testing.B, pod *corev1.Pod) { benchDecide(b, c, pod) })
	each("fork", func(*testing.B, *corev1.Pod) { c.Fork() })
	each("fork-place-discard", func(b *testing.B, pod *corev1.Pod) { benchPlace(b, c.Fork(), pod) })
	// An informer hands over pods that it has just decoded. Old ones, picked at random, must first come from main memory.
	arriving := make([]runtime.Object, len(pending))
	for i, pod := range pending {
		bound := *pod
		bound.Spec.NodeName = objects[len(objects)-1-i].(*corev1.Pod).Spec.NodeName
		arriving[i] = &bound
	}
	change := func(name string, pods []runtime.Object) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				pod := pods[i*7919%len(pods)]
				c.Remove(pod)
				if err := c.Add(pod); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(2*b.N), "ns/change")
		})
	}
	change("change-recent-pod", arriving)
	change("change-any-pod", objects[len(objects)-w.Running:])
}

// BenchmarkSmall builds a cluster of 10 nodes and 30 pods and decides one pod, as a property test does.
func BenchmarkSmall(b *testing.B) {
	w := benchWorkload("mixed")
	w.Nodes, w.Running, w.Apps, w.Pending = 10, 30, 10, 10
	objects, pending := w.Build()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		benchDecide(b, benchCluster(b, objects), pending[i%len(pending)])
	}
}

// BenchmarkChurn makes a million changes with ever-new names and labels, and reports how much the cluster grew.
func BenchmarkChurn(b *testing.B) {
	w := benchWorkload("mixed")
	w.Nodes, w.Running = 500, 5000
	objects, _ := w.Build()
	c, fresh := benchCluster(b, objects), 0
	live := objects[len(objects)-w.Nodes-w.Running:]
	churn := func(changes int) {
		for range changes / 2 {
			fresh++
			slot, name := &live[fresh%len(live)], fmt.Sprintf("fresh-%07d", fresh)
			next := (*slot).DeepCopyObject()
			switch next := next.(type) {
			case *corev1.Node:
				next.Name, next.Labels = name, map[string]string{corev1.LabelHostname: name, name: "own"}
				next.Spec.Taints = []corev1.Taint{{Key: name, Effect: corev1.TaintEffectNoSchedule}}
			case *corev1.Pod:
				next.Name, next.Namespace, next.Labels = name, name, map[string]string{"app": name}
				next.Spec.NodeName = live[fresh%w.Nodes].(*corev1.Node).Name
			}
			c.Remove(*slot)
			if err := c.Add(next); err != nil {
				b.Fatal(err)
			}
			*slot = next
		}
	}
	churn(100_000)
	before := liveHeap()
	for b.Loop() {
		churn(1_000_000)
	}
	b.ReportMetric(before, "MB-before")
	b.ReportMetric(liveHeap(), "MB-after")
	goruntime.KeepAlive(c)
}
