package operators

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/workload"
)

func finishPostgres(r *resource) {
	if r.Kind.Kind != "Cluster" {
		return
	}
	s, spec := r.StandIns[0], r.At("spec")
	r.AllBudgets = true
	instances := func() mapping { return mapping{"cnpg.io/cluster": r.GetName(), "cnpg.io/podRole": "instance"} }
	if affinity := spec.At("affinity"); affinity.At("enablePodAntiAffinity").Value != false {
		s.avoid(instances(), cmp.Or(affinity.At("topologyKey").Text(), corev1.LabelHostname), affinity.At("podAntiAffinityType").Text() == "required")
	}
	s.fillIn(s.container("postgres"), confined())

	volume := func(name, suffix string, storage custom.Field) {
		if !storage.Present() {
			return
		}
		path := s.claim(name, custom.Field{}, custom.Field{})
		s.set(path+".metadata.annotations", mapping{workload.ClaimSuffixAnnotation: suffix})
		s.take(path+".spec", storage.At("pvcTemplate"))
		s.take(path+".spec.resources.requests[storage]", storage.At("size"))
		if storage.At("storageClass").Text() != "" {
			s.take(path+".spec.storageClassName", storage.At("storageClass"))
		}
	}
	volume("pgdata", "", spec.At("storage"))
	volume("pg-wal", "-wal", spec.At("walStorage"))
	for _, space := range spec.At("tablespaces").Items() {
		name := "tbs-" + strings.ToLower(strings.NewReplacer("_", "-", "$", "-").Replace(strings.Trim(space.At("name").Text(), "_$")))
		volume(name, "-"+name, space.At("storage"))
	}

	count := spec.At("instances").IntOr(1)
	if r.At("metadata.annotations[cnpg.io/hibernation]").Text() == "on" {
		s.set("spec.replicas", int64(0))
		return
	}
	// The operator has one budget for the primary and one for the others, and moves the primary off a
	// cordoned node. Together they let one instance go at a time, unless it is the only one.
	window := spec.At("nodeMaintenanceWindow")
	if spec.At("enablePDB").Value != false && (window.At("inProgress").Value != true || window.At("reusePVC").Value == false) {
		r.budget(r.GetName(), instances(), max(1, count-1))
	}
}

// GuardsLeader reports whether a budget is the one for a PostgreSQL primary, which its operator moves off a cordoned node.
func GuardsLeader(budget *policyv1.PodDisruptionBudget) bool {
	kind, _ := custom.ControllerKind(budget)
	return kind.Group == "postgresql.cnpg.io" && strings.HasSuffix(budget.Name, "-primary")
}
