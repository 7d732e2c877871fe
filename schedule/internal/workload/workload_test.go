package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/internal/kube"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	names := map[string]bool{}
	for n := range 100_000 {
		names[kube.GeneratedName("web-", "seed", n)] = true
	}
	if len(names) != 100_000 {
		t.Errorf("got %d distinct names", len(names))
	}
	for n := 55; n < 60; n++ {
		name := kube.GeneratedName(strings.Repeat("a", n)+".b.c-", "seed", 0)
		if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 || len(name) > 63 {
			t.Errorf("%s: %v", name, faults)
		}
	}
}

func TestOrdinal(t *testing.T) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	for name, want := range map[string]bool{"db-12": true, "db-012": false, "db--1": false, "db-x-1": false, "12": false} {
		if n, ok := Ordinal(set, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}); ok != want || ok && n != 12 {
			t.Errorf("Ordinal(%s) = %d, %v", name, n, ok)
		}
	}
}

func TestSameTemplateIgnoresOnlyTheHash(t *testing.T) {
	d := &appsv1.Deployment{}
	set := ReplicaSet(d, "abc")
	if !kube.SameTemplate(&d.Spec.Template, &set.Spec.Template) {
		t.Error("a Deployment's template differs from its ReplicaSet's")
	}
	d.Spec.Template.Annotations = map[string]string{"restartedAt": "now"}
	if kube.SameTemplate(&d.Spec.Template, &set.Spec.Template) {
		t.Error("an annotation went unnoticed")
	}
}

func TestDaemonWants(t *testing.T) {
	daemon := NewDaemon(&appsv1.DaemonSet{})
	for taint, want := range map[corev1.Taint]string{
		{Key: "a", Effect: corev1.TaintEffectPreferNoSchedule}:                   "true true",
		{Key: "a", Effect: corev1.TaintEffectNoSchedule}:                         "false true",
		{Key: "a", Effect: corev1.TaintEffectNoExecute}:                          "false false",
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}:  "true true",
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}: "false true",
	} {
		if got := fmt.Sprint(daemon.Wants(&corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{taint}}})); got != want {
			t.Errorf("%s: start and keep are %s, want %s", taint.ToString(), got, want)
		}
	}
}

func TestBudgetStatus(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "web", Namespace: "default"}
	d := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(4))}}
	old, current := ReplicaSet(d, "old"), ReplicaSet(d, "new")
	unknown := &appsv1.StatefulSet{ObjectMeta: meta}
	get := func(key kube.Key) runtime.Object {
		return map[kube.Key]runtime.Object{kube.KeyOf(d): d, kube.KeyOf(old): old, kube.KeyOf(current): current}[key]
	}
	running := func(owners ...kube.Object) (pods []*corev1.Pod) {
		for _, owner := range owners {
			pod := &corev1.Pod{}
			if owner != nil {
				pod = Pod(owner, &corev1.PodTemplateSpec{})
			}
			pod.Spec.NodeName, pod.Status.Phase = "n1", corev1.PodRunning
			pods = append(pods, pod)
		}
		return pods
	}
	least := func(v string) policyv1.PodDisruptionBudgetSpec {
		return policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse(v))}
	}
	most := func(v string) policyv1.PodDisruptionBudgetSpec {
		return policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.Parse(v))}
	}
	unready := running(nil, nil, nil)
	unready[0].DeletionTimestamp = &metav1.Time{}
	unready[1].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}

	for name, c := range map[string]struct {
		spec policyv1.PodDisruptionBudgetSpec
		pods []*corev1.Pod
		want [4]int32 // expected, desired, healthy, allowed
	}{
		"a count needs no controller":      {least("1"), running(nil, nil), [4]int32{2, 1, 2, 1}},
		"only ready pods are healthy":      {least("2"), unready, [4]int32{3, 2, 1, 0}},
		"a Deployment counts once":         {most("2"), running(old, current, current), [4]int32{4, 2, 3, 1}},
		"the minimum rounds up":            {least("30%"), running(old, old, old), [4]int32{4, 2, 3, 1}},
		"the maximum rounds up":            {most("30%"), running(old, old, old, old), [4]int32{4, 2, 4, 2}},
		"bare pods have no scale":          {most("1"), running(nil, nil), [4]int32{0, 0, 2, 0}},
		"a DaemonSet cannot be scaled":     {most("1"), running(&appsv1.DaemonSet{ObjectMeta: meta}), [4]int32{}},
		"an absent controller is complete": {most("1"), running(unknown, unknown), [4]int32{2, 1, 2, 1}},
	} {
		c.spec.Selector = &metav1.LabelSelector{}
		s := BudgetStatus(&policyv1.PodDisruptionBudget{Spec: c.spec}, slices.Values(c.pods), get)
		if got := [4]int32{s.ExpectedPods, s.DesiredHealthy, s.CurrentHealthy, s.DisruptionsAllowed}; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
