package config

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Extension points.
const (
	multiPoint = "multiPoint"
	preEnqueue = "preEnqueue"
	queueSort  = "queueSort"
	preFilter  = "preFilter"
	filter     = "filter"
	postFilter = "postFilter"
	preScore   = "preScore"
	score      = "score"
	reserve    = "reserve"
	permit     = "permit"
	preBind    = "preBind"
	bind       = "bind"
	postBind   = "postBind"
)

var points = []string{multiPoint, preEnqueue, queueSort, preFilter, filter, postFilter, preScore, score, reserve, permit, preBind, bind, postBind}

// The plugins that are neither a predicate nor a scorer, or that get special treatment.
const (
	gates            = "SchedulingGates"
	preemption       = "DefaultPreemption"
	dynamicResources = "DynamicResources"
)

// A builtin is a plugin that comes with kube-scheduler. Its place among the defaults
// and its weight are those of schedule.DefaultProfile.
type builtin struct {
	name   string
	points []string
}

var (
	filters        = []string{preFilter, filter}
	filtersAndRank = []string{preFilter, filter, preScore, score}
)

// builtins is in the order of the default multiPoint list.
var builtins = []builtin{
	{gates, []string{preEnqueue}},
	{"PrioritySort", []string{queueSort}},
	{"NodeUnschedulable", []string{filter}},
	{"NodeName", []string{filter}},
	{"TaintToleration", []string{filter, preScore, score}},
	{"NodeAffinity", filtersAndRank},
	{"NodePorts", filters},
	{"NodeResourcesFit", filtersAndRank},
	{"VolumeRestrictions", filters},
	{"NodeVolumeLimits", filters},
	{"VolumeBinding", []string{preFilter, filter, preScore, score, reserve, preBind}},
	{"VolumeZone", filters},
	{"PodTopologySpread", filtersAndRank},
	{"InterPodAffinity", filtersAndRank},
	{dynamicResources, []string{preEnqueue, preFilter, filter, postFilter, score, reserve, preBind}},
	{preemption, []string{preEnqueue, postFilter}},
	{"NodeResourcesBalancedAllocation", []string{preScore, score}},
	{"ImageLocality", []string{score}},
	{"DefaultBinder", []string{bind}},
	{"NodeDeclaredFeatures", filters},
}

// extends reports whether a plugin is registered or comes with kube-scheduler and, if so, whether it works at point.
func (own catalogue) extends(name, point string) (known, does bool) {
	if plugin, registered := own[name]; registered && name != dynamicResources {
		return true, serves(plugin, point)
	}
	i := slices.IndexFunc(builtins, func(b builtin) bool { return b.name == name })
	return i >= 0, i >= 0 && (point == multiPoint || slices.Contains(builtins[i].points, point))
}

func index(list []Plugin, name string) int {
	return slices.IndexFunc(list, func(p Plugin) bool { return p.Name == name })
}

func has(list []Plugin, name string) bool { return index(list, name) >= 0 }

// everywhere returns the multiPoint list: the defaults that are not disabled, each
// replaced by its enabled namesake, then the other enabled plugins.
func everywhere(set PluginSet, defaultWeights map[string]int32) []Plugin {
	var list []Plugin
	for _, b := range builtins {
		if !has(set.Disabled, "*") && !has(set.Disabled, b.name) {
			list = append(list, Plugin{Name: b.name, Weight: defaultWeights[b.name]})
		}
	}
	for _, p := range set.Enabled {
		if i := index(list, p.Name); i >= 0 {
			list[i] = p
		} else {
			list = append(list, p)
		}
	}
	return list
}

// at returns the plugins of one extension point in the order in which they run: those
// enabled there that multiPoint also gives, the rest from multiPoint, the rest enabled there.
func (own catalogue) at(point string, set PluginSet, multi []Plugin) []Plugin {
	var inherited []Plugin
	for _, p := range multi {
		if _, does := own.extends(p.Name, point); does && !has(set.Disabled, "*") && !has(set.Disabled, p.Name) {
			inherited = append(inherited, p)
		}
	}
	var first, last []Plugin
	for _, p := range set.Enabled {
		if i := index(inherited, p.Name); i >= 0 {
			first, inherited = append(first, p), slices.Delete(inherited, i, i+1)
		} else {
			last = append(last, p)
		}
	}
	return slices.Concat(first, inherited, last)
}

// checkPlugins reports the plugin lists that kube-scheduler refuses, and returns the plugins that it does not come with.
func (own catalogue) checkPlugins(sets map[string]PluginSet, p *field.Path) (foreign []string, errs field.ErrorList) {
	for _, point := range slices.Sorted(maps.Keys(sets)) {
		if !slices.Contains(points, point) {
			errs = append(errs, field.NotSupported(p.Child(point), point, points))
			continue
		}
		enabled := sets[point].Enabled
		for i, plugin := range enabled {
			at := p.Child(point, "enabled").Index(i)
			switch known, does := own.extends(plugin.Name, point); {
			case plugin.Name == "":
				errs = append(errs, field.Required(at.Child("name"), ""))
			case has(enabled[:i], plugin.Name):
				errs = append(errs, field.Duplicate(at.Child("name"), plugin.Name))
			case known && !does:
				errs = append(errs, field.Invalid(at.Child("name"), plugin.Name, fmt.Sprintf("does not extend %s", point)))
			case plugin.Weight < 0:
				errs = append(errs, field.Invalid(at.Child("weight"), plugin.Weight, "must not be negative"))
			case !known && !slices.Contains(foreign, plugin.Name):
				foreign = append(foreign, plugin.Name)
			}
		}
	}
	return foreign, errs
}
