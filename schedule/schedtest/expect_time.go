package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/taints"
)

// The expectations in this file are played in the simulator, as podfit run plays them.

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
				return true, p.breach(words.Say("Only %d of its replicas are ready, not %d, before anything has happened", len(p.ready), n))
			}
			for i, event := range tr.events {
				before := maps.Clone(p.ready)
				if err := p.play(event, n); err != nil {
					return false, err
				}
				if tested = tested || !maps.Equal(before, p.ready); p.fewest < n {
					b := p.breach(words.Say("Its ready replicas fall to %d, below %d, in %s", p.fewest, n, told(tr.events[:i+1])), event.Node)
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
		phrase := map[DisruptionKind]string{LoseNode: "the loss of node %s", LoseZone: "the loss of the zone of node %s", Drain: "the drain of node %s"}[e.Kind]
		switch {
		case e.Kind == Rollout:
			all = append(all, "a rollout")
		case phrase != "":
			all = append(all, words.Say(phrase, e.Node))
		default:
			all = append(all, e.String())
		}
	}
	return words.Join(all, ", after ")
}

func whyTooFew(event Disruption, before map[types.UID]string) string {
	held := 0
	for _, node := range before {
		if node == event.Node {
			held++
		}
	}
	share := words.Say("Node %s holds %d of the %d that were ready", event.Node, held, len(before))
	switch event.Kind {
	case Rollout:
		return "Its strategy lets a rollout take that many down at once."
	case Drain:
		return words.Say("%s, and no PodDisruptionBudget keeps enough of them.", share)
	case LoseZone:
		return "Too many of them are in that node's zone."
	}
	return words.Say("%s.", share)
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
			b, why := p.breach(words.Say("%s is still on node %s %v after that got the taint %s", nameOf(pod), node, within, taint.ToString()), node), "It tolerates that taint for ever."
			if after, goes := taints.EvictAfter(pod.Spec.Tolerations, []corev1.Taint{taint}); goes {
				why = words.Say("It tolerates that taint for %v, by the first of its tolerations that matches.", after)
			} else if taint.Effect != corev1.TaintEffectNoExecute {
				why = "Only a taint with the effect NoExecute evicts."
			}
			b.why = func() []string { return []string{why} }
			return b
		}
	}
	return nil
}
