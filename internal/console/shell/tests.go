package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// diskTests ask for a file's owner or access time, which files in memory lack.
var diskTests = []string{"-N", "-O", "-G"}

// comparisons are the tests of integers, in which the interpreter takes any other text for 0.
var comparisons = map[string]syntax.BinAritOperator{
	"-eq": syntax.Eql, "-ne": syntax.Neq, "-lt": syntax.Lss, "-le": syntax.Leq, "-gt": syntax.Gtr, "-ge": syntax.Geq,
}

// testStmt turns the inside of [[ … ]] into statements, so that && and || skip what they need not
// evaluate, and integers are compared by arithmetic.
func testStmt(expr syntax.TestExpr) *syntax.Stmt {
	// The parser gives !, && and || all that follows them, so their precedence is restored here.
	var alternatives, conjunction *syntax.Stmt
	join := func(op syntax.BinCmdOperator, x, y *syntax.Stmt) *syntax.Stmt {
		if x == nil {
			return y
		}
		return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: op, X: x, Y: y}}
	}
	for negated := false; ; {
		if not, ok := expr.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
			expr, negated = not.X, !negated
			continue
		}
		list, ok := expr.(*syntax.BinaryTest)
		if !ok || list.Op != syntax.AndTest && list.Op != syntax.OrTest {
			return join(syntax.OrStmt, alternatives, join(syntax.AndStmt, conjunction, &syntax.Stmt{Negated: negated, Cmd: primary(expr)}))
		}
		conjunction = join(syntax.AndStmt, conjunction, &syntax.Stmt{Negated: negated, Cmd: block(testStmt(list.X))})
		if expr, negated = list.Y, false; list.Op == syntax.OrTest {
			alternatives, conjunction = join(syntax.OrStmt, alternatives, conjunction), nil
		}
	}
}

func primary(expr syntax.TestExpr) syntax.Command {
	switch x := expr.(type) {
	case *syntax.ParenTest:
		return block(testStmt(x.X))
	case *syntax.BinaryTest:
		left, isLeft := x.X.(*syntax.Word)
		right, isRight := x.Y.(*syntax.Word)
		if op, compares := comparisons[x.Op.String()]; compares && isLeft && isRight {
			return &syntax.ArithmCmd{X: &syntax.BinaryArithm{Op: op, X: left, Y: right}}
		}
	}
	return &syntax.TestClause{X: expr}
}

// checkTest returns why the interpreter must not be given these arguments of test, if it must not.
func checkTest(args []string) error {
	isEquality := func(word string) bool { return word == "=" || word == "==" || word == "!=" }
	tighter := false // an operator has been seen that binds more tightly than those that may follow
	for i, arg := range args {
		if i == len(args)-1 || isEquality(args[i+1]) || i > 0 && isEquality(args[i-1]) {
			continue // an operand
		}
		_, compares := comparisons[arg]
		switch {
		case slices.Contains(diskTests, arg):
			return fmt.Errorf("%s is not supported", arg)
		case compares && i > 0:
			for _, operand := range []string{args[i-1], args[i+1]} {
				if _, err := strconv.ParseInt(strings.TrimSpace(operand), 10, 64); err != nil {
					return fmt.Errorf("%s: integer expression expected", operand)
				}
			}
		case len(args) > 4 && (arg == "-o" && tighter || arg == "-a" && slices.Contains(args[:i], "!")):
			return fmt.Errorf("%s after ! or -a is not supported; use [[ … ]]", arg)
		}
		tighter = tighter || arg == "!" || arg == "-a"
	}
	return nil
}
