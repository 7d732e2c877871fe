package patch

import (
	"maps"
	"reflect"
	"slices"
)

// ThreeWay returns the strategic merge patch that kubectl apply sends for an object of the Go type t:
// it sets what is wanted, removes what was applied last time and is no longer wanted, and leaves
// the rest of the live object alone. The patch is empty if there is nothing to do.
func ThreeWay(applied, wanted, live Object, t reflect.Type) Object {
	return diffObject(applied, wanted, live, field{typ: t})
}

func diffObject(applied, wanted, live Object, f field) Object {
	patch := Object{}
	for key := range applied {
		if _, ok := wanted[key]; !ok {
			patch[key] = nil
		}
	}
	for key, value := range wanted {
		child := f.child(key)
		object, isObject := value.(Object)
		liveObject, liveIsObject := live[key].(Object)
		list, isList := value.([]any)
		liveList, liveIsList := live[key].([]any)
		switch {
		case isObject && liveIsObject && !child.has("replace"):
			appliedObject, _ := applied[key].(Object)
			if inner := diffObject(appliedObject, object, liveObject, child); len(inner) > 0 {
				patch[key] = inner
			}
		case isList && liveIsList && child.has("merge"):
			appliedList, _ := applied[key].([]any)
			diffList(patch, key, appliedList, list, liveList, child)
		case value == nil || child.has("replace") || !reflect.DeepEqual(value, live[key]):
			patch[key] = value
		}
	}
	if f.has("retainKeys") {
		var kept []any
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if wanted[key] != nil {
				kept = append(kept, key)
			}
		}
		extra := slices.ContainsFunc(slices.Collect(maps.Keys(live)), func(key string) bool { return wanted[key] == nil })
		// Fields that the server filled in are dropped only along with a change that the user made.
		if len(kept) > 0 && (len(patch) > 0 || extra && !reflect.DeepEqual(applied, wanted)) {
			patch[retainKeys] = kept
		}
	}
	return patch
}

// diffList adds to patch the entries for the merged list called key.
func diffList(patch Object, key string, applied, wanted, live []any, f field) {
	appliedAt, wantedAt, liveAt := f.positions(applied), f.positions(wanted), f.positions(live)
	if f.mergeKey != "" && (len(wantedAt) < len(wanted) || len(liveAt) < len(live)) && !slices.ContainsFunc(wanted, f.lacksIdentity) {
		// The key does not tell the elements apart, as with one port for TCP and UDP.
		if !reflect.DeepEqual(applied, wanted) {
			patch[key] = append([]any{Object{directive: "replace"}}, wanted...)
		}
		return
	}
	reference := func(id any) any {
		if f.mergeKey == "" {
			return id
		}
		return Object{f.mergeKey: id}
	}
	var changes, dropped, order []any
	reordered := len(wanted) != len(live)
	for i, element := range wanted {
		id, ok := f.identity(element)
		at, exists := liveAt[id]
		order, reordered = append(order, reference(id)), reordered || at != i
		if !ok || !exists {
			changes = append(changes, element)
		} else if f.mergeKey != "" {
			var before Object
			if j, ok := appliedAt[id]; ok {
				before = applied[j].(Object)
			}
			if inner := diffObject(before, element.(Object), live[at].(Object), f); len(inner) > 0 {
				inner[f.mergeKey] = id
				changes = append(changes, inner)
			}
		}
	}
	for _, element := range applied {
		id, ok := f.identity(element)
		switch _, stays := wantedAt[id]; {
		case !ok || stays:
		case f.mergeKey == "":
			dropped = append(dropped, id)
		default:
			changes = append(changes, Object{f.mergeKey: id, directive: "delete"})
		}
	}
	if changes != nil {
		patch[key] = changes
	}
	if dropped != nil {
		patch[deleteFromPrefix+key] = dropped
	}
	if order != nil && (changes != nil || dropped != nil || reordered) {
		patch[orderPrefix+key] = order
	}
}
