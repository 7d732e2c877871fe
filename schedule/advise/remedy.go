package advise

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/taints"
)

// A site is one node of a world, for which remedies are sought.
type site struct {
	*patient
	// current is the pod after the steps so far.
	current *corev1.Pod
	node    *corev1.Node
	isNew   bool
}

// remediesFor returns the steps that might remove the first of the reasons.
// There are none for a rule that it does not know and that suggests none.
func (p *patient) remediesFor(w *world, nodeName string, reasons []schedule.Reason) []step {
	node, _ := w.cluster.Node(nodeName)
	s := site{p, w.pod, node.Object(), nodeName == w.added}
	switch c := reasons[0].Cause.(type) {
	case schedule.Curable:
		return s.ownRemedies(c)
	case schedule.UntoleratedTaint:
		return s.forTaint(c.Taint)
	case schedule.Shortage:
		return s.forShortage(c)
	case schedule.PortInUse:
		return append(deletePod(c.Holder), dropHostPort(c.Port))
	case schedule.VolumeProblem:
		return s.forVolume(c, reasons[0].Predicate)
	case schedule.DeviceProblem:
		return s.forDevices(c)
	case schedule.MissingTopology:
		return s.forTopology(c.TopologyKey)
	case schedule.Skew:
		return s.forSkew(c)
	case schedule.MissingCompanion:
		return s.forCompanion(c)
	case schedule.Repelled:
		// Replicas repel one another both ways, and the pod's own term is the one to change.
		for _, r := range reasons {
			if own, ok := r.Cause.(schedule.Repelled); ok && !own.Theirs {
				return []step{softenTerm(repelling, own.Index, own.Term)}
			}
		}
		return deletePod(c.By)
	}
	switch reasons[0].Predicate {
	case schedule.NodeUnschedulable{}.Name():
		return []step{uncordon(nodeName)}
	case schedule.NodeAffinity{}.Name():
		return s.forNodeRules(reasons)
	}
	return nil
}

func podStep(kind ChangeKind, cost int, edit func(*corev1.PodSpec) bool, format string, args ...any) step {
	return step{Change: Change{kind, words.Say(format, args...)}, cost: cost, spec: edit}
}

func (s site) forTaint(taint corev1.Taint) []step {
	switch {
	case taint.Key == corev1.TaintNodeUnschedulable && s.node.Spec.Unschedulable:
		return []step{uncordon(s.node.Name)}
	case nodes.IsCondition(taint): // tolerating it would put the pod on a node that cannot run it
		return []step{repair(s.node.Name, taint)}
	case isControlPlane(taint.Key):
		return []step{tolerate(taint, costLastResort)}
	}
	if correction, ok := s.correctToleration(taint); ok {
		return []step{correction}
	}
	if statesFact(taint.Key, taint.Value) {
		return []step{tolerate(taint, costTolerate)}
	}
	return []step{tolerate(taint, costTolerate), untaint(s.node.Name, taint)}
}

func tolerationOf(taint corev1.Taint) corev1.Toleration {
	t := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	if taint.Value == "" {
		t.Operator = corev1.TolerationOpExists
	}
	return t
}

func tolerate(taint corev1.Taint, cost int) step {
	return podStep(Tolerate, cost, func(spec *corev1.PodSpec) bool {
		spec.Tolerations = append(spec.Tolerations, tolerationOf(taint))
		return true
	}, "tolerate %s", taint.ToString())
}

// correctToleration mends one that tolerates no taint in the cluster, and is one slip away from tolerating this one.
func (s site) correctToleration(taint corev1.Taint) (step, bool) {
	for _, t := range s.current.Spec.Tolerations {
		tolerates := func(t corev1.Toleration, taint corev1.Taint) bool {
			return taints.Tolerates([]corev1.Toleration{t}, taint)
		}
		meant := t
		switch {
		case t.Key != taint.Key:
			meant.Key = likeliest(t.Key, []string{taint.Key}, 2)
		case t.Effect != "" && t.Effect != taint.Effect:
			meant.Effect, meant.TolerationSeconds = taint.Effect, nil
		case t.Value == "" || likeliest(t.Value, []string{taint.Value}, 1) != "":
			meant.Value = taint.Value
		}
		inUse := func(n schedule.Node) bool {
			return slices.ContainsFunc(n.Object().Spec.Taints, func(other corev1.Taint) bool { return tolerates(t, other) })
		}
		if meant.Key == "" || !tolerates(meant, taint) || slices.ContainsFunc(s.nodes(), inUse) {
			continue
		}
		return podStep(Correct, costCorrect, func(spec *corev1.PodSpec) bool {
			i := slices.IndexFunc(spec.Tolerations, func(own corev1.Toleration) bool {
				return own.Key == t.Key && own.Value == t.Value && own.Effect == t.Effect
			})
			if i >= 0 {
				spec.Tolerations[i] = meant
			}
			return i >= 0
		}, "correct the toleration of %s to %s", (&corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}).ToString(), taint.ToString()), true
	}
	return step{}, false
}

func usePriorityClass(class *schedulingv1.PriorityClass) step {
	return podStep(RaisePriority, costEvict, func(spec *corev1.PodSpec) bool {
		// Admission refuses a priority or a policy that is not the class's.
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, nil, nil
		return true
	}, "use PriorityClass %s (%d)", class.Name, class.Value)
}

func dropHostPort(port int32) step {
	return podStep(Relax, costRepair, func(spec *corev1.PodSpec) (found bool) {
		for c := range kube.Containers(spec) {
			for i := range c.Ports {
				if c.Ports[i].HostPort == port {
					c.Ports[i].HostPort, c.Ports[i].HostIP, found = 0, "", true
				}
			}
		}
		return found
	}, "drop hostPort %d", port)
}

// deletePod returns the step that deletes a pod, unless a controller would only bring it back.
func deletePod(pod *corev1.Pod) []step {
	if pod == nil || !isBare(pod) || kube.Mirror(pod) {
		return nil
	}
	gone := pod.DeepCopy()
	gone.Status.Phase = corev1.PodSucceeded
	if !kube.Exported(pod) { // it is admitted again
		workload.UnmergeLabelKeys(&gone.Spec)
	}
	return []step{{
		Change: Change{DeletePod, words.Say("delete pod %s", podName(pod))}, cost: costLastResort,
		objects: []runtime.Object{gone}, admitted: []runtime.Object{gone},
		commands: []string{kubectl("delete", kube.KeyOf(pod))},
		play:     func(s *sim.Simulator) error { return remove(s, kube.KeyOf(pod)) },
	}}
}
