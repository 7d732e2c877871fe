package sim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

// RunForAnnotation holds the duration, such as "90s", after which a pod whose
// restartPolicy is not Always succeeds. Without it the pod ends with the
// "sleep N" in its first container's command, and else runs for ever.
const RunForAnnotation = "podfit/run-for"

const exitKilled = 137

// FinishPod has the containers of a running pod exit with the given code. Its
// restartPolicy decides whether they restart or the pod has Succeeded or Failed.
func (s *Simulator) FinishPod(namespace, name string, exitCode int32) error {
	return s.Batch(func() error {
		pod, err := s.runningPod(namespace, name)
		if err == nil {
			s.exitPod(pod, exitCode)
		}
		return err
	})
}

func (s *Simulator) runningPod(namespace, name string) (*corev1.Pod, error) {
	obj, err := s.lookUp(kube.Pod.Name, namespace, name)
	if err != nil {
		return nil, err
	}
	if pod := obj.(*corev1.Pod); pod.Status.Phase == corev1.PodRunning && s.kubeletUp(pod.Spec.NodeName) {
		return pod, nil
	}
	return nil, apierrors.NewBadRequest(fmt.Sprintf("pod %q is not running on a node that answers", name))
}

func (s *Simulator) kubeletUp(node string) bool { return !s.down.At(node) && s.Node(node) != nil }

// setPodConditions changes a pod that is being edited.
func (s *Simulator) setPodConditions(pod *corev1.Pod, conditions ...corev1.PodCondition) {
	all := append(make([]corev1.PodCondition, 0, len(pod.Status.Conditions)+len(conditions)), pod.Status.Conditions...)
	for _, c := range conditions {
		c.LastTransitionTime = s.stamp()
		i := slices.IndexFunc(all, func(was corev1.PodCondition) bool { return was.Type == c.Type })
		if i < 0 {
			all = append(all, c)
			continue
		}
		if all[i].Status == c.Status {
			c.LastTransitionTime = all[i].LastTransitionTime
		}
		all[i] = c
	}
	pod.Status.Conditions = all
}

func (s *Simulator) preparePod(pod *corev1.Pod) {
	pod.Status.Phase, pod.Status.QOSClass = cmp.Or(pod.Status.Phase, corev1.PodPending), priority.QoS(pod)
	if len(pod.Spec.SchedulingGates) > 0 {
		s.setPodConditions(pod, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		})
	}
}

// deliverPod stores an edited pod that has just got its node: running, if a kubelet is there to start it.
func (s *Simulator) deliverPod(pod *corev1.Pod) {
	if !s.kubeletUp(pod.Spec.NodeName) {
		s.put(pod)
		if s.Node(pod.Spec.NodeName) == nil {
			s.setTimer(on(dropStray, pod), s.now.Add(strayDelay))
		}
		return
	}
	if s.awaitsVolume(pod) {
		s.stall(pod)
		s.put(pod)
		return
	}
	s.start(pod)
	s.put(pod)
	s.armExit(pod)
	s.reportStarted(pod, "initContainers", pod.Spec.InitContainers)
	s.reportStarted(pod, "containers", pod.Spec.Containers)
}

// start gives an edited pod the status of one that is running and ready.
func (s *Simulator) start(pod *corev1.Pod) {
	now, status := s.stamp(), &pod.Status
	status.Phase, status.StartTime = corev1.PodRunning, cmp.Or(status.StartTime, &now)
	if status.HostIP = nodeAddress(s.Node(pod.Spec.NodeName)); status.HostIP != "" {
		status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
	}
	if status.PodIP = status.HostIP; !pod.Spec.HostNetwork {
		subnet := s.started / 253
		status.PodIP = fmt.Sprintf("10.%d.%d.%d", (244+subnet/256)%256, subnet%256, 2+s.started%253)
		s.started++
	}
	if status.PodIP != "" {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	scheduled := kube.Condition(pod, corev1.PodScheduled)
	status.Conditions = without(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	s.setPodConditions(pod,
		corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue},
		corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue},
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue},
		corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionTrue},
		corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
	)
	if scheduled.Status == corev1.ConditionTrue {
		status.Conditions[len(status.Conditions)-1] = scheduled
	}
	running := func(c *corev1.Container) corev1.ContainerStatus {
		return corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for i := range pod.Spec.InitContainers {
		c := running(&pod.Spec.InitContainers[i])
		if !kube.IsSidecar(&pod.Spec.InitContainers[i]) {
			c.Started, c.State = new(false), s.terminated(&c, 0, "Completed")
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, c)
	}
	for i := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, running(&pod.Spec.Containers[i]))
	}
}

func (s *Simulator) terminated(c *corev1.ContainerStatus, code int32, reason string) corev1.ContainerState {
	t := &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: s.stamp()}
	if c.State.Running != nil {
		t.StartedAt = c.State.Running.StartedAt
	}
	return corev1.ContainerState{Terminated: t}
}

func (s *Simulator) reportStarted(pod *corev1.Pod, list string, containers []corev1.Container) {
	if !s.recording(corev1.EventTypeNormal) {
		return
	}
	for i := range containers {
		c := &containers[i]
		at := "spec." + list + "{" + c.Name + "}"
		s.record(corev1.EventTypeNormal, kubelet, pod, at, "Pulled", "Container image %q already present on machine", c.Image)
		s.record(corev1.EventTypeNormal, kubelet, pod, at, "Created", "Created container: %s", c.Name)
		s.record(corev1.EventTypeNormal, kubelet, pod, at, "Started", "Started container %s", c.Name)
	}
}

func (s *Simulator) reportKilling(pod *corev1.Pod) {
	for i := range pod.Spec.Containers {
		name := pod.Spec.Containers[i].Name
		s.record(corev1.EventTypeNormal, kubelet, pod, "spec.containers{"+name+"}", "Killing", "Stopping container %s", name)
	}
}

var sleepCommand = regexp.MustCompile(`(?:^|[\s;&/])sleep\s+(\d{1,9}(?:\.\d+)?)([smh]?)(?:$|[\s;&])`)

// lifetime returns how long a pod runs before it succeeds, if it ever does.
func lifetime(pod *corev1.Pod) (time.Duration, bool) {
	if len(pod.Spec.Containers) == 0 || restarts(pod, 0) {
		return 0, false
	}
	text, given := pod.Annotations[RunForAnnotation]
	if !given {
		first := &pod.Spec.Containers[0]
		command := strings.Join(slices.Concat(first.Command, first.Args), " ")
		m := sleepCommand.FindStringSubmatch(command)
		if m == nil || strings.Contains(command, "done") { // in a loop, it says nothing of the end
			return 0, false
		}
		text = m[1] + cmp.Or(m[2], "s")
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d >= 0
}

// restarts reports whether any container starts again after it exits with this code. Its own policy and
// rules, which admission has dropped in a version that lacks them, come before the pod's policy.
func restarts(pod *corev1.Pod, code int32) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		for _, rule := range c.RestartPolicyRules {
			if on := rule.ExitCodes; on != nil && slices.Contains(on.Values, code) == (on.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return true
			}
		}
		policy := cmp.Or(corev1.RestartPolicy(ptr.Deref(c.RestartPolicy, "")), pod.Spec.RestartPolicy)
		return policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || code != 0)
	})
}

func (s *Simulator) armExit(pod *corev1.Pod) {
	if d, ends := lifetime(pod); ends {
		s.setTimer(on(exitPod, pod), s.now.Add(d))
	}
}

func (s *Simulator) exitPod(pod *corev1.Pod, code int32) {
	reason := "Completed"
	if code != 0 {
		reason = "Error"
	}
	if pod.Status.Phase == corev1.PodRunning && s.kubeletUp(pod.Spec.NodeName) {
		s.exit(pod, code, reason)
	}
}

// exit ends the containers of a running pod, and restarts them if its policy says so.
func (s *Simulator) exit(pod *corev1.Pod, code int32, reason string) {
	if pod.DeletionTimestamp != nil || !restarts(pod, code) {
		s.finish(edit(pod), code, reason)
		return
	}
	pod = edit(pod)
	pod.Status.ContainerStatuses = slices.Clone(pod.Status.ContainerStatuses)
	for i := range pod.Status.ContainerStatuses {
		s.restart(&pod.Status.ContainerStatuses[i], code, reason)
	}
	s.memory.Delete(s.own, kube.KeyOf(pod))
	s.put(pod)
	s.armExit(pod)
	s.reportStarted(pod, "containers", pod.Spec.Containers)
}

func (s *Simulator) restart(c *corev1.ContainerStatus, code int32, reason string) {
	c.LastTerminationState = s.terminated(c, code, reason)
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.stamp()}}
	c.RestartCount++
}

// followImages restarts the containers of a running pod whose image an update has changed.
func (s *Simulator) followImages(old, pod *corev1.Pod) {
	if !kube.Active(pod) || !s.kubeletUp(pod.Spec.NodeName) {
		return
	}
	for i, c := range pod.Spec.Containers {
		at := slices.IndexFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == c.Name })
		if at < 0 || c.Image == old.Spec.Containers[i].Image {
			continue
		}
		pod = edit(pod)
		pod.Status.ContainerStatuses = slices.Clone(pod.Status.ContainerStatuses)
		pod.Status.ContainerStatuses[at].Image = c.Image
		s.restart(&pod.Status.ContainerStatuses[at], 0, "Completed")
		s.put(pod)
		s.reportStarted(pod, "containers", pod.Spec.Containers[i:i+1])
	}
}

// finish stores an edited pod as Succeeded or Failed.
func (s *Simulator) finish(pod *corev1.Pod, code int32, reason string) {
	phase, why := corev1.PodSucceeded, "PodCompleted"
	if code != 0 {
		phase, why = corev1.PodFailed, "PodFailed"
	}
	pod.Status.Phase = phase
	for _, list := range []*[]corev1.ContainerStatus{&pod.Status.InitContainerStatuses, &pod.Status.ContainerStatuses} {
		*list = slices.Clone(*list)
		for i := range *list {
			if c := &(*list)[i]; c.State.Terminated == nil {
				c.Ready, c.Started, c.State = false, new(false), s.terminated(c, code, reason)
			}
		}
	}
	s.setPodConditions(pod,
		corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse},
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: why},
		corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Reason: why},
	)
	s.put(pod)
	if pod.DeletionTimestamp != nil {
		s.deletePod(pod, nil)
	}
}

// failPod has the kubelet end a pod for good.
func (s *Simulator) failPod(pod *corev1.Pod, reason, message string) {
	pod = edit(pod)
	pod.Status.Reason, pod.Status.Message = reason, message
	s.finish(pod, exitKilled, "Error")
}

func (s *Simulator) expirePod(pod *corev1.Pod) {
	const message = "Pod was active on the node longer than the specified deadline"
	if !kube.Finished(pod) && s.kubeletUp(pod.Spec.NodeName) {
		s.note(kubelet, pod, "DeadlineExceeded", message)
		s.failPod(pod, "DeadlineExceeded", message)
	}
}

// stopPod ends a pod whose grace period is over. Without a kubelet to confirm that, it stays.
func (s *Simulator) stopPod(pod *corev1.Pod) {
	switch {
	case pod.DeletionTimestamp == nil || kube.Finished(pod):
	case pod.Spec.NodeName != "" && !s.kubeletUp(pod.Spec.NodeName):
		s.markOverdue(pod)
		s.dropIfOutOfService(pod)
	case s.hasFinalizers(pod):
		s.finish(edit(pod), exitKilled, "Error")
	default:
		s.remove(kube.KeyOf(pod))
	}
}

// resumeKubelet catches up with what happened to a node's pods while nobody was there.
func (s *Simulator) resumeKubelet(node string) {
	for _, pod := range s.PodsOn(node) {
		s.cancel(on(dropStray, pod))
		switch {
		case kube.Finished(pod) || !s.kubeletUp(node):
		case pod.DeletionTimestamp != nil:
			s.setTimer(on(stopPod, pod), pod.DeletionTimestamp.Time)
		case unreported(pod) || s.unattached.has(pathOf(pod)):
			s.deliverPod(edit(pod))
			s.watchPlaced(s.Pod(pod.Namespace, pod.Name))
		default:
			if !kube.Ready(pod) && kube.Condition(pod, corev1.ContainersReady).Status != corev1.ConditionFalse {
				s.setReady(pod, corev1.ConditionTrue)
			}
			if _, running := s.timerOf(on(exitPod, pod)); !running {
				s.armExit(pod)
			}
			s.watchPlaced(pod)
		}
	}
}

// unreported reports whether no kubelet has said anything yet about a bound pod.
func unreported(pod *corev1.Pod) bool {
	return !kube.Finished(pod) && len(pod.Status.ContainerStatuses) == 0 && kube.Condition(pod, corev1.PodReady).Type == ""
}

func (s *Simulator) setReady(pod *corev1.Pod, status corev1.ConditionStatus) {
	pod = edit(pod)
	s.setPodConditions(pod, corev1.PodCondition{Type: corev1.PodReady, Status: status})
	s.put(pod)
}
