package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
)

// Get returns the object of a kind, such as "StorageClass" or one of your own, or nil. Like the
// getters below, it takes a time that does not depend on the cluster's size. An empty namespace means "default".
//
//go:noinline
func (c *Cluster) Get(kind, namespace, name string) runtime.Object {
	return stored(c).Find(kube.KeyFor(kind, namespace, name))
}

// List returns the objects of a kind, by namespace and name. An empty namespace means all. Its time depends on that kind alone.
func (c *Cluster) List(kind, namespace string) (objects []runtime.Object) {
	switch kind {
	case kube.Node.Name:
		for _, node := range c.Nodes() {
			objects = append(objects, node.Object())
		}
	case kube.Pod.Name:
		for _, pod := range c.Pods() {
			if namespace == "" || kube.KeyOf(pod).Namespace == namespace {
				objects = append(objects, pod)
			}
		}
	default:
		objects = stored(c).Objects.OfKind(kind, namespace)
	}
	return objects
}

// Objects returns all that the cluster holds: its nodes, then the other kinds by kind and name, then its pods.
// It sorts them all, so a rule should use [Cluster.Get] or [Cluster.List] instead.
func (c *Cluster) Objects() []runtime.Object {
	return slices.Concat(c.List(kube.Node.Name, ""), stored(c).Objects.Sorted(), c.List(kube.Pod.Name, ""))
}

// Namespace returns the namespace with this name, or nil.
func (c *Cluster) Namespace(name string) *corev1.Namespace {
	namespace, _ := c.Get(kube.Namespace.Name, "", name).(*corev1.Namespace)
	return namespace
}

// Claim returns the PersistentVolumeClaim with this name, or nil.
func (c *Cluster) Claim(namespace, name string) *corev1.PersistentVolumeClaim {
	claim, _ := c.Get(kube.PersistentVolumeClaim.Name, namespace, name).(*corev1.PersistentVolumeClaim)
	return claim
}

// Volume returns the PersistentVolume with this name, or nil.
func (c *Cluster) Volume(name string) *corev1.PersistentVolume {
	volume, _ := c.Get(kube.PersistentVolume.Name, "", name).(*corev1.PersistentVolume)
	return volume
}

// Budgets returns, by name, the PodDisruptionBudgets that select the pod.
func (c *Cluster) Budgets(pod *corev1.Pod) (budgets []*policyv1.PodDisruptionBudget) {
	if pod == nil {
		return nil
	}
	for _, r := range store.Selecting(&stored(c).Objects.Budgets, new(store.TraitsOf(pod))) {
		budgets = append(budgets, store.Lookup[*policyv1.PodDisruptionBudget](r))
	}
	return budgets
}

// Count returns how many objects of a kind there are, other than nodes and pods, in a time that does not depend on that.
//
//go:noinline
func (c *Cluster) Count(kind string) int { return stored(c).Objects.Count(kind) }
