package kube

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Platform is what a provider adds to upstream's defaults. Code asks a field, never a name.
type Platform struct {
	Name string
	// versionMark is in its nodes' kubeletVersion, or label among their labels.
	versionMark, label string

	// These are the admission plugins of the same names.
	ExtendedResourceToleration, PodNodeSelector, PodTolerationRestriction bool
	// ProjectSelector: a namespace's openshift.io/node-selector is added to its pods.
	ProjectSelector bool
	// PackingScheduler is the schedulerName of a profile that fills nodes up, or "".
	PackingScheduler string
}

var platforms = []Platform{
	{Name: "upstream"},
	{Name: "eks", versionMark: "-eks-", ExtendedResourceToleration: true},
	{Name: "gke", versionMark: "-gke.", ExtendedResourceToleration: true, PackingScheduler: "gke.io/optimize-utilization-scheduler"},
	{Name: "aks", label: "kubernetes.azure.com/cluster", ExtendedResourceToleration: true, PodNodeSelector: true, PodTolerationRestriction: true},
	{Name: "openshift", label: "node.openshift.io/os_id", PodNodeSelector: true, PodTolerationRestriction: true, ProjectSelector: true},
}

// Upstream names the platform that adds nothing.
const Upstream = "upstream"

// PlatformNames lists the known platforms, upstream first.
func PlatformNames() (names []string) {
	for _, p := range platforms {
		names = append(names, p.Name)
	}
	return names
}

// PlatformNamed returns a platform, in any case. No name means upstream, which also comes with the error for an unknown one.
func PlatformNamed(name string) (*Platform, error) {
	for i := range platforms {
		if name == "" || strings.EqualFold(platforms[i].Name, name) {
			return &platforms[i], nil
		}
	}
	return &platforms[0], fmt.Errorf("no platform is called %+.80q: choose from %s", name, strings.Join(PlatformNames(), ", "))
}

// PlatformOf names the platform of the first node among the objects that shows signs of one, or else upstream.
func PlatformOf(objects []runtime.Object) string {
	for _, obj := range objects {
		node, ok := obj.(*corev1.Node)
		for i := 1; ok && node != nil && i < len(platforms); i++ {
			p := &platforms[i]
			if _, labelled := node.Labels[p.label]; labelled && p.label != "" || p.versionMark != "" && strings.Contains(node.Status.NodeInfo.KubeletVersion, p.versionMark) {
				return p.Name
			}
		}
	}
	return Upstream
}
