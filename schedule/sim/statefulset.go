package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A statefulPass is one pass of the StatefulSet controller.
type statefulPass struct {
	*Simulator
	set             *appsv1.StatefulSet
	members         map[int]*corev1.Pod // by ordinal
	first, end      int
	partition       int // a rollout leaves the ordinals below it alone
	current, update string
	inOrder         bool // each pod waits for those before it
	readiness       *readiness
}

func (s *Simulator) syncStatefulSet(set *appsv1.StatefulSet) {
	p := &statefulPass{
		Simulator: s, set: set, members: map[int]*corev1.Pod{}, update: s.currentRevision(set),
		inOrder: workload.Of(set).Ordered(), partition: workload.Partition(set), readiness: s.readiness(set.Spec.MinReadySeconds),
	}
	p.current = cmp.Or(set.Status.CurrentRevision, p.update)
	p.first, p.end = workload.Ordinals(set)
	for _, pod := range controlled[*corev1.Pod](s, set) {
		if n, ok := workload.Ordinal(set, pod); ok {
			p.members[n] = pod
		}
	}
	if p.fill() && p.shrink() && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		p.roll()
	}
	p.report()
}

func (p *statefulPass) healthy(pod *corev1.Pod) bool {
	return pod != nil && kube.Active(pod) && p.readiness.available(pod)
}

// fill creates the missing pods, and reports whether the pass may go on. A pod that
// is still Terminating keeps its name, so it is not replaced, even on a lost node.
func (p *statefulPass) fill() bool {
	for n := p.first; n < p.end; n++ {
		switch pod := p.members[n]; {
		case pod == nil:
			if !p.createMember(n) {
				return false
			}
		case kube.Finished(pod) && pod.DeletionTimestamp == nil:
			if pod.Status.Phase == corev1.PodFailed {
				p.warn(statefulSetController, p.set, "RecreatingFailedPod", "StatefulSet %s/%s is recreating failed Pod %s", p.set.Namespace, p.set.Name, pod.Name)
			}
			p.deleteMember(n)
		case pod.Spec.NodeName == "":
			p.createClaims(n) // someone may have deleted them
		}
		if p.inOrder && !p.healthy(p.members[n]) {
			return false
		}
	}
	return true
}

// shrink deletes the pods beyond the wanted range, highest first, and reports whether the pass may go on.
func (p *statefulPass) shrink() bool {
	for _, n := range slices.Backward(slices.Sorted(maps.Keys(p.members))) {
		if n >= p.first && n < p.end {
			continue
		}
		if p.members[n].DeletionTimestamp == nil {
			p.deleteMember(n)
			if policy := p.set.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
				p.deleteClaims(n)
			}
		}
		if p.inOrder {
			return false
		}
	}
	return true
}

// roll replaces outdated pods, highest first: one at a time, or as many as may be unavailable.
func (p *statefulPass) roll() {
	if rolling := p.set.Spec.UpdateStrategy.RollingUpdate; p.rules.StatefulMaxUnavailable && rolling != nil && rolling.MaxUnavailable != nil {
		p.rollWithin(max(1, scaled(rolling.MaxUnavailable, replicasOf(p.set), false)))
		return
	}
	for n := p.end - 1; n >= p.partition; n-- {
		pod := p.members[n]
		if pod != nil && pod.DeletionTimestamp == nil && revisionLabel(pod) != p.update {
			p.deleteMember(n)
		}
		if !p.healthy(p.members[n]) {
			return
		}
	}
}

func (p *statefulPass) rollWithin(spare int32) {
	for n := p.first; n < p.end; n++ {
		spare -= count(!p.healthy(p.members[n]))
	}
	for n := p.end - 1; n >= p.partition; n-- {
		// To replace a pod that is unavailable anyway costs nothing.
		if pod := p.members[n]; pod != nil && pod.DeletionTimestamp == nil && revisionLabel(pod) != p.update && (spare > 0 || !p.healthy(pod)) {
			spare -= count(p.healthy(pod))
			p.deleteMember(n)
		}
	}
}

// keepsCurrent reports whether the pod with this ordinal is made from the current revision, not the update.
// A strategy that names RollingUpdate and no more gets no partition, and goes by how many pods are still current.
func (p *statefulPass) keepsCurrent(n int) bool {
	if s := p.set.Spec.UpdateStrategy; s.Type == appsv1.RollingUpdateStatefulSetStrategyType && s.RollingUpdate == nil {
		return n < p.first+int(p.set.Status.CurrentReplicas)
	}
	return n < p.partition
}

func (p *statefulPass) createMember(n int) bool {
	set, name := p.set, p.update
	if p.keepsCurrent(n) {
		if template, ok := templateOf(get[*appsv1.ControllerRevision](p.Simulator, kube.ControllerRevision, set.Namespace, p.current)); ok {
			set, name = edit(set), p.current
			set.Spec.Template = *template
		}
	}
	if !p.createClaims(n) {
		return false
	}
	pod := workload.Of(set).Pod(workload.StatefulSlot(set, n))
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = name
	created, err := p.createFor(on(reconcile, set), pod, p.admitter.Create, p.end-p.first)
	if err != nil {
		p.warn(statefulSetController, set, reasonFailedCreate, "create Pod %s in StatefulSet %s failed error: %v", pod.Name, set.Name, err)
		return false
	}
	p.members[n] = created.(*corev1.Pod)
	p.note(statefulSetController, set, "SuccessfulCreate", "create Pod %s in StatefulSet %s successful", pod.Name, set.Name)
	return true
}

func (p *statefulPass) deleteMember(n int) {
	name := p.members[n].Name
	p.deletePod(p.members[n], nil)
	if p.members[n] = p.Pod(p.set.Namespace, name); p.members[n] == nil {
		delete(p.members, n)
	}
	p.note(statefulSetController, p.set, "SuccessfulDelete", "delete Pod %s in StatefulSet %s successful", name, p.set.Name)
}

func (p *statefulPass) claims(n int) []*corev1.PersistentVolumeClaim {
	return workload.Of(p.set).Claims(workload.StatefulSlot(p.set, n).Name)
}

// createClaims reports whether the pod with this ordinal has its claims.
func (p *statefulPass) createClaims(n int) bool {
	self := on(reconcile, p.set)
	for _, claim := range p.claims(n) {
		if was := p.find(kube.KeyOf(claim)); was != nil && was.GetDeletionTimestamp() != nil {
			p.block(self, nil)
			return false
		} else if was != nil {
			continue
		}
		if policy := p.set.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			claim.OwnerReferences = workload.ControlledBy(p.set)
		}
		what := fmt.Sprintf("Pod %s in StatefulSet %s", workload.StatefulSlot(p.set, n).Name, p.set.Name)
		if _, err := p.createFor(self, claim, p.admitter.Create, (p.end-p.first)*len(p.set.Spec.VolumeClaimTemplates)); err != nil {
			p.warn(statefulSetController, p.set, reasonFailedCreate, "create Claim %s for %s failed error: %v", claim.Name, what, err)
			return false
		}
		p.note(statefulSetController, p.set, "SuccessfulCreate", "create Claim %s %s success", claim.Name, what)
	}
	return true
}

func (p *statefulPass) deleteClaims(n int) {
	for _, claim := range p.claims(n) {
		if stored := p.find(kube.KeyOf(claim)); stored != nil {
			p.delete(stored, nil)
		}
	}
}

func (p *statefulPass) report() {
	next := edit(p.set)
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: next.Generation, CurrentRevision: p.current, UpdateRevision: p.update,
		CollisionCount: cmp.Or(next.Status.CollisionCount, new(int32(0))),
	}
	inUse := map[string]bool{p.current: true}
	for _, pod := range p.members {
		inUse[revisionLabel(pod)] = true
		status.Replicas++
		status.ReadyReplicas += count(kube.Ready(pod))
		status.AvailableReplicas += count(p.readiness.available(pod))
		status.CurrentReplicas += count(pod.DeletionTimestamp == nil && revisionLabel(pod) == p.current)
		status.UpdatedReplicas += count(pod.DeletionTimestamp == nil && revisionLabel(pod) == p.update)
	}
	// Under OnDelete no rollout ever ends, so in older versions the current revision stays the first.
	rolls := next.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType || p.rules.OnDeleteRevisionAdvances
	if want := replicasOf(next); rolls && status.UpdatedReplicas == want && status.ReadyReplicas == want && status.Replicas == want {
		status.CurrentRevision, status.CurrentReplicas = p.update, want
		delete(inUse, p.current)
	}
	p.trimRevisions(next, next.Spec.RevisionHistoryLimit, slices.Collect(maps.Keys(inUse))...)
	next.Status = status
	p.wakeAt(on(reconcile, next), p.readiness.next)
	p.putStatus(next, &p.set.Status, &next.Status)
}
