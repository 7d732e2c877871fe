package printers

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

// escape shows the characters that a terminal or a log viewer would act on, but for newlines and tabs.
func escape(text string) string {
	var out strings.Builder
	for end := strings.IndexAny(text, "\n\t"); end >= 0; end = strings.IndexAny(text, "\n\t") {
		out.WriteString(words.Printable(text[:end]))
		out.WriteByte(text[end])
		text = text[end+1:]
	}
	return out.String() + words.Printable(text)
}

// Escaped returns a writer of text that may come from objects, whose control characters it escapes.
func Escaped(w io.Writer) io.Writer { return escaped{w} }

type escaped struct{ w io.Writer }

func (e escaped) Write(b []byte) (int, error) {
	_, err := io.WriteString(e.w, escape(string(b)))
	return len(b), err
}

// escapeInJSON escapes the control characters that encoding/json leaves, without changing any value.
func escapeInJSON(data []byte) []byte {
	isControl := func(r rune) bool {
		return r >= 0x7f && r <= 0x9f || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
	}
	if !bytes.ContainsFunc(data, isControl) {
		return data
	}
	var out bytes.Buffer
	for _, r := range string(data) {
		if isControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
