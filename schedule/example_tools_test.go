package schedule_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podfit/podfit/schedule"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleCluster_Add() {
	var c schedule.Cluster
	team := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Team", "metadata": map[string]any{"name": "red"}}}
	check(c.Add(&corev1.NodeList{Items: []corev1.Node{*nodeWithCPU("worker", "4")}}, team, &corev1.ConfigMap{}))
	fmt.Println(len(c.Objects()), c.Get("Team", "", "red") != nil)
	fmt.Println(c.Add(podWithCPU("fine", "1", ""), podWithCPU("broken", "-1", "")), len(c.Pods()))
	// Output:
	// 2 true
	// Pod default/broken: spec.containers[0].resources.requests[cpu]: Invalid value: "-1": must be greater than or equal to 0 0
}

// Where else could a running pod go?
func ExampleCluster_Unbind() {
	c := twoNodes()
	check(c.Add(podWithCPU("web", "1", "busy")))

	var s schedule.Scheduler
	fork := c.Fork()
	check(fork.Unbind(c.Pod("default", "web")))
	fmt.Println(s.Feasible(fork, fork.Pod("default", "web")))
	// Output: [busy idle] <nil>
}

func ExampleScheduler_Place() {
	var s schedule.Scheduler
	c := twoNodes()
	for _, node := range []string{"busy", "idle"} {
		d, err := s.Place(c, podWithCPU("web", "2", ""), node)
		check(err)
		fmt.Printf("%s %q\n", d.Outcome, d.Message)
	}
	// Output:
	// Pending "it does not fit node busy: needs 2 cpu, and 1 of 4 is free: 1 short"
	// Scheduled ""
}

func ExampleCluster_Evict() {
	c := twoNodes()
	check(c.Add(podWithCPU("web", "1", "idle"), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "all"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: 1, DisruptionsAllowed: 1},
	}))
	fmt.Println(c.Evict(c.Pod("default", "web")))
	fmt.Println(apierrors.IsTooManyRequests(c.Evict(c.Pod("default", "batch"))))
	// Output:
	// <nil>
	// true
}

// An autoscaler's loop: lose a node, and add ones like it until nothing waits.
func ExampleCluster_AddNode() {
	var s schedule.Scheduler
	c := twoNodes()
	_, err := c.FailNode("busy")
	check(err)
	for i := 1; len(c.Queue()) > 0 && i <= 10; i++ {
		model, _ := c.Node("busy")
		check(c.AddNode(fmt.Sprint("new-", i), model.Object()))
		_, err := s.ScheduleAllContext(context.Background(), c)
		check(err)
	}
	fmt.Println(c.Pod("default", "batch").Spec.NodeName)
	// Output: new-1
}

func ExampleProfile_gang() {
	profile := schedule.DefaultProfile()
	profile.Gang = func(_ *schedule.Cluster, pod *corev1.Pod) (map[string]string, int) { return pod.Labels, 2 }
	s, err := schedule.New(profile)
	check(err)

	c := twoNodes()
	for _, name := range []string{"left", "right"} {
		pod := podWithCPU(name, "2", "")
		pod.Labels = map[string]string{"job": "pair"}
		check(c.Add(pod))
	}
	decisions, err := s.ScheduleAll(c)
	check(err)
	fmt.Println(decisions[0].Outcome, decisions[1].Outcome)
	fmt.Printf("%.75s\n", decisions[0].Message)
	// Output:
	// Pending Pending
	// its gang job=pair needs nodes for 2 pods at once, and only 1 would have one
}
