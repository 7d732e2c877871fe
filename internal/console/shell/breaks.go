package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The interpreter acts on break and continue only between the statements of a loop's own body:
// the rest of an if, case or block around one would still run. These rewrites skip it.

func mayBreak(stmt *syntax.Stmt) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return !found && !node.Background
		case *syntax.CallExpr:
			found = found || len(node.Args) > 0 && (node.Args[0].Lit() == "break" || node.Args[0].Lit() == "continue")
			return false
		}
		return !found
	})
	return found
}

// watchBreaks marks the statements of a loop's body at whose end a break has reached the loop.
func watchBreaks(body []*syntax.Stmt) {
	for _, stmt := range body {
		if mayBreak(stmt) {
			stmt.Redirs = append(stmt.Redirs, hook(hookLoop))
		}
	}
}

// skipAfterBreaks guards what follows a possible break.
func skipAfterBreaks(stmts []*syntax.Stmt) []*syntax.Stmt {
	for i := len(stmts) - 2; i >= 0; i-- {
		if mayBreak(stmts[i]) {
			stmts = append(stmts[:i+1], unlessLeaving(slices.Clone(stmts[i+1:])...))
		}
	}
	return stmts
}

// unlessLeaving puts statements in `case $leaving in 0) …`, which leaves $? alone.
func unlessLeaving(stmts ...*syntax.Stmt) *syntax.Stmt {
	item := &syntax.CaseItem{Op: syntax.Break, Patterns: []*syntax.Word{quoted("0")}, Stmts: stmts}
	return &syntax.Stmt{Cmd: &syntax.CaseClause{Word: variable(varLeaving), Items: []*syntax.CaseItem{item}}}
}
