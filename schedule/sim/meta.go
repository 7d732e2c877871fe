package sim

import (
	"maps"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
)

// hasGeneration reports whether the API server counts the changes to this kind's spec.
func hasGeneration(obj kube.Object) bool {
	kind := kube.KindOf(obj)
	return kind.TemplatePath != "" || kind == kube.Pod || kind == kube.PodDisruptionBudget
}

func firstGeneration(obj kube.Object) int64 {
	return int64(count(hasGeneration(obj) || kube.KindOf(obj) == kube.PriorityClass))
}

// isNewGeneration takes objects that have a generation.
func isNewGeneration(old, obj kube.Object) bool {
	spec := func(o kube.Object) any { return reflect.ValueOf(o).Elem().FieldByName("Spec").Interface() }
	if _, ok := obj.(*appsv1.Deployment); ok && !maps.Equal(old.GetAnnotations(), obj.GetAnnotations()) {
		return true // they are copied to its ReplicaSet
	}
	return !equality.Semantic.DeepEqual(spec(old), spec(obj))
}

// with returns a copy of m, which may be nil, with one entry set.
func with(m map[string]string, key, value string) map[string]string {
	return labels.Merge(m, labels.Set{key: value})
}

func count(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
