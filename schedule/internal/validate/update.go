package validate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

var same = equality.Semantic.DeepEqual

// Update returns what is wrong with replacing old by obj. They are of one kind,
// and both have their defaults applied.
func Update(old, obj kube.Object, b kube.Behaviour) field.ErrorList {
	c := checker{Behaviour: b}
	c.immutable(obj.GetName(), old.GetName(), metaPath.Child("name"))
	c.immutable(obj.GetNamespace(), old.GetNamespace(), metaPath.Child("namespace"))
	c.immutable(obj.GetUID(), old.GetUID(), metaPath.Child("uid"))
	c.newFaults(old, obj)

	switch o := obj.(type) {
	case *corev1.Pod:
		c.podUpdate(&old.(*corev1.Pod).Spec, &o.Spec)
	case *appsv1.StatefulSet:
		c.statefulSetUpdate(&old.(*appsv1.StatefulSet).Spec, &o.Spec)
	case *batchv1.Job:
		c.jobUpdate(old.(*batchv1.Job), o)
	case *schedulingv1.PriorityClass:
		before := old.(*schedulingv1.PriorityClass)
		if o.Value != before.Value {
			c.forbidden(field.NewPath("value"), "may not be changed in an update.")
		}
		c.immutable(o.PreemptionPolicy, before.PreemptionPolicy, field.NewPath("preemptionPolicy"))
	case *nodev1.RuntimeClass:
		c.immutable(o.Handler, old.(*nodev1.RuntimeClass).Handler, field.NewPath("handler"))
	case *storagev1.StorageClass:
		c.storageClassUpdate(old.(*storagev1.StorageClass), o)
	case *corev1.ResourceQuota:
		before := slices.Sorted(slices.Values(old.(*corev1.ResourceQuota).Spec.Scopes))
		if !slices.Equal(slices.Sorted(slices.Values(o.Spec.Scopes)), before) {
			c.invalid(specPath.Child("scopes"), o.Spec.Scopes, "field is immutable")
		}
	case *corev1.PersistentVolumeClaim:
		c.claimUpdate(old.(*corev1.PersistentVolumeClaim), o)
	case *corev1.PersistentVolume:
		before := old.(*corev1.PersistentVolume)
		if !same(o.Spec.PersistentVolumeSource, before.Spec.PersistentVolumeSource) {
			c.forbidden(specPath.Child("persistentvolumesource"),
				"spec.persistentvolumesource is immutable after creation")
		}
		if before.Spec.NodeAffinity != nil {
			c.immutable(o.Spec.NodeAffinity, before.Spec.NodeAffinity, field.NewPath("nodeAffinity"))
		}
	case *resourcev1.ResourceClaim:
		c.immutable(o.Spec, old.(*resourcev1.ResourceClaim).Spec, specPath)
	case *resourcev1.ResourceClaimTemplate:
		c.immutable(o.Spec, old.(*resourcev1.ResourceClaimTemplate).Spec, specPath)
	case *resourcev1.ResourceSlice:
		before := &old.(*resourcev1.ResourceSlice).Spec
		c.immutable(o.Spec.Pool.Name, before.Pool.Name, specPath.Child("pool", "name"))
		c.immutable(o.Spec.Driver, before.Driver, specPath.Child("driver"))
		c.immutable(o.Spec.NodeName, before.NodeName, specPath.Child("nodeName"))
	default:
		selector, ok := kube.SelectorField(obj).(**metav1.LabelSelector)
		if ok && kube.KindOf(obj).TemplatePath != "" {
			c.immutable(*selector, *kube.SelectorField(old).(**metav1.LabelSelector), selectorPath)
		}
	}
	return c.errs
}

// newFaults reports what is wrong with obj and was not with old: an exported object
// was never checked here, and must not be frozen by a rule newer than it.
func (c *checker) newFaults(old, obj kube.Object) {
	now := checker{Behaviour: c.Behaviour}
	if now.object(obj); len(now.errs) == 0 {
		return
	}
	before := checker{Behaviour: c.Behaviour}
	before.object(old)
	excused := map[[3]string]int{}
	for _, err := range before.errs {
		excused[faultOf(err)]++
	}
	for _, err := range now.errs {
		f := faultOf(err)
		if excused[f]--; excused[f] < 0 {
			c.add(err)
		}
	}
}

// faultOf returns what an error is about, whatever its words: its type, its field and the value.
func faultOf(err *field.Error) [3]string {
	value, _ := json.Marshal(err.BadValue) // it is part of an API object
	return [3]string{string(err.Type), err.Field, string(value)}
}

const podMutableFields = "pod updates may not change fields other than " +
	"`spec.containers[*].image`,`spec.initContainers[*].image`," +
	"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)," +
	"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"

func (c *checker) podUpdate(old, spec *corev1.PodSpec) {
	if before := priority.QoS(&corev1.Pod{Spec: *old}); c.QoSChangeNamed && before != priority.QoS(&corev1.Pod{Spec: *spec}) {
		c.invalid(metaPath, before, "Pod QoS is immutable")
	}
	// rest is the new spec with every permitted change undone.
	rest := spec.DeepCopy()
	undoImages := func(list string, now, before []corev1.Container) bool {
		if len(now) != len(before) {
			c.forbidden(specPath.Child(list), "pod updates may not add or remove containers")
			return false
		}
		for i := range now {
			now[i].Image = before[i].Image
		}
		return true
	}
	if !undoImages("containers", rest.Containers, old.Containers) ||
		!undoImages("initContainers", rest.InitContainers, old.InitContainers) {
		return
	}

	switch now, before := spec.ActiveDeadlineSeconds, old.ActiveDeadlineSeconds; {
	case before != nil && now == nil:
		c.invalid(specPath.Child("activeDeadlineSeconds"), now, "must not update from a positive integer to nil value")
	case before != nil && *now > *before:
		c.invalid(specPath.Child("activeDeadlineSeconds"), *now, "must be less than or equal to previous value")
	}
	if slices.ContainsFunc(old.Tolerations, func(before corev1.Toleration) bool {
		kept := func(now corev1.Toleration) bool { return now.MatchToleration(&before) }
		return !slices.ContainsFunc(spec.Tolerations, kept)
	}) {
		c.forbidden(specPath.Child("tolerations"),
			"existing toleration can not be modified except its tolerationSeconds")
	}
	for i, gate := range spec.SchedulingGates {
		if !slices.Contains(old.SchedulingGates, gate) {
			c.forbidden(specPath.Child("schedulingGates").Index(i).Child("name"),
				fmt.Sprintf("only deletion is allowed, but found new scheduling gate '%s'", gate.Name))
		}
	}
	rest.ActiveDeadlineSeconds = old.ActiveDeadlineSeconds
	rest.Tolerations, rest.SchedulingGates = old.Tolerations, old.SchedulingGates
	if *old.TerminationGracePeriodSeconds < 0 && *spec.TerminationGracePeriodSeconds == 1 {
		rest.TerminationGracePeriodSeconds = old.TerminationGracePeriodSeconds
	}
	if len(old.SchedulingGates) > 0 {
		c.narrowedOnly(old, spec)
		undoNodeSelection(rest, old)
	}
	if !same(rest, old) {
		c.forbidden(specPath, podMutableFields)
	}
}

func nodeAffinity(spec *corev1.PodSpec) *corev1.NodeAffinity {
	return cmp.Or(spec.Affinity, &corev1.Affinity{}).NodeAffinity
}

func requiredTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if a := nodeAffinity(spec); a != nil && a.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

// narrowedOnly checks that a gated pod's choice of nodes did not grow.
func (c *checker) narrowedOnly(old, spec *corev1.PodSpec) {
	for key, before := range old.NodeSelector {
		if now, ok := spec.NodeSelector[key]; !ok || now != before {
			c.invalid(specPath.Child("nodeSelector"), spec.NodeSelector,
				"only additions to spec.nodeSelector are allowed (no mutations or deletions)")
			break
		}
	}
	before, now := requiredTerms(old), requiredTerms(spec)
	p := specPath.Child("affinity", "nodeAffinity", requiredField, "nodeSelectorTerms")
	if len(before) > 0 && len(now) != len(before) {
		c.invalid(p, now, "no additions/deletions to non-empty NodeSelectorTerms list are allowed")
		return
	}
	extends := func(now, before []corev1.NodeSelectorRequirement) bool {
		return len(now) >= len(before) && same(now[:len(before)], before)
	}
	for i, term := range before {
		// An empty term matches no node, so filling it in would widen the choice.
		empty := len(term.MatchExpressions)+len(term.MatchFields) == 0
		if empty && !same(now[i], term) || !extends(now[i].MatchExpressions, term.MatchExpressions) ||
			!extends(now[i].MatchFields, term.MatchFields) {
			c.invalid(p.Index(i), now[i], "only additions are allowed (no mutations or deletions)")
		}
	}
}

// undoNodeSelection gives spec the node selector and node affinity of old.
func undoNodeSelection(spec, old *corev1.PodSpec) {
	spec.NodeSelector = old.NodeSelector
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	affinity.NodeAffinity = nodeAffinity(old)
	spec.Affinity = &affinity
	if old.Affinity == nil && affinity == (corev1.Affinity{}) {
		spec.Affinity = nil
	}
}

func (c *checker) statefulSetUpdate(old, spec *appsv1.StatefulSetSpec) {
	if !same(old.Selector, spec.Selector) || !same(old.VolumeClaimTemplates, spec.VolumeClaimTemplates) ||
		old.ServiceName != spec.ServiceName || old.PodManagementPolicy != spec.PodManagementPolicy {
		history := ""
		if c.HistoryLimitNamed {
			history = "'revisionHistoryLimit', "
		}
		c.forbidden(specPath, "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', "+
			"'updateStrategy', "+history+"'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	}
}

func (c *checker) jobUpdate(old, job *batchv1.Job) {
	if *job.Spec.CompletionMode != batchv1.IndexedCompletion {
		c.immutable(job.Spec.Completions, old.Spec.Completions, specPath.Child("completions"))
	}
	c.immutable(job.Spec.Selector, old.Spec.Selector, selectorPath)
	rest := job.Spec.Template.DeepCopy()
	if before := &old.Spec.Template; *old.Spec.Suspend && (old.Status.StartTime == nil || c.SuspendedJobsResized && old.Status.Active == 0) {
		// A queue may still direct a Job that is not running.
		for now := range kube.Containers(&rest.Spec) {
			for was := range kube.Containers(&before.Spec) {
				if was.Name == now.Name && c.SuspendedJobsResized {
					now.Resources = was.Resources
				}
			}
		}
		undoNodeSelection(&rest.Spec, &before.Spec)
		rest.Labels, rest.Annotations = before.Labels, before.Annotations
		rest.Spec.Tolerations, rest.Spec.SchedulingGates = before.Spec.Tolerations, before.Spec.SchedulingGates
	}
	if !same(*rest, old.Spec.Template) {
		c.invalid(templatePath, job.Spec.Template, "field is immutable")
	}
	c.immutable(job.Spec.CompletionMode, old.Spec.CompletionMode, specPath.Child("completionMode"))
}

func (c *checker) storageClassUpdate(old, class *storagev1.StorageClass) {
	frozen := func(name string, now, before any) {
		if !same(now, before) {
			c.forbidden(field.NewPath(name), "updates to "+name+" are forbidden.")
		}
	}
	frozen("parameters", class.Parameters, old.Parameters)
	frozen("provisioner", class.Provisioner, old.Provisioner)
	frozen("reclaimPolicy", class.ReclaimPolicy, old.ReclaimPolicy)
	c.immutable(class.VolumeBindingMode, old.VolumeBindingMode, field.NewPath("volumeBindingMode"))
}

func (c *checker) claimUpdate(old, claim *corev1.PersistentVolumeClaim) {
	rest := claim.Spec
	if old.Spec.VolumeName == "" {
		rest.VolumeName = ""
	}
	if old.Spec.StorageClassName == nil {
		rest.StorageClassName = nil
	}
	if old.Status.Phase == corev1.ClaimBound {
		rest.Resources.Requests = old.Spec.Resources.Requests
		rest.VolumeAttributesClassName = old.Spec.VolumeAttributesClassName
	}
	if !same(rest, old.Spec) {
		c.forbidden(specPath,
			"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	}
	// A resize that has not happened yet may be taken back, though not all the way.
	if size := claim.Spec.Resources.Requests.Storage(); size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		c.forbidden(specPath.Child("resources", "requests", "storage"), "field can not be less than status.capacity")
	}
}
