package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// A jsonParser fills a tree from JSON. The standard library gives no positions,
// and would read each byte of a dump several times over.
type jsonParser struct {
	*tree
	pos             int
	line, lineStart int
	problem         *Problem
}

// parseJSON parses p. A batch, being values between commas, becomes one sequence.
func (t *tree) parseJSON(p *piece) *Problem {
	t.reset(p.data)
	j := jsonParser{tree: t, line: p.line, lineStart: 1 - p.column}
	if p.batch {
		t.text = append(t.text, ']')
		j.collection(sequence, ']', 0)
	} else {
		j.value(0)
	}
	if j.peek(); j.problem == nil && j.pos < len(j.text) {
		j.expected("the end of the value")
	}
	return j.problem
}

// peek skips white space and returns the next byte, or 0 at the end.
func (j *jsonParser) peek() byte {
	data := j.text
	for i := j.pos; i < len(data); i++ {
		switch c := data[i]; c {
		case ' ', '\t', '\r':
		case '\n':
			j.line, j.lineStart = j.line+1, i+1
		default:
			j.pos = i
			return c
		}
	}
	j.pos = len(data)
	return 0
}

func (j *jsonParser) column() int { return j.pos - j.lineStart + 1 }

func (j *jsonParser) fail(message string) bool {
	j.problem = problemAt(j.line, j.column(), message)
	return false
}

func (j *jsonParser) expected(what string) bool {
	if len(bytes.TrimSpace(j.text[j.pos:])) == 0 {
		return j.fail(cutShort)
	}
	found, _ := utf8.DecodeRune(j.text[j.pos:])
	message := fmt.Sprintf("invalid JSON: expected %s, found %s", what, strconv.QuoteRune(found))
	if s := lookalike(inSyntax, []byte(string(found))); s != "" {
		message += "; the line " + s
	}
	return j.fail(message)
}

const cutShort = "invalid JSON: the input ends inside a value; was the file cut short?"

var tooDeep = fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth)

func (j *jsonParser) value(depth int) bool {
	switch c := j.peek(); {
	case depth > maxDepth:
		return j.fail(tooDeep)
	case c == '{':
		j.pos++
		return j.collection(mapping, '}', depth)
	case c == '[':
		j.pos++
		return j.collection(sequence, ']', depth)
	case c == '"':
		return j.quoted()
	}
	return j.literal()
}

// collection parses what follows an opening bracket.
func (j *jsonParser) collection(s shape, closer byte, depth int) bool {
	v := j.add(s, j.line, j.column()-1, 0, 0)
	for more := j.peek() != closer; more; {
		if s == mapping && !j.key() || !j.value(depth+1) {
			return false
		}
		if more = j.peek() == ','; more {
			j.pos++
		}
	}
	if j.peek() != closer {
		return j.expected(fmt.Sprintf("',' or '%c'", closer))
	}
	j.pos++
	j.close(v)
	return true
}

func (j *jsonParser) key() bool {
	if j.peek() != '"' {
		return j.expected("a field name in double quotes")
	}
	if !j.quoted() {
		return false
	}
	if j.peek() != ':' {
		return j.expected("':'")
	}
	j.pos++
	return true
}

// verbatim holds the bytes that stand for themselves in a string.
var verbatim = func() (set [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

var shortEscape = byteSet(`"\/bfnrt`)

func (j *jsonParser) quoted() bool {
	data, escaped := j.text, false
	for i := j.pos + 1; i < len(data); i++ {
		c := data[i]
		switch {
		case verbatim[c]:
		case c == '"':
			start, end := j.pos+1, i
			if escaped {
				start, end = j.pos, i+1
			}
			j.tokens[j.add(text, j.line, j.column(), start, end)].escaped = escaped
			j.pos = i + 1
			return true
		case c < ' ':
			j.pos = i
			return j.expected("a closing quote")
		case c == '\\' && i+1 < len(data):
			escaped = true
			if i++; !shortEscape[data[i]] && !unicodeEscape(data[i:]) {
				j.pos = i
				return j.expected(`an escape such as \n or \u00e9`)
			}
		default:
			escaped = true // decoding mends invalid UTF-8
		}
	}
	j.pos = len(data)
	return j.fail(cutShort)
}

func unicodeEscape(s []byte) bool {
	if len(s) < 5 || s[0] != 'u' {
		return false
	}
	_, err := strconv.ParseUint(string(s[1:5]), 16, 16)
	return err == nil
}

var literalByte = byteSet("0123456789+-.eEtrufalsn")

func (j *jsonParser) literal() bool {
	end := j.pos
	for end < len(j.text) && literalByte[j.text[end]] {
		end++
	}
	s, word := number, j.text[j.pos:end]
	switch string(word) {
	case "true", "false":
		s = boolean
	case "null":
		s = null
	default:
		if !json.Valid(word) {
			return j.expected("a value")
		}
	}
	j.add(s, j.line, j.column(), j.pos, end)
	j.pos = end
	return true
}
