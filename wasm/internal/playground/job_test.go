package playground

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnEditorHoldsItsScriptWhileTheClockRuns(t *testing.T) {
	step := Step{Run: "(sleep 5; kubectl scale deployment cart --replicas=7) & kubectl cordon a-1; kubectl edit deployment cart; kubectl cordon a-2"}
	p := open(example("shop"))
	paused := finish(p, step)
	if paused.text() != "node/a-1 cordoned\n" || !paused.Pause.Edit.Object || !strings.Contains(paused.Pause.Edit.Text, "replicas: 3") {
		t.Fatalf("paused with %+v", paused)
	}
	carryOn(p, must(p.Resume(Resumption{Seconds: 9})))
	step.Edits = []Edit{{"revisionHistoryLimit: 10", "revisionHistoryLimit: 4", 9}}
	done := carryOn(p, must(p.Resume(Resumption{Seconds: 9, Edit: &step.Edits[0]})))
	if snapshot(p) != snapshot(open(example("shop"), step)) || !strings.HasSuffix(done.text(), "cart edited\nnode/a-2 cordoned\n") {
		t.Errorf("the replay differs, or it printed %q", done.text())
	}
	if got := finish(p, Step{Run: "kubectl get deployment cart -o jsonpath='{.spec.replicas} {.spec.revisionHistoryLimit}'"}).text(); got != "7 4" {
		t.Errorf("the edit and the change beside it left %q", got)
	}
	if again := open(example("shop")).replay(Step{Run: "kubectl edit deployment cart", Edits: []Edit{{From: "absent"}}}); !strings.Contains(again.text(), "no longer fits") {
		t.Errorf("a stale edit gave %+v", again)
	}
}

// Wherever a script is stopped, the workspace that records it replays to the same cluster and the same output.
func TestAStoppedScriptReplaysAsFarAsItGot(t *testing.T) {
	const script = `kubectl create deployment web --image=app --replicas=3; echo one > a; for i in 1 2; do kubectl label node worker-$i i=$i; sleep 7; done
kubectl run stuck --image=app; vi a; kubectl patch deployment web -p 'spec: {template: {spec: {nodeSelector: {none: such}}}}'
kubectl rollout status deployment/web; echo after`
	waited := false
	for stopAt, ended := 0, false; !ended; stopAt++ {
		live, step := new(Playground), Step{Run: script}
		must(live.Open(Workspace{Lesson: "exam"}))
		output, clock := must(live.Step(step)), 0.0
		for i := 0; i < stopAt && output.Pause != nil; i++ {
			r := Resumption{}
			if output.Pause.Edit != nil && clock > 0 {
				r.Edit = &Edit{"one", "two", clock}
				step.Edits = append(step.Edits, *r.Edit)
			} else if output.Pause.Edit != nil || output.Pause.Waits {
				clock, waited = output.Pause.Position.Seconds+250, waited || output.Pause.Waits
			}
			r.Seconds = clock
			output = must(live.Resume(r))
			if now := must(live.Picture(PictureQuery{})).Now; now > max(clock, 14) {
				t.Fatalf("the clock jumped to %v, with the page's at %v", now, clock)
			}
		}
		if ended = output.Pause == nil; !ended {
			step.Stop = &output.Pause.Position
			output = must(live.Resume(Resumption{Stop: true}))
		}
		replayed := new(Playground)
		if diff := cmp.Diff([]Output{output}, must(replayed.Open(Workspace{Lesson: "exam", Steps: []Step{step}}))); diff != "" || snapshot(live) != snapshot(replayed) {
			t.Errorf("stopped at %+v: same cluster: %t; outputs: %s", step.Stop, snapshot(live) == snapshot(replayed), diff)
		}
	}
	if !waited {
		t.Error("the stuck rollout never waited for the clock")
	}
}
