package schedule

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/priority"
)

// A Profile is a set of rules, as one of kube-scheduler's profiles is. Start from [DefaultProfile]:
// one without predicates lets any pod onto any node, and says so in a caveat.
type Profile struct {
	// Name is the schedulerName of the pods that it serves. Empty means "default-scheduler".
	Name string
	// Predicates run in order; the first to refuse a node gives the reason that the message counts.
	Predicates []Predicate
	Scorers    []Weighted
	// NoPreemption and IgnoreGates turn off the DefaultPreemption and SchedulingGates plugins.
	NoPreemption, IgnoreGates bool
	// ScoresEveryNode says that the real scheduler has percentageOfNodesToScore at 100.
	// podfit never samples nodes; this only drops the caveat about sampling.
	ScoresEveryNode bool
	// Caveats are added to every decision.
	Caveats []string

	// The rest may be nil. Like a rule, each must be deterministic and leave its input alone.

	// Order sorts the queue of [Scheduler.ScheduleAll] and of the simulator: it is negative if a goes first. Where it is 0, the
	// default order holds. All profiles share one queue, and the first profile's Order counts.
	Order func(c *Cluster, a, b *corev1.Pod) int
	// MayEvict says whether the pod may preempt a victim. It is asked only about pods of lower priority.
	MayEvict func(c *Cluster, pod, victim *corev1.Pod) bool
	// CompareCandidates chooses among the nodes where preemption would work: it is negative if a is better. Where it is 0, their Cost decides.
	CompareCandidates func(c *Cluster, a, b priority.Candidate) int
	// Gang returns the labels of the pods, in the pod's namespace, that are placed with it all or nothing, and how many
	// of them must have nodes. It returns no labels for a pod that goes alone. While a gang is short of its size, a member's decision
	// has those of the other waiting members in [Decision.Gang]. If they cannot reach the size, all are Pending and evict no one.
	Gang func(c *Cluster, pod *corev1.Pod) (members map[string]string, size int)
}

func (p Profile) clone() Profile {
	p.Predicates, p.Scorers, p.Caveats = slices.Clone(p.Predicates), slices.Clone(p.Scorers), slices.Clone(p.Caveats)
	return p
}

// DefaultProfile returns a new copy of kube-scheduler's default profile.
func DefaultProfile() Profile {
	return Profile{
		Name: corev1.DefaultSchedulerName,
		Predicates: []Predicate{
			NodeUnschedulable{}, NodeName{}, TaintToleration{}, NodeAffinity{}, NodePorts{}, NodeResourcesFit{},
			VolumeRestrictions{}, NodeVolumeLimits{}, VolumeBinding{}, VolumeZone{},
			PodTopologySpread{}, InterPodAffinity{}, NodeDeclaredFeatures{},
		},
		Scorers: []Weighted{
			{TaintToleration{}.Scorer(), 3},
			{NodeAffinity{}.Scorer(), 2},
			{NodeResourcesFit{}.Scorer(), 1},
			{VolumeBinding{}.Scorer(), 1},
			{PodTopologySpread{}.Scorer(), 2},
			{InterPodAffinity{}.Scorer(), 2},
			{NodeResourcesBalancedAllocation{}, 1},
			{ImageLocality{}, 1},
		},
	}
}

// validate returns what a predicate or a scorer says is wrong with its arguments.
func validate(rule interface{ Name() string }) error {
	if v, ok := rule.(interface{ Validate() error }); ok {
		if err := v.Validate(); err != nil {
			return fmt.Errorf("%s: %w", rule.Name(), err)
		}
	}
	return nil
}

func (p *Profile) check() error {
	var errs []error
	seen := map[string]bool{}
	note := func(role string, rule interface{ Name() string }) {
		label := role + " " + rule.Name()
		if seen[label] {
			errs = append(errs, fmt.Errorf("%s is listed twice", label))
		}
		seen[label] = true
		if err := validate(rule); err != nil {
			errs = append(errs, fmt.Errorf("%s %w", role, err))
		}
	}
	for _, predicate := range p.Predicates {
		if predicate == nil {
			errs = append(errs, errors.New("a predicate is nil"))
		} else {
			note("predicate", predicate)
		}
	}
	for _, w := range p.Scorers {
		if err := w.check(); err != nil {
			errs = append(errs, err)
		} else {
			note("scorer", w.Scorer)
		}
	}
	return errors.Join(errs...)
}
