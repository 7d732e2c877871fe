package report

import (
	"fmt"
	"io"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// A CapacityDocument is the answer of capacity: see [advise.Capacity].
type CapacityDocument struct {
	Fits int `json:"fits"`
	// Subject is like "Deployment default/web".
	Subject  string `json:"subject"`
	Existing int    `json:"existing"`
	// AtLeast is set if the count stopped at the limit.
	AtLeast bool    `json:"atLeast,omitempty"`
	Nodes   []Share `json:"nodes"`
	// NewNodes has the further copies that fit on new nodes, by pool.
	NewNodes          []Share              `json:"newNodes,omitempty"`
	Refusals          []advise.PoolRefusal `json:"refusals,omitempty"`
	Next              *Next                `json:"next,omitempty"`
	Caveats           []string             `json:"caveats,omitempty"`
	KubernetesVersion string               `json:"kubernetesVersion"`
	Platform          string               `json:"platform"`
}

// A Share is the copies that go to one node.
type Share struct {
	Name string `json:"name"`
	Fits int    `json:"fits"`
}

// Next is what stops the first copy that does not fit.
type Next struct {
	Outcome schedule.Outcome `json:"outcome"`
	Message string           `json:"message"`
	Victims []string         `json:"victims,omitempty"`
	Why     *Why             `json:"why"`
}

// Capacity counts, up to limit unless that is 0, how many more copies fit of what the argument names: see [FindObject].
func Capacity(in *load.Result, argument, namespace string, limit int) (*CapacityDocument, error) {
	subject, err := FindObject(in, argument, namespace)
	if err != nil {
		return nil, err
	}
	advisor := advise.For(in, in.Cluster)
	c, err := advisor.Capacity(subject, limit)
	if err != nil {
		return nil, err
	}
	doc := &CapacityDocument{
		Fits: c.Fits, Subject: kube.KeyOf(subject).String(), Existing: c.Existing, AtLeast: c.Next == nil,
		Nodes: []Share{}, Refusals: c.Refusals, Caveats: c.Caveats, KubernetesVersion: in.Cluster.Version().Nearest().String(), Platform: in.Admitted.Platform,
	}
	for _, share := range c.Nodes {
		doc.Nodes = append(doc.Nodes, Share{share.Node, share.Fits})
	}
	doc.NewNodes = each(c.NewNodes, func(share advise.Share) Share { return Share{share.Node, share.Fits} })
	if d := c.Next; d != nil {
		doc.Next = &Next{d.Outcome, d.Message, each(d.Victims, podName), whyOf(advisor.Why(d))}
	}
	return doc, nil
}

// Failed is false: no room is an answer, not a failure.
func (*CapacityDocument) Failed() bool { return false }

// Text writes the count, where the copies go, and what stops the next.
func (d *CapacityDocument) Text(w io.Writer, style Style) error {
	const mostNodes = 10
	p := newPrinter(w, style)
	count, beside := green.f("%d more", d.Fits), ""
	switch {
	case d.AtLeast:
		count = green.f("at least %d more", d.Fits)
	case d.Fits == 0:
		count = red.of("no more")
	}
	if d.Existing > 0 {
		beside = fmt.Sprintf(", beside the %d placed", d.Existing)
	}
	p.line(0, bold.of(d.Subject), plain.of(": room for "), count, plain.f("%s.", beside))
	if len(d.Nodes) > 0 {
		p.line(0)
		rows, rest := [][]span{header("NODE", "FITS")}, d.Fits
		for _, share := range d.Nodes[:min(len(d.Nodes), mostNodes)] {
			rows, rest = append(rows, []span{plain.of(share.Name), plain.f("%d", share.Fits)}), rest-share.Fits
		}
		if rest > 0 {
			rows = append(rows, []span{faint.of(words.Count(len(d.Nodes)-mostNodes, "more node")), faint.f("%d", rest)})
		}
		p.table(2, rows)
	}
	if next := d.Next; next != nil {
		p.line(0)
		fate := "stays " + string(next.Outcome)
		if next.Outcome == schedule.Preempts {
			fate = "would evict " + words.Some(next.Victims, 3)
		}
		if len(d.NewNodes) > 0 && next.Outcome == schedule.Pending {
			fate = "waits for a new node of pool " + d.NewNodes[0].Name
		}
		p.line(0, plain.f("The next %s.", fate))
		p.prose(2, faint.of(next.Message))
		writeGroups(p, 2, next.Why.Groups)
	}
	if len(d.NewNodes) > 0 {
		p.line(0)
		p.line(0, plain.of("On new nodes, if the cloud has them:"))
	}
	for _, share := range d.NewNodes {
		p.line(2, plain.f("%d more in pool %s", share.Fits, share.Name))
	}
	if len(d.Refusals) > 0 {
		p.line(0)
		p.line(0, plain.of("No pool can take another:"))
		writeRefusals(p, d.Refusals)
	}
	writeDoubts(p, "Caveats", d.Caveats)
	return p.flush()
}

// writeDoubts lists, under a title, the caveats of a whole answer.
func writeDoubts(p *printer, title string, caveats []string) {
	if len(caveats) > 0 {
		p.line(0)
		p.line(0, yellow.of(title))
	}
	for _, caveat := range caveats {
		p.prose(2, plain.of(caveat))
	}
}
