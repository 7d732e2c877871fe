package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestREADME(t *testing.T) { walk(t, "README.md", "../..") }

func TestPlanGuide(t *testing.T) { walk(t, "docs/plan.md", "../../examples/plan") }

// walk runs each "$ " command of a page in a folder, and holds it to the output shown. A line "…" stands for any lines.
func walk(t *testing.T, page, folder string) {
	sessions := regexp.MustCompile("(?s)```console\n\\$ (?:go run ./cmd/)?podfit ([^\n]*)\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../"+page))), -1)
	if t.Chdir(folder); len(sessions) == 0 {
		t.Fatal("the page shows no command")
	}
	for _, session := range sessions {
		command, shown := session[1], session[2]
		want := regexp.MustCompile("^(?s)" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", ".*") + "$")
		if got := podfit(t, "", strings.Fields(command)...); !want.MatchString(got.stdout) || got.stderr != "" {
			t.Errorf("podfit %s: the page shows\n%s\nbut the result is %v", command, shown, got)
		}
	}
}
