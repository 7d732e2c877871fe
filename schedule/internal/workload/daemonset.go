package workload

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/taints"
)

func init() {
	describe(func(set *appsv1.DaemonSet) Workload { return daemonSet{replicas{set}, set, NewDaemon(set)} })
}

// A daemonSet has a pod for each node that it wants.
type daemonSet struct {
	replicas
	set    *appsv1.DaemonSet
	daemon *Daemon
}

func (d daemonSet) Count(nodes []*corev1.Node) (n int, _ string) {
	for range d.Missing(nil, nodes) {
		n++
	}
	return n, ""
}

func (d daemonSet) Missing(pods []*corev1.Pod, nodes []*corev1.Node) iter.Seq[Slot] {
	served := map[string]bool{}
	for _, pod := range pods {
		if kube.Active(pod) {
			served[DaemonNode(pod)] = true
		}
	}
	return func(yield func(Slot) bool) {
		for _, node := range nodes {
			if start, _ := d.daemon.Wants(node); start && !served[node.Name] && !yield(Slot{Node: node.Name}) {
				return
			}
		}
	}
}

func (d daemonSet) Pod(slot Slot) *corev1.Pod { return d.daemon.Pod(slot.Node) }

func (d daemonSet) Keeps(_ *corev1.Pod, node *corev1.Node, outdated func() bool) bool {
	if node != nil {
		if _, keep := d.daemon.Wants(node); !keep {
			return false
		}
	}
	return d.Strategy() != Patch || !outdated()
}

func (d daemonSet) Strategy() Strategy {
	if d.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return PatchAndDelete
	}
	return Patch
}

// A Daemon is a DaemonSet prepared for being asked about many nodes.
type Daemon struct {
	pod   *corev1.Pod // not yet pinned
	rules affinity.NodeRules
	valid bool
}

// NewDaemon prepares a DaemonSet. One whose node affinity does not compile wants no node.
func NewDaemon(set *appsv1.DaemonSet) *Daemon {
	pod := Pod(set, &set.Spec.Template)
	pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, kube.TemplateHash(&set.Spec.Template, 0))
	pod.Labels["pod-template-generation"] = strconv.FormatInt(max(1, set.Generation), 10)
	pod.Spec.Tolerations = taints.WithDaemon(pod.Spec.Tolerations, pod.Spec.HostNetwork)
	rules, err := affinity.ForNodes(pod)
	return &Daemon{pod: pod, rules: rules, valid: err == nil}
}

// DaemonOf prepares the daemon that an admitted pod belongs to, so that new pods have what admission gave
// that one. Its pin to a node has replaced the node affinity of its DaemonSet, which is lost if set is nil.
func DaemonOf(pod *corev1.Pod, set *appsv1.DaemonSet) (*Daemon, error) {
	pod = kube.Unbound(pod)
	rules, err := affinity.ForNodes(pod)
	if err != nil {
		return nil, kube.ErrorIn(pod, err)
	}
	d := &Daemon{pod: pod, rules: WithoutNames(rules), valid: true}
	if set != nil {
		written := NewDaemon(set)
		d.rules.Required, d.valid, pod.Spec.NodeName = written.rules.Required, written.valid, written.pod.Spec.NodeName
	}
	return d, nil
}

// Residents returns the pods that the daemons start on a new node, bound to it: they take their room before any other.
func Residents(node *corev1.Node, daemons []*Daemon) (pods []runtime.Object) {
	for i, d := range daemons {
		if start, _ := d.Wants(node); start {
			pod := d.Pod(node.Name)
			pod.Name, pod.Spec.NodeName = kube.GeneratedName(cmp.Or(pod.GenerateName, pod.Name+"-"), "new "+node.Name, i), node.Name
			pods = append(pods, pod)
		}
	}
	return pods
}

// Wants reports whether the controller starts a pod on the node, and whether it
// keeps one that is there: a NoSchedule taint stops only the first.
func (d *Daemon) Wants(node *corev1.Node) (start, keep bool) {
	if !d.valid || cmp.Or(d.pod.Spec.NodeName, node.Name) != node.Name || !d.rules.Match(node) {
		return false, false
	}
	untolerated := taints.Untolerated(d.pod.Spec.Tolerations, node.Spec.Taints)
	evicts := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }
	return len(untolerated) == 0, !slices.ContainsFunc(untolerated, evicts)
}

// Pod returns the daemon's unnamed pod for a node: its required node affinity names that node alone.
func (d *Daemon) Pod(nodeName string) *corev1.Pod {
	pod := d.pod.DeepCopy()
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	a := pod.Spec.Affinity
	a.NodeAffinity = cmp.Or(a.NodeAffinity, &corev1.NodeAffinity{})
	a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{nodeName}}},
	}}}
	return pod
}

// DaemonNode returns the node that a DaemonSet's pod is on or is pinned to, or "".
func DaemonNode(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	if rules, err := affinity.ForNodes(pod); err == nil {
		if names, _ := rules.Names(); len(names) == 1 {
			return names[0]
		}
	}
	return ""
}

// WithoutNames returns the rules less their matchFields. A term of nothing else then matches every node.
func WithoutNames(rules affinity.NodeRules) affinity.NodeRules {
	rules.Required = slices.Clone(rules.Required)
	for i, term := range rules.Required {
		rest := slices.DeleteFunc(slices.Clone(term.Requirements), func(r affinity.Requirement) bool { return r.Field })
		if term.Usable() && len(rest) == 0 {
			rules.Required = nil
			break
		}
		rules.Required[i].Requirements = rest
	}
	return rules
}
