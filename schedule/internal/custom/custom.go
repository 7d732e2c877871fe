// Package custom reads what a chart holds beside the kinds that have Go types here: custom
// resources, autoscalers and admission policies, which stay decoded JSON, and the marks of hooks.
package custom

import (
	"cmp"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
)

// The groups of Kubernetes' own that are read here.
const (
	AdmissionGroup   = "admissionregistration.k8s.io"
	autoscalingGroup = "autoscaling"
)

// Definition is the kind that says what another kind serves.
var Definition = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// MayBear reports whether a kind without a Go type may make pods, scale them or refuse them.
func MayBear(kind schema.GroupKind) bool {
	return kind.Group == AdmissionGroup || kind.Group == autoscalingGroup || kind == Definition ||
		strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
}

// An Object is one of the input.
type Object struct {
	*unstructured.Unstructured
	Field
	// Index is its position in the input.
	Index int
	Kind  schema.GroupKind
}

// Key identifies the object among those of its group.
func (o Object) Key() kube.Key {
	key := kube.Key{Kind: o.Kind.Kind, Name: o.GetName()}
	if !o.clusterWide() {
		key.Namespace = cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
	}
	return key
}

func (o Object) clusterWide() bool {
	return o.Kind.Group == AdmissionGroup || o.Kind == Definition || strings.HasSuffix(o.Kind.Group, ".gatekeeper.sh") ||
		strings.HasSuffix(o.Kind.Group, "kyverno.io") && o.Kind.Kind != "Policy" && !strings.HasPrefix(o.Kind.Kind, "Namespaced")
}

// Written reports whether it comes from a person rather than from a cluster.
func (o Object) Written() bool { return !kube.Exported(o.Unstructured) }

// All yields those of the objects that are decoded JSON, each with the exported namesake that it replaces, or nil.
// One that a later namesake replaces is left out.
func All(objects []runtime.Object) iter.Seq2[Object, *Object] {
	type id struct {
		group string
		kube.Key
	}
	var all []Object
	last, exported := map[id]int{}, map[id]*Object{}
	for i, obj := range objects {
		u, ok := obj.(*unstructured.Unstructured)
		if !ok || u == nil {
			continue
		}
		o := Object{Unstructured: u, Field: Field{Value: u.Object}, Index: i, Kind: u.GroupVersionKind().GroupKind()}
		all, last[id{o.Kind.Group, o.Key()}] = append(all, o), i
		if !o.Written() {
			exported[id{o.Kind.Group, o.Key()}] = &o
		}
	}
	return func(yield func(Object, *Object) bool) {
		for _, o := range all {
			self := id{o.Kind.Group, o.Key()}
			var previous *Object
			if o.Written() {
				previous = exported[self]
			}
			if (last[self] == o.Index || o.GetName() == "") && !yield(o, previous) {
				return
			}
		}
	}
}

// ControllerKind returns the kind of what controls obj, if that is none of the known kinds.
func ControllerKind(obj metav1.Object) (schema.GroupKind, bool) {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil || kube.KindNamed(kube.Controller(obj).Kind) != nil {
		return schema.GroupKind{}, false
	}
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), true
}
