package index

import "github.com/podfit/podfit/schedule/internal/cow"

// DomainCounts has a number for each domain of one topology key. That of domain 0, the nodes without the key, stays 0.
type DomainCounts struct {
	Key      string
	Topology *Topology
	Counts   Numbers
	// Occupied lists the domains that were added to, so that nothing has to scan all of them.
	Occupied []int32
}

// NewCounts returns a zero for each domain of a key.
func (l *Labels) NewCounts(mem *Scratch, key string) DomainCounts {
	t := l.Key(key)
	counts := Numbers{mem.pageLists.take((t.Limit() + cow.PageSize - 1) / cow.PageSize), &mem.pages}
	return DomainCounts{key, t, counts, mem.ids.reserve(t.Limit())}
}

// AddPods adds weight for each pod to its node's domain, over the given nodes or all if nil.
// It returns how many pods that were.
func (d *DomainCounts) AddPods(perNode []cow.Count, weight int64, nodes Bits) (pods int64) {
	page, domains := int32(-1), (*[cow.PageSize]int32)(nil)
	for _, count := range perNode {
		if count.ID>>6 != page {
			page, domains = count.ID>>6, d.Topology.domainOf.Page(int(count.ID>>6))
		}
		if domains == nil || domains[count.ID&63] == 0 || nodes != nil && !nodes.Has(count.ID) {
			continue
		}
		d.Add(domains[count.ID&63], weight*int64(count.N))
		pods += int64(count.N)
	}
	return pods
}

// Add changes the number for a domain.
func (d *DomainCounts) Add(domain int32, n int64) {
	count := &d.Counts.EditPage(int(domain >> 6))[domain&63]
	if *count == 0 {
		d.Occupied = append(d.Occupied, domain)
	}
	*count += n
}

// At returns the number for a node's domain.
func (d *DomainCounts) At(node int32) int64 { return d.Counts.At(d.Topology.DomainOf(node)) }

// Shift changes the number for a node's domain, and reports whether the node has one.
func (d *DomainCounts) Shift(node int32, by int64) bool {
	domain := d.Topology.DomainOf(node)
	if domain != 0 {
		d.Counts.Add(domain, by)
	}
	return domain != 0
}

// AddAbove adds to nodes those of the occupied domains whose number exceeds the limit. It does not see shifts.
func (d *DomainCounts) AddAbove(nodes Bits, limit int64) {
	for _, domain := range d.Occupied {
		if d.Counts.At(domain) <= limit {
			continue
		}
		if sole := d.Topology.soleOf.At(domain); sole > 0 {
			nodes.Add(sole - 1)
		} else {
			nodes.AddSet(d.Topology.Members(domain))
		}
	}
}
