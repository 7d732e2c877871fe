package advise_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// eachPendingProbe loads every recorded case with one of the probes that the real scheduler left Pending.
func eachPendingProbe(t *testing.T, visit func(name string, in input)) {
	for _, path := range must(filepath.Glob("../testdata/conformance/*/*.jsonl.gz")) {
		for c, err := range harness.ReadCases(path) {
			if err != nil {
				t.Fatal(err)
			}
			for _, probe := range c.Probes {
				if probe.Want.Outcome == harness.Pending && !c.Sequence {
					text := must(json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": append(slices.Clip(c.Cluster), probe.Pod)}))
					in := loaded(t, must(schedule.ParseVersion(c.Kubernetes)), load.Text(c.Name, string(text)))
					visit(c.Kubernetes+" "+c.Name, in)
				}
			}
		}
	}
}

// probe returns the pod that was added last.
func (in input) probe() *corev1.Pod {
	values := in.Objects()
	pod := values[len(values)-1].(*corev1.Pod)
	return in.Cluster.Pod(pod.Namespace, pod.Name)
}

// provedFixes returns the pod's fixes, having put the objects of each into the input and seen the pod placed.
func provedFixes(t *testing.T, name string, in input, pod *corev1.Pod) []advise.Fix {
	t.Helper()
	fixes := must(in.Fixes(pod))
	for _, fix := range fixes {
		fixed := in.with(t, fix.Objects)
		d := must(fixed.Scheduler.Explain(fixed.Cluster, fixed.Cluster.Pod(pod.Namespace, pod.Name)))
		if !d.Placed() || len(fix.Commands) == 0 {
			t.Errorf("%s %s: after %q (%q) the pod is %s: %s", name, pod.Name, fix.Summary, fix.Commands, d.Outcome, d.Message)
		}
	}
	return fixes
}

func TestRecordedPendingPodsGetFixesThatWork(t *testing.T) {
	var probes, fixed, lastResort int
	eachPendingProbe(t, func(name string, in input) {
		probes++
		fixes := provedFixes(t, name, in, in.probe())
		if len(fixes) == 0 {
			t.Logf("%s %s has no fix", name, in.probe().Name)
			return
		}
		fixed++
		if strings.Contains(strings.ToLower(fixes[0].Summary), "run without volume") {
			lastResort++
		}
		if probes%4 == 0 {
			dump := in.exported(t)
			if len(provedFixes(t, name+" exported", dump, dump.Cluster.Pod(in.probe().Namespace, in.probe().Name))) == 0 {
				t.Errorf("%s %s has a fix only as it was written", name, in.probe().Name)
			}
		}
	})
	t.Logf("%d of %d Pending probes get a fix; for %d the first gives up a volume", fixed, probes, lastResort)
	if probes < 800 || fixed*100 < probes*95 {
		t.Errorf("%d of %d Pending probes get a fix, want 95%% of at least 800", fixed, probes)
	}
}
