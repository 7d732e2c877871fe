package patch

import (
	"reflect"
	"slices"
	"strings"
)

// A field is what the API types say about one place in an object. The zero field is a place they do not know.
type field struct {
	typ      reflect.Type // of the value, or of a list's elements
	strategy string       // the patchStrategy tag
	mergeKey string
}

func (f field) has(strategy string) bool { return strings.Contains(f.strategy, strategy) }

// child returns the field that JSON calls name.
func (f field) child(name string) field {
	t := f.typ
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t != nil && t.Kind() == reflect.Map {
		return field{typ: t.Elem()}
	}
	if t == nil || t.Kind() != reflect.Struct {
		return field{}
	}
	for member := range t.Fields() {
		tag, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if tag == "" && member.Anonymous {
			if found := (field{typ: member.Type}).child(name); found.typ != nil {
				return found
			}
		} else if tag == name {
			return field{member.Type, member.Tag.Get("patchStrategy"), member.Tag.Get("patchMergeKey")}
		}
	}
	return field{}
}

// identity returns what tells an element of a merged list from the others.
func (f field) identity(element any) (id any, ok bool) {
	id, ok = element, true
	if f.mergeKey != "" {
		object, _ := element.(Object)
		id, ok = object[f.mergeKey]
	}
	switch id.(type) {
	case Object, []any: // cannot be compared
		return nil, false
	}
	return id, ok
}

func (f field) lacksIdentity(element any) bool {
	_, ok := f.identity(element)
	return !ok
}

// positions maps each identity in list to its first index.
func (f field) positions(list []any) map[any]int {
	positions := map[any]int{}
	for i, element := range slices.Backward(list) {
		if id, ok := f.identity(element); ok {
			positions[id] = i
		}
	}
	return positions
}
