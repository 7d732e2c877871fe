package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/manifest"
)

// writtenHook returns the hook that an object is, if it was written and has pods.
func writtenHook(obj runtime.Object) (custom.Hook, bool) {
	if !isWrittenWorkload(obj) {
		return custom.Hook{}, false
	}
	return custom.HookOf(obj.(kube.Object))
}

// isWrittenWorkload reports whether obj asks for pods. One that has its node describes what is already there.
func isWrittenWorkload(obj runtime.Object) bool {
	if kube.KeyOf(obj) == (kube.Key{}) || kube.Exported(obj.(kube.Object)) {
		return false
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		return pod.Spec.NodeName == ""
	}
	return kube.Spec(obj) != nil
}

// putLateHooksLast makes the pods of the hooks that follow a release arrive after its own.
func (r *Result) putLateHooksLast() {
	var late []manifest.Object
	r.Documents = slices.DeleteFunc(r.Documents, func(document manifest.Object) bool {
		hook, _ := writtenHook(document.Value)
		if hook.IsLate() {
			late = append(late, document)
		}
		return hook.IsLate()
	})
	r.Documents = append(r.Documents, late...)
}

// A release is the state of [Result.runHooks].
type release struct {
	*Result
	admitter admit.Admitter
	objects  []runtime.Object
	// turns has the hooks that end, by position in Documents.
	turns map[int]custom.Hook

	invalid admit.Problems
}

// runHooks tries each hook in its phase, and marks it as ended. One that finds no room before
// the release is refused. One that finds none after it stays, and its pods wait beside the others.
// It returns what admission finds wrong on the way.
func (r *Result) runHooks(ctx context.Context, admitter admit.Admitter) admit.Problems {
	rel := &release{Result: r, admitter: admitter, objects: r.Objects(), turns: map[int]custom.Hook{}}
	var order []int
	for i, obj := range rel.objects {
		if hook, isHook := writtenHook(obj); isHook && hook.Phases == 0 {
			r.Skipped[kube.KindOf(obj).Name+" hook"]++
		} else if isHook && hook.Ends && hook.Phases&custom.With == 0 && obj.(kube.Object).GetAnnotations()[custom.EndedAnnotation] == "" {
			rel.turns[i], order = hook, append(order, i)
		}
	}
	if len(order) == 0 || r.Scheduler == nil {
		return nil
	}
	before, after := custom.Before, custom.After
	if rel.isUpgrade() {
		before, after = custom.PreUpgrade, custom.PostUpgrade
	}
	failures, stays := map[int]string{}, map[int]bool{}
	for _, group := range rel.groups(order, before) {
		maps.Copy(failures, rel.try(ctx, group, false))
	}
	for _, group := range rel.groups(order, after) {
		if len(rel.try(ctx, group, true)) > 0 {
			for _, i := range group {
				stays[i] = failures[i] == ""
			}
		}
	}
	for _, i := range slices.DeleteFunc(order, func(i int) bool { return stays[i] }) {
		obj, marks := r.edit(i), labels.Set{custom.EndedAnnotation: "true"}
		if failures[i] != "" {
			marks[custom.FailedAnnotation] = fmt.Sprintf("cannot run as a %s hook, before the release's new pods: %s", rel.turns[i].Names, failures[i])
		} else {
			r.Skipped[kube.KindOf(obj).Name+" hook"]++
		}
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), marks))
	}
	return rel.invalid
}

// isUpgrade reports whether a workload of the release is running already.
func (rel *release) isUpgrade() bool {
	written := map[kube.Key]bool{}
	for _, obj := range slices.Backward(rel.objects) {
		if _, isHook := writtenHook(obj); isWrittenWorkload(obj) && !isHook {
			written[kube.KeyOf(obj)] = true
		} else if written[kube.KeyOf(obj)] && kube.Exported(obj.(kube.Object)) {
			return true
		}
	}
	return false
}

// groups returns the hooks of some phases, those that run at once together.
func (rel *release) groups(order []int, phases custom.Phases) (groups [][]int) {
	waves := map[int]int{}
	for _, i := range order {
		hook := rel.turns[i]
		if hook.Phases&phases == 0 {
			continue
		}
		if hook.Wave != nil {
			if at, seen := waves[*hook.Wave]; seen {
				groups[at] = append(groups[at], i)
				continue
			}
			waves[*hook.Wave] = len(groups)
		}
		groups = append(groups, []int{i})
	}
	return groups
}

// try schedules a group of hooks beside what runs before the release or after it, and says why those fail that do.
func (rel *release) try(ctx context.Context, group []int, released bool) map[int]string {
	if ctx.Err() != nil {
		return nil
	}
	objects := slices.Clone(rel.objects)
	for i, obj := range objects {
		if _, hasTurn := rel.turns[i]; !slices.Contains(group, i) && (hasTurn || !released && isWrittenWorkload(obj)) {
			objects[i] = nil
		}
	}
	admitted, err := rel.admitter.All(objects...)
	if invalid, ok := errors.AsType[admit.Problems](err); ok {
		rel.invalid = append(rel.invalid, invalid...)
		return nil
	}
	failed := map[int]string{}
	fail := func(index int, message string) {
		if slices.Contains(group, index) {
			failed[index] = cmp.Or(failed[index], message)
		}
	}
	for _, refusal := range admitted.Refusals {
		fail(refusal.Index, refusal.Message)
	}
	cluster, err := clusterOf(admitted)
	if err != nil {
		return failed // loading the rest reports it
	}
	decisions, _ := rel.Scheduler.ScheduleAllContext(ctx, cluster) // likewise
	waiting := map[kube.Key]string{}
	for _, d := range decisions {
		if d.Outcome == schedule.Pending {
			waiting[kube.KeyOf(d.Pod)] = d.Message
		}
	}
	for i, obj := range admitted.Objects {
		if message, waits := waiting[kube.KeyOf(obj)]; waits {
			fail(admitted.Origins[i].Index, message)
		}
	}
	return failed
}
