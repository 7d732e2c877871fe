package sim

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A replicaStatus is what a ReplicaSet or a ReplicationController has after a pass.
type replicaStatus struct {
	replicas, labelled, ready, available int32
	failure                              string // why a pod was refused
}

// replicate creates or deletes pods until owner has as many as it wants.
func (s *Simulator) replicate(source string, owner kube.Object, minReadySeconds int32) replicaStatus {
	want, c, r := replicasOf(owner), s.censusOf(owner), s.readiness(minReadySeconds)
	var pods []*corev1.Pod // those that c does not count
	if c.replicas > want || minReadySeconds > 0 {
		c, pods = s.emptyCensus(owner), slices.DeleteFunc(controlled[*corev1.Pod](s, owner), inactive)
	}
	if excess := len(pods) - int(want); excess > 0 {
		s.sortForDeletion(owner, pods, excess)
		for _, pod := range pods[:excess] {
			s.dismiss(source, owner, pod)
		}
		pods = pods[excess:]
	}
	made, err := s.addReplicas(source, owner, int(want-c.replicas)-len(pods))
	status := replicaStatus{available: c.ready}
	if err != nil {
		status.failure = err.Error()
	}
	for _, pod := range append(pods, made...) {
		c.add(pod, +1)
		status.available += count(r.available(pod))
	}
	status.replicas, status.labelled, status.ready = c.replicas, c.labelled, c.ready
	s.wakeAt(on(reconcile, owner), r.next)
	return status
}

// addReplicas makes n pods, or fewer if one is refused.
func (s *Simulator) addReplicas(source string, owner kube.Object, n int) (made []*corev1.Pod, _ error) {
	template, _ := kube.Template(owner)
	if n <= 0 || template == nil {
		return nil, nil
	}
	// Each would be admitted alike, so they share the result.
	var mold *corev1.Pod
	of := moldKey{owner.GetUID(), firstContainer(&template.Spec)}
	if s.hasty {
		known, _ := s.molds.Load(of)
		mold, _ = known.(*corev1.Pod)
	}
	for len(made) < n {
		pod, admit := mold, admission(alreadyAdmitted)
		if mold == nil {
			pod, admit = workload.Of(owner).Pod(workload.Slot{}), s.admitter.Create
		} else {
			pod = edit(mold)
			pod.Name = ""
		}
		created, err := s.createFor(on(reconcile, owner), pod, admit, int(replicasOf(owner)))
		if s.reportCreation(source, owner, created, err) != nil {
			return made, err
		}
		if made = append(made, created.(*corev1.Pod)); mold == nil && s.hasty {
			s.molds.Store(of, created)
		}
		mold = made[0]
	}
	return made, nil
}

// A moldKey stands for one template of one set, since any write by a caller copies the containers.
type moldKey struct {
	set      types.UID
	template *corev1.Container
}

func firstContainer(spec *corev1.PodSpec) *corev1.Container {
	if len(spec.Containers) == 0 {
		return nil
	}
	return &spec.Containers[0]
}

// sortForDeletion puts first, in order, the n pods that a shrinking set gives up. Among equals, those
// go that share their node with the most replicas, of any revision of the same Deployment.
func (s *Simulator) sortForDeletion(owner kube.Object, pods []*corev1.Pod, n int) {
	related := pods
	if d, ok := s.find(kube.Controller(owner)).(*appsv1.Deployment); ok {
		related = nil
		for _, rs := range controlled[*appsv1.ReplicaSet](s, d) {
			related = append(related, controlled[*corev1.Pod](s, rs)...)
		}
	}
	crowd := make(map[string]int32, len(pods))
	for _, pod := range related {
		crowd[pod.Spec.NodeName] += count(kube.Active(pod))
	}
	byLots := s.byLots("deletion", owner.GetNamespace())
	compare := func(a, b *corev1.Pod) int {
		if order := cmp.Or(workload.CompareWorth(a, b), cmp.Compare(crowd[b.Spec.NodeName], crowd[a.Spec.NodeName])); order != 0 {
			return order
		}
		return cmp.Or(byLots(a, b), workload.CompareForDeletion(a, b))
	}
	if n > 1 {
		slices.SortFunc(pods, compare)
		return
	}
	first := slices.Index(pods, slices.MinFunc(pods, compare))
	pods[0], pods[first] = pods[first], pods[0]
}

const reasonFailedCreate = "FailedCreate"

func (s *Simulator) syncReplicaSet(rs *appsv1.ReplicaSet) {
	c, was := s.replicate(replicaSetController, rs, rs.Spec.MinReadySeconds), &rs.Status
	failing := len(was.Conditions) > 0
	var terminating *int32
	if s.rules.TerminatingReplicasReported {
		terminating = new(s.censusOf(rs).terminating)
	}
	if was.ObservedGeneration == rs.Generation && ptr.Equal(terminating, was.TerminatingReplicas) && failing == (c.failure != "") &&
		c == (replicaStatus{was.Replicas, was.FullyLabeledReplicas, was.ReadyReplicas, was.AvailableReplicas, c.failure}) {
		return
	}
	rs = edit(rs)
	rs.Status = appsv1.ReplicaSetStatus{
		ObservedGeneration: rs.Generation, TerminatingReplicas: terminating,
		Replicas: c.replicas, FullyLabeledReplicas: c.labelled, ReadyReplicas: c.ready, AvailableReplicas: c.available,
	}
	switch {
	case c.failure == "":
	case failing:
		rs.Status.Conditions = was.Conditions
	default:
		rs.Status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue,
			Reason: reasonFailedCreate, Message: c.failure, LastTransitionTime: s.stamp(),
		}}
	}
	s.put(rs)
}

func (s *Simulator) syncReplicationController(rc *corev1.ReplicationController) {
	c := s.replicate(replicationController, rc, rc.Spec.MinReadySeconds)
	next := edit(rc)
	next.Status = corev1.ReplicationControllerStatus{
		ObservedGeneration: rc.Generation,
		Replicas:           c.replicas, FullyLabeledReplicas: c.labelled, ReadyReplicas: c.ready, AvailableReplicas: c.available,
	}
	s.putStatus(next, &rc.Status, &next.Status)
}
