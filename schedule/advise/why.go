package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// An Explanation is a decision's verdicts, boiled down to what a person wants to know.
type Explanation struct {
	// Summary says, in whole sentences, why this node, why a preference lost, and why these victims.
	Summary []string
	// RunnerUp is the next best node, by score or for preemption, if there is one.
	RunnerUp string
	// Margins has the scorers that tell the chosen node from RunnerUp, its biggest lead first.
	Margins []Margin
	// Groups has the other nodes that refuse the pod, by cause, the nearest miss first.
	Groups []Group
}

// A Margin is one scorer's weighted scores for two nodes.
type Margin struct {
	Scorer           string
	Chosen, RunnerUp int64
}

// Why explains a decision of [schedule.Scheduler.Explain].
// One of Schedule has no verdicts, and so gets an empty explanation.
func (a *Advisor) Why(d *schedule.Decision) Explanation {
	var e Explanation
	if d == nil || d.Pod == nil || len(d.Nodes) == 0 {
		return e
	}
	e.Groups = groupByCause(slices.DeleteFunc(slices.Clone(d.Nodes), func(v schedule.Verdict) bool { return v.Node == d.Node }), a.isSlip)
	i := slices.IndexFunc(d.Nodes, func(v schedule.Verdict) bool { return v.Node == d.Node })
	switch {
	case i < 0:
	case d.Outcome == schedule.Preempts:
		e.explainVictims(d, d.Nodes[i])
	default:
		ranked := slices.DeleteFunc(slices.Clone(d.Nodes), func(v schedule.Verdict) bool { return !v.Feasible || v.Node == d.Node })
		slices.SortStableFunc(ranked, func(a, b schedule.Verdict) int { return cmp.Compare(b.Total, a.Total) })
		e.explainChoice(d, d.Nodes[i], ranked)
		a.explainNodePreferences(&e, d, d.Nodes[i], ranked)
		e.explainPodPreferences(d, d.Nodes[i], ranked)
	}
	return e
}

func (e *Explanation) say(format string, args ...any) {
	e.Summary = append(e.Summary, words.Say(format, args...))
}

func (e *Explanation) explainChoice(d *schedule.Decision, chosen schedule.Verdict, others []schedule.Verdict) {
	switch {
	case len(others) == 0:
		e.say("Only %s fits, so nothing was scored.", d.Node)
		return
	case d.Pod.Status.NominatedNodeName == d.Node:
		e.say("The pod is nominated to %s, which fits, so nothing was scored.", d.Node)
		return
	}
	next := others[0]
	e.RunnerUp, e.Margins = next.Node, margins(chosen, next)
	if next.Total == chosen.Total {
		tied := slices.DeleteFunc(d.Tied(), func(name string) bool { return name == d.Node })
		e.say("%s ties with %s at %d. podfit takes the first by name; kube-scheduler may take any.", d.Node, words.Some(tied, 3), chosen.Total)
	} else {
		e.say("%s beats %s by %d: %s.", d.Node, next.Node, chosen.Total-next.Total, wordMargins(e.Margins))
	}
}

func margins(chosen, other schedule.Verdict) (all []Margin) {
	scorers := slices.AppendSeq(slices.Collect(maps.Keys(chosen.Scores)), maps.Keys(other.Scores))
	slices.Sort(scorers)
	for _, scorer := range slices.Compact(scorers) {
		if m := (Margin{scorer, chosen.Scores[scorer], other.Scores[scorer]}); m.Chosen != m.RunnerUp {
			all = append(all, m)
		}
	}
	slices.SortStableFunc(all, func(a, b Margin) int { return cmp.Compare(b.Chosen-b.RunnerUp, a.Chosen-a.RunnerUp) })
	return all
}

func wordMargins(all []Margin) string {
	parts := make([]string, len(all))
	for i, m := range all {
		parts[i] = fmt.Sprintf("%s %+d", m.Scorer, m.Chosen-m.RunnerUp)
	}
	return strings.Join(parts, ", ")
}

// wordDefeat completes a sentence about a feasible node that was not chosen.
func wordDefeat(chosen, loser schedule.Verdict) string {
	switch lead := chosen.Total - loser.Total; {
	case len(chosen.Scores) == 0:
		return "was not scored"
	case lead == 0:
		return "only ties"
	case len(margins(chosen, loser)) == 0:
		return words.Say("is %d behind", lead)
	default:
		return words.Say("%s leads it by %d (%s)", chosen.Node, lead, wordMargins(margins(chosen, loser)))
	}
}

// explainNodePreferences accounts for each preferred node term that the chosen node does not match.
func (a *Advisor) explainNodePreferences(e *Explanation, d *schedule.Decision, chosen schedule.Verdict, others []schedule.Verdict) {
	rules, _ := affinity.ForNodes(d.Pod) // the pod has been decided, so it compiles
	for _, term := range rules.Preferred {
		matches := func(v schedule.Verdict) bool {
			node, ok := a.cluster.Node(v.Node)
			return ok && term.Match(node.Object())
		}
		if !term.Usable() || matches(chosen) {
			continue
		}
		wish := words.Say("The preference for %v (weight %d)", affinity.Selector{Requirements: term.Requirements}, term.Weight)
		if i := slices.IndexFunc(others, matches); i >= 0 {
			e.say("%s lost: %s has it, but %s.", wish, others[i].Node, wordDefeat(chosen, others[i]))
			continue
		}
		refusing := slices.DeleteFunc(slices.Clone(d.Nodes), func(v schedule.Verdict) bool { return !matches(v) })
		if groups := groupByCause(refusing, a.isSlip); len(groups) > 0 {
			e.say("%s lost: no node that has it fits. On %s: %s.", wish, groups[0].Nodes[0], wordReasons(groups[0].Reasons))
		} else {
			e.say("%s matches no node.", wish)
		}
	}
}

// explainPodPreferences accounts for the wishes about other pods that another node would have served better.
func (e *Explanation) explainPodPreferences(d *schedule.Decision, chosen schedule.Verdict, others []schedule.Verdict) {
	compare := func(wish, scorer string) {
		best := chosen
		for _, v := range others {
			if v.Scores[scorer] > best.Scores[scorer] {
				best = v
			}
		}
		if best.Node != chosen.Node {
			e.say("%s lost: it favours %s, but %s.", wish, best.Node, wordDefeat(chosen, best))
		}
	}
	if rules, _ := affinity.ForPods(d.Pod); len(rules.Preferred) > 0 {
		compare("The preference about other pods", schedule.InterPodAffinity{}.Name())
	}
	if rules, _ := affinity.ForSpread(d.Pod); len(rules.Soft) > 0 {
		compare("The wish to spread", schedule.PodTopologySpread{}.Name())
	}
}

func wordReasons(reasons []schedule.Reason) string {
	details := make([]string, len(reasons))
	for i, r := range reasons {
		details[i] = r.Detail()
	}
	return words.Join(details, "; ")
}

func (e *Explanation) explainVictims(d *schedule.Decision, chosen schedule.Verdict) {
	victims := make([]string, len(d.Victims))
	for i, victim := range d.Victims {
		victims[i] = words.Say("%s (priority %d)", podName(victim), priority.Of(victim))
	}
	e.say("No node fits as it is. On %s: %s.", d.Node, wordReasons(chosen.Reasons))
	e.say("Of the pods there below priority %d, the scheduler spares all it can: first those that a budget protects, then by priority and age. That leaves %s.",
		priority.Of(d.Pod), words.Some(victims, 5))
	if len(d.Candidates) == 0 {
		return
	}
	best := d.Candidates[0].Cost
	if best.Violations > 0 {
		e.say("That overdraws a disruption budget (%s), which preemption avoids only if it can.", words.Count(best.Violations, "victim"))
	}
	if len(d.Candidates) == 1 {
		e.say("Evictions would make room on no other node.")
		return
	}
	e.RunnerUp = d.Candidates[1].Node
	if next := d.Candidates[1].Cost; best.Compare(next) == 0 {
		e.say("%s would do as well. podfit takes the first by name; kube-scheduler may take any.", e.RunnerUp)
	} else {
		e.say("%s beats %s because %s.", d.Node, e.RunnerUp, wordAdvantage(best, next))
	}
}

// wordAdvantage names the first criterion of [priority.Cost.Compare] on which two costs differ.
func wordAdvantage(best, next priority.Cost) string {
	switch {
	case best.Violations != next.Violations:
		return words.Say("fewer of its victims overdraw a budget: %d against %d", best.Violations, next.Violations)
	case best.Top.Priority != next.Top.Priority:
		return words.Say("its most important victim has a lower priority: %d against %d", best.Top.Priority, next.Top.Priority)
	case best.Victims < next.Victims:
		return words.Say("it has fewer victims: %d against %d", best.Victims, next.Victims)
	case best.Weight != next.Weight:
		return "its victims' priorities add up to less"
	}
	return "its most important victim started later"
}
