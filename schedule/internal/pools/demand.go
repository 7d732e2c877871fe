package pools

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/taints"
)

// A Demand is pods that ask the same of a node, as far as arithmetic can tell.
type Demand struct {
	Pods []*corev1.Pod
	// Needs are one pod's, in the order of the resources.
	Needs []int64
	// Apart is not empty if no two pods with that value can share a node.
	Apart string
	// Rules is shared by the demands that admit the same nodes.
	Rules *Rules
}

// Rules are a pod's node selector, required node affinity and tolerations.
type Rules struct {
	nodes       affinity.NodeRules
	tolerations []corev1.Toleration
}

// Admit reports whether they allow a node.
func (r *Rules) Admit(node *corev1.Node) bool {
	return r.nodes.Match(node) && taints.Allow(r.tolerations, node.Spec.Taints)
}

// DemandsOf groups pods, and lists the resources that they ask for. It leaves out those that devices may stand in for.
func DemandsOf(c *schedule.Cluster, pods []*corev1.Pod) (demands []*Demand, resources []corev1.ResourceName) {
	resources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	for _, pod := range pods {
		for _, name := range kube.OtherResources(pod) {
			if !slices.Contains(resources, name) && (!kube.IsExtended(name) || c.Count(kube.DeviceClass.Name) == 0) {
				resources = append(resources, name)
			}
		}
	}
	type kind struct {
		rules        *Rules
		needs, apart string
	}
	rules, kinds := map[string]*Rules{}, map[kind]*Demand{}
	for _, pod := range pods {
		var required *corev1.NodeSelector
		if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
			required = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		}
		text, _ := json.Marshal([]any{pod.Spec.NodeSelector, required, pod.Spec.Tolerations}) // API types always encode
		if rules[string(text)] == nil {
			compiled, _ := affinity.ForNodes(pod) // the scheduler tells of invalid ones
			rules[string(text)] = &Rules{compiled, pod.Spec.Tolerations}
		}
		needs := NeedsOf(c, pod, resources)
		k := kind{rules[string(text)], fmt.Sprint(needs), apart(pod)}
		if kinds[k] == nil {
			kinds[k] = &Demand{Needs: needs, Apart: k.apart, Rules: k.rules}
			demands = append(demands, kinds[k])
		}
		kinds[k].Pods = append(kinds[k].Pods, pod)
	}
	return demands, resources
}

// NeedsOf returns how much a pod takes of each of the resources.
func NeedsOf(c *schedule.Cluster, pod *corev1.Pod, resources []corev1.ResourceName) []int64 {
	needs, requests := make([]int64, len(resources)), c.Requests(pod)
	for i, name := range resources {
		if needs[i] = kube.Units(name, requests[name]); name == corev1.ResourcePods {
			needs[i] = 1
		}
	}
	return needs
}

// apart words the rule by which a pod keeps its like off its node: an anti-affinity term that selects itself, or a host port.
func apart(pod *corev1.Pod) string {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		rules, _ := affinity.ForPods(pod)
		for _, term := range rules.AntiAffinity {
			if term.TopologyKey == corev1.LabelHostname && slices.Contains(term.Namespaces, pod.Namespace) && term.Match(pod, nil) {
				return pod.Namespace + " " + term.Selector.String()
			}
		}
	}
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				return fmt.Sprint(port.HostIP, port.Protocol, port.HostPort)
			}
		}
	}
	return ""
}

// Free returns what a node has left of each of the resources.
func Free(node schedule.Node, resources []corev1.ResourceName) []int64 {
	free := make([]int64, len(resources))
	for i, name := range resources {
		free[i] = node.Allocatable(name) - node.Requested(name)
	}
	return free
}

// Times returns how many of a demand's pods the room holds, however many there are.
func (d *Demand) Times(room []int64) int {
	n := int64(math.MaxInt32)
	if d.Apart != "" {
		n = 1
	}
	for i, need := range d.Needs {
		if need > room[i] && need > 0 {
			return 0
		} else if need > 0 {
			n = min(n, room[i]/need)
		}
	}
	return int(n)
}
