package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errNested = errors.New("the script is nested too deeply")

// shallowReader fails once the parser's recursion is deep, before the stack can overflow.
type shallowReader struct{ *strings.Reader }

func (r shallowReader) Read(b []byte) (int, error) {
	const maxFrames = 10_000
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errNested
	}
	return r.Reader.Read(b)
}

func parse(name, script string) (*syntax.File, error) {
	if len(script) > maxScript {
		return nil, fmt.Errorf("the script is larger than %d MiB, the limit", maxScript>>20)
	}
	// Editors on Windows leave both of these behind.
	script = strings.ReplaceAll(strings.TrimPrefix(script, "\ufeff"), "\r\n", "\n")
	return syntax.NewParser().Parse(shallowReader{strings.NewReader(script)}, name)
}

// compile parses a whole script and rewrites it, so that none of it runs unless all of it can.
// It returns a block for each line, since an error in an expansion abandons the rest of its line.
func (s *Shell) compile(name, script string) (lines []*syntax.Block, err error) {
	s.charge(len(script))
	file, err := parse(name, script)
	if err != nil {
		return nil, fmt.Errorf("syntax error: %w", err)
	}
	for i, stmt := range file.Stmts {
		if i == 0 || stmt.Pos().Line() != file.Stmts[i-1].Semicolon.Line() {
			lines = append(lines, &syntax.Block{})
		}
		line := lines[len(lines)-1]
		line.Stmts = append(line.Stmts, stmt)
	}
	for _, line := range lines {
		if err := s.rewrite(name, line); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// Incomplete reports whether input stops within a heredoc, quote, loop or the like, so that more lines must follow.
func Incomplete(input string) bool {
	input = strings.TrimSuffix(input, "\n")
	file, err := parse("", input+"\n")
	if err != nil {
		return syntax.IsIncomplete(err)
	}
	for node := range syntax.Preorder(file) {
		if r, ok := node.(*syntax.Redirect); ok && (r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc) && !r.ClosePos.IsValid() {
			return true
		}
	}
	if backslashes := len(input) - len(strings.TrimRight(input, `\`)); backslashes%2 == 0 {
		return false
	}
	// The backslash continues the line unless it is in a comment, where a quote after it would not matter.
	_, err = parse("", input+"x'")
	return err != nil
}
