package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/podfit/podfit/schedule/internal/index"
)

// A diagnosis counts nodes by reason, for the FailedScheduling text. The methods that
// narrow a set also work on a nil *diagnosis, which is how a pod that fits pays for no counting.
type diagnosis struct {
	nodes map[string]int
	// curable holds the nodes where evicting pods might help.
	curable index.Bits
}

func (cy *cycle) newDiagnosis() *diagnosis {
	return &diagnosis{nodes: map[string]int{}, curable: cy.NoNodes()}
}

func (d *diagnosis) add(message string, nodes int) {
	if d != nil && nodes > 0 {
		d.nodes[message] += nodes
	}
}

// addNode counts one node, once for each distinct message.
func (d *diagnosis) addNode(id int32, reasons []Reason) {
	if d == nil {
		return
	}
	for i, r := range reasons {
		counted := func(earlier Reason) bool { return !earlier.Uncounted && earlier.Message == r.Message }
		if !r.Uncounted && !slices.ContainsFunc(reasons[:i], counted) {
			d.nodes[r.Message]++
		}
	}
	if curable(reasons) {
		d.curable.Add(id)
	}
}

// keep narrows nodes to those that pass, for a reason that eviction cannot cure.
func (d *diagnosis) keep(nodes, passing index.Bits, message string) {
	if d == nil {
		nodes.And(passing)
		return
	}
	before := nodes.Len()
	nodes.And(passing)
	d.add(message, before-nodes.Len())
}

// drop removes the failing nodes, for a reason that eviction might cure. It overwrites failing.
func (d *diagnosis) drop(nodes, failing index.Bits, message string) {
	if d != nil {
		failing.And(nodes)
		d.curable.Or(failing)
		d.add(message, failing.Len())
	}
	nodes.AndNot(failing)
}

// message words the counts. They are sorted as text, so "10 x" comes before "2 x".
func (d *diagnosis) message(nodes int) string {
	counts := make([]string, 0, len(d.nodes))
	for message, n := range d.nodes {
		counts = append(counts, strconv.Itoa(n)+" "+message)
	}
	slices.Sort(counts)
	return unavailable(nodes, strings.Join(counts, ", "))
}

func unavailable(nodes int, why string) string {
	if why == "" {
		return fmt.Sprintf("0/%d nodes are available:", nodes)
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, why)
}
