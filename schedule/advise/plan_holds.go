package advise

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/pools"
)

// The annotations by which the autoscalers are told to leave a node alone, and a pod's node, each with its value.
var (
	keepsNode = [][2]string{
		{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"}, {"karpenter.sh/do-not-disrupt", "true"}, {"karpenter.sh/do-not-consolidate", "true"},
	}
	keepsPod = [][2]string{
		{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}, {"karpenter.sh/do-not-disrupt", "true"}, {"karpenter.sh/do-not-evict", "true"},
	}
)

func annotated(obj kube.Object, marks [][2]string) string {
	for _, mark := range marks {
		if obj.GetAnnotations()[mark[0]] == mark[1] {
			return mark[0] + "=" + mark[1]
		}
	}
	return ""
}

func (p *planner) isPriced(node schedule.Node) bool {
	return p.fleet.PoolOf(node.Object()).Price != nil
}

func (p *planner) mayGo(node schedule.Node) bool {
	return !p.AddOnly && p.isPriced(node) && p.held[node.Name()] == ""
}

// findHolds finds the nodes that must stay whatever else is added: by their marks and their pods', or because a drain would not end or would lose work.
func (p *planner) findHolds() error {
	p.held = map[string]string{}
	var occupied []string
	for _, node := range p.nodes() {
		if p.held[node.Name()] = holdOf(node); p.mayGo(node) && len(node.Movable()) > 0 {
			occupied = append(occupied, node.Name())
		}
	}
	if occupied == nil {
		return nil
	}
	c, err := p.newChecker(CheckOptions{}, 0)
	if err != nil {
		return err
	}
	outcomes, err := c.play(p.call, &tally{Result: Result{Check: Drain}}, suite{cases: occupied, try: c.drainNode})
	for i := 0; i < len(occupied) && err == nil; i++ {
		name := occupied[i]
		for _, f := range outcomes[i].faults {
			switch {
			case f.severity == SeverityError && f.because == "": // else it waits for a replacement, which more room may place
				p.held[name] = "pod " + podName(f.stuck[0].Pod) + " cannot be evicted: " + f.stuck[0].Message
			case f.cause == causeNoRetries:
				p.held[name] = f.text()
			}
		}
		node, _ := p.cluster.Node(name)
		for _, pod := range node.Movable() {
			if template, _ := kube.Template(p.input().byKey[family(pod)]); isTied(c.settled, pod, identitiesOf(c.settled, []string{name})) || template != nil && template.Spec.NodeName != "" {
				p.held[name] = "pod " + podName(pod) + " is tied to it, by its name or a local volume"
			}
		}
	}
	return err
}

func holdOf(node schedule.Node) string {
	switch obj := node.Object(); {
	case pools.IsControlPlane(obj):
		return "it is of the control plane"
	case annotated(obj, keepsNode) != "":
		return "it has " + annotated(obj, keepsNode)
	case nodes.KubeletAway(obj) && len(node.Movable()) > 0:
		return "it is not ready, so a drain would not end"
	}
	for _, pod := range node.Pods() {
		if mark := annotated(pod, keepsPod); mark != "" && kube.Active(pod) {
			return "pod " + podName(pod) + " has " + mark
		} else if isBare(pod) && kube.Active(pod) && !kube.OfNode(pod) {
			return "nothing would create the bare pod " + podName(pod) + " again"
		}
	}
	return ""
}

// keepingOrder returns the nodes, those that are easiest to do without last. It empties them in turn on paper, the least used first.
func (p *planner) keepingOrder() []schedule.Node {
	used := func(node schedule.Node) (most float64) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			most = max(most, float64(node.Requested(name))/float64(max(1, node.Allocatable(name))))
		}
		return most
	}
	all := slices.Clone(p.nodes())
	slices.SortStableFunc(all, func(a, b schedule.Node) int { return cmp.Compare(used(b), used(a)) })
	var fixed, needed, spare []schedule.Node
	cluster := p.cluster
	for _, node := range slices.Backward(all) {
		if !p.mayGo(node) {
			fixed = append(fixed, node)
		} else if without, stuck := p.emptied(cluster, node.Name()); stuck != nil {
			needed = append(needed, node)
		} else {
			cluster, spare = without, append(spare, node)
		}
	}
	slices.Reverse(needed)
	slices.Reverse(spare)
	return slices.Concat(fixed, needed, spare)
}

// emptied returns a fork in which a node's pods have gone to others, or else the decision for the first that cannot.
func (p *planner) emptied(cluster *schedule.Cluster, name string) (*schedule.Cluster, *schedule.Decision) {
	cluster = cluster.Fork()
	for _, pod := range takeAway(cluster, name) {
		d, err := p.scheduler.Schedule(cluster, pod)
		if err != nil {
			return nil, &schedule.Decision{Pod: pod, Message: err.Error()}
		}
		if d.Outcome != schedule.Scheduled || cluster.Commit(d) != nil {
			return nil, d
		}
	}
	return cluster, nil
}

// takeAway removes nodes with the pods that belong to them, and returns their others, which then wait.
func takeAway(cluster *schedule.Cluster, names ...string) (waiting []*corev1.Pod) {
	for _, name := range names {
		node, _ := cluster.Node(name)
		movable := node.Movable()
		_ = cluster.Unbind(movable...) // they are the cluster's own, and bound
		for _, pod := range movable {
			waiting = append(waiting, cluster.Pod(pod.Namespace, pod.Name))
		}
		for _, pod := range node.Pods() {
			cluster.Remove(pod)
		}
		cluster.Remove(node.Object())
	}
	return waiting
}

// tellHolds says for each priced node that stays why it does.
func (p *planner) tellHolds(plan *Plan) error {
	if p.AddOnly {
		return nil
	}
	cluster, _, err := p.pack(p.best)
	for i := 0; i < len(p.slots) && err == nil; i++ {
		for _, node := range p.slots[i].nodes[:min(p.best[i], len(p.slots[i].nodes))] {
			if p.isPriced(node) {
				plan.Kept = append(plan.Kept, Hold{node.Name(), p.whyKept(cluster, node.Name())})
			}
		}
	}
	slices.SortFunc(plan.Kept, func(a, b Hold) int { return cmp.Compare(a.Node, b.Node) })
	return err
}

func (p *planner) whyKept(planned *schedule.Cluster, node string) string {
	if p.held[node] != "" {
		return p.held[node]
	}
	if _, stuck := p.emptied(planned, node); stuck != nil {
		message, _, _ := strings.Cut(stuck.Message, " preemption: ")
		return "pod " + podName(stuck.Pod) + " would find no other node: " + message
	}
	return cmp.Or(p.needed[node], "its pods would fit elsewhere on paper, but the search found no plan without it")
}
