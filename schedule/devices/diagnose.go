package devices

import (
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/allocator"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// The kinds of a [schedule.DeviceProblem].
const (
	missing    = "missing"
	absent     = "absent"
	taken      = "taken"
	constraint = "constraint"
	elsewhere  = "elsewhere"
)

func elsewhereProblem(c claim) schedule.DeviceProblem {
	var where []string
	for _, term := range c.reach.Required {
		where = append(where, affinity.Selector{Requirements: term.Requirements}.String())
	}
	problem := words.Say("claim %s has its devices already, and they need a node with %s", c.own, words.Join(where, " or "))
	return schedule.DeviceProblem{Claim: c.own, Kind: elsewhere, Problem: problem}
}

// diagnose says why the allocator found nothing, which it does not tell. Counting settles most cases, and
// for the rest it is asked again with less in the way.
func diagnose(s *allocator.Search, wanted []claim) schedule.DeviceProblem {
	if problem, short := shortage(s, wanted); short {
		return problem
	}
	meets := func(s *allocator.Search, objects ...*resourcev1.ResourceClaim) bool {
		found, _ := s.Allocate(objects...)
		return len(found) > 0
	}
	for _, c := range wanted {
		loose := *c.ResourceClaim
		if loose.Spec.Devices.Constraints = nil; len(c.Spec.Devices.Constraints) == 0 || meets(s, c.ResourceClaim) || !meets(s, &loose) {
			continue
		}
		var rules []string
		for _, rule := range c.Spec.Devices.Constraints {
			if rule.MatchAttribute != nil {
				rules = append(rules, words.Say("the same %s", *rule.MatchAttribute))
			} else {
				rules = append(rules, words.Say("a different %s", ptr.Deref(rule.DistinctAttribute, "")))
			}
		}
		problem := words.Say("claim %s needs devices that each have %s, and the free ones do not", c.own, words.Join(rules, " and "))
		return schedule.DeviceProblem{Claim: c.own, Kind: constraint, Problem: problem}
	}
	emptied := *s
	if emptied.Holders = nil; len(s.Holders) > 0 && meets(&emptied, objectsOf(wanted)...) {
		return schedule.DeviceProblem{Kind: taken, Holders: s.Holders, Problem: words.Say("the pod's requests cannot all be met beside those of %s", wordHolders(s.Holders))}
	}
	const problem = "the node's devices cannot meet all of the pod's requests at once: they are tainted, too small, or share their parts"
	return schedule.DeviceProblem{Kind: constraint, Problem: problem}
}

// A device is one that can serve the node.
type device struct {
	*resourcev1.Device
	driver    string
	sharedOut bool
	holders   []*resourcev1.ResourceClaim
}

// devicesOf returns those of each pool's newest generation, if that is complete.
func devicesOf(s *allocator.Search) (all []*device) {
	for _, slice := range s.Slices {
		spec, peers, outdated := &slice.Spec, int64(0), false
		for _, other := range s.Slices {
			if other.Spec.Driver == spec.Driver && other.Spec.Pool.Name == spec.Pool.Name {
				if outdated = outdated || other.Spec.Pool.Generation > spec.Pool.Generation; other.Spec.Pool.Generation == spec.Pool.Generation {
					peers++
				}
			}
		}
		for i := 0; i < len(spec.Devices) && !outdated && peers >= spec.Pool.ResourceSliceCount; i++ {
			if d := &spec.Devices[i]; s.Reaches(spec, d) {
				sharedOut := s.Advanced && ptr.Deref(d.AllowMultipleAllocations, false)
				all = append(all, &device{d, spec.Driver, sharedOut, holdersOf(s.Holders, spec.Driver, spec.Pool.Name, d.Name, sharedOut)})
			}
		}
	}
	return all
}

// A need is so many of some devices.
type need struct {
	count    int
	matching []*device
}

// lack words what is wrong with a need, if there are plainly too few devices for it.
func (n need) lack() (kind, text string, holders []*resourcev1.ResourceClaim) {
	free := 0
	for _, d := range n.matching {
		if d.sharedOut {
			return "", "", nil
		} else if len(d.holders) == 0 {
			free++
		}
		holders = append(holders, slices.DeleteFunc(slices.Clone(d.holders), func(c *resourcev1.ResourceClaim) bool { return slices.Contains(holders, c) })...)
	}
	switch {
	case len(n.matching) == 0:
		return absent, "the node has no such device", nil
	case len(n.matching) < n.count:
		return absent, words.Say("the node has only %d", len(n.matching)), nil
	case free < n.count:
		return taken, words.Say("the node has %d, with %d taken by %s", len(n.matching), len(n.matching)-free, wordHolders(holders)), holders
	}
	return "", "", nil
}

// shortage finds, by counting alone, a request that the node has too few devices for, or that all of them together are too many.
func shortage(s *allocator.Search, wanted []claim) (_ schedule.DeviceProblem, short bool) {
	all := devicesOf(s)
	var total need
	for _, c := range wanted {
		for _, request := range c.Spec.Devices.Requests {
			problem, least := schedule.DeviceProblem{Claim: c.own, Request: request.Name, Kind: absent}, resourcev1.AllocationResultsMaxSize
			ways, admin := claims.Alternatives(&request), request.Exactly != nil && ptr.Deref(request.Exactly.AdminAccess, false)
			var lacks []string
			for _, way := range ways {
				n, amount := needOf(s, way, all, admin)
				if kind, text, holders := n.lack(); kind != "" {
					lacks = append(lacks, words.Say("request %s needs %s, and %s", requestName(request, way), amount, text))
					if kind == taken {
						problem.Kind, problem.Holders = taken, append(problem.Holders, holders...)
					}
				}
				if least = min(least, n.count); admin {
					least = 0
				} else {
					total.matching = append(total.matching, slices.DeleteFunc(n.matching, func(d *device) bool { return slices.Contains(total.matching, d) })...)
				}
			}
			if total.count += least; len(lacks) == len(ways) {
				problem.Problem = words.Say("claim %s: %s", c.own, words.Join(lacks, "; "))
				return problem, true
			}
		}
	}
	kind, text, holders := total.lack()
	problem := words.Say("the pod's requests need %s together, and %s", words.Count(total.count, "device"), text)
	return schedule.DeviceProblem{Kind: kind, Holders: holders, Problem: problem}, kind != "" && total.count > 0
}

// needOf returns what one way to meet a request needs, and words it. An administrator may have devices that are in use.
func needOf(s *allocator.Search, way resourcev1.DeviceSubRequest, all []*device, admin bool) (n need, amount string) {
	class := s.Classes[slices.IndexFunc(s.Classes, func(class *resourcev1.DeviceClass) bool { return class.Name == way.DeviceClassName })]
	for _, d := range all {
		if s.Selects(slices.Concat(class.Spec.Selectors, way.Selectors), d.driver, d.Device) {
			if admin {
				d = &device{Device: d.Device}
			}
			n.matching = append(n.matching, d)
		}
	}
	n.count, amount = int(way.Count), words.Count(int(way.Count), "device")
	if way.AllocationMode == resourcev1.DeviceAllocationModeAll {
		n.count, amount = max(len(n.matching), 1), "every device"
	}
	amount = words.Say("%s of class %s", amount, class.Name)
	var tests []string
	for _, selector := range way.Selectors {
		tests = append(tests, strings.Join(strings.Fields(ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression), " "))
	}
	if tests != nil {
		amount = words.Say("%s where %s", amount, words.Join(tests, " and "))
	}
	return n, amount
}

// wordHolders names the pods that use the claims, or the claims themselves if none does.
func wordHolders(holders []*resourcev1.ResourceClaim) string {
	var names []string
	for _, claim := range holders {
		key := kube.KeyOf(claim)
		name := key.String()
		if users := claim.Status.ReservedFor; len(users) > 0 {
			name = key.Namespace + "/" + users[0].Name
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return words.Some(names, 3)
}
