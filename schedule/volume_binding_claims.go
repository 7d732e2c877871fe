package schedule

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// waitingClaims are a pod's WaitForFirstConsumer claims, in the order in which they are served.
type waitingClaims []*waitingClaim

type waitingClaim struct {
	claim *corev1.PersistentVolumeClaim
	size  int64
	// selected: provisioning has begun, for selectedNode (-1 if there is no such node).
	selected     bool
	selectedNode int32
	offers       offers
	// provisionable holds the nodes for which its class can make a volume.
	provisionable index.Bits
	// capacity holds the nodes with room for it, or is nil if the driver does not publish that.
	capacity map[int32]int64

	// taken is the volume that the last call of settle gave it.
	taken *corev1.PersistentVolume
}

// offers lists, for each node, the volumes that a claim could take there, best first.
type offers = map[int32][]*corev1.PersistentVolume

func (cy *cycle) newWaitingClaims(claims []*corev1.PersistentVolumeClaim) (waiting waitingClaims) {
	for _, claim := range claims {
		w := &waitingClaim{claim: claim, size: bytesIn(claim.Spec.Resources.Requests.Storage()), selectedNode: -1}
		name, selected := claim.Annotations[volumes.SelectedNode]
		w.selected = selected
		if !selected {
			w.offers = cy.offersFor(claim, claims)
		} else if id, ok := cy.store.Nodes.Find(name); ok {
			w.selectedNode = id
		}
		cy.findProvisioning(w)
		waiting = append(waiting, w)
	}
	slices.SortStableFunc(waiting, func(a, b *waitingClaim) int {
		if a.selected || b.selected {
			return int(index.Bit(b.selected)) - int(index.Bit(a.selected))
		}
		return cmp.Compare(a.size, b.size)
	})
	return waiting
}

// settle serves the claims on one node. It returns the first that cannot be, and whether for lack of room.
func (claims waitingClaims) settle(node int32) (stuck *waitingClaim, full bool) {
	for i, w := range claims {
		if w.selected && w.selectedNode != node {
			return w, false
		}
		w.taken = nil
		for _, pv := range w.offers[node] {
			if !slices.ContainsFunc(claims[:i], func(earlier *waitingClaim) bool { return earlier.taken == pv }) {
				w.taken = pv
				break
			}
		}
	}
	for _, w := range claims {
		if w.taken != nil {
			continue
		}
		if !w.provisionable.Has(node) {
			return w, false
		}
		if _, hasRoom := w.capacity[node]; w.capacity != nil && !hasRoom {
			return w, true
		}
	}
	return nil, false
}

// offersFor finds, for each node, the volumes that one of a pod's claims may come to take:
// reserved ones first, then the smallest.
func (cy *cycle) offersFor(claim *corev1.PersistentVolumeClaim, claims []*corev1.PersistentVolumeClaim) offers {
	objects := &cy.store.Objects
	limit := len(claims) // each of the others can take away one offer at most
	mounts := 0
	for _, other := range claims {
		if other == claim {
			mounts++
		}
	}
	name := store.NameIn(claim.Namespace, claim.Name)
	type test = func(*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) bool
	suitable := func(s store.VolumeKey, suits test) (found []*store.Record) {
		for r := range objects.Volumes.At(s).All() {
			if suits(volumeIn(r), claim) {
				found = append(found, r)
			}
		}
		slices.SortFunc(found, func(a, b *store.Record) int {
			return volumes.Compare(volumeIn(a), volumeIn(b))
		})
		return found
	}
	found := suitable(store.VolumeKey{Class: volumes.ClaimClass(claim), Claim: name}, volumes.Reserved)
	reserved := len(found)
	// A claim that the pod mounts twice is served twice, and may use up those reserved for it.
	if reserved < mounts {
		found = append(found, suitable(store.VolumeKey{Class: volumes.ClaimClass(claim)}, volumes.Available)...)
	}
	offers, open, reached := map[int32][]*corev1.PersistentVolume{}, cy.allNodes(), cy.NoNodes()
	for i, r := range found {
		copy(reached, open)
		cy.keepMatching(reached, r.Reach)
		if i < reserved { // out of reach, it still rules out the rest
			copy(open, reached)
		}
		for id := range reached.All() {
			offers[id] = append(offers[id], volumeIn(r))
			if len(offers[id]) == limit {
				open.Remove(id)
			}
		}
	}
	return offers
}

func volumeIn(r *store.Record) *corev1.PersistentVolume {
	return store.Lookup[*corev1.PersistentVolume](r)
}

func (cy *cycle) findProvisioning(w *waitingClaim) {
	objects := &cy.store.Objects
	class := objects.ClassOf(w.claim)
	if class.Provisioner == "" || class.Provisioner == volumes.NoProvisioner {
		w.provisionable = cy.NoNodes()
		return
	}
	w.provisionable = cy.keepMatching(cy.allNodes(), objects.Find(kube.StorageClass.Key("", class.Name)).Reach)
	_, sized := w.claim.Spec.Resources.Requests[corev1.ResourceStorage]
	driver := objects.Driver(class.Provisioner)
	if !sized || driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		return
	}
	w.capacity = map[int32]int64{}
	reached := cy.NoNodes()
	for r := range objects.Capacities.At(class.Name).All() {
		published := store.Lookup[*storagev1.CSIStorageCapacity](r)
		largest := cmp.Or(published.MaximumVolumeSize, published.Capacity)
		if largest == nil || bytesIn(largest) < w.size {
			continue
		}
		total := bytesIn(cmp.Or(published.Capacity, published.MaximumVolumeSize))
		copy(reached, w.provisionable)
		for id := range cy.keepMatching(reached, r.Reach).All() {
			w.capacity[id] = max(w.capacity[id], total)
		}
	}
}

// A storageUse is what a pod's claims of one class take of what they would be served from.
type storageUse struct {
	class               string
	requested, capacity int64
}

// uses measures the claims that find a volume on the node or, if none does, those to be provisioned.
func (claims waitingClaims) uses(node int32) (uses []storageUse) {
	if stuck, _ := claims.settle(node); stuck != nil {
		return nil
	}
	anyTaken := slices.ContainsFunc(claims, func(w *waitingClaim) bool { return w.taken != nil })
	for _, w := range claims {
		if anyTaken && w.taken == nil || !anyTaken && w.capacity == nil {
			continue
		}
		class := volumes.ClaimClass(w.claim)
		i := slices.IndexFunc(uses, func(u storageUse) bool { return u.class == class })
		if i < 0 {
			i, uses = len(uses), append(uses, storageUse{class: class})
		}
		uses[i].requested = kube.Plus(uses[i].requested, w.size)
		if anyTaken {
			uses[i].capacity = kube.Plus(uses[i].capacity, bytesIn(w.taken.Spec.Capacity.Storage()))
		} else {
			uses[i].capacity = w.capacity[node]
		}
	}
	return uses
}

// bytesIn takes a negative size, which only an object that was never validated can have, for none.
func bytesIn(size *resource.Quantity) int64 { return max(kube.Units(corev1.ResourceStorage, *size), 0) }
