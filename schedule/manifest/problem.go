package manifest

import (
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

// A Position is a place in an input. Lines and columns count from 1; 0 means unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String returns "file:line:column", less the parts that are unknown.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	s := strconv.Itoa(p.Line)
	if p.Column > 0 {
		s += ":" + strconv.Itoa(p.Column)
	}
	if p.File == "" {
		return "line " + s
	}
	return p.File + ":" + s
}

// A Problem is an error in the input, or a warning about it.
type Problem struct {
	Position
	// Object is like "Pod default/web", or empty if the problem is in no object.
	Object string `json:"object,omitempty"`
	// Field is a path like "spec.containers[0].name", or empty.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// String returns the position, object, field and message on one line that is
// safe to print: control characters from the input are escaped.
func (p Problem) String() string {
	var parts []string
	for _, part := range []string{p.Position.String(), p.Object, p.Field, p.Message} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return words.Printable(strings.Join(parts, ": "))
}

// Problems is the error for bad input: all that is wrong with it, in input order.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// problemAt returns a problem that belongs to no object. The reader fills in the file.
func problemAt(line, column int, message string) *Problem {
	return &Problem{Position: Position{Line: line, Column: column}, Message: message}
}
