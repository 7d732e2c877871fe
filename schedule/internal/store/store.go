// Package store holds a cluster's objects, and keeps the indexes that the plugins read. It knows no scheduling
// rule. All of it is copy-on-write, so that a fork costs the same whatever the cluster's size.
package store

import (
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// A Store holds and indexes a cluster's objects. It has one writer, or any number of readers.
type Store struct {
	state

	owner atomic.Uint64 // a cow.Owner; Fork, which is a read, replaces it

	mu      sync.Mutex // guards tallies, which readers add to
	tallies cow.List[tally]
}

// state forks by assignment: everything in it is a value or copy-on-write.
type state struct {
	chosen  Version
	Version Version
	Rules   *kube.Behaviour

	Nodes   Nodes
	Pods    Pods
	Objects Objects

	metVast bool // see checkTotals
}

// Init readies a zero Store.
func (c *Store) Init() {
	c.owner.Store(uint64(cow.NewOwner()))
	c.settleVersion()
}

func (c *Store) writer() cow.Owner { return cow.Owner(c.owner.Load()) }

// Add stores the objects in place of their namesakes or, if any is malformed, none.
func (c *Store) Add(objects ...runtime.Object) error {
	// Everything that can fail comes first, so that nothing is ever half-changed.
	measuredAs := c.Rules.Accounting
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
	if err := c.checkTotals(batch); err != nil {
		return err
	}
	// Nodes go first, since their version says how pods are measured.
	anyNode := false
	for _, b := range batch {
		switch {
		case b.node != nil:
			c.Nodes.put(c.writer(), b.node.Name, b.node)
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
		if measuredAs != c.Rules.Accounting {
			b.pod.Footprint = Measure(b.pod.Object, c.Rules.Accounting)
		}
		c.putPod(b.pod)
	}
	return nil
}

// Remove drops the objects' namesakes.
func (c *Store) Remove(objects ...runtime.Object) {
	for _, object := range objects {
		switch key, err := keyOf(object); {
		case err != nil: // nothing like it was ever added
		case key.Kind == kube.Pod.Name:
			c.dropPod(NameIn(key.Namespace, key.Name))
		case key.Kind == kube.Node.Name:
			c.Nodes.put(c.writer(), key.Name, nil)
			c.settleVersion()
		default:
			c.putRecord(key, nil)
		}
	}
}

// ForkInto makes a zero Store an independent copy. It counts as a read.
func (c *Store) ForkInto(fork *Store) {
	fork.state = c.state
	c.mu.Lock()
	fork.tallies = c.tallies
	c.mu.Unlock()
	// With new owners on both sides, neither may write to what they now share.
	fork.owner.Store(uint64(cow.NewOwner()))
	c.owner.Store(uint64(cow.NewOwner()))
}

// Adopt takes over the contents of a fork, which must not be used again.
func (c *Store) Adopt(fork *Store) {
	c.state, c.tallies = fork.state, fork.tallies
	c.owner.Store(fork.owner.Load())
}
