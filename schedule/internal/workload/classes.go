package workload

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

// ClassKeys returns the keys of the PriorityClass and the RuntimeClass that a pod names. Either name may be empty.
func ClassKeys(spec *corev1.PodSpec) [2]kube.Key {
	return [...]kube.Key{kube.PriorityClass.Key("", spec.PriorityClassName), kube.RuntimeClass.Key("", ptr.Deref(spec.RuntimeClassName, ""))}
}

// ClassOf rebuilds one of an admitted pod's [ClassKeys] from what the class gave the pod.
func ClassOf(pod *corev1.Pod, key kube.Key) kube.Object {
	class := kube.KindNamed(key.Kind).New()
	class.SetName(key.Name)
	switch c := class.(type) {
	case *schedulingv1.PriorityClass:
		c.Value, c.PreemptionPolicy = priority.Of(pod), pod.Spec.PreemptionPolicy
	case *nodev1.RuntimeClass:
		c.Handler = "unknown"
		if pod.Spec.Overhead != nil {
			c.Overhead = &nodev1.Overhead{PodFixed: pod.Spec.Overhead}
		}
	}
	return class
}
