package operators

import (
	"fmt"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

const (
	shardLabel = "operator.prometheus.io/shard"
	maxShards  = 1000
)

func finishPrometheus(r *resource) {
	s := r.StandIns[0]
	// What is written for a container outranks the resource's own fields.
	for _, c := range r.At("spec.containers").Items() {
		s.take(s.container(c.At("name").Text())+".resources", c.At("resources"))
	}
	for _, c := range s.containers() {
		if own := s.Source(c.Path) == ""; own || c.At("image").Text() == "" {
			s.fillIn(c.Path, confined())
		}
	}
	volume := s.name() + "-db"
	if r.Kind.Kind == "ThanosRuler" {
		volume = s.name() + "-data"
	}
	if storage := r.At("spec.storage"); storage.At("emptyDir").Present() || storage.At("ephemeral").Present() {
		s.set("spec.volumeClaimTemplates", nil)
		s.take(s.named(podSpec+".volumes", volume)+".ephemeral", storage.At("ephemeral"))
	} else if s.at("spec.volumeClaimTemplates").Present() {
		s.fillIn("spec.volumeClaimTemplates[0].metadata", mapping{"name": volume})
	}
	if r.At("spec.mode").Text() == kube.DaemonSet.Name {
		s.kind = kube.DaemonSet
		s.set("kind", s.kind.Name)
		s.set("spec", mapping{"selector": s.at("spec.selector").Value, "template": s.at("spec.template").Value})
	} else if r.Kind.Kind == "Prometheus" || r.Kind.Kind == "PrometheusAgent" {
		r.shard(s)
	}
}

// confined is the security context that the Prometheus and CloudNativePG operators give their own containers.
func confined() mapping {
	return mapping{"securityContext": mapping{"allowPrivilegeEscalation": false, "capabilities": mapping{"drop": []any{"ALL"}}}}
}

// shard makes a StatefulSet for each shard. They, and not the replicas, are the resource's scale.
func (r *resource) shard(whole *StandIn) {
	whole.set("metadata.annotations["+custom.ScaledAnnotation+"]", nil)
	shards := max(1, r.At("spec.shards").IntOr(1))
	if shards > maxShards {
		r.Gaps = append(r.Gaps, Gap{"spec.shards", fmt.Sprintf("only the first %d shards are counted", maxShards)})
	}
	if mode := r.At("spec.shardingStrategy.mode"); mode.Text() == "Topology" {
		r.Gaps = append(r.Gaps, Gap{mode.Path, "the zones that the operator gives its shards are not modelled"})
	}
	r.StandIns = nil
	for i := range int(min(shards, maxShards)) {
		s := &StandIn{Object: runtime.DeepCopyJSON(whole.Object), kind: whole.kind, sources: maps.Clone(whole.sources)}
		if i > 0 {
			s.set("metadata.name", fmt.Sprintf("%s-shard-%d", whole.name(), i))
		}
		s.label(shardLabel, strconv.Itoa(i))
		for _, constraint := range s.at(podSpec + ".topologySpreadConstraints").Items() {
			scope := constraint.At("additionalLabelSelectors")
			for key, value := range s.at("spec.selector.matchLabels").Map() {
				if scope.Present() && (key != shardLabel || scope.Text() == "OnShard") {
					s.set(constraint.Path+".labelSelector.matchLabels["+key+"]", value)
				}
			}
			s.set(scope.Path, nil)
		}
		r.StandIns = append(r.StandIns, s)
	}
}
