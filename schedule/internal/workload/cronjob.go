package workload

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

func init() {
	describe(func(c *batchv1.CronJob) Workload { return cronJob{Of(Job(c, c.Name))} })
}

// A cronJob stands for one of its runs, each of which is a [Job].
type cronJob struct{ Workload }

func (c cronJob) Count([]*corev1.Node) (int, string) {
	n, field := c.Workload.Count(nil)
	return n, "spec.jobTemplate." + field
}

func (cronJob) Strategy() Strategy { return Patch }

// Job returns one run of a CronJob, not yet admitted.
func Job(c *batchv1.CronJob, name string) *batchv1.Job {
	t := c.Spec.JobTemplate.DeepCopy()
	job := kube.Job.New().(*batchv1.Job)
	job.ObjectMeta = metav1.ObjectMeta{Name: name, Namespace: c.Namespace, Labels: t.Labels, Annotations: t.Annotations, OwnerReferences: ControlledBy(c)}
	job.Spec = t.Spec
	return job
}
