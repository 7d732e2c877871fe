package playground

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

const (
	mostVerdicts   = 30
	mostCandidates = 8
)

// A DecisionQuery chooses a pod, and the node to judge its terms on. Any field may be empty or out of date.
type DecisionQuery struct {
	Pod string `json:"pod"`
	// Workload supplies a pod if Pod is gone.
	Workload string `json:"workload"`
	Node     string `json:"node"`
}

// A Decision is what the scheduler made, or would make, of one pod.
type Decision struct {
	Pod      string `json:"pod"`
	Workload string `json:"workload"`
	Priority int32  `json:"priority"`
	Place    Place  `json:"place"`
	// At is when the scheduler decided so. It is nil for what it would decide now.
	At         *float64         `json:"at,omitempty"`
	BoundTo    string           `json:"boundTo,omitempty"`
	Outcome    schedule.Outcome `json:"outcome"`
	Node       string           `json:"node,omitempty"`
	Message    string           `json:"message,omitempty"`
	Caveats    []string         `json:"caveats,omitempty"`
	Why        []string         `json:"why,omitempty"`
	NodeCount  int              `json:"nodeCount"`
	Feasible   []string         `json:"feasible,omitempty"`
	Nodes      []verdict        `json:"nodes,omitempty"`
	Focus      string           `json:"focus,omitempty"`
	Terms      []term           `json:"terms,omitempty"`
	Candidates []candidate      `json:"candidates,omitempty"`
}

type verdict struct {
	Name     string           `json:"name"`
	Feasible bool             `json:"feasible"`
	Scores   map[string]int64 `json:"scores,omitempty"`
	Total    int64            `json:"total,omitempty"`
	Reasons  []reason         `json:"reasons,omitempty"`
}

type reason struct {
	Predicate string `json:"predicate"`
	Detail    string `json:"detail"`
	Place     Place  `json:"place"`
}

type candidate struct {
	Node       string   `json:"node"`
	Violations int      `json:"violations"`
	Victims    []victim `json:"victims"`
}

type victim struct {
	Pod      string `json:"pod"`
	Priority int32  `json:"priority"`
}

// Decision describes the decision on a pod, or returns nil if there are no pods.
func (p *Playground) Decision(q DecisionQuery) (*Decision, error) {
	pod := p.choose(q)
	if pod == nil {
		return nil, nil
	}
	view := &Decision{Pod: podName(pod), Workload: p.workloadOf(pod), Priority: priority.Of(pod), Place: placeIn(pod, ""), BoundTo: pod.Spec.NodeName}
	cluster, unbound := report.AsUnbound(p.session.Sim().Cluster(), pod)
	if e, ok := p.journal.of(pod); ok {
		cluster, unbound, view.At = e.before, e.pod, new(p.seconds(e.at))
	}
	scheduler := p.session.Sim().Scheduler()
	d, err := scheduler.Explain(cluster, unbound)
	if err != nil { // a dump may hold a pod that the scheduler refuses
		view.Outcome, view.Message = schedule.Pending, err.Error()
		return view, nil
	}
	view.Outcome, view.Node, view.Message, view.Caveats = d.Outcome, d.Node, d.Message, d.Caveats
	why := advise.New(scheduler, cluster).Why(d)
	view.Why, view.NodeCount = why.Summary, len(d.Nodes)
	view.addVerdicts(cluster, d, why, q.Node)
	for _, c := range d.Candidates[:min(len(d.Candidates), mostCandidates)] {
		drawn := candidate{Node: c.Node, Violations: c.Cost.Violations}
		for _, v := range c.Victims {
			drawn.Victims = append(drawn.Victims, victim{podName(v), priority.Of(v)})
		}
		view.Candidates = append(view.Candidates, drawn)
	}
	return view, nil
}

// choose returns the pod asked for, or else the one most worth a look: the first that waits, or the last placed.
func (p *Playground) choose(q DecisionQuery) *corev1.Pod {
	if pod := p.find(q.Pod); pod != nil {
		return pod
	}
	placed := slices.DeleteFunc(p.session.Sim().Pods(), func(pod *corev1.Pod) bool { return !kube.Active(pod) })
	pending := p.pending()
	inWorkload := func(pod *corev1.Pod) bool { return p.workloadOf(pod) == q.Workload }
	if q.Workload != "" && slices.ContainsFunc(placed, inWorkload) {
		outside := func(pod *corev1.Pod) bool { return !inWorkload(pod) }
		placed, pending = slices.DeleteFunc(placed, outside), slices.DeleteFunc(pending, outside)
	}
	switch {
	case len(pending) > 0:
		return pending[0]
	case len(placed) == 0:
		return nil
	}
	return slices.MaxFunc(placed, func(a, b *corev1.Pod) int {
		return cmp.Compare(p.journal.entries[a.UID].serial, p.journal.entries[b.UID].serial)
	})
}

func (p *Playground) find(pod string) *corev1.Pod {
	namespace, name, _ := strings.Cut(pod, "/")
	return p.session.Sim().Pod(namespace, name)
}

// addVerdicts lists the chosen node, the others that fit by score, and then the nearest misses.
func (view *Decision) addVerdicts(cluster *schedule.Cluster, d *schedule.Decision, why advise.Explanation, focus string) {
	if len(d.Nodes) == 0 {
		return
	}
	distance := map[string]int{d.Node: -1}
	for i, group := range why.Groups {
		for _, name := range group.Nodes {
			distance[name] = cmp.Or(distance[name], i+1)
		}
	}
	ranked := slices.Clone(d.Nodes)
	slices.SortStableFunc(ranked, func(a, b schedule.Verdict) int {
		return cmp.Or(cmp.Compare(distance[a.Node], distance[b.Node]), cmp.Compare(b.Total, a.Total))
	})
	focused := max(0, slices.IndexFunc(ranked, func(v schedule.Verdict) bool { return v.Node == focus }))
	for i, v := range ranked {
		if v.Feasible {
			view.Feasible = append(view.Feasible, v.Node)
		}
		if i >= mostVerdicts && i != focused {
			continue
		}
		n, _ := cluster.Node(v.Node)
		j := judgement{cluster, d.Pod, n.Object(), v}
		drawn := verdict{Name: v.Node, Feasible: v.Feasible, Scores: v.Scores, Total: v.Total}
		for _, r := range v.Reasons {
			drawn.Reasons = append(drawn.Reasons, reason{r.Predicate, r.Detail(), j.placeOf(r)})
		}
		if view.Nodes = append(view.Nodes, drawn); i == focused {
			view.Focus, view.Terms = v.Node, j.terms()
		}
	}
}

// Advice is what to change about a pod.
type Advice struct {
	Fixes    []fix    `json:"fixes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type fix struct {
	Summary string `json:"summary"`
	Command string `json:"command"`
}

// Advice returns a pod's warnings and, if it is Pending, its fixes.
func (p *Playground) Advice(q DecisionQuery) (advice Advice, _ error) {
	s, pod := p.session.Sim(), p.find(q.Pod)
	if pod == nil {
		return advice, nil
	}
	advisor := advise.New(s.Scheduler(), s.Cluster(), p.session.Objects()...)
	for _, w := range advisor.Warnings(pod) {
		advice.Warnings = append(advice.Warnings, w.Message)
	}
	if pod.Spec.NodeName != "" {
		return advice, nil
	}
	fixes, _ := advisor.Fixes(pod) // it fails only for a pod that the scheduler refuses, as Decision says
	for _, f := range fixes {
		advice.Fixes = append(advice.Fixes, fix{f.Summary, strings.Join(f.Commands, "\n")})
	}
	return advice, nil
}
