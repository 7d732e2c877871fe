package tools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func sed(c *call) {
	quiet, inPlace := c.flag("n", "quiet"), c.flag("i", "in-place")
	extended, alias := c.flag("E", "regexp-extended"), c.flag("r", "extended")
	scripts := c.flags.StringArrayP("expression", "e", nil, "")
	files := c.parse(0)
	if len(*scripts) == 0 {
		if len(files) == 0 {
			fatalf("usage: sed [-nEi] SCRIPT [FILE]…")
		}
		*scripts, files = files[:1], files[1:]
	}
	parser := sedParser{rest: strings.Join(*scripts, "\n"), extended: *extended || *alias}
	program := parser.commands(0)
	if *inPlace && len(files) == 0 {
		fatalf("no input files")
	}
	var input string
	c.each(files, func(name, text string) {
		if !*inPlace {
			if input != "" && !strings.HasSuffix(input, "\n") {
				input += "\n"
			}
			input += text
		} else if out, err := edit(program, text, *quiet); err != nil {
			c.fail("%s: %v", name, err)
		} else if err := c.FS.WriteFile(c.Abs(name), []byte(out)); err != nil {
			c.fail("%s: %v", name, err)
		}
	})
	c.print(must(edit(program, input, *quiet)))
}

// sedAddress selects a line by number, by pattern or as the last; or, ending a range, by distance.
type sedAddress struct {
	line     int
	re       *regexp.Regexp
	last     bool
	relative bool
}

type sedCommand struct {
	from, to *sedAddress
	negated  bool
	verb     byte
	text     string // of a, i and c, or the replacement of s
	block    []*sedCommand

	re            *regexp.Regexp
	nth           int
	global, print bool
}

type sedParser struct {
	rest     string
	extended bool
	previous *regexp.Regexp // which an empty pattern stands for
}

func (p *sedParser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// span consumes the leading characters that are in set.
func (p *sedParser) span(set string) string {
	rest := strings.TrimLeft(p.rest, set)
	text := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return text
}

// until consumes through the next unescaped delimiter.
func (p *sedParser) until(delimiter byte) (string, error) {
	var text strings.Builder
	for i := 0; i < len(p.rest); i++ {
		switch ch := p.rest[i]; {
		case ch == delimiter:
			p.rest = p.rest[i+1:]
			return text.String(), nil
		case ch == '\\' && i+1 < len(p.rest):
			if i++; p.rest[i] != delimiter {
				text.WriteByte(ch)
			}
		}
		text.WriteByte(p.rest[i])
	}
	return "", fmt.Errorf("unterminated expression: no closing %c", delimiter)
}

func (p *sedParser) regexp(pattern string, ignoreCase bool) *regexp.Regexp {
	if pattern != "" {
		p.previous = must(compilePOSIX(pattern, p.extended, ignoreCase))
	} else if p.previous == nil {
		fatalf("no previous regular expression")
	}
	return p.previous
}

const digits = "0123456789"

func (p *sedParser) address() *sedAddress {
	if p.take("$") {
		return &sedAddress{last: true}
	}
	if p.take("/") {
		return &sedAddress{re: p.regexp(must(p.until('/')), p.take("I"))}
	}
	relative := p.take("+")
	if number := p.span(digits); number != "" {
		return &sedAddress{line: must(strconv.Atoi(number)), relative: relative}
	}
	return nil
}

func (p *sedParser) commands(depth int) (program []*sedCommand) {
	const maxDepth = 20
	for {
		p.span(" \t\n;")
		if p.rest == "" && depth == 0 || depth > 0 && p.take("}") {
			return program
		}
		cmd := &sedCommand{from: p.address()}
		if cmd.from != nil && p.take(",") {
			cmd.to = p.address()
		}
		cmd.negated = strings.Contains(p.span(" !"), "!")
		if p.rest == "" || depth > maxDepth {
			fatalf("missing command or }")
		}
		cmd.verb, p.rest = p.rest[0], p.rest[1:]
		switch cmd.verb {
		case 'd', 'p', 'q':
		case '{':
			cmd.block = p.commands(depth + 1)
		case 's':
			p.substitution(cmd)
		case 'a', 'i', 'c':
			p.span(" ")
			_ = p.take("\\\n") || p.take(`\`) // the backslash keeps the indentation that follows
			p.rest += "\n"
			cmd.text = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`, `\`, "").Replace(must(p.until('\n')))
		default:
			fatalf("the command %q is not supported; supported: s, d, p, q, a, i, c and {…}, with addresses", cmd.verb)
		}
		program = append(program, cmd)
	}
}

var groupReference = regexp.MustCompile(`\\.`)

func (p *sedParser) substitution(cmd *sedCommand) {
	if p.rest == "" {
		fatalf("unterminated `s' command")
	}
	delimiter := p.rest[0]
	p.rest = p.rest[1:]
	pattern, err := p.until(delimiter)
	if err == nil {
		cmd.text, err = p.until(delimiter)
	}
	if err != nil {
		fatalf("unterminated `s' command")
	}
	flags := p.span("gpiI" + digits)
	if p.span(" "); p.rest != "" && !strings.ContainsAny(p.rest[:1], ";}\n") {
		fatalf("the option %q to `s' is not supported; supported: g, p, i and a number", p.rest[0])
	}
	cmd.global, cmd.print = strings.Contains(flags, "g"), strings.Contains(flags, "p")
	cmd.nth, _ = strconv.Atoi(strings.Trim(flags, "gpiI"))
	cmd.re = p.regexp(pattern, strings.ContainsAny(flags, "iI"))
	for _, escape := range groupReference.FindAllString(cmd.text, -1) {
		if n, err := strconv.Atoi(escape[1:]); err == nil && n > cmd.re.NumSubexp() {
			fatalf("invalid reference %s on `s' command's RHS", escape)
		} else if strings.Contains("ULul", escape[1:]) {
			fatalf("case conversion with %s is not supported", escape)
		}
	}
}

// sedRun is the state of a pass over one input.
type sedRun struct {
	out            strings.Builder
	line, appended string
	number         int
	last           bool
	deleted, quit  bool
	ranges         map[*sedCommand]int // the line at which each open range began
}

func edit(program []*sedCommand, input string, quiet bool) (string, error) {
	r := sedRun{ranges: map[*sedCommand]int{}}
	lines := splitLines(input)
	for i := 0; i < len(lines) && !r.quit; i++ {
		r.line, r.appended, r.number, r.last, r.deleted = lines[i], "", i+1, i == len(lines)-1, false
		before := r.out.Len()
		if err := r.apply(program); err != nil {
			return "", err
		}
		if !quiet && !r.deleted {
			r.out.WriteString(r.line + "\n")
		}
		if r.last && r.appended == "" && r.out.Len() > before && !strings.HasSuffix(input, "\n") {
			return strings.TrimSuffix(r.out.String(), "\n"), nil
		}
		r.out.WriteString(r.appended)
	}
	return r.out.String(), nil
}

func (r *sedRun) matches(a *sedAddress) bool {
	if a.re != nil {
		return a.re.MatchString(r.line)
	}
	return a.last && r.last || a.line == r.number
}

func (r *sedRun) selects(cmd *sedCommand) bool {
	if cmd.to == nil {
		return cmd.from == nil || r.matches(cmd.from)
	}
	began, open := r.ranges[cmd]
	if fromZero := *cmd.from == (sedAddress{}) && r.number == 1; fromZero {
		open = true // 0,/re/ may end on the first line
	} else if !open {
		if began = r.number; !r.matches(cmd.from) {
			return false
		}
	}
	var ends bool
	switch to := cmd.to; {
	case to.relative:
		ends = r.number-began >= to.line
	case to.re == nil && !to.last:
		ends = r.number >= to.line
	default:
		ends = open && r.matches(to)
	}
	if r.ranges[cmd] = began; ends {
		delete(r.ranges, cmd)
	}
	return true
}

func (r *sedRun) apply(program []*sedCommand) (err error) {
	const maxOutput = 16 * maxLine
	for _, cmd := range program {
		if r.out.Len()+len(r.appended) > maxOutput {
			return fmt.Errorf("the output would be larger than %d MiB, the limit", maxOutput>>20)
		}
		if r.deleted || r.quit || err != nil {
			break
		}
		if r.selects(cmd) == cmd.negated {
			continue
		}
		switch cmd.verb {
		case '{':
			err = r.apply(cmd.block)
		case 's':
			err = r.substitute(cmd)
		case 'd':
			r.deleted = true
		case 'q':
			r.quit = true
		case 'p':
			r.out.WriteString(r.line + "\n")
		case 'a':
			r.appended += cmd.text + "\n"
		case 'i', 'c':
			if _, open := r.ranges[cmd]; cmd.verb == 'i' || !open {
				r.out.WriteString(cmd.text + "\n")
			}
			r.deleted = cmd.verb == 'c'
		}
	}
	return err
}

func (r *sedRun) substitute(cmd *sedCommand) error {
	matches := few(cmd.re.FindAllStringSubmatchIndex(r.line, maxPieces+1))
	if matches = matches[min(max(cmd.nth-1, 0), len(matches)):]; len(matches) == 0 {
		return nil
	}
	if !cmd.global {
		matches = matches[:1]
	}
	var out strings.Builder
	end := 0
	for _, m := range matches {
		out.WriteString(r.line[end:m[0]])
		for i := 0; i < len(cmd.text); i++ {
			ch, escaped := cmd.text[i], cmd.text[i] == '\\' && i+1 < len(cmd.text)
			if escaped {
				i++
				ch = cmd.text[i]
			}
			switch {
			case !escaped && ch == '&':
				out.WriteString(r.line[m[0]:m[1]])
			case escaped && ch >= '0' && ch <= '9':
				if group := m[2*(ch-'0'):]; group[0] >= 0 {
					out.WriteString(r.line[group[0]:group[1]])
				}
			case escaped && ch == 'n':
				out.WriteByte('\n')
			case escaped && ch == 't':
				out.WriteByte('\t')
			default:
				out.WriteByte(ch)
			}
			if out.Len() > maxLine {
				return errLongLine
			}
		}
		end = m[1]
	}
	if r.line = out.String() + r.line[end:]; cmd.print {
		r.out.WriteString(r.line + "\n")
	}
	return nil
}
