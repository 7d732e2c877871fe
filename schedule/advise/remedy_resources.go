package advise

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
)

func (s site) forShortage(c schedule.Shortage) []step {
	if s.isNew {
		return []step{enlarge(s.node.Name, c)}
	}
	if c.Resource == corev1.ResourcePods {
		return nil
	}
	overhead := kube.Units(c.Resource, s.current.Spec.Overhead[c.Resource])
	asked, room := c.Requested-overhead, c.Free-overhead
	if asked <= 0 || room < 0 && overhead > 0 {
		return nil
	}
	amounts, own := shares(&s.current.Spec, c.Resource, max(room, 0))
	edit := func(spec *corev1.PodSpec) (found bool) {
		for container := range kube.Containers(spec) {
			if amount, ok := amounts[container.Name]; ok {
				setRequest(&container.Resources, c.Resource, amount)
				found = true
			}
		}
		if own >= 0 && spec.Resources != nil {
			setRequest(spec.Resources, c.Resource, own)
			found = true
		}
		return found
	}
	lowered := s.current.DeepCopy()
	edit(&lowered.Spec)
	left := kube.Units(c.Resource, s.cluster.Requests(lowered)[c.Resource]) - overhead
	if left <= 0 {
		return []step{podStep(LowerRequest, costLastResort, edit, "drop the %s request", c.Resource)}
	}
	// A trim is a fine adjustment. A pod that gets a fraction of what it asked for may not work at all.
	cut := float64(asked-left) / float64(asked)
	cost := costFineTune + int(cut*cut*costSpread)
	return []step{podStep(LowerRequest, cost, edit, "lower the %s request from %v to %v", c.Resource, quantity(c.Resource, asked), quantity(c.Resource, left))}
}

// shares returns the requests, by container, that must change for the pod to ask for no more than room,
// and the new pod-level request, or -1 to leave that alone.
func shares(spec *corev1.PodSpec, name corev1.ResourceName, room int64) (amounts map[string]int64, own int64) {
	room, own = roundDown(name, room), -1
	if spec.Resources != nil && kube.Units(name, spec.Resources.Requests[name]) > room {
		own = room
	}
	request := func(c *corev1.Container) int64 { return kube.Units(name, c.Resources.Requests[name]) }
	var running []*corev1.Container
	var total int64
	for i, c := range slices.Collect(kube.Containers(spec)) {
		if i < len(spec.Containers) || kube.IsSidecar(c) {
			running, total = append(running, c), total+request(c)
		}
	}
	amounts = map[string]int64{}
	if excess := total - room; excess > 0 {
		// If the largest can bear the cut, the others, which are often injected, stay as they are.
		largest := slices.MaxFunc(running, func(a, b *corev1.Container) int { return cmp.Compare(request(a), request(b)) })
		if 2*excess <= request(largest) || request(largest) == total {
			amounts[largest.Name] = roundDown(name, request(largest)-excess)
		} else {
			for _, c := range running {
				if request(c) > 0 {
					amounts[c.Name] = roundDown(name, int64(float64(request(c))/float64(total)*float64(room)))
				}
			}
		}
	}
	// An init container runs beside the sidecars that started before it.
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		amount, lowered := amounts[c.Name]
		switch {
		case lowered:
			room -= amount
		case kube.IsSidecar(c):
			room -= request(c)
		case request(c) > room:
			amounts[c.Name] = roundDown(name, room)
		}
	}
	return amounts, own
}

// roundDown returns an amount that a person would write and that the API accepts.
func roundDown(name corev1.ResourceName, amount int64) int64 {
	unit := int64(1)
	if size, ok := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); ok {
		if page, err := resource.ParseQuantity(size); err == nil {
			unit = max(page.Value(), 1)
		}
	} else if name == corev1.ResourceCPU && amount >= 100 {
		unit = 10
	} else if isBytes(name) && amount >= 1<<20 {
		unit = 1 << 20
	}
	return max(amount-amount%unit, 0)
}

func isBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func quantity(name corev1.ResourceName, amount int64) *resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case isBytes(name) && amount%1024 == 0:
		return resource.NewQuantity(amount, resource.BinarySI)
	}
	return resource.NewQuantity(amount, resource.DecimalSI)
}

// setRequest also sets the limit of a resource that cannot be overcommitted, where the two must be equal.
func setRequest(r *corev1.ResourceRequirements, name corev1.ResourceName, amount int64) {
	if r.Requests == nil {
		r.Requests = corev1.ResourceList{}
	}
	r.Requests[name] = *quantity(name, amount)
	_, limited := r.Limits[name]
	switch overcommits := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage; {
	case overcommits || !limited:
	case amount == 0:
		delete(r.Requests, name)
		delete(r.Limits, name)
	default:
		r.Limits[name] = r.Requests[name]
	}
}

// enlarge gives a node that is still to be added enough of a resource.
func enlarge(name string, c schedule.Shortage) step {
	more := kube.Plus(c.Requested, -c.Free)
	needed := quantity(c.Resource, kube.Plus(c.Allocatable, more))
	return nodeStep(AddNode, costFineTune, name, words.Say("give it %v allocatable %s", needed, c.Resource), func(node *corev1.Node) {
		for _, list := range []*corev1.ResourceList{&node.Status.Capacity, &node.Status.Allocatable} {
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[c.Resource] = *quantity(c.Resource, kube.Plus(kube.Units(c.Resource, (*list)[c.Resource]), more))
		}
	})
}
