package pools

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
)

// A Fleet is a cluster's pools, as they were when it was made. It is never changed.
type Fleet struct {
	Pools []*Pool
	// Models has one for each zone of each pool.
	Models []*Model
	byKey  map[Key]*Pool
}

// A Model is what a pool's new node in one zone is like.
type Model struct {
	*Pool
	Zone   string
	Node   *corev1.Node
	limits *storagev1.CSINode
	slices []*resourcev1.ResourceSlice
}

// Growing returns the fleet of a cluster in which some pool grows, and else nil.
func Growing(c *schedule.Cluster) *Fleet {
	if set := Declared(c); set == nil || !slices.ContainsFunc(set.Pools, func(p *Pool) bool { return p.Grows }) {
		return nil
	}
	return Of(c)
}

// Of returns the pools that a cluster declares, and then those that its other nodes show.
func Of(c *schedule.Cluster) *Fleet {
	f, set := &Fleet{byKey: map[Key]*Pool{}}, cmp.Or(Declared(c), new(Set))
	for _, p := range set.Pools {
		if p.Templates != nil {
			p = f.add(new(*p))
			for _, node := range p.Templates {
				f.Models = append(f.Models, &Model{Pool: p, Zone: ZoneOf(node), Node: node, slices: p.Devices})
			}
		}
	}
	declared := len(f.Pools)
	for _, n := range c.Nodes() {
		node, key := n.Object(), KeyOf(n.Object())
		p := f.byKey[key]
		if p == nil {
			p = f.add(&Pool{Key: key, Price: set.priceOf(node, key), Delay: DefaultDelay})
		}
		if !IsControlPlane(node) && !slices.ContainsFunc(p.Templates, func(t *corev1.Node) bool { return ZoneOf(t) == ZoneOf(node) }) {
			p.Templates, f.Models = append(slices.Clip(p.Templates), node), append(f.Models, modelOf(c, p, n))
		}
	}
	f.name(f.Pools[declared:])
	for _, p := range f.Pools {
		for _, more := range set.Pools {
			switch {
			case more.Templates == nil && more.Name == p.Name:
				p.Price = cmp.Or(more.Price, p.Price)
			case more.Group != p.Group:
				continue
			case more.Templates == nil:
				p.Price = cmp.Or(p.Price, more.Price)
			case p.Limits == nil: // an instance type that its NodePool no longer buys
				p.Limits = more.Limits
			}
			if more.Templates == nil && more.Grows {
				p.Grows, p.Delay, p.Limits = true, more.Delay, more.Limits
			}
		}
	}
	return f
}

func (f *Fleet) add(p *Pool) *Pool {
	f.Pools, f.byKey[p.Key] = append(f.Pools, p), p
	return p
}

// name calls each pool as its group, and adds what tells it from the group's others: its instance type, or else a node that it is like.
func (f *Fleet) name(unnamed []*Pool) {
	size, taken := map[string]int{}, map[string]bool{}
	for _, p := range f.Pools {
		size[p.Group]++
		taken[p.Name] = true
	}
	for _, p := range unnamed {
		stem := p.Group
		if p.Type == "" && p.Templates != nil && (size[p.Group] > 1 || p.Group == ungrouped) {
			stem = "like-" + p.Templates[0].Name
		} else if size[p.Group] > 1 {
			stem = path.Join(p.Group, p.Type, p.Capacity)
		}
		p.Name = stem
		for n := 1; taken[p.Name] || p.Name == p.Group && size[p.Group] > 1; n++ {
			p.Name = stem + "/" + strconv.Itoa(n)
		}
		taken[p.Name] = true
	}
}

func (s *Set) priceOf(node *corev1.Node, key Key) *Price {
	if price, err := ParsePrice(node.Annotations[PriceAnnotation]); err == nil { // loading refuses a bad one
		return &price
	}
	for _, offer := range s.Offers {
		if offer.Type == key.Type && offer.Capacity == key.Capacity {
			return &offer.Price
		}
	}
	return nil
}

// Like returns the model of a replacement for one of a cluster's nodes.
func Like(c *schedule.Cluster, node schedule.Node) *Model {
	return modelOf(c, &Pool{Key: KeyOf(node.Object())}, node)
}

func modelOf(c *schedule.Cluster, p *Pool, node schedule.Node) *Model {
	m := &Model{Pool: p, Zone: ZoneOf(node.Object()), Node: node.Object()}
	m.limits, _ = c.Get(kube.CSINode.Name, "", node.Name()).(*storagev1.CSINode)
	for pool := range node.DevicePools() {
		m.slices = append(m.slices, pool.Slices...)
	}
	return m
}

// ZoneOf returns a node's zone, or "".
func ZoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// IsControlPlane reports whether a node has that role, and so is neither bought nor given up.
func IsControlPlane(node *corev1.Node) bool {
	return labels.Set(node.Labels).Has("node-role.kubernetes.io/control-plane") || labels.Set(node.Labels).Has("node-role.kubernetes.io/master")
}

// PoolOf returns a node's, or nil if it is like none that the fleet knows.
func (f *Fleet) PoolOf(node *corev1.Node) *Pool { return f.byKey[KeyOf(node)] }

// An Addition is a new node.
type Addition struct {
	*Model
	Name string
}

// Objects returns the Node, and then its volume limits and devices.
func (a Addition) Objects() []runtime.Object {
	node := nodes.Like(a.Node, a.Name)
	node.Labels[corev1.LabelHostname] = a.Name
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if price, has := a.Node.Annotations[PriceAnnotation]; has {
		node.Annotations = map[string]string{PriceAnnotation: price}
	}
	objects := []runtime.Object{node}
	if a.limits != nil {
		objects = append(objects, nodes.LimitsLike(a.limits, a.Name))
	}
	return append(objects, nodes.DevicesLike(a.slices, a.Node.Name, a.Name)...)
}

// Join adds the node to a cluster, with its DaemonSets' pods.
func (a Addition) Join(c *schedule.Cluster) error {
	if err := c.AddNode(a.Name, a.Node); err != nil || a.limits == nil && a.slices == nil {
		return err
	}
	return c.Add(a.Objects()[1:]...) // the model may have left the cluster, or never have been in it
}

// A Census counts each group's nodes and their capacity, and names new ones.
type Census struct {
	used  map[groupResource]int64
	zones map[[2]string]int
	names map[string]bool
	last  map[string]int
}

type groupResource struct {
	group    string
	resource corev1.ResourceName
}

// CensusOf counts nodes.
func CensusOf(all []schedule.Node) *Census {
	c := &Census{map[groupResource]int64{}, map[[2]string]int{}, map[string]bool{}, map[string]int{}}
	for _, node := range all {
		group, _ := GroupOf(node.Object())
		c.Count(group, node.Object(), 1)
		c.names[node.Name()] = true
		c.last[group]++
	}
	return c
}

// Clone returns a copy.
func (c *Census) Clone() *Census {
	return &Census{maps.Clone(c.used), maps.Clone(c.zones), maps.Clone(c.names), maps.Clone(c.last)}
}

// Count adds n nodes like this one to a group, or takes them away. Their names stay taken.
func (c *Census) Count(group string, node *corev1.Node, n int) {
	c.used[groupResource{group, Count}] += int64(n)
	c.zones[[2]string{group, ZoneOf(node)}] += n
	for name := range node.Status.Allocatable {
		c.used[groupResource{group, name}] += int64(n) * capacity(node, name)
	}
}

func capacity(node *corev1.Node, name corev1.ResourceName) int64 {
	if name == Count {
		return 1
	}
	return max(kube.Units(name, node.Status.Capacity[name]), kube.Units(name, node.Status.Allocatable[name]))
}

// Room returns how many more nodes of a model its group's limits allow, and words the tightest.
func (c *Census) Room(m *Model) (room int, limit string) {
	limits := m.Limits
	if _, counted := limits[Count]; !counted {
		room, limit = MostNodes-int(c.used[groupResource{m.Group, Count}]), "it has as many nodes as a pool can"
	} else {
		room = math.MaxInt32
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		most, each := limits[name], capacity(m.Node, name)
		if each == 0 {
			continue
		}
		if n := int(min((kube.Units(name, most)-c.used[groupResource{m.Group, name}])/each, math.MaxInt32)); n < room {
			if room, limit = n, "another node would pass its limit of "+most.String()+" "+string(name); name == Count {
				limit = "it is at its maximum of " + words.Count(int(most.Value()), "node")
			}
		}
	}
	return max(room, 0), limit
}

// Next returns the model's next node, without counting it.
func (c *Census) Next(m *Model) Addition {
	stem := strings.Trim(kube.Clip(strings.ToLower(strings.ReplaceAll(m.Group, "_", "-")), validation.LabelValueMaxLength-len("-999999")), "-.")
	for n := c.last[m.Group] + 1; ; n++ {
		if name := stem + "-" + strconv.Itoa(n); !c.names[name] {
			return Addition{m, name}
		}
	}
}

// Take counts a new node.
func (c *Census) Take(a Addition) Addition {
	c.Count(a.Group, a.Node, 1)
	c.names[a.Name] = true
	c.last[a.Group]++
	return a
}
