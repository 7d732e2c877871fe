package schedtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/load"
)

// A story is a cluster with the workload among its objects, what then befalls it, and the draw of Kubernetes' lots.
type story struct {
	Scenario
	events []Disruption
	draw   int
	// given are objects that have yet to join the scenario.
	given []runtime.Object
}

// joined puts other people's pods first, so that the workload meets a cluster in use.
func (st story) joined() story {
	st.Scenario, st.given = Scenario{Objects: st.all()}.with(st.given...), nil
	return st
}

// An expectation is one assertion about a workload. [Workload] and [Search] both judge by these.
type expectation struct {
	// says completes "the workload …", and widen says which clusters would put it to the test.
	says, widen string
	// judge reports whether the trial did.
	judge  func(*trial) (tested bool, _ error)
	rivals []runtime.Object
	// undrawn keeps to the documented draw. quick is set if it looks at nothing but where pods go.
	undrawn, quick bool

	// The rest is for a Search.

	// needsRoom is set if a full cluster alone can break it, and overTime if it is simulated.
	needsRoom, overTime bool
	// domains says how many nodes and domains a cluster must keep, for a failure to be the rule's.
	domains func(*landscape) []domains
	// stage adds what would put it to the test.
	stage func(*landscape, *variation, *rand.Rand)
	edits func(*landscape) []edit
}

// A subject is the workload under test.
type subject struct {
	objects []runtime.Object
	// scheduler may be nil, for that of each story.
	scheduler *schedule.Scheduler
	// anyProfile lets its first profile, whatever that is called, stand for the default scheduler.
	anyProfile bool
	options    load.Options
	// caveats are those of all its trials so far.
	caveats []string
}

// A trial is the workload after scheduling in one story.
type trial struct {
	*subject
	story
	loaded    *load.Result
	cluster   *schedule.Cluster
	scheduler *schedule.Scheduler
	// decisions are those on the workload's pods, and named stand for those of the pods that name their node.
	decisions, named []*schedule.Decision
	rivals           []*corev1.Pod // one from each source, kept out of the cluster
	refused          error         // why some of the workload's pods do not exist
}

// try judges an expectation in one story.
func (s *subject) try(e expectation, st story) (tested bool, _ error) {
	tr, err := s.run(st, e.rivals)
	if err != nil {
		return false, err
	}
	tested, err = e.judge(tr)
	if b, broken := errors.AsType[*breach](err); broken && b.rule == "" {
		if b.rule = e.says; st.draw != 0 {
			b.detail = append(b.detail, fmt.Sprintf("It takes Kubernetes' lots as podfit run --seed %d draws them.", st.draw))
		}
	}
	return tested, err
}

func (s *subject) run(st story, rivals []runtime.Object) (*trial, error) {
	loaded, err := load.Load([]load.Source{load.Objects(st.all()...)}, s.options)
	if err != nil {
		return nil, err
	}
	loaded.Scheduler = cmp.Or(s.scheduler, loaded.Scheduler)
	tr := &trial{subject: s, story: st, loaded: loaded, cluster: loaded.Cluster.Fork(), scheduler: loaded.Scheduler.Seeded(st.draw)}
	for _, rival := range rivals {
		for i, pod := range podsFrom(loaded, rival) {
			if tr.cluster.Remove(pod); i == 0 {
				tr.rivals = append(tr.rivals, pod)
			}
		}
	}
	if len(rivals) > 0 && len(tr.rivals) == 0 {
		return nil, errors.New("the rivals have no pod to place")
	}
	for _, refusal := range loaded.Admitted.Refusals {
		if isAmong(refusal.Subject, s.objects) || isAmong(ownerIn(loaded, refusal.Subject), s.objects) {
			tr.refused = errors.Join(tr.refused, refusal.Problem)
		}
	}
	s.noteGaps(loaded)
	return tr, tr.schedule(podsFrom(loaded, s.objects...))
}

func (s *subject) noteGaps(loaded *load.Result) {
	for _, gap := range loaded.Admitted.Gaps {
		if gap.Index < 0 || isAmong(loaded.Documents[gap.Index].Value, s.objects) {
			addCaveats(&s.caveats, gap.Message)
		}
	}
}

// schedule places the queue, and notes what becomes of the workload's own pods.
func (tr *trial) schedule(own []*corev1.Pod) error {
	all, err := tr.scheduler.ScheduleAll(tr.cluster)
	for _, pod := range own {
		i := slices.IndexFunc(all, func(d *schedule.Decision) bool { return d.Pod.Name == pod.Name && d.Pod.Namespace == pod.Namespace })
		_, exists := tr.cluster.Node(pod.Spec.NodeName)
		switch name := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName); {
		case i < 0 && exists:
			tr.named = append(tr.named, &schedule.Decision{Pod: pod, Outcome: schedule.Scheduled, Node: pod.Spec.NodeName})
		case i < 0:
			tr.named = append(tr.named, &schedule.Decision{Pod: pod, Outcome: schedule.Pending, Message: "its nodeName is " + pod.Spec.NodeName + ", and there is no such node"})
		case !tr.scheduler.Serves(name) && (name != corev1.DefaultSchedulerName || !tr.anyProfile):
			tr.decisions = append(tr.decisions, &schedule.Decision{Pod: pod, Outcome: schedule.Pending, Message: "its schedulerName is " + name + ", and no profile has that name"})
		default:
			tr.decisions = append(tr.decisions, all[i])
			addCaveats(&tr.caveats, all[i].Caveats...)
		}
	}
	return err
}

func ownerIn(loaded *load.Result, obj runtime.Object) runtime.Object {
	if pod, ok := obj.(*corev1.Pod); ok {
		return loaded.Owner(pod)
	}
	return nil
}

// isAmong reports whether an object, which may be nil, is one of the sources or stands in for one.
func isAmong(obj runtime.Object, sources []runtime.Object) bool {
	key, known := kube.KeyOf(obj), kube.Known(obj)
	return key != kube.Key{} && slices.ContainsFunc(sources, func(source runtime.Object) bool { return keyOf(source) == key || keyOf(source) == known })
}

// keyOf also knows operators' resources.
func keyOf(obj runtime.Object) kube.Key {
	if kube.KindOf(obj) == nil {
		for resource := range custom.All([]runtime.Object{obj}) {
			return resource.Key()
		}
	}
	return kube.KeyOf(obj)
}

// podsFrom returns the pods that are among sources or were expanded from one: those that wait, in queue order, and then the others.
func podsFrom(loaded *load.Result, sources ...runtime.Object) []*corev1.Pod {
	pods := slices.Clone(loaded.Cluster.Queue())
	for i, obj := range loaded.Admitted.Objects {
		if pod, ok := obj.(*corev1.Pod); ok && pod.Spec.NodeName != "" && kube.Active(pod) && isAmong(loaded.Documents[loaded.Admitted.Origins[i].Index].Value, sources) {
			pods = append(pods, pod)
		}
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !isAmong(pod, sources) && !isAmong(loaded.Owner(pod), sources) })
}

func (tr *trial) all() []*schedule.Decision { return slices.Concat(tr.decisions, tr.named) }

func (tr *trial) placed() []*schedule.Decision {
	return slices.DeleteFunc(tr.all(), func(d *schedule.Decision) bool { return !d.Placed() })
}

func (tr *trial) owns(pod *corev1.Pod) bool {
	return slices.ContainsFunc(tr.all(), func(d *schedule.Decision) bool { return nameOf(d.Pod) == nameOf(pod) })
}

func (tr *trial) nodeLabels(name string) labels.Set {
	if node, ok := tr.cluster.Node(name); ok {
		return node.Object().Labels
	}
	return nil
}

// allPlaced words why a pod of the workload has no node, and will get none from a pool that grows.
func (tr *trial) allPlaced() error {
	if tr.refused != nil {
		return &breach{message: tr.refused.Error()}
	}
	b := tr.unplaced(tr.cluster, tr.all())
	if b == nil {
		return nil
	}
	waiting := tr.cluster.Queue()
	growth, err := advise.For(tr.loaded, tr.cluster).Growth(waiting...)
	for i, g := range growth {
		if g.Pool == "" && tr.owns(waiting[i]) {
			return b
		}
	}
	if growth == nil || !slices.ContainsFunc(waiting, func(pod *corev1.Pod) bool { return nameOf(pod) == nameOf(b.pod) }) {
		b.fixes = func() []advise.Fix {
			fixes, _ := advise.For(tr.loaded, tr.loaded.Cluster).Fixes(b.pod) // without any, the failure stands all the same
			return fixes
		}
		return cmp.Or[error](err, b)
	}
	return nil
}

// unplaced describes the first of decisions that leaves a pod of the workload without a node in c.
func (tr *trial) unplaced(c *schedule.Cluster, decisions []*schedule.Decision) *breach {
	for _, d := range decisions {
		if !d.Placed() && tr.owns(d.Pod) {
			message, _, _ := strings.Cut(d.Message, " preemption: ")
			return &breach{message: words.Say("%s is %s: %s", nameOf(d.Pod), d.Outcome, strings.TrimSuffix(message, ".")), pod: d.Pod, why: func() []string {
				explained, _ := tr.scheduler.Explain(c, d.Pod) // it has been asked before
				return tr.obstacles(explained)
			}}
		}
		if i := slices.IndexFunc(d.Victims, tr.owns); i >= 0 {
			return &breach{message: words.Say("%s evicts %s", nameOf(d.Pod), nameOf(d.Victims[i])), pod: d.Victims[i]}
		}
	}
	return nil
}

// obstacles words what keeps a pod off the nodes that come nearest. d may be nil.
func (tr *trial) obstacles(d *schedule.Decision) (lines []string) {
	if d == nil || d.Placed() {
		return nil
	}
	groups := advise.For(tr.loaded, tr.cluster).Why(d).Groups
	for _, g := range groups[:min(len(groups), 3)] {
		lines = append(lines, words.Say("Not on %s: %s.", words.Some(g.Nodes, 3), g.Reasons[0].Detail()))
	}
	return lines
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
