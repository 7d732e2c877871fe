package sim

// Most changes help few of the pods that wait, and a walk over all of them for each would be most of a simulation.
// So a pod that only its node bears on is parked, by what it tolerates and by its size, until a node has eased that may take it.

import (
	"cmp"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// A waiter is a pod without a node.
type waiter struct {
	key kube.Key
	// Pods queue in the order in which they or their workloads were written, and then as they were made.
	written, made uint64
	// retryOn is what its last decision said could help. A pod that has had none waits until it is edited.
	retryOn schedule.Change
	// spot is its key among the parked pods, or "" if it is among the restless.
	spot string
	size room
	// tokens are those of its namespace and name, once it is parked: it may then draw a lot in each of many rounds.
	tokens [2]kube.Token
}

// room is an amount of the two resources that most pods wait for.
type room struct{ cpu, memory int64 }

func (r room) holds(size room) bool { return size.cpu <= r.cpu && size.memory <= r.memory }

// A spot is a sort of pod, a lane within that, and the pod's turn. Pods of one sort tolerate the same and have the same priority.
// Those of a lane are also of about one size. The like replicas of a large set have a lane to themselves.
const (
	sortLength = 8
	sizeLength = sortLength + 2
	laneLength = sizeLength + 8
	// stirred is the lane of the pods whose nomination is in doubt, whatever their sort and size.
	stirred = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	// past follows every key that starts with what comes before it.
	past = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
)

// laneSeed may differ from run to run, since the order of the lanes reaches no result.
var laneSeed = maphash.MakeSeed()

func (s *Simulator) laneOf(pod *corev1.Pod, size room) string {
	var sort maphash.Hash
	sort.SetSeed(laneSeed)
	maphash.WriteComparable(&sort, [2]int32{priority.Of(pod), count(priority.MayPreempt(pod))})
	for _, t := range pod.Spec.Tolerations {
		t.TolerationSeconds = nil
		maphash.WriteComparable(&sort, t)
	}
	var replicas uint64
	if like := kube.Likeness(pod); like != nil && s.censuses.Peek(kube.Controller(pod)) != nil {
		replicas = maphash.Comparable(laneSeed, like) | 1
	}
	return ordered(sort.Sum64()|1) + string([]byte{magnitude(size.cpu, 2), magnitude(size.memory, 0)}) + ordered(replicas)
}

// magnitude is a logarithm with so many bits after the point. It never falls as n grows.
func magnitude(n int64, fraction int) byte {
	exponent := max(bits.Len64(uint64(n))-fraction-1, 0)
	return byte(int64(exponent<<fraction) + n>>exponent)
}

// turn sorts as the default queue does.
func (q queued) turn() string {
	created := int64(math.MaxInt64)
	if !q.pod.CreationTimestamp.IsZero() {
		created = q.pod.CreationTimestamp.UnixMicro()
	}
	return ordered(uint64(math.MaxInt32-int64(priority.Of(q.pod)))) + ordered(uint64(created)^1<<63) + ordered(q.written) + ordered(q.made) + path(q.key)
}

func (w waiter) restlessKey() string { return ordered(uint64(w.retryOn)) + path(w.key) }

// file stores a waiter in place of what it was.
func (s *Simulator) file(was, now waiter) {
	if was == now {
		return
	}
	s.unfile(was)
	s.unbound.set(s.own, path(now.key), now)
	if now.spot != "" {
		s.parked.set(s.own, now.spot, now)
	} else if now.retryOn != 0 {
		s.restless.set(s.own, now.restlessKey(), now)
	}
}

func (s *Simulator) unfile(w waiter) {
	if w.spot != "" {
		s.parked.drop(s.own, w.spot)
	} else if w.retryOn != 0 {
		s.restless.drop(s.own, w.restlessKey())
	}
}

// stopWaiting takes a pod out of the queue, if it is there.
func (s *Simulator) stopWaiting(pod *corev1.Pod) {
	if s.unbound.m.Len() == 0 {
		return
	}
	at := pathOf(pod)
	if w, waiting := s.unbound.get(at); waiting {
		s.unfile(w)
		s.unbound.drop(s.own, at)
	}
}

// await notes what a pod that has been tried waits for. settled says that its decision would stay the same, were no node to ease.
func (s *Simulator) await(key kube.Key, retryOn schedule.Change, settled bool) {
	was, waiting := s.unbound.get(path(key))
	if !waiting {
		return
	}
	now, pod := was, s.Pod(key.Namespace, key.Name)
	now.retryOn = retryOn
	switch {
	case !settled || was.spot == "" && retryOn&schedule.PodRemoved == 0 || !s.mayPark(pod):
		now.spot = ""
	default:
		b := s.rules.Accounting
		now.size = room{kube.Request(pod, corev1.ResourceCPU, b), kube.Request(pod, corev1.ResourceMemory, b)}
		now.tokens = [2]kube.Token{kube.TokenOf(pod.Namespace), kube.TokenOf(pod.Name)}
		now.spot = s.laneOf(pod, now.size) + queued{pod, now}.turn()
	}
	s.file(was, now)
}

// mayPark reports whether nothing can help a pod but a node that eases, or one of the changes that reach far.
func (s *Simulator) mayPark(pod *corev1.Pod) bool {
	if !s.parks || !kube.IsLocal(pod) {
		return false
	}
	if node := pod.Status.NominatedNodeName; node != "" { // it evicts no one else while it waits for its victims
		isVictim := func(other *corev1.Pod) bool {
			return priority.IsLeaving(other) && priority.Of(other) < priority.Of(pod)
		}
		if !slices.ContainsFunc(s.PodsOn(node), isVictim) {
			return false
		}
	}
	return !slices.ContainsFunc(claimsOf(pod), func(key kube.Key) bool { return !kube.IsSettledClaim(as[*corev1.PersistentVolumeClaim](s.find(key))) })
}

// stir has a parked pod tried again as soon as any node eases.
func (s *Simulator) stir(pod *corev1.Pod) {
	if was, _ := s.unbound.get(pathOf(pod)); was.spot != "" {
		now := was
		now.spot = stirred + was.spot[laneLength:]
		s.file(was, now)
	}
}

// noteEasing follows a write for the parked pods. Either object may be nil.
func (s *Simulator) noteEasing(old, obj kube.Object, change schedule.Change) {
	if s.parked.m.Len() == 0 {
		return
	}
	var node string
	eased := change&(schedule.PodRemoved|schedule.NodeAdded) != 0
	switch o := either(obj, old).(type) {
	case *corev1.Pod:
		was, now := as[*corev1.Pod](old), as[*corev1.Pod](obj)
		if node = roomOf(was); node == "" {
			return
		}
		if was.Spec.NodeName == "" && now != nil && roomOf(now) != node {
			s.stir(now)
		}
		s.work.farReaching = s.work.farReaching || eased && kube.RepelsBeyondHost(was) || now != nil && relabelled(was, now)
		if !eased {
			return
		}
	case *corev1.Node:
		node = o.Name // a pod that it no longer suits may preempt elsewhere
		s.work.farReaching = s.work.farReaching || obj == nil || old != nil && relabelled(old, obj) || len(indexed[*corev1.Pod](s, byNomination(node))) > 0
	default:
		s.work.farReaching = s.work.farReaching || change != 0 && kube.KindOf(o).TemplatePath == ""
		return
	}
	for _, nominee := range indexed[*corev1.Pod](s, byNomination(node)) {
		s.stir(nominee)
	}
	if last := len(s.work.eased) - 1; eased && (last < 0 || s.work.eased[last] != node) {
		s.work.eased = append(s.work.eased, node)
	}
}

func (s *Simulator) queuedAs(w waiter) queued { return queued{s.find(w.key).(*corev1.Pod), w} }

// restlessFor returns the pods that are not parked, and that these changes could help.
func (s *Simulator) restlessFor(happened schedule.Change) (queue []queued) {
	for key, w, ok := s.restless.from(""); ok && happened != 0; key, w, ok = s.restless.from(key[:8] + past) {
		if w.retryOn&happened != 0 {
			for _, w := range s.restless.under(key[:8]) {
				queue = append(queue, s.queuedAs(w))
			}
		}
	}
	return queue
}

// parkedFor returns the parked pods whose last decision names any of these changes.
func (s *Simulator) parkedFor(happened schedule.Change) (queue []queued) {
	if happened == 0 {
		return nil
	}
	for _, w := range s.parked.under("") {
		if w.retryOn&happened != 0 {
			queue = append(queue, s.queuedAs(w))
		}
	}
	return queue
}

func (s *Simulator) inTurn(queue []queued) []queued {
	slices.SortFunc(queue, func(a, b queued) int {
		if order := cmp.Or(s.compareOwn(a.pod, b.pod), priority.CompareQueue(a.pod, b.pod), cmp.Compare(a.written, b.written), cmp.Compare(a.made, b.made)); order != 0 {
			return order
		}
		return cmp.Compare(path(a.key), path(b.key))
	})
	return slices.Compact(queue)
}
