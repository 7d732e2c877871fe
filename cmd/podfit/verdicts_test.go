package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

// TestVerdicts runs the commands in the headers of testdata/verdicts. Under each command, a line gives
// its exit status ("exit"), or a pattern that its output must ("says") or must not ("never") hold.
func TestVerdicts(t *testing.T) {
	t.Chdir("testdata/verdicts")
	checked := 0
	for _, name := range must(filepath.Glob("*.yaml")) {
		var command string
		var got outcome
		for line := range strings.Lines(string(must(os.ReadFile(name)))) {
			if args, ok := strings.CutPrefix(strings.TrimSpace(line), "# $ podfit "); ok {
				command, got = args, podfit(t, "", must(shell.Fields(args, nil))...)
				continue
			}
			want, ok := strings.CutPrefix(strings.TrimSpace(line), "# ")
			if !ok || command == "" {
				continue
			}
			word, value, _ := strings.Cut(want, " ")
			found := regexp.MustCompile(value).MatchString(got.stdout + got.stderr)
			if checked++; !map[string]bool{"exit": value == strconv.Itoa(got.status), "says": found, "never": !found}[word] {
				t.Errorf("podfit %s: want %s, got %v", command, want, got)
			}
		}
	}
	if checked == 0 {
		t.Error("no case was found")
	}
}
