package operators

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/schedule/internal/custom"
)

func finishElasticsearch(r *resource) {
	const data = "elasticsearch-data"
	var nodes int64
	roles := map[string]int64{}
	for _, s := range r.StandIns {
		count := s.at("spec.replicas").IntOr(0)
		nodes += count
		for _, role := range []string{"master", "data", "ingest"} {
			if hasRole(s.item.At("config"), role) {
				roles[role] += count
				s.set("spec.template.metadata.labels[elasticsearch.k8s.elastic.co/node-"+role+"]", "true")
			}
		}
		if len(s.at("spec.volumeClaimTemplates").Items()) == 0 &&
			!slices.ContainsFunc(s.at(podSpec+".volumes").Items(), func(v custom.Field) bool { return v.At("name").Text() == data }) {
			s.claim(data, custom.Field{}, custom.Field{})
		}
		for _, c := range s.at(podSpec + ".initContainers").Items() {
			s.fillIn(c.Path, mapping{"resources": runtime.DeepCopyJSONValue(s.at(s.container("elasticsearch") + ".resources").Value)})
		}
		if aware := s.item.At("zoneAwareness"); aware.Present() {
			s.spreadOverZones(aware)
		}
	}

	own := r.At("spec.podDisruptionBudget")
	r.AllBudgets = true
	if own.Present() && len(own.Map()) == 0 { // which turns it off
		return
	}
	// No node may go while it is the only one with a role, unless it is the whole cluster.
	keep := nodes - 1
	if nodes > 1 && (roles["master"] == 1 || roles["data"] == 1 || roles["ingest"] == 1) {
		keep = nodes
	}
	budget := r.budget(r.GetName()+"-es-default", mapping{"elasticsearch.k8s.elastic.co/cluster-name": r.GetName()}, keep)
	if len(own.At("spec").Map()) > 0 {
		budget.set("spec", nil)
		budget.take("spec", own.At("spec"))
	}
}

// hasRole reads a node set's configuration, whose keys may be dotted or nested.
func hasRole(config custom.Field, role string) bool {
	setting := func(name string) custom.Field { return config.At("[node." + name + "]").Or(config.At("node." + name)) }
	if roles := setting("roles"); roles.Present() {
		return slices.ContainsFunc(roles.Texts(), func(r string) bool { return r == role || strings.HasPrefix(r, role+"_") })
	}
	return setting(role).Value != false
}

func (s *StandIn) spreadOverZones(aware custom.Field) {
	const constraints = podSpec + ".topologySpreadConstraints"
	key := cmp.Or(aware.At("topologyKey").Text(), corev1.LabelTopologyZone)
	if zones := aware.At("zones"); len(zones.Items()) > 0 {
		s.requireNodes(mapping{"key": key, "operator": "In", "values": zones.Value})
	} else {
		s.requireNodes(mapping{"key": key, "operator": "Exists"})
	}
	own := s.at(constraints).Items()
	selector := mapping{"labelSelector": runtime.DeepCopyJSONValue(s.at("spec.selector").Value)}
	if i := slices.IndexFunc(own, func(c custom.Field) bool { return c.At("topologyKey").Text() == key }); i < 0 {
		s.fillIn(s.add(constraints, selector), mapping{"maxSkew": int64(1), "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"})
	} else if len(own[i].At("labelSelector").Map()) == 0 {
		s.set(own[i].Path+".labelSelector", selector["labelSelector"])
	}
}
