package admit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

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

// openQuotas gives each quota the usage of what is already there. The dump's quota has counted its cluster, of which the
// input may show only a part, so its figures are just corrected. What it has not counted is counted from the input.
func (b *batch) openQuotas() {
	b.quotas, b.dumpedQuotas = map[string][]*corev1.ResourceQuota{}, map[string][]*corev1.ResourceQuota{}
	for _, e := range b.byKind[kube.ResourceQuota] {
		if q := e.obj.(*corev1.ResourceQuota); e.Exported {
			b.dumpedQuotas[q.Namespace] = append(b.dumpedQuotas[q.Namespace], q)
		}
	}
	type account struct{ whole, counted, fresh *corev1.ResourceQuota }
	accounts := map[string][]account{}
	for e, q := range each[*corev1.ResourceQuota](b) {
		counted, fresh := split(q, usageOf(e, q))
		q = edit(e, q)
		b.quotas[q.Namespace] = append(b.quotas[q.Namespace], q)
		accounts[q.Namespace] = append(accounts[q.Namespace], account{q, counted, fresh})
	}
	if len(b.quotas) == 0 {
		return
	}
	rules := b.admitter.behaviour().Accounting
	var updates []*entry
	for _, e := range b.entries {
		own := accounts[e.obj.GetNamespace()]
		if len(own) == 0 {
			continue
		}
		there, kind := e.obj, kube.KindOf(e.obj)
		if e.previous != nil && !e.dropped && !e.refused && (kind == kube.PersistentVolumeClaim || kind == kube.Service) {
			there, updates = e.previous, append(updates, e)
		}
		for _, a := range own {
			switch {
			case e.retired:
				quota.Add(a.counted, quota.Change(a.counted, e.obj, nil, rules))
				continue
			case e.dropped || e.refused || e.isNew():
				continue
			case e.written():
				quota.Add(a.counted, quota.Change(a.counted, e.previous, there, rules))
			}
			if len(a.fresh.Spec.Hard) > 0 {
				quota.Add(a.fresh, quota.Change(a.fresh, nil, there, rules))
			}
		}
	}
	for namespace, own := range accounts {
		for _, a := range own {
			a.whole.Status = corev1.ResourceQuotaStatus{Hard: a.whole.Spec.Hard, Used: a.counted.Status.Used}
			maps.Copy(a.whole.Status.Used, a.fresh.Status.Used)
		}
		slices.SortFunc(b.quotas[namespace], func(p, q *corev1.ResourceQuota) int { return strings.Compare(p.Name, q.Name) })
	}
	for _, e := range updates {
		if err := b.chargeChange(e.previous, e.obj); err != nil {
			b.refuseUpdate(e, err)
		}
	}
}

// usageOf returns what the dump says that a quota has used, unless that was counted for other scopes.
func usageOf(e *entry, q *corev1.ResourceQuota) corev1.ResourceList {
	counted, _ := e.exported().(*corev1.ResourceQuota)
	if counted == nil {
		return nil
	}
	if e.replaced != nil && !equality.Semantic.DeepEqual(e.replaced.obj.(*corev1.ResourceQuota).Spec.ScopeSelector, q.Spec.ScopeSelector) {
		return nil
	}
	return counted.Status.Used
}

// split divides a quota into one for the resources whose usage is given, and an unused one for the others.
func split(q *corev1.ResourceQuota, used corev1.ResourceList) (counted, fresh *corev1.ResourceQuota) {
	counted, fresh = new(*q), new(*q)
	counted.Spec.Hard, fresh.Spec.Hard, counted.Status.Used = corev1.ResourceList{}, corev1.ResourceList{}, corev1.ResourceList{}
	for name, hard := range q.Spec.Hard {
		if amount, ok := used[name]; ok {
			counted.Spec.Hard[name], counted.Status.Used[name] = hard, amount
		} else {
			fresh.Spec.Hard[name] = hard
		}
	}
	fresh.Status = quota.Unused(fresh)
	return counted, fresh
}

// charge takes a new object's share from the quotas over it, or returns their refusal.
func (b *batch) charge(obj kube.Object) error { return b.chargeChange(nil, obj) }

func (b *batch) chargeChange(old, obj kube.Object) error {
	quotas := b.quotas[obj.GetNamespace()]
	if len(quotas) == 0 {
		return nil
	}
	rules := b.admitter.behaviour().Accounting
	if err := quota.Check(quotas, old, obj, rules); err != nil {
		return err
	}
	for _, q := range quotas {
		quota.Add(q, quota.Change(q, old, obj, rules))
	}
	return nil
}
