package operators

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

const kafkaClusterLabel = "metadata.labels[strimzi.io/cluster]"

// kin returns the resources of a kind in the same group and namespace that have this text at a path.
func (r *resource) kin(kind, path, text string) []custom.Object {
	all := slices.Clone(r.input.Resources[schema.GroupKind{Group: r.Kind.Group, Kind: kind}])
	all = slices.DeleteFunc(all, func(o custom.Object) bool {
		return o.Key().Namespace != r.Key().Namespace || o.At(path).Text() != text
	})
	r.Affected = r.Affected || slices.ContainsFunc(all, custom.Object.Written)
	return all
}

// prepareKafka finds the Kafka from which a pool takes what it does not say itself.
func prepareKafka(r *resource) bool {
	if r.Kind.Kind != "KafkaNodePool" {
		return true
	}
	cluster := r.At(kafkaClusterLabel)
	if cluster.Text() == "" {
		r.Gaps = append(r.Gaps, Gap{"metadata", "it has no label strimzi.io/cluster, so its pods are not counted"})
		return false
	}
	if found := r.kin("Kafka", "metadata.name", cluster.Text()); len(found) > 0 {
		r.parent = found[0].Field
	} else {
		r.Gaps = append(r.Gaps, Gap{cluster.Path, "its Kafka is not in the input, so the resources, affinity and budget that it takes from there are not known"})
	}
	return true
}

func finishKafka(r *resource) {
	var pools []custom.Object
	if r.Kind.Kind == "Kafka" {
		pools = r.kin("KafkaNodePool", kafkaClusterLabel, r.GetName())
		// Its own count and storage are for a cluster without pools.
		if len(pools) > 0 || !r.At("spec.kafka.replicas").Present() {
			r.StandIns = slices.DeleteFunc(r.StandIns, func(s *StandIn) bool { return s.item.Path == "spec.kafka" })
		}
		if len(pools) == 0 && !r.At("spec.kafka.replicas").Present() {
			r.Gaps = append(r.Gaps, Gap{"spec.kafka", "none of its KafkaNodePools is in the input, so its brokers are not counted"})
		}
	}
	for _, s := range slices.Clone(r.StandIns) {
		part := s.item.Or(r.At("spec"))
		if s.kind == kube.StatefulSet {
			s.kafkaVolumes(part.At("storage"))
		}
		for _, role := range r.At("spec.roles").Texts() {
			s.set("spec.template.metadata.labels[strimzi.io/"+role+"-role]", "true")
		}
		if key := part.At("rack.topologyKey").Or(r.parent.At("spec.kafka.rack.topologyKey")); key.Present() {
			s.requireNodes(mapping{"key": key.Value, "operator": "Exists"})
		}
		if r.Kind.Kind != "KafkaNodePool" && (s.kind == kube.StatefulSet || r.Kind.Kind == "KafkaBridge") {
			r.budget(s.name(), runtime.DeepCopyJSON(s.at("spec.selector.matchLabels").Map()), s.at("spec.replicas").IntOr(1)-unavailable(part))
		}
	}
	if len(pools) > 0 {
		var nodes int64
		for _, pool := range pools {
			nodes += pool.At("spec.replicas").IntOr(0)
		}
		name := r.GetName() + "-kafka"
		r.budget(name, mapping{"strimzi.io/cluster": r.GetName(), "strimzi.io/kind": "Kafka", "strimzi.io/name": name}, nodes-unavailable(r.At("spec.kafka")))
	}
}

func unavailable(part custom.Field) int64 {
	return part.At("template.podDisruptionBudget.maxUnavailable").IntOr(1)
}

func (s *StandIn) kafkaVolumes(storage custom.Field) {
	for _, volume := range append(storage.At("volumes").Items(), storage) {
		if volume.At("type").Text() != "persistent-claim" {
			continue
		}
		name := "data"
		if volume.Path != storage.Path {
			name = fmt.Sprintf("data-%d", volume.At("id").IntOr(0))
		}
		s.take(s.claim(name, volume.At("size"), volume.At("class"))+".spec.selector.matchLabels", volume.At("selector"))
	}
}
