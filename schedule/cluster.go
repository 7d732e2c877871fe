package schedule

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Cluster is the state that decisions are made against. Make one with [NewCluster].
//
// One goroutine at a time may change it. While none does, any number may ask
// about it and fork it; to ask while it changes, ask a fork.
type Cluster struct {
	store opaqueStore
}

// opaqueStore is always a *store. No exported type names that one, because Go compiles the methods
// of every generic container that it can reach again in each importing package: seconds for each.
type opaqueStore interface {
	Add(objects ...runtime.Object) error
	Remove(objects ...runtime.Object)
	Commit(d *Decision) error
	Fork() *Cluster
	SetVersion(v Version)
	Version() Version
	Node(name string) (Node, bool)
	Nodes() []Node
	NodeSet() NodeSet
	Pod(namespace, name string) *corev1.Pod
	Pods() []*corev1.Pod
	Queue() []*corev1.Pod
	Objects() []runtime.Object
	Requests(pod *corev1.Pod) corev1.ResourceList
}

// NewCluster returns a cluster that holds the objects: see [Cluster.Add].
func NewCluster(objects ...runtime.Object) (*Cluster, error) {
	c := newStore(state{})
	c.settleVersion()
	if err := c.Add(objects...); err != nil {
		return nil, err
	}
	return &c.cluster, nil
}

// Add adds the objects, each replacing any of the same kind, namespace and name.
// They may come in any order, a pod before its node included. If any is
// malformed, Add reports all that are and changes nothing.
//
// It keeps Nodes, Pods, Namespaces, Services, ReplicationControllers, ReplicaSets, StatefulSets,
// DaemonSets, PodDisruptionBudgets, PersistentVolumes and their claims, StorageClasses, CSINodes,
// CSIDrivers, CSIStorageCapacities and VolumeAttachments, and ignores other kinds. A pod
// without a nodeName waits in the [Cluster.Queue]; a Succeeded or Failed one is dropped.
// An empty namespace means "default".
//
// The cluster holds on to the objects and never alters them. Neither may the caller:
// to change one, add a changed copy.
func (c *Cluster) Add(objects ...runtime.Object) error { return c.store.Add(objects...) }

// Remove removes the objects of the same kind, namespace and name, where there are any.
// The pods of a removed node stay, but count for nothing unless the node comes back.
func (c *Cluster) Remove(objects ...runtime.Object) { c.store.Remove(objects...) }

// Commit carries a decision out at once, without checking that the pod still fits. For a placed pod it
// removes the victims, binds the claims, provisioning a volume for each that takes none, and adds a copy of the
// pod that is bound to its node. Budgets count that pod as healthy, and the victims no longer.
// Nominations that the decision ends are cleared. If it fails, nothing has changed.
func (c *Cluster) Commit(d *Decision) error { return c.store.Commit(d) }

// Fork returns an independent copy, in a time that does not depend on the cluster's size.
// Neither sees the other's later changes. A fork can be forked, and needs no closing.
func (c *Cluster) Fork() *Cluster { return c.store.Fork() }

// SetVersion chooses the Kubernetes version to follow. The zero Version goes back to following the nodes.
func (c *Cluster) SetVersion(v Version) { c.store.SetVersion(v) }

// Version returns the version that was chosen, else the nodes' newest kubeletVersion, else 1.34.
// Decisions follow its [Version.Nearest], with a caveat if that is another.
func (c *Cluster) Version() Version { return c.store.Version() }

// Node returns the node with this name, and whether there is one.
func (c *Cluster) Node(name string) (Node, bool) { return c.store.Node(name) }

// Nodes returns the nodes, sorted by name.
func (c *Cluster) Nodes() []Node { return c.store.Nodes() }

// NodeSet returns a new set of all the nodes.
func (c *Cluster) NodeSet() NodeSet { return c.store.NodeSet() }

// Pod returns the pod with this name, bound or not, or nil.
func (c *Cluster) Pod(namespace, name string) *corev1.Pod { return c.store.Pod(namespace, name) }

// Pods returns the pods, bound or not, sorted by namespace and name.
func (c *Cluster) Pods() []*corev1.Pod { return c.store.Pods() }

// Queue returns the pods that have no node and are not being deleted, in the order in
// which the scheduler takes them: by priority, then by age, then as they were first added.
func (c *Cluster) Queue() []*corev1.Pod { return c.store.Queue() }

// Objects returns all that the cluster holds: its nodes, then the other kinds by kind and name, then its pods.
func (c *Cluster) Objects() []runtime.Object { return c.store.Objects() }

// Requests returns what the pod takes from a node under the cluster's version: its
// containers, init containers, sidecars, pod-level requests, overhead and any resize in progress.
func (c *Cluster) Requests(pod *corev1.Pod) corev1.ResourceList { return c.store.Requests(pod) }
