package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/policy"
)

// findPolicies notes a gap where Pod Security, a webhook or a policy could refuse or change pods that are yet to be made.
func (b *batch) findPolicies(objects []runtime.Object) {
	var policies []policy.Policy
	if len(b.errors) == 0 {
		policies = policy.All(objects)
	}
	enforced := false
	for _, namespace := range each[*corev1.Namespace](b) {
		enforced = enforced || namespace.Labels[policy.EnforceLabel] != ""
	}
	if len(policies) == 0 && !enforced {
		return
	}
	met := make([]map[string][]string, len(policies)) // by namespace, the names of what each policy meets
	for _, e := range b.entries {
		if !b.makesPods(e) {
			continue
		}
		subject := b.subject(e)
		if level, path, fault := policy.PodSecurity(subject); fault != "" {
			message := fmt.Sprintf("namespace %s enforces the Pod Security level %s, which could refuse its pods: %s", subject.Namespace, level, fault)
			path = strings.TrimPrefix(kube.KindOf(e.obj).TemplatePath+"."+path, ".")
			b.gaps = append(b.gaps, Gap{Problem: e.problem(path, message), Cause: "pod-security", Namespace: subject.Namespace})
		}
		for i, p := range policies {
			if p.Meets(subject) && !b.hasPassed(e, p) {
				if met[i] == nil {
					met[i] = map[string][]string{}
				}
				met[i][subject.Namespace] = append(met[i][subject.Namespace], kube.Known(e.obj).String())
			}
		}
	}
	for i, p := range policies {
		effect := "refuse"
		if p.Mutates {
			effect = "change or refuse"
		}
		for _, namespace := range slices.Sorted(maps.Keys(met[i])) {
			message := fmt.Sprintf("it is not modelled, and could %s the pods of %s", effect, words.Some(slices.Compact(met[i][namespace]), 3))
			b.gaps = append(b.gaps, Gap{Problem: problemIn(p.Object, "", message), Cause: "admission-policy", Namespace: namespace})
		}
	}
}

// hasPassed reports whether running pods show what a policy does to a workload: both were
// there already, and either its template is the same or the policy is one that changes pods.
func (b *batch) hasPassed(e *entry, p policy.Policy) bool {
	if p.Written() || e.Exported {
		return !p.Written()
	}
	template, _ := kube.Template(e.obj)
	if template == nil || e.previous == nil {
		return false
	}
	was, _ := kube.Template(defaulted(e.previous))
	return p.Mutates && b.admitter.precedents[kube.KeyOf(e.obj)] != nil || was != nil && kube.SameTemplate(was, template)
}

// makesPods reports whether an entry is a pod that is yet to be created, or the workload that a person would change to change some.
func (b *batch) makesPods(e *entry) bool {
	switch kind := kube.KindOf(e.obj); {
	case e.dropped && !e.ended || e.refused || e.Derived || kube.Spec(e.obj) == nil:
		return false
	case kind == kube.Pod:
		return e.isNew()
	case kind == kube.Job && e.Exported:
		return false
	case kube.Replicas(e.obj) != nil && ptr.Deref(*kube.Replicas(e.obj), 1) == 0 && e.scaler == nil:
		return false
	}
	return b.find(kube.Controller(e.obj)) == nil
}

func (b *batch) subject(e *entry) policy.Subject {
	key := kube.KeyOf(e.obj)
	s := policy.Subject{Namespace: key.Namespace, NamespaceLabels: labels.Set{corev1.LabelMetadataName: key.Namespace}, Spec: kube.Spec(e.obj)}
	if namespace := b.find(kube.Namespace.Key("", key.Namespace)); namespace != nil {
		s.NamespaceLabels = labels.Merge(namespace.obj.GetLabels(), s.NamespaceLabels)
	}
	s.Requests = []policy.Request{{Kind: kube.KindOf(e.obj), Labels: e.obj.GetLabels()}}
	s.Annotations = e.obj.GetAnnotations()
	if template, _ := kube.Template(e.obj); template != nil {
		s.Requests, s.Annotations = append(s.Requests, policy.Request{Kind: kube.Pod, Labels: template.Labels}), template.Annotations
		if e.Exported { // only its pods are yet to be admitted
			s.Requests = s.Requests[1:]
		}
	}
	return s
}
