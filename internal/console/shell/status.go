package shell

import (
	"context"
	"slices"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The interpreter's statuses differ from bash's, and with them what set -e does:
//
//   - It holds an if, case, loop or block to account for a last command that was exempt, such as `a && b`.
//   - A while loop always succeeds, and `for ((…))` ends at the first body that fails.
//   - A subshell forgets that it is part of a condition, and so does what follows a `!`.
//   - $(…) inherits set -e.
//
// So the bodies of such a statement end by keeping their status aside, which succeeds, and it is
// followed by a statement that restores the status and is exempt itself.

// A loop is one that is under way.
type loop struct {
	status int  // of its body's last run
	last   int  // $? at the end of that run, or before the loop
	begun  bool // its condition has been tested
}

// rewriteStatuses rewrites one node, whose children have been rewritten.
func rewriteStatuses(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Stmt:
		if node.Negated && !node.Background {
			inner := *node
			inner.Negated = false
			*node = *and(condition(&inner), &syntax.Stmt{})
			node.Negated = true
		}
	case *syntax.BinaryCmd:
		if isPipe(node) {
			node.X, node.Y = single(node.X), single(node.Y)
		} else {
			node.X = condition(node.X)
		}
	case *syntax.IfClause:
		if node.Then = restoring(node.Then); len(node.Cond) > 0 {
			node.Cond = []*syntax.Stmt{condition(node.Cond...)}
		}
	case *syntax.WhileClause:
		node.Cond, node.Do = []*syntax.Stmt{condition(node.Cond...)}, restoring(node.Do)
	case *syntax.ForClause:
		node.Do = restoring(node.Do)
	case *syntax.CaseItem:
		node.Stmts = restoring(node.Stmts)
	case *syntax.Block:
		node.Stmts = restoring(node.Stmts)
	case *syntax.Subshell:
		node.Stmts = restoring(node.Stmts)
	case *syntax.ProcSubst:
		node.Stmts = restoring(node.Stmts)
	case *syntax.CmdSubst:
		node.Stmts = restoring(node.Stmts)
	case *syntax.FuncDecl:
		node.Body = single(node.Body)
	case *syntax.TimeClause:
		if node.Stmt != nil {
			node.Stmt = single(node.Stmt)
		}
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// condition marks statements whose failure set -e ignores.
func condition(stmts ...*syntax.Stmt) *syntax.Stmt {
	if len(stmts) == 1 {
		// Tests need no mark, and the end of a hook would undo the redirections of exec.
		switch cmd := stmts[0].Cmd.(type) {
		case *syntax.ArithmCmd, *syntax.TestClause:
			return stmts[0]
		case *syntax.CallExpr:
			if len(cmd.Args) > 0 && slices.Contains([]string{"[", "test", "read", "true", ":", "exec"}, cmd.Args[0].Lit()) {
				return stmts[0]
			}
		}
	}
	return hooked(block(restoring(stmts)...), hookCondition)
}

// single is restoring for a place that holds one statement.
func single(stmt *syntax.Stmt) *syntax.Stmt {
	if keepStatus(stmt) {
		return &syntax.Stmt{Cmd: block(stmt, silently(callRestore))}
	}
	return stmt
}

// restoring follows each statement that keeps its status aside by one that restores it.
func restoring(stmts []*syntax.Stmt) (all []*syntax.Stmt) {
	for _, stmt := range stmts {
		if all = append(all, stmt); keepStatus(stmt) {
			all = append(all, silently(callRestore))
		}
	}
	return all
}

// keepStatus makes a compound statement keep its status aside if it must, and reports whether it does.
func keepStatus(stmt *syntax.Stmt) (kept bool) {
	if stmt.Background || stmt.Negated {
		return false
	}
	keep := func(body *[]*syntax.Stmt) {
		if endsExempt(*body) {
			*body, kept = append(*body, hooked(nil, hookKeep)), true
		}
	}
	keepEachRun := func(body *[]*syntax.Stmt) {
		*body, kept = append(*body, hooked(nil, hookKeepRun)), true
		stmt.Redirs = append(stmt.Redirs, hook(hookInLoop))
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if !isPipe(cmd) && keepStatus(cmd.Y) {
			// Nothing can follow the right side within the list, so it becomes an if.
			right, skipped := []*syntax.Stmt{cmd.Y, silently(callRestore)}, []*syntax.Stmt{silently(callRestore)}
			if cmd.Op == syntax.OrStmt {
				right, skipped = skipped, right
			}
			stmt.Cmd = &syntax.IfClause{Cond: []*syntax.Stmt{cmd.X}, Then: right, Else: &syntax.IfClause{Then: skipped}}
			return keepStatus(stmt)
		}
	case *syntax.Block:
		keep(&cmd.Stmts)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			keep(&cmd.Then)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			if item.Op == syntax.Break {
				keep(&item.Stmts)
			}
		}
	case *syntax.WhileClause:
		keepEachRun(&cmd.Do)
	case *syntax.ForClause:
		header, counts := cmd.Loop.(*syntax.CStyleLoop)
		if !counts && !endsExempt(cmd.Do) {
			break
		}
		if cmd.Do = slices.Insert(cmd.Do, 0, silently(callRerun)); counts {
			stmt.Cmd = &syntax.WhileClause{Cond: []*syntax.Stmt{advance(header)}, Do: cmd.Do}
			return keepStatus(stmt)
		}
		keepEachRun(&cmd.Do)
	}
	return kept
}

// endsExempt reports whether the last of stmts can fail without set -e acting.
func endsExempt(stmts []*syntax.Stmt) bool {
	if len(stmts) == 0 {
		return false
	}
	list, ok := stmts[len(stmts)-1].Cmd.(*syntax.BinaryCmd)
	return ok && !isPipe(list)
}

// advance turns the header of `for ((…))` into a condition: (( $(( (begun ? post : init), cond )) )).
// It is an expansion, so that an error in it is more than the loop's end.
func advance(header *syntax.CStyleLoop) *syntax.Stmt {
	or1 := func(x syntax.ArithmExpr) syntax.ArithmExpr {
		if x == nil {
			return quoted("1")
		}
		return x
	}
	step := &syntax.BinaryArithm{
		Op: syntax.TernQuest, X: variable(varBegun),
		Y: &syntax.BinaryArithm{Op: syntax.TernColon, X: or1(header.Post), Y: or1(header.Init)},
	}
	test := &syntax.ArithmExp{X: &syntax.BinaryArithm{Op: syntax.Comma, X: step, Y: or1(header.Cond)}}
	return hooked(&syntax.ArithmCmd{X: &syntax.Word{Parts: []syntax.WordPart{test}}}, hookBegun)
}

// inSubshell returns the statements of a subshell or, with callSubstitute for enter, of a $(…).
func inSubshell(enter string, stmts []*syntax.Stmt) []*syntax.Stmt {
	return []*syntax.Stmt{hooked(block(slices.Insert(stmts, 0, silently(enter))...), hookSubshell)}
}

// silently calls one of the shell's own commands, exempt from set -e and out of a trace.
func silently(name string) *syntax.Stmt {
	return and(&syntax.Stmt{
		Cmd:    call(quoted(name)),
		Redirs: []*syntax.Redirect{{Op: syntax.DplOut, N: &syntax.Lit{Value: "2"}, Word: quoted("-")}},
	}, &syntax.Stmt{})
}

// statusCommand runs args if they are one of the commands that these rewrites call.
func (s *Shell) statusCommand(ctx context.Context, args []string) (found bool, err error) {
	hc, t := interp.HandlerCtx(ctx), s.current
	status := hc.LastExitStatus
	switch args[0] {
	case callRestore:
		if status == 0 { // else the statement failed by itself, as in a redirection
			status = t.kept
		}
		t.kept = 0
	case callRerun:
		status = t.loop.last
	case callSet:
		err = hc.Builtin(ctx, append([]string{"set"}, args[1:]...))
		_ = hc.Builtin(ctx, []string{"set", "+e"}) // it cannot fail
		return true, err
	case callSubshell, callSubstitute:
		if t.lenient || args[0] == callSubstitute {
			_ = hc.Builtin(ctx, []string{"set", "+e"})
		}
	default:
		return false, nil
	}
	return true, exitStatus(status)
}

func exitStatus(status int) error {
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}
