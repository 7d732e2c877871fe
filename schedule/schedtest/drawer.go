package schedtest

import (
	"maps"
	"slices"

	"github.com/podfit/podfit/schedule/internal/choice"
)

// A drawer draws one value.
type drawer struct {
	Space
	*choice.Source
	nodeLabels, podLabels vocabulary
	claims                map[string][]string // the claims that pods may use, by namespace
	started               int                 // running pods so far
}

func generate[T any](sp Space, draw func(*drawer) T) Generator[T] {
	sp = sp.withDefaults()
	nodeLabels, podLabels := vocabularyOf(sp.NodeLabels), vocabularyOf(sp.PodLabels)
	return Generator[T]{draw: func(s *choice.Source) T {
		d := &drawer{Space: sp, Source: s, nodeLabels: nodeLabels, podLabels: podLabels}
		// With everything on at once nearly every pod is Pending, so each value gets a subset.
		for f := Resources; sp.Features == 0 && f <= Gates; f <<= 1 {
			if d.Chance(45) {
				d.Features |= f
			}
		}
		return draw(d)
	}}
}

// with runs part in percent out of a hundred cases, if all of f is in use.
func (d *drawer) with(f Features, percent int, part func()) {
	if d.Features&f != f {
		percent = 0
	}
	d.Maybe(percent, part)
}

func pick[T any](d *drawer, values ...T) T { return choice.Pick(d.Source, values...) }

// several draws between least and most values.
func several[T any](d *drawer, least, most int, draw func() T) (values []T) {
	d.Repeat(least, most, func(int) { values = append(values, draw()) })
	return values
}

// some picks between one and most distinct values.
func some[T comparable](d *drawer, most int, values ...T) (picked []T) {
	d.Repeat(1, most, func(int) { picked = appendNew(picked, pick(d, values...)) })
	return picked
}

// A vocabulary is the values of each label key, and the keys in order.
type vocabulary struct {
	keys   []string
	values map[string][]string
}

func vocabularyOf(values map[string][]string) vocabulary {
	return vocabulary{slices.Sorted(maps.Keys(values)), values}
}

// labels draws each key of v with the given chance.
func (d *drawer) labels(v vocabulary, percent int) map[string]string {
	labels := map[string]string{}
	for _, key := range v.keys {
		d.Maybe(percent, func() { labels[key] = pick(d, v.values[key]...) })
	}
	return labels
}

// label draws one label of v.
func (d *drawer) label(v vocabulary) map[string]string {
	key := pick(d, v.keys...)
	return map[string]string{key: pick(d, v.values[key]...)}
}

func (d *drawer) namespace() string {
	name := d.Namespaces[0]
	d.Maybe(30, func() { name = pick(d, d.Namespaces...) })
	return name
}
