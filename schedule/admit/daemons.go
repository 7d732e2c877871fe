package admit

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

// serveWrittenNodes gives an exported DaemonSet its pods on the nodes that the change adds or edits.
func (b *batch) serveWrittenNodes(e *entry, set *appsv1.DaemonSet) {
	x := &expansion{batch: b, source: e, maker: set}
	for at, node := range each[*corev1.Node](b) {
		if !at.Exported {
			x.nodes = append(x.nodes, node)
		}
	}
	if len(x.nodes) == 0 || !b.dumped[kube.Pod] || set.DeletionTimestamp != nil || len(set.Spec.Template.Spec.Containers) == 0 {
		return
	}
	known := len(b.byKind[kube.Pod])
	x.topUp()
	// Only the cluster knows the name of its present revision, and a pod that names none is taken to be of that.
	for _, made := range b.byKind[kube.Pod][known:] {
		delete(podOf(made).Labels, appsv1.ControllerRevisionHashLabelKey)
	}
}
