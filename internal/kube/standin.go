package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// StandsForAnnotation marks a workload or budget that podfit has made in place of what an operator would.
// Its value names the operator's resource, as in "RayCluster default/ray".
const StandsForAnnotation = "podfit/stands-for"

// Known returns the key by which a person knows obj: its own, or that of the resource for which it stands in.
func Known(obj runtime.Object) Key {
	key := KeyOf(obj)
	if key == (Key{}) {
		return key
	}
	if resource, standsIn := StandsFor(obj.(Object)); standsIn {
		return resource
	}
	return key
}

// StandsFor returns the key of the operator's resource for which obj, which may be nil, is a stand-in.
func StandsFor(obj metav1.Object) (Key, bool) {
	if obj == nil {
		return Key{}, false
	}
	kind, name, _ := strings.Cut(obj.GetAnnotations()[StandsForAnnotation], " ")
	namespace, name, ok := strings.Cut(name, "/")
	return Key{Kind: kind, Namespace: namespace, Name: name}, ok
}
