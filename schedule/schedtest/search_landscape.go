package schedtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/load"
)

// A landscape is the input, taken apart so that clusters like it can be made.
type landscape struct {
	*hunt
	*subject
	// fixed is in every cluster, parts may be left out, and nodes are those of the parts that are nodes.
	fixed        []placed
	parts, nodes []*part
	// pod is one of the workload's, and replicas how many it has. rules is nil if it may go anywhere.
	pod      *corev1.Pod
	replicas int
	rules    *pools.Rules
	// free is the CPU and the memory that the other pods leave of each node.
	free map[string][]int64
	// floors has, for each of the expectation's domains, how many a cluster must keep.
	floors []domains
}

// A placed object knows its place in the input, which is its place in the queue.
type placed struct {
	runtime.Object
	index int
}

// A part is a node, a workload or an event.
type part struct {
	objects []placed
	node    *corev1.Node
	event   *Disruption
	// given is set for a part of the input, and pinned for one that the workload may depend on.
	given, pinned bool
}

func newPart(index int, objects ...runtime.Object) *part {
	p := new(part)
	for _, obj := range objects {
		p.objects = append(p.objects, placed{obj, index})
	}
	p.node, _ = objects[0].(*corev1.Node)
	return p
}

// A variation is one cluster.
type variation struct {
	parts []*part
	draw  int
}

// survey takes the input apart.
func (h *hunt) survey(objects []runtime.Object) (*landscape, error) {
	l := &landscape{hunt: h, subject: &subject{scheduler: h.Input.Scheduler}, free: map[string][]int64{}}
	l.options = load.Options{Version: h.Input.Admitted.Version, Platform: h.Input.Admitted.Platform, Context: h.ctx}
	for _, gap := range h.Input.Admitted.Gaps {
		if namespace := kube.KeyOf(h.given.Workload).Namespace; cmp.Or(gap.Namespace, namespace) == namespace {
			addCaveats(&l.caveats, gap.Message)
		}
	}
	if err := l.takeApart(objects); err != nil {
		return nil, err
	}
	tr, err := l.subject.run(l.story(variation{parts: l.parts}), l.rivals)
	if err != nil {
		return nil, err
	}
	if fleet := pools.Growing(tr.cluster); fleet != nil {
		if err := l.addPools(fleet, tr); err != nil {
			return nil, err
		}
		if tr, err = l.subject.run(l.story(variation{parts: l.parts}), l.rivals); err != nil {
			return nil, err
		}
	}
	if len(l.nodes) == 0 {
		return nil, errors.New("the input has no nodes to start from: add those of a cluster, or describe some with --nodes " + load.PoolExample)
	}
	l.pod, l.replicas = newPod(kube.KeyOf(h.given.Workload).Namespace, "none"), len(tr.all())
	if l.replicas > 0 && !kube.OfNode(tr.all()[0].Pod) {
		l.pod = tr.all()[0].Pod
		demands, _ := pools.DemandsOf(tr.cluster, []*corev1.Pod{l.pod})
		l.rules = demands[0].Rules
	}
	for _, d := range tr.placed() {
		tr.cluster.Remove(d.Pod)
	}
	for _, node := range tr.cluster.Nodes() {
		l.free[node.Name()] = pools.Free(node, []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory})
	}
	for _, d := range h.domains(l) {
		d.least = min(d.least, l.count(d, l.nodes))
		l.floors = append(l.floors, d)
	}
	return l, nil
}

// takeApart sorts the objects into the workload, what it may depend on, and the parts that a cluster can do without.
func (l *landscape) takeApart(objects []runtime.Object) error {
	own, top := kube.Known(l.given.Workload), topOwners(objects)
	attracts, _ := affinity.ForPods(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: own.Namespace}, Spec: *kube.Spec(l.given.Workload)}) // a trial tells of invalid terms
	byOwner, pinned := map[kube.Key]*part{}, map[string]bool{}
	for i, obj := range objects {
		key, owner := keyOf(obj), top(obj)
		_, isNode := obj.(*corev1.Node)
		switch {
		case kube.Known(obj) != kube.KeyOf(obj), key.Kind == kube.VolumeAttachment.Name: // loading makes a stand-in again
		case key == own:
			l.objects = []runtime.Object{anew(obj)}
			l.fixed = append(slices.DeleteFunc(l.fixed, func(p placed) bool { return keyOf(p.Object) == own }), placed{l.objects[0], i})
		case owner == own:
			if pod, ok := obj.(*corev1.Pod); ok && slices.ContainsFunc(pod.Spec.Volumes, isClaim) {
				pinned[pod.Spec.NodeName] = true
			}
		case slices.ContainsFunc(l.rivals, func(rival runtime.Object) bool { return keyOf(rival) == owner }):
		case isNode || kube.Spec(obj) != nil:
			if byOwner[owner] == nil {
				byOwner[owner] = &part{given: true}
				l.parts = append(l.parts, byOwner[owner])
			}
			p := byOwner[owner]
			p.objects = append(p.objects, placed{obj, i})
			if p.node, _ = obj.(*corev1.Node); slices.ContainsFunc(attracts.Affinity, func(t affinity.PodTerm) bool { return t.Selector.Match(podLabels(obj)) }) && !isNode {
				p.pinned, pinned[nodeOf(obj)] = true, true
			}
		case key.Namespace == own.Namespace && (key.Kind == kube.PodDisruptionBudget.Name || key.Kind == kube.ResourceQuota.Name):
			l.fixed = append(l.fixed, placed{anew(obj), i}) // their status counts the pods that are gone
		default:
			l.fixed = append(l.fixed, placed{obj, i})
		}
	}
	for _, rival := range l.rivals {
		l.fixed = append(l.fixed, placed{rival, math.MaxInt})
	}
	for _, p := range l.parts {
		if p.node != nil {
			p.pinned, l.nodes = pinned[p.node.Name], append(l.nodes, p)
		}
	}
	if l.objects == nil {
		return fmt.Errorf("the input does not have %s as an object of its own", own)
	}
	return nil
}

func isClaim(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }

func podLabels(obj runtime.Object) map[string]string {
	if template, _ := kube.Template(obj); template != nil {
		return template.Labels
	}
	return obj.(kube.Object).GetLabels()
}

// topOwners returns what gives the key of the object at the top of another's chain of controllers.
func topOwners(objects []runtime.Object) func(runtime.Object) kube.Key {
	controllers := map[kube.Key]kube.Key{}
	for _, obj := range objects {
		if o, ok := obj.(kube.Object); ok && kube.Controller(o) != (kube.Key{}) && kube.Controller(o).Kind != kube.Node.Name {
			controllers[keyOf(obj)] = kube.Controller(o)
		}
	}
	return func(obj runtime.Object) kube.Key {
		key := keyOf(obj)
		for range 4 { // a claim, its pod, a ReplicaSet and a Deployment
			key = cmp.Or(controllers[key], key)
		}
		return key
	}
}

// anew returns an object as it was written, if it came from a cluster.
func anew(obj runtime.Object) runtime.Object {
	if kube.KindOf(obj) == nil || !kube.Exported(obj.(kube.Object)) {
		return obj
	}
	fresh := obj.DeepCopyObject().(kube.Object)
	value := reflect.ValueOf(fresh).Elem()
	value.FieldByName("Status").SetZero()
	value.FieldByName("ObjectMeta").Set(reflect.ValueOf(metav1.ObjectMeta{Name: fresh.GetName(), Namespace: fresh.GetNamespace(), Labels: fresh.GetLabels()}))
	switch o := fresh.(type) {
	case *corev1.Pod:
		o.Spec.NodeName = ""
	case *batchv1.Job:
		o.Spec.Selector, o.Spec.ManualSelector = nil, nil
		maps.DeleteFunc(o.Spec.Template.Labels, func(key, _ string) bool { return strings.HasSuffix(key, "controller-uid") })
	}
	return fresh
}

// mostModels bounds the pools that get a node though no pod waits for one.
const mostModels = 12

// addPools adds the nodes that the pools would grow, and one of each other model.
func (l *landscape) addPools(fleet *pools.Fleet, tr *trial) error {
	g := fleet.Autoscaler(tr.scheduler, tr.cluster, func(string) bool { return false })
	added, err := g.Grow(tr.cluster.Queue())
	for _, m := range g.Models[:min(len(g.Models), mostModels)] {
		isLike := func(n schedule.Node) bool {
			return fleet.PoolOf(n.Object()) == m.Pool && pools.ZoneOf(n.Object()) == m.Zone
		}
		if room, _ := g.Census.Room(m); room > 0 && !slices.ContainsFunc(g.Cluster.Nodes(), isLike) {
			added = append(added, g.Census.Take(g.Census.Next(m)))
		}
	}
	for _, a := range added {
		p := newPart(-1, a.Objects()...)
		p.given, l.parts, l.nodes = true, append(l.parts, p), append(l.nodes, p)
	}
	return err
}

// nodeOf names the node without which an object has no meaning, or is "".
func nodeOf(obj runtime.Object) string {
	switch o := obj.(type) {
	case *corev1.Pod:
		return o.Spec.NodeName
	case *storagev1.CSINode:
		return o.Name
	case *resourcev1.ResourceSlice:
		return ptr.Deref(o.Spec.NodeName, "")
	}
	return ""
}

// namespaceOf names the namespace without whose pods an object has no meaning, or is "".
func namespaceOf(obj runtime.Object) string {
	switch o := obj.(type) {
	case *corev1.Namespace:
		return o.Name
	case *corev1.PersistentVolume:
		return ptr.Deref(o.Spec.ClaimRef, corev1.ObjectReference{}).Namespace
	}
	return kube.KeyOf(obj).Namespace
}

// story puts a variation together.
func (l *landscape) story(v variation) (st story) {
	all, nodes, namespaces := slices.Clone(l.fixed), map[string]bool{"": true}, map[string]bool{"": true, keyOf(l.objects[0]).Namespace: true}
	for _, p := range v.parts {
		if all = append(all, p.objects...); p.node != nil {
			nodes[p.node.Name] = true
		} else if p.event != nil {
			st.events = append(st.events, *p.event)
		}
	}
	all = slices.DeleteFunc(all, func(p placed) bool { return !nodes[nodeOf(p.Object)] && p.Object != l.objects[0] })
	for _, p := range all {
		if kube.Spec(p.Object) != nil {
			namespaces[namespaceOf(p.Object)] = true
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.index, b.index) })
	for _, p := range all {
		if namespaces[namespaceOf(p.Object)] {
			st.Objects = append(st.Objects, p.Object)
		}
	}
	st.draw = v.draw
	return st
}
