package schedtest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

const withRoom = "give the clusters nodes that the workload's pods fit"

func schedules() expectation {
	return expectation{
		says: "gets a node for every pod", widen: "give the workload a replica", quick: true, needsRoom: true, domains: (*landscape).roomToMove,
		judge: func(tr *trial) (bool, error) { return len(tr.all()) > 0, tr.allPlaced() },
	}
}

func onlyOn(wanted labels.Selector) expectation {
	isOutside := func(node schedule.Node) bool { return !wanted.Matches(labels.Set(node.Object().Labels)) }
	return expectation{
		says: fmt.Sprintf("goes only to nodes that match %s", wanted), widen: withRoom + ", and some that do not match", quick: true,
		judge: func(tr *trial) (bool, error) {
			for _, d := range tr.placed() {
				for _, name := range append([]string{d.Node}, d.Tied()...) {
					if node, _ := tr.cluster.Node(name); isOutside(node) {
						message := words.Say("%s can go to node %s, which does not match %q", nameOf(d.Pod), name, wanted)
						return true, &breach{message: message, pod: d.Pod, nodes: []string{name}, why: func() []string { return whyAdmitted(d.Pod, node.Object()) }}
					}
				}
			}
			return len(tr.placed()) > 0 && slices.ContainsFunc(tr.cluster.Nodes(), isOutside), nil
		},
		domains: func(*landscape) []domains { return []domains{{key: corev1.LabelHostname, least: 1, among: wanted}} },
		stage:   func(l *landscape, v *variation, r *rand.Rand) { l.addStrangeNode(v, r, wanted) },
		edits:   func(*landscape) []edit { return confine(wanted) },
	}
}

// whyAdmitted says why a pod's rules let it onto a node.
func whyAdmitted(pod *corev1.Pod, node *corev1.Node) []string {
	rules, _ := affinity.ForNodes(pod) // it was placed
	var why string
	switch term := slices.IndexFunc(rules.Required, func(t affinity.NodeTerm) bool { return t.Match(node) }); {
	case pod.Spec.NodeName != "":
		why = "Its nodeName names that node."
	case len(rules.Required) > 1:
		why = words.Say("The node meets term %d of its %d nodeSelectorTerms, and one is enough: terms are ORed, and the expressions within a term ANDed.", term+1, len(rules.Required))
	case len(rules.Required)+len(rules.Selector.Requirements) > 0:
		why = "Its nodeSelector and its required node affinity allow that node."
	case len(rules.Preferred) > 0:
		why = "Its node affinity is only preferred, so any node will do."
	default:
		why = "It has no nodeSelector and no required node affinity. A toleration lets a pod onto tainted nodes, and keeps it off no others."
	}
	return []string{why}
}

func neverBeside(unwanted labels.Selector, key string) expectation {
	return expectation{
		says:  fmt.Sprintf("never shares a domain of %s with a pod that matches %s", key, unwanted),
		widen: withRoom + " and that have the label " + key + ", and other pods that match", quick: true,
		judge: func(tr *trial) (tested bool, _ error) {
			others := slices.DeleteFunc(tr.cluster.Pods(), func(pod *corev1.Pod) bool { return !unwanted.Matches(labels.Set(pod.Labels)) })
			for _, d := range tr.placed() {
				domain, inOne := tr.nodeLabels(d.Node)[key]
				for _, other := range others {
					if !inOne || nameOf(other) == nameOf(d.Pod) {
						continue
					}
					if theirs, has := tr.nodeLabels(other.Spec.NodeName)[key]; has && theirs == domain {
						message := words.Say("%s is beside %s in %s=%s", nameOf(d.Pod), nameOf(other), key, domain)
						return true, &breach{message: message, pod: d.Pod, nodes: []string{d.Node, other.Spec.NodeName}, why: func() []string {
							return []string{words.Say("No required anti-affinity term of either pod selects the other, in its namespace, over %s.", key)}
						}}
					}
					tested = true
				}
			}
			return tested, nil
		},
		domains: func(*landscape) []domains { return []domains{{key: key, least: 1}} },
		stage:   func(l *landscape, v *variation, r *rand.Rand) { l.addNeighbours(v, r, unwanted) },
		edits:   func(l *landscape) []edit { return repel(unwanted, key, l.namespacesOf(unwanted)) },
	}
}

func spreadOver(n int, key string) expectation {
	return expectation{
		says: fmt.Sprintf("spreads over %s of %s", words.Count(n, "domain"), key), widen: withRoom + ", several at once", quick: true,
		judge: func(tr *trial) (bool, error) {
			var occupied, nodes []string
			placed := tr.placed()
			for _, d := range placed {
				if domain, ok := tr.nodeLabels(d.Node)[key]; ok {
					occupied, nodes = appendNew(occupied, domain), append(nodes, d.Node)
				}
			}
			whole := len(placed) == len(tr.all())
			if len(placed) > 0 && (whole && len(occupied) < n || len(occupied) < min(n, len(placed))) {
				slices.Sort(occupied)
				message := words.Say("The pods are in only these domains of %s, not in %d: %v", key, n, occupied)
				return true, &breach{message: message, pod: placed[0].Pod, nodes: nodes, forLackOfRoom: !whole, why: func() []string {
					return []string{"Only a spread constraint with DoNotSchedule and a maxSkew of 1, or a required anti-affinity, binds the scheduler to a domain for each pod."}
				}}
			}
			return len(placed) >= min(n, 2) && len(placed) > 0, nil
		},
		domains: func(*landscape) []domains { return []domains{{key: key, least: n}} },
		edits:   func(*landscape) []edit { return []edit{spreadHard(key)} },
	}
}

// mostRivals bounds the copies of one rival, which nothing else does on a node with no limit on pods.
const mostRivals = 2000

func neverPreemptedBy(rivals []runtime.Object) expectation {
	return expectation{
		says: "is never preempted by its rivals", widen: withRoom + ", and some that the rivals fit", rivals: rivals,
		judge: func(tr *trial) (tested bool, _ error) {
			for _, rival := range tr.rivals {
				c := tr.cluster.Fork()
				for i := range mostRivals {
					pod := replica(rival, i)
					d, err := tr.scheduler.Schedule(c, pod)
					if err != nil {
						return false, err
					}
					if !d.Placed() {
						break
					}
					if j := slices.IndexFunc(d.Victims, tr.owns); j >= 0 {
						return true, evicted(c, d, d.Victims[j], i)
					}
					if err := c.Commit(d); err != nil {
						return false, err
					}
					tested = len(tr.placed()) > 0
				}
			}
			return tested, nil
		},
		domains: func(*landscape) []domains { return []domains{{key: corev1.LabelHostname, least: 1}} },
		edits:   func(*landscape) []edit { return outrank(rivals) },
	}
}

func evicted(c *schedule.Cluster, d *schedule.Decision, victim *corev1.Pod, before int) *breach {
	return &breach{
		message: words.Say("%s evicts %s from node %s", nameOf(d.Pod), nameOf(victim), d.Node), pod: victim, nodes: []string{d.Node},
		why: func() []string {
			return []string{words.Say("It comes after %d like it, finds no room, and has the higher priority: %d against %d.", before, priority.Of(d.Pod), priority.Of(victim))}
		},
		witness: func() Scenario { return snapshot(c).with(d.Pod) },
	}
}

func survivesEvents() expectation {
	return expectation{says: "survives the disruptions", widen: "have the disruptions name the clusters' nodes, by Space.NodeNames", judge: func(tr *trial) (bool, error) {
		strikes := func(d Disruption) bool { return tr.nodeLabels(d.Node) != nil }
		if err := tr.allPlaced(); err != nil {
			return true, err
		}
		return len(tr.all()) > 0 && slices.ContainsFunc(tr.events, strikes), tr.survives(tr.events...)
	}}
}

func survivesAnySingleFailure() expectation {
	return expectation{says: "survives any single failure", widen: "give the workload a replica", judge: func(tr *trial) (bool, error) {
		var failures, zoneFailures []Disruption
		var zones []string
		checks := []advise.Check{advise.NodeLoss}
		for _, node := range tr.cluster.Nodes() {
			failures = append(failures, Disruption{Kind: LoseNode, Node: node.Name()})
			if zone, ok := node.Object().Labels[corev1.LabelTopologyZone]; ok && !slices.Contains(zones, zone) {
				zones, zoneFailures = append(zones, zone), append(zoneFailures, Disruption{Kind: LoseZone, Node: node.Name()})
			}
		}
		if len(zones) > 1 {
			failures, checks = append(failures, zoneFailures...), append(checks, advise.ZoneLoss)
		}
		err := tr.allPlaced()
		for i := 0; err == nil && i < len(failures); i++ {
			err = tr.survives(failures[i])
		}
		if err == nil && len(tr.controllers()) > 0 {
			_, err = tr.check(false, checks...)
		}
		return len(tr.all()) > 0, err
	}}
}

// survives has the events run their course at once.
func (tr *trial) survives(events ...Disruption) error {
	c := tr.cluster.Fork()
	for i, event := range events {
		if err := event.Apply(c); err != nil {
			return err
		}
		before := c.Fork()
		decisions, err := tr.scheduler.ScheduleAll(c)
		if err != nil {
			return err
		}
		if b := tr.unplaced(c, decisions); b != nil {
			b.message, b.nodes, b.witness = fmt.Sprintf("after %v, %s", events[:i+1], b.message), []string{event.Node}, func() Scenario { return snapshot(before) }
			return b
		}
	}
	return nil
}
