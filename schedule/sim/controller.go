package sim

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// A controller may replace each of its pods this often in one instant, and make
// this many more, before it counts as running away.
const (
	churnPerPod = 10
	churnBase   = 100
)

// createFor makes an object for the controller that runs as t and wants so many in all.
// If it is refused, t runs again when the reason may have gone.
func (s *Simulator) createFor(t task, obj kube.Object, admit admission, wanted int) (kube.Object, error) {
	if s.call.churn == nil {
		s.call.churn = map[task]int{}
	}
	if s.call.churn[t] > churnBase+churnPerPod*wanted {
		err := limitf("it replaces its pods for ever: each one fails or is removed the moment it is made")
		s.abort(&kube.ObjectError{Key: cmp.Or(s.writer(t.key), t.key), Err: err})
	}
	if !s.step() {
		return nil, s.call.err
	}
	s.redeem(t, kube.KindOf(obj))
	if err := s.stillRejected(t); err != nil {
		return nil, err
	}
	created, err := s.insert(obj, admit, &t)
	switch {
	case err == nil:
		s.call.churn[t]++
	case errors.Is(err, ErrLimit):
		s.abort(err)
	default:
		s.block(t, err)
	}
	return created, err
}

// reportCreation leaves the event that most controllers do, and returns err.
func (s *Simulator) reportCreation(source string, owner, pod kube.Object, err error) error {
	if err != nil {
		s.warn(source, owner, "FailedCreate", "Error creating: %v", err)
	} else {
		s.note(source, owner, "SuccessfulCreate", "Created pod: %s", pod.GetName())
	}
	return err
}

// dismiss has a controller delete one of its pods.
func (s *Simulator) dismiss(source string, owner kube.Object, pod *corev1.Pod) {
	s.deletePod(pod, nil)
	s.note(source, owner, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
}

// putStatus stores an edited object if its status has changed.
func (s *Simulator) putStatus(obj kube.Object, before, after any) {
	if !reflect.DeepEqual(before, after) {
		s.put(obj)
	}
}

func replicasOf(obj kube.Object) int32 { return max(0, ptr.Deref(*kube.Replicas(obj), 1)) }

func inactive(pod *corev1.Pod) bool { return !kube.Active(pod) }

// readiness counts ready and available pods for a controller, and tells it when to count again.
type readiness struct {
	now      time.Time
	minReady time.Duration
	next     time.Time // when the first of the ready pods becomes available
}

func (s *Simulator) readiness(minReadySeconds int32) *readiness {
	return &readiness{now: s.now, minReady: seconds(minReadySeconds)}
}

func (r *readiness) available(pod *corev1.Pod) bool {
	if !kube.Ready(pod) || r.minReady == 0 {
		return kube.Ready(pod)
	}
	from := kube.Condition(pod, corev1.PodReady).LastTransitionTime.Add(r.minReady)
	if from.After(r.now) && (r.next.IsZero() || from.Before(r.next)) {
		r.next = from
	}
	return !from.After(r.now)
}

// wakeAt sets the timer of t, or clears it for the zero time.
func (s *Simulator) wakeAt(t task, at time.Time) {
	if at.IsZero() {
		s.cancel(t)
	} else {
		s.setTimer(t, at)
	}
}
