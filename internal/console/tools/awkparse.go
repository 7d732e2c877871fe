package tools

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// awkParser compiles a program into closures.
type awkParser struct {
	rest     string
	printing bool // where > would be a redirection
}

var awkToken = regexp.MustCompile(`^(?s)[ \t]*("(?:\\.|[^"\\])*"|\d*\.?\d+|[A-Za-z_]\w*|\+\+|--|&&|\|\||!~|[-+=!<>]=|.)?`)

func parseAwk(program string) (rules []awkRule) {
	const maxProgram = 16 << 10 // which also bounds its nesting
	if len(program) > maxProgram {
		fatalf("the program is longer than %d KiB, the limit", maxProgram>>10)
	}
	p := &awkParser{rest: program}
	for p.skipSeparators(); p.peek() != ""; p.skipSeparators() {
		rule := awkRule{action: func(r *awkRun) { r.println(r.field(0).text) }}
		if token := p.peek(); token == "BEGIN" || token == "END" {
			rule.when = p.next()
		} else if token != "{" {
			rule.pattern = p.expression()
		}
		if token := p.peek(); token == "{" {
			rule.action = p.statement()
		} else if !endsStatement(token) {
			p.fail()
		}
		rules = append(rules, rule)
	}
	return rules
}

func endsStatement(token string) bool { return slices.Contains([]string{"", ";", "\n", "}"}, token) }

func (p *awkParser) peek() string { return awkToken.FindStringSubmatch(p.rest)[1] }

func (p *awkParser) next() string {
	m := awkToken.FindStringSubmatch(p.rest)
	p.rest = p.rest[len(m[0]):]
	return m[1]
}

func (p *awkParser) take(token string) bool { return p.peek() == token && p.next() == token }

func (p *awkParser) expect(token string) {
	if !p.take(token) {
		p.fail()
	}
}

func (p *awkParser) skipSeparators() { p.rest = strings.TrimLeft(p.rest, " \t\n;") }

func (p *awkParser) fail() {
	fatalf("cannot read the program at %q, which is wrong or not supported; supported: patterns, BEGIN, END, print, printf, if, next, exit, fields, "+
		"variables, arithmetic, comparisons and length; no loops, arrays or other functions", strings.TrimSpace(p.rest))
}

func (p *awkParser) statement() awkStmt {
	switch {
	case p.take("{"):
		var block []awkStmt
		for p.skipSeparators(); p.peek() != "}" && p.peek() != ""; p.skipSeparators() {
			block = append(block, p.statement())
		}
		p.expect("}")
		return func(r *awkRun) {
			for i := 0; i < len(block) && !r.skipped && r.err == nil; i++ {
				block[i](r)
			}
		}
	case p.take("if"):
		condition, then, otherwise := p.operand(), p.statement(), func(*awkRun) {}
		if p.skipSeparators(); p.take("else") {
			otherwise = p.statement()
		}
		return func(r *awkRun) {
			if condition(r).isTrue() {
				then(r)
			} else {
				otherwise(r)
			}
		}
	case p.take("next"):
		return func(r *awkRun) { r.skipped = true }
	case p.take("exit"):
		status := p.list()
		return func(r *awkRun) {
			for _, v := range status(r) {
				r.status = v.index()
			}
			r.skipped, r.exited = true, true
		}
	case p.peek() == "print" || p.peek() == "printf":
		return p.print(p.next() == "printf")
	}
	e := p.expression()
	if !endsStatement(p.peek()) {
		p.fail()
	}
	return func(r *awkRun) { e(r) }
}

func (p *awkParser) print(formatted bool) awkStmt {
	bracketed := formatted && p.take("(")
	p.printing = !bracketed
	list := p.list()
	if p.printing = false; bracketed {
		p.expect(")")
	}
	if !endsStatement(p.peek()) {
		p.fail()
	}
	return func(r *awkRun) {
		values := list(r)
		if len(values) == 0 {
			values = append(values, r.field(0))
		}
		var texts []string
		for _, v := range values {
			texts = append(texts, v.text)
		}
		text := strings.Join(texts, r.vars["OFS"].text) + r.vars["ORS"].text
		if formatted {
			text = r.format(values)
		}
		if r.err == nil {
			r.print(text)
		}
	}
}

func (p *awkParser) list() func(*awkRun) []awkValue {
	var list []awkExpr
	for more := !endsStatement(p.peek()); more; more = p.take(",") {
		list = append(list, p.expression())
	}
	return func(r *awkRun) (values []awkValue) {
		size := 0
		for _, e := range list {
			value := e(r)
			if size += len(value.text) + len(r.vars["OFS"].text); size > maxLine {
				check(errLongLine)
			}
			values = append(values, value)
		}
		return values
	}
}

// awkLevels are the binary operators, loosest first. The empty one is concatenation.
var awkLevels = [][]string{{"||"}, {"&&"}, {"~", "!~"}, {"==", "!=", "<", "<=", ">", ">="}, {""}, {"+", "-"}, {"*", "/", "%"}}

var startsOperand = regexp.MustCompile(`^[\w."$(]`)

func (p *awkParser) expression() awkExpr { return p.binary(0) }

func (p *awkParser) binary(level int) awkExpr {
	if level == len(awkLevels) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for {
		op := p.peek()
		if awkLevels[level][0] == "" {
			if !startsOperand.MatchString(op) || op == "in" {
				return left
			}
			op = ""
		} else if !slices.Contains(awkLevels[level], op) || op == ">" && p.printing {
			return left
		} else {
			p.next()
		}
		a, b := left, awkExpr(nil)
		if strings.HasSuffix(op, "~") && p.take("/") {
			b = constant(awkValue{text: p.pattern()})
		} else {
			b = p.binary(level + 1)
		}
		switch op {
		case "||":
			left = func(r *awkRun) awkValue { return truth(a(r).isTrue() || b(r).isTrue()) }
		case "&&":
			left = func(r *awkRun) awkValue { return truth(a(r).isTrue() && b(r).isTrue()) }
		default:
			left = func(r *awkRun) awkValue { return r.binary(op, a(r), b(r)) }
		}
	}
}

// pattern reads the rest of a /…/.
func (p *awkParser) pattern() string {
	scanner := sedParser{rest: p.rest}
	pattern, err := scanner.until('/')
	if p.rest = scanner.rest; err != nil {
		p.fail()
	}
	return pattern
}

func constant(v awkValue) awkExpr { return func(*awkRun) awkValue { return v } }

var (
	awkName     = regexp.MustCompile(`^[A-Za-z_]`)
	awkReserved = strings.Fields(`for while do in delete getline function func return else break continue nextfile print printf
		substr index split sub gsub match sprintf tolower toupper int sqrt exp log sin cos atan2 rand srand system close fflush
		FNR FILENAME RS OFMT CONVFMT SUBSEP RSTART RLENGTH ENVIRON ARGC ARGV IGNORECASE`)
	awkAssignments = []string{"=", "+=", "-=", "++"}
)

func (p *awkParser) operand() awkExpr {
	before := p.rest
	token := p.next()
	if n, err := strconv.ParseFloat(token, 64); err == nil && !awkName.MatchString(token) {
		return constant(number(n))
	}
	switch {
	case len(token) > 1 && token[0] == '"':
		return constant(awkValue{text: awkEscapes.Replace(token[1 : len(token)-1])})
	case token == "(":
		printing := p.printing
		p.printing = false
		e := p.expression()
		p.printing = printing
		p.expect(")")
		return e
	case token == "/":
		pattern := awkValue{text: p.pattern()}
		return func(r *awkRun) awkValue { return r.binary("~", r.field(0), pattern) }
	case token == "$":
		if ahead := *p; awkName.MatchString(ahead.next()) && slices.Contains(awkAssignments, ahead.peek()) {
			break // it would assign to the field, not to the variable
		}
		e := p.operand()
		return func(r *awkRun) awkValue { return r.field(e(r).index()) }
	case token == "!":
		e := p.operand()
		return func(r *awkRun) awkValue { return truth(!e(r).isTrue()) }
	case token == "-":
		e := p.operand()
		return func(r *awkRun) awkValue { return number(-e(r).number()) }
	case token == "length":
		e := func(r *awkRun) awkValue { return r.field(0) }
		if p.peek() == "(" {
			e = p.operand()
		}
		return func(r *awkRun) awkValue { return number(float64(len(e(r).text))) }
	case awkName.MatchString(token) && !slices.Contains(awkReserved, token) && !strings.HasPrefix(p.rest, "("):
		return p.variable(token)
	}
	p.rest = before
	p.fail()
	return constant(awkValue{})
}

func checkAssignable(name string) {
	if name == "NF" || name == "NR" || slices.Contains(awkReserved, name) {
		fatalf("assigning to %s is not supported", name)
	}
}

// variable reads a variable's use, or an assignment to it.
func (p *awkParser) variable(name string) awkExpr {
	op := p.peek()
	if !slices.Contains(awkAssignments, op) {
		return func(r *awkRun) awkValue { return r.variable(name) }
	}
	checkAssignable(name)
	p.next()
	operand := constant(number(1))
	if op != "++" {
		operand = p.expression()
	}
	return func(r *awkRun) awkValue {
		old, value := r.variable(name), operand(r)
		if op != "=" {
			value = r.binary(op[:1], old, value)
		}
		if r.assign(name, value); op == "++" {
			return number(old.number())
		}
		return value
	}
}
