package schedule

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
)

// ImageLocality is the scorer that prefers nodes which already hold the pod's images,
// the more so the larger an image is and the more nodes have it. It adds up
//
//	size x the nodes that hold the image / all nodes
//
// and scores that in a straight line from 0 at 23 MiB to 100 at 1,000 MiB for each container.
type ImageLocality struct{}

// Name returns "ImageLocality".
func (ImageLocality) Name() string { return "ImageLocality" }

// Prepare implements [Scorer].
func (s ImageLocality) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	return pluginScorer{s}.Prepare(c, pod, feasible)
}

const (
	imageFloor   = 23 << 20
	imageCeiling = 1000 << 20
)

func (ImageLocality) score(cy *cycle, feasible index.Bits) (Ranking, error) {
	nodes, spec := &cy.store.Nodes, &cy.pod.Spec
	if nodes.Images.Len() == 0 {
		return cy.evenRanking(feasible, func(int32) int64 { return 0 }), nil
	}
	type holding struct {
		nodes index.Bits
		bytes int64
	}
	alike, holdings, counted := rank.NewPartition(&cy.Scratch, feasible), make([]holding, 0, 8), int64(0)
	add := func(name string) {
		if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
			name += ":latest"
		}
		if img, ok := nodes.Images.Get(name); ok {
			h := holding{cy.SetOf(img.Nodes), int64(float64(img.Size) * (float64(img.Count) / float64(nodes.Count)))}
			alike.Split(h.nodes)
			holdings = append(holdings, h)
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			add(containers[i].Image)
			counted++
		}
	}
	for i := range spec.Volumes {
		if v := spec.Volumes[i].Image; v != nil && cy.store.Rules.ImageVolumesScored {
			add(v.Reference)
			if cy.store.Rules.ImageVolumesRaiseCeiling {
				counted++
			}
		}
	}
	ceiling := max(counted, 1) * imageCeiling
	score := func(node int32) int64 {
		var bytes int64
		for _, h := range holdings {
			if h.nodes.Has(node) {
				bytes += h.bytes
			}
		}
		return percent(min(max(bytes, imageFloor), ceiling)-imageFloor, ceiling-imageFloor)
	}
	return cy.newRanking(alike.Groups(), score), nil
}
