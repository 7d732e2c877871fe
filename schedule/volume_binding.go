package schedule

import (
	"fmt"
	"math"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// VolumeBinding is the predicate that holds a pod to the nodes that its bound volumes can
// reach, and where each of its WaitForFirstConsumer claims can be bound or provisioned.
type VolumeBinding struct {
	// Shape is the curve of its [VolumeBinding.Scorer]. If empty, it falls from 10 when unused to 0 when full.
	Shape []ShapePoint
}

const (
	noVolumeMessage      = "node(s) didn't find available persistent volumes to bind"
	noStorageMessage     = "node(s) did not have enough free storage"
	missingVolumeMessage = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
)

// Name returns "VolumeBinding".
func (VolumeBinding) Name() string { return "VolumeBinding" }

// Validate reports what is wrong with the arguments.
func (p VolumeBinding) Validate() error { return checkShape(p.Shape) }

// Prepare implements [Predicate].
func (p VolumeBinding) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	objects := &cy.store.Objects
	var bound []boundClaim
	var waiting []*corev1.PersistentVolumeClaim
	var immediate *corev1.PersistentVolumeClaim
	var caveats []string
	refuse := func(message string, problem VolumeProblem) (Filter, error) {
		f := cy.refuse(p.Name(), message, problem)
		f.abilities.Caveats = caveats
		return f, nil
	}
	for ref := range store.ClaimsOf(pod) {
		claim := objects.Claim(ref)
		if problem := unusableClaim(pod, ref, claim); problem.Problem != "" {
			return refuse(problem.Problem, problem)
		}
		switch name := claim.Spec.VolumeName; {
		case isAssumed(claim):
			caveats = append(caveats, claim.Annotations[AssumedAnnotation])
		case name != "" && metav1.HasAnnotation(claim.ObjectMeta, volumes.BindCompleted):
			bound = append(bound, boundClaim{claim, objects.Find(kube.PersistentVolume.Key("", name))})
		case name == "" && volumes.Waits(objects.ClassOf(claim)):
			waiting = append(waiting, claim)
		case immediate == nil:
			immediate = claim
		}
	}
	if immediate != nil {
		problem := words.Say("claim %s is not bound, and does not wait for a pod to be", immediate.Name)
		const message = "pod has unbound immediate PersistentVolumeClaims"
		return refuse(message, VolumeProblem{Claim: immediate.Name, Problem: problem})
	}
	if bound == nil && waiting == nil {
		return cy.passAll(p.Name(), caveats), nil
	}
	if cy.waiting == nil {
		cy.waiting = cy.newWaitingClaims(waiting)
	}
	r := &volumeBindingRule{cy, bound, cy.waiting}
	abilities := Abilities{Caveats: caveats, IgnoresPods: true, RetryOn: ObjectChanged, Reserve: r.reserve}
	return cy.newFilter(p.Name(), r, abilities), nil
}

// unusableClaim says why the claim cannot be used on any node, if so.
func unusableClaim(pod *corev1.Pod, ref store.ClaimRef, claim *corev1.PersistentVolumeClaim) VolumeProblem {
	p, name := VolumeProblem{Claim: ref.Name}, strconv.Quote(ref.Name)
	switch {
	case claim == nil && ref.Ephemeral:
		p.Problem = "waiting for ephemeral volume controller to create the persistentvolumeclaim " + name
	case claim == nil:
		p.Problem = fmt.Sprintf(claimNotFound, ref.Name)
	case claim.Status.Phase == corev1.ClaimLost:
		p.Volume = claim.Spec.VolumeName
		p.Problem = fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", p.Claim, p.Volume)
	case claim.DeletionTimestamp != nil:
		p.Problem = "persistentvolumeclaim " + name + " is being deleted"
	case ref.Ephemeral && !isAssumed(claim) && !metav1.IsControlledBy(claim, pod):
		p.Volume = claim.Spec.VolumeName
		p.Problem = fmt.Sprintf("PVC %v was not created for pod %s (pod is not owner)", ref.ObjectName, podName(pod))
	}
	return p
}

const claimNotFound = "persistentvolumeclaim %q not found"

// AssumedAnnotation marks a PersistentVolumeClaim about which too little is known, as when its
// class or its volume is not in the input. Such a claim fits every node, and the
// annotation's value becomes a caveat on the decisions that use it.
const AssumedAnnotation = "podfit/assumed"

func isAssumed(claim *corev1.PersistentVolumeClaim) bool {
	_, assumed := claim.Annotations[AssumedAnnotation]
	return assumed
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

func (r *volumeBindingRule) reasons(n nodeView) (reasons []Reason) {
	blame := func(message string, claim *corev1.PersistentVolumeClaim, format string, args ...any) {
		problem := VolumeProblem{claim.Name, claim.Spec.VolumeName, words.Say(format, args...)}
		reasons = append(reasons, unresolvable(message, problem))
	}
	for _, b := range r.bound {
		claim, volume := b.claim, b.claim.Spec.VolumeName
		if b.volume == nil {
			// Upstream stops at the first claim that fails, so a node never has both of these reasons.
			if reasons == nil {
				blame(missingVolumeMessage, claim, "volume %s of claim %s does not exist", volume, claim.Name)
			}
			break
		}
		if !b.volume.Reach.Match(n.Object()) {
			needs := wordReach(b.volume.Reach)
			blame(r.reachMessage(), claim, "volume %s of claim %s needs a node with %s", volume, claim.Name, needs)
		}
	}
	stuck, full := r.waiting.settle(n.id)
	if stuck == nil {
		return reasons
	}
	switch claim, class := stuck.claim, volumes.ClaimClass(stuck.claim); {
	case full:
		blame(noStorageMessage, claim, "class %s has no capacity here for claim %s", class, claim.Name)
	case stuck.selected:
		node := claim.Annotations[volumes.SelectedNode]
		blame(noVolumeMessage, claim, "claim %s is to be provisioned for node %s", claim.Name, node)
	default:
		const format = "no volume of class %s is available here for claim %s, and none can be provisioned"
		blame(noVolumeMessage, claim, format, class, claim.Name)
	}
	return reasons
}

func (r *volumeBindingRule) reachMessage() string {
	if r.cy.store.Rules.VolumeReachReasonReworded {
		return "node(s) didn't match PersistentVolume's node affinity"
	}
	return "node(s) had volume node affinity conflict"
}

func wordReach(reach affinity.NodeRules) string {
	terms := make([]string, len(reach.Required))
	for i, term := range reach.Required {
		terms[i] = affinity.Selector{Requirements: term.Requirements, None: !term.Usable()}.String()
	}
	return words.Join(terms, " or ")
}

func (r *volumeBindingRule) narrow(nodes index.Bits, why *diagnosis) {
	if why != nil && len(r.waiting) > 0 { // a node may then have two reasons
		narrowEach(r.cy.store, r, nodes, why)
		return
	}
	for _, b := range r.bound {
		if b.volume == nil {
			why.keep(nodes, r.cy.NoNodes(), missingVolumeMessage)
			continue
		}
		why.keep(nodes, r.cy.keepMatching(r.cy.CopyOf(nodes), b.volume.Reach), r.reachMessage())
	}
	if len(r.waiting) > 0 {
		for id := range nodes.All() {
			if stuck, _ := r.waiting.settle(id); stuck != nil {
				nodes.Remove(id)
			}
		}
	}
}

// reserve returns what becomes of the waiting claims on a node that passes.
func (r *volumeBindingRule) reserve(node Node) (bindings []Binding) {
	r.waiting.settle(node.id)
	for _, w := range r.waiting {
		bindings = append(bindings, Binding{w.claim, w.taken})
	}
	return bindings
}

// Scorer rates nodes, from Kubernetes 1.37, by how much of their storage the pod's waiting claims would use:
// the mean, over their classes, of the Shape's score at 100 x requested / capacity.
func (p VolumeBinding) Scorer() Scorer { return pluginScorer{p} }

var defaultStorageShape = []ShapePoint{{0, maxShapeScore}, {100, 0}}

func (p VolumeBinding) score(cy *cycle, _ index.Bits) (Ranking, error) {
	if !cy.store.Rules.StorageCapacityScored {
		return nil, nil
	}
	if cy.waiting == nil { // the predicate did not run, or found none
		lent := cy.lent
		if _, err := p.Prepare(cy.cluster, cy.pod); err != nil {
			return nil, err
		}
		cy.lent = lent
	}
	if cy.waiting == nil {
		return nil, nil
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	shape := curve(defaultStorageShape)
	if len(p.Shape) > 0 {
		shape = curve(p.Shape)
	}
	return cy.newRanking(nil, func(node int32) int64 {
		uses, sum := cy.waiting.uses(node), int64(0)
		for _, use := range uses {
			used := int64(100)
			if use.capacity > 0 {
				used = percent(min(use.requested, use.capacity), use.capacity)
			}
			sum += shape[used]
		}
		return int64(math.Round(float64(sum) / float64(max(len(uses), 1))))
	}), nil
}
