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
)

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
		if tracked(name) {
			used[name] = resource.Quantity{Format: resource.DecimalSI}
		}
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
	if pod, ok := obj.(*corev1.Pod); ok && old == nil {
		for _, quota := range quotas {
			if missing := unspecified(quota, pod); missing != "" {
				return forbid("failed quota: %s: must specify %s", quota.Name, missing)
			}
		}
	}
	for _, quota := range quotas {
		if kube.KindOf(obj) == kube.ResourceQuota && obj.GetName() == quota.Name {
			continue // it counts itself, but is not there to refuse itself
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
	if r := pod.Spec.Resources; r != nil && len(r.Requests)+len(r.Limits) > 0 || !inScope(quota, pod) {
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
