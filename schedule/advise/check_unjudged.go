package advise

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/admit"
)

// An assumption is the caveats of the decision for the like of a pod.
type assumption struct {
	pod     *corev1.Pod
	caveats []string
}

// findAssumptions asks about one pod of each template, and about each pod that has claims of its own.
// The first assumption has no pod, and holds the caveats that any decision has.
func (c *checker) findAssumptions() []assumption {
	cluster, general := c.settled.Cluster(), []string{kube.SampledNodes, kube.SampledVictims} // the draws see to those two
	ask := func(pod *corev1.Pod) []string {
		pod = kube.Unbound(pod)
		pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		d, err := c.scheduler.Schedule(cluster, pod)
		if err != nil {
			return []string{err.Error()}
		}
		return slices.DeleteFunc(slices.Clone(d.Caveats), func(caveat string) bool { return slices.Contains(general, caveat) })
	}
	all := []assumption{{caveats: ask(&corev1.Pod{})}}
	general = append(general, all[0].caveats...)
	asked := map[kube.Key]bool{}
	for _, pod := range c.settled.Pods() {
		if key := family(pod); kube.Active(pod) && c.counts(pod) && (!asked[key] || key.Kind == kube.StatefulSet.Name) {
			asked[key], all = true, append(all, assumption{pod, ask(pod)})
		}
	}
	return all
}

// gapsOf lists the causes of the gaps that bear on one check alone.
var gapsOf = map[string]Check{"unknown-scale": Drain, "unread-" + kube.PodDisruptionBudget.Plural: Drain}

// unjudged returns what a check's verdict rests on that was guessed, or could not be read.
func (c *checker) unjudged(check Check, tests suite) (found []Finding) {
	add := func(cause, workload, summary string) *Finding {
		found = append(found, Finding{ID: idOf("", cause, workload), Check: check, Severity: SeverityUnjudged, Cause: cause, Workload: workload, Summary: words.Sentence(summary)})
		return &found[len(found)-1]
	}
	input, _ := c.admitted() // the checker has met any error
	if c.loaded != nil {
		input = c.loaded.Admitted // in a diff, it is not what was settled
	}
	for _, gap := range input.Gaps {
		if only := gapsOf[gap.Cause]; (only == "" || only == check || only == Drain && check == Upgrade) && (c.Namespace == "" || cmp.Or(gap.Namespace, c.Namespace) == c.Namespace) {
			if f := add(gap.Cause, gap.Object, gap.Message); c.loaded != nil && gap.Index >= 0 {
				f.Source = c.loaded.Documents[gap.Index].Locate(gap.Field)
			}
		}
	}
	assumptions := c.assumptions()
	if len(assumptions) == 1 && (len(tests.cases) == 0 || check != Fits && check != Rollout) {
		add(causeNothing, "", words.Say("nothing was checked: %s", c.emptiness()))
	}
	moved := false
	for _, a := range assumptions[1:] {
		if len(tests.cases) == 0 || (moved && len(a.caveats) == 0) || !tests.moves(a.pod) {
			continue
		}
		if moved = true; len(a.caveats) > 0 {
			owner := c.ownerOf(a.pod)
			add(causeAssumed, c.nameOf(owner), words.Join(a.caveats, "; ")).Source = c.sourceOf(owner)
		}
	}
	if general := assumptions[0].caveats; moved && len(general) > 0 {
		add(causeAssumed, "", words.Join(general, "; "))
	}
	return found
}

func (o CheckOptions) emptiness() string {
	text := "the input has no pod"
	if o.Namespace != "" {
		text += " in namespace " + o.Namespace
	}
	if o.Selector != nil && !o.Selector.Empty() {
		text += " with the labels " + o.Selector.String()
	}
	return text
}

// mistakes returns as findings the warnings about the pods that count and about the files. They are no one check's, so r is the first that ran.
func (a *Advisor) mistakes(options CheckOptions, r Result) (found []Finding) {
	seen := map[string]bool{}
	add := func(f Finding) {
		if !seen[f.ID] {
			seen[f.ID] = true
			f.Check, f.Severity, f.Draws, f.Seed = r.Check, SeverityWarning, r.Draws, options.Seed
			found = append(found, f)
		}
	}
	covered := slices.DeleteFunc(slices.Clone(a.pods()), func(pod *corev1.Pod) bool { return !options.covers(pod.Namespace, pod.Labels) })
	for _, w := range a.Warnings(covered...) {
		name := a.nameOf(a.ownerOf(w.Pod))
		f := Finding{ID: idOf("", string(w.Kind), name), Cause: string(w.Kind), Workload: name, Summary: words.Sentence(w.Message)}
		if a.loaded != nil {
			f.Source = a.loaded.Locate(w.Pod, w.Field)
		}
		add(f)
	}
	if a.loaded == nil {
		return found
	}
	// What admission says is either a gap, or tells what it has done.
	admitted := map[admit.Problem]bool{}
	for _, p := range a.loaded.Admitted.Warnings {
		admitted[admit.Problem{Object: p.Object, Message: p.Message}] = true
	}
	for _, gap := range a.loaded.Admitted.Gaps {
		admitted[admit.Problem{Object: gap.Object, Message: gap.Message}] = true
	}
	for _, p := range a.loaded.Warnings {
		if p.File != "" && !admitted[admit.Problem{Object: p.Object, Message: p.Message}] {
			id := strings.TrimSuffix(idOf("", causeInput, p.Object)+"/"+p.Field, "/")
			add(Finding{ID: id, Cause: causeInput, Workload: p.Object, Summary: strings.TrimPrefix(p.Field+": "+p.Message, ": "), Source: p.Position})
		}
	}
	return found
}
