package kube

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// IsNil reports whether obj is nil, or a nil pointer.
func IsNil(obj runtime.Object) bool {
	v := reflect.ValueOf(obj)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// Unwrap appends what obj stands for, in the forms in which clients hand objects out: the items of a
// list, and an unstructured object of a known kind as its Go type. Any other is appended as it is.
func Unwrap(objects []runtime.Object, obj runtime.Object) ([]runtime.Object, error) {
	if KindOf(obj) != nil || IsNil(obj) {
		return append(objects, obj), nil
	}
	if meta.IsListType(obj) {
		items, err := Items(obj)
		for i := 0; i < len(items) && err == nil; i++ {
			if objects, err = Unwrap(objects, items[i]); err != nil {
				err = fmt.Errorf("item %d: %w", i, err)
			}
		}
		return objects, err
	}
	switch o := obj.(type) {
	case *runtime.Unknown, *metav1.PartialObjectMetadata:
		return objects, fmt.Errorf("is a %T: convert it to its API type first", obj)
	case *unstructured.Unstructured:
		kind := KindNamed(o.GetKind())
		switch gvk := o.GroupVersionKind(); {
		case gvk.Kind == "" || gvk.Version == "":
			return objects, errors.New("has no apiVersion or no kind: set them, or convert it to its API type first")
		case kind == nil || gvk.Group != kind.Group && strings.Contains(gvk.Group, "."):
		case gvk != kind.GVK():
			return objects, fmt.Errorf("%s is not served as %q; write %s", kind.Name, o.GetAPIVersion(), kind.APIVersion())
		default:
			obj = kind.New()
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, obj); err != nil {
				return objects, fmt.Errorf("%v: %w", kind.Key(o.GetNamespace(), o.GetName()), err)
			}
		}
	}
	return append(objects, obj), nil
}

// Items returns those of a list, or an error for any other object.
func Items(list runtime.Object) ([]runtime.Object, error) {
	if u, ok := list.(*unstructured.Unstructured); ok && u.IsList() {
		items, err := u.ToList()
		if err != nil {
			return nil, err
		}
		list = items
	}
	return meta.ExtractList(list)
}

// IsOwn reports whether obj is of a user's own kind: it has metadata, and is none of Kubernetes' own.
func IsOwn(obj runtime.Object) bool {
	if _, ok := obj.(Object); !ok || KindOf(obj) != nil || IsNil(obj) {
		return false
	}
	if u, ok := obj.(*unstructured.Unstructured); ok {
		group := u.GroupVersionKind().Group
		return !u.IsList() && strings.Contains(group, ".") && group != "admissionregistration.k8s.io" && group != "apiextensions.k8s.io"
	}
	return !strings.HasPrefix(goType(obj).PkgPath(), "k8s.io/api/")
}

func goType(obj runtime.Object) reflect.Type { return reflect.Indirect(reflect.ValueOf(obj)).Type() }

// OwnKind returns the kind of an object for which [IsOwn] holds. Clients leave that of a typed one empty, and its Go type then names it.
func OwnKind(obj runtime.Object) schema.GroupVersionKind {
	gvk := obj.GetObjectKind().GroupVersionKind()
	if gvk.Kind == "" {
		gvk.Kind = goType(obj).Name()
	}
	return gvk
}

// AnyKey is [KeyOf] for a user's own kinds too. As in [Controller], one that is named like a known kind has its group appended.
func AnyKey(obj runtime.Object) Key {
	if !IsOwn(obj) {
		return KeyOf(obj)
	}
	gvk, meta := OwnKind(obj), obj.(Object)
	if KindNamed(gvk.Kind) != nil {
		gvk.Kind += "." + gvk.Group
	}
	return KeyFor(gvk.Kind, meta.GetNamespace(), meta.GetName())
}

// KeyFor returns the key of an object of any kind. Nothing tells the scope of a user's own, so those are all taken to be in a namespace.
func KeyFor(kind, namespace, name string) Key {
	if k := KindNamed(kind); k != nil {
		return k.Key(namespace, name)
	}
	return (&Kind{Name: kind, Namespaced: true}).Key(namespace, name)
}

// AsExported returns an object of a known kind, or a shallow copy of it, for which [Exported] holds.
func AsExported(obj Object) Object {
	if !Exported(obj) {
		obj = ShallowCopy(obj)
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{ExportedAnnotation: "true"}))
	}
	return obj
}
