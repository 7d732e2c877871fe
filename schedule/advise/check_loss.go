package advise

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/sim"
)

// liveNodes returns the names of the nodes that have not failed already.
func (c *checker) liveNodes() (names []string) {
	for _, obj := range c.settled.List(kube.Node.Name, "") {
		if name := obj.(*corev1.Node).Name; !c.settled.Failed(name) {
			names = append(names, name)
		}
	}
	return names
}

// isReplaced reports whether a pod gets a successor on another node when its own is gone.
func isReplaced(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !isBare(pod) && !kube.OfNode(pod)
}

func (c *checker) nodeLoss() suite {
	return suite{cases: c.liveNodes(), moves: isReplaced, try: func(s *sim.Simulator, node string) (*outcome, error) {
		return c.lose(s, "node", node, []string{node}, node)
	}}
}

func (c *checker) zoneLoss() suite {
	zones := map[string][]string{}
	for _, obj := range c.settled.List(kube.Node.Name, "") {
		node := obj.(*corev1.Node)
		if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
			zones[zone] = append(zones[zone], node.Name)
		}
	}
	tests := suite{cases: slices.Sorted(maps.Keys(zones)), moves: isReplaced, try: func(s *sim.Simulator, zone string) (*outcome, error) {
		return c.lose(s, "zone", zone, zones[zone], "-l", corev1.LabelTopologyZone+"="+zone)
	}}
	if len(zones) == 0 {
		tests.remark = "no node has the label " + corev1.LabelTopologyZone + ", so there is no zone to lose"
	}
	return tests
}

// lose plays over time what [schedule.Cluster.FailNode] does at once, to one node or to those
// of a zone. selection chooses them on kubectl's command line.
func (c *checker) lose(s *sim.Simulator, noun, name string, lost []string, selection ...string) (*outcome, error) {
	o := &outcome{lost: lost, lead: words.Say("Without node %s, ", name)}
	if noun == "zone" {
		o.lead = words.Say("Without zone %s, ", name)
	}
	var residents []*corev1.Pod
	for _, node := range lost {
		residents = append(residents, acts.Movable(s, node)...)
	}
	for _, pod := range residents {
		if isBare(pod) && c.counts(pod) {
			c.remark(o, SeverityWarning, causeLost, pod, "lost with the node, since nothing creates a bare pod again")
		}
	}
	if o.certain = c.foresight().survives(lost, residents); o.certain {
		return o, nil
	}
	w := c.observe(s)
	w.lose(residents)
	if noun == "zone" {
		if o.lostZone = name; c.fleet() != nil {
			if err := s.FailZone(name); err != nil {
				return nil, err
			}
		}
	}
	if err := acts.DeclareDead(s, lost); err != nil {
		return nil, err
	}
	for _, pod := range residents {
		if now := s.Pod(pod.Namespace, pod.Name); now == nil || now.UID != pod.UID || !kube.Active(now) {
			c.standIn(s, o, pod)
		} else if !isBare(pod) && c.counts(pod) {
			c.remark(o, SeverityWarning, causeStays, pod, "left on the dead node and not replaced, for tolerating all its taints")
		}
	}
	waited, err := w.calm()
	if err != nil {
		return nil, err
	}
	identities := identitiesOf(s, lost)
	err = w.judge(o, SeverityError, func(pod *corev1.Pod) bool {
		switch {
		case isTied(s, pod, identities):
			c.remark(o, SeverityWarning, causeTied, pod, "tied to the lost node by its name or a local volume, and so waiting for it to return")
		case priority.Of(pod) < 0:
			o.note("left Pending, but of negative priority, as placeholders for spare room are", pod)
		default:
			return false
		}
		return true
	})
	w.judgeAvailability(o)
	o.script = acts.LossScript(noun, name, selection, waited)
	return o, err
}

// identitiesOf returns the words that stand for one of the nodes: its name and its hostname.
func identitiesOf(s *sim.Simulator, lost []string) map[string]bool {
	identities := map[string]bool{}
	for _, name := range lost {
		identities[name] = true
		if hostname, ok := s.Node(name).Labels[corev1.LabelHostname]; ok {
			identities[hostname] = true
		}
	}
	return identities
}

// isTied reports whether the pod, or a volume of its, asks for one of these very nodes.
// Any key will do, since drivers of local storage each have their own.
func isTied(s *sim.Simulator, pod *corev1.Pod, identities map[string]bool) bool {
	names := func(r affinity.Requirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && !slices.ContainsFunc(r.Values, func(value string) bool { return !identities[value] })
	}
	ties := func(rules affinity.NodeRules, _ error) bool {
		free := func(t affinity.NodeTerm) bool { return t.Usable() && !slices.ContainsFunc(t.Requirements, names) }
		return slices.ContainsFunc(rules.Selector.Requirements, names) || rules.Required != nil && !slices.ContainsFunc(rules.Required, free)
	}
	return ties(affinity.ForNodes(pod)) || slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		if v.PersistentVolumeClaim == nil {
			return false
		}
		claim, err := s.Get(kube.PersistentVolumeClaim.Name, pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return false
		}
		obj, _ := s.Get(kube.PersistentVolume.Name, "", claim.(*corev1.PersistentVolumeClaim).Spec.VolumeName)
		volume, ok := obj.(*corev1.PersistentVolume)
		return ok && volume.Spec.NodeAffinity != nil &&
			ties(affinity.CompileNodeAffinity(&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: volume.Spec.NodeAffinity.Required}))
	})
}
