package advise

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A patient is a Pending pod, and where in the input a change to it has to be made.
type patient struct {
	*Advisor
	pod   *corev1.Pod
	owner kube.Key
	// written is the pod as a person wrote it, and holder the workload that has its template. Each may be nil.
	written *corev1.Pod
	holder  kube.Object
	// expanded means that the pod is not in the input, but comes from holder.
	expanded bool
	gate     admit.Admitter
	// admissible means that an exported pod could be created again as it is, and so must be once it is fixed.
	admissible bool
	// unplayed means that the simulator cannot stand for the cluster.
	unplayed bool
}

func (a *Advisor) newPatient(pod *corev1.Pod) *patient {
	p := &patient{Advisor: a, pod: pod, owner: a.ownerOf(pod), gate: a.admitterFor(pod)}
	given := find[*corev1.Pod](a.input(), pod.Namespace, pod.Name)
	if given != nil && !kube.Exported(given) {
		p.written = given
		return p
	}
	if template, _ := kube.Template(a.input().byKey[p.owner]); template != nil {
		p.holder = a.input().byKey[p.owner]
		p.expanded = given == nil && !kube.Exported(p.holder)
	}
	if !p.expanded {
		_, err := p.gate.Pod(anew(pod))
		p.admissible = err == nil
	}
	return p
}

// admitterFor returns an admitter that knows the pod's classes, even if a dump has left them out.
func (a *Advisor) admitterFor(pod *corev1.Pod) admit.Admitter {
	admitter := a.admitter()
	for _, key := range workload.ClassKeys(&pod.Spec) {
		if key.Name != "" && a.input().byKey[key] == nil {
			admitter = admitter.With(workload.ClassOf(pod, key))
		}
	}
	return admitter
}

// A world is the cluster and the pod after some steps.
type world struct {
	cluster *schedule.Cluster
	pod     *corev1.Pod
	// edited holds the changed pod and workload, as they go into the input.
	edited []kube.Object
	// nodes holds those that were changed or added, and extras what comes with an added one.
	nodes  []*corev1.Node
	extras []runtime.Object
	// brought holds the other objects that the steps create or end.
	brought []runtime.Object
	// drawsDaemons means that a node that exists gets more DaemonSet pods, which need not fit.
	drawsDaemons bool
	// added names the new node, and model the one that it is like. copies holds any more like it.
	added, model string
	copies       []*corev1.Node
}

func (w *world) newNodes() []runtime.Object {
	all := []runtime.Object{w.editable(w.added)}
	for _, node := range w.copies {
		all = append(all, node)
	}
	return all
}

// decide schedules the pod after the steps. The decision is nil if they cannot be made.
func (p *patient) decide(steps plan) (*world, *schedule.Decision) {
	w := p.apply(steps)
	if w == nil {
		return nil, nil
	}
	d, _ := p.scheduler.Schedule(w.cluster, w.pod) // an edit that spoils the pod is no fix
	return w, d
}

// apply makes the steps on a fork. It returns nil if one does not apply, or if admission refuses the result.
func (p *patient) apply(steps plan) *world {
	w := &world{cluster: p.cluster.Fork(), pod: p.pod}
	if p.call.Err() != nil || steps.editsPod() && !p.editPod(w, steps) {
		return nil
	}
	if !steps.editsPod() && steps.has(ChangeStrategy) && p.holder != nil {
		w.edited = append(w.edited, p.holder.DeepCopyObject().(kube.Object))
		steps.editWorkload(w.edited[0])
	}
	changed := p.reformedReplicas(w)
	for _, s := range steps {
		w.brought = append(w.brought, s.admitted...)
		if s.model != "" {
			p.grow(w, s)
		} else if s.more > 0 {
			p.multiply(w, s.more)
		} else if s.node != nil {
			node := w.editable(s.name)
			if node == nil {
				return nil
			}
			s.node(node)
		}
	}
	changed = slices.Concat(changed, w.brought, w.extras)
	for _, node := range slices.Concat(w.nodes, w.copies) {
		newcomers := p.newcomers(node, w.model)
		changed = append(append(changed, node), newcomers...)
		w.drawsDaemons = w.drawsDaemons || w.added == "" && len(newcomers) > 0
	}
	if w.cluster.Add(changed...) != nil {
		return nil
	}
	return w
}

// reformedReplicas returns the placed replicas without the anti-affinity that its
// template has just lost. They would be made anew from it, and so would no longer repel the pod.
func (p *patient) reformedReplicas(w *world) (replicas []runtime.Object) {
	before, after := repelling.of(&p.pod.Spec), repelling.of(&w.pod.Spec)
	if p.written != nil || before == nil || after == nil ||
		len(before.RequiredDuringSchedulingIgnoredDuringExecution) == len(after.RequiredDuringSchedulingIgnoredDuringExecution) {
		return nil
	}
	for _, pod := range p.placed()[family(p.pod)] {
		if given := find[*corev1.Pod](p.input(), pod.Namespace, pod.Name); given == nil || kube.Exported(given) {
			twin := *pod
			twin.Spec.Affinity = w.pod.Spec.Affinity
			if replicas = append(replicas, &twin); given != nil {
				w.edited = append(w.edited, &twin)
			}
		}
	}
	return replicas
}

// editable returns the world's own copy of a node, or nil if there is no such node.
func (w *world) editable(name string) *corev1.Node {
	if i := slices.IndexFunc(w.nodes, func(node *corev1.Node) bool { return node.Name == name }); i >= 0 {
		return w.nodes[i]
	}
	node, ok := w.cluster.Node(name)
	if !ok {
		return nil
	}
	w.nodes = append(w.nodes, node.Object().DeepCopy())
	return w.nodes[len(w.nodes)-1]
}

// edit makes the steps' changes to a spec, and reports whether all of them applied.
func (p plan) edit(spec *corev1.PodSpec) bool {
	return !slices.ContainsFunc(p, func(s step) bool { return s.spec != nil && !s.spec(spec) })
}

// editWorkload makes the steps' changes to a workload and its template, and reports whether all of them applied.
func (p plan) editWorkload(holder kube.Object) bool {
	for _, s := range p {
		if s.workload != nil {
			s.workload(holder)
		}
	}
	return p.edit(kube.Spec(holder))
}

// editPod changes the pod where it was written, and takes it through admission as the input would be.
func (p *patient) editPod(w *world, steps plan) bool {
	var draft *corev1.Pod
	if p.holder != nil {
		holder := p.holder.DeepCopyObject().(kube.Object)
		// An exported pod may have rules that a webhook added, or that its template has since lost.
		if steps.editWorkload(holder) {
			if !p.expanded && !kube.Exported(holder) && workload.Of(holder).Strategy() == workload.Recreate {
				holder.SetAnnotations(labels.Merge(holder.GetAnnotations(), labels.Set{kube.RecreatedAnnotation: "true"}))
			}
			w.edited = append(w.edited, holder)
		} else if p.expanded {
			return false
		}
		if p.expanded {
			draft = podOf(holder, workload.Slot{Name: p.pod.Name, Node: workload.DaemonNode(p.pod)})
			draft.ObjectMeta = p.pod.ObjectMeta
		}
	}
	if p.written != nil {
		if draft = p.written.DeepCopy(); !steps.edit(&draft.Spec) {
			return false
		}
		w.edited = append(w.edited, draft)
	}
	if draft == nil {
		return p.editExported(w, steps)
	}
	admitted, err := p.gate.Pod(draft)
	if err != nil {
		return false
	}
	admitted.ObjectMeta, admitted.Status = p.pod.ObjectMeta, p.pod.Status
	w.pod = admitted
	return true
}

// editExported changes a pod that will be taken as it is.
func (p *patient) editExported(w *world, steps plan) bool {
	pod := p.pod.DeepCopy()
	if !steps.edit(&pod.Spec) {
		return false
	}
	if steps.has(RaisePriority) {
		grant, err := p.priorityClasses().Resolve(pod)
		if err != nil {
			return false
		}
		pod.Spec.Priority, pod.Spec.PreemptionPolicy = &grant.Priority, &grant.Policy
	}
	if p.admissible {
		if _, err := p.gate.Pod(anew(pod)); err != nil {
			return false
		}
	}
	w.pod, w.edited = pod, append(w.edited, pod)
	return true
}

// podOf returns the pod that a workload, which need not be admitted, would now make for a slot.
func podOf(holder kube.Object, slot workload.Slot) *corev1.Pod {
	holder = holder.DeepCopyObject().(kube.Object)
	defaults.Apply(holder)
	return workload.Of(holder).Pod(slot)
}

// anew returns an admitted pod as it would have to be submitted to be created again.
func anew(pod *corev1.Pod) *corev1.Pod {
	again := &corev1.Pod{Spec: workload.Unadmitted(pod).Spec}
	again.Namespace, again.Name, again.Labels, again.Annotations, again.OwnerReferences = pod.Namespace, pod.Name, pod.Labels, pod.Annotations, pod.OwnerReferences
	return again
}

// objectsOf returns what must go into the input to make the steps.
func (p *patient) objectsOf(w *world, steps plan) (objects []runtime.Object) {
	for _, obj := range w.edited {
		objects = append(objects, obj)
	}
	for _, node := range slices.Concat(w.nodes, w.copies) {
		objects = append(objects, node)
	}
	for _, s := range steps {
		objects = append(objects, s.objects...)
	}
	return whole(append(objects, w.extras...)...)
}

// whole returns copies of the objects that name their kind, so that they can be written out.
func whole(objects ...runtime.Object) []runtime.Object {
	copies := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		twin := obj.DeepCopyObject().(kube.Object)
		if kind := kube.KindOf(obj); kind != nil {
			twin.GetObjectKind().SetGroupVersionKind(kind.GVK())
		}
		twin.SetManagedFields(nil)
		copies[i] = twin
	}
	return copies
}
