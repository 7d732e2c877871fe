package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/podfit/podfit/schedule/internal/index"
)

// failures counts nodes by reason, for the FailedScheduling text. The methods that
// narrow a set also work on a nil *failures, which is how a pod that fits pays for no counting.
type failures struct {
	nodes map[string]int
	// curable holds the nodes where evicting pods might help.
	curable index.Bits
}

func (cy *cycle) newFailures() *failures {
	return &failures{nodes: map[string]int{}, curable: cy.NoNodes()}
}

func (f *failures) add(message string, nodes int) {
	if f != nil && nodes > 0 {
		f.nodes[message] += nodes
	}
}

// addNode counts one node, once for each distinct message.
func (f *failures) addNode(id int32, reasons []Reason) {
	for i, r := range reasons {
		if !slices.ContainsFunc(reasons[:i], func(earlier Reason) bool { return earlier.Message == r.Message }) {
			f.nodes[r.Message]++
		}
	}
	if !unresolvable(reasons) {
		f.curable.Add(id)
	}
}

// keep narrows nodes to those that pass, for a reason that eviction cannot cure.
func (f *failures) keep(nodes, passing index.Bits, message string) {
	if f == nil {
		nodes.And(passing)
		return
	}
	before := nodes.Len()
	nodes.And(passing)
	f.add(message, before-nodes.Len())
}

// drop removes the failing nodes, for a reason that eviction might cure. It overwrites failing.
func (f *failures) drop(nodes, failing index.Bits, message string) {
	if f != nil {
		failing.And(nodes)
		f.curable.Or(failing)
		f.add(message, failing.Len())
	}
	nodes.AndNot(failing)
}

// message words the counts. They are sorted as text, so "10 x" comes before "2 x".
func (f *failures) message(nodes int) string {
	counts := make([]string, 0, len(f.nodes))
	for message, n := range f.nodes {
		counts = append(counts, strconv.Itoa(n)+" "+message)
	}
	slices.Sort(counts)
	return unavailable(nodes, strings.Join(counts, ", "))
}

func unavailable(nodes int, why string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, why)
}
