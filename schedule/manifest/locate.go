package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// A place is where a field stands. Paths are kept as hashes, so that an object
// costs 16 bytes a field and holds on to none of its text.
type place struct {
	path         pathHash
	line, column int32
}

// A pathHash is the FNV-1a hash of a path's steps, each followed by a dot.
type pathHash uint64

const rootPath pathHash = 14695981039346656037

func (h pathHash) child(step []byte) pathHash {
	const prime = 1099511628211
	for _, c := range step {
		h = (h ^ pathHash(c)) * prime
	}
	return (h ^ '.') * prime
}

// Locate returns the position of the field at path, written as the API server
// writes it: "spec.containers[0].resources.requests[cpu]". For a field that the
// input does not have, it returns that of the nearest enclosing one, and at last the object's.
func (o Object) Locate(path string) Position {
	at, hash := o.Position, rootPath
	// A dot inside a key hashes as a step does, so keys need no parsing.
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		child := hash.child([]byte(step))
		if step == "exactly" && !slices.ContainsFunc(o.fields, func(p place) bool { return p.path == child }) {
			continue // an older version of a device claim has that part in the request itself
		}
		hash = child
		for _, p := range slices.Backward(o.fields) { // of repeated fields, the last counts
			if p.path == hash {
				at.Line, at.Column = int(p.line), int(p.column)
				break
			}
		}
	}
	return at
}

// appendPlaces appends the places of all that lies below value v, whose path is given.
func (t *tree) appendPlaces(places []place, v int32, path pathHash) []place {
	add := func(step []byte, mark, value int32) {
		child := path.child(step)
		places = append(places, place{child, t.tokens[mark].line, t.tokens[mark].column})
		places = t.appendPlaces(places, value, child)
	}
	switch t.tokens[v].shape {
	case mapping:
		for key, value := range t.entries(v) {
			add(t.bytes(key), key, value)
		}
	case sequence:
		var digits [20]byte
		for i, item := range t.items(v) {
			add(strconv.AppendInt(digits[:0], int64(i), 10), item, item)
		}
	}
	return places
}
