package store

// The indexes add up requests without a look at overflow. What makes that safe is checked here, as pods come in.

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
)

// vast is a request below which it takes over eight million pods on one node to pass [index.MostRequested].
const vast = 1 << 40

// largest returns the greatest of the amounts.
func (f *Footprint) largest() int64 {
	most := max(f.CPU, f.Memory, f.ScoredCPU, f.ScoredMemory)
	for _, a := range f.Others {
		most = max(most, a.Value)
	}
	return most
}

// host returns the name of the node that p counts against, which it is bound or nominated to, or "".
func (p *Pod) host() string {
	if kube.Finished(p.Object) {
		return ""
	}
	return cmp.Or(p.Object.Spec.NodeName, p.Object.Status.NominatedNodeName)
}

// checkTotals refuses a batch that would take a node's requests past what can be counted.
// It costs nothing to speak of until the cluster meets a vast pod.
func (c *Store) checkTotals(batch []compiled) error {
	c.metVast = c.metVast || slices.ContainsFunc(batch, func(b compiled) bool { return b.pod != nil && b.pod.largest() >= vast })
	if !c.metVast {
		return nil
	}
	incoming := map[ObjectName]*Pod{}
	for _, b := range batch {
		if b.pod != nil {
			incoming[b.pod.Name()] = b.pod
		}
	}
	byNode := map[string]totals{}
	for _, b := range batch {
		if b.pod == nil || b.pod.host() == "" || incoming[b.pod.Name()] != b.pod {
			continue
		}
		node := b.pod.host()
		if byNode[node] == nil {
			byNode[node] = c.totalsOn(node, incoming)
		}
		if name := byNode[node].add(b.pod); name != "" {
			return kube.ErrorIn(b.pod.Object, field.Forbidden(field.NewPath("spec", "containers"),
				"the requests for "+string(name)+" on node "+node+" add up to more than 64 bits can hold"))
		}
	}
	return nil
}

type totals map[corev1.ResourceName]int64

// totalsOn adds up the pods that count against a node, less those about to be replaced.
func (c *Store) totalsOn(node string, replaced map[ObjectName]*Pod) totals {
	var pods []*Pod
	for p := range c.Pods.Nominated.At(node).All() {
		pods = append(pods, p)
	}
	if id, ok := c.Nodes.IDs.Get(node); ok {
		pods = append(pods, c.Nodes.Residents(id)...)
	}
	sum := totals{}
	for _, p := range pods {
		if replaced[p.Name()] == nil {
			sum.add(p)
		}
	}
	return sum
}

// add counts a pod, and returns a resource of which there is then too much, or "".
func (t totals) add(p *Pod) (excess corev1.ResourceName) {
	common := []Amount{{corev1.ResourceCPU, max(p.CPU, p.ScoredCPU)}, {corev1.ResourceMemory, max(p.Memory, p.ScoredMemory)}}
	for _, a := range append(common, p.Others...) {
		if t[a.Name] = kube.Plus(t[a.Name], a.Value); t[a.Name] > index.MostRequested {
			excess = a.Name
		}
	}
	return excess
}

// checkNode refuses a node that offers more than can be counted, naming the first such resource.
func checkNode(node *corev1.Node) (err error) {
	var first corev1.ResourceName
	for name, q := range node.Status.Allocatable {
		if why := kube.OutOfRange(name, q); why != "" && (err == nil || name < first) {
			first, err = name, field.Invalid(field.NewPath("status", "allocatable").Key(string(name)), q.String(), why)
		}
	}
	return err
}
