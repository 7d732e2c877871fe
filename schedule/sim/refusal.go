package sim

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A refusal is why a controller's last attempt to create something failed.
type refusal struct {
	task task
	err  error
	// pod is the one that a kubelet rejected.
	pod *corev1.Pod
}

// Refusals returns why workloads lack pods at present, and what quotas kept out of the input.
// One that arose here has the Index -1. Its Subject is the pods' own controller, such as a ReplicaSet, or else a pod:
// one that lacks a claim or, if it has its node, one whose volume is attached to another.
func (s *Simulator) Refusals() (all []admit.Refusal) {
	seen := map[kube.Key]bool{}
	add := func(subject kube.Object, message string) {
		if key := kube.KeyOf(subject); !seen[key] {
			seen[key] = true
			problem := admit.Problem{Index: -1, Object: key.String(), Message: words.Say("cannot create its pods: %s", message)}
			if pod, ok := subject.(*corev1.Pod); ok && s.unattached.has(pathOf(pod)) {
				problem.Message = words.Say("cannot start: %s", message)
			} else if ok {
				problem.Message = words.Say("lacks a claim: %s", message)
			}
			all = append(all, admit.Refusal{Problem: problem, Subject: subject})
		}
	}
	for _, refusals := range []*tree[refusal]{&s.unattached, &s.rejected, &s.blocked} {
		for _, r := range refusals.under("") {
			if r.err != nil && !apierrors.IsAlreadyExists(r.err) { // a name that is taken is only waited for
				add(s.find(r.task.key), r.err.Error())
			}
		}
	}
	for _, r := range s.unadmitted {
		switch stored := s.find(kube.KeyOf(r.Subject)); {
		case r.Update:
			all = append(all, r)
		case stored == nil && kube.Exported(r.Subject.(kube.Object)): // it has been deleted
		case stored == nil, kube.KindOf(stored) == kube.CronJob && len(s.dependents(stored)) == 0:
			all = append(all, r)
		case workload.Of(stored) != nil && workload.Of(stored).Failure() != "": // an exported controller that still rests
			add(stored, workload.Of(stored).Failure())
		}
	}
	return all
}

func refusalPrefix(key kube.Key) string { return key.Namespace + "/" + path(key) + "/" }

func (t task) refusalKey() string { return refusalPrefix(t.key) + t.node }

// block has t run again when quotas, classes or claims change. err is nil if it only waits.
func (s *Simulator) block(t task, err error) {
	s.blocked.set(s.own, t.refusalKey(), refusal{task: t, err: err})
}

// unblock lets the controllers whose pods were refused try again, in one namespace or in all.
func (s *Simulator) unblock(namespace string) {
	if namespace != "" {
		namespace += "/"
	}
	for _, r := range s.blocked.dropUnder(s.own, namespace) {
		if s.backsOff() {
			s.work.last = append(s.work.last, r.task)
		} else {
			s.enqueue(r.task)
		}
	}
}

func (s *Simulator) forgetRefusals(key kube.Key) {
	s.blocked.dropUnder(s.own, refusalPrefix(key))
	s.rejected.dropUnder(s.own, refusalPrefix(key))
}

// rejection returns a kubelet's reason not to run a pod that names its node and is not yet stored, or "".
func (s *Simulator) rejection(pod *corev1.Pod) (reason, message string) {
	if !s.kubeletUp(pod.Spec.NodeName) {
		return "", ""
	}
	return admit.Kubelet(s.cluster, pod)
}

// stillRejected returns an error if the kubelet that rejected a controller's last pod would reject the next.
// A real controller tries for ever; here one failed pod stands for them all. A Job counts its failures, and gives up.
func (s *Simulator) stillRejected(t task) error {
	if s.rejected.m.Len() == 0 {
		return nil
	}
	if r, ok := s.rejected.get(t.refusalKey()); ok && t.key.Kind != kube.Job.Name {
		if reason, _ := s.rejection(r.pod); reason != "" {
			return r.err
		}
	}
	return nil
}

// wakeRejected has the controllers whose pods a node rejected see if it still would.
func (s *Simulator) wakeRejected(node string) {
	for _, r := range s.rejected.under("") {
		if r.pod.Spec.NodeName == node {
			s.enqueue(r.task)
		}
	}
}
