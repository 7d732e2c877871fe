// Package advise answers what people ask once the scheduler has spoken: why
// ([Advisor.Why]), what to change ([Advisor.Fixes]), what looks like a mistake
// ([Advisor.Warnings]), how much room is left ([Advisor.Capacity], [Advisor.Usage]), whether
// the cluster survives losses, drains, rollouts and upgrades ([Advisor.Check]), and which
// nodes to pay for ([Advisor.Growth], [Advisor.Plan]).
//
// Advice is tried on forks before it is given. It never changes the cluster,
// the objects or a decision, and the same input always gets the same advice.
package advise

import (
	"context"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// An Advisor gives advice about one state of a cluster. It remembers what it has
// worked out, so keep it for all questions about that state, and ask from one goroutine at a time.
type Advisor struct {
	scheduler *schedule.Scheduler
	cluster   *schedule.Cluster
	objects   []runtime.Object
	// loaded is the input, if the Advisor was made from one.
	loaded *load.Result
	// call has the context of the question under way. Simulators that outlive one question hold on to it.
	call *call
	// unadvised spares checks the search for fixes.
	unadvised bool

	// Each is worked out on first use: most questions need few of them.
	knownRules      func() bool
	admitted        func() (*admit.Result, error)
	daemons         func() []daemon
	fleet           func() *pools.Fleet // nil unless a pool grows
	input           func() *catalogue
	stored          func() *catalogue
	admitter        func() admit.Admitter
	nodes           func() []schedule.Node
	pods            func() []*corev1.Pod
	waiting, placed func() families
	nodeLabels      func() *vocabulary
	podLabels       func() *vocabulary
	priorityClasses func() priority.Classes
	sources         func() map[kube.Key]manifest.Position

	fixing
	// lost names the nodes that a check has taken away, which no fix may count on.
	lost sets.Set[string]
}

// New returns an Advisor for a snapshot of the cluster. A nil scheduler has the
// default profile, and a nil cluster is empty.
//
// objects are those that the cluster was made from, as they were given to [admit.All]: written
// or exported, and not expanded. They supply the workloads that fixes are aimed at, the
// classes that a fix may use, and the state that checks start from. There may be none, if the cluster has it all.
func New(scheduler *schedule.Scheduler, cluster *schedule.Cluster, objects ...runtime.Object) *Advisor {
	if cluster == nil {
		cluster, _ = schedule.NewCluster() // only objects can be refused
	}
	a := &Advisor{scheduler: scheduler, cluster: cluster.Fork(), call: &call{context.Background()}}
	objects = unwrapped(objects)
	a.objects = objects
	a.fixing = newFixing(a)
	a.admitted = sync.OnceValues(func() (*admit.Result, error) { return a.bareAdmitter().All(objects...) })
	a.knownRules = sync.OnceValue(a.followsKnownRules)
	a.sources = sync.OnceValue(a.findSources)
	a.fleet = sync.OnceValue(func() *pools.Fleet { return pools.Growing(a.cluster) })
	a.daemons = sync.OnceValue(a.findDaemons)
	a.input = sync.OnceValue(func() *catalogue { return newCatalogue(objects) })
	a.stored = sync.OnceValue(func() *catalogue { return newCatalogue(a.cluster.Objects()) })
	a.admitter = sync.OnceValue(func() admit.Admitter {
		if input, err := a.admitted(); err == nil {
			return input.Admitter // which knows what webhooks add
		}
		return a.bareAdmitter().With(objects...)
	})
	a.nodes = sync.OnceValue(a.cluster.Nodes)
	a.pods = sync.OnceValue(a.cluster.Pods)
	a.waiting = sync.OnceValue(func() families { return familiesOf(a.cluster.Queue()) })
	a.placed = sync.OnceValue(func() families {
		return familiesOf(slices.DeleteFunc(slices.Clone(a.pods()), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }))
	})
	a.nodeLabels = sync.OnceValue(func() *vocabulary { return nodeVocabulary(a.nodes()) })
	a.podLabels = sync.OnceValue(func() *vocabulary { return podVocabulary(a.pods()) })
	a.priorityClasses = sync.OnceValue(func() priority.Classes {
		// Every pod's warnings ask, so this does without the index of the whole input.
		classes := slices.DeleteFunc(slices.Clone(objects), func(obj runtime.Object) bool { return kube.KindOf(obj) != kube.PriorityClass })
		return list[*schedulingv1.PriorityClass](newCatalogue(classes))
	})
	return a
}

// unwrapped returns the items of lists, and typed objects for unstructured ones. What is malformed stays, for admission to report.
func unwrapped(given []runtime.Object) []runtime.Object {
	if !slices.ContainsFunc(given, func(obj runtime.Object) bool { return kube.KindOf(obj) == nil }) {
		return given
	}
	var objects []runtime.Object
	for _, obj := range given {
		more, err := kube.Unwrap(objects, obj)
		if err != nil {
			more = append(objects, obj)
		}
		objects = more
	}
	return objects
}

type call struct{ context.Context }

// under answers one question under a context. What was being worked out when that ended is not remembered.
func under[T any](ctx context.Context, a *Advisor, question func() (T, error)) (T, error) {
	a.call.Context = ctx
	defer func() { a.call.Context = context.Background() }()
	answer, err := question()
	if ctx.Err() != nil {
		a.fixing = newFixing(a)
		return *new(T), ctx.Err()
	}
	return answer, err
}

// For is [New] for a loaded input, which it does not admit again. cluster is the input's own, or a later state of it.
func For(input *load.Result, cluster *schedule.Cluster) *Advisor {
	a := New(input.Scheduler, cluster, input.Objects()...)
	a.loaded, a.admitted = input, func() (*admit.Result, error) { return input.Admitted, nil }
	return a
}

// bareAdmitter knows the version and the platform, and no object.
func (a *Advisor) bareAdmitter() admit.Admitter {
	if a.loaded != nil {
		return admit.Admitter{Version: a.cluster.Version(), Platform: a.loaded.Admitted.Platform}
	}
	return admit.Admitter{Version: a.cluster.Version(), Platform: kube.PlatformOf(a.objects)}
}

func (a *Advisor) version() schedule.Version { return a.cluster.Version().Nearest() }

// explain returns the pod's decision with a verdict for every node that is not lost.
func (a *Advisor) explain(pod *corev1.Pod) (*schedule.Decision, error) {
	d, err := a.scheduler.Explain(a.cluster, pod)
	if err == nil {
		d.Nodes = slices.DeleteFunc(d.Nodes, func(v schedule.Verdict) bool { return a.lost.Has(v.Node) })
	}
	return d, err
}

// A catalogue finds objects by name and by kind. A later object replaces its namesake.
type catalogue struct {
	byKey  map[kube.Key]kube.Object
	byKind map[*kube.Kind][]kube.Key
}

func newCatalogue(objects []runtime.Object) *catalogue {
	c := &catalogue{make(map[kube.Key]kube.Object, len(objects)), map[*kube.Kind][]kube.Key{}}
	for _, obj := range objects {
		key := kube.KeyOf(obj)
		if key.Name == "" {
			continue
		}
		if kind := kube.KindOf(obj); c.byKey[key] == nil && kind != kube.Pod { // no one lists pods here
			c.byKind[kind] = append(c.byKind[kind], key)
		}
		c.byKey[key] = obj.(kube.Object)
	}
	return c
}

// find returns the object of type T with this name, or nil.
func find[T kube.Object](c *catalogue, namespace, name string) (found T) {
	found, _ = c.byKey[kube.KindOf(found).Key(namespace, name)].(T)
	return found
}

// list returns the objects of type T, in the order in which they came.
func list[T kube.Object](c *catalogue) (all []T) {
	var none T
	for _, key := range c.byKind[kube.KindOf(none)] {
		all = append(all, c.byKey[key].(T))
	}
	return all
}

// family is shared by the pods that were made from one template.
func family(pod *corev1.Pod) kube.Key {
	if key := kube.Controller(pod); key != (kube.Key{}) && !kube.Mirror(pod) {
		return key
	}
	return kube.KeyOf(pod)
}

// families holds pods by their family.
type families map[kube.Key][]*corev1.Pod

func familiesOf(pods []*corev1.Pod) families {
	all := families{}
	for _, pod := range pods {
		all[family(pod)] = append(all[family(pod)], pod)
	}
	return all
}

// ownerOf returns the object that a person would edit to change the pod: its
// Deployment or CronJob, else its controller, else itself. It need not be in the input.
func (a *Advisor) ownerOf(pod *corev1.Pod) kube.Key {
	key := family(pod)
	if key.Manager() == nil {
		return key
	}
	if controller := a.input().byKey[key]; controller != nil {
		if manager := kube.Controller(controller); manager != (kube.Key{}) {
			return manager
		}
		return key
	}
	// A controller that the input lacks is named after its own, with one more part.
	manager, suffix := key.Name, ""
	if dash := strings.LastIndexByte(key.Name, '-'); dash > 0 {
		manager, suffix = key.Name[:dash], key.Name[dash+1:]
	}
	if key.Kind == kube.ReplicaSet.Name && suffix != "" && suffix == pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] {
		return kube.Deployment.Key(key.Namespace, manager)
	}
	if cron := kube.CronJob.Key(key.Namespace, manager); key.Kind == kube.Job.Name && a.input().byKey[cron] != nil {
		return cron
	}
	return key
}

func isDaemon(pod *corev1.Pod) bool { return kube.Controller(pod).Kind == kube.DaemonSet.Name }

func isBare(obj kube.Object) bool { return kube.Controller(obj) == kube.Key{} }

func podName(pod *corev1.Pod) string { return kube.KeyOf(pod).Namespace + "/" + pod.Name }

// isControlPlane reports whether a label or taint key marks the control plane.
func isControlPlane(key string) bool {
	return key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master" || key == "CriticalAddonsOnly"
}
