package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/sim"
)

// A Low is the fewest ready replicas that a workload has during an upgrade, in any draw.
type Low struct {
	Workload string `json:"workload"`
	Ready    int    `json:"ready"`
	Fewest   int    `json:"fewest"`
}

// upgrade has a case for each node group.
func (c *checker) upgrade() suite {
	groups := map[string][]string{}
	for _, name := range c.liveNodes() {
		if group, _ := pools.GroupOf(c.settled.Node(name)); cmp.Or(c.Pool, group) == group && !pools.IsControlPlane(c.settled.Node(name)) {
			groups[group] = append(groups[group], name)
		}
	}
	return suite{cases: slices.Sorted(maps.Keys(groups)), moves: isReplaced, try: func(s *sim.Simulator, group string) (*outcome, error) {
		// Providers do not say in which order they go.
		order, lot := slices.Clone(groups[group]), kube.Lot(c.seed)
		if c.seed != 0 {
			slices.SortStableFunc(order, func(a, b string) int { return cmp.Compare(lot.For("upgrade", a), lot.For("upgrade", b)) })
		}
		return c.replaceNodes(s, group, order)
	}}
}

// checkPool refuses a pool to upgrade that the input does not have.
func (a *Advisor) checkPool(name string) error {
	if name == "" {
		return nil
	}
	known := sets.New[string]()
	for _, node := range a.nodes() {
		group, _ := pools.GroupOf(node.Object())
		known.Insert(group)
	}
	if !known.Has(name) {
		return fmt.Errorf("there is no pool %q with nodes: the pools are %s", name, cmp.Or(words.Some(sets.List(known), 20), "none"))
	}
	return nil
}

// replaceNodes upgrades a group: it adds as many nodes as the surge allows, drains and deletes as many old ones, and goes on
// to the next. Without a surge, a node's replacement comes once it is gone.
func (c *checker) replaceNodes(s *sim.Simulator, group string, old []string) (*outcome, error) {
	o, w, surge, done := &outcome{}, c.observe(s), ptr.Deref(c.Surge, 1), 0
	w.counting = true
	var denials []denial
	for batch := range slices.Chunk(old, max(surge, 1)) {
		cluster := s.Cluster()
		census, fresh := pools.CensusOf(cluster.Nodes()), []runtime.Object(nil)
		for _, name := range batch {
			node, _ := cluster.Node(name)
			fresh = append(fresh, census.Take(census.Next(pools.Like(cluster, node))).Objects()...)
		}
		add := func() error {
			o.script = append(o.script, create(fresh...))
			return s.Apply(fresh...)
		}
		if surge > 0 {
			if err := add(); err != nil {
				return nil, err
			}
		}
		o.script, o.lost = append(o.script, words.Command(append([]string{"kubectl", "cordon"}, batch...)...)), batch
		err := acts.Cordon(s, batch...)
		for i := 0; i < len(batch) && err == nil && denials == nil; i++ {
			if denials, err = w.retire(o, batch[i]); denials != nil {
				o.lead = fmt.Sprintf("The upgrade of pool %s sticks at node %s, %d of %d: ", group, batch[i], done+1, len(old))
			}
			done++
		}
		if err == nil && denials == nil && surge == 0 {
			err = add()
		}
		if err != nil {
			return nil, err
		}
		if denials != nil {
			break
		}
	}
	waited, err := w.calm()
	if err != nil {
		return nil, err
	}
	severity := SeverityWarning // what waits while the upgrade sticks is a part of that
	if denials == nil {
		severity, o.lost, o.lead = SeverityError, nil, "After the upgrade of pool "+group+", "
	}
	if waited > 0 {
		o.script = append(o.script, acts.Sleep(waited))
	}
	err = w.judge(o, severity, noExcuse)
	for _, d := range denials {
		f := c.deny(o, "", d)
		f.summary = o.lead + words.Count(len(f.stuck), "pod") + " cannot be evicted" + f.because
	}
	w.judgeAvailability(o)
	for owner, down := range w.worst {
		o.lows = append(o.lows, Low{c.nameOf(owner), c.serving()[owner], c.serving()[owner] - down})
	}
	return o, err
}

// retire drains a cordoned node and, unless the eviction API refuses a pod for good, deletes it.
func (w *observer) retire(o *outcome, name string) ([]denial, error) {
	denials, waited, err := w.empty(o, name)
	if o.script = append(o.script, acts.DrainCommand(name, acts.Timeout(waited))); err != nil || denials != nil {
		return denials, err
	}
	o.script = append(o.script, words.Command("kubectl", "delete", "node", name))
	w.lose(acts.Movable(w.s, name)) // pods that tolerate the cordon may have come back to it
	if err := w.s.Delete(kube.Node.Name, "", name, metav1.DeleteOptions{}); err != nil {
		return nil, err
	}
	if waited, err = acts.Await(w.s, func() bool { return len(acts.Movable(w.s, name)) == 0 }); waited > 0 {
		o.script = append(o.script, acts.Sleep(waited))
	}
	return nil, err
}

// lower keeps the lowest of each workload, the gravest first.
func lower(lows []Low) []Low {
	slices.SortFunc(lows, func(a, b Low) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Fewest, b.Fewest))
	})
	lows = slices.CompactFunc(lows, func(a, b Low) bool { return a.Workload == b.Workload })
	slices.SortStableFunc(lows, func(a, b Low) int { return cmp.Compare(a.Fewest*b.Ready, b.Fewest*a.Ready) })
	return lows
}
