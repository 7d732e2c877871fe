package advise

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

func nodeStep(kind ChangeKind, cost int, name, summary string, edit func(*corev1.Node), command ...string) step {
	s := step{Change: Change{kind, summary}, cost: cost, name: name, node: edit}
	if len(command) > 0 {
		s.commands = []string{words.Command(command...)}
	}
	return s
}

func dropTaints(node *corev1.Node, unwanted func(corev1.Taint) bool) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, unwanted)
}

func uncordon(name string) step {
	return nodeStep(Uncordon, costUncordon, name, "uncordon node "+name, func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		dropTaints(node, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	}, "kubectl", "uncordon", name)
}

func untaint(name string, taint corev1.Taint) step {
	return nodeStep(Untaint, costAlterNode, name, "remove taint "+taint.ToString()+" from node "+name, func(node *corev1.Node) {
		dropTaints(node, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	}, "kubectl", "taint", "node", name, taint.Key+":"+string(taint.Effect)+"-")
}

// repair stands for work on the machine, after which Kubernetes lifts the taint. The command shows what is wrong.
func repair(name string, taint corev1.Taint) step {
	_, state, _ := strings.Cut(taint.Key, "/")
	return nodeStep(RepairNode, costRepair, name, "repair node "+name+" ("+state+")", func(node *corev1.Node) {
		dropTaints(node, func(t corev1.Taint) bool { return t.Key == taint.Key })
	}, "kubectl", "describe", "node", name)
}

// relabel returns the step that sets or removes a label, unless that would make the node lie about itself.
func (s site) relabel(key, value string, present bool) []step {
	name := s.node.Name
	_, had := s.node.Labels[key]
	prefix, _, _ := strings.Cut(key, "/")
	isTopology := key == corev1.LabelHostname || key == corev1.LabelTopologyZone || key == corev1.LabelTopologyRegion
	isFact := strings.HasSuffix(prefix, "kubernetes.io") && prefix != "node-role.kubernetes.io" || isControlPlane(key)
	cost := costLabel
	switch {
	case s.isNew && key != corev1.LabelHostname && !isControlPlane(key): // it can be had to order
	case isFact && (had || !isTopology):
		return nil
	case had:
		cost = costAlterNode
	}
	if !present {
		return []step{nodeStep(LabelNode, cost, name, "remove label "+key+" from node "+name, func(node *corev1.Node) {
			delete(node.Labels, key)
		}, "kubectl", "label", "node", name, key+"-")}
	}
	command := []string{"kubectl", "label", "node", name, key + "=" + value}
	if had {
		command = append(command, "--overwrite")
	}
	return []step{nodeStep(LabelNode, cost, name, "label node "+name+" "+key+"="+value, func(node *corev1.Node) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}, command...)}
}

func (p *patient) addNode(model string) step {
	// The name is also the value of the hostname label.
	stem := strings.TrimRight(model[:min(len(model), validation.LabelValueMaxLength-len("-new-999"))], ".-") + "-new"
	name := stem
	for n := 2; p.nodeLabels().values[metav1.ObjectNameField][name]; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return step{Change: Change{AddNode, "add a node like " + model}, cost: costAddNode, name: name, model: model}
}

// grow adds a node to the world, with its model's volume limits.
func (p *patient) grow(w *world, s step) {
	model, _ := p.cluster.Node(s.model)
	w.nodes, w.added, w.model = append(w.nodes, nodes.Like(model.Object(), s.name)), s.name, s.model
	if limits := find[*storagev1.CSINode](p.input(), "", s.model); limits != nil {
		w.extras = append(w.extras, nodes.LimitsLike(limits, s.name))
	}
}

// A daemon is a DaemonSet of the cluster. If the input lacks it, only its pods tell where it runs, and on is their nodes.
type daemon struct {
	*workload.Daemon
	on map[string]bool
}

func (a *Advisor) findDaemons() (all []daemon) {
	seen := map[kube.Key]map[string]bool{}
	add := func(key kube.Key, pod *corev1.Pod) {
		set, _ := a.input().byKey[key].(*appsv1.DaemonSet)
		if seen[key] == nil {
			seen[key] = map[string]bool{}
			if d, err := workload.DaemonOf(pod, set); err == nil && set != nil {
				all = append(all, daemon{Daemon: d})
			} else if err == nil {
				all = append(all, daemon{d, seen[key]})
			}
		}
		seen[key][workload.DaemonNode(pod)] = true
	}
	for _, pod := range a.pods() {
		if isDaemon(pod) {
			add(kube.Controller(pod), pod)
		}
	}
	for _, set := range list[*appsv1.DaemonSet](a.input()) {
		if seen[kube.KeyOf(set)] != nil {
			continue
		}
		if pod, err := a.firstPod(set, workload.Slot{Node: "any"}); err == nil {
			add(kube.KeyOf(set), pod)
		}
	}
	return all
}

// residents returns the DaemonSets' pods of a new node.
func (a *Advisor) residents(node *corev1.Node, model string) []runtime.Object {
	var daemons []*workload.Daemon
	for _, d := range a.daemons() {
		if d.on == nil || d.on[model] {
			daemons = append(daemons, d.Daemon)
		}
	}
	return workload.Residents(node, daemons)
}
