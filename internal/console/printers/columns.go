package printers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// A row takes an object's cells, each with its header, in the API server's order.
type row struct {
	now       time.Time
	object    kube.Object
	name      string
	add, wide func(header string, value any)
}

func (r row) age() { r.add("AGE", Age(r.object.GetCreationTimestamp(), r.now)) }

func (r row) fill() {
	if event, ok := r.object.(*corev1.Event); ok {
		r.event(event)
		return
	}
	if class, ok := r.object.(*storagev1.StorageClass); ok && IsDefaultClass(class) {
		r.name += " (default)"
	}
	r.add("NAME", r.name)
	switch o := r.object.(type) {
	case *corev1.Pod:
		r.pod(o)
	case *corev1.Node:
		r.node(o)
	case *corev1.Namespace:
		r.add("STATUS", o.Status.Phase)
		r.age()
	case *corev1.Service:
		r.service(o)
	case *corev1.ResourceQuota:
		r.quota(o)
	case *corev1.PersistentVolume:
		r.volume(o)
	case *corev1.PersistentVolumeClaim:
		r.claim(o)
	case *corev1.ReplicationController:
		r.replicas(o.Spec.Replicas, o.Status.Replicas, o.Status.ReadyReplicas)
		r.containers()
		r.wide("SELECTOR", labels.FormatLabels(o.Spec.Selector))
	case *appsv1.ReplicaSet:
		r.replicas(o.Spec.Replicas, o.Status.Replicas, o.Status.ReadyReplicas)
		r.template(o.Spec.Selector)
	case *appsv1.Deployment:
		r.add("READY", fmt.Sprintf("%d/%s", o.Status.ReadyReplicas, Or(o.Spec.Replicas, "1")))
		r.add("UP-TO-DATE", o.Status.UpdatedReplicas)
		r.add("AVAILABLE", o.Status.AvailableReplicas)
		r.age()
		r.template(o.Spec.Selector)
	case *appsv1.StatefulSet:
		r.add("READY", fmt.Sprintf("%d/%s", o.Status.ReadyReplicas, Or(o.Spec.Replicas, "1")))
		r.age()
		r.containers()
	case *appsv1.DaemonSet:
		r.daemonSet(o)
	case *batchv1.Job:
		r.job(o)
	case *batchv1.CronJob:
		r.cronJob(o)
	case *policyv1.PodDisruptionBudget:
		r.add("MIN AVAILABLE", Or(o.Spec.MinAvailable, "N/A"))
		r.add("MAX UNAVAILABLE", Or(o.Spec.MaxUnavailable, "N/A"))
		r.add("ALLOWED DISRUPTIONS", o.Status.DisruptionsAllowed)
		r.age()
	case *schedulingv1.PriorityClass:
		r.add("VALUE", o.Value)
		r.add("GLOBAL-DEFAULT", o.GlobalDefault)
		r.age()
		r.add("PREEMPTIONPOLICY", Or(o.PreemptionPolicy, ""))
	case *nodev1.RuntimeClass:
		r.add("HANDLER", o.Handler)
		r.age()
	case *storagev1.StorageClass:
		r.add("PROVISIONER", o.Provisioner)
		r.add("RECLAIMPOLICY", Or(o.ReclaimPolicy, "Delete"))
		r.add("VOLUMEBINDINGMODE", Or(o.VolumeBindingMode, "Immediate"))
		r.add("ALLOWVOLUMEEXPANSION", Or(o.AllowVolumeExpansion, "false"))
		r.age()
	case *storagev1.CSINode:
		r.add("DRIVERS", len(o.Spec.Drivers))
		r.age()
	case *resourcev1.DeviceClass, *resourcev1.ResourceClaimTemplate:
		r.age()
	case *resourcev1.ResourceClaim:
		r.add("STATE", claimState(o))
		r.age()
	case *resourcev1.ResourceSlice:
		r.add("NODE", Or(o.Spec.NodeName, ""))
		r.add("DRIVER", o.Spec.Driver)
		r.add("POOL", o.Spec.Pool.Name)
		r.age()
	default:
		r.other()
	}
}

func claimState(claim *resourcev1.ResourceClaim) string {
	var states []string
	if claim.DeletionTimestamp != nil {
		states = append(states, "deleted")
	}
	if claim.Status.Allocation != nil {
		states = append(states, "allocated")
	}
	if len(claim.Status.ReservedFor) > 0 {
		states = append(states, "reserved")
	}
	return cmp.Or(strings.Join(states, ","), "pending")
}

// other serves the kinds that have no columns of their own.
func (r row) other() {
	if replicas := kube.Replicas(r.object); replicas != nil {
		r.add("DESIRED", Or(*replicas, "1"))
	}
	r.add("CREATED AT", r.object.GetCreationTimestamp().UTC().Format(time.RFC3339))
	if kube.KindOf(r.object).TemplatePath != "" {
		r.containers()
	}
}

func (r row) replicas(desired *int32, current, ready int32) {
	r.add("DESIRED", Or(desired, "1"))
	r.add("CURRENT", current)
	r.add("READY", ready)
	r.age()
}

func (r row) containers() {
	template, _ := kube.Template(r.object)
	containers := ptr.Deref(template, corev1.PodTemplateSpec{}).Spec.Containers
	r.wide("CONTAINERS", strings.Join(Texts(containers, func(c corev1.Container) string { return c.Name }), ","))
	r.wide("IMAGES", strings.Join(Texts(containers, func(c corev1.Container) string { return c.Image }), ","))
}

func (r row) template(selector *metav1.LabelSelector) {
	r.containers()
	r.wide("SELECTOR", metav1.FormatLabelSelector(selector))
}

func (r row) daemonSet(o *appsv1.DaemonSet) {
	r.add("DESIRED", o.Status.DesiredNumberScheduled)
	r.add("CURRENT", o.Status.CurrentNumberScheduled)
	r.add("READY", o.Status.NumberReady)
	r.add("UP-TO-DATE", o.Status.UpdatedNumberScheduled)
	r.add("AVAILABLE", o.Status.NumberAvailable)
	r.add("NODE SELECTOR", labels.FormatLabels(o.Spec.Template.Spec.NodeSelector))
	r.age()
	r.template(o.Spec.Selector)
}

func (r row) job(o *batchv1.Job) {
	status := "Running"
	for _, t := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget, batchv1.JobSuspended, batchv1.JobFailed, batchv1.JobComplete} {
		if slices.ContainsFunc(o.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == t && c.Status == corev1.ConditionTrue }) {
			status = string(t)
		}
	}
	completions := Or(o.Spec.Completions, "1")
	if parallelism := ptr.Deref(o.Spec.Parallelism, 1); o.Spec.Completions == nil && parallelism > 1 {
		completions += fmt.Sprintf(" of %d", parallelism)
	}
	took := ""
	if o.Status.StartTime != nil {
		took = Age(*o.Status.StartTime, ptr.Deref(o.Status.CompletionTime, metav1.NewTime(r.now)).Time)
	}
	r.add("STATUS", status)
	r.add("COMPLETIONS", fmt.Sprintf("%d/%s", o.Status.Succeeded, completions))
	r.add("DURATION", took)
	r.age()
	r.template(o.Spec.Selector)
}

func (r row) cronJob(o *batchv1.CronJob) {
	last := none
	if o.Status.LastScheduleTime != nil {
		last = Age(*o.Status.LastScheduleTime, r.now)
	}
	r.add("SCHEDULE", o.Spec.Schedule)
	r.add("TIMEZONE", Or(o.Spec.TimeZone, none))
	r.add("SUSPEND", TrueOrFalse(ptr.Deref(o.Spec.Suspend, false)))
	r.add("ACTIVE", len(o.Status.Active))
	r.add("LAST SCHEDULE", last)
	r.age()
	r.template(o.Spec.JobTemplate.Spec.Selector)
}

// Roles lists the roles in a node's labels.
func Roles(node *corev1.Node) string {
	var roles []string
	for key, value := range node.Labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok && role != "" {
			roles = append(roles, role)
		} else if key == "kubernetes.io/role" && value != "" {
			roles = append(roles, value)
		}
	}
	return Join(slices.Compact(slices.Sorted(slices.Values(roles))))
}

func (r row) node(o *corev1.Node) {
	status := "Unknown"
	for _, c := range o.Status.Conditions {
		if c.Type == corev1.NodeReady {
			if status = "NotReady"; c.Status == corev1.ConditionTrue {
				status = "Ready"
			}
		}
	}
	if o.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	address := func(t corev1.NodeAddressType) string {
		if i := slices.IndexFunc(o.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == t }); i >= 0 {
			return o.Status.Addresses[i].Address
		}
		return none
	}
	r.add("STATUS", status)
	r.add("ROLES", Roles(o))
	r.age()
	r.add("VERSION", o.Status.NodeInfo.KubeletVersion)
	r.wide("INTERNAL-IP", address(corev1.NodeInternalIP))
	r.wide("EXTERNAL-IP", address(corev1.NodeExternalIP))
	r.wide("OS-IMAGE", cmp.Or(o.Status.NodeInfo.OSImage, unknown))
	r.wide("KERNEL-VERSION", cmp.Or(o.Status.NodeInfo.KernelVersion, unknown))
	r.wide("CONTAINER-RUNTIME", cmp.Or(o.Status.NodeInfo.ContainerRuntimeVersion, unknown))
}

func (r row) service(o *corev1.Service) {
	var ports []string
	for _, p := range o.Spec.Ports {
		port := fmt.Sprint(p.Port)
		if p.NodePort > 0 {
			port += fmt.Sprintf(":%d", p.NodePort)
		}
		ports = append(ports, port+"/"+string(cmp.Or(p.Protocol, corev1.ProtocolTCP)))
	}
	external := slices.Clone(o.Spec.ExternalIPs)
	for _, ingress := range o.Status.LoadBalancer.Ingress {
		external = append(external, cmp.Or(ingress.IP, ingress.Hostname))
	}
	if o.Spec.Type == corev1.ServiceTypeLoadBalancer && external == nil {
		external = []string{"<pending>"}
	}
	r.add("TYPE", cmp.Or(o.Spec.Type, corev1.ServiceTypeClusterIP))
	r.add("CLUSTER-IP", cmp.Or(o.Spec.ClusterIP, none))
	r.add("EXTERNAL-IP", cmp.Or(o.Spec.ExternalName, Join(external)))
	r.add("PORT(S)", Join(ports))
	r.age()
	r.wide("SELECTOR", labels.FormatLabels(o.Spec.Selector))
}

func (r row) quota(o *corev1.ResourceQuota) {
	var requests, limits []string
	for _, name := range slices.Sorted(maps.Keys(o.Status.Hard)) {
		used, hard := o.Status.Used[name], o.Status.Hard[name]
		if text := fmt.Sprintf("%s: %s/%s", name, &used, &hard); strings.HasPrefix(text, "limits.") {
			limits = append(limits, text)
		} else {
			requests = append(requests, text)
		}
	}
	r.add("REQUEST", strings.Join(requests, ", "))
	r.add("LIMIT", strings.Join(limits, ", "))
	r.age()
}

// AccessModes abbreviates a volume's modes: "RWO,ROX".
func AccessModes(modes []corev1.PersistentVolumeAccessMode) string {
	var short []string
	for i, mode := range []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOncePod} {
		if slices.Contains(modes, mode) {
			short = append(short, []string{"RWO", "ROX", "RWX", "RWOP"}[i])
		}
	}
	return strings.Join(short, ",")
}

func (r row) phase(phase string) {
	if r.object.GetDeletionTimestamp() != nil {
		phase = "Terminating"
	}
	r.add("STATUS", phase)
}

func (r row) volume(o *corev1.PersistentVolume) {
	claim := ""
	if ref := o.Spec.ClaimRef; ref != nil {
		claim = ref.Namespace + "/" + ref.Name
	}
	r.add("CAPACITY", o.Spec.Capacity.Storage())
	r.add("ACCESS MODES", AccessModes(o.Spec.AccessModes))
	r.add("RECLAIM POLICY", o.Spec.PersistentVolumeReclaimPolicy)
	r.phase(string(o.Status.Phase))
	r.add("CLAIM", claim)
	r.add("STORAGECLASS", o.Spec.StorageClassName)
	r.add("VOLUMEATTRIBUTESCLASS", Or(o.Spec.VolumeAttributesClassName, "<unset>"))
	r.add("REASON", o.Status.Reason)
	r.age()
	r.wide("VOLUMEMODE", Or(o.Spec.VolumeMode, "<unset>"))
}

func (r row) claim(o *corev1.PersistentVolumeClaim) {
	capacity := ""
	if o.Spec.VolumeName != "" {
		capacity = o.Status.Capacity.Storage().String()
	}
	r.phase(string(o.Status.Phase))
	r.add("VOLUME", o.Spec.VolumeName)
	r.add("CAPACITY", capacity)
	r.add("ACCESS MODES", AccessModes(o.Status.AccessModes))
	r.add("STORAGECLASS", Or(o.Spec.StorageClassName, ""))
	r.add("VOLUMEATTRIBUTESCLASS", Or(o.Spec.VolumeAttributesClassName, "<unset>"))
	r.age()
	r.wide("VOLUMEMODE", Or(o.Spec.VolumeMode, "<unset>"))
}

// IsDefaultClass reports whether a StorageClass is marked as the default.
func IsDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
}
