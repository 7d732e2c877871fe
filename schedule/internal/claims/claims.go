// Package claims is the life of a device claim outside the allocator: which ones a pod has, how
// one is made from a template, and what is left of it when a pod comes or goes.
package claims

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

const (
	// podClaimAnnotation has the pod's own name for a claim that was made for it.
	podClaimAnnotation = "resource.kubernetes.io/pod-claim-name"
	pods               = "pods"
)

// Name returns the name of the ResourceClaim behind one of a pod's claims. One from a template is not
// made until the pod's status names it, and if that gives no name the pod needs none.
func Name(pod *corev1.Pod, own *corev1.PodResourceClaim) (name string, made bool) {
	if own.ResourceClaimName != nil {
		return *own.ResourceClaimName, true
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.Name == own.Name {
			return ptr.Deref(status.ResourceClaimName, ""), true
		}
	}
	return "", false
}

// Keys yields those of the ResourceClaims that a pod names.
func Keys(pod *corev1.Pod) iter.Seq[kube.Key] {
	return func(yield func(kube.Key) bool) {
		for i := range pod.Spec.ResourceClaims {
			if name, _ := Name(pod, &pod.Spec.ResourceClaims[i]); name != "" && !yield(kube.ResourceClaim.Key(pod.Namespace, name)) {
				return
			}
		}
		if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
			yield(kube.ResourceClaim.Key(pod.Namespace, status.ResourceClaimName))
		}
	}
}

// Unmade yields the claims of a pod that wait to be made, each with the key of its template.
func Unmade(pod *corev1.Pod) iter.Seq2[string, kube.Key] {
	return func(yield func(string, kube.Key) bool) {
		for i := range pod.Spec.ResourceClaims {
			own := &pod.Spec.ResourceClaims[i]
			if _, made := Name(pod, own); !made && !yield(own.Name, kube.ResourceClaimTemplate.Key(pod.Namespace, ptr.Deref(own.ResourceClaimTemplateName, ""))) {
				return
			}
		}
	}
}

// FromTemplate returns the claim that the controller makes for a pod, which calls it own. It shares the template's spec.
func FromTemplate(pod *corev1.Pod, own string, template *resourcev1.ResourceClaimTemplate) *resourcev1.ResourceClaim {
	claim := ownedBy(pod, own)
	claim.Labels, claim.Spec = maps.Clone(template.Spec.Labels), template.Spec.Spec
	claim.Annotations = labels.Merge(template.Spec.Annotations, labels.Set{podClaimAnnotation: own})
	return claim
}

// ForResources returns the claim, without requests yet, that the scheduler makes for a pod's extended resources.
func ForResources(pod *corev1.Pod) *resourcev1.ResourceClaim {
	claim := ownedBy(pod, "extended-resources")
	claim.Annotations = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"}
	return claim
}

func ownedBy(pod *corev1.Pod, suffix string) *resourcev1.ResourceClaim {
	key, claim := kube.KeyOf(pod), kube.ResourceClaim.New().(*resourcev1.ResourceClaim)
	claim.Namespace, claim.GenerateName = key.Namespace, kube.Clip(pod.Name+"-"+suffix, kube.MaxNamePrefix-1)+"-"
	claim.Name = kube.GeneratedName(claim.GenerateName, key.String()+" "+suffix+" "+string(pod.UID), 0)
	claim.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: kube.Pod.APIVersion(), Kind: kube.Pod.Name, Name: pod.Name, UID: cmp.Or(pod.UID, kube.UID(key.String())),
		Controller: new(true), BlockOwnerDeletion: new(true),
	}}
	return claim
}

// MadeFor reports whether a claim is the pod's own. UIDs count where both have one.
func MadeFor(claim *resourcev1.ResourceClaim, pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Kind == kube.Pod.Name && owner.Name == pod.Name && (pod.UID == "" || owner.UID == pod.UID)
}

// Record names in a pod's status, in a slice of its own, a claim that was made for it. It passes over any other.
func Record(pod *corev1.Pod, claim *resourcev1.ResourceClaim) {
	if !MadeFor(claim, pod) {
		return
	}
	if _, forResources := claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation]; forResources {
		pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: claim.Name}
		return
	}
	for own := range Unmade(pod) {
		if own == claim.Annotations[podClaimAnnotation] {
			status := corev1.PodResourceClaimStatus{Name: own, ResourceClaimName: &claim.Name}
			pod.Status.ResourceClaimStatuses = append(slices.Clip(pod.Status.ResourceClaimStatuses), status)
		}
	}
}

// IsUser reports whether a claim's user is this pod. It goes by name, since people write no UIDs.
func IsUser(user resourcev1.ResourceClaimConsumerReference, pod *corev1.Pod) bool {
	return user.APIGroup == "" && user.Resource == pods && user.Name == pod.Name
}

// UsedBy reports whether the pod is among a claim's users.
func UsedBy(claim *resourcev1.ResourceClaim, pod *corev1.Pod) bool {
	return slices.ContainsFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool { return IsUser(user, pod) })
}

// Others returns the users of a claim besides the pod, in a slice of their own.
func Others(claim *resourcev1.ResourceClaim, pod *corev1.Pod) []resourcev1.ResourceClaimConsumerReference {
	return slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), func(user resourcev1.ResourceClaimConsumerReference) bool { return IsUser(user, pod) })
}

// Reserved returns a shallow copy of an allocated claim that has the pod among its users.
func Reserved(claim *resourcev1.ResourceClaim, pod *corev1.Pod) *resourcev1.ResourceClaim {
	claim = new(*claim)
	user := resourcev1.ResourceClaimConsumerReference{Resource: pods, Name: pod.Name, UID: cmp.Or(pod.UID, kube.UID(kube.KeyOf(pod).String()))}
	claim.Status.ReservedFor = append(Others(claim, pod), user)
	return claim
}

// Released returns a shallow copy of a claim that the pod has left. With its last user go its devices.
func Released(claim *resourcev1.ResourceClaim, pod *corev1.Pod) *resourcev1.ResourceClaim {
	claim = new(*claim)
	if claim.Status.ReservedFor = Others(claim, pod); len(claim.Status.ReservedFor) == 0 {
		claim.Status = resourcev1.ResourceClaimStatus{}
	}
	return claim
}

// Results returns the devices that a claim has.
func Results(claim *resourcev1.ResourceClaim) []resourcev1.DeviceRequestAllocationResult {
	if claim.Status.Allocation == nil {
		return nil
	}
	return claim.Status.Allocation.Devices.Results
}

// Alternatives returns the ways to meet a request, the best first. That of a request with only one has no name.
func Alternatives(r *resourcev1.DeviceRequest) []resourcev1.DeviceSubRequest {
	e := r.Exactly
	if e == nil {
		return r.FirstAvailable
	}
	return []resourcev1.DeviceSubRequest{{
		DeviceClassName: e.DeviceClassName, Selectors: e.Selectors, AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations, Capacity: e.Capacity,
	}}
}

// Backing returns the one of the DeviceClasses, which are in order of name, that stands behind a resource, or nil. Of several it is the newest.
func Backing(classes []runtime.Object, resource corev1.ResourceName) (backing *resourcev1.DeviceClass) {
	implied, isImplied := strings.CutPrefix(string(resource), resourcev1.ResourceDeviceClassPrefix)
	for _, obj := range classes {
		class := obj.(*resourcev1.DeviceClass)
		backs := isImplied && class.Name == implied || ptr.Deref(class.Spec.ExtendedResourceName, "") == string(resource)
		if backs && (backing == nil || class.CreationTimestamp.After(backing.CreationTimestamp.Time)) {
			backing = class
		}
	}
	return backing
}

// NotMade is kube-scheduler's text for a pod that waits for a claim to be made from its template.
func NotMade(pod *corev1.Pod) string {
	return `pod "` + kube.KeyOf(pod).Namespace + "/" + pod.Name + `": ResourceClaim not created yet`
}

// Spec returns that of a ResourceClaim or of a template's claims, or nil for any other object.
func Spec(obj runtime.Object) *resourcev1.ResourceClaimSpec {
	switch o := obj.(type) {
	case *resourcev1.ResourceClaim:
		return &o.Spec
	case *resourcev1.ResourceClaimTemplate:
		return &o.Spec.Spec
	}
	return nil
}
