// Package quota is the ResourceQuota admission plugin's arithmetic, for a whole input and for the simulator alike.
package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// Charge returns what obj, which may be nil, uses of the resources that a quota limits.
func Charge(quota *corev1.ResourceQuota, obj kube.Object, rules kube.Accounting) corev1.ResourceList {
	charged := corev1.ResourceList{}
	if obj == nil || kube.KindOf(obj) == kube.ResourceQuota || !inScope(quota, obj) {
		return charged
	}
	add := func(name string, amount resource.Quantity) {
		if _, limited := quota.Spec.Hard[corev1.ResourceName(name)]; limited {
			charged[corev1.ResourceName(name)] = amount
		}
	}
	one, kind := *resource.NewQuantity(1, resource.DecimalSI), kube.KindOf(obj)
	add("count/"+kind.GroupResource().String(), one)
	switch o := obj.(type) {
	case *corev1.Pod:
		if kube.Finished(o) {
			return charged
		}
		for name, amount := range kube.Requests(o, rules) {
			add(string(name), amount)
			add("requests."+string(name), amount)
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			add("limits."+string(name), podLimit(o, name))
		}
	case *corev1.PersistentVolumeClaim:
		add("requests.storage", *o.Spec.Resources.Requests.Storage())
		class := volumes.ClaimClass(o) + ".storageclass.storage.k8s.io/"
		add(class+"requests.storage", *o.Spec.Resources.Requests.Storage())
		add(class+kind.Plural, one)
	}
	add(kind.Plural, one)
	return charged
}

// Change returns what replacing old by obj adds to a quota's usage, without the zeros. Either may be nil.
func Change(quota *corev1.ResourceQuota, old, obj kube.Object, rules kube.Accounting) corev1.ResourceList {
	change := Charge(quota, obj, rules)
	for name, amount := range Charge(quota, old, rules) {
		amount = amount.DeepCopy()
		amount.Neg()
		change[name] = plus(change[name], amount)
	}
	maps.DeleteFunc(change, func(_ corev1.ResourceName, q resource.Quantity) bool { return q.IsZero() })
	return change
}

// Unused returns the status of a quota that nothing has been charged to.
func Unused(quota *corev1.ResourceQuota) corev1.ResourceQuotaStatus {
	used := corev1.ResourceList{}
	for name := range quota.Spec.Hard {
		used[name] = resource.Quantity{Format: resource.DecimalSI}
	}
	return corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: used}
}

// Add adds a change to the usage of a quota, in a new map.
func Add(quota *corev1.ResourceQuota, change corev1.ResourceList) {
	used := corev1.ResourceList{}
	maps.Copy(used, quota.Status.Used)
	for name, amount := range change {
		used[name] = plus(used[name], amount)
	}
	quota.Status.Used = used
}

// Check returns the API server's refusal of a write that would take a quota over its limit. old is nil for a new object.
func Check(quotas []*corev1.ResourceQuota, old, obj kube.Object, rules kube.Accounting) error {
	forbid := func(format string, args ...any) error {
		return apierrors.NewForbidden(kube.KindOf(obj).GroupResource(), obj.GetName(), fmt.Errorf(format, args...))
	}
	for _, quota := range quotas {
		if pod, ok := obj.(*corev1.Pod); ok && old == nil && inScope(quota, pod) {
			if missing := unspecified(quota, pod); missing != "" {
				return forbid("failed quota: %s: must specify %s", quota.Name, missing)
			}
		}
		more := Change(quota, old, obj, rules)
		var requested, used, limited []string
		for _, name := range slices.Sorted(maps.Keys(more)) {
			delta, before, hard := more[name], quota.Status.Used[name], quota.Spec.Hard[name]
			if after := plus(before, delta); delta.Sign() > 0 && after.Cmp(hard) > 0 {
				requested = append(requested, fmt.Sprintf("%s=%s", name, &delta))
				used = append(used, fmt.Sprintf("%s=%s", name, &before))
				limited = append(limited, fmt.Sprintf("%s=%s", name, &hard))
			}
		}
		if len(requested) > 0 {
			return forbid("exceeded quota: %s, requested: %s, used: %s, limited: %s",
				quota.Name, strings.Join(requested, ","), strings.Join(used, ","), strings.Join(limited, ","))
		}
	}
	return nil
}

// unspecified lists the cpu and memory that a quota limits and that a container leaves open.
func unspecified(quota *corev1.ResourceQuota, pod *corev1.Pod) string {
	if pod.Spec.Resources != nil {
		return ""
	}
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		base, isLimit := strings.CutPrefix(strings.TrimPrefix(string(name), "requests."), "limits.")
		if base != "cpu" && base != "memory" {
			continue
		}
		var containers []string
		for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			list := c.Resources.Requests
			if isLimit {
				list = c.Resources.Limits
			}
			if _, given := list[corev1.ResourceName(base)]; !given {
				containers = append(containers, c.Name)
			}
		}
		if slices.Sort(containers); len(containers) > 0 {
			missing = append(missing, fmt.Sprintf("%s for: %s", name, strings.Join(containers, ",")))
		}
	}
	return strings.Join(missing, "; ")
}

func plus(a, b resource.Quantity) resource.Quantity {
	sum := a.DeepCopy()
	sum.Add(b)
	return sum
}

func podLimit(pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	limit, _ := kube.OverContainers(&pod.Spec, name, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
	if r := pod.Spec.Resources; r != nil {
		if own, set := r.Limits[name]; set {
			limit = own
		}
	}
	if limit.IsZero() {
		return limit
	}
	return plus(limit, pod.Spec.Overhead[name])
}

// inScope reports whether a quota counts obj. A quota with scopes counts only pods.
func inScope(quota *corev1.ResourceQuota, obj kube.Object) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.Spec.ScopeSelector != nil {
		scopes = append(scopes, quota.Spec.ScopeSelector.MatchExpressions...)
	}
	pod, isPod := obj.(*corev1.Pod)
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !isPod || !meetsScope(pod, scope) })
}

func meetsScope(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return priority.QoS(pod) == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return priority.QoS(pod) != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		crosses := func(t *corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }
		return slices.ContainsFunc(kube.PodTerms(pod.Spec.Affinity), crosses)
	case corev1.ResourceQuotaScopePriorityClass:
		class := pod.Spec.PriorityClassName
		listed := class != "" && slices.Contains(scope.Values, class)
		switch scope.Operator {
		case corev1.ScopeSelectorOpIn:
			return listed
		case corev1.ScopeSelectorOpNotIn:
			return !listed
		}
		return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}
