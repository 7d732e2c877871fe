package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// AddNode adds a healthy node of the same make as model, which is a template or the object of one of the cluster's nodes.
// It has the model's labels, lasting taints and room, a hostname of its own, and the volume limits of the CSINode that
// is named as the model is, if the cluster holds one. It has devices like those of the model's own ResourceSlices, all free, and no images yet.
//
// The pods of the DaemonSets that want it are on it from the start, each like its set's newest pod, or else made from the
// set's template. A set that is known only by its pods is taken to want the node unless the model is a node that it does not run on.
func (c *Cluster) AddNode(name string, model *corev1.Node) error {
	if model == nil {
		return errors.New("the model of the new node is nil")
	}
	node := nodes.Like(model, name)
	node.Labels[corev1.LabelHostname] = name
	daemons, err := c.daemons(model.Name)
	if err != nil {
		return err
	}
	var more []runtime.Object
	if limits, ok := c.Get(kube.CSINode.Name, "", model.Name).(*storagev1.CSINode); ok {
		more = append(more, nodes.LimitsLike(limits, name))
	}
	for pool := range stored(c).OwnPools(model.Name) {
		more = append(more, nodes.DevicesLike(pool.Slices, model.Name, name)...)
	}
	return c.addNew(node, daemons, more...)
}

func (c *Cluster) addNew(node *corev1.Node, daemons []*workload.Daemon, more ...runtime.Object) error {
	if _, exists := c.Node(node.Name); exists {
		return fmt.Errorf("the cluster already has a node %q", node.Name)
	}
	return c.Add(slices.Concat([]runtime.Object{node}, more, workload.Residents(node, daemons))...)
}

// daemons returns the DaemonSets that may want a new node like the one with this name.
func (c *Cluster) daemons(model string) (all []*workload.Daemon, _ error) {
	s, sets := stored(c), map[kube.Key]*appsv1.DaemonSet{}
	for key := range s.Pods.Daemons.All() {
		sets[key] = nil
	}
	for _, set := range c.List(kube.DaemonSet.Name, "") {
		sets[kube.KeyOf(set)] = set.(*appsv1.DaemonSet)
	}
	_, modelExists := c.Node(model)
	for _, key := range slices.SortedFunc(maps.Keys(sets), kube.Key.Compare) {
		set, wanted := sets[key], sets[key] != nil || !modelExists
		var newest *store.Pod
		for p := range s.Pods.Daemons.At(key).All() {
			wanted = wanted || workload.DaemonNode(p.Object) == model
			if newest == nil || cmp.Or(p.Object.CreationTimestamp.Compare(newest.Object.CreationTimestamp.Time), cmp.Compare(newest.Object.Name, p.Object.Name)) > 0 {
				newest = p
			}
		}
		if !wanted || set != nil && set.DeletionTimestamp != nil {
			continue
		}
		var like *corev1.Pod
		if newest != nil {
			like = newest.Object
		} else {
			like = firstPodOf(set)
		}
		daemon, err := workload.DaemonOf(like, set)
		if err != nil {
			return nil, err
		}
		all = append(all, daemon)
	}
	return all, nil
}

// firstPodOf does for a DaemonSet that has no pod what admission can do without the cluster's own classes.
func firstPodOf(set *appsv1.DaemonSet) *corev1.Pod {
	pod := workload.NewDaemon(set).Pod("any")
	defaults.Apply(pod)
	if grant, err := priority.Classes(priority.System()).Resolve(pod); err == nil {
		pod.Spec.Priority = &grant.Priority
	}
	return pod
}

// FitsNewNode reports whether the pod would fit a node that is not in the cluster yet. To go on placing pods there, see [Cluster.AddNode].
//
// daemons holds one pod of each DaemonSet, such as a running one. Those that select the new node
// and tolerate its taints take their room on it first, whichever node they are now tied to. That tie hides
// the DaemonSet's own node affinity, which counts only if the cluster holds the DaemonSet.
func (s *Scheduler) FitsNewNode(c *Cluster, pod *corev1.Pod, node *corev1.Node, daemons ...*corev1.Pod) (bool, error) {
	switch {
	case c == nil:
		return false, errNilCluster
	case node == nil:
		return false, errors.New("the node is nil")
	case slices.Contains(daemons, nil):
		return false, errors.New("a daemon pod is nil")
	}
	prepared := make([]*workload.Daemon, len(daemons))
	for i, daemon := range daemons {
		set, _ := stored(c).Find(kube.Controller(daemon)).(*appsv1.DaemonSet)
		var err error
		if prepared[i], err = workload.DaemonOf(daemon, set); err != nil {
			return false, err
		}
	}
	fork := c.Fork()
	if err := fork.addNew(node, prepared); err != nil {
		return false, err
	}
	return s.Fits(fork, pod, node.Name)
}
