package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/podfit/podfit/internal/kube/words"
)

// A Style says how text may look.
type Style struct {
	// Colour allows ANSI colours, which never carry meaning alone.
	Colour bool
	// Width is the number of columns at which prose is wrapped; 0 leaves it unwrapped.
	Width int
}

// An ink is an ANSI graphic rendition.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
)

// A span is text in one ink. All text reaches the output as a span, and is made printable on the way.
type span struct {
	ink  ink
	text string
}

func (i ink) of(text string) span { return span{i, words.Printable(text)} }

func (i ink) f(format string, args ...any) span { return i.of(fmt.Sprintf(format, args...)) }

// A printer writes lines, wrapped prose and tables. It holds any error until flush.
type printer struct {
	Style
	out *bufio.Writer
}

func newPrinter(w io.Writer, style Style) *printer { return &printer{style, bufio.NewWriter(w)} }

func (p *printer) flush() error { return p.out.Flush() }

// line writes spans after indent spaces. With none, it writes an empty line.
func (p *printer) line(indent int, spans ...span) {
	fmt.Fprint(p.out, strings.Repeat(" ", indent))
	for _, s := range spans {
		if p.Colour && s.ink != plain && s.text != "" {
			s.text = fmt.Sprintf("\x1b[%sm%s\x1b[0m", s.ink, s.text)
		}
		fmt.Fprint(p.out, s.text)
	}
	fmt.Fprintln(p.out)
}

// prose writes s wrapped to the width, with later lines indented a little further.
func (p *printer) prose(indent int, s span) { p.labelled(indent, span{}, s) }

// labelled is prose that starts with a label in another ink.
func (p *printer) labelled(indent int, label, s span) {
	const narrowest = 30
	for rest, hang := s.text, 0; rest != ""; label, hang = (span{}), 2 {
		cut := len(rest)
		if room := p.Width - indent - hang - len(label.text); room >= narrowest && cut > room {
			if space := strings.LastIndexByte(rest[:room+1], ' '); space > 0 {
				cut = space
			} else if space = strings.IndexByte(rest, ' '); space > 0 { // after a word that is longer than the line
				cut = space
			}
		}
		p.line(indent+hang, label, span{s.ink, rest[:cut]})
		rest = strings.TrimLeft(rest[cut:], " ")
	}
}

// table writes rows in columns three spaces apart, as kubectl does.
func (p *printer) table(indent int, rows [][]span) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell.text))
		}
	}
	for _, row := range rows {
		var spans []span
		gap := 0
		for i, cell := range row {
			if cell.text != "" {
				spans, gap = append(spans, span{text: strings.Repeat(" ", gap)}, cell), 0
			}
			gap += widths[i] - utf8.RuneCountInString(cell.text) + 3
		}
		p.line(indent, spans...)
	}
}

func header(names ...string) []span { return each(names, bold.of) }
