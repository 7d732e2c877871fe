package defaults

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
)

// pod applies the defaults that a pod gets and a template does not.
func pod(spec *corev1.PodSpec) {
	podSpec(spec)
	fill(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	requestsFromLimits(spec)
	if !spec.HostNetwork {
		return
	}
	for c := range kube.Containers(spec) {
		for i := range c.Ports {
			zero(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
}

func requestsFromLimits(spec *corev1.PodSpec) {
	for c := range kube.Containers(spec) {
		Missing(&c.Resources.Requests, c.Resources.Limits)
	}
}

func podSpec(spec *corev1.PodSpec) {
	zero(&spec.DNSPolicy, corev1.DNSClusterFirst)
	zero(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	zero(&spec.SchedulerName, corev1.DefaultSchedulerName)
	fill(&spec.SecurityContext, corev1.PodSecurityContext{})
	fill(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	zero(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	for c := range kube.Containers(spec) {
		container(c)
	}
	for i := range spec.Volumes {
		volume(&spec.Volumes[i].VolumeSource)
	}
	Round(spec.Overhead)
	if spec.Resources != nil {
		Round(spec.Resources.Limits, spec.Resources.Requests)
	}
}

func container(c *corev1.Container) {
	zero(&c.ImagePullPolicy, pullPolicy(c.Image))
	zero(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	zero(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	Round(c.Resources.Limits, c.Resources.Requests)
	for i := range c.Ports {
		zero(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil && env.ValueFrom.FieldRef != nil {
			zero(&env.ValueFrom.FieldRef.APIVersion, "v1")
		}
	}
	for _, p := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if p == nil {
			continue
		}
		zero(&p.TimeoutSeconds, 1)
		zero(&p.PeriodSeconds, 10)
		zero(&p.SuccessThreshold, 1)
		zero(&p.FailureThreshold, 3)
		if p.HTTPGet != nil {
			zero(&p.HTTPGet.Path, "/")
			zero(&p.HTTPGet.Scheme, corev1.URISchemeHTTP)
		}
	}
}

// pullPolicy is Always for the tag "latest", be it written or implied.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || !tagged && !pinned && image != "" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func volume(v *corev1.VolumeSource) {
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.ConfigMap != nil:
		fill(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	case v.Secret != nil:
		fill(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	case v.Projected != nil:
		fill(&v.Projected.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
		for _, source := range v.Projected.Sources {
			if source.ServiceAccountToken != nil {
				fill(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if source.DownwardAPI != nil {
				fieldRefs(source.DownwardAPI.Items)
			}
		}
	case v.DownwardAPI != nil:
		fill(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		fieldRefs(v.DownwardAPI.Items)
	case v.HostPath != nil:
		fill(&v.HostPath.Type, corev1.HostPathUnset)
	case v.RBD != nil:
		zero(&v.RBD.RBDPool, "rbd") // the pool decides whether two disks conflict
	}
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil { // it is validated even beside another source
		claimSpec(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
}

func fieldRefs(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		if file.FieldRef != nil {
			zero(&file.FieldRef.APIVersion, "v1")
		}
	}
}

// PodLevel completes spec.resources from the containers and from its own limits.
// Older API servers do so only for a pod that has a pod-level limit, if only a hugepages one from its containers.
func PodLevel(spec *corev1.PodSpec, needsLimit bool) {
	own := spec.Resources
	if own == nil || len(own.Limits)+len(own.Requests) == 0 {
		return
	}
	hugePages := ContainerLimits(spec)
	for name := range hugePages {
		if _, requested := own.Requests[name]; requested || !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			delete(hugePages, name)
		}
	}
	Missing(&own.Limits, hugePages)
	if needsLimit && len(own.Limits) == 0 {
		return
	}

	requestsFromLimits(spec)
	sum := ContainerRequests(spec)
	maps.DeleteFunc(sum, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory
	})
	Missing(&own.Requests, sum)
	for name, limit := range own.Limits {
		if kube.IsPodLevel(name) {
			Missing(&own.Requests, corev1.ResourceList{name: limit})
		}
	}
}

// PodLevelLimits gives a pod-level request the limit that it lacks, if every container has one: their sum, or the request if that is more.
func PodLevelLimits(spec *corev1.PodSpec) {
	if spec.Resources == nil {
		return
	}
	sums := ContainerLimits(spec)
	for name, request := range spec.Resources.Requests {
		limited := kube.IsPodLevel(name)
		for c := range kube.Containers(spec) {
			_, has := c.Resources.Limits[name]
			limited = limited && has
		}
		if sum := sums[name]; limited && sum.Cmp(request) > 0 {
			Missing(&spec.Resources.Limits, corev1.ResourceList{name: sum})
		} else if limited {
			Missing(&spec.Resources.Limits, corev1.ResourceList{name: request})
		}
	}
}

// Missing copies into list the resources that only from has, and returns their names in no order.
func Missing(list *corev1.ResourceList, from corev1.ResourceList) (added []string) {
	for name, q := range from {
		if _, ok := (*list)[name]; ok {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = q.DeepCopy()
		added = append(added, string(name))
	}
	return added
}

// Round rounds quantities up to a thousandth.
func Round(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, q := range list {
			if exact := q.RoundUp(resource.Milli); !exact {
				list[name] = q
			}
		}
	}
}

// ContainerRequests returns what a pod's containers request together.
func ContainerRequests(spec *corev1.PodSpec) corev1.ResourceList {
	return combined(spec, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Requests })
}

// ContainerLimits returns the limits of a pod's containers together.
func ContainerLimits(spec *corev1.PodSpec) corev1.ResourceList {
	return combined(spec, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
}

func combined(spec *corev1.PodSpec, list func(*corev1.Container) corev1.ResourceList) corev1.ResourceList {
	total := corev1.ResourceList{}
	for c := range kube.Containers(spec) {
		for name := range list(c) {
			if _, done := total[name]; !done {
				total[name], _ = kube.OverContainers(spec, name, list)
			}
		}
	}
	return total
}
