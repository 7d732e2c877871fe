package store

import (
	"slices"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A tally keeps a broad query's counts per node up to date as pods come and go.
// A narrow query, the usual kind, needs none: its few cohorts already hold them.
type tally struct {
	key    string
	query  index.Query
	counts cow.Counts
}

const (
	// maxTallies bounds their memory, and the time that they add to each change of a pod.
	maxTallies = 32
	// visitCost is roughly how many counts can be copied in the time it takes to test one cohort.
	visitCost = 16
)

// CountPods appends how many pods the query selects on each node, a node perhaps several times.
// Nodes that are not present may be among them; they are in no domain.
func (c *Store) CountPods(counts []cow.Count, q index.Query) []cow.Count {
	if kept, ok := c.findTally(q); ok {
		return kept.AppendTo(counts)
	}
	start := len(counts)
	counts, visits := c.Pods.Cohorts.Count(counts, q, c.namespacesOf(&q.Terms[0]), c.Objects.namespaceLabels)
	if found := counts[start:]; len(found)+visitCost*visits > 2*c.Nodes.Count+16*visitCost {
		c.keepTally(q, found)
	}
	return counts
}

func (c *Store) findTally(q index.Query) (cow.Counts, bool) {
	c.mu.Lock()
	tallies := c.tallies.Items() // readers replace the list, and never write to it
	c.mu.Unlock()
	if len(tallies) > 0 {
		key := q.Key()
		for i := range tallies {
			if tallies[i].key == key {
				return tallies[i].counts, true
			}
		}
	}
	return cow.Counts{}, false
}

func (c *Store) keepTally(q index.Query, found []cow.Count) {
	perNode := make([]int32, c.Nodes.idPool.Limit())
	for _, count := range found {
		perNode[count.ID] += count.N
	}
	// The terms may belong to a pod that the caller only asked about, and goes on to change.
	t, o := tally{key: q.Key(), query: q.Clone()}, cow.NewOwner()
	for id, n := range perNode {
		if n != 0 {
			t.counts.Add(o, int32(id), n)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	tallies := c.tallies.Edit(o)
	*tallies = slices.DeleteFunc(*tallies, func(other tally) bool { return other.key == t.key })
	*tallies = append(*tallies, t)
	if len(*tallies) > maxTallies {
		*tallies = slices.Delete(*tallies, 0, 1)
	}
}

func (c *Store) updateTallies(o cow.Owner, p *Pod, sign int32) {
	for i := range c.tallies.Items() {
		if c.tallies.Items()[i].query.Match(p.Traits(), c.Objects.namespaceLabels) {
			(*c.tallies.Edit(o))[i].counts.Add(o, p.node, sign)
		}
	}
}

// Selects reports whether the query selects pods with these traits.
func (c *Store) Selects(q index.Query, traits *index.Traits) bool {
	return q.Match(traits, c.Objects.namespaceLabels)
}

// Tallies returns how many counts are kept up to date.
func (c *Store) Tallies() int { return len(c.tallies.Items()) }
