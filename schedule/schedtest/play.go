package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/taints"
)

// A play is a trial in the simulator, and the commands that do the same.
type play struct {
	*trial
	s      *sim.Simulator
	script []string
	// own are the workload's controllers.
	own []kube.Object
	// ready holds its pods that serve, with their nodes.
	ready map[types.UID]string
	// fewest is how many did at the worst moment, which was the first such.
	fewest int
	worst  time.Time
	// stopping holds the pods that are on their way out.
	stopping map[types.UID]bool
}

// simulate starts a simulator, and waits for as many pods as the workload wants to be ready.
func (tr *trial) simulate() (p *play, err error) {
	p = &play{trial: tr, own: tr.controllers(), ready: map[types.UID]string{}, stopping: map[types.UID]bool{}}
	if p.s, err = sim.Start(sim.Options{Scheduler: tr.loaded.Scheduler, Seed: tr.draw, Context: tr.options.Context, NoEvents: true}, tr.loaded.Admitted); err != nil {
		return nil, err
	}
	for _, pod := range p.s.Pods() {
		p.see(sim.Change{Object: pod})
	}
	p.s.Watch(p.see)
	if tr.draw != 0 {
		p.say(fmt.Sprintf("# It takes podfit run --seed %d.", tr.draw))
	}
	err = p.recover()
	p.fewest = len(p.ready)
	return p, err
}

func (p *play) say(lines ...string) { p.script = append(p.script, lines...) }

func (p *play) isOwn(pod *corev1.Pod) bool {
	return isAmong(pod, p.objects) || slices.ContainsFunc(p.own, func(controller kube.Object) bool {
		owner := kube.Controller(pod)
		return controller.GetNamespace() == pod.Namespace && strings.HasPrefix(owner.Name, controller.GetName()) &&
			(owner == kube.KeyOf(controller) || kube.Selector(controller).Matches(labels.Set(pod.Labels)))
	})
}

func (p *play) see(change sim.Change) {
	pod, ok := change.Object.(*corev1.Pod)
	if !ok {
		return
	}
	there := change.Type != watch.Deleted && !p.s.Failed(pod.Spec.NodeName)
	if delete(p.stopping, pod.UID); there && pod.DeletionTimestamp != nil && !kube.Finished(pod) {
		p.stopping[pod.UID] = true
	}
	if delete(p.ready, pod.UID); there && kube.Active(pod) && kube.Ready(pod) && p.isOwn(pod) {
		p.ready[pod.UID] = pod.Spec.NodeName
	}
	p.count()
}

func (p *play) count() {
	if len(p.ready) < p.fewest {
		p.fewest, p.worst = len(p.ready), p.s.Now()
	}
}

// recover waits until the workload is whole and no pod is stopping, or until nothing more is due.
func (p *play) recover() error {
	waited, err := acts.Await(p.s, func() bool { return len(p.ready) >= len(p.all()) && len(p.stopping) == 0 })
	if waited > 0 {
		p.say(acts.Sleep(waited))
	}
	return err
}

func (p *play) breach(message string, nodes ...string) *breach {
	namespace, selector := p.common()
	show := []string{"kubectl", "get", "pods", "-o", "wide", "-n", cmp.Or(namespace, metav1.NamespaceDefault)}
	if !selector.Empty() {
		show = append(show, "-l", selector.String())
	}
	return &breach{message: message, pod: p.all()[0].Pod, nodes: nodes, script: strings.Join(append(p.script, words.Command(show...)), "\n") + "\n"}
}

// play has one event run its course, and then brings back its nodes. It stops short, and so does the script, once fewer than least are ready.
func (p *play) play(event Disruption, least int) error {
	node := p.s.Node(event.Node)
	switch {
	case event.Kind == Rollout:
		return p.rollOut(least)
	case node == nil:
		return nil
	case event.Kind == LoseNode || event.Kind == LoseZone:
		return p.lose(event, least)
	case event.Kind == Drain:
		return p.drain(node, least)
	case event.Kind == Cordon:
		p.say(words.Command("kubectl", "cordon", node.Name))
		return acts.Cordon(p.s, node.Name)
	case event.Kind == AddTaint:
		return cmp.Or(p.taint(node, event.Taint), p.recover())
	case event.Kind == RemoveLabel:
		node = node.DeepCopy()
		delete(node.Labels, event.Label)
		p.say(words.Command("kubectl", "label", "node", node.Name, event.Label+"-"))
		_, err := p.s.Update(node)
		return err
	}
	return fmt.Errorf("%q is not a kind of disruption", event.Kind)
}

func (p *play) taint(node *corev1.Node, taint corev1.Taint) (err error) {
	node = node.DeepCopy()
	if node.Spec.Taints, err = taints.Apply(node, true, taints.Change{Taint: taint}); err == nil {
		p.say(words.Command("kubectl", "taint", "node", node.Name, taint.ToString(), "--overwrite"))
		_, err = p.s.Update(node)
	}
	return err
}

func (p *play) rollOut(least int) error {
	for _, controller := range p.own {
		key, start := kube.KeyOf(controller), p.s.Now()
		if !slices.Contains([]*kube.Kind{kube.Deployment, kube.StatefulSet, kube.DaemonSet}, kube.KindOf(controller)) {
			continue
		}
		// kubectl marks a restart with the time, so two in one second would be one.
		err := cmp.Or(p.s.Advance(time.Second), acts.Restart(p.s, key))
		p.say(acts.Sleep(time.Second), acts.RestartCommand(key))
		if err != nil {
			return err
		}
		waited, err := acts.RollOut(p.s, key)
		if p.fewest < least {
			waited = p.worst.Sub(start) - time.Second
		}
		if waited > 0 {
			p.say(acts.Sleep(waited))
		}
		if err != nil || p.fewest < least {
			return err
		}
	}
	return p.recover()
}

func (p *play) lose(event Disruption, least int) error {
	noun, name, lost, selection := "node", event.Node, []string{event.Node}, []string{event.Node}
	if zone, zoned := p.nodeLabels(event.Node)[corev1.LabelTopologyZone]; zoned && event.Kind == LoseZone {
		noun, name, selection = "zone", zone, []string{"-l", corev1.LabelTopologyZone + "=" + zone}
		lost = slices.DeleteFunc(namesOf(p.cluster.Nodes()), func(node string) bool { return p.nodeLabels(node)[corev1.LabelTopologyZone] != zone })
	}
	maps.DeleteFunc(p.ready, func(_ types.UID, node string) bool { return slices.Contains(lost, node) })
	script := acts.LossScript(noun, name, selection, 0)
	if p.count(); p.fewest < least {
		p.say(script[:2]...) // until it has been noticed
		return nil
	}
	p.say(script...)
	if err := cmp.Or(acts.DeclareDead(p.s, lost), p.recover()); err != nil {
		return err
	}
	for _, name := range lost {
		node := p.s.Node(name).DeepCopy()
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&nodes.OutOfService) })
		if _, err := p.s.Update(node); err != nil {
			return err
		}
	}
	p.say(words.Command(slices.Concat([]string{"kubectl", "taint", "nodes"}, selection, []string{nodes.OutOfService.Key + "-"})...), words.Command("podfit", "recover", noun, name))
	return cmp.Or(p.s.RecoverNode(lost...), p.recover())
}

func (p *play) drain(node *corev1.Node, least int) error {
	start, left := p.s.Now(), acts.Movable(p.s, node.Name)
	broken := acts.Cordon(p.s, node.Name)
	waited, err := acts.Await(p.s, func() bool {
		if broken == nil {
			left, broken = acts.Evict(p.s, left, func(*corev1.Pod, *apierrors.StatusError) {})
		}
		return len(left) == 0 || broken != nil || p.fewest < least
	})
	if err = cmp.Or(err, broken); err != nil || p.fewest < least {
		p.say(acts.DrainCommand(node.Name, fmt.Sprintf("--timeout=%ds", int(p.worst.Sub(start).Seconds())+1)))
		return err
	}
	p.say(acts.DrainCommand(node.Name, acts.Timeout(waited)))
	if err := p.recover(); err != nil || node.Spec.Unschedulable {
		return err
	}
	open := p.s.Node(node.Name).DeepCopy()
	open.Spec.Unschedulable = false
	p.say(words.Command("kubectl", "uncordon", node.Name))
	_, err = p.s.Update(open)
	return cmp.Or(err, p.recover())
}
