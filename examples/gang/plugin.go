package main

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// A PodGroup is this scheduler's own resource. Its pods name it in a label.
type PodGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		// MinMember is how many pods must start together, and Rank the group's place in the queue.
		MinMember int  `json:"minMember"`
		Rank      int  `json:"rank"`
		Suspend   bool `json:"suspend"`
	} `json:"spec"`
}

// DeepCopyObject implements [runtime.Object].
func (g *PodGroup) DeepCopyObject() runtime.Object {
	return &PodGroup{g.TypeMeta, *g.DeepCopy(), g.Spec}
}

// gangs is the plugin, with its arguments.
type gangs struct {
	Label string `json:"label"`
}

// newGangs is what the registry calls for a configuration that enables the plugin.
func newGangs(decode func(any) error) (schedule.Profile, error) {
	p := gangs{Label: "pod-group"}
	if err := decode(&p); err != nil || p.Label == "" {
		return schedule.Profile{}, cmp.Or(err, errors.New("the label is empty"))
	}
	return schedule.Profile{
		Predicates: []schedule.Predicate{p},
		Gang: func(c *schedule.Cluster, pod *corev1.Pod) (map[string]string, int) {
			group := p.groupOf(c, pod)
			return map[string]string{p.Label: group.Name}, group.Spec.MinMember
		},
		Order: func(c *schedule.Cluster, a, b *corev1.Pod) int {
			return cmp.Or(cmp.Compare(priority.Of(b), priority.Of(a)), cmp.Compare(p.groupOf(c, a).Spec.Rank, p.groupOf(c, b).Spec.Rank))
		},
		// A gang that loses one pod loses all its work, so only loose pods make way, and as few as can be.
		MayEvict:          func(_ *schedule.Cluster, _, victim *corev1.Pod) bool { return victim.Labels[p.Label] == "" },
		CompareCandidates: func(_ *schedule.Cluster, a, b priority.Candidate) int { return len(a.Victims) - len(b.Victims) },
	}, nil
}

// groupOf returns the pod's group, or an empty one.
func (p gangs) groupOf(c *schedule.Cluster, pod *corev1.Pod) *PodGroup {
	group, _ := c.Get("PodGroup", pod.Namespace, pod.Labels[p.Label]).(*PodGroup)
	return cmp.Or(group, &PodGroup{})
}

func (gangs) Name() string { return "Gangs" }

// Prepare holds back the pods of a group that is missing or suspended.
func (p gangs) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	switch name, group := pod.Labels[p.Label], p.groupOf(c, pod); {
	case name != group.Name:
		return refusal{Message: "PodGroup " + name + " does not exist", Unresolvable: true}, nil
	case group.Spec.Suspend:
		return refusal{Message: "PodGroup " + name + " is suspended", Unresolvable: true, Cause: suspended{group}}, nil
	}
	return nil, nil
}

// A refusal is a filter that gives one reason for every node.
type refusal schedule.Reason

func (r refusal) Check(schedule.Node) []schedule.Reason { return []schedule.Reason{schedule.Reason(r)} }

func (r refusal) Abilities() schedule.Abilities {
	return schedule.Abilities{Refusal: new(schedule.Reason(r)), IgnoresPods: true, RetryOn: schedule.ObjectChanged}
}

// suspended is a cause that knows its own remedy.
type suspended struct{ group *PodGroup }

func (s suspended) String() string { return "PodGroup " + s.group.Name + " has spec.suspend" }

func (s suspended) Remedies() []schedule.Remedy {
	resumed := *s.group
	resumed.Spec.Suspend = false
	return []schedule.Remedy{{Summary: "resume PodGroup " + resumed.Name, Objects: []runtime.Object{&resumed}}}
}
