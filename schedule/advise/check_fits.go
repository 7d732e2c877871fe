package advise

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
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
		// refusal is why the API server does not let its pods be created.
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
	for _, obj := range c.settled.List(kube.ReplicaSet.Name, c.Namespace) {
		set := obj.(*appsv1.ReplicaSet)
		for _, condition := range set.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure && c.covers(set.Namespace, set.Spec.Template.Labels) {
				of(c.ownerOf(workload.Pod(set, &set.Spec.Template))).refusal = condition.Message
			}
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
			o.summary, o.script = name+" cannot create its pods: "+st.refusal, []string{kubectl("describe", st.owner)}
		}
		return o, nil
	}}
}
