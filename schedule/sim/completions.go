package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// completions is a set of a Job's completion indexes, as ascending spans that do not touch.
type completions []span

type span struct{ first, last int }

// parseCompletions reads "0-3,7", leaving out what is malformed.
func parseCompletions(text string) completions {
	var all completions
	for part := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, err := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(cmp.Or(to, from), 10, 32)
		if err == nil && lastErr == nil && first <= last {
			all = append(all, span{int(first), int(last)})
		}
	}
	return all.merged()
}

func (x completions) merged() completions {
	slices.SortFunc(x, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var all completions
	for _, s := range x {
		if n := len(all) - 1; n >= 0 && s.first <= all[n].last+1 {
			all[n].last = max(all[n].last, s.last)
		} else {
			all = append(all, s)
		}
	}
	return all
}

func (x completions) with(i int) completions { return append(x, span{i, i}).merged() }

// below returns the indexes that are less than end.
func (x completions) below(end int) (kept completions) {
	for _, s := range x {
		if s.first < end {
			kept = append(kept, span{s.first, min(s.last, end-1)})
		}
	}
	return kept
}

func (x completions) size() (n int32) {
	for _, s := range x {
		n += int32(s.last - s.first + 1)
	}
	return n
}

// next returns the first index from i on that is not in the set.
func (x completions) next(i int) int {
	for _, s := range x {
		if s.first <= i && i <= s.last {
			return s.last + 1
		}
	}
	return i
}

// String writes the set as a Job's status does: a span of two is listed, a longer one abridged.
func (x completions) String() string {
	parts := make([]string, len(x))
	for i, s := range x {
		switch parts[i] = strconv.Itoa(s.first); {
		case s.last == s.first+1:
			parts[i] += "," + strconv.Itoa(s.last)
		case s.last > s.first:
			parts[i] += "-" + strconv.Itoa(s.last)
		}
	}
	return strings.Join(parts, ",")
}
