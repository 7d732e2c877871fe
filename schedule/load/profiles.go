package load

import (
	"slices"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/manifest"
)

// buildScheduler builds the profiles of every KubeSchedulerConfiguration in the input.
// A cluster may run several schedulers, so they add up; a later profile replaces its namesake.
func (r *Result) buildScheduler(registry config.Registry) (problems manifest.Problems) {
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
	var err error
	if r.Scheduler, err = schedule.New(all...); err != nil {
		problems = append(problems, manifest.Problem{Object: config.GVK.Kind, Message: err.Error()})
	}
	return problems
}
