package sim

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// New is [Start] on what [admit.All] makes of the objects. Its [admit.Problems] is the error for bad ones.
func New(opts Options, objects ...runtime.Object) (*Simulator, error) {
	input, err := admit.Admitter{Version: opts.Version, Platform: opts.Platform}.All(objects...)
	if err != nil {
		return nil, err
	}
	return Start(opts, input)
}

// Start returns a cluster that holds an admitted input and follows its version, and settles what is due at its first instant.
//
// Written workloads get their pods from the controllers, in the number and the order that admission gave
// them. Exported objects are adopted as they are, without being copied, and their controllers rest until
// something that concerns them changes. A manifest with a new template for exported pods starts its rollout. The usual namespaces, any others that the objects
// use and the system PriorityClasses are added.
func Start(opts Options, input *admit.Result) (*Simulator, error) {
	l, err := loadInput(opts, input, false)
	if err != nil {
		return nil, err
	}
	return l.begin()
}

// A loaded simulator holds its input, and has all the work of its first instant yet to do. It has drawn no lot.
type loaded struct {
	*Simulator
	updates []runtime.Object
}

// loadInput leaves an exported pod without a resourceVersion as it is if unversioned is set, which saves a copy.
func loadInput(opts Options, input *admit.Result, unversioned bool) (*loaded, error) {
	if input == nil || len(input.Origins) != len(input.Objects) {
		return nil, errors.New("the input was not made by admit.All")
	}
	input, updates, err := input.Before()
	if err != nil {
		return nil, err
	}
	opts.Scheduler = opts.seededScheduler()
	if opts.Start.IsZero() {
		opts.Start = startAfter(input.Objects)
	}
	opts.Limits = Limits{Pods: cmp.Or(opts.Limits.Pods, defaultPods), Steps: cmp.Or(opts.Limits.Steps, defaultSteps), Events: cmp.Or(opts.Limits.Events, maxEvents)}
	s, followed := &Simulator{opts: opts}, input.Version.Nearest()
	profiles := opts.Scheduler.Profiles()
	s.order = profiles[0].Order
	s.parks = s.order == nil && !slices.ContainsFunc(profiles, func(p schedule.Profile) bool { return p.Gang != nil })
	s.now, s.admitter, s.unadmitted = opts.Start, input.Admitter, input.Refusals
	s.admitter.Version = input.Version
	s.rules = new(kube.BehaviourOf(followed.Minor(), followed.Patch()))
	s.cluster, _ = schedule.NewCluster() // only objects can be at fault
	s.cluster.SetVersion(input.Version)
	s.own, s.call.depth = cow.NewOwner(), 1
	err = s.load(input, unversioned)
	s.call.depth = 0
	return &loaded{s, updates}, cmp.Or(s.call.err, err)
}

func (o Options) seededScheduler() *schedule.Scheduler {
	if o.Scheduler == nil || o.Seed != 0 {
		return o.Scheduler.Seeded(o.Seed)
	}
	return o.Scheduler
}

func (l *loaded) begin() (*Simulator, error) {
	if err := l.Batch(func() error { l.settleReserved(); return nil }); err != nil {
		return nil, err
	}
	if err := l.Batch(func() error { return l.roll(l.updates) }); err != nil {
		return nil, err
	}
	return l.Simulator, nil
}

// sharedStart is for package haste.
func sharedStart() func(Options, *admit.Result) (*Simulator, error) {
	var first *loaded
	return func(opts Options, input *admit.Result) (*Simulator, error) {
		if first == nil {
			l, err := loadInput(opts, input, true)
			if err != nil {
				return nil, err
			}
			first = l
		}
		l := loaded{first.Fork(), first.updates}
		l.opts.Seed, l.opts.Scheduler, l.opts.OnDecision, l.call = opts.Seed, opts.seededScheduler(), opts.OnDecision, first.call
		l.call.churn, l.call.written, l.call.reserved = maps.Clone(l.call.churn), maps.Clone(l.call.written), maps.Clone(l.call.reserved)
		return l.begin()
	}
}

// roll applies the manifests of running workloads.
func (s *Simulator) roll(updates []runtime.Object) error {
	for _, obj := range updates {
		if err := s.Apply(obj); err != nil {
			return kube.ErrorIn(obj, err)
		}
	}
	return nil
}

func startAfter(objects []runtime.Object) time.Time {
	var newest time.Time
	see := func(t metav1.Time) {
		if t.After(newest) {
			newest = t.Time
		}
	}
	for _, obj := range objects {
		see(obj.(kube.Object).GetCreationTimestamp())
		switch o := obj.(type) {
		case *corev1.Pod:
			for i := range o.Status.Conditions {
				see(o.Status.Conditions[i].LastTransitionTime)
			}
		case *corev1.Node:
			for i := range o.Status.Conditions {
				see(o.Status.Conditions[i].LastHeartbeatTime)
			}
		}
	}
	if newest.IsZero() {
		return time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return newest.UTC().Truncate(time.Second).Add(time.Second)
}

// An arrival is an object of the input that is stored as it is.
type arrival struct {
	kube.Object
	exported bool
}

// load stores the objects without reacting to them, and then queues the work that they call for.
func (s *Simulator) load(input *admit.Result, unversioned bool) error {
	if err := s.cluster.Add(slices.DeleteFunc(slices.Clone(input.Objects), func(obj runtime.Object) bool { return !kube.IsOwn(obj) })...); err != nil {
		return err
	}
	objects := s.reserve(input)
	var written []kube.Key
	var exported []*corev1.Pod
	for _, a := range objects {
		if version, err := strconv.ParseUint(a.GetResourceVersion(), 10, 62); err == nil {
			s.serial = max(s.serial, version)
		}
		if pod, isPod := a.Object.(*corev1.Pod); !a.exported {
			written = append(written, kube.KeyOf(a.Object))
			s.noteWritten(a.Object)
		} else if isPod {
			exported = append(exported, pod)
		} else if kube.KindOf(a.Object) == kube.Node {
			s.noteWritten(a.Object) // for its place in the order
		}
	}
	// Pods go last: they are filed under their budgets, and started on their nodes.
	for _, pods := range []bool{false, true} {
		for _, a := range objects {
			if isPod := kube.KindOf(a.Object) == kube.Pod; isPod != pods {
				continue
			}
			if err := s.checkSize(nil, a.Object); err != nil && (pods || !a.exported) {
				return err
			}
			s.take(a.Object, a.exported, pods && unversioned)
		}
	}
	if err := s.addMissing(objects, exported); err != nil {
		return err
	}
	s.reconnect(written, exported)
	for _, key := range written {
		s.wake(s.find(key))
	}
	for _, a := range objects {
		if stored := s.find(kube.KeyOf(a.Object)); stored != nil { // old events may have made way
			s.resume(stored)
		}
	}
	s.fleet = pools.Growing(s.cluster)
	return nil
}

// take stores one object of the input, completed as far as it must be.
func (s *Simulator) take(obj kube.Object, exported, unversioned bool) {
	if exported {
		obj = completed(obj)
	}
	kind := kube.KindOf(obj)
	pod, isPod := obj.(*corev1.Pod)
	start := isPod && pod.DeletionTimestamp == nil && unreported(pod) && s.kubeletUp(pod.Spec.NodeName)
	if key := kube.KeyOf(obj); start || !exported || obj.GetUID() == "" || obj.GetResourceVersion() == "" && !unversioned || obj.GetNamespace() != key.Namespace || obj.GetObjectKind().GroupVersionKind().Empty() {
		obj = kube.ShallowCopy(obj)
		obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
		obj.SetNamespace(key.Namespace)
		s.serial++
		obj.SetResourceVersion(strconv.FormatUint(s.serial, 10))
		obj.SetUID(cmp.Or(obj.GetUID(), s.newUID(pathOf(obj))))
		obj.SetCreationTimestamp(cmp.Or(obj.GetCreationTimestamp(), s.stamp()))
	} else if obj.GetResourceVersion() == "" {
		s.serial++ // later UIDs are made from it
	}
	if !exported {
		obj.SetGeneration(max(obj.GetGeneration(), firstGeneration(obj)))
		if kind != kube.PersistentVolumeClaim && kind != kube.ResourceQuota { // admission has seen to those
			s.prepare(nil, obj)
		}
	} else if len(obj.GetFinalizers()) > 0 {
		s.imported.Set(s.own, kube.KeyOf(obj), true)
	}
	if start {
		s.start(obj.(*corev1.Pod))
	}
	if node, ok := obj.(*corev1.Node); ok {
		s.followReadiness(node)
	}
	if isPod && exported && pod.Spec.NodeName != "" && !s.opts.Scheduler.Serves(schedulerOf(pod)) {
		s.schedulers.Set(s.own, schedulerOf(pod), true)
	}
	s.store(obj)
}

// addMissing creates what every cluster has, and what the objects show that theirs had.
func (s *Simulator) addMissing(objects []arrival, exported []*corev1.Pod) error {
	var needed []kube.Object
	for _, class := range priority.System() {
		needed = append(needed, class)
	}
	namespaces := []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease, metav1.NamespacePublic, metav1.NamespaceSystem}
	seen, dumped := map[kube.Key]bool{}, map[*kube.Kind]bool{}
	for _, obj := range objects {
		if obj.exported {
			dumped[kube.KindOf(obj.Object)] = true
		}
		if ns := obj.GetNamespace(); ns != "" && ns != namespaces[len(namespaces)-1] {
			namespaces = append(namespaces, ns)
		}
	}
	for _, pod := range exported {
		for _, key := range workload.ClassKeys(&pod.Spec) {
			if key.Name != "" && !seen[key] && !dumped[kube.KindNamed(key.Kind)] { // else it has been deleted
				seen[key] = true
				needed = append(needed, workload.ClassOf(pod, key))
			}
		}
	}
	slices.Sort(namespaces)
	for _, name := range slices.Compact(namespaces) {
		needed = append(needed, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, obj := range needed {
		if s.find(kube.KeyOf(obj)) == nil {
			if _, err := s.create(obj); err != nil {
				return err
			}
		}
	}
	return nil
}

// wake has the controllers look at a written object.
func (s *Simulator) wake(obj kube.Object) {
	switch o := obj.(type) {
	case *corev1.Pod:
		s.enqueue(on(adopt, o))
		if kube.Active(o) && o.Spec.NodeName != "" {
			s.armExit(o)
			s.createEphemeralClaims(o)
		}
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		s.enqueue(on(reconcile, o))
	default:
		if kube.KindOf(o).TemplatePath != "" {
			for _, rs := range controlled[*appsv1.ReplicaSet](s, o) {
				s.wakeFor(nil, rs)
			}
			s.wakeFor(nil, o)
		}
	}
}

// resume starts the timers that an object of the input had running.
func (s *Simulator) resume(obj kube.Object) {
	pod, isPod := obj.(*corev1.Pod)
	switch deleted := obj.GetDeletionTimestamp(); {
	case isPod && deleted != nil && !kube.Finished(pod):
		s.setTimer(on(stopPod, pod), deleted.Time)
	case deleted != nil:
		s.enqueue(on(finalize, obj))
	case !isPod || kube.Finished(pod):
	case pod.Spec.NodeName == "":
		s.awaitScheduling(pod)
	default:
		if s.watchPlaced(pod); pod.Status.Phase == corev1.PodPending {
			s.awaitsVolume(pod)
		}
	}
}
