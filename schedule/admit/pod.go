package admit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/validate"
	"github.com/podfit/podfit/taints"
)

// createPod takes a defaulted pod through the API server's steps, in its order:
// mutating admission, preparation for storage, validation, validating admission.
func (a Admitter) createPod(pod *corev1.Pod) error {
	b := a.behaviour()
	a.applyWebhooks(pod) // first, since the API server runs its own plugins again after a webhook
	a.applyLimitRanges(pod)
	if err := cmp.Or(a.applyNamespaceSelector(pod), a.applyPriority(pod)); err != nil {
		return err
	}
	pod.Spec.Tolerations = taints.WithDefaults(pod.Spec.Tolerations)
	if err := a.applyPlatformTolerations(pod, true); err != nil {
		return err
	}
	if err := a.applyRuntimeClass(pod); err != nil {
		return err
	}

	if b.PodLevelDefaultsAfterAdmission {
		defaults.PodLevel(&pod.Spec, false)
		defaults.PodLevelLimits(&pod.Spec)
	}
	mergeLabelKeys(pod, b.SpreadKeysMergedOnCreate)
	if *pod.Spec.TerminationGracePeriodSeconds < 0 {
		*pod.Spec.TerminationGracePeriodSeconds = 1
	}
	initStatus(pod, b)

	if errs := validate.Create(pod, b); len(errs) > 0 {
		return invalid(pod, errs)
	}
	return cmp.Or(a.checkPodLimits(pod), a.checkWhitelist(pod), a.checkOverhead(pod))
}

// updatePod runs the mutating admission that an update gets too.
func (a Admitter) updatePod(old, pod *corev1.Pod) error {
	pod.Spec.Priority = cmp.Or(pod.Spec.Priority, old.Spec.Priority)
	pod.Spec.PreemptionPolicy = cmp.Or(pod.Spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
	pod.Spec.Tolerations = taints.WithDefaults(pod.Spec.Tolerations)
	return cmp.Or(a.applyPlatformTolerations(pod, false), a.checkWhitelist(pod))
}

// dropDisabled removes, as the API server silently does, the fields of features that are off.
// An object that already uses one, as old does, may keep it.
func dropDisabled(spec, old *corev1.PodSpec, b kube.Behaviour) {
	if !b.PodLevelResources && (old == nil || old.Resources == nil) {
		spec.Resources = nil
	}
	if b.ContainerRestartRules || b.StrayRestartPolicyRefused || old != nil {
		return
	}
	for i := range spec.Containers {
		spec.Containers[i].RestartPolicy, spec.Containers[i].RestartPolicyRules = nil, nil
	}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		if c.RestartPolicyRules = nil; !kube.IsSidecar(c) {
			c.RestartPolicy = nil
		}
	}
}

func initStatus(pod *corev1.Pod, b kube.Behaviour) {
	pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
	pod.Status.QOSClass = qosOf(pod, b)
	if len(pod.Spec.SchedulingGates) > 0 && len(pod.Status.Conditions) == 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type:    corev1.PodScheduled,
			Status:  corev1.ConditionFalse,
			Reason:  corev1.PodReasonSchedulingGated,
			Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
}

func qosOf(pod *corev1.Pod, b kube.Behaviour) corev1.PodQOSClass {
	if r := pod.Spec.Resources; r != nil && len(r.Requests)+len(r.Limits) == 0 && !b.EmptyPodResourcesIgnored {
		return corev1.PodQOSBestEffort // to the API server, even an empty spec.resources hides the containers'
	}
	return priority.QoS(pod)
}

func (a Admitter) applyPriority(pod *corev1.Pod) error {
	grant, err := priority.Classes(a.priorityClasses).Resolve(pod)
	if refusal, ok := errors.AsType[*field.Error](err); ok {
		return forbidden(pod, refusal.Field, refusal.Detail)
	}
	pod.Spec.PriorityClassName, pod.Spec.Priority, pod.Spec.PreemptionPolicy = grant.ClassName, &grant.Priority, &grant.Policy
	return err
}

func (a Admitter) applyRuntimeClass(pod *corev1.Pod) error {
	if name := pod.Spec.RuntimeClassName; name == nil || *name == "" && a.behaviour().EmptyRuntimeClassAdmitted {
		return nil
	}
	class := named(a.runtimeClasses, *pod.Spec.RuntimeClassName)
	if class == nil {
		return forbidden(pod, "spec.runtimeClassName", fmt.Sprintf("pod rejected: RuntimeClass %q not found", *pod.Spec.RuntimeClassName))
	}
	if class.Overhead != nil {
		if len(pod.Spec.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Spec.Overhead, class.Overhead.PodFixed) {
			return forbidden(pod, "spec.overhead", "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
		}
		pod.Spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling == nil {
		return nil
	}
	selector := class.Scheduling.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if own, ok := pod.Spec.NodeSelector[key]; ok && own != selector[key] {
			return forbidden(pod, "spec.nodeSelector["+key+"]",
				fmt.Sprintf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s", key, selector[key], key, own))
		}
	}
	if len(selector) > 0 {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, selector)
	}
	pod.Spec.Tolerations = withoutRedundant(append(pod.Spec.Tolerations, class.Scheduling.DeepCopy().Tolerations...))
	return nil
}

// withoutRedundant drops each toleration that another one covers. Of equal ones the first stays.
func withoutRedundant(all []corev1.Toleration) []corev1.Toleration {
	var kept []corev1.Toleration
	for i, t := range all {
		earlier := slices.ContainsFunc(kept, func(k corev1.Toleration) bool { return covers(k, t) })
		later := slices.ContainsFunc(all[i+1:], func(l corev1.Toleration) bool { return covers(l, t) && !equality.Semantic.DeepEqual(l, t) })
		if !earlier && !later {
			kept = append(kept, t)
		}
	}
	return kept
}

// covers reports whether wide tolerates all that narrow does, for at least as long.
func covers(wide, narrow corev1.Toleration) bool {
	exists := wide.Operator == corev1.TolerationOpExists
	switch {
	case equality.Semantic.DeepEqual(wide, narrow):
		return true
	case wide.Key != narrow.Key && (wide.Key != "" || !exists),
		wide.Effect != narrow.Effect && wide.Effect != "":
		return false
	case wide.Effect == corev1.TaintEffectNoExecute && wide.TolerationSeconds != nil &&
		(narrow.TolerationSeconds == nil || *narrow.TolerationSeconds > *wide.TolerationSeconds):
		return false
	}
	return exists || narrow.Operator == corev1.TolerationOpEqual && narrow.Value == wide.Value
}

func (a Admitter) checkOverhead(pod *corev1.Pod) error {
	if class := named(a.runtimeClasses, ptr.Deref(pod.Spec.RuntimeClassName, "")); pod.Spec.Overhead == nil || class != nil && class.Overhead != nil {
		return nil
	}
	return forbidden(pod, "spec.overhead", "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
}

func mergeLabelKeys(pod *corev1.Pod, spreadToo bool) {
	for _, term := range kube.PodTerms(pod.Spec.Affinity) {
		term.LabelSelector = affinity.MergeLabelKeys(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys, pod.Labels)
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		if c := &pod.Spec.TopologySpreadConstraints[i]; spreadToo {
			c.LabelSelector = affinity.MergeLabelKeys(c.LabelSelector, c.MatchLabelKeys, nil, pod.Labels)
		}
	}
}
