package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

// warnUnknown warns of the field that the path ends in, and says where or how it was likely meant.
func (d *decoder) warnUnknown(key, value int32) {
	name := string(d.bytes(key))
	if len(d.path) == 1 && (strings.HasPrefix(name, "x-") || strings.HasPrefix(name, ".")) {
		return // top-level fields so named exist to be aliased
	}
	message := "unknown field, ignored"
	if hint := d.fieldHint(name); hint != "" {
		message += "; " + hint
	} else if d.tokens[value].shape == null && strings.ContainsAny(name, ":=") {
		message += `; a key and its value are separated by ": "`
	}
	d.warn(key, message)
}

func (d *decoder) fieldHint(name string) string {
	last := len(d.path) - 1
	owner := d.path[last].owner
	if i := slices.IndexFunc(owner.names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return fmt.Sprintf("did you mean %q?", owner.names[i])
	}
	// The right name in the wrong place is a slip of indentation: try the enclosing
	// levels from the inside out, then the levels below, then those below the enclosing ones.
	for i := last - 1; i >= 0; i-- {
		if outer := d.path[i].owner; outer != nil && outer.fields[name] != nil {
			return belongs(pathString(d.path[:i]), "")
		}
	}
	if below := owner.pathTo(name); below != "" {
		return belongs(pathString(d.path[:last]), below)
	}
	if nearest := words.Nearest(name, owner.names...); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	for i := last - 1; i >= 0; i-- {
		if outer := d.path[i].owner; outer != nil {
			if below := outer.pathTo(name); below != "" {
				return belongs(pathString(d.path[:i]), below)
			}
		}
	}
	return ""
}

func belongs(path, below string) string {
	if path = strings.Trim(path+below, "."); path == "" {
		return "it belongs at the top level"
	}
	return "it belongs under " + path
}

// pathTo returns the shortest path from p to a struct that has the named field, or "" if none is near.
func (p *plan) pathTo(name string) string {
	const deepest = 4 // from a CronJob's spec to its pod's
	type route struct {
		to   *plan
		path string
	}
	level := []route{{to: p}}
	for range deepest {
		var next []route
		for _, r := range level {
			for _, field := range r.to.names {
				f := r.to.fields[field]
				inner := route{f.contents(), r.path + "." + field}
				if field == "status" || field == "initContainers" || inner.to.fields == nil {
					continue // no one means the status, and containers come first
				}
				if shapeOf[f.goType.Kind()] == sequence {
					inner.path += "[]"
				}
				if inner.to.fields[name] != nil {
					return inner.path
				}
				next = append(next, inner)
			}
		}
		level = next
	}
	return ""
}

// mismatch explains why v cannot be a value of the wanted shape.
func (d *decoder) mismatch(v int32, want shape) string {
	got, spelling := d.tokens[v].shape, d.excerpt(v)
	switch {
	case want == text && (got == boolean || got == number):
		return fmt.Sprintf("expected a string, but %s without quotes is %s; write %q", spelling, got, spelling)
	case got == text && (want == boolean || want == number) && plainShape(d.bytes(v)) == want:
		return fmt.Sprintf("expected %s, but %s in quotes is a string; write %s", want, spelling, d.bytes(v))
	case want == sequence && got == mapping:
		return `expected a list, found a mapping; start each item with "- "`
	case want == mapping && got == sequence:
		return `expected a mapping, found a list; write its keys without "- "`
	case want == mapping && got == text:
		return fmt.Sprintf(`expected a mapping, found %s; write it as "key: value", with a space after the colon`, spelling)
	}
	return fmt.Sprintf("expected %s, found %s", want, spelling)
}

// excerpt shows v in a message.
func (d *decoder) excerpt(v int32) string {
	switch s := d.tokens[v].shape; s {
	case text:
		return strconv.Quote(shorten(d.bytes(v)))
	case number, boolean:
		return shorten(d.bytes(v))
	default:
		return s.String()
	}
}

func shorten(s []byte) string {
	const longest = 80
	if len(s) > longest {
		return strings.ToValidUTF8(string(s[:longest]), "") + "..."
	}
	return string(s)
}
