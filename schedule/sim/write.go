package sim

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// Create admits and stores a new object, and returns it as the API server would:
// before any controller has seen it. A refusal is an [apierrors.StatusError].
func (s *Simulator) Create(obj runtime.Object) (runtime.Object, error) {
	return s.write(obj, s.create)
}

// Update replaces a stored object, and refuses the changes that the API server does.
// Status is ignored, except a node's capacity and allocatable. A resourceVersion,
// if given, must be the current one; an update that changes nothing keeps it.
func (s *Simulator) Update(obj runtime.Object) (runtime.Object, error) {
	return s.write(obj, s.update)
}

// Apply creates each object, or updates its namesake, in one [Simulator.Batch].
// A pod that is applied again keeps its node. An object of your own kind goes to [Simulator.Cluster] alone, for your rules to read.
func (s *Simulator) Apply(objects ...runtime.Object) error {
	return s.Batch(func() error {
		for _, obj := range objects {
			items, err := kube.Unwrap(nil, obj)
			for i := 0; i < len(items) && err == nil; i++ {
				err = s.applyGiven(items[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Simulator) applyGiven(obj runtime.Object) error {
	if kube.IsOwn(obj) {
		s.work.happened, s.work.farReaching = s.work.happened|schedule.ObjectChanged, true
		return s.cluster.Add(obj.DeepCopyObject())
	}
	own, err := copyOf(obj)
	if err == nil {
		s.noteWritten(own)
		_, err = s.apply(own)
	}
	return err
}

func (s *Simulator) write(obj runtime.Object, verb func(kube.Object) (kube.Object, error)) (runtime.Object, error) {
	own, err := copyOf(obj)
	if err != nil {
		return nil, err
	}
	if err := s.Batch(func() error {
		s.noteWritten(own)
		own, err = verb(own)
		return err
	}); err != nil {
		return nil, err
	}
	return own, nil
}

// copyOf returns a copy of a caller's object, with its kind and namespace filled in.
func copyOf(obj runtime.Object) (kube.Object, error) {
	key := kube.KeyOf(obj)
	if key.Kind == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the simulator cannot store a nil object or a %T", obj))
	}
	own := obj.DeepCopyObject().(kube.Object)
	own.GetObjectKind().SetGroupVersionKind(kube.KindOf(obj).GVK())
	own.SetNamespace(key.Namespace)
	return own, nil
}

func (s *Simulator) apply(obj kube.Object) (kube.Object, error) {
	old := s.find(kube.KeyOf(obj))
	if old == nil {
		return s.create(obj)
	}
	obj.SetResourceVersion("")
	obj.SetUID("")
	if pod, ok := obj.(*corev1.Pod); ok {
		// What admission and the scheduler added the first time is not in a manifest.
		if admitted, err := s.admitter.Pod(pod); err == nil {
			pod = admitted
		}
		pod.Spec.NodeName = cmp.Or(pod.Spec.NodeName, old.(*corev1.Pod).Spec.NodeName)
		obj = pod
	}
	return s.update(obj)
}

// create is the API server's POST. It may change obj.
func (s *Simulator) create(obj kube.Object) (kube.Object, error) {
	return s.insert(obj, s.admitter.Create, nil)
}

// An admission returns an object as it is to be stored, or refuses it.
type admission func(runtime.Object) (runtime.Object, error)

func alreadyAdmitted(obj runtime.Object) (runtime.Object, error) { return obj, nil }

func (s *Simulator) newUID(name string) types.UID {
	return kube.UID(name + " " + strconv.FormatUint(s.serial, 10))
}

// insert admits and stores a new object. by is the controller that makes it, or nil.
func (s *Simulator) insert(obj kube.Object, admit admission, by *task) (kube.Object, error) {
	obj, err := s.admitNew(obj, admit)
	if err != nil {
		return nil, err
	}
	pod, isPod := obj.(*corev1.Pod)
	if !isPod || pod.Spec.NodeName == "" {
		s.put(obj)
		return obj, nil
	}
	reason, message := s.rejection(pod) // while the node's count leaves the pod out
	s.put(pod)
	if reason == "" {
		s.deliverPod(edit(pod))
		s.enqueue(on(reconcile, pod)) // for its ephemeral claims
		if by != nil {
			s.rejected.drop(s.own, by.refusalKey())
		}
		return pod, nil
	}
	s.failPod(pod, reason, "Pod was rejected: "+message)
	s.warn(kubelet, pod, reason, "%s", message)
	if by != nil {
		s.rejected.set(s.own, by.refusalKey(), refusal{*by, kube.Rejection(pod, reason, message), pod})
	}
	return pod, nil
}

// admitNew returns obj as it is to be stored, or the API server's refusal.
func (s *Simulator) admitNew(obj kube.Object, admit admission) (kube.Object, error) {
	kind := kube.KindOf(obj)
	for obj.GetName() == "" && obj.GetGenerateName() != "" {
		s.names++
		if name := kube.GeneratedName(obj.GetGenerateName(), obj.GetGenerateName(), s.names); s.find(kind.Key(obj.GetNamespace(), name)) == nil {
			obj.SetName(name)
		}
	}
	if err := s.checkNamespace(obj); err != nil {
		return nil, err
	}
	obj.SetUID(s.newUID(pathOf(obj))) // a Job's selector is made from it
	admitted, err := admit(obj)
	if err != nil {
		return nil, err
	}
	obj = admitted.(kube.Object)
	obj.SetCreationTimestamp(s.stamp())
	obj.SetGeneration(firstGeneration(obj))
	if s.find(kube.KeyOf(obj)) != nil {
		return nil, s.alreadyExists(obj)
	}
	if err := s.checkSize(nil, obj); err != nil {
		return nil, err
	}
	s.prepare(nil, obj)
	return obj, s.checkQuotas(nil, obj)
}

func (s *Simulator) alreadyExists(obj kube.Object) error {
	err := apierrors.NewAlreadyExists(kube.KindOf(obj).GroupResource(), obj.GetName())
	if s.find(kube.KeyOf(obj)).GetDeletionTimestamp() != nil {
		err.ErrStatus.Message = "object is being deleted: " + err.ErrStatus.Message
	}
	return err
}

// update is the API server's PUT. It may change obj.
func (s *Simulator) update(obj kube.Object) (kube.Object, error) {
	kind := kube.KindOf(obj)
	old, err := s.lookUp(kind.Name, obj.GetNamespace(), obj.GetName())
	if err != nil {
		return nil, err
	}
	if v := obj.GetResourceVersion(); v != "" && v != old.GetResourceVersion() {
		return nil, apierrors.NewConflict(kind.GroupResource(), obj.GetName(),
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	admitted, err := s.admitter.Update(old, obj)
	if err != nil {
		return nil, err
	}
	if node, ok := admitted.(*corev1.Node); ok {
		mergeNodeStatus(node, old.(*corev1.Node), &obj.(*corev1.Node).Status)
	}
	obj = admitted.(kube.Object)
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	s.prepare(old, obj)
	if equality.Semantic.DeepEqual(old, obj) {
		return old, nil
	}
	if err := s.checkSize(old, obj); err != nil {
		return nil, err
	}
	if err := s.checkQuotas(old, obj); err != nil {
		return nil, err
	}
	if hasGeneration(obj) && isNewGeneration(old, obj) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
	if rs, ok := obj.(*appsv1.ReplicaSet); ok && !kube.SameTemplate(&rs.Spec.Template, &old.(*appsv1.ReplicaSet).Spec.Template) {
		s.revisions.Delete(s.own, kube.Controller(rs))
	}
	s.put(obj)
	if obj.GetDeletionTimestamp() != nil {
		s.enqueue(on(finalize, obj))
	}
	switch o := obj.(type) {
	case *corev1.Node:
		s.reportCordon(old.(*corev1.Node), o)
	case *corev1.Pod:
		s.followImages(old.(*corev1.Pod), o)
	}
	return obj, nil
}

// prepare fills in what the API server, or a controller within moments, adds to a
// written object. old is nil for a new one.
func (s *Simulator) prepare(old, obj kube.Object) {
	switch o := obj.(type) {
	case *corev1.Pod:
		if old == nil {
			s.preparePod(o)
		}
	case *corev1.Node:
		s.prepareNode(as[*corev1.Node](old), o)
	case *corev1.Service:
		s.assignClusterIP(as[*corev1.Service](old), o)
	case *corev1.ResourceQuota:
		s.recount(o)
	case *corev1.PersistentVolumeClaim:
		// One whose class is unknown fits every node, as everywhere in podfit.
		if caveat := volumes.ClassCaveat(o, s.classOf(o)); old == nil && caveat != "" && o.Spec.VolumeName == "" {
			*o = *volumes.Assume(o, caveat)
		}
	case *corev1.PersistentVolume:
		if old == nil && o.Status.Phase == corev1.VolumePending && o.Spec.ClaimRef == nil {
			o.Status.Phase = corev1.VolumeAvailable
		}
	case *appsv1.Deployment:
		if was, ok := old.(*appsv1.Deployment); ok && o.Annotations[revisionAnnotation] == "" && was.Annotations[revisionAnnotation] != "" {
			o.Annotations = with(o.Annotations, revisionAnnotation, was.Annotations[revisionAnnotation])
		}
	case *appsv1.DaemonSet:
		countTemplateGeneration(as[*appsv1.DaemonSet](old), o)
	}
}

// assignClusterIP gives a Service an address, or keeps the one that it had. old may be nil.
func (s *Simulator) assignClusterIP(old, service *corev1.Service) {
	spec := &service.Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	if old != nil {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.Spec.ClusterIP)
	}
	if spec.ClusterIP == "" {
		spec.ClusterIP = fmt.Sprintf("10.96.%d.%d", 1+s.services/254%255, 1+s.services%254)
		s.services++
	}
	if len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}

// checkSize refuses at once what could only end at the limit on pods.
func (s *Simulator) checkSize(old, obj kube.Object) error {
	most := s.opts.Limits.Pods
	if replicas := kube.Replicas(obj); replicas != nil && int(ptr.Deref(*replicas, 1)) > most {
		return kube.ErrorIn(obj, limitf("spec.replicas asks for %d replicas, and the simulator holds at most %d pods", **replicas, most))
	}
	if old == nil && kube.KindOf(obj) == kube.Pod && s.pods >= most {
		return limitf("the simulator holds at most %d pods", most)
	}
	return nil
}
