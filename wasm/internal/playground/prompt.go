package playground

import (
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/console"
)

// A Line is what has been typed at the prompt, up to the cursor.
type Line struct {
	Text string `json:"text"`
}

// Incomplete reports whether the prompt should read on.
func Incomplete(l Line) bool { return console.Incomplete(l.Text) }

// A Completion is a line with its last word carried as far as all the candidates agree.
type Completion struct {
	Text       string   `json:"text"`
	Candidates []string `json:"candidates,omitempty"`
}

// Complete does what Tab does in a shell.
func (p *Playground) Complete(l Line) (Completion, error) {
	start, candidates := p.session.Complete(l.Text)
	if len(candidates) == 0 {
		return Completion{Text: l.Text}, nil
	}
	common := []rune(slices.Min(candidates))
	for !strings.HasPrefix(slices.Max(candidates), string(common)) {
		common = common[:len(common)-1]
	}
	text := l.Text[:start] + string(common)
	if len(candidates) == 1 && !strings.HasSuffix(text, "/") && !strings.HasSuffix(text, "=") {
		text += " "
	}
	const shown = 200
	return Completion{text, candidates[:min(len(candidates), shown)]}, nil
}
