package schedtest_test

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	st "github.com/podfit/podfit/schedule/schedtest"
)

type preparer func(c *schedule.Cluster, pod *corev1.Pod) schedule.Filter

func (preparer) Name() string { return "Rule" }
func (p preparer) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	return p(c, pod), nil
}

// unless refuses the nodes that it is false of.
type unless func(schedule.Node) bool

func (fits unless) Check(node schedule.Node) []schedule.Reason {
	if fits(node) {
		return nil
	}
	return []schedule.Reason{{Message: "no"}}
}

// tracking is told of pods, and may do nothing with that.
type tracking struct {
	unless
	added, removed func(*corev1.Pod, schedule.Node)
}

func (f tracking) PodAdded(pod *corev1.Pod, node schedule.Node) {
	if f.added != nil {
		f.added(pod, node)
	}
}

func (f tracking) PodRemoved(pod *corev1.Pod, node schedule.Node) {
	if f.removed != nil {
		f.removed(pod, node)
	}
}

type able struct {
	unless
	can schedule.Abilities
}

func (f able) Abilities() schedule.Abilities { return f.can }

type bulk struct {
	unless
	narrow func(schedule.NodeSet)
}

func (f bulk) Narrow(nodes schedule.NodeSet) { f.narrow(nodes) }

type reasoned func(schedule.Node) []schedule.Reason

func (f reasoned) Check(node schedule.Node) []schedule.Reason { return f(node) }

type remedy schedule.Remedy

func (remedy) String() string                { return "the disk is slow" }
func (r remedy) Remedies() []schedule.Remedy { return []schedule.Remedy{schedule.Remedy(r)} }

func label(node schedule.Node, key string) string { return node.Object().Labels[key] }

func alike(pod *corev1.Pod, others []*corev1.Pod) (n int) {
	for _, other := range others {
		if other.Labels["app"] == pod.Labels["app"] {
			n++
		}
	}
	return n
}

// counted is a limit of two pods on a node, whose count a fault may get wrong.
func counted(edit func(f *tracking, counts map[string]int)) schedule.Predicate {
	return preparer(func(c *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		counts := map[string]int{}
		for _, node := range c.Nodes() {
			counts[node.Name()] = len(node.Pods())
		}
		f := tracking{
			func(node schedule.Node) bool { return counts[node.Name()] < 2 },
			func(_ *corev1.Pod, node schedule.Node) { counts[node.Name()]++ }, func(_ *corev1.Pod, node schedule.Node) { counts[node.Name()]-- },
		}
		edit(&f, counts)
		return f
	})
}

func predicateTwins() (all []twin) {
	add := func(name string, build func(faulty bool) schedule.Predicate) {
		all = append(all, twin{name, func(t st.TB, faulty bool) { st.CheckPredicate(t, build(faulty), st.Space{}.Scenarios()) }})
	}
	addFilter := func(name string, build func(faulty bool, c *schedule.Cluster, pod *corev1.Pod) schedule.Filter) {
		add(name, func(faulty bool) schedule.Predicate {
			return preparer(func(c *schedule.Cluster, pod *corev1.Pod) schedule.Filter { return build(faulty, c, pod) })
		})
	}
	addCounted := func(name string, edit func(*tracking, map[string]int)) {
		add(name, func(faulty bool) schedule.Predicate {
			return counted(either(faulty, edit, func(*tracking, map[string]int) {}))
		})
	}
	hasSSD := func(node schedule.Node) bool { return label(node, "disk") == "ssd" }

	addFilter("a label that no pod has", func(faulty bool, _ *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
		if pod.Labels[either(faulty, "teir", "tier")] == "" {
			return nil
		}
		return unless(hasSSD)
	})
	addFilter("a label that no node has", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		return unless(func(node schedule.Node) bool { return label(node, "disk") == either(faulty, "SSD", "ssd") })
	})
	addCounted("counting by nodeName", func(f *tracking, counts map[string]int) {
		f.added = func(pod *corev1.Pod, _ schedule.Node) { counts[pod.Spec.NodeName]++ }
		f.removed = func(pod *corev1.Pod, _ schedule.Node) { counts[pod.Spec.NodeName]-- }
	})
	addCounted("losing a second removal", func(f *tracking, counts map[string]int) {
		start := maps.Clone(counts)
		f.removed = func(_ *corev1.Pod, node schedule.Node) { counts[node.Name()] = start[node.Name()] - 1 }
	})
	addCounted("forgetting PodAdded", func(f *tracking, _ map[string]int) { f.added = nil })
	addCounted("taking a removal to empty the node", func(f *tracking, counts map[string]int) {
		f.removed = func(_ *corev1.Pod, node schedule.Node) { delete(counts, node.Name()) }
	})
	addFilter("reading the cluster instead of the node", func(faulty bool, c *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
		return tracking{unless: func(node schedule.Node) bool {
			stored, _ := c.Node(node.Name())
			return alike(pod, either(faulty, stored, node).Pods()) == 0
		}}
	})
	add("memoising by pod and node name", func(faulty bool) schedule.Predicate {
		var memo sync.Map
		return schedule.PredicateFunc("Rule", func(pod *corev1.Pod, node schedule.Node) bool {
			fits := alike(pod, node.Pods()) == 0
			kept, _ := memo.LoadOrStore([2]string{pod.Name, node.Name()}, fits)
			return either(faulty, kept.(bool), fits)
		})
	})
	add("keeping the pod on the receiver", func(faulty bool) schedule.Predicate {
		var current atomic.Pointer[corev1.Pod]
		return preparer(func(_ *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
			current.Store(pod)
			return unless(func(node schedule.Node) bool { return alike(either(faulty, current.Load(), pod), node.Pods()) == 0 })
		})
	})
	addFilter("calling a full node unresolvable", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		return reasoned(func(node schedule.Node) []schedule.Reason {
			return either(len(node.Pods()) > 2, []schedule.Reason{{Message: "full", Unresolvable: faulty}}, nil)
		})
	})
	addFilter("Narrow keeping unlabelled nodes", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		return bulk{hasSSD, func(nodes schedule.NodeSet) {
			for node := range nodes.All() {
				if either(faulty, label(node, "disk") == "hdd", !hasSSD(node)) {
					nodes.Remove(node)
				}
			}
		}}
	})
	addFilter("defaulting a label in the pod", func(faulty bool, _ *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
		if pod = either(faulty, pod, pod.DeepCopy()); pod.Labels["tier"] == "" {
			pod.Labels["tier"] = "back"
		}
		return unless(func(node schedule.Node) bool { return pod.Labels["tier"] == "front" || hasSSD(node) })
	})
	addFilter("taking the first of a map", func(faulty bool, c *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		zones := map[string]bool{}
		for _, node := range c.Nodes() {
			zones[label(node, zone)] = true
		}
		first := either(faulty, slices.Collect(maps.Keys(zones)), slices.Sorted(maps.Keys(zones)))[0]
		return unless(func(node schedule.Node) bool { return label(node, zone) == first })
	})
	addFilter("a nil affinity", func(faulty bool, _ *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
		if !faulty && pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
			return unless(hasSSD)
		}
		return nil
	})
	addFilter("IgnoresPods on a count of pods", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		return able{func(node schedule.Node) bool { return len(node.Pods()) < 3 }, schedule.Abilities{IgnoresPods: faulty}}
	})
	addFilter("no retry when a companion comes", func(faulty bool, _ *schedule.Cluster, pod *corev1.Pod) schedule.Filter {
		return able{func(node schedule.Node) bool { return alike(pod, node.Pods()) > 0 }, schedule.Abilities{RetryOn: either(faulty, schedule.PodRemoved, schedule.PodPlaced)}}
	})
	addFilter("pinning only the first node", func(faulty bool, c *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		pinned := []string{}
		for _, node := range c.Nodes() {
			if hasSSD(node) && (!faulty || len(pinned) == 0) {
				pinned = append(pinned, node.Name())
			}
		}
		return able{hasSSD, schedule.Abilities{Pinned: pinned}}
	})
	addFilter("a remedy with the wrong label", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod) schedule.Filter {
		cure := remedy{Summary: "label it", Node: func(node *corev1.Node) { node.Labels[either(faulty, "disktype", "disk")] = "ssd" }}
		return reasoned(func(node schedule.Node) []schedule.Reason {
			return either(hasSSD(node), nil, []schedule.Reason{{Message: "slow", Cause: cure}})
		})
	})
	return all
}

type ranker func(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking

func (ranker) Name() string { return "Rank" }
func (r ranker) Prepare(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) (schedule.Ranking, error) {
	return r(c, pod, feasible), nil
}

type scored func(schedule.Node) int64

func (f scored) Score(node schedule.Node) int64 { return f(node) }

type bounded struct{ scored, bound scored }

func (b bounded) Score(node schedule.Node) int64 { return b.scored(node) }
func (b bounded) Bound(node schedule.Node) int64 { return b.bound(node) }

type grouped struct {
	scored
	groups []schedule.NodeSet
}

func (g grouped) Groups() []schedule.NodeSet { return g.groups }

func scorerTwins() (all []twin) {
	add := func(name string, build func(faulty bool, c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking) {
		all = append(all, twin{name, func(t st.TB, faulty bool) {
			st.CheckScorer(t, ranker(func(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking {
				return build(faulty, c, pod, feasible)
			}), st.Space{}.Scenarios())
		}})
	}
	pods := func(node schedule.Node) int64 { return int64(len(node.Pods())) }
	emptiness := func(node schedule.Node) int64 { return 100 / (1 + pods(node)) }

	add("ranking among all nodes, scaled by the feasible", func(faulty bool, c *schedule.Cluster, _ *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking {
		field := either(faulty, c.Nodes(), slices.Collect(feasible.All()))
		return scored(func(node schedule.Node) int64 {
			fuller := slices.DeleteFunc(slices.Clone(field), func(other schedule.Node) bool { return pods(other) <= pods(node) })
			return int64(100 * len(fuller) / feasible.Len())
		})
	})
	add("narrowing the feasible set", func(faulty bool, c *schedule.Cluster, _ *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking {
		fast := either(faulty, feasible, c.NodeSet())
		for node := range fast.All() {
			if label(node, "disk") != "ssd" {
				fast.Remove(node)
			}
		}
		return scored(func(node schedule.Node) int64 { return either[int64](fast.Has(node), 100, 0) })
	})
	// The correct one is in range only on nodes that the pod fits.
	add("free CPU in millicores for a percentage", func(faulty bool, c *schedule.Cluster, pod *corev1.Pod, _ schedule.NodeSet) schedule.Ranking {
		wanted := new(c.Requests(pod)[corev1.ResourceCPU]).MilliValue()
		if wanted == 0 {
			return nil
		}
		return scored(func(node schedule.Node) int64 {
			free := node.Allocatable(corev1.ResourceCPU) - node.Requested(corev1.ResourceCPU) - wanted
			return 100 * free / either(faulty, 1000, node.Allocatable(corev1.ResourceCPU))
		})
	})
	add("dividing by a maximum of 0", func(faulty bool, _ *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking {
		most := either(faulty, 0, 1)
		for node := range feasible.All() {
			most = max(most, alike(pod, node.Pods()))
		}
		return scored(func(node schedule.Node) int64 { return int64(100 - 100*alike(pod, node.Pods())/most) })
	})
	add("a running maximum", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod, feasible schedule.NodeSet) schedule.Ranking {
		most := int64(1)
		for node := range feasible.All() {
			most = max(most, either(faulty, 0, pods(node)))
		}
		return scored(func(node schedule.Node) int64 {
			most = max(most, pods(node))
			return 100 * pods(node) / most
		})
	})
	add("a bound that forgets the bonus", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod, _ schedule.NodeSet) schedule.Ranking {
		return bounded{
			func(node schedule.Node) int64 {
				return emptiness(node)/2 + either[int64](label(node, "disk") == "ssd", 10, 0)
			},
			func(node schedule.Node) int64 { return emptiness(node)/2 + either[int64](faulty, 0, 10) },
		}
	})
	add("groups by zone for a score by rack", func(faulty bool, c *schedule.Cluster, _ *corev1.Pod, _ schedule.NodeSet) schedule.Ranking {
		const rack = "example.com/rack"
		group := c.NodeSet()
		for node := range group.All() {
			if either(faulty, label(node, zone) != "z1", label(node, rack) != "r1") {
				group.Remove(node)
			}
		}
		return grouped{func(node schedule.Node) int64 { return either[int64](label(node, rack) == "r1", 100, 0) }, []schedule.NodeSet{group}}
	})
	add("a share that rounds to 0", func(faulty bool, _ *schedule.Cluster, _ *corev1.Pod, _ schedule.NodeSet) schedule.Ranking {
		return scored(func(node schedule.Node) int64 { return either(faulty, pods(node)/110*100, 100*pods(node)/110) })
	})
	return all
}
