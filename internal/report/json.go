package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes doc as one indented JSON document.
func WriteJSON(w io.Writer, doc any) error {
	if d, ok := doc.(*Document); ok && len(d.Decisions) > 0 {
		return d.stream(bufio.NewWriter(w))
	}
	encoded, err := encode(doc, "")
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

// stream encodes one decision at a time, since the verdicts of all may run to gigabytes.
func (d *Document) stream(out *bufio.Writer) error {
	frame := *d
	frame.Decisions = []*Decision{}
	encoded, err := encode(&frame, "")
	if err != nil {
		return err
	}
	before, after, _ := bytes.Cut(encoded, []byte("[]")) // the decisions come first
	_, _ = out.Write(before)                             // Flush reports any error
	separator := "["
	for _, decision := range d.Decisions {
		if encoded, err = encode(decision, "    "); err != nil {
			return err
		}
		if _, err = fmt.Fprintf(out, "%s\n    %s", separator, bytes.TrimSpace(encoded)); err != nil {
			return err
		}
		separator = ","
	}
	fmt.Fprintf(out, "\n  ]%s", after)
	return out.Flush()
}

func encode(v any, prefix string) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(v)
	return escapeHidden(buf.Bytes()), err
}

// escapeHidden escapes the control characters that JSON lets stand, since a terminal would act on them.
func escapeHidden(encoded []byte) []byte {
	const del = 0x7f
	var safe []byte
	for {
		i := bytes.IndexFunc(encoded, func(r rune) bool { return r >= del && !unicode.IsGraphic(r) })
		if i < 0 && safe == nil {
			return encoded
		} else if i < 0 {
			return append(safe, encoded...)
		}
		r, size := utf8.DecodeRune(encoded[i:])
		safe, encoded = append(safe, encoded[:i]...), encoded[i+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
}
