package advise

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/sim"
)

func (c *checker) drain() suite {
	// Only a budget makes a drain wait for a replacement.
	awaited := func(pod *corev1.Pod) bool { return isReplaced(pod) && c.budgetOver(pod) != nil }
	return suite{cases: c.liveNodes(), moves: awaited, try: c.drainNode}
}

// A denial is the eviction API's refusal of a pod.
type denial struct {
	pod *corev1.Pod
	err *apierrors.StatusError
}

// drainNode does what kubectl drain does: it cordons the node, and evicts its pods as their budgets allow.
func (c *checker) drainNode(s *sim.Simulator, name string) (*outcome, error) {
	o := &outcome{lost: []string{name}, lead: words.Say("In a drain of node %s, ", name)}
	residents := acts.Movable(s, name)
	if o.certain = !slices.ContainsFunc(residents, c.counts) || c.foresight().drains(residents); o.certain {
		return o, nil
	}
	w := c.observe(s)
	if err := acts.Cordon(s, name); err != nil {
		return nil, err
	}
	denials, waited, err := w.empty(o, name)
	if err != nil {
		return nil, err
	}
	err = w.judge(o, SeverityWarning, noExcuse)
	for _, d := range denials {
		c.deny(o, name, d)
	}
	for _, f := range o.faults {
		if f.cause == causePending && f.severity == SeverityWarning {
			for _, stuck := range f.stuck {
				o.note("left Pending by a drain that no budget holds up", stuck.Pod)
			}
		}
	}
	w.judgeAvailability(o)
	o.script = []string{acts.DrainCommand(name, acts.Timeout(waited))}
	return o, err
}

// empty evicts a cordoned node's pods, and waits for them to go. It returns those that the eviction API refuses for good, and how long it took.
func (w *observer) empty(o *outcome, name string) (denials []denial, _ time.Duration, _ error) {
	var broken error
	left := acts.Movable(w.s, name)
	waited, err := acts.Await(w.s, func() bool {
		left, denials, broken = w.evict(w.s, o, left)
		return len(denials) == 0 || broken != nil
	})
	if err = errors.Join(err, broken); err != nil {
		return nil, 0, err
	}
	settling, err := w.calm()
	return denials, waited + settling, err
}

// deny records a pod that is never evicted. What keeps its budget from recovering is part of that fault, and none of its own.
func (c *checker) deny(o *outcome, node string, d denial) *fault {
	cause, owner, budget := causeBudget, c.ownerOf(d.pod), c.budgetOver(d.pod)
	switch {
	case !apierrors.IsTooManyRequests(d.err):
		cause = causeBudgets
	case !kube.Ready(d.pod):
		cause = causeUnready
	}
	f := o.fault(SeverityError, cause, owner)
	f.stuck = append(f.stuck, Stuck{d.pod, wordRefusal(d.err)})
	holdsUp := func(g *fault) bool {
		return cause != causeBudgets && g.severity == SeverityWarning && g.missing && c.budgetOver(g.stuck[0].Pod) == budget
	}
	if i := slices.IndexFunc(o.faults, holdsUp); i >= 0 && f.because == "" {
		g := o.faults[i]
		if f.pending, f.because = g.pending, words.Say(" while %s", g.text()); g.pending != nil {
			f.because = words.Say(" while %s stays Pending", podName(g.pending))
		}
		if g.owner == owner {
			o.drop(func(other *fault) bool { return other == g })
		}
	}
	f.summary = words.Say("Node %s cannot be drained: %s cannot be evicted%s", node, words.Count(len(f.stuck), "pod"), f.because)
	return f
}

// evict evicts the pods that can be at this instant. It returns the rest, and why for those that count.
func (c *checker) evict(s *sim.Simulator, o *outcome, pods []*corev1.Pod) (left []*corev1.Pod, denials []denial, err error) {
	refusals := map[*corev1.Pod]*apierrors.StatusError{}
	left, err = acts.Evict(s, pods, func(pod *corev1.Pod, refusal *apierrors.StatusError) {
		switch {
		case refusal != nil:
			refusals[pod] = refusal
		case isBare(pod) && c.counts(pod):
			c.remark(o, SeverityWarning, causeLost, pod, "evicted only by drain --force, since nothing creates a bare pod again")
		default:
			c.standIn(s, o, pod)
		}
	})
	for _, pod := range left {
		if c.counts(pod) {
			denials = append(denials, denial{pod, refusals[pod]})
		}
	}
	return left, denials, err
}

func wordRefusal(err *apierrors.StatusError) string {
	if details := err.Status().Details; details != nil && len(details.Causes) > 0 {
		return details.Causes[0].Message
	}
	return err.Error()
}
