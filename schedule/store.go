package schedule

import (
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// A store is the inside of a [Cluster], whose methods document its own.
type store struct {
	state
	cluster Cluster

	owner atomic.Uint64 // a cow.Owner; Fork, which is a read, replaces it

	mu      sync.Mutex // guards tallies, which readers add to
	tallies cow.List[tally]
}

// state forks by assignment: everything in it is a value or copy-on-write.
type state struct {
	chosen  Version
	version Version
	rules   *kube.Behaviour

	nodes   nodeStore
	pods    podStore
	objects objectStore
}

func newStore(s state) *store {
	c := &store{state: s}
	c.cluster.store = c
	c.owner.Store(uint64(cow.NewOwner()))
	return c
}

func storeOf(c *Cluster) (*store, error) {
	if c == nil || c.store == nil {
		return nil, errors.New("the cluster was not made by NewCluster")
	}
	return c.store.(*store), nil
}

func (c *store) writer() cow.Owner { return cow.Owner(c.owner.Load()) }

func (c *store) Add(objects ...runtime.Object) error {
	// Everything that can fail comes first, so that nothing is ever half-changed.
	measuredAs := c.rules.Accounting
	batch := compileAll(objects, measuredAs)
	var errs []error
	for i := range batch {
		if err := batch[i].err; err != nil {
			errs = append(errs, err)
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	// Nodes go first, since their version says how pods are measured.
	anyNode := false
	for _, b := range batch {
		switch {
		case b.node != nil:
			c.nodes.put(c.writer(), b.node.Name, b.node)
			anyNode = true
		case b.record != nil:
			c.putRecord(b.record.key, b.record)
		}
	}
	if anyNode {
		c.settleVersion()
	}
	for _, b := range batch {
		if b.pod == nil {
			continue
		}
		if measuredAs != c.rules.Accounting {
			b.pod.footprint = measure(b.pod.pod, c.rules.Accounting)
		}
		c.putPod(b.pod)
	}
	return nil
}

func (c *store) Remove(objects ...runtime.Object) {
	for _, object := range objects {
		switch key, err := keyOf(object); {
		case err != nil: // nothing like it was ever added
		case key.kind == kindPod:
			c.dropPod(key.objectName)
		case key.kind == kindNode:
			c.nodes.put(c.writer(), key.name, nil)
			c.settleVersion()
		default:
			c.putRecord(key, nil)
		}
	}
}

func (c *store) Fork() *Cluster { return &c.fork().cluster }

func (c *store) fork() *store {
	fork := newStore(c.state)
	c.mu.Lock()
	fork.tallies = c.tallies
	c.mu.Unlock()
	// With new owners on both sides, neither may write to what they now share.
	c.owner.Store(uint64(cow.NewOwner()))
	return fork
}

func (c *store) SetVersion(v Version) {
	c.chosen = v
	c.settleVersion()
}

func (c *store) Version() Version { return c.version }

func (c *store) settleVersion() {
	v := c.chosen
	if v == (Version{}) {
		for kubelet := range c.nodes.kubelets.All() {
			if kubelet.Compare(v) > 0 {
				v = kubelet
			}
		}
	}
	if v == (Version{}) {
		v = v.Nearest()
	}
	if v == c.version {
		return
	}
	before, followed := c.rules, v.Nearest()
	c.version, c.rules = v, new(kube.BehaviourOf(followed.minor, followed.patch))
	if before != nil && before.Accounting != c.rules.Accounting {
		c.remeasurePods()
	}
}
