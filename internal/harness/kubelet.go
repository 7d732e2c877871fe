package harness

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
)

// ZonalProvisioner names the storage driver that the stand-in plays: each of its volumes stays in one zone.
const ZonalProvisioner = "zonal.example.com"

// A kubelet stands in for those of all nodes. It makes nodes Ready, makes bound pods Running and Ready, and
// finishes deletions. It also provisions zonal volumes, and removes the terminating pods of a node that is
// out of service, which the real pod collector does only every 20 seconds.
type kubelet struct {
	api client

	mu       sync.Mutex
	stopping time.Duration
	nodes    map[string]*corev1.Node
	silent   map[string]bool
	doomed   map[types.UID]*corev1.Pod // terminating, and not yet seen to
	victims  map[types.UID]*corev1.Pod // of preemption
	stirred  time.Time                 // when a pod last changed
	fault    error
}

func startKubelet(ctx context.Context, api client) *kubelet {
	k := &kubelet{api: api, nodes: map[string]*corev1.Node{}, silent: map[string]bool{}, doomed: map[types.UID]*corev1.Pod{}, victims: map[types.UID]*corev1.Pod{}}
	go watch(ctx, api, kube.Node, func(node *corev1.Node, deleted bool) { k.seeNode(ctx, node, deleted) })
	go watch(ctx, api, kube.Pod, func(pod *corev1.Pod, deleted bool) { k.seePod(ctx, pod, deleted) })
	go watch(ctx, api, kube.PersistentVolumeClaim, func(claim *corev1.PersistentVolumeClaim, deleted bool) {
		if !deleted {
			k.provision(ctx, claim)
		}
	})
	return k
}

func (k *kubelet) reset(stopping time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stopping, k.fault = stopping, nil
	clear(k.silent)
}

func (k *kubelet) silence(names ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, name := range names {
		k.silent[name] = true
	}
}

func (k *kubelet) node(name string) *corev1.Node {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.nodes[name]
}

// status returns when a pod last changed, and what has spoilt the story, if anything.
func (k *kubelet) status() (time.Time, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.stirred, k.fault
}

// write sends a request whose object may have gone or changed meanwhile.
func (k *kubelet) write(ctx context.Context, method, path string, body any) {
	err := k.api.do(ctx, method, path, body, nil)
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fault = fmt.Errorf("%w: the stand-in kubelet failed: %w", ErrSpoilt, err)
}

func (k *kubelet) seeNode(ctx context.Context, node *corev1.Node, deleted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if deleted {
		delete(k.nodes, node.Name)
		return
	}
	k.nodes[node.Name] = node
	if k.silent[node.Name] {
		k.finishDeletions(ctx)
	} else if len(node.Status.Conditions) == 0 {
		go k.write(ctx, http.MethodPatch, objectPath(kube.KeyOf(node))+"/status", object{"status": object{"conditions": NodeIsReady()}})
	}
}

// NodeIsReady returns the conditions of a healthy node.
func NodeIsReady() []corev1.NodeCondition {
	now := metav1.Now()
	return []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
	}}
}

func (k *kubelet) seePod(ctx context.Context, pod *corev1.Pod, deleted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stirred = time.Now()
	if condition(pod, corev1.DisruptionTarget).Reason == corev1.PodReasonPreemptionByScheduler {
		k.victims[pod.UID] = pod
	}
	switch {
	case deleted || pod.Spec.NodeName == "":
		delete(k.doomed, pod.UID)
	case pod.DeletionTimestamp != nil:
		if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
			k.doomed[pod.UID] = pod
			k.finishDeletions(ctx)
		}
	case pod.Status.Phase == corev1.PodPending && !k.silent[pod.Spec.NodeName]:
		// The version makes this fail if the pod has changed, which is then seen in its turn.
		patch := object{"metadata": object{"resourceVersion": pod.ResourceVersion}, "status": runningStatus(pod, true)}
		go k.write(ctx, http.MethodPatch, objectPath(kube.KeyOf(pod))+"/status", patch)
	}
}

// Preempted returns the pods that the scheduler has evicted since it was last called.
func (c *Cluster) Preempted() []*corev1.Pod {
	k := c.kubelet
	k.mu.Lock()
	defer k.mu.Unlock()
	defer clear(k.victims)
	return slices.Collect(maps.Values(k.victims))
}

// finishDeletions removes the terminating pods, but for those on a silent node that may yet come back.
func (k *kubelet) finishDeletions(ctx context.Context) {
	for uid, pod := range k.doomed {
		if name := pod.Spec.NodeName; k.silent[name] && !hasTaint(k.nodes[name], outOfService.Key) {
			continue
		}
		delete(k.doomed, uid)
		time.AfterFunc(k.stopping, func() {
			k.write(ctx, http.MethodDelete, objectPath(kube.KeyOf(pod)), object{"gracePeriodSeconds": 0, "preconditions": object{"uid": uid}})
		})
	}
}

// runningStatus is that of a pod whose containers have started, and are either ready or crashing.
func runningStatus(pod *corev1.Pod, ready bool) corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now}
	state, readiness := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}, corev1.ConditionTrue
	if !ready {
		state, readiness = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}, corev1.ConditionFalse
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: readiness, LastTransitionTime: now},
		{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: now},
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: now},
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: ready, Started: &ready, State: state})
	}
	return status
}

// Crash makes a running pod unready for as long as it lives. Its replacement is healthy.
func (c *Cluster) Crash(ctx context.Context, pod *corev1.Pod) error {
	patch := jsonPatch{{"op": "replace", "path": "/status", "value": runningStatus(pod, false)}}
	return c.plane.api.do(ctx, http.MethodPatch, objectPath(kube.KeyOf(pod))+"/status", patch, nil)
}

// provision makes a volume for a claim, in the zone of the node that the scheduler has chosen for it.
func (k *kubelet) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	node := k.node(claim.Annotations["volume.kubernetes.io/selected-node"])
	if node == nil || claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/storage-provisioner"] != ZonalProvisioner {
		return
	}
	name := "pvc-" + string(claim.UID)
	k.write(ctx, http.MethodPost, listPath(kube.PersistentVolume), corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": ZonalProvisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:               &corev1.ObjectReference{Kind: kube.PersistentVolumeClaim.Name, APIVersion: "v1", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: ZonalProvisioner, VolumeHandle: name}},
			NodeAffinity:           OnlyOn(corev1.LabelTopologyZone, node.Labels[corev1.LabelTopologyZone]),
		},
	})
}

// OnlyOn returns the affinity of a volume that only nodes with this label can reach.
func OnlyOn(key, value string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}}
}
