package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// EnforceLabel gives a namespace its level of Pod Security.
const EnforceLabel = "pod-security.kubernetes.io/enforce"

// PodSecurity returns the level of the subject's namespace and, if that refuses the pods, the first
// field of a pod that is at fault, and why. A cluster may still exempt them, or follow other versions of the rules.
func PodSecurity(s Subject) (level, path, fault string) {
	level = s.NamespaceLabels[EnforceLabel]
	if level == "" || level == "privileged" {
		return level, "", ""
	}
	a := audit{Subject: s, pod: ptr.Deref(s.Spec.SecurityContext, corev1.PodSecurityContext{})}
	a.baseline()
	if level != "baseline" { // the API server takes a level that it does not know for the strictest
		a.restricted()
	}
	return level, a.path, a.fault
}

type audit struct {
	Subject
	pod         corev1.PodSecurityContext
	path, fault string
}

func (a *audit) forbid(found bool, path, fault string) {
	if found && a.fault == "" {
		a.path, a.fault = path, fault
	}
}

// containers calls visit with the path and the security context of each.
func (a *audit) containers(visit func(path string, c *corev1.Container, own corev1.SecurityContext)) {
	each := func(field string, list []corev1.Container) {
		for i := range list {
			visit(fmt.Sprintf("spec.%s[%d]", field, i), &list[i], ptr.Deref(list[i].SecurityContext, corev1.SecurityContext{}))
		}
	}
	each("containers", a.Spec.Containers)
	each("initContainers", a.Spec.InitContainers)
}

var (
	baselineCapabilities = []corev1.Capability{"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
		"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
	safeSysctls = []string{"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.tcp_syncookies", "net.ipv4.ping_group_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time",
		"net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"}
	seLinuxTypes = []string{"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
)

func (a *audit) baseline() {
	a.forbid(a.Spec.HostNetwork, "spec.hostNetwork", "they use the node's network")
	a.forbid(a.Spec.HostPID, "spec.hostPID", "they see the node's processes")
	a.forbid(a.Spec.HostIPC, "spec.hostIPC", "they use the node's IPC")
	for i, v := range a.Spec.Volumes {
		a.forbid(v.HostPath != nil, fmt.Sprintf("spec.volumes[%d]", i), "they have a hostPath volume")
	}
	for _, sysctl := range a.pod.Sysctls {
		a.forbid(!slices.Contains(safeSysctls, sysctl.Name), "spec.securityContext.sysctls", "they set the sysctl "+sysctl.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(a.Annotations)) {
		a.forbid(strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) && a.Annotations[key] == "unconfined", "metadata.annotations", "AppArmor is off")
	}
	a.confinement("spec.securityContext", corev1.SecurityContext{
		WindowsOptions: a.pod.WindowsOptions, SELinuxOptions: a.pod.SELinuxOptions, SeccompProfile: a.pod.SeccompProfile, AppArmorProfile: a.pod.AppArmorProfile,
	})
	a.containers(func(path string, c *corev1.Container, own corev1.SecurityContext) {
		a.forbid(slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 }), path+".ports", "a container has a hostPort")
		a.forbid(reachesAnotherHost(c), path, "a probe or a lifecycle hook names a host")
		path += ".securityContext"
		a.forbid(ptr.Deref(own.Privileged, false), path+".privileged", "a container is privileged")
		a.forbid(ptr.Deref(own.ProcMount, corev1.DefaultProcMount) != corev1.DefaultProcMount, path+".procMount", "a container unmasks /proc")
		for _, added := range ptr.Deref(own.Capabilities, corev1.Capabilities{}).Add {
			a.forbid(!slices.Contains(baselineCapabilities, added), path+".capabilities.add", "a container adds the capability "+string(added))
		}
		a.confinement(path, own)
	})
}

// confinement checks what a pod and a container can both set.
func (a *audit) confinement(path string, c corev1.SecurityContext) {
	a.forbid(c.WindowsOptions != nil && ptr.Deref(c.WindowsOptions.HostProcess, false), path+".windowsOptions", "they run as a host process")
	se := ptr.Deref(c.SELinuxOptions, corev1.SELinuxOptions{})
	a.forbid(se.User != "" || se.Role != "" || !slices.Contains(seLinuxTypes, se.Type), path+".seLinuxOptions", "they choose an SELinux user, role or type")
	a.forbid(c.SeccompProfile != nil && c.SeccompProfile.Type == corev1.SeccompProfileTypeUnconfined, path+".seccompProfile", "seccomp is off")
	a.forbid(c.AppArmorProfile != nil && c.AppArmorProfile.Type == corev1.AppArmorProfileTypeUnconfined, path+".appArmorProfile", "AppArmor is off")
}

func reachesAnotherHost(c *corev1.Container) bool {
	names := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) bool {
		return get != nil && get.Host != "" || socket != nil && socket.Host != ""
	}
	hooks := ptr.Deref(c.Lifecycle, corev1.Lifecycle{})
	return slices.ContainsFunc([]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe}, func(p *corev1.Probe) bool { return p != nil && names(p.HTTPGet, p.TCPSocket) }) ||
		slices.ContainsFunc([]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop}, func(h *corev1.LifecycleHandler) bool { return h != nil && names(h.HTTPGet, h.TCPSocket) })
}

func (a *audit) restricted() {
	for i, v := range a.Spec.Volumes {
		other := v.VolumeSource
		other.ConfigMap, other.CSI, other.DownwardAPI, other.EmptyDir, other.Ephemeral = nil, nil, nil, nil, nil
		other.Image, other.PersistentVolumeClaim, other.Projected, other.Secret = nil, nil, nil, nil
		a.forbid(other != corev1.VolumeSource{}, fmt.Sprintf("spec.volumes[%d]", i), "a volume is of a restricted type")
	}
	a.forbid(ptr.Deref(a.pod.RunAsUser, 1) == 0 || !ptr.Deref(a.pod.RunAsNonRoot, true), "spec.securityContext", "they may run as root")
	a.containers(func(path string, _ *corev1.Container, own corev1.SecurityContext) {
		path += ".securityContext"
		a.forbid(!ptr.Deref(cmp.Or(own.RunAsNonRoot, a.pod.RunAsNonRoot), false), path, "runAsNonRoot is not true")
		a.forbid(ptr.Deref(own.RunAsUser, 1) == 0, path+".runAsUser", "a container runs as root")
		if a.Spec.OS != nil && a.Spec.OS.Name == corev1.Windows {
			return
		}
		capabilities := ptr.Deref(own.Capabilities, corev1.Capabilities{})
		a.forbid(ptr.Deref(own.AllowPrivilegeEscalation, true), path, "allowPrivilegeEscalation is not false")
		a.forbid(!slices.Contains(capabilities.Drop, "ALL"), path, "a container does not drop ALL capabilities")
		a.forbid(slices.ContainsFunc(capabilities.Add, func(c corev1.Capability) bool { return c != "NET_BIND_SERVICE" }), path+".capabilities.add", "a container adds a capability")
		a.forbid(own.SeccompProfile == nil && a.pod.SeccompProfile == nil, path, "a container has no seccompProfile")
	})
}
