package report

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// A PlanDocument is the answer of plan.
type PlanDocument struct {
	*advise.Plan
	KubernetesVersion string `json:"kubernetesVersion"`
	Platform          string `json:"platform"`
}

// Plan finds the cheapest nodes for the input.
func Plan(ctx context.Context, in *load.Result, options advise.PlanOptions) (*PlanDocument, error) {
	plan, err := advise.For(in, in.Cluster).Plan(ctx, options)
	if err != nil {
		return nil, located(in, err)
	}
	return &PlanDocument{plan, in.Cluster.Version().Nearest().String(), in.Admitted.Platform}, nil
}

// ParseHeadroom reads a percentage such as "20%".
func ParseHeadroom(s string) (float64, error) {
	digits, percent := strings.CutSuffix(s, "%")
	if n, err := strconv.ParseFloat(digits, 64); err == nil && percent && n >= 0 && n < 100 {
		return n / 100, nil
	}
	return 0, fmt.Errorf("%q is not a percentage from 0%% to below 100%%, such as 20%%", s)
}

// Failed reports whether there is no plan.
func (d *PlanDocument) Failed() bool { return d.Status == advise.StatusFailed }

// money has two decimals, or as many more as the amount needs.
func money(amount float64) string {
	text := strings.TrimRight(strconv.FormatFloat(amount, 'f', 6, 64), "0")
	return text + "00"[min(2, len(text)-strings.IndexByte(text, '.')-1):]
}

// Text writes the steps and what holds the other nodes, and last the pools and the cost.
func (d *PlanDocument) Text(w io.Writer, style Style) error {
	p := newPrinter(w, style)
	if d.Failed() {
		for _, pod := range d.Unplaced[:min(len(d.Unplaced), mostTold)] {
			p.line(0, bold.of(pod.Pod), plain.of(andMore(pod.More)+": "), red.of("no pool can take it"))
			writeRefusals(p, pod.Refusals)
			p.line(0)
		}
		writeRest(p, len(d.Unplaced))
		p.labelled(0, red.of("No plan was found: "), plain.of(d.Obstacle+"."))
		return p.flush()
	}
	d.writeSteps(p)
	if len(d.Kept) > 0 {
		p.line(0, bold.of("What holds the nodes that stay"))
		for _, hold := range d.Kept[:min(len(d.Kept), mostTold)] {
			p.labelled(2, plain.of(hold.Node+": "), faint.of(hold.Reason))
		}
		writeRest(p, len(d.Kept))
		p.line(0)
	}
	rows := [][]span{header("POOL", "PRICE", "ADD", "REMOVE", "NODES")}
	for _, pool := range d.Pools {
		add := strconv.Itoa(pool.Add)
		if pool.AddIn != nil {
			add = strings.Join(each(slices.Sorted(maps.Keys(pool.AddIn)), func(zone string) string { return fmt.Sprintf("%d in %s", pool.AddIn[zone], zone) }), ", ")
		}
		rows = append(rows, []span{plain.of(pool.Name), plain.of(money(pool.Price)), plain.of(add), plain.f("%d", pool.Remove), plain.f("%d", pool.Nodes)})
	}
	p.table(0, rows)
	p.line(0)
	before := ""
	if d.CostBefore > 0 {
		before = ", against " + money(d.CostBefore) + " now"
	}
	p.line(0, plain.of("It costs "), green.of(money(d.Cost)), plain.f(" an hour%s. No packing could cost less than %s.", before, money(d.LowerBound)))
	for _, premium := range d.Premiums {
		p.line(2, plain.f("%s adds %s", premium.Name, money(premium.Cost)))
	}
	if c := d.Costliest; c != nil {
		p.prose(0, plain.f("Without %s it would cost %s less.", c.Name, money(c.Cost)))
	}
	switch {
	case d.Interrupted:
		p.prose(0, yellow.of("The search was interrupted: this is the best plan so far."))
	case d.OutOfEffort:
		p.prose(0, faint.of("The search used all of its budget. More --effort may find a cheaper plan."))
	}
	if len(d.Objects) > 0 {
		p.prose(0, faint.of("It assumes that the cloud has these nodes."))
	}
	writeDoubts(p, "Incomplete: it rests on what could not be judged", d.Caveats)
	return p.flush()
}

// mostTold bounds a list in text.
const mostTold = 20

func writeRest(p *printer, all int) {
	if all > mostTold {
		p.line(2, faint.f("and %d more, which -o json lists", all-mostTold))
	}
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more like it", n)
}

func writeRefusals(p *printer, refusals []advise.PoolRefusal) {
	for _, r := range refusals[:min(len(refusals), mostTold)] {
		p.labelled(4, plain.of(r.Pool+": "), faint.of(r.Reason))
	}
	writeRest(p, len(refusals))
}

func (d *PlanDocument) writeSteps(p *printer) {
	if len(d.Steps) == 0 {
		p.line(0, plain.of("Nothing to add or remove."))
		p.line(0)
		return
	}
	p.line(0, bold.of("Steps"))
	for i, step := range d.Steps[:min(len(d.Steps), mostTold)] {
		text := step.Command
		if text == "" || len(step.Nodes) > mostTold {
			text = fmt.Sprintf("%s %s: %s", step.Action, words.Count(len(step.Nodes), "node"), words.Some(step.Nodes, 6))
		}
		p.line(2, plain.f("%d. %s", i+1, text))
	}
	writeRest(p, len(d.Steps))
	p.line(0)
}
