package reference

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Schedule runs one scheduling cycle for the pod. It changes nothing.
func Schedule(cluster *Cluster, args Args, pod *corev1.Pod) Result {
	// PreEnqueue: a gated pod never enters the queue.
	if len(pod.Spec.SchedulingGates) > 0 {
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		return Result{Outcome: "Gated", Message: fmt.Sprintf("waiting for scheduling gates: %v", gates)}
	}
	c := newCycle(cluster, args, pod)
	if len(c.nodes) == 0 {
		return Result{Outcome: "Pending", Message: "no nodes available to schedule pods"}
	}

	// PreFilter: some pods can be turned away without a look at any node.
	if why := c.preFilter(); why != "" {
		refusals := map[string]*refusal{}
		for _, n := range c.nodes {
			refusals[n.Name] = unresolvable()
		}
		return c.preempt(unavailable(len(c.nodes), why), refusals)
	}

	// Filter, and PostFilter if no node is left.
	feasible, refusals := c.findFeasible()
	if len(feasible) == 0 {
		return c.preempt(summarize(refusals), refusals)
	}

	// Score, if there is a choice to make.
	r := Result{Outcome: "Scheduled", Feasible: names(feasible)}
	switch nominated := pod.Status.NominatedNodeName; {
	case slices.Contains(r.Feasible, nominated):
		r.Tied = []string{nominated}
	case len(feasible) == 1:
		r.Tied = r.Feasible
	case c.preScoreFails():
		return Result{Outcome: "Pending", Feasible: r.Feasible, Failed: true}
	default:
		r.Scores, r.Tied = c.score(feasible)
	}

	// Reserve. Kubernetes draws lots among the best nodes; podfit takes the first by name.
	r.Node = r.Tied[0]
	r.Bindings = c.reserveVolumes(r.Node)
	return r
}

// A cycle is one attempt to place one pod.
type cycle struct {
	cluster      *Cluster
	args         Args
	pod          *corev1.Pod
	minor, patch int // of Kubernetes

	nodes     []*corev1.Node           // by name
	bound     map[string][]*corev1.Pod // by node
	nominated map[string][]*corev1.Pod // by node: the waiting pods that this one must leave room for
	filters   []filterPlugin
	requests  map[*corev1.Pod]amounts // remembered by requestsOf
}

func newCycle(cluster *Cluster, args Args, pod *corev1.Pod) *cycle {
	c := &cycle{
		cluster: cluster, args: args, pod: pod,
		nodes:     list[*corev1.Node](cluster),
		bound:     map[string][]*corev1.Pod{},
		nominated: map[string][]*corev1.Pod{},
		requests:  map[*corev1.Pod]amounts{},
	}
	c.minor, c.patch = cluster.release()
	for _, p := range list[*corev1.Pod](cluster) {
		self := p.Namespace == pod.Namespace && p.Name == pod.Name
		switch {
		case p.Spec.NodeName != "":
			c.bound[p.Spec.NodeName] = append(c.bound[p.Spec.NodeName], p)
		case !self && priority(p) >= priority(pod) && (len(p.Spec.SchedulingGates) == 0 || c.minor >= 37):
			c.nominated[p.Status.NominatedNodeName] = append(c.nominated[p.Status.NominatedNodeName], p)
		}
	}
	return c
}

// preFilter returns why no node will do, or else readies the filters.
func (c *cycle) preFilter() string {
	if pinned, ok := c.pinnedNodes(); ok && len(pinned) == 0 {
		return "pod affinity terms conflict"
	}
	if why := c.preFilterClaims(); why != "" {
		return why
	}
	c.filters = c.filterPlugins()
	return ""
}

// findFeasible returns the nodes that pass every filter, and why each other node does not.
func (c *cycle) findFeasible() (feasible []*corev1.Node, refusals map[string]*refusal) {
	// The nominated node is tried first, so the plugin that refuses it shares the blame for the nodes never tried.
	nominated, blamed := c.pod.Status.NominatedNodeName, map[string]bool{"NodeAffinity": true}
	if n := get[*corev1.Node](c.cluster, "", nominated); n != nil {
		if r := c.filter(c.nodeInfo(n)); r != nil {
			blamed[r.plugin] = true
		}
	}
	pinned, isPinned := c.pinnedNodes()
	refusals = map[string]*refusal{}
	for _, n := range c.nodes {
		if isPinned && !slices.Contains(pinned, n.Name) && n.Name != nominated {
			plugins := slices.Sorted(maps.Keys(blamed))
			refusals[n.Name] = unresolvable(fmt.Sprint("node(s) didn't satisfy plugin(s) ", plugins))
			if c.minor < 32 {
				refusals[n.Name] = unresolvable()
			}
		} else if r := c.filter(c.nodeInfo(n)); r != nil {
			refusals[n.Name] = r
		} else {
			feasible = append(feasible, n)
		}
	}
	return feasible, refusals
}

// filter returns the first plugin's refusal of the node, or nil. The pod must fit with the node's
// nominated pods, which will take room, and also without them, since they may never come.
func (c *cycle) filter(n *nodeInfo) *refusal {
	states := []*nodeInfo{n}
	if nominees := c.nominated[n.Name]; len(nominees) > 0 {
		with := &nodeInfo{n.Node, slices.Clone(n.pods), maps.Clone(n.ports), maps.Clone(n.changes)}
		for _, p := range nominees {
			c.addPod(with, p)
		}
		states = []*nodeInfo{with, n}
	}
	for _, state := range states {
		for _, plugin := range c.filters {
			if r := plugin.filter(state); r != nil {
				r.plugin = plugin.name
				return r
			}
		}
	}
	return nil
}

// A refusal is why a plugin keeps the pod off a node.
type refusal struct {
	plugin       string
	reasons      []string
	unresolvable bool // evicting pods would not help
}

func unschedulable(reasons ...string) *refusal { return &refusal{reasons: reasons} }
func unresolvable(reasons ...string) *refusal  { return &refusal{reasons: reasons, unresolvable: true} }

// summarize counts the nodes that give each reason.
func summarize(refusals map[string]*refusal) string {
	counts := map[string]int{}
	for _, r := range refusals {
		for _, reason := range r.reasons {
			counts[reason]++
		}
	}
	var parts []string
	for reason, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	if parts == nil {
		return fmt.Sprintf("0/%d nodes are available:", len(refusals))
	}
	slices.Sort(parts)
	return unavailable(len(refusals), strings.Join(parts, ", "))
}

func unavailable(nodes int, why string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, why)
}

// A nodeInfo is a node with its pods, to which nomination adds and from which preemption takes.
type nodeInfo struct {
	*corev1.Node
	pods    []*corev1.Pod
	ports   map[HostPort]bool     // a set, as upstream's is: one holder's leaving frees a port that two hold
	changes map[*corev1.Pod]int64 // +1 for a pod that was added, -1 for one removed
}

func (c *cycle) nodeInfo(node *corev1.Node) *nodeInfo {
	n := &nodeInfo{Node: node, ports: map[HostPort]bool{}, changes: map[*corev1.Pod]int64{}}
	for _, p := range c.bound[node.Name] {
		c.addPod(n, p)
	}
	clear(n.changes)
	return n
}

func (c *cycle) addPod(n *nodeInfo, p *corev1.Pod) {
	n.pods = append(n.pods, p)
	n.changes[p]++
	for _, port := range HostPorts(p, c.minor) {
		n.ports[port] = true
	}
}

func (c *cycle) removePod(n *nodeInfo, p *corev1.Pod) {
	n.pods = slices.DeleteFunc(n.pods, func(other *corev1.Pod) bool { return other == p })
	n.changes[p]--
	for _, port := range HostPorts(p, c.minor) {
		delete(n.ports, port)
	}
}
