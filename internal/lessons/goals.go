package lessons

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/taints"
)

// A goal says which of a lesson's criteria are met, in the order of its text.
// A time limit is the last criterion, and is judged apart.
type goal func(view) []result

// A result is how one criterion stands. mistake names an entry of mistakes.en.md.
type result struct {
	met     bool
	mistake string
}

// is returns a result that is met if the state is right and none of the mistakes was made.
func is(right bool, mistakes ...string) result {
	mistake := cmp.Or(mistakes...)
	return result{right && mistake == "", mistake}
}

func when(made bool, mistake string) string {
	if made {
		return mistake
	}
	return ""
}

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

func nodeSelector(v view) []result {
	labelled, pod := v.labelled("storage", "nvme"), v.pod("indexer")
	selects := pod.Spec.NodeSelector["storage"] == "nvme"
	return []result{
		is(labelled == "cedar", when(labelled != "" && labelled != "cedar", "label-elsewhere")),
		is(v.runsOn("indexer", "cedar") && selects, when(v.recreated("indexer") && !selects, "rule-dropped"), v.pinned(pod)),
	}
}

func nodeAffinity(v view) []result {
	pod, anew := v.pod("encoder-2"), v.recreated("encoder-2")
	required, preferred := nodeTerms(pod)
	rules, _ := affinity.ForNodes(pod)
	return []result{
		is(v.runsOn("encoder-2", "birch"), v.nodesChanged(), v.pinned(pod), when(anew && mentions(required, "power"), "still-required")),
		is(mentions(required, "generation"), when(anew && v.accepts(pod, "alder"), "rule-dropped")),
		is(mentions(preferred, "power"), when(preferred != nil && rules.Score(v.node("cedar")) <= rules.Score(v.node("birch")), "prefers-nothing")),
	}
}

func orAnd(v view) []result {
	pod, changed := v.template("records"), v.changed("records")
	required, _ := nodeTerms(pod)
	both, neither := v.accepts(pod, "cedar") && v.accepts(pod, "dogwood"), !v.accepts(pod, "alder") && !v.accepts(pod, "birch")
	return []result{
		is(len(pod.Spec.Containers) > 0 && both, v.nodesChanged(), when(changed && !both && len(required) == 1, "one-term"),
			when(changed && both && neither && (!mentions(required, "certified") || !mentions(required, "region") || !mentions(required, "storage")), "names-nodes")),
		is(neither, when(changed && !neither && len(required) > 1, "split-terms")),
		is(v.runsWithin("records", 4, "cedar", "dogwood")),
	}
}

func ignoredDuringExecution(v view) []result {
	labelled := v.labelled("tier", "edge")
	stayed := v.runsWithin("gateway", 2, "alder")
	return []result{
		is(labelled == "birch", when(labelled == "alder birch", "label-elsewhere")),
		is(v.runsWithin("gateway", 2, "birch"), when(labelled == "birch" && stayed, "not-replaced"), v.pinned(v.replicas("gateway")...),
			when(v.changed("gateway") && !insistsOn(v.template("gateway"), "tier", corev1.NodeSelectorOpIn, "edge"), "rule-dropped")),
	}
}

func podAffinity(v view) []result {
	pod, cache := v.template("search"), v.pod("cache")
	rules, names := podRules(pod), pod.Spec.NodeName != "" || v.selected(pod) == cache.Spec.NodeName
	follows := func(pod *corev1.Pod) bool { return v.targets(podRules(pod).Affinity, corev1.LabelHostname, cache) }
	return []result{
		is(follows(pod), when(v.changed("search") && names, "names-nodes"), when(rules.Affinity == nil && rules.Preferred != nil, "only-preferred"),
			when(rules.Affinity != nil && !v.gone("cache") && !v.targets(rules.Affinity, "", cache), "selects-nothing")),
		is(v.runsWithin("search", 2, cache.Spec.NodeName), v.outdated("search", follows)),
	}
}

// outdated is the mistake of a template that has a rule, while replicas run that do not.
func (v view) outdated(deployment string, hasRule func(*corev1.Pod) bool) string {
	return when(hasRule(v.template(deployment)) && slices.ContainsFunc(v.replicas(deployment), func(pod *corev1.Pod) bool { return !hasRule(pod) }), "old-pods")
}

func apart(deployment string, replicas int, key string) goal {
	return func(v view) []result {
		pod, changed := v.template(deployment), v.changed(deployment)
		rules, repels := podRules(pod), func(pod *corev1.Pod) bool { return v.repelsItself(pod, key) }
		return []result{
			is(repels(pod), when(changed && rules.AntiAffinity == nil && rules.Preferred != nil, "only-preferred"),
				when(changed && rules.AntiAffinity != nil && !v.repelsItself(pod, ""), "selects-nothing"),
				when(changed && rules.AntiAffinity != nil && !repels(pod), "wrong-key")),
			is(v.runsApart(deployment, replicas, key), v.outdated(deployment, repels)),
		}
	}
}

func taintEffects(v view) []result {
	return []result{
		v.wantsTaint("alder", "repair", corev1.TaintEffectPreferNoSchedule, true),
		v.wantsTaint("birch", "repair", corev1.TaintEffectNoSchedule, v.runsOn("mail", "birch")),
		v.wantsTaint("cedar", "repair", corev1.TaintEffectNoExecute, v.gone("chat") && v.gone("backup"),
			when(v.lastEnding("chat").byHand() || v.lastEnding("backup").byHand(), "by-hand")),
		is(v.runsOn("monitor", "cedar")),
	}
}

func nodeFailure(v view) []result {
	patience := func(pod *corev1.Pod) time.Duration {
		unreachable := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
		if after, evicted := taints.EvictAfter(taints.WithDefaults(pod.Spec.Tolerations), []corev1.Taint{unreachable}); evicted {
			return after
		}
		return math.MaxInt64
	}
	// A rollout on birch that follows the failure changes nothing of how the pod left alder.
	v.endings = slices.DeleteFunc(slices.Clone(v.endings), func(e ending) bool { return e.pod.Spec.NodeName != "alder" })
	moved := func(name string, right bool, within time.Duration) result {
		there, e := v.runsWithin(name, 1, "birch"), v.lastEnding(name)
		return is(there && right, when(there && e.pod != nil && e.reason != byTaint, "left-early"), when(there && e.pod != nil && patience(e.pod) > within, "tolerated-late"))
	}
	return []result{
		is(patience(v.template("checkout")) <= 30*time.Second),
		is(v.Sim.Failed("alder")),
		moved("checkout", true, 30*time.Second),
		moved("blog", patience(v.template("blog")) == 5*time.Minute, math.MaxInt64),
	}
}

func dedicatedNode(v view) []result {
	pod := v.pod("postgres")
	return []result{
		is(v.runsOn("postgres", "vault"), v.pinned(pod)),
		is(v.selected(pod) == "vault", when(v.node("alder").Name == "" || v.node("birch").Name == "", "nodes-changed"),
			when(v.recreated("postgres") && v.accepts(pod, "alder"), "only-tolerates")),
		is(true, when(v.taints("vault") != "dedicated=database:NoSchedule", "nodes-changed")),
	}
}

func diagnosePending(v view) []result {
	selective, requests := v.selected(v.pod("archive")) == "alder", v.requested("thumbnails", corev1.ResourceCPU) > 0
	return []result{
		is(v.runsOn("trainer", "birch"), v.pinned(v.pod("trainer"))),
		is(v.runs("archive"), when(v.runs("archive") && !selective, "rule-dropped"), v.pinned(v.pod("archive"))),
		is(v.runs("thumbnails"), when(v.runs("thumbnails") && !requests, "request-cut")),
		is(v.labelled("storage", "ssd") == "alder" && v.labelled("accelerator", "gpu") == "birch" && v.taints("birch") == "accelerator=gpu:NoSchedule", v.nodesChanged()),
	}
}

// outranks is met by a class above another, and tells of one that is not.
func (v view) outranks(class, other string, besides bool, mistakes ...string) result {
	above := v.class(class).Value > v.class(other).Value
	return is(above && besides, when(v.class(class).Name != "" && !above, "low-class"), cmp.Or(mistakes...))
}

func preemption(v view) []result {
	return []result{
		v.outranks("essential", "background", true),
		is(v.runs("payments") && v.pod("payments").Spec.PriorityClassName == "essential",
			when(!v.gone("payments") && v.requested("payments", corev1.ResourceCPU) < 1500, "request-cut"), v.nodesChanged()),
		is(slices.Contains(v.preempted(), "experiment"), when(v.lastEnding("render").byHand() || v.lastEnding("experiment").byHand(), "by-hand")),
	}
}

func neverPreempt(v view) []result {
	class := v.class("next-in-line")
	return []result{
		v.outranks("next-in-line", "", neverPreempts(class), when(class.Name != "" && !neverPreempts(class), "may-preempt")),
		is(v.runs("forecast") && v.pod("forecast").Spec.PriorityClassName == class.Name && v.waits("cleanup"),
			when(v.runs("cleanup"), "freed-early"), when(v.recreated("cleanup"), "rival-removed"), v.nodesChanged()),
		is(len(v.preempted()) == 0),
	}
}

func globalDefault(v view) []result {
	class, pods := v.class("standard"), v.replicas("website")
	has := len(pods) > 0 && pods[0].Spec.PriorityClassName == "standard"
	return []result{
		v.outranks("standard", "scavenger", class.GlobalDefault, when(class.Name != "" && !class.GlobalDefault, "not-default")),
		is(has, when(v.template("website").Spec.PriorityClassName != "", "class-named"), when(class.GlobalDefault && !has, "old-priority")),
		is(v.waits("crawler") && len(v.preempted()) == 0),
	}
}

func priorityQuota(v view) []result {
	urgent := func(r corev1.ScopedResourceSelectorRequirement) bool {
		return r.Operator == corev1.ScopeSelectorOpIn && slices.Contains(r.Values, "urgent")
	}
	rationed, quotas := false, v.Sim.List(kube.ResourceQuota.Name, "marketing")
	for _, obj := range quotas {
		spec := obj.(*corev1.ResourceQuota).Spec
		counted := spec.Hard[corev1.ResourceName("count/pods")]
		rationed = rationed || spec.ScopeSelector != nil && (spec.Hard.Pods().Value() == 2 || counted.Value() == 2) &&
			slices.ContainsFunc(spec.ScopeSelector.MatchExpressions, urgent)
	}
	asks, runs := ptr.Deref(v.deployment("marketing/banners").Spec.Replicas, 5), len(v.replicas("marketing/banners"))
	return []result{
		is(rationed, when(len(quotas) > 0 && !rationed, "unscoped")),
		is(runs == 2, when(asks != 5, "scaled"), when(rationed && runs > 2, "quota-late")),
		is(len(v.replicas("marketing/newsletter")) == 3),
	}
}

func priorityAndQoS(v view) []result {
	const needed = 850 << 20
	covered := func(v view) bool {
		return v.runs("orders") && v.requested("orders", corev1.ResourceMemory) >= needed*1000
	}
	busy := func(v view) bool {
		used, _ := v.Sim.MemoryUsage("", "orders")
		return used.Value() >= needed
	}
	evicted, e := v.pod("preview").Status.Reason == "Evicted", v.lastEnding("preview")
	return []result{
		is(covered(v), when(v.recreated("orders") && v.requested("orders", corev1.ResourceMemory) < needed*1000, "request-small")),
		is(busy(v)),
		is(evicted && v.runs("notes"), when(evicted && e.pod != nil && (!covered(e.then) || !busy(e.then)), "evicted-early")),
	}
}

func deviceClaims(v view) []result {
	lacks := slices.ContainsFunc(v.replicas("render"), func(pod *corev1.Pod) bool { return len(v.devices(pod)) == 0 })
	hoards := slices.ContainsFunc(v.replicas("render"), func(pod *corev1.Pod) bool { return len(v.devices(pod)) > 1 })
	return []result{
		is(v.runsOn("train", "cedar") && len(v.devices(v.pod("train"))) == 2),
		is(v.runsWithin("render", 2, "birch") && !hoards, when(ptr.Deref(v.deployment("render").Spec.Replicas, 2) != 2, "scaled"), when(lacks, "claim-dropped")),
	}
}

func exam(v view) []result {
	pod, catalog := v.pod("tokenizer"), apart("catalog", 2, corev1.LabelHostname)(v)
	required, _ := nodeTerms(pod)
	insists, answer := insistsOn(pod, "compliance", corev1.NodeSelectorOpIn, "pci"), v.file("answer.txt")
	return []result{
		v.wantsTaint("worker-3", "restricted", corev1.TaintEffectNoSchedule,
			v.node("worker-3").Labels["compliance"] == "pci" && v.taints("worker-3") == "restricted=cards:NoSchedule"),
		is(v.class("revenue").Value == 750000 && v.class("overnight").Value == 50 && neverPreempts(v.class("overnight"))),
		is(v.runsOn("tokenizer", "worker-3") && pod.Spec.PriorityClassName == "revenue" && insists, when(required != nil && !insists, "any-value"), v.pinned(pod)),
		is(catalog[0].met && catalog[1].met, catalog[0].mistake, catalog[1].mistake),
		is(pod.Spec.NodeName != "" && answer == pod.Spec.NodeName),
	}
}
