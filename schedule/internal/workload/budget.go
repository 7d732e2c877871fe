package workload

import (
	"cmp"
	"iter"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// UnscalableAnnotation marks a budget over pods whose controller is a custom resource that is known to have no scale.
const UnscalableAnnotation = "podfit/unscalable"

// BudgetStatus computes the four counts of a budget's status. pods must include
// all that the budget selects, and only pods of its namespace; get returns a
// workload, or nil.
//
// A percentage or maxUnavailable refers to the replicas of the pods' controllers.
// A pod without a controller adds none, and one whose controller cannot be scaled
// (a DaemonSet, a Job) makes the budget allow nothing, both as in a cluster. A
// controller that get does not find is taken to want the active pods that it has.
func BudgetStatus(budget *policyv1.PodDisruptionBudget, pods iter.Seq[*corev1.Pod], get func(kube.Key) runtime.Object) policyv1.PodDisruptionBudgetStatus {
	var guarded Guarded
	selector := kube.Selector(budget)
	for pod := range pods {
		if selector.Matches(labels.Set(pod.Labels)) {
			guarded.Add(pod, +1)
		}
	}
	return guarded.Status(budget, get)
}

// Guarded counts the pods that a budget selects.
type Guarded struct {
	Pods, healthy int32
	crews         []crew
}

// A crew is the pods of one controller.
type crew struct {
	owner        kube.Key
	pods, active int32
}

// Clone returns a copy that can be added to on its own.
func (g Guarded) Clone() Guarded {
	g.crews = slices.Clone(g.crews)
	return g
}

// Add counts a pod, or with a sign of -1 takes it out again.
func (g *Guarded) Add(pod *corev1.Pod, sign int32) {
	if g.Pods += sign; Healthy(pod) {
		g.healthy += sign
	}
	owner := kube.Controller(pod)
	if owner == (kube.Key{}) {
		return
	}
	i, found := slices.BinarySearchFunc(g.crews, owner, func(c crew, owner kube.Key) int { return c.owner.Compare(owner) })
	if !found {
		g.crews = slices.Insert(g.crews, i, crew{owner: owner})
	}
	if kube.Active(pod) {
		g.crews[i].active += sign
	}
	if g.crews[i].pods += sign; g.crews[i].pods == 0 {
		g.crews = slices.Delete(g.crews, i, i+1)
	}
}

// Status is [BudgetStatus] for pods that have been counted.
func (g Guarded) Status(budget *policyv1.PodDisruptionBudget, get func(kube.Key) runtime.Object) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, CurrentHealthy: g.healthy}
	least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case most == nil && least == nil:
		return status
	case most == nil && least.Type == intstr.Int:
		status.ExpectedPods, status.DesiredHealthy = g.Pods, least.IntVal
	default:
		scale, scalable := totalScale(g.crews, get)
		if !scalable || budget.Annotations[UnscalableAnnotation] != "" {
			return policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
		}
		status.ExpectedPods = scale
		if most != nil {
			status.DesiredHealthy = max(0, scale-share(most, scale))
		} else {
			status.DesiredHealthy = share(least, scale)
		}
	}
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
	return status
}

// Healthy reports whether a budget counts on the pod. One that has just got its node is taken to start at once.
func Healthy(pod *corev1.Pod) bool {
	reported := kube.Condition(pod, corev1.PodReady).Type != ""
	return kube.Active(pod) && (kube.Ready(pod) || pod.Spec.NodeName != "" && !reported)
}

// Recounted returns a shallow copy of the budget with the status that [BudgetStatus] would give it after
// its healthy pods have changed by so many. A status without counts, as people write one, can only run down.
func Recounted(budget *policyv1.PodDisruptionBudget, change int32) *policyv1.PodDisruptionBudget {
	budget = new(*budget)
	status := &budget.Status
	spare := cmp.Or(status.DisruptionsAllowed, min(0, status.CurrentHealthy-status.DesiredHealthy))
	status.CurrentHealthy = max(0, status.CurrentHealthy+change)
	if change < 0 || status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, spare+change)
	}
	return budget
}

// share resolves a count or percentage, rounding up.
func share(v *intstr.IntOrString, total int32) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(v, int(total), true) // malformed is 0
	return int32(n)
}

// totalScale adds up the replicas of the controllers. A Deployment counts once, in place of its ReplicaSets.
func totalScale(crews []crew, get func(kube.Key) runtime.Object) (total int32, scalable bool) {
	scales := map[kube.Key]int32{}
	for _, c := range crews {
		key := c.owner
		if key.Kind == kube.DaemonSet.Name || key.Kind == kube.Job.Name || key.Kind == kube.Node.Name {
			return 0, false
		}
		owner := get(key)
		if rs, ok := owner.(*appsv1.ReplicaSet); ok {
			if d, ok := get(kube.Controller(rs)).(*appsv1.Deployment); ok {
				key, owner = kube.Controller(rs), d
			}
		}
		scales[key] = c.active
		if replicas := kube.Replicas(owner); replicas != nil {
			scales[key] = ptr.Deref(*replicas, 1)
		}
	}
	for _, n := range scales {
		total += n
	}
	return total, true
}
