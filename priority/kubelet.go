package priority

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

// QoS returns the quality-of-service class of an admitted pod. Only cpu and memory
// count, and pod-level resources, if set, take the place of the containers'.
func QoS(pod *corev1.Pod) corev1.PodQOSClass {
	anySet, allEqual := false, true
	weigh := func(r *corev1.ResourceRequirements) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			anySet = anySet || request.Sign() > 0 || limit.Sign() > 0
			allEqual = allEqual && limit.Sign() > 0 && request.Cmp(limit) == 0
		}
	}
	if r := pod.Spec.Resources; r != nil && len(r.Requests)+len(r.Limits) > 0 {
		weigh(r)
	} else {
		for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
			for i := range containers {
				weigh(&containers[i].Resources)
			}
		}
	}
	switch {
	case !anySet:
		return corev1.PodQOSBestEffort
	case allEqual:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

// RankForMemoryPressure returns the pods in the order in which the kubelet evicts them when its node
// is short of memory: those that use more than they request first, then lower priority, then the
// larger excess. The QoS class is not a key. usage gives a pod's working set in bytes.
// Static pods, their mirrors and pods from [SystemCritical] up are never evicted, and are left out.
func RankForMemoryPressure(pods []*corev1.Pod, usage func(*corev1.Pod) int64) []*corev1.Pod {
	var ranked []*corev1.Pod
	excess := make(map[*corev1.Pod]int64, len(pods))
	for _, pod := range pods {
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		source, hasSource := pod.Annotations["kubernetes.io/config.source"]
		if mirror || hasSource && source != "api" || Of(pod) >= SystemCritical {
			continue
		}
		ranked = append(ranked, pod)
		excess[pod] = usage(pod) - kube.Request(pod, corev1.ResourceMemory, kube.Accounting{Resize: true, PodLevelResources: true})
	}
	slices.SortStableFunc(ranked, func(a, b *corev1.Pod) int {
		if over := excess[a] > 0; over != (excess[b] > 0) {
			if over {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(Of(a), Of(b)), cmp.Compare(excess[b], excess[a]))
	})
	return ranked
}
