package lessons

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

// A Sitting is a lesson under way. It follows the cluster, so that a goal can ask how its state came about.
type Sitting struct {
	*Lesson
	view
	// passed has the results from the moment at which all were met.
	passed []result
}

// An ending is the moment at which a pod that had a node began to stop.
type ending struct {
	pod *corev1.Pod
	// reason is that of its DisruptionTarget condition.
	reason string
	// then is the state just afterwards.
	then view
}

const (
	byTaint    = "DeletionByTaintManager"
	byEviction = "EvictionByEvictionAPI"
)

// byHand reports whether the learner ended it, or a controller at the learner's word.
func (e ending) byHand() bool { return e.pod != nil && (e.reason == "" || e.reason == byEviction) }

// Begin starts the lesson on a cluster in which its setup has run. readFile is that of [Attempt].
func (l *Lesson) Begin(cluster *sim.Simulator, readFile func(name string) ([]byte, error)) *Sitting {
	s := &Sitting{Lesson: l, view: view{Attempt: Attempt{Sim: cluster, ReadFile: readFile}, start: cluster.Fork(), bornBound: map[types.UID]bool{}}}
	ended := map[types.UID]bool{}
	for _, pod := range cluster.Pods() {
		ended[pod.UID] = !kube.Active(pod) && pod.Spec.NodeName != ""
	}
	cluster.Watch(func(c sim.Change) {
		switch pod, ok := c.Object.(*corev1.Pod); {
		case !ok || pod.Spec.NodeName == "" || ended[pod.UID]:
		case c.Type == watch.Added:
			s.bornBound[pod.UID] = true
		case c.Type == watch.Deleted || !kube.Active(pod):
			ended[pod.UID] = true
			s.endings = append(s.endings, ending{pod, kube.Condition(pod, corev1.DisruptionTarget).Reason, view{Attempt: Attempt{Sim: cluster.Fork()}}})
		}
	})
	return s
}

// Elapsed returns the time on the cluster's clock since the lesson began.
func (s *Sitting) Elapsed() time.Duration { return s.Sim.Now().Sub(s.start.Now()) }

func (s *Sitting) results() []result {
	if s.passed != nil {
		return s.passed
	}
	s.view.Elapsed = s.Elapsed()
	results := s.judge(s.view)
	if !slices.ContainsFunc(results, func(r result) bool { return !r.met }) {
		s.passed = results
	}
	return results
}

// Look notes a pass, which then stays one whatever follows. The Sitting may be nil.
func (s *Sitting) Look() {
	if s != nil {
		s.results()
	}
}

// Check says how far the learner has got.
func (s *Sitting) Check(language Language) Report { return s.report(s.results(), language) }

// lastEnding returns that of the named pod, or of the pods with that app label. Only the last counts, so that a learner can try again.
func (v view) lastEnding(name string) ending {
	for _, e := range slices.Backward(v.endings) {
		if e.pod.Name == name || e.pod.Labels["app"] == name {
			return e
		}
	}
	return ending{}
}

func (v view) atStart() view { return view{Attempt: Attempt{Sim: v.start}} }

// recreated reports whether a pod has been made anew, and changed whether a Deployment has a new template.
func (v view) recreated(name string) bool {
	return !v.gone(name) && v.pod(name).UID != v.atStart().pod(name).UID
}

func (v view) changed(name string) bool {
	return v.deployment(name).Name != "" && !equality.Semantic.DeepEqual(v.template(name).Spec, v.atStart().template(name).Spec)
}

// pinned is the mistake of going around the scheduler with spec.nodeName.
func (v view) pinned(pods ...*corev1.Pod) string {
	return when(slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return v.bornBound[pod.UID] }), "pinned")
}

// nodesChanged is the mistake of adding, removing or altering a node where the pods are to be mended.
func (v view) nodesChanged() string {
	return when(!slices.EqualFunc(v.Sim.List(kube.Node.Name, ""), v.start.List(kube.Node.Name, ""), func(a, b runtime.Object) bool {
		x, y := a.(*corev1.Node), b.(*corev1.Node)
		return maps.Equal(x.Labels, y.Labels) && v.taints(x.Name) == v.atStart().taints(y.Name) && equality.Semantic.DeepEqual(x.Status.Allocatable, y.Status.Allocatable)
	}), "nodes-changed")
}
