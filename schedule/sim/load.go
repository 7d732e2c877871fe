package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// New returns a cluster that holds the objects, and settles what is due at its first instant.
//
// The objects are read as [admit.All] reads them, and its [admit.Problems] is the error
// for bad ones. Written workloads get their pods from the controllers. Exported objects
// are adopted as they are, without being copied, and their controllers rest until
// something that concerns them changes. The usual namespaces, any others that the objects
// use and the system PriorityClasses are added.
func New(opts Options, objects ...runtime.Object) (*Simulator, error) {
	if opts.Scheduler == nil {
		opts.Scheduler = new(schedule.Scheduler)
	}
	if opts.Start.IsZero() {
		opts.Start = startAfter(objects)
	}
	opts.Limits = Limits{Pods: cmp.Or(opts.Limits.Pods, defaultPods), Steps: cmp.Or(opts.Limits.Steps, defaultSteps), Events: cmp.Or(opts.Limits.Events, maxEvents)}
	if opts.Version == (schedule.Version{}) {
		opts.Version = versionOf(objects)
	}
	result, err := admit.All(opts.Version, objects...)
	if err != nil {
		return nil, err
	}
	s := &Simulator{opts: opts}
	s.now, s.admitter = opts.Start, admit.Admitter{Version: opts.Version}
	if s.cluster, err = schedule.NewCluster(); err != nil {
		return nil, err
	}
	s.cluster.SetVersion(opts.Version)
	if err := s.Batch(func() error { return s.load(withoutExpansion(objects, result)) }); err != nil {
		return nil, err
	}
	return s, nil
}

func versionOf(objects []runtime.Object) schedule.Version {
	nodes, err := schedule.NewCluster(without(objects, func(obj runtime.Object) bool {
		return kube.KindOf(obj) != kube.Node || kube.KeyOf(obj).Name == ""
	})...)
	if err != nil {
		return schedule.Version{}.Nearest() // admission is about to say what is wrong, and where
	}
	return nodes.Version()
}

func startAfter(objects []runtime.Object) time.Time {
	var newest time.Time
	see := func(t metav1.Time) {
		if t.After(newest) {
			newest = t.Time
		}
	}
	for _, obj := range objects {
		if kube.KeyOf(obj).Kind == "" {
			continue
		}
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

// withoutExpansion returns the admitted objects, less those that the controllers are to make.
func withoutExpansion(input []runtime.Object, result *admit.Result) []kube.Object {
	inUse := map[kube.Key]bool{}
	for i, obj := range result.Objects {
		if pod, ok := obj.(*corev1.Pod); ok && !result.Origins[i].Derived {
			inUse[kube.Controller(pod)] = true
		}
	}
	objects := make([]kube.Object, 0, len(result.Objects))
	for i, obj := range result.Objects {
		origin, kind := result.Origins[i], kube.KindOf(obj)
		made := kind == kube.Pod || kind == kube.PersistentVolumeClaim || kind == kube.ReplicaSet && !inUse[kube.KeyOf(obj)]
		if !made || !origin.Derived || kube.Exported(input[origin.Index].(kube.Object)) {
			objects = append(objects, obj.(kube.Object))
		}
	}
	return objects
}

// load stores the objects without reacting to them, and then queues the work that they call for.
func (s *Simulator) load(objects []kube.Object) error {
	var written []kube.Key
	for _, obj := range objects {
		if version, err := strconv.ParseUint(obj.GetResourceVersion(), 10, 62); err == nil {
			s.serial = max(s.serial, version)
		}
		if !kube.Exported(obj) {
			written = append(written, kube.KeyOf(obj))
		}
	}
	// Pods go last: they are filed under their budgets, and started on their nodes.
	var pods []*corev1.Pod
	for _, obj := range objects {
		if pod, ok := obj.(*corev1.Pod); ok {
			pods = append(pods, pod)
			continue
		}
		if !kube.Exported(obj) {
			if err := s.checkSize(nil, obj); err != nil {
				return err
			}
		}
		s.take(obj)
	}
	for _, pod := range pods {
		if err := s.checkSize(nil, pod); err != nil {
			return err
		}
		s.take(pod)
	}
	if err := s.addMissing(objects); err != nil {
		return err
	}
	s.reconnect(written, pods)
	for _, key := range written {
		s.wake(s.find(key))
	}
	for _, obj := range objects {
		if stored := s.find(kube.KeyOf(obj)); stored != nil { // old events may have made way
			s.resume(stored)
		}
	}
	return nil
}

// take stores one object of the input, completed as far as it must be.
func (s *Simulator) take(obj kube.Object) {
	exported, kind := kube.Exported(obj), kube.KindOf(obj)
	pod, isPod := obj.(*corev1.Pod)
	start := isPod && pod.DeletionTimestamp == nil && unreported(pod) && s.kubeletUp(pod.Spec.NodeName)
	if key := kube.KeyOf(obj); start || !exported || obj.GetResourceVersion() == "" || obj.GetNamespace() != key.Namespace || obj.GetObjectKind().GroupVersionKind().Empty() {
		obj = editAny(obj)
		obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
		obj.SetNamespace(key.Namespace)
		s.serial++
		obj.SetResourceVersion(strconv.FormatUint(s.serial, 10))
	}
	if !exported {
		obj.SetUID(cmp.Or(obj.GetUID(), s.newUID(pathOf(obj))))
		obj.SetCreationTimestamp(cmp.Or(obj.GetCreationTimestamp(), s.stamp()))
		obj.SetGeneration(max(obj.GetGeneration(), firstGeneration(obj)))
		if kind != kube.PersistentVolumeClaim { // admission has seen to those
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
func (s *Simulator) addMissing(objects []kube.Object) error {
	var needed []kube.Object
	for _, class := range priority.System() {
		needed = append(needed, class)
	}
	namespaces := []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease, metav1.NamespacePublic, metav1.NamespaceSystem}
	seen := map[kube.Key]bool{}
	for _, obj := range objects {
		if ns := obj.GetNamespace(); ns != "" && ns != namespaces[len(namespaces)-1] {
			namespaces = append(namespaces, ns)
		}
		if pod, ok := obj.(*corev1.Pod); ok && kube.Exported(pod) {
			for _, key := range workload.ClassKeys(&pod.Spec) {
				if key.Name != "" && !seen[key] {
					seen[key] = true
					needed = append(needed, workload.ClassOf(pod, key))
				}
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
	case *corev1.ResourceQuota:
		o = edit(o)
		s.recount(o)
		s.put(o)
	case *policyv1.PodDisruptionBudget:
		if o.Status.Conditions == nil && o.Status.DisruptionsAllowed == 0 { // else it keeps its status until one of its pods changes
			s.react(nil, o)
		}
	case *appsv1.Deployment:
		for _, rs := range controlled[*appsv1.ReplicaSet](s, o) {
			s.react(nil, rs)
		}
		s.react(nil, o)
	case *appsv1.ReplicaSet, *appsv1.StatefulSet, *appsv1.DaemonSet, *corev1.ReplicationController, *batchv1.Job:
		s.react(nil, o)
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
		s.enqueue(on(reconcile, o))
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
		s.watchPlaced(pod)
	}
}
