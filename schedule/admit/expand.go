package admit

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// maxExpanded limits the pods and claims that the written workloads of one input may
// ask for. Kubernetes supports 150,000 pods.
const maxExpanded = 500_000

// An expansion brings the pods of one written workload to what its controller would settle on.
type expansion struct {
	*batch
	ownership
	nodes  []*corev1.Node
	source *entry
	// maker is the source or, for a kind that manages another, the ReplicaSet or Job that it makes. It is nil if no pods are due.
	maker kube.Object
	// kept are the pods of the input that count towards it.
	kept []*corev1.Pod
}

// expand first takes away the pods that the workloads would delete, and then creates all that is new in the order of the input.
func (b *batch) expand() {
	var nodes []*corev1.Node
	for _, node := range each[*corev1.Node](b) {
		nodes = append(nodes, node)
	}
	sources, namespaces, pinned := []*entry{}, map[string]bool{}, map[string]bool{}
	var total int64
	for _, e := range b.entries {
		if kube.KindOf(e.obj) == kube.Pod || e.dropped || e.refused {
			continue
		}
		template, _ := kube.Template(e.obj)
		if template == nil || !e.written() {
			continue
		}
		w := workload.Of(e.obj)
		n, path := w.Count(nodes)
		if total += int64(n) * int64(1+len(template.Spec.ResourceClaims)+len(w.Claims(""))+len(workload.EphemeralClaims(&corev1.Pod{Spec: template.Spec}))); total > maxExpanded {
			b.errors = append(b.errors, e.problem(path, fmt.Sprintf("the workloads up to here ask for %d pods and claims, and the limit is %d", total, maxExpanded)))
			return
		}
		ensureUID(e.obj)
		sources, namespaces[e.obj.GetNamespace()] = append(sources, e), true
		if template.Spec.NodeName != "" {
			pinned[template.Spec.NodeName] = true
		}
	}

	expansions := make(map[*entry]*expansion, len(sources))
	if len(sources) > 0 {
		owners := b.ownership(namespaces)
		for _, e := range sources {
			expansions[e] = &expansion{batch: b, ownership: owners, nodes: nodes, source: e}
			expansions[e].retire()
		}
	}
	b.releaseDevices()
	b.openQuotas()
	if len(pinned) > 0 {
		b.watchNodes(pinned)
	}
	for _, e := range b.entries {
		if !e.dropped && !e.refused && !e.Derived {
			b.create(e, expansions[e])
		}
	}
}

// create makes an object of the input arrive, with all that follows from it. x is nil unless it is a written workload.
func (b *batch) create(e *entry, x *expansion) {
	if e.isNew() {
		if err := b.charge(e.obj); err != nil {
			e.dropped = true
			b.refuse(e, "", "cannot be created: "+err.Error())
			return
		}
	}
	switch pod, isPod := e.obj.(*corev1.Pod); {
	case x != nil:
		x.grow()
	case isPod && !e.Exported:
		b.createEphemeralClaims(e, pod)
		b.createDeviceClaims(e, pod)
	case e.Exported && kube.KindOf(e.obj) == kube.DaemonSet:
		b.serveWrittenNodes(e, e.obj.(*appsv1.DaemonSet))
	case !isPod && e.Exported && kube.KindOf(e.obj).TemplatePath != "":
		b.reviewFailure(e)
	}
}

// retire leaves out the exported pods that the controller would delete. A pod that a person wrote always stays.
func (x *expansion) retire() {
	obj := x.source.obj
	if manager := x.find(kube.Controller(obj)); manager != nil && manager.written() && kube.Replicas(manager.obj) != nil {
		return // it is the manager that says how many pods there are
	}
	members, outdated := x.members(obj), x.outdated(x.source)
	if x.source.autoscaled { // kubectl apply would leave the count as it is
		running := slices.DeleteFunc(slices.Clone(members), func(e *entry) bool { return e.written() || !kube.Active(podOf(e)) })
		**kube.Replicas(obj) = x.source.scaled(max(1, int32(len(running))))
	}
	x.noteRollout(members, outdated)
	if x.maker = obj; kube.KindOf(obj) == kube.CronJob {
		if x.maker = x.nextRun(obj.(*batchv1.CronJob)); x.maker == nil {
			return
		}
		members = x.members(x.maker)
	}
	w, retired := workload.Of(x.maker), 0
	var active []*entry
	for _, e := range members {
		switch pod := podOf(e); {
		case !kube.Active(pod):
			if !outdated(e) {
				x.kept = append(x.kept, pod)
			}
		case e.Exported && !w.Keeps(pod, x.nodeOf(pod), func() bool { return outdated(e) }):
			e.dropped, e.retired, retired = true, true, retired+1
		default:
			active = append(active, e)
		}
	}
	surplus := 0
	// A set that replaces no exported one may be there only to give its pods a selector.
	if kind := kube.KindOf(obj); kube.Replicas(obj) != nil && !kind.DistinctPods && (x.source.previous != nil || kind == kube.Deployment) {
		slices.SortFunc(active, func(e, f *entry) int { return workload.CompareForDeletion(podOf(e), podOf(f)) })
		surplus = len(active) - int(**kube.Replicas(obj))
	}
	for _, e := range active {
		if surplus > 0 && e.Exported {
			e.dropped, e.retired, retired, surplus = true, true, retired+1, surplus-1
		} else {
			x.kept = append(x.kept, podOf(e))
		}
	}
	if retired > 0 {
		x.warn(x.source, "", fmt.Sprintf("applying it would replace or remove %d of its exported pods, so an answer for one instant leaves them out", retired))
	}
	switch o := obj.(type) {
	case *appsv1.Deployment:
		x.maker = x.revision(o)
	case *batchv1.Job:
		if old, ok := x.source.previous.(*batchv1.Job); ok && sameShape(old, &o.Spec.Template) {
			o.Status = old.Status // the same run goes on
		}
	}
}

// nodeOf returns the node that a pod is on or is pinned to, or nil.
func (x *expansion) nodeOf(pod *corev1.Pod) *corev1.Node {
	if e := x.find(kube.Node.Key("", workload.DaemonNode(pod))); e != nil {
		return e.obj.(*corev1.Node)
	}
	return nil
}

// topUp keeps every pod that the maker controls, and adds those that it lacks.
func (x *expansion) topUp() {
	maker := kube.KeyOf(x.maker)
	for _, pod := range each[*corev1.Pod](x.batch) {
		if kube.Controller(pod) == maker {
			x.kept = append(x.kept, pod)
		}
	}
	x.grow()
}
