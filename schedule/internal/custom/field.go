package custom

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Field is a part of decoded JSON, and the path that leads to it. A field that is absent, or
// of another type than is asked for, reads as that type's zero.
type Field struct {
	Value any
	Path  string
}

// Steps splits a path such as "spec.groups[0].labels[example.com/tier]".
func Steps(path string) (steps []string) {
	for path != "" {
		var step string
		if inside, bracketed := strings.CutPrefix(path, "["); bracketed {
			step, path, _ = strings.Cut(inside, "]")
		} else if end := strings.IndexAny(path, ".["); end >= 0 {
			step, path = path[:end], path[end:]
		} else {
			step, path = path, ""
		}
		steps, path = append(steps, step), strings.TrimPrefix(path, ".")
	}
	return steps
}

// At returns the field at a path below f.
func (f Field) At(path string) Field {
	value := f.Value
	for _, step := range Steps(path) {
		list, isList := value.([]any)
		if i, err := strconv.Atoi(step); isList && err == nil && i >= 0 && i < len(list) {
			value = list[i]
		} else {
			value = Field{Value: value}.Map()[step]
		}
	}
	if f.Path != "" && path != "" && path[0] != '[' {
		path = "." + path
	}
	return Field{value, f.Path + path}
}

// Key returns the field of a mapping with this key, whatever characters that has.
func (f Field) Key(key string) Field {
	if strings.ContainsAny(key, ".[") {
		return Field{f.Map()[key], f.Path + "[" + key + "]"}
	}
	return Field{f.Map()[key], strings.TrimPrefix(f.Path+"."+key, ".")}
}

// Present reports whether the field is there, and not null.
func (f Field) Present() bool { return f.Value != nil }

// Or returns f if it is present, and else the other.
func (f Field) Or(other Field) Field {
	if f.Present() {
		return f
	}
	return other
}

// Map returns a mapping.
func (f Field) Map() map[string]any {
	m, _ := f.Value.(map[string]any)
	return m
}

// Items returns the elements of a list.
func (f Field) Items() []Field {
	list, _ := f.Value.([]any)
	items := make([]Field, len(list))
	for i, item := range list {
		items[i] = Field{item, fmt.Sprintf("%s[%d]", f.Path, i)}
	}
	return items
}

// Text returns a string.
func (f Field) Text() string {
	s, _ := f.Value.(string)
	return s
}

// Texts returns a list of strings.
func (f Field) Texts() (texts []string) {
	for _, item := range f.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Lists reports whether a list has one of these strings.
func (f Field) Lists(texts ...string) bool {
	return slices.ContainsFunc(f.Texts(), func(text string) bool { return slices.Contains(texts, text) })
}

// Int returns a whole number, and whether the field is one that fits in 32 bits.
func (f Field) Int() (int64, bool) {
	n, ok := f.Value.(int64)
	return n, ok && n == int64(int32(n))
}

// IntOr returns a whole number, or fallback.
func (f Field) IntOr(fallback int64) int64 {
	if n, ok := f.Int(); ok {
		return n
	}
	return fallback
}

// Into decodes the field into a Go value, and reports whether it could.
func (f Field) Into(target any) bool {
	encoded, err := json.Marshal(f.Value)
	return err == nil && json.Unmarshal(encoded, target) == nil
}
