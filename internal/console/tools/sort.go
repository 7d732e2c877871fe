package tools

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sortKey is a range of fields, and how to compare it.
type sortKey struct {
	first, last int    // last is 0 for the end of the line
	modes       string // of the letters b, f, h, n, r and V
}

var (
	keySyntax     = regexp.MustCompile(`^([1-9]\d{0,5})([bfhnrV]*)(?:,([1-9]\d{0,5})([bfhnrV]*))?$`)
	blankField    = regexp.MustCompile(`[ \t]*[^ \t]+`)
	leadingNumber = regexp.MustCompile(`^\s*(-?\d*\.?\d+)([kKMGTPE]?)`)
	versionPart   = regexp.MustCompile(`\d+|\D+`)
)

func sortLines(c *call) {
	for _, mode := range [][2]string{
		{"b", "ignore-leading-blanks"}, {"f", "ignore-case"}, {"h", "human-numeric-sort"},
		{"n", "numeric-sort"}, {"r", "reverse"}, {"V", "version-sort"},
	} {
		c.flag(mode[0], mode[1])
	}
	unique, stable, separator := c.flag("u", "unique"), c.flag("s", "stable"), c.option("t", "field-separator")
	specs := c.flags.StringArrayP("key", "k", nil, "")
	files := c.parse(0)
	var global string
	for _, mode := range strings.Split("bfhnrV", "") {
		if c.flags.ShorthandLookup(mode).Changed {
			global += mode
		}
	}
	var keys []sortKey
	for _, spec := range *specs {
		m := keySyntax.FindStringSubmatch(spec)
		if m == nil {
			fatalf("the key '%s' is not supported; supported: FIELD[,FIELD], with the letters b, f, h, n, r and V", spec)
		}
		key := sortKey{modes: cmp.Or(m[2]+m[4], global)}
		key.first, _ = strconv.Atoi(m[1])
		key.last, _ = strconv.Atoi(m[3])
		keys = append(keys, key)
	}
	if keys == nil {
		keys = []sortKey{{first: 1, modes: global}}
	}
	compare := func(a, b string) int {
		for _, key := range keys {
			if order := key.compare(key.of(a, *separator), key.of(b, *separator)); order != 0 {
				return order
			}
		}
		switch {
		case *unique || *stable:
			return 0
		case strings.Contains(global, "r"):
			return strings.Compare(b, a)
		}
		return strings.Compare(a, b)
	}
	lines := c.lines(files)
	slices.SortStableFunc(lines, compare)
	if *unique {
		lines = slices.CompactFunc(lines, func(a, b string) bool { return compare(a, b) == 0 })
	}
	for _, line := range lines {
		c.println(line)
	}
}

func (k sortKey) of(line, separator string) string {
	if k.first == 1 && k.last == 0 {
		return line
	}
	fields := strings.Split(line, separator)
	if separator == "" {
		fields = blankField.FindAllString(line, -1) // a field keeps the blanks before it
	}
	if k.last > 0 {
		fields = fields[:min(k.last, len(fields))]
	}
	return strings.Join(fields[min(k.first-1, len(fields)):], separator)
}

func (k sortKey) compare(a, b string) int {
	has := func(mode string) bool { return strings.Contains(k.modes, mode) }
	if has("r") {
		a, b = b, a
	}
	if has("b") {
		a, b = strings.TrimLeft(a, " \t"), strings.TrimLeft(b, " \t")
	}
	if has("f") {
		a, b = strings.ToUpper(a), strings.ToUpper(b)
	}
	switch {
	case has("n"), has("h"):
		x, xUnit := leadingValue(a)
		y, yUnit := leadingValue(b)
		if has("h") && xUnit != yUnit {
			return cmp.Compare(xUnit, yUnit)
		}
		return cmp.Compare(x, y)
	case has("V"):
		return slices.CompareFunc(versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1), func(x, y string) int {
			m, errX := strconv.ParseUint(x, 10, 64)
			n, errY := strconv.ParseUint(y, 10, 64)
			if errX != nil || errY != nil {
				return strings.Compare(x, y)
			}
			return cmp.Compare(m, n)
		})
	}
	return strings.Compare(a, b)
}

// leadingValue returns the number that text begins with, or 0, and the rank of its unit.
func leadingValue(text string) (value float64, unit int) {
	m := leadingNumber.FindStringSubmatch(text)
	if m == nil {
		return 0, 0
	}
	value, _ = strconv.ParseFloat(m[1], 64)
	return value, strings.Index(" KMGTPE", strings.ToUpper(m[2]))
}
