package advise

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/taints"
)

// Usage is what pods request of what the nodes offer. Amounts are in millicores for cpu, and else in whole units.
type Usage struct {
	Total Load   `json:"total"`
	Pools []Load `json:"pools"`
	Zones []Load `json:"zones"`
	// Namespaces set their requests against all that the nodes offer.
	Namespaces []Load     `json:"namespaces"`
	Stranded   []Stranded `json:"stranded"`
	// Largest has, for each pool with room, the pod with the most CPU that still fits and then the one with the most memory, if that is another.
	Largest []Room `json:"largest"`
	// Pending counts the pods that find no node, and so are in none of the sums.
	Pending int `json:"pending"`
}

// A Load is the usage of some nodes, or by some pods.
type Load struct {
	Name        string                        `json:"name"`
	Nodes       int                           `json:"nodes"`
	Requested   map[corev1.ResourceName]int64 `json:"requested"`
	Allocatable map[corev1.ResourceName]int64 `json:"allocatable"`
	// Cost is that of an hour of the nodes that have a price.
	Cost float64 `json:"cost,omitempty"`
}

// Stranded is free room that none of the cluster's pods can use: those that it is enough for all lack something else on its node.
type Stranded struct {
	Resource corev1.ResourceName `json:"resource"`
	Amount   int64               `json:"amount"`
	// Lacking is what the smallest such pod lacks.
	Lacking corev1.ResourceName `json:"lacking"`
	Nodes   []string            `json:"nodes"`
}

// A Room is what one node has left.
type Room struct {
	Pool   string `json:"pool"`
	Node   string `json:"node"`
	CPU    int64  `json:"cpu"`
	Memory int64  `json:"memory"`
	// Taints are those that a pod must tolerate there.
	Taints []string `json:"taints,omitempty"`
}

// Usage places the pods that wait, and then adds up.
func (a *Advisor) Usage() (*Usage, error) {
	cluster := a.cluster.Fork()
	if _, err := a.scheduler.ScheduleAll(cluster); err != nil {
		return nil, err
	}
	all, fleet := cluster.Nodes(), pools.Of(cluster)
	demands, resources := pools.DemandsOf(cluster, slices.DeleteFunc(cluster.Pods(), kube.OfNode))
	for _, node := range all {
		for _, name := range slices.Sorted(maps.Keys(node.Object().Status.Allocatable)) {
			if kube.IsExtended(name) && node.Allocatable(name) > 0 && !slices.Contains(resources, name) {
				resources = append(resources, name)
			}
		}
	}
	var total, byPool, byZone, byNamespace loads
	u := &Usage{Pending: len(cluster.Queue()), Stranded: []Stranded{}, Largest: []Room{}}
	for _, node := range all {
		pool := fleet.PoolOf(node.Object())
		for _, load := range []*Load{total.of("total"), byPool.of(pool.Name), byZone.of(pools.ZoneOf(node.Object()))} {
			if load.Nodes++; pool.Price != nil {
				load.Cost += float64(*pool.Price) // in whole millionths, so that the sum is exact
			}
			for _, name := range resources {
				load.Requested[name] += node.Requested(name)
				load.Allocatable[name] += node.Allocatable(name)
			}
		}
		seen := map[string]bool{}
		for _, pod := range node.Pods() {
			load := byNamespace.of(pod.Namespace)
			if load.Allocatable = total.of("total").Allocatable; !seen[pod.Namespace] {
				load.Nodes, seen[pod.Namespace] = load.Nodes+1, true
			}
			for i, need := range pools.NeedsOf(cluster, pod, resources) {
				load.Requested[resources[i]] += need
			}
		}
		if obj := node.Object(); !obj.Spec.Unschedulable && !nodes.KubeletAway(obj) {
			free := pools.Free(node, resources)
			u.strand(obj.Name, free, demands, resources)
			u.offer(pool.Name, obj, free)
		}
	}
	total.of("total")
	u.Total, u.Pools, u.Zones, u.Namespaces = total.sorted()[0], byPool.sorted(), byZone.sorted(), byNamespace.sorted()
	slices.SortStableFunc(u.Largest, func(a, b Room) int { return cmp.Compare(a.Pool, b.Pool) })
	u.Largest = slices.CompactFunc(u.Largest, func(a, b Room) bool { return a.Node == b.Node })
	return u, nil
}

type loads map[string]*Load

func (l *loads) of(name string) *Load {
	if *l == nil {
		*l = loads{}
	}
	if (*l)[name] == nil {
		(*l)[name] = &Load{Name: name, Requested: map[corev1.ResourceName]int64{}, Allocatable: map[corev1.ResourceName]int64{}}
	}
	return (*l)[name]
}

func (l loads) sorted() []Load {
	all := []Load{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		l[name].Cost = pools.Price(l[name].Cost).Float()
		all = append(all, *l[name])
	}
	return all
}

// strand records what a node has free that no pod can use.
func (u *Usage) strand(node string, free []int64, demands []*pools.Demand, resources []corev1.ResourceName) {
	for r, name := range resources {
		var smallest *pools.Demand
		usable := func(d *pools.Demand) bool {
			if r >= len(d.Needs) || d.Needs[r] == 0 || d.Needs[r] > free[r] {
				return false
			}
			if smallest == nil || d.Needs[r] < smallest.Needs[r] {
				smallest = d
			}
			return d.Times(free) > 0
		}
		if name == corev1.ResourcePods || name == corev1.ResourceEphemeralStorage || slices.ContainsFunc(demands, usable) || smallest == nil {
			continue
		}
		lacking := 0
		for smallest.Needs[lacking] == 0 || smallest.Needs[lacking] <= free[lacking] {
			lacking++
		}
		i := slices.IndexFunc(u.Stranded, func(s Stranded) bool { return s.Resource == name && s.Lacking == resources[lacking] })
		if i < 0 {
			i, u.Stranded = len(u.Stranded), append(u.Stranded, Stranded{Resource: name, Lacking: resources[lacking]})
		}
		u.Stranded[i].Amount, u.Stranded[i].Nodes = u.Stranded[i].Amount+free[r], append(u.Stranded[i].Nodes, node)
	}
}

// offer keeps a node's room if it has its pool's most CPU or memory. free starts with CPU, memory and pods.
func (u *Usage) offer(pool string, node *corev1.Node, free []int64) {
	if slices.Min(free[:3]) <= 0 {
		return
	}
	room := Room{Pool: pool, Node: node.Name, CPU: free[0], Memory: free[1]}
	for _, taint := range taints.Untolerated(nil, node.Spec.Taints) {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			room.Taints = append(room.Taints, taint.ToString())
		}
	}
	i := slices.IndexFunc(u.Largest, func(r Room) bool { return r.Pool == pool })
	if i < 0 {
		u.Largest = append(u.Largest, room, room)
		return
	}
	if most := &u.Largest[i]; cmp.Or(cmp.Compare(room.CPU, most.CPU), cmp.Compare(room.Memory, most.Memory)) > 0 {
		*most = room
	}
	if most := &u.Largest[i+1]; cmp.Or(cmp.Compare(room.Memory, most.Memory), cmp.Compare(room.CPU, most.CPU)) > 0 {
		*most = room
	}
}
