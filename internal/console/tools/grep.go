package tools

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

type grepper struct {
	*call
	re                        *regexp.Regexp
	invert, only, number      *bool
	quiet, count, list, named *bool
	after, before, most       *int
	printed                   bool
}

func grep(c *call) {
	g := grepper{
		call: c, invert: c.flag("v", "invert-match"), only: c.flag("o", "only-matching"), number: c.flag("n", "line-number"),
		quiet: c.flag("q", "quiet"), count: c.flag("c", "count"), list: c.flag("l", "files-with-matches"), named: c.flag("H", "with-filename"),
		after: c.flags.IntP("after-context", "A", 0, ""), before: c.flags.IntP("before-context", "B", 0, ""), most: c.flags.IntP("max-count", "m", -1, ""),
	}
	around, patterns := c.flags.IntP("context", "C", 0, ""), c.flags.StringArrayP("regexp", "e", nil, "")
	extended, fixed, ignoreCase := c.flag("E", "extended-regexp"), c.flag("F", "fixed-strings"), c.flag("i", "ignore-case")
	word, whole, unnamed := c.flag("w", "word-regexp"), c.flag("x", "line-regexp"), c.flag("h", "no-filename")
	c.flags.Func("color", "", refuseColor)
	c.flags.Lookup("color").NoOptDefVal = "auto"
	files := c.parse(0)
	if len(*patterns) == 0 {
		if len(files) == 0 {
			fatalf("usage: grep [OPTION]… PATTERN [FILE]…")
		}
		*patterns, files = files[:1], files[1:]
	}
	var choices []string
	for pattern := range strings.SplitSeq(strings.Join(*patterns, "\n"), "\n") {
		if *fixed {
			pattern = regexp.QuoteMeta(pattern)
		} else {
			pattern = must(translate(pattern, *extended || c.Args[0] == "egrep"))
		}
		choices = append(choices, pattern)
	}
	expression := "(" + strings.Join(choices, "|") + ")"
	switch {
	case *whole:
		expression = "^" + expression + "$"
	case *word && *g.only:
		expression = `\b` + expression + `\b`
	case *word:
		expression = `(?:^|\W)` + expression + `(?:\W|$)`
	}
	g.re = must(compile(expression, *ignoreCase))
	*g.after, *g.before = max(*g.after, *around, 0), max(*g.before, *around, 0)
	*g.named = (*g.named || len(files) > 1) && !*unnamed
	found := false
	c.each(files, func(name, text string) { found = g.search(name, splitLines(text)) || found })
	if c.status != 0 {
		c.status = statusUsage
	} else if !found {
		c.status = 1
	}
}

// refuseColor checks the value of --color: the console's output is plain.
func refuseColor(when string) error {
	if when != "never" && when != "auto" {
		return errors.New("only never and auto are supported")
	}
	return nil
}

func (g *grepper) search(name string, lines []string) bool {
	if name == "-" {
		name = "(standard input)"
	}
	var hits []int
	for i, line := range lines {
		if len(hits) != *g.most && g.re.MatchString(line) != *g.invert {
			hits = append(hits, i)
		}
	}
	switch {
	case *g.quiet:
	case *g.list:
		if len(hits) > 0 {
			g.println(name)
		}
	case *g.count && *g.named:
		g.println(name + ":" + strconv.Itoa(len(hits)))
	case *g.count:
		g.println(strconv.Itoa(len(hits)))
	default:
		g.show(name, lines, hits)
	}
	return len(hits) > 0
}

func (g *grepper) show(name string, lines []string, hits []int) {
	show := func(i int, separator, text string) {
		if *g.number {
			text = strconv.Itoa(i+1) + separator + text
		}
		if *g.named {
			text = name + separator + text
		}
		g.println(text)
	}
	next := 0 // the first line that has not been shown
	for n, hit := range hits {
		if *g.only {
			for _, match := range few(g.re.FindAllString(lines[hit], maxPieces+1)) {
				if match != "" {
					show(hit, ":", match)
				}
			}
			continue
		}
		from, to := max(next, hit-*g.before), hit+min(*g.after, len(lines)-1-hit)
		if n+1 < len(hits) {
			to = min(to, hits[n+1]-1)
		}
		if (*g.after > 0 || *g.before > 0) && g.printed && (from > next || n == 0) {
			g.println("--")
		}
		for i := from; i <= to; i++ {
			if i == hit {
				show(i, ":", lines[i])
			} else {
				show(i, "-", lines[i])
			}
		}
		next, g.printed = to+1, true
	}
}
