package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A growth creates the pods that a workload lacks, one slot after another.
type growth struct {
	*expansion
	workload.Workload
	// alike is the admitted pod that replicas share all but their name with, and names gives them that.
	alike *corev1.Pod
	names func(int) string
	named int
	// waiting names the last pod so far that has no node.
	waiting string
	// refusal is the first that was met, and at is the field to blame. A controller stops there.
	refusal error
	at      string
}

func (x *expansion) grow() {
	if x.maker == nil {
		return
	}
	g := growth{expansion: x, Workload: workload.Of(x.maker)}
	var want int
	want, g.at = workload.Of(x.source.obj).Count(x.nodes)
	if x.maker != x.source.obj {
		if x.find(kube.KeyOf(x.maker)) == nil {
			g.refusal = x.charge(x.maker)
		}
		if ensureUID(x.maker); g.refusal == nil {
			x.derive(x.source, x.maker)
		}
		x.scaleDownRevisions()
	}
	g.names = kube.GeneratedNames(x.maker.GetName()+"-", kube.KeyOf(x.source.obj).String())
	lacking := 0
	for slot := range g.Missing(g.withStandIns(want), x.nodes) {
		if !g.fill(slot) {
			lacking++
		}
		if x.source.refused {
			return
		}
	}
	if lacking > 0 {
		x.refuse(x.source, g.at, fmt.Sprintf("lacks %d of its %s: %v", lacking, words.Count(want, "pod"), g.refusal))
	}
}

func (x *expansion) podNamed(name string) *entry {
	return x.find(kube.Pod.Key(x.source.obj.GetNamespace(), name))
}

// withStandIns returns the kept pods, and the written ones that have a name that
// a replica would get. Each of those takes its namesake's place, whatever its labels and owner.
func (g *growth) withStandIns(want int) []*corev1.Pod {
	kept := sync.OnceValue(func() sets.Set[*corev1.Pod] { return sets.New(g.kept...) })
	pods := slices.Clip(g.kept)
	for i := range want {
		if e := g.podNamed(g.names(i)); e != nil && e.written() && kube.Active(podOf(e)) && !kept().Has(podOf(e)) {
			pods = append(pods, podOf(e))
		}
	}
	return pods
}

// fill reports whether the slot has a pod, having created one if it can.
func (g *growth) fill(slot workload.Slot) bool {
	var pod *corev1.Pod
	switch {
	case slot.Name != "":
		_, old := g.slot(kube.Pod.Key(g.source.obj.GetNamespace(), slot.Name))
		if old != nil && !old.dropped && !kube.Finished(podOf(old)) {
			if !old.Exported {
				g.createClaims(slot.Name)
			}
			g.await(podOf(old))
			return true
		}
		g.createClaims(slot.Name)
		if pod = g.Pod(slot); old != nil {
			pod.UID = old.obj.GetUID() // so that it owns its namesake's ephemeral claims
		}
	case slot != workload.Slot{}:
		if pod = g.Pod(slot); g.hasStandIn(pod, slot) {
			return true
		}
	case g.alike != nil:
		pod = new(*g.alike)
		g.name(pod)
		return g.add(pod)
	default:
		pod = g.Pod(slot)
		g.name(pod)
	}
	_, path := kube.Template(g.source.obj)
	if settle(pod); g.source.refused || !g.admit(pod, path) {
		return false
	}
	if slot == (workload.Slot{}) {
		g.alike = new(*pod)
	}
	return g.add(pod)
}

// name gives a replica the next name that is free.
func (g *growth) name(pod *corev1.Pod) {
	for pod.Name = ""; pod.Name == "" || g.podNamed(pod.Name) != nil; g.named++ {
		pod.Name = g.names(g.named)
	}
}

// hasStandIn names the one pod for a node or an index, and reports whether a written pod of that name takes its place.
func (g *growth) hasStandIn(pod *corev1.Pod, slot workload.Slot) bool {
	for n := 0; ; n++ {
		pod.Name = kube.GeneratedName(pod.GenerateName, kube.KeyOf(g.source.obj).String()+" "+slot.Node, n)
		e := g.podNamed(pod.Name)
		if e == nil {
			return false
		}
		if e.written() && kube.Active(podOf(e)) && (slot.Node == "" || cmp.Or(workload.DaemonNode(podOf(e)), slot.Node) == slot.Node) {
			return true
		}
	}
}

// add creates an admitted pod, unless a quota or its kubelet has no room for it.
func (g *growth) add(pod *corev1.Pod) bool {
	if g.refusal == nil && pod.Spec.NodeName != "" {
		if reason, message := Kubelet(g.pinned, pod); reason != "" {
			g.at = kube.KindOf(g.source.obj).TemplatePath + ".spec.nodeName"
			g.refusal = kube.Rejection(pod, reason, message)
		}
	}
	if g.refusal == nil {
		g.refusal = g.charge(pod)
	}
	if g.refusal != nil {
		return false
	}
	if pod.Spec.NodeName != "" {
		_ = g.pinned.Add(pod) // it has been validated
	}
	if g.waiting != "" {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, workload.AfterAnnotation, g.waiting)
	}
	g.await(pod)
	g.derive(g.source, pod)
	g.createEphemeralClaims(g.source, pod)
	g.createDeviceClaims(g.source, pod)
	return true
}

// await makes the later pods of an ordered workload wait for this one.
func (g *growth) await(pod *corev1.Pod) {
	if g.Ordered() && pod.Spec.NodeName == "" {
		g.waiting = pod.Name
	}
}

func (g *growth) createClaims(podName string) {
	for i, claim := range g.Claims(podName) {
		if g.refusal != nil || g.source.refused || g.find(kube.KeyOf(claim)) != nil || !g.admit(claim, fmt.Sprintf("spec.volumeClaimTemplates[%d]", i)) {
			continue
		}
		if g.refusal = g.charge(claim); g.refusal == nil {
			g.derive(g.source, claim)
		}
	}
}

// createEphemeralClaims creates those of a pod that comes from source, or is source. The pod waits for one that a quota refuses.
func (b *batch) createEphemeralClaims(source *entry, pod *corev1.Pod) {
	if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		return
	}
	ensureUID(pod)
	path := strings.TrimPrefix(kube.KindOf(source.obj).TemplatePath+".spec.volumes", ".")
	for _, claim := range workload.EphemeralClaims(pod) {
		if source.refused || b.find(kube.KeyOf(claim)) != nil {
			continue
		}
		if err := b.admitter.create(claim); err != nil {
			source.refused = true
			b.errors = append(b.errors, source.problem(path, err.Error()))
		} else if err := b.charge(claim); err != nil {
			b.refuse(source, path, "lacks a claim: "+err.Error())
		} else {
			b.derive(source, claim)
		}
	}
}

// admit admits an object made from the source, and blames the source if it is invalid.
func (x *expansion) admit(obj kube.Object, under string) bool {
	err := x.admitter.create(obj)
	if err != nil {
		x.refused(x.source, under, err)
	}
	return err == nil
}
