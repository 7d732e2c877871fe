// Package admit does to an object what the API server does before the scheduler
// sees it: defaults, admission and validation. Package schedule takes objects as a
// cluster hands them out, so anything that a person wrote passes through here first.
//
// [All] prepares a whole input, such as a rendered chart on top of a cluster dump,
// and expands workloads into their pods. An [Admitter] takes one object at a time.
// Neither changes the objects that it is given.
package admit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/defaults"
	"github.com/podfit/podfit/schedule/internal/validate"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// An Admitter admits objects one at a time, in view of a cluster's PriorityClasses,
// RuntimeClasses, StorageClasses, LimitRanges and Namespaces. It is an immutable value, safe to
// copy and to share. The zero Admitter knows only the two system PriorityClasses.
//
// Its errors are [*apierrors.StatusError] values with the API server's text, whose
// causes name the fields at fault. It keeps no store, so it assigns no name, UID or
// timestamp, and checks neither quotas, as [All] does, nor that a namespace exists.
type Admitter struct {
	// Version is the Kubernetes version to follow. Zero means the default.
	Version schedule.Version
	// Platform says whose admission plugins run besides the default ones: "upstream", "eks", "gke", "aks" or "openshift".
	// Empty means upstream, except to [Admitter.All], which then goes by the nodes.
	Platform string

	// Each is sorted by namespace and name, and never changed in place.
	priorityClasses []*schedulingv1.PriorityClass
	runtimeClasses  []*nodev1.RuntimeClass
	storageClasses  []*storagev1.StorageClass
	limitRanges     []*corev1.LimitRange
	namespaces      []*corev1.Namespace // only those that bear on admission
	// precedents are by workload. Only [All] fills them in.
	precedents map[kube.Key]*precedent
}

// With returns an Admitter that also knows these objects, in place of their
// namesakes. Kinds that do not bear on admission are ignored.
func (a Admitter) With(objects ...runtime.Object) Admitter { return a.change(objects, true) }

// Without returns an Admitter that does not know these objects' namesakes.
func (a Admitter) Without(objects ...runtime.Object) Admitter { return a.change(objects, false) }

func (a Admitter) change(objects []runtime.Object, add bool) Admitter {
	a.priorityClasses = changed(a.priorityClasses, objects, add)
	a.runtimeClasses = changed(a.runtimeClasses, objects, add)
	a.storageClasses = changed(a.storageClasses, objects, add)
	a.limitRanges = changed(a.limitRanges, objects, add)
	if all := changed(a.namespaces, objects, add); !slices.Equal(all, a.namespaces) {
		a.namespaces = slices.DeleteFunc(all, func(ns *corev1.Namespace) bool { return !bearsOnAdmission(ns) })
	}
	return a
}

// changed returns list with the objects of its type added or removed.
func changed[T kube.Object](list []T, objects []runtime.Object, add bool) []T {
	var byKey map[kube.Key]T
	for _, obj := range objects {
		t, ok := obj.(T)
		if !ok || kube.KeyOf(t) == (kube.Key{}) {
			continue
		}
		if byKey == nil {
			byKey = make(map[kube.Key]T, len(list)+1)
			for _, known := range list {
				byKey[kube.KeyOf(known)] = known
			}
		}
		if add {
			byKey[kube.KeyOf(t)] = defaulted(t)
		} else {
			delete(byKey, kube.KeyOf(t))
		}
	}
	if byKey == nil {
		return list
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b T) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
	})
}

// named finds a cluster-wide object in a sorted list, or returns nil.
func named[T kube.Object](list []T, name string) (found T) {
	if i, ok := slices.BinarySearchFunc(list, name, func(t T, name string) int { return strings.Compare(t.GetName(), name) }); ok {
		return list[i]
	}
	return found
}

// Pod returns pod as the API server would store it. It is [Admitter.Create] for pods.
func (a Admitter) Pod(pod *corev1.Pod) (*corev1.Pod, error) {
	obj, err := a.Create(pod)
	admitted, _ := obj.(*corev1.Pod)
	return admitted, err
}

// Create returns a copy of obj as the API server would store it, or the reason
// why it would refuse it. As there, only a node keeps the status that it brings.
func (a Admitter) Create(obj runtime.Object) (runtime.Object, error) {
	if err := a.known(obj); err != nil {
		return nil, err
	}
	admitted := obj.DeepCopyObject().(kube.Object)
	admitted.SetDeletionTimestamp(nil)
	admitted.SetDeletionGracePeriodSeconds(nil)
	if status := statusOf(admitted); status.IsValid() && kube.KindOf(obj) != kube.Node {
		status.SetZero()
	}
	if err := a.create(admitted); err != nil {
		return nil, err
	}
	return admitted, nil
}

// create admits obj in place, and completes its status without replacing it.
func (a Admitter) create(obj kube.Object) error {
	if job, ok := obj.(*batchv1.Job); ok {
		generateSelector(job)
	}
	if pod, ok := obj.(*corev1.Pod); ok && !a.behaviour().PodLevelDefaultsAfterAdmission {
		defaults.PodLevel(&pod.Spec, true) // sums the containers' quantities before they are rounded
	}
	applyDefaults(obj)
	if spec := kube.Spec(obj); spec != nil {
		dropDisabled(spec, nil, a.behaviour())
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		return a.createPod(o)
	case *corev1.PersistentVolumeClaim:
		a.setDefaultClass(o)
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.ClaimPending)
	case *corev1.PersistentVolume:
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.VolumePending)
	case *corev1.Namespace:
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.NamespaceActive)
		if !slices.Contains(o.Spec.Finalizers, corev1.FinalizerKubernetes) {
			o.Spec.Finalizers = append(o.Spec.Finalizers, corev1.FinalizerKubernetes)
		}
	}
	dropDeviceFeatures(obj, a.behaviour().Devices)
	if errs := append(validate.Create(obj, a.behaviour()), a.checkAdminAccess(obj)...); len(errs) > 0 {
		return invalid(obj, errs)
	}
	return a.checkAgainstOthers(obj)
}

// Update returns a copy of obj as the API server would store it in place of old, or
// the reason why it would refuse the change. The result has the status of old, and its
// UID and timestamps.
func (a Admitter) Update(old, obj runtime.Object) (runtime.Object, error) {
	if err := cmp.Or(a.known(old), a.known(obj)); err != nil {
		return nil, err
	}
	if kube.KindOf(old) != kube.KindOf(obj) {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("a %s cannot replace a %s", kube.KindOf(obj).Name, kube.KindOf(old).Name))
	}
	before, now := defaulted(old.(kube.Object)), defaulted(obj.(kube.Object))
	now.SetUID(cmp.Or(now.GetUID(), before.GetUID()))
	now.SetCreationTimestamp(before.GetCreationTimestamp())
	now.SetDeletionTimestamp(before.GetDeletionTimestamp())
	now.SetDeletionGracePeriodSeconds(before.GetDeletionGracePeriodSeconds())
	if status := statusOf(now); status.IsValid() {
		status.Set(statusOf(before))
	}
	if spec := kube.Spec(now); spec != nil {
		dropDisabled(spec, kube.Spec(before), a.behaviour())
	}
	switch o := now.(type) {
	case *corev1.Pod:
		if err := a.updatePod(before.(*corev1.Pod), o); err != nil {
			return nil, err
		}
	case *corev1.Namespace:
		o.Spec.Finalizers = before.(*corev1.Namespace).Spec.Finalizers
	}
	if gates := a.behaviour().Devices; kube.KindOf(now).OfDevices() && dropDeviceFeatures(defaulted(before), gates) == nil {
		dropDeviceFeatures(now, gates)
	}
	if errs := validate.Update(before, now, a.behaviour()); len(errs) > 0 {
		return nil, invalid(now, errs)
	}
	if err := cmp.Or(a.checkAgainstOthers(now), a.checkResize(before, now)); err != nil {
		return nil, err
	}
	return now, nil
}

func (a Admitter) behaviour() kube.Behaviour {
	v := a.Version.Nearest()
	return kube.BehaviourOf(v.Minor(), v.Patch())
}

func (a Admitter) known(obj runtime.Object) error {
	if _, err := kube.PlatformNamed(a.Platform); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if kube.KeyOf(obj) == (kube.Key{}) {
		return apierrors.NewBadRequest(fmt.Sprintf("cannot admit %T: it is nil or not a kind that bears on placement", obj))
	}
	return nil
}

// statusOf returns the Status field of obj, or the zero Value if its kind has none.
func statusOf(obj kube.Object) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName("Status")
}

func defaulted[T kube.Object](obj T) T {
	obj = obj.DeepCopyObject().(T)
	applyDefaults(obj)
	return obj
}

func applyDefaults(obj kube.Object) {
	obj.GetObjectKind().SetGroupVersionKind(kube.KindOf(obj).GVK())
	obj.SetNamespace(kube.KeyOf(obj).Namespace)
	defaults.Apply(obj)
}

// ensureUID gives an object that others must refer to a UID that depends only on its name.
func ensureUID(obj kube.Object) {
	if obj.GetUID() == "" {
		obj.SetUID(kube.UID(kube.KeyOf(obj).String()))
	}
}

// generateSelector ties a Job to its pods. It is the one use that admission has for a UID.
func generateSelector(job *batchv1.Job) {
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	ensureUID(job)
	for key, value := range workload.JobLabels(job) {
		if _, set := job.Spec.Template.Labels[key]; !set {
			metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, key, value)
		}
	}
	job.Spec.Selector = cmp.Or(job.Spec.Selector, &metav1.LabelSelector{})
	if _, set := job.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		job.Spec.Selector.MatchLabels = labels.Merge(job.Spec.Selector.MatchLabels, labels.Set{batchv1.ControllerUidLabel: string(job.UID)})
	}
}

// setDefaultClass gives a claim that names no StorageClass the default one: of several, the newest.
func (a Admitter) setDefaultClass(claim *corev1.PersistentVolumeClaim) {
	if volumes.NamesClass(claim) {
		return
	}
	var chosen *storagev1.StorageClass
	for _, class := range a.storageClasses {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (chosen == nil || class.CreationTimestamp.After(chosen.CreationTimestamp.Time)) {
			chosen = class
		}
	}
	if chosen != nil {
		claim.Spec.StorageClassName = new(chosen.Name)
	}
}

// checkAgainstOthers runs the validating admission of kinds other than pods.
func (a Admitter) checkAgainstOthers(obj kube.Object) error {
	switch o := obj.(type) {
	case *corev1.PersistentVolumeClaim:
		return a.checkClaimLimits(o)
	case *schedulingv1.PriorityClass:
		if other := priority.Classes(a.priorityClasses).Default(); o.GlobalDefault && other != nil && other.Name != o.Name {
			return forbidden(o, "globalDefault", fmt.Sprintf("PriorityClass %s is already marked as default. Only one default can exist", other.Name))
		}
	}
	return nil
}

// checkResize refuses to grow a claim whose class does not allow that. An unknown class is taken to.
func (a Admitter) checkResize(old, obj kube.Object) error {
	claim, ok := obj.(*corev1.PersistentVolumeClaim)
	if !ok || claim.Spec.Resources.Requests.Storage().Cmp(*old.(*corev1.PersistentVolumeClaim).Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	name := volumes.ClaimClass(claim)
	if class := named(a.storageClasses, name); name == "" || class != nil && !ptr.Deref(class.AllowVolumeExpansion, false) {
		return forbidden(claim, "spec.resources.requests.storage",
			"only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
	}
	return nil
}

func invalid(obj kube.Object, errs field.ErrorList) error {
	return apierrors.NewInvalid(kube.KindOf(obj).GVK().GroupKind(), obj.GetName(), errs)
}

// forbidden is an admission plugin's refusal. The API server names no field in one; here its cause does.
func forbidden(obj kube.Object, path, reason string) error {
	err := apierrors.NewForbidden(kube.KindOf(obj).GroupResource(), cmp.Or(obj.GetName(), obj.GetGenerateName()), errors.New(reason))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeForbidden, Field: path, Message: reason}}
	return err
}
