package lessons_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/examples/lessons"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/sim"
)

func TestALessonCanBePlayedThroughThisPackage(t *testing.T) {
	l := fixture.Must(lessons.Get(lessons.All()[0].Name))
	fixture.Equal(t, "title", l.Text(lessons.Spanish).Title, "Elige un nodo con nodeSelector")

	for _, solved := range []bool{false, true} {
		objects := fixture.Must(manifest.Parse(l.Nodes + "---\n" + l.Files["indexer.yaml"]))
		if solved {
			objects[2].(*corev1.Node).Labels["storage"] = "nvme"
		}
		s := fixture.Must(sim.New(sim.Options{}, objects...))
		if err := s.Settle(); err != nil {
			t.Fatal(err)
		}
		report := l.Check(lessons.Attempt{Sim: s}, lessons.English)
		if len(report) != 2 || report.Passed() != solved {
			t.Errorf("solved is %v, and the report %+v", solved, report)
		}
	}

	l, err := lessons.Get("none")
	if l != nil || err == nil {
		t.Errorf("an unknown lesson gives %v, %v", l, err)
	}
}
