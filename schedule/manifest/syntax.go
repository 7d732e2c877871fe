package manifest

// The YAML parser's errors have no types, and this is the one file that reads their words.

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const templateHint = `"{{" starts a template that was not rendered: ` +
	`pipe in the output of helm template, or quote the value`

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func isUnknownAnchor(err error) bool { return strings.Contains(err.Error(), "unknown anchor") }

// syntaxProblem turns the YAML parser's error about data into one that names the line and the likely cause.
func syntaxProblem(data []byte, firstLine int, err error) *Problem {
	parts := parserMessage.FindStringSubmatch(err.Error())
	named, _ := strconv.Atoi(parts[1]) // 0 if the parser names no line
	message := parts[2]
	lines := slices.Collect(bytes.Lines(data))
	at := faultyLine(data, lines, named, err)
	if strings.Contains(message, "exceeded max depth") {
		return problemAt(firstLine+at, 0, tooDeep)
	}
	if hint := syntaxHint(string(lines[at]), lookalikeHint(lines, at, firstLine), message); hint != "" {
		message += "; " + hint
	}
	return problemAt(firstLine+at, 0, "invalid YAML: "+message)
}

// faultyLine returns the index of the line that causes err. The parser names
// where the enclosing block began, which may be pages earlier, so this seeks the
// shortest start of the text that fails in the same way.
func faultyLine(data []byte, lines [][]byte, named int, err error) int {
	first := min(max(named-1, 0), len(lines)-1)
	if len(data) > wholeBytes {
		return first
	}
	return first + sort.Search(len(lines)-1-first, func(i int) bool {
		_, shorter := parseNode(bytes.Join(lines[:first+i+1], nil))
		return shorter != nil && shorter.Error() == err.Error()
	})
}

func syntaxHint(line, lookalike, message string) string {
	content := strings.TrimLeft(line, " \t")
	switch {
	case strings.Contains(line[:len(line)-len(content)], "\t"), strings.HasPrefix(content, "-\t"):
		return "the line is indented with a tab, and YAML takes only spaces"
	case strings.HasPrefix(content, "```"):
		return "remove this Markdown code fence"
	case strings.HasPrefix(content, "> "):
		return `remove the "> " that quotes each line`
	case lookalike != "":
		return lookalike
	case strings.Contains(line, "{{"):
		return templateHint
	case strings.Contains(message, "control characters"):
		return "is this a text file?"
	case strings.Contains(message, "end of stream"):
		return "a quote is not closed"
	case strings.Contains(message, "mapping values are not allowed"):
		return `check the indentation here and the colon on the line above, and quote a value that holds ": "`
	case strings.Contains(message, "expected key"), strings.Contains(message, "expected '-'"):
		return "the line is not indented like those before it"
	}
	return ""
}
