package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// A document is an object as written, and what the harness must know to store it.
type document struct {
	key  kube.Key // zero for a scheduler configuration
	raw  json.RawMessage
	meta metav1.ObjectMeta
	// status is nil if the object has none.
	status json.RawMessage
}

func parseDocument(raw json.RawMessage) (document, error) {
	var head struct {
		Kind     string
		Metadata metav1.ObjectMeta
		Status   json.RawMessage
	}
	if err := json.Unmarshal(raw, &head); err != nil {
		return document{}, err
	}
	doc := document{raw: raw, meta: head.Metadata}
	if string(head.Status) != "{}" {
		doc.status = head.Status
	}
	if kind := kube.KindNamed(head.Kind); kind != nil {
		doc.key = kind.Key(head.Metadata.Namespace, head.Metadata.Name)
	} else if head.Kind != configKind {
		return document{}, fmt.Errorf("the harness does not know the kind %q", head.Kind)
	}
	return doc, nil
}

func (d document) is(among ...*kube.Kind) bool {
	return slices.Contains(among, kube.KindNamed(d.key.Kind))
}

// standing objects outlive their case. Admission reads them through caches that
// lag, so replacing them would make its answers depend on timing.
func (d document) standing() bool {
	return d.is(kube.Namespace, kube.PriorityClass, kube.RuntimeClass, kube.LimitRange)
}

// create stores doc with its status, and starts to delete it if it is written as terminating.
func (cp *ControlPlane) create(ctx context.Context, doc document) error {
	if doc.standing() {
		return cp.createStanding(ctx, doc)
	}
	if err := cp.api.do(ctx, http.MethodPost, collectionPath(doc.key), doc.raw, nil); err != nil {
		return err
	}
	if doc.status != nil && doc.is(kube.Pod, kube.PodDisruptionBudget, kube.PersistentVolume, kube.PersistentVolumeClaim, kube.ResourceClaim) {
		if err := cp.api.do(ctx, http.MethodPatch, objectPath(doc.key)+"/status", object{"status": doc.status}, nil); err != nil {
			return err
		}
	}
	if doc.meta.DeletionTimestamp != nil {
		return cp.api.do(ctx, http.MethodDelete, objectPath(doc.key), object{"gracePeriodSeconds": 3600}, nil)
	}
	return nil
}

func (cp *ControlPlane) createStanding(ctx context.Context, doc document) error {
	before, exists := cp.standing[doc.key]
	if before == string(doc.raw) {
		return nil
	}
	if exists && !doc.is(kube.Namespace) {
		return fmt.Errorf("%s differs from its namesake in an earlier case", doc.key)
	}
	err := cp.api.do(ctx, http.MethodPost, collectionPath(doc.key), doc.raw, nil)
	if doc.is(kube.Namespace) && apierrors.IsAlreadyExists(err) {
		labels := map[string]string{}
		maps.Copy(labels, doc.meta.Labels)
		err = cp.api.do(ctx, http.MethodPatch, objectPath(doc.key), jsonPatch{{"op": "add", "path": "/metadata/labels", "value": labels}}, nil)
	}
	if err != nil {
		return err
	}
	cp.standing[doc.key] = string(doc.raw)
	if doc.is(kube.PriorityClass) {
		return cp.awaitPriorityClass(ctx, doc.key.Name)
	}
	return nil
}

// awaitPriorityClass returns once admission knows the class.
func (cp *ControlPlane) awaitPriorityClass(ctx context.Context, name string) error {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "class-check"},
		Spec:       corev1.PodSpec{PriorityClassName: name, Containers: []corev1.Container{{Name: "main", Image: "app"}}},
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		_, err := cp.admit(ctx, metav1.NamespaceDefault, pod)
		if !apierrors.IsForbidden(err) || time.Now().After(deadline) {
			return err
		}
	}
}

// admit returns pod as the API server would store it, without storing it.
func (cp *ControlPlane) admit(ctx context.Context, namespace string, pod any) (*corev1.Pod, error) {
	admitted := new(corev1.Pod)
	err := cp.api.do(ctx, http.MethodPost, collectionPath(kube.Pod.Key(namespace, ""))+"?dryRun=All", pod, admitted)
	admitted.ManagedFields = nil
	return admitted, err
}

// clear deletes all objects of the kinds in docs, standing ones apart.
func (cp *ControlPlane) clear(ctx context.Context, docs []document) error {
	collections := map[string]bool{}
	for _, doc := range docs {
		if len(doc.meta.Finalizers) > 0 {
			err := cp.api.do(ctx, http.MethodPatch, objectPath(doc.key), object{"metadata": object{"finalizers": nil}}, nil)
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		if !doc.standing() {
			collections[collectionPath(doc.key)] = true
		}
	}
	// No garbage collector runs, so nothing may wait for one.
	options := object{"gracePeriodSeconds": 0, "propagationPolicy": metav1.DeletePropagationBackground}
	for path := range collections {
		if err := cp.api.do(ctx, http.MethodDelete, path, options, nil); err != nil {
			return err
		}
	}
	return nil
}
