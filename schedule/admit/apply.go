package admit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/validate"
)

// A delivery is how a manifest reaches its exported namesake.
type delivery struct {
	anew  bool // the namesake is deleted first
	force bool // or only if the update is refused
	whole bool // as with kubectl replace
}

func deliveryOf(obj kube.Object) delivery {
	notes := obj.GetAnnotations()
	options := strings.Split(strings.ReplaceAll(notes["argocd.argoproj.io/sync-options"], " ", ""), ",")
	replace, force := slices.Contains(options, "Replace=true"), slices.Contains(options, "Force=true")
	return delivery{
		anew:  notes["helm.sh/hook"] != "" || notes["argocd.argoproj.io/hook"] != "" || notes[kube.RecreatedAnnotation] == "true" || replace && force,
		force: force || strings.EqualFold(notes["kustomize.toolkit.fluxcd.io/force"], "enabled"),
		whole: replace,
	}
}

// applyWritten makes of each manifest and its exported namesake what kubectl apply would.
func (b *batch) applyWritten() {
	b.knowClasses()
	deleted := map[kube.Key]*entry{}
	for _, e := range b.entries {
		if e.dropped || e.previous == nil {
			continue
		}
		if kind := kube.KindOf(e.obj); kind == kube.Pod || kind == kube.Node { // these describe what is to be there
			carryOver(e.previous, e.obj)
			continue
		}
		how := deliveryOf(e.obj)
		if _, standsIn := kube.StandsFor(e.obj); standsIn {
			if how.anew = kube.KindOf(e.obj) == kube.Job; !how.anew {
				operate(e.previous, e.obj)
				continue
			}
		}
		if !how.anew {
			next, err := b.updated(e, how)
			if err == nil {
				b.warnOfReset(e, next)
				e.obj = next
				continue
			}
			if _, fault := b.admitter.Create(e.obj); fault != nil {
				continue // it is bad input whatever it replaces, and is reported as that
			}
			if !how.force {
				b.refuseUpdate(e, err)
				continue
			}
		}
		e.previous, e.replaced.retired, deleted[kube.KeyOf(e.obj)] = nil, true, e
	}
	b.deleteDependents(deleted)
}

// updated returns the object that an update leaves, not yet admitted, or the API server's refusal.
func (b *batch) updated(e *entry, how delivery) (kube.Object, error) {
	old, next := defaulted(e.previous), e.obj.DeepCopyObject().(kube.Object)
	if job, ok := old.(*batchv1.Job); ok && job.Spec.Selector == nil {
		generateSelector(job)
	}
	// Without a record a manifest stands as it is written, but for the kinds that the cluster completes.
	completed := slices.Contains([]*kube.Kind{kube.Job, kube.Namespace, kube.PersistentVolumeClaim, kube.PersistentVolume}, kube.KindOf(old))
	whole := how.whole
	if both, recorded := merged(old, next); both != nil && !whole && (recorded || completed) {
		next, whole = both, true
	}
	if replicas := kube.Replicas(next); replicas != nil && whole {
		*replicas = cmp.Or(*replicas, new(int32(1)))
	}
	carryOver(e.previous, next)

	trial := next.DeepCopyObject().(kube.Object)
	trial.SetUID(old.GetUID())
	if job, ok := trial.(*batchv1.Job); ok && job.Spec.Selector == nil {
		generateSelector(job)
	}
	_, err := b.admitter.Update(old, trial)
	if err != nil && len(validate.Create(old, b.admitter.behaviour())) > 0 {
		err = nil // no cluster holds the like, so it is a sketch of one, and what it leaves out is not known
	}
	return next, err
}

// carryOver keeps what no manifest says of the exported object that it replaces.
func carryOver(old, obj kube.Object) {
	obj.SetUID(cmp.Or(obj.GetUID(), old.GetUID()))
	if replicas := kube.Replicas(obj); replicas != nil {
		*replicas = cmp.Or(*replicas, *kube.Replicas(old)) // left to an autoscaler
	}
	switch o := obj.(type) {
	case *corev1.Node:
		if before := old.(*corev1.Node); o.Status.Capacity == nil && o.Status.Allocatable == nil {
			// Without resources it is a patch, not a whole node.
			o.Labels, o.Status = labels.Merge(before.Labels, o.Labels), *before.Status.DeepCopy()
			o.Spec.Unschedulable = o.Spec.Unschedulable || before.Spec.Unschedulable
			if o.Spec.Taints == nil {
				o.Spec.Taints = before.Spec.Taints
			}
		}
	case *corev1.PersistentVolumeClaim:
		o.Status = old.(*corev1.PersistentVolumeClaim).Status
	case *corev1.PersistentVolume:
		o.Status = old.(*corev1.PersistentVolume).Status
	case *resourcev1.ResourceClaim:
		o.Status = old.(*resourcev1.ResourceClaim).Status
	}
}

// warnOfReset tells of a manifest that hands its count to an autoscaler, and so first loses it.
func (b *batch) warnOfReset(e *entry, next kube.Object) {
	if written := kube.Replicas(e.obj); written != nil && *written == nil {
		if was, now := ptr.Deref(*kube.Replicas(e.previous), 1), ptr.Deref(*kube.Replicas(next), 1); was != now {
			b.warn(e, "", fmt.Sprintf("it leaves out spec.replicas, which its last apply set, so applying it goes from %d replicas to %d", was, now))
		}
	}
}

// refuseUpdate puts the exported object back in place of the manifest.
func (b *batch) refuseUpdate(e *entry, err error) {
	path, messages := "", []string{err.Error()}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0 {
		causes := status.ErrStatus.Details.Causes
		path, messages = misplaced.Replace(causes[0].Field), nil
		for _, cause := range causes {
			messages = append(messages, cause.Field+": "+cause.Message)
		}
	}
	e.obj = defaulted(e.obj)
	b.refusals = append(b.refusals, Refusal{Problem: e.problem(path, "cannot be applied: "+strings.Join(messages, "; ")), Subject: e.obj, Update: true})
	slot, _ := b.slot(kube.KeyOf(e.obj))
	b.byHash[slot], e.dropped, e.replaced.dropped = e.replaced, true, false
	b.admitter = b.admitter.With(e.replaced.obj)
}

// deleteDependents leaves out the exported objects that go with the deleted ones, each of which an entry creates anew.
func (b *batch) deleteDependents(deleted map[kube.Key]*entry) {
	if len(deleted) == 0 {
		return
	}
	pods := map[*entry]int{}
	for _, e := range slices.Concat(b.byKind[kube.Pod], b.byKind[kube.ReplicaSet], b.byKind[kube.Job]) {
		owner := kube.Controller(e.obj)
		if by := cmp.Or(deleted[owner], deleted[b.manager(owner)]); by != nil && e.Exported && !e.dropped {
			e.dropped, e.retired = true, true
			if pod, ok := e.obj.(*corev1.Pod); ok && kube.Active(pod) {
				pods[by]++
			}
		}
	}
	for e, n := range pods { // the warnings are sorted later
		b.warn(e, "", fmt.Sprintf("it is deleted and created anew, so %d of its exported pods are left out", n))
	}
}
