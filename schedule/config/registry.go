package config

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/schedule"
)

// A Registry has your own plugins, by the name that a configuration gives them.
//
// Each is called for every profile that enables it. decode reads the profile's arguments for it into a struct, strictly,
// and leaves that alone if there are none. It returns the parts of a profile that it supplies, and each takes effect where it is enabled:
//
//	Predicates                   filter
//	Scorers                      score, with their weights multiplied by the configuration's
//	Order                        queueSort
//	MayEvict, CompareCandidates  postFilter, where the plugin then preempts
//	Gang                         permit
//
// As in kube-scheduler, multiPoint enables it at all of those. Its Caveats always count.
//
// One name of kube-scheduler's own may be used: DynamicResources, which is then enabled by default. Package load supplies it.
type Registry map[string]func(decode func(args any) error) (schedule.Profile, error)

// A catalogue has the registered plugins that one profile enables.
type catalogue map[string]schedule.Profile

func (r Registry) check() (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if known, _ := catalogue(nil).extends(name, multiPoint); known && name != dynamicResources {
			errs = append(errs, field.Forbidden(field.NewPath("registry").Key(name), "kube-scheduler has a plugin of this name"))
		} else if r[name] == nil {
			errs = append(errs, field.Required(field.NewPath("registry").Key(name), "its function is nil"))
		}
	}
	return errs
}

func (r Registry) instantiate(w Profile, p *field.Path) (own catalogue, errs field.ErrorList) {
	own = catalogue{}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if name != dynamicResources && !slices.ContainsFunc(points, func(point string) bool { return has(w.Plugins[point].Enabled, name) }) {
			continue
		}
		a := &args{path: p.Child("plugins")}
		if i := slices.IndexFunc(w.PluginConfig, func(pc PluginConfig) bool { return pc.Name == name }); i >= 0 {
			a = &args{raw: w.PluginConfig[i].Args.Raw, path: p.Child("pluginConfig").Index(i).Child("args")}
		}
		plugin, err := r[name](func(into any) error {
			if len(a.raw) > 0 {
				a.decode(into)
			}
			return a.errs.ToAggregate()
		})
		if err != nil && len(a.errs) == 0 {
			a.add(field.Invalid(a.path, field.OmitValueType{}, name+": "+err.Error()))
		}
		own[name], errs = plugin, append(errs, a.errs...)
	}
	return own, errs
}

// serves reports whether a registered plugin has anything to do at a point. One may be listed at the points that go with those.
func serves(plugin schedule.Profile, point string) bool {
	switch point {
	case filter:
		return len(plugin.Predicates) > 0
	case score:
		return len(plugin.Scorers) > 0
	case queueSort:
		return plugin.Order != nil
	case postFilter:
		return plugin.MayEvict != nil || plugin.CompareCandidates != nil
	case permit:
		return plugin.Gang != nil
	}
	return point != bind
}

// supply gives the profile the parts of the registered plugins that are neither predicates nor scorers. The first plugin with each has it.
func (own catalogue) supply(profile *schedule.Profile, enabled func(point string) []Plugin) {
	for _, plugin := range enabled(queueSort) {
		profile.Order = own[plugin.Name].Order
	}
	for _, plugin := range slices.Backward(enabled(postFilter)) {
		if parts, registered := own[plugin.Name]; registered && plugin.Name != dynamicResources {
			profile.NoPreemption, profile.MayEvict, profile.CompareCandidates = false, parts.MayEvict, parts.CompareCandidates
		}
	}
	for _, plugin := range slices.Backward(enabled(permit)) {
		if gang := own[plugin.Name].Gang; gang != nil {
			profile.Gang = gang
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		profile.Caveats = append(profile.Caveats, own[name].Caveats...)
	}
}

// weighted returns a registered plugin's scorers at the weight that the configuration gives it.
func (own catalogue) weighted(plugin Plugin) (scorers []schedule.Weighted) {
	for _, w := range own[plugin.Name].Scorers {
		scorers = append(scorers, schedule.Weighted{Scorer: w.Scorer, Weight: cmp.Or(w.Weight, 1) * int64(max(1, plugin.Weight))})
	}
	return scorers
}
