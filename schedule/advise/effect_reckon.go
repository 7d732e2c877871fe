package advise

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/quota"
)

// mostRivals bounds the waiting pods of other workloads that are tried ahead of the patient's.
const mostRivals = 200

// A reckoning tries a plan with the scheduler alone, on a fork. It is far cheaper than the simulator.
type reckoning struct {
	*patient
	trial
	world *world
	fork  *schedule.Cluster
}

// reckon tries the steps without a clock. Its verdict is untold where the order of events could matter and the simulator can play them.
func (p *patient) reckon(w *world, steps plan) trial {
	running, waiting := p.replicas()
	r := &reckoning{patient: p, trial: trial{steps: steps}, world: w, fork: w.cluster.Fork()}
	r.Waiting = len(waiting)
	playable, rolls := p.isPlayable(steps), steps.editsPod() && len(running) > 0
	if playable && r.needsClock(running, waiting) {
		return r.trial
	}
	if rolls { // the world has them as they will be in the end
		for _, pod := range running {
			_ = r.fork.Add(pod) // it has been there
		}
	}
	overtaken := len(w.nodes)+len(w.brought) > 0 && r.admitRivals(r.fork)
	if playable && (overtaken || w.drawsDaemons) && len(p.queue()) <= mostRacing {
		return trial{}
	}
	if rolls && playable {
		if !r.hasAmpleRoom(running, waiting) {
			return trial{}
		}
		r.verdict = sound
		return r.trial
	}
	if rolls && !r.replaceInTurn(running) {
		return r.trial
	}
	r.placeAll(waiting)
	switch {
	case r.verdict != untold:
	case playable && len(r.Evicted) > 0 && len(waiting) > 1 && len(waiting) <= mostRacing:
		return trial{}
	case r.Placed > 0:
		r.verdict = sound
	case overtaken:
		r.verdict = outrun
	default:
		r.verdict = futile
	}
	return r.trial
}

// mostRacing is the most waiting pods whose race, for new room or for victims, is left to the simulator. More go in the queue's order.
const mostRacing = 100

// needsClock reports whether more than the scheduler decides which replicas come to run.
func (r *reckoning) needsClock(running, waiting []*corev1.Pod) bool {
	if (r.steps.editsPod() || len(r.world.brought) > 0) && len(r.quotas()) > 0 {
		return true
	}
	pods := len(running) + len(waiting)
	switch holder := r.holder.(type) {
	case *appsv1.StatefulSet: // its pods wait for one another, and have claims of their own
		return pods > 1 || wanted(holder, nil) > 1
	case *appsv1.Deployment, *appsv1.ReplicaSet, *corev1.ReplicationController:
		isOld := func(pod *corev1.Pod) bool { return family(pod) != family(r.pod) } // a rollout goes on once the pod runs
		if wanted(holder, nil) != pods || slices.ContainsFunc(running, isOld) {
			return true
		}
	}
	sharesVolume := slices.ContainsFunc(r.world.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	sharesDevice := slices.ContainsFunc(r.world.pod.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.ResourceClaimName != nil })
	return pods > 1 && (sharesVolume || sharesDevice || r.steps.has(ChangeStrategy))
}

func (p *patient) quotas() (all []*corev1.ResourceQuota) {
	for _, q := range list[*corev1.ResourceQuota](p.input()) {
		if kube.KeyOf(q).Namespace == p.owner.Namespace {
			all = append(all, q)
		}
	}
	return all
}

// admitRivals places the waiting pods of other workloads that come first, and reports whether there was room for any.
// A pod that is made anew is behind them all.
func (r *reckoning) admitRivals(cluster *schedule.Cluster) (some bool) {
	refused, tried := map[kube.Key]bool{}, 0
	for _, pod := range r.queue() {
		if !r.steps.editsPod() && (r.isSibling(pod) || priority.Of(pod) < priority.Of(r.pod)) || tried == mostRivals {
			break
		}
		if refused[family(pod)] || r.isSibling(pod) || cluster.Pod(pod.Namespace, pod.Name) == nil {
			continue
		}
		tried++
		d, err := r.scheduler.Schedule(cluster, pod)
		placed := err == nil && d.Placed() && cluster.Commit(d) == nil
		some, refused[family(pod)] = some || placed, !placed && !isDaemon(pod)
	}
	return some
}

// successor returns the pod that takes a replica's place after the steps, or nil if admission refuses it.
func (r *reckoning) successor(replica *corev1.Pod) *corev1.Pod {
	switch {
	case replica == r.pod:
		return r.world.pod
	case !r.steps.editsPod():
		return replica
	case family(replica).Alike():
		twin := kube.Unbound(r.world.pod)
		twin.Name, twin.UID = replica.Name, replica.UID
		return twin
	}
	var own world
	sibling := r.newPatient(kube.Unbound(replica))
	if !sibling.editPod(&own, r.steps) {
		if sibling.expanded || sibling.holder != nil {
			return nil
		}
		return sibling.pod // an operator's pods need not all have the rule
	}
	return own.pod
}

// place schedules a replica's successor, and reports whether it gets a node.
func (r *reckoning) place(replica, pod *corev1.Pod) bool {
	if pod == nil {
		return false
	}
	d, err := r.scheduler.Schedule(r.fork, pod)
	if err != nil || !d.Placed() || r.fork.Commit(d) != nil {
		return false
	}
	r.Evicted = append(r.Evicted, d.Victims...)
	r.seatOn(replica, d.Node)
	return true
}

// beside returns a pod under another name, so that it can stand next to the one that it replaces.
func beside(pod *corev1.Pod) *corev1.Pod {
	if pod == nil {
		return nil
	}
	twin := *pod
	twin.Name, twin.UID = pod.Name+"-next", kube.UID(string(pod.UID)+" next")
	twin.Status.ResourceClaimStatuses = nil // it gets claims of its own
	return &twin
}

func (r *reckoning) placeAll(waiting []*corev1.Pod) {
	for _, replica := range waiting {
		pod := r.successor(replica)
		if pod != nil && pod != replica && quota.Check(r.quotas(), replica, pod, r.accounting()) != nil {
			r.verdict = harmful
		} else if r.place(replica, pod) {
			r.Placed++
		} else if family(replica).Alike() {
			return
		}
	}
}

func (a *Advisor) accounting() kube.Accounting {
	return kube.BehaviourOf(a.version().Minor(), a.version().Patch()).Accounting
}

// hasAmpleRoom reports whether the rollout ends well in any order: every new pod of a Deployment fits beside all
// the old ones, or that of a DaemonSet on its own node, no pod's place depends on another's, and no rival takes what comes free.
func (r *reckoning) hasAmpleRoom(running, waiting []*corev1.Pod) bool {
	set, isSet := r.holder.(*appsv1.DaemonSet)
	_, isDeployment := r.holder.(*appsv1.Deployment)
	if !isDeployment && (!isSet || surges(set) || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || len(r.world.nodes) > 0) {
		return false
	}
	rules, podErr := affinity.ForPods(r.world.pod)
	spread, spreadErr := affinity.ForSpread(r.world.pod)
	if podErr != nil || spreadErr != nil || len(rules.Affinity)+len(spread.Hard) > 0 || isSet && len(rules.AntiAffinity) > 0 {
		return false
	}
	emptied := r.fork.Fork()
	for _, pod := range running {
		emptied.Remove(pod)
	}
	if r.admitRivals(emptied) {
		return false
	}
	if isSet {
		r.fork = emptied
	}
	for _, replica := range slices.Concat(waiting, running) {
		if !r.place(replica, beside(r.successor(replica))) || len(r.Evicted) > 0 {
			return false
		}
	}
	r.Placed, r.Restarted = len(waiting), len(running)
	return true
}

// replaceInTurn plays the rollout of a controller that the input lacks: one pod at a time, and for a
// Deployment the new one first. It reports whether every replica runs again, and else gives the verdict.
func (r *reckoning) replaceInTurn(running []*corev1.Pod) bool {
	surges := r.owner.Kind == kube.Deployment.Name && !r.steps.has(ChangeStrategy)
	for _, replica := range running {
		if !surges {
			r.fork.Remove(replica)
		}
		if !r.place(replica, beside(r.successor(replica))) {
			if r.verdict = harmful; surges {
				r.verdict = stalled
			}
			return false
		}
		r.fork.Remove(replica)
	}
	r.Restarted = len(running)
	return true
}
