package advise

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/workload"
)

func strategyStep(summary string, patch object, edit func(kube.Object)) step {
	return step{Change: Change{ChangeStrategy, summary}, cost: costStrategy, patch: patch, workload: edit}
}

// unblock returns the steps without which a new template would not reach the pod at all.
func (p *patient) unblock(steps plan) plan {
	if !steps.editsPod() {
		return nil
	}
	switch holder := p.holder.(type) {
	case *appsv1.Deployment:
		if holder.Spec.Paused {
			return plan{strategyStep("resume the paused rollout", object{"paused": false}, func(obj kube.Object) { obj.(*appsv1.Deployment).Spec.Paused = false })}
		}
	case *appsv1.StatefulSet:
		ordinal, _ := workload.Ordinal(holder, p.pod)
		first, _ := workload.Ordinals(holder)
		strategy := holder.Spec.UpdateStrategy
		if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
			// Without a partition, a deleted pod may be made again from the old template.
			return plan{setPartition(0)}
		} else if ordinal < workload.Partition(holder) {
			return plan{setPartition(int32(ordinal - first))}
		}
	}
	return nil
}

func setPartition(partition int32) step {
	summary := words.Say("set partition: %d, so that the new template reaches the pod", partition)
	return strategyStep(summary, object{"updateStrategy": object{"rollingUpdate": object{"partition": partition}}}, func(obj kube.Object) {
		strategy := &obj.(*appsv1.StatefulSet).Spec.UpdateStrategy
		if strategy.RollingUpdate == nil {
			strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{}
		}
		strategy.RollingUpdate.Partition = &partition
	})
}

// strategies returns the changes that might move a stalled rollout on, the mildest first. Replicas that
// wait count as unavailable, so the last allows for them: it still takes one running replica at a time.
func (p *patient) strategies(waiting int) []step {
	switch holder := p.holder.(type) {
	case *appsv1.Deployment:
		if holder.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			return nil
		}
	case *appsv1.DaemonSet:
		if holder.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			return nil
		}
	case nil:
		if p.owner.Kind != kube.Deployment.Name {
			return nil
		}
		// Its strategy is not known, and the pods that wait may stay so until an old one goes.
		return []step{retireFirst(p.owner, waiting+1)}
	default:
		return nil
	}
	if waiting == 0 {
		return []step{retireFirst(p.owner, 1)}
	}
	return []step{retireFirst(p.owner, 1), retireFirst(p.owner, waiting+1)}
}

// retireFirst has a Deployment or a DaemonSet take an old pod away before it adds a new one.
func retireFirst(owner kube.Key, unavailable int) step {
	none, some := new(intstr.FromInt32(0)), new(intstr.FromInt32(int32(unavailable)))
	field := "strategy"
	if owner.Kind == kube.DaemonSet.Name {
		field = "updateStrategy"
	}
	summary := words.Say("set maxSurge: 0 and maxUnavailable: %d, so that an old pod makes way for each new one", unavailable)
	patch := object{field: object{"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": 0, "maxUnavailable": unavailable}}}
	return strategyStep(summary, patch, func(obj kube.Object) {
		switch o := obj.(type) {
		case *appsv1.Deployment:
			o.Spec.Strategy.Type = appsv1.RollingUpdateDeploymentStrategyType
			o.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: none, MaxUnavailable: some}
		case *appsv1.DaemonSet:
			o.Spec.UpdateStrategy.Type = appsv1.RollingUpdateDaemonSetStrategyType
			o.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: none, MaxUnavailable: some}
		}
	})
}

// stopAllFirst has a Deployment start no new pod until the old ones have let go of their volumes.
func stopAllFirst() step {
	patch := object{"strategy": object{"type": "Recreate", "rollingUpdate": nil}}
	return strategyStep("use the strategy Recreate, which stops every old pod first", patch, func(obj kube.Object) {
		obj.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	})
}

// surges reports whether a DaemonSet starts a node's new pod beside the old one.
func surges(set *appsv1.DaemonSet) bool {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	if rolling == nil {
		return false
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true) // absent is 0
	return surge > 0
}
