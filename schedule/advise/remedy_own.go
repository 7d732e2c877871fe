package advise

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
)

// ownRemedies returns the steps that a rule itself suggests.
func (s site) ownRemedies(cause schedule.Curable) (steps []step) {
	for _, remedy := range cause.Remedies() {
		if remedy.Summary == "" || remedy.Pod == nil && remedy.Node == nil && len(remedy.Objects) == 0 || slices.ContainsFunc(remedy.Objects, kube.IsNil) {
			continue
		}
		st := step{Change: Change{OwnRemedy, remedy.Summary}, cost: costWiden, objects: remedy.Objects, admitted: remedy.Objects}
		if remedy.Pod != nil {
			st.spec = func(spec *corev1.PodSpec) bool {
				before := spec.DeepCopy()
				remedy.Pod(spec)
				return !equality.Semantic.DeepEqual(before, spec)
			}
		}
		if remedy.Node != nil {
			after := s.node.DeepCopy()
			remedy.Node(after)
			st.name, st.node = s.node.Name, remedy.Node
			if !s.isNew {
				st.commands = []string{kubectl("patch", kube.KeyOf(s.node), "-p", encode(difference(decode(s.node), decode(after))))}
			}
		}
		if len(remedy.Objects) > 0 {
			st.commands = append(st.commands, piped("apply", remedy.Objects...))
			st.play = func(s *sim.Simulator) error { return s.Apply(remedy.Objects...) }
		}
		steps = append(steps, st)
	}
	return steps
}
