// Package choice is the core of podfit's generators. A generator is a plain
// function that asks a [Source] for choices. The choices come from a seed, from a
// fuzzer's bytes or from an earlier [Record], and a value is shrunk by simplifying
// its record and running the generator again, so a shrunk value is as valid as a fresh one.
package choice

import "math/rand/v2"

type kind uint8

const (
	number   kind = iota // value is the number
	optional             // value is 1 if the part is present; inner holds its choices
	list                 // inner holds the elements; value is the least length
	element              // value is the element's id; inner holds its choices
)

// A Record is the tree of choices that one run of a generator made. Being a tree,
// it can lose an element or an optional part without the later choices moving.
type Record struct {
	kind  kind
	value int
	inner []*Record
}

// A Source answers a generator's questions. Zero is always the simplest answer.
type Source struct {
	fresh func(n int) int // nil when replaying
	old   []*Record       // what is left to replay at this level
	made  *Record
	// If unrecorded is set, made is a scrap on which every choice is noted.
	unrecorded bool
}

// FromSeed returns a source of pseudo-random choices.
func FromSeed(seed uint64) *Source {
	return &Source{fresh: rand.New(rand.NewPCG(seed, 0)).IntN, made: &Record{kind: element}}
}

// FromBytes returns a source that spends data on its choices, and then answers zero.
func FromBytes(data []byte) *Source {
	fresh := func(n int) int {
		v := 0
		for reach := n - 1; reach > 0 && len(data) > 0; reach >>= 8 {
			v, data = v<<8|int(data[0]), data[1:]
		}
		return int(uint(v) % uint(n))
	}
	return &Source{fresh: fresh, made: &Record{kind: element}}
}

// Replay returns a source that repeats r, and answers zero where r has no answer.
func Replay(r *Record) *Source {
	return &Source{old: r.inner, made: &Record{kind: element}}
}

// Unrecorded returns a fresh source that keeps no record, which saves time if its value need not shrink.
func (s *Source) Unrecorded() *Source {
	s.unrecorded = true
	return s
}

// Record returns the choices made so far.
func (s *Source) Record() *Record { return s.made }

// Intn chooses a number in [0, n). It returns 0 if n is not positive.
func (s *Source) Intn(n int) int {
	old, v := s.next(number), 0
	switch {
	case n <= 1:
	case s.fresh != nil:
		v = s.fresh(n)
	default:
		v = old.value % n
	}
	s.note(number, v)
	return v
}

// Maybe runs part in percent out of a hundred cases, and reports whether it did.
func (s *Source) Maybe(percent int, part func()) bool {
	old := s.next(optional)
	present := percent >= 100 || percent > 0 && old.value == 1
	if s.fresh != nil && percent > 0 && percent < 100 {
		present = s.fresh(100) >= 100-percent
	}
	made := s.note(optional, 0)
	if present {
		if percent < 100 { // a certain part is recorded as absent, so that no one tries to drop it
			made.value = 1
		}
		s.within(made, old.inner, part)
	}
	return present
}

// Chance is true in percent out of a hundred cases.
func (s *Source) Chance(percent int) bool { return s.Maybe(percent, func() {}) }

// Repeat runs part between least and most times. Each run gets an id that it
// keeps when others are shrunk away, so names made from ids are stable.
func (s *Source) Repeat(least, most int, part func(id int)) {
	most = max(least, most)
	old := s.next(list).inner
	n := min(max(len(old), least), most)
	if s.fresh != nil {
		n = least + s.fresh(most-least+1)
	}
	made, id := s.note(list, least), -1
	for i := range n {
		id++
		var inner []*Record
		if i < len(old) {
			id, inner = old[i].value, old[i].inner
		}
		e := made
		if !s.unrecorded {
			e = &Record{kind: element, value: id}
			made.inner = append(made.inner, e)
		}
		s.within(e, inner, func() { part(id) })
	}
}

// Pick chooses one of values, the earlier being the simpler. With none it returns the zero value.
func Pick[T any](s *Source, values ...T) T {
	i := s.Intn(len(values))
	if len(values) == 0 {
		var zero T
		return zero
	}
	return values[i]
}

func (s *Source) next(k kind) Record {
	if len(s.old) == 0 {
		return Record{}
	}
	r := s.old[0]
	s.old = s.old[1:]
	if r.kind != k {
		return Record{}
	}
	return *r
}

func (s *Source) note(k kind, value int) *Record {
	if s.unrecorded {
		return s.made
	}
	r := &Record{kind: k, value: value}
	s.made.inner = append(s.made.inner, r)
	return r
}

func (s *Source) within(made *Record, old []*Record, part func()) {
	outerMade, outerOld := s.made, s.old
	s.made, s.old = made, old
	part()
	s.made, s.old = outerMade, outerOld
}
