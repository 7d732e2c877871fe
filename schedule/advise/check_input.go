package advise

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
)

// current returns the Advisor whose objects are a's, with what has since been added to its cluster, changed or removed.
func (a *Advisor) current() (*Advisor, error) {
	held := a.cluster.Objects()
	switch {
	case len(held)+len(a.objects) == 0 && a.loaded == nil:
		return nil, errors.New("there is nothing to check: the Advisor has no objects, and its cluster is empty")
	case len(held) == 0:
		return a, nil
	}
	input, err := a.admitted()
	if err != nil {
		return nil, err
	}
	made := make(map[kube.Key]int, len(input.Objects))
	for i, obj := range input.Objects {
		made[kube.AnyKey(obj)] = i
	}
	var changed []runtime.Object
	outdated := map[kube.Key]bool{}
	for _, obj := range held {
		key := kube.AnyKey(obj)
		i, known := made[key]
		if delete(made, key); known && (obj == input.Objects[i] || obj == a.input().byKey[key] || equality.Semantic.DeepEqual(obj, input.Objects[i])) {
			continue
		}
		// A cluster's objects are as an API server has them, but a written workload must go on asking for its pods.
		if kind := kube.KindOf(obj); kind != nil && (kind.TemplatePath == "" || !known || input.Origins[i].Exported) {
			obj = kube.AsExported(obj.(kube.Object))
		}
		outdated[key], changed = true, append(changed, obj)
	}
	for key, i := range made {
		if pod, isPod := input.Objects[i].(*corev1.Pod); store.Keeps(input.Objects[i]) && !input.Origins[i].Derived && (!isPod || !kube.Finished(pod)) {
			outdated[key] = true
		}
	}
	if len(outdated) == 0 {
		return a, nil
	}
	kept := slices.DeleteFunc(slices.Clone(a.objects), func(obj runtime.Object) bool { return outdated[kube.AnyKey(obj)] })
	b := New(a.scheduler, a.cluster, slices.Concat(changed, kept)...)
	b.loaded, b.call = a.loaded, a.call
	return b, nil
}

// recoverInto makes an error of a panic, as in a user's rule: on a goroutine of a check, no caller could catch it.
func recoverInto(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	callers := make([]uintptr, 16)
	frames := goruntime.CallersFrames(callers[:goruntime.Callers(2, callers)])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	*err = fmt.Errorf("panic in %s, at %s:%d: %v", frame.Function, frame.File, frame.Line, cause)
}
