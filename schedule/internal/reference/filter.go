package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A filterFunc returns nil for a node that passes.
type filterFunc func(*nodeInfo) *refusal

type filterPlugin struct {
	name   string
	filter filterFunc
}

// filterPlugins returns the default profile's filters, in order. Three of them first count pods across the cluster.
func (c *cycle) filterPlugins() []filterPlugin {
	return []filterPlugin{
		{"NodeUnschedulable", c.filterUnschedulable},
		{"NodeName", c.filterNodeName},
		{"TaintToleration", c.filterTaints},
		{"NodeAffinity", c.filterNodeAffinity},
		{"NodePorts", c.filterPorts},
		{"NodeResourcesFit", c.filterResources},
		{"VolumeRestrictions", c.preFilterVolumeRestrictions()},
		{"NodeVolumeLimits", c.filterVolumeLimits},
		{"VolumeBinding", c.filterVolumeBinding},
		{"VolumeZone", c.filterVolumeZone},
		{"PodTopologySpread", c.preFilterSpread()},
		{"InterPodAffinity", c.preFilterPodAffinity()},
		{"NodeDeclaredFeatures", c.filterFeatures},
	}
}

// skip is the filter of a plugin whose PreFilter found nothing to check.
func skip(*nodeInfo) *refusal { return nil }

// filterUnschedulable keeps the pod off a cordoned node, unless it tolerates the cordon.
func (c *cycle) filterUnschedulable(n *nodeInfo) *refusal {
	cordon := corev1.Taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"}
	if n.Spec.Unschedulable && !tolerates(c.pod, cordon) {
		return unresolvable("node(s) were unschedulable")
	}
	return nil
}

// filterNodeName keeps a pod that names a node off every other.
func (c *cycle) filterNodeName(n *nodeInfo) *refusal {
	if name := c.pod.Spec.NodeName; name != "" && name != n.Name {
		return unresolvable("node(s) didn't match the requested node name")
	}
	return nil
}

// filterTaints requires a toleration for each NoSchedule and NoExecute taint.
func (c *cycle) filterTaints(n *nodeInfo) *refusal {
	for _, taint := range n.Spec.Taints {
		if taint.Effect == "PreferNoSchedule" || tolerates(c.pod, taint) {
			continue
		}
		if c.minor < 34 || c.minor == 34 && c.patch < 2 {
			return unresolvable(fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value))
		}
		return unresolvable("node(s) had untolerated taint(s)")
	}
	return nil
}

// tolerates reports whether some toleration covers the taint. An empty key or effect covers any.
func tolerates(p *corev1.Pod, taint corev1.Taint) bool {
	return slices.ContainsFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) &&
			(t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == "Exists" || t.Value == taint.Value)
	})
}

// filterNodeAffinity requires the profile's node affinity, and then the pod's.
func (c *cycle) filterNodeAffinity(n *nodeInfo) *refusal {
	added := orZero(c.args.AddedAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	if !matchesNodeSelector(added, n.Name, n.Labels) {
		return unresolvable("node(s) didn't match scheduler-enforced node affinity")
	}
	if !c.selectsNode(n.Node) {
		return unresolvable("node(s) didn't match Pod's node affinity/selector")
	}
	return nil
}

// selectsNode reports whether the node meets both the pod's nodeSelector and its required node affinity.
func (c *cycle) selectsNode(n *corev1.Node) bool {
	required := nodeAffinity(c.pod).RequiredDuringSchedulingIgnoredDuringExecution
	return hasLabels(n.Labels, c.pod.Spec.NodeSelector) && matchesNodeSelector(required, n.Name, n.Labels)
}

func nodeAffinity(p *corev1.Pod) corev1.NodeAffinity {
	return orZero(orZero(p.Spec.Affinity).NodeAffinity)
}

// pinnedNodes is NodeAffinity's PreFilter. If every term names its node, as a DaemonSet's does, no other is tried.
func (c *cycle) pinnedNodes() (nodes []string, pinned bool) {
	required := nodeAffinity(c.pod).RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return nil, false
	}
	for _, term := range required.NodeSelectorTerms {
		var named []string
		for _, e := range term.MatchFields {
			if e.Operator == "In" {
				named = append(named, e.Values...)
			}
		}
		if len(named) == 0 {
			return nil, false
		}
		if len(slices.Compact(named)) == 1 { // no node has two names
			nodes = append(nodes, named[0])
		}
	}
	return nodes, true
}

// filterPorts requires that each host port is free, on its address and on the address that stands for all.
func (c *cycle) filterPorts(n *nodeInfo) *refusal {
	for _, want := range HostPorts(c.pod, c.minor) {
		for used := range n.ports {
			sameAddress := want.ip == used.ip || want.ip == anyAddress || used.ip == anyAddress
			if sameAddress && want.number == used.number && want.protocol == used.protocol {
				return unschedulable("node(s) didn't have free ports for the requested pod ports")
			}
		}
	}
	return nil
}

const anyAddress = "0.0.0.0"

// A HostPort is a port of the node's that a pod holds.
type HostPort struct {
	ip       string
	protocol corev1.Protocol
	number   int32
}

// HostPorts returns the ports that the pod holds in Kubernetes 1.minor.
func HostPorts(p *corev1.Pod, minor int) (ports []HostPort) {
	collect := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ip, protocol := cmp.Or(port.HostIP, anyAddress), cmp.Or(port.Protocol, "TCP")
				ports = append(ports, HostPort{ip, protocol, port.HostPort})
			}
		}
	}
	for i := range p.Spec.Containers {
		collect(&p.Spec.Containers[i])
	}
	for i := range p.Spec.InitContainers {
		if isSidecar(&p.Spec.InitContainers[i]) && minor >= 34 {
			collect(&p.Spec.InitContainers[i])
		}
	}
	return ports
}

// filterResources requires room for one more pod, and for each request beside those of the pods already there.
func (c *cycle) filterResources(n *nodeInfo) *refusal {
	var r refusal
	if int64(len(n.pods))+1 > allocatable(n.Node, "pods") {
		r.reasons = append(r.reasons, "Too many pods")
	}
	for name, want := range c.requestsOf(c.pod) {
		capacity := allocatable(n.Node, name)
		if want > 0 && want > capacity-c.requested(n.pods, name) && !c.ignores(name) {
			r.reasons = append(r.reasons, "Insufficient "+string(name))
			r.unresolvable = r.unresolvable || want > capacity && c.minor >= 34
		}
	}
	if r.reasons == nil {
		return nil
	}
	return &r
}

// ignores reports whether the profile leaves a resource unchecked, which it can only if that is an extended one.
func (c *cycle) ignores(name corev1.ResourceName) bool {
	group, _, extended := strings.Cut(string(name), "/")
	return extended &&
		(slices.Contains(c.args.IgnoredResources, string(name)) || slices.Contains(c.args.IgnoredResourceGroups, group))
}

// filterFeatures requires that the kubelet declares the features that the pod uses.
func (c *cycle) filterFeatures(n *nodeInfo) *refusal {
	if c.minor < 36 || slices.Contains(n.Status.DeclaredFeatures, "RestartAllContainersOnContainerExits") {
		return nil
	}
	for _, container := range slices.Concat(c.pod.Spec.InitContainers, c.pod.Spec.Containers) {
		for _, rule := range container.RestartPolicyRules {
			if rule.Action == "RestartAllContainers" {
				return unresolvable("node(s) didn't match Pod's required features")
			}
		}
	}
	return nil
}
