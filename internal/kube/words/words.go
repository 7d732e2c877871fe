// Package words holds the small text helpers that messages to people share.
package words

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes all in s that a terminal would act on or hide: control
// characters, newlines among them, direction overrides and invalid UTF-8.
func Printable(s string) string {
	hidden := func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if hidden(r) {
			quoted := strconv.QuoteRuneToASCII(r)
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Nearest returns the candidate that word is most likely a misspelling of, or "".
// Case is ignored, and one slip is allowed, or two in a word of eight letters or more.
func Nearest(word string, candidates ...string) string {
	best, allowed := "", 1
	if len(word) >= 8 {
		allowed = 2
	}
	word = strings.ToLower(word)
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > allowed {
			continue
		}
		if d := Distance(word, strings.ToLower(candidate)); d <= allowed {
			best, allowed = candidate, d-1
		}
	}
	return best
}

// Distance counts the bytes to add, drop or change, and the neighbours to swap, that turn a into b.
func Distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			changed := old[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Wrap breaks a paragraph between words, unless the width is 0. Its first line starts with first, and the others with indent.
func Wrap(paragraph string, width int, first, indent string) string {
	lines := []string{first}
	for i, word := range strings.Fields(paragraph) {
		switch last := &lines[len(lines)-1]; {
		case i == 0:
			*last += word
		case width > 0 && utf8.RuneCountInString(*last+word) >= width:
			lines = append(lines, indent+word)
		default:
			*last += " " + word
		}
	}
	return strings.Join(lines, "\n")
}
