// Package priority says what a pod's priority means: its class, its place in the
// queue, whom it may evict and on which node, and how the kubelet, which has rules
// of its own, ranks pods when memory runs out. No function changes the objects it is given.
package priority

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const (
	// HighestUser is the highest value that a class of one's own may have. There is no lowest.
	HighestUser = 1_000_000_000
	// SystemCritical is the value of system-cluster-critical. From here up the kubelet evicts no pod.
	SystemCritical = 2 * HighestUser
)

// Of returns the priority of an admitted pod, which is 0 if it has none.
func Of(pod *corev1.Pod) int32 { return ptr.Deref(pod.Spec.Priority, 0) }

// CompareQueue orders waiting pods as the scheduler takes them: higher priority first, then
// older first. A pod without a creationTimestamp is not created yet, so it is the youngest.
func CompareQueue(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(Of(b), Of(a)), cmp.Compare(instant(&a.CreationTimestamp), instant(&b.CreationTimestamp)))
}

// System returns the two classes that every cluster has.
func System() []*schedulingv1.PriorityClass {
	class := func(name string, value int32, description string) *schedulingv1.PriorityClass {
		return &schedulingv1.PriorityClass{
			TypeMeta:   metav1.TypeMeta{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Value:      value, Description: description, PreemptionPolicy: new(corev1.PreemptLowerPriority),
		}
	}
	return []*schedulingv1.PriorityClass{
		class("system-cluster-critical", SystemCritical, "Used for system critical pods that must run in the cluster, but can be moved to another node if necessary."),
		class("system-node-critical", SystemCritical+1000, "Used for system critical pods that must not be moved from their current node."),
	}
}

// Validate returns what the API server holds against a class's name, value and policy.
func Validate(class *schedulingv1.PriorityClass) field.ErrorList {
	var errs field.ErrorList
	if strings.HasPrefix(class.Name, "system-") {
		if problem := notSystem(class); problem != "" {
			errs = append(errs, field.Forbidden(field.NewPath("metadata", "name"),
				"priority class names with 'system-' prefix are reserved for system use only. error: "+problem))
		}
	} else if class.Value > HighestUser {
		errs = append(errs, field.Forbidden(field.NewPath("value"), fmt.Sprintf("maximum allowed value of a user defined priority is %d", HighestUser)))
	}
	policies := []corev1.PreemptionPolicy{corev1.PreemptLowerPriority, corev1.PreemptNever}
	if p := class.PreemptionPolicy; p != nil && !slices.Contains(policies, *p) {
		errs = append(errs, field.NotSupported(field.NewPath("preemptionPolicy"), *p, policies))
	}
	return errs
}

func notSystem(class *schedulingv1.PriorityClass) string {
	switch system := named(System(), class.Name); {
	case system == nil:
		return class.Name + " is not a known system priority class"
	case class.Value != system.Value:
		return fmt.Sprintf("value of %s PriorityClass must be %d", class.Name, system.Value)
	case class.GlobalDefault:
		return fmt.Sprintf("globalDefault of %s PriorityClass must be false", class.Name)
	}
	return ""
}

func named(classes []*schedulingv1.PriorityClass, name string) *schedulingv1.PriorityClass {
	for _, class := range classes {
		if class.Name == name {
			return class
		}
	}
	return nil
}

// Classes is a cluster's PriorityClasses. The [System] ones need not be listed.
type Classes []*schedulingv1.PriorityClass

// Default returns the class for pods that name none, or nil. Of several global defaults the lowest wins.
func (cs Classes) Default() *schedulingv1.PriorityClass {
	var lowest *schedulingv1.PriorityClass
	for _, c := range cs {
		if c.GlobalDefault && (lowest == nil || cmp.Or(cmp.Compare(c.Value, lowest.Value), cmp.Compare(c.Name, lowest.Name)) < 0) {
			lowest = c
		}
	}
	return lowest
}

// A Grant is what admission writes into a pod's spec.
type Grant struct {
	ClassName string
	Priority  int32
	Policy    corev1.PreemptionPolicy
}

// Resolve returns what a new pod gets from its class, or from the default one. It refuses an unknown
// class, and a pod that brings a priority or policy other than its class's.
// The error is a [*field.Error] whose Detail is the API server's text.
func (cs Classes) Resolve(pod *corev1.Pod) (Grant, error) {
	refuse := func(name, format string, args ...any) (Grant, error) {
		return Grant{}, field.Forbidden(field.NewPath("spec", name), fmt.Sprintf(format, args...))
	}
	var class *schedulingv1.PriorityClass
	if name := pod.Spec.PriorityClassName; name == "" {
		class = cs.Default()
	} else if class = named(cs, name); class == nil {
		if class = named(System(), name); class == nil {
			return refuse("priorityClassName", "no PriorityClass with name %s was found", name)
		}
	}
	grant := Grant{Policy: corev1.PreemptLowerPriority}
	if class != nil {
		grant = Grant{class.Name, class.Value, ptr.Deref(class.PreemptionPolicy, grant.Policy)}
	}
	if p := pod.Spec.Priority; p != nil && *p != grant.Priority {
		return refuse("priority", "the integer value of priority (%d) must not be provided in pod spec; "+
			"priority admission controller computed %d from the given PriorityClass name", *p, grant.Priority)
	}
	if p := pod.Spec.PreemptionPolicy; p != nil && *p != grant.Policy {
		return refuse("preemptionPolicy", "the string value of PreemptionPolicy (%s) must not be provided in pod spec; "+
			"priority admission controller computed %s from the given PriorityClass name", *p, grant.Policy)
	}
	return grant, nil
}
