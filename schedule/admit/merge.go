package admit

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/patch"
)

// merged returns what kubectl apply makes of an exported object and a manifest, with the manifest's status, and
// whether the former records what its last apply set. It is nil if the two cannot be merged.
func merged(old, obj kube.Object) (_ kube.Object, recorded bool) {
	kind := kube.KindOf(obj)
	live, wanted := content(old), content(obj)
	var result, last patch.Object
	var err error
	if own, others := appliers(old, wanted); own != nil {
		result, err = patch.ServerSide(live, wanted, own, others, kind.Type())
		recorded = true
	} else {
		if recorded = utiljson.Unmarshal([]byte(old.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil && last != nil; recorded {
			last = settable(last)
		}
		result, err = patch.Strategic(live, patch.ThreeWay(last, wanted, live, kind.Type()), kind.Type())
	}
	text, _ := json.Marshal(result) // it was decoded from JSON
	next := kind.New()
	if err != nil || utiljson.Unmarshal(text, next) != nil {
		return nil, false
	}
	next.SetNamespace(obj.GetNamespace())
	next.SetUID(obj.GetUID())
	delete(next.GetAnnotations(), kube.ExportedAnnotation)
	delete(next.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	if status := statusOf(next); status.IsValid() {
		status.Set(statusOf(obj))
	}
	return next, recorded
}

// content returns the part of an object that a manifest can set.
func content(obj kube.Object) (decoded patch.Object) {
	text, _ := json.Marshal(obj) // API types always encode
	_ = utiljson.Unmarshal(text, &decoded)
	return settable(decoded)
}

func settable(obj patch.Object) patch.Object {
	dropUnset(obj)
	all, _ := obj["metadata"].(patch.Object)
	meta := patch.Object{"annotations": patch.Object{}} // kubectl always sends one of its own
	for _, name := range []string{"name", "labels", "annotations", "ownerReferences", "finalizers"} {
		if value, set := all[name]; set {
			meta[name] = value
		}
	}
	obj["metadata"] = meta
	delete(obj, "status")
	return obj
}

// dropUnset removes what a decoded manifest cannot tell from an absent field.
func dropUnset(v any) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			dropUnset(element)
		}
	case patch.Object:
		for name, value := range v {
			dropUnset(value)
			if object, ok := value.(patch.Object); value == nil || ok && len(object) == 0 && slices.Contains([]string{"labels", "annotations", "nodeSelector"}, name) {
				delete(v, name)
			}
		}
	}
}

// appliers returns the fields of the manager that applied an object server-side, or nil, and those of the
// other managers. A manifest does not name its manager: it is the one that has most in common with it.
func appliers(obj kube.Object, wanted patch.Object) (own patch.Fields, others []patch.Fields) {
	best, most := -1, 0
	for _, manager := range obj.GetManagedFields() {
		var fields patch.Fields
		if manager.FieldsV1 == nil || utiljson.Unmarshal(manager.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if n := patch.Overlap(wanted, fields); n > most && manager.Operation == metav1.ManagedFieldsOperationApply && manager.Subresource == "" {
			best, most = len(others), n
		}
		others = append(others, fields)
	}
	if best < 0 {
		return nil, nil
	}
	own = others[best]
	return own, slices.Delete(others, best, best+1)
}
