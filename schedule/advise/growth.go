package advise

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// A Growth is what the pools that grow do for a pod that fits none of today's nodes.
type Growth struct {
	// Pool names the one whose new node the pod waits for. That assumes that the cloud has such a node.
	Pool string `json:"pool,omitempty"`
	// Refusals has each pool's reason, if none can take the pod. Of a node group's instance types it has the nearest.
	Refusals []PoolRefusal `json:"refusals,omitempty"`
}

// A PoolRefusal is why a pool has no new node for a pod.
type PoolRefusal struct {
	Pool   string `json:"pool"`
	Reason string `json:"reason"`
}

// Growth adds the nodes that an autoscaler would for these pods together, lets the scheduler place
// them in this order, and says what becomes of each. It returns nil if no pool grows.
func (a *Advisor) Growth(pods ...*corev1.Pod) ([]Growth, error) {
	if a.fleet() == nil {
		return nil, nil
	}
	if slices.Contains(pods, nil) {
		return nil, errors.New("a pod is nil")
	}
	cluster, waiting := a.cluster.Fork(), slices.Clone(pods)
	poolOf, all, first := map[string]string{}, make([]Growth, len(pods)), ""
	for {
		g := a.fleet().Autoscaler(a.scheduler, cluster, noneDown)
		added, err := g.Grow(waiting)
		for i := 0; i < len(added) && err == nil; i++ {
			first, poolOf[added[i].Name], err = cmp.Or(first, added[i].Pool.Name), added[i].Pool.Name, added[i].Join(cluster)
		}
		if err != nil {
			return nil, err
		}
		before := len(waiting)
		if waiting = a.placeEach(cluster, waiting); len(added) == 0 && len(waiting) == before {
			break
		}
	}
	g, told := a.fleet().Autoscaler(a.scheduler, cluster, noneDown), map[kube.Key][]PoolRefusal{}
	for i, pod := range pods {
		if now := cluster.Pod(pod.Namespace, pod.Name); now != nil && now.Spec.NodeName != "" {
			all[i].Pool = cmp.Or(poolOf[now.Spec.NodeName], first) // another's new node has let it onto an old one
			continue
		}
		key := kube.Controller(pod)
		if !key.Alike() {
			key = kube.KeyOf(pod)
		}
		if told[key] == nil {
			told[key] = refusalsOf(g, pod)
		}
		all[i].Refusals = told[key]
	}
	return all, nil
}

func noneDown(string) bool { return false }

// placeEach commits the pods that fit, and returns the others.
func (a *Advisor) placeEach(cluster *schedule.Cluster, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		d, err := a.scheduler.Schedule(cluster, pod)
		if before := cluster.Pod(pod.Namespace, pod.Annotations[workload.AfterAnnotation]); before != nil && before.Spec.NodeName == "" {
			return false
		}
		return err == nil && d.Outcome == schedule.Scheduled && cluster.Commit(d) == nil
	})
}

func refusalsOf(g *pools.Grower, pod *corev1.Pod) (all []PoolRefusal) {
	for _, r := range g.Refusals(pod) {
		all = append(all, PoolRefusal(r))
	}
	return all
}

// unhelped completes the summary of a Pending pod that no pool grows for.
func (c *checker) unhelped(o *outcome, pod *corev1.Pod) string {
	if c.fleet() == nil || kube.OfNode(pod) {
		return ""
	}
	var reasons []string
	for _, r := range c.fleet().Autoscaler(c.scheduler, o.cluster, func(zone string) bool { return zone != "" && zone == o.lostZone }).Refusals(pod) {
		reasons = append(reasons, words.Say("%s: %s", r.Pool, r.Reason))
	}
	return words.Say(", and no pool has a node for it (%s)", cmp.Or(words.Some(reasons, 5), "none grows outside the zone"))
}

// watchGrowth notes in a case's outcome the pods that it has put on a pool's new nodes.
func (c *checker) watchGrowth(s *sim.Simulator) (tell func(*outcome)) {
	if c.fleet() == nil {
		return func(*outcome) {}
	}
	var notes []Note
	s.Watch(func(change sim.Change) {
		if pod, ok := change.Object.(*corev1.Pod); ok && c.settled.Node(pod.Spec.NodeName) == nil {
			notes = append(notes, c.waitNote(s, pod)...)
		}
	})
	return func(o *outcome) { o.notes = append(o.notes, notes...) }
}

// waitNote tells of a pod whose node is from a pool, and not of the input.
func (c *checker) waitNote(s *sim.Simulator, pod *corev1.Pod) []Note {
	node := s.Node(pod.Spec.NodeName)
	if _, given := c.cluster.Node(pod.Spec.NodeName); c.fleet() == nil || given || node == nil || kube.OfNode(pod) || !c.counts(pod) {
		return nil
	}
	group, _ := pools.GroupOf(node)
	if pool := c.fleet().PoolOf(node); pool != nil {
		group = pool.Name
	}
	return []Note{{Message: "waits for a new node of pool " + group + ", which assumes that the cloud has one", Pods: []*corev1.Pod{pod}, Assumes: true}}
}
