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
	return nodeStep(Uncordon, costUncordon, name, words.Say("uncordon node %s", name), func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		dropTaints(node, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	}, "kubectl", "uncordon", name)
}

func untaint(name string, taint corev1.Taint) step {
	return nodeStep(Untaint, costAlterNode, name, words.Say("remove taint %s from node %s", taint.ToString(), name), func(node *corev1.Node) {
		dropTaints(node, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	}, "kubectl", "taint", "node", name, taint.Key+":"+string(taint.Effect)+"-")
}

// repair stands for work on the machine, after which Kubernetes lifts the taint. The command shows what is wrong.
func repair(name string, taint corev1.Taint) step {
	_, state, _ := strings.Cut(taint.Key, "/")
	return nodeStep(RepairNode, costRepair, name, words.Say("repair node %s (%s)", name, state), func(node *corev1.Node) {
		dropTaints(node, func(t corev1.Taint) bool { return t.Key == taint.Key })
	}, "kubectl", "describe", "node", name)
}

// relabel returns the step that sets or removes a label, unless that would make the node lie about itself.
func (s site) relabel(key, value string, present bool) []step {
	name := s.node.Name
	_, had := s.node.Labels[key]
	edit := func(node *corev1.Node) {
		if delete(node.Labels, key); present {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
	}
	cost := costLabel
	switch {
	case s.isNew && (key == corev1.LabelHostname && value != name || isControlPlane(key)):
		return nil
	case s.isNew && wouldLie(s.node, key, value): // such a machine can be had to order
		summary := words.Say("choose one with %s=%s", key, value)
		if !present {
			summary = words.Say("choose one without %s", key)
		}
		return []step{nodeStep(AddNode, cost, name, summary, edit)}
	case s.isNew:
	case wouldLie(s.node, key, value):
		return nil
	case had:
		cost = costAlterNode
	}
	if !present {
		return []step{nodeStep(LabelNode, cost, name, words.Say("remove label %s from node %s", key, name), edit, "kubectl", "label", "node", name, key+"-")}
	}
	command := []string{"kubectl", "label", "node", name, key + "=" + value}
	if had {
		command = append(command, "--overwrite")
	}
	return []step{nodeStep(LabelNode, cost, name, words.Say("label node %s %s=%s", name, key, value), edit, command...)}
}

// stemFor leaves room for a number in a new node's name, which is also the value of its hostname label.
func stemFor(model string) string {
	return strings.TrimRight(model[:min(len(model), validation.LabelValueMaxLength-len("-new-999"))], ".-") + "-new"
}

func (p *patient) addNode(model string) step {
	stem := stemFor(model)
	name := stem
	for n := 2; p.nodeLabels().values[metav1.ObjectNameField][name]; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return step{Change: Change{AddNode, words.Say("add a node like %s", model)}, cost: costAddNode, name: name, model: model}
}

// grow adds a node to the world.
func (p *patient) grow(w *world, s step) {
	model, _ := p.cluster.Node(s.model)
	w.nodes, w.added, w.model = append(w.nodes, nodes.Like(model.Object(), s.name)), s.name, s.model
	p.equip(w, s.name)
}

// equip gives a new node its model's volume limits and devices.
func (p *patient) equip(w *world, name string) {
	if limits := find[*storagev1.CSINode](p.input(), "", w.model); limits != nil {
		w.extras = append(w.extras, nodes.LimitsLike(limits, name))
	}
	model, _ := p.cluster.Node(w.model)
	for pool := range model.DevicePools() {
		w.extras = append(w.extras, nodes.DevicesLike(pool.Slices, w.model, name)...)
	}
}

func addMoreNodes(n int) step {
	summary := words.Say("add %d more like it for the other pods that wait", n)
	return step{Change: Change{AddNode, summary}, cost: costFineTune, more: n}
}

// multiply adds more nodes like the world's new one.
func (p *patient) multiply(w *world, more int) {
	for n := 2; len(w.copies) < more; n++ {
		name := stemFor(w.model) + "-" + strconv.Itoa(n)
		if name == w.added || p.nodeLabels().values[metav1.ObjectNameField][name] {
			continue
		}
		w.copies = append(w.copies, nodes.Like(w.editable(w.added), name))
		p.equip(w, name)
	}
}

// A daemon is a DaemonSet of the cluster. If the input lacks it, only its pods tell where it runs, and on is their nodes.
type daemon struct {
	*workload.Daemon
	key kube.Key
	on  map[string]bool
}

func (a *Advisor) findDaemons() (all []daemon) {
	seen := map[kube.Key]map[string]bool{}
	add := func(key kube.Key, pod *corev1.Pod) {
		set, _ := a.input().byKey[key].(*appsv1.DaemonSet)
		if seen[key] == nil {
			seen[key] = map[string]bool{}
			if d, err := workload.DaemonOf(pod, set); err == nil && set != nil {
				all = append(all, daemon{Daemon: d, key: key})
			} else if err == nil {
				all = append(all, daemon{d, key, seen[key]})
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

// newcomers returns the pods that DaemonSets start on a node that has changed, or that is new and like model.
func (a *Advisor) newcomers(node *corev1.Node, model string) []runtime.Object {
	was, exists := a.cluster.Node(node.Name)
	var daemons []*workload.Daemon
	for _, d := range a.daemons() {
		comes := d.on == nil || d.on[model]
		if exists {
			started, _ := d.Wants(was.Object())
			comes = !started && !slices.ContainsFunc(was.Pods(), func(pod *corev1.Pod) bool { return kube.Controller(pod) == d.key })
		}
		if comes {
			daemons = append(daemons, d.Daemon)
		}
	}
	return workload.Residents(node, daemons)
}
