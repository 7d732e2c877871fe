package admit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// autoscale brings each workload's replicas within its autoscaler's bounds. Where both were exported, that has happened.
func (b *batch) autoscale(objects []runtime.Object) {
	for _, a := range custom.Autoscalers(objects) {
		if a.Fault != nil {
			b.errors = append(b.errors, problemIn(a.Object, a.Fault.Field, a.Fault.ErrorBody()))
			continue
		}
		e := b.find(a.Target)
		if e == nil || e.refused || kube.Replicas(e.obj) == nil || e.Exported && !a.Written() {
			continue
		}
		e.scaler = &a
		was := ptr.Deref(*kube.Replicas(e.obj), 1)
		now := a.Replicas(was)
		switch {
		case now == was:
			continue
		case e.Exported: // the autoscaler writes it
			e.previous, e.obj, e.Exported = e.obj, defaulted(e.obj), false
		case !e.autoscaled && now < was:
			b.warn(e, "spec.replicas", fmt.Sprintf("%s brings these %d down to %d", a.Key(), was, now))
		}
		*kube.Replicas(e.obj) = &now
	}
}

// scaled returns what the workload's autoscaler, if any, makes of so many replicas.
func (e *entry) scaled(replicas int32) int32 {
	if e.scaler == nil {
		return replicas
	}
	return e.scaler.Replicas(replicas)
}

func problemIn(o custom.Object, path, message string) Problem {
	return Problem{Index: o.Index, Object: o.Key().String(), Field: path, Message: message}
}
