package schedule

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule/internal/index"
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
	// offers lists, for each node, the volumes that the claim could take there, best first.
	offers map[int32][]*corev1.PersistentVolume
	// provisionable holds the nodes for which its class can make a volume.
	provisionable index.Bits
	// capacity holds the nodes with room for it, or is nil if the driver does not publish that.
	capacity map[int32]int64

	// taken is the volume that the last call of settle gave it.
	taken *corev1.PersistentVolume
}

func (cy *cycle) newWaitingClaims(claims []*corev1.PersistentVolumeClaim) (waiting waitingClaims) {
	for _, claim := range claims {
		w := &waitingClaim{claim: claim, size: claim.Spec.Resources.Requests.Storage().Value(), selectedNode: -1}
		var name string
		if name, w.selected = claim.Annotations[volumes.SelectedNode]; !w.selected {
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

// settle serves the claims on one node. It returns the first that cannot be, with kube-scheduler's reason.
func (claims waitingClaims) settle(node int32) (stuck *waitingClaim, message string) {
	for i, w := range claims {
		if w.selected && w.selectedNode != node {
			return w, noVolumeMessage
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
			return w, noVolumeMessage
		}
		if _, hasRoom := w.capacity[node]; w.capacity != nil && !hasRoom {
			return w, noStorageMessage
		}
	}
	return nil, ""
}

// offersFor finds, for each node, the volumes that one of a pod's claims may come to take: reserved ones first, then the smallest.
func (cy *cycle) offersFor(claim *corev1.PersistentVolumeClaim, claims []*corev1.PersistentVolumeClaim) map[int32][]*corev1.PersistentVolume {
	objects := &cy.store.Objects
	limit := len(claims) // each of the others can take away one offer at most
	mounts := 0
	for _, other := range claims {
		if other == claim {
			mounts++
		}
	}
	name := store.NameIn(claim.Namespace, claim.Name)
	suitable := func(s store.VolumeKey, suits func(*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) bool) (found []*store.Record) {
		for r := range objects.Volumes.At(s).All() {
			if suits(store.Lookup[*corev1.PersistentVolume](r), claim) {
				found = append(found, r)
			}
		}
		slices.SortFunc(found, func(a, b *store.Record) int {
			return volumes.Compare(store.Lookup[*corev1.PersistentVolume](a), store.Lookup[*corev1.PersistentVolume](b))
		})
		return found
	}
	found := suitable(store.VolumeKey{Class: volumes.ClaimClass(claim), Claim: name}, volumes.Reserved)
	reserved := len(found)
	if reserved < mounts { // a claim that the pod mounts twice is served twice, and may use up those reserved for it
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
			if offers[id] = append(offers[id], store.Lookup[*corev1.PersistentVolume](r)); len(offers[id]) == limit {
				open.Remove(id)
			}
		}
	}
	return offers
}

func (cy *cycle) findProvisioning(w *waitingClaim) {
	objects := &cy.store.Objects
	class := objects.ClassOf(w.claim)
	if class.Provisioner == "" || class.Provisioner == volumes.NoProvisioner {
		w.provisionable = cy.NoNodes()
		return
	}
	w.provisionable = cy.allNodes()
	cy.keepMatching(w.provisionable, objects.Find(store.KindClass, "", class.Name).Reach)
	_, sized := w.claim.Spec.Resources.Requests[corev1.ResourceStorage]
	if driver := objects.Driver(class.Provisioner); !sized || driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		return
	}
	w.capacity = map[int32]int64{}
	reached := cy.NoNodes()
	for r := range objects.Capacities.At(class.Name).All() {
		published := store.Lookup[*storagev1.CSIStorageCapacity](r)
		if largest := cmp.Or(published.MaximumVolumeSize, published.Capacity); largest == nil || largest.Value() < w.size {
			continue
		}
		total := cmp.Or(published.Capacity, published.MaximumVolumeSize).Value()
		copy(reached, w.provisionable)
		cy.keepMatching(reached, r.Reach)
		for id := range reached.All() {
			w.capacity[id] = max(w.capacity[id], total)
		}
	}
}
