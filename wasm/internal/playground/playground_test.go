package playground

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podfit/podfit/internal/lessons"
)

// must is for calls that the test does not expect to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func example(name string) string {
	return string(must(os.ReadFile("../../playground/examples/" + name + ".yaml")))
}

func open(manifest string, steps ...Step) *Playground {
	p := new(Playground)
	must(p.Open(Workspace{Manifest: &manifest, Steps: steps}))
	return p
}

// finish carries a step out to its end, or to where it needs a person.
func finish(p *Playground, step Step) Output { return carryOn(p, must(p.Step(step))) }

func carryOn(p *Playground, output Output) Output {
	for output.Pause != nil && output.Pause.Edit == nil && !output.Pause.Waits {
		output = must(p.Resume(Resumption{}))
	}
	return output
}

func (o Output) text() (all string) {
	for _, c := range o.Chunks {
		all += c.Text
	}
	return all
}

func snapshot(p *Playground) string {
	return string(must(json.Marshal([]any{must(p.Picture(PictureQuery{})), must(p.Decision(DecisionQuery{})), must(p.Export(ExportQuery{}))})))
}

func TestReplayEqualsStepping(t *testing.T) {
	steps := []Step{
		{Run: "node=a-1; (sleep 20; kubectl cordon b-1) &"}, {Advance: 30},
		{Write: "note", Text: "hello"}, {Run: "cat note; podfit fail node $node"}, {Advance: 400},
	}
	stepped := open(example("shop"))
	var outputs []Output
	var snapshots []string
	for _, step := range steps {
		snapshots = append(snapshots, snapshot(stepped))
		outputs = append(outputs, finish(stepped, step))
	}
	if got := outputs[1].text() + outputs[3].text(); got != "node/b-1 cordoned\nhellonode/a-1 failed\n" {
		t.Errorf("the steps printed %q", got)
	}
	snapshots = append(snapshots, snapshot(stepped))
	for n := len(steps); n >= 0; n-- { // as undo does
		if diff := cmp.Diff(outputs[:n], must(stepped.Open(Workspace{Steps: steps[:n]}))); diff != "" {
			t.Errorf("outputs of %d steps: %s", n, diff)
		}
		if snapshot(stepped) != snapshots[n] {
			t.Errorf("the replay of %d steps differs from carrying them out", n)
		}
	}
}

func TestABadWorkspaceKeepsTheLastCluster(t *testing.T) {
	p := open(example("scores"))
	before := snapshot(p)
	for _, w := range []Workspace{{Manifest: new("kind: [")}, {Lesson: "absent"}, {KubernetesVersion: "new"}} {
		if _, err := p.Open(w); err == nil || snapshot(p) != before {
			t.Errorf("%+v: error %v, cluster kept: %t", w, err, snapshot(p) == before)
		}
	}
}

func TestOnlyTheEndOfALongOutputIsKept(t *testing.T) {
	got := finish(open(""), Step{Run: "echo first >&2; seq 100000"}).text()
	if len(got) != screenBytes || !strings.HasSuffix(got, "\n100000\n") {
		t.Errorf("kept %d bytes", len(got))
	}
}

func TestComplete(t *testing.T) {
	p := open(example("shop"))
	for line, want := range map[string]string{"kubectl cordon a": "kubectl cordon a-", "kubectl cordon c-g": "kubectl cordon c-gpu ", "zzz": "zzz"} {
		if got := must(p.Complete(Line{line})).Text; got != want {
			t.Errorf("Complete(%q) = %q, want %q", line, got, want)
		}
	}
}

func TestAPreemptorKeepsItsDecision(t *testing.T) {
	p := open(example("preemption"), Step{Advance: 5}, Step{Write: "u.yaml", Text: example("urgent")}, Step{Run: "kubectl apply -f u.yaml"}, Step{Advance: 60})
	d := must(p.Decision(DecisionQuery{Pod: "default/payments"}))
	if d.Outcome != "Preempts" || d.BoundTo != "node-3" || *d.At != 5 || len(d.Candidates) != 3 || len(d.Candidates[0].Victims) != 2 {
		t.Errorf("got %+v", d)
	}
}

// outline words a tree of terms, each with the line that it leads to.
func outline(p *Playground, text string, terms []term, indent string) (lines []string) {
	for _, t := range terms {
		line := fmt.Sprintf("%s%t %s", indent, t.Met, strings.TrimSpace(t.Topic+" "+t.Text))
		if t.Place != (Place{}) {
			line += " @ " + strings.TrimSpace(strings.Split(text, "\n")[must(p.Locate(LocateQuery{Place: t.Place})).Line-1])
		}
		lines = append(append(lines, line), outline(p, text, t.Terms, indent+" ")...)
	}
	return lines
}

func TestTermsAndTheirLines(t *testing.T) {
	text := string(must(os.ReadFile("testdata/terms.yaml")))
	p := open(text)
	want := []string{
		"false required",
		" true nodeSelector @ nodeSelector:",
		"  true example.com/tier=gold @ example.com/tier: gold",
		" true nodeAffinity @ nodeSelectorTerms:",
		"  false disk=ssd @ - {key: disk, operator: In, values: [ssd]}",
		"  true term @ - matchExpressions:",
		"   true !spot @ - {key: spot, operator: DoesNotExist}",
		"   true metadata.name=one @ - {key: metadata.name, operator: In, values: [one]}",
		" true taints team=red:NoSchedule @ - {key: team, value: red, effect: NoSchedule}",
		" false taints gpu:NoSchedule @ - {key: gpu, effect: NoSchedule}",
		" false resources 3 cpu @ cpu: 3",
		" true resources 1Gi memory @ memory: 1Gi",
		" true podAffinity app=cache by host @ - {topologyKey: host, labelSelector: {matchLabels: {app: cache}}}",
		" false podAntiAffinity noisy=yes by host @ - {topologyKey: host, labelSelector: {matchLabels: {noisy: \"yes\"}}}",
		" false spread app=web by rack, maxSkew 1 @ - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}",
		" false NodePorts @ ports: [{containerPort: 80, hostPort: 80}]",
		"false preferred",
		" false podAntiAffinity app=cache by host @ - {weight: 9, podAffinityTerm: {topologyKey: host, labelSelector: {matchLabels: {app: cache}}}}",
		" false taints old:PreferNoSchedule @ - {key: old, effect: PreferNoSchedule}",
	}
	if diff := cmp.Diff(want, outline(p, text, must(p.Decision(DecisionQuery{})).Terms, "")); diff != "" {
		t.Error(diff)
	}
}

func TestAFieldThatNoFileHasIsShownLive(t *testing.T) {
	p := open(example("shop"), Step{Run: "kubectl taint node c-gpu pool=tpu:NoSchedule --overwrite"})
	at := must(p.Locate(LocateQuery{Place: Place{Kind: "Node", Name: "c-gpu", Path: "spec.taints[0].value"}}))
	if at.Live == nil || strings.Split(at.Live.Text, "\n")[at.Line-1] != "    value: tpu" {
		t.Errorf("got %+v", at)
	}
}

func TestEveryFixPlacesTheWorkload(t *testing.T) {
	p := open(example("shop"))
	stuck := must(p.Decision(DecisionQuery{}))
	query := DecisionQuery{Pod: stuck.Pod, Workload: stuck.Workload}
	fixes := must(p.Advice(query)).Fixes
	if len(fixes) == 0 {
		t.Fatal("no fixes")
	}
	for _, f := range fixes {
		output := must(p.Open(Workspace{Steps: []Step{{Run: f.Command}, {Run: "sleep 30"}}}))[0] // victims have that long
		if d := must(p.Decision(query)); d.Workload != "default/train" || d.BoundTo == "" {
			t.Errorf("after %s, %s is %s; it printed %s", f.Command, d.Pod, d.Outcome, output.text())
		}
	}
}

func TestAnExportOpensAsTheSameCluster(t *testing.T) {
	p := open(example("shop"), Step{Run: "kubectl cordon a-1"})
	again := open(must(p.Export(ExportQuery{})).Text)
	want, got := must(p.Picture(PictureQuery{})), must(again.Picture(PictureQuery{}))
	if diff := cmp.Diff([]any{want.Nodes, want.Pending}, []any{got.Nodes, got.Pending}); diff != "" || len(again.Warnings()) > 0 {
		t.Error(diff, again.Warnings())
	}
}

func TestALargeClusterIsDrawnInOutline(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Node, metadata: {name: node-%d}, status: {allocatable: {pods: 9}}}\n", i)
	}
	p := open(text.String())
	for query, want := range map[PictureQuery][2]int{{}: {100, 0}, {Node: "node-7"}: {100, 1}, {Filter: "NODE-7"}: {11, 11}} {
		nodes := must(p.Picture(query)).Nodes
		if got := [2]int{len(nodes), len(slices.DeleteFunc(nodes, func(n node) bool { return n.Detail == nil }))}; got != want {
			t.Errorf("%+v drew %v nodes and details, want %v", query, got, want)
		}
	}
}

// Links name lessons, so a name that has been released must stay.
func TestTheLessonsOfVersion1OpenAndCanBePassed(t *testing.T) {
	for name := range strings.FieldsSeq(`node-selector node-affinity or-and ignored-during-execution pod-affinity anti-affinity-hosts
		anti-affinity-zones taint-effects node-failure dedicated-node diagnose-pending preemption never-preempt global-default
		priority-quota priority-and-qos exam`) {
		var p Playground
		must(p.Open(Workspace{Lesson: name}))
		before := must(p.Picture(PictureQuery{})).Progress
		finish(&p, Step{Run: must(lessons.Get(name)).Solution})
		if after := must(p.Picture(PictureQuery{})).Progress; before.Passed || !after.Passed {
			t.Errorf("%s: %+v before its solution, %+v after", name, before, after)
		}
	}
}

func TestABurstOfEventsKeepsItsWarnings(t *testing.T) {
	p := open(strings.Replace(example("shop"), "replicas: 6", "replicas: 600", 1))
	count := map[string]int{}
	for _, e := range p.session.Sim().Events() {
		count[e.Type]++
	}
	if pending := len(p.pending()); count["Normal"] != limits.Events || pending == 0 || count["Warning"] < pending {
		t.Errorf("%v for %d Pending pods", count, pending)
	}
}
