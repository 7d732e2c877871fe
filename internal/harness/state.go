package harness

import (
	"context"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
)

// A State is what a real cluster holds at one time. It is read with none of podfit's rules.
type State struct {
	Nodes        []corev1.Node                  `json:"nodes,omitempty"`
	Pods         []corev1.Pod                   `json:"pods,omitempty"`
	Deployments  []appsv1.Deployment            `json:"deployments,omitempty"`
	ReplicaSets  []appsv1.ReplicaSet            `json:"replicaSets,omitempty"`
	StatefulSets []appsv1.StatefulSet           `json:"statefulSets,omitempty"`
	DaemonSets   []appsv1.DaemonSet             `json:"daemonSets,omitempty"`
	Jobs         []batchv1.Job                  `json:"jobs,omitempty"`
	Budgets      []policyv1.PodDisruptionBudget `json:"budgets,omitempty"`
	Quotas       []corev1.ResourceQuota         `json:"quotas,omitempty"`
	Volumes      []corev1.PersistentVolume      `json:"volumes,omitempty"`
}

func (c *Cluster) state(ctx context.Context) (*State, error) {
	s, api := new(State), c.plane.api
	return s, inParallel([]func() error{
		func() error { return list(ctx, api, kube.Node, &s.Nodes) },
		func() error { return list(ctx, api, kube.Pod, &s.Pods) },
		func() error { return list(ctx, api, kube.Deployment, &s.Deployments) },
		func() error { return list(ctx, api, kube.ReplicaSet, &s.ReplicaSets) },
		func() error { return list(ctx, api, kube.StatefulSet, &s.StatefulSets) },
		func() error { return list(ctx, api, kube.DaemonSet, &s.DaemonSets) },
		func() error { return list(ctx, api, kube.Job, &s.Jobs) },
		func() error { return list(ctx, api, kube.PodDisruptionBudget, &s.Budgets) },
		func() error { return list(ctx, api, kube.ResourceQuota, &s.Quotas) },
		func() error { return list(ctx, api, kube.PersistentVolume, &s.Volumes) },
	}, func(read func() error) error { return read() })
}

func list[T any](ctx context.Context, api client, kind *kube.Kind, items *[]T) error {
	err := api.do(ctx, http.MethodGet, listPath(kind), nil, &struct{ Items *[]T }{items})
	for i := range *items {
		any(&(*items)[i]).(metav1.Object).SetManagedFields(nil)
	}
	return err
}

// A Workload is a controller or a bare pod, and how it stands.
type Workload struct {
	Key kube.Key
	// Wants is how many pods it should have, and Pods are those that it has, less any that are terminating or finished.
	Wants int
	Pods  []*corev1.Pod
	// Rolled is set if its controller has replaced every pod that its strategy tells it to, and all are available.
	Rolled bool
	// OnDelete is set if its strategy replaces no pod.
	OnDelete bool
	// Template is nil unless it has one that can change.
	Template *corev1.PodTemplateSpec

	// busy is set while its controller has yet to see its spec, or to count a ready pod as available.
	busy            bool
	minReadySeconds int32
	// failures counts the pods that a Job has lost, if it goes on.
	failures int32
	// makers are the objects whose controllers create its pods.
	makers []kube.Key
}

// Workloads returns every controller that no other owns, and every bare pod.
func (s *State) Workloads() (all []*Workload) {
	owners := map[types.UID]*Workload{}
	add := func(obj kube.Object, w Workload) {
		w.Key = kube.KeyOf(obj)
		all, owners[obj.GetUID()] = append(all, &w), &w
	}
	for _, d := range s.Deployments {
		n, is := *d.Spec.Replicas, d.Status
		add(&d, Workload{
			Wants: int(n), Template: &d.Spec.Template, Rolled: is.UpdatedReplicas == n && is.Replicas == n && is.AvailableReplicas == n,
			busy: is.ObservedGeneration < d.Generation || is.AvailableReplicas < is.ReadyReplicas, minReadySeconds: d.Spec.MinReadySeconds,
		})
	}
	for _, set := range s.ReplicaSets {
		if owner := metav1.GetControllerOf(&set); owner != nil && owners[owner.UID] != nil {
			w := owners[owner.UID]
			owners[set.UID], w.makers = w, append(w.makers, kube.KeyOf(&set))
			w.busy = w.busy || set.Status.ObservedGeneration < set.Generation
		}
	}
	for _, set := range s.StatefulSets {
		onDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		n, is, due := *set.Spec.Replicas, set.Status, *set.Spec.Replicas
		if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
			due -= *rolling.Partition
		}
		add(&set, Workload{
			Wants: int(n), Template: &set.Spec.Template, OnDelete: onDelete,
			Rolled: (onDelete || is.UpdatedReplicas >= due) && is.Replicas == n && is.AvailableReplicas == n,
			busy:   is.ObservedGeneration < set.Generation || is.AvailableReplicas < is.ReadyReplicas, minReadySeconds: set.Spec.MinReadySeconds,
			makers: []kube.Key{kube.KeyOf(&set)},
		})
	}
	for _, set := range s.DaemonSets {
		n, is := set.Status.DesiredNumberScheduled, set.Status
		onDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		add(&set, Workload{
			Wants: int(n), Template: &set.Spec.Template, OnDelete: onDelete,
			Rolled: (onDelete || is.UpdatedNumberScheduled == n) && is.NumberAvailable == n,
			busy:   is.ObservedGeneration < set.Generation || is.NumberAvailable < is.NumberReady, minReadySeconds: set.Spec.MinReadySeconds,
			makers: []kube.Key{kube.KeyOf(&set)},
		})
	}
	for _, job := range s.Jobs {
		w := Workload{Wants: int(*job.Spec.Parallelism), Rolled: true, busy: job.Status.StartTime == nil, makers: []kube.Key{kube.KeyOf(&job)}}
		if job.Status.Failed <= *job.Spec.BackoffLimit {
			w.failures = job.Status.Failed
		}
		add(&job, w)
	}
	for i := range s.Pods {
		pod := &s.Pods[i]
		owner := metav1.GetControllerOf(pod)
		switch {
		case pod.DeletionTimestamp != nil, pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
		case owner == nil:
			add(pod, Workload{Wants: 1, Pods: []*corev1.Pod{pod}, Rolled: true})
		case owners[owner.UID] != nil:
			owners[owner.UID].Pods = append(owners[owner.UID].Pods, pod)
		}
	}
	return all
}

// Workload returns the one with this key, or one that wants and has nothing.
func (s *State) Workload(key kube.Key) *Workload {
	for _, w := range s.Workloads() {
		if w.Key == key {
			return w
		}
	}
	return &Workload{Key: key, Rolled: true}
}

// Waiting returns its pods that have no node.
func (w *Workload) Waiting() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

// Placed counts its pods that have a node.
func (w *Workload) Placed() int { return len(w.Pods) - len(w.Waiting()) }

// Whole reports whether it has just the pods that it wants, all up to date and ready.
func (w *Workload) Whole() bool {
	return w.Rolled && !w.busy && len(w.Pods) == w.Wants && !slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool { return !IsReady(pod) })
}

// IsReady reports whether the pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// WhyWaiting returns what the scheduler said of a pod that it could not place.
func WhyWaiting(pod *corev1.Pod) string { return condition(pod, corev1.PodScheduled).Message }

func condition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == name {
			return c
		}
	}
	return corev1.PodCondition{}
}

// Node returns the node with this name, or nil.
func (s *State) Node(name string) *corev1.Node {
	for i := range s.Nodes {
		if s.Nodes[i].Name == name {
			return &s.Nodes[i]
		}
	}
	return nil
}
