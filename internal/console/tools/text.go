package tools

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func cat(c *call) {
	number := c.flag("n", "number")
	files := c.parse(0)
	n := 0
	c.each(files, func(_, text string) {
		if !*number {
			c.print(text)
			return
		}
		for line := range strings.Lines(text) {
			n++
			c.print(fmt.Sprintf("%6d\t%s", n, line))
		}
	})
}

func tac(c *call) {
	for _, line := range slices.Backward(c.lines(c.parse(0))) {
		c.println(line)
	}
}

var bareCount = regexp.MustCompile(`^-\d+$`)

// excerpt serves head and tail.
func excerpt(c *call) {
	if len(c.Args) > 1 && bareCount.MatchString(c.Args[1]) {
		c.Args[1] = "-n" + c.Args[1][1:]
	}
	count, bytes, quiet := c.flags.StringP("lines", "n", "10", ""), c.option("c", "bytes"), c.flag("q", "quiet")
	files := c.parse(0)
	if *bytes != "" {
		count = bytes
	}
	n, err := strconv.ParseUint(strings.TrimLeft(*count, "+-"), 10, 31)
	if err != nil {
		fatalf("invalid number: '%s'", *count)
	}
	bounds := func(total int) (from, to int) {
		switch isHead, sign, n := c.Args[0] == "head", (*count)[0], int(n); {
		case isHead && sign == '-':
			return 0, max(total-n, 0)
		case isHead:
			return 0, min(n, total)
		case sign == '+':
			return min(max(n-1, 0), total), total
		default:
			return max(total-n, 0), total
		}
	}
	gap := ""
	c.each(files, func(name, text string) {
		if len(files) > 1 && !*quiet {
			c.print(gap + "==> " + name + " <==\n")
			gap = "\n"
		}
		if *bytes != "" {
			from, to := bounds(len(text))
			c.print(text[from:to])
			return
		}
		lines := slices.Collect(strings.Lines(text))
		from, to := bounds(len(lines))
		c.print(strings.Join(lines[from:to], ""))
	})
}

func wc(c *call) {
	wanted := []*bool{c.flag("l", "lines"), c.flag("w", "words"), c.flag("m", "chars"), c.flag("c", "bytes")}
	files := c.parse(0)
	if c.flags.NFlag() == 0 {
		*wanted[0], *wanted[1], *wanted[3] = true, true, true
	}
	var names []string
	var rows [][4]int
	var total [4]int
	c.each(files, func(name, text string) {
		row := [4]int{strings.Count(text, "\n"), 0, utf8.RuneCountInString(text), len(text)}
		for range strings.FieldsSeq(text) {
			row[1]++
		}
		for i, n := range row {
			total[i] += n
		}
		names, rows = append(names, name), append(rows, row)
	})
	width := len(strconv.Itoa(total[3]))
	switch {
	case len(files) <= 1 && c.flags.NFlag() == 1:
		width = 0
	case len(files) == 0:
		width = 7 // the size of a pipe is not known beforehand
	case len(files) > 1:
		names, rows = append(names, "total"), append(rows, total)
	}
	for r, row := range rows {
		var cells []string
		for i, n := range row {
			if *wanted[i] {
				cells = append(cells, fmt.Sprintf("%*d", width, n))
			}
		}
		if len(files) > 0 {
			cells = append(cells, names[r])
		}
		c.println(strings.Join(cells, " "))
	}
}

func uniq(c *call) {
	count, repeated, unique, fold := c.flag("c", "count"), c.flag("d", "repeated"), c.flag("u", "unique"), c.flag("i", "ignore-case")
	files := c.parse(0)
	if len(files) > 1 {
		fatalf("an output file is not supported; use >")
	}
	for lines := c.lines(files); len(lines) > 0; {
		n := 1
		for n < len(lines) && (lines[n] == lines[0] || *fold && strings.EqualFold(lines[n], lines[0])) {
			n++
		}
		switch {
		case *repeated && n == 1, *unique && n > 1:
		case *count:
			c.println(fmt.Sprintf("%7d %s", n, lines[0]))
		default:
			c.println(lines[0])
		}
		lines = lines[n:]
	}
}

func cut(c *call) {
	delimiter, fields, characters := c.flags.StringP("delimiter", "d", "\t", ""), c.option("f", "fields"), c.option("c", "characters")
	onlyDelimited := c.flag("s", "only-delimited")
	files := c.parse(0)
	if (*fields == "") == (*characters == "") {
		fatalf("you must specify a list of either characters or fields")
	}
	if utf8.RuneCountInString(*delimiter) != 1 {
		fatalf("the delimiter must be a single character")
	}
	selected := parseRanges(*fields + *characters)
	if *characters != "" {
		*delimiter = ""
	}
	for _, line := range c.lines(files) {
		if !strings.Contains(line, *delimiter) {
			if !*onlyDelimited {
				c.println(line)
			}
			continue
		}
		var kept []string
		for i, part := range few(strings.SplitN(line, *delimiter, maxPieces+1)) {
			if selected(i + 1) {
				kept = append(kept, part)
			}
		}
		c.println(strings.Join(kept, *delimiter))
	}
}

// parseRanges reads a list such as 1,3-5,7-.
func parseRanges(list string) func(int) bool {
	var ranges [][2]int
	for part := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		r := [2]int{1, math.MaxInt}
		for i, text := range []string{first, last} {
			if text == "" && isRange {
				continue
			}
			if r[i], _ = strconv.Atoi(text); r[i] < 1 {
				fatalf("invalid list '%s': positions are numbered from 1", list)
			}
		}
		ranges = append(ranges, r)
	}
	return func(n int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= n && n <= r[1] })
	}
}

func paste(c *call) {
	serial, delimiter := c.flag("s", "serial"), c.flags.StringP("delimiters", "d", "\t", "")
	files := c.parse(0)
	if !*serial || utf8.RuneCountInString(*delimiter) != 1 {
		fatalf("anything but -s with one delimiter is not supported")
	}
	c.each(files, func(_, text string) { c.println(strings.Join(splitLines(text), *delimiter)) })
}

func tr(c *call) {
	remove, squeeze, complement := c.flag("d", "delete"), c.flag("s", "squeeze-repeats"), c.flag("c", "complement")
	args := c.parse(1)
	from, last := characterSet(args[0]), characterSet(args[len(args)-1])
	translate := len(args) == 2 && !*remove
	if len(args) > 2 || !translate && !*remove && !*squeeze || translate && len(last) == 0 {
		fatalf("usage: tr [-cs] SET1 SET2, or tr [-c] -d|-s SET")
	}
	c.each(nil, func(_, text string) {
		previous := rune(-1)
		c.print(strings.Map(func(r rune) rune {
			i := slices.Index(from, r)
			selected := (i >= 0) != *complement
			if selected && *remove {
				return -1
			}
			if selected && translate {
				if i < 0 || i >= len(last) {
					i = len(last) - 1
				}
				r = last[i]
			}
			if *squeeze && r == previous && (len(args) == 1 && selected || len(args) == 2 && slices.Contains(last, r)) {
				return -1
			}
			previous = r
			return r
		}, text))
	})
}

var setNames = strings.NewReplacer(
	"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:alpha:]", "A-Za-z", "[:alnum:]", "0-9A-Za-z",
	"[:space:]", "\t-\r ", "[:blank:]", "\t ", "[:punct:]", "!-/:-@[-`{-~", "[:print:]", " -~",
	`\n`, "\n", `\t`, "\t", `\r`, "\r", `\0`, "\x00", `\\`, `\`,
)

func characterSet(spec string) (set []rune) {
	const widestRange = 256
	runes := []rune(setNames.Replace(spec))
	for i := 0; i < len(runes); i++ {
		if i+2 < len(runes) && runes[i+1] == '-' && runes[i] <= runes[i+2] && runes[i+2]-runes[i] < widestRange {
			for r := runes[i]; r < runes[i+2]; r++ {
				set = append(set, r)
			}
			i += 2
		}
		set = append(set, runes[i])
	}
	return set
}

func seq(c *call) {
	separator, equalWidth := c.flags.StringP("separator", "s", "\n", ""), c.flag("w", "equal-width")
	c.flags.SetInterspersed(false) // a step may be negative
	if len(c.Args) > 1 && bareCount.MatchString(c.Args[1]) {
		c.Args = slices.Insert(c.Args, 1, "--")
	}
	args := c.parse(1)
	var numbers []int64
	for _, arg := range args {
		n, err := strconv.ParseInt(arg, 10, 62)
		if err != nil {
			fatalf("invalid argument '%s': anything but an integer is not supported", arg)
		}
		numbers = append(numbers, n)
	}
	first, step, last := int64(1), int64(1), numbers[len(numbers)-1]
	if len(numbers) > 1 {
		first = numbers[0]
	}
	if len(numbers) > 2 {
		step = numbers[1]
	}
	if len(numbers) > 3 || step == 0 {
		fatalf("usage: seq [FIRST [STEP]] LAST, with a STEP other than 0")
	}
	width := 0
	if *equalWidth {
		width = max(len(args[0]), len(args[len(args)-1]))
	}
	gap, end := "", ""
	for n := first; (step > 0 && n <= last || step < 0 && n >= last) && !c.Stopped(); n += step {
		c.print(fmt.Sprintf("%s%0*d", gap, width, n))
		gap, end = *separator, "\n"
	}
	c.print(end)
}
