// Package patch implements Kubernetes' strategic merge patch and kubectl's three-way
// apply, driven by the patch tags of the API types. apimachinery's own would add
// 1.8 MB to the WebAssembly build.
package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// An Object is a decoded JSON object. No function here changes one that it is given.
type Object = map[string]any

const (
	directive        = "$patch"
	retainKeys       = "$retainKeys"
	orderPrefix      = "$setElementOrder/"
	deleteFromPrefix = "$deleteFromPrimitiveList/"
)

// Strategic applies a strategic merge patch to an object of the Go type t.
func Strategic(doc, patch Object, t reflect.Type) (Object, error) {
	return mergeObject(doc, patch, field{typ: t})
}

func mergeObject(doc, patch Object, f field) (Object, error) {
	out := Object{}
	switch how := patch[directive]; how {
	case nil:
		maps.Copy(out, doc)
	case "replace":
	case "delete":
		return out, nil
	default:
		return nil, fmt.Errorf("unknown patch type: %v in map: %v", how, patch)
	}
	if kept, ok := patch[retainKeys].([]any); ok {
		maps.DeleteFunc(out, func(key string, _ any) bool { return !slices.Contains(kept, any(key)) })
	}
	for _, key := range slices.Sorted(maps.Keys(patch)) { // "$…" sorts before the list that it bears on
		var err error
		switch value := patch[key]; {
		case key == directive || key == retainKeys:
		case strings.HasPrefix(key, deleteFromPrefix):
			name := key[len(deleteFromPrefix):]
			unwanted, _ := value.([]any)
			if list, ok := out[name].([]any); ok {
				out[name] = without(list, field{}, field{}.positions(unwanted))
			}
		case strings.HasPrefix(key, orderPrefix):
			name := key[len(orderPrefix):]
			order, _ := value.([]any)
			if list, ok := out[name].([]any); ok && patch[name] == nil {
				out[name] = arrange(list, list, order, f.child(name))
			}
		case value == nil:
			delete(out, key)
		default:
			order, _ := patch[orderPrefix+key].([]any)
			out[key], err = mergeValue(out[key], value, order, f.child(key))
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func mergeValue(old, patch any, order []any, f field) (any, error) {
	switch patch := patch.(type) {
	case Object:
		doc, _ := old.(Object)
		if f.has("replace") {
			doc = nil
		}
		return mergeObject(doc, patch, f)
	case []any:
		if list, _ := old.([]any); f.has("merge") {
			return mergeList(list, patch, order, f)
		}
	}
	return patch, nil
}

func mergeList(list, patch, order []any, f field) ([]any, error) {
	var changes []any
	replaced := false
	for _, element := range patch {
		object, _ := element.(Object)
		how := object[directive]
		if how == "replace" {
			replaced = true
			continue
		}
		id, ok := f.identity(element)
		switch {
		case !ok && object == nil:
			return nil, errors.New("list element types are not identical")
		case !ok:
			return nil, fmt.Errorf("map: %v does not contain declared merge key: %s", element, f.mergeKey)
		case how == "delete":
			list = without(list, f, map[any]int{id: 0})
		default:
			changes = append(changes, element)
		}
	}
	if replaced {
		return append([]any{}, changes...), nil
	}
	merged, at := slices.Clone(list), f.positions(list)
	for _, change := range changes {
		id, _ := f.identity(change)
		if _, exists := at[id]; !exists {
			at[id], merged = len(merged), append(merged, nil)
		}
		var err error
		if merged[at[id]], err = mergeValue(merged[at[id]], change, nil, field{typ: f.typ}); err != nil {
			return nil, err
		}
	}
	if order == nil {
		order = changes
	}
	return arrange(merged, list, order, f), nil
}

func without(list []any, f field, unwanted map[any]int) []any {
	return slices.DeleteFunc(slices.Clone(list), func(element any) bool {
		id, ok := f.identity(element)
		_, found := unwanted[id]
		return ok && found
	})
}

// arrange puts the elements that order names in that order. Each of the others stays
// before the named ones that it preceded in old, but after any that are new.
func arrange(merged, old, order []any, f field) []any {
	wanted, before := f.positions(order), f.positions(old)
	position := func(positions map[any]int, element any) int {
		id, _ := f.identity(element)
		if i, ok := positions[id]; ok {
			return i
		}
		return -1
	}
	others := without(merged, f, wanted)
	named := slices.DeleteFunc(slices.Clone(merged), func(element any) bool { return position(wanted, element) < 0 })
	slices.SortStableFunc(named, func(a, b any) int { return cmp.Compare(position(wanted, a), position(wanted, b)) })
	out := []any{}
	for len(others) > 0 && len(named) > 0 {
		if position(before, others[0]) < position(before, named[0]) {
			out, others = append(out, others[0]), others[1:]
		} else {
			out, named = append(out, named[0]), named[1:]
		}
	}
	return append(append(out, others...), named...)
}
