package advise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// DefaultLimit is where [Advisor.Capacity] stops counting unless told otherwise: the most pods that Kubernetes supports.
const DefaultLimit = 150_000

// Capacity is the room that a cluster has left for copies of one pod.
type Capacity struct {
	// Fits counts the copies that are placed, one after another, without evicting anything.
	Fits int
	// Existing counts the pods of the workload, or the pod itself, that had a node before any copy.
	Existing int
	// Nodes says where the copies go, the node with the most first.
	Nodes []Share
	// NewNodes counts the further copies that then fit on new nodes, by the pool that grows. Node is the pool's name.
	NewNodes []Share
	// Refusals says why no pool that grows takes the copy after all of those.
	Refusals []PoolRefusal
	// Next is the explained decision for the first copy that does not fit, or nil if the limit was reached.
	Next *schedule.Decision
	// Caveats say what the count depends on that is not modelled.
	Caveats []string
}

// A Share is the copies that go to one node.
type Share struct {
	Node string
	Fits int
}

// Capacity counts how many more copies of a pod, or replicas of a workload, fit. It stops at
// limit, or at [DefaultLimit] if that is 0. A pod must be admitted; a workload need not be.
//
// The pods that are waiting are placed first, a workload's own among them. Only
// a waiting pod that is itself asked about is not: it counts as the first copy.
func (a *Advisor) Capacity(subject runtime.Object, limit int) (*Capacity, error) {
	return a.CapacityContext(context.Background(), subject, limit)
}

// CapacityContext is [Advisor.Capacity], which ends with the error of ctx once that is done.
func (a *Advisor) CapacityContext(ctx context.Context, subject runtime.Object, limit int) (*Capacity, error) {
	if limit < 0 {
		return nil, fmt.Errorf("the limit is %d, and cannot be negative", limit)
	}
	cluster := a.cluster.Fork()
	if pod, ok := subject.(*corev1.Pod); ok && pod != nil && pod.Spec.NodeName == "" {
		cluster.Remove(pod)
	}
	if _, err := a.scheduler.ScheduleAllContext(ctx, cluster); err != nil {
		return nil, err
	}
	model, existing, err := a.modelOf(subject, cluster)
	if err != nil {
		return nil, err
	}
	c := &Capacity{Existing: existing}
	shares := map[string]int{}
	if cluster, err = a.fill(ctx, c, shares, cluster, model, cmp.Or(limit, DefaultLimit)); err != nil {
		return nil, err
	}
	for ; c.Fits < cmp.Or(limit, DefaultLimit); c.Fits++ {
		pod, err := a.addCopy(cluster, model, c.Fits)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		d, err := a.scheduler.Schedule(cluster, pod)
		if err != nil {
			return nil, err
		}
		if c.Fits == 0 {
			c.Caveats = d.Caveats
		}
		if d.Outcome != schedule.Scheduled {
			if c.Next, err = a.scheduler.Explain(cluster, pod); err != nil {
				return nil, err
			}
			break
		}
		if err := cluster.Commit(d); err != nil {
			return nil, err
		}
		shares[d.Node]++
	}
	if c.Next != nil && a.fleet() != nil {
		if err = a.countNewNodes(ctx, c, cluster, model, cmp.Or(limit, DefaultLimit)); err != nil {
			return nil, err
		}
	}
	for _, node := range slices.Sorted(maps.Keys(shares)) {
		c.Nodes = append(c.Nodes, Share{node, shares[node]})
	}
	slices.SortStableFunc(c.Nodes, func(a, b Share) int { return cmp.Compare(b.Fits, a.Fits) })
	for _, quota := range list[*corev1.ResourceQuota](a.input()) {
		if kube.KeyOf(quota).Namespace == kube.KeyOf(model).Namespace {
			c.Caveats = append(c.Caveats, "this is the room on the nodes: ResourceQuota "+quota.Name+" may allow fewer")
		}
	}
	return c, nil
}

// fill places the copies of a pod that only a node's own pods bear on. In whatever order those come each node ends
// full, so it needs no scores. It returns the cluster with them or, if the limit makes their order count, as it was.
func (a *Advisor) fill(ctx context.Context, c *Capacity, shares map[string]int, cluster *schedule.Cluster, model *corev1.Pod, limit int) (*schedule.Cluster, error) {
	isClaim := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }
	if !a.knownRules() || !kube.IsLocal(model) || slices.ContainsFunc(model.Spec.Volumes, isClaim) || len(kube.OtherResources(model)) > 0 && a.hasDeviceClasses() {
		return cluster, nil
	}
	full, found := cluster.Fork(), map[string]int{}
	pod, _ := a.addCopy(full, model, 0) // only its claims can be refused
	first, err := a.scheduler.Schedule(full, pod)
	if err != nil || first.Outcome != schedule.Scheduled {
		return cluster, err
	}
	nodes, err := a.scheduler.Feasible(full, pod)
	n := 0
	for len(nodes) > 0 && err == nil {
		var fits bool
		if fits, err = a.scheduler.Fits(full, pod, nodes[0]); !fits {
			nodes = nodes[1:]
			continue
		}
		if n++; n >= limit {
			return cluster, nil
		}
		found[nodes[0]]++
		err = cmp.Or(ctx.Err(), full.Commit(&schedule.Decision{Pod: pod, Outcome: schedule.Scheduled, Node: nodes[0]}))
		pod, _ = a.addCopy(full, model, n)
	}
	c.Fits, c.Caveats = n, first.Caveats
	maps.Copy(shares, found)
	return full, err
}

// countNewNodes goes on counting, with a new node whenever one does not fit. The pods that wait get theirs first.
func (a *Advisor) countNewNodes(ctx context.Context, c *Capacity, cluster *schedule.Cluster, model *corev1.Pod, limit int) error {
	g := a.fleet().Autoscaler(a.scheduler, cluster, noneDown)
	if _, err := g.Grow(cluster.Queue()); err != nil {
		return err
	}
	for n := c.Fits; n < limit; n++ {
		pod, err := a.addCopy(g.Cluster, model, n)
		if err == nil {
			_, err = g.Grow([]*corev1.Pod{pod})
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		placed := g.Cluster.Pod(pod.Namespace, pod.Name)
		if placed == nil || placed.Spec.NodeName == "" {
			c.Refusals = refusalsOf(g, pod)
			break
		}
		node, _ := g.Cluster.Node(placed.Spec.NodeName)
		name := a.fleet().PoolOf(node.Object()).Name
		i := slices.IndexFunc(c.NewNodes, func(s Share) bool { return s.Node == name })
		if i < 0 {
			i, c.NewNodes = len(c.NewNodes), append(c.NewNodes, Share{Node: name})
		}
		c.NewNodes[i].Fits++
	}
	return nil
}

// modelOf returns the pod to copy, and how many like it have a node.
func (a *Advisor) modelOf(subject runtime.Object, cluster *schedule.Cluster) (model *corev1.Pod, existing int, err error) {
	key := kube.KeyOf(subject)
	if pod, ok := subject.(*corev1.Pod); ok && pod != nil {
		if pod.Spec.NodeName != "" {
			existing = 1
		}
		return pod, existing, nil
	}
	if key == (kube.Key{}) {
		return nil, 0, errors.New("capacity needs a pod or a workload")
	}
	template, _ := kube.Template(subject)
	switch {
	case template == nil:
		return nil, 0, fmt.Errorf("%v has no pods: capacity needs a pod or a workload", key)
	case key.Kind == kube.DaemonSet.Name:
		return nil, 0, fmt.Errorf("%v runs one pod on each node, so there is no more to count", key)
	case template.Spec.NodeName != "":
		return nil, 0, fmt.Errorf("%v sets nodeName, so its pods bypass the scheduler", key)
	}
	// The newest real pod is the better model: it has what webhooks add, and its revision's labels.
	for _, pod := range cluster.Pods() {
		if kube.KeyOf(pod).Namespace != key.Namespace || !kube.Active(pod) || family(pod) != key && a.ownerOf(pod) != key {
			continue
		}
		if pod.Spec.NodeName != "" {
			existing++
		}
		if model == nil || newer(pod, model) {
			model = pod
		}
	}
	if model == nil {
		model, err = a.firstPod(subject.(kube.Object), workload.Slot{Name: key.Name})
	}
	return model, existing, err
}

// firstPod returns an admitted pod of a workload that has none.
func (a *Advisor) firstPod(holder kube.Object, slot workload.Slot) (*corev1.Pod, error) {
	draft := podOf(holder, slot)
	draft.Name, draft.OwnerReferences = holder.GetName(), nil // a written owner has no UID to refer to
	pod, err := a.admitter().Pod(draft)
	if err != nil {
		return nil, kube.ErrorIn(holder, err)
	}
	pod.OwnerReferences = workload.ControlledBy(holder)
	return pod, nil
}

// newer takes a pod that is still to be created as the newest.
func newer(pod, than *corev1.Pod) bool {
	return !than.CreationTimestamp.IsZero() && (pod.CreationTimestamp.IsZero() || than.CreationTimestamp.Before(&pod.CreationTimestamp))
}

// addCopy returns the nth copy of a pod, having added to the cluster the claims that it would get for itself.
func (a *Advisor) addCopy(cluster *schedule.Cluster, model *corev1.Pod, n int) (*corev1.Pod, error) {
	pod := kube.Unbound(model)
	pod.Name = model.Name + "-copy-" + strconv.Itoa(n+1)
	for cluster.Pod(pod.Namespace, pod.Name) != nil {
		pod.Name += "x"
	}
	if len(pod.Spec.Volumes) == 0 {
		return pod, nil
	}
	pod.UID = kube.UID(pod.Name) // its ephemeral claims refer to it
	claims := workload.EphemeralClaims(pod)
	if w := workload.Of(a.input().byKey[family(model)]); w != nil && len(w.Claims(pod.Name)) > 0 {
		claims, pod.Spec.Volumes = append(claims, w.Claims(pod.Name)...), w.Pod(workload.Slot{Name: pod.Name}).Spec.Volumes
	}
	for _, written := range claims {
		written.Namespace = pod.Namespace
		admitted, err := a.admitter().Create(written)
		if err != nil {
			return nil, err
		}
		claim := admitted.(*corev1.PersistentVolumeClaim)
		class := find[*storagev1.StorageClass](a.input(), "", volumes.ClaimClass(claim))
		claim, volume := volumes.Provide(claim, class, slices.Values([]*corev1.PersistentVolume(nil)))
		if err = cluster.Add(claim); err == nil && volume != nil {
			err = cluster.Add(volume)
		}
		if err != nil {
			return nil, err
		}
	}
	return pod, nil
}
