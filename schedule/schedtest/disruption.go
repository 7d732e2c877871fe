package schedtest

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/taints"
)

// A DisruptionKind is something that can befall a node.
type DisruptionKind string

// The kinds of disruption.
const (
	// LoseNode is an outage, as in podfit check: the node stays, tainted as unreachable and
	// out of service, and so still counts as a topology domain.
	LoseNode DisruptionKind = "LoseNode"
	// LoseZone is LoseNode for the node and all others in its zone.
	LoseZone DisruptionKind = "LoseZone"
	// Cordon makes the node unschedulable.
	Cordon DisruptionKind = "Cordon"
	// Drain cordons the node and evicts its pods, whatever their budgets.
	Drain DisruptionKind = "Drain"
	// AddTaint taints the node, and evicts the pods that may not stay for ever.
	AddTaint DisruptionKind = "AddTaint"
	// RemoveLabel takes a label off the node.
	RemoveLabel DisruptionKind = "RemoveLabel"
	// Rollout restarts the workload, whatever the node. It takes time, so only [Workload.KeepsReady] plays it, and it is drawn only on request.
	Rollout DisruptionKind = "Rollout"
)

// A Disruption is one event in the life of a cluster.
type Disruption struct {
	Kind  DisruptionKind `json:"kind"`
	Node  string         `json:"node"`
	Taint corev1.Taint   `json:"taint,omitzero"`  // for AddTaint
	Label string         `json:"label,omitempty"` // the key, for RemoveLabel
}

// Disruptions generates a sequence of between one and most disruptions, of the kinds given or of all.
func (sp Space) Disruptions(most int, kinds ...DisruptionKind) Generator[[]Disruption] {
	if len(kinds) == 0 {
		kinds = []DisruptionKind{LoseNode, Cordon, Drain, AddTaint, RemoveLabel, LoseZone}
	}
	return SliceOf(generate(sp, func(d *drawer) Disruption {
		event := Disruption{Kind: pick(d, kinds...), Node: d.nodeName()}
		switch event.Kind {
		case AddTaint:
			event.Taint = d.taint()
		case RemoveLabel:
			event.Label = pick(d, d.nodeLabels.keys...)
		}
		return event
	}), 1, most)
}

// String returns "LoseNode n1", "AddTaint n1 spot:NoExecute" and the like.
func (d Disruption) String() string {
	text := string(d.Kind) + " " + d.Node
	switch d.Kind {
	case Rollout:
		text = string(d.Kind)
	case AddTaint:
		text += " " + d.Taint.ToString()
	case RemoveLabel:
		text += " " + d.Label
	}
	return text
}

// Apply changes c to what it is once the disruption has run its course. A pod that loses its node
// is unbound again, as if a controller had replaced it, unless it belongs to the node, as those
// of DaemonSets and static pods do. Nothing happens if c has no such node. For time, budgets and
// real controllers, use package sim.
func (d Disruption) Apply(c *schedule.Cluster) error {
	target, ok := c.Node(d.Node)
	if !ok {
		return nil
	}
	node, pods := target.Object().DeepCopy(), target.Pods()
	var displaced []*corev1.Pod
	switch d.Kind {
	case LoseNode, LoseZone:
		return d.lose(c, node)
	case Cordon:
		node.Spec.Unschedulable = true
	case Drain:
		node.Spec.Unschedulable = true
		displaced = slices.DeleteFunc(slices.Clone(pods), kube.OfNode)
	case AddTaint:
		var err error
		if node.Spec.Taints, err = taints.Apply(node, true, taints.Change{Taint: d.Taint}); err != nil {
			return err
		}
		displaced = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
			_, evicted := taints.EvictAfter(pod.Spec.Tolerations, []corev1.Taint{d.Taint})
			return !evicted
		})
	case RemoveLabel:
		delete(node.Labels, d.Label)
	case Rollout:
		return errors.New("a rollout takes time: give it to KeepsReady")
	default:
		return fmt.Errorf("%q is not a kind of disruption", d.Kind)
	}
	if err := c.Add(node); err != nil {
		return err
	}
	return displace(c, displaced)
}

func (d Disruption) lose(c *schedule.Cluster, target *corev1.Node) (err error) {
	if zone, zoned := target.Labels[corev1.LabelTopologyZone]; zoned && d.Kind == LoseZone {
		_, err = c.FailZone(zone)
	} else {
		_, err = c.FailNode(target.Name)
	}
	return err
}

func displace(c *schedule.Cluster, pods []*corev1.Pod) (err error) {
	for _, pod := range pods {
		c.Remove(pod)
		if !kube.OfNode(pod) && pod.DeletionTimestamp == nil {
			err = errors.Join(err, c.Add(kube.Unbound(pod)))
		}
	}
	return err
}
