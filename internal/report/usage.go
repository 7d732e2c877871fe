package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// A UsageDocument is the answer of usage.
type UsageDocument struct {
	*advise.Usage
	Caveats           []string `json:"caveats,omitempty"`
	KubernetesVersion string   `json:"kubernetesVersion"`
	Platform          string   `json:"platform"`
}

// Usage adds up the input's requests and room. namespace, if set, is the only one that gets a row of its own.
func Usage(in *load.Result, namespace string) (*UsageDocument, error) {
	usage, err := advise.For(in, in.Cluster).Usage()
	if err != nil {
		return nil, in.Located(err)
	}
	usage.Namespaces = slices.DeleteFunc(usage.Namespaces, func(l advise.Load) bool { return cmp.Or(namespace, l.Name) != l.Name })
	doc := &UsageDocument{Usage: usage, KubernetesVersion: in.Cluster.Version().Nearest().String(), Platform: in.Admitted.Platform}
	for _, gap := range in.Admitted.Gaps {
		doc.Caveats = append(doc.Caveats, gap.Message)
	}
	if in.Cluster.Count(kube.ResourceSlice.Name) > 0 {
		doc.Caveats = append(doc.Caveats, "devices that pods claim are not added up")
	}
	return doc, nil
}

// Failed is false: a full cluster is an answer too.
func (*UsageDocument) Failed() bool { return false }

// amount words so much of a resource, in cores or GiB where those apply.
func amount(name corev1.ResourceName, n int64) string {
	rounded := func(x float64) string { return strconv.FormatFloat(math.Floor(x*100)/100, 'f', -1, 64) }
	switch {
	case name == corev1.ResourceCPU:
		return strconv.FormatFloat(float64(n)/1000, 'f', -1, 64)
	case name == corev1.ResourcePods || kube.IsExtended(name):
		return strconv.FormatInt(n, 10)
	}
	return rounded(float64(n)/(1<<30)) + "Gi"
}

func bar(name corev1.ResourceName, l advise.Load) []span {
	const width = 10
	used, all := l.Requested[name], l.Allocatable[name]
	if all == 0 {
		return []span{faint.of("-"), {}}
	}
	share := float64(used) / float64(all)
	full, i := min(width, int(math.Round(share*width))), green
	if share >= 0.9 {
		i = yellow
	}
	return []span{i.f("%s%s %3.0f%%", strings.Repeat("█", full), strings.Repeat("░", width-full), 100*share), faint.f("%s/%s", amount(name, used), amount(name, all))}
}

// Text writes a table of bars for pools, zones and namespaces, and then the room that is stranded and that which is left.
func (d *UsageDocument) Text(w io.Writer, style Style) error {
	p := newPrinter(w, style)
	shown := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for _, name := range slices.Sorted(maps.Keys(d.Total.Allocatable)) {
		if kube.IsExtended(name) {
			shown = append(shown, name)
		}
	}
	var rows [][]span
	section := func(title string, loads []advise.Load) {
		head := header(title, "NODES")
		for _, name := range shown {
			head = append(head, bold.of(strings.ToUpper(string(name))), span{})
		}
		if slices.ContainsFunc(loads, func(l advise.Load) bool { return l.Cost > 0 }) {
			head = append(head, bold.of("COST"))
		}
		rows = append(rows, head)
		for _, l := range loads {
			row := []span{plain.of(cmp.Or(l.Name, "<none>")), plain.f("%d", l.Nodes)}
			for _, name := range shown {
				row = append(row, bar(name, l)...)
			}
			if l.Cost > 0 {
				row = append(row, plain.of(money(l.Cost)))
			}
			rows = append(rows, row)
		}
		rows = append(rows, nil)
	}
	if section("POOL", append(slices.Clip(d.Pools), d.Total)); len(d.Zones) > 1 {
		section("ZONE", d.Zones)
	}
	if len(d.Namespaces) > 0 {
		section("NAMESPACE", d.Namespaces)
	}
	p.table(0, rows)
	if len(d.Stranded) > 0 {
		p.line(0, bold.of("Stranded: free, but no pod of this cluster could use it"))
		for _, s := range d.Stranded {
			p.prose(2, plain.f("%s %s with too little %s beside it, on %s", amount(s.Resource, s.Amount), s.Resource, s.Lacking, words.Some(s.Nodes, 3)))
		}
		p.line(0)
	}
	if p.line(0, bold.of("The largest pod that still fits")); len(d.Largest) == 0 {
		p.line(2, plain.of("None does."))
	}
	for _, r := range d.Largest {
		text := fmt.Sprintf("%s: %s cpu and %s memory, on %s", r.Pool, amount(corev1.ResourceCPU, r.CPU), amount(corev1.ResourceMemory, r.Memory), r.Node)
		if r.Taints != nil {
			text += ", if it tolerates " + strings.Join(r.Taints, " and ")
		}
		p.prose(2, plain.of(text))
	}
	if d.Pending > 0 {
		p.line(0)
		p.line(0, yellow.f("Not counted: %s without a node.", words.Count(d.Pending, "pod")))
	}
	for _, caveat := range d.Caveats {
		p.labelled(0, yellow.of("Caveat: "), plain.of(caveat))
	}
	return p.flush()
}
