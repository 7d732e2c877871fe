package sim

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

func (s *Simulator) quotasOver(obj kube.Object) []*corev1.ResourceQuota {
	if obj.GetNamespace() == "" || kube.KindOf(obj) == kube.ResourceQuota {
		return nil
	}
	return shelved[*corev1.ResourceQuota](s, quotaShelf(obj.GetNamespace()))
}

// checkQuotas refuses a write that would take a quota over its limit. old is nil for a new object.
func (s *Simulator) checkQuotas(old, obj kube.Object) error {
	forbid := func(format string, args ...any) error {
		return apierrors.NewForbidden(kube.KindOf(obj).GroupResource(), obj.GetName(), fmt.Errorf(format, args...))
	}
	for _, quota := range s.quotasOver(obj) {
		if pod, ok := obj.(*corev1.Pod); ok && old == nil && inScope(quota, pod) {
			if missing := unspecified(quota, pod); missing != "" {
				return forbid("failed quota: %s: must specify %s", quota.Name, missing)
			}
		}
		more := s.chargeChange(quota, old, obj)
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

// recount gives a quota that is being written its status.
func (s *Simulator) recount(quota *corev1.ResourceQuota) {
	used := corev1.ResourceList{}
	for name := range quota.Spec.Hard {
		used[name] = resource.Quantity{Format: resource.DecimalSI}
	}
	for _, kind := range kube.Kinds() {
		if !kind.Namespaced || kind == kube.ResourceQuota {
			continue
		}
		for _, obj := range list[kube.Object](s, kind, quota.Namespace) {
			for name, amount := range s.charge(quota, obj) {
				used[name] = plus(used[name], amount)
			}
		}
	}
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: used}
	s.unblock(quota.Namespace)
}

// recharge moves the quotas' usage along with a change. Either object may be nil.
func (s *Simulator) recharge(old, obj kube.Object) {
	for _, quota := range s.quotasOver(either(obj, old)) {
		s.addUsage(quota, s.chargeChange(quota, old, obj))
	}
}

// markOverdue stops charging for a pod that is past its grace period on a lost node,
// so that the node's loss does not block its replacement.
func (s *Simulator) markOverdue(pod *corev1.Pod) {
	quotas := s.quotasOver(pod)
	var before []corev1.ResourceList
	for _, quota := range quotas {
		before = append(before, s.charge(quota, pod))
	}
	s.overdue.Set(s.own, kube.KeyOf(pod), true)
	for i, quota := range quotas {
		s.addUsage(quota, difference(s.charge(quota, pod), before[i]))
	}
}

func (s *Simulator) addUsage(quota *corev1.ResourceQuota, delta corev1.ResourceList) {
	if len(delta) == 0 {
		return
	}
	used := corev1.ResourceList{}
	maps.Copy(used, quota.Status.Used)
	freed := false
	for name, amount := range delta {
		used[name] = plus(used[name], amount)
		freed = freed || amount.Sign() < 0
	}
	quota = edit(quota)
	quota.Status.Used = used
	s.put(quota)
	if freed {
		s.unblock(quota.Namespace)
	}
}

func (s *Simulator) chargeChange(quota *corev1.ResourceQuota, old, obj kube.Object) corev1.ResourceList {
	return difference(s.charge(quota, obj), s.charge(quota, old))
}

// difference returns a less b, without the zeros. It changes a.
func difference(a, b corev1.ResourceList) corev1.ResourceList {
	for name, amount := range b {
		amount = amount.DeepCopy()
		amount.Neg()
		a[name] = plus(a[name], amount)
	}
	maps.DeleteFunc(a, func(_ corev1.ResourceName, q resource.Quantity) bool { return q.IsZero() })
	return a
}

func plus(a, b resource.Quantity) resource.Quantity {
	sum := a.DeepCopy()
	sum.Add(b)
	return sum
}

// charge returns what obj, which may be nil, uses of the resources that a quota limits.
func (s *Simulator) charge(quota *corev1.ResourceQuota, obj kube.Object) corev1.ResourceList {
	charged := corev1.ResourceList{}
	if obj == nil || !inScope(quota, obj) {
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
		if kube.Finished(o) || s.overdue.At(kube.KeyOf(o)) {
			return charged
		}
		for name, amount := range s.cluster.Requests(o) {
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

func podLimit(pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	limit, _ := kube.OverContainers(&pod.Spec, name, limitsOf)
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
		return slices.ContainsFunc(podTerms(pod), func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil })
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

func podTerms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	var terms []corev1.PodAffinityTerm
	if pod.Spec.Affinity == nil {
		return nil
	}
	for _, a := range []*corev1.PodAffinity{pod.Spec.Affinity.PodAffinity, (*corev1.PodAffinity)(pod.Spec.Affinity.PodAntiAffinity)} {
		if a != nil {
			terms = append(terms, a.RequiredDuringSchedulingIgnoredDuringExecution...)
			for _, preferred := range a.PreferredDuringSchedulingIgnoredDuringExecution {
				terms = append(terms, preferred.PodAffinityTerm)
			}
		}
	}
	return terms
}
