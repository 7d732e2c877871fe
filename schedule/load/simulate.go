package load

import (
	"errors"
	"slices"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/sim"
)

// Simulate reads the sources and starts a simulator on them, whose version and scheduler
// it fills into base. The Input is never nil, and for bad input the error is a [manifest.Problems].
func Simulate(sources []Source, options Options, base sim.Options) (*sim.Simulator, *Input, error) {
	in, problems := read(sources, options)
	defer func() { in.Warnings = in.inOrder(in.Warnings) }()

	var badProfiles manifest.Problems
	base.Version = in.version(options.Version)
	base.Scheduler, badProfiles = in.scheduler()
	cluster, err := sim.New(base, in.Values()...)
	refusals, refused := errors.AsType[admit.Problems](err)
	if err != nil && !refused {
		problems = append(problems, manifest.Problem{Message: err.Error()})
	}
	if problems = append(append(problems, in.located(refusals)...), badProfiles...); len(problems) > 0 {
		return nil, in, manifest.Problems(in.inOrder(problems))
	}
	// Admission warns only of what a dump lacks, so a written input is spared a second pass.
	if slices.ContainsFunc(in.Documents, isExported) {
		admitted, _ := admit.All(base.Version.Nearest(), in.Values()...) // it has just passed
		in.Warnings = append(in.Warnings, in.located(admitted.Warnings)...)
	}
	return cluster, in, nil
}

func isExported(o manifest.Object) bool {
	obj, ok := o.Value.(kube.Object)
	return ok && kube.Exported(obj)
}
