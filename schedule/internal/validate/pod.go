package validate

import (
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) pod(pod *corev1.Pod) {
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror && pod.Spec.NodeName == "" {
		c.invalid(metaPath.Child("annotations").Key(corev1.MirrorPodAnnotationKey), pod.Annotations[corev1.MirrorPodAnnotationKey],
			"must set spec.nodeName if mirror pod annotation is set")
	}
	c.podSpec(&pod.Spec, specPath)
	c.trimmedImages(pod.Spec.Containers, "containers")
	c.trimmedImages(pod.Spec.InitContainers, "initContainers")
}

func (c *checker) trimmedImages(containers []corev1.Container, list string) {
	for i := range containers {
		if image := containers[i].Image; image != strings.TrimSpace(image) {
			c.invalid(specPath.Child(list).Index(i).Child("image"), image,
				"must not have leading or trailing whitespace")
		}
	}
}

// newPod holds the rules that a pod may break later in its life.
func (c *checker) newPod(pod *corev1.Pod) {
	if len(pod.Spec.EphemeralContainers) > 0 {
		c.forbidden(specPath.Child("ephemeralContainers"), "cannot be set on create")
	}
	if pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0 {
		c.forbidden(specPath.Child("nodeName"), "cannot be set until all schedulingGates have been cleared")
	}
}

func (c *checker) template(t *corev1.PodTemplateSpec, p *field.Path) {
	c.labels(t.Labels, p.Child("labels"))
	c.addSorted(apivalidation.ValidateAnnotations(t.Annotations, p.Child("annotations")))
	c.podSpec(&t.Spec, p.Child("spec"))
	if len(t.Spec.EphemeralContainers) > 0 {
		c.forbidden(p.Child("spec", "ephemeralContainers"), "ephemeral containers not allowed in pod template")
	}
}

func (c *checker) podSpec(spec *corev1.PodSpec, p *field.Path) {
	c.containers(spec, c.volumes(spec.Volumes, p.Child("volumes")), p)
	if spec.Resources != nil {
		c.podResources(spec, p.Child("resources"))
	}
	c.podClaims(spec, p)
	if spec.HostNetwork {
		c.hostNetworkPorts(spec.Containers, p.Child("containers"))
	}
	oneOf(c, spec.RestartPolicy, p.Child("restartPolicy"), corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	oneOf(c, spec.DNSPolicy, p.Child("dnsPolicy"), corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	c.labels(spec.NodeSelector, p.Child("nodeSelector"))
	if spec.Affinity != nil {
		c.affinity(spec.Affinity, p.Child("affinity"))
	}
	gates := seen[string]{}
	for i, gate := range spec.SchedulingGates {
		at := p.Child("schedulingGates").Index(i)
		c.labelKey(gate.Name, at)
		c.unique(gates, gate.Name, at)
	}
	c.spread(spec.TopologySpreadConstraints, p.Child("topologySpreadConstraints"))
	optional(c.dnsName, spec.ServiceAccountName, p, "serviceAccountName")
	optional(c.dnsName, spec.NodeName, p, "nodeName")
	if s := spec.ActiveDeadlineSeconds; s != nil && (*s < 1 || *s > math.MaxInt32) {
		c.invalid(p.Child("activeDeadlineSeconds"), *s, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	optional(c.dnsLabel, spec.Hostname, p, "hostname")
	optional(c.dnsLabel, spec.Subdomain, p, "subdomain")
	c.tolerations(spec.Tolerations, p.Child("tolerations"))
	optional(c.dnsName, spec.PriorityClassName, p, "priorityClassName")
	if spec.RuntimeClassName != nil && (*spec.RuntimeClassName != "" || !c.EmptyRuntimeClassAdmitted) {
		c.dnsName(*spec.RuntimeClassName, p.Child("runtimeClassName"))
	}
	if policy, at := spec.PreemptionPolicy, p.Child("preemptionPolicy"); policy != nil && c.given(string(*policy), at) {
		oneOf(c, *policy, at, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	if spec.Overhead != nil {
		c.requirements(&corev1.ResourceRequirements{Limits: spec.Overhead}, c.containerResourceName, p.Child("overhead"))
	}
}

func (c *checker) containers(spec *corev1.PodSpec, volumes seen[string], p *field.Path) {
	names := seen[string]{}
	check := func(ctr *corev1.Container, at *field.Path) {
		c.container(ctr, volumes, at)
		if ctr.Name != "" && names.again(ctr.Name) {
			c.add(field.Duplicate(at.Child("name"), ctr.Name))
		}
	}

	list := p.Child("containers")
	if len(spec.Containers) == 0 {
		c.required(list, "")
	}
	for i := range spec.Containers {
		check(&spec.Containers[i], list.Index(i))
		if spec.Containers[i].RestartPolicy != nil && c.StrayRestartPolicyRefused {
			c.forbidden(list.Index(i).Child("restartPolicy"), "may not be set for non-init containers")
		}
	}
	c.hostPortConflicts(spec.Containers, list)

	list = p.Child("initContainers")
	for i := range spec.InitContainers {
		ctr := &spec.InitContainers[i]
		check(ctr, list.Index(i))
		if ctr.RestartPolicy != nil && c.StrayRestartPolicyRefused {
			oneOf(c, *ctr.RestartPolicy, list.Index(i).Child("restartPolicy"), corev1.ContainerRestartPolicyAlways)
		}
		// Init containers run one at a time, so each may use a port again.
		c.hostPortConflicts(spec.InitContainers[i:i+1], list)
	}
}

func (c *checker) container(ctr *corev1.Container, volumes seen[string], p *field.Path) {
	c.requiredLabel(ctr.Name, p.Child("name"))
	c.given(ctr.Image, p.Child("image"))
	names := seen[string]{}
	for i, port := range ctr.Ports {
		at := p.Child("ports").Index(i)
		if port.Name != "" {
			if faults := validation.IsValidPortName(port.Name); faults != nil {
				c.invalid(at.Child("name"), port.Name, faults...)
			} else {
				c.unique(names, port.Name, at.Child("name"))
			}
		}
		if port.ContainerPort == 0 {
			c.required(at.Child("containerPort"), "")
		} else {
			c.port(port.ContainerPort, at.Child("containerPort"))
		}
		if port.HostPort != 0 {
			c.port(port.HostPort, at.Child("hostPort"))
		}
		c.protocol(port.Protocol, at.Child("protocol"))
	}
	for i, mount := range ctr.VolumeMounts {
		at := p.Child("volumeMounts").Index(i)
		c.given(mount.Name, at.Child("name"))
		if !volumes[mount.Name] {
			c.add(field.NotFound(at.Child("name"), mount.Name))
		}
		c.given(mount.MountPath, at.Child("mountPath"))
	}
	oneOf(c, ctr.ImagePullPolicy, p.Child("imagePullPolicy"), corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	c.requirements(&ctr.Resources, c.containerResourceName, p.Child("resources"))
}

func (c *checker) port(port int32, p *field.Path) {
	c.invalid(p, port, validation.IsValidPortNum(int(port))...)
}

func (c *checker) protocol(protocol corev1.Protocol, p *field.Path) {
	oneOf(c, protocol, p, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

func (c *checker) hostPortConflicts(containers []corev1.Container, p *field.Path) {
	used := seen[string]{}
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort != 0 {
				id := fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort)
				c.unique(used, id, p.Index(i).Child("ports").Index(j).Child("hostPort"))
			}
		}
	}
}

func (c *checker) hostNetworkPorts(containers []corev1.Container, p *field.Path) {
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort != 0 && port.HostPort != port.ContainerPort {
				c.invalid(p.Index(i).Child("ports").Index(j).Child("hostPort"), port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}

// volumes returns the names of the valid volumes.
func (c *checker) volumes(volumes []corev1.Volume, p *field.Path) seen[string] {
	valid := seen[string]{}
	for i := range volumes {
		v, at, before := &volumes[i], p.Index(i), len(c.errs)
		switch {
		case v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "":
			c.required(at.Child("persistentVolumeClaim", "claimName"), "")
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate == nil:
			c.required(at.Child("ephemeral", "volumeClaimTemplate"), "")
		case v.Ephemeral != nil:
			c.claimSpec(&v.Ephemeral.VolumeClaimTemplate.Spec, at.Child("ephemeral", "volumeClaimTemplate", "spec"))
		}
		c.requiredLabel(v.Name, at.Child("name"))
		if valid[v.Name] {
			c.add(field.Duplicate(at.Child("name"), v.Name))
		}
		if len(c.errs) == before {
			valid[v.Name] = true
		}
	}
	return valid
}

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

func (c *checker) tolerations(tolerations []corev1.Toleration, p *field.Path) {
	for i, t := range tolerations {
		at := p.Index(i)
		if t.Key != "" {
			c.labelKey(t.Key, at.Child("key"))
		} else if t.Operator != corev1.TolerationOpExists {
			c.invalid(at.Child("operator"), t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			c.invalid(at.Child("effect"), t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
		}
		// The API server blames the operator for a bad value.
		switch t.Operator {
		case corev1.TolerationOpEqual, "":
			c.joinedLabelValue(t.Value, at.Child("operator"))
		case corev1.TolerationOpExists:
			if t.Value != "" {
				c.invalid(at.Child("operator"), t.Value, "value must be empty when `operator` is 'Exists'")
			}
		default:
			oneOf(c, t.Operator, at.Child("operator"), corev1.TolerationOpEqual, corev1.TolerationOpExists)
		}
		if t.Effect != "" {
			oneOf(c, t.Effect, at.Child("effect"), taintEffects...)
		}
	}
}

// joinedLabelValue reports all that is wrong with a label value as one error.
func (c *checker) joinedLabelValue(value string, p *field.Path) {
	if plainLabelValue(value) {
		return
	}
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		c.invalid(p, value, strings.Join(faults, ";"))
	}
}
