package load

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/manifest"
)

// origin says which document the admitted object with this key comes from, if any.
func (r *Result) origin(key kube.Key) (admit.Origin, bool) {
	r.indexed.Do(func() {
		if r.Admitted == nil {
			return
		}
		r.origins = make(map[kube.Key]admit.Origin, len(r.Admitted.Origins))
		for i, origin := range r.Admitted.Origins {
			r.origins[kube.AnyKey(r.Admitted.Objects[i])] = origin
		}
	})
	origin, ok := r.origins[key]
	return origin, ok
}

// Owner returns the workload, as written, that pod was expanded from, or nil.
func (r *Result) Owner(pod *corev1.Pod) runtime.Object {
	if origin, _ := r.origin(kube.KeyOf(pod)); origin.Derived {
		return r.Documents[origin.Index].Value
	}
	return nil
}

// Locate returns the position of a field of obj, or of obj itself for an empty
// path. The fields of an expanded pod are found in its workload's template.
func (r *Result) Locate(obj runtime.Object, path string) manifest.Position {
	return r.locate(kube.KeyOf(obj), path)
}

func (r *Result) locate(key kube.Key, path string) manifest.Position {
	origin, ok := r.origin(key)
	switch {
	case !ok:
		return manifest.Position{}
	case !origin.Derived || path == "":
	case key.Kind != kube.Pod.Name:
		path = ""
	default:
		_, template := kube.Template(r.Documents[origin.Index].Value)
		path = strings.TrimPrefix(template+"."+path, ".")
	}
	return r.placed(admit.Problem{Index: origin.Index, Field: path}).Position
}

// Located returns an error of the Cluster, the Scheduler or a simulator as [manifest.Problems], with
// files, lines and fields. They refuse what is malformed in exported objects, which pass by admission.
func (r *Result) Located(err error) error {
	if err == nil {
		return nil
	}
	each := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		each = joined.Unwrap()
	}
	var problems manifest.Problems
	for _, err := range each {
		fault, ok := errors.AsType[*kube.ObjectError](err)
		if !ok {
			problems = append(problems, manifest.Problem{Message: err.Error()})
			continue
		}
		locate := func(path string) manifest.Position { return r.locate(fault.Key, path) }
		problems = append(problems, fieldProblems(fault.Err, fault.Key.String(), locate)...)
	}
	return problems
}

func (r *Result) placed(p admit.Problem) manifest.Problem {
	if s, ok := r.standIns[p.Index]; ok {
		return s.placed(p.Field, p.Message)
	}
	var position manifest.Position
	if p.Index >= 0 {
		position = r.Documents[p.Index].Locate(p.Field)
	}
	return manifest.Problem{Position: position, Object: strings.TrimRight(p.Object, " "), Field: p.Field, Message: p.Message}
}

// inOrder sorts problems by source and line, and drops repeats.
func (r *Result) inOrder(problems []manifest.Problem) []manifest.Problem {
	rank := map[string]int{"": len(r.files)}
	for i, name := range slices.Backward(r.files) {
		rank[name] = i
	}
	slices.SortStableFunc(problems, func(a, b manifest.Problem) int {
		return cmp.Or(cmp.Compare(rank[a.File], rank[b.File]), cmp.Compare(a.Line, b.Line))
	})
	seen := map[manifest.Problem]bool{}
	return slices.DeleteFunc(problems, func(p manifest.Problem) bool {
		repeat := seen[p]
		seen[p] = true
		return repeat
	})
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
