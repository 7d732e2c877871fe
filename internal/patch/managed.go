package patch

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Fields is a set of fields, as an entry of metadata.managedFields has it: a tree whose keys are "f:NAME" for a
// field, "k:KEYS" or "v:VALUE" for an element of a list, and "." for what holds them.
type Fields = map[string]any

// ServerSide returns what server-side apply makes of an object of the Go type t. The applier has set
// the fields in own, and other managers theirs.
func ServerSide(live, wanted Object, own Fields, others []Fields, t reflect.Type) (Object, error) {
	live = release(live, wanted, own, others).(Object)
	changes := ThreeWay(nil, wanted, live, t)
	dropRetainKeys(changes) // unlike kubectl, the API server leaves the rest of a union in place
	return Strategic(live, changes, t)
}

func dropRetainKeys(patch any) {
	switch patch := patch.(type) {
	case Object:
		delete(patch, retainKeys)
		for _, inner := range patch {
			dropRetainKeys(inner)
		}
	case []any:
		for _, inner := range patch {
			dropRetainKeys(inner)
		}
	}
}

// release returns live without the fields that the applier set, unless it still wants them or another has set them too.
func release(live, wanted any, own Fields, others []Fields) any {
	for _, key := range slices.Sorted(maps.Keys(own)) {
		value, exists := member(live, key)
		if !exists {
			continue
		}
		var sharers []Fields
		for _, other := range others {
			if theirs, ok := other[key].(Fields); ok {
				sharers = append(sharers, theirs)
			}
		}
		inner, _ := own[key].(Fields)
		next, stays := member(wanted, key)
		isElement := !strings.HasPrefix(key, "f:")
		switch {
		case !stays && len(sharers) == 0, !stays && isElement && !slices.ContainsFunc(sharers, hasWhole):
			live = withMember(live, key, nil)
		case len(inner) > 0:
			live = withMember(live, key, release(value, next, inner, sharers))
		case stays && !isElement && !slices.ContainsFunc(sharers, hasParts):
			live = withMember(live, key, next) // it is set as a whole
		}
	}
	return live
}

func hasParts(f Fields) bool { return len(f) > 0 }

func hasWhole(f Fields) bool { return len(f) == 0 || f["."] != nil }

// Overlap counts the members of a set that an object has.
func Overlap(obj any, set Fields) (n int) {
	for key, inner := range set {
		if value, ok := member(obj, key); ok {
			if inner, _ := inner.(Fields); len(inner) > 0 {
				n += Overlap(value, inner)
			} else {
				n++
			}
		}
	}
	return n
}

// member returns the field or element of v that a key of a set names.
func member(v any, key string) (any, bool) {
	if name, ok := strings.CutPrefix(key, "f:"); ok {
		object, _ := v.(Object)
		return object[name], object[name] != nil
	}
	list, _ := v.([]any)
	if i := indexOf(list, key); i >= 0 {
		return list[i], true
	}
	return nil, false
}

// withMember returns a copy of v with another value for a member that it has, or without it for nil.
func withMember(v any, key string, value any) any {
	if object, ok := v.(Object); ok {
		object = maps.Clone(object)
		if object[key[2:]] = value; value == nil {
			delete(object, key[2:])
		}
		return object
	}
	list := slices.Clone(v.([]any))
	i := indexOf(list, key)
	if list[i] = value; value == nil {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func indexOf(list []any, key string) int {
	var id any
	if _, text, ok := strings.Cut(key, ":"); !ok || utiljson.Unmarshal([]byte(text), &id) != nil {
		return -1
	}
	keys, keyed := id.(Object)
	return slices.IndexFunc(list, func(element any) bool {
		object, isObject := element.(Object)
		if !keyed || !isObject {
			return reflect.DeepEqual(element, id)
		}
		for name, want := range keys {
			// A manifest may leave part of a key, such as a port's protocol, to its default.
			if have, set := object[name]; set && !reflect.DeepEqual(have, want) {
				return false
			}
		}
		return true
	})
}
