package schedule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// VolumeZone is the predicate that holds a pod to the zones and regions that its bound volumes are labelled with.
// A node with no zone or region label at all passes.
type VolumeZone struct{}

// Name returns "VolumeZone".
func (VolumeZone) Name() string { return "VolumeZone" }

const volumeZoneMessage = "node(s) had no available volume zone"

// zoneKeys pairs each label that places a volume with the one that stands in for it on a node that lacks it.
var zoneKeys = [...]struct{ key, successor string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{key: corev1.LabelTopologyZone},
	{key: corev1.LabelTopologyRegion},
}

// Prepare implements [Predicate].
func (p VolumeZone) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	var zones []volumeZone
	for ref := range store.ClaimsOf(cy.pod) {
		claim := cy.store.Objects.Claim(ref)
		// A claim that is missing or unbound is for the predicates before this one to refuse.
		if ref.Ephemeral || claim == nil || claim.Spec.VolumeName == "" || isAssumed(claim) {
			continue
		}
		pv := cy.store.Objects.Volume(claim.Spec.VolumeName)
		if pv == nil {
			message := fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
			return cy.refuse(p.Name(), message, VolumeProblem{claim.Name, claim.Spec.VolumeName, message}), nil
		}
		for _, k := range zoneKeys {
			if values := strings.Split(pv.Labels[k.key], "__"); !slices.Contains(values, "") {
				rules := zoneRules(k.key, k.successor, values)
				zones = append(zones, volumeZone{claim.Name, pv.Name, k.key, values, rules})
			}
		}
	}
	if zones == nil {
		return nil, nil
	}
	abilities := Abilities{IgnoresPods: true, RetryOn: ObjectChanged}
	return cy.newFilter(p.Name(), &volumeZoneRule{cy, zones}, abilities), nil
}

type volumeZone struct {
	claim, volume, key string
	values             []string
	nodes              affinity.NodeRules
}

// zoneRules states one label of a volume as node affinity, so that the label index can answer it.
func zoneRules(key, successor string, values []string) affinity.NodeRules {
	in := func(key string) affinity.Requirement {
		return affinity.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	}
	lacks := func(key string) affinity.Requirement {
		return affinity.Requirement{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist}
	}
	var unlabelled affinity.NodeTerm
	for _, k := range zoneKeys {
		unlabelled.Requirements = append(unlabelled.Requirements, lacks(k.key))
	}
	terms := []affinity.NodeTerm{unlabelled, {Requirements: []affinity.Requirement{in(key)}}}
	if successor != "" {
		terms = append(terms, affinity.NodeTerm{Requirements: []affinity.Requirement{lacks(key), in(successor)}})
	}
	return affinity.NodeRules{Required: terms}
}

type volumeZoneRule struct {
	cy    *cycle
	zones []volumeZone
}

func (r *volumeZoneRule) reasons(n nodeView) (reasons []Reason) {
	for _, z := range r.zones {
		if !z.nodes.Match(n.Object()) {
			values := words.Join(z.values, " or ")
			problem := words.Say("volume %s of claim %s is in %s=%s", z.volume, z.claim, z.key, values)
			reasons = append(reasons, unresolvable(volumeZoneMessage, VolumeProblem{z.claim, z.volume, problem}))
		}
	}
	return firstCounts(reasons)
}

func (r *volumeZoneRule) narrow(nodes index.Bits, why *diagnosis) {
	allowed := r.cy.CopyOf(nodes)
	for _, z := range r.zones {
		r.cy.keepMatching(allowed, z.nodes)
	}
	why.keep(nodes, allowed, volumeZoneMessage)
}
