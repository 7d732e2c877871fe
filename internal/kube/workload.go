package kube

import (
	"cmp"
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// workload completes the definition of a kind that makes pods.
func (k *Kind) workload(templatePath string, manager *Kind, distinctPods bool) *Kind {
	k.TemplatePath, k.Manager, k.DistinctPods = templatePath, manager, distinctPods
	k.template, k.replicas = k.field(templatePath), k.field("spec.replicas")
	return k
}

// field returns the index of the Go field at a path such as "spec.replicas", or nil.
func (k *Kind) field(path string) (index []int) {
	t := k.Type()
	for name := range strings.SplitSeq(path, ".") {
		f, ok := t.FieldByName(strings.ToUpper(name[:1]) + name[1:])
		if !ok {
			return nil
		}
		index, t = append(index, f.Index...), f.Type
	}
	return index
}

// address returns a pointer to one of the fields that the table locates, or nil if obj lacks it.
func address(obj runtime.Object, field func(*Kind) []int) any {
	if k := KindOf(obj); k != nil && field(k) != nil {
		return reflect.ValueOf(obj).Elem().FieldByIndex(field(k)).Addr().Interface()
	}
	return nil
}

// Template returns a workload's pod template and its field path, or nil for any other object.
func Template(obj runtime.Object) (*corev1.PodTemplateSpec, string) {
	switch template := address(obj, func(k *Kind) []int { return k.template }).(type) {
	case *corev1.PodTemplateSpec:
		return template, KindOf(obj).TemplatePath
	case **corev1.PodTemplateSpec:
		return *template, KindOf(obj).TemplatePath
	}
	return nil, ""
}

// Replicas returns the address of a scalable workload's spec.replicas, or nil for any other object.
func Replicas(obj runtime.Object) **int32 {
	switch o := obj.(type) { // what a simulation asks about most
	case *corev1.Pod:
		return nil
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas
	}
	replicas, _ := address(obj, func(k *Kind) []int { return k.replicas }).(**int32)
	return replicas
}

// SelectorField returns the address of an object's spec.selector as it is written, or nil if its kind has none.
func SelectorField(obj runtime.Object) any {
	return address(obj, func(k *Kind) []int { return k.selector })
}

// LabelSelector returns an object's spec.selector, or nil if that is absent.
func LabelSelector(obj runtime.Object) *metav1.LabelSelector {
	switch selector := SelectorField(obj).(type) {
	case **metav1.LabelSelector:
		return *selector
	case *map[string]string:
		if len(*selector) > 0 {
			return &metav1.LabelSelector{MatchLabels: *selector}
		}
	}
	return nil
}

// Selector returns what an object's spec.selector selects. An absent or invalid selector selects nothing.
func Selector(obj runtime.Object) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(LabelSelector(obj))
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Manager returns the kind that makes objects like the one with this key, or nil.
func (k Key) Manager() *Kind {
	if kind := KindNamed(k.Kind); kind != nil {
		return kind.Manager
	}
	return nil
}

// Alike reports whether the key is that of a controller whose pods are interchangeable.
func (k Key) Alike() bool {
	kind := KindNamed(k.Kind)
	return k != Key{} && (kind == nil || !kind.DistinctPods)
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
	return Equal(unhashed(*a), unhashed(*b))
}

// Equal is the API machinery's equality, in which 1 and 1000m are the same. Values that are written alike are spared its cost.
func Equal(a, b any) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }
