package kept

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/taints"
)

// A Pair holds the arguments of one of the leaves' questions.
type Pair struct {
	Pod   corev1.Pod  `json:"pod"`
	Other corev1.Pod  `json:"other"`
	Node  corev1.Node `json:"node"`
	// Namespaces has labels, by namespace.
	Namespaces map[string]map[string]string `json:"namespaces"`
}

// MatchesNode reports whether the node meets the pod's nodeSelector and required node affinity.
func MatchesNode(p Pair) (bool, error) {
	rules, err := affinity.ForNodes(&p.Pod)
	for i, term := range rules.Required {
		if err == nil && term.Err != nil { // the scheduler lets it match no node, which would hide the slip here
			err = fmt.Errorf("node affinity term %d: %w", i+1, term.Err)
		}
	}
	return err == nil && rules.Match(&p.Node), err
}

// Tolerates reports whether no taint of the node keeps the pod off.
func Tolerates(p Pair) (bool, error) {
	return taints.Allow(p.Pod.Spec.Tolerations, p.Node.Spec.Taints), nil
}

// MatchesPod reports whether one of the pod's required anti-affinity terms selects the other pod.
func MatchesPod(p Pair) (bool, error) {
	pod := p.Pod.DeepCopy()
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for i, term := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[i].LabelSelector = affinity.MergeLabelKeys(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys, pod.Labels)
		}
	}
	rules, err := affinity.ForPods(pod)
	namespace := cmp.Or(p.Other.Namespace, corev1.NamespaceDefault)
	namespaceLabels := labels.Merge(p.Namespaces[namespace], labels.Set{corev1.LabelMetadataName: namespace})
	return err == nil && slices.ContainsFunc(rules.AntiAffinity, func(t affinity.PodTerm) bool { return t.Match(&p.Other, namespaceLabels) }), err
}

// SharedNode returns a node that both pods select, or nil if there can be none, or if they repel each other or want the same host port.
func SharedNode(p Pair) (*corev1.Node, error) {
	one, oneErr := affinity.ForNodes(&p.Pod)
	other, otherErr := affinity.ForNodes(&p.Other)
	repels, repelsErr := MatchesPod(p)
	repelled, repelledErr := MatchesPod(Pair{Pod: p.Other, Other: p.Pod, Namespaces: p.Namespaces})
	if err := errors.Join(oneErr, otherErr, repelsErr, repelledErr); err != nil || repels || repelled {
		return nil, err
	}
	node, ok := one.Overlaps(other)
	if !ok {
		return nil, nil
	}
	node.APIVersion, node.Kind, node.Name = "v1", "Node", cmp.Or(node.Name, "node")
	p.Other.Name, p.Other.Spec.NodeName, p.Other.Status.Phase = "other", node.Name, ""
	c, err := schedule.NewCluster(node, &p.Other)
	if err != nil {
		return nil, err
	}
	ports, err := schedule.NodePorts{}.Prepare(c, &p.Pod)
	if err != nil || ports != nil && len(ports.Check(c.Nodes()[0])) > 0 {
		return nil, err
	}
	return node, nil
}
