package sim

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const templateGenerationLabel = "pod-template-generation"

// A tally counts a DaemonSet's nodes by their state. One is kept for each node and
// one for the sum, so that a change to one node costs the same however many there are.
type tally struct {
	desired, scheduled, misscheduled, updated, ready, available int32
	outdated                                                    int32 // wanted nodes with an old pod that is not yet deleted
	surging                                                     int32 // those of them that have a new pod too
	serving                                                     int32 // wanted nodes with an available pod that is not being deleted
}

func (t tally) plus(u tally, sign int32) tally {
	return tally{
		t.desired + sign*u.desired, t.scheduled + sign*u.scheduled, t.misscheduled + sign*u.misscheduled,
		t.updated + sign*u.updated, t.ready + sign*u.ready, t.available + sign*u.available,
		t.outdated + sign*u.outdated, t.surging + sign*u.surging, t.serving + sign*u.serving,
	}
}

// The nodes that a rollout has yet to see to are filed again, by whether they serve.
const dueDown, dueServing = "down/", "serving/"

// due returns which of those a node is, or "".
func (t tally) due() string {
	switch {
	case t.outdated == 0 || t.surging > 0:
		return ""
	case t.serving == 0:
		return dueDown
	}
	return dueServing
}

// A daemon is a DaemonSet prepared for one generation.
type daemon struct {
	*workload.Daemon
	set  *appsv1.DaemonSet
	hash string
}

func (s *Simulator) daemonOf(set *appsv1.DaemonSet) *daemon {
	d, ok := s.daemons.Get(kube.KeyOf(set))
	if !ok || d.set.Generation != set.Generation {
		d = &daemon{workload.NewDaemon(set), set, hashOf(s.currentRevision(set))}
		s.daemons.Set(s.own, kube.KeyOf(set), d)
	}
	return d
}

// countTemplateGeneration keeps the annotation that the API server does. old may be nil.
func countTemplateGeneration(old, set *appsv1.DaemonSet) {
	generation := 1
	if old != nil {
		generation, _ = strconv.Atoi(old.Annotations[appsv1.DeprecatedTemplateGeneration]) // absent is 0
		generation += int(count(!kube.SameTemplate(&old.Spec.Template, &set.Spec.Template)))
	}
	if generation > 0 {
		set.Annotations = with(set.Annotations, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(generation))
	}
}

func (s *Simulator) daemonSetChanged(set *appsv1.DaemonSet) {
	for _, node := range s.nodes() {
		s.enqueue(task{reconcileNode, kube.KeyOf(set), node.GetName()})
	}
	s.enqueue(on(reconcile, set))
}

func (s *Simulator) wakeDaemons(node string) {
	for _, set := range list[kube.Object](s, kube.DaemonSet, "") {
		s.enqueue(task{reconcileNode, kube.KeyOf(set), node})
	}
}

// daemonPodsOn returns the daemon's pods for a node, oldest first.
func (s *Simulator) daemonPodsOn(d *daemon, node string) []*corev1.Pod {
	pods := slices.DeleteFunc(indexed[*corev1.Pod](s, byDaemonNode(kube.KeyOf(d.set), node)), func(pod *corev1.Pod) bool {
		return !controls(d.set, pod)
	})
	slices.SortStableFunc(pods, byAge)
	return pods
}

// syncDaemonNode gives one node the pod that it should have, and no other.
func (s *Simulator) syncDaemonNode(set *appsv1.DaemonSet, name string) {
	if set.DeletionTimestamp != nil {
		return
	}
	d, node := s.daemonOf(set), s.Node(name)
	pods := s.daemonPodsOn(d, name)
	var start, keep bool
	if node != nil {
		start, keep = d.Wants(node)
	}
	if start && len(pods) == 0 {
		s.createDaemonPod(d, name)
	} else if !start {
		s.blocked.drop(s.own, task{reconcileNode, kube.KeyOf(set), name}.refusalKey())
	}
	var old, updated *corev1.Pod
	for _, pod := range pods {
		isUpdated := revisionLabel(pod) == d.hash
		switch {
		case pod.DeletionTimestamp != nil || node == nil && pod.Spec.NodeName != "":
		case kube.Finished(pod):
			s.warn(daemonSetController, set, "FailedDaemonPod", "Found failed *daemon pod %s/%s on node %s, will try to kill it", pod.Namespace, pod.Name, name)
			s.dismiss(daemonSetController, set, pod)
		case keep && isUpdated && updated == nil:
			updated = pod
		case keep && !isUpdated && old == nil && (start || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType):
			// A rollout also takes the old pod of a node that gets no new one.
			old = pod
		default:
			s.dismiss(daemonSetController, set, pod)
		}
	}
	if old != nil && updated != nil && s.readiness(set.Spec.MinReadySeconds).available(updated) {
		s.dismiss(daemonSetController, set, old)
	}
	if s.tallyNode(d, name, start) {
		s.enqueue(on(reconcile, set))
	}
}

func (s *Simulator) createDaemonPod(d *daemon, node string) {
	pod := d.Pod(node)
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = d.hash
	if generation := d.set.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		pod.Labels[templateGenerationLabel] = generation
	}
	created, err := s.createFor(task{reconcileNode, kube.KeyOf(d.set), node}, pod, s.admitter.Create, 1)
	_ = s.reportCreation(daemonSetController, d.set, created, err) // createFor has arranged the retry
}

// tallyNode counts one node anew, and reports whether that changed the sum.
func (s *Simulator) tallyNode(d *daemon, node string, wanted bool) bool {
	pods, r := s.daemonPodsOn(d, node), s.readiness(d.set.Spec.MinReadySeconds)
	var t tally
	if wanted {
		t.desired = 1
	}
	switch {
	case len(pods) == 0 || s.Node(node) == nil:
	case !wanted:
		t.misscheduled = 1
	default:
		t.scheduled, t.updated = 1, count(revisionLabel(pods[0]) == d.hash)
		t.ready, t.available = count(kube.Ready(pods[0])), count(r.available(pods[0]))
		var fresh int32
		for _, pod := range slices.DeleteFunc(pods, inactive) {
			t.outdated |= count(revisionLabel(pod) != d.hash)
			fresh |= count(revisionLabel(pod) == d.hash)
			t.serving |= count(r.available(pod))
		}
		t.surging = t.outdated & fresh
	}
	s.wakeAt(task{reconcileNode, kube.KeyOf(d.set), node}, r.next)

	sumKey := pathOf(d.set) + "/"
	nodeKey := sumKey + "node/" + node
	was, _ := s.tallies.get(nodeKey)
	if t == was {
		return false
	}
	sum, _ := s.tallies.get(sumKey)
	s.tallies.set(s.own, sumKey, sum.plus(t, 1).plus(was, -1))
	if t == (tally{}) {
		s.tallies.drop(s.own, nodeKey)
	} else {
		s.tallies.set(s.own, nodeKey, t)
	}
	if due := was.due(); due != "" {
		s.tallies.drop(s.own, sumKey+due+node)
	}
	if due := t.due(); due != "" {
		s.tallies.set(s.own, sumKey+due+node, t)
	}
	return true
}

// syncDaemonSet moves a rolling update on, and reports the sum of the nodes.
func (s *Simulator) syncDaemonSet(set *appsv1.DaemonSet) {
	d := s.daemonOf(set)
	sum, _ := s.tallies.get(pathOf(set) + "/")
	if sum.outdated > 0 && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		s.rollDaemon(d, sum)
	}
	next := edit(set)
	next.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: set.Generation, CollisionCount: set.Status.CollisionCount,
		DesiredNumberScheduled: sum.desired, CurrentNumberScheduled: sum.scheduled, NumberMisscheduled: sum.misscheduled,
		UpdatedNumberScheduled: sum.updated, NumberReady: sum.ready,
		NumberAvailable: sum.available, NumberUnavailable: sum.desired - sum.available,
	}
	if sum.updated == sum.scheduled && set.Status.UpdatedNumberScheduled != sum.updated {
		s.trimRevisions(set, set.Spec.RevisionHistoryLimit)
	}
	s.putStatus(next, &set.Status, &next.Status)
}

// rollDaemon replaces outdated pods: those that are down at once, the others within the bounds.
func (s *Simulator) rollDaemon(d *daemon, sum tally) {
	var surge, unavailable int32
	if rolling := d.set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		surge, unavailable = scaled(rolling.MaxSurge, sum.desired, true), scaled(rolling.MaxUnavailable, sum.desired, true)
	}
	allowance := max(1, unavailable) - (sum.desired - sum.serving)
	if surge > 0 {
		allowance = surge - sum.surging
	}
	var nodes []string
	for _, due := range []string{dueDown, dueServing} {
		prefix := pathOf(d.set) + "/" + due
		for key, t := range s.tallies.under(prefix) {
			if t.serving > 0 && allowance <= 0 {
				break
			}
			allowance, nodes = allowance-t.serving, append(nodes, key[len(prefix):])
		}
	}
	slices.Sort(nodes)
	for _, node := range nodes {
		if surge > 0 {
			s.createDaemonPod(d, node)
		} else {
			for _, pod := range slices.DeleteFunc(s.daemonPodsOn(d, node), inactive) {
				s.dismiss(daemonSetController, d.set, pod)
			}
		}
		s.tallyNode(d, node, true) // at once, or the next pass would spend the allowance again
	}
	if len(nodes) > 0 && surge == 0 {
		s.enqueue(on(reconcile, d.set))
	}
}
