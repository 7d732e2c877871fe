package playground

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// placeOf returns the field that is most to blame for a reason.
func (j judgement) placeOf(r schedule.Reason) Place {
	switch cause := r.Cause.(type) {
	case schedule.UntoleratedTaint:
		if i := slices.IndexFunc(j.node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&cause.Taint) }); i >= 0 {
			return j.taintPlace(i)
		}
	case schedule.UnmetRequirement:
		switch rules, _ := affinity.ForNodes(j.pod); cause.Source {
		case schedule.FromNodeSelector:
			return j.inPod("spec.nodeSelector[%s]", cause.Requirement.Key)
		case schedule.FromNodeAffinity:
			return placeIn(j.pod, requirementPath(fmt.Sprintf("%s[%d]", nodeTermsPath, cause.Term), rules.Required[cause.Term], cause.Index))
		}
		return placeIn(j.node, "metadata.labels")
	case schedule.UnusableTerm:
		return j.inPod("%s[%d]", nodeTermsPath, cause.Term)
	case schedule.Shortage:
		if cause.Resource == corev1.ResourcePods {
			return placeIn(j.node, "status.allocatable.pods")
		}
		return j.requestPlace(cause.Resource)
	case schedule.PortInUse:
		return j.containerPlace("ports", func(c corev1.Container) int64 {
			return int64(slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort == cause.Port && p.Protocol == cause.Protocol }) + 1)
		})
	case schedule.VolumeProblem:
		return j.inPod("spec.volumes")
	case schedule.Skew:
		return j.constraintPlace(cause.Constraint.Index)
	case schedule.MissingCompanion:
		return j.inPod("%s[%d]", podAffinityPath+required, cause.Index)
	case schedule.MissingTopology:
		return j.topologyPlace(r.Predicate, cause.TopologyKey)
	case schedule.Repelled:
		if cause.Theirs {
			return placeIn(cause.By, antiAffinityPath+required)
		}
		return j.inPod("%s[%d]", antiAffinityPath+required, cause.Index)
	}
	if r.Predicate == (schedule.NodeUnschedulable{}).Name() {
		return placeIn(j.node, cordonPath)
	}
	return placeIn(j.pod, "spec")
}

func (j judgement) taintPlace(i int) Place {
	return Place{Kind: kube.Node.Name, Name: j.node.Name, Taint: j.node.Spec.Taints[i].ToString()}
}

func (j judgement) constraintPlace(i int) Place {
	return j.inPod("spec.topologySpreadConstraints[%d]", i)
}

func (j judgement) topologyPlace(predicate, key string) Place {
	if predicate == (schedule.PodTopologySpread{}).Name() {
		rules, _ := affinity.ForSpread(j.pod)
		if i := slices.IndexFunc(rules.Hard, func(c affinity.Constraint) bool { return c.TopologyKey == key }); i >= 0 {
			return j.constraintPlace(rules.Hard[i].Index)
		}
		return placeIn(j.node, "metadata.labels")
	}
	rules, _ := affinity.ForPods(j.pod)
	return j.inPod("%s[%d]", podAffinityPath+required, max(0, slices.IndexFunc(rules.Affinity, func(t affinity.PodTerm) bool { return t.TopologyKey == key })))
}

func (j judgement) requestPlace(name corev1.ResourceName) Place {
	field := fmt.Sprintf("resources.requests[%s]", name)
	asks := func(r corev1.ResourceRequirements) int64 { return r.Requests.Name(name, "").MilliValue() }
	if j.pod.Spec.Resources != nil && asks(*j.pod.Spec.Resources) > 0 {
		return placeIn(j.pod, "spec."+field)
	}
	return j.containerPlace(field, func(c corev1.Container) int64 { return asks(c.Resources) })
}

// containerPlace returns a field of the container that is most to blame.
func (j judgement) containerPlace(field string, blame func(corev1.Container) int64) Place {
	place, most := j.inPod("spec.containers"), int64(0)
	for i, c := range slices.Concat(j.pod.Spec.Containers, j.pod.Spec.InitContainers) {
		list := "containers"
		if i >= len(j.pod.Spec.Containers) {
			list, i = "initContainers", i-len(j.pod.Spec.Containers)
		}
		if blame(c) > most {
			place, most = j.inPod("spec.%s[%d].%s", list, i, field), blame(c)
		}
	}
	return place
}

func placeIn(obj kube.Object, path string) Place {
	key := kube.KeyOf(obj)
	return Place{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Path: path}
}
