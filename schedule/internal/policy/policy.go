// Package policy says which admission steps could refuse or change a workload's pods: Pod Security, webhooks, and the
// policies of Kubernetes, Kyverno and Gatekeeper. It runs none of them. Where it cannot tell if one applies, it does.
package policy

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// A Subject is a pod or a workload.
type Subject struct {
	Namespace       string
	NamespaceLabels labels.Set
	// Requests are for all that must be admitted for its pods to be.
	Requests []Request
	// Spec and Annotations are the pods'.
	Spec        *corev1.PodSpec
	Annotations map[string]string
}

// A Request is one to create an object.
type Request struct {
	Kind   *kube.Kind
	Labels labels.Set
}

// A Policy is an object that has a say in admission.
type Policy struct {
	custom.Object
	// Mutates is set if it may also change what it admits.
	Mutates bool
	match   matcher
}

type matcher func(Subject, Request) bool

// Meets reports whether the policy applies to the subject.
func (p Policy) Meets(s Subject) bool {
	if own := p.Key().Namespace; own != "" && own != s.Namespace {
		return false
	}
	return slices.ContainsFunc(s.Requests, func(r Request) bool { return p.match(s, r) })
}

// All returns the policies among the objects, less those that only audit or warn.
func All(objects []runtime.Object) (policies []Policy) {
	var bindings []custom.Object
	for o := range custom.All(objects) {
		if o.Kind.Group == custom.AdmissionGroup && strings.HasSuffix(o.Kind.Kind, "Binding") {
			bindings = append(bindings, o)
		}
	}
	for o := range custom.All(objects) {
		p, spec := Policy{Object: o}, o.At("spec")
		mutates := strings.Contains(o.Kind.Kind, "Mutating") || o.Kind.Group == "mutations.gatekeeper.sh"
		switch group, kind := o.Kind.Group, o.Kind.Kind; {
		case group == custom.AdmissionGroup && strings.HasSuffix(kind, "WebhookConfiguration"):
			p.match = anyOf(o.At("webhooks").Items(), func(hook custom.Field) matcher { return resources(hook, hook.At("rules")) })
		case group == custom.AdmissionGroup && strings.HasSuffix(kind, "Policy"):
			p.match = bound(o, bindings, mutates)
		case group == "policies.kyverno.io" && (mutates || strings.HasSuffix(kind, "ValidatingPolicy")):
			if actions := spec.At("validationActions"); !actions.Present() || actions.Lists("Deny") {
				p.match = resources(spec.At("matchConstraints"), spec.At("matchConstraints.resourceRules"))
			}
		case group == "kyverno.io" && (kind == "ClusterPolicy" || kind == "Policy"):
			rules := slices.DeleteFunc(spec.At("rules").Items(), func(rule custom.Field) bool { return !kyvernoActs(spec, rule) })
			mutates = slices.ContainsFunc(rules, func(rule custom.Field) bool { return rule.At("mutate").Present() })
			p.match = anyOf(rules, kyvernoRule)
		case group == "constraints.gatekeeper.sh" && !slices.Contains([]string{"dryrun", "warn"}, spec.At("enforcementAction").Text()),
			group == "mutations.gatekeeper.sh":
			p.match = gatekeeper(spec)
		}
		if p.Mutates = mutates; p.match != nil {
			policies = append(policies, p)
		}
	}
	return policies
}

func anyOf[T any](list []T, compile func(T) matcher) matcher {
	var all []matcher
	for _, item := range list {
		all = append(all, compile(item))
	}
	return func(s Subject, r Request) bool {
		return slices.ContainsFunc(all, func(m matcher) bool { return m(s, r) })
	}
}

// selectors matches by the labels of the namespace and of the object. One that is absent or invalid selects all.
func selectors(namespace, object custom.Field) matcher {
	compile := func(f custom.Field) labels.Selector {
		var written metav1.LabelSelector
		if !f.Into(&written) {
			return labels.Everything()
		}
		selector, err := metav1.LabelSelectorAsSelector(&written)
		if err != nil {
			return labels.Everything()
		}
		return selector
	}
	namespaces, objects := compile(namespace), compile(object)
	return func(s Subject, r Request) bool {
		return namespaces.Matches(s.NamespaceLabels) && objects.Matches(r.Labels)
	}
}

// resources matches as a webhook or an admission policy does.
func resources(f, rules custom.Field) matcher {
	covers := func(rules custom.Field, kind *kube.Kind) bool {
		return slices.ContainsFunc(rules.Items(), func(rule custom.Field) bool {
			operations := rule.At("operations")
			return rule.At("apiGroups").Lists("*", kind.Group) && rule.At("resources").Lists("*", "*/*", kind.Plural, kind.Plural+"/*") &&
				rule.At("scope").Text() != "Cluster" && (operations.Lists("*", "CREATE") || kind != kube.Pod && operations.Lists("UPDATE"))
		})
	}
	selected := selectors(f.At("namespaceSelector"), f.At("objectSelector"))
	return func(s Subject, r Request) bool {
		return covers(rules, r.Kind) && !covers(f.At("excludeResourceRules"), r.Kind) && selected(s, r)
	}
}

// bound matches an admission policy, which does nothing but through a binding.
func bound(policy custom.Object, bindings []custom.Object, mutates bool) matcher {
	constraints := policy.At("spec.matchConstraints")
	own := resources(constraints, constraints.At("resourceRules"))
	bindings = slices.DeleteFunc(slices.Clone(bindings), func(b custom.Object) bool {
		return b.Kind.Kind != policy.Kind.Kind+"Binding" || b.At("spec.policyName").Text() != policy.GetName() ||
			!mutates && !b.At("spec.validationActions").Lists("Deny")
	})
	through := anyOf(bindings, func(b custom.Object) matcher {
		narrowed := b.At("spec.matchResources")
		return resources(narrowed, narrowed.At("resourceRules").Or(constraints.At("resourceRules")))
	})
	return func(s Subject, r Request) bool { return own(s, r) && through(s, r) }
}

func kyvernoActs(spec, rule custom.Field) bool {
	enforces := func(action custom.Field) bool { return strings.EqualFold(action.Text(), "Enforce") }
	overrides := rule.At("validate.failureActionOverrides").Or(spec.At("validationFailureActionOverrides")).Items()
	switch {
	case spec.At("admission").Value == false:
		return false
	case rule.At("validate").Present():
		return enforces(rule.At("validate.failureAction").Or(spec.At("validationFailureAction"))) ||
			slices.ContainsFunc(overrides, func(o custom.Field) bool { return enforces(o.At("action")) })
	}
	return rule.At("verifyImages").Present() || rule.At("mutate").Present() && !rule.At("mutate.targets").Present()
}

func kyvernoRule(rule custom.Field) matcher {
	filter := func(f custom.Field) matcher {
		f = f.At("resources")
		selected := selectors(f.At("namespaceSelector"), f.At("selector"))
		return func(s Subject, r Request) bool {
			isKind := func(kind string) bool { return globs([]string{path.Base(kind)}, r.Kind.Name) }
			return (!f.At("kinds").Present() || slices.ContainsFunc(f.At("kinds").Texts(), isKind)) &&
				(!f.At("namespaces").Present() || globs(f.At("namespaces").Texts(), s.Namespace)) &&
				(!f.At("operations").Present() || f.At("operations").Lists("CREATE") || r.Kind != kube.Pod && f.At("operations").Lists("UPDATE")) && selected(s, r)
		}
	}
	filters := func(f custom.Field) []custom.Field {
		if f.At("resources").Present() {
			return []custom.Field{f}
		}
		return f.At("any").Items()
	}
	// An exclusion counts only if all that it asks for is understood.
	understood := func(f custom.Field) bool {
		for key := range f.At("resources").Map() {
			if key != "kinds" && key != "namespaces" {
				return false
			}
		}
		return len(f.Map()) == 1 && len(f.At("resources").Map()) > 0
	}
	all := rule.At("match.all").Items()
	some := anyOf(filters(rule.At("match")), filter)
	excluded := anyOf(slices.DeleteFunc(filters(rule.At("exclude")), func(f custom.Field) bool { return !understood(f) }), filter)
	return func(s Subject, r Request) bool {
		every := len(all) > 0 && !slices.ContainsFunc(all, func(f custom.Field) bool { return !filter(f)(s, r) })
		return (every || some(s, r)) && !excluded(s, r)
	}
}

func gatekeeper(spec custom.Field) matcher {
	match := spec.At("match")
	selected := selectors(match.At("namespaceSelector"), match.At("labelSelector"))
	return func(s Subject, r Request) bool {
		names := func(list custom.Field) bool {
			return len(list.Items()) == 0 || slices.ContainsFunc(list.Items(), func(f custom.Field) bool {
				return !f.At("kinds").Present() || f.At("kinds").Lists("*", r.Kind.Name)
			})
		}
		return names(match.At("kinds")) && names(spec.At("applyTo")) && match.At("scope").Text() != "Cluster" && selected(s, r) &&
			(len(match.At("namespaces").Items()) == 0 || globs(match.At("namespaces").Texts(), s.Namespace)) &&
			!globs(match.At("excludedNamespaces").Texts(), s.Namespace)
	}
}

func globs(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // one that is malformed matches nothing
		return matches
	})
}
