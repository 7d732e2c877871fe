package kube

// The minor versions of Kubernetes 1 that the table covers.
const (
	OldestMinor  = 33
	DefaultMinor = 34
	NewestMinor  = 37
)

// LatestPatch stands for a minor version's newest patch release.
const LatestPatch = -1

// Behaviour holds every version-dependent behaviour. Code asks a field, never a version number.
type Behaviour struct {
	Accounting

	// TaintNamedInReason: the reason quotes the first untolerated taint.
	TaintNamedInReason bool
	// OversizeUnresolvable: preemption skips a node whose whole allocatable is too small.
	OversizeUnresolvable bool
	// OncePodReasonReworded: the newer text for a ReadWriteOncePod conflict.
	OncePodReasonReworded bool
	// NegativeNamespaceSelectorMatchesAll: in the incoming pod's terms, a namespaceSelector
	// that an unlabelled namespace would pass selects every namespace (upstream issue 141526).
	NegativeNamespaceSelectorMatchesAll bool
	// SpreadKeysMergedOnCreate: the API server merges a spread constraint's matchLabelKeys into its selector.
	SpreadKeysMergedOnCreate bool
	// StatefulTemplatesValidated: the API server checks a StatefulSet's pod and claim templates.
	StatefulTemplatesValidated bool
	// StrayRestartPolicyRefused: a container's restartPolicy is an error unless it makes a sidecar.
	StrayRestartPolicyRefused bool
	// ContainerRestartRules: any container may have a restartPolicy; before, one that is not refused is dropped.
	ContainerRestartRules bool
	// TopologyLabelsOnBind: binding copies the node's zone and region labels to the pod.
	TopologyLabelsOnBind bool
	// BalanceScoresChange: BalancedAllocation scores the change in balance, not the balance.
	BalanceScoresChange bool
	// ImageVolumesScored: ImageLocality adds image volumes to its sum.
	ImageVolumesScored bool
	// DeclaredFeatures: nodes must declare the features that a pod needs.
	DeclaredFeatures bool
	// ImageVolumesRaiseCeiling: image volumes also count towards ImageLocality's upper bound.
	ImageVolumesRaiseCeiling bool
	// PreemptionInMessage: a successful preemption is reported in the FailedScheduling text.
	PreemptionInMessage bool
	// BudgetChargeStopsAtViolation: a victim is charged to no further budget once one is overdrawn.
	BudgetChargeStopsAtViolation bool
	// StorageCapacityScored: VolumeBinding scores WaitForFirstConsumer claims.
	StorageCapacityScored bool
	// MissingDriverBlocks: a CSIDriver may refuse nodes where it is not installed.
	MissingDriverBlocks bool
	// PodLevelDefaultsAfterAdmission: pod-level requests are defaulted last, with or without pod-level limits.
	PodLevelDefaultsAfterAdmission bool
	// GatedNominationHoldsRoom: a gated pod's nomination counts against other pods.
	GatedNominationHoldsRoom bool
}

// Accounting is the part of [Behaviour] that decides what a pod takes from its node.
type Accounting struct {
	// PodLevelResources: spec.resources exists and replaces the containers' sum.
	PodLevelResources bool
	// SidecarHostPorts: a sidecar's host ports count.
	SidecarHostPorts bool
	// PodLevelResize: pod-level requests and plain init containers can be resized in place.
	PodLevelResize bool
	// ResizeByPodTotals: a resizing pod counts as the largest of its totals, not the sum of per-container maxima.
	ResizeByPodTotals bool
}

// BehaviourOf returns the behaviour of Kubernetes 1.minor.patch.
func BehaviourOf(minor, patch int) Behaviour {
	since := func(m, p int) bool {
		return minor > m || minor == m && (patch == LatestPatch || patch >= p)
	}
	return Behaviour{
		Accounting: Accounting{
			PodLevelResources: since(34, 0),
			SidecarHostPorts:  since(34, 0),
			PodLevelResize:    since(36, 0),
			ResizeByPodTotals: since(37, 0),
		},
		TaintNamedInReason:                  !since(34, 2),
		OversizeUnresolvable:                since(34, 0),
		OncePodReasonReworded:               since(34, 0),
		NegativeNamespaceSelectorMatchesAll: since(34, 0),
		SpreadKeysMergedOnCreate:            since(34, 0),
		StatefulTemplatesValidated:          since(34, 0),
		StrayRestartPolicyRefused:           !since(34, 0),
		ContainerRestartRules:               since(35, 0),
		TopologyLabelsOnBind:                since(35, 0),
		BalanceScoresChange:                 since(36, 0),
		ImageVolumesScored:                  since(36, 0),
		DeclaredFeatures:                    since(36, 0),
		ImageVolumesRaiseCeiling:            since(37, 0),
		PreemptionInMessage:                 since(37, 0),
		BudgetChargeStopsAtViolation:        since(37, 0),
		StorageCapacityScored:               since(37, 0),
		MissingDriverBlocks:                 since(37, 0),
		PodLevelDefaultsAfterAdmission:      since(37, 0),
		GatedNominationHoldsRoom:            since(37, 0),
	}
}
