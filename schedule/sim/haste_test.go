package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/haste"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

func whereabouts(s *sim.Simulator) (all []string) {
	for _, p := range s.Pods() {
		all = append(all, fmt.Sprint(p.Name, " ", p.Spec.NodeName, " ", p.Status.NominatedNodeName, " ", p.Status.Phase, kube.Ready(p), p.DeletionTimestamp))
	}
	return all
}

// The plain simulator tries every pod that a change could help. One in haste must do as well with fewer tries.
func TestHasteChangesNoPodsFate(t *testing.T) {
	var tries [2]int
	property := func(script []command) error {
		seed := len(script) % 5
		var both [2]*sim.Simulator
		for i := range both {
			var err error
			both[i], err = sim.New(sim.Options{Seed: seed, NoEvents: true, OnDecision: func(*schedule.Cluster, *schedule.Decision) { tries[i]++ }}, parse(
				node("n1", "a"), node("n2", "a"), node("n3", "b"), class("high", 10, ""), class("top", 20, ""),
				set("Deployment", "many", "replicas: 40,", podSpec("600m", apart("many"))),
			)...)
			if err != nil {
				return err
			}
		}
		haste.Make(both[1])
		for i, c := range script {
			trial := both[1].Fork()
			plain, hasty := c.run(both[0], both[0].Advance), c.run(trial, trial.Advance)
			if hasty == nil {
				both[1] = trial
			}
			if want, got := whereabouts(both[0]), whereabouts(both[1]); (plain == nil) != (hasty == nil) || !slices.Equal(want, got) {
				only := func(a, b []string) []string {
					return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
				}
				return fmt.Errorf("seed %d, after command %d (%w): plainly %q, and in haste %q", seed, i, errors.Join(plain, hasty), only(want, got), only(got, want))
			}
		}
		return nil
	}
	forAllScripts(t, property)
	// A nominee's node is tainted while it waits for its victim.
	if err := property([]command{288629758, 3142956805, 2003630936}); err != nil {
		t.Error(err)
	}
	if tries[1]*3 > tries[0] {
		t.Errorf("haste took %d tries, and the plain simulator %d", tries[1], tries[0])
	}
}

func TestTheKeptCountsOfLargeSetsAreThoseOfARecount(t *testing.T) {
	forAllScripts(t, func(script []command) error {
		s := newPlayground(t)
		if err := s.Apply(parse(set("Deployment", "many", "replicas: 36,", podSpec("10m", "")), budget("many", "many", "maxUnavailable: 3"))...); err != nil {
			return err
		}
		step := 0
		return play(s, script, func() error {
			var err error
			switch pods := s.Pods(); {
			case step%7 == 3:
				err = s.Apply(parse(set("Deployment", "many", fmt.Sprint("replicas: ", 33+step%5, ","), podSpec(fmt.Sprint(10+step%2, "m"), "")))...)
			case step%7 == 5 && len(pods) > 0:
				relabelled := pods[len(pods)/2].DeepCopy()
				relabelled.Labels = nil
				_, err = s.Update(relabelled)
			case step%7 == 6 && len(pods) > 0:
				err = s.Delete("Pod", "", pods[len(pods)/2].Name, metav1.DeleteOptions{})
			}
			step++
			return errors.Join(err, checkReplicaSets(s), checkBudgets(s))
		})
	})
}

func checkBudgets(s *sim.Simulator) error {
	find := func(key kube.Key) runtime.Object {
		obj, _ := s.Get(key.Kind, key.Namespace, key.Name)
		return obj
	}
	for _, obj := range s.List("PodDisruptionBudget", "") {
		b := obj.(*policyv1.PodDisruptionBudget)
		if want := workload.BudgetStatus(b, slices.Values[[]*corev1.Pod](s.Pods()), find); want.CurrentHealthy != b.Status.CurrentHealthy {
			return fmt.Errorf("budget %s has %d healthy pods, and reports %d", b.Name, want.CurrentHealthy, b.Status.CurrentHealthy)
		}
	}
	return nil
}

func TestDrawsThatShareTheirInputStartAsEachWouldAlone(t *testing.T) {
	objects := exported(t)
	for _, obj := range objects {
		obj.(kube.Object).SetResourceVersion("")
	}
	objects = append(objects, parse(quota("hard: {pods: 30}"), set("Deployment", "new", "replicas: 12,", podSpec("300m", "")),
		set("StatefulSet", "newer", "replicas: 30, podManagementPolicy: Parallel,", podSpec("100m", "")))...)
	input := fixture.Must(admit.All(schedule.Version{}, objects...))
	shared := haste.SharedStart().(func(sim.Options, *admit.Result) (*sim.Simulator, error))
	told := func(s *sim.Simulator) string {
		all := whereabouts(s)
		for _, p := range s.Pods() {
			all = append(all, string(p.UID))
		}
		return strings.Join(all, "\n")
	}
	endings := map[string]bool{}
	for _, seed := range []int{3, 0, 1, 2, 4, 0} {
		options := sim.Options{Seed: seed, NoEvents: true}
		alone := told(fixture.Must(sim.Start(options, input)))
		fixture.Equal(t, fmt.Sprint("seed ", seed), told(fixture.Must(shared(options, input))), alone)
		endings[alone] = true
	}
	if len(endings) < 3 {
		t.Errorf("the draws have only %d endings", len(endings))
	}
}
