package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
)

var outcomeInk = map[schedule.Outcome]ink{
	schedule.Scheduled: green, schedule.Preempts: yellow, schedule.Pending: red, schedule.Gated: faint,
}

func (d *Decision) outcome() span {
	if d.awaits() != "" {
		return yellow.of(string(d.Outcome))
	}
	return outcomeInk[d.Outcome].of(string(d.Outcome))
}

// Text writes the document for people: a table of the pods and the reasons or, if those are long, their sums; and then the totals.
func (d *Document) Text(w io.Writer, style Style) error {
	p, long := newPrinter(w, style), d.isLong()
	if long {
		d.writeSums(p)
	} else {
		d.writeEach(p)
	}
	d.writeCaveats(p)
	if d.writeSummary(p); long {
		p.line(0, faint.of("This is summed up: --all lists every pod, and explain tells of any one."))
	}
	return p.flush()
}

func (d *Document) writeEach(p *printer) {
	d.advise(false)
	if len(d.Decisions) > 1 || len(d.Decisions) == 1 && !d.explained {
		d.writeTable(p)
		p.line(0)
	}
	for _, group := range d.alike() {
		if d.explained || group[0].Outcome == schedule.Pending && (group[0].awaits() == "" || len(d.Decisions) == 1) {
			writeDecision(p, group)
			p.line(0)
		}
	}
	d.writeRefused(p, len(d.Refused))
}

func (d *Document) writeRefused(p *printer, most int) {
	for _, refused := range d.Refused[:min(most, len(d.Refused))] {
		p.line(0, bold.of(refused.Object), plain.of(": "), red.of("Refused"), faint.of(inBrackets(refused.Position.String())))
		p.prose(2, plain.of("It "+refused.Message))
		p.line(0)
	}
	if len(d.Refused) > most {
		p.line(0, faint.f("and %d more that are refused", len(d.Refused)-most))
		p.line(0)
	}
}

func (d *Document) writeTable(p *printer) {
	rows := [][]span{header("NAMESPACE", "POD", "OUTCOME", "NODE")}
	if d.count(schedule.Preempts) > 0 {
		rows[0] = append(rows[0], bold.of("EVICTS"))
	}
	for _, decision := range d.Decisions {
		node := plain.of(decision.Node)
		if decision.awaits() != "" {
			node = yellow.of("waits for a new node of pool " + decision.awaits())
		} else if decision.Node == "" {
			node = faint.of("<none>")
		}
		rows = append(rows, []span{
			plain.of(decision.pod.Namespace), plain.of(decision.pod.Name),
			decision.outcome(), node, plain.of(words.Some(decision.Victims, 3)),
		})
	}
	p.table(0, rows)
}

// alike groups the replicas of a workload that got the same answer, so that it is told once.
func (d *Document) alike() [][]*Decision {
	type answer struct {
		owner         kube.Key
		outcome       schedule.Outcome
		node, message string
	}
	return groupBy(d.Decisions, func(decision *Decision) answer {
		owner := kube.Controller(decision.pod)
		if !owner.Alike() { // each pod has reasons of its own
			owner = kube.KeyOf(decision.pod)
		}
		return answer{owner, decision.Outcome, decision.Node + decision.awaits(), decision.Message}
	})
}

func inBrackets(source string) string {
	if source == "" {
		return ""
	}
	return "  (" + source + ")"
}

// writeDecision tells the answer that a group of pods got, and why.
func writeDecision(p *printer, group []*Decision) {
	d := group[0]
	heading := []span{bold.of(d.Pod), plain.of(andMore(len(group)-1) + ": "), d.outcome()}
	if d.Node != "" {
		heading = append(heading, plain.of(" on "+d.Node))
	}
	heading = append(heading, faint.of(inBrackets(strings.Trim(d.Workload+", "+d.Source.String(), ", "))))
	p.line(0, heading...)
	p.prose(2, faint.of(d.Message))
	if len(d.Victims) > 0 {
		p.prose(2, plain.of("Evicts "+words.Some(d.Victims, 10)+"."))
	}
	if d.awaits() != "" {
		p.prose(2, plain.f("It waits for a new node of pool %s.", d.awaits()))
	} else if d.Growth != nil {
		p.line(2, plain.of("No pool can take it:"))
		writeRefusals(p, d.Growth.Refusals)
	}
	if d.Why == nil {
		return
	}
	if d.Outcome == schedule.Scheduled {
		writeScores(p, d.explain())
	}
	if len(d.Why.Summary) > 0 {
		p.line(0)
	}
	for _, sentence := range d.Why.Summary {
		p.prose(2, plain.of(sentence))
	}
	if len(d.Why.Groups) > 0 {
		p.line(0)
	}
	writeGroups(p, 2, d.Why.Groups)
	writeFixes(p, 2, d.Fixes)
}

func (d *Document) writeCaveats(p *printer) {
	var caveats []string
	pods := map[string][]string{}
	for _, decision := range d.Decisions {
		for _, caveat := range decision.Caveats {
			if pods[caveat] == nil {
				caveats = append(caveats, caveat)
			}
			pods[caveat] = append(pods[caveat], decision.Pod)
		}
	}
	if len(caveats) == 0 {
		return
	}
	const shown = 12
	p.line(0, yellow.of("Caveats"))
	for _, caveat := range caveats[:min(len(caveats), shown)] {
		p.prose(2, plain.f("%s: %s", words.Some(pods[caveat], 1), caveat))
	}
	if len(caveats) > shown {
		p.line(2, faint.f("and %d more, which -o json lists", len(caveats)-shown))
	}
	p.line(0)
}

func (d *Document) writeSummary(p *printer) {
	var counts []string
	for _, outcome := range []schedule.Outcome{schedule.Scheduled, schedule.Preempts, schedule.Pending, schedule.Gated} {
		if n := d.count(outcome); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	cluster := fmt.Sprintf("%s, Kubernetes %s%s", words.Count(d.input.Cluster.NodeSet().Len(), "node"), d.KubernetesVersion, onPlatform(d.Platform))
	if len(counts) == 0 {
		p.line(0, plain.f("No pod is waiting for a node (%s).", cluster))
	} else {
		p.line(0, plain.f("%s: %s (%s).", words.Count(len(d.Decisions), "pod"), strings.Join(counts, ", "), cluster))
	}
	if n := d.waiting(); n > 0 {
		p.line(0, plain.f("New nodes would take %d of the Pending, which is no failure.", n))
	}
	if len(d.Refused) > 0 {
		p.line(0, red.f("%s above.", words.Count(len(d.Refused), "refusal")))
	}
	if d.elsewhere > 0 {
		p.line(0, faint.f("Not shown: %s in other namespaces.", words.Count(d.elsewhere, "unbound pod")))
	}
	if d.Unadvised > 0 {
		p.line(0, faint.f("No reasons or fixes were worked out for the last %s: name one to explain.", words.Count(d.Unadvised, "pod")))
	}
	if kinds := slices.Sorted(maps.Keys(d.Skipped)); len(kinds) > 0 {
		counts := each(kinds, func(kind string) string { return fmt.Sprintf("%d %s", d.Skipped[kind], kind) })
		p.prose(0, faint.f("Skipped other kinds: %s.", words.Some(counts, 20)))
	}
	if d.Timings != nil {
		p.line(0, faint.f("Loaded in %.3f s, decided in %.3f s.", d.Timings.LoadSeconds, d.Timings.ScheduleSeconds))
	}
}

// onPlatform completes a line that names what was followed. Upstream goes without saying.
func onPlatform(name string) string {
	if name == kube.Upstream || name == "" {
		return ""
	}
	return " on " + name
}
