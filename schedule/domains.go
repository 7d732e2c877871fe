package schedule

import (
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// domainCounts has a number for each domain of one topology key. That of domain 0, the nodes without the key, stays 0.
type domainCounts struct {
	key      string
	topology *index.Topology
	counts   numbers
	// occupied lists the domains that were added to, so that nothing has to scan all of them.
	occupied []int32
}

func (cy *cycle) newDomainCounts(key string) domainCounts {
	topology := cy.c.nodes.labels.Key(key)
	return domainCounts{key, topology, cy.newNumbers(topology.Limit()), cy.ids.reserve(topology.Limit())}
}

// addCensus adds weight for each pod to its node's domain, over the given nodes or all if nil. It returns how many pods that were.
func (d *domainCounts) addCensus(census []cow.Count, weight int64, nodes index.Bits) (pods int64) {
	for _, count := range census {
		domain := d.topology.DomainOf(count.ID)
		if domain == 0 || nodes != nil && !nodes.Has(count.ID) {
			continue
		}
		d.add(domain, weight*int64(count.N))
		pods += int64(count.N)
	}
	return pods
}

func (d *domainCounts) add(domain int32, n int64) {
	count := d.counts.edit(domain)
	if *count == 0 {
		d.occupied = append(d.occupied, domain)
	}
	*count += n
}

// at returns the number for a node's domain.
func (d *domainCounts) at(node int32) int64 { return d.counts.at(d.topology.DomainOf(node)) }

// shift changes the number for a node's domain, and reports whether the node has one.
func (d *domainCounts) shift(node int32, by int64) bool {
	domain := d.topology.DomainOf(node)
	if domain != 0 {
		*d.counts.edit(domain) += by
	}
	return domain != 0
}

// addAbove adds to nodes those of the occupied domains whose number exceeds the limit. It does not see shifts.
func (d *domainCounts) addAbove(nodes index.Bits, limit int64) {
	for _, domain := range d.occupied {
		if d.counts.at(domain) > limit {
			nodes.AddSet(d.topology.Members(domain))
		}
	}
}

// countsByKey has domainCounts for each topology key that has come up.
type countsByKey []domainCounts

// of returns the counts for a key, valid until the next call.
func (list *countsByKey) of(cy *cycle, key string) *domainCounts {
	for i := range *list {
		if (*list)[i].key == key {
			return &(*list)[i]
		}
	}
	*list = append(*list, cy.newDomainCounts(key))
	return &(*list)[len(*list)-1]
}
