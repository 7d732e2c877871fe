package shell

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Rewritten scripts reach the shell through names that begin with a NUL, which no script can spell.
const mark = "\x00"

// Commands.
const (
	callJob         = mark + "job"         // starts a background job
	callLoad        = mark + "eval"        // compiles its arguments into Shell.loaded
	callLoaded      = mark + "loaded"      // a function that runs Shell.loaded
	callSubstituted = mark + "substituted" // saves what was piped, and prints the file's name
	callRestore     = mark + "restore"     // takes the status that was kept aside; see status.go
	callRerun       = mark + "rerun"       // gives the body of a for loop the status that came before it
	callSubshell    = mark + "subshell"    // begins a subshell
	callSubstitute  = mark + "substitute"  // begins a $(…)
	callSet         = mark + "set"         // is set, where set -e has no effect
	callRefused     = mark + "refused"     // fails with the status 2
)

// Hooks are files that a statement's output is redirected to. Opening and closing one brackets
// the statement, without changing its status or showing in a trace.
const (
	hookPipe  = mark + "pipe"  // collects the output into Shell.input
	hookPiped = mark + "piped" // keeps the status of a pipe's left side
	hookInput = mark + "input" // is read, and holds Shell.input
	hookNest  = mark + "nest"  // counts a level of nesting
	hookScope = mark + "scope" // notes where the variables are
	hookLoop  = mark + "loop"  // ends one level of a break or continue
	hookTime  = mark + "time"  // prints the virtual time taken

	hookKeep      = mark + "keep"      // keeps the last status aside
	hookKeepRun   = mark + "run"       // keeps the last status as that of the innermost loop
	hookInLoop    = mark + "in-loop"   // brackets a loop, and keeps its status aside
	hookBegun     = mark + "begun"     // notes that the innermost loop has begun
	hookCondition = mark + "condition" // brackets what set -e ignores
	hookSubshell  = mark + "subshell"  // brackets a subshell
)

// Variables, besides those of unrepeatable.
const (
	varBegun   = mark + "begun"
	varPiped   = mark + "piped"
	varLeaving = mark + "leaving" // how many loops a break or continue has yet to reach
)

// unrepeatable are the variables that the interpreter takes from the system. They are renamed, and served by environment.
var unrepeatable = []string{"RANDOM", "SRANDOM", "$", "PPID", "!", "0"}

const maxTreeDepth = 2000

// nodesOf lists a tree's nodes, each before its children. It leaves out the insides of background jobs, which compile their own.
func nodesOf(root syntax.Node, maxDepth int) (nodes []syntax.Node, err error) {
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if depth > maxDepth {
			err = errNested
		}
		nodes = append(nodes, node)
		if stmt, ok := node.(*syntax.Stmt); err != nil || ok && stmt.Background {
			return false
		}
		depth++
		return true
	})
	return nodes, err
}

// rewrite replaces all that the interpreter would do concurrently, unrepeatably, on the disk or unlike bash.
func (s *Shell) rewrite(name string, line *syntax.Block) error {
	nodes, err := nodesOf(line, maxTreeDepth)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if what := unsupported(node); what != "" {
			return fmt.Errorf("%s: %s is not supported; the console has pipes, &, $(…), <(…), heredocs, and redirection of 0, 1 and 2",
				strings.TrimPrefix(name+":"+node.Pos().String(), ":"), what)
		}
	}
	for _, node := range slices.Backward(nodes) {
		rewriteStatuses(node)
	}
	nodes, _ = nodesOf(line, math.MaxInt) // with those just added
	for _, node := range nodes[1:] {      // the line itself is in no loop
		switch node := node.(type) {
		case *syntax.Stmt:
			s.rewriteStmt(node)
		case *syntax.FuncDecl:
			node.Body = hooked(block(node.Body), hookNest)
		case *syntax.WhileClause:
			watchBreaks(node.Do)
		case *syntax.ForClause:
			watchBreaks(node.Do)
		case *syntax.IfClause:
			if node.Then = skipAfterBreaks(node.Then); slices.ContainsFunc(node.Cond, mayBreak) {
				node.Then = []*syntax.Stmt{unlessLeaving(node.Then...)}
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt && mayBreak(node.X) {
				if node.Y.Negated {
					node.Y = and(unlessLeaving(node.Y), &syntax.Stmt{}) // which set -e must still ignore
				} else {
					node.Y = unlessLeaving(node.Y)
				}
			}
		case *syntax.Block:
			node.Stmts = skipAfterBreaks(node.Stmts)
		case *syntax.CaseItem:
			node.Stmts = skipAfterBreaks(node.Stmts)
		case *syntax.Subshell:
			node.Stmts = inSubshell(callSubshell, node.Stmts)
		case *syntax.CmdSubst:
			if len(node.Stmts) != 1 || node.Stmts[0].Cmd != nil { // the interpreter must recognize $(<file)
				node.Stmts = inSubshell(callSubstitute, node.Stmts)
			}
		case *syntax.Word:
			rewriteSubstitutions(node)
		case *syntax.ParamExp:
			if node.Param != nil && slices.Contains(unrepeatable, node.Param.Value) {
				node.Param.Value = mark + node.Param.Value
			}
		case *syntax.ArithmExp:
			rewriteOperands(node.X)
		case *syntax.ArithmCmd:
			rewriteOperands(node.X)
		case *syntax.BinaryArithm:
			rewriteOperands(node.X, node.Y)
		case *syntax.UnaryArithm:
			rewriteOperands(node.X)
		case *syntax.ParenArithm:
			rewriteOperands(node.X)
		}
	}
	return nil
}

func (s *Shell) rewriteStmt(stmt *syntax.Stmt) {
	if stmt.Background {
		var source strings.Builder
		stmt.Background = false
		_ = syntax.NewPrinter().Print(&source, stmt) // a Builder cannot fail
		*stmt = syntax.Stmt{Cmd: call(quoted(callJob), quoted(source.String()), variable("-"), variable("@"))}
		return
	}
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.RdrClob:
			r.Op = syntax.RdrOut
		case syntax.DashHdoc:
			unindent(r)
		}
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			stmt.Cmd = pipeline(cmd)
		}
	case *syntax.TimeClause:
		stmt.Cmd = block()
		if cmd.Stmt != nil {
			stmt.Cmd = block(cmd.Stmt)
		}
		stmt.Redirs = append(stmt.Redirs, hook(hookTime))
	case *syntax.CallExpr:
		if len(cmd.Args) > 0 && cmd.Args[0].Lit() == "eval" {
			// Unlike callLoaded, this keeps the caller's parameters and scope.
			cmd.Args[0] = quoted(callLoad)
			stmt.Cmd = block(and(&syntax.Stmt{Cmd: cmd}, s.runLoaded()))
		}
	case *syntax.TestClause:
		stmt.Cmd = block(and(testStmt(cmd.X), &syntax.Stmt{}))
	}
}

// pipeline runs the left side to its end and then the right, each in a subshell:
//
//	{ (X) >pipe && :; { (Y) <input && if [[ -o pipefail ]]; then (exit $piped); fi; } >piped && :; }
//
// Each "&& :" keeps a status from triggering set -e before the whole pipeline has one.
func pipeline(pipe *syntax.BinaryCmd) syntax.Command {
	left := hooked(subshell(pipe.X), hookPipe)
	if pipe.Op == syntax.PipeAll {
		left.Redirs = append(left.Redirs, &syntax.Redirect{Op: syntax.DplOut, N: &syntax.Lit{Value: "2"}, Word: quoted("1")})
	}
	right := &syntax.Stmt{Cmd: subshell(pipe.Y), Redirs: []*syntax.Redirect{{Op: syntax.RdrIn, Word: quoted(hookInput)}}}
	pipefail := &syntax.Stmt{Cmd: &syntax.IfClause{
		Cond: []*syntax.Stmt{{Cmd: &syntax.TestClause{X: &syntax.UnaryTest{Op: syntax.TsOptSet, X: quoted("pipefail")}}}},
		Then: []*syntax.Stmt{{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{{Cmd: call(quoted("exit"), variable(varPiped))}}}}},
	}}
	return block(and(left, &syntax.Stmt{}), and(hooked(block(and(right, pipefail)), hookPiped), &syntax.Stmt{}))
}

// rewriteSubstitutions turns <(X) into $( (X) >pipe && :; substituted ).
func rewriteSubstitutions(word *syntax.Word) {
	for i, part := range word.Parts {
		if sub, ok := part.(*syntax.ProcSubst); ok {
			word.Parts[i] = &syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.CmdSubst{Stmts: []*syntax.Stmt{
				and(hooked(subshell(sub.Stmts...), hookPipe), &syntax.Stmt{}),
				{Cmd: call(quoted(callSubstituted))},
			}}}}
		}
	}
}

// rewriteOperands renames an unrepeatable variable where arithmetic names it without a dollar.
func rewriteOperands(operands ...syntax.ArithmExpr) {
	for _, operand := range operands {
		if word, ok := operand.(*syntax.Word); ok && syntax.ValidName(word.Lit()) && slices.Contains(unrepeatable, word.Lit()) {
			word.Parts = variable(mark + word.Lit()).Parts
		}
	}
}

var indentation = regexp.MustCompile(`\n\t+`)

// unindent turns <<- into <<, whose size the interpreter limits as a whole and not line by line.
func unindent(r *syntax.Redirect) {
	if r.Op = syntax.Hdoc; r.Hdoc == nil {
		return
	}
	for i, part := range r.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			if lit.Value = indentation.ReplaceAllString(lit.Value, "\n"); i == 0 {
				lit.Value = strings.TrimLeft(lit.Value, "\t")
			}
		}
	}
}

// runLoaded returns a statement that runs whatever was loaded last.
func (s *Shell) runLoaded() *syntax.Stmt { return hooked(s.loaded, hookNest) }

func hook(name string) *syntax.Redirect {
	return &syntax.Redirect{Op: syntax.RdrOut, Word: quoted(name)}
}

func hooked(cmd syntax.Command, name string) *syntax.Stmt {
	return &syntax.Stmt{Cmd: cmd, Redirs: []*syntax.Redirect{hook(name)}}
}

func and(x, y *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: x, Y: y}}
}

func block(stmts ...*syntax.Stmt) syntax.Command { return &syntax.Block{Stmts: stmts} }
func subshell(stmts ...*syntax.Stmt) syntax.Command {
	return &syntax.Subshell{Stmts: inSubshell(callSubshell, stmts)}
}
func call(words ...*syntax.Word) syntax.Command { return &syntax.CallExpr{Args: words} }

func quoted(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: text}}}
}

func variable(name string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{
		&syntax.ParamExp{Param: &syntax.Lit{Value: name}},
	}}}}
}
