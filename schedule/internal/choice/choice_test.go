package choice

import (
	"slices"
	"testing"
)

type item struct{ id, value, extra int }

func items(s *Source) (all []item) {
	s.Repeat(1, 6, func(id int) {
		it := item{id: id, value: s.Intn(1000)}
		s.Maybe(50, func() { it.extra = 1 + s.Intn(3) })
		all = append(all, it)
	})
	return all
}

func TestReplayRepeatsTheValue(t *testing.T) {
	for seed := range uint64(200) {
		source := FromSeed(seed)
		want := items(source)
		if got := items(Replay(source.Record())); !slices.Equal(got, want) {
			t.Fatalf("seed %d: replayed %v, want %v", seed, got, want)
		}
	}
}

func TestBytes(t *testing.T) {
	if got, want := items(FromBytes(nil)), []item{{}}; !slices.Equal(got, want) {
		t.Errorf("no bytes gave %v, want the simplest value %v", got, want)
	}
	// Two items; 0x0102 with an extra of 1+2; then the bytes run out.
	if got, want := items(FromBytes([]byte{1, 1, 2, 99, 2})), []item{{0, 258, 3}, {1, 0, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSimplerKeepsBoundsAndTheOtherChoices(t *testing.T) {
	for seed := range uint64(100) {
		source := FromSeed(seed)
		before := items(source)
		for record := range source.Record().Simpler() {
			replay := Replay(record)
			after := items(replay)
			if !replay.Record().Less(source.Record()) || len(after) == 0 {
				t.Fatalf("seed %d: %v is no valid simplification of %v", seed, after, before)
			}
			changed := slices.DeleteFunc(slices.Clone(after), func(it item) bool { return slices.Contains(before, it) })
			if len(changed) > 1 || len(changed) == 1 && len(after) != len(before) {
				t.Fatalf("seed %d: one step turned %v into %v", seed, before, after)
			}
		}
	}
}

func TestCertainAndImpossibleParts(t *testing.T) {
	source := FromSeed(1)
	if !source.Chance(100) || source.Chance(0) {
		t.Error("a fresh source ignored a chance of 100 or of 0")
	}
	if replay := Replay(source.Record()); !replay.Chance(100) || replay.Chance(0) {
		t.Error("a replay ignored a chance of 100 or of 0")
	}
	if steps := slices.Collect(source.Record().Simpler()); len(steps) != 0 {
		t.Errorf("%d simplifications of choices that were never free", len(steps))
	}
}
