package playground

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/taints"
)

// A term is a condition on a node, or a group of them.
type term struct {
	Topic    string `json:"topic,omitempty"`
	Operator string `json:"operator,omitempty"`
	// Number is that of a node affinity term, as the reasons count them.
	Number int    `json:"number,omitempty"`
	Text   string `json:"text,omitempty"`
	Actual string `json:"actual,omitempty"`
	Met    bool   `json:"met"`
	Weight int32  `json:"weight,omitempty"`
	Place  Place  `json:"place,omitzero"`
	Terms  []term `json:"terms,omitempty"`
}

func allOf(topic string, place Place, terms []term) term {
	met := !slices.ContainsFunc(terms, func(t term) bool { return !t.Met })
	return term{Topic: topic, Operator: "AND", Met: met, Place: place, Terms: terms}
}

// A judgement is one pod on one node. The truth of its terms comes from the verdict and from the leaf packages.
type judgement struct {
	Voice
	cluster *schedule.Cluster
	pod     *corev1.Pod
	node    *corev1.Node
	verdict schedule.Verdict
}

func (j judgement) on(v schedule.Verdict) judgement {
	n, _ := j.cluster.Node(v.Node)
	j.node, j.verdict = n.Object(), v
	return j
}

// detail words a reason. A shortage also names the nominated pods that it has counted, which the node does not hold yet.
func (j judgement) detail(r schedule.Reason) string {
	n, _ := j.cluster.Node(j.node.Name)
	short, ok := r.Cause.(schedule.Shortage)
	if !ok || short.Free >= n.Allocatable(short.Resource)-n.Requested(short.Resource) {
		return j.Of(r.Detail())
	}
	var nominees []string
	for _, pod := range j.cluster.Queue() {
		if pod.Status.NominatedNodeName == j.node.Name && podName(pod) != podName(j.pod) && priority.Of(pod) >= priority.Of(j.pod) {
			nominees = append(nominees, podName(pod))
		}
	}
	if nominees == nil {
		return j.Of(r.Detail())
	}
	return j.Of(words.Say("%s, counting the room kept for the nominated %s", r.Detail(), words.Some(nominees, 3)))
}

const (
	cordonPath       = "spec.unschedulable"
	required         = ".requiredDuringSchedulingIgnoredDuringExecution"
	preferred        = ".preferredDuringSchedulingIgnoredDuringExecution"
	nodeAffinityPath = "spec.affinity.nodeAffinity"
	nodeTermsPath    = nodeAffinityPath + required + ".nodeSelectorTerms"
	podAffinityPath  = "spec.affinity.podAffinity"
	antiAffinityPath = "spec.affinity.podAntiAffinity"
)

func (j judgement) inPod(format string, args ...any) Place {
	return placeIn(j.pod, fmt.Sprintf(format, args...))
}

// terms returns the tree of what the pod requires and, if it prefers anything, the tree of that.
func (j judgement) terms() []term {
	// The scheduler has compiled these a moment ago.
	nodeRules, _ := affinity.ForNodes(j.pod)
	podRules, _ := affinity.ForPods(j.pod)
	spreadRules, _ := affinity.ForSpread(j.pod)

	musts := j.nodeTerms(nodeRules)
	musts = append(musts, j.withReasons(j.verdictTerms(podRules, spreadRules))...)
	root := allOf("required", Place{}, musts)
	root.Met = j.verdict.Feasible
	if wishes := j.preferences(nodeRules, podRules); len(wishes) > 0 {
		return []term{root, {Topic: "preferred", Terms: wishes}}
	}
	return []term{root}
}

func (j judgement) nodeTerms(rules affinity.NodeRules) (terms []term) {
	var selector []term
	for _, r := range rules.Selector.Requirements {
		selector = append(selector, j.requirement(r, j.inPod("spec.nodeSelector[%s]", r.Key)))
	}
	if len(selector) > 0 {
		terms = append(terms, allOf("nodeSelector", j.inPod("spec.nodeSelector"), selector))
	}
	if rules.Required == nil {
		return terms
	}
	alternatives := term{Topic: "nodeAffinity", Operator: "OR", Place: j.inPod(nodeTermsPath)}
	for i, t := range rules.Required {
		alternative := j.nodeTerm(t, fmt.Sprintf("%s[%d]", nodeTermsPath, i))
		alternative.Number = i + 1
		alternatives.Terms, alternatives.Met = append(alternatives.Terms, alternative), alternatives.Met || alternative.Met
	}
	return append(terms, alternatives)
}

func (j judgement) nodeTerm(t affinity.NodeTerm, path string) term {
	group := term{Topic: "term", Operator: "AND", Met: t.Match(j.node), Weight: t.Weight, Place: placeIn(j.pod, path)}
	for i, r := range t.Requirements {
		group.Terms = append(group.Terms, j.requirement(r, placeIn(j.pod, requirementPath(path, t, i))))
	}
	switch {
	case t.Err != nil:
		group.Actual = t.Err.Error()
	case len(group.Terms) == 0:
		group.Actual = j.Of("an empty term matches no node")
	case len(group.Terms) == 1:
		group.Terms[0].Weight = t.Weight
		return group.Terms[0]
	}
	return group
}

func requirementPath(termPath string, t affinity.NodeTerm, i int) string {
	if t.Requirements[i].Field {
		return fmt.Sprintf("%s.matchFields[%d]", termPath, i-slices.IndexFunc(t.Requirements, func(r affinity.Requirement) bool { return r.Field }))
	}
	return fmt.Sprintf("%s.matchExpressions[%d]", termPath, i)
}

func (j judgement) requirement(r affinity.Requirement, place Place) term {
	value, present := r.ValueOn(j.node)
	t := term{Text: r.String(), Met: r.Match(value, present), Place: place}
	if !present {
		t.Actual = j.Of("the node has no such label")
	} else if has := r.Key + "=" + value; has != t.Text && (!t.Met || r.Operator != corev1.NodeSelectorOpExists) {
		t.Actual = j.Of(words.Say("the node has %s", has))
	}
	return t
}

// verdictTerms returns the terms that hold unless the verdict has a reason in the same place.
func (j judgement) verdictTerms(podRules affinity.PodRules, spread affinity.SpreadRules) (terms []term) {
	add := func(topic, text string, place Place) {
		terms = append(terms, term{Topic: topic, Text: text, Met: true, Place: place})
	}
	terms = j.taintTerms(false)
	requests := j.cluster.Requests(j.pod)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if amount := requests[name]; !amount.IsZero() {
			add("resources", fmt.Sprintf("%s %s", &amount, name), j.requestPlace(name))
		}
	}
	for i, t := range podRules.Affinity {
		add("podAffinity", j.termText(t), j.inPod("%s[%d]", podAffinityPath+required, i))
	}
	for i, t := range podRules.AntiAffinity {
		add("podAntiAffinity", j.termText(t), j.inPod("%s[%d]", antiAffinityPath+required, i))
	}
	for _, c := range spread.Hard {
		add("spread", j.Of(words.Say("%v by %s, maxSkew %d", c.Selector, c.TopologyKey, c.MaxSkew)), j.constraintPlace(c.Index))
	}
	return terms
}

func (j judgement) termText(t affinity.PodTerm) string {
	return j.Of(words.Say("%v by %s", t.Selector, t.TopologyKey))
}

// withReasons fails the terms that the verdict names, and adds one for each reason that has none.
func (j judgement) withReasons(terms []term) []term {
	for _, r := range j.verdict.Reasons {
		switch cause := r.Cause.(type) {
		case schedule.UntoleratedTaint:
			continue
		case schedule.UnmetRequirement:
			if cause.Source != schedule.FromProfile {
				continue
			}
		case schedule.UnusableTerm:
			if cause.Source != schedule.FromProfile {
				continue
			}
		}
		place := j.placeOf(r)
		if i := slices.IndexFunc(terms, func(t term) bool { return t.Met && t.Place == place }); i >= 0 {
			terms[i].Met, terms[i].Actual = false, j.detail(r)
		} else {
			terms = append(terms, term{Text: r.Predicate, Actual: j.detail(r), Place: place})
		}
	}
	return terms
}

func (j judgement) preferences(nodeRules affinity.NodeRules, podRules affinity.PodRules) (terms []term) {
	for i, t := range nodeRules.Preferred {
		terms = append(terms, j.nodeTerm(t, fmt.Sprintf("%s[%d].preference", nodeAffinityPath+preferred, i)))
	}
	attracting := 0
	for i, t := range podRules.Preferred {
		near := j.countNear(t)
		wish := term{Text: j.termText(t), Actual: j.Of(words.Say("%s there", words.Count(near, "such pod")))}
		if t.Weight >= 0 {
			attracting++
			wish.Topic, wish.Met, wish.Weight, wish.Place = "podAffinity", near > 0, t.Weight, j.inPod("%s[%d]", podAffinityPath+preferred, i)
		} else {
			wish.Topic, wish.Met, wish.Weight, wish.Place = "podAntiAffinity", near == 0, -t.Weight, j.inPod("%s[%d]", antiAffinityPath+preferred, i-attracting)
		}
		terms = append(terms, wish)
	}
	return append(terms, j.taintTerms(true)...)
}

// taintTerms returns a term for each of the node's taints that is a mere preference, or for each that is not.
func (j judgement) taintTerms(preferences bool) (terms []term) {
	for i, taint := range j.node.Spec.Taints {
		if (taint.Effect == corev1.TaintEffectPreferNoSchedule) == preferences {
			met := taints.Tolerates(j.pod.Spec.Tolerations, taint)
			terms = append(terms, term{Topic: "taints", Text: taint.ToString(), Met: met, Place: j.taintPlace(i)})
		}
	}
	return terms
}

// countNear counts the pods that the term selects in the node's domain.
func (j judgement) countNear(t affinity.PodTerm) (count int) {
	domain, has := j.node.Labels[t.TopologyKey]
	if !has {
		return 0
	}
	namespaceLabels := map[string]map[string]string{}
	if !t.NamespaceSelector.None {
		for _, obj := range j.cluster.List(kube.Namespace.Name, "") {
			namespaceLabels[obj.(*corev1.Namespace).Name] = obj.(*corev1.Namespace).Labels
		}
	}
	for _, n := range j.cluster.Nodes() {
		if value, ok := n.Object().Labels[t.TopologyKey]; !ok || value != domain {
			continue
		}
		for _, pod := range n.Pods() {
			if t.Match(pod, namespaceLabels[pod.Namespace]) {
				count++
			}
		}
	}
	return count
}
