package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/manifest"
)

// A document is a command's answer. It must also encode as JSON.
type document interface {
	Text(io.Writer, report.Style) error
	// Failed reports whether the answer calls for exit status 1.
	Failed() bool
}

// A formatted document has formats besides text and JSON.
type formatted interface {
	Write(w io.Writer, format string) error
}

// checkWrites refuses a value of --write that is not FORMAT=FILE.
func (f *formatFlag) checkWrites(writes []string) error {
	for _, write := range writes {
		if format, file, _ := strings.Cut(write, "="); file == "" || !slices.Contains(f.known, format) {
			return fmt.Errorf("--write: %q is not FORMAT=FILE, with a format of %s", write, f.list("or"))
		}
	}
	return nil
}

func writeFiles(doc formatted, writes []string) error {
	for _, write := range writes {
		format, file, _ := strings.Cut(write, "=")
		var text bytes.Buffer
		if err := errors.Join(doc.Write(&text, format), os.WriteFile(file, text.Bytes(), 0o666)); err != nil {
			return fmt.Errorf("--write: %w", err)
		}
	}
	return nil
}

// A formatFlag says how a command answers. It is checked as the flag is parsed, before any long work.
type formatFlag struct {
	name string
	// known are the command's formats. Text and JSON are the default.
	known []string
}

func (f *formatFlag) register(cmd *cobra.Command) {
	if f.name = "text"; f.known == nil {
		f.known = []string{"text", "json"}
	}
	cmd.Flags().VarP(f, "output", "o", f.list("or"))
	offer(cmd, "output", f.known...)
}

// print writes doc to standard output, and returns the exit status that it calls for.
func (f *formatFlag) print(cmd *cobra.Command, doc document) (err error) {
	switch out := cmd.OutOrStdout(); f.name {
	case "text":
		err = doc.Text(out, styleOf(out))
	case "json":
		err = report.WriteJSON(out, doc)
	default:
		err = doc.(formatted).Write(out, f.name)
	}
	if err == nil && doc.Failed() {
		return statusFailed
	}
	return err
}

func (f *formatFlag) String() string { return f.name }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(s string) error {
	if !slices.Contains(f.known, s) {
		return errors.New("the formats are " + f.list("and"))
	}
	f.name = s
	return nil
}

func (f *formatFlag) list(conjunction string) string {
	last := len(f.known) - 1
	return strings.Join(f.known[:last], ", ") + " " + conjunction + " " + f.known[last]
}

func printWarnings(cmd *cobra.Command, warnings []manifest.Problem) {
	// A closed standard error must not cost the answer.
	_ = report.WriteWarnings(cmd.ErrOrStderr(), styleOf(cmd.ErrOrStderr()), warnings)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// styleOf allows colour and wrapping on a terminal only, so that piped lines stay whole and plain.
func styleOf(w io.Writer) report.Style {
	if !isTerminal(w) {
		return report.Style{}
	}
	width, _, _ := term.GetSize(int(w.(*os.File).Fd())) // 0 if unknown
	return report.Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}
