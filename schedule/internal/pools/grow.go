package pools

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
)

// lookAhead is how many demands are weighed for one new node.
const lookAhead = 500

// A Grower chooses new nodes as an autoscaler does: for the largest pod that waits, the
// node that holds the most of the waiting pods for its price. Arithmetic ranks the models, and the scheduler has the last word.
type Grower struct {
	Scheduler *schedule.Scheduler
	// Cluster is replaced by one with the new nodes, and with the pods packed onto them.
	Cluster *schedule.Cluster
	Models  []*Model
	Census  *Census
	// Context may be nil.
	Context context.Context
}

// Autoscaler returns a Grower for a fork of the cluster, with the models of the pools that grow outside the zones that are down.
func (f *Fleet) Autoscaler(s *schedule.Scheduler, c *schedule.Cluster, down func(zone string) bool) *Grower {
	models := slices.DeleteFunc(slices.Clone(f.Models), func(m *Model) bool { return !m.Grows || down(m.Zone) })
	return &Grower{Scheduler: s, Cluster: c.Fork(), Models: models, Census: CensusOf(c.Nodes())}
}

// An option is a model, as it is to the waiting pods.
type option struct {
	*Model
	room   []int64
	price  float64
	admits map[*Rules]bool
	// worth is that of the pods that it would hold.
	worth float64
}

// A want is a demand's pods that still wait. One of them is worth the least share of a node's price that it takes up.
type want struct {
	*Demand
	worth float64
}

// Grow returns the nodes to add for the pods, which have none.
func (g *Grower) Grow(pods []*corev1.Pod) (added []Addition, _ error) {
	// What a gate holds back or a node's own DaemonSet wants is no reason for another node.
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 || kube.OfNode(pod) })
	if len(pods) == 0 {
		return nil, nil
	}
	demands, resources := DemandsOf(g.Cluster, pods)
	options, err := g.options(demands, resources)
	if err != nil {
		return nil, err
	}
	wants := weigh(demands, options)
	hopeless := map[kube.Key]bool{}
	for len(wants) > 0 {
		if g.Context != nil && g.Context.Err() != nil {
			return nil, g.Context.Err()
		}
		if first := wants[0]; len(first.Pods) > 0 {
			pod, owner := first.Pods[0], kube.Controller(first.Pods[0])
			if feasible, _ := g.Scheduler.Feasible(g.Cluster, pod); len(feasible) > 0 { // it is of no use to grow for an invalid pod either
				g.place(g.Cluster, pod, feasible[0])
			} else if !hopeless[owner] {
				node, found := g.open(pod, wants, options, resources)
				if hopeless[owner] = !found && owner.Alike(); found {
					added = append(added, node)
					continue
				}
			}
			first.Pods = first.Pods[1:]
		} else {
			wants = wants[1:]
		}
	}
	return added, nil
}

func (g *Grower) options(demands []*Demand, resources []corev1.ResourceName) (options []*option, _ error) {
	for _, m := range g.Models {
		if room, _ := g.Census.Room(m); room == 0 {
			continue
		}
		_, node, err := g.try(m)
		if err != nil {
			return nil, err
		}
		o := &option{Model: m, room: Free(node, resources), admits: map[*Rules]bool{}}
		// Without a price, the smaller node is the better.
		if o.price = float64(node.Allocatable(corev1.ResourceCPU) + node.Allocatable(corev1.ResourceMemory)>>23); m.Price != nil {
			o.price = float64(*m.Price + 1)
		}
		for _, d := range demands {
			o.admits[d.Rules] = o.admits[d.Rules] || d.Rules.Admit(node.Object())
		}
		options = append(options, o)
	}
	return options, nil
}

// try returns a fork with the model's next node.
func (g *Grower) try(m *Model) (*schedule.Cluster, schedule.Node, error) {
	fork, next := g.Cluster.Fork(), g.Census.Next(m)
	err := next.Join(fork)
	node, _ := fork.Node(next.Name)
	return fork, node, err
}

// weigh puts the dearest demands first.
func weigh(demands []*Demand, options []*option) (wants []*want) {
	for _, d := range demands {
		w := &want{d, math.MaxFloat32}
		for _, o := range options {
			if n := d.Times(o.room); n > 0 && o.admits[d.Rules] {
				w.worth = min(w.worth, o.price/float64(n))
			}
		}
		wants = append(wants, w)
	}
	slices.SortStableFunc(wants, func(a, b *want) int { return cmp.Compare(b.worth, a.worth) })
	return wants
}

// open adds the best node that takes the pod, which is the first of the wants', and fills it.
func (g *Grower) open(pod *corev1.Pod, wants []*want, options []*option, resources []corev1.ResourceName) (Addition, bool) {
	wants = slices.DeleteFunc(slices.Clone(wants), func(w *want) bool { return len(w.Pods) == 0 })
	wants = wants[:min(len(wants), lookAhead)]
	ranked := slices.DeleteFunc(slices.Clone(options), func(o *option) bool {
		room, _ := g.Census.Room(o.Model)
		return room == 0
	})
	for _, o := range ranked {
		o.estimate(wants)
	}
	peers := func(o *option) int { return g.Census.zones[[2]string{o.Group, o.Zone}] }
	slices.SortStableFunc(ranked, func(a, b *option) int {
		return cmp.Or(cmp.Compare(b.worth/b.price, a.worth/a.price), cmp.Compare(peers(a), peers(b)))
	})
	for _, o := range ranked {
		fork, node, err := g.try(o.Model)
		if err != nil || !g.place(fork, pod, node.Name()) { // Grow has met any error
			continue
		}
		g.Cluster, wants[0].Pods = fork, wants[0].Pods[1:]
		room := Free(node, resources)
		for _, w := range wants {
			for len(w.Pods) > 0 && w.Times(room) > 0 && o.admits[w.Rules] && g.place(fork, w.Pods[0], node.Name()) {
				w.Pods, room = w.Pods[1:], Free(node, resources)
			}
		}
		return g.Census.Take(Addition{o.Model, node.Name()}), true
	}
	return Addition{}, false
}

// estimate sets the worth of the pods that a node would hold, which is 0 unless the first is among them.
func (o *option) estimate(wants []*want) {
	room := slices.Clone(o.room)
	o.worth = 0
	for i, w := range wants {
		n := min(w.Times(room), len(w.Pods))
		if n == 0 || !o.admits[w.Rules] {
			if i == 0 {
				return
			}
			continue
		}
		for r, need := range w.Needs {
			room[r] -= int64(n) * need
		}
		o.worth += float64(float64(n) * w.worth)
	}
}

func (g *Grower) place(c *schedule.Cluster, pod *corev1.Pod, node string) bool {
	d, err := g.Scheduler.Place(c, pod, node)
	return err == nil && d.Placed()
}

// A Refusal is why a group has no new node for a pod.
type Refusal struct {
	Pool   string `json:"pool"`
	Reason string `json:"reason"`
}

// Refusals has one for each pool, the nearest to taking the pod first. Of the hundreds that a Karpenter NodePool may have, it has only that.
func (g *Grower) Refusals(pod *corev1.Pod) (all []Refusal) {
	type answer struct {
		*Model
		reasons []string
	}
	var answers []answer
	for _, m := range g.Models {
		answers = append(answers, answer{m, g.reasons(m, pod)})
	}
	slices.SortStableFunc(answers, func(a, b answer) int {
		return cmp.Or(cmp.Compare(len(a.reasons), len(b.reasons)), cmp.Compare(capacity(b.Node, corev1.ResourceCPU), capacity(a.Node, corev1.ResourceCPU)))
	})
	told := map[string]bool{}
	for _, a := range answers {
		if room, limit := g.Census.Room(a.Model); a.reasons == nil && room == 0 {
			a.reasons = []string{limit}
		} else if a.reasons == nil {
			a.reasons = []string{"a new node has room for it only if other pods do not take that first"}
		}
		if key := cmp.Or(a.Node.Labels[KarpenterGroup], a.Name); !told[key] {
			told[key], all = true, append(all, Refusal{a.Name, words.Join(a.reasons, "; ")})
		}
	}
	return all
}

// reasons words why a model's new node does not take the pod.
func (g *Grower) reasons(m *Model, pod *corev1.Pod) (reasons []string) {
	fork, node, err := g.try(m)
	if err != nil {
		return []string{err.Error()}
	}
	d, err := g.Scheduler.Place(fork, pod, node.Name())
	if err != nil {
		return []string{err.Error()}
	}
	for _, v := range d.Nodes {
		for _, r := range v.Reasons {
			reasons = append(reasons, r.Detail())
		}
	}
	if reasons == nil && !d.Placed() {
		return []string{d.Message}
	}
	return reasons
}
