package tools

import (
	"regexp"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/console/shell"
)

var (
	xargsWord  = regexp.MustCompile(`(?:"[^"\n]*"|'[^'\n]*'|\\.|\S)+`)
	xargsQuote = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'|\\(.)`)
)

func xargs(c *call) {
	const statusFailed = 123
	most, mostLines := c.flags.IntP("max-args", "n", 0, ""), c.flags.IntP("max-lines", "L", 0, "")
	placeholder, skipEmpty := c.option("I", "replace"), c.flag("r", "no-run-if-empty")
	c.flags.SetInterspersed(false)
	command := c.parse(0)
	if *most < 0 || *mostLines < 0 {
		fatalf("-n and -L take a positive number")
	}
	if len(command) == 0 {
		command = []string{"echo"}
	}
	words := func(lines []string) []string {
		words := xargsWord.FindAllString(strings.Join(lines, "\n"), -1)
		for i, word := range words {
			words[i] = xargsQuote.ReplaceAllString(word, "$1$2$3")
		}
		return words
	}
	lines := slices.DeleteFunc(c.lines(nil), func(line string) bool { return strings.TrimSpace(line) == "" })
	var runs [][]string
	switch {
	case *placeholder != "":
		for _, line := range lines {
			args := slices.Clone(command)
			for i, arg := range args {
				if strings.Count(arg, *placeholder)*len(line) > maxLine {
					check(errLongLine)
				}
				args[i] = strings.ReplaceAll(arg, *placeholder, strings.TrimLeft(line, " \t"))
			}
			runs = append(runs, args)
		}
	case len(lines) == 0 && *skipEmpty:
	case len(lines) > 0 && *mostLines > 0:
		for chunk := range slices.Chunk(lines, *mostLines) {
			runs = append(runs, slices.Concat(command, words(chunk)))
		}
	case len(lines) > 0 && *most > 0:
		for chunk := range slices.Chunk(words(lines), *most) {
			runs = append(runs, slices.Concat(command, chunk))
		}
	default:
		runs = [][]string{slices.Concat(command, words(lines))}
	}
	for _, args := range runs {
		status := c.Detached().Run(args)
		if status == shell.StatusNotFound || c.Stopped() {
			c.status = status
			break
		}
		if status != 0 {
			c.status = statusFailed
		}
	}
}
