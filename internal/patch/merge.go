package patch

import "maps"

// Merge applies a JSON merge patch (RFC 7386).
func Merge(doc, patch Object) Object {
	out := Object{}
	maps.Copy(out, doc)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(out, key)
		case Object:
			inner, _ := out[key].(Object)
			out[key] = Merge(inner, value)
		default:
			out[key] = value
		}
	}
	return out
}
