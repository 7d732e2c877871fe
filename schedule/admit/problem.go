package admit

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Problem is an error or a warning about one object of the input to [All].
type Problem struct {
	// Index is the object's position in the input.
	Index int
	// Object names it: "Deployment shop/web".
	Object string
	// Field is a path within it, such as "spec.template.spec.tolerations[0].operator". It may be empty.
	Field   string
	Message string
}

// Error returns the object, the field and the message, on one line.
func (p Problem) Error() string {
	if p.Field == "" {
		return p.Object + ": " + p.Message
	}
	return p.Object + ": " + p.Field + ": " + p.Message
}

// Problems is the error that [All] returns: all that is wrong, in the order of the input.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// A Refusal is a well-formed object that a ResourceQuota keeps from being created, or a workload
// that lacks pods for that reason or because the kubelet of the node that it names rejects them,
// or a manifest that its exported namesake cannot be updated to.
type Refusal struct {
	Problem
	// Subject is the object that the Problem names, as it was admitted.
	Subject runtime.Object
	// Update is set if it is a change that is refused, as to an immutable field. The exported object stays.
	Update bool
}

func (b *batch) refuse(e *entry, path, message string) {
	b.refusals = append(b.refusals, Refusal{Problem: e.problem(path, message), Subject: e.obj})
}

// A Gap is something that bears on the answer, but could not be read or is not modelled. It makes a check incomplete.
type Gap struct {
	// Problem names the object that it is about. For a gap in the whole input, its Index is -1 and its Object is empty.
	Problem
	// Cause is a word that stays the same from run to run, such as "unknown-kind". With Object, it identifies the gap.
	Cause string
	// Namespace is the one whose pods it bears on, or "" for all.
	Namespace string
}

// misplaced corrects the paths that the API server reports and no manifest has.
var misplaced = strings.NewReplacer(
	"metadata.taints", "spec.taints",
	"template.labels", "template.metadata.labels",
	"template.annotations", "template.metadata.annotations",
	"tolerations.tolerations", "tolerations",
)

// refused records an Admitter's error against an entry. For an object made from the
// entry, under is where its template stands in the entry.
func (b *batch) refused(e *entry, under string, err error) {
	e.refused = true
	status, _ := errors.AsType[*apierrors.StatusError](err)
	for _, cause := range status.ErrStatus.Details.Causes {
		path := misplaced.Replace(cause.Field)
		if under != "" {
			path = under + "." + path
		}
		b.errors = append(b.errors, e.problem(path, cause.Message))
	}
}
