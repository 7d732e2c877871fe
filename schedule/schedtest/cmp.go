package schedtest

import (
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// DecisionOptions makes go-cmp compare decisions by what they say: objects go by their names,
// a reason's cause by its text, victims in any order, and nil equals empty.
func DecisionOptions() cmp.Option {
	return cmp.Options{
		cmpopts.IgnoreUnexported(schedule.Decision{}),
		cmpopts.EquateEmpty(),
		cmpopts.SortSlices(func(a, b *corev1.Pod) bool { return kube.KeyOf(a).Compare(kube.KeyOf(b)) < 0 }),
		cmp.Transformer("Name", func(object kube.Object) string { return kube.KeyOf(object).String() }),
		cmp.Transformer("Words", func(r schedule.Reason) wordedReason {
			return wordedReason{r.Predicate, r.Message, r.Detail(), r.Unresolvable}
		}),
	}
}

type wordedReason struct {
	Predicate, Message, Detail string
	Unresolvable               bool
}

// IgnoreExplanations makes go-cmp leave out what only [schedule.Scheduler.Explain] fills in.
// Use it with [DecisionOptions].
func IgnoreExplanations() cmp.Option {
	return cmpopts.IgnoreFields(schedule.Decision{}, "Nodes", "Candidates")
}
