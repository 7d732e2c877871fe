package advise

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/devices"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/taints"
)

// followsKnownRules reports whether it is known which pods each predicate looks at: all are Kubernetes' own, and a hostname stands for one node.
func (a *Advisor) followsKnownRules() bool {
	own := devices.Enable(schedule.DefaultProfile()).Predicates
	for _, profile := range a.scheduler.Profiles() {
		for _, p := range profile.Predicates {
			spread, _ := p.(schedule.PodTopologySpread)
			if !slices.ContainsFunc(own, func(q schedule.Predicate) bool { return reflect.TypeOf(p) == reflect.TypeOf(q) }) ||
				slices.ContainsFunc(spread.DefaultConstraints, kube.IsHardSpread) {
				return false
			}
		}
		has := func(name string) bool {
			return slices.ContainsFunc(profile.Predicates, func(p schedule.Predicate) bool { return p.Name() == name })
		}
		if profile.Gang != nil || profile.MayEvict != nil || !has("NodeUnschedulable") || !has("TaintToleration") || !has("NodeResourcesFit") {
			return false
		}
	}
	hosts := map[string]bool{}
	return !slices.ContainsFunc(a.nodes(), func(node schedule.Node) bool {
		host, named := node.Object().Labels[corev1.LabelHostname]
		taken := hosts[host]
		hosts[host] = named
		return named && taken
	})
}

// hasDeviceClasses reports whether devices may stand in for a resource, and so nodes share it.
func (a *Advisor) hasDeviceClasses() bool {
	return len(a.input().byKind[kube.DeviceClass])+len(a.stored().byKind[kube.DeviceClass]) > 0
}

// A foresight tells of one settled state which cases are sure to pass. A nil one is sure of none.
type foresight struct {
	*checker
	cluster *schedule.Cluster
	waiting bool
	// users counts the pods of each claim. risky are the nodes on which a pod may not start, or not stay.
	users map[kube.Key]int
	risky []schedule.Node
	// guarded has each budget's pods. shunning has the namespaces, or "" for any, where a term may repel a revision that is yet to come.
	guarded  map[*policyv1.PodDisruptionBudget][]*corev1.Pod
	shunning map[string]bool
	// heirs has a func() *heir for each ReplicaSet and each pod of a StatefulSet, and the others a func() bool for each workload or budget.
	heirs, steady, spare sync.Map
}

// An heir is the pod that its controller would make in place of one.
type heir struct {
	pod *corev1.Pod
	// nodes counts those that it fits in the settled state. Unless it is local, that says little about any other.
	nodes int
	local bool
	// delay bounds how long it takes to stop the pod and to make its heir available.
	delay time.Duration
}

// foresee returns nil if anything but the case could move a pod.
func (c *checker) foresee() *foresight {
	if !c.knownRules() || c.MinAvailable != nil {
		return nil
	}
	s, moved := c.settled.Fork(), false
	s.Watch(func(change sim.Change) { moved = moved || kube.KindOf(change.Object) == kube.Pod })
	if _, err := acts.Await(s, func() bool { return moved }); moved || err != nil {
		return nil
	}
	waiting := c.settled.Pending()
	f := &foresight{checker: c, cluster: c.settled.Cluster(), waiting: len(waiting) > 0, users: map[kube.Key]int{}}
	f.guarded, f.shunning = map[*policyv1.PodDisruptionBudget][]*corev1.Pod{}, map[string]bool{}
	for node := range f.cluster.NodeSet().All() {
		if c.settled.Failed(node.Name()) || slices.ContainsFunc(node.Object().Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
			f.risky = append(f.risky, node)
		}
	}
	lowest := int32(math.MaxInt32)
	for _, pod := range c.settled.Pods() {
		lowest = min(lowest, priority.Of(pod))
		for claim := range store.ClaimsOf(pod) {
			f.users[kube.PersistentVolumeClaim.Key(pod.Namespace, claim.Name)]++
		}
		for _, budget := range c.budgetsOver(pod) {
			f.guarded[budget] = append(f.guarded[budget], pod)
		}
		for _, term := range kube.PodTerms(pod.Spec.Affinity) {
			if len(term.MismatchLabelKeys) > 0 || term.LabelSelector != nil && slices.ContainsFunc(term.LabelSelector.MatchExpressions, isExclusion) {
				f.shunning[pod.Namespace], f.shunning[""] = true, f.shunning[""] || len(term.Namespaces) > 0 || term.NamespaceSelector != nil
			}
		}
	}
	// A waiting pod may take the room that a case frees, as long as it then sets nothing else going.
	isIdle := func(pod *corev1.Pod) bool {
		owner := acts.ObjectIn(c.settled, c.ownerOf(pod))
		d, isDeployment := owner.(*appsv1.Deployment)
		return f.isLocal(pod) && (priority.Of(pod) == lowest || !priority.MayPreempt(pod)) && pod.Status.NominatedNodeName == "" &&
			(isBare(pod) || isDeployment && f.onlySetOf(d) != nil)
	}
	if f.waiting && c.fleet() != nil || slices.ContainsFunc(waiting, func(pod *corev1.Pod) bool { return !isIdle(pod) }) {
		return nil
	}
	return f
}

// isExclusion reports whether a requirement selects the revisions other than some.
func isExclusion(r metav1.LabelSelectorRequirement) bool {
	return r.Operator == metav1.LabelSelectorOpNotIn && (r.Key == appsv1.DefaultDeploymentUniqueLabelKey || r.Key == appsv1.ControllerRevisionHashLabelKey)
}

func (f *foresight) isLocal(pod *corev1.Pod) bool {
	return kube.IsLocal(pod) && f.hasSettledClaims(pod)
}

func (f *foresight) hasSettledClaims(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) == 0 && !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		if v.PersistentVolumeClaim == nil {
			return v.Ephemeral != nil
		}
		claim, _ := acts.ObjectIn(f.settled, kube.PersistentVolumeClaim.Key(pod.Namespace, v.PersistentVolumeClaim.ClaimName)).(*corev1.PersistentVolumeClaim)
		return !kube.IsSettledClaim(claim)
	})
}

// onlySetOf returns the ReplicaSet with all of a Deployment's replicas, or nil if a rollout has anything left to do.
func (f *foresight) onlySetOf(d *appsv1.Deployment) (only *appsv1.ReplicaSet) {
	for _, obj := range f.settled.Owned(d) {
		if set, ok := obj.(*appsv1.ReplicaSet); ok && (ptr.Deref(set.Spec.Replicas, 1) > 0 || len(f.settled.Owned(set)) > 0) {
			if only != nil || !ptr.Equal(set.Spec.Replicas, d.Spec.Replicas) || set.DeletionTimestamp != nil || !kube.SameTemplate(&set.Spec.Template, &d.Spec.Template) {
				return nil
			}
			only = set
		}
	}
	return only
}

func remembered[T any](all *sync.Map, key kube.Key, find func() T) T {
	known, ok := all.Load(key)
	if !ok {
		known, _ = all.LoadOrStore(key, sync.OnceValue(find))
	}
	return known.(func() T)()
}

// isSteady reports whether a Deployment or a StatefulSet has just the pods that it wants, all ready, and makes any again that it loses.
func (f *foresight) isSteady(key kube.Key) bool {
	return remembered(&f.steady, key, func() bool {
		owner, namespace := acts.ObjectIn(f.settled, key), acts.ObjectIn(f.settled, kube.Namespace.Key("", key.Namespace))
		if owner == nil || owner.GetDeletionTimestamp() != nil || namespace == nil || namespace.GetDeletionTimestamp() != nil || f.policed[key.Namespace] {
			return false
		}
		var controller kube.Object
		isCurrent := func(*corev1.Pod) bool { return true }
		switch o := owner.(type) {
		case *appsv1.Deployment:
			set := f.onlySetOf(o)
			if controller = set; set == nil || o.Spec.Paused || o.Annotations[workload.SideBySideAnnotation] != "" {
				return false
			}
		case *appsv1.StatefulSet:
			first, end := workload.Ordinals(o)
			controller, isCurrent = o, func(pod *corev1.Pod) bool {
				n, named := workload.Ordinal(o, pod)
				return named && n >= first && n < end && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == o.Status.CurrentRevision &&
					(o.Status.UpdateRevision == "" || o.Status.UpdateRevision == o.Status.CurrentRevision)
			}
		default:
			return false
		}
		pods := f.settled.Owned(controller)
		pods = slices.DeleteFunc(pods, func(obj runtime.Object) bool { return kube.KindOf(obj) != kube.Pod })
		return len(pods) == int(ptr.Deref(*kube.Replicas(owner), 1)) && !slices.ContainsFunc(pods, func(obj runtime.Object) bool {
			pod := obj.(*corev1.Pod)
			return !isServing(pod) || !isCurrent(pod) || len(pod.Finalizers) > 0 || f.settled.Node(pod.Spec.NodeName) == nil || f.settled.Failed(pod.Spec.NodeName)
		})
	})
}

// heirOf returns nil unless the pod is sure to be made again, and to start on whatever node it then gets.
func (f *foresight) heirOf(pod *corev1.Pod) *heir {
	key := kube.Controller(pod)
	if !f.isSteady(f.ownerOf(pod)) || key.Kind != kube.ReplicaSet.Name && key.Kind != kube.StatefulSet.Name {
		return nil
	}
	controller, slot := acts.ObjectIn(f.settled, key), workload.Slot{}
	if set, ok := controller.(*appsv1.StatefulSet); ok {
		n, _ := workload.Ordinal(set, pod)
		key, slot = kube.KeyOf(pod), workload.StatefulSlot(set, n)
	}
	return remembered(&f.heirs, key, func() *heir {
		if controller == nil {
			return nil
		}
		next, err := f.admitHeir(controller, slot)
		if err != nil || !f.startsAnywhere(next, controller) {
			return nil
		}
		fitting, err := f.scheduler.FeasibleSet(f.cluster, next)
		if err != nil || affinityFails(next) || slices.ContainsFunc(f.risky, func(node schedule.Node) bool {
			_, evicted := taints.EvictAfter(next.Spec.Tolerations, node.Object().Spec.Taints)
			return fitting.Has(node) && (evicted || f.settled.Failed(node.Name()))
		}) {
			return nil
		}
		grace := max(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0), *next.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		delay := time.Duration(min(grace, int64(acts.Patience.Seconds()))+int64(minReady(acts.ObjectIn(f.settled, f.ownerOf(pod))))) * time.Second
		return &heir{next, fitting.Len(), kube.IsLocal(next), delay + acts.Pause}
	})
}

// An heirKey stands for one slot of one template, since any edit copies the containers.
type heirKey struct {
	template *corev1.Container
	slot     workload.Slot
}

// admitHeir remembers its answer from one draw to the next.
func (f *foresight) admitHeir(controller kube.Object, slot workload.Slot) (*corev1.Pod, error) {
	template, _ := kube.Template(controller)
	if len(template.Spec.Containers) == 0 {
		return nil, errors.New("it has no container")
	}
	key := heirKey{&template.Spec.Containers[0], slot}
	if known, ok := f.admittedHeirs.Load(key); ok && kube.Controller(known.(*corev1.Pod)) == kube.KeyOf(controller) {
		return known.(*corev1.Pod), nil
	}
	draft := workload.Of(controller).Pod(slot)
	draft.Name = cmp.Or(slot.Name, controller.GetName())
	pod, err := f.admitter().Pod(draft)
	if err == nil {
		f.admittedHeirs.Store(key, pod)
	}
	return pod, err
}

// affinityFails reports whether scoring the pod ends its cycle in an error.
func affinityFails(pod *corev1.Pod) bool {
	rules, err := affinity.ForNodes(pod)
	return err != nil || rules.ScoreErr() != nil
}

// startsAnywhere reports whether a node that the scheduler gives the pod is all that it needs, and whether it then stays there.
func (f *foresight) startsAnywhere(pod *corev1.Pod, controller kube.Object) bool {
	spec := &pod.Spec
	if spec.NodeName != "" || len(spec.SchedulingGates)+len(pod.Finalizers) > 0 || !f.scheduler.Serves(spec.SchedulerName) || !f.hasSettledClaims(pod) {
		return false
	}
	if len(kube.OtherResources(pod)) > 0 && f.hasDeviceClasses() {
		return false
	}
	// A volume that other pods use too may be attached to another node.
	own := workload.Of(controller).Claims(pod.Name)
	return !nodes.StaysOnLost(pod) && !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && (f.users[kube.PersistentVolumeClaim.Key(pod.Namespace, v.PersistentVolumeClaim.ClaimName)] > 1 ||
			!slices.ContainsFunc(own, func(claim *corev1.PersistentVolumeClaim) bool { return claim.Name == v.PersistentVolumeClaim.ClaimName }))
	})
}
