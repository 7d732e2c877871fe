package words

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// The library's results hold English sentences, and their types have no room for more. So a sentence is made by Say, Join
// or their like, and a Glossary that listens words it again, from the same format and values, in its own language.

// A Glossary knows the translation of what has been said while it listened.
type Glossary struct {
	formats map[string]string
	mu      sync.Mutex
	// said has the newer sentences and the older, which bounds the memory.
	said [2]map[string]string
}

var listener atomic.Pointer[Glossary]

// Listen returns a Glossary, which takes the place of any other. formats has the translation of each format, separator and fixed sentence.
func Listen(formats map[string]string) *Glossary {
	g := &Glossary{formats: formats, said: [2]map[string]string{{}}}
	listener.Store(g)
	return g
}

// Of returns a sentence's translation, or the sentence if it has none. A single word is taken for a name. g may be nil.
func (g *Glossary) Of(text string) string {
	if g == nil || !strings.Contains(text, " ") {
		return text
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.said[0][text], g.said[1][text], g.formats[text], text)
}

func (g *Glossary) note(text, translation string) {
	const most = 50_000
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.said[0]) == most {
		g.said = [2]map[string]string{{}, g.said[0]}
	}
	g.said[0][text] = translation
}

// Say is fmt.Sprintf for a sentence, or a part of one. A value that was itself said is translated with it, and so is a constant of a string type.
func Say(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if g := listener.Load(); g != nil {
		values := slices.Clone(args)
		for i, arg := range args {
			if said, ok := arg.(string); ok {
				values[i] = g.Of(said)
			} else if v := reflect.ValueOf(arg); v.Kind() == reflect.String && g.formats[v.String()] != "" {
				values[i] = g.formats[v.String()]
			}
		}
		g.note(text, fmt.Sprintf(cmp.Or(g.formats[format], format), values...))
	}
	return text
}

// Join is strings.Join for what was said.
func Join(parts []string, separator string) string {
	text := strings.Join(parts, separator)
	if g := listener.Load(); g != nil && len(parts) > 1 {
		translated := make([]string, len(parts))
		for i, part := range parts {
			translated[i] = g.Of(part)
		}
		g.note(text, strings.Join(translated, cmp.Or(g.formats[separator], separator)))
	}
	return text
}

// Count returns "1 pod" or "3 pods".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Say("%d "+noun, n)
}

// Some lists the first few names and counts the rest: "a, b and 7 more".
func Some(names []string, few int) string {
	if len(names) <= few+1 {
		return Join(names, ", ")
	}
	return Say("%s and %d more", Join(names[:few], ", "), len(names)-few)
}

// Sentence gives text a capital.
func Sentence(text string) string {
	if g := listener.Load(); g != nil {
		g.note(capital(text), capital(g.Of(text)))
	}
	return capital(text)
}

func capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}
