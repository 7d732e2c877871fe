package admit

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// unwrap returns the objects that an input stands for, and the position in the input of each.
func unwrap(given []runtime.Object) (objects []runtime.Object, positions []int, problems Problems) {
	objects, positions = make([]runtime.Object, 0, len(given)), make([]int, 0, len(given))
	for i, obj := range given {
		var err error
		if objects, err = kube.Unwrap(objects, obj); err != nil {
			problems = append(problems, Problem{Index: i, Object: fmt.Sprint("object ", i), Message: err.Error()})
		}
		for len(positions) < len(objects) {
			positions = append(positions, i)
		}
	}
	return objects, positions, problems
}

// passOwnKinds appends the objects of users' own kinds, which nothing admits. Rules find them by name, so one without is left out.
func (r *Result) passOwnKinds(objects []runtime.Object) {
	for i, obj := range objects {
		if kube.IsOwn(obj) && obj.(kube.Object).GetName() != "" {
			r.Objects, r.Origins = append(r.Objects, obj), append(r.Origins, Origin{Index: i, Exported: kube.Exported(obj.(kube.Object))})
		}
	}
}

// reindex makes the result and its error refer to the input as it was given.
func (r *Result) reindex(err error, positions []int) {
	move := func(index *int) {
		if *index >= 0 {
			*index = positions[*index]
		}
	}
	problems, _ := errors.AsType[Problems](err)
	for _, list := range [][]Problem{problems, r.Warnings} {
		for i := range list {
			move(&list[i].Index)
		}
	}
	for i := range r.Origins {
		move(&r.Origins[i].Index)
	}
	for i := range r.Refusals {
		move(&r.Refusals[i].Index)
	}
	for i := range r.Gaps {
		move(&r.Gaps[i].Index)
	}
}
