package operators

import (
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// prepareRollout finds the workload from which a Rollout takes its template.
func prepareRollout(r *resource) bool {
	ref := r.At("spec.workloadRef")
	if !ref.Present() {
		return true
	}
	key := kube.Key{Kind: ref.At("kind").Text(), Namespace: r.Key().Namespace, Name: ref.At("name").Text()}
	source := r.input.Find(key)
	if source == nil {
		r.Gaps = append(r.Gaps, Gap{ref.Path, "its template is in " + key.String() + ", which is not in the input, so its pods are not counted"})
		return false
	}
	encoded, _ := json.Marshal(source) // API types always encode
	_ = json.Unmarshal(encoded, &r.parent.Value)
	r.Affected = r.Affected || !kube.Exported(source)
	if down := ref.At("scaleDown").Text(); down == "onsuccess" || down == "progressively" {
		r.Retired = key
	}
	return true
}

func finishRollout(r *resource) {
	s, canary := r.StandIns[0], r.At("spec.strategy.canary")
	if r.At("spec.strategy.blueGreen").Present() || canary.At("trafficRouting").Present() && canary.At("dynamicStableScale").Value != true {
		s.rollSideBySide()
	}
	// The same label under the name that a Deployment gives it.
	rename := func(keys []any) {
		for i, key := range keys {
			if key == "rollouts-pod-template-hash" {
				keys[i] = "pod-template-hash"
			}
		}
	}
	for _, constraint := range s.at(podSpec + ".topologySpreadConstraints").Items() {
		keys, _ := constraint.At("matchLabelKeys").Value.([]any)
		rename(keys)
	}
	if apart := r.find("spec.strategy.canary.antiAffinity | spec.strategy.blueGreen.antiAffinity", s.item); apart.At("requiredDuringSchedulingIgnoredDuringExecution").Present() {
		s.add(podSpec+".affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", mapping{
			"topologyKey": "kubernetes.io/hostname", "labelSelector": s.at("spec.selector").Value, "mismatchLabelKeys": []any{"pod-template-hash"},
		})
	}
}

// rollSideBySide makes a Deployment keep all its old pods until all the new ones are available.
func (s *StandIn) rollSideBySide() {
	s.set("spec.strategy", mapping{"rollingUpdate": mapping{"maxSurge": "100%", "maxUnavailable": int64(0)}})
	s.annotate(workload.SideBySideAnnotation, "true")
}
