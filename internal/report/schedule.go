package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// Options choose what a document covers.
type Options struct {
	// Pods are the arguments of explain, in any form that [FindPods] takes.
	Pods []string
	// Namespace, if set, is the only one whose pods are reported. All pods still take their room.
	Namespace string
	// Timings asks for them, and Loading is how long that part took.
	Timings bool
	Loading time.Duration
	// Advise has [Schedule] add why and fixes to Pending decisions. Explain always does, and so does any text.
	Advise bool
	// All has the text of [Schedule] list every pod, however many there are.
	All bool
}

func (o Options) covers(pod *corev1.Pod) bool {
	return o.Namespace == "" || pod.Namespace == o.Namespace
}

// Schedule places every unbound pod in queue order, each seeing those before it.
func Schedule(in *load.Result, options Options) (*Document, error) {
	start := time.Now()
	cluster := in.Cluster.Fork()
	decisions, err := in.Scheduler.ScheduleAll(cluster)
	if err != nil {
		return nil, in.Located(err)
	}
	doc := newDocument(in, options, time.Since(start))
	var pending []*corev1.Pod
	var shown []*Decision // for each of them, or nil
	for _, d := range decisions {
		var decision *Decision
		if options.covers(d.Pod) {
			decision = doc.add(d, cluster)
		}
		if d.Outcome == schedule.Pending {
			pending, shown = append(pending, d.Pod), append(shown, decision)
		}
	}
	growth, err := doc.advisor(cluster).Growth(pending...)
	if err != nil {
		return nil, in.Located(err)
	}
	for i := range growth {
		if shown[i] != nil {
			shown[i].grows(growth[i])
		}
	}
	doc.warn(cluster)
	if options.Advise {
		doc.advise(true)
	}
	return doc, nil
}

func (d *Decision) grows(g advise.Growth) {
	if d.Growth = &g; g.Pool != "" {
		d.Caveats = append(slices.Clip(d.Caveats), "it is assumed that the cloud has a node for pool "+g.Pool)
	}
}

// keptVerdicts is how many verdicts a document holds on to. The rest are worked out again as they are written.
const keptVerdicts = 100_000

// Explain judges each unbound pod, or each that is named, against the cluster as given.
func Explain(in *load.Result, options Options) (*Document, error) {
	pods, err := choosePods(in, options)
	if err != nil {
		return nil, err
	}
	doc := newDocument(in, options, 0)
	doc.explained = true
	kept := 0
	for _, pod := range pods {
		start := time.Now()
		cluster, unbound := AsUnbound(in.Cluster, pod)
		d, err := in.Scheduler.Explain(cluster, unbound)
		if err != nil {
			return nil, in.Located(err)
		}
		if doc.Timings != nil {
			doc.Timings.ScheduleSeconds += time.Since(start).Seconds()
		}
		decision := doc.add(d, cluster)
		if d.Outcome == schedule.Pending {
			growth, err := doc.advisor(cluster).Growth(unbound)
			if err != nil {
				return nil, in.Located(err)
			}
			for _, g := range growth {
				decision.grows(g)
			}
		}
		decision.Nodes = func() []Verdict { return verdicts(decision.explain()) }
		if tied := d.Tied(); len(tied) > 1 {
			decision.Tied = tied
		}
		if kept += len(d.Nodes); kept <= keptVerdicts {
			decision.explain = func() *schedule.Decision { return d }
		}
		if pod != unbound {
			decision.Caveats = append(decision.Caveats, fmt.Sprintf("the pod is already on %s; this is the answer if it were created anew", pod.Spec.NodeName))
		}
	}
	doc.warn(in.Cluster)
	doc.advise(true)
	return doc, nil
}

// AsUnbound returns pod as it was before it had a node, and the cluster without it.
func AsUnbound(cluster *schedule.Cluster, pod *corev1.Pod) (*schedule.Cluster, *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return cluster, pod
	}
	cluster = cluster.Fork()
	cluster.Remove(pod)
	return cluster, kube.Unbound(pod)
}

func newDocument(in *load.Result, options Options, elapsed time.Duration) *Document {
	doc := &Document{
		Decisions:         []*Decision{},
		KubernetesVersion: in.Cluster.Version().Nearest().String(), Platform: in.Admitted.Platform,
		Skipped:  in.Skipped,
		input:    in,
		whole:    options.All,
		advisors: map[*schedule.Cluster]*advise.Advisor{},
	}
	if options.Namespace != "" && len(options.Pods) == 0 {
		doc.elsewhere = len(slices.DeleteFunc(slices.Clone(in.Cluster.Queue()), options.covers))
	}
	named := map[kube.Key]bool{}
	for _, argument := range options.Pods {
		if obj, err := FindObject(in, argument, options.Namespace); err == nil {
			maps.Copy(named, ownedBy(in, kube.KeyOf(obj)))
		}
	}
	for i, refusal := range in.Admitted.Refusals {
		key := kube.KeyOf(refusal.Subject)
		if named[key] || len(options.Pods) == 0 && cmp.Or(options.Namespace, key.Namespace) == key.Namespace {
			doc.Refused = append(doc.Refused, in.Refused[i])
		}
	}
	if options.Timings {
		doc.Timings = &Timings{LoadSeconds: options.Loading.Seconds(), ScheduleSeconds: elapsed.Seconds()}
	}
	return doc
}

func (d *Document) add(from *schedule.Decision, cluster *schedule.Cluster) *Decision {
	pod := from.Pod
	decision := DecisionOf(from, nil)
	decision.Source, decision.pod, decision.cluster = d.input.Locate(pod, ""), pod, cluster
	decision.explain = func() *schedule.Decision {
		explained, err := d.input.Scheduler.Explain(cluster, pod)
		if err != nil { // only a pod with invalid rules gives one, and its message has told of that
			return &schedule.Decision{Pod: pod}
		}
		return explained
	}
	if owner := d.input.Owner(pod); owner != nil {
		decision.Workload = kube.Known(owner).String()
	}
	d.Decisions = append(d.Decisions, decision)
	return decision
}
