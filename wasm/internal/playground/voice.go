package playground

import (
	_ "embed"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/lessons"
)

// spanishTable has a line for each format or fixed sentence of the engine's: the English, a tab, and the Spanish.
//
//go:embed es.tsv
var spanishTable string

func spanish() map[string]string {
	formats := map[string]string{}
	for line := range strings.Lines(spanishTable) {
		english, translation, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		formats[english] = translation
	}
	return formats
}

// A Voice words the engine's sentences in the page's language. Kubernetes' own stay as they are.
type Voice struct{ *words.Glossary }

// Voice returns that of a language.
func (p *Playground) Voice(language string) Voice {
	if lessons.Language(language) == lessons.Spanish {
		return Voice{p.glossary}
	}
	return Voice{}
}

// Each translates several sentences.
func (v Voice) Each(sentences []string) (all []string) {
	for _, sentence := range sentences {
		all = append(all, v.Of(sentence))
	}
	return all
}
