package sim

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// Admission has expanded the input's workloads in the order of the input, while controllers run side by
// side and give their own names. So what admission made is kept as a reservation: it holds its share of
// a quota, and its room on a node that it names, until a controller makes the same thing.

// A reservation names the objects of one kind that a written object calls for, on one node if it is a DaemonSet.
type reservation struct {
	writer kube.Key
	kind   *kube.Kind
	node   string
}

// reserve returns the objects of the input that no controller is to make, and reserves the others.
func (s *Simulator) reserve(input *admit.Result) (objects []arrival) {
	inUse, limited := map[kube.Key]bool{}, len(input.Refusals) > 0
	for i, obj := range input.Objects {
		if pod, ok := obj.(*corev1.Pod); ok && !input.Origins[i].Derived {
			inUse[kube.Controller(pod)] = true
		}
		limited = limited || kube.KindOf(obj) == kube.ResourceQuota
	}
	s.call.reserved = map[reservation][]kube.Object{}
	var source arrival // what is derived follows its source
	var r reservation
	for i, obj := range input.Objects {
		a, kind := arrival{obj.(kube.Object), input.Origins[i].Exported}, kube.KindOf(obj)
		if kind == nil {
			continue // only the scheduler's rules read a user's own kinds
		}
		if !input.Origins[i].Derived {
			source, r = a, reservation{writer: kube.KeyOf(obj)}
		}
		made := kind == kube.Pod || kind == kube.PersistentVolumeClaim || kind == kube.PersistentVolume && r.writer.Kind != kube.PersistentVolumeClaim.Name ||
			kind == kube.ResourceClaim && r.writer.Kind != kube.Pod.Name || kind == kube.ReplicaSet && !inUse[kube.KeyOf(obj)]
		switch {
		case !input.Origins[i].Derived || source.exported || !made:
			objects = append(objects, a)
			if kind.TemplatePath != "" {
				r.writer = kube.KeyOf(obj) // a Job or ReplicaSet that is stored stands in for its manager
			}
		case limited:
			r.kind, r.node = kind, cmp.Or(daemonNode(a.Object), r.node) // a pod's claims follow it
			s.call.reserved[r] = append(s.call.reserved[r], a.Object)
		}
	}
	return objects
}

// settleReserved settles the first instant. What is still reserved then, such as the
// pods behind a StatefulSet's Pending one, is given up, and those who were refused try again.
func (s *Simulator) settleReserved() {
	keys := slices.SortedFunc(maps.Keys(s.call.reserved), func(a, b reservation) int {
		return cmp.Or(a.writer.Compare(b.writer), cmp.Compare(a.kind.Name, b.kind.Name), cmp.Compare(a.node, b.node))
	})
	each := func(do func(kube.Object)) {
		for _, key := range keys {
			for _, obj := range s.call.reserved[key] {
				do(obj)
			}
		}
	}
	each(func(obj kube.Object) {
		if isPinned(obj) {
			_ = s.cluster.Add(obj) // it has been validated
		}
	})
	s.runTasks()
	each(s.vacate) // the scheduler must see only pods that exist
	s.settle()
	each(func(obj kube.Object) {
		if s.recharge(obj, nil) {
			s.unblock(obj.GetNamespace())
		}
	})
	s.call.reserved = nil
}

// redeem gives up one reservation for the object that a controller is about to make.
func (s *Simulator) redeem(t task, kind *kube.Kind) {
	if len(s.call.reserved) == 0 {
		return
	}
	r := reservation{s.writer(t.key), kind, cmp.Or(t.node, daemonNode(s.find(t.key)))}
	if held := s.call.reserved[r]; len(held) > 0 {
		s.call.reserved[r] = held[1:]
		s.vacate(held[0])
		s.recharge(held[0], nil)
	}
}

// daemonNode returns the node that obj is for, if it is a DaemonSet's pod.
func daemonNode(obj kube.Object) string {
	if pod, ok := obj.(*corev1.Pod); ok && kube.Controller(pod).Kind == kube.DaemonSet.Name {
		return workload.DaemonNode(pod)
	}
	return ""
}

func isPinned(obj kube.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	return ok && pod.Spec.NodeName != ""
}

// vacate frees the room that a reserved object holds on a node.
func (s *Simulator) vacate(obj kube.Object) {
	if isPinned(obj) && s.find(kube.KeyOf(obj)) == nil {
		s.cluster.Remove(obj)
	}
}
