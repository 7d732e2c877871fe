package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// wholeBytes is the size up to which a document is parsed whole. A larger list is cut into batches.
	wholeBytes = 512 << 10
	// batchBytes is the size from which a batch of list items is handed on.
	batchBytes = 64 << 10
)

// A piece is a stretch of input that can be parsed apart from the rest: a document,
// a batch of items from a long list, or that list's shell, which is the list less its items.
type piece struct {
	data         []byte
	line, column int
	json         bool
	looksJSON    bool // YAML that starts as JSON does
	batch        bool
	list         *list // of a batch or shell
	// A shell lacks gap lines before its line gapAt.
	gapAt, gap int
}

// completeWith makes a shell of p, the text before a list's items, and the text after them.
func (p *piece) completeWith(tail *piece) {
	p.gapAt = p.line + bytes.Count(p.data, []byte("\n"))
	p.gap, p.data = tail.line-p.gapAt, slices.Concat(p.data, tail.data)
}

// A list is what the pieces of one long list share.
type list struct {
	head    []byte // the text before the items, which may name their kind
	shell   typeMeta
	anchors anchors
}

// A splitter cuts a stream into pieces without parsing it, so that workers can
// parse in parallel and a dump is never in memory whole.
type splitter struct {
	in   io.Reader
	emit func(*piece)

	buf          []byte // read and not yet taken
	line, column int    // of buf[0]
	total        int64
	done         bool
	problem      *Problem

	firstChatter int // its line, or 0
	release      release
}

// run splits the whole input, and returns what stopped it early, if anything did.
func (s *splitter) run() *Problem {
	s.line, s.column = 1, 1
	documents := 0
	for ; s.seekDocument(); documents++ {
		if !s.jsonDocument() {
			s.yamlDocument()
		}
	}
	if documents == 0 && s.firstChatter > 0 && s.problem == nil {
		return problemAt(s.firstChatter, 0, "the input has a command's messages, and no manifest; did the command fail?")
	}
	return s.problem
}

func (s *splitter) fail(message string) {
	if s.problem == nil {
		s.problem = problemAt(s.line, 0, message)
	}
	s.done = true
}

// fill reads on, and reports whether there was more.
func (s *splitter) fill() bool {
	if len(s.buf) > maxObjectBytes {
		s.fail(tooLarge)
	}
	for !s.done {
		if len(s.buf) == cap(s.buf) {
			// Taken pieces still point into the old array, so it is never reused.
			s.buf = slices.Grow(s.buf, max(len(s.buf), int(min(s.total+4096, wholeBytes))))
		}
		n, err := s.in.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf, s.total, s.done = s.buf[:len(s.buf)+n], s.total+int64(n), err != nil
		if err != nil && !errors.Is(err, io.EOF) {
			s.fail(err.Error())
		} else if s.total > maxInputBytes {
			s.fail(fmt.Sprintf("the input is larger than the limit of %d GiB", maxInputBytes>>30))
		}
		if n > 0 {
			return true
		}
	}
	return false
}

var tooLarge = fmt.Sprintf("the document or list item that starts here is larger than the limit of %d MiB", maxObjectBytes>>20)

// has reports whether buf[i] exists, reading on if need be.
func (s *splitter) has(i int) bool {
	for i >= len(s.buf) {
		if !s.fill() {
			return false
		}
	}
	return true
}

// take removes the first n bytes and returns them as a piece.
func (s *splitter) take(n int) *piece {
	p := &piece{data: s.buf[:n:n], line: s.line, column: s.column}
	s.buf, s.column = s.buf[n:], s.column+n
	if lines := bytes.Count(p.data, []byte("\n")); lines > 0 {
		s.line, s.column = s.line+lines, n-bytes.LastIndexByte(p.data, '\n')
	}
	return p
}

// lineAt returns the line that starts at buf[i] with its newline, or nothing at the end of the input.
func (s *splitter) lineAt(i int) []byte {
	for from := i; s.has(from); from = len(s.buf) {
		if n := bytes.IndexByte(s.buf[from:], '\n'); n >= 0 {
			return s.buf[i : from+n+1]
		}
	}
	if i < len(s.buf) {
		s.buf = append(s.buf, '\n')
	}
	return s.buf[i:]
}

// skipSpace returns the place of the first byte from i on that is not white space, and that byte, or 0 at the end.
func (s *splitter) skipSpace(i int) (int, byte) {
	for ; s.has(i); i++ {
		if c := s.buf[i]; c != ' ' && c != '\n' && c != '\t' {
			return i, c
		}
	}
	return i, 0
}

const byteOrderMark = "\ufeff"

// seekDocument drops separators, directives, comments, chatter and blank lines, and reports whether a document follows.
func (s *splitter) seekDocument() bool {
	for s.problem == nil {
		at, c := s.skipSpace(0)
		if at == len(s.buf) {
			return false
		}
		if blank := bytes.LastIndexByte(s.buf[:at], '\n') + 1; blank > 0 {
			s.take(blank)
			continue
		}
		s.has(at + len("--- "))
		switch {
		case bytes.HasPrefix(s.buf, []byte(byteOrderMark)): // also inside files that were joined
			s.buf = s.buf[len(byteOrderMark):]
		case c == '#', c == '%' && at == 0:
			s.take(len(s.lineAt(0)))
		case bytes.HasPrefix(s.buf[at:], []byte("//")):
			s.fail(`"//" starts no comment in YAML or JSON; write "#"`)
		case s.column == 1 && isSeparator(s.buf[at:]):
			copy(s.buf[at:], "   ")
		case !s.skipChatter(at):
			return true
		}
	}
	return false
}

// isSeparator reports whether a line starts or ends a YAML document.
func isSeparator(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) && (len(line) == 3 || line[3] <= ' ')
}

// yamlDocument emits the YAML document that starts here.
func (s *splitter) yamlDocument() {
	at, first := s.skipSpace(0)
	looksJSON := first == '{' || first == '['
	if looksJSON {
		_, second := s.skipSpace(at + 1)
		looksJSON = second == '"' || first == '[' && second == '{'
	}
	var shell *piece
	end, itemsAt, doubts := 0, 0, 0
	margin := s.buf[:at] // what all lines so far are indented by, as text quoted in a page or a chat is
	for {
		line := s.lineAt(end)
		if len(line) == 0 {
			break
		}
		if len(margin) > 0 && !bytes.HasPrefix(line, margin) && !isBlank(line) {
			margin = nil
		}
		content := bytes.TrimPrefix(bytes.TrimPrefix(line, []byte(byteOrderMark)), margin)
		var c *chatter
		if doubts < mostDoubts && !plainlyYAML(content) {
			c, doubts = chatterIn(content), doubts+1
		}
		if started := end > 0 || shell != nil; started && (isSeparator(content) || c != nil && !c.interrupts) {
			break
		}
		if c != nil && c.interrupts {
			copy(line, bytes.Repeat([]byte(" "), len(line)-1))
		}
		if shell == nil && itemsAt == 0 && string(bytes.TrimRight(line, " \n")) == "items:" {
			itemsAt = end + len(line)
		}
		end += len(line)
		if itemsAt > 0 && end > wholeBytes {
			if shell = s.yamlItems(itemsAt); shell != nil {
				end = 0
			}
			itemsAt = 0
		}
	}
	if s.problem != nil {
		return
	}
	p := s.take(end)
	if shell != nil {
		shell.completeWith(p)
		p = shell
	}
	p.looksJSON = looksJSON
	s.emit(p)
}

// yamlItems emits in batches the block sequence at buf[start:], and returns the text
// before it. It takes nothing, and returns nil, if the items cannot stand alone.
func (s *splitter) yamlItems(start int) *piece {
	line := s.lineAt(start)
	for len(line) > 0 && isBlank(line) {
		start += len(line)
		line = s.lineAt(start)
	}
	indent := itemIndent(line)
	if indent < 0 || bytes.Contains(s.buf[:start], []byte(" &")) {
		return nil
	}
	head := s.take(start)
	head.list = &list{head: head.data, anchors: anchors{}}
	for end, more := 0, true; more; end += len(line) {
		line = s.lineAt(end)
		more = len(line) > 0 && (line[0] == ' ' || line[0] == '\t' || isBlank(line) || itemIndent(line) == 0)
		if !more || end >= batchBytes && itemIndent(line) == indent {
			s.emitBatch(end, head.list, false)
			end = 0
		}
	}
	return head
}

func (s *splitter) emitBatch(n int, of *list, json bool) {
	if p := s.take(n); s.problem == nil {
		p.batch, p.list, p.json = true, of, json
		s.emit(p)
	}
}

func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return line[0] == '\n' || line[0] == '#'
}

// itemIndent returns the indentation of a line that starts a sequence item, or -1.
func itemIndent(line []byte) int {
	if content := bytes.TrimLeft(line, " "); len(content) > 1 && content[0] == '-' && content[1] <= ' ' {
		return len(line) - len(content)
	}
	return -1
}
