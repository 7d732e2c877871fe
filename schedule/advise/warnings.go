package advise

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/taints"
)

// A Warning is something in a pod's spec that is valid, but probably not what was meant.
type Warning struct {
	Kind WarningKind
	// Pod is the first of those that the warning holds for.
	Pod *corev1.Pod
	// Owner names what a person would edit, like "Deployment default/web".
	Owner string
	// Field is a path in the pod, like "spec.tolerations[0]".
	Field   string
	Message string
}

// A WarningKind names a kind of mistake.
type WarningKind string

const (
	// UndrawnToleration is a toleration for a dedicated pool, with nothing that draws the pod there.
	UndrawnToleration WarningKind = "undrawn-toleration"
	// Typo is a label key or value that nothing has, and that is a slip away from one in use.
	Typo WarningKind = "typo"
	// UnsatisfiableTerm is a node term that no node could ever match.
	UnsatisfiableTerm WarningKind = "unsatisfiable-term"
	// ExcludesNothing is NotIn requirements that cancel out because their terms are ORed.
	ExcludesNothing WarningKind = "excludes-nothing"
	// UnknownTopologyKey is a topologyKey that no node has.
	UnknownTopologyKey WarningKind = "unknown-topology-key"
	// NoPriority is a workload without a PriorityClass, beside classes whose pods can evict it.
	NoPriority WarningKind = "no-priority"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
	nodeTermsField = "spec.affinity.nodeAffinity." + requiredField + ".nodeSelectorTerms"
)

// Warnings returns the likely mistakes in admitted pods, once for each workload.
func (a *Advisor) Warnings(pods ...*corev1.Pod) []Warning {
	in := inspection{Advisor: a, pools: map[string]string{}}
	seen, owners := map[kube.Key]bool{}, map[kube.Key]bool{}
	for _, pod := range pods {
		if pod == nil || kube.Mirror(pod) || seen[family(pod)] {
			continue
		}
		seen[family(pod)] = true
		rules, err := affinity.ForNodes(pod)
		if err != nil {
			continue // the scheduler refuses it, and says why
		}
		in.pod, in.rules = pod, rules
		from := len(in.found)
		in.nodeTerms()
		in.exclusions()
		in.podTerms()
		in.tolerations()
		in.priority()
		in.sharedDisks()
		if len(in.found) == from {
			continue
		}
		// Owners are looked up only now, since that indexes the whole input.
		owner := a.ownerOf(pod)
		if owners[owner] {
			in.found = in.found[:from]
		}
		owners[owner] = true
		for i := range in.found[from:] {
			in.found[from+i].Owner = owner.String()
		}
	}
	return in.found
}

// An inspection looks at one pod after another.
type inspection struct {
	*Advisor
	pod   *corev1.Pod
	rules affinity.NodeRules
	found []Warning

	// The answers that pods share.
	pools    map[string]string
	evictors []string
	users    map[kube.Key][]*corev1.Pod // by claim
}

func (in *inspection) warn(kind WarningKind, field, format string, args ...any) {
	in.found = append(in.found, Warning{Kind: kind, Pod: in.pod, Field: field, Message: words.Say(format, args...)})
}

func (in *inspection) nodeTerms() {
	for _, r := range in.rules.Selector.Requirements {
		in.nodeSpelling("spec.nodeSelector["+r.Key+"]", r)
	}
	if !isDaemon(in.pod) { // a daemon's terms are its controller's, and name one node
		for i, term := range in.rules.Required {
			in.nodeTerm(fmt.Sprintf("%s[%d]", nodeTermsField, i), term)
		}
	}
	for i, term := range in.rules.Preferred {
		in.nodeTerm(fmt.Sprintf("spec.affinity.nodeAffinity.%s[%d].preference", preferredField, i), term)
	}
}

func (in *inspection) nodeTerm(field string, term affinity.NodeTerm) {
	possible := func(selector affinity.Selector) bool {
		_, ok := affinity.NodeRules{Selector: selector, Required: []affinity.NodeTerm{term}}.Satisfiable()
		return ok
	}
	asked := affinity.Selector{Requirements: term.Requirements}
	switch {
	case term.Err != nil:
		in.warn(UnsatisfiableTerm, field, "the scheduler cannot parse this term, so no node could ever match it: %v", term.Err)
	case !term.Usable():
		in.warn(UnsatisfiableTerm, field, "an empty term matches no node")
	case possible(in.rules.Selector):
		for _, r := range term.Requirements {
			in.nodeSpelling(field, r)
		}
	case possible(affinity.Selector{}):
		in.warn(UnsatisfiableTerm, field, "no node could ever match both %v and the nodeSelector %v", asked, in.rules.Selector)
	default:
		in.warn(UnsatisfiableTerm, field, "no node could ever match %v: the requirements of one term must all hold", asked)
	}
}

func (in *inspection) nodeSpelling(field string, r affinity.Requirement) {
	labels := in.nodeLabels()
	if meant, ok := labels.correct(r); ok {
		in.warn(Typo, field, "no node has %s; did you mean %v?", wordUnknown(r, meant), meant)
		return
	}
	// The next in a series is worth a word only if the requirement then selects nothing.
	inUse := labels.values[r.Key]
	if r.Operator != corev1.NodeSelectorOpIn || slices.ContainsFunc(r.Values, func(value string) bool { return inUse[value] }) {
		return
	}
	siblings := slices.DeleteFunc(slices.Sorted(maps.Keys(inUse)), func(value string) bool { return words.Nearest(r.Values[0], value) == "" })
	if len(siblings) > 0 {
		in.warn(Typo, field, "no node has %v; did you mean %s?", r, words.Some(siblings, 3))
	}
}

// wordUnknown names the part of a requirement that its correction changes.
func wordUnknown(r, meant affinity.Requirement) string {
	if r.Key != meant.Key {
		return words.Say("the label %s", r.Key)
	}
	unknown := slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool { return slices.Contains(meant.Values, value) })
	return words.Say("%s=%s", r.Key, words.Join(unknown, " or "))
}

// exclusions warns if the required terms would match the same nodes without their NotIn requirements.
func (in *inspection) exclusions() {
	const mostTerms = 8 // implication can take time exponential in their number
	if n := len(in.rules.Required); n < 2 || n > mostTerms {
		return
	}
	var excluded []string
	rest, unconditional := affinity.NodeRules{Selector: in.rules.Selector}, false
	for _, term := range in.rules.Required {
		if !term.Usable() {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(term.Requirements), func(r affinity.Requirement) bool {
			if r.Operator == corev1.NodeSelectorOpNotIn {
				excluded = append(excluded, r.String())
			}
			return r.Operator == corev1.NodeSelectorOpNotIn
		})
		rest.Required, unconditional = append(rest.Required, affinity.NodeTerm{Requirements: kept}), unconditional || len(kept) == 0
	}
	if unconditional {
		rest.Required = nil
	}
	if len(excluded) < 2 {
		return
	}
	if _, same := rest.Implies(in.rules); same {
		in.warn(ExcludesNothing, nodeTermsField, "%s exclude no node, because terms are ORed: put them in one term", words.Join(excluded, " and "))
	}
}

func (in *inspection) podTerms() {
	rules, _ := affinity.ForPods(in.pod) // both are empty if the scheduler would refuse them
	spread, _ := affinity.ForSpread(in.pod)
	seen := map[string]int{}
	check := func(list string, term affinity.PodTerm, inner string) {
		in.podTerm(fmt.Sprintf("spec.affinity.%s[%d]%s", list, seen[list], inner), term.TopologyKey, term.Selector)
		seen[list]++
	}
	for _, term := range rules.Affinity {
		check("podAffinity."+requiredField, term, "")
	}
	for _, term := range rules.AntiAffinity {
		check("podAntiAffinity."+requiredField, term, "")
	}
	for _, term := range rules.Preferred {
		if term.Weight > 0 {
			check("podAffinity."+preferredField, term, ".podAffinityTerm")
		} else {
			check("podAntiAffinity."+preferredField, term, ".podAffinityTerm")
		}
	}
	for _, c := range slices.Concat(spread.Hard, spread.Soft) {
		in.podTerm(fmt.Sprintf("spec.topologySpreadConstraints[%d]", c.Index), c.TopologyKey, c.Selector)
	}
}

func (in *inspection) podTerm(field, topologyKey string, selector affinity.Selector) {
	if labels := in.nodeLabels(); len(in.nodes()) > 0 && !labels.hasKey(topologyKey) {
		hint := ""
		if meant := labels.correctKey(topologyKey); meant != "" {
			hint = words.Say("; did you mean %s?", meant)
		}
		in.warn(UnknownTopologyKey, field+".topologyKey", "no node has the topology key %s%s", topologyKey, hint)
	}
	for _, r := range selector.Requirements {
		// Most terms select the pod's own kind, which settles it without a look at all other pods.
		if value, present := in.pod.Labels[r.Key]; present && (len(r.Values) == 0 || slices.Contains(r.Values, value)) {
			continue
		}
		if meant, ok := in.podLabels().correct(r); ok {
			in.warn(Typo, field+".labelSelector", "no pod has %s; did you mean %v?", wordUnknown(r, meant), meant)
		}
	}
}

// tolerations warns of those that open a dedicated pool to a pod that may as well land outside it.
func (in *inspection) tolerations() {
	for i, t := range in.pod.Spec.Tolerations {
		if t.Key == "" || isControlPlane(t.Key) || nodes.IsCondition(corev1.Taint{Key: t.Key}) || isDaemon(in.pod) || in.followsOthers() {
			continue
		}
		id := fmt.Sprint(i, in.rules, encode(in.pod.Spec.Tolerations))
		message, known := in.pools[id]
		if !known {
			message = in.undrawn(t)
			in.pools[id] = message
		}
		if message != "" {
			in.warn(UndrawnToleration, fmt.Sprintf("spec.tolerations[%d]", i), "%s", message)
		}
	}
}

// followsOthers reports whether the pod is led by something other than node labels: a device, or other pods.
func (in *inspection) followsOthers() bool {
	for name := range in.cluster.Requests(in.pod) {
		if strings.Contains(string(name), "/") {
			return true
		}
	}
	a := in.pod.Spec.Affinity
	return len(in.pod.Spec.ResourceClaims) > 0 || a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

// undrawn returns the warning for one toleration, or "".
func (in *inspection) undrawn(t corev1.Toleration) string {
	var taint corev1.Taint
	var pool, outside []*corev1.Node
	for _, n := range in.nodes() {
		node := n.Object()
		if !in.rules.Match(node) || !taints.Allow(in.pod.Spec.Tolerations, node.Spec.Taints) {
			continue
		}
		barriers := taints.Untolerated(nil, node.Spec.Taints)
		if i := slices.IndexFunc(barriers, func(b corev1.Taint) bool { return taints.Tolerates([]corev1.Toleration{t}, b) }); i >= 0 {
			taint, pool = barriers[i], append(pool, node)
		} else if len(barriers) == 0 {
			outside = append(outside, node)
		}
	}
	if len(pool) == 0 || len(outside) == 0 {
		return ""
	}
	byPreference := func(a, b *corev1.Node) int { return int(in.rules.Score(a) - in.rules.Score(b)) }
	if byPreference(slices.MaxFunc(pool, byPreference), slices.MaxFunc(outside, byPreference)) > 0 {
		return ""
	}
	advice := "label the pool and add a nodeSelector"
	if label := distinguishing(pool, outside, taint.Key); label != "" {
		advice = words.Say("add the nodeSelector %s", label)
	}
	return words.Say("tolerating %s lets the pod onto that pool, but nothing draws it there, so it may as well land on %s: %s",
		taint.ToString(), outside[0].Name, advice)
}

// distinguishing returns a label, with the given key if possible, that all nodes of the pool have and none outside, or "".
func distinguishing(pool, outside []*corev1.Node, first string) string {
	for _, key := range append([]string{first}, slices.Sorted(maps.Keys(pool[0].Labels))...) {
		r := affinity.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{pool[0].Labels[key]}}
		has := func(node *corev1.Node) bool { return r.Match(r.ValueOn(node)) }
		if key != corev1.LabelHostname && !slices.ContainsFunc(outside, has) && !slices.ContainsFunc(pool, func(n *corev1.Node) bool { return !has(n) }) {
			return r.String()
		}
	}
	return ""
}

func (in *inspection) priority() {
	if in.pod.Spec.PriorityClassName != "" || priority.Of(in.pod) != 0 {
		return
	}
	if in.evictors == nil {
		in.evictors = []string{}
		for _, class := range slices.Backward(in.preemptingClasses()) {
			if class.Value > 0 {
				in.evictors = append(in.evictors, class.Name)
			}
		}
	}
	if len(in.evictors) > 0 {
		in.warn(NoPriority, "spec", "with no priorityClassName its priority is 0, so pods of class %s can evict it", words.Some(in.evictors, 2))
	}
}
