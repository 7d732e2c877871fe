package store

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// A DevicePool never changes. Package schedule's documents it.
type DevicePool struct {
	Driver, Name string
	Slices       []*resourcev1.ResourceSlice
	Claims       []*resourcev1.ResourceClaim
}

type poolKey struct{ driver, name string }

type pool struct {
	DevicePool
	slices, claims []*Record
}

func comparePools(a, b *pool) int {
	return cmp.Or(cmp.Compare(a.Driver, b.Driver), cmp.Compare(a.Name, b.Name))
}

// A Stock stands for one state of a store's slices and of the claims on them.
type Stock struct{ _ byte }

// devices indexes the slices and the allocated claims by pool.
type devices struct {
	pools cow.Map[poolKey, *pool]
	// shared are the pools with a slice that names no node, in order. The slice is replaced, never changed.
	shared []*pool
	stock  *Stock
}

// Stock returns a value that differs after any change to who has which device.
func (c *Store) Stock() *Stock { return c.Objects.devices.stock }

// sliceReach returns the nodes that a slice without a node's name may serve. For one whose devices choose their own, that is all.
func sliceReach(slice *resourcev1.ResourceSlice) (affinity.NodeRules, error) {
	rules, err := affinity.CompileNodeAffinity(&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: slice.Spec.NodeSelector})
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = strings.TrimPrefix(fieldErr.Field, "requiredDuringSchedulingIgnoredDuringExecution.")
	}
	return rules, err
}

func poolsOf(claim *resourcev1.ResourceClaim) (keys []poolKey) {
	for _, device := range claims.Results(claim) {
		if key := (poolKey{device.Driver, device.Pool}); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// refilePool replaces a pool by one that has the record of a slice or a claim, or lacks it.
func (c *Store) refilePool(o cow.Owner, key poolKey, r *Record, member bool) {
	d := &c.Objects.devices
	old := cmp.Or(d.pools.At(key), &pool{DevicePool: DevicePool{Driver: key.driver, Name: key.name}})
	now := new(*old)
	byKey := func(a, b *Record) int { return a.key.Compare(b.key) }
	if _, isSlice := r.object.(*resourcev1.ResourceSlice); isSlice {
		now.slices = put(old.slices, r, member, byKey)
		now.Slices = objectsOf[*resourcev1.ResourceSlice](now.slices)
	} else {
		now.claims = put(old.claims, r, member, byKey)
		now.Claims = objectsOf[*resourcev1.ResourceClaim](now.claims)
	}
	if d.stock = new(Stock); len(now.slices)+len(now.claims) > 0 {
		d.pools.Set(o, key, now)
	} else {
		d.pools.Delete(o, key)
	}
	serves := map[string]bool{}
	for _, slice := range old.slices {
		serves[slice.node] = false
	}
	for _, slice := range now.slices {
		serves[slice.node] = true
	}
	// A name takes its id in no order of the map's: only that of r can be new.
	for node, served := range serves {
		if node == "" {
			d.shared = put(d.shared, now, served, comparePools)
			continue
		}
		id := c.Nodes.acquire(o, node)
		own := c.Nodes.pools.Edit(o, id)
		if *own = new(put(ptr.Deref(*own, nil), now, served, comparePools)); len(**own) == 0 {
			*own = nil
		}
		c.Nodes.release(o, id)
	}
}

// put returns a copy of a sorted list in which v takes the place of its equal, or that has none.
func put[T any](list []T, v T, member bool, compare func(a, b T) int) []T {
	i, found := slices.BinarySearchFunc(list, v, compare)
	rest := list[i:]
	if found {
		rest = rest[1:]
	}
	if member {
		return slices.Concat(list[:i], []T{v}, rest)
	}
	return slices.Concat(list[:i], rest)
}

func objectsOf[T any](records []*Record) []T {
	objects := make([]T, len(records))
	for i, r := range records {
		objects[i] = r.object.(T)
	}
	return objects
}

// DevicePools yields the pools that have a slice for a node: those that name it, and then those that select it.
func (c *Store) DevicePools(id int32, yield func(*DevicePool) bool) {
	own := ptr.Deref(c.Nodes.pools.At(id), nil)
	for _, p := range own {
		if !yield(&p.DevicePool) {
			return
		}
	}
	for _, p := range c.Objects.devices.shared {
		selects := func(slice *Record) bool { return slice.node == "" && slice.Reach.Match(c.Nodes.Objects.At(id)) }
		if !slices.Contains(own, p) && slices.ContainsFunc(p.slices, selects) && !yield(&p.DevicePool) {
			return
		}
	}
}

// OwnPools yields the pools with a slice that names a node, which need not exist.
func (c *Store) OwnPools(node string) iter.Seq[*DevicePool] {
	return func(yield func(*DevicePool) bool) {
		if id, ok := c.Nodes.IDs.Get(node); ok {
			for _, p := range ptr.Deref(c.Nodes.pools.At(id), nil) {
				if !yield(&p.DevicePool) {
					return
				}
			}
		}
	}
}

// letGo does what the claim controller does when a pod leaves its node. next, unless nil, is the namesake that takes its place.
func (c *Store) letGo(p, next *Pod) {
	if !p.bound {
		return
	}
	for key := range claims.Keys(p.Object) {
		claim := Lookup[*resourcev1.ResourceClaim](c.Objects.Find(key))
		named := next != nil && slices.Contains(slices.Collect(claims.Keys(next.Object)), key)
		switch {
		case claim == nil, named && next.bound: // a pod that is moved has brought its claims along
		case claims.MadeFor(claim, p.Object) && !named:
			c.putRecord(key, nil)
		case claims.UsedBy(claim, p.Object):
			r, _ := newRecord(key, claims.Released(claim, p.Object)) // it has been compiled before
			c.putRecord(key, r)
		}
	}
}
