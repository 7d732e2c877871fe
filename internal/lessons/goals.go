package lessons

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/taints"
)

// A goal says which of a lesson's criteria are met, in the order of its text.
// A time limit is the last criterion, and is judged apart.
type goal func(view) []bool

var course = []Lesson{
	{Name: "node-selector", goal: nodeSelector},
	{Name: "node-affinity", goal: nodeAffinity},
	{Name: "or-and", goal: orAnd},
	{Name: "ignored-during-execution", goal: ignoredDuringExecution},
	{Name: "pod-affinity", goal: podAffinity},
	{Name: "anti-affinity-hosts", goal: apart("shop", 3, corev1.LabelHostname)},
	{Name: "anti-affinity-zones", goal: apart("ledger", 2, corev1.LabelTopologyZone)},
	{Name: "taint-effects", goal: taintEffects},
	{Name: "node-failure", goal: nodeFailure},
	{Name: "dedicated-node", goal: dedicatedNode},
	{Name: "diagnose-pending", goal: diagnosePending},
	{Name: "preemption", goal: preemption},
	{Name: "never-preempt", goal: neverPreempt},
	{Name: "global-default", goal: globalDefault},
	{Name: "priority-quota", goal: priorityQuota},
	{Name: "priority-and-qos", goal: priorityAndQoS},
	{Name: "device-claims", goal: deviceClaims},
	{Name: "exam", goal: exam, TimeLimit: 15 * time.Minute},
}

func nodeSelector(v view) []bool {
	return []bool{
		v.labelled("storage", "nvme") == "cedar",
		v.runsOn("indexer", "cedar") && v.pod("indexer").Spec.NodeSelector["storage"] == "nvme",
	}
}

func nodeAffinity(v view) []bool {
	required, preferred := nodeTerms(v.pod("encoder-2"))
	return []bool{v.runsOn("encoder-2", "birch"), mentions(required, "generation"), mentions(preferred, "power")}
}

func orAnd(v view) []bool {
	pod := v.template("records")
	return []bool{
		len(pod.Spec.Containers) > 0 && v.accepts(pod, "cedar") && v.accepts(pod, "dogwood"),
		!v.accepts(pod, "alder") && !v.accepts(pod, "birch"),
		v.runsWithin("records", 4, "cedar", "dogwood"),
	}
}

func ignoredDuringExecution(v view) []bool {
	return []bool{v.labelled("tier", "edge") == "birch", v.runsWithin("gateway", 2, "birch")}
}

func podAffinity(v view) []bool {
	a, cache := v.template("search").Spec.Affinity, v.pod("cache")
	return []bool{
		a != nil && a.PodAffinity != nil &&
			targets(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.LabelHostname, cache),
		v.runsWithin("search", 2, cache.Spec.NodeName),
	}
}

func apart(deployment string, replicas int, key string) goal {
	return func(v view) []bool {
		return []bool{repelsItself(v.template(deployment), key), v.runsApart(deployment, replicas, key)}
	}
}

func taintEffects(v view) []bool {
	return []bool{
		v.tainted("alder", "repair", corev1.TaintEffectPreferNoSchedule),
		v.tainted("birch", "repair", corev1.TaintEffectNoSchedule) && v.runsOn("mail", "birch"),
		v.tainted("cedar", "repair", corev1.TaintEffectNoExecute) && v.gone("chat") && v.gone("backup"),
		v.runsOn("monitor", "cedar"),
	}
}

func nodeFailure(v view) []bool {
	patience := func(pod *corev1.Pod) (time.Duration, bool) {
		unreachable := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
		return taints.EvictAfter(taints.WithDefaults(pod.Spec.Tolerations), []corev1.Taint{unreachable})
	}
	checkout, evicted := patience(v.template("checkout"))
	blog, _ := patience(v.template("blog"))
	return []bool{
		evicted && checkout <= 30*time.Second,
		v.Sim.Failed("alder"),
		v.runsWithin("checkout", 1, "birch"),
		v.runsWithin("blog", 1, "birch") && blog == 5*time.Minute,
	}
}

func dedicatedNode(v view) []bool {
	return []bool{
		v.runsOn("postgres", "vault"),
		v.selected(v.pod("postgres")) == "vault",
		v.taints("vault") == "dedicated=database:NoSchedule",
	}
}

func diagnosePending(v view) []bool {
	return []bool{
		v.runsOn("trainer", "birch"),
		v.runs("archive") && v.selected(v.pod("archive")) == "alder",
		v.runs("thumbnails") && v.requested("thumbnails", corev1.ResourceCPU) > 0,
		v.labelled("storage", "ssd") == "alder" && v.labelled("accelerator", "gpu") == "birch" &&
			v.taints("birch") == "accelerator=gpu:NoSchedule",
	}
}

func preemption(v view) []bool {
	return []bool{
		v.class("essential").Value > v.class("background").Value,
		v.runs("payments") && v.pod("payments").Spec.PriorityClassName == "essential",
		slices.Contains(v.preempted(), "experiment"),
	}
}

func neverPreempt(v view) []bool {
	class := v.class("next-in-line")
	return []bool{
		class.Value > 0 && neverPreempts(class),
		v.runs("forecast") && v.waits("cleanup"),
		len(v.preempted()) == 0,
	}
}

func globalDefault(v view) []bool {
	class, pods := v.class("standard"), v.replicas("website")
	return []bool{
		class.GlobalDefault && class.Value > v.class("scavenger").Value,
		len(pods) > 0 && pods[0].Spec.PriorityClassName == "standard" &&
			v.template("website").Spec.PriorityClassName == "",
		v.waits("crawler") && len(v.preempted()) == 0,
	}
}

func priorityQuota(v view) []bool {
	urgent := func(r corev1.ScopedResourceSelectorRequirement) bool {
		return r.Operator == corev1.ScopeSelectorOpIn && slices.Contains(r.Values, "urgent")
	}
	rationed := false
	for _, obj := range v.Sim.List(kube.ResourceQuota.Name, "marketing") {
		spec := obj.(*corev1.ResourceQuota).Spec
		counted := spec.Hard[corev1.ResourceName("count/pods")]
		rationed = rationed || spec.ScopeSelector != nil && (spec.Hard.Pods().Value() == 2 || counted.Value() == 2) &&
			slices.ContainsFunc(spec.ScopeSelector.MatchExpressions, urgent)
	}
	return []bool{
		rationed,
		ptr.Deref(v.deployment("marketing/banners").Spec.Replicas, 0) == 5 && len(v.replicas("marketing/banners")) == 2,
		len(v.replicas("marketing/newsletter")) == 3,
	}
}

func priorityAndQoS(v view) []bool {
	const needed = 850 << 20
	used, _ := v.Sim.MemoryUsage("", "orders")
	return []bool{
		v.runs("orders") && v.requested("orders", corev1.ResourceMemory) >= needed*1000,
		used.Value() >= needed,
		v.pod("preview").Status.Reason == "Evicted" && v.runs("notes"),
	}
}

func deviceClaims(v view) []bool {
	return []bool{
		v.runsOn("train", "cedar") && len(v.devices(v.pod("train"))) == 2,
		v.runsWithin("render", 2, "birch") && !slices.ContainsFunc(v.replicas("render"), func(pod *corev1.Pod) bool { return len(v.devices(pod)) != 1 }),
	}
}

func exam(v view) []bool {
	pod := v.pod("tokenizer")
	required, _ := nodeTerms(pod)
	return []bool{
		v.node("worker-3").Labels["compliance"] == "pci" && v.taints("worker-3") == "restricted=cards:NoSchedule",
		v.class("revenue").Value == 750000 && v.class("overnight").Value == 50 && neverPreempts(v.class("overnight")),
		v.runsOn("tokenizer", "worker-3") && pod.Spec.PriorityClassName == "revenue" &&
			mentions(required, "compliance") && v.selected(pod) == "worker-3",
		repelsItself(v.template("catalog"), corev1.LabelHostname) && v.runsApart("catalog", 2, corev1.LabelHostname),
		pod.Spec.NodeName != "" && v.file("answer.txt") == pod.Spec.NodeName,
	}
}
