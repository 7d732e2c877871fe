// Package load is the one pipeline from input to a cluster that can be asked:
// it reads, chooses the version, admits, expands workloads and builds the profiles.
package load

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/manifest"
)

// Options steer loading. The zero value is ready to use.
type Options struct {
	// Version overrides the nodes' newest.
	Version schedule.Version
	// Namespace and Trim are those of [manifest.Reader].
	Namespace string
	Trim      bool
	// NodePools each describe like nodes in a line such as [PoolExample].
	NodePools []string
}

// A Result is a loaded input. It must not be changed: fork the Cluster first.
type Result struct {
	*Input
	Cluster   *schedule.Cluster
	Scheduler *schedule.Scheduler
	// Objects are admitted, and followed by what their workloads expand into.
	Objects []runtime.Object
	// Elapsed is how long loading took.
	Elapsed time.Duration

	origins func() map[kube.Key]admit.Origin
}

// Load runs the pipeline. For bad input the error is a [manifest.Problems] that
// lists every fault found, and the Result holds only the Input, for its warnings.
func Load(sources []Source, options Options) (*Result, error) {
	start := time.Now()
	in, problems := read(sources, options)
	r := &Result{Input: in}
	defer func() { in.Warnings = in.inOrder(in.Warnings) }()

	version := in.version(options.Version)
	admitted, err := admit.All(version.Nearest(), in.Values()...)
	refusals, _ := errors.AsType[admit.Problems](err)
	scheduler, badProfiles := in.scheduler()
	in.Warnings = append(in.Warnings, in.located(admitted.Warnings)...)
	if problems = append(append(problems, in.located(refusals)...), badProfiles...); len(problems) > 0 {
		return r, manifest.Problems(in.inOrder(problems))
	}

	r.origins = sync.OnceValue(func() map[kube.Key]admit.Origin {
		origins := make(map[kube.Key]admit.Origin, len(admitted.Objects))
		for i, obj := range admitted.Objects {
			origins[kube.KeyOf(obj)] = admitted.Origins[i]
		}
		return origins
	})
	cluster, _ := schedule.NewCluster() // only objects can be at fault
	cluster.SetVersion(version)         // first, so that pods are measured once
	if err := cluster.Add(admitted.Objects...); err != nil {
		return r, r.Refusal(err)
	}
	r.Cluster, r.Scheduler, r.Objects = cluster, scheduler, admitted.Objects
	r.warnOfMissingNodes()
	r.Elapsed = time.Since(start)
	return r, nil
}

// version returns the chosen version, or else the nodes' newest, and warns if podfit does not follow it.
func (in *Input) version(chosen schedule.Version) schedule.Version {
	version := chosen
	if chosen == (schedule.Version{}) {
		for _, o := range in.Documents {
			if node, ok := o.Value.(*corev1.Node); ok && node != nil {
				if v, err := schedule.ParseVersion(node.Status.NodeInfo.KubeletVersion); err == nil && v.Compare(version) > 0 {
					version = v
				}
			}
		}
	}
	if nearest := version.Nearest(); version != nearest && version != (schedule.Version{}) {
		all := schedule.Versions()
		in.warn(fmt.Sprintf("podfit follows Kubernetes %s to %s, so it answers for %s as for %s", all[0], all[len(all)-1], version, nearest))
	}
	return version
}

func (in *Input) warn(message string) {
	in.Warnings = append(in.Warnings, manifest.Problem{Message: message})
}

func (in *Input) located(problems []admit.Problem) []manifest.Problem {
	placed := make([]manifest.Problem, len(problems))
	for i, p := range problems {
		placed[i] = manifest.Problem{Object: strings.TrimRight(p.Object, " "), Field: p.Field, Message: p.Message}
		if p.Index >= 0 {
			placed[i].Position = in.Documents[p.Index].Locate(p.Field)
		}
	}
	return placed
}

func (r *Result) warnOfMissingNodes() {
	var missing []string
	pods, seen := 0, map[string]bool{}
	for _, obj := range r.Objects {
		pod, ok := obj.(*corev1.Pod)
		if !ok || pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		if _, ok := r.Cluster.Node(pod.Spec.NodeName); !ok {
			if pods++; !seen[pod.Spec.NodeName] {
				seen[pod.Spec.NodeName], missing = true, append(missing, pod.Spec.NodeName)
			}
		}
	}
	switch {
	case len(r.Cluster.Nodes()) == 0:
		r.warn("the input has no nodes: add those of a cluster, or describe some with --nodes " + PoolExample)
	case pods > 0:
		r.warn(fmt.Sprintf("not counting %s on nodes that are not in the input: %s", words.Count(pods, "pod"), words.Some(missing, 3)))
	}
}

// Written returns the input object that obj came from: its own form before
// admission or, for what was expanded, its workload. It returns nil if there is none.
func (r *Result) Written(obj runtime.Object) runtime.Object {
	if origin, ok := r.origins()[kube.KeyOf(obj)]; ok {
		return r.Documents[origin.Index].Value
	}
	return nil
}

// Owner returns the workload, as written, that pod was expanded from, or nil.
func (r *Result) Owner(pod *corev1.Pod) runtime.Object {
	if r.origins()[kube.KeyOf(pod)].Derived {
		return r.Written(pod)
	}
	return nil
}

// Locate returns the position of a field of obj, or of obj itself for an empty
// path. The fields of an expanded pod are found in its workload's template.
func (r *Result) Locate(obj runtime.Object, path string) manifest.Position {
	return r.locate(kube.KeyOf(obj), path)
}

func (r *Result) locate(key kube.Key, path string) manifest.Position {
	origin, ok := r.origins()[key]
	if !ok {
		return manifest.Position{}
	}
	document := r.Documents[origin.Index]
	if origin.Derived && path != "" {
		if key.Kind != kube.Pod.Name {
			return document.Position
		}
		_, templatePath := kube.Template(document.Value)
		path = strings.TrimPrefix(templatePath+"."+path, ".")
	}
	return document.Locate(path)
}

// Refusal gives positions to an error of the engine, which refuses what is
// malformed in exported objects, since they pass by admission.
func (r *Result) Refusal(err error) error {
	each := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		each = joined.Unwrap()
	}
	var problems manifest.Problems
	for _, err := range each {
		// The engine names the object first, as in "Pod default/web: ".
		object, _, _ := strings.Cut(err.Error(), ": ")
		kind, name, _ := strings.Cut(object, " ")
		key := kube.Key{Kind: kind, Name: name}
		if namespace, name, ok := strings.Cut(name, "/"); ok {
			key.Namespace, key.Name = namespace, name
		}
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		} else {
			object = ""
		}
		problems = append(problems, fieldProblems(err, object, func(path string) manifest.Position { return r.locate(key, path) })...)
	}
	return problems
}
