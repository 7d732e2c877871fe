package story

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

// change returns the manifests of a merge request: none, one or two edits, and now and then all the rest unchanged.
func (a *author) change(s *harness.State) (manifests []json.RawMessage) {
	edited := map[*app]bool{}
	for range pick(a, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2) {
		rolling := slices.DeleteFunc(slices.Clone(a.apps), func(app *app) bool { return !app.rolls() })
		switch roll := a.IntN(100); {
		case roll < 12 || len(rolling) == 0:
			app := a.app()
			a.size(app)
			if app.storage == "local" { // the cluster may have no such class
				app.storage = "zonal"
			}
			a.apps, edited[app] = append(a.apps, app), true
		case roll < 17:
			app := pick(a, rolling...)
			manifests = append(manifests, written(a.budget(app, app.name)))
		case roll < 20:
			manifests = append(manifests, written(a.quotaOver(s)))
		default:
			app := pick(a, rolling...)
			a.edit(app)
			edited[app] = true
		}
	}
	whole := a.chance(25)
	for _, app := range a.apps {
		if edited[app] || whole && app.rolls() {
			manifests = append(manifests, app.manifest())
		}
	}
	return manifests
}

func (a *author) edit(app *app) {
	container := &app.pod.Containers[0]
	resize := func(percent int64) {
		requests := corev1.ResourceList{}
		maps.Copy(requests, container.Resources.Requests)
		requests["cpu"] = cpu(max(100, requests.Cpu().MilliValue()*percent/100))
		container.Resources.Requests = requests
	}
	switch roll := a.IntN(100); {
	case roll < 20:
		container.Image = "app:2"
	case roll < 38:
		resize(pick[int64](a, 120, 150, 200, 300))
	case roll < 46:
		resize(50)
	case roll < 58 && app.scales():
		app.replicas += pick[int32](a, 1, 1, 2)
		container.Image = pick(a, container.Image, container.Image, "app:2")
	case roll < 63 && app.scales():
		app.replicas = max(1, app.replicas-pick[int32](a, 1, 2))
		container.Image = pick(a, container.Image, "app:2")
	case roll < 66 && app.scales():
		app.unscaled = true
	case roll < 78:
		a.addRule(app)
	case roll < 82:
		app.pod.Affinity, app.pod.TopologySpreadConstraints, app.pod.NodeSelector, app.pod.Tolerations, container.Ports = nil, nil, nil, nil, nil
	case roll < 89:
		a.setPriority(app)
		resize(pick[int64](a, 100, 150))
	case roll < 92 && app.kind == kube.StatefulSet:
		app.parallel = !app.parallel // which may not change
	default:
		a.setStrategy(app)
		container.Image = "app:2"
	}
}
