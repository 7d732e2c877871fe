package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A Cluster is the state that decisions are made against. Make one with [NewCluster]; the zero Cluster is empty.
//
// One goroutine at a time may change it. While none does, any number may ask
// about it and fork it; to ask while it changes, ask a fork.
type Cluster struct {
	// store is a *store.Store. No exported type or inlined method names that one, because Go compiles the methods
	// of every generic container that it can reach again in each importing package: seconds for each.
	store any
	// cycle is a *cycle in the Cluster that rules are given, for as long as it runs.
	cycle any
}

// NewCluster returns a cluster that holds the objects: see [Cluster.Add].
func NewCluster(objects ...runtime.Object) (*Cluster, error) {
	c := blankCluster()
	stored(c).Init()
	if err := c.Add(objects...); err != nil {
		return nil, err
	}
	return c, nil
}

// Add adds the objects, each replacing any of the same kind, namespace and name.
// They may come in any order, a pod before its node included. If any is
// malformed, Add reports all that are and changes nothing.
//
// It keeps Nodes, Pods, Namespaces, Services, ReplicationControllers, ReplicaSets, StatefulSets,
// DaemonSets, PodDisruptionBudgets, PersistentVolumes and their claims, StorageClasses, CSINodes,
// CSIDrivers, CSIStorageCapacities, VolumeAttachments and the four kinds of device claims, and ignores Kubernetes' other kinds. It also keeps
// objects of your own kinds, typed or unstructured, for your rules to [Cluster.Get]. Those go by the name of their kind, without its group.
//
// A list stands for its items, and an unstructured object of Kubernetes' own is converted. A pod
// without a nodeName waits in the [Cluster.Queue]; a Succeeded or Failed one is dropped; one with only a generateName
// gets a name. An empty namespace means "default".
//
// The cluster holds on to the objects and never alters them. To change one, add a changed copy. One that is changed in place
// instead is indexed anew when it is added again, but until then, and in the forks that share it, answers may be stale.
//
//go:noinline
func (c *Cluster) Add(objects ...runtime.Object) error {
	s, err := writable(c)
	if err != nil {
		return err
	}
	return s.Add(objects...)
}

// Remove removes the objects of the same kind, namespace and name, where there are any. It takes all the forms that Add does.
// The pods of a removed node stay, but count for nothing unless the node comes back.
// A pod that leaves its node, in this way or any other, gives up its device claims: one that no pod then uses loses its devices.
//
//go:noinline
func (c *Cluster) Remove(objects ...runtime.Object) {
	if s, err := writable(c); err == nil {
		s.Remove(objects...)
	}
}

// Fork returns an independent copy, in a time that does not depend on the cluster's size.
// Neither sees the other's later changes. A fork can be forked, and needs no closing.
//
//go:noinline
func (c *Cluster) Fork() *Cluster {
	fork := blankCluster()
	stored(c).ForkInto(stored(fork))
	return fork
}

// SetVersion chooses the Kubernetes version to follow. The zero Version goes back to following the nodes.
//
//go:noinline
func (c *Cluster) SetVersion(v Version) {
	if s, err := writable(c); err == nil {
		s.SetVersion(v.v)
	}
}

// Version returns the version that was chosen, else the nodes' newest kubeletVersion, else 1.34.
// Decisions follow its [Version.Nearest], with a caveat if that is another.
//
//go:noinline
func (c *Cluster) Version() Version { return Version{stored(c).Version} }

// Node returns the node with this name, and whether there is one.
//
//go:noinline
func (c *Cluster) Node(name string) (Node, bool) {
	if id, ok := stored(c).Nodes.Find(name); ok {
		return Node{stored(c), id}, true
	}
	return Node{}, false
}

// Nodes returns the nodes, sorted by name.
func (c *Cluster) Nodes() []Node {
	nodes := slices.AppendSeq(make([]Node, 0, stored(c).Nodes.Count), c.NodeSet().All())
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name(), b.Name()) })
	return nodes
}

// NodeSet returns a new set of all the nodes.
//
//go:noinline
func (c *Cluster) NodeSet() NodeSet {
	all := make(index.Bits, stored(c).Nodes.Pages())
	all.AddSet(stored(c).Nodes.Present)
	return NodeSet{stored(c), all}
}

// Pod returns the pod with this name, bound or not, or nil.
//
//go:noinline
func (c *Cluster) Pod(namespace, name string) *corev1.Pod {
	return stored(c).Pods.Find(namespace, name)
}

// Pods returns the pods, bound or not, sorted by namespace and name.
//
//go:noinline
func (c *Cluster) Pods() []*corev1.Pod { return podsOf(stored(c).Pods.Sorted()) }

// Queue returns the pods that have no node and are not being deleted, in the order in
// which the default scheduler takes them: by priority, then by age, then as they were first added.
//
//go:noinline
func (c *Cluster) Queue() []*corev1.Pod { return podsOf(stored(c).Pods.Queue(nil)) }

// Requests returns what the pod takes from a node under the cluster's version: its
// containers, init containers, sidecars, pod-level requests, overhead and any resize in progress.
//
//go:noinline
func (c *Cluster) Requests(pod *corev1.Pod) corev1.ResourceList {
	if pod == nil {
		return corev1.ResourceList{}
	}
	return kube.Requests(pod, stored(c).Rules.Accounting)
}

// blankCluster returns a cluster and its zero store, in one allocation.
func blankCluster() *Cluster {
	both := new(struct {
		cluster Cluster
		store   store.Store
	})
	both.cluster.store = &both.store
	return &both.cluster
}

// empty stands in for the store of a zero Cluster or Node. Nothing is ever added to it.
var empty = sync.OnceValue(func() *store.Store {
	s := new(store.Store)
	s.Init()
	return s
})

var errNilCluster = errors.New("the cluster is nil")

// stored returns the cluster's store, for reading.
func stored(c *Cluster) *store.Store {
	if c == nil || c.store == nil {
		return empty()
	}
	return c.store.(*store.Store)
}

// writable returns the cluster's store, for writing.
func writable(c *Cluster) (*store.Store, error) {
	if c == nil {
		return nil, errNilCluster
	}
	if c.store == nil {
		c.store = c.Fork().store
	}
	return stored(c), nil
}

func nodeID(c *store.Store, name string) (int32, error) {
	id, ok := c.Nodes.Find(name)
	if !ok {
		return 0, fmt.Errorf("the cluster has no node %q", name)
	}
	return id, nil
}
