package admit

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/taints"
)

// A precedent is an exported pod and the template that it was made from. Where they differ for
// no reason that an Admitter knows, a webhook was at work, and will be again for the workload's next pod.
type precedent struct {
	pod      *corev1.Pod
	template *corev1.PodSpec
	evidence evidence
	// limitRangesKnown means that a LimitRange which the input lacks has been deleted.
	limitRangesKnown bool
}

// applyWebhooks does to a new pod what was done to an exported one of the same workload.
func (a Admitter) applyWebhooks(pod *corev1.Pod) {
	controller := kube.Controller(pod)
	p := a.precedents[controller]
	if p == nil && (controller.Kind == kube.Job.Name || pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "") {
		p = a.precedents[managerByName(controller)] // a new run or revision
	}
	if p == nil {
		return
	}
	if p.evidence == revision {
		p.place(&pod.Spec)
		p.size(&pod.Spec, len(a.limitRangesIn(pod.Namespace)) > 0)
		// A class that the template did not name was a webhook's, or the default of its day.
		class := named(a.priorityClasses, p.pod.Spec.PriorityClassName)
		if class != nil && p.template.PriorityClassName == "" && priority.Classes(a.priorityClasses).Default() == nil && pod.Spec.Priority == nil {
			pod.Spec.PriorityClassName = cmp.Or(pod.Spec.PriorityClassName, class.Name)
		}
	}
	p.inject(&pod.Spec)
	defaults.Apply(pod)
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for c := range kube.Containers(spec) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// injects reports whether a container of the exported pod is to be added to spec.
func (p *precedent) injects(c *corev1.Container, spec *corev1.PodSpec) bool {
	return containerNamed(p.template, c.Name) == nil && containerNamed(spec, c.Name) == nil
}

// inject adds as much of each container as bears on placement, since the reader may have trimmed the rest.
func (p *precedent) inject(spec *corev1.PodSpec) {
	essence := func(c *corev1.Container) corev1.Container {
		return *(&corev1.Container{Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy}).DeepCopy()
	}
	for i := range p.pod.Spec.Containers {
		if c := &p.pod.Spec.Containers[i]; p.injects(c, spec) {
			spec.Containers = append(spec.Containers, essence(c))
		}
	}
	// A sidecar runs beside the init containers that follow it, so the order counts.
	at := 0
	for i := range p.pod.Spec.InitContainers {
		c := &p.pod.Spec.InitContainers[i]
		if p.injects(c, spec) {
			spec.InitContainers = slices.Insert(spec.InitContainers, at, essence(c))
		}
		at = max(at, 1+slices.IndexFunc(spec.InitContainers, func(own corev1.Container) bool { return own.Name == c.Name }))
	}
}

// place repeats the changes to the rules of placement, unless the template has since changed them itself.
func (p *precedent) place(spec *corev1.PodSpec) {
	was, made, equal := p.template, &workload.Unadmitted(p.pod).Spec, kube.Equal
	if made.SchedulerName != "" && spec.SchedulerName == cmp.Or(was.SchedulerName, corev1.DefaultSchedulerName) {
		spec.SchedulerName = made.SchedulerName
	}
	if equal(spec.Affinity, was.Affinity) {
		spec.Affinity = made.Affinity
	}
	if equal(spec.TopologySpreadConstraints, was.TopologySpreadConstraints) {
		spec.TopologySpreadConstraints = made.TopologySpreadConstraints
	}
	for _, v := range made.Volumes {
		namesake := func(own corev1.Volume) bool { return own.Name == v.Name }
		if usesClaim(v) && !slices.ContainsFunc(was.Volumes, namesake) && !slices.ContainsFunc(spec.Volumes, namesake) {
			spec.Volumes = append(spec.Volumes, v)
		}
	}
	if !equal(spec.RuntimeClassName, was.RuntimeClassName) {
		return // what follows may have come from the old class
	}
	for key, value := range made.NodeSelector {
		_, written := was.NodeSelector[key]
		if _, set := spec.NodeSelector[key]; !set && !written {
			spec.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{key: value})
		}
	}
	known := slices.Concat(taints.WithDefaults(slices.Clone(was.Tolerations)), spec.Tolerations)
	for _, t := range made.Tolerations {
		if !slices.ContainsFunc(known, func(own corev1.Toleration) bool {
			return own.MatchToleration(&t) && ptr.Equal(own.TolerationSeconds, t.TolerationSeconds)
		}) {
			spec.Tolerations = append(spec.Tolerations, t)
		}
	}
}

// size gives each container whose resources are as they were those that it ended up with, as from a vertical
// autoscaler. What the template left open is left to the LimitRanges of today, where those are known.
func (p *precedent) size(spec *corev1.PodSpec, limited bool) {
	limited = limited || p.limitRangesKnown && p.pod.Annotations[limitRangerAnnotation] != ""
	for c := range kube.Containers(spec) {
		was, made := containerNamed(p.template, c.Name), containerNamed(&p.pod.Spec, c.Name)
		if was == nil || made == nil {
			continue
		}
		asked := was.Resources.DeepCopy()
		defaults.Missing(&asked.Requests, asked.Limits)
		if !kube.Equal(&c.Resources, asked) {
			continue
		}
		got := made.Resources.DeepCopy()
		if limited {
			keepNamed(got.Requests, asked.Requests)
			keepNamed(got.Limits, asked.Limits)
		}
		c.Resources.Requests, c.Resources.Limits = got.Requests, got.Limits
	}
}

func keepNamed[V any](list, names map[corev1.ResourceName]V) {
	maps.DeleteFunc(list, func(name corev1.ResourceName, _ V) bool {
		_, named := names[name]
		return !named
	})
}
