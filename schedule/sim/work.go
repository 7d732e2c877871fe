package sim

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// An action is something that a controller or a kubelet does to one object.
type action byte

const (
	reconcile      action = iota // the object's own controller makes a pass
	reconcileNode                // a DaemonSet's controller looks at one node
	adopt                        // give the object the controller that selects it
	collectGarbage               // delete the object if its owners are gone
	finalize                     // remove a deleted object if nothing holds it
	attach                       // a volume that a pod waits for may have come free
	checkTaints                  // start or stop a pod's NoExecute timer
	taintEvict                   // that timer has run out
	stopPod                      // a deleted pod's grace period is over
	exitPod                      // a pod's command is done
	expirePod                    // a pod's activeDeadlineSeconds are over
	dropStray                    // a pod's node does not exist
	endBackoff                   // a Job may replace its failed pod
	noticeSilence                // a node has missed its heartbeats
	giveTurn                     // a drain may go on under a budget
	endPressure                  // a node has had enough memory for a while
	joinNode                     // a pool's new node is due: the autoscaler sees to it
)

// A task is an action on an object. It reads the object only when it runs.
type task struct {
	action action
	key    kube.Key
	node   string // for reconcileNode
}

func on(a action, obj kube.Object) task { return task{action: a, key: kube.KeyOf(obj)} }

// work is what remains to be done at the present instant.
type work struct {
	tasks    []task
	done     int // so many of them
	queued   map[task]bool
	actions  uint32          // a bit for each that has been queued
	last     []task          // to be queued once the others are done
	arrived  []kube.Key      // pods for the scheduler to try
	budgets  []kube.Key      // whose pods have changed: counted once, when the instant has settled or the count is needed
	happened schedule.Change // since the scheduler last looked at the pods that it has tried
	// Since then too: the nodes that may take a pod which they refused, and whether a change may bear on any other.
	eased       []string
	farReaching bool
}

// emptied returns no work. It keeps the room of a few tasks for the next call.
func (w *work) emptied() work {
	const few = 256
	if cap(w.tasks) > few {
		return work{}
	}
	return work{tasks: w.tasks[:0], queued: w.queued}
}

// enqueue adds t unless it is already waiting, so a burst of changes costs one pass.
func (s *Simulator) enqueue(t task) {
	if s.work.queued[t] {
		return
	}
	if s.work.queued == nil {
		s.work.queued = map[task]bool{}
	}
	s.work.queued[t], s.work.actions = true, s.work.actions|1<<t.action
	s.work.tasks = append(s.work.tasks, t)
}

// settle does all that is due now. Controllers go before the scheduler, so that
// pods made at one instant compete by priority.
func (s *Simulator) settle() {
	for s.runTasks(); s.call.err == nil; s.runTasks() {
		if !s.runScheduler() && !s.autoscale() {
			s.countBudgets()
			s.work = s.work.emptied()
			return
		}
	}
}

func (s *Simulator) runTasks() {
	freed := false
	for len(s.work.tasks)+len(s.work.last) > s.work.done && s.step() {
		if s.work.done > len(s.work.tasks)/2 {
			s.work.tasks, s.work.done = slices.Delete(s.work.tasks, 0, s.work.done), 0
		}
		if len(s.work.tasks) == 0 {
			for _, t := range s.work.last {
				s.enqueue(t)
			}
			s.work.last = nil
			continue
		}
		t := s.work.tasks[s.work.done]
		if s.work.done++; !s.work.queued[t] {
			continue // withdrawn
		}
		// With bad luck a waiting pod takes the room of one that has stopped, before its controller replaces it.
		if freed && t.action != stopPod && t.action != finalize && s.unlucky() {
			s.runScheduler()
		}
		freed = t.action == stopPod || freed && t.action == finalize
		delete(s.work.queued, t)
		if obj := s.find(t.key); obj != nil {
			s.run(t, obj)
		}
	}
}

func (s *Simulator) run(t task, obj kube.Object) {
	switch t.action {
	case reconcile, endBackoff:
		s.reconcile(obj)
	case reconcileNode:
		s.syncDaemonNode(obj.(*appsv1.DaemonSet), t.node)
	case adopt:
		s.adopt(obj)
	case collectGarbage:
		s.collectGarbage(obj)
	case finalize:
		s.finalize(obj)
	case attach:
		s.retryAttach(obj.(*corev1.Pod))
	case checkTaints:
		s.checkTaints(obj.(*corev1.Pod))
	case taintEvict:
		s.taintEvict(obj.(*corev1.Pod))
	case stopPod:
		s.stopPod(obj.(*corev1.Pod))
	case exitPod:
		s.exitPod(obj.(*corev1.Pod), 0)
	case expirePod:
		s.expirePod(obj.(*corev1.Pod))
	case dropStray:
		s.dropStray(obj.(*corev1.Pod))
	case noticeSilence:
		s.noticeSilence(obj.(*corev1.Node))
	case giveTurn:
		s.hasTurn.Set(s.own, t.key, true)
	case endPressure:
		s.endPressure(obj.(*corev1.Node))
	}
}

func (s *Simulator) reconcile(obj kube.Object) {
	if obj.GetDeletionTimestamp() != nil && kube.KindOf(obj) != kube.PersistentVolume {
		return
	}
	switch o := obj.(type) {
	case *appsv1.Deployment:
		s.syncDeployment(o)
	case *appsv1.ReplicaSet:
		s.syncReplicaSet(o)
	case *corev1.ReplicationController:
		s.syncReplicationController(o)
	case *appsv1.StatefulSet:
		s.syncStatefulSet(o)
	case *appsv1.DaemonSet:
		s.syncDaemonSet(o)
	case *batchv1.Job:
		s.syncJob(o)
	case *corev1.PersistentVolumeClaim:
		s.syncClaim(o)
	case *corev1.PersistentVolume:
		s.syncVolume(o)
	case *corev1.Pod:
		s.createEphemeralClaims(o)
		s.createDeviceClaims(o)
	default:
		if kube.Replicas(o) != nil { // a kind without a controller of its own is a plain set of replicas
			s.replicate(kube.KindOf(o).Singular()+"-controller", o, 0)
		}
	}
}
