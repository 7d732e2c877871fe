package admit

import (
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A rollout is a written workload whose template outdates its exported pods.
type rollout struct {
	index    int
	from, to kube.Object
}

// Before returns the cluster that a change meets. A Result takes every rollout as done. In this one, the workloads
// whose templates outdate exported pods are still as they were exported, and updates are what then is applied.
// Without any, it is r itself.
func (r *Result) Before() (before *Result, updates []runtime.Object, err error) {
	if r.before == nil {
		return r, nil, nil
	}
	before, err = r.before()
	return before, r.updates, err
}

func (r *Result) rollFrom(input []runtime.Object, rollouts []rollout) {
	input = slices.Clone(input)
	for _, roll := range rollouts {
		input[roll.index], r.updates = roll.from, append(r.updates, roll.to)
	}
	r.before = sync.OnceValues(func() (*Result, error) {
		before, err := r.Admitter.All(input...)
		before.Admitter.precedents = r.Admitter.precedents // a predecessor rebuilt from a pod hides what was injected
		return before, err
	})
}

// noteRollout records the source if its controller has any of these pods to roll from.
func (x *expansion) noteRollout(members []*entry, outdated func(*entry) bool) {
	kind := kube.KindOf(x.source.obj)
	if kind != kube.Deployment && !kind.DistinctPods {
		return
	}
	edited := changesTemplate(x.source.previous, x.source.obj)
	i := slices.IndexFunc(members, func(e *entry) bool { return e.Exported && kube.Active(podOf(e)) && (edited || outdated(e)) })
	if i < 0 {
		return
	}
	from := x.source.previous
	if from == nil {
		from = x.predecessor(members, podOf(members[i]))
	}
	x.rollouts = append(x.rollouts, rollout{x.source.Index, from, x.source.obj})
}

// changesTemplate reports whether a manifest changes anything in the template of its exported namesake, which may be nil.
// An annotation that only that one has, as a restart leaves, is taken to stay.
func changesTemplate(old, obj kube.Object) bool {
	if _, standsIn := kube.StandsFor(obj); old == nil || standsIn {
		return false
	}
	was, _ := kube.Template(defaulted(old))
	template, _ := kube.Template(obj)
	is := *template
	is.Annotations = labels.Merge(was.Annotations, is.Annotations)
	return !kube.SameTemplate(was, &is)
}

// predecessor rebuilds, from one of its pods, the workload that the source replaces in a dump that leaves it out.
func (x *expansion) predecessor(members []*entry, pod *corev1.Pod) kube.Object {
	old := x.source.obj.DeepCopyObject().(kube.Object)
	old.SetCreationTimestamp(pod.CreationTimestamp)
	old.SetAnnotations(map[string]string{kube.ExportedAnnotation: "true"})
	owner := metav1.GetControllerOfNoCopy(pod)
	template, _ := kube.Template(old)
	template.Spec = workload.Unadmitted(x.former().beforePlatform(pod, &template.Spec)).Spec
	if e := x.find(kube.Controller(pod)); e != nil && kube.KindOf(e.obj) == kube.ReplicaSet {
		owner, *template = metav1.GetControllerOfNoCopy(e.obj), *e.obj.(*appsv1.ReplicaSet).Spec.Template.DeepCopy()
		maps.DeleteFunc(template.Labels, func(key, _ string) bool { return key == appsv1.DefaultDeploymentUniqueLabelKey })
	}
	if owner != nil && owner.Kind == kube.KindOf(old).Name {
		old.SetUID(owner.UID)
	}
	if replicas := kube.Replicas(old); replicas != nil {
		*replicas = new(int32(len(slices.DeleteFunc(slices.Clone(members), func(e *entry) bool { return !kube.Active(podOf(e)) }))))
	} else if a := template.Spec.Affinity; a != nil && workload.DaemonNode(pod) != "" {
		a.NodeAffinity = nil // it pins the pod
	}
	return old
}
