package schedule

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
)

// ImageLocality is the scorer that prefers nodes which already hold the pod's images,
// the more so the larger an image is and the more nodes have it.
type ImageLocality struct{}

// Name returns "ImageLocality".
func (ImageLocality) Name() string { return "ImageLocality" }

// Prepare implements [Scorer].
func (s ImageLocality) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	return builtinScorer{s}.Prepare(c, pod, feasible)
}

// A node scores nothing for less than imageFloor bytes, and full marks for imageCeiling per container.
const (
	imageFloor   = 23 << 20
	imageCeiling = 1000 << 20
)

func (ImageLocality) score(cy *cycle, sh *sheet) (bool, error) {
	nodes, spec := &cy.store.Nodes, &cy.pod.Spec
	if nodes.Images.Len() == 0 {
		return true, nil
	}
	type holding struct {
		nodes index.Bits
		bytes int64
	}
	alike, holdings, counted := cy.newPartition(sh.nodes), make([]holding, 0, 8), int64(0)
	add := func(name string) {
		if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
			name += ":latest"
		}
		if img, ok := nodes.Images.Get(name); ok {
			h := holding{cy.NoNodes(), int64(float64(img.Size) * (float64(img.Count) / float64(nodes.Count)))}
			h.nodes.AddSet(img.Nodes)
			alike.split(h.nodes)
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
			if add(v.Reference); cy.store.Rules.ImageVolumesRaiseCeiling {
				counted++
			}
		}
	}
	ceiling := max(counted, 1) * imageCeiling
	sh.addRated(&alike, func(node int32) (bytes int64) {
		for _, h := range holdings {
			if h.nodes.Has(node) {
				bytes += h.bytes
			}
		}
		return bytes
	}, func(bytes, _, _ int64) int64 {
		return percent(min(max(bytes, imageFloor), ceiling)-imageFloor, ceiling-imageFloor)
	})
	return true, nil
}
