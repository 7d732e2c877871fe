package shell

import (
	"fmt"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

var unknownAttribute = regexp.MustCompile(`^(\+|-.*[^-aAfgnprx])`)

// unsupported names the syntax of node if the console does not have it.
func unsupported(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.CoprocClause:
		return "coproc"
	case *syntax.ParamExp:
		if node.Param != nil && node.Param.Value == "PIPESTATUS" {
			return "PIPESTATUS (use set -o pipefail)"
		}
	case *syntax.UnaryTest:
		if slices.Contains(diskTests, node.Op.String()) {
			return "the test " + node.Op.String()
		}
	case *syntax.ProcSubst:
		if node.Op != syntax.CmdIn {
			return ">(…)"
		}
	case *syntax.Redirect:
		if node.N != nil && !slices.Contains([]string{"0", "1", "2"}, node.N.Value) {
			return "file descriptor " + node.N.Value
		}
		if node.Op == syntax.RdrInOut {
			return "<>"
		}
		if node.Op == syntax.DplOut && node.Word.Lit() == "-" && (node.N == nil || node.N.Value != "2") {
			return "closing standard output"
		}
	case *syntax.DeclClause:
		for _, arg := range node.Args {
			if arg.Name == nil && unknownAttribute.MatchString(arg.Value.Lit()) {
				return node.Variant.Value + " " + arg.Value.Lit()
			}
		}
		return tooWide(node.Assigns, node.Args)
	case *syntax.CallExpr:
		return tooWide(node.Assigns)
	case *syntax.Word:
		if count(node, isCopy) > maxValues {
			return fmt.Sprintf("more than %d transformed values in one word, the limit,", maxValues)
		}
	}
	return ""
}

// The interpreter limits the size of a word only once it has all its parts, and that of an array's
// elements only one by one. So a single command could fill the memory if it had enough of them.

func tooWide(lists ...[]*syntax.Assign) string {
	n := 0
	for _, assign := range slices.Concat(lists...) {
		values := []*syntax.Word{assign.Value}
		if assign.Array != nil {
			for _, element := range assign.Array.Elems {
				values = append(values, element.Value)
			}
		}
		for _, value := range values {
			if count(value, anyParameter) > 0 {
				n++
			}
		}
	}
	if n > maxValues {
		return fmt.Sprintf("assigning more than %d expanded values at once, the limit,", maxValues)
	}
	return ""
}

// count counts the expansions of parameters in a word, which may be nil, that match.
func count(word *syntax.Word, match func(*syntax.ParamExp) bool) (n int) {
	if word == nil {
		return 0
	}
	syntax.Walk(word, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && match(p) {
			n++
		}
		_, isCommand := node.(*syntax.CmdSubst) // whose text is charged for
		return !isCommand
	})
	return n
}

func anyParameter(*syntax.ParamExp) bool { return true }

// isCopy reports whether an expansion makes a new text, and does not share a variable's.
func isCopy(p *syntax.ParamExp) bool {
	isAll := func(name string) bool { return name == "@" || name == "*" }
	if index, ok := p.Index.(*syntax.Word); ok && isAll(index.Lit()) || p.Param != nil && isAll(p.Param.Value) {
		return true
	}
	return p.Repl != nil || p.Slice != nil || p.Exp != nil && (p.Exp.Op >= syntax.UpperFirst || count(p.Exp.Word, anyParameter) > 0)
}
