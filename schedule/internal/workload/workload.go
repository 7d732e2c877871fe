// Package workload holds what Kubernetes' controllers derive from a workload:
// its pods, claims and revisions, and a disruption budget's status. Expansion
// and the simulator's controllers both build on it.
//
// Functions take objects that have been defaulted, and never change them.
package workload

import (
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// Pod returns a pod made from template and controlled by owner. It is not yet
// named or admitted; its generateName is set.
func Pod(owner kube.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := kube.Pod.New().(*corev1.Pod)
	t := template.DeepCopy()
	pod.ObjectMeta = metav1.ObjectMeta{
		GenerateName:    owner.GetName() + "-",
		Namespace:       owner.GetNamespace(),
		Labels:          t.Labels,
		Annotations:     t.Annotations,
		Finalizers:      t.Finalizers,
		OwnerReferences: controlledBy(owner),
	}
	pod.Spec = t.Spec
	return pod
}

func controlledBy(owner kube.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kube.KindOf(owner).GVK())}
}

// ReplicaSet returns the ReplicaSet for a Deployment's present template, under
// the given pod-template-hash and with all of the Deployment's replicas.
func ReplicaSet(d *appsv1.Deployment, hash string) *appsv1.ReplicaSet {
	spec := d.Spec.DeepCopy()
	spec.Template.Labels = with(spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	if spec.Selector != nil {
		spec.Selector.MatchLabels = with(spec.Selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	}
	rs := kube.ReplicaSet.New().(*appsv1.ReplicaSet)
	rs.ObjectMeta = metav1.ObjectMeta{
		Name:            kube.RevisionName(d.Name, hash),
		Namespace:       d.Namespace,
		Labels:          maps.Clone(spec.Template.Labels),
		OwnerReferences: controlledBy(d),
	}
	rs.Spec = appsv1.ReplicaSetSpec{Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template}
	return rs
}

// Job returns one run of a CronJob, not yet admitted.
func Job(c *batchv1.CronJob, name string) *batchv1.Job {
	t := c.Spec.JobTemplate.DeepCopy()
	job := kube.Job.New().(*batchv1.Job)
	job.ObjectMeta = metav1.ObjectMeta{Name: name, Namespace: c.Namespace, Labels: t.Labels, Annotations: t.Annotations, OwnerReferences: controlledBy(c)}
	job.Spec = t.Spec
	return job
}

// JobWants returns how many pods a Job wants running, given its status.
func JobWants(job *batchv1.Job) int {
	for _, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return 0
		}
	}
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return int(max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded)))
	case job.Status.Succeeded > 0: // a work queue: the first success means that it is empty
		return 0
	}
	return int(parallelism)
}

// JobPod returns an unnamed pod of a Job. Only an Indexed Job uses index.
func JobPod(job *batchv1.Job, index int) *corev1.Pod {
	pod := Pod(job, &job.Spec.Template)
	if ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion {
		n := strconv.Itoa(index)
		pod.GenerateName = kube.Clip(job.Name, kube.MaxNamePrefix-len(n)-2) + "-" + n + "-"
		pod.Labels = with(pod.Labels, batchv1.JobCompletionIndexAnnotation, n)
		pod.Annotations = with(pod.Annotations, batchv1.JobCompletionIndexAnnotation, n)
		pod.Spec.Hostname = job.Name + "-" + n
	}
	return pod
}

// with sets one entry of a map that the caller owns and that may be nil.
func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

// JobLabels returns the labels by which a Job without a manual selector knows its pods.
func JobLabels(job *batchv1.Job) labels.Set {
	return labels.Set{
		batchv1.JobNameLabel: job.Name, "job-name": job.Name,
		batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID),
	}
}
