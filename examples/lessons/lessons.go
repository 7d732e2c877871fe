// Package lessons gives other programs the lessons of "podfit run --lesson NAME".
// They are written, and the fields of their types documented, in podfit's internal/lessons.
package lessons

import (
	"slices"

	"github.com/podfit/podfit/internal/lessons"
)

// These are not aliases, since a type that moves to another package counts as a change of API.
type (
	// A Lesson is a scenario with a goal.
	Lesson lessons.Lesson
	// A Language is one that the lessons are written in.
	Language lessons.Language
	// Text is what a lesson says.
	Text lessons.Text
	// An Attempt is the state that a learner has reached.
	Attempt lessons.Attempt
	// A Criterion is one part of a goal.
	Criterion struct {
		Text string `json:"text"`
		Met  bool   `json:"met"`
	}
	// A Report says how far an attempt has got.
	Report []Criterion
)

// The languages of the lessons.
const (
	English = Language(lessons.English)
	Spanish = Language(lessons.Spanish)
)

// All returns the lessons in teaching order.
func All() (all []*Lesson) {
	for _, l := range lessons.All() {
		all = append(all, (*Lesson)(l))
	}
	return all
}

// Get returns the named lesson.
func Get(name string) (*Lesson, error) {
	l, err := lessons.Get(name)
	return (*Lesson)(l), err
}

// Text returns the lesson in a language, or in English if it is not written in that one.
func (l *Lesson) Text(language Language) Text {
	return Text((*lessons.Lesson)(l).Text(lessons.Language(language)))
}

// Check judges an attempt by its state alone, where the console also judges how that came about. It changes nothing.
func (l *Lesson) Check(a Attempt, language Language) (r Report) {
	for _, c := range (*lessons.Lesson)(l).Check(lessons.Attempt(a), lessons.Language(language)) {
		r = append(r, Criterion{c.Text, c.Met})
	}
	return r
}

// Passed reports whether every criterion is met.
func (r Report) Passed() bool {
	return len(r) > 0 && !slices.ContainsFunc(r, func(c Criterion) bool { return !c.Met })
}
