package manifest

import (
	"encoding/json"
	"iter"
)

// A tree is parsed JSON or YAML, flat and free of pointers so that a worker can
// reuse it. A value is an index into tokens. A sequence's token is followed by
// its items, and a mapping's by its keys and values in turn.
type tree struct {
	tokens []token
	text   []byte // the input, followed by the scalars that differ from their spelling
	// unknownAnchor is set when the text could not be parsed for an alias whose anchor is not in it.
	unknownAnchor bool
}

type token struct {
	shape        shape
	escaped      bool // the text is a JSON string, with its quotes
	line, column int32
	start, end   int32 // of a scalar in text
	next         int32 // the first token after this value
}

type shape uint8

const (
	null shape = iota
	boolean
	number
	text
	sequence
	mapping
)

func (s shape) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "a mapping"}[s]
}

// absent is the value of a field that a mapping does not have.
const absent int32 = -1

func (t *tree) reset(input []byte) {
	t.tokens, t.text = t.tokens[:0], append(t.text[:0], input...)
}

// add appends a token. A collection's must be passed to close after its contents.
func (t *tree) add(s shape, line, column, start, end int) int32 {
	v := int32(len(t.tokens))
	t.tokens = append(t.tokens, token{
		shape: s, line: int32(line), column: int32(column), start: int32(start), end: int32(end), next: v + 1,
	})
	return v
}

func (t *tree) close(v int32) { t.tokens[v].next = int32(len(t.tokens)) }

// bytes returns a scalar's text, valid until the next reset.
func (t *tree) bytes(v int32) []byte {
	tok := &t.tokens[v]
	if !tok.escaped {
		return t.text[tok.start:tok.end]
	}
	var s string
	_ = json.Unmarshal(t.text[tok.start:tok.end], &s) // the parser checked the escapes
	return []byte(s)
}

// entries yields the keys and values of a mapping.
func (t *tree) entries(v int32) iter.Seq2[int32, int32] {
	return func(yield func(int32, int32) bool) {
		for key := v + 1; key < t.tokens[v].next && yield(key, key+1); {
			key = t.tokens[key+1].next
		}
	}
}

// items yields the indices and values of a sequence.
func (t *tree) items(v int32) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		for i, item := 0, v+1; item < t.tokens[v].next && yield(i, item); i++ {
			item = t.tokens[item].next
		}
	}
}

// field returns the last value that v has under name, or absent.
func (t *tree) field(v int32, name string) int32 {
	found := absent
	if v != absent && t.tokens[v].shape == mapping {
		for key, value := range t.entries(v) {
			if string(t.bytes(key)) == name {
				found = value
			}
		}
	}
	return found
}

// textField returns the string that v has under name, or "".
func (t *tree) textField(v int32, name string) string {
	if value := t.field(v, name); value != absent && t.tokens[value].shape == text {
		return string(t.bytes(value))
	}
	return ""
}

func (t *tree) position(v int32) Position {
	return Position{Line: int(t.tokens[v].line), Column: int(t.tokens[v].column)}
}

// appendJSON appends v as JSON.
func (t *tree) appendJSON(out []byte, v int32) []byte {
	switch t.tokens[v].shape {
	case null:
		return append(out, "null"...)
	case boolean:
		return append(out, canonicalBool(t.bytes(v))...)
	case number:
		return append(out, canonicalNumber(string(t.bytes(v)))...)
	case text:
		quoted, _ := json.Marshal(string(t.bytes(v))) // strings always encode
		return append(out, quoted...)
	}
	brackets, separators := "[]", ",,"
	if t.tokens[v].shape == mapping {
		brackets, separators = "{}", ",:" // its items are its keys and values in turn
	}
	out = append(out, brackets[0])
	for i, item := range t.items(v) {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = t.appendJSON(out, item)
	}
	return append(out, brackets[1])
}
