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
		words := few(xargsWord.FindAllString(strings.Join(lines, "\n"), maxPieces+1))
		for i, word := range words {
			words[i] = xargsQuote.ReplaceAllString(word, "$1$2$3")
		}
		return words
	}
	lines := slices.DeleteFunc(c.lines(nil), func(line string) bool { return strings.TrimSpace(line) == "" })
	var runs [][]string
	size := 0
	charge := func(bytes int) {
		const most = 16 * maxLine
		if size += bytes; size > most {
			fatalf("the commands would be longer than %d MiB, the limit", most>>20)
		}
	}
	add := func(args []string) {
		const perArgument = 16
		charge(perArgument * len(args))
		runs = append(runs, args)
	}
	switch {
	case *placeholder != "":
		for _, line := range lines {
			args := slices.Clone(command)
			for i, arg := range args {
				charge(len(arg) + strings.Count(arg, *placeholder)*len(line))
				args[i] = strings.ReplaceAll(arg, *placeholder, strings.TrimLeft(line, " \t"))
			}
			add(args)
		}
	case len(lines) == 0 && *skipEmpty:
	case len(lines) > 0 && *mostLines > 0:
		for chunk := range slices.Chunk(lines, *mostLines) {
			add(slices.Concat(command, words(chunk)))
		}
	case len(lines) > 0 && *most > 0:
		for chunk := range slices.Chunk(words(lines), *most) {
			add(slices.Concat(command, chunk))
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
