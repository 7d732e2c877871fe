// Package tools holds the console's Unix utilities. They follow GNU's in the C locale,
// and refuse by name any option that they do not have.
package tools

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/podfit/podfit/internal/console/shell"
)

// Commands returns the utilities by name.
func Commands() map[string]shell.Command {
	commands := map[string]shell.Command{}
	for name, t := range map[string]tool{
		"awk": awk, "basename": basename, "cat": cat, "chmod": chmod, "clear": clearScreen, "cp": copyFiles, "cut": cut,
		"date": date, "dirname": dirname, "egrep": grep, "grep": grep, "head": excerpt, "jq": query, "ls": ls,
		"mkdir": mkdir, "mktemp": mktemp, "mv": copyFiles, "paste": paste, "rm": rm, "sed": sed, "seq": seq, "sleep": sleep,
		"sort": sortLines, "tac": tac, "tail": excerpt, "tee": tee, "timeout": timeout, "touch": touch, "tr": tr,
		"uniq": uniq, "watch": watch, "wc": wc, "xargs": xargs, "yq": query,
	} {
		commands[name] = t.run
	}
	return commands
}

// A tool declares its flags on the call, parses them and does its work.
type tool func(*call)

// call is one run of a tool.
type call struct {
	*shell.Process
	flags  *pflag.FlagSet
	status int
}

const statusUsage = 2

// A fatal error ends a tool at once, as log.Fatal ends a program. It never leaves this package: run recovers it.
type fatal struct{ error }

func fatalf(format string, args ...any) { panic(fatal{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(fatal{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (t tool) run(p *shell.Process) (status int) {
	c := &call{Process: p, flags: pflag.NewFlagSet(p.Args[0], pflag.ContinueOnError)}
	c.flags.SetOutput(io.Discard)
	defer func() {
		cause := recover()
		switch f, isFatal := cause.(fatal); {
		case errors.Is(f.error, pflag.ErrHelp):
			fmt.Fprintf(p.Stdout, "%s: %s\n", p.Args[0], c.supported())
		case isFatal:
			p.Failf("%v", f)
			status = statusUsage
		case cause != nil:
			panic(cause)
		}
	}()
	t(c)
	return c.status
}

func (c *call) flag(short, long string) *bool     { return c.flags.BoolP(long, short, false, "") }
func (c *call) option(short, long string) *string { return c.flags.StringP(long, short, "", "") }

// parse returns the operands, of which there must be at least need.
func (c *call) parse(need int) []string {
	if err := c.flags.Parse(c.Args[1:]); err != nil {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
			fatalf("%w, which is not supported; %s", err, c.supported())
		}
		fatalf("%w; %s", err, c.supported())
	}
	if c.flags.NArg() < need {
		fatalf("missing operand")
	}
	return c.flags.Args()
}

func (c *call) supported() string {
	var names []string
	c.flags.VisitAll(func(f *pflag.Flag) {
		if f.Shorthand == "" {
			names = append(names, "--"+f.Name)
		} else {
			names = append(names, "-"+f.Shorthand)
		}
	})
	if names == nil {
		return "it has no options here"
	}
	return "supported options: " + strings.Join(names, " ")
}

// fail reports an error that does not end the tool.
func (c *call) fail(format string, args ...any) { c.status = c.Failf(format, args...) }

// each calls f with every file that can be read, or with standard input if there are no files.
func (c *call) each(files []string, f func(name, text string)) {
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, name := range files {
		if data, err := c.ReadFile(name); err != nil {
			c.fail("%s: %v", name, err)
		} else {
			f(name, bounded(string(data)))
		}
	}
}

// bounded refuses a text whose lines or fields would take many times its own size to hold.
func bounded(text string) string {
	n := 0
	for line := range strings.Lines(text) {
		if n++; n > maxPieces {
			check(errManyPieces)
		}
		if len(line) > maxLine {
			check(errLongLine)
		}
	}
	return text
}

// few refuses a line that has been split into too many fields or matches.
func few[T any](pieces []T) []T {
	if len(pieces) > maxPieces {
		check(errManyPieces)
	}
	return pieces
}

// lines returns the lines of all the files, without their newlines.
func (c *call) lines(files []string) (all []string) {
	c.each(files, func(_, text string) { all = few(append(all, splitLines(text)...)) })
	return all
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func (c *call) print(text string) { _, _ = io.WriteString(c.Stdout, text) } // a failed write has stopped the run

func (c *call) println(line string) { c.print(line + "\n") }

// maxLine bounds a line that is read, or that sed or awk builds, which could otherwise double at each command.
const maxLine = 16 << 20

// maxPieces bounds the lines of an input, and the fields or matches in one line.
const maxPieces = 4_000_000

var (
	errLongLine   = fmt.Errorf("a line would be longer than %d MiB, the limit", maxLine>>20)
	errManyPieces = fmt.Errorf("more than %d lines, fields or matches, the limit", maxPieces)
)
