package advise

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// A side is pod affinity or pod anti-affinity, which have the same fields.
type side string

const (
	attracting side = "affinity"
	repelling  side = "anti-affinity"
)

// of returns that side of a spec, or nil.
func (s side) of(spec *corev1.PodSpec) *corev1.PodAffinity {
	switch {
	case spec.Affinity == nil:
		return nil
	case s == repelling:
		return (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity)
	}
	return spec.Affinity.PodAffinity
}

// term returns the required term at an index, or nil if it is not one for this key.
func (s side) term(spec *corev1.PodSpec, index int, topologyKey string) *corev1.PodAffinityTerm {
	if a := s.of(spec); a != nil && index < len(a.RequiredDuringSchedulingIgnoredDuringExecution) {
		if term := &a.RequiredDuringSchedulingIgnoredDuringExecution[index]; term.TopologyKey == topologyKey {
			return term
		}
	}
	return nil
}

func softenTerm(s side, index int, compiled affinity.PodTerm) step {
	return podStep(Relax, costSoften, func(spec *corev1.PodSpec) bool {
		term := s.term(spec, index, compiled.TopologyKey)
		if term == nil {
			return false
		}
		a := s.of(spec)
		a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: *term})
		a.RequiredDuringSchedulingIgnoredDuringExecution = slices.Delete(a.RequiredDuringSchedulingIgnoredDuringExecution, index, index+1)
		return true
	}, "make the %s to %v by %s a preference", s, compiled.Selector, compiled.TopologyKey)
}

func (s site) forCompanion(c schedule.MissingCompanion) []step {
	steps := []step{softenTerm(attracting, c.Index, c.Term)}
	onTerm := func(edit func(*corev1.PodAffinityTerm) bool) func(*corev1.PodSpec) bool {
		return func(spec *corev1.PodSpec) bool {
			term := attracting.term(spec, c.Index, c.Term.TopologyKey)
			return term != nil && edit(term)
		}
	}
	for _, r := range c.Term.Selector.Requirements {
		if meant, ok := s.podLabels().correct(r); ok {
			return append(steps, podStep(Correct, costCorrect, onTerm(func(term *corev1.PodAffinityTerm) bool {
				return replaceInSelector(term.LabelSelector, r, meant)
			}), "correct the affinity to %v to %v", r, meant))
		}
	}
	// A term looks only in the pod's own namespace unless it says otherwise, which is easily missed.
	elsewhere := ""
	for _, pod := range s.pods() {
		if pod.Spec.NodeName == "" || !c.Term.Selector.Match(pod.Labels) {
			continue
		}
		if namespace := kube.KeyOf(pod).Namespace; slices.Contains(c.Term.Namespaces, namespace) {
			return steps
		} else if elsewhere == "" {
			elsewhere = namespace
		}
	}
	if elsewhere == "" || !c.Term.NamespaceSelector.None {
		return steps
	}
	return append(steps, podStep(Relax, costFineTune, onTerm(func(term *corev1.PodAffinityTerm) bool {
		term.Namespaces = append(slices.Clone(c.Term.Namespaces), elsewhere)
		return true
	}), "have the affinity to %v look in namespace %s too", c.Term.Selector, elsewhere))
}

func replaceInSelector(selector *metav1.LabelSelector, old, with affinity.Requirement) bool {
	if selector == nil {
		return false
	}
	if value, ok := selector.MatchLabels[old.Key]; ok && slices.Equal(old.Values, []string{value}) {
		delete(selector.MatchLabels, old.Key)
		selector.MatchLabels[with.Key] = with.Values[0]
		return true
	}
	for i := range selector.MatchExpressions {
		if e := &selector.MatchExpressions[i]; e.Key == old.Key && slices.Equal(e.Values, old.Values) {
			e.Key, e.Values = with.Key, slices.Clone(with.Values)
			return true
		}
	}
	return false
}

// forTopology returns remedies for a node that lacks a key which a constraint or a term divides nodes by.
func (s site) forTopology(key string) (steps []step) {
	if meant := s.nodeLabels().correctKey(key); meant != "" {
		steps = append(steps, podStep(Correct, costCorrect, func(spec *corev1.PodSpec) (found bool) {
			rename := func(own *string) {
				if *own == key {
					*own, found = meant, true
				}
			}
			for _, term := range kube.PodTerms(spec.Affinity) {
				rename(&term.TopologyKey)
			}
			for i := range spec.TopologySpreadConstraints {
				rename(&spec.TopologySpreadConstraints[i].TopologyKey)
			}
			return found
		}, "correct topologyKey %s to %s", key, meant))
	} else if domains := s.nodeLabels().values[key]; key == corev1.LabelHostname {
		steps = s.relabel(key, s.node.Name, true)
	} else if len(domains) > 0 {
		steps = s.relabel(key, slices.Min(slices.Collect(maps.Keys(domains))), true)
	}
	spread, _ := affinity.ForSpread(s.current)
	if i := slices.IndexFunc(spread.Hard, func(c affinity.Constraint) bool { return c.TopologyKey == key }); i >= 0 {
		return append(steps, softenConstraint(spread.Hard[i]))
	}
	rules, _ := affinity.ForPods(s.current)
	if i := slices.IndexFunc(rules.Affinity, func(t affinity.PodTerm) bool { return t.TopologyKey == key }); i >= 0 {
		return append(steps, softenTerm(attracting, i, rules.Affinity[i]))
	}
	return append(steps, overrideDefaultSpread(key, s.current))
}

// overrideDefaultSpread gives a pod a soft constraint of its own, at which the profile's default ones no longer apply.
func overrideDefaultSpread(key string, pod *corev1.Pod) step {
	return podStep(Relax, costSoften, func(spec *corev1.PodSpec) bool {
		if len(spec.TopologySpreadConstraints) > 0 {
			return false
		}
		selector := &metav1.LabelSelector{MatchLabels: maps.Clone(pod.Labels)}
		for _, own := range []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel} {
			delete(selector.MatchLabels, own)
		}
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector}}
		return true
	}, "spread over %s with ScheduleAnyway, in place of the profile's default constraints", key)
}

// onConstraint returns the edit of the constraint that c was compiled from.
func onConstraint(c affinity.Constraint, edit func(*corev1.TopologySpreadConstraint)) func(*corev1.PodSpec) bool {
	return func(spec *corev1.PodSpec) bool {
		found := c.Index < len(spec.TopologySpreadConstraints) && spec.TopologySpreadConstraints[c.Index].TopologyKey == c.TopologyKey
		if found {
			edit(&spec.TopologySpreadConstraints[c.Index])
		}
		return found
	}
}

func softenConstraint(c affinity.Constraint) step {
	soften := onConstraint(c, func(own *corev1.TopologySpreadConstraint) {
		own.WhenUnsatisfiable, own.MinDomains = corev1.ScheduleAnyway, nil
	})
	return podStep(Relax, costSoften, func(spec *corev1.PodSpec) bool {
		// The API allows one soft constraint for a key.
		hadSoft := slices.ContainsFunc(spec.TopologySpreadConstraints, func(own corev1.TopologySpreadConstraint) bool {
			return own.TopologyKey == c.TopologyKey && own.WhenUnsatisfiable == corev1.ScheduleAnyway
		})
		found := soften(spec)
		if found && hadSoft {
			spec.TopologySpreadConstraints = slices.Delete(spec.TopologySpreadConstraints, c.Index, c.Index+1)
		}
		return found
	}, "make the spread over %s ScheduleAnyway", c.TopologyKey)
}

func (s site) forSkew(skew schedule.Skew) []step {
	c := skew.Constraint
	if len(s.current.Spec.TopologySpreadConstraints) == 0 {
		return []step{overrideDefaultSpread(c.TopologyKey, s.current)}
	}
	maxSkew := c.MaxSkew + int32(skew.Count-c.Ceiling(skew.Floor, s.current.Labels))
	steps := []step{softenConstraint(c), podStep(Relax, costWiden, onConstraint(c, func(own *corev1.TopologySpreadConstraint) {
		own.MaxSkew = maxSkew
	}), "raise maxSkew over %s to %d", c.TopologyKey, maxSkew)}
	if domains := int32(max(skew.Domains, 1)); domains < c.MinDomains {
		steps = append(steps, podStep(Relax, costFineTune, onConstraint(c, func(own *corev1.TopologySpreadConstraint) {
			own.MinDomains = &domains
		}), "lower minDomains of %s to %d", c.TopologyKey, domains))
	}
	if !c.HonorTaints {
		steps = append(steps, podStep(Relax, costFineTune, onConstraint(c, func(own *corev1.TopologySpreadConstraint) {
			own.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}), "set nodeTaintsPolicy: Honor, so that the spread over %s leaves out tainted nodes", c.TopologyKey))
	}
	return steps
}
