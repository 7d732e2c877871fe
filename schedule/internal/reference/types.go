package reference

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Result is the scheduler's answer for one pod. Nodes and pods are given by name.
type Result struct {
	Outcome string // Scheduled, Preempts, Pending or Gated
	Node    string // chosen or, for Preempts, nominated
	Message string

	Feasible []string                    // the nodes that pass every filter
	Scores   map[string]map[string]int64 // weighted, by node and plugin, without zeros
	Tied     []string                    // the nodes that are as good as Node
	Bindings []string                    // "claim=volume", with no volume where one is to be provisioned

	Victims    []string
	Candidates []Candidate // the best first

	Failed          bool // the cycle ended in an error
	KeepsNomination bool // the pod was not eligible to preempt
}

// A Candidate is a node where preemption would make room.
type Candidate struct {
	Node       string
	Victims    []string
	Violations int // victims whose disruption budget allows no more
}

// Args are the plugins' arguments. The zero value is the default profile.
type Args struct {
	// NodeAffinity
	AddedAffinity *corev1.NodeAffinity

	// NodeResourcesFit
	IgnoredResources, IgnoredResourceGroups []string
	FitStrategy                             string
	FitResources                            []ResourceWeight
	FitShape                                []ShapePoint

	// NodeResourcesBalancedAllocation
	BalancedResources []corev1.ResourceName

	// VolumeBinding
	StorageShape []ShapePoint

	// PodTopologySpread
	ListDefaults       bool // DefaultConstraints replace the system's
	DefaultConstraints []corev1.TopologySpreadConstraint

	// InterPodAffinity
	HardPodAffinityWeight              *int32
	IgnorePreferredTermsOfExistingPods bool
}

// A ResourceWeight says how much a resource counts in a score. Zero counts as one.
type ResourceWeight struct {
	Name   corev1.ResourceName
	Weight int64
}

// A ShapePoint gives a score from 0 to 10 to a utilization from 0 to 100.
type ShapePoint struct{ Utilization, Score int64 }

// A Cluster is the objects that the scheduler watches, in a plain map.
type Cluster struct {
	// Version is Kubernetes', such as "1.34.2". Empty follows the newest kubelet.
	Version string
	objects map[objectKey]runtime.Object
}

type objectKey struct {
	kind            reflect.Type
	namespace, name string
}

func keyOf(o runtime.Object) objectKey {
	meta := o.(metav1.Object)
	return objectKey{reflect.TypeOf(o), meta.GetNamespace(), meta.GetName()}
}

// NewCluster returns a cluster of that version with the objects added.
func NewCluster(version string, objects ...runtime.Object) *Cluster {
	c := &Cluster{Version: version, objects: map[objectKey]runtime.Object{}}
	c.Add(objects...)
	return c
}

// Add stores each object in place of any that has its kind and name. A pod that has finished is removed.
func (c *Cluster) Add(objects ...runtime.Object) {
	for _, o := range objects {
		c.objects[keyOf(o)] = o
		switch o := o.(type) {
		case *schedulingv1.PriorityClass, *nodev1.RuntimeClass, *corev1.LimitRange:
			c.Remove(o) // admission has already written what they say into the pods
		case *corev1.Pod:
			if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
				c.Remove(o)
			}
		}
	}
}

// Remove deletes the objects that have these kinds and names.
func (c *Cluster) Remove(objects ...runtime.Object) {
	for _, o := range objects {
		delete(c.objects, keyOf(o))
	}
}

// Clone returns a cluster with the same objects, which changes on its own.
func (c *Cluster) Clone() *Cluster { return &Cluster{c.Version, maps.Clone(c.objects)} }

// Len returns the number of objects.
func (c *Cluster) Len() int { return len(c.objects) }

// Holds reports whether this very object is stored.
func (c *Cluster) Holds(o runtime.Object) bool { return c.objects[keyOf(o)] == o }

// list returns the objects of one kind, by namespace and name.
func list[T metav1.Object](c *Cluster) (found []T) {
	for _, o := range c.objects {
		if typed, ok := o.(T); ok {
			found = append(found, typed)
		}
	}
	slices.SortFunc(found, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return found
}

// get returns one object, or nil.
func get[T metav1.Object](c *Cluster, namespace, name string) T {
	found, _ := c.objects[objectKey{reflect.TypeFor[T](), namespace, name}].(T)
	return found
}

func names[T metav1.Object](objects []T) (found []string) {
	for _, o := range objects {
		found = append(found, o.GetName())
	}
	return found
}

// release returns the x and y of the Kubernetes 1.x.y to imitate. No patch stands for the latest.
func (c *Cluster) release() (minor, patch int) {
	versions := []string{c.Version}
	if c.Version == "" {
		for _, n := range list[*corev1.Node](c) {
			versions = append(versions, n.Status.NodeInfo.KubeletVersion)
		}
	}
	for _, version := range versions {
		x, y := 0, math.MaxInt
		_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "1.%d.%d", &x, &y) // what is missing keeps its default
		if x > minor || x == minor && y > patch {
			minor, patch = x, y
		}
	}
	if minor == 0 {
		return 34, math.MaxInt
	}
	return minor, patch
}
