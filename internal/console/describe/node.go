package describe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

func (p page) node(o *corev1.Node) {
	p.identity(o)
	p.field("Roles", printers.Roles(o))
	p.metadata(o)
	p.field("CreationTimestamp", stamp(o.CreationTimestamp))
	taints := sortedBy(o.Spec.Taints, func(t corev1.Taint) string { return string(t.Effect) + "," + t.Key })
	p.list("Taints", printers.Texts(taints, func(t corev1.Taint) string { return t.ToString() }))
	p.field("Unschedulable", o.Spec.Unschedulable)
	if len(o.Status.Conditions) > 0 {
		table := p.section("Conditions")
		table.header("Type", "Status", "LastHeartbeatTime", "LastTransitionTime", "Reason", "Message")
		for _, c := range o.Status.Conditions {
			table.row(c.Type+" ", c.Status+" ", stamp(c.LastHeartbeatTime)+" ", stamp(c.LastTransitionTime)+" ", c.Reason+" ", c.Message)
		}
	}
	addresses := p.section("Addresses")
	for _, a := range o.Status.Addresses {
		addresses.field(string(a.Type), a.Address)
	}
	p.quantities("Capacity", o.Status.Capacity)
	p.quantities("Allocatable", o.Status.Allocatable)
	info, system := o.Status.NodeInfo, p.section("System Info")
	system.field("Machine ID", info.MachineID)
	system.field("System UUID", info.SystemUUID)
	system.field("Boot ID", info.BootID)
	system.field("Kernel Version", info.KernelVersion)
	system.field("OS Image", info.OSImage)
	system.field("Operating System", info.OperatingSystem)
	system.field("Architecture", info.Architecture)
	system.field("Container Runtime Version", info.ContainerRuntimeVersion)
	system.field("Kubelet Version", info.KubeletVersion)
	system.field("Kube-Proxy Version", "") // kubelets have stopped reporting it
	p.optional("PodCIDR", o.Spec.PodCIDR)
	p.optional("PodCIDRs", strings.Join(o.Spec.PodCIDRs, ","))
	p.optional("ProviderID", o.Spec.ProviderID)
	p.slices(o)
	p.allocation(o)
}

// slices sums up the ResourceSlices that name the node, by pool.
func (p page) slices(o *corev1.Node) {
	node, _ := p.sim.Cluster().Node(o.Name)
	var table *page
	for pool := range node.DevicePools() {
		own, devices := 0, 0
		for _, slice := range pool.Slices {
			if printers.Or(slice.Spec.NodeName, "") == o.Name {
				own, devices = own+1, devices+len(slice.Spec.Devices)
			}
		}
		if own > 0 && table == nil {
			table = new(p.section("Node-Local ResourceSlices"))
			table.header("Driver", "Pool", "Slices", "Devices")
		}
		if own > 0 {
			table.row(pool.Driver, pool.Name, own, devices)
		}
	}
}

// allocation lists a node's pods and what they add up to.
func (p page) allocation(node *corev1.Node) {
	allocatable := node.Status.Allocatable
	if len(allocatable) == 0 {
		allocatable = node.Status.Capacity
	}
	share := func(list corev1.ResourceList, name corev1.ResourceName) string {
		q, percent := list[name], 0.0
		if whole := kube.Units(name, allocatable[name]); whole > 0 {
			percent = float64(kube.Units(name, q)) / float64(whole) * 100
		}
		return fmt.Sprintf("%s (%d%%)", &q, int64(min(percent, 1e18)))
	}
	pods := slices.DeleteFunc(slices.Clone(p.sim.PodsOn(node.Name)), kube.Finished)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return kube.KeyOf(a).Compare(kube.KeyOf(b)) })
	p.field("Non-terminated Pods", fmt.Sprintf("(%d in total)", len(pods)))
	table := p.in()
	table.header("Namespace", "Name", "", "CPU Requests", "CPU Limits", "Memory Requests", "Memory Limits", "Age")
	cluster, requested, limited := p.sim.Cluster(), corev1.ResourceList{}, corev1.ResourceList{}
	for _, pod := range pods {
		r, l := cluster.Requests(pod), limitsOf(pod)
		table.row(pod.Namespace, pod.Name, "", share(r, corev1.ResourceCPU), share(l, corev1.ResourceCPU),
			share(r, corev1.ResourceMemory), share(l, corev1.ResourceMemory), p.age(pod.CreationTimestamp))
		add(requested, r)
		add(limited, l)
	}
	table = p.section("Allocated resources")
	table.row("(Total limits may be over 100 percent, i.e., overcommitted.)")
	table.header("Resource", "Requests", "Limits")
	shown := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	names := slices.Sorted(maps.Keys(allocatable))
	for _, name := range names {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			shown = append(shown, name)
		}
	}
	for _, name := range shown {
		table.row(name, share(requested, name), share(limited, name))
	}
	for _, name := range names {
		if r, l := requested[name], limited[name]; name != corev1.ResourcePods && !slices.Contains(shown, name) {
			table.row(name, &r, &l)
		}
	}
}

func add(total, list corev1.ResourceList) {
	for name, q := range list {
		sum := total[name]
		sum.Add(q)
		total[name] = sum
	}
}

func limitsOf(pod *corev1.Pod) corev1.ResourceList {
	limits := corev1.ResourceList{}
	for _, name := range append([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, kube.OtherResources(pod)...) {
		q, set := kube.OverContainers(&pod.Spec, name, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
		if pod.Spec.Resources != nil {
			if whole, ok := pod.Spec.Resources.Limits[name]; ok {
				q, set = whole, true
			}
		}
		if q = q.DeepCopy(); set {
			q.Add(pod.Spec.Overhead[name])
			limits[name] = q
		}
	}
	return limits
}
