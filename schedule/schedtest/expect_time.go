package schedtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/taints"
)

// The expectations in this file are played in the simulator, as podfit check and podfit run play them.

// controllers returns the workload's own, with those that stand in for its resources.
func (tr *trial) controllers() (all []kube.Object) {
	for _, obj := range tr.loaded.Admitted.Objects {
		if template, _ := kube.Template(obj); template != nil && isAmong(obj, tr.objects) {
			all = append(all, obj.(kube.Object))
		}
	}
	return all
}

func passesCheck(check advise.Check) expectation {
	e := expectation{needsRoom: true, overTime: true, domains: (*landscape).roomToMove, judge: func(tr *trial) (bool, error) {
		if err := tr.allPlaced(); err != nil {
			return true, err
		}
		return tr.check(true, check)
	}}
	switch check {
	case advise.ZoneLoss:
		e.says, e.widen = "survives the loss of any zone", "give the nodes the label "+corev1.LabelTopologyZone
		e.domains = func(l *landscape) []domains {
			return append(l.roomToMove(), domains{key: corev1.LabelTopologyZone, least: 2})
		}
	case advise.Rollout:
		e.says, e.widen = "finishes its rollout", "make it a Deployment, a StatefulSet or a DaemonSet with a replica"
	case advise.Drain:
		e.says, e.widen = "lets any node be drained", "give the workload a replica"
	default:
		e.says, e.widen = "survives the loss of any node", "give the workload a replica"
	}
	return e
}

// neverBack has the causes of the warnings by which a check tells of a pod that does not run again.
var neverBack = []string{"lost", "tied", "stays", "on-delete"}

// check runs checks for the workload's pods alone. strict also fails a pod that they excuse.
func (tr *trial) check(strict bool, checks ...advise.Check) (tested bool, _ error) {
	if len(tr.all()) == 0 {
		return false, nil
	}
	options := advise.CheckOptions{Only: append(checks, advise.Fits), Draws: 1, Seed: tr.draw, SkipFixes: true}
	options.Namespace, options.Selector = tr.common()
	results, err := advise.For(tr.loaded, tr.loaded.Cluster).Check(cmp.Or(tr.options.Context, context.Background()), options)
	for _, r := range results {
		tested = tested || r.Check != advise.Fits && r.Cases > 0
		for _, f := range r.Findings {
			own := slices.ContainsFunc(tr.objects, func(obj runtime.Object) bool {
				return keyOf(obj).String() == f.Workload || kube.Known(obj).String() == f.Workload
			})
			switch {
			case f.Severity == advise.SeverityUnjudged && (own || f.Workload == ""):
				addCaveats(&tr.caveats, f.Summary)
			case own && (f.Severity == advise.SeverityError || strict && r.Check != advise.Drain && slices.Contains(neverBack, f.Cause)):
				return true, tr.breachOf(f, options)
			}
		}
	}
	return tested, err
}

// common returns the namespace and the labels that all the workload's pods have.
func (tr *trial) common() (string, labels.Selector) {
	first := tr.all()[0].Pod
	namespace, shared := first.Namespace, maps.Clone(first.Labels)
	if controllers := tr.controllers(); len(controllers) > 0 { // a pod has further labels, which change in a rollout
		template, _ := kube.Template(controllers[0])
		shared = maps.Clone(template.Labels)
	}
	for _, d := range tr.all() {
		maps.DeleteFunc(shared, func(key, value string) bool { return d.Pod.Labels[key] != value })
		if d.Pod.Namespace != namespace {
			namespace = ""
		}
	}
	return namespace, labels.SelectorFromSet(shared)
}

func (tr *trial) breachOf(f advise.Finding, options advise.CheckOptions) *breach {
	b := &breach{message: f.Summary, pod: tr.all()[0].Pod, nodes: f.Cases, cause: f.ID}
	x := f.Counterexample
	if x == nil {
		return b
	}
	advised := sync.OnceValue(func() *advise.Counterexample {
		options.SkipFixes = false
		results, _ := advise.For(tr.loaded, tr.loaded.Cluster).Check(cmp.Or(tr.options.Context, context.Background()), options) // it has run before
		for _, r := range results {
			if i := slices.IndexFunc(r.Findings, func(again advise.Finding) bool { return again.ID == f.ID }); i >= 0 {
				return r.Findings[i].Counterexample
			}
		}
		return x
	})
	b.script, b.fixes = x.Script, func() []advise.Fix { return advised().Fixes }
	b.why = func() []string {
		if lines := tr.obstacles(advised().Decision); lines != nil || len(x.Stuck) == 0 {
			return lines
		}
		return []string{nameOf(x.Stuck[0].Pod) + ": " + x.Stuck[0].Message}
	}
	return b
}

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

func keepsReady(n int) expectation {
	return expectation{
		says: fmt.Sprintf("keeps %s ready", words.Count(n, "replica")), widen: "have the disruptions name the nodes that its pods go to, by Space.NodeNames",
		needsRoom: true, overTime: true,
		judge: func(tr *trial) (tested bool, _ error) {
			if err := tr.allPlaced(); err != nil || len(tr.all()) == 0 {
				return err != nil, err
			}
			p, err := tr.simulate()
			if err != nil {
				return false, err
			}
			if len(p.ready) < n {
				return true, p.breach(fmt.Sprintf("Only %d of its replicas are ready, not %d, before anything has happened", len(p.ready), n))
			}
			for i, event := range tr.events {
				before := maps.Clone(p.ready)
				if err := p.play(event, n); err != nil {
					return false, err
				}
				if tested = tested || !maps.Equal(before, p.ready); p.fewest < n {
					b := p.breach(fmt.Sprintf("Its ready replicas fall to %d, below %d, in %s", p.fewest, n, told(tr.events[:i+1])), event.Node)
					b.cause, b.why = string(event.Kind), func() []string { return []string{whyTooFew(event, before)} }
					return true, b
				}
			}
			return tested, nil
		},
		domains: func(l *landscape) []domains {
			return append(l.roomToMove(), domains{key: corev1.LabelHostname, least: l.ample()})
		},
		stage: (*landscape).addEvents,
		edits: func(*landscape) []edit { return keepUp(n) },
	}
}

// told words a sequence, from its last event back.
func told(events []Disruption) string {
	var all []string
	for _, e := range slices.Backward(events) {
		phrase := map[DisruptionKind]string{LoseNode: "the loss of node ", LoseZone: "the loss of the zone of node ", Drain: "the drain of node "}[e.Kind]
		switch {
		case e.Kind == Rollout:
			all = append(all, "a rollout")
		case phrase != "":
			all = append(all, phrase+e.Node)
		default:
			all = append(all, e.String())
		}
	}
	return strings.Join(all, ", after ")
}

func whyTooFew(event Disruption, before map[types.UID]string) string {
	held := 0
	for _, node := range before {
		if node == event.Node {
			held++
		}
	}
	share := fmt.Sprintf("Node %s holds %d of the %d that were ready", event.Node, held, len(before))
	switch event.Kind {
	case Rollout:
		return "Its strategy lets a rollout take that many down at once."
	case Drain:
		return share + ", and no PodDisruptionBudget keeps enough of them."
	case LoseZone:
		return "Too many of them are in that node's zone."
	}
	return share + "."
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
	}
	node = node.DeepCopy()
	switch event.Kind {
	case Cordon:
		node.Spec.Unschedulable = true
		p.say(words.Command("kubectl", "cordon", node.Name))
	case RemoveLabel:
		delete(node.Labels, event.Label)
		p.say(words.Command("kubectl", "label", "node", node.Name, event.Label+"-"))
	case AddTaint:
		return cmp.Or(p.taint(node, event.Taint), p.recover())
	default:
		return fmt.Errorf("%q is not a kind of disruption", event.Kind)
	}
	_, err := p.s.Update(node)
	return err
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
		p.say(acts.Sleep(time.Second), words.Command("kubectl", "rollout", "restart", acts.Target(key), "-n", key.Namespace))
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

func leavesTainted(taint corev1.Taint, within time.Duration) expectation {
	return expectation{
		says: fmt.Sprintf("leaves a node within %v of its getting the taint %s", within, taint.ToString()), widen: withRoom, overTime: true,
		judge: func(tr *trial) (tested bool, _ error) {
			if len(tr.placed()) == 0 {
				return false, nil
			}
			settled, err := tr.simulate()
			if err != nil {
				return false, err
			}
			for _, node := range slices.Compact(slices.Sorted(maps.Values(settled.ready))) {
				p := *settled
				p.s, p.script = settled.s.Fork(), slices.Clip(settled.script)
				if err := p.leave(node, taint, within); err != nil {
					return true, err
				}
			}
			return len(settled.ready) > 0, nil
		},
		domains: func(*landscape) []domains { return []domains{{key: corev1.LabelHostname, least: 1}} },
		edits:   func(*landscape) []edit { return tolerateFor(taint, within) },
	}
}

// leave taints a node, and waits for the workload's pods there to be deleted.
func (p *play) leave(node string, taint corev1.Taint, within time.Duration) (err error) {
	isOn := func() bool {
		return slices.ContainsFunc(p.s.Node(node).Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	}
	residents := slices.DeleteFunc(p.s.PodsOn(node), func(pod *corev1.Pod) bool { return !kube.Active(pod) || !p.isOwn(pod) })
	if taint.Key == corev1.TaintNodeUnreachable { // the node controller would take it off a healthy node
		var waited time.Duration
		if err = p.s.FailNode(node); err == nil {
			waited, err = acts.Await(p.s, isOn)
		}
		p.say(words.Command("podfit", "fail", "node", node), acts.Sleep(waited))
	} else {
		err = p.taint(p.s.Node(node), taint)
	}
	if err == nil && !isOn() {
		err = fmt.Errorf("the taint %s does not stay on a node in the simulator", taint.ToString())
	}
	if err = cmp.Or(err, p.s.Advance(within)); err != nil {
		return err
	}
	for _, was := range residents {
		if pod := p.s.Pod(was.Namespace, was.Name); pod != nil && pod.UID == was.UID && kube.Active(pod) {
			p.say(acts.Sleep(within))
			b, why := p.breach(fmt.Sprintf("%s is still on node %s %v after that got the taint %s", nameOf(pod), node, within, taint.ToString()), node), "It tolerates that taint for ever."
			if after, goes := taints.EvictAfter(pod.Spec.Tolerations, []corev1.Taint{taint}); goes {
				why = fmt.Sprintf("It tolerates that taint for %v, by the first of its tolerations that matches.", after)
			} else if taint.Effect != corev1.TaintEffectNoExecute {
				why = "Only a taint with the effect NoExecute evicts."
			}
			b.why = func() []string { return []string{why} }
			return b
		}
	}
	return nil
}
