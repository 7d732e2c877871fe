package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

func (p page) pod(o *corev1.Pod) {
	p.identity(o)
	p.optional("Priority", printers.Or(o.Spec.Priority, ""))
	p.optional("Priority Class Name", o.Spec.PriorityClassName)
	p.optional("Runtime Class Name", printers.Or(o.Spec.RuntimeClassName, ""))
	p.optional("Service Account", o.Spec.ServiceAccountName)
	if o.Spec.NodeName == "" {
		p.field("Node", none)
	} else {
		p.field("Node", o.Spec.NodeName+"/"+o.Status.HostIP)
	}
	if o.Status.StartTime != nil {
		p.field("Start Time", stamp(*o.Status.StartTime))
	}
	p.metadata(o)
	if o.DeletionTimestamp != nil && !kube.Finished(o) {
		p.field("Status", "Terminating (lasts "+duration.HumanDuration(p.sim.Now().Sub(o.DeletionTimestamp.Time))+")")
		p.field("Termination Grace Period", printers.Or(o.DeletionGracePeriodSeconds, "0")+"s")
	} else {
		p.field("Status", o.Status.Phase)
	}
	p.optional("Reason", o.Status.Reason)
	p.optional("Message", o.Status.Message)
	p.field("IP", o.Status.PodIP)
	ips := p.sectionOrNone("IPs", len(o.Status.PodIPs))
	for _, ip := range o.Status.PodIPs {
		ips.field("IP", ip.IP)
	}
	p.controller(o)
	p.optional("NominatedNodeName", o.Status.NominatedNodeName)
	if o.Spec.Resources != nil {
		p.section("Resources").resources(*o.Spec.Resources)
	}
	p.containers(p.in(), &o.Spec, slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses))
	if len(o.Status.Conditions) > 0 {
		table := p.section("Conditions")
		table.row("Type", "Status")
		for _, c := range o.Status.Conditions {
			table.row(c.Type+" ", c.Status+" ")
		}
	}
	p.volumes(p.in(), o.Spec.Volumes)
	p.field("QoS Class", cmp.Or(o.Status.QOSClass, priority.QoS(o)))
	p.placement(&o.Spec)
	p.spread(&o.Spec)
}

// template describes a workload's pod template, whose names are indented by one space rather than two.
func (p page) template(t corev1.PodTemplateSpec) {
	body := p.section("Pod Template")
	names := body
	names.indent += " "
	body.labels("Labels", t.Labels)
	if len(t.Annotations) > 0 {
		body.annotations(t.Annotations)
	}
	body.optional("Service Account", t.Spec.ServiceAccountName)
	body.containers(names, &t.Spec, nil)
	body.volumes(names, t.Spec.Volumes)
	body.spread(&t.Spec)
	body.optional("Priority Class Name", t.Spec.PriorityClassName)
	body.placement(&t.Spec)
}

func (p page) placement(spec *corev1.PodSpec) {
	p.labels("Node-Selectors", spec.NodeSelector)
	var lines []string
	for _, t := range sortedBy(spec.Tolerations, func(t corev1.Toleration) string { return t.Key }) {
		line := t.Key
		if t.Value != "" {
			line += "=" + t.Value
		}
		if t.Effect != "" {
			line += ":" + string(t.Effect)
		}
		if t.Operator == corev1.TolerationOpExists && t.Value == "" {
			line = strings.TrimSpace(line + " op=Exists")
		}
		if t.TolerationSeconds != nil {
			line += fmt.Sprintf(" for %ds", *t.TolerationSeconds)
		}
		lines = append(lines, line)
	}
	p.list("Tolerations", lines)
}

func (p page) spread(spec *corev1.PodSpec) {
	var lines []string
	byKey := func(c corev1.TopologySpreadConstraint) string { return c.TopologyKey }
	for _, c := range sortedBy(spec.TopologySpreadConstraints, byKey) {
		line := fmt.Sprintf("%s:%s when max skew %d is exceeded", c.TopologyKey, c.WhenUnsatisfiable, c.MaxSkew)
		if c.LabelSelector != nil {
			line += " for selector " + metav1.FormatLabelSelector(c.LabelSelector)
		}
		lines = append(lines, line)
	}
	if lines != nil {
		p.list("Topology Spread Constraints", lines)
	}
}

// details is where a container's or volume's fields stand, in a pod and in a template alike.
func (p page) details() page {
	p.indent = "    "
	return p
}

func (p page) containers(names page, spec *corev1.PodSpec, statuses []corev1.ContainerStatus) {
	for i, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		if len(containers) > 0 {
			p.section([]string{"Init Containers", "Containers"}[i])
		}
		for _, c := range containers {
			var status *corev1.ContainerStatus
			if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); i >= 0 {
				status = &statuses[i]
			}
			names.section(c.Name)
			p.details().container(c, status)
		}
	}
}

func (p page) container(c corev1.Container, status *corev1.ContainerStatus) {
	if status != nil {
		p.field("Container ID", status.ContainerID)
	}
	p.field("Image", c.Image)
	if status != nil {
		p.field("Image ID", status.ImageID)
	}
	p.ports("Port", c.Ports, func(port corev1.ContainerPort) int32 { return port.ContainerPort })
	p.ports("Host Port", c.Ports, func(port corev1.ContainerPort) int32 { return port.HostPort })
	p.words("Command", c.Command)
	p.words("Args", c.Args)
	if status != nil {
		p.state("State", status.State)
		if status.LastTerminationState.Terminated != nil {
			p.state("Last State", status.LastTerminationState)
		}
		p.field("Ready", printers.TrueOrFalse(status.Ready))
		p.field("Restart Count", status.RestartCount)
	}
	p.resources(c.Resources)
	p.probe("Liveness", c.LivenessProbe)
	p.probe("Readiness", c.ReadinessProbe)
	p.probe("Startup", c.StartupProbe)
	p.environment(c.Env)
	p.mounts(c.VolumeMounts)
}

func (p page) ports(name string, ports []corev1.ContainerPort, number func(corev1.ContainerPort) int32) {
	var texts []string
	for _, port := range ports {
		text := fmt.Sprintf("%d/%s", number(port), port.Protocol)
		if port.Name != "" {
			text += " (" + port.Name + ")"
		}
		texts = append(texts, text)
	}
	if len(texts) > 1 {
		name += "s"
	}
	p.field(name, cmp.Or(strings.Join(texts, ", "), none))
}

func (p page) words(name string, words []string) {
	if len(words) > 0 {
		lines := p.section(name)
		for line := range strings.SplitSeq(strings.Join(words, "\n"), "\n") {
			lines.row(line)
		}
	}
}

func (p page) state(name string, s corev1.ContainerState) {
	switch in := p.in(); {
	case s.Running != nil:
		p.field(name, "Running")
		in.field("Started", stamp(s.Running.StartedAt))
	case s.Terminated != nil:
		p.field(name, "Terminated")
		in.optional("Reason", s.Terminated.Reason)
		in.optional("Message", s.Terminated.Message)
		in.field("Exit Code", s.Terminated.ExitCode)
		in.field("Started", stamp(s.Terminated.StartedAt))
		in.field("Finished", stamp(s.Terminated.FinishedAt))
	default:
		if p.field(name, "Waiting"); s.Waiting != nil {
			in.optional("Reason", s.Waiting.Reason)
		}
	}
}

func (p page) resources(r corev1.ResourceRequirements) {
	p.quantities("Limits", r.Limits)
	p.quantities("Requests", r.Requests)
}

func (p page) quantities(name string, list corev1.ResourceList) {
	if len(list) > 0 {
		in := p.section(name)
		for _, resource := range slices.Sorted(maps.Keys(list)) {
			q := list[resource]
			in.field(string(resource), &q)
		}
	}
}

func (p page) probe(name string, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	action := "unknown"
	switch h := probe.ProbeHandler; {
	case h.Exec != nil:
		action = fmt.Sprintf("exec %v", h.Exec.Command)
	case h.HTTPGet != nil:
		action = fmt.Sprintf("http-get %s://%s:%s%s", strings.ToLower(string(h.HTTPGet.Scheme)), h.HTTPGet.Host, &h.HTTPGet.Port, h.HTTPGet.Path)
	case h.TCPSocket != nil:
		action = fmt.Sprintf("tcp-socket %s:%s", h.TCPSocket.Host, &h.TCPSocket.Port)
	case h.GRPC != nil:
		action = fmt.Sprintf("grpc <pod>:%d %s", h.GRPC.Port, printers.Or(h.GRPC.Service, ""))
	}
	p.field(name, fmt.Sprintf("%s delay=%ds timeout=%ds period=%ds #success=%d #failure=%d",
		action, probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold))
}

// sectionOrNone starts a section of n entries, or says that it has none.
func (p page) sectionOrNone(name string, n int) page {
	if n == 0 {
		p.field(name, none)
		return p
	}
	return p.section(name)
}

func (p page) environment(env []corev1.EnvVar) {
	in := p.sectionOrNone("Environment", len(env))
	for _, e := range env {
		switch from := e.ValueFrom; {
		case from == nil:
			in.list(e.Name, strings.Split(e.Value, "\n"))
		case from.FieldRef != nil:
			in.field(e.Name, fmt.Sprintf(" (%s:%s)", from.FieldRef.APIVersion, from.FieldRef.FieldPath))
		case from.ResourceFieldRef != nil:
			in.field(e.Name, fmt.Sprintf(" (%s)", from.ResourceFieldRef.Resource))
		case from.SecretKeyRef != nil:
			ref := from.SecretKeyRef
			in.row(e.Name+":", fmt.Sprintf("<set to the key '%s' in secret '%s'>", ref.Key, ref.Name), "Optional: "+printers.Or(ref.Optional, "false"))
		case from.ConfigMapKeyRef != nil:
			ref := from.ConfigMapKeyRef
			in.row(e.Name+":", fmt.Sprintf("<set to the key '%s' of config map '%s'>", ref.Key, ref.Name), "Optional: "+printers.Or(ref.Optional, "false"))
		}
	}
}

func (p page) mounts(mounts []corev1.VolumeMount) {
	in := p.sectionOrNone("Mounts", len(mounts))
	for _, m := range sortedBy(mounts, func(m corev1.VolumeMount) string { return m.MountPath }) {
		flags := map[bool]string{true: "ro", false: "rw"}[m.ReadOnly]
		if m.SubPath != "" {
			flags += fmt.Sprintf(",path=%q", m.SubPath)
		}
		in.row(fmt.Sprintf("%s from %s (%s)", m.MountPath, m.Name, flags))
	}
}
