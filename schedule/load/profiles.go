package load

import (
	"maps"
	"slices"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/devices"
	"github.com/podfit/podfit/schedule/internal/intree"
	"github.com/podfit/podfit/schedule/manifest"
)

// buildScheduler builds the profiles of every KubeSchedulerConfiguration in the input.
// A cluster may run several schedulers, so they add up; a later profile replaces its namesake.
// All have what the core leaves out for its weight: device claims and in-tree cloud volumes.
func (r *Result) buildScheduler(own config.Registry, platform *kube.Platform) (problems manifest.Problems) {
	plugin := devices.Enable(schedule.Profile{})
	plugin.Scorers[0].Weight = 1 // a configuration has its own
	registry := config.Registry{plugin.Predicates[0].Name(): func(func(any) error) (schedule.Profile, error) { return plugin, nil }}
	maps.Copy(registry, own)
	var all []schedule.Profile
	for _, document := range r.Documents {
		configuration, ok := document.Value.(*config.Configuration)
		if !ok {
			continue
		}
		profiles, err := registry.Profiles(configuration)
		problems = append(problems, fieldProblems(err, config.GVK.Kind, document.Locate)...)
		for _, profile := range profiles {
			all = append(slices.DeleteFunc(all, func(p schedule.Profile) bool { return p.Name == profile.Name }), profile)
		}
	}
	if len(all) == 0 {
		all = append(all, devices.Enable(schedule.DefaultProfile()))
	}
	if name := platform.PackingScheduler; name != "" && !slices.ContainsFunc(all, func(p schedule.Profile) bool { return p.Name == name }) {
		all = append(all, packing(name))
	}
	for _, profile := range all {
		if i := slices.Index(profile.Predicates, schedule.Predicate(schedule.NodeVolumeLimits{})); i >= 0 {
			profile.Predicates[i] = schedule.NodeVolumeLimits{InTree: intree.Translator{}}
		}
	}
	var err error
	if r.Scheduler, err = schedule.New(all...); err != nil {
		problems = append(problems, manifest.Problem{Object: config.GVK.Kind, Message: err.Error()})
	}
	return problems
}

// packing returns the nearest that is known of a provider's profile that fills nodes up.
func packing(name string) schedule.Profile {
	p, fit := devices.Enable(schedule.DefaultProfile()), schedule.NodeResourcesFit{Strategy: schedule.MostAllocated}
	p.Scorers[slices.IndexFunc(p.Scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == fit.Name() })].Scorer = fit.Scorer()
	p.Name, p.Caveats = name, []string{"the weights of " + name + " are not published: it is taken to be the default profile with MostAllocated, so it may choose another of the nodes that fit"}
	return p
}
