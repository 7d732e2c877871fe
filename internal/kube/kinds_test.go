package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestEveryLookupAgrees(t *testing.T) {
	for _, k := range Kinds() {
		obj := k.New()
		if KindOf(obj) != k || KindNamed(k.Name) != k || KindFor(obj.GetObjectKind().GroupVersionKind()) != k || FindKind(k.Qualified()) != k || FindKind(k.GroupResource().String()) != k {
			t.Errorf("%s is not found by every lookup", k.Name)
		}
	}
}

func TestFind(t *testing.T) {
	for word, want := range map[string]*Kind{
		"po": Pod, "Pods": Pod, "deploy.apps": Deployment, "deployments.v1.apps": Deployment, "pc.scheduling": PriorityClass,
		"pods.apps": nil, "services.serving.knative.dev": nil, "": nil,
	} {
		if got := FindKind(word); got != want {
			t.Errorf("FindKind(%q) = %v, want %v", word, got, want)
		}
	}
}

func TestKeyOf(t *testing.T) {
	for obj, want := range map[runtime.Object]Key{
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}:                  {"Pod", "default", "a"},
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "x"}}: {"Node", "", "a"},
		&corev1.Secret{}:   {},
		(*corev1.Pod)(nil): {},
		nil:                {},
	} {
		if got := KeyOf(obj); got != want {
			t.Errorf("KeyOf(%T) = %v, want %v", obj, got, want)
		}
	}
}
