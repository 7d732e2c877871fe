// Package defaults fills in the fields that the API server fills in while it decodes an object.
package defaults

import (
	"maps"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// Apply fills in the defaults of obj, in place. A pod's spec.resources depends on
// the version, and is left to [PodLevel].
func Apply(obj runtime.Object) {
	if template, _ := kube.Template(obj); template != nil {
		podSpec(&template.Spec)
		if selector, ok := kube.SelectorField(obj).(*map[string]string); ok {
			inherit(selector, template.Labels)
		}
	}
	if replicas := kube.Replicas(obj); replicas != nil {
		fill(replicas, 1)
	}
	if spec := claims.Spec(obj); spec != nil {
		DeviceClaim(spec)
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		pod(&o.Spec)
	case *corev1.Node:
		Round(o.Status.Capacity, o.Status.Allocatable)
		if o.Status.Allocatable == nil {
			o.Status.Allocatable = o.Status.Capacity.DeepCopy()
		}
	case *corev1.Namespace:
		if o.Name != "" {
			metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
		}
	case *corev1.Service:
		service(&o.Spec)
	case *corev1.LimitRange:
		for i := range o.Spec.Limits {
			limitRangeItem(&o.Spec.Limits[i])
		}
	case *corev1.ResourceQuota:
		Round(o.Spec.Hard)
	case *corev1.PersistentVolumeClaim:
		claimSpec(&o.Spec)
	case *corev1.PersistentVolume:
		Round(o.Spec.Capacity)
		zero(&o.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		fill(&o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		if o.Spec.HostPath != nil {
			fill(&o.Spec.HostPath.Type, corev1.HostPathUnset)
		}
	case *corev1.ReplicationController:
		if o.Spec.Template != nil {
			inherit(&o.Labels, o.Spec.Template.Labels)
		}
	case *appsv1.Deployment:
		deployment(&o.Spec)
	case *appsv1.StatefulSet:
		statefulSet(&o.Spec)
	case *appsv1.DaemonSet:
		daemonSet(&o.Spec)
	case *batchv1.Job:
		job(&o.Spec)
		inherit(&o.Labels, o.Spec.Template.Labels)
	case *batchv1.CronJob:
		zero(&o.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
		fill(&o.Spec.Suspend, false)
		fill(&o.Spec.SuccessfulJobsHistoryLimit, 3)
		fill(&o.Spec.FailedJobsHistoryLimit, 1)
	case *schedulingv1.PriorityClass:
		fill(&o.PreemptionPolicy, corev1.PreemptLowerPriority)
	case *nodev1.RuntimeClass:
		if o.Overhead != nil {
			Round(o.Overhead.PodFixed)
		}
	case *storagev1.StorageClass:
		fill(&o.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		fill(&o.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	}
}

// zero sets a field that has its zero value.
func zero[T comparable](field *T, value T) {
	if *field == *new(T) {
		*field = value
	}
}

// fill sets a pointer field that is nil.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}

func inherit(field *map[string]string, from map[string]string) {
	if len(*field) == 0 {
		*field = maps.Clone(from)
	}
}

func service(spec *corev1.ServiceSpec) {
	zero(&spec.Type, corev1.ServiceTypeClusterIP)
	zero(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	if spec.Type != corev1.ServiceTypeExternalName {
		fill(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	for i := range spec.Ports {
		p := &spec.Ports[i]
		zero(&p.Protocol, corev1.ProtocolTCP)
		if p.TargetPort.IntVal == 0 && p.TargetPort.StrVal == "" {
			p.TargetPort = intstr.FromInt32(p.Port)
		}
	}
}

func limitRangeItem(item *corev1.LimitRangeItem) {
	Round(item.Max, item.Min, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
	if item.Type == corev1.LimitTypeContainer {
		Missing(&item.Default, item.Max)
		Missing(&item.DefaultRequest, item.Default)
		Missing(&item.DefaultRequest, item.Min)
	}
}

func claimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	Round(spec.Resources.Limits, spec.Resources.Requests)
	fill(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}

const revisionHistory = 10

func deployment(spec *appsv1.DeploymentSpec) {
	fill(&spec.RevisionHistoryLimit, revisionHistory)
	fill(&spec.ProgressDeadlineSeconds, 600)
	s := &spec.Strategy
	zero(&s.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if s.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fill(&s.RollingUpdate, appsv1.RollingUpdateDeployment{})
		fill(&s.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		fill(&s.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
}

func statefulSet(spec *appsv1.StatefulSetSpec) {
	fill(&spec.RevisionHistoryLimit, revisionHistory)
	zero(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	s := &spec.UpdateStrategy
	if s.Type == "" {
		s.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fill(&s.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if s.Type == appsv1.RollingUpdateStatefulSetStrategyType && s.RollingUpdate != nil {
		fill(&s.RollingUpdate.Partition, 0)
	}
	fill(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	zero(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	zero(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		t := &spec.VolumeClaimTemplates[i]
		t.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		claimSpec(&t.Spec)
		zero(&t.Status.Phase, corev1.ClaimPending)
	}
}

func daemonSet(spec *appsv1.DaemonSetSpec) {
	fill(&spec.RevisionHistoryLimit, revisionHistory)
	s := &spec.UpdateStrategy
	zero(&s.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if s.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fill(&s.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		fill(&s.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
	}
	if s.RollingUpdate != nil {
		fill(&s.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
}

func job(spec *batchv1.JobSpec) {
	if spec.Parallelism == nil {
		fill(&spec.Completions, 1)
	}
	fill(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fill(&spec.BackoffLimit, math.MaxInt32)
	}
	fill(&spec.BackoffLimit, 6)
	fill(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fill(&spec.Suspend, false)
	fill(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		fill(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	fill(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}
