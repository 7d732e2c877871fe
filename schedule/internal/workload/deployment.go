package workload

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

func init() {
	describe(func(d *appsv1.Deployment) Workload { return deployment{replicas{d}, d} })
}

// SideBySideAnnotation is for a stand-in whose operator keeps all the old pods until all the new ones are available.
const SideBySideAnnotation = "podfit/side-by-side"

// A deployment gets its pods from a [ReplicaSet] for each template that it has had.
type deployment struct {
	replicas
	d *appsv1.Deployment
}

func (d deployment) Pod(slot Slot) *corev1.Pod {
	return Of(ReplicaSet(d.d, kube.TemplateHash(&d.d.Spec.Template, 0))).Pod(slot)
}

func (d deployment) Keeps(_ *corev1.Pod, _ *corev1.Node, outdated func() bool) bool {
	return d.d.Spec.Paused || !outdated()
}

func (deployment) Strategy() Strategy { return Patch }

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
		OwnerReferences: ControlledBy(d),
	}
	rs.Spec = appsv1.ReplicaSetSpec{Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template}
	return rs
}
