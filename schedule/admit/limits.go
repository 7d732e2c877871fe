package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/defaults"
)

const limitRangerAnnotation = "kubernetes.io/limit-ranger"

func (a Admitter) limitRangesIn(namespace string) []*corev1.LimitRange {
	start, _ := slices.BinarySearchFunc(a.limitRanges, namespace, func(r *corev1.LimitRange, namespace string) int {
		return strings.Compare(r.Namespace, namespace)
	})
	end := start
	for end < len(a.limitRanges) && a.limitRanges[end].Namespace == namespace {
		end++
	}
	return a.limitRanges[start:end]
}

// applyLimitRanges fills in missing requests and limits. A cluster takes several
// LimitRanges in no fixed order; here the first by name wins.
func (a Admitter) applyLimitRanges(pod *corev1.Pod) {
	for _, r := range a.limitRangesIn(pod.Namespace) {
		var set []string
		fill := func(list *corev1.ResourceList, from corev1.ResourceList, what string) {
			if added := defaults.Missing(list, from); len(added) > 0 {
				slices.Sort(added)
				set = append(set, strings.Join(added, ", ")+what)
			}
		}
		fillAll := func(containers []corev1.Container, item *corev1.LimitRangeItem, noun string) {
			for i := range containers {
				c := &containers[i]
				fill(&c.Resources.Requests, item.DefaultRequest, " request for "+noun+" "+c.Name)
				fill(&c.Resources.Limits, item.Default, " limit for "+noun+" "+c.Name)
			}
		}
		for i := range r.Spec.Limits {
			if item := &r.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
				fillAll(pod.Spec.Containers, item, "container")
				fillAll(pod.Spec.InitContainers, item, "init container")
			}
		}
		if len(set) > 0 {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, limitRangerAnnotation, "LimitRanger plugin set: "+strings.Join(set, "; "))
		}
	}
}

// breaches collects how an object oversteps one LimitRange, and the first field that does.
type breaches struct {
	errs []error
	path string
}

func (b *breaches) addf(path, format string, args ...any) {
	if b.errs = append(b.errs, fmt.Errorf(format, args...)); b.path == "" {
		b.path = path
	}
}

// checkLimits calls check for each item of each LimitRange, and stops at the first range that is overstepped.
func (a Admitter) checkLimits(obj kube.Object, check func(*corev1.LimitRangeItem, *breaches)) error {
	for _, r := range a.limitRangesIn(obj.GetNamespace()) {
		var b breaches
		for i := range r.Spec.Limits {
			check(&r.Spec.Limits[i], &b)
		}
		if len(b.errs) > 0 {
			return forbidden(obj, b.path, utilerrors.NewAggregate(b.errs).Error())
		}
	}
	return nil
}

func (a Admitter) checkPodLimits(pod *corev1.Pod) error {
	return a.checkLimits(pod, func(item *corev1.LimitRangeItem, b *breaches) {
		switch item.Type {
		case corev1.LimitTypeContainer:
			for i := range pod.Spec.Containers {
				b.check(item, pod.Spec.Containers[i].Resources, fmt.Sprintf("spec.containers[%d].resources", i))
			}
			for i := range pod.Spec.InitContainers {
				b.check(item, pod.Spec.InitContainers[i].Resources, fmt.Sprintf("spec.initContainers[%d].resources", i))
			}
		case corev1.LimitTypePod:
			total := corev1.ResourceRequirements{Requests: defaults.ContainerRequests(&pod.Spec), Limits: defaults.ContainerLimits(&pod.Spec)}
			if own := pod.Spec.Resources; own != nil {
				maps.Copy(total.Requests, own.Requests)
				maps.Copy(total.Limits, own.Limits)
			}
			b.check(item, total, "spec.containers")
		}
	})
}

func (a Admitter) checkClaimLimits(claim *corev1.PersistentVolumeClaim) error {
	const path = "spec.resources.requests"
	return a.checkLimits(claim, func(item *corev1.LimitRangeItem, b *breaches) {
		if item.Type != corev1.LimitTypePersistentVolumeClaim {
			return
		}
		// A claim's limits are not the user's to set, so only its requests count.
		requests := claim.Spec.Resources.Requests
		b.bound(item.Type, "minimum", item.Min, path, amounts{"request", requests})
		b.bound(item.Type, "maximum", item.Max, path, amounts{"request", requests})
	})
}

// amounts is an object's requests or its limits.
type amounts struct {
	noun string
	list corev1.ResourceList
}

func (b *breaches) check(item *corev1.LimitRangeItem, r corev1.ResourceRequirements, path string) {
	requests, limits := amounts{"request", r.Requests}, amounts{"limit", r.Limits}
	b.bound(item.Type, "minimum", item.Min, path, requests, limits)
	b.bound(item.Type, "maximum", item.Max, path, limits, requests)
	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		most, request, limit := item.MaxLimitRequestRatio[name], r.Requests[name], r.Limits[name]
		rule := fmt.Sprintf("%s max limit to request ratio per %s is %s", name, item.Type, most.String())
		switch ratio := kube.Ratio(limit, request); {
		case request.IsZero():
			b.addf(path, "%s, but no request is specified or request is 0", rule)
		case limit.IsZero():
			b.addf(path, "%s, but no limit is specified or limit is 0", rule)
		case ratio*1000 > float64(kube.Millis(most)):
			b.addf(path, "%s, but provided ratio is %f", rule, ratio)
		}
	}
}

// bound checks a "minimum" or "maximum". The first of the amounts must be given; the other may be.
func (b *breaches) bound(per corev1.LimitType, side string, bounds corev1.ResourceList, path string, given ...amounts) {
	beyond := 1
	if side == "minimum" {
		beyond = -1
	}
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		bound := bounds[name]
		for i, a := range given {
			q, ok := a.list[name]
			if !ok && i == 0 {
				b.addf(path, "%s %s usage per %s is %s.  No %s is specified", side, name, per, bound.String(), a.noun)
				break
			}
			if ok && q.Cmp(bound) == beyond {
				b.addf(path, "%s %s usage per %s is %s, but %s is %s", side, name, per, bound.String(), a.noun, q.String())
				break
			}
		}
	}
}
