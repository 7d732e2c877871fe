package playground

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

const (
	mostVerdicts   = 30
	mostCandidates = 8
	mostCauses     = 3
)

// A DecisionQuery chooses a pod, and the node to judge its terms on. Any field may be empty or out of date.
type DecisionQuery struct {
	Pod string `json:"pod"`
	// Workload supplies a pod if Pod is gone.
	Workload string `json:"workload"`
	Node     string `json:"node"`
	// Placed asks for a replica of the workload that the last step placed, if there is one.
	Placed   bool   `json:"placed"`
	Language string `json:"language"`
}

// A Decision is what the scheduler made, or would make, of one pod.
type Decision struct {
	Pod      string `json:"pod"`
	Workload string `json:"workload"`
	Priority int32  `json:"priority"`
	Place    Place  `json:"place"`
	// Status and State are those of the pod now, as in the picture.
	Status string `json:"status"`
	State  string `json:"state"`
	// Scheduler is set if the pod waits for one that is not simulated.
	Scheduler string `json:"scheduler,omitempty"`
	// Causes has the nearest groups of nodes that refuse the pod alike.
	Causes []cause `json:"causes,omitempty"`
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

type cause struct {
	Nodes   []string `json:"nodes"`
	Count   int      `json:"count"`
	Reasons []string `json:"reasons"`
}

type verdict struct {
	// Named is set if one of the sentences speaks of the node.
	Named    bool             `json:"named,omitempty"`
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
	view.Status, view.State = printers.PodStatus(pod), stateOf(pod)
	cluster, unbound := report.AsUnbound(p.session.Sim().Cluster(), pod)
	if e, ok := p.journal.of(pod); ok {
		cluster, unbound, view.At = e.before, e.pod, new(p.seconds(e.at))
	}
	scheduler := p.session.Sim().Scheduler()
	serves := func(profile schedule.Profile) bool {
		return cmp.Or(profile.Name, corev1.DefaultSchedulerName) == cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	}
	if pod.Spec.NodeName == "" && !slices.ContainsFunc(scheduler.Profiles(), serves) {
		view.Scheduler = pod.Spec.SchedulerName
	}
	d, err := scheduler.Explain(cluster, unbound)
	if err != nil { // a dump may hold a pod that the scheduler refuses
		view.Outcome, view.Message = schedule.Pending, err.Error()
		return view, nil
	}
	say := p.Voice(q.Language)
	view.Outcome, view.Node, view.Message, view.Caveats = d.Outcome, d.Node, d.Message, say.Each(d.Caveats)
	why := advise.New(scheduler, cluster).Why(d)
	view.Why, view.NodeCount = say.Each(why.Summary), len(d.Nodes)
	view.addVerdicts(judgement{Voice: say, cluster: cluster, pod: d.Pod}, d, why, q.Node)
	for _, g := range why.Groups[:min(len(why.Groups), mostCauses)] {
		j, drawn := judgement{Voice: say, cluster: cluster, pod: d.Pod}.on(schedule.Verdict{Node: g.Nodes[0]}), cause{Nodes: g.Nodes[:min(len(g.Nodes), 2)], Count: len(g.Nodes)}
		for _, r := range g.Reasons {
			drawn.Reasons = append(drawn.Reasons, j.detail(r))
		}
		view.Causes = append(view.Causes, drawn)
	}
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
	asked := p.find(q.Pod)
	if asked != nil && (!q.Placed || asked.Spec.NodeName != "") {
		return asked
	}
	placed := slices.DeleteFunc(p.session.Sim().Pods(), func(pod *corev1.Pod) bool { return !kube.Active(pod) })
	pending := p.pending()
	inWorkload := func(pod *corev1.Pod) bool { return p.workloadOf(pod) == q.Workload }
	isNew := func(pod *corev1.Pod) bool {
		return q.Placed && p.journal.entries[pod.UID].serial > p.journal.turnedAt && inWorkload(pod)
	}
	if i := slices.IndexFunc(placed, isNew); i >= 0 {
		return placed[i]
	} else if asked != nil {
		return asked
	}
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
func (view *Decision) addVerdicts(judge judgement, d *schedule.Decision, why advise.Explanation, focus string) {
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
	spoken := strings.FieldsFunc(strings.Join(why.Summary, " ")+" ", func(r rune) bool { return strings.ContainsRune(" ,:", r) })
	for i, v := range ranked {
		named := slices.Contains(spoken, v.Node) || slices.Contains(spoken, v.Node+".")
		if v.Feasible {
			view.Feasible = append(view.Feasible, v.Node)
		}
		if i >= mostVerdicts && i != focused && !named {
			continue
		}
		j := judge.on(v)
		drawn := verdict{Named: named, Name: v.Node, Feasible: v.Feasible, Scores: v.Scores, Total: v.Total}
		for _, r := range v.Reasons {
			drawn.Reasons = append(drawn.Reasons, reason{r.Predicate, j.detail(r), j.placeOf(r)})
		}
		if view.Nodes = append(view.Nodes, drawn); i == focused {
			view.Focus, view.Terms = v.Node, j.terms()
		}
	}
}
