package kube

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Finished reports whether a pod has Succeeded or Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether a pod counts as a replica: it is neither finished nor terminating.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Finished(pod) }

// Condition returns one of a pod's conditions, or the zero one.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return pod.Status.Conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// Ready reports a pod's Ready condition. People seldom write conditions, so a
// pod without that one is ready if it is bound and Running.
func Ready(pod *corev1.Pod) bool {
	if c := Condition(pod, corev1.PodReady); c.Type != "" {
		return c.Status == corev1.ConditionTrue
	}
	return pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodRunning
}

// Mirror reports whether a pod stands for a static one, which its kubelet runs from a file.
func Mirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// Containers yields a pod's containers, and then its init containers.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.Containers, spec.InitContainers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Spec returns the spec of a pod or of a workload's template, or nil.
func Spec(obj runtime.Object) *corev1.PodSpec {
	if pod, ok := obj.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template, _ := Template(obj); template != nil {
		return &template.Spec
	}
	return nil
}

// Bound returns the pod as the API server stores it once it is bound to the node. It shares all else with the pod.
func (b *Behaviour) Bound(pod *corev1.Pod, node *corev1.Node) *corev1.Pod {
	bound := *pod
	bound.Spec.NodeName, bound.Status.NominatedNodeName = node.Name, ""
	if b.TopologyLabelsOnBind {
		bound.Labels = maps.Clone(pod.Labels)
		for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
			if value, ok := node.Labels[key]; ok {
				metav1.SetMetaDataLabel(&bound.ObjectMeta, key, value)
			}
		}
	}
	return &bound
}

// Unbound returns the pod that would take this one's place in the queue: it has the same name and
// admitted spec, and nothing of a life on a node. It shares its maps and slices with the pod.
func Unbound(pod *corev1.Pod) *corev1.Pod {
	again := &corev1.Pod{TypeMeta: pod.TypeMeta, ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	again.DeletionTimestamp, again.DeletionGracePeriodSeconds = nil, nil
	again.Spec.NodeName, again.Spec.EphemeralContainers = "", nil
	again.Status.Phase, again.Status.QOSClass = corev1.PodPending, pod.Status.QOSClass
	return again
}

// OfNode reports whether a pod belongs to its node, as a DaemonSet's or a static one does, and so never moves.
func OfNode(pod *corev1.Pod) bool {
	kind := Controller(pod).Kind
	return Mirror(pod) || kind == DaemonSet.Name || kind == Node.Name
}

// PodTerms returns every pod affinity and anti-affinity term, required or preferred.
func PodTerms(a *corev1.Affinity) (terms []*corev1.PodAffinityTerm) {
	if a == nil {
		return nil
	}
	for _, side := range [...]*corev1.PodAffinity{a.PodAffinity, (*corev1.PodAffinity)(a.PodAntiAffinity)} {
		if side == nil {
			continue
		}
		for i := range side.RequiredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &side.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range side.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &side.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
	return terms
}

// Rejection words a kubelet's rejection of a pod whose controller makes it again.
func Rejection(pod *corev1.Pod, reason, message string) error {
	return fmt.Errorf("the kubelet of node %s rejects each new pod (%s): %s", pod.Spec.NodeName, reason, message)
}

// IsLocal reports whether a pod's own rules look at the pods of one node at a time. It does not look into the pod's volume claims.
func IsLocal(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	drawn := a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	return !drawn && !RepelsBeyondHost(pod) && len(pod.Spec.ResourceClaims) == 0 && !slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, IsHardSpread)
}

// RepelsBeyondHost reports whether a pod can keep others off more nodes than its own.
func RepelsBeyondHost(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAntiAffinity != nil && slices.ContainsFunc(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		func(t corev1.PodAffinityTerm) bool { return t.TopologyKey != corev1.LabelHostname })
}

// IsHardSpread reports whether a constraint can keep a pod off a node.
func IsHardSpread(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable != corev1.ScheduleAnyway
}

// IsSettledClaim reports whether a claim, which may be nil, reaches the same nodes whatever other pods do.
func IsSettledClaim(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
}

// Likeness returns what a simulated pod shares with the replicas that were made from one admitted pod, and that
// any edit ends. Two waiting pods that have the same get the same verdicts. It is nil for a pod that has anything of its own.
func Likeness(pod *corev1.Pod) *corev1.Container {
	isClaim := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }
	if len(pod.Spec.Containers) == 0 || len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, isClaim) ||
		pod.Status.NominatedNodeName != "" || Controller(pod).Kind != ReplicaSet.Name || pod.Generation > 1 {
		return nil
	}
	return &pod.Spec.Containers[0]
}
