package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

// restored has the kinds of a dump in the order in which they come back. What is owned comes before its owner,
// which adopts it and so has nothing to make, and rules of admission come last, since older pods may break them.
var restored = []*kube.Kind{
	kube.Namespace, kube.PriorityClass, kube.StorageClass, kube.Node, kube.PersistentVolume, kube.PersistentVolumeClaim,
	kube.Pod, kube.ControllerRevision, kube.ReplicaSet, kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.Job,
	kube.PodDisruptionBudget, kube.LimitRange, kube.ResourceQuota,
}

// Restore fills an empty cluster from the dump of a settled one, with every pod under its name and on its node.
func (c *Cluster) Restore(ctx context.Context, dump []json.RawMessage) error {
	var docs []document
	for _, raw := range dump {
		doc, err := parseDocument(raw)
		if err != nil {
			return err
		}
		if doc.is(restored...) {
			docs = append(docs, doc)
		}
	}
	rank := func(doc document) int { return slices.Index(restored, kube.KindNamed(doc.key.Kind)) }
	slices.SortStableFunc(docs, func(a, b document) int {
		return cmp.Or(rank(a)-rank(b), a.meta.CreationTimestamp.Compare(b.meta.CreationTimestamp.Time))
	})
	bound := sync.OnceValue(func() error { return c.awaitBindings(ctx) })
	var crashing []*corev1.Pod
	for _, doc := range docs {
		if doc.is(kube.Pod) {
			if err := bound(); err != nil {
				return err
			}
		}
		if err := c.restore(ctx, doc); err != nil {
			return fmt.Errorf("restoring %s: %w", doc.key, err)
		}
		if pod := new(corev1.Pod); doc.is(kube.Pod) && json.Unmarshal(doc.raw, pod) == nil && pod.Status.Phase == corev1.PodRunning && !IsReady(pod) {
			crashing = append(crashing, pod)
		}
	}
	s, err := c.Settle(ctx)
	if err != nil {
		return err
	}
	same := func(pod corev1.Pod) bool {
		return slices.ContainsFunc(docs, func(doc document) bool { return doc.key == kube.KeyOf(&pod) })
	}
	if i := slices.IndexFunc(s.Pods, func(pod corev1.Pod) bool { return !same(pod) }); i >= 0 {
		return fmt.Errorf("%w: the restored cluster has another pod, %s", ErrSpoilt, s.Pods[i].Name)
	}
	for _, pod := range crashing {
		err = errors.Join(err, c.Crash(ctx, pod))
	}
	return err
}

// awaitBindings waits for the claims that name their volumes. One that the controller saw before its volume is left until its next round.
func (c *Cluster) awaitBindings(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stall, fmt.Errorf("%w: a restored claim is not bound", ErrSpoilt))
	defer cancel()
	for {
		var claims []corev1.PersistentVolumeClaim
		if err := list(ctx, c.plane.api, kube.PersistentVolumeClaim, &claims); err != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		if !slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName != "" && claim.Status.Phase != corev1.ClaimBound
		}) {
			return nil
		}
		_ = sleep(ctx, pollPeriod) // the next request fails too
	}
}

func (c *Cluster) restore(ctx context.Context, doc document) error {
	var obj object
	if err := json.Unmarshal(doc.raw, &obj); err != nil {
		return err
	}
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "ownerReferences"} {
		delete(child(obj, "metadata"), field)
	}
	switch kube.KindNamed(doc.key.Kind) {
	case kube.PersistentVolume: // it is bound again by name
		if claim, bound := child(obj, "spec")["claimRef"].(object); bound {
			delete(claim, "uid")
			delete(claim, "resourceVersion")
		}
	case kube.PersistentVolumeClaim:
		delete(child(child(obj, "metadata"), "annotations"), "pv.kubernetes.io/bind-completed")
	case kube.Pod: // a Job takes its finalizer off a pod that it does not own yet
		delete(child(obj, "metadata"), "finalizers")
		unmergeLabelKeys(obj["spec"])
	case kube.Job:
		return c.restoreJob(ctx, doc, obj)
	}
	return c.post(ctx, doc, obj)
}

// restoreJob gives a Job its pods again. It selects them by its UID, which is new, so it starts with none and they are relabelled.
func (c *Cluster) restoreJob(ctx context.Context, doc document, obj object) error {
	spec := child(obj, "spec")
	labels := child(child(child(spec, "template"), "metadata"), "labels")
	was, parallelism := labels[batchv1.ControllerUidLabel], spec["parallelism"]
	spec["parallelism"], spec["selector"] = 0, nil
	delete(labels, batchv1.ControllerUidLabel)
	delete(labels, "controller-uid")
	var job batchv1.Job
	var pods []corev1.Pod
	err := errors.Join(c.plane.api.do(ctx, http.MethodPost, collectionPath(doc.key), obj, &job), list(ctx, c.plane.api, kube.Pod, &pods))
	for _, pod := range pods {
		if err == nil && pod.Labels[batchv1.ControllerUidLabel] == was {
			err = c.Patch(ctx, kube.KeyOf(&pod), object{"metadata": object{"labels": job.Spec.Template.Labels}})
		}
	}
	// Its controller takes a second to act on a pod, and must have seen the pods by the time it sees this.
	return errors.Join(err, sleep(ctx, lull), c.Patch(ctx, doc.key, object{"spec": object{"parallelism": parallelism}}))
}

// unmergeLabelKeys takes from the selectors in a pod's spec what the API server has added for matchLabelKeys, and will add again.
func unmergeLabelKeys(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			unmergeLabelKeys(element)
		}
	case object:
		if keys, has := value["matchLabelKeys"].([]any); has {
			selector := child(value, "labelSelector")
			merged, _ := selector["matchExpressions"].([]any)
			selector["matchExpressions"] = slices.DeleteFunc(merged, func(e any) bool { return slices.Contains(keys, e.(object)["key"]) })
		}
		for _, field := range value {
			unmergeLabelKeys(field)
		}
	}
}
