package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// selectors finds the objects whose selector matches given labels, without trying them all.
type selectors struct {
	filed index.Selectors[kube.Key]
	of    cow.Map[kube.Key, affinity.Selector]
}

// replace files obj, which is nil if it is gone, in place of its namesake.
func (x *selectors) replace(o cow.Owner, key kube.Key, obj kube.Object) {
	if old, ok := x.of.Get(key); ok {
		x.filed.Put(o, key, []string{key.Namespace}, old, false)
		x.of.Delete(o, key)
	}
	if selector, err := affinity.CompileSelector(kube.LabelSelector(obj)); err == nil && obj != nil {
		x.filed.Put(o, key, []string{key.Namespace}, selector, true)
		x.of.Set(o, key, selector)
	}
}

// matching returns, in order, the keys of the objects that select obj.
func (x *selectors) matching(obj kube.Object) []kube.Key {
	keys := x.filed.Candidates(nil, obj.GetNamespace(), obj.GetLabels())
	slices.SortFunc(keys, kube.Key.Compare)
	return slices.DeleteFunc(keys, func(key kube.Key) bool { return !x.of.At(key).Match(obj.GetLabels()) })
}

func selects(selector labels.Selector, obj kube.Object) bool {
	return selector.Matches(labels.Set(obj.GetLabels()))
}
