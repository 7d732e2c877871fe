package admit

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
)

// operate updates an exported object to its stand-in as an operator would, which leaves alone what cannot change.
func operate(old, obj kube.Object) {
	carryOver(old, obj)
	if template, _ := kube.Template(obj); template != nil && kube.LabelSelector(old) != nil {
		selector := kube.LabelSelector(old).DeepCopy()
		if field, ok := kube.SelectorField(obj).(**metav1.LabelSelector); ok {
			*field, template.Labels = selector, labels.Merge(template.Labels, selector.MatchLabels)
		}
	}
	if set, ok := obj.(*appsv1.StatefulSet); ok {
		was := old.(*appsv1.StatefulSet).Spec.DeepCopy()
		set.Spec.ServiceName, set.Spec.PodManagementPolicy = was.ServiceName, was.PodManagementPolicy
		set.Spec.VolumeClaimTemplates, set.Spec.RevisionHistoryLimit = was.VolumeClaimTemplates, was.RevisionHistoryLimit
	}
}
