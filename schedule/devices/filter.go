package devices

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/allocator"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// A filter is the plugin prepared for one pod.
type filter struct {
	plugin
	cluster *schedule.Cluster
	pod     *corev1.Pod
	gates   kube.DeviceGates

	// held have their devices, and wanted need some.
	held, wanted []claim
	resources    []resource
	classes      []*resourcev1.DeviceClass
	refusal      *schedule.Reason
	caveats      []string

	// asks has what is asked of a node, by which of the resources it does not offer.
	asks  map[uint64]*ask
	plain *ask // that of a node which offers them all
	pools []*schedule.DevicePool
	// troubled is set once a search has ended in an error.
	troubled bool
}

// An ask is the claims that need devices on some of the nodes, with their defaults, and what is known of their like.
type ask struct {
	claims []claim
	*wish
}

func (f *filter) caveat(text string) {
	if !slices.Contains(f.caveats, text) {
		f.caveats = append(f.caveats, text)
	}
}

func (f *filter) Abilities() schedule.Abilities {
	return schedule.Abilities{
		Caveats: f.caveats, Refusal: f.refusal, IgnoresPods: true, RetryOn: schedule.ObjectChanged | schedule.PodRemoved,
		Allocate: f.allocate, Review: f.review,
	}
}

func (f *filter) Check(node schedule.Node) []schedule.Reason {
	if f.refusal != nil {
		return []schedule.Reason{*f.refusal}
	}
	var reasons []schedule.Reason
	if v := f.verdict(node); v.err != nil {
		reasons = append(reasons, schedule.Reason{Message: v.err.Error(), Unresolvable: true})
	} else if !v.fits {
		reasons = append(reasons, schedule.Reason{Message: "cannot allocate all claims", Unresolvable: true, Cause: f.problemOn(node)})
	}
	for _, c := range f.held {
		if !c.reach.Match(node.Object()) {
			reasons = append(reasons, schedule.Reason{Message: "resourceclaim not available on the node", Unresolvable: true, Cause: elsewhereProblem(c), Uncounted: reasons != nil})
		}
	}
	return reasons
}

func (f *filter) Narrow(nodes schedule.NodeSet) {
	for node := range nodes.All() {
		if f.refusal != nil || !f.verdict(node).fits {
			nodes.Remove(node)
		}
	}
	for _, c := range f.held {
		nodes.Keep(c.reach)
	}
}

// review reports an allocator's error, and takes back the devices of a claim that no other pod uses if they are in the pod's way.
func (f *filter) review(refused schedule.NodeSet) (r schedule.Review) {
	if f.gates.Remarks {
		if r.Remark = "still not schedulable"; f.refusal != nil {
			r.Remark = "no new claims to deallocate"
		}
	}
	unused := slices.DeleteFunc(slices.Clone(f.held), func(c claim) bool { return len(claims.Others(c.ResourceClaim, f.pod)) > 0 })
	if !f.troubled && len(unused) == 0 {
		return r
	}
	first, failed := len(unused), ""
	for node := range refused.All() {
		v := f.verdict(node)
		if _, local := errors.AsType[allocator.NodeError](v.err); v.err != nil && !local && (failed == "" || node.Name() < failed) {
			failed, r.Err = node.Name(), schedule.SchedulerError{Message: fmt.Sprintf("running %q filter plugin: %v", name, v.err)}
		}
		if i := slices.IndexFunc(unused, func(c claim) bool { return !c.reach.Match(node.Object()) }); i >= 0 && v.fits {
			first = min(first, i)
		}
	}
	if first < len(unused) {
		r.Remark = "deallocation of ResourceClaim completed"
		r.Released = append(r.Released, claims.Released(unused[first].ResourceClaim, f.pod))
	}
	return r
}

// allocate returns the pod's claims as they are once it is on a node that passes.
func (f *filter) allocate(node schedule.Node) (all []*resourcev1.ResourceClaim) {
	for _, c := range f.held {
		all = append(all, claims.Reserved(c.ResourceClaim, f.pod))
	}
	a := f.askOf(node)
	if a == nil {
		return all
	}
	found, _ := f.searchOn(node).Allocate(objectsOf(a.claims)...) // there are none if that is unknown, which a caveat says
	for i := range found {
		allocated := claims.Reserved(a.claims[i].ResourceClaim, f.pod)
		allocated.Status.Allocation = &found[i]
		all = append(all, allocated)
	}
	return all
}

// askOf returns what the pod asks of a node's devices, or nil if that is nothing.
func (f *filter) askOf(node schedule.Node) *ask {
	var lacking uint64
	for i, r := range f.resources {
		if node.Allocatable(r.name) == 0 {
			lacking |= 1 << (i % 64)
		}
	}
	if lacking == 0 {
		if f.plain == nil && len(f.wanted) > 0 {
			f.plain = f.newAsk(f.wanted)
		}
		return f.plain
	}
	if f.asks[lacking] == nil {
		special := claim{ResourceClaim: claims.ForResources(f.pod)}
		var names []string
		for i, r := range f.resources {
			if lacking&(1<<(i%64)) != 0 {
				special.Spec.Devices.Requests, names = append(special.Spec.Devices.Requests, r.request), append(names, string(r.name))
			}
		}
		if special.own = "for " + strings.Join(names, " and "); f.asks == nil {
			f.asks = map[uint64]*ask{}
		}
		f.asks[lacking] = f.newAsk(append(slices.Clip(f.wanted), special))
	}
	return f.asks[lacking]
}

func (f *filter) newAsk(wanted []claim) *ask {
	a := &ask{claims: slices.Clone(wanted), wish: f.wishOf(wanted, f.classes, f.gates.Advanced)}
	for i := range a.claims {
		a.claims[i].ResourceClaim = new(*a.claims[i].ResourceClaim)
		a.claims[i].Spec = a.specs[i]
	}
	return a
}

func objectsOf(list []claim) []*resourcev1.ResourceClaim {
	objects := make([]*resourcev1.ResourceClaim, len(list))
	for i, c := range list {
		objects[i] = c.ResourceClaim
	}
	return objects
}

func (f *filter) searchOn(node schedule.Node) *allocator.Search {
	s := &allocator.Search{Advanced: f.gates.Advanced, Node: node.Object(), Classes: f.classes}
	for pool := range node.DevicePools() {
		s.Slices = append(s.Slices, pool.Slices...)
		for _, holder := range pool.Claims {
			if !slices.Contains(s.Holders, holder) {
				s.Holders = append(s.Holders, holder)
			}
		}
	}
	return s
}

// A verdict is how the search for the wanted claims ends on a node.
type verdict struct {
	fits bool
	// unknown is set if it was given up. The node is then taken to fit.
	unknown    bool
	preference int64
	err        error
}

var unknownCaveat = fmt.Sprintf("it is unknown whether the pod's device claims can be met on some nodes, which are taken to fit: the search was given up after %d steps", allocator.MostSteps)

func (f *filter) verdict(node schedule.Node) verdict {
	a := f.askOf(node)
	if a == nil {
		return verdict{fits: true}
	}
	v := a.recall(node.Object(), f.poolsOf(node), func() (v verdict) {
		search := f.searchOn(node)
		found, err := search.Allocate(objectsOf(a.claims)...)
		if errors.Is(err, allocator.ErrUnknown) {
			_, short := shortage(search, a.claims)
			return verdict{fits: !short, unknown: !short}
		}
		for i := range found {
			v.preference += preference(a.claims[i].ResourceClaim, &found[i])
		}
		v.fits, v.err = len(found) > 0, err
		return v
	})
	if f.troubled = f.troubled || v.err != nil; v.unknown {
		f.caveat(unknownCaveat)
	}
	return v
}

// poolsOf returns a node's, in a buffer that the next call overwrites.
func (f *filter) poolsOf(node schedule.Node) []*schedule.DevicePool {
	f.pools = f.pools[:0]
	for pool := range node.DevicePools() {
		f.pools = append(f.pools, pool)
	}
	return f.pools
}

// problemOn says why the wanted claims cannot be met on a node.
func (f *filter) problemOn(node schedule.Node) schedule.Cause {
	a := f.askOf(node)
	return a.recallProblem(node.Object(), f.poolsOf(node), func() schedule.Cause { return diagnose(f.searchOn(node), a.claims) })
}
