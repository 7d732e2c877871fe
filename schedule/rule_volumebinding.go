package schedule

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// VolumeBinding is the predicate that holds a pod to the nodes that its bound volumes can
// reach, and where each of its WaitForFirstConsumer claims can be bound or provisioned.
type VolumeBinding struct {
	// Shape is the curve of its [VolumeBinding.Scorer]. If empty, it falls from 10 when unused to 0 when full.
	Shape []ShapePoint
}

const (
	volumeBindingName    = "VolumeBinding"
	volumeReachMessage   = "node(s) didn't match PersistentVolume's node affinity"
	noVolumeMessage      = "node(s) didn't find available persistent volumes to bind"
	noStorageMessage     = "node(s) did not have enough free storage"
	missingVolumeMessage = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
)

// Name returns "VolumeBinding".
func (VolumeBinding) Name() string { return volumeBindingName }

// Prepare implements [Predicate].
func (p VolumeBinding) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

// Scorer rates nodes, from Kubernetes 1.37, by how much of their storage the pod's waiting claims would use.
func (p VolumeBinding) Scorer() Scorer { return builtinScorer{p} }

func (p VolumeBinding) check() error { return checkShape(p.Shape) }

func (VolumeBinding) rule(cy *cycle) (rule, error) {
	objects := &cy.store.Objects
	var bound []boundClaim
	var waiting []*corev1.PersistentVolumeClaim
	var immediate *corev1.PersistentVolumeClaim
	for ref := range store.ClaimsOf(cy.pod) {
		claim := objects.Claim(ref)
		if r := unusableClaim(cy.pod, ref, claim); r != nil {
			return r, nil
		}
		switch name := claim.Spec.VolumeName; {
		case isAssumed(claim):
			cy.caveat(claim.Annotations[AssumedAnnotation])
		case name != "" && metav1.HasAnnotation(claim.ObjectMeta, volumes.BindCompleted):
			bound = append(bound, boundClaim{claim, objects.Find(store.KindVolume, "", name)})
		case name == "" && waitsForConsumer(objects.ClassOf(claim)):
			waiting = append(waiting, claim)
		case immediate == nil:
			immediate = claim
		}
	}
	if immediate != nil {
		problem := "claim " + immediate.Name + " is not bound, and does not wait for a pod to be"
		return refuse(volumeBindingName, "pod has unbound immediate PersistentVolumeClaims", VolumeProblem{Claim: immediate.Name, Problem: problem}), nil
	}
	if bound == nil && waiting == nil {
		return nil, nil
	}
	cy.volumes = &volumeBindingRule{cy, bound, cy.newWaitingClaims(waiting)}
	return cy.volumes, nil
}

// unusableClaim returns a refusal if the claim cannot be used on any node.
func unusableClaim(pod *corev1.Pod, ref store.ClaimRef, claim *corev1.PersistentVolumeClaim) rule {
	var message string
	switch {
	case claim == nil && ref.Ephemeral:
		return refuseClaim(volumeBindingName, ref, "waiting for ephemeral volume controller to create the persistentvolumeclaim %q")
	case claim == nil:
		return refuseClaim(volumeBindingName, ref, claimNotFound)
	case claim.Status.Phase == corev1.ClaimLost:
		message = fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim.Name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		return refuseClaim(volumeBindingName, ref, "persistentvolumeclaim %q is being deleted")
	case ref.Ephemeral && !isAssumed(claim) && !metav1.IsControlledBy(claim, pod):
		message = fmt.Sprintf("PVC %v was not created for pod %s (pod is not owner)", ref.ObjectName, podName(pod))
	default:
		return nil
	}
	return refuse(volumeBindingName, message, VolumeProblem{claim.Name, claim.Spec.VolumeName, message})
}

type boundClaim struct {
	claim  *corev1.PersistentVolumeClaim
	volume *store.Record // nil if it does not exist
}

type volumeBindingRule struct {
	cy      *cycle
	bound   []boundClaim
	waiting waitingClaims
}

func (r *volumeBindingRule) sift(nodes index.Bits, why *failures) {
	if why != nil && len(r.waiting) > 0 { // a node may then have two reasons
		siftEach(r.cy.store, step{r, true}, nodes, why)
		return
	}
	for _, b := range r.bound {
		if b.volume == nil {
			why.keep(nodes, r.cy.NoNodes(), missingVolumeMessage)
			continue
		}
		reached := r.cy.CopyOf(nodes)
		r.cy.keepMatching(reached, b.volume.Reach)
		why.keep(nodes, reached, volumeReachMessage)
	}
	if len(r.waiting) > 0 {
		for id := range nodes.All() {
			if stuck, _ := r.waiting.settle(id); stuck != nil {
				nodes.Remove(id)
			}
		}
	}
}

func (r *volumeBindingRule) passes(n nodeView) bool { return len(r.reasons(n)) == 0 }

func (r *volumeBindingRule) reasons(n nodeView) (reasons []Reason) {
	blame := func(message string, claim *corev1.PersistentVolumeClaim, format string, args ...any) {
		reasons = append(reasons, Reason{volumeBindingName, message, true, VolumeProblem{claim.Name, claim.Spec.VolumeName, fmt.Sprintf(format, args...)}})
	}
	for _, b := range r.bound {
		if b.volume == nil {
			// Upstream stops at the first claim that fails, so a node never has both of these reasons.
			if reasons == nil {
				blame(missingVolumeMessage, b.claim, "volume %s of claim %s does not exist", b.claim.Spec.VolumeName, b.claim.Name)
			}
			break
		}
		if !b.volume.Reach.Match(n.Object()) {
			blame(volumeReachMessage, b.claim, "volume %s of claim %s needs a node with %s", b.claim.Spec.VolumeName, b.claim.Name, wordReach(b.volume.Reach))
		}
	}
	switch stuck, message := r.waiting.settle(n.id); {
	case stuck == nil:
	case message == noStorageMessage:
		blame(message, stuck.claim, "class %s has no capacity here for claim %s", volumes.ClaimClass(stuck.claim), stuck.claim.Name)
	case stuck.selected:
		blame(message, stuck.claim, "claim %s is to be provisioned for node %s", stuck.claim.Name, stuck.claim.Annotations[volumes.SelectedNode])
	default:
		blame(message, stuck.claim, "no volume of class %s is available here for claim %s, and none can be provisioned", volumes.ClaimClass(stuck.claim), stuck.claim.Name)
	}
	return reasons
}

func wordReach(reach affinity.NodeRules) string {
	words := make([]string, len(reach.Required))
	for i, term := range reach.Required {
		words[i] = affinity.Selector{Requirements: term.Requirements, None: !term.Usable()}.String()
	}
	return strings.Join(words, " or ")
}

// bindings returns what becomes of the waiting claims on a node that passes.
func (r *volumeBindingRule) bindings(node int32) (bindings []Binding) {
	r.waiting.settle(node)
	for _, w := range r.waiting {
		bindings = append(bindings, Binding{w.claim, w.taken})
	}
	return bindings
}

var defaultStorageShape = []ShapePoint{{0, maxShapeScore}, {100, 0}}

func (p VolumeBinding) score(cy *cycle, sh *sheet) (bool, error) {
	if !cy.store.Rules.StorageCapacityScored {
		return false, nil
	}
	if cy.volumes == nil { // the predicate did not run, or had nothing to check
		if _, err := p.rule(cy); err != nil {
			return false, err
		}
	}
	if cy.volumes == nil || len(cy.volumes.waiting) == 0 {
		return false, nil
	}
	if err := p.check(); err != nil {
		return false, err
	}
	shape := curve(defaultStorageShape)
	if len(p.Shape) > 0 {
		shape = curve(p.Shape)
	}
	for id := range sh.nodes.All() {
		uses, sum := cy.volumes.waiting.uses(id), int64(0)
		for _, use := range uses {
			used := int64(100)
			if use.capacity > 0 {
				used = percent(min(use.requested, use.capacity), use.capacity)
			}
			sum += shape[min(uint64(used), 100)]
		}
		if len(uses) > 0 {
			sh.addTo(id, sh.weight*int64(math.Round(float64(sum)/float64(len(uses)))))
		}
	}
	return true, nil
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
		if uses[i].requested += w.size; anyTaken {
			uses[i].capacity += w.taken.Spec.Capacity.Storage().Value()
		} else {
			uses[i].capacity = w.capacity[node]
		}
	}
	return uses
}
