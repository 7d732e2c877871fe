// Package report turns a loaded input into the documents that the commands
// print, and writes them as JSON or as text for people. It holds no scheduling
// rule and touches no file, so the command, the console and the browser share it.
package report

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Document is the answer of schedule or explain.
type Document struct {
	Decisions []*Decision `json:"decisions"`
	// Refused tells of the pods that have no decision, because a quota or a kubelet keeps them from existing.
	Refused []manifest.Problem `json:"refused,omitempty"`
	// KubernetesVersion is the version whose behaviour was followed.
	KubernetesVersion string `json:"kubernetesVersion"`
	// Platform is the one whose admission was followed.
	Platform string `json:"platform"`
	// Skipped counts by kind the objects that do not bear on scheduling.
	Skipped map[string]int `json:"skipped,omitempty"`
	Timings *Timings       `json:"timings,omitempty"`
	// Warnings are about the pods' rules. Those about the input's form are the load's.
	Warnings `json:"warnings,omitempty"`
	// Unadvised counts the last decisions, which have no why and no fixes because there were too many.
	Unadvised int `json:"unadvised,omitempty"`

	input *load.Result
	// explained is set for the answer of explain.
	explained bool
	advised   bool
	// whole keeps the text from being summed up.
	whole    bool
	advisors map[*schedule.Cluster]*advise.Advisor
	// elsewhere counts the unbound pods that the choice of namespace leaves out.
	elsewhere int
}

// Timings are wall-clock seconds. Advice and printing are in neither.
type Timings struct {
	LoadSeconds     float64 `json:"loadSeconds"`
	ScheduleSeconds float64 `json:"scheduleSeconds"`
}

// A Decision is what becomes of one pod.
type Decision struct {
	Pod     string           `json:"pod"`
	Outcome schedule.Outcome `json:"outcome"`
	Caveats []string         `json:"caveats,omitempty"`
	Node    string           `json:"node,omitempty"`
	// Tied names every node with the top score, if there are several. Only explain sets it.
	Tied    []string `json:"tied,omitempty"`
	Victims []string `json:"victims,omitempty"`
	Message string   `json:"message,omitempty"`
	// Workload is like "Deployment default/web" for a pod that was expanded from one.
	Workload string `json:"workload,omitempty"`
	// Source is where the pod or its workload stands in the input.
	Source manifest.Position `json:"source,omitzero"`
	// Nodes is nil unless the command is explain.
	Nodes Verdicts `json:"nodes,omitzero"`
	Why   *Why     `json:"why,omitempty"`
	Fixes []Fix    `json:"fixes,omitempty"`
	// Growth is set for a Pending pod if any pool grows.
	Growth *advise.Growth `json:"growth,omitempty"`

	pod *corev1.Pod
	// cluster is the one in which the pod meets the obstacles that are shown.
	cluster *schedule.Cluster
	// explain returns the pod's decision in cluster, with a verdict for each node.
	explain func() *schedule.Decision
}

// DecisionOf returns what the library has decided outside any document. An advisor, unless nil, says why.
func DecisionOf(from *schedule.Decision, advisor *advise.Advisor) *Decision {
	d := &Decision{
		Pod: podName(from.Pod), Outcome: from.Outcome, Caveats: from.Caveats,
		Node: from.Node, Victims: each(from.Victims, podName), Message: from.Message,
	}
	if from.Nodes != nil {
		d.Nodes = func() []Verdict { return verdicts(from) }
	}
	if advisor != nil {
		if d.Why, d.Tied = whyOf(advisor.Why(from)), from.Tied(); len(d.Tied) < 2 {
			d.Tied = nil
		}
	}
	return d
}

// Verdicts gives a verdict for every node when called or encoded. For many pods
// on many nodes, all of them at once would not fit in memory.
type Verdicts func() []Verdict

// MarshalJSON encodes the verdicts as an array.
func (v Verdicts) MarshalJSON() ([]byte, error) { return json.Marshal(v()) }

// A Verdict is how one node fares for one pod.
type Verdict struct {
	Name     string `json:"name"`
	Feasible bool   `json:"feasible"`
	// Scores are weighted, and absent if no choice had to be made.
	Scores  map[string]int64 `json:"scores,omitempty"`
	Total   int64            `json:"total,omitempty"`
	Reasons []Reason         `json:"reasons,omitempty"`
}

// A Reason is one rule that keeps a pod off a node.
type Reason struct {
	Predicate string `json:"predicate"`
	Detail    string `json:"detail"`
	// Message is in kube-scheduler's words.
	Message string `json:"message"`
	// Unresolvable is set if no eviction could cure it.
	Unresolvable bool `json:"unresolvable,omitempty"`
}

// Failed reports whether any pod is refused, or is Pending and gets no new node.
func (d *Document) Failed() bool {
	return d.count(schedule.Pending) > d.waiting() || len(d.Refused) > 0
}

// awaits names the pool whose new node the pod waits for, or is "".
func (d *Decision) awaits() string { return ptr.Deref(d.Growth, advise.Growth{}).Pool }

func (d *Document) waiting() int {
	return len(slices.DeleteFunc(slices.Clone(d.Decisions), func(decision *Decision) bool { return decision.awaits() == "" }))
}

func (d *Document) count(outcome schedule.Outcome) (n int) {
	for _, decision := range d.Decisions {
		if decision.Outcome == outcome {
			n++
		}
	}
	return n
}

func verdicts(d *schedule.Decision) []Verdict {
	all := make([]Verdict, len(d.Nodes))
	for i, v := range d.Nodes {
		all[i] = Verdict{v.Node, v.Feasible, v.Scores, v.Total, each(v.Reasons, reasonOf)}
	}
	return all
}

func reasonOf(r schedule.Reason) Reason {
	return Reason{r.Predicate, r.Detail(), r.Message, r.Unresolvable}
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// each returns what f makes of each of values, or nil if there are none.
func each[T, U any](values []T, f func(T) U) (results []U) {
	for _, value := range values {
		results = append(results, f(value))
	}
	return results
}

// groupBy groups the values that have the same key, in the order in which they first appear.
func groupBy[T any, K comparable](values []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, value := range values {
		key := keyOf(value)
		i, ok := index[key]
		if !ok {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], value)
	}
	return groups
}
