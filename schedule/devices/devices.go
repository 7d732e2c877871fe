// Package devices is kube-scheduler's DynamicResources plugin: it holds a pod to the nodes
// where its device claims can be met, and says which devices it gets. The allocator and the
// CEL of its selectors are upstream's own, which is why package schedule does not link it.
//
// Package load switches it on. For a scheduler of your own making, see [Enable].
package devices

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/lru"

	"github.com/podfit/podfit/schedule"
)

const (
	name          = "DynamicResources"
	defaultWeight = 2
	// rememberedWishes is how many different sets of claims a plugin keeps its verdicts on.
	rememberedWishes = 64
)

// Enable returns the profile with the plugin's predicate and scorer, where kube-scheduler has them.
// They remember their verdicts for as long as the profile is kept, and any goroutine may use them.
func Enable(profile schedule.Profile) schedule.Profile {
	p := plugin{lru.New(rememberedWishes)}
	profile.Predicates = slices.DeleteFunc(slices.Clone(profile.Predicates), func(q schedule.Predicate) bool { return q != nil && q.Name() == name })
	profile.Scorers = slices.DeleteFunc(slices.Clone(profile.Scorers), func(w schedule.Weighted) bool { return w.Scorer != nil && w.Scorer.Name() == name })
	at := slices.Index(profile.Predicates, schedule.Predicate(schedule.NodeDeclaredFeatures{}))
	if at < 0 {
		at = len(profile.Predicates)
	}
	profile.Predicates = slices.Insert(profile.Predicates, at, schedule.Predicate(p))
	profile.Scorers = append(profile.Scorers, schedule.Weighted{Scorer: scorer{p}, Weight: defaultWeight})
	return profile
}

type plugin struct {
	wishes *lru.Cache
}

func (plugin) Name() string { return name }

func (p plugin) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	if f := p.newFilter(c, pod); f != nil {
		return f, nil
	}
	return nil, nil
}

// A scorer, from Kubernetes 1.35, prefers the nodes that meet the earlier alternatives of firstAvailable requests:
//
//	100 x the sum of (8 - the place of the alternative that is met) / the most that a feasible node has
type scorer struct{ plugin }

func (s scorer) Prepare(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) (schedule.Ranking, error) {
	if pod == nil || len(pod.Spec.ResourceClaims) == 0 || !gatesOf(c).Scored {
		return nil, nil
	}
	r := &ranking{filter: s.newFilter(c, pod)}
	if r.filter == nil || r.refusal != nil || !slices.ContainsFunc(slices.Concat(r.held, r.wanted), hasAlternatives) {
		return nil, nil
	}
	for _, claim := range r.held {
		r.settled += preference(claim.ResourceClaim, claim.Status.Allocation)
	}
	for node := range feasible.All() {
		r.most = max(r.most, r.settled+r.verdict(node).preference)
	}
	return r, nil
}

type ranking struct {
	*filter
	settled, most int64
}

func (r *ranking) Score(node schedule.Node) int64 {
	return schedule.MaxScore * (r.settled + r.verdict(node).preference) / max(r.most, 1)
}

func hasAlternatives(c claim) bool {
	return slices.ContainsFunc(c.Spec.Devices.Requests, func(r resourcev1.DeviceRequest) bool { return len(r.FirstAvailable) > 0 })
}

func preference(claim *resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult) (sum int64) {
	for _, request := range claim.Spec.Devices.Requests {
		for i, alternative := range request.FirstAvailable {
			met := func(d resourcev1.DeviceRequestAllocationResult) bool {
				return d.Request == request.Name+"/"+alternative.Name
			}
			if slices.ContainsFunc(allocation.Devices.Results, met) {
				sum += int64(resourcev1.FirstAvailableDeviceRequestMaxSize - i)
			}
		}
	}
	return sum
}
