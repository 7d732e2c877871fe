package admit

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// revision returns the ReplicaSet for a Deployment's template. It carries on one that
// the input has or refers to, so that new pods spread with their siblings. A new one's
// hash depends on the Deployment's name alone: editing a template renames no pod.
func (x *expansion) revision(d *appsv1.Deployment) *appsv1.ReplicaSet {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	key := kube.KeyOf(d)
	for _, e := range x.sets[key] {
		if old, ok := e.obj.(*appsv1.ReplicaSet); ok && old.Spec.Template.Labels[hashLabel] != "" && sameShape(old, &d.Spec.Template) {
			set := workload.ReplicaSet(d, old.Spec.Template.Labels[hashLabel])
			set.Name, set.UID, set.Annotations = old.Name, old.UID, old.Annotations
			return set
		}
	}
	for _, pod := range x.kept {
		owner, hash := metav1.GetControllerOfNoCopy(pod), pod.Labels[hashLabel]
		if kube.Active(pod) && owner != nil && hash != "" && owner.Name == kube.RevisionName(d.Name, hash) && x.find(kube.Controller(pod)) == nil {
			set := workload.ReplicaSet(d, hash)
			set.UID = owner.UID
			return set
		}
	}
	for collisions := 0; ; collisions++ {
		if set := workload.ReplicaSet(d, kube.Hash(key.String(), collisions)); x.find(kube.KeyOf(set)) == nil {
			return set
		}
	}
}

// scaleDownRevisions takes their replicas from a Deployment's exported ReplicaSets that have no pods left.
func (x *expansion) scaleDownRevisions() {
	key := kube.KeyOf(x.source.obj)
	for _, e := range x.sets[key] {
		hasPods := slices.ContainsFunc(x.pods[kube.KeyOf(e.obj)], func(p *entry) bool { return !p.dropped && kube.Active(podOf(p)) })
		if old, ok := e.obj.(*appsv1.ReplicaSet); ok && e.Exported && !hasPods && kube.Controller(old) == key && ptr.Deref(old.Spec.Replicas, 1) > 0 {
			edit(e, old).Spec.Replicas = new(int32(0))
		}
	}
}

// nextRun returns the admitted Job for one run of a CronJob, or nil if it is suspended or the input has one under way.
func (x *expansion) nextRun(c *batchv1.CronJob) kube.Object {
	// A run is named for its minute since 1970. This one is the start of 2026.
	const firstMinute = 29_453_760

	key := kube.KeyOf(c)
	running := func(e *entry) bool { return e.Exported && kube.Active(podOf(e)) }
	if *c.Spec.Suspend || slices.ContainsFunc(x.pods[key], running) || slices.ContainsFunc(x.sets[key], (*entry).written) {
		return nil
	}
	for minute := firstMinute; ; minute++ {
		job := workload.Job(c, c.Name+"-"+strconv.Itoa(minute))
		if x.find(kube.KeyOf(job)) != nil {
			continue
		}
		if ensureUID(job); !x.admit(job, "spec.jobTemplate") {
			return nil
		}
		return job
	}
}
