package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// evidence says how well a dump shows the template that a pod was made from.
type evidence int

const (
	// guessed is the workload's template, although the pod may be of an earlier one.
	guessed evidence = iota
	// current is the template of a workload whose pod is up to date.
	current
	// revision is the template of a Deployment's revision, which never changes under its pods.
	revision
)

// learnWebhooks finds, for each workload, the exported pod that best shows what webhooks do to its template.
func (b *batch) learnWebhooks() {
	if !b.dumped[kube.Pod] {
		return
	}
	type owner struct {
		*entry   // the workload that a person would edit
		template *corev1.PodTemplateSpec
		evidence func(*corev1.Pod) evidence
	}
	owners, best := map[kube.Key]owner{}, map[*entry]*precedent{}
	var workloads []*entry
	for _, e := range b.byKind[kube.Pod] {
		pod := podOf(e)
		key := kube.Controller(pod)
		if !e.Exported || key == (kube.Key{}) {
			continue
		}
		o, seen := owners[key]
		if !seen {
			if o.entry = cmp.Or(b.find(b.manager(key)), b.find(key)); o.entry != nil {
				o.template, o.evidence = b.templateOf(key, o.entry)
			}
			owners[key] = o
		}
		if o.template == nil {
			continue
		}
		p := precedent{pod: pod, template: &o.template.Spec, evidence: o.evidence(pod)}
		if was := best[o.entry]; was == nil {
			best[o.entry], workloads = new(p), append(workloads, o.entry)
		} else if p.outranks(was) {
			*was = p
		}
	}

	b.admitter.precedents = make(map[kube.Key]*precedent, len(owners)+len(best))
	for key, o := range owners {
		b.admitter.precedents[key] = best[o.entry]
	}
	slices.SortFunc(workloads, func(e, f *entry) int { return cmp.Compare(e.Index, f.Index) })
	for _, e := range workloads {
		p := best[e]
		p.pod, p.limitRangesKnown = b.former().beforePlatform(p.pod, p.template), b.dumped[kube.LimitRange]
		b.admitter.precedents[kube.KeyOf(e.obj)] = p
		if key := workload.ClassKeys(&p.pod.Spec)[0]; key.Name != "" && !b.dumped[kube.PriorityClass] && named(b.admitter.priorityClasses, key.Name) == nil {
			b.admitter = b.admitter.With(workload.ClassOf(p.pod, key))
		}
	}
	b.warnOfInjected(workloads, best)
}

// templateOf returns the template that the pods of a controller were made from, which is nil if top is no
// workload, and a test of how sure that is. top is the controller or its manager.
func (b *batch) templateOf(controller kube.Key, top *entry) (*corev1.PodTemplateSpec, func(*corev1.Pod) evidence) {
	always := func(e evidence) func(*corev1.Pod) evidence { return func(*corev1.Pod) evidence { return e } }
	if own := b.find(controller).exported(); own != nil {
		template, _ := kube.Template(own)
		if kube.KindOf(own) == kube.ReplicaSet && (own.GetGeneration() <= 1 || kube.Controller(own) != kube.Key{}) {
			return template, always(revision)
		}
		return template, func(pod *corev1.Pod) evidence {
			if isBehind(pod, own) {
				return guessed
			}
			return current
		}
	}
	// The dump lacks the controller, so only the pod can tell whether it is of the manager's template.
	exported := top.exported()
	template, _ := kube.Template(defaulted(cmp.Or(exported, top.obj)))
	verdict := evidence(-1)
	return template, func(pod *corev1.Pod) evidence {
		if verdict < 0 || !controller.Alike() {
			switch pod = defaulted(b.former().beforePlatform(pod, &template.Spec)); {
			case !madeFrom(pod.Labels, &pod.Spec, template, controller.Kind == kube.DaemonSet.Name):
				verdict = guessed
			case exported != nil && controller.Kind == kube.ReplicaSet.Name:
				verdict = revision
			default:
				verdict = current
			}
		}
		return verdict
	}
}

// exported returns the object as the dump has it, or nil. e may be nil.
func (e *entry) exported() kube.Object {
	switch {
	case e == nil:
		return nil
	case e.Exported:
		return e.obj
	}
	return e.previous
}

// isBehind reports whether the dump shows that a pod is, or may be, of an earlier template than its controller's.
func isBehind(pod *corev1.Pod, controller kube.Object) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch c := controller.(type) {
	case *appsv1.StatefulSet:
		return differ(pod.Labels[appsv1.ControllerRevisionHashLabelKey], c.Status.UpdateRevision)
	case *appsv1.DaemonSet:
		return differ(pod.Labels["pod-template-generation"], c.Annotations[appsv1.DeprecatedTemplateGeneration])
	}
	return kube.Replicas(controller) != nil && controller.GetGeneration() > 1
}

// outranks reports whether p is better evidence than q of what webhooks do today.
func (p *precedent) outranks(q *precedent) bool {
	if sure := p.evidence != guessed; sure != (q.evidence != guessed) {
		return sure
	}
	if active := kube.Active(p.pod); active != kube.Active(q.pod) {
		return active
	}
	return p.pod.CreationTimestamp.After(q.pod.CreationTimestamp.Time)
}

// warnOfInjected names the containers that each written workload gets. A mesh gives
// the same ones to most of a cluster, so like exported workloads share a warning.
func (b *batch) warnOfInjected(workloads []*entry, precedents map[*entry]*precedent) {
	var groups [][]*entry
	var messages []string
	shared := map[string]int{}
	for _, e := range workloads {
		p, spec := precedents[e], kube.Spec(e.obj)
		if spec == nil {
			continue
		}
		var names []string
		for c := range kube.Containers(&p.pod.Spec) {
			if p.injects(c, spec) {
				names = append(names, c.Name)
			}
		}
		if len(names) == 0 {
			continue
		}
		noun, pronoun := "container", "it"
		if len(names) > 1 {
			noun, pronoun = "containers", "them"
		}
		message := fmt.Sprintf("its exported pods have the %s %s, which its template lacks, so its new pods are taken to get %s too", noun, strings.Join(names, ", "), pronoun)
		if p.evidence == guessed {
			message += "; the dump does not show whether an earlier template had " + pronoun
		}
		if i, ok := shared[message]; ok && e.Exported {
			groups[i] = append(groups[i], e)
			continue
		}
		if e.Exported {
			shared[message] = len(groups)
		}
		groups, messages = append(groups, []*entry{e}), append(messages, message)
	}
	for i, group := range groups {
		var others []string
		for _, e := range group[1:] {
			others = append(others, kube.KeyOf(e.obj).String())
		}
		if len(others) > 0 {
			messages[i] += "; likewise " + words.Some(others, 3)
		}
		b.warn(group[0], "", messages[i])
	}
}
