// Package store holds a cluster's objects, and keeps the indexes that the plugins read. It knows no scheduling
// rule. All of it is copy-on-write, so that a fork costs the same whatever the cluster's size.
//
// An object is unindexed by the store's own copy of what was indexed, since its caller may have changed it in place.
package store

import (
	"cmp"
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

	addresses cow.Map[runtime.Object, struct{}] // of all but the bound pods

	undeclared int32 // the namespaces that have bound pods and no object

	metVast bool // see checkTotals
	// generated counts the names that have been made for pods.
	generated int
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
	batch, generated := c.compile(objects)
	var errs []error
	for i := range batch {
		if err := cmp.Or(batch[i].err, c.checkRenamed(&batch[i])); err != nil {
			errs = append(errs, err)
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	if err := c.checkTotals(batch); err != nil {
		return err
	}
	c.generated = generated
	// Nodes go first, since their version says how pods are measured.
	anyNode, names := false, cow.NewOwner()
	for _, b := range batch {
		switch {
		case b.node != nil:
			c.putNode(names, b.node.Name, b.node)
			anyNode = true
		case b.record != nil:
			c.putRecord(b.record.key, b.record)
		}
	}
	if anyNode {
		c.settleVersion()
	}
	var newcomers []*Pod
	for _, b := range batch {
		if b.pod == nil {
			continue
		}
		if measuredAs != c.Rules.Accounting {
			b.pod.Footprint = Measure(b.pod.Object, c.Rules.Accounting)
		}
		if len(batch) < parallelBatch {
			c.putPod(b.pod)
		} else {
			newcomers = append(newcomers, b.pod)
		}
	}
	c.putPods(newcomers)
	return nil
}

// Remove drops the objects' namesakes.
func (c *Store) Remove(objects ...runtime.Object) {
	for _, object := range objects {
		switch key := kube.AnyKey(object); key.Kind {
		case "":
			c.removeWithin(object)
		case kube.Pod.Name:
			c.dropPod(NameIn(key.Namespace, key.Name))
		case kube.Node.Name:
			c.putNode(cow.NewOwner(), key.Name, nil)
			c.settleVersion()
		default:
			c.putRecord(key, nil)
		}
	}
}

// removeWithin drops the items of a list, or what an object without its Go type names.
func (c *Store) removeWithin(object runtime.Object) {
	if kube.IsNil(object) {
		return
	}
	if items, err := kube.Items(object); err == nil {
		c.Remove(items...)
	} else if named, ok := object.(kube.Object); ok {
		if kind := kube.KindFor(object.GetObjectKind().GroupVersionKind()); kind != nil {
			namesake := kind.New()
			namesake.SetNamespace(named.GetNamespace())
			namesake.SetName(named.GetName())
			c.Remove(namesake)
		}
	}
}

// Find returns the object with this key, or nil.
func (c *Store) Find(key kube.Key) runtime.Object {
	switch key.Kind {
	case kube.Pod.Name:
		if pod := c.Pods.Find(key.Namespace, key.Name); pod != nil {
			return pod
		}
	case kube.Node.Name:
		if id, ok := c.Nodes.Find(key.Name); ok {
			return c.Nodes.Objects.At(id)
		}
	}
	return Lookup[runtime.Object](c.Objects.Find(key))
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
