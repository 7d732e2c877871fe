package manifest

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/schedule/internal/custom"
)

// keepCustom makes an object that has no Go type one of the results.
func (w *worker) keepCustom(v int32, gvk schema.GroupVersionKind) {
	omit := unread{"metadata": {"managedFields": nil}}
	if gvk.GroupKind() == custom.Definition {
		omit["status"] = nil
		omit["spec"] = unread{"versions": {"schema": nil}} // nearly all of its text
	}
	value := &unstructured.Unstructured{Object: w.plain(v, omit).(map[string]any)}
	value.SetGroupVersionKind(gvk) // a list may have implied it
	if value.GetNamespace() == "" && w.Namespace != "" {
		value.SetNamespace(w.Namespace)
	}
	object := Object{Value: value, Position: w.position(v)}
	if !w.exported && gvk.GroupKind() != custom.Definition {
		w.places = w.appendPlaces(w.places[:0], v, rootPath)
		object.fields = slices.Clone(w.places)
	}
	w.objects = append(w.objects, object)
}

// unread names the fields of a mapping that are left out, with nil, and those of which parts are.
type unread map[string]unread

// plain returns v as decoded JSON.
func (w *worker) plain(v int32, omit unread) any {
	switch w.tokens[v].shape {
	case boolean:
		return canonicalBool(w.bytes(v)) == "true"
	case number:
		spelling := canonicalNumber(string(w.bytes(v)))
		if n, err := strconv.ParseInt(spelling, 10, 64); err == nil {
			return n
		} else if f, err := strconv.ParseFloat(spelling, 64); err == nil {
			return f
		}
		return string(w.bytes(v)) // it is out of range
	case text:
		return w.intern(w.bytes(v))
	case sequence:
		list := []any{}
		for _, item := range w.items(v) {
			list = append(list, w.plain(item, omit))
		}
		return list
	case mapping:
		fields := map[string]any{}
		for key, value := range w.entries(v) {
			name := w.intern(w.bytes(key))
			if parts, named := omit[name]; !named || parts != nil {
				fields[name] = w.plain(value, parts)
			}
		}
		return fields
	}
	return nil
}
