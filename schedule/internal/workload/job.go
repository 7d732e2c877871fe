package workload

import (
	"iter"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

func init() {
	describe(func(j *batchv1.Job) Workload { return job{replicas{j}, j} })
}

// A job runs pods, so many at a time, until enough have succeeded.
type job struct {
	replicas
	job *batchv1.Job
}

func (j job) Count([]*corev1.Node) (int, string) {
	spec, status := &j.job.Spec, &j.job.Status
	ended := slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	want := ptr.Deref(spec.Parallelism, 1)
	switch {
	case ended || ptr.Deref(spec.Suspend, false):
		want = 0
	case spec.Completions != nil:
		want = min(want, *spec.Completions-status.Succeeded)
	case status.Succeeded > 0: // a work queue: the first success means that it is empty
		want = 0
	}
	return int(max(0, want)), "spec.parallelism"
}

func (j job) Missing(pods []*corev1.Pod, _ []*corev1.Node) iter.Seq[Slot] {
	taken, succeeded := map[string]bool{}, int32(0)
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			succeeded++
		}
		if pod.Status.Phase == corev1.PodSucceeded || kube.Active(pod) {
			taken[pod.Annotations[batchv1.JobCompletionIndexAnnotation]] = true
		}
	}
	j.job = new(*j.job)
	j.job.Status.Succeeded = max(j.job.Status.Succeeded, succeeded)
	want, _ := j.Count(nil)
	if !j.indexed() {
		return alike(want - active(pods))
	}
	return func(yield func(Slot) bool) {
		for index, missing := 0, want-active(pods); missing > 0 && index < int(*j.job.Spec.Completions); index++ {
			if taken[strconv.Itoa(index)] {
				continue
			}
			if !yield(Slot{Numbered: true, Index: index}) {
				return
			}
			missing--
		}
	}
}

func (j job) indexed() bool {
	return ptr.Deref(j.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (j job) Pod(slot Slot) *corev1.Pod {
	pod := j.replicas.Pod(slot)
	if j.indexed() {
		n := strconv.Itoa(slot.Index)
		pod.GenerateName = kube.Clip(j.job.Name, kube.MaxNamePrefix-len(n)-2) + "-" + n + "-"
		pod.Labels = with(pod.Labels, batchv1.JobCompletionIndexAnnotation, n)
		pod.Annotations = with(pod.Annotations, batchv1.JobCompletionIndexAnnotation, n)
		pod.Spec.Hostname = j.job.Name + "-" + n
	}
	return pod
}

// Keeps takes a different template, which a Job cannot be given, to mean a new run under the same name.
func (job) Keeps(_ *corev1.Pod, _ *corev1.Node, outdated func() bool) bool { return !outdated() }

func (job) Strategy() Strategy { return Recreate }

// JobLabels returns the labels by which a Job without a manual selector knows its pods.
func JobLabels(job *batchv1.Job) labels.Set {
	return labels.Set{
		batchv1.JobNameLabel: job.Name, "job-name": job.Name,
		batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID),
	}
}
