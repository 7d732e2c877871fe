// Package load is podfit's front door: files, texts or objects go in, and a cluster, its scheduler and warnings
// come out. It reads, chooses the version, admits, expands workloads and builds the scheduler's profiles.
// The command, the browser and package schedtest all load this way.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/sim"
)

// Options steer loading. The zero value is ready to use.
type Options struct {
	// Version overrides the nodes' newest.
	Version schedule.Version
	// Platform overrides the one that the nodes show: see [admit.Admitter].
	Platform string
	// Namespace and Trim are those of [manifest.Reader].
	Namespace string
	Trim      bool
	// NodePools each describe like nodes in a line such as [PoolExample].
	NodePools []string
	// InstanceTypes, if it can be opened, is a table of them with prices: see docs/plan.md. It is CSV unless its name says YAML.
	InstanceTypes Source
	// Gaps are what the caller knows the sources to lack, each with an Index of -1. They join those that admission finds.
	Gaps []admit.Gap
	// Registry has the plugins of your own that the input's KubeSchedulerConfiguration may name.
	Registry config.Registry
	// Kinds has a pointer to each Go type of your own, such as &PodGroup{}. The cluster then holds the custom
	// resources of that name as that type. It holds any other as *unstructured.Unstructured.
	Kinds []runtime.Object
	// Context, if set, ends the loading with its error once it is done. [Simulate] hands it on, unless the simulator is given its own.
	Context context.Context
}

// A Result is a loaded input. Its Cluster may be changed, and nothing else.
type Result struct {
	Cluster   *schedule.Cluster
	Scheduler *schedule.Scheduler
	// Warnings say what looks amiss or had to be assumed, in the order of the input.
	Warnings []manifest.Problem
	// Refused says what a quota or a kubelet leaves no room for. Those pods are not in the Cluster, so no decision tells of them.
	Refused []manifest.Problem
	// Skipped counts by kind the objects that do not bear on scheduling.
	Skipped map[string]int

	// Documents are the objects as they were read, namesakes included. An operator's resource is followed by the
	// workloads and budgets that stand in for it, and the hooks that run after a release come last.
	Documents []manifest.Object
	// Admitted is what admission made of them. The Index of each of its origins is a position in Documents.
	Admitted *admit.Result

	files    []string        // the names of the sources, in order
	standIns map[int]standIn // by position in Documents
	indexed  sync.Once
	origins  map[kube.Key]admit.Origin
}

// Files is [Load] for YAML and JSON files, and folders of them.
func Files(paths ...string) (*Result, error) { return Load(Paths(paths...), Options{}) }

// Load reads the sources, and then the node pools. For bad input the error is a
// [manifest.Problems] that lists every fault found, and the Result is good only for its Warnings.
func Load(sources []Source, options Options) (*Result, error) {
	r, err := admitted(sources, options)
	if err != nil {
		return r, err
	}
	cluster, err := clusterOf(r.Admitted)
	if err != nil {
		return r, r.Located(err)
	}
	r.Cluster = cluster
	if cluster.NodeSet().Len() == 0 && pools.Declared(cluster) == nil {
		r.warn("the input has no nodes: add those of a cluster, or describe some with --nodes " + PoolExample)
	}
	return r, nil
}

func clusterOf(admitted *admit.Result) (*schedule.Cluster, error) {
	cluster, _ := schedule.NewCluster()  // only objects can be at fault
	cluster.SetVersion(admitted.Version) // first, so that pods are measured once
	return cluster, cluster.Add(admitted.Objects...)
}

// Simulate is [Load] for a cluster over time: it starts a simulator with the input's version
// and scheduler, and the rest of base. The Result's Cluster is that of the first instant, and its Warnings include Refused.
func Simulate(sources []Source, options Options, base sim.Options) (*sim.Simulator, *Result, error) {
	r, err := admitted(sources, options)
	if err != nil {
		return nil, r, err
	}
	base.Scheduler, base.Context = r.Scheduler, cmp.Or(base.Context, options.Context)
	s, err := sim.Start(base, r.Admitted)
	if err != nil {
		return nil, r, r.Located(err)
	}
	r.Cluster, r.Warnings = s.Cluster(), r.inOrder(append(r.Warnings, r.Refused...))
	return s, r, nil
}

// admitted takes the input as far as admission.
func admitted(sources []Source, options Options) (*Result, error) {
	r := &Result{Skipped: map[string]int{}}
	options.Context = cmp.Or(options.Context, context.Background())
	problems := r.read(sources, options)
	if err := options.Context.Err(); err != nil {
		return r, err
	}

	platform, err := kube.PlatformNamed(cmp.Or(options.Platform, kube.PlatformOf(r.Objects())))
	if err != nil {
		return r, append(problems, manifest.Problem{Message: err.Error()})
	}
	admitter := admit.Admitter{Version: options.Version, Platform: platform.Name}
	problems = slices.Concat(problems, r.typeOwnKinds(options.Kinds), r.buildScheduler(options.Registry, platform))
	r.putLateHooksLast()
	unknown, bad := r.addStandIns()
	problems = append(problems, bad...)
	inHooks := r.runHooks(options.Context, admitter)

	r.Admitted, err = admitter.All(r.Objects()...)
	r.Admitted.Gaps = slices.Concat(r.Admitted.Gaps, unknown, r.uncounted(), r.untainted(), r.bearing(options.Gaps))
	invalid, _ := errors.AsType[admit.Problems](err)
	for _, p := range append(invalid, inHooks...) {
		if s, standsIn := r.standIns[p.Index]; standsIn {
			problems = append(problems, s.faulted(p.Field, p.Message))
		} else {
			problems = append(problems, r.placed(p))
		}
	}
	for _, p := range r.Admitted.Warnings {
		r.Warnings = append(r.Warnings, r.placed(p))
	}
	for _, gap := range r.Admitted.Gaps {
		r.Warnings = append(r.Warnings, r.placed(gap.Problem))
	}
	for _, refusal := range r.Admitted.Refusals {
		r.Refused = append(r.Refused, r.placed(refusal.Problem))
	}
	if version, all := r.Admitted.Version, schedule.Versions(); version != version.Nearest() {
		r.warn(fmt.Sprintf("podfit follows Kubernetes %s to %s, so it answers for %s as for %s", all[0], all[len(all)-1], version, version.Nearest()))
	}
	r.Warnings = r.inOrder(r.Warnings)
	if len(problems) > 0 {
		return r, manifest.Problems(r.inOrder(problems))
	}
	return r, options.Context.Err()
}

func (r *Result) read(sources []Source, options Options) manifest.Problems {
	nodes, declared, problems := poolSources(options.NodePools)
	if err := kube.CheckNamespace(options.Namespace); err != nil {
		return append(problems, manifest.Problem{Message: err.Error()})
	}
	reader := manifest.Reader{Namespace: options.Namespace, Trim: options.Trim, Custom: true}
	for _, source := range slices.Concat(sources, nodes) {
		file, bad := source.read(options.Context, reader)
		problems = append(problems, bad...)
		r.files = append(r.files, source.Name)
		r.Documents = append(r.Documents, file.Objects...)
		r.Warnings = append(r.Warnings, file.Warnings...)
		for kind, n := range file.Skipped {
			r.Skipped[kind] += n
		}
	}
	return append(problems, r.declarePools(declared, options.InstanceTypes)...)
}

// Objects returns the values of Documents.
func (r *Result) Objects() []runtime.Object {
	values := make([]runtime.Object, len(r.Documents))
	for i, o := range r.Documents {
		values[i] = o.Value
	}
	return values
}

func (r *Result) warn(message string) {
	r.Warnings = append(r.Warnings, manifest.Problem{Message: message})
}
