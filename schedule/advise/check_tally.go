package advise

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
)

const (
	// mostAdvised is how many errors of one check get a decision and fixes, which take their case to be played again.
	mostAdvised = 20
	// fewErrors all get them under [CheckOptions.FewFixes].
	fewErrors = 5
	// fewCases keep the clusters that they end in, since they are the large ones, and dear to play again.
	fewCases = 8
)

// A tally gathers one check's result over the draws.
type tally struct {
	Result
	drawn, errors, advised int
	// byID has positions in Findings, and lastDraw is by position too.
	byID     map[string]int
	lastDraw []int
	// settledFor holds the cases that pass alike in every draw.
	settledFor map[string]bool
	failing    map[string]bool
	mentioned  map[mention]bool
	remark     string
	// told has the causes of the errors that were advised. isCrowded is set once there are more than a few errors.
	told      map[string]bool
	isCrowded bool
	// tooLarge names a case whose fixes would take too long to try.
	tooLarge string
}

// A mention is a case of a finding.
type mention struct {
	id       string
	severity Severity
	name     string
}

// run plays one draw of a check.
func (c *checker) run(ctx context.Context, t *tally) error {
	tests := c.suite(t.Check)
	if t.drawn == 0 {
		t.byID, t.settledFor, t.failing, t.remark = map[string]int{}, map[string]bool{}, map[string]bool{}, tests.remark
		t.mentioned, t.told = map[mention]bool{}, map[string]bool{}
	}
	outcomes, err := c.play(ctx, t, tests)
	if err != nil {
		return err
	}
	t.Cases = max(t.Cases, len(tests.cases))
	order, stranded := make([]int, len(outcomes)), make([]int, len(outcomes))
	for i, o := range outcomes {
		t.Lows, stranded[i] = append(t.Lows, o.lows...), len(o.stranded())
		if order[i] = i; t.drawn == 0 {
			t.Notes = append(t.Notes, o.notes...)
			t.settledFor[tests.cases[i]] = o.certain && len(o.faults) == 0 && !c.drewLots()
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(stranded[i], stranded[j]) })
	t.isCrowded = t.isCrowded || c.FewFixes && c.countErrors(t, outcomes) > fewErrors
	for _, i := range order {
		for _, f := range outcomes[i].faults {
			if err := c.record(ctx, t, tests, tests.cases[i], outcomes[i], f); err != nil {
				return err
			}
		}
	}
	for _, f := range tests.skipped {
		t.add(c.finding(t.Check, f.severity, f.cause, f.owner, f.summary), c.seed)
	}
	if t.drawn == 0 {
		for _, f := range c.unjudged(t.Check, tests) {
			t.add(f, c.seed).Draws = t.Draws
		}
	}
	t.drawn++
	return nil
}

// countErrors returns how many there are that count, with those of a draw that is not yet recorded.
func (c *checker) countErrors(t *tally, outcomes []*outcome) int {
	fresh := map[string]bool{}
	for _, o := range outcomes {
		for _, f := range o.faults {
			if f.severity != SeverityError || len(fresh) > fewErrors {
				continue
			}
			finding := c.finding(t.Check, f.severity, f.cause, f.owner, "")
			if _, known := t.byID[finding.ID]; !known && (c.isExcused == nil || !c.isExcused(c.measured(finding, f.owner))) {
				fresh[finding.ID] = true
			}
		}
	}
	return t.errors + len(fresh)
}

// measured returns an error with what a diff needs to tell whether it has got worse.
func (c *checker) measured(f Finding, owner kube.Key) Finding {
	f.wants, f.runs = c.wants(owner), len(runningUnder(c.settled, owner))
	return f
}

// play tries the cases on every processor. An outcome is kept without its cluster, which may be large.
func (c *checker) play(ctx context.Context, t *tally, tests suite) ([]*outcome, error) {
	outcomes, errs := make([]*outcome, len(tests.cases)), make([]error, len(tests.cases))
	var (
		mu         sync.Mutex
		next, done int
		broken     bool
		workers    sync.WaitGroup
	)
	for range min(runtime.GOMAXPROCS(0), len(outcomes)) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for next < len(outcomes) && !broken && ctx.Err() == nil {
				i := next
				next++
				mu.Unlock()
				if outcomes[i] = new(outcome); !t.settledFor[tests.cases[i]] {
					func() {
						defer recoverInto(&errs[i])
						s := c.settled.Fork()
						tell := c.watchGrowth(s)
						if outcomes[i], errs[i] = tests.try(s, tests.cases[i]); errs[i] == nil && t.Check != Upgrade {
							tell(outcomes[i])
						}
					}()
				}
				mu.Lock()
				if errs[i] != nil {
					broken = true
					continue
				}
				if len(outcomes) > fewCases || !c.canAdvise(t) || t.isCrowded {
					outcomes[i].cluster = nil
				}
				if done++; c.Progress != nil {
					c.Progress(t.Check, t.drawn*len(outcomes)+done, t.Draws*len(outcomes))
				}
			}
		})
	}
	workers.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 && ctx.Err() == nil {
		return nil, fmt.Errorf("%s of %s: %w", t.Check, tests.cases[i], errs[i])
	}
	return outcomes, ctx.Err()
}

// stranded returns the pods of a case's errors.
func (o *outcome) stranded() (stuck []Stuck) {
	for _, f := range o.faults {
		if f.severity == SeverityError {
			stuck = append(stuck, f.pods()...)
		}
	}
	return stuck
}

// pods returns the stuck pods that exist or did. One that stands for a template has no name.
func (f *fault) pods() []Stuck {
	return slices.DeleteFunc(slices.Clone(f.stuck), func(s Stuck) bool { return s.Pod.Name == "" })
}

// add counts a finding in the present draw, and returns the one that is kept: the first with its ID, or the gravest.
func (t *tally) add(f Finding, seed int) *Finding {
	i, known := t.byID[f.ID]
	if !known {
		i, t.byID[f.ID] = len(t.Findings), len(t.Findings)
		t.Findings, t.lastDraw = append(t.Findings, Finding{}), append(t.lastDraw, -1)
	}
	if !known || f.Severity.rank() < t.Findings[i].Severity.rank() {
		f.Seed = seed
		t.Findings[i], t.lastDraw[i] = f, -1
	}
	kept := &t.Findings[i]
	if kept.Severity == f.Severity && t.lastDraw[i] != t.drawn {
		kept.Draws, t.lastDraw[i] = min(kept.Draws+1, t.Draws), t.drawn
	}
	return kept
}

func (c *checker) record(ctx context.Context, t *tally, tests suite, name string, o *outcome, f *fault) error {
	finding := t.add(c.finding(t.Check, f.severity, f.cause, f.owner, o.summary(f)), c.seed)
	if at := (mention{finding.ID, f.severity, name}); finding.Severity == f.severity && !t.mentioned[at] {
		t.mentioned[at], finding.Cases = true, append(finding.Cases, name)
	}
	if f.severity != SeverityError {
		return nil
	}
	if !t.failing[name] {
		t.failing[name], t.Failing = true, append(t.Failing, name)
	}
	if finding.Counterexample != nil {
		return nil
	}
	x := &Counterexample{Case: name, Summary: finding.Summary, Stuck: f.pods(), Script: c.script(t.Check, o, f)}
	*finding = c.measured(*finding, f.owner)
	finding.Counterexample = x
	excused := c.FewFixes && c.isExcused != nil && c.isExcused(*finding)
	if !excused {
		t.errors++
	}
	if !excused && c.canAdvise(t) && (!c.FewFixes || !t.isCrowded || !t.told[f.cause]) {
		t.advised, t.told[f.cause] = t.advised+1, true
		if err := cmp.Or(ctx.Err(), c.advise(t, tests, o, x, f.owner, f.cause)); err != nil {
			return err
		}
	}
	if t.Counterexample == nil {
		t.Counterexample = new(*x)
		t.Counterexample.Stuck = o.stranded()
	}
	return nil
}

// wants returns a workload's replicas, or 0 if it has no such field. A custom resource wants the pods that it has.
func (c *checker) wants(owner kube.Key) int32 {
	if kube.KindNamed(owner.Kind) == nil {
		return c.customPods()[owner]
	}
	if replicas := kube.Replicas(acts.ObjectIn(c.settled, owner)); replicas != nil && *replicas != nil {
		return **replicas
	}
	return 0
}

func (c *checker) countCustomPods() map[kube.Key]int32 {
	counts := map[kube.Key]int32{}
	for _, pod := range c.settled.Pods() {
		if owner := c.ownerOf(pod); kube.Active(pod) && kube.KindNamed(owner.Kind) == nil {
			counts[owner]++
		}
	}
	return counts
}

// script returns the lines that play a case, and then show one of its faults.
func (c *checker) script(check Check, o *outcome, f *fault) string {
	var lines []string
	if c.seed != 0 {
		lines = append(lines, fmt.Sprintf("# It takes podfit run --seed %d.", c.seed))
	}
	if name := c.nameOf(f.owner); name != f.owner.String() {
		lines = append(lines, words.Printable(fmt.Sprintf("# Under podfit run, %s stands in for %s.", f.owner, name)))
	}
	if c.settling > 0 {
		lines = append(lines, acts.Sleep(c.settling))
	}
	switch lines = append(lines, o.script...); {
	case f.cause == causePending || f.cause == causeVolume:
		lines = append(lines, c.showPending(f.owner.Namespace))
	case check != Drain && check != Upgrade && kube.KindNamed(f.owner.Kind) != nil:
		lines = append(lines, kubectl("describe", f.owner))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (t *tally) result() Result {
	t.Findings, t.Lows = inOrder(t.Findings), lower(t.Lows)
	if t.Notes = merged(t.Notes); t.remark != "" {
		t.Notes = append(t.Notes, Note{Message: t.remark})
	}
	if t.tooLarge != "" {
		t.Notes = append(t.Notes, Note{Message: fmt.Sprintf("no fix is tried for %s, which displaces over %d pods", t.tooLarge, mostReplayed/4)})
	}
	if t.advised < t.errors && !t.isCrowded {
		t.Notes = append(t.Notes, Note{Message: fmt.Sprintf("only the first %d of %d errors are explained and given fixes: choose others by namespace or label", t.advised, t.errors)})
	}
	return t.Result
}

// merged joins the notes that have the same message, and names each pod once.
func merged(notes []Note) (all []Note) {
	type naming struct{ message, pod string }
	seen, places := map[naming]bool{}, map[string]int{}
	for _, note := range notes {
		i, known := places[note.Message]
		if !known {
			i, places[note.Message], all = len(all), len(all), append(all, Note{Message: note.Message, Assumes: note.Assumes})
		}
		for _, pod := range note.Pods {
			if m := (naming{note.Message, podName(pod)}); !seen[m] {
				seen[m], all[i].Pods = true, append(all[i].Pods, pod)
			}
		}
	}
	return all
}
