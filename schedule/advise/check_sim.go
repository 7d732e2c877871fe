package advise

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/sim"
)

// standIn does the part of a controller that is not simulated, such as an operator: it creates the pod again.
func (c *checker) standIn(s *sim.Simulator, o *outcome, pod *corev1.Pod) {
	if template, _ := kube.Template(acts.ObjectIn(s, kube.Controller(pod))); template != nil || isBare(pod) {
		return
	}
	again := anew(pod)
	again.Name += "-again"
	if _, err := s.Create(again); err != nil && c.counts(pod) {
		c.remark(o, SeverityUnjudged, causeRefused, pod, "not counted: the controller is not in the input, and admission refuses a copy")
	}
}

// showPending returns the command that lists the pods without a node.
func (c *checker) showPending(namespace string) string {
	command := []string{"kubectl", "get", "pods", "-A"}
	if namespace != "" {
		command = append(command[:3], "-n", namespace)
	}
	if c.Selector != nil && !c.Selector.Empty() {
		command = append(command, "-l", c.Selector.String())
	}
	return words.Command(append(command, "--field-selector", "status.phase=Pending")...)
}

// podsThat returns "1 pod stays" or "2 pods stay", given both forms of the verb.
func podsThat(n int, one, many string, args ...any) string {
	if n == 1 {
		many = one
	}
	return words.Say("%s %s", words.Count(n, "pod"), words.Say(many, args...))
}
