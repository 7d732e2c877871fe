package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// completed gives an exported object the marks that its controller has surely made, and that a trimmed dump lacks.
func completed(obj kube.Object) kube.Object {
	switch o := obj.(type) {
	case *corev1.Pod: // without it, the pod's loss would not count against the Job's retries
		if kube.Active(o) && kube.Controller(o).Kind == kube.Job.Name && !slices.Contains(o.Finalizers, batchv1.JobTrackingFinalizer) {
			o = edit(o)
			o.Finalizers = append(slices.Clip(o.Finalizers), batchv1.JobTrackingFinalizer)
			return o
		}
	case *corev1.PersistentVolumeClaim:
		if o.Status.Phase == corev1.ClaimBound && !metav1.HasAnnotation(o.ObjectMeta, volumes.BindCompleted) {
			o = edit(o)
			o.Annotations = with(o.Annotations, volumes.BindCompleted, "yes")
			return o
		}
	}
	return obj
}

// reconnect restores what the controllers of a dumped cluster knew, so that they
// carry on with the pods that they have instead of replacing them.
func (s *Simulator) reconnect(written []kube.Key, exported []*corev1.Pod) {
	for _, key := range written {
		s.inherit(s.find(key))
		// Admission has found that the change lets a refused set make its pods.
		if rs, ok := s.find(kube.Controller(s.find(key))).(*appsv1.ReplicaSet); ok && workload.Of(rs).Failure() != "" {
			s.wakeFor(nil, rs)
		}
	}
	for _, budget := range list[*policyv1.PodDisruptionBudget](s, kube.PodDisruptionBudget, "") {
		if budget.Status.Conditions == nil && budget.Status.DisruptionsAllowed == 0 { // admission counted it, perhaps for other pods than these
			s.wakeFor(nil, budget)
		}
	}
	s.restoreReplicaSets(exported)
	for _, set := range list[*appsv1.StatefulSet](s, kube.StatefulSet, "") {
		if name := s.statefulRevision(set); name != "" {
			s.recordRevision(set, name)
		}
		s.labelRevision(set)
		if first := controlled[*corev1.Pod](s, set); set.Status.CurrentRevision == "" && len(first) > 0 && kube.Exported(first[0]) {
			set = edit(set)
			set.Status.CurrentRevision = s.currentRevision(set) // what a partition goes on making
			s.store(set)
		}
	}
	for _, set := range list[*appsv1.DaemonSet](s, kube.DaemonSet, "") {
		if newest := s.newestPod(set); newest != nil && revisionLabel(newest) != "" {
			s.recordRevision(set, kube.RevisionName(set.Name, revisionLabel(newest)))
		}
		s.labelRevision(set)
		d := s.daemonOf(set)
		for _, node := range s.nodes() {
			start, _ := d.Wants(node)
			s.tallyNode(d, node.Name, start)
		}
	}
}

// labelRevision takes the pods of an exported set that name no revision, as a cluster's always do, to be of their set's present one.
func (s *Simulator) labelRevision(set kube.Object) {
	_, isNew := s.call.written[kube.KeyOf(set)]
	for _, pod := range controlled[*corev1.Pod](s, set) {
		if _, written := s.call.written[kube.KeyOf(pod)]; written && isNew || revisionLabel(pod) != "" {
			continue
		}
		revision := s.currentRevision(set)
		if kube.KindOf(set) == kube.DaemonSet {
			revision = hashOf(revision)
		}
		pod = edit(pod)
		pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, revision)
		s.store(pod)
	}
}

// inherit gives a written object the dependents that name it, whatever UID they knew it by.
func (s *Simulator) inherit(owner kube.Object) {
	key := kube.KeyOf(owner)
	for _, obj := range indexed[kube.Object](s, byOwner(key)) {
		if controls(owner, obj) || kube.Controller(obj) != key {
			continue
		}
		obj = kube.ShallowCopy(obj)
		obj.SetOwnerReferences(slices.Clone(obj.GetOwnerReferences()))
		metav1.GetControllerOfNoCopy(obj).UID = owner.GetUID()
		s.store(obj)
	}
}

func byAge(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

func (s *Simulator) newestPod(owner kube.Object) *corev1.Pod {
	if pods := controlled[*corev1.Pod](s, owner); len(pods) > 0 {
		return slices.MaxFunc(pods, byAge)
	}
	return nil
}

// statefulRevision returns the name that a dump shows for the revision with the set's template, or "".
func (s *Simulator) statefulRevision(set *appsv1.StatefulSet) string {
	if set.Status.UpdateRevision != "" {
		return set.Status.UpdateRevision
	}
	if newest := s.newestPod(set); newest != nil {
		return revisionLabel(newest)
	}
	return ""
}

// restoreReplicaSets rebuilds from their pods those that the dump leaves out.
func (s *Simulator) restoreReplicaSets(exported []*corev1.Pod) {
	members := map[kube.Key][]*corev1.Pod{}
	for _, pod := range exported {
		if key := kube.Controller(pod); key.Kind == kube.ReplicaSet.Name && kube.Active(pod) && s.find(key) == nil {
			members[key] = append(members[key], pod)
		}
	}
	// Newest first: of a Deployment's missing sets, that one has its template.
	keys := slices.SortedFunc(maps.Keys(members), func(a, b kube.Key) int {
		return cmp.Or(byAge(slices.MinFunc(members[b], byAge), slices.MinFunc(members[a], byAge)), a.Compare(b))
	})
	for _, key := range keys {
		s.put(s.rebuiltReplicaSet(key, slices.MaxFunc(members[key], byAge), len(members[key])))
	}
}

func (s *Simulator) rebuiltReplicaSet(key kube.Key, model *corev1.Pod, replicas int) *appsv1.ReplicaSet {
	hash := model.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: model.Labels}, Spec: workload.Unadmitted(model).Spec}

	rs := kube.ReplicaSet.New().(*appsv1.ReplicaSet)
	rs.Labels, rs.Spec.Template = model.Labels, template
	rs.Spec.Selector = &metav1.LabelSelector{MatchLabels: model.Labels}
	if hash != "" {
		rs.Spec.Selector.MatchLabels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	}
	if d := get[*appsv1.Deployment](s, kube.Deployment, key.Namespace, strings.TrimSuffix(key.Name, "-"+hash)); d != nil && hash != "" {
		rs = workload.ReplicaSet(d, hash)
		if len(controlled[*appsv1.ReplicaSet](s, d)) > 0 {
			rs.Spec.Template = template
		}
	}
	rs.Namespace, rs.Name, rs.UID = key.Namespace, key.Name, metav1.GetControllerOfNoCopy(model).UID
	rs.CreationTimestamp, rs.Generation, rs.Spec.Replicas = model.CreationTimestamp, 1, new(int32(replicas))
	rs.Annotations = map[string]string{schedule.AssumedAnnotation: "not in the input: rebuilt from its pods"}
	return rs
}
