package admit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/quota"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// isNew reports whether an object is yet to be created. One that has its node or its
// volume, or that replaces an exported one, describes what is already there.
func (e *entry) isNew() bool {
	switch o := e.obj.(type) {
	case *corev1.Pod:
		if o.Spec.NodeName != "" || kube.Finished(o) {
			return false
		}
	case *corev1.PersistentVolumeClaim:
		if o.Annotations[volumes.BindCompleted] != "" {
			return false
		}
	}
	return e.written() && e.previous == nil
}

// openQuotas gives each quota the usage of what is already there. An exported quota
// has counted its cluster, of which the input may show only a part, so it is just corrected.
func (b *batch) openQuotas() {
	b.quotas = map[string][]*corev1.ResourceQuota{}
	counted := map[*corev1.ResourceQuota]bool{}
	for e, q := range each[*corev1.ResourceQuota](b) {
		q = edit(e, q)
		if counted[q] = e.Exported; !e.Exported {
			q.Status = quota.Unused(q)
		}
		b.quotas[q.Namespace] = append(b.quotas[q.Namespace], q)
	}
	if len(b.quotas) == 0 {
		return
	}
	for _, quotas := range b.quotas {
		slices.SortFunc(quotas, func(p, q *corev1.ResourceQuota) int { return strings.Compare(p.Name, q.Name) })
	}
	rules := b.admitter.behaviour().Accounting
	for _, e := range b.entries {
		for _, q := range b.quotas[e.obj.GetNamespace()] {
			switch {
			case counted[q] && e.retired:
				quota.Add(q, quota.Change(q, e.obj, nil, rules))
			case e.dropped || e.refused || e.isNew():
			case !counted[q]:
				quota.Add(q, quota.Change(q, nil, e.obj, rules))
			case e.written():
				quota.Add(q, quota.Change(q, e.previous, e.obj, rules))
			}
		}
	}
}

// charge takes a new object's share from the quotas over it, or returns their refusal.
func (b *batch) charge(obj kube.Object) error {
	quotas := b.quotas[obj.GetNamespace()]
	if len(quotas) == 0 {
		return nil
	}
	rules := b.admitter.behaviour().Accounting
	if err := quota.Check(quotas, nil, obj, rules); err != nil {
		return err
	}
	for _, q := range quotas {
		quota.Add(q, quota.Charge(q, obj, rules))
	}
	return nil
}
