package workload

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

func init() {
	describe(func(set *appsv1.StatefulSet) Workload {
		revision := sync.OnceValue(func() string { return kube.RevisionName(set.Name, kube.TemplateHash(&set.Spec.Template, 0)) })
		return statefulSet{replicas{set}, set, revision}
	})
}

// A statefulSet has a named pod, with claims of its own, for each ordinal.
type statefulSet struct {
	replicas
	set      *appsv1.StatefulSet
	revision func() string
}

// Missing yields every ordinal, since it is the name that fills one, whoever owns the pod.
func (s statefulSet) Missing([]*corev1.Pod, []*corev1.Node) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for n, end := Ordinals(s.set); n < end; n++ {
			if !yield(StatefulSlot(s.set, n)) {
				return
			}
		}
	}
}

func (s statefulSet) Pod(slot Slot) *corev1.Pod {
	pod := s.replicas.Pod(slot)
	pod.Name = slot.Name
	pod.Labels = with(pod.Labels, appsv1.StatefulSetPodNameLabel, pod.Name)
	pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(slot.Index)
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = s.revision()
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.set.Spec.ServiceName
	pod.Spec.Volumes = StatefulVolumes(s.set, pod.Name)
	return pod
}

func (s statefulSet) Claims(podName string) (claims []*corev1.PersistentVolumeClaim) {
	for i := range s.set.Spec.VolumeClaimTemplates {
		t := &s.set.Spec.VolumeClaimTemplates[i]
		claim := newClaim(s.set.Namespace, claimName(t, podName), &t.ObjectMeta, &t.Spec)
		if selector := s.set.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
			claim.Labels = labels.Merge(claim.Labels, selector.MatchLabels)
		}
		claims = append(claims, claim)
	}
	return claims
}

func (s statefulSet) Keeps(pod *corev1.Pod, _ *corev1.Node, outdated func() bool) bool {
	n, named := Ordinal(s.set, pod)
	first, end := Ordinals(s.set)
	rolls := s.set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType && n >= Partition(s.set)
	return !named || n >= first && n < end && (!rolls || !outdated())
}

func (s statefulSet) Ordered() bool {
	return s.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// Partition returns the lowest ordinal that a new template reaches.
func Partition(set *appsv1.StatefulSet) int {
	first, _ := Ordinals(set)
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return first + max(0, int(ptr.Deref(rolling.Partition, 0)))
	}
	return first
}

// Ordinals returns the range of ordinals that a StatefulSet wants, end excluded.
func Ordinals(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + int(ptr.Deref(set.Spec.Replicas, 1))
}

// Ordinal returns the ordinal in a pod's name, and whether that is a name the set gives.
func Ordinal(set *appsv1.StatefulSet, pod *corev1.Pod) (int, bool) {
	digits, ok := strings.CutPrefix(pod.Name, set.Name+"-")
	n, err := strconv.Atoi(digits)
	return n, ok && err == nil && n >= 0 && strconv.Itoa(n) == digits
}

// StatefulSlot returns the slot of an ordinal.
func StatefulSlot(set *appsv1.StatefulSet, ordinal int) Slot {
	return Slot{Numbered: true, Index: ordinal, Name: set.Name + "-" + strconv.Itoa(ordinal)}
}

// StatefulVolumes returns the volumes of the set's pod called podName: one for each
// claim template, then those of the pod template that have another name.
func StatefulVolumes(set *appsv1.StatefulSet, podName string) []corev1.Volume {
	var all []corev1.Volume
	for i := range set.Spec.VolumeClaimTemplates {
		name := set.Spec.VolumeClaimTemplates[i].Name
		all = append(all, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(&set.Spec.VolumeClaimTemplates[i], podName)},
		}})
	}
	claimed := all
	for _, v := range set.Spec.Template.Spec.Volumes {
		if !slices.ContainsFunc(claimed, func(c corev1.Volume) bool { return c.Name == v.Name }) {
			all = append(all, *v.DeepCopy())
		}
	}
	return all
}

// ClaimSuffixAnnotation is for the claim template of a stand-in whose operator names a claim as its pod, and then this.
const ClaimSuffixAnnotation = "podfit/claim-suffix"

func claimName(template *corev1.PersistentVolumeClaim, podName string) string {
	if suffix, ok := template.Annotations[ClaimSuffixAnnotation]; ok {
		return podName + suffix
	}
	return template.Name + "-" + podName
}

// AfterAnnotation marks a pod that an ordered StatefulSet creates only once the pod that it names is running.
const AfterAnnotation = "podfit/after"
