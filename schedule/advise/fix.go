package advise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
)

// A Fix is a set of changes that was tried on the whole workload, through its rollout. It worked, and no replica was the worse for it.
type Fix struct {
	// Summary is the changes in one sentence.
	Summary string
	Changes []Change
	// Objects are whole objects, each new or to replace its namesake among those given to [New].
	// A pod that is to be deleted is among them as Succeeded, which the scheduler no longer sees.
	Objects []runtime.Object
	// Commands are shell lines that make the changes in a cluster, with every word safely quoted.
	Commands []string
	// Node is where the pod then goes, and Victims whom it evicts.
	Node    string
	Victims []*corev1.Pod
	// Waiting counts the replicas that wait with the pod, itself included, and Placed those of
	// them that run after the fix. Both are 0 for a pod that waits alone, and for the pods of
	// a StatefulSet or DaemonSet, which are not interchangeable.
	Waiting, Placed int
	// Effect tells of all the replicas, for every kind of workload.
	Effect Effect
}

// A Change is one part of a [Fix].
type Change struct {
	Kind    ChangeKind
	Summary string
}

// A ChangeKind says what a [Change] touches.
type ChangeKind string

// The kinds of change.
const (
	Correct        ChangeKind = "correct"       // a misspelt label, toleration or claim name
	Tolerate       ChangeKind = "tolerate"      // a taint
	Relax          ChangeKind = "relax"         // a rule of the pod, which is widened, made a preference or dropped
	LowerRequest   ChangeKind = "lower-request" // of one resource
	RaisePriority  ChangeKind = "priority"      // to that of an existing class
	LabelNode      ChangeKind = "label-node"
	Untaint        ChangeKind = "untaint"
	Uncordon       ChangeKind = "uncordon"
	RepairNode     ChangeKind = "repair-node" // one that is not ready, or under pressure
	AddNode        ChangeKind = "add-node"
	ChangeStorage  ChangeKind = "storage"    // a claim, or the pod's use of it
	DeletePod      ChangeKind = "delete-pod" // a bare one that is in the way
	ChangeStrategy ChangeKind = "strategy"   // of a workload's rollout
	ChangeBudget   ChangeKind = "budget"     // a PodDisruptionBudget
	OwnRemedy      ChangeKind = "remedy"     // one that a rule itself suggests: see [schedule.Curable]
)

// What each kind of change costs, in points of invasiveness. A fix costs the sum of its changes.
const (
	costCorrect    = 1
	costUncordon   = 10
	costFineTune   = 15 // a rule keeps its purpose
	costStrategy   = 15
	costLabel      = 20
	costWiden      = 22
	costDrop       = 25
	costTolerate   = 30
	costSoften     = 35
	costEvict      = 40
	costRepair     = 45
	costStorage    = 50
	costAlterNode  = 55 // takes away something that other pods may rely on
	costAddNode    = 70
	costLastResort = 200
	// costOverrule is added for sending a pod to a node that its own rules, which others do match, refuse.
	costOverrule = 25
	// costSpread is how much more than the best a fix may cost and still be offered.
	costSpread = 100
)

// The bounds of the search.
const (
	mostFixes           = 3
	mostChanges         = 10
	searchesPerWorkload = 3
	mostReplicasCounted = 1000 // in Fix.Waiting
)

// A step is a change, and the means to make it. Each sets one of spec, workload, node, model, more and play; a rule's own remedy may set several.
type step struct {
	Change
	cost int
	// spec edits a pod or a template, and reports whether it found what it edits.
	spec func(*corev1.PodSpec) bool
	// dropsData is set if the pods lose a volume by it.
	dropsData bool
	// workload edits the owner's own spec, as patch does.
	workload func(kube.Object)
	patch    object
	// node edits the node called name. With model, that is a new node like this one.
	name  string
	node  func(*corev1.Node)
	model string
	// more is how many further nodes are added like the new one.
	more int
	// play does in a simulator what commands do. objects go into the input, and the cluster then sees them as admitted.
	play              func(*sim.Simulator) error
	objects, admitted []runtime.Object
	commands          []string
}

// A plan is the steps of a fix, in order.
type plan []step

func (p plan) with(s step) plan { return append(slices.Clip(p), s) }

func (p plan) cost() (sum int) {
	for _, s := range p {
		sum += s.cost
	}
	return sum
}

func (p plan) has(kind ChangeKind) bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.Kind == kind })
}

func (p plan) editsPod() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.spec != nil })
}

// onlyTolerates reports whether the plan adds tolerations and no more, which is the one change that a pod allows.
func (p plan) onlyTolerates() bool {
	return !slices.ContainsFunc(p, func(s step) bool { return s.spec != nil && s.Kind != Tolerate })
}

// approach is the same for plans that differ only in their particulars, such as which node to uncordon.
func (p plan) approach() []string {
	parts := make([]string, len(p))
	for i, s := range p {
		if parts[i] = string(s.Kind); s.Kind == Relax {
			parts[i] += strconv.Itoa(s.cost)
		} else if s.Kind == OwnRemedy {
			parts[i] += fmt.Sprint(s.spec != nil, s.node != nil, s.play != nil)
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// includes reports whether p takes every approach that other does, and so offers nothing new.
func (p plan) includes(other plan) bool {
	own := p.approach()
	return !slices.ContainsFunc(other.approach(), func(part string) bool { return !slices.Contains(own, part) })
}

func (p plan) changes() []Change {
	changes := make([]Change, len(p))
	for i, s := range p {
		changes[i] = s.Change
	}
	return changes
}

func summarise(changes ...Change) (all string) {
	for i, c := range changes {
		switch i {
		case 0:
			all = words.Sentence(c.Summary)
		case len(changes) - 1:
			all = words.Say("%s, and %s", all, c.Summary)
		default:
			all = words.Say("%s, %s", all, c.Summary)
		}
	}
	return all
}

// fixing is what an [Advisor] remembers for its fixes.
type fixing struct {
	// queued is the Advisor for the cluster in which the waiting pods that fit have been placed.
	queued func() *Advisor
	// atRest is the settled input, or nil. It is started only for a rollout that nothing cheaper can judge.
	atRest func() *sim.Simulator
	queue  func() []*corev1.Pod
	// owned holds the active pods by [Advisor.ownerOf].
	owned func() families
	plans map[kube.Key]*workloadPlans
	// replayed counts the pods that the trials of each check's fixes have displaced.
	replayed map[Check]int
	draws    map[int]*checker // by seed
	// admittedHeirs has a pod for each [heirKey].
	admittedHeirs *sync.Map
}

func newFixing(a *Advisor) fixing {
	return fixing{
		queued: sync.OnceValue(a.afterQueue),
		atRest: sync.OnceValue(a.settleInput),
		queue:  sync.OnceValue(a.cluster.Queue),
		owned: sync.OnceValue(func() families {
			all := families{}
			for _, pod := range a.pods() {
				if owner := a.ownerOf(pod); kube.Active(pod) {
					all[owner] = append(all[owner], pod)
				}
			}
			return all
		}),
		plans:         map[kube.Key]*workloadPlans{},
		admittedHeirs: new(sync.Map),
		replayed:      map[Check]int{},
		draws:         map[int]*checker{},
	}
}

func (a *Advisor) afterQueue() *Advisor {
	cluster := a.cluster.Fork()
	decisions, err := a.scheduler.ScheduleAllContext(a.call, cluster)
	if err != nil || !slices.ContainsFunc(decisions, (*schedule.Decision).Placed) {
		return a
	}
	return a.about(cluster)
}

// about returns the Advisor for another state of the same input.
func (a *Advisor) about(cluster *schedule.Cluster) *Advisor {
	b := New(a.scheduler, cluster, a.objects...)
	b.admitted, b.input, b.admitter, b.atRest, b.call = a.admitted, a.input, a.admitter, a.atRest, a.call
	return b
}

// workloadPlans is what has been found for the pods of one template.
type workloadPlans struct {
	searches int
	trials   []trial
}

// Fixes returns up to three ways to get a Pending pod placed, the least invasive first.
// It returns none for a pod that is not Pending, or if the search finds none.
//
// Each is tried as its commands would go: on the pod's workload, through the rollout, and after the
// other waiting pods have had their turn. None evicts or strands a replica of that workload,
// leaves its rollout hanging, or labels a node with a fact about the machine.
//
// The search is bounded: it tries the nearest node of each of the 12 nearest groups of
// [Explanation.Groups], and up to ten changes together. The replicas of a workload share
// its result, which is proved again for each, and get at most three searches among them.
func (a *Advisor) Fixes(pod *corev1.Pod) ([]Fix, error) {
	return a.FixesContext(context.Background(), pod)
}

// FixesContext is [Advisor.Fixes], which ends with the error of ctx once that is done.
func (a *Advisor) FixesContext(ctx context.Context, pod *corev1.Pod) ([]Fix, error) {
	return under(ctx, a, func() ([]Fix, error) { return a.fixes(pod) })
}

func (a *Advisor) fixes(pod *corev1.Pod) ([]Fix, error) {
	if pod == nil {
		return nil, errors.New("the pod is nil")
	}
	d, err := a.scheduler.Schedule(a.cluster, pod)
	if err != nil || d.Outcome != schedule.Pending || pod.Spec.NodeName != "" {
		return nil, err
	}
	if queued := a.queued(); queued != a {
		if own := queued.cluster.Pod(pod.Namespace, pod.Name); own != nil && own.Spec.NodeName != "" && pod == a.cluster.Pod(pod.Namespace, pod.Name) {
			return nil, nil // it waited only for another pod of the queue
		}
		return queued.fixes(pod)
	}
	known := a.plans[family(pod)]
	if known == nil || isBare(pod) { // a caller may ask about two versions of one pod
		known = &workloadPlans{}
		a.plans[family(pod)] = known
	}
	p := a.newPatient(pod)
	fixes := p.prove(known.trials)
	unsearched := known.searches == 0 || !family(pod).Alike() && known.searches < searchesPerWorkload
	if (len(fixes) == 0 || len(fixes) < len(known.trials)) && unsearched {
		known.searches++
		if d, err = a.explain(pod); err != nil {
			return nil, err
		}
		known.trials = p.search(d).choose(p.try)
		fixes = p.prove(known.trials)
	}
	return fixes, nil
}

// prove returns a fix for each of the trials that gets this very pod placed.
func (p *patient) prove(trials []trial) (fixes []Fix) {
	for _, t := range trials {
		w, d := p.decide(t.steps)
		nodes := t.nodes[seat(p.pod)]
		if d == nil || !d.Placed() || len(nodes) == 0 {
			continue
		}
		fix := p.fixOf(w, t)
		// In a rollout the pod meets its siblings, and may go elsewhere than it would alone.
		if fix.Node = d.Node; !slices.Contains(nodes, d.Node) {
			fix.Node = nodes[0]
		}
		fix.Victims = d.Victims
		if fix.Node != d.Node || slices.ContainsFunc(d.Victims, func(victim *corev1.Pod) bool { return !slices.Contains(t.Evicted, victim) }) {
			fix.Victims = slices.DeleteFunc(slices.Clone(t.Evicted), func(victim *corev1.Pod) bool { return victim.Spec.NodeName != fix.Node })
		}
		if waiting := min(len(p.waiting()[family(p.pod)]), mostReplicasCounted); waiting > 1 && family(p.pod).Alike() {
			fix.Waiting, fix.Placed = waiting, min(t.Placed, waiting)
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

func (p *patient) fixOf(w *world, t trial) Fix {
	changes := t.steps.changes()
	return Fix{Summary: summarise(changes...), Changes: changes, Objects: p.objectsOf(w, t.steps), Commands: p.commandsOf(w, t.steps), Effect: t.Effect}
}
