package kube

import "k8s.io/apimachinery/pkg/runtime/schema"

// A Listed is a kind that belongs in a snapshot of a cluster.
type Listed struct {
	schema.GroupResource
	// Version is empty for a kind that only some clusters serve, each at a version of its own.
	Version    string
	Namespaced bool
}

// Listed returns k as a snapshot asks for it.
func (k *Kind) Listed() Listed {
	if k.OfDevices() {
		return Listed{k.GroupResource(), "", k.Namespaced}
	}
	return Listed{k.GroupResource(), version, k.Namespaced}
}

// ListedKinds returns [InputKinds], and the kinds without Go types that bear on an answer even where no change touches
// them. Kyverno's and Gatekeeper's policies are not among them, since their webhooks tell of them.
func ListedKinds() (kinds []Listed) {
	for _, k := range InputKinds() {
		kinds = append(kinds, k.Listed())
	}
	add := func(group, version string, namespaced bool, plurals ...string) {
		for _, plural := range plurals {
			kinds = append(kinds, Listed{schema.GroupResource{Group: group, Resource: plural}, version, namespaced})
		}
	}
	const admission, ifServed = "admissionregistration.k8s.io", ""
	add("autoscaling", "v2", namespaced, "horizontalpodautoscalers")
	add(admission, "v1", clusterWide, "mutatingwebhookconfigurations", "validatingwebhookconfigurations",
		"validatingadmissionpolicies", "validatingadmissionpolicybindings")
	add(admission, ifServed, clusterWide, "mutatingadmissionpolicies", "mutatingadmissionpolicybindings")
	add("keda.sh", ifServed, namespaced, "scaledobjects")
	// A change to another object can change the pods that these make.
	add("argoproj.io", ifServed, namespaced, "rollouts")
	add("kafka.strimzi.io", ifServed, namespaced, "kafkas", "kafkanodepools")
	return kinds
}
