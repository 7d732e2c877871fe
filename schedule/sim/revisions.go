package sim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A revision names the ReplicaSet or ControllerRevision that has a workload's template at one generation.
type revision struct {
	generation int64
	name       string
}

// revisionData is what a ControllerRevision holds: a patch that restores the template.
type revisionData struct {
	Spec struct {
		Template struct {
			Patch string `json:"$patch"`
			corev1.PodTemplateSpec
		} `json:"template"`
	} `json:"spec"`
}

func templateOf(rev *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, bool) {
	var data revisionData
	if rev == nil || json.Unmarshal(rev.Data.Raw, &data) != nil {
		return nil, false
	}
	return &data.Spec.Template.PodTemplateSpec, true
}

// hashOf returns the end of a revision's name.
func hashOf(name string) string { return name[strings.LastIndexByte(name, '-')+1:] }

// currentRevision returns the name of the ControllerRevision with the template of a
// StatefulSet or DaemonSet, which it creates if need be.
func (s *Simulator) currentRevision(owner kube.Object) string {
	if known, ok := s.revisions.Get(kube.KeyOf(owner)); ok && known.generation == owner.GetGeneration() {
		return known.name
	}
	template, _ := kube.Template(owner)
	for _, rev := range slices.Backward(s.history(owner)) {
		if recorded, ok := templateOf(rev); ok && kube.SameTemplate(recorded, template) {
			return s.recordRevision(owner, rev.Name)
		}
	}
	for collisions := 0; ; collisions++ {
		name := kube.RevisionName(owner.GetName(), kube.TemplateHash(template, collisions))
		if s.find(kube.ControllerRevision.Key(owner.GetNamespace(), name)) == nil {
			return s.recordRevision(owner, name)
		}
	}
}

// history lists a workload's revisions, oldest first.
func (s *Simulator) history(owner kube.Object) []*appsv1.ControllerRevision {
	all := controlled[*appsv1.ControllerRevision](s, owner)
	slices.SortStableFunc(all, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	return all
}

// recordRevision makes the named revision the newest, with owner's template, and returns the name.
func (s *Simulator) recordRevision(owner kube.Object, name string) string {
	s.revisions.Set(s.own, kube.KeyOf(owner), revision{owner.GetGeneration(), name})
	template, _ := kube.Template(owner)
	number := int64(1)
	if history := s.history(owner); len(history) > 0 {
		newest := history[len(history)-1]
		if recorded, ok := templateOf(newest); ok && newest.Name == name && kube.SameTemplate(recorded, template) {
			return name
		}
		number = newest.Revision + 1
	}
	rev := kube.ControllerRevision.New().(*appsv1.ControllerRevision)
	if was := get[*appsv1.ControllerRevision](s, kube.ControllerRevision, owner.GetNamespace(), name); was != nil {
		rev.ObjectMeta = was.ObjectMeta
	} else {
		hashLabel := appsv1.ControllerRevisionHashLabelKey
		if kube.KindOf(owner) == kube.StatefulSet {
			hashLabel = "controller.kubernetes.io/hash"
		}
		rev.ObjectMeta = metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), Name: name, Labels: with(template.Labels, hashLabel, hashOf(name)), Annotations: owner.GetAnnotations(),
			UID: s.newUID(name), CreationTimestamp: s.stamp(),
		}
	}
	rev.OwnerReferences = workload.ControlledBy(owner)
	var data revisionData
	data.Spec.Template.Patch, data.Spec.Template.PodTemplateSpec = "replace", *template
	rev.Data.Raw, _ = json.Marshal(data) // API types always encode
	rev.Revision = number
	s.put(rev)
	return name
}

// trimRevisions deletes the oldest revisions beyond the limit, in which neither the newest nor those in use count.
func (s *Simulator) trimRevisions(owner kube.Object, limit *int32, inUse ...string) {
	history := s.history(owner)
	unused := slices.DeleteFunc(history[:max(0, len(history)-1)], func(rev *appsv1.ControllerRevision) bool { return slices.Contains(inUse, rev.Name) })
	for _, rev := range unused[:max(0, len(unused)-max(0, int(ptr.Deref(limit, defaultHistory))))] {
		s.delete(rev, nil)
	}
}

func revisionLabel(pod *corev1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }
