package manifest

// Web pages and word processors put characters in text that look like YAML's syntax, and are not. They are
// named and never mended, since kubectl would not mend them, and an answer must hold for the file as it is.

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	noBreakSpaces = "\u00a0\u2007\u202f"
	invisibles    = "\u00ad\u200b\u2060\ufeff"
	curlyQuotes   = "“”„‘’"
	longDashes    = "–—−•"

	oddSpace = `[\x{a0}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}` + invisibles + `]`
	curly    = `[` + curlyQuotes + `]`
)

// Each pattern has the lookalike in one of its groups. Prose has the same characters elsewhere.
var (
	// inSyntax is for a key, a line or a value that is at fault.
	inSyntax = regexp.MustCompile(`(` + oddSpace + `)|(?:^|[:,\[{-])\s*(` + curly + `)|(` + curly + `)\s*$|^\s*([` + longDashes + `]) `)
	// inIndent is for any line.
	inIndent = regexp.MustCompile(`^[ -]*(` + oddSpace + `)`)
	// inValue is for any string.
	inValue = regexp.MustCompile(`^(` + oddSpace + `)|(` + oddSpace + `)(?:#|$)|^(` + curly + `).*` + curly + `$`)
)

// lookalike describes the one that a pattern finds in text, and says what to write. It returns "" if there is none.
func lookalike(where *regexp.Regexp, text []byte) string {
	if !mayHoldLookalike(text) {
		return ""
	}
	groups := where.FindSubmatch(text)
	if groups == nil {
		return ""
	}
	r, _ := utf8.DecodeRune(slices.Concat(groups[1:]...))
	name, remedy := "an invisible character", "delete it"
	switch {
	case strings.ContainsRune(noBreakSpaces, r):
		name, remedy = "a no-break space", "write a plain space"
	case unicode.IsSpace(r):
		name, remedy = "a typographic space", "write a plain space"
	case strings.ContainsRune(curlyQuotes, r):
		name, remedy = "a curly quote", "write straight quotes"
	case strings.ContainsRune(longDashes, r):
		name, remedy = "a long dash or bullet", `write "-"`
	}
	return fmt.Sprintf("holds %s (%U), as text copied from a page may: %s", name, r, remedy)
}

// mayHoldLookalike looks for the bytes that they start with, which is many times faster than a pattern.
func mayHoldLookalike(text []byte) bool {
	return slices.ContainsFunc([]byte{0xc2, 0xe2, 0xe3, 0xef}, func(b byte) bool { return bytes.IndexByte(text, b) >= 0 })
}

// lookalikeInKeys returns the first in the keys of parsed YAML, or in an object's type. There it hides
// a field, or moves it to another level, or makes the object one of a foreign kind.
func (t *tree) lookalikeInKeys() *Problem {
	if !mayHoldLookalike(t.text) {
		return nil
	}
	first, found := int32(len(t.tokens)), ""
	for v := int32(0); v < first; v++ {
		if t.tokens[v].shape != mapping {
			continue
		}
		for key, value := range t.entries(v) {
			if name := string(t.bytes(key)); name == "apiVersion" || name == "kind" {
				key = value
			}
			if s := lookalike(inSyntax, t.bytes(key)); s != "" && key < first {
				first, found = key, s
			}
		}
	}
	if found == "" {
		return nil
	}
	return &Problem{Position: t.position(first), Message: "the line " + found}
}

// warnOfLookalike only warns, since a string may hold anything. If this one may not, validation refuses it.
func (d *decoder) warnOfLookalike(v int32) {
	if s := lookalike(inValue, d.bytes(v)); s != "" {
		d.warn(v, "the value "+s)
	}
}

// lookalikeHint returns the likely cause of a syntax error on lines[at], if that is a lookalike.
func lookalikeHint(lines [][]byte, at, firstLine int) string {
	for i := at; i >= 0; i-- {
		where := inIndent
		if i >= at-1 {
			where = inSyntax
		}
		if s := lookalike(where, lines[i]); s != "" {
			return fmt.Sprintf("line %d %s", firstLine+i, s)
		}
	}
	return ""
}
