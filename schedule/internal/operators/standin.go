package operators

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

const (
	// PodOwnerAnnotation gives a stand-in the kind and group of what really controls its pods, if no workload does.
	PodOwnerAnnotation = "podfit/pod-owner"
	// UnknownImage is the image of a container for which the operator chooses one.
	UnknownImage = "chosen-by-the-operator"

	podSpec = "spec.template.spec"
)

// A mapping is decoded JSON.
type mapping = map[string]any

// A StandIn is a workload or a budget, as decoded JSON.
type StandIn struct {
	Object map[string]any
	// PodOwner is what really controls its pods, or nil for a workload of Kubernetes' own.
	PodOwner *Owner

	kind *kube.Kind
	item custom.Field
	// sources has, for a path in the stand-in, the path in the resource from which it was taken.
	sources map[string]string
}

// Source returns the path in the resource from which a field of the stand-in comes, or "" if the operator sets it.
func (s *StandIn) Source(path string) string {
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if source, ok := s.sources[path[:end]]; ok {
			if source == "" {
				return ""
			}
			return source + path[end:]
		}
	}
	return ""
}

func (s *StandIn) at(path string) custom.Field { return custom.Field{Value: s.Object}.At(path) }

func (s *StandIn) name() string { return s.at("metadata.name").Text() }

// set puts a value at a path, making the mappings on the way, or for nil removes what is there. It leaves
// alone what is in the way and no mapping, so that the decoder reports that.
func (s *StandIn) set(path string, value any) {
	steps, parent := custom.Steps(path), any(s.Object)
	for i, step := range steps {
		list, isList := parent.([]any)
		m, isMapping := parent.(mapping)
		switch n, err := strconv.Atoi(step); {
		case isList && err == nil && n >= 0 && n < len(list):
			parent = list[n]
		case !isMapping, value == nil && m[step] == nil:
			return
		case i < len(steps)-1:
			if m[step] == nil {
				m[step] = mapping{}
			}
			parent = m[step]
		case value == nil:
			delete(m, step)
		default:
			m[step] = value
		}
	}
}

// take copies a field of the resource, if it is there, over what is at the path.
func (s *StandIn) take(path string, from custom.Field) {
	if from.Present() {
		s.set(path, merged(s.at(path).Value, runtime.DeepCopyJSONValue(from.Value)))
		s.sources[path] = from.Path
	}
}

// add appends to the list at a path, and returns the path of the new item.
func (s *StandIn) add(path string, item any) string {
	list, isList := s.at(path).Value.([]any)
	if isList || !s.at(path).Present() {
		s.set(path, append(list, item))
	}
	path += "[" + strconv.Itoa(len(list)) + "]"
	s.sources[path] = ""
	return path
}

// named returns the path of the item with this name in a list, which it adds if there is none.
func (s *StandIn) named(list, name string) string {
	for _, item := range s.at(list).Items() {
		if item.At("name").Text() == name {
			return item.Path
		}
	}
	return s.add(list, mapping{"name": name})
}

func (s *StandIn) container(name string) string { return s.named(podSpec+".containers", name) }

func (s *StandIn) containers() []custom.Field {
	return slices.Concat(s.at(podSpec+".containers").Items(), s.at(podSpec+".initContainers").Items())
}

// label gives the pods a label, by which the stand-in selects them.
func (s *StandIn) label(key, value string) {
	s.set("spec.template.metadata.labels["+key+"]", value)
	s.set("spec.selector.matchLabels["+key+"]", value)
}

func (s *StandIn) annotate(key, value string) { s.set("metadata.annotations["+key+"]", value) }

// claim adds a claim template for a volume, and returns its path. The size and class may be absent.
func (s *StandIn) claim(name string, size, class custom.Field) string {
	path := s.add("spec.volumeClaimTemplates", mapping{"metadata": mapping{"name": name}})
	s.take(path+".spec.resources.requests[storage]", size)
	s.take(path+".spec.storageClassName", class)
	return path
}

// requireNodes narrows the pods' node affinity.
func (s *StandIn) requireNodes(requirement mapping) {
	const terms = podSpec + ".affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
	if len(s.at(terms).Items()) == 0 {
		s.add(terms, mapping{})
	}
	for _, term := range s.at(terms).Items() {
		s.add(term.Path+".matchExpressions", runtime.DeepCopyJSON(requirement))
	}
}

// avoid adds a term of pod anti-affinity against the pods with these labels.
func (s *StandIn) avoid(labels mapping, topologyKey string, required bool) {
	term := mapping{"topologyKey": topologyKey, "labelSelector": mapping{"matchLabels": labels}}
	if required {
		s.add(podSpec+".affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", term)
	} else {
		s.add(podSpec+".affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution", mapping{"weight": int64(100), "podAffinityTerm": term})
	}
}

// fillIn gives the field at a path what it lacks of the defaults. Containers are told apart by name.
func (s *StandIn) fillIn(path string, defaults mapping) {
	for key, value := range defaults {
		own, fallback := s.at(path).Key(key), custom.Field{Value: value}
		// An operator takes these whole, or not at all.
		whole := key == "resources" || key == "affinity" || key == "strategy" || key == "updateStrategy"
		switch {
		case key == "containers" || key == "initContainers":
			for _, container := range fallback.Items() {
				s.fillIn(s.named(own.Path, container.At("name").Text()), container.Map())
			}
		case fallback.Map() != nil && !whole:
			s.fillIn(own.Path, fallback.Map())
		case !own.Present(), own.Map() != nil && len(own.Map()) == 0:
			s.set(own.Path, value)
			s.sources[own.Path] = ""
		}
	}
}

// merged returns over, with what it lacks of a mapping under it. It may change either.
func merged(under, over any) any {
	lower, isMapping := under.(mapping)
	upper, alsoMapping := over.(mapping)
	if !isMapping || !alsoMapping {
		return over
	}
	for key, value := range upper {
		if value != nil {
			lower[key] = merged(lower[key], value)
		}
	}
	return lower
}
