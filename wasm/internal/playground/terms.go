package playground

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/taints"
)

// A term is a condition on a node, or a group of them.
type term struct {
	Topic    string `json:"topic,omitempty"`
	Operator string `json:"operator,omitempty"`
	Text     string `json:"text,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Met      bool   `json:"met"`
	Weight   int32  `json:"weight,omitempty"`
	Place    Place  `json:"place,omitzero"`
	Terms    []term `json:"terms,omitempty"`
}

func allOf(topic string, place Place, terms []term) term {
	met := !slices.ContainsFunc(terms, func(t term) bool { return !t.Met })
	return term{Topic: topic, Operator: "AND", Met: met, Place: place, Terms: terms}
}

// A judgement is one pod on one node. The truth of its terms comes from the verdict and from the leaf packages.
type judgement struct {
	cluster *schedule.Cluster
	pod     *corev1.Pod
	node    *corev1.Node
	verdict schedule.Verdict
}

const (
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
		group.Actual = "an empty term matches no node"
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
		t.Actual = "the node has no such label"
	} else if has := r.Key + "=" + value; has != t.Text && (!t.Met || r.Operator != corev1.NodeSelectorOpExists) {
		t.Actual = "the node has " + has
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
		add("podAffinity", podTermText(t), j.inPod("%s[%d]", podAffinityPath+required, i))
	}
	for i, t := range podRules.AntiAffinity {
		add("podAntiAffinity", podTermText(t), j.inPod("%s[%d]", antiAffinityPath+required, i))
	}
	for _, c := range spread.Hard {
		add("spread", fmt.Sprintf("%v by %s, maxSkew %d", c.Selector, c.TopologyKey, c.MaxSkew), j.constraintPlace(c.Index))
	}
	return terms
}

func podTermText(t affinity.PodTerm) string {
	return fmt.Sprintf("%v by %s", t.Selector, t.TopologyKey)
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
			terms[i].Met, terms[i].Actual = false, r.Detail()
		} else {
			terms = append(terms, term{Text: r.Predicate, Actual: r.Detail(), Place: place})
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
		wish := term{Text: podTermText(t), Actual: words.Count(near, "such pod") + " there"}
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
		return j.containerPlace("ports", func(c corev1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort == cause.Port })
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
		return placeIn(j.node, "spec.unschedulable")
	}
	return placeIn(j.pod, "spec")
}

func (j judgement) taintPlace(i int) Place { return placeIn(j.node, fmt.Sprintf("spec.taints[%d]", i)) }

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
	asks := func(r corev1.ResourceRequirements) bool {
		_, ok := r.Requests[name]
		return ok
	}
	if j.pod.Spec.Resources != nil && asks(*j.pod.Spec.Resources) {
		return placeIn(j.pod, "spec."+field)
	}
	return j.containerPlace(field, func(c corev1.Container) bool { return asks(c.Resources) })
}

// containerPlace returns a field of the first container that has what is sought.
func (j judgement) containerPlace(field string, has func(corev1.Container) bool) Place {
	list, i := "containers", slices.IndexFunc(j.pod.Spec.Containers, has)
	if early := slices.IndexFunc(j.pod.Spec.InitContainers, has); i < 0 && early >= 0 {
		list, i = "initContainers", early
	}
	return j.inPod("spec.%s[%d].%s", list, max(i, 0), field)
}

func placeIn(obj kube.Object, path string) Place {
	key := kube.KeyOf(obj)
	return Place{key.Kind, key.Namespace, key.Name, path}
}
