package schedtest

import (
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/leanovate/gopter"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"

	"github.com/podfit/podfit/schedule/internal/choice"
)

// A Generator makes random values that are valid by construction, and stay valid
// as they shrink. Get one from a [Space]. It is safe for concurrent use.
type Generator[T any] struct {
	draw func(*choice.Source) T
	// If generated is set, a value is what that draws with the objects of around.
	generated func(*choice.Source) T
	around    []runtime.Object
}

// FromSeed returns the value that seed stands for: always the same one.
func (g Generator[T]) FromSeed(seed int64) T {
	return g.draw(choice.FromSeed(uint64(seed)).Unrecorded())
}

// FromBytes returns the value that data stands for, for use in a fuzz target.
// Any bytes will do; no bytes give the simplest value.
func (g Generator[T]) FromBytes(data []byte) T { return g.draw(choice.FromBytes(data)) }

// Shrink returns the simplest value that it can reach from FromSeed(seed) through
// values for which fails is true.
func (g Generator[T]) Shrink(seed int64, fails func(T) bool) T {
	source := choice.FromSeed(uint64(seed))
	g.draw(source)
	best := source.Record()
	for improved := true; improved; {
		improved = false
		// A success resumes at the same place: what came before it has just been tried.
		candidates := slices.Collect(best.Simpler())
		for i := 0; i < len(candidates); i++ {
			if value, record := g.replay(candidates[i]); record.Less(best) && fails(value) {
				best, improved = record, true
				candidates = slices.Collect(best.Simpler())
				i--
			}
		}
	}
	value, _ := g.replay(best) // afresh, in case fails changed what it was given
	return value
}

func (g Generator[T]) replay(r *choice.Record) (T, *choice.Record) {
	source := choice.Replay(r)
	value := g.draw(source)
	return value, source.Record()
}

// Gen returns g as a gopter generator, with its shrinker.
func (g Generator[T]) Gen() gopter.Gen {
	// gopter hands a shrinker only the value, so the choices behind recent values are remembered.
	origins := lru.New(2048)
	shrinker := func(value any) gopter.Shrink {
		origin, ok := origins.Get(fingerprint(value))
		if !ok {
			return gopter.NoShrink
		}
		from := origin.(*choice.Record)
		candidates := slices.Collect(from.Simpler())
		return func() (any, bool) {
			for len(candidates) > 0 {
				simpler, record := g.replay(candidates[0])
				candidates = candidates[1:]
				if record.Less(from) {
					origins.Add(fingerprint(simpler), record)
					return simpler, true
				}
			}
			return nil, false
		}
	}
	return func(p *gopter.GenParameters) *gopter.GenResult {
		source := choice.FromSeed(p.NextUint64())
		value := g.draw(source)
		origins.Add(fingerprint(value), source.Record())
		return gopter.NewGenResult(value, shrinker)
	}
}

// Map returns a generator of f's results, which shrinks as g does.
func Map[T, U any](g Generator[T], f func(T) U) Generator[U] {
	return Generator[U]{draw: func(s *choice.Source) U { return f(g.draw(s)) }}
}

// Combine returns a generator of f's results on one value from each of a and b.
func Combine[A, B, T any](a Generator[A], b Generator[B], f func(A, B) T) Generator[T] {
	return Generator[T]{draw: func(s *choice.Source) T {
		var first A
		s.Maybe(100, func() { first = a.draw(s) }) // enclosed, so that shrinking it leaves b's choices in place
		return f(first, b.draw(s))
	}}
}

// SliceOf returns a generator of between least and most values from g.
func SliceOf[T any](g Generator[T], least, most int) Generator[[]T] {
	return Generator[[]T]{draw: func(s *choice.Source) (values []T) {
		s.Repeat(max(least, 0), most, func(int) { values = append(values, g.draw(s)) })
		return values
	}}
}

func fingerprint(value any) [sha256.Size]byte {
	// Values that JSON cannot tell apart share an entry, which can only make shrinking less effective.
	text, _ := json.Marshal(value)
	return sha256.Sum256(text)
}
