package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// traceFlag turns on just the log lines below: the scheduler's whole log at this level costs more than its work.
const traceFlag = "--vmodule=schedule_one=10,binder=4,default_binder=3,preemption=2,executor=2"

// What a fact can say: the start of a line in kube-scheduler's log, or something that the relay saw.
const (
	nodeScored      = "Plugin scored node for pod"
	nodeTotalled    = "Calculated node's final score for pod"
	volumesAssumed  = "AssumePodVolumes"
	preBindRefused  = "Plugin failed"
	bindAttempted   = "Attempting to bind pod to node"
	podBound        = "Successfully bound pod to node"
	noFit           = "Unable to schedule pod"
	cycleFailed     = "Error scheduling pod"
	targetChosen    = "the target node for the preemption is determined"
	victimDeleted   = "Preemptor Pod preempted victim Pod"
	victimGone      = "Victim Pod is already deleted"
	preemptionEnded = "Async Preemption finished"
	statusReported  = "status reported"
	claimBound      = "claim bound"
	devicesGiven    = "devices given"
)

var traced = []string{
	nodeScored, nodeTotalled, volumesAssumed, preBindRefused, bindAttempted, podBound, noFit, cycleFailed, targetChosen, victimDeleted, victimGone, preemptionEnded,
}

// A fact is one thing that the scheduler did.
type fact struct {
	what   string
	pod    string // namespace/name; empty if the fact can only be about the current probe
	values map[string]string
}

// parseFact reads a line of klog's text format: a header, a quoted message, then key=value pairs.
func parseFact(line string) (fact, bool) {
	_, rest, _ := strings.Cut(line, "] ")
	i := slices.IndexFunc(traced, func(what string) bool { return rest != "" && strings.HasPrefix(rest[1:], what) })
	message, err := strconv.QuotedPrefix(rest)
	if i < 0 || err != nil {
		return fact{}, false
	}
	values := map[string]string{}
	for rest = strings.TrimSpace(rest[len(message):]); rest != ""; rest = strings.TrimSpace(rest) {
		var key, value string
		key, rest, _ = strings.Cut(rest, "=")
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
			rest = rest[len(quoted):]
		} else {
			value, rest, _ = strings.Cut(rest, " ")
		}
		values[key] = value
	}
	return fact{traced[i], cmp.Or(values["preemptor"], values["pod"]), values}, true
}

// A trace gathers the facts about one probe into an answer.
type trace struct {
	want Answer
	seen map[string]bool
	// inCycle is set for a scheduler that deletes its victims before the cycle ends, and so logs no end of preemption.
	inCycle bool
}

func (t *trace) add(f fact) error {
	if t.seen == nil {
		t.seen = map[string]bool{}
	}
	t.seen[f.what] = true
	w := &t.want
	switch f.what {
	case nodeScored:
		score, err := strconv.ParseInt(f.values["score"], 10, 64)
		if err != nil {
			return fmt.Errorf("reading a score from kube-scheduler's log: %w", err)
		}
		w.score(f.values["node"], f.values["plugin"], score)
	case nodeTotalled: // the only sign of a feasible node when every scorer skips the pod
		w.score(f.values["node"], "", 0)
	case volumesAssumed, bindAttempted:
		w.Outcome, w.Node = Scheduled, f.values["node"]
	case preBindRefused:
		if strings.Contains(f.values["err"], observing) {
			w.Outcome, w.Node = Scheduled, f.values["node"]
		}
	case claimBound:
		w.Claim, w.Volume = f.values["claim"], f.values["volume"]
	case devicesGiven:
		w.Devices = strings.Fields(f.values["devices"])
	case targetChosen:
		w.Outcome, w.Best = Preempts, []string{f.values["node"]}
	case victimDeleted, victimGone:
		w.Victims = append(w.Victims, f.values["victim"])
		if !t.seen[targetChosen] { // 1.31 does not log it
			w.Outcome, w.Best = Preempts, []string{f.values["node"]}
		}
	case noFit:
		w.Outcome, w.Message = cmp.Or(w.Outcome, Pending), f.values["err"]
	case cycleFailed:
		if w.Outcome == "" { // otherwise it is the binding that the relay refused
			w.Outcome, w.Message = Error, f.values["err"]
		}
	}
	return nil
}

// complete reports whether the scheduler has finished with the probe.
func (t *trace) complete() bool {
	givenUp := (t.seen[noFit] || t.seen[cycleFailed]) && t.seen[statusReported]
	return t.seen[podBound] || givenUp && (t.inCycle || t.seen[targetChosen] == t.seen[preemptionEnded])
}

func (t *trace) answer() Answer {
	w := t.want
	slices.Sort(w.Victims)
	if w.Outcome != Scheduled {
		return w
	}
	if w.Scores == nil {
		w.Feasible, w.Best = []string{w.Node}, []string{w.Node}
		return w
	}
	w.Feasible = slices.Sorted(maps.Keys(w.Scores))
	byTotal := map[int64][]string{}
	for _, node := range w.Feasible {
		var total int64
		for _, score := range w.Scores[node] {
			total += score
		}
		byTotal[total] = append(byTotal[total], node)
	}
	w.Best = byTotal[slices.Max(slices.Collect(maps.Keys(byTotal)))]
	return w
}
