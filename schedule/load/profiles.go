package load

import (
	"errors"
	"slices"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/manifest"
)

// scheduler builds the profiles of every KubeSchedulerConfiguration in the input.
// A cluster may run several schedulers, so they add up; a later profile replaces its namesake.
func (in *Input) scheduler() (*schedule.Scheduler, manifest.Problems) {
	var all []schedule.Profile
	var problems manifest.Problems
	for _, document := range in.Documents {
		configuration, ok := document.Value.(*config.Configuration)
		if !ok {
			continue
		}
		profiles, err := config.Profiles(configuration)
		problems = append(problems, fieldProblems(err, config.GVK.Kind, document.Locate)...)
		for _, profile := range profiles {
			all = append(slices.DeleteFunc(all, func(p schedule.Profile) bool { return p.Name == profile.Name }), profile)
		}
	}
	scheduler, err := schedule.New(all...)
	if err != nil {
		problems = append(problems, manifest.Problem{Object: config.GVK.Kind, Message: err.Error()})
	}
	return scheduler, problems
}

// fieldProblems returns a problem for each error within err, at its field if it names one.
func fieldProblems(err error, object string, locate func(path string) manifest.Position) (problems manifest.Problems) {
	if err == nil {
		return nil
	}
	if aggregate, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		for _, inner := range aggregate.Errors() {
			problems = append(problems, fieldProblems(inner, object, locate)...)
		}
		return problems
	}
	if f, ok := errors.AsType[*field.Error](err); ok {
		return manifest.Problems{{Position: locate(f.Field), Object: object, Field: f.Field, Message: f.ErrorBody()}}
	}
	return manifest.Problems{{Position: locate(""), Object: object, Message: err.Error()}}
}
