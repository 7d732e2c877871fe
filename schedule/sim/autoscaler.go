package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/pools"
)

const autoscaler = "autoscaler"

// A newcomer is a node that a pool has been asked for.
type newcomer struct {
	pools.Addition
	due time.Time
}

// Growing reports whether a node is on its way, from a pool that grows for Pending pods. See docs/plan.md.
func (s *Simulator) Growing() bool { return len(s.coming) > 0 }

// autoscale is called when all else has settled, and reports whether it has given the others more to do.
// A node joins cordoned, so that its DaemonSets' pods get their room before any other.
func (s *Simulator) autoscale() bool {
	if s.fleet == nil {
		return false
	}
	var later []newcomer
	for _, n := range s.coming {
		switch node := s.Node(n.Name); {
		case n.due.After(s.now):
			later = append(later, n)
		case node == nil:
			later = append(later, n)
			s.join(n.Addition)
		default:
			open := edit(node)
			open.Spec.Unschedulable = false
			nodes.DeriveTaints(node, open, nil)
			s.put(open)
		}
	}
	arrived := slices.ContainsFunc(s.coming, func(n newcomer) bool { return !n.due.After(s.now) })
	if s.coming = later; !arrived {
		s.orderNodes()
	}
	return arrived
}

func (s *Simulator) join(a pools.Addition) {
	objects := a.Objects()
	objects[0].(*corev1.Node).Spec.Unschedulable = true
	for _, obj := range objects {
		if s.find(kube.KeyOf(obj)) != nil {
			continue // it was left by a namesake
		}
		if _, err := s.create(obj.(kube.Object)); err != nil {
			s.abort(fmt.Errorf("pool %s: %w", a.Pool.Name, err))
		}
	}
}

// orderNodes asks for the nodes that the Pending pods need, beyond those that are on their way.
func (s *Simulator) orderNodes() {
	waiting := slices.DeleteFunc(s.Pending(), func(pod *corev1.Pod) bool {
		return pod.Status.NominatedNodeName != "" || kube.Condition(pod, corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable
	})
	if len(waiting) == 0 || !s.step() {
		return
	}
	g := s.fleet.Autoscaler(s.opts.Scheduler, s.cluster, s.zonesDown.At)
	g.Context = s.opts.Context
	for _, n := range s.coming {
		_ = g.Census.Take(n.Addition).Join(g.Cluster) // it fails only if someone has added a node of that name, which then stands in
	}
	added, err := g.Grow(waiting)
	if err != nil {
		s.abort(err)
	}
	ordered := map[string]string{}
	for _, a := range added {
		s.coming, ordered[a.Name] = append(slices.Clip(s.coming), newcomer{a, s.now.Add(a.Delay)}), a.Pool.Name
		s.setTimer(task{action: joinNode, key: kube.Node.Key("", a.Name)}, s.now.Add(a.Delay))
	}
	for _, pod := range waiting {
		if packed := g.Cluster.Pod(pod.Namespace, pod.Name); packed != nil && ordered[packed.Spec.NodeName] != "" {
			s.note(autoscaler, pod, "TriggeredScaleUp", "pod triggered scale-up of pool %s", ordered[packed.Spec.NodeName])
		}
	}
}
