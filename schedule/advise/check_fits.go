package advise

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// fits has a case for each workload and each bare pod.
func (c *checker) fits() suite {
	type state struct {
		owner   kube.Key
		waiting map[*corev1.Pod]bool
		// refusal is why it, or some of its pods, cannot be created.
		refusal string
	}
	states := map[string]*state{}
	of := func(owner kube.Key) *state {
		name := owner.String()
		if states[name] == nil {
			states[name] = &state{owner: owner, waiting: map[*corev1.Pod]bool{}}
		}
		return states[name]
	}
	for _, pod := range c.settled.Pods() {
		if kube.Active(pod) && c.covers(pod.Namespace, pod.Labels) {
			if st := of(c.ownerOf(pod)); pod.Spec.NodeName == "" {
				st.waiting[pod] = true
			}
		}
	}
	for _, refusal := range c.settled.Refusals() {
		subject := refusal.Subject.(kube.Object)
		owner := kube.KeyOf(subject)
		if template, _ := kube.Template(subject); template != nil {
			subject = workload.Pod(subject, template)
		}
		if pod, ok := subject.(*corev1.Pod); ok {
			owner = c.ownerOf(pod)
		}
		if c.covers(subject.GetNamespace(), subject.GetLabels()) {
			of(owner).refusal = refusal.Message
		}
	}
	return suite{cases: slices.Sorted(maps.Keys(states)), try: func(s *sim.Simulator, name string) (*outcome, error) {
		o, st := &outcome{}, states[name]
		if len(st.waiting) > 0 {
			if err := c.judge(s, o, func(pod *corev1.Pod) bool { return st.waiting[pod] }, noExcuse); err != nil {
				return nil, err
			}
		}
		if len(o.stuck) > 0 {
			o.summary, o.script = name+" does not fit: "+stay(len(o.stuck))+" Pending", []string{c.showPending(st.owner.Namespace)}
		} else if st.refusal != "" {
			o.summary, o.script = name+" "+st.refusal, []string{kubectl("describe", st.owner)}
		}
		return o, nil
	}}
}
