package advise

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// A concession is one rule or request that some pods could do without.
type concession struct {
	name string
	// edit reports whether it has changed anything.
	edit func(*corev1.PodSpec) bool
}

var concessions = []concession{
	{"the required anti-affinity", func(spec *corev1.PodSpec) bool {
		return spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && cleared(&spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}},
	{"the required pod affinity", func(spec *corev1.PodSpec) bool {
		return spec.Affinity != nil && spec.Affinity.PodAffinity != nil && cleared(&spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}},
	{"the hard spread", func(spec *corev1.PodSpec) bool {
		hard := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }
		had := slices.ContainsFunc(spec.TopologySpreadConstraints, hard)
		spec.TopologySpreadConstraints = slices.DeleteFunc(spec.TopologySpreadConstraints, hard)
		return had
	}},
	{"the choice of nodes", func(spec *corev1.PodSpec) bool {
		had := len(spec.NodeSelector) > 0
		if spec.NodeSelector = nil; spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
			had = had || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
			spec.Affinity.NodeAffinity = nil
		}
		return had
	}},
	{"half of the CPU request", halve(corev1.ResourceCPU)},
	{"half of the memory request", halve(corev1.ResourceMemory)},
}

func cleared[T any](list *[]T) bool {
	had := len(*list) > 0
	*list = nil
	return had
}

func halve(name corev1.ResourceName) func(*corev1.PodSpec) bool {
	return func(spec *corev1.PodSpec) (changed bool) {
		for c := range kube.Containers(spec) {
			amount, set := c.Resources.Requests[name]
			if !set {
				amount, set = c.Resources.Limits[name]
			}
			if set && amount.Sign() > 0 {
				c.Resources.Requests, changed = maps.Clone(c.Resources.Requests), true
				if c.Resources.Requests == nil {
					c.Resources.Requests = corev1.ResourceList{}
				}
				c.Resources.Requests[name] = *resource.NewMilliQuantity(amount.MilliValue()/2, amount.Format)
			}
		}
		return changed
	}
}

// A suspect is a concession by one workload, or by all the bare pods of a namespace.
type suspect struct {
	concession
	owner kube.Key
	// weight guesses at what it saves, as a number of nodes.
	weight float64
}

// mostSuspects is how many are planned without.
const mostSuspects = 6

// costliest plans again without each of the likeliest rules and requests, on a quarter of the budget, and returns the one that saves the most.
func (p *planner) costliest() (found *Premium) {
	left := p.budget / 4
	for i, s := range p.suspects() {
		if i == mostSuspects || left <= 0 && i > 0 || p.call.Err() != nil {
			break
		}
		other := p.without(s)
		if other == nil {
			continue
		}
		// One that cannot beat the best so far is not worth a trial.
		if other.solveRelaxation(); found != nil && (p.cost(p.best)-other.bound).Float() <= found.Cost {
			continue
		}
		other.improve(p.best, max(left/3, 1))
		if left -= other.work; other.best == nil {
			continue
		}
		if saved := (p.cost(p.best) - p.cost(other.best)).Float(); saved > 0 && (found == nil || saved > found.Cost) {
			name := p.nameOf(s.owner)
			if s.owner.Name == "" {
				name = "the bare pods of namespace " + s.owner.Namespace
			}
			found = &Premium{s.name + " of " + name, saved}
		}
	}
	return found
}

// improve looks for a mix that is cheaper than one which passed a stricter test.
func (p *planner) improve(from mix, until int) {
	p.forget()
	if m := p.descend(from, p.packed, until/2); !slices.Equal(m, from) && p.proved(m) != nil {
		p.descend(from, p.proved, until)
	}
}

func (p *planner) payer(obj kube.Object) kube.Key {
	pod, isPod := obj.(*corev1.Pod)
	switch {
	case isPod && isBare(pod):
		return kube.Pod.Key(pod.Namespace, "")
	case isPod:
		return p.ownerOf(pod)
	case kube.KeyOf(obj).Manager() != nil && !isBare(obj):
		return kube.Controller(obj)
	}
	return kube.KeyOf(obj)
}

// suspects returns the concessions that some pods can make, the likeliest to save first.
func (p *planner) suspects() (all []suspect) {
	var room [2]float64 // of the plan's average node
	nodes := 0
	for i, s := range p.slots {
		nodes += p.best[i]
		for r := range room {
			room[r] += float64(float64(p.best[i]) * float64(s.room[r]))
		}
	}
	type key struct {
		owner kube.Key
		rule  int
	}
	index := map[key]int{}
	for _, d := range p.demands {
		applies := map[key]bool{}
		for _, pod := range d.Pods {
			for rule, c := range concessions {
				k := key{p.payer(pod), rule}
				if _, asked := applies[k]; !asked {
					applies[k] = c.edit(pod.Spec.DeepCopy())
				}
				if !applies[k] {
					continue
				}
				if _, known := index[k]; !known {
					index[k], all = len(all), append(all, suspect{concession: c, owner: k.owner})
				}
				shares := [2]float64{float64(d.Needs[0]*int64(nodes)) / max(room[0], 1), float64(d.Needs[1]) * float64(nodes) / max(room[1], 1)}
				switch r := rule - (len(concessions) - 2); {
				case r >= 0:
					all[index[k]].weight += shares[r] / 2
				case rule == 0:
					all[index[k]].weight += 0.5
				default:
					all[index[k]].weight += max(shares[0], shares[1])
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(b.weight, a.weight) })
	return all
}

// without returns a planner for the input as it would be had the concession always been made, or nil if that is no valid input.
func (p *planner) without(s suspect) *planner {
	objects := slices.Clone(p.objects)
	for i, obj := range objects {
		if kube.Spec(obj) == nil || p.payer(obj.(kube.Object)) != s.owner {
			continue
		}
		objects[i] = obj.DeepCopyObject()
		if pod, ok := objects[i].(*corev1.Pod); s.edit(kube.Spec(objects[i])) && ok {
			for j := range pod.Status.ContainerStatuses { // or it would count as being resized
				pod.Status.ContainerStatuses[j].Resources, pod.Status.ContainerStatuses[j].AllocatedResources = nil, nil
			}
		}
	}
	cluster, _ := schedule.NewCluster() // only objects can be refused
	cluster.SetVersion(p.cluster.Version())
	input, err := p.bareAdmitter().All(objects...)
	if err != nil || cluster.Add(input.Objects...) != nil {
		return nil
	}
	other := *p
	other.Advisor, other.slots, other.best, other.work, other.Progress = p.trial(cluster, objects), nil, nil, 0, nil
	for _, own := range p.slots {
		copied := *own
		copied.nodes = nil
		for _, node := range own.nodes {
			same, _ := cluster.Node(node.Name())
			copied.nodes = append(copied.nodes, same)
		}
		other.slots = append(other.slots, &copied)
	}
	if other.relax() != nil {
		return nil
	}
	if p.Headroom > 0 {
		other.cuts = append(other.cuts, other.headroomCuts()...)
	}
	return &other
}
