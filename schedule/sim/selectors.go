package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// selectors finds the objects whose selector matches given labels without trying
// them all: each is filed under one label that it requires, if there is one.
type selectors struct{ tree[selecting] }

type selecting struct {
	key      kube.Key
	selector labels.Selector
}

func anchor(namespace, label, value string) string {
	return namespace + " " + label + "=" + value + " "
}

func selectorKey(obj kube.Object, selector labels.Selector) string {
	requirements, _ := selector.Requirements()
	label, value := "", ""
	for _, r := range requirements {
		// The last label in order tends to be the rarest: pod-template-hash, app.kubernetes.io/name.
		if v, exact := selector.RequiresExactMatch(r.Key()); exact {
			label, value = r.Key(), v
		}
	}
	return anchor(obj.GetNamespace(), label, value) + pathOf(obj)
}

// replace files obj in place of old. Either may be nil.
func (x *selectors) replace(o cow.Owner, old, obj kube.Object) {
	if old != nil {
		x.drop(o, selectorKey(old, kube.Selector(old)))
	}
	if obj != nil {
		selector := kube.Selector(obj)
		x.set(o, selectorKey(obj, selector), selecting{kube.KeyOf(obj), selector})
	}
}

// matching returns, in order, the keys of the objects that select obj.
func (x *selectors) matching(obj kube.Object) []kube.Key {
	if x.m.Len() == 0 {
		return nil
	}
	var keys []kube.Key
	try := func(label, value string) {
		for _, candidate := range x.under(anchor(obj.GetNamespace(), label, value)) {
			if selects(candidate.selector, obj) {
				keys = append(keys, candidate.key)
			}
		}
	}
	try("", "")
	for label, value := range obj.GetLabels() {
		try(label, value)
	}
	slices.SortFunc(keys, kube.Key.Compare)
	return keys
}

func selects(selector labels.Selector, obj kube.Object) bool {
	return selector.Matches(labels.Set(obj.GetLabels()))
}
