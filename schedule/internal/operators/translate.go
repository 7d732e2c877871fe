package operators

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// An Input is where a resource finds the others that it refers to.
type Input struct {
	// Resources are the custom ones.
	Resources map[schema.GroupKind][]custom.Object
	// Find returns an object of a known kind, or nil.
	Find func(kube.Key) kube.Object
}

// A Translation is what stands in for one resource.
type Translation struct {
	StandIns []*StandIn
	// Gaps say what the stand-ins leave out.
	Gaps []Gap
	// Affected is set if another object that the resource takes from was written.
	Affected bool
	// AllBudgets is set if the operator keeps no other budget for the resource than those among StandIns.
	AllBudgets bool
	// Retired is a workload that the operator scales to nothing, or the zero Key.
	Retired kube.Key
}

// A Gap is a part of a resource whose pods are not known.
type Gap struct{ Field, Message string }

// A resource is one that is being translated.
type resource struct {
	custom.Object
	Translation
	input Input
	// parent is the other object that paths may lead into.
	parent custom.Field
}

// An operator does in Go what the table cannot say. Either function may be nil.
type operator struct {
	// prepare runs before the table is followed, and reports whether there is anything to make.
	prepare func(*resource) bool
	finish  func(*resource)
}

var operators = map[string]operator{
	"argoproj.io":                  {prepareRollout, finishRollout},
	"monitoring.coreos.com":        {nil, finishPrometheus},
	"ray.io":                       {nil, finishRay},
	"postgresql.cnpg.io":           {nil, finishPostgres},
	"kafka.strimzi.io":             {prepareKafka, finishKafka},
	"elasticsearch.k8s.elastic.co": {nil, finishElasticsearch},
}

// Translate returns the stand-ins for a resource of the row's kind. They are not validated.
func (row *Row) Translate(o custom.Object, input Input) Translation {
	r := &resource{Object: o, input: input}
	var op operator
	if row.shipped {
		op = operators[row.Group]
	}
	if len(row.Workloads) == 0 || op.prepare != nil && !op.prepare(r) {
		return r.Translation
	}
	for _, w := range row.Workloads {
		for _, item := range r.itemsOf(w) {
			s := r.follow(w, item)
			if row.Scale != nil && *row.Scale && len(row.Workloads) == 1 && w.Each == "" {
				s.annotate(custom.ScaledAnnotation, "true")
			}
		}
	}
	if op.finish != nil {
		op.finish(r)
	}
	r.StandIns = slices.DeleteFunc(r.StandIns, func(s *StandIn) bool { return s.kind != kube.PodDisruptionBudget && !r.complete(s) })
	return r.Translation
}

func (r *resource) itemsOf(w Workload) []custom.Field {
	each := r.find(w.Each, custom.Field{})
	switch _, isList := each.Value.([]any); {
	case isList:
		return each.Items()
	case w.Each != "" && !each.Present():
		return nil
	}
	return []custom.Field{each}
}

// find returns the first field that is present, of paths with "|" between them.
func (r *resource) find(paths string, item custom.Field) (found custom.Field) {
	for path := range strings.SplitSeq(paths, "|") {
		path = strings.TrimSpace(path)
		switch first, rest, _ := strings.Cut(path, "."); first {
		case "":
		case "item":
			found = item.At(rest)
		case "parent":
			found = custom.Field{Value: r.parent.At(rest).Value} // it has no place in the resource
		default:
			found = r.At(path)
		}
		if found.Present() {
			break
		}
	}
	return found
}

var placeholder = regexp.MustCompile(`\{[^{}"]+\}`)

// expand replaces each {path} in a text by the value there.
func (r *resource) expand(text string, item custom.Field) string {
	return placeholder.ReplaceAllStringFunc(text, func(paths string) string {
		if found := r.find(paths[1:len(paths)-1], item); found.Present() {
			return fmt.Sprint(found.Value)
		}
		return ""
	})
}

func (r *resource) expandAll(value any, item custom.Field) any {
	switch v := value.(type) {
	case string:
		return r.expand(v, item)
	case []any:
		for i := range v {
			v[i] = r.expandAll(v[i], item)
		}
	case mapping:
		for key := range v {
			v[key] = r.expandAll(v[key], item)
		}
	}
	return value
}

func (r *resource) newStandIn(kind *kube.Kind, name string) *StandIn {
	s := &StandIn{kind: kind, sources: map[string]string{}, Object: mapping{
		"apiVersion": kind.APIVersion(), "kind": kind.Name,
		"metadata": mapping{"name": strings.ToLower(name), "namespace": r.Key().Namespace},
	}}
	s.take("metadata.labels", r.At("metadata.labels"))
	s.annotate(kube.StandsForAnnotation, r.Key().String())
	r.StandIns = append(r.StandIns, s)
	return s
}

// budget adds one that keeps so many of the pods with these labels.
func (r *resource) budget(name string, labels mapping, minAvailable int64) *StandIn {
	s := r.newStandIn(kube.PodDisruptionBudget, name)
	s.set("spec", mapping{"minAvailable": max(0, minAvailable), "selector": mapping{"matchLabels": labels}})
	return s
}

// podFields are those of a pod's spec that bear on a verdict, and that operators take under the same names.
var podFields = []string{
	"affinity", "containers", "hostNetwork", "initContainers", "nodeSelector", "priorityClassName", "runtimeClassName",
	"schedulerName", "securityContext", "terminationGracePeriodSeconds", "tolerations", "topologySpreadConstraints", "volumes",
}

// follow makes one stand-in as the table says.
func (r *resource) follow(w Workload, item custom.Field) *StandIn {
	find := func(paths string) custom.Field { return r.find(paths, item) }
	s := r.newStandIn(cmp.Or(kube.KindNamed(w.Kind), kube.Deployment), r.expand(cmp.Or(w.Name, "{metadata.name}"), item))
	s.item = item
	if owner := w.PodOwner; owner != nil {
		kind := schema.ParseGroupKind(cmp.Or(owner.Kind, r.Kind.Kind))
		kind.Group = cmp.Or(kind.Group, r.Kind.Group)
		s.PodOwner = &Owner{Kind: kind.String(), Name: r.expand(cmp.Or(owner.Name, "{metadata.name}"), item)}
		s.annotate(PodOwnerAnnotation, kind.String())
	}
	if s.kind == kube.Job {
		s.take("spec.parallelism", find(w.Count))
	} else if s.kind != kube.DaemonSet {
		s.take("spec.replicas", find(w.Count))
	}
	s.take("spec.template", find(w.Template))
	for _, name := range podFields {
		if from := find(w.PodFields); from.Path != "" {
			s.take(podSpec+"."+name, from.At(name))
		} else {
			s.take(podSpec+"."+name, custom.Field{Value: from.At(name).Value})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(w.Fields)) {
		s.take("spec."+path, find(w.Fields[path]))
	}
	if claims := find(w.Claims); claims.Map() != nil {
		s.take(s.add("spec.volumeClaimTemplates", mapping{}), claims)
	} else {
		s.take("spec.volumeClaimTemplates", claims)
	}
	for key, value := range w.Labels {
		s.label(key, r.expand(value, item))
	}
	present := slices.DeleteFunc(slices.Clone(w.Containers), func(c Container) bool { return c.If != "" && !find(c.If).Present() })
	for i, c := range present {
		present[i].Name = r.expand(c.Name, item)
		s.container(present[i].Name)
	}
	var defaults mapping
	_ = json.Unmarshal(w.Defaults.Raw, &defaults) // it is a mapping, or empty
	s.fillIn("spec", r.expandAll(defaults, item).(mapping))
	for _, c := range present {
		s.take(s.container(c.Name)+".image", find(c.Image))
		s.take(s.container(c.Name)+".resources", find(c.Resources))
	}
	return s
}

// complete makes a valid workload of one that has containers, and reports whether it has.
func (r *resource) complete(s *StandIn) bool {
	if !s.at(podSpec + ".containers").Present() {
		r.Gaps = append(r.Gaps, Gap{s.item.Path, "it has no containers where the table of operators looks for them, so its pods are not counted"})
		return false
	}
	for _, c := range s.containers() {
		if c.At("image").Text() == "" {
			s.set(c.Path+".image", UnknownImage)
		}
		// They may name volumes that the operator adds.
		s.set(c.Path+".volumeMounts", nil)
		s.set(c.Path+".volumeDevices", nil)
	}
	for _, claim := range s.at("spec.volumeClaimTemplates").Items() {
		s.fillIn(claim.Path, mapping{"metadata": mapping{"name": "data"}, "spec": mapping{"accessModes": []any{"ReadWriteOnce"}}})
		s.fillIn(claim.Path+".spec.resources.requests", mapping{"storage": "1Gi"})
	}
	if s.kind == kube.Job {
		s.set("spec.selector", nil)
		s.fillIn(podSpec, mapping{"restartPolicy": "Never"})
		return true
	}
	s.set(podSpec+".restartPolicy", nil)
	s.set(podSpec+".activeDeadlineSeconds", nil)
	if labels := s.at("spec.template.metadata.labels").Map(); !s.at("spec.selector").Present() && len(labels) > 0 {
		s.set("spec.selector.matchLabels", runtime.DeepCopyJSON(labels))
	} else if !s.at("spec.selector").Present() {
		s.label("podfit/stand-in", kube.Hash(s.name(), 0))
	}
	return true
}
