// Package oracle_test holds the versions that have no binaries to ask against the library that their kube-scheduler calls.
package oracle_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/taints"
)

var releases = flag.String("releases", "", "the releases of k8s.io/component-helpers to ask, with commas between")

const questions = 20_000

type question struct {
	Pod  *corev1.Pod
	Node *corev1.Node
}

type answer struct {
	Requests  corev1.ResourceList
	Tolerated []bool
	Matches   bool
	Score     int64
}

func TestAgreesWithComponentHelpers(t *testing.T) {
	if *releases == "" {
		t.Skip("it fetches modules: run make oracle")
	}
	asked := draw()
	for release := range strings.SplitSeq(*releases, ",") {
		t.Run(release, func(t *testing.T) {
			version := fixture.Must(schedule.ParseVersion("1." + strings.Split(release, ".")[1]))
			c := fixture.Must(schedule.NewCluster())
			c.SetVersion(version)
			answers := ask(t, release, fmt.Sprintf(`{"UseStatusResources": true, "InPlacePodLevelResourcesVerticalScalingEnabled": %t}`, version.Minor() >= 36), asked)
			for _, q := range asked {
				var want answer
				if err := answers.Decode(&want); err != nil {
					t.Fatal(err)
				}
				got := answerOf(c, q)
				for _, list := range []corev1.ResourceList{got.Requests, want.Requests} {
					for name, amount := range list {
						if amount.IsZero() {
							delete(list, name)
						}
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("-upstream +podfit:\n%s\n%s", diff, fixture.Must(json.Marshal(q)))
				}
			}
		})
	}
}

func answerOf(c *schedule.Cluster, q question) answer {
	rules := fixture.Must(affinity.ForNodes(q.Pod))
	a := answer{Requests: c.Requests(q.Pod), Matches: rules.Match(q.Node), Score: rules.Score(q.Node)}
	if rules.ScoreErr() != nil {
		a.Score = -1
	}
	for _, taint := range q.Node.Spec.Taints {
		a.Tolerated = append(a.Tolerated, taints.Tolerates(q.Pod.Spec.Tolerations, taint))
	}
	return a
}

// ask runs a copy of the module in upstream, on one release.
func ask(t *testing.T, release, options string, asked []question) *json.Decoder {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("upstream")); err != nil {
		t.Fatal(err)
	}
	var in, out bytes.Buffer
	for _, q := range asked {
		in.Write(fixture.Must(json.Marshal(q)))
	}
	for _, args := range [][]string{{"get", "k8s.io/component-helpers@" + release}, {"run", "-mod=mod", ".", options}} {
		var complaints strings.Builder
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "GOTOOLCHAIN=auto"), bytes.NewReader(in.Bytes()), &out, &complaints
		if err := cmd.Run(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, &complaints)
		}
	}
	return json.NewDecoder(&out)
}

// draw takes rules and nodes from generated scenarios, and gives the pods resources in every state of a resize.
func draw() (all []question) {
	d := dice{rand.New(rand.NewPCG(1, 2))}
	for seed := int64(0); len(all) < questions; seed++ {
		s := schedtest.Space{}.Scenarios().FromSeed(seed)
		for _, obj := range s.Objects {
			if node, ok := obj.(*corev1.Node); ok {
				for _, pod := range s.Pending {
					all = append(all, question{d.resized(pod.DeepCopy()), node})
				}
			}
		}
	}
	return all[:questions]
}

type dice struct{ *rand.Rand }

func (d dice) list(names ...corev1.ResourceName) (list corev1.ResourceList) {
	for _, name := range append(names, corev1.ResourceCPU, corev1.ResourceMemory) {
		if d.IntN(3) > 0 {
			if list == nil {
				list = corev1.ResourceList{}
			}
			list[name] = *resource.NewQuantity(d.Int64N(20), resource.DecimalSI)
		}
	}
	return list
}

func (d dice) maybe(names ...corev1.ResourceName) *corev1.ResourceRequirements {
	if d.IntN(2) == 0 {
		return nil
	}
	return &corev1.ResourceRequirements{Requests: d.list(names...)}
}

// containers returns some, with statuses for most of them, and now and then for one that has left the spec.
func (d dice) containers(prefix string, n int) (containers []corev1.Container, statuses []corev1.ContainerStatus) {
	const gpu = "example.com/gpu"
	for i := range n + d.IntN(4)/3 {
		c := corev1.Container{Name: fmt.Sprint(prefix, i), Resources: corev1.ResourceRequirements{Requests: d.list(gpu)}}
		var others []corev1.ResourceName // only CPU and memory can be resized
		if prefix == "init" && d.IntN(2) == 0 {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		if i < n {
			containers = append(containers, c)
			if _, has := c.Resources.Requests[gpu]; has {
				others = append(others, gpu)
			}
		}
		if status := (corev1.ContainerStatus{Name: c.Name, Resources: d.maybe(others...), AllocatedResources: d.list(others...)}); d.IntN(3) > 0 {
			if d.IntN(3) > 0 {
				status.State.Running = &corev1.ContainerStateRunning{}
			}
			statuses = append(statuses, status)
		}
	}
	return containers, statuses
}

func (d dice) resized(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Resources, pod.Spec.Overhead, pod.Status = d.maybe(), nil, corev1.PodStatus{Resources: d.maybe()}
	pod.Spec.InitContainers, pod.Status.InitContainerStatuses = d.containers("init", d.IntN(4))
	pod.Spec.Containers, pod.Status.ContainerStatuses = d.containers("main", 1+d.IntN(3))
	if d.IntN(3) == 0 {
		pod.Spec.Overhead = d.list()
	}
	if d.IntN(2) == 0 {
		pod.Status.AllocatedResources = d.list()
	}
	if reason := []string{"", "", corev1.PodReasonInfeasible, corev1.PodReasonDeferred}[d.IntN(4)]; reason != "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason}}
	}
	return pod
}
