package advise

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// A standing is how a workload or a bare pod fares once the input has settled.
type standing struct {
	owner     kube.Key
	pods      []*corev1.Pod
	obstacles []obstacle
	// evicted are its pods that made room for others.
	evicted []Stuck
	// wants is how many pods it should have, if that is known.
	wants int
	// scaler is its autoscaler, and hook is itself if it runs again before each upgrade. Either may be nil.
	scaler *custom.Autoscaler
	hook   kube.Object
}

// fits has a case for each workload and each bare pod.
func (c *checker) fits() suite {
	standings := map[string]*standing{}
	of := func(owner kube.Key) *standing {
		name := owner.String()
		if standings[name] == nil {
			standings[name] = &standing{owner: owner}
		}
		return standings[name]
	}
	for _, pod := range c.settled.Pods() {
		if kube.Active(pod) && c.counts(pod) {
			st := of(c.ownerOf(pod))
			st.pods = append(st.pods, pod)
		}
	}
	for _, x := range c.obstacles(c.settled) {
		of(x.owner).obstacles = append(of(x.owner).obstacles, x)
	}
	for _, d := range c.preemptions {
		for _, victim := range d.Victims {
			if kube.Active(victim) && c.counts(victim) {
				st := of(c.ownerOf(victim))
				st.evicted = append(st.evicted, Stuck{victim, words.Say("evicted to make room for %s", c.nameOf(c.ownerOf(d.Pod)))})
			}
		}
	}
	var nodes []*corev1.Node
	for _, obj := range c.settled.List(kube.Node.Name, "") {
		nodes = append(nodes, obj.(*corev1.Node))
	}
	for _, obj := range c.rollable() {
		if template, _ := kube.Template(obj); c.covers(obj.GetNamespace(), template.Labels) {
			if wants, _ := workload.Of(obj).Count(nodes); wants > 0 {
				of(kube.KeyOf(obj)).wants = wants
			}
		}
	}
	c.addDemands(of)
	return suite{
		cases: slices.Sorted(maps.Keys(standings)),
		moves: func(pod *corev1.Pod) bool { return c.decided[c.ownerOf(pod)] || pod.Spec.NodeName == "" },
		try:   func(s *sim.Simulator, name string) (*outcome, error) { return c.judgeStanding(s, standings[name]) },
	}
}

func (c *checker) judgeStanding(s *sim.Simulator, st *standing) (*outcome, error) {
	o := &outcome{lead: words.Say("%s does not fit: ", c.nameOf(st.owner)), certain: true}
	if err := c.judgePending(s, o, SeverityError, st.pods, noExcuse); err != nil {
		return nil, err
	}
	for _, f := range o.faults {
		if f.severity == SeverityUnjudged {
			f.summary = f.text()
		}
	}
	for _, pod := range st.pods {
		o.notes = append(o.notes, c.waitNote(s, pod)...)
	}
	for _, x := range st.obstacles {
		if f := o.lack(SeverityError, x.cause, st.owner, x.Stuck); x.cause == causeRefused {
			f.summary = c.nameOf(st.owner) + " " + x.Message
		}
	}
	switch {
	case st.wants <= len(st.pods) || len(o.faults) > 0:
	case workload.Of(acts.ObjectIn(s, st.owner)).Ordered() && o.judgeHeld(SeverityError, st.owner, st.pods, nil):
	default:
		o.fault(SeverityUnjudged, causeMissingPods, st.owner).summary = words.Say("%s wants %s, and the input has %d and does not say why", c.nameOf(st.owner), words.Count(st.wants, "pod"), len(st.pods))
	}
	if len(st.evicted) > 0 {
		severity, cause, fate := SeverityWarning, causeEvicted, ""
		if victim := st.evicted[0].Pod; isBare(victim) {
			cause, fate = causeLost, ", and not created again"
		} else if hasFailed(acts.ObjectIn(s, kube.Controller(victim))) {
			severity, cause, fate = SeverityError, causeNoRetries, ", and its Job has no retries left"
		}
		f := o.fault(severity, cause, st.owner)
		f.stuck, f.summary = st.evicted, podsThat(len(st.evicted), "is %s", "are %s", words.Say("%s%s", st.evicted[0].Message, fate))
	}
	if len(o.faults) > 0 {
		return o, nil
	}
	return o, c.judgeDemands(s, o, st)
}
