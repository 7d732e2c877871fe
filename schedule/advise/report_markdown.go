package advise

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

const (
	// markdownBytes keeps within a comment on GitHub, which holds 65,536 characters.
	markdownBytes = 60_000
	// longestText bounds each piece of a finding, so that no one crowds out the others.
	longestText, longestDetails, mostDetailed = 400, 3000, 8
)

var marks = map[string]string{string(StatusPassed): "✅ ", string(StatusFailed): "❌ ", string(StatusIncomplete): "⚠️ "}

// WriteMarkdown writes a comment for a pull request, of 60,000 bytes at most. It counts the findings that it has no room for.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	command, status := "check", string(r.Status())
	if r.diff {
		command = "diff"
	}
	fmt.Fprintf(&out, "### %spodfit %s %s: %s\n\n| Check | Result | Cases |\n|---|---|---|\n", marks[status], command, status, r.Summary())
	for _, result := range r.Results {
		// Not even a code span keeps a bar from ending its cell, and an escape can be escaped.
		cases := strings.ReplaceAll(prose(result.Summary()), "|", "¦")
		fmt.Fprintf(&out, "| %s | %s | %s |\n", result.Check, marks[result.verdict()]+result.verdict(), cases)
	}
	standing := func(want string) []Finding {
		return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.standing() != want })
	}
	for _, section := range []struct {
		title    string
		findings []Finding
		folded   bool
	}{
		{"Errors", standing(string(SeverityError)), false},
		{"Not judged", standing(string(SeverityUnjudged)), false},
		{"Warnings", standing(string(SeverityWarning)), false},
		{"Mended by this change", r.Mended, true},
		{"There before this change", standing(old), true},
		{"Accepted", standing(accepted), true},
	} {
		if len(section.findings) == 0 {
			continue
		}
		if section.folded {
			fmt.Fprintf(&out, "\n<details><summary>%s (%d)</summary>\n\n", section.title, len(section.findings))
			r.markdownList(&out, section.findings, 0)
			out.WriteString("\n</details>\n")
		} else {
			fmt.Fprintf(&out, "\n#### %s\n\n", section.title)
			r.markdownList(&out, section.findings, mostDetailed)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// markdownList adds the findings while there is room, the first few with their details.
func (r *Report) markdownList(out *strings.Builder, findings []Finding, detailed int) {
	const closing = 1000 // for the titles and counts of the sections that follow
	for i, f := range findings {
		item := fmt.Sprintf("- %s<br>%s", code(f.ID), prose(f.headline()))
		if inFile(f.Source) {
			item += fmt.Sprintf(" (%s)", code(fmt.Sprintf("%s:%d", relative(f.Source.File), f.Source.Line)))
		}
		if luck := r.luck(f); luck != "" && detailed > 0 {
			item += "<br>" + luck
		}
		if f.Accepted != "" {
			item += "<br>Reason: " + prose(f.Accepted)
		}
		if item += "\n"; i < detailed && f.Counterexample != nil {
			item += folded(r.details(f))
		}
		if out.Len()+len(item) > markdownBytes-closing {
			fmt.Fprintf(out, "- … and %d more, which `-o json` lists\n", len(findings)-i)
			return
		}
		out.WriteString(item)
	}
}

// folded returns printable lines as a block of code under a list's item. Lines are left out whole, since half a command may do harm.
func folded(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		if text.Len()+len(line) > longestDetails {
			text.WriteString("  … and more, which -o json has\n")
			break
		}
		text.WriteString("  " + line + "\n")
	}
	fence := fenceFor(text.String(), "```")
	return fmt.Sprintf("  <details><summary>Why, fixes and replay</summary>\n\n  %stext\n%s  %[1]s\n\n  </details>\n", fence, &text)
}

// fenceFor returns the backticks that text cannot close.
func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// code returns s as a code span, in which a forge finds no markup, link, mention or reference.
func code(s string) string {
	s = clip(words.Printable(s), longestText)
	if fence := fenceFor(s, "`"); len(fence) > 1 {
		return fence + " " + s + " " + fence
	}
	return "`" + s + "`"
}

// plainWord matches what means nothing to Markdown or to a forge: letters, or a number with its unit, and punctuation around them.
var plainWord = regexp.MustCompile(`^[("]?(\pL+([-']\pL+)*|\d+(\.\d+)?([%a-zA-Z]i?)?)[)"]?[.,:;]?$`)

// prose returns s with all but its plain words in code spans. Escapes would not do: a forge looks for mentions after it has undone them.
func prose(s string) string {
	var parts []string
	for rest := strings.Fields(clip(words.Printable(s), longestText)); len(rest) > 0; {
		n := slices.IndexFunc(rest, plainWord.MatchString)
		if n == 0 {
			parts, rest = append(parts, rest[0]), rest[1:]
			continue
		} else if n < 0 {
			n = len(rest)
		}
		run := strings.Join(rest[:n], " ")
		if inner := strings.TrimRight(run, ".,:;"); inner != "" {
			run = code(inner) + run[len(inner):]
		}
		parts, rest = append(parts, run), rest[n:]
	}
	return strings.Join(parts, " ")
}
