package kube

import (
	"cmp"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Template returns a workload's pod template and its field path, or nil for any other object.
func Template(obj runtime.Object) (*corev1.PodTemplateSpec, string) {
	const path = "spec.template"
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template, path
	case *appsv1.ReplicaSet:
		return &o.Spec.Template, path
	case *appsv1.StatefulSet:
		return &o.Spec.Template, path
	case *appsv1.DaemonSet:
		return &o.Spec.Template, path
	case *corev1.ReplicationController:
		return o.Spec.Template, path
	case *batchv1.Job:
		return &o.Spec.Template, path
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template, "spec.jobTemplate." + path
	}
	return nil, ""
}

// Replicas returns the address of a scalable workload's spec.replicas, or nil for any other object.
func Replicas(obj runtime.Object) **int32 {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas
	case *appsv1.StatefulSet:
		return &o.Spec.Replicas
	case *corev1.ReplicationController:
		return &o.Spec.Replicas
	}
	return nil
}

// Selector returns what a workload or budget selects. An absent or invalid selector selects nothing.
func Selector(obj runtime.Object) labels.Selector {
	var written *metav1.LabelSelector
	switch o := obj.(type) {
	case *appsv1.Deployment:
		written = o.Spec.Selector
	case *appsv1.ReplicaSet:
		written = o.Spec.Selector
	case *appsv1.StatefulSet:
		written = o.Spec.Selector
	case *appsv1.DaemonSet:
		written = o.Spec.Selector
	case *batchv1.Job:
		written = o.Spec.Selector
	case *policyv1.PodDisruptionBudget:
		written = o.Spec.Selector
	case *corev1.ReplicationController:
		if len(o.Spec.Selector) > 0 {
			written = &metav1.LabelSelector{MatchLabels: o.Spec.Selector}
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Controller returns the key of the object that controls obj, or the zero Key.
// A controller from another API group gets a key that no known object has.
func Controller(obj metav1.Object) Key {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil {
		return Key{}
	}
	key := Key{Kind: ref.Kind, Namespace: cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault), Name: ref.Name}
	if k := KindNamed(ref.Kind); k != nil {
		if group, _, qualified := strings.Cut(ref.APIVersion, "/"); qualified && group != k.Group {
			key.Kind += "." + group
		}
	}
	return key
}

// SameTemplate reports whether two templates are equal but for pod-template-hash.
func SameTemplate(a, b *corev1.PodTemplateSpec) bool {
	unhashed := func(t corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
		t.Labels = maps.Clone(t.Labels)
		delete(t.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		return &t
	}
	return equality.Semantic.DeepEqual(unhashed(*a), unhashed(*b))
}
