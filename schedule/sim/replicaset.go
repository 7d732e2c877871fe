package sim

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	var c replicaStatus
	want := int(replicasOf(owner))
	template, _ := kube.Template(owner)
	pods := slices.DeleteFunc(controlled[*corev1.Pod](s, owner), inactive)
	if len(pods) > want {
		s.sortForDeletion(owner, pods)
		for _, pod := range pods[:len(pods)-want] {
			s.dismiss(source, owner, pod)
		}
		pods = pods[len(pods)-want:]
	}
	pods, err := s.addReplicas(source, owner, pods, want)
	if err != nil {
		c.failure = err.Error()
	}

	r := s.readiness(minReadySeconds)
	for _, pod := range pods {
		c.replicas++
		c.labelled += count(template != nil && labels.ValidatedSetSelector(template.Labels).Matches(labels.Set(pod.Labels)))
		c.ready += count(kube.Ready(pod))
		c.available += count(r.available(pod))
	}
	s.wakeAt(on(reconcile, owner), r.next)
	return c
}

// addReplicas appends new pods until there are want, or one is refused.
func (s *Simulator) addReplicas(source string, owner kube.Object, pods []*corev1.Pod, want int) ([]*corev1.Pod, error) {
	template, _ := kube.Template(owner)
	if len(pods) >= want || template == nil {
		return pods, nil
	}
	pod, admit := workload.Of(owner).Pod(workload.Slot{}), admission(s.admitter.Create)
	for len(pods) < want {
		created, err := s.createFor(on(reconcile, owner), pod, admit, want)
		if s.reportCreation(source, owner, created, err) != nil {
			return pods, err
		}
		pods = append(pods, created.(*corev1.Pod))
		// The next would be admitted alike, so it shares the result.
		pod, admit = edit(created.(*corev1.Pod)), alreadyAdmitted
		pod.Name = ""
	}
	return pods, nil
}

// sortForDeletion puts first the pods that a shrinking set gives up. Among equals, those
// go that share their node with the most replicas, of any revision of the same Deployment.
func (s *Simulator) sortForDeletion(owner kube.Object, pods []*corev1.Pod) {
	related := pods
	if d, ok := s.find(kube.Controller(owner)).(*appsv1.Deployment); ok {
		related = nil
		for _, rs := range controlled[*appsv1.ReplicaSet](s, d) {
			related = append(related, controlled[*corev1.Pod](s, rs)...)
		}
	}
	crowd := map[string]int32{}
	for _, pod := range related {
		crowd[pod.Spec.NodeName] += count(kube.Active(pod))
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(
			workload.CompareWorth(a, b),
			cmp.Compare(crowd[b.Spec.NodeName], crowd[a.Spec.NodeName]),
			s.compareLots("deletion", a, b),
			workload.CompareForDeletion(a, b),
		)
	})
}

const reasonFailedCreate = "FailedCreate"

func (s *Simulator) syncReplicaSet(rs *appsv1.ReplicaSet) {
	c, was := s.replicate(replicaSetController, rs, rs.Spec.MinReadySeconds), &rs.Status
	failing := len(was.Conditions) > 0
	var terminating *int32
	if s.rules.TerminatingReplicasReported {
		terminating = new(int32)
		for _, pod := range controlled[*corev1.Pod](s, rs) {
			*terminating += count(pod.DeletionTimestamp != nil && !kube.Finished(pod))
		}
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
