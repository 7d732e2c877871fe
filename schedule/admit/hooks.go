package admit

import (
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// neverRuns reports whether obj is a written hook for a test, a deletion, a rollback or a failure.
func neverRuns(obj kube.Object) bool {
	if kube.Exported(obj) {
		return false
	}
	hook, isHook := custom.HookOf(obj)
	return isHook && hook.Phases == 0
}

// endHooks leaves out the hooks that have had their turn, and refuses those that failed in it.
func (b *batch) endHooks() {
	for _, e := range b.entries {
		if e.dropped || e.Exported || e.obj.GetAnnotations()[custom.EndedAnnotation] == "" {
			continue
		}
		e.dropped, e.ended = true, true
		if failure := e.obj.GetAnnotations()[custom.FailedAnnotation]; failure != "" {
			b.refuse(e, "", failure)
		}
	}
}
