package kube

// The minor versions of Kubernetes 1 that the table covers.
const (
	OldestMinor  = 31
	DefaultMinor = 34
	NewestMinor  = 38
	// NewestChecked is the last that was held against real binaries, as all before it were.
	NewestChecked = 34
)

// LatestPatch stands for a minor version's newest patch release.
const LatestPatch = -1

// Behaviour holds every version-dependent behaviour. Code asks a field, never a version number.
type Behaviour struct {
	Accounting
	Devices DeviceGates

	// UnpinnedNodesCounted: the nodes that matchFields rule out have a reason in the message.
	UnpinnedNodesCounted bool
	// AttachmentsCounted: a VolumeAttachment that no pod accounts for counts against its driver's limit.
	AttachmentsCounted bool
	// QoSChangeNamed: the refusal of an update to a pod's resources also says that its QoS class would change.
	QoSChangeNamed bool
	// NodeValuesValidated: the API server wants label values in a required node selector term.
	NodeValuesValidated bool
	// ServiceNameValidated: it wants a DNS label as a StatefulSet's serviceName.
	ServiceNameValidated bool
	// HistoryLimitNamed: its refusal of a StatefulSet's update lists revisionHistoryLimit among what may change.
	HistoryLimitNamed bool
	// BalanceSkipsRequestless: BalancedAllocation has no opinion on a pod that requests nothing.
	BalanceSkipsRequestless bool
	// VolumeReachReasonReworded: the newer text for a volume's node affinity.
	VolumeReachReasonReworded bool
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
	// PodLevelDefaultsAfterAdmission: pod-level requests are defaulted last, with or without pod-level limits, and then those limits are.
	PodLevelDefaultsAfterAdmission bool
	// GatedNominationHoldsRoom: a gated pod's nomination counts against other pods.
	GatedNominationHoldsRoom bool
	// TerminatingReplicasReported: Deployments and ReplicaSets have status.terminatingReplicas.
	TerminatingReplicasReported bool
	// SuspendedJobsResized: a suspended Job's resources may change, and its scheduling rules even after it has run.
	SuspendedJobsResized bool
	// EmptyPodResourcesIgnored: an empty spec.resources no longer hides the containers from the QoS class.
	EmptyPodResourcesIgnored bool
	// StatefulMaxUnavailable: a StatefulSet's rolling update heeds maxUnavailable.
	StatefulMaxUnavailable bool
	// OnDeleteRevisionAdvances: an OnDelete StatefulSet's current revision follows its pods.
	OnDeleteRevisionAdvances bool
	// EmptyBudgetProtectsAll: in preemption, a budget's empty selector selects every pod, unlabelled ones too.
	EmptyBudgetProtectsAll bool
	// VictimsTieByUID: pods of one priority and start time are reprieved in the order of their UIDs.
	VictimsTieByUID bool
	// EmptySpreadSelectorCountsAll: a spread constraint's empty selector counts every pod of the namespace.
	EmptySpreadSelectorCountsAll bool
	// EmptyRuntimeClassAdmitted: an empty runtimeClassName names no class.
	EmptyRuntimeClassAdmitted bool
}

// DeviceGates is the part of [Behaviour] that bears on device claims.
type DeviceGates struct {
	// ByDefault: a cluster serves device claims without being told to. One that was told to is taken to do as 1.34 does.
	ByDefault bool
	// Scored: nodes that meet an earlier alternative of a request are preferred.
	Scored bool
	// Advanced: device taints, partitions, shared capacity and binding conditions are on.
	Advanced bool
	// BackResources: a DeviceClass can stand behind an extended resource.
	BackResources bool
	// Remarks: the plugin says in a Pending pod's message that it found no claim to take back.
	Remarks bool
	// MostUsers is how many pods may share one claim.
	MostUsers int
}

// Accounting is the part of [Behaviour] that decides what a pod takes from its node.
type Accounting struct {
	// Resize: a running container counts as the largest of what it asks for, was given and has.
	Resize bool
	// SidecarsScoredAsInit: the NodeResourcesFit score does not add a running pod's sidecars to its containers.
	SidecarsScoredAsInit bool
	// PodLevelResources: spec.resources exists and replaces the containers' sum.
	PodLevelResources bool
	// SidecarHostPorts: a sidecar's host ports count.
	SidecarHostPorts bool
	// PodLevelResize: pod-level requests can be resized in place.
	PodLevelResize bool
	// ResizeByPodTotals: a resizing pod counts as the largest of its totals, not the sum of per-container maxima, and plain init containers resize too.
	ResizeByPodTotals bool
	// StatusHoldsOverhead: the pod-level amounts in a pod's status include its overhead.
	StatusHoldsOverhead bool
	// DepartedContainersCount: a container that has left the spec counts for as long as it runs.
	DepartedContainersCount bool
}

// BehaviourOf returns the behaviour of Kubernetes 1.minor.patch.
func BehaviourOf(minor, patch int) Behaviour {
	since := func(m, p int) bool {
		return minor > m || minor == m && (patch == LatestPatch || patch >= p)
	}
	users := 32
	if since(32, 1) {
		users = 256
	}
	return Behaviour{
		Devices: DeviceGates{
			ByDefault:     since(34, 0),
			Scored:        since(35, 0),
			Advanced:      since(36, 0),
			BackResources: since(36, 0),
			Remarks:       !since(37, 0),
			MostUsers:     users,
		},
		Accounting: Accounting{
			SidecarsScoredAsInit:    !since(32, 0),
			Resize:                  since(33, 0),
			PodLevelResources:       since(34, 0),
			SidecarHostPorts:        since(34, 0),
			PodLevelResize:          since(36, 0),
			ResizeByPodTotals:       since(37, 0),
			StatusHoldsOverhead:     since(38, 0),
			DepartedContainersCount: since(38, 0),
		},
		UnpinnedNodesCounted:                since(32, 0),
		AttachmentsCounted:                  since(32, 0),
		QoSChangeNamed:                      !since(32, 0),
		NodeValuesValidated:                 since(33, 0),
		ServiceNameValidated:                since(33, 0),
		HistoryLimitNamed:                   since(33, 0),
		BalanceSkipsRequestless:             since(33, 0),
		VolumeReachReasonReworded:           since(33, 0),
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
		TerminatingReplicasReported:         since(35, 0),
		SuspendedJobsResized:                since(36, 0),
		EmptyPodResourcesIgnored:            since(37, 0),
		StatefulMaxUnavailable:              since(37, 0),
		OnDeleteRevisionAdvances:            since(37, 0),
		EmptyBudgetProtectsAll:              since(38, 0),
		VictimsTieByUID:                     since(38, 0),
		EmptySpreadSelectorCountsAll:        since(38, 0),
		EmptyRuntimeClassAdmitted:           since(38, 0),
	}
}
