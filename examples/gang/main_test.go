package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

func TestGangsStartWholeAndInTheirOrder(t *testing.T) {
	var out strings.Builder
	if err := run(&out, "jobs.yaml"); err != nil {
		t.Fatal(err)
	}
	want := `^(train-\S+ runs on n1\n){2}train-\S+ runs on n2\n  it evicts notebook\n` +
		`(report-\S+ waits: .*PodGroup report is suspended.*\n  fix: Resume PodGroup report. All 2 waiting replicas then run.*\n){2}` +
		`(tune-\S+ waits: its gang group=tune needs nodes for 2 pods at once, and only 1 would have one.*\n(  fix: .*\n)+){2}$`
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}

func TestTheSimulatorAndTheChecksAgree(t *testing.T) {
	s, _, err := load.Simulate(load.Paths("jobs.yaml"), options, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	running := func(when string, err error, want ...string) {
		t.Helper()
		var groups []string
		for _, pod := range s.Pods() {
			if pod.Status.Phase == corev1.PodRunning && pod.Labels["group"] != "" {
				groups = append(groups, pod.Labels["group"])
			}
		}
		if err != nil || !slices.Equal(groups, want) {
			t.Fatalf("%s: %v run, want %v: %v", when, groups, want, err)
		}
	}
	running("while the victim stops", nil)
	running("once it has", s.Advance(time.Minute), "train", "train", "train")
	report := s.Cluster().Get("PodGroup", "", "report").DeepCopyObject().(*PodGroup)
	report.Spec.Suspend = false
	running("once report is resumed", s.Apply(report), "report", "report", "train", "train", "train")
	running("once train is deleted", s.Delete("Job", "", "train", metav1.DeleteOptions{}), "report", "report", "train", "train", "train")
	running("and has stopped", s.Advance(time.Minute), "report", "report", "tune", "tune")

	input := fixture.Must(load.Load(load.Paths("jobs.yaml"), options))
	results := fixture.Must(advise.For(input, input.Cluster).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Fits}}))
	fixture.Equal(t, "what does not fit", results[0].Failing, []string{"Job default/report", "Job default/tune"})
}

func TestBadInputNamesItsPlace(t *testing.T) {
	text := string(fixture.Must(os.ReadFile("jobs.yaml")))
	for edit, want := range map[[2]string]string{
		{"label: group", "lable: group"}:          `jobs.yaml:9:.*unknown field "lable"`,
		{"label: group", `label: ""`}:             "jobs.yaml:9:.*Gangs: the label is empty",
		{"minMember: 3", "minMember: all"}:        `jobs.yaml:\d+:.*PodGroup default/train: .*minMember`,
		{"disabled: [{name: PrioritySort}]", "#"}: "only one queue sort plugin",
	} {
		_, err := load.Load([]load.Source{load.Text("jobs.yaml", strings.Replace(text, edit[0], edit[1], 1))}, options)
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v", edit[1], err)
		}
	}
}
