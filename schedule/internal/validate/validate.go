// Package validate refuses the objects that the API server refuses, in its words
// and with its field paths. It covers what bears on placement and the common
// slips around it, and is never stricter than the API server.
package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

// Create returns what is wrong with a new object whose defaults have been applied.
func Create(obj kube.Object, b kube.Behaviour) field.ErrorList {
	c := checker{Behaviour: b}
	c.object(obj)
	if pod, ok := obj.(*corev1.Pod); ok {
		c.newPod(pod)
	}
	return c.errs
}

// A checker collects errors in the order in which the API server reports them.
type checker struct {
	kube.Behaviour
	errs field.ErrorList
}

var (
	metaPath = field.NewPath("metadata")
	specPath = field.NewPath("spec")
)

func (c *checker) object(obj kube.Object) {
	c.metadata(obj)
	switch o := obj.(type) {
	case *corev1.Pod:
		c.pod(o)
	case *corev1.Node:
		c.node(o)
	case *corev1.Service:
		c.service(&o.Spec)
	case *corev1.LimitRange:
		c.limitRange(&o.Spec)
	case *corev1.ResourceQuota:
		c.quota(&o.Spec)
	case *corev1.PersistentVolumeClaim:
		c.claimSpec(&o.Spec, specPath)
	case *corev1.PersistentVolume:
		c.volumeSpec(&o.Spec)
	case *corev1.ReplicationController:
		c.replicationController(&o.Spec)
	case *appsv1.Deployment:
		c.deployment(o)
	case *appsv1.ReplicaSet:
		c.replicaSet(&o.Spec)
	case *appsv1.StatefulSet:
		c.statefulSet(&o.Spec)
	case *appsv1.DaemonSet:
		c.daemonSet(&o.Spec)
	case *batchv1.Job:
		c.job(o)
	case *batchv1.CronJob:
		c.cronJob(o)
	case *policyv1.PodDisruptionBudget:
		c.budget(&o.Spec)
	case *schedulingv1.PriorityClass:
		c.add(priority.Validate(o)...)
	case *nodev1.RuntimeClass:
		c.runtimeClass(o)
	case *storagev1.StorageClass:
		c.storageClass(o)
	case *storagev1.CSINode:
		c.csiNode(&o.Spec)
	case *resourcev1.DeviceClass:
		c.deviceSelectors(o.Spec.Selectors, specPath.Child("selectors"))
	case *resourcev1.ResourceClaim:
		c.deviceClaim(&o.Spec.Devices, specPath.Child("devices"))
	case *resourcev1.ResourceClaimTemplate:
		c.deviceClaim(&o.Spec.Spec.Devices, specPath.Child("spec", "devices"))
	case *resourcev1.ResourceSlice:
		c.deviceSlice(&o.Spec)
	default:
		c.workload(obj)
	}
}

func (c *checker) metadata(obj kube.Object) {
	kind, name := kube.KindOf(obj), apivalidation.NameIsDNSSubdomain
	switch kind {
	case kube.Event:
		return
	case kube.Pod:
		if plainMetadata(obj) {
			c.add(apivalidation.ValidateOwnerReferences(obj.GetOwnerReferences(), metaPath.Child("ownerReferences"))...)
			return
		}
	case kube.Namespace, kube.StatefulSet, kube.Service:
		// Newer versions let a Service's name start with a digit; older ones are not held to their rule.
		name = apivalidation.NameIsDNSLabel
	case kube.PodDisruptionBudget, kube.CSIDriver:
		name = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	c.addSorted(apivalidation.ValidateObjectMetaAccessor(obj, kind.Namespaced, name, metaPath))
}

func (c *checker) add(errs ...*field.Error) { c.errs = append(c.errs, errs...) }

// addSorted adds errors that apimachinery found by walking a map. Each field's are put in order of their values.
func (c *checker) addSorted(errs field.ErrorList) {
	for start, end := 0, 0; start < len(errs); start = end {
		for end < len(errs) && errs[end].Field == errs[start].Field {
			end++
		}
		slices.SortStableFunc(errs[start:end], func(a, b *field.Error) int {
			return cmp.Compare(fmt.Sprint(a.BadValue), fmt.Sprint(b.BadValue))
		})
	}
	c.add(errs...)
}

func (c *checker) required(p *field.Path, detail string)  { c.add(field.Required(p, detail)) }
func (c *checker) forbidden(p *field.Path, detail string) { c.add(field.Forbidden(p, detail)) }

// invalid adds one error for each detail, so that it can take the result of a syntax check.
func (c *checker) invalid(p *field.Path, value any, details ...string) {
	for _, detail := range details {
		c.add(field.Invalid(p, value, detail))
	}
}

func (c *checker) labelKey(key string, p *field.Path) {
	if !plainLabelKey(key) {
		c.invalid(p, key, validation.IsQualifiedName(key)...)
	}
}

func (c *checker) dnsLabel(name string, p *field.Path) {
	if !plainDNSLabel(name) {
		c.invalid(p, name, validation.IsDNS1123Label(name)...)
	}
}

func (c *checker) dnsName(name string, p *field.Path) {
	if !plainDNSName(name) {
		c.invalid(p, name, validation.IsDNS1123Subdomain(name)...)
	}
}

// given reports whether a value that must be present is.
func (c *checker) given(value string, p *field.Path) bool {
	if value == "" {
		c.required(p, "")
	}
	return value != ""
}

// requiredLabel checks a name that must be present and a DNS label.
func (c *checker) requiredLabel(name string, p *field.Path) {
	if c.given(name, p) {
		c.dnsLabel(name, p)
	}
}

// optional checks the name in a field of p, unless it is empty.
func optional(check func(string, *field.Path), name string, p *field.Path, child string) {
	if name != "" {
		check(name, p.Child(child))
	}
}

func (c *checker) labels(labels map[string]string, p *field.Path) {
	if !plainLabels(labels) {
		c.addSorted(metavalidation.ValidateLabels(labels, p))
	}
}

func (c *checker) selector(s *metav1.LabelSelector, p *field.Path) {
	if s == nil || len(s.MatchExpressions) == 0 && plainLabels(s.MatchLabels) {
		return
	}
	c.addSorted(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, p))
}

func (c *checker) immutable(now, before any, p *field.Path) {
	c.add(apivalidation.ValidateImmutableField(now, before, p)...)
}

// oneOf checks an enumerated value.
func oneOf[T ~string](c *checker, value T, p *field.Path, supported ...T) {
	if !slices.Contains(supported, value) {
		c.add(field.NotSupported(p, value, supported))
	}
}

// nonNegative checks a number that may be absent.
func nonNegative[T int32 | int64](c *checker, value *T, p *field.Path) {
	if value != nil && *value < 0 {
		c.invalid(p, int64(*value), apivalidation.IsNegativeErrorMsg)
	}
}

// A seen set finds repeats among a few values.
type seen[T comparable] map[T]bool

// again records v and reports whether it had been recorded before.
func (s seen[T]) again(v T) bool {
	before := s[v]
	s[v] = true
	return before
}

// unique reports a value that the set has seen before.
func (c *checker) unique(earlier seen[string], value string, p *field.Path) {
	if earlier.again(value) {
		c.add(field.Duplicate(p, value))
	}
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
