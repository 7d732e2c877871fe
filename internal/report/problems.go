package report

import (
	"errors"
	"io"
	"strings"

	"github.com/podfit/podfit/schedule/manifest"
)

// WriteWarnings writes one line for each warning, up to a screenful.
func WriteWarnings(w io.Writer, style Style, warnings []manifest.Problem) error {
	const shown = 100
	p := newPrinter(w, style)
	for _, warning := range warnings[:min(len(warnings), shown)] {
		p.line(0, yellow.of("warning: "), plain.of(warning.String()))
	}
	if len(warnings) > shown {
		p.line(0, yellow.of("warning: "), plain.f("and %d more", len(warnings)-shown))
	}
	return p.flush()
}

// WriteError writes one line for each fault within err.
func WriteError(w io.Writer, style Style, err error) error {
	p := newPrinter(w, style)
	lines := each(strings.Split(err.Error(), "\n"), strings.TrimSpace)
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		lines = each(problems, manifest.Problem.String)
	}
	for _, line := range lines {
		if line != "" {
			p.line(0, red.of("error: "), plain.of(line))
		}
	}
	return p.flush()
}
