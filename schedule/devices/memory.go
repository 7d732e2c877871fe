package devices

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/index"
)

// The allocator takes tens of microseconds for a node, so it is spared most of them in two ways. A node whose
// pools have not changed keeps its verdict. And nodes that the claims cannot tell apart, which have one shape, share theirs.

// mostRemembered bounds a wish's verdicts of either kind, which start afresh when there are more.
const mostRemembered = 1 << 14

// A wish is what the claims of like pods ask for, whatever they are called.
type wish struct {
	specs []resourcev1.ResourceClaimSpec // with their defaults
	// reads has the names, without their domains, of all attributes and capacities that can bear on it. It is nil if any may.
	reads []string

	mu      sync.Mutex
	byNode  map[*corev1.Node]*memory
	byShape map[string]*memory
}

// A memory is the verdict on some pools. It keeps them alive, so their addresses stay theirs.
type memory struct {
	pools []*schedule.DevicePool
	verdict
	problem schedule.Cause
}

func (p plugin) wishOf(wanted []claim, classes []*resourcev1.DeviceClass, advanced bool) *wish {
	parts := []any{advanced}
	for _, c := range wanted {
		parts = append(parts, c.own, &c.Spec)
	}
	for _, class := range classes {
		parts = append(parts, class.Name, class.Spec.Selectors)
	}
	key, _ := json.Marshal(parts) // API types always encode
	if known, ok := p.wishes.Get(string(key)); ok {
		return known.(*wish)
	}
	w := &wish{reads: namesRead(wanted, classes)}
	for _, c := range wanted {
		spec := c.Spec.DeepCopy()
		defaults.DeviceClaim(spec)
		w.specs = append(w.specs, *spec)
	}
	p.wishes.Add(string(key), w)
	return w
}

var (
	// plainRead is a use of the device that reads one field, or one attribute or capacity by its name.
	plainRead = regexp.MustCompile(`\bdevice\.(?:driver|allowMultipleAllocations|(?:attributes|capacity)\[(?:"[\w.-]*"|'[\w.-]*')\]\.(\w+))\b\s*(\(?)`)
	// anyRead is any mention of it.
	anyRead = regexp.MustCompile(`\bdevice\b`)
)

// namesRead returns the [wish]'s reads. An expression that does more with the device than to read it plainly may see all of it.
func namesRead(wanted []claim, classes []*resourcev1.DeviceClass) []string {
	names, selectors := []string{}, []resourcev1.DeviceSelector(nil)
	for _, class := range classes {
		selectors = append(selectors, class.Spec.Selectors...)
	}
	for _, c := range wanted {
		for _, constraint := range c.Spec.Devices.Constraints {
			names = append(names, bare(string(ptr.Deref(cmp.Or(constraint.MatchAttribute, constraint.DistinctAttribute), ""))))
		}
		for _, request := range c.Spec.Devices.Requests {
			for _, way := range claims.Alternatives(&request) {
				if selectors = append(selectors, way.Selectors...); way.Capacity != nil {
					return nil
				}
			}
		}
	}
	for _, selector := range selectors {
		expression := ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression
		reads := plainRead.FindAllStringSubmatch(expression, -1)
		if len(reads) < len(anyRead.FindAllString(expression, -1)) || strings.Contains(expression, "//") {
			return nil
		}
		for _, read := range reads {
			if isCall := read[2] != ""; isCall {
				return nil
			}
			names = append(names, read[1])
		}
	}
	return names
}

func bare(name string) string { return name[strings.IndexByte(name, '/')+1:] }

// recall returns the verdict on a node, which it asks search for only if it must. An error names its claim and pool, and so is never kept.
func (w *wish) recall(node *corev1.Node, pools []*schedule.DevicePool, search func() verdict) verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.byNode[node]; m != nil && slices.Equal(m.pools, pools) {
		return m.verdict
	}
	m, shape := &memory{pools: slices.Clone(pools)}, w.shapeOf(node, pools)
	if like := w.byShape[string(shape)]; like != nil {
		m.verdict = like.verdict
	} else if m.verdict = search(); m.err == nil {
		w.byShape = remember(w.byShape, string(shape), m)
	}
	if m.err == nil {
		w.byNode = remember(w.byNode, node, m)
	}
	return m.verdict
}

// recallProblem is recall for the explanation, which names claims, and so is each node's own.
func (w *wish) recallProblem(node *corev1.Node, pools []*schedule.DevicePool, diagnose func() schedule.Cause) schedule.Cause {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.byNode[node]
	if m == nil || !slices.Equal(m.pools, pools) {
		return diagnose()
	}
	if m.problem == nil {
		m.problem = diagnose()
	}
	return m.problem
}

func remember[K comparable](all map[K]*memory, key K, m *memory) map[K]*memory {
	if all == nil || len(all) >= mostRemembered {
		all = map[K]*memory{}
	}
	all[key] = m
	return all
}

// shapeOf returns all about a node's pools that can bear on the verdict.
func (w *wish) shapeOf(node *corev1.Node, pools []*schedule.DevicePool) index.Key {
	shape := make(index.Key, 0, 512)
	for _, pool := range pools {
		if !isPlain(pool, node) {
			// It is like no other. If it has one slice, that is the same for every node that it serves.
			shape = shape.Text(fmt.Sprintf("%p", pool))
			if len(pool.Slices) > 1 || pool.Slices[0].Spec.PerDeviceNodeSelection != nil {
				shape = shape.Text(fmt.Sprintf("%p", node)).Text(node.Name)
			}
			continue
		}
		shape = shape.Text(pool.Driver).Int(len(pool.Slices))
		for _, slice := range pool.Slices {
			shape = shape.Int(int(slice.Spec.Pool.Generation - pool.Slices[0].Spec.Pool.Generation)).Int(int(slice.Spec.Pool.ResourceSliceCount)).Int(len(slice.Spec.Devices))
			for i := range slice.Spec.Devices {
				d := &slice.Spec.Devices[i]
				shape = w.appendDevice(shape.Text(d.Name).Bool(len(holdersOf(pool.Claims, pool.Driver, pool.Name, d.Name, false)) > 0), d)
			}
		}
	}
	return shape
}

// isPlain reports whether a pool is the node's own, and has only devices that are taken whole and stand alone.
func isPlain(pool *schedule.DevicePool, node *corev1.Node) bool {
	return !slices.ContainsFunc(pool.Slices, func(slice *resourcev1.ResourceSlice) bool {
		return ptr.Deref(slice.Spec.NodeName, "") != node.Name || len(slice.Spec.SharedCounters) > 0 || slice.Spec.PerDeviceNodeSelection != nil ||
			slices.ContainsFunc(slice.Spec.Devices, func(d resourcev1.Device) bool {
				return len(d.ConsumesCounters)+len(d.Taints)+len(d.BindingConditions) > 0 || d.AllowMultipleAllocations != nil
			})
	})
}

func (w *wish) appendDevice(shape index.Key, d *resourcev1.Device) index.Key {
	names := make([]resourcev1.QualifiedName, 0, 16)
	note := func(name resourcev1.QualifiedName) {
		if w.reads == nil || slices.Contains(w.reads, bare(string(name))) {
			names = append(names, name)
		}
	}
	for name := range d.Attributes {
		note(name)
	}
	for name := range d.Capacity {
		note(name)
	}
	slices.Sort(names)
	shape = shape.Int(len(names))
	for _, name := range names {
		a, isAttribute := d.Attributes[name]
		capacity, isCapacity := d.Capacity[name]
		shape = shape.Text(string(name)).Bool(isAttribute).Bool(isCapacity).
			Bool(a.IntValue != nil).Int(int(ptr.Deref(a.IntValue, 0))).Bool(a.BoolValue != nil).Bool(ptr.Deref(a.BoolValue, false)).
			Bool(a.StringValue != nil).Text(ptr.Deref(a.StringValue, "")).Text(ptr.Deref(a.VersionValue, ""))
		if isCapacity {
			shape = shape.Text(capacity.Value.String())
		}
	}
	return shape
}

// holdersOf returns the claims that have a device to themselves or, unless it is shared out, a share of it.
func holdersOf(among []*resourcev1.ResourceClaim, driver, pool, device string, sharedOut bool) (holders []*resourcev1.ResourceClaim) {
	for _, claim := range among {
		if slices.ContainsFunc(claims.Results(claim), func(r resourcev1.DeviceRequestAllocationResult) bool {
			return r.Device == device && r.Pool == pool && r.Driver == driver && !ptr.Deref(r.AdminAccess, false) && (r.ShareID == nil || !sharedOut)
		}) {
			holders = append(holders, claim)
		}
	}
	return holders
}
