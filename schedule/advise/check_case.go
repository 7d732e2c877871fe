package advise

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// The causes of findings. Accepted findings are filed under them, so they never change.
const (
	causePending      = "pending"      // a pod finds no node
	causeRefused      = "refused"      // admission or a kubelet refuses a pod, or another object
	causeVolume       = "volume"       // a pod's ReadWriteOnce volume is attached to another node
	causeHeld         = "held"         // a controller waits for a pod that never gets ready
	causeNoRetries    = "no-retries"   // a Job gives up
	causeBudget       = "budget"       // a budget never allows an eviction
	causeBudgets      = "two-budgets"  // a pod has several, which the eviction API refuses
	causeUnready      = "unready"      // a budget keeps a pod that is not ready
	causeAvailability = "availability" // too few replicas are left
	causeEvicted      = "evicted"      // a pod is preempted
	causeLost         = "lost"         // a pod goes that nothing creates again
	causeTied         = "tied"         // a pod can run only on the lost node
	causeStays        = "stays"        // a pod tolerates a dead node
	causeOnDelete     = "on-delete"    // the next pod to be deleted does not come back
	causeNextRollout  = "next-rollout" // this change rolls out, and the next would not
	causeMaximum      = "autoscaler-maximum"
	causeNextUpgrade  = "next-upgrade" // a hook would not fit beside this release
	causeGated        = "gated"
	causePaused       = "paused"
	causeMissingPods  = "missing-pods" // the input lacks pods that a workload wants, and does not say why
	causeAssumed      = "assumed"      // a decision has a caveat
	causeNothing      = "nothing-checked"
	causeInput        = "input" // the reader warns of a manifest
)

// A suite is the cases of one check.
type suite struct {
	cases []string
	// try plays one case on its own fork of the settled state.
	try func(s *sim.Simulator, name string) (*outcome, error)
	// moves reports whether the verdict rests on where the like of a settled pod can go.
	moves func(*corev1.Pod) bool
	// skipped are the workloads that could not be tried, and remark is a note on the check as a whole.
	skipped []*fault
	remark  string
}

func (c *checker) suite(name Check) suite {
	return map[Check]func() suite{Fits: c.fits, NodeLoss: c.nodeLoss, ZoneLoss: c.zoneLoss, Drain: c.drain, Rollout: c.rollout, Upgrade: c.upgrade}[name]()
}

// An outcome is how one case ended.
type outcome struct {
	faults []*fault
	// byOwner may also have faults that have since been dropped.
	byOwner map[kube.Key][]*fault
	notes   []Note
	// lead starts the summary of each fault, and script plays the case up to where they show.
	lead   string
	script []string
	// certain is set if no lot was drawn.
	certain bool

	// cluster is where Pending pods are explained. Its lost nodes are beyond repair.
	cluster *schedule.Cluster
	lost    []string
	// lostZone is the one in which no pool grows.
	lostZone string
	lows     []Low
}

// A fault is what one cause does to one workload in one case.
type fault struct {
	severity Severity
	cause    string
	owner    kube.Key
	stuck    []Stuck
	// missing is set if the stuck pods are ones that the workload wants and does not have running.
	missing bool
	// pending is the pod to explain, if any.
	pending *corev1.Pod
	// summary, unless it is set, is the outcome's lead and the fault's text, which ends with because.
	summary, because string
	// unhelped says why no pool grows for the Pending pods.
	unhelped string
	dropped  bool
}

// fault returns the one with this cause and owner, which it adds if need be.
func (o *outcome) fault(severity Severity, cause string, owner kube.Key) *fault {
	for _, f := range o.byOwner[owner] {
		if f.severity == severity && f.cause == cause && !f.dropped {
			return f
		}
	}
	if o.byOwner == nil {
		o.byOwner = map[kube.Key][]*fault{}
	}
	f := &fault{severity: severity, cause: cause, owner: owner}
	o.faults, o.byOwner[owner] = append(o.faults, f), append(o.byOwner[owner], f)
	return f
}

// drop takes back the faults that match.
func (o *outcome) drop(match func(*fault) bool) {
	o.faults = slices.DeleteFunc(o.faults, func(f *fault) bool {
		f.dropped = match(f)
		return f.dropped
	})
}

// lack records a pod that a workload does not have running.
func (o *outcome) lack(severity Severity, cause string, owner kube.Key, stuck Stuck) *fault {
	f := o.fault(severity, cause, owner)
	f.stuck, f.missing = append(f.stuck, stuck), true
	return f
}

func (f *fault) text() string {
	switch n := len(f.stuck); {
	case f.cause == causePending:
		return podsThat(n, "stays Pending%s", "stay Pending%s", f.unhelped)
	case f.cause == causeVolume:
		return words.Say("%s %s", words.Count(n, "pod"), f.stuck[0].Message)
	case f.cause == causeRefused && f.missing:
		return words.Say("%s %s", f.owner, f.stuck[0].Message)
	}
	return f.because
}

func (o *outcome) summary(f *fault) string {
	return cmp.Or(f.summary, words.Say("%s%s", o.lead, f.text()))
}

func (o *outcome) note(message string, pod *corev1.Pod) {
	o.notes = append(o.notes, Note{Message: message, Pods: []*corev1.Pod{pod}})
}

// remark records what does not fail a case, both as a note and as a finding.
func (c *checker) remark(o *outcome, severity Severity, cause string, pod *corev1.Pod, message string) {
	o.note(message, pod)
	f := o.fault(severity, cause, c.ownerOf(pod))
	f.stuck = append(f.stuck, Stuck{pod, message})
	f.because = podsThat(len(f.stuck), "is %s", "are %s", message)
}

// An excuse reports whether a pod that does not run is not to count, having recorded why.
type excuse func(*corev1.Pod) bool

func noExcuse(*corev1.Pod) bool { return false }

// judgePending records those of the pods that count and have no node.
func (c *checker) judgePending(s *sim.Simulator, o *outcome, severity Severity, pods []*corev1.Pod, excused excuse) error {
	var last *schedule.Decision
	for _, pod := range pods {
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || !c.counts(pod) {
			continue
		}
		if o.cluster == nil {
			o.cluster = s.Cluster()
		}
		d, err := last, error(nil)
		if last == nil || last.Outcome != schedule.Pending || !c.knownRules() || kube.Likeness(pod) == nil || kube.Likeness(pod) != kube.Likeness(last.Pod) {
			d, err = c.scheduler.Schedule(o.cluster, pod)
		}
		switch last = d; {
		case err != nil:
			return err
		case d.Outcome == schedule.Gated:
			c.remark(o, SeverityUnjudged, causeGated, pod, "not counted: held back by a scheduling gate")
		case d.Placed(): // it waits for a scheduler that is not simulated, as its caveat says
			if err := o.cluster.Commit(d); err != nil {
				return err
			}
		case !excused(pod):
			f := o.lack(severity, causePending, c.ownerOf(pod), Stuck{pod, d.Message})
			if f.pending = f.stuck[0].Pod; len(f.stuck) == 1 {
				f.unhelped = c.unhelped(o, pod)
			}
		}
	}
	return nil
}

// An obstacle is a refusal in the simulator, as a finding tells it.
type obstacle struct {
	Stuck
	cause string
	// subject is what was refused, or its controller.
	subject, owner kube.Key
}

// obstacles returns the refusals that count. One of a workload has a pod of its template, and one of any other object a pod with its labels.
func (c *checker) obstacles(s *sim.Simulator) (all []obstacle) {
	for _, r := range s.Refusals() {
		if x := c.obstacle(r); c.counts(x.Pod) {
			all = append(all, x)
		}
	}
	return all
}

func (c *checker) obstacle(r admit.Refusal) obstacle {
	subject := r.Subject.(kube.Object)
	x := obstacle{Stuck{Message: r.Message}, causeRefused, kube.KeyOf(subject), kube.KeyOf(subject)}
	template, _ := kube.Template(subject)
	if x.Pod, _ = subject.(*corev1.Pod); template != nil {
		x.Pod = workload.Pod(subject, template)
		if x.owner = c.ownerOf(x.Pod); x.subject.Manager() != nil && !isBare(subject) {
			x.owner = kube.Controller(subject)
		}
	} else if x.Pod == nil {
		x.Pod = &corev1.Pod{}
		x.Pod.Namespace, x.Pod.Labels = subject.GetNamespace(), subject.GetLabels()
	} else if x.owner = c.ownerOf(x.Pod); r.Index < 0 && x.Pod.Spec.NodeName != "" {
		x.cause = causeVolume
	}
	return x
}

// judgeHeld records an ordered workload that makes no more pods because one of these never gets ready.
// It reports whether there is such a pod. If another fault already tells of that pod, this one would add nothing.
func (o *outcome) judgeHeld(severity Severity, owner kube.Key, pods, missing []*corev1.Pod) bool {
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !kube.Ready(pod) })
	if i < 0 {
		return false
	}
	told := func(f *fault) bool {
		return !f.dropped && (f.missing || f.severity == SeverityUnjudged) && slices.ContainsFunc(f.stuck, func(s Stuck) bool { return s.Pod.UID == pods[i].UID })
	}
	if slices.ContainsFunc(o.byOwner[owner], told) {
		return true
	}
	because := words.Say("%s waits for %s, which never gets ready", owner, pods[i].Name)
	for _, pod := range missing {
		o.lack(severity, causeHeld, owner, Stuck{pod, "not created again: " + because})
	}
	f := o.fault(severity, causeHeld, owner)
	if f.because = because; len(missing) > 0 {
		f.because = podsThat(len(missing), "does not come back: %s", "do not come back: %s", because)
	} else {
		f.stuck = []Stuck{{pods[i], "not ready"}}
	}
	return true
}
