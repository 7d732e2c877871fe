package schedtest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
)

// Admitting a generated cluster takes longer than all the rest of a run, and shows nothing: it is valid by construction.
// So where the workload comes out of admission the same in any cluster, it is admitted once, and a placement is first
// judged among the generated objects as they are. Only a failure there is judged again from the start, and only that is reported.

// quickly returns what makes such a trial, or nil if the objects, which are the workload's and its cluster's, need the whole way.
func (s *subject) quickly(given []runtime.Object) func(generated Scenario, draw int) (*trial, error) {
	loaded, err := load.Load([]load.Source{load.Objects(given...)}, s.options)
	if err != nil || len(loaded.Admitted.Refusals) > 0 || slices.ContainsFunc(loaded.Admitted.Objects, dependsOnCluster) {
		return nil
	}
	own, names, keys := podsFrom(loaded, s.objects...), map[string]bool{}, map[kube.Key]bool{}
	if slices.ContainsFunc(own, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		return nil
	}
	for _, obj := range given {
		names[kube.KeyOf(obj).Name], keys[kube.KeyOf(obj)] = true, true
	}
	loaded.Scheduler = cmp.Or(s.scheduler, loaded.Scheduler)
	s.noteGaps(loaded)
	return func(generated Scenario, draw int) (*trial, error) {
		objects := slices.DeleteFunc(generated.all(), func(obj runtime.Object) bool { return names[obj.(kube.Object).GetName()] && keys[kube.KeyOf(obj)] })
		cluster, _ := schedule.NewCluster() // only objects can be refused
		cluster.SetVersion(loaded.Admitted.Version)
		if err := cluster.Add(append(objects, loaded.Admitted.Objects...)...); err != nil {
			return nil, err
		}
		tr := &trial{subject: s, loaded: loaded, cluster: cluster, scheduler: loaded.Scheduler.Seeded(draw)}
		return tr, tr.schedule(own)
	}
}

// dependsOnCluster reports whether an object changes what admission makes of generated ones, or they what it makes of the object.
func dependsOnCluster(obj runtime.Object) bool {
	switch kube.KindOf(obj) {
	case kube.DaemonSet, kube.ResourceQuota, kube.LimitRange, kube.PersistentVolumeClaim, nil:
		return true
	case kube.PriorityClass:
		return obj.(*schedulingv1.PriorityClass).GlobalDefault
	}
	spec := kube.Spec(obj)
	return spec != nil && (len(spec.ResourceClaims) > 0 || slices.ContainsFunc(spec.Volumes, isClaim) || kube.KeyOf(obj).Namespace == limitedNamespace)
}
