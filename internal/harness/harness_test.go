package harness

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func casesIn(t *testing.T, pattern string) (all []Case) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, path := range paths {
		for c, err := range ReadCases(path) {
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		t.Fatalf("no case in testdata/%s", pattern)
	}
	return all
}

func agree(t *testing.T, c Case) {
	t.Helper()
	found, err := Compare(c)
	if err != nil {
		t.Error(err)
	}
	for _, d := range found {
		t.Error(d)
	}
}

func TestRecordings(t *testing.T) {
	for _, c := range casesIn(t, "*.jsonl*") {
		agree(t, c)
	}
}

func TestLive(t *testing.T) {
	cp, err := Start(t.Context())
	if errors.Is(err, ErrNoBinaries) {
		t.Skipf("not compared with a live kube-scheduler: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer cp.Close()
	for seed := range int64(len(families)) {
		c, err := cp.Record(t.Context(), Generate(seed))
		if err != nil {
			t.Fatal(err)
		}
		agree(t, c)
	}
}

// The comparison must notice a change to any part of an answer.
func TestCompareBites(t *testing.T) {
	spoilers := map[string]func(*Answer) bool{
		"outcome": func(a *Answer) bool {
			a.Outcome = Error
			return a.Message == ""
		},
		"admission": func(a *Answer) bool {
			a.Outcome = Rejected
			return true
		},
		"feasible nodes": func(a *Answer) bool {
			a.Feasible = append(slices.Clone(a.Feasible), "extra")
			return true
		},
		"scores": func(a *Answer) bool {
			scored := a.Scores != nil
			a.Scores = map[string]map[string]int64{a.Node: {"ImageLocality": 1}}
			return scored
		},
		"best nodes": func(a *Answer) bool {
			a.Best = []string{"another"}
			return a.Outcome == Preempts
		},
		"victims": func(a *Answer) bool {
			a.Victims = a.Victims[:len(a.Victims)/2]
			return a.Outcome == Preempts
		},
		"message": func(a *Answer) bool {
			a.Message += "."
			return a.Outcome == Pending
		},
		"claim and volume": func(a *Answer) bool {
			a.Volume = "another"
			return a.Claim != "" && len(a.Best) == 1
		},
	}
	cases := casesIn(t, "sample-1.34.jsonl.gz")
	for field, spoil := range spoilers {
		c, ok := spoiled(cases, spoil)
		if !ok {
			t.Fatalf("%s: no recorded answer to spoil", field)
		}
		if found, err := Compare(c); err != nil || len(found) != 1 || found[0].Field != field {
			t.Errorf("spoiling the %s gave %v, %v", field, found, err)
		}
	}
}

func spoiled(cases []Case, spoil func(*Answer) bool) (Case, bool) {
	for _, c := range cases {
		for _, probe := range c.Probes {
			if !c.Sequence && spoil(&probe.Want) {
				c.Probes = []Probe{probe}
				return c, true
			}
		}
	}
	return Case{}, false
}

func TestShrinkKeepsWhatTheDisagreementNeeds(t *testing.T) {
	c := Generate(5)
	culprit := c.Cluster[len(c.Cluster)-3]
	record := func(c Case) (Case, error) { return c, nil }
	compare := func(c Case) ([]Disagreement, error) {
		if slices.ContainsFunc(c.Cluster, func(raw json.RawMessage) bool { return slices.Equal(raw, culprit) }) {
			return []Disagreement{{Field: "victims"}}, nil
		}
		return []Disagreement{{Field: "message"}}, nil
	}
	small, err := shrink(c, Disagreement{Probe: 7, Field: "victims"}, record, compare)
	if err != nil {
		t.Fatal(err)
	}
	want := append(without(c.Cluster, 0, len(c.Cluster)), culprit)
	if !reflect.DeepEqual(small.Cluster, want) || !reflect.DeepEqual(small.Probes, c.Probes[7:8]) {
		t.Errorf("shrunk to %d objects and %d probes, want %d and the one", len(small.Cluster), len(small.Probes), len(want))
	}
	if !slices.ContainsFunc(small.Cluster, func(raw json.RawMessage) bool { return strings.Contains(string(raw), `"kind":"Node"`) }) {
		t.Error("shrunk to a cluster without nodes")
	}
	if _, err := shrink(c, Disagreement{Field: "scores"}, record, compare); !errors.Is(err, ErrUnrepeatable) {
		t.Errorf("a disagreement that does not come back gave %v", err)
	}
}

func TestAProbeOfASequenceStandsAlone(t *testing.T) {
	for _, c := range casesIn(t, "sample-1.34.jsonl.gz") {
		if c.Sequence {
			last, err := c.only(len(c.Probes) - 1)
			if err != nil || len(last.Cluster) == len(c.Cluster) {
				t.Fatalf("no earlier probe joined the cluster: %v", err)
			}
			agree(t, last)
			return
		}
	}
	t.Fatal("the sample has no sequence")
}

func TestTrace(t *testing.T) {
	const header = "I0101 00:00:00.000000 1 file.go:1] "
	log := []string{
		`"Plugin scored node for pod" pod="default/p" plugin="ImageLocality" node="a" score=0`,
		`"Plugin scored node for pod" pod="default/p" plugin="NodeAffinity" node="b" score=200`,
		`"Calculated node's final score for pod" pod="default/p" node="b" score=200`,
		`"Attempting to bind pod to node" pod="default/p" node="b"`,
		`"Error scheduling pod; retrying" err="running Bind plugin \"DefaultBinder\": refused" pod="default/p"`,
	}
	var tr trace
	for _, line := range log {
		if f, ok := parseFact(header + line + "\n"); ok && f.pod == "default/p" {
			if err := tr.add(f); err != nil {
				t.Fatal(err)
			}
		}
	}
	if tr.complete() {
		t.Error("complete before the scheduler has reported the pod's status")
	}
	if err := tr.add(fact{what: statusReported}); err != nil || !tr.complete() {
		t.Errorf("not complete at the end: %v", err)
	}
	want := Answer{
		Outcome: Scheduled, Feasible: []string{"a", "b"}, Best: []string{"b"}, Node: "b",
		Scores: map[string]map[string]int64{"a": {}, "b": {"NodeAffinity": 200}},
	}
	if got := tr.answer(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCasesSurviveAFile(t *testing.T) {
	want := casesIn(t, "sample-1.33.jsonl.gz")[:2]
	for _, name := range []string{"cases.jsonl", "cases.jsonl.gz"} {
		path := filepath.Join(t.TempDir(), name)
		if err := errors.Join(Append(path, want[0]), Append(path, want[1])); err != nil {
			t.Fatal(err)
		}
		var got []Case
		for c, err := range ReadCases(path) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, c)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the cases changed", name)
		}
	}
}

func TestAlgorithmTime(t *testing.T) {
	text := strings.ReplaceAll("M_bucket{le=\"+Inf\"} 4\nM_sum 6.5e-02\nM_count 4\n", "M", "scheduler_scheduling_algorithm_duration_seconds")
	if seconds, count := algorithmTime([]byte(text)); seconds != 0.065 || count != 4 {
		t.Errorf("got %v s over %d pods, want 0.065 over 4", seconds, count)
	}
}
