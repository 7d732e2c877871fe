package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// inferClasses rebuilds, from exported pods that use them, the PriorityClasses and
// RuntimeClasses that written objects name and the input lacks. Where the dump has the kind, a class that it lacks has been deleted.
func (b *batch) inferClasses() {
	if !b.dumped[kube.Pod] {
		return
	}
	wanted := map[kube.Key]*entry{}
	for _, e := range b.entries {
		if e.dropped || e.Exported || kube.Spec(e.obj) == nil {
			continue
		}
		for _, key := range workload.ClassKeys(kube.Spec(e.obj)) {
			if key.Name != "" && wanted[key] == nil && !b.dumped[kube.KindNamed(key.Kind)] && b.find(key) == nil {
				wanted[key] = e
			}
		}
	}
	for _, class := range priority.System() {
		delete(wanted, kube.KeyOf(class))
	}

	// A pod that a manifest replaced is evidence too.
	for _, e := range b.byKind[kube.Pod] {
		if len(wanted) == 0 {
			return
		}
		for _, key := range workload.ClassKeys(&podOf(e).Spec) {
			if user := wanted[key]; user != nil && e.Exported {
				delete(wanted, key)
				b.derive(user, defaulted(workload.ClassOf(podOf(e), key)))
				b.warn(user, "", fmt.Sprintf("%s is not in the input, so it is taken to be what it was for the exported %s", key, kube.KeyOf(e.obj)))
				b.gaps = append(b.gaps, Gap{Problem: b.warnings[len(b.warnings)-1], Cause: "assumed", Namespace: user.obj.GetNamespace()})
			}
		}
	}
}

// A lack counts the objects of one kind that a dump lacks, to warn about them once.
type lack struct {
	first *entry
	count int
}

func (g *lack) add(e *entry) {
	if g.count++; g.first == nil {
		g.first = e
	}
}

func (b *batch) warnOf(g lack, kind *kube.Kind) {
	if g.count > 0 {
		b.warn(g.first, "", fmt.Sprintf("the dump has no %s, so the claims that depend on them (%d) are taken to fit every node: add %q to kubectl get",
			kind.Plural, g.count, kind.ShortNames[0]))
	}
}

// assumeDumpedStorage keeps a dump that leaves out claims, volumes or StorageClasses from
// blocking its pods. Where the dump has the kind, an object that it lacks really is missing.
func (b *batch) assumeDumpedStorage() {
	var claims, disks, classes lack
	blocked := map[kube.Key]bool{} // claims that the real scheduler found unbound
	for e, pod := range each[*corev1.Pod](b) {
		if !e.Exported || !slices.ContainsFunc(pod.Spec.Volumes, usesClaim) || kube.Finished(pod) {
			continue
		}
		verdict := kube.Condition(pod, corev1.PodScheduled).Message // the real scheduler's, which has no other form
		for _, claim := range claimsOf(pod) {
			key := kube.KeyOf(claim)
			if strings.Contains(verdict, "unbound immediate PersistentVolumeClaims") {
				blocked[key] = true
			}
			if !b.dumped[kube.PersistentVolumeClaim] && b.find(key) == nil && !strings.Contains(verdict, fmt.Sprintf("persistentvolumeclaim %q not found", key.Name)) {
				b.derive(e, volumes.Assume(claim, "claim "+key.Name+" is not in the dump, so it is taken to fit every node"))
				claims.add(e)
			}
		}
	}
	for e, claim := range each[*corev1.PersistentVolumeClaim](b) {
		if !e.Exported && e.previous == nil {
			continue
		}
		class := volumes.ClaimClass(claim)
		switch volume := claim.Spec.VolumeName; {
		case volume != "" && !b.dumped[kube.PersistentVolume] && claim.Status.Phase != corev1.ClaimLost && b.find(kube.PersistentVolume.Key("", volume)) == nil:
			e.obj = volumes.Assume(claim, "volume "+volume+" of claim "+claim.Name+" is not in the dump, so it is taken to fit every node")
			disks.add(e)
		case volume == "" && class != "" && !b.dumped[kube.StorageClass] && b.classOf(claim) == nil && !blocked[kube.KeyOf(claim)]:
			e.obj = volumes.Assume(claim, volumes.ClassCaveat(claim, nil))
			classes.add(e)
		}
	}
	b.warnOf(claims, kube.PersistentVolumeClaim)
	b.warnOf(disks, kube.PersistentVolume)
	b.warnOf(classes, kube.StorageClass)
}

func usesClaim(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }

// claimsOf returns a bare claim for each one that the pod uses.
func claimsOf(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	claims := workload.EphemeralClaims(pod)
	for i := range pod.Spec.Volumes {
		if v := pod.Spec.Volumes[i].PersistentVolumeClaim; v != nil {
			claim := kube.PersistentVolumeClaim.New().(*corev1.PersistentVolumeClaim)
			claim.Namespace, claim.Name = pod.Namespace, v.ClaimName
			claims = append(claims, claim)
		}
	}
	return claims
}

// assumeNamespaces deals with a dump without namespaces whose pods select some by label.
// So that no required affinity fails for want of those labels, a namespace with a pod that
// such a term looks for is taken to have them.
func (b *batch) assumeNamespaces() {
	if !b.dumped[kube.Pod] || b.dumped[kube.Namespace] {
		return
	}
	var first *entry
	assumed := map[string]labels.Set{}
	tried := map[string]bool{}
	for e, pod := range each[*corev1.Pod](b) {
		for _, term := range kube.PodTerms(pod.Spec.Affinity) {
			if first == nil && needsLabels(term.NamespaceSelector) {
				first = e
			}
		}
		if a := pod.Spec.Affinity; pod.Spec.NodeName == "" && a != nil && a.PodAffinity != nil {
			for _, term := range a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
				if !needsLabels(term.NamespaceSelector) {
					continue
				}
				if key := fmt.Sprint(term.Namespaces, term.NamespaceSelector, term.LabelSelector, term.TopologyKey); !tried[key] {
					tried[key] = true
					b.assumeLabels(term, assumed)
				}
			}
		}
	}
	if first == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(assumed)) {
		b.derive(first, defaulted(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: assumed[name]}}))
	}
	b.warn(first, "", `the dump has no namespaces, so its namespaceSelector is taken to select those that would let a pod run: add "ns" to kubectl get`)
	b.gaps = append(b.gaps, Gap{Problem: b.warnings[len(b.warnings)-1], Cause: "missing-namespaces"})
}

// missNodes tells of the pods on nodes that the input lacks. The room on those nodes is not known, nor what their pods attract and repel.
func (b *batch) missNodes() {
	if len(b.byKind[kube.Node]) == 0 {
		return // whoever asks is told that there are none
	}
	known := make(map[string]bool, len(b.byKind[kube.Node]))
	for _, node := range each[*corev1.Node](b) {
		known[node.Name] = true
	}
	var missing []string
	pods := 0
	for _, pod := range each[*corev1.Pod](b) {
		if name := pod.Spec.NodeName; name != "" && !known[name] && !kube.Finished(pod) {
			pods++
			if _, seen := known[name]; !seen {
				known[name], missing = false, append(missing, name)
			}
		}
	}
	if pods > 0 {
		message := fmt.Sprintf("not counting %s on nodes that are not in the input: %s", words.Count(pods, "pod"), words.Some(missing, 3))
		b.gaps = append(b.gaps, Gap{Problem: Problem{Index: -1, Message: message}, Cause: "missing-nodes"})
	}
}

// needsLabels reports whether a namespace's name is not enough to tell if s selects it.
func needsLabels(s *metav1.LabelSelector) bool {
	if s == nil {
		return false
	}
	for key := range s.MatchLabels {
		if key != corev1.LabelMetadataName {
			return true
		}
	}
	return slices.ContainsFunc(s.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key != corev1.LabelMetadataName })
}

func (b *batch) assumeLabels(term corev1.PodAffinityTerm, assumed map[string]labels.Set) {
	wanted := labels.Merge(term.NamespaceSelector.MatchLabels, nil)
	for _, r := range term.NamespaceSelector.MatchExpressions {
		if r.Operator == metav1.LabelSelectorOpIn && len(r.Values) > 0 {
			wanted[r.Key] = r.Values[0]
		} else if r.Operator == metav1.LabelSelectorOpExists && !wanted.Has(r.Key) {
			wanted[r.Key] = ""
		}
	}
	selector, err := affinity.CompileSelector(term.LabelSelector)
	if err != nil {
		return // the scheduler reports it
	}
	for _, pod := range each[*corev1.Pod](b) {
		if pod.Spec.NodeName != "" && selector.Match(pod.Labels) && b.find(kube.Namespace.Key("", pod.Namespace)) == nil {
			assumed[pod.Namespace] = labels.Merge(wanted, assumed[pod.Namespace])
		}
	}
}
