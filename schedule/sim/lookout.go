package sim

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/taints"
)

// A lookout finds, for one round of the scheduler, the parked pods that a node which has eased may take.
// It errs towards finding too many: only their attempts decide.
type lookout struct {
	*Simulator
	eased map[string]bool
	// seen counts the nodes that it has taken over from those that eased during the round.
	seen int
	// stale is set if its rooms are known to be too large.
	stale, surveyed bool

	rooms map[string]room // by sort
	lanes []lane
}

// A lane has a place in one lane of the parked pods, before which none is left to find.
type lane struct {
	room room
	at   string
}

var (
	noRoom  = room{-1, -1}
	anyRoom = room{math.MaxInt64, math.MaxInt64}
)

// lookOut takes over the nodes that have eased since the last round began.
func (s *Simulator) lookOut() *lookout {
	l := &lookout{Simulator: s}
	l.catchUp()
	l.seen, s.work.eased = 0, nil
	return l
}

func (l *lookout) catchUp() {
	for _, node := range l.work.eased[l.seen:] {
		if l.eased == nil {
			l.eased = map[string]bool{}
		}
		l.eased[node], l.surveyed = true, false
	}
	l.seen = len(l.work.eased)
}

// survey finds the lanes that are worth a look, and reports whether there are any.
func (l *lookout) survey() bool {
	if l.catchUp(); l.surveyed || len(l.eased) == 0 {
		return len(l.lanes) > 0
	}
	l.surveyed, l.stale, l.rooms, l.lanes = true, false, map[string]room{stirred[:sortLength]: anyRoom}, l.lanes[:0]
	for key, w, ok := l.parked.from(""); ok; key, w, ok = l.parked.from(key + past) {
		most, known := l.rooms[key[:sortLength]]
		if !known {
			most = l.roomFor(l.queuedAs(w).pod)
			l.rooms[key[:sortLength]] = most
		}
		if most == noRoom || key[sortLength] > magnitude(most.cpu, 2) {
			key = key[:sortLength]
		} else if key = key[:laneLength]; key[sortLength+1] <= magnitude(most.memory, 0) {
			l.lanes = append(l.lanes, lane{most, key})
		}
	}
	return len(l.lanes) > 0
}

// roomFor returns the most that the nodes which have eased could give a pod of this one's sort.
func (l *lookout) roomFor(pod *corev1.Pod) room {
	most, cordon := noRoom, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	for name := range l.eased {
		node, ok := l.cluster.Node(name)
		if !ok || !taints.Allow(pod.Spec.Tolerations, node.Object().Spec.Taints) ||
			node.Object().Spec.Unschedulable && !taints.Tolerates(pod.Spec.Tolerations, cordon) {
			continue
		}
		free := room{node.Allocatable(corev1.ResourceCPU), node.Allocatable(corev1.ResourceMemory)}
		if pods := node.Pods(); len(pods) == 0 || !priority.MayPreempt(pod) || priority.Of(pods[len(pods)-1]) >= priority.Of(pod) {
			free = room{free.cpu - node.Requested(corev1.ResourceCPU), free.memory - node.Requested(corev1.ResourceMemory)}
		}
		for _, nominee := range indexed[*corev1.Pod](l.Simulator, byNomination(name)) {
			if priority.Of(nominee) > priority.Of(pod) && kube.Active(nominee) && len(nominee.Spec.SchedulingGates) == 0 {
				free.cpu -= kube.Request(nominee, corev1.ResourceCPU, l.rules.Accounting)
				free.memory -= kube.Request(nominee, corev1.ResourceMemory, l.rules.Accounting)
			}
		}
		most = room{max(most.cpu, free.cpu, 0), max(most.memory, free.memory, 0)}
	}
	return most
}

// note is told of each attempt. Rooms only shrink, so they are measured again only once a pod has found none.
func (l *lookout) note(changed bool) {
	l.surveyed = l.surveyed && (changed || !l.stale)
	l.stale = l.stale || changed
}

// giveUp drops a pod's lane, if all its pods are just like that one.
func (l *lookout) giveUp(pod kube.Key) {
	if w, _ := l.unbound.get(path(pod)); w.spot != "" && w.spot[sizeLength:laneLength] != stirred[sizeLength:] {
		l.lanes = slices.DeleteFunc(l.lanes, func(lane lane) bool { return lane.at[:laneLength] == w.spot[:laneLength] })
	}
}

// hopes reports whether a parked pod may get a node.
func (l *lookout) hopes(w waiter) bool {
	if !l.survey() {
		return false
	}
	most, known := l.rooms[w.spot[:sortLength]]
	return !known || most.holds(w.size)
}

// next returns the first parked pod after a turn that may get a node, and its turn.
func (l *lookout) next(after string) (first waiter, turn string) {
	if !l.survey() {
		return first, ""
	}
	lanes := l.lanes[:0]
	for _, lane := range l.lanes {
		if at := lane.at[laneLength:]; turn != "" && at > turn {
			lanes = append(lanes, lane)
			continue
		}
		prefix := lane.at[:laneLength]
		for key, w := range l.parked.underFrom(prefix, max(lane.at, prefix+after+"\x00")) {
			if lane.room.holds(w.size) {
				if lane.at = key; turn == "" || key[laneLength:] < turn {
					first, turn = w, key[laneLength:]
				}
				lanes = append(lanes, lane)
				break
			}
		}
	}
	l.lanes = lanes
	return first, turn
}

// all returns every parked pod that may get a node.
func (l *lookout) all() (queue []queued) {
	l.survey()
	for _, lane := range l.lanes {
		for _, w := range l.parked.under(lane.at[:laneLength]) {
			if lane.room.holds(w.size) {
				queue = append(queue, l.queuedAs(w))
			}
		}
	}
	return queue
}
