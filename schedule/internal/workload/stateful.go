package workload

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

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

// StatefulName returns the name of a StatefulSet's pod.
func StatefulName(set *appsv1.StatefulSet, ordinal int) string {
	return set.Name + "-" + strconv.Itoa(ordinal)
}

// StatefulPod returns the named pod for an ordinal, with a volume for each claim
// template. Its controller-revision-hash is [StatefulRevision].
func StatefulPod(set *appsv1.StatefulSet, ordinal int) *corev1.Pod {
	pod := Pod(set, &set.Spec.Template)
	pod.Name = StatefulName(set, ordinal)
	pod.Labels = with(pod.Labels, appsv1.StatefulSetPodNameLabel, pod.Name)
	pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(ordinal)
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = StatefulRevision(set)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	pod.Spec.Volumes = StatefulVolumes(set, pod.Name)
	return pod
}

// StatefulRevision names the revision of a StatefulSet's present template.
func StatefulRevision(set *appsv1.StatefulSet) string {
	return kube.RevisionName(set.Name, kube.TemplateHash(&set.Spec.Template, 0))
}

// StatefulVolumes returns the volumes of the set's pod called podName: one for each
// claim template, then those of the pod template that have another name.
func StatefulVolumes(set *appsv1.StatefulSet, podName string) []corev1.Volume {
	var all []corev1.Volume
	for i := range set.Spec.VolumeClaimTemplates {
		name := set.Spec.VolumeClaimTemplates[i].Name
		all = append(all, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + podName},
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

// StatefulClaims returns the claims of the pod with this ordinal, not yet admitted.
func StatefulClaims(set *appsv1.StatefulSet, ordinal int) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range set.Spec.VolumeClaimTemplates {
		t := &set.Spec.VolumeClaimTemplates[i]
		claim := newClaim(set.Namespace, t.Name+"-"+StatefulName(set, ordinal), &t.ObjectMeta, &t.Spec)
		if set.Spec.Selector != nil {
			for key, value := range set.Spec.Selector.MatchLabels {
				claim.Labels = with(claim.Labels, key, value)
			}
		}
		claims = append(claims, claim)
	}
	return claims
}

// EphemeralClaims returns the claims for a pod's generic ephemeral volumes, owned by it and not yet admitted.
func EphemeralClaims(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			t := v.Ephemeral.VolumeClaimTemplate
			claim := newClaim(pod.Namespace, pod.Name+"-"+v.Name, &t.ObjectMeta, &t.Spec)
			claim.OwnerReferences = controlledBy(pod)
			claims = append(claims, claim)
		}
	}
	return claims
}

func newClaim(namespace, name string, meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
	claim := kube.PersistentVolumeClaim.New().(*corev1.PersistentVolumeClaim)
	claim.ObjectMeta = metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations)}
	spec.DeepCopyInto(&claim.Spec)
	return claim
}

// ClaimClass returns the name of a claim's StorageClass, which an old annotation
// may give, and whether it names one at all. The empty name means no class.
func ClaimClass(claim *corev1.PersistentVolumeClaim) (name string, set bool) {
	return volumes.ClaimClass(claim), claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation)
}

// ClassCaveat returns the caveat under which an unbound claim is taken to fit
// every node because its StorageClass is unknown, or "" if it is not.
func ClassCaveat(claim *corev1.PersistentVolumeClaim, classExists func(name string) bool) string {
	const assumed = ", so it is taken to be provisionable on any node"
	switch name, set := ClaimClass(claim); {
	case !set:
		return "claim " + claim.Name + " names no StorageClass and the input has no default one" + assumed
	case name != "" && !classExists(name):
		return "claim " + claim.Name + " needs StorageClass " + name + ", which is not in the input" + assumed
	}
	return ""
}

// AfterAnnotation marks a pod that an ordered StatefulSet creates only once the pod that it names is running.
const AfterAnnotation = "podfit/after"
