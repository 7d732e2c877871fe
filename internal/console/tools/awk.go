package tools

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// awk is the part of awk that picks and counts lines and columns. It has no loops, so it always ends.
func awk(c *call) {
	separator, assignments := c.flags.StringP("field-separator", "F", " ", ""), c.flags.StringArrayP("assign", "v", nil, "")
	args := c.parse(1)
	rules := parseAwk(args[0])
	r := &awkRun{call: c, patterns: map[string]*regexp.Regexp{}, vars: map[string]awkValue{
		"FS": {text: awkEscapes.Replace(*separator)}, "OFS": {text: " "}, "ORS": {text: "\n"}, "NR": number(0),
	}}
	for _, assignment := range *assignments {
		name, value, _ := strings.Cut(assignment, "=")
		checkAssignable(name)
		r.vars[name] = input(awkEscapes.Replace(value))
	}
	r.apply(rules, "BEGIN")
	for i, line := range c.lines(args[1:]) {
		if r.exited || r.err != nil {
			break
		}
		r.vars["NR"] = number(float64(i + 1))
		r.split(line)
		r.apply(rules, "")
	}
	r.apply(rules, "END")
	check(r.err)
}

var awkEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\/`, "/", `\t`, "\t", `\"`, `"`, `\\`, `\`)

// An awkValue is text, which may also count as a number when compared.
type awkValue struct {
	text    string
	value   float64
	numeric bool
}

func number(n float64) awkValue {
	if n == math.Trunc(n) && math.Abs(n) < 1e16 {
		return awkValue{strconv.FormatInt(int64(n), 10), n, true}
	}
	return awkValue{strconv.FormatFloat(n, 'g', 6, 64), n, true}
}

func truth(b bool) awkValue {
	if b {
		return number(1)
	}
	return number(0)
}

// input returns a field or other outside text, which is numeric if it looks so.
func input(text string) awkValue {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return awkValue{text, n, err == nil && leadingNumber.MatchString(text)}
}

func (v awkValue) number() float64 {
	if v.numeric {
		return v.value
	}
	n, _ := leadingValue(v.text)
	return n
}

// index returns the value as a position, the same on every processor.
func (v awkValue) index() int { return int(max(-1, min(cmp.Or(v.number(), 0), math.MaxInt32))) }

func (v awkValue) isTrue() bool { return v.numeric && v.value != 0 || !v.numeric && v.text != "" }

func (v awkValue) compare(w awkValue) int {
	if v.numeric && w.numeric {
		return cmp.Compare(v.value, w.value)
	}
	return strings.Compare(v.text, w.text)
}

type (
	awkExpr func(*awkRun) awkValue
	awkStmt func(*awkRun)
	awkRule struct {
		when    string // BEGIN, END, or empty for each line
		pattern awkExpr
		action  awkStmt
	}
)

type awkRun struct {
	*call
	vars            map[string]awkValue
	fields          []string // $0 and onwards
	patterns        map[string]*regexp.Regexp
	skipped, exited bool
	held            int // bytes in variables
	err             error
}

func (r *awkRun) apply(rules []awkRule, when string) {
	r.skipped = false
	for _, rule := range rules {
		if rule.when == when && !r.skipped && r.err == nil && (rule.pattern == nil || rule.pattern(r).isTrue()) {
			rule.action(r)
		}
	}
}

func (r *awkRun) regexp(pattern string) *regexp.Regexp {
	if r.patterns[pattern] == nil {
		re, err := compilePOSIX(pattern, true, false)
		if err != nil {
			r.err = err
			return regexp.MustCompile("")
		}
		r.patterns[pattern] = re
	}
	return r.patterns[pattern]
}

func (r *awkRun) split(line string) {
	var fields []string
	switch separator := r.vars["FS"].text; {
	case separator == " " || line == "":
		fields = strings.Fields(line)
	case len(separator) == 1:
		fields = strings.SplitN(line, separator, maxPieces+1)
	default:
		fields = r.regexp(separator).Split(line, maxPieces+1)
	}
	r.fields = append([]string{line}, few(fields)...)
	r.vars["NF"] = number(float64(len(fields)))
}

func (r *awkRun) field(i int) awkValue {
	if i < 0 || i >= len(r.fields) {
		return awkValue{}
	}
	return input(r.fields[i])
}

func (r *awkRun) variable(name string) awkValue {
	if v, ok := r.vars[name]; ok {
		return v
	}
	return awkValue{numeric: true} // both "" and 0
}

func (r *awkRun) assign(name string, value awkValue) {
	const most = 8 * maxLine
	if r.held += len(value.text) - len(r.vars[name].text); r.held > most {
		fatalf("the variables hold more than %d MiB, the limit", most>>20)
	}
	r.vars[name] = value
}

var awkDirective = regexp.MustCompile(`%[-+ 0]*\d{0,4}(?:\.\d{1,2})?.`)

func (r *awkRun) format(args []awkValue) string {
	rest := args[1:]
	if strings.Count(args[0].text, "%") > maxLine/10_000 { // each may be that wide
		check(errLongLine)
	}
	return awkDirective.ReplaceAllStringFunc(args[0].text, func(directive string) string {
		verb := directive[len(directive)-1]
		if verb == '%' {
			return "%"
		}
		var v awkValue
		if len(rest) > 0 {
			v, rest = rest[0], rest[1:]
		}
		switch verb {
		case 's':
			return fmt.Sprintf(directive, v.text)
		case 'd':
			return fmt.Sprintf(directive[:len(directive)-1]+".0f", math.Trunc(v.number()))
		case 'f':
			return fmt.Sprintf(directive, v.number())
		}
		r.err = fmt.Errorf("printf: %s is not supported; supported: %%s, %%d, %%f", directive)
		return ""
	})
}

func (r *awkRun) binary(op string, a, b awkValue) awkValue {
	switch op {
	case "":
		if len(a.text)+len(b.text) > maxLine {
			r.err = errLongLine
			return a
		}
		return awkValue{text: a.text + b.text}
	case "~", "!~":
		return truth(r.regexp(b.text).MatchString(a.text) == (op == "~"))
	case "==", "!=":
		return truth((a.compare(b) == 0) == (op == "=="))
	case "<", ">=":
		return truth((a.compare(b) < 0) == (op == "<"))
	case ">", "<=":
		return truth((a.compare(b) > 0) == (op == ">"))
	case "+":
		return number(a.number() + b.number())
	case "-":
		return number(a.number() - b.number())
	case "*":
		return number(a.number() * b.number())
	}
	if b.number() == 0 {
		r.err = fmt.Errorf("division by zero in %s", op)
		return a
	}
	if op == "%" {
		return number(math.Mod(a.number(), b.number()))
	}
	return number(a.number() / b.number())
}
