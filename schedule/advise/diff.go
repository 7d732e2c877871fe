package advise

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
)

// Diff says what a change makes worse or better. after is loaded from the sources of before, and then those of the change.
// The world before settles and runs, even if it is only written, and the change is applied to that. If after lacks an
// object of before, as a later dump does, it is judged as it stands.
//
// The results are those of [Advisor.Check] after the change, in all namespaces. A finding that was there before and is no
// worse is Old, and fails nothing. mended has the findings that the change puts an end to.
func Diff(ctx context.Context, before, after *load.Result, options CheckOptions) (results []Result, mended []Finding, err error) {
	if before == nil || after == nil {
		return nil, nil, errors.New("a diff needs the inputs before and after the change")
	}
	options.Namespace = ""
	first := For(before, before.Cluster)
	running, err := under(ctx, first, func() (_ []runtime.Object, err error) {
		defer recoverInto(&err)
		return first.running(options)
	})
	if err != nil {
		return nil, nil, err
	}
	change := changeBetween(before, after)
	applied, err := withHooksRun(ctx, after.Admitted, running, change)
	if err != nil {
		return nil, nil, err
	}
	if removes(before, after) {
		applied = after.Objects()
	}
	old, now := over(before, running), over(after, applied)
	changed := map[string]bool{}
	for _, obj := range change {
		changed[now.nameOf(kube.KeyOf(obj))] = true
	}
	rolled := map[string]bool{}
	input, err := now.admitted()
	if err != nil {
		return nil, nil, err
	}
	_, updates, _ := input.Before()
	for _, obj := range updates {
		rolled[now.nameOf(kube.KeyOf(obj))] = true
	}
	old.unadvised = true
	were, err := old.check(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	was, accepted := map[string]Finding{}, options.isExcused
	for _, r := range were {
		maps.Copy(was, byID(r.Findings))
	}
	options.isExcused = func(f Finding) bool {
		old, known := was[f.ID]
		return accepted != nil && accepted(f) || known && f.isNoWorseThan(old, changed, rolled)
	}
	if results, err = now.check(ctx, options); err != nil {
		return nil, nil, err
	}
	listed := map[string]bool{}
	for i := range results {
		remaining := byID(results[i].Findings)
		for _, f := range were[i].Findings {
			if _, remains := remaining[f.ID]; !remains && !listed[f.ID] {
				listed[f.ID], mended = true, append(mended, f)
			}
		}
		r := &results[i]
		if r.compare(were[i].Findings, changed, rolled); !r.hasNewLuck() || options.Seed != 0 {
			continue
		}
		// What needs bad luck may have been there before, in a draw that was not tried.
		harder := options
		harder.Only, harder.Draws = []Check{r.Check}, min(mostDraws, 4*r.Draws)
		again, err := old.check(ctx, harder)
		if err != nil {
			return nil, nil, err
		}
		r.compare(again[0].Findings, changed, rolled)
	}
	// A workload that stops running has nothing left to lose, and that mends nothing.
	broken := map[string]bool{}
	for _, r := range results {
		for _, f := range r.Findings {
			broken[f.Workload] = broken[f.Workload] || f.Check == Fits && f.Severity == SeverityError && !f.Old
		}
	}
	return results, slices.DeleteFunc(mended, func(f Finding) bool { return broken[f.Workload] }), nil
}

// running returns the objects of the cluster in which the input settles, as a dump would have them.
func (a *Advisor) running(options CheckOptions) (objects []runtime.Object, _ error) {
	c, err := a.newChecker(options, 0)
	if err != nil {
		return nil, err
	}
	// What was refused, or is no object of a cluster, stays as it was written.
	refused := map[kube.Key]bool{}
	for _, r := range a.loaded.Admitted.Refusals {
		refused[kube.KeyOf(r.Subject)] = true
	}
	for _, obj := range a.objects {
		if key := kube.KeyOf(obj); key.Kind == "" || refused[key] {
			objects = append(objects, obj)
		}
	}
	for _, kind := range kube.InputKinds() {
		for _, obj := range c.settled.List(kind.Name, "") {
			objects = append(objects, a.applied(obj))
		}
	}
	return objects, nil
}

// applied gives a workload that was written the record that kubectl apply keeps, by which a change that leaves out its replicas resets them.
func (a *Advisor) applied(obj runtime.Object) runtime.Object {
	written := a.input().byKey[kube.KeyOf(obj)]
	if kube.Replicas(written) == nil || kube.Exported(written) {
		return obj
	}
	twin := kube.ShallowCopy(obj.(kube.Object))
	twin.SetAnnotations(labels.Merge(twin.GetAnnotations(), labels.Set{corev1.LastAppliedConfigAnnotation: encode(whole(written)[0])}))
	return twin
}

// changeBetween returns the objects that after has and before lacks, or has otherwise.
func changeBetween(before, after *load.Result) (change []runtime.Object) {
	was, is := newCatalogue(before.Objects()), newCatalogue(after.Objects())
	others := slices.DeleteFunc(before.Objects(), func(obj runtime.Object) bool { return kube.KeyOf(obj).Name != "" })
	for _, obj := range after.Objects() {
		equals := func(old runtime.Object) bool { return kube.Equal(old, obj) }
		key := kube.KeyOf(obj)
		if key.Name == "" && !slices.ContainsFunc(others, equals) || key.Name != "" && is.byKey[key] == obj && !equals(was.byKey[key]) {
			change = append(change, obj)
		}
	}
	return change
}

func removes(before, after *load.Result) bool {
	is := newCatalogue(after.Objects())
	return slices.ContainsFunc(before.Objects(), func(obj runtime.Object) bool { return kube.KeyOf(obj).Name != "" && is.byKey[kube.KeyOf(obj)] == nil })
}

// over returns an Advisor that checks other objects, and knows the input's files and gaps.
func over(input *load.Result, objects []runtime.Object) *Advisor {
	a := New(input.Scheduler, input.Cluster, objects...)
	a.loaded = input
	return a
}

// gapsAboutOthers name one object, but leave in doubt the room or the admission of others' pods.
var gapsAboutOthers = []string{"admission-policy", "operator", "uncounted", "unknown-kind"}

func byID(findings []Finding) map[string]Finding {
	all := make(map[string]Finding, len(findings))
	for _, f := range findings {
		all[f.ID] = f
	}
	return all
}

// compare marks the findings that are among those before and are no worse, and leaves the check to fail
// for the others. changed names the objects of the change, and rolled those whose rollout it starts.
func (r *Result) compare(before []Finding, changed, rolled map[string]bool) {
	were := byID(before)
	for i := range r.Findings {
		f := &r.Findings[i]
		if r.Check == Fits && f.Cause == causeLost && f.Severity == SeverityWarning {
			f.Severity, f.Counterexample = SeverityError, &Counterexample{Case: f.Cases[0], Summary: f.Summary}
		}
		if was, known := were[f.ID]; known {
			f.Old = f.isNoWorseThan(was, changed, rolled)
		}
	}
	r.refail()
}

func (f Finding) isNoWorseThan(was Finding, changed, rolled map[string]bool) bool {
	switch f.Severity {
	case SeverityUnjudged: // a guess about the whole, or about what has changed, is one about the change
		return f.Workload != "" && !changed[f.Workload] && !slices.Contains(gapsAboutOthers, f.Cause)
	case SeverityError: // which cases fail is partly luck, so only asking for more that cannot run is worse, or running fewer
		asksMore := f.wants > was.wants && f.Check != Rollout && (f.Cause == causePending || f.Cause == causeRefused)
		runsFewer := f.Check == Fits && f.runs < was.runs && (f.wants == 0 || f.runs < int(f.wants))
		hangsNow := f.Check == Rollout && rolled[f.Workload] // what could hang before does so now
		return was.Severity == SeverityError && !asksMore && !runsFewer && !hangsNow
	}
	return true
}

// refail leaves in Failing the cases of the errors that count.
func (r *Result) refail() {
	r.Failing, r.Counterexample = nil, nil
	failing := map[string]bool{}
	for _, f := range r.Findings {
		if f.Severity != SeverityError || !f.counts() {
			continue
		}
		if r.Counterexample == nil {
			r.Counterexample = f.Counterexample
		}
		for _, name := range f.Cases {
			if !failing[name] {
				failing[name], r.Failing = true, append(r.Failing, name)
			}
		}
	}
}

func (r *Result) hasNewLuck() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == SeverityError && !f.Old && f.Draws < r.Draws })
}
