package main

import (
	"errors"
	"io"
	"os"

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

// A formatFlag says how a command answers. It is checked as the flag is parsed, before any long work.
type formatFlag string

func (f *formatFlag) register(cmd *cobra.Command) {
	*f = "text"
	cmd.Flags().VarP(f, "output", "o", "text or json")
	offer(cmd, "output", "text", "json")
}

// print writes doc to standard output, and returns the exit status that it calls for.
func (f *formatFlag) print(cmd *cobra.Command, doc document) (err error) {
	if out := cmd.OutOrStdout(); *f == "json" {
		err = report.WriteJSON(out, doc)
	} else {
		err = doc.Text(out, styleOf(out))
	}
	if err == nil && doc.Failed() {
		return statusFailed
	}
	return err
}

func (f *formatFlag) String() string { return string(*f) }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(s string) error {
	if s != "text" && s != "json" {
		return errors.New("the formats are text and json")
	}
	*f = formatFlag(s)
	return nil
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
