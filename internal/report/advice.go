package report

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// Why is an [advise.Explanation].
type Why struct {
	Summary  []string `json:"summary,omitempty"`
	RunnerUp string   `json:"runnerUp,omitempty"`
	Margins  []Margin `json:"margins,omitempty"`
	Groups   []Group  `json:"groups,omitempty"`
}

// A Margin is an [advise.Margin].
type Margin struct {
	Scorer   string `json:"scorer"`
	Chosen   int64  `json:"chosen"`
	RunnerUp int64  `json:"runnerUp"`
}

// A Group is an [advise.Group] that names only the nearest of its Count nodes.
type Group struct {
	Count   int      `json:"count"`
	Nodes   []string `json:"nodes"`
	Reasons []Reason `json:"reasons"`
}

// A Fix is an [advise.Fix].
type Fix struct {
	Summary  string           `json:"summary"`
	Changes  []Change         `json:"changes"`
	Objects  []runtime.Object `json:"objects"`
	Commands []string         `json:"commands"`
	Node     string           `json:"node,omitempty"`
	Victims  []string         `json:"victims,omitempty"`
	Waiting  int              `json:"waiting,omitempty"`
	Placed   int              `json:"placed,omitempty"`
	Effect   Effect           `json:"effect"`

	told string
}

// An Effect is an [advise.Effect].
type Effect struct {
	Waiting   int      `json:"waiting"`
	Placed    int      `json:"placed"`
	Restarted int      `json:"restarted"`
	Evicted   []string `json:"evicted,omitempty"`
	Varies    bool     `json:"varies,omitempty"`
}

// A Change is an [advise.Change].
type Change struct {
	Kind    advise.ChangeKind `json:"kind"`
	Summary string            `json:"summary"`
}

// A Warning is an [advise.Warning] at its place in the input.
type Warning struct {
	manifest.Problem
	Kind advise.WarningKind `json:"kind,omitempty"`
}

// Warnings are a document's.
type Warnings []Warning

// Problems returns the warnings as [WriteWarnings] takes them.
func (all Warnings) Problems() []manifest.Problem {
	return each(all, func(w Warning) manifest.Problem { return w.Problem })
}

// advisor returns the one for a cluster that decisions of the document were made in.
func (d *Document) advisor(cluster *schedule.Cluster) *advise.Advisor {
	if d.advisors[cluster] == nil {
		d.advisors[cluster] = advise.For(d.input, cluster)
	}
	return d.advisors[cluster]
}

// warn adds the warnings about the document's pods.
func (d *Document) warn(cluster *schedule.Cluster) {
	pods := each(d.Decisions, func(decision *Decision) *corev1.Pod { return decision.pod })
	d.Warnings = warningsOf(d.input, d.advisor(cluster).Warnings(pods...))
}

// advise adds why and fixes to the decisions that the document tells of. Replicas with the same
// answer count as one, and the larger the cluster, the fewer answers get advice.
// The text shows only the first replica's fixes; JSON needs those of everyReplica.
func (d *Document) advise(everyReplica bool) {
	if !d.advised {
		d.advised = true
		d.adviseOn(d.alike(), everyReplica)
	}
}

func (d *Document) adviseOn(groups [][]*Decision, everyReplica bool) {
	const fewestAnswers, mostVerdicts = 50, 200_000
	left := max(fewestAnswers, mostVerdicts/max(d.input.Cluster.NodeSet().Len(), 1))
	for _, group := range groups {
		first := group[0]
		if !d.explained && (first.Outcome != schedule.Pending || first.awaits() != "") {
			continue
		}
		if left--; left < 0 {
			d.Unadvised += len(group)
			continue
		}
		advisor := d.advisor(first.cluster)
		why := whyOf(advisor.Why(first.explain()))
		for _, decision := range group {
			decision.Why = why
			given := d.input.Cluster.Pod(decision.pod.Namespace, decision.pod.Name)
			switch {
			case decision.awaits() != "":
			case decision.Outcome != schedule.Pending || given.Spec.NodeName != "": // of a bound pod, too little is kept to change it
			case decision != first && decision.Workload != "" && first.Workload != "": // both are fixed in their workload alone
				decision.Fixes = first.Fixes
			case decision == first || everyReplica:
				fixes, _ := advisor.Fixes(decision.pod) // only an invalid pod gives an error, and this one has been decided
				decision.Fixes = each(fixes, fixOf)
			}
		}
	}
}

func whyOf(e advise.Explanation) *Why {
	const mostNamed = 100
	groups := each(e.Groups, func(g advise.Group) Group {
		return Group{len(g.Nodes), slices.Clone(g.Nodes[:min(len(g.Nodes), mostNamed)]), each(g.Reasons, reasonOf)}
	})
	return &Why{e.Summary, e.RunnerUp, each(e.Margins, func(m advise.Margin) Margin { return Margin(m) }), groups}
}

func fixOf(f advise.Fix) Fix {
	changes := each(f.Changes, func(c advise.Change) Change { return Change(c) })
	effect := Effect{f.Effect.Waiting, f.Effect.Placed, f.Effect.Restarted, each(f.Effect.Evicted, podName), f.Effect.Varies}
	return Fix{f.Summary, changes, f.Objects, f.Commands, f.Node, each(f.Victims, podName), f.Waiting, f.Placed, effect, f.String()}
}

func warningsOf(in *load.Result, warnings []advise.Warning) (all Warnings) {
	for _, w := range warnings {
		problem := manifest.Problem{Position: in.Locate(w.Pod, w.Field), Object: w.Owner, Field: w.Field, Message: w.Message}
		if owner := in.Owner(w.Pod); owner != nil {
			_, template := kube.Template(owner)
			problem.Field = strings.TrimPrefix(template+"."+w.Field, ".")
			if known := kube.Known(owner); known != kube.KeyOf(owner) { // which keeps the field elsewhere
				problem.Object, problem.Field = known.String(), ""
			}
		}
		all = append(all, Warning{problem, w.Kind})
	}
	return all
}
