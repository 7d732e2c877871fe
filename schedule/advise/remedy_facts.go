package advise

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
)

// factDomains are the prefixes, with their subdomains, under which Kubernetes, providers, autoscalers and device
// plugins describe a machine. They own those labels and taints, and would put most of them back.
var factDomains = strings.Fields(`
	kubernetes.io k8s.io x-k8s.io k8s.aws amazonaws.com aws.com eksctl.io karpenter.sh google.com gke.io azure.com microsoft.com
	openshift.io digitalocean.com linode.com oraclecloud.com oracle.com ibm.com alibabacloud.com aliyun.com tencent.com huawei.com
	hetzner.cloud scaleway.com ovh.net vultr.com exoscale.net civo.com openstack.org vmware.com gardener.cloud cattle.io k3s.io
	coreweave.com coreweave.cloud spotinst.io cast.ai nvidia.com amd.com intel.com habana.ai amazon.com kubevirt.io`)

// factWords mark a fact under any prefix, or none: in a key, or as a whole part of a value. Dashes and case are overlooked.
var factWords = strings.Fields(`
	spot preemptible ondemand lifecycle capacitytype
	gpu gpus tpu npu fpga accelerator nvidia cuda neuron tesla a10 a10g a100 h100 h200 b200 v100 p100 k80 t4 l4 l40 l40s mi300x gaudi
	instancetype instancefamily instancesize machinetype machinefamily vmsize sku arch architecture amd64 arm64 os windows
	nodepool nodegroup agentpool instancegroup machinepool machineset storageprofile storagetier zone region`)

// instanceType matches how AWS, Google and Azure name a size of machine.
var instanceType = regexp.MustCompile(`(?i)^(\w+[\w-]*\.(nano|micro|small|medium|\d*x?large|metal)|[a-z]\d\w?-(standard|high|mega|ultra).*|standard_[a-z]+\d.*)$`)

// diskWords name hardware that only people label. To say it of an unlabelled node is their way; to change it is to lie.
var diskWords = []string{"ssd", "hdd", "nvme"}

// statesFact reports whether a label or a taint tells what a machine is, where it stands or who manages it, rather than what people use it for.
func statesFact(key, value string) bool {
	domain, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		domain, name = "", key
	}
	// People give roles, and the labels that a kubelet may not set.
	isPeoples := domain == "node-role.kubernetes.io" || strings.HasSuffix(domain, "node-restriction.kubernetes.io")
	owned := !isPeoples && slices.ContainsFunc(factDomains, func(d string) bool { return domain == d || strings.HasSuffix(domain, "."+d) })
	return owned || isControlPlane(key) || mentions(name, factWords) || mentions(value, factWords) || instanceType.MatchString(value)
}

// mentions reports whether one of the words is a part of the text, or two parts in a row.
func mentions(text string, words []string) bool {
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, part := range parts {
		if slices.Contains(words, part) || i > 0 && slices.Contains(words, parts[i-1]+part) {
			return true
		}
	}
	return false
}

// wouldLie reports whether a node that exists would misstate itself with this value of a label, or without the label.
func wouldLie(node *corev1.Node, key, value string) bool {
	was, had := node.Labels[key]
	if key == corev1.LabelHostname {
		return had || value != node.Name
	}
	return statesFact(key, value) || had && (statesFact(key, was) || mentions(was, diskWords))
}

// unsettles reports whether a pod on one of the world's relabelled nodes has rules that its node then breaks.
// A DaemonSet's would be deleted, and any other could not come back there.
func (p *patient) unsettles(w *world) bool {
	for _, after := range w.nodes {
		node, exists := p.cluster.Node(after.Name)
		if !exists {
			continue
		}
		for _, d := range p.daemons() {
			_, kept := d.Wants(node.Object())
			if _, keeps := d.Wants(after); kept && !keeps {
				return true
			}
		}
		for _, pod := range node.Pods() {
			if rules, err := affinity.ForNodes(pod); err == nil && rules.Match(node.Object()) && !rules.Match(after) {
				return true
			}
		}
	}
	return false
}
