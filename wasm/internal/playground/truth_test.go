package playground

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podfit/podfit/schedule/schedtest"
)

func TestTheBadgeThePictureAndKubectlAgreeForEveryPod(t *testing.T) {
	scripts := []string{
		"true", "podfit fail node $(kubectl get nodes -o name | head -1 | cut -d/ -f2); sleep 400",
		`kubectl run stray --image=a --overrides='{"spec":{"nodeName":"gone"}}'; kubectl run other --image=a --overrides='{"spec":{"schedulerName":"other"}}'`,
		"kubectl delete $(kubectl get nodes -o name | tail -1)", "kubectl delete pods -A --all --wait=false",
	}
	seen, opened := map[string]bool{}, 0
	for seed := range int64(40) {
		p, text := new(Playground), schedtest.Space{Features: schedtest.AllFeatures}.Scenarios().FromSeed(seed).String()
		if _, err := p.Open(Workspace{Manifest: &text}); err != nil {
			continue // the generator also makes what only a dump may hold
		}
		opened++
		for _, script := range scripts {
			finish(p, Step{Run: script})
			listed, drawn := map[string]string{}, map[string]string{}
			for line := range strings.Lines(finish(p, Step{Run: "kubectl get pods -A --no-headers 2>/dev/null"}).text()) {
				columns := strings.Fields(line)
				listed[columns[0]+"/"+columns[1]] = columns[3]
			}
			picture := must(p.Picture(PictureQuery{}))
			pods := append(picture.Pending, picture.Strays.First...)
			for _, n := range picture.Nodes {
				pods = append(pods, n.Detail.Pods...)
			}
			for _, one := range pods {
				drawn[one.Pod], seen[one.State] = one.Status, true
				if d := must(p.Decision(DecisionQuery{Pod: one.Pod})); d.Status != one.Status || d.BoundTo != one.Node || (one.State == "Running") != (one.Status == "Running" && one.Node != "") {
					t.Errorf("seed %d, after %s: drawn as %+v, with the badge %s on %q", seed, script, one, d.Status, d.BoundTo)
				}
			}
			if diff := cmp.Diff(listed, drawn); diff != "" {
				t.Errorf("seed %d, after %s: %s", seed, script, diff)
			}
		}
	}
	if opened < 20 || len(seen) < 6 {
		t.Errorf("%d clusters opened, with pods in the states %v", opened, maps.Keys(seen))
	}
}

// english has words that no Spanish sentence has, nor any name in the examples.
var english = regexp.MustCompile(`\b(the|and|is|of|to|has|needs|that|with|it)\b`)

func TestTheExamplesAreExplainedInSpanish(t *testing.T) {
	count := 0
	for _, name := range []string{"shop", "preemption", "outage", "scores", "rollout"} {
		p, said := open(example(name), Step{Write: "u.yaml", Text: example("urgent")}, Step{Run: "kubectl apply -f u.yaml"}), []string(nil)
		fixes := func(all []fix) {
			for _, f := range all {
				said = append(said, f.Summary, f.Effect)
			}
		}
		for _, one := range p.session.Sim().Pods() {
			query := DecisionQuery{Pod: podName(one), Language: "es"}
			d, advice := must(p.Decision(query)), must(p.Advice(query))
			said = append(append(append(said, d.Why...), d.Caveats...), advice.Warnings...)
			for _, v := range d.Nodes {
				for _, r := range v.Reasons {
					said = append(said, r.Detail)
				}
			}
			fixes(advice.Fixes)
		}
		for _, f := range must(p.Findings(FindingsQuery{Language: "es"})).Findings {
			said = append(said, f.Summary)
			fixes(f.Fixes)
		}
		for _, sentence := range said {
			if count++; english.MatchString(sentence) {
				t.Errorf("%s: %s", name, sentence)
			}
		}
	}
	if count < 100 {
		t.Errorf("only %d sentences were said", count)
	}
}

func TestADiffIsAgainstWhereTheWorkspaceStarted(t *testing.T) {
	start := example("shop")
	fresh := func(p *Playground) (added, mended []string) {
		all := must(p.Findings(FindingsQuery{Start: &start}))
		for _, f := range all.Findings {
			if !f.Old && f.Severity == "error" {
				added = append(added, f.ID)
			}
		}
		for _, f := range all.Mended {
			if f.Severity == "error" {
				mended = append(mended, f.ID)
			}
		}
		return added, mended
	}
	if added, mended := fresh(open(start, Step{Run: "kubectl get pods"})); added != nil || mended != nil {
		t.Errorf("with no change, %v are new and %v mended", added, mended)
	}
	added, mended := fresh(open(start, Step{Run: "kubectl delete deployment train; kubectl create pdb cart --selector=app=cart --max-unavailable=0; sleep 60"}))
	if diff := cmp.Diff([][]string{{"drain/budget/deployment/default/cart"}, {"fits/pending/deployment/default/train", "rollout/pending/deployment/default/train"}}, [][]string{added, mended}); diff != "" {
		t.Error(diff)
	}
}
