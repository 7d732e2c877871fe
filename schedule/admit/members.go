package admit

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// An ownership says which objects of the input belong to which workloads.
type ownership struct {
	pods    map[kube.Key][]*entry // under their controller, and under its controller
	sets    map[kube.Key][]*entry // ReplicaSets and Jobs, under their controller
	orphans podIndex              // pods without a controller
}

func (b *batch) ownership(namespaces map[string]bool) ownership {
	o := ownership{pods: map[kube.Key][]*entry{}, sets: map[kube.Key][]*entry{}, orphans: newPodIndex()}
	for e, pod := range each[*corev1.Pod](b) {
		if !namespaces[pod.Namespace] {
			continue
		}
		owner := kube.Controller(pod)
		if owner == (kube.Key{}) {
			o.orphans.add(e, pod)
			continue
		}
		o.pods[owner] = append(o.pods[owner], e)
		if manager := b.manager(owner); manager != (kube.Key{}) {
			o.pods[manager] = append(o.pods[manager], e)
		}
	}
	for _, e := range slices.Concat(b.byKind[kube.ReplicaSet], b.byKind[kube.Job]) {
		if manager := b.manager(kube.KeyOf(e.obj)); !e.dropped && manager != (kube.Key{}) {
			o.sets[manager] = append(o.sets[manager], e)
		}
	}
	return o
}

// manager returns the Deployment of a ReplicaSet or the CronJob of a Job. Where a
// dump does not say, the name does: it is the manager's and one more part.
func (b *batch) manager(key kube.Key) kube.Key {
	if key.Manager() == nil {
		return kube.Key{}
	}
	if e := b.find(key); e != nil {
		if owner := kube.Controller(e.obj); owner != (kube.Key{}) || !e.Exported {
			return owner
		}
	}
	return managerByName(key)
}

func managerByName(key kube.Key) kube.Key {
	kind, dash := key.Manager(), strings.LastIndexByte(key.Name, '-')
	if kind == nil || dash < 0 || kind == kube.CronJob && strings.Trim(key.Name[dash+1:], "0123456789") != "" {
		return kube.Key{}
	}
	return kind.Key(key.Namespace, key.Name[:dash])
}

// members returns the pods of the input that a workload counts as its own: those
// it controls, and those without a controller that it would adopt.
func (o ownership) members(obj kube.Object) []*entry {
	kind, selector := kube.KindOf(obj), kube.Selector(obj)
	var members []*entry
	for _, e := range o.pods[kube.KeyOf(obj)] {
		// A Deployment's pods may have been found by name alone.
		if !e.dropped && (kind != kube.Deployment || selector.Matches(labels.Set(e.obj.GetLabels()))) {
			members = append(members, e)
		}
	}
	for _, e := range o.orphans.selected(obj.GetNamespace(), selector) {
		// It is the ReplicaSet that adopts for a Deployment, and its selector has the hash.
		if kind != kube.Deployment || e.obj.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey] != "" {
			members = append(members, e)
		}
	}
	return members
}

func podOf(e *entry) *corev1.Pod { return e.obj.(*corev1.Pod) }

// outdated returns a test for the exported pods that applying the written workload
// would replace. It goes by the best evidence that the dump has: the workload's earlier
// template, else that of the pod's ReplicaSet, else the pod itself.
func (b *batch) outdated(w *entry) func(*entry) bool {
	template, _ := kube.Template(w.obj)
	if w.previous != nil && sameShape(w.previous, template) {
		return func(*entry) bool { return false }
	}
	verdicts := map[*entry]bool{}
	return func(e *entry) bool {
		if !e.Exported {
			return false
		}
		pod := podOf(e)
		if set := b.find(kube.Controller(pod)); set != nil && kube.KindOf(set.obj) == kube.ReplicaSet {
			if _, judged := verdicts[set]; !judged {
				verdicts[set] = !sameShape(set.obj, template)
			}
			return verdicts[set]
		}
		if w.previous != nil {
			return true
		}
		pod = defaulted(b.former().beforePlatform(pod, &template.Spec))
		return !madeFrom(pod.Labels, &pod.Spec, template, kube.KindOf(w.obj) == kube.DaemonSet)
	}
}

// sameShape reports whether a workload's template equals a defaulted one in its
// images and in all that bears on placement.
func sameShape(obj kube.Object, template *corev1.PodTemplateSpec) bool {
	obj = obj.DeepCopyObject().(kube.Object)
	defaults.Apply(obj)
	other, _ := kube.Template(obj)
	if other == nil {
		return false
	}
	delete(other.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return madeFrom(other.Labels, &other.Spec, template, false) && madeFrom(template.Labels, &template.Spec, other, false)
}

// generatedLabels are those that the API server adds to a Job's template.
var generatedLabels = workload.JobLabels(&batchv1.Job{})

// madeFrom reports whether a pod could have come from a template, allowing for what
// controllers, admission and webhooks add. A pinned pod's node affinity says nothing.
func madeFrom(podLabels labels.Set, pod *corev1.PodSpec, template *corev1.PodTemplateSpec, pinned bool) bool {
	spec, equal := &template.Spec, equality.Semantic.DeepEqual
	for key, value := range template.Labels {
		if own, ok := podLabels[key]; !generatedLabels.Has(key) && (!ok || own != value) {
			return false
		}
	}
	claims := slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })
	return includes(pod.Containers, spec.Containers, sameContainer) &&
		includes(pod.InitContainers, spec.InitContainers, sameContainer) &&
		includes(pod.Tolerations, spec.Tolerations, func(t, u corev1.Toleration) bool { return t.MatchToleration(&u) }) &&
		includes(pod.Volumes, claims, func(v, w corev1.Volume) bool { return equal(v, w) }) &&
		(spec.Resources == nil || pod.Resources != nil && hasResources(*pod.Resources, *spec.Resources)) &&
		(equal(pod.NodeSelector, spec.NodeSelector) || spec.RuntimeClassName != nil && labels.SelectorFromValidatedSet(spec.NodeSelector).Matches(labels.Set(pod.NodeSelector))) &&
		(spec.PriorityClassName == "" || pod.PriorityClassName == spec.PriorityClassName) &&
		(spec.NodeName == "" || pod.NodeName == spec.NodeName) &&
		pod.SchedulerName == spec.SchedulerName && pod.HostNetwork == spec.HostNetwork &&
		includes(pod.ResourceClaims, spec.ResourceClaims, func(c, d corev1.PodResourceClaim) bool { return equal(c, d) }) &&
		equal(pod.RuntimeClassName, spec.RuntimeClassName) &&
		equal(writtenRules(pod, pinned), writtenRules(spec, pinned))
}

// includes reports whether each of want has a match in have.
func includes[T any](have, want []T, match func(have, want T) bool) bool {
	return !slices.ContainsFunc(want, func(w T) bool {
		return !slices.ContainsFunc(have, func(h T) bool { return match(h, w) })
	})
}

func sameContainer(have, want corev1.Container) bool {
	hostPorts := slices.DeleteFunc(slices.Clone(want.Ports), func(p corev1.ContainerPort) bool { return p.HostPort == 0 })
	return have.Name == want.Name && have.Image == want.Image && hasResources(have.Resources, want.Resources) &&
		includes(have.Ports, hostPorts, func(p, q corev1.ContainerPort) bool { return p == q })
}

func hasResources(have, want corev1.ResourceRequirements) bool {
	has := func(have, want corev1.ResourceList) bool {
		for name, q := range want {
			if own, ok := have[name]; !ok || own.Cmp(q) != 0 {
				return false
			}
		}
		return true
	}
	return has(have.Requests, want.Requests) && has(have.Limits, want.Limits)
}

// writtenRules returns a spec's affinity and spread without the parts that are rewritten for each pod.
func writtenRules(spec *corev1.PodSpec, pinned bool) *corev1.PodSpec {
	rules := (&corev1.PodSpec{Affinity: cmp.Or(spec.Affinity, &corev1.Affinity{}), TopologySpreadConstraints: spec.TopologySpreadConstraints}).DeepCopy()
	if pinned {
		rules.Affinity.NodeAffinity = nil
	}
	for _, term := range kube.PodTerms(rules.Affinity) {
		if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0 {
			term.LabelSelector = nil
		}
	}
	for i := range rules.TopologySpreadConstraints {
		if c := &rules.TopologySpreadConstraints[i]; len(c.MatchLabelKeys) > 0 {
			c.LabelSelector = nil
		}
	}
	return rules
}
