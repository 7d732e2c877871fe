package schedule

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// A Scheduler answers questions about a pod and a [Cluster]. It holds no state but its profiles,
// so any number of goroutines may share one. The zero Scheduler, like a nil one, has the [DefaultProfile].
//
// The pod in a question need not be in the cluster. A bound one takes up its room like any other, and its
// nodeName holds it to its node: to ask where else it could go, [Cluster.Unbind] it in a fork, and ask about the fork's pod.
type Scheduler struct {
	profiles []Profile
	seed     int
}

var defaultProfiles = []Profile{DefaultProfile()}

// New returns a scheduler with these profiles, or with the default one if there are none.
// A pod whose schedulerName has no profile gets the first, with a caveat.
func New(profiles ...Profile) (*Scheduler, error) {
	s := &Scheduler{}
	for _, p := range profiles {
		p.Name = cmp.Or(p.Name, corev1.DefaultSchedulerName)
		if slices.ContainsFunc(s.profiles, func(other Profile) bool { return other.Name == p.Name }) {
			return nil, fmt.Errorf("two profiles are named %s", p.Name)
		}
		if err := p.check(); err != nil {
			return nil, fmt.Errorf("profile %s: %w", p.Name, err)
		}
		if p.Order != nil && len(s.profiles) > 0 && s.profiles[0].Order == nil {
			return nil, fmt.Errorf("profile %s: all profiles share one queue, so it is the first that must have the Order", p.Name)
		}
		s.profiles = append(s.profiles, p.clone())
	}
	return s, nil
}

// Serves reports whether a profile has this name. In a real cluster, a pod whose scheduler is absent just waits.
func (s *Scheduler) Serves(schedulerName string) bool {
	_, named := s.profileFor(schedulerName)
	return named
}

// Profiles returns a copy of the scheduler's profiles, such as to make another with one more rule.
func (s *Scheduler) Profiles() []Profile {
	profiles := slices.Clone(s.all())
	for i := range profiles {
		profiles[i] = profiles[i].clone()
	}
	return profiles
}

func (s *Scheduler) all() []Profile {
	if s == nil || len(s.profiles) == 0 {
		return defaultProfiles
	}
	return s.profiles
}

func (s *Scheduler) profileFor(schedulerName string) (p *Profile, named bool) {
	profiles := s.all()
	name := cmp.Or(schedulerName, corev1.DefaultSchedulerName)
	for i := range profiles {
		if profiles[i].Name == name {
			return &profiles[i], true
		}
	}
	return &profiles[0], false
}

// Schedule runs one scheduling cycle for the pod, preemption included. It changes nothing: see [Cluster.Commit].
func (s *Scheduler) Schedule(c *Cluster, pod *corev1.Pod) (*Decision, error) {
	return s.decide(c, pod, false)
}

// Explain returns the decision of [Scheduler.Schedule] with its Nodes and Candidates filled in, which takes longer.
func (s *Scheduler) Explain(c *Cluster, pod *corev1.Pod) (*Decision, error) {
	return s.decide(c, pod, true)
}

func (s *Scheduler) decide(c *Cluster, pod *corev1.Pod, explain bool) (*Decision, error) {
	d, err := s.decideAlone(c, pod, explain)
	if err != nil {
		return nil, err
	}
	return s.withGang(c, d)
}

func (s *Scheduler) decideAlone(c *Cluster, pod *corev1.Pod, explain bool) (*Decision, error) {
	return ask(s, c, pod, func(cy *cycle) (*Decision, error) {
		return cy.decide(func(d *Decision) { cy.attempt(d, explain) }), nil
	})
}

// Feasible returns, sorted, the nodes that the pod fits as they are. Like the
// other quick questions it neither scores nor preempts, and overlooks scheduling gates and gangs.
func (s *Scheduler) Feasible(c *Cluster, pod *corev1.Pod) ([]string, error) {
	return ask(s, c, pod, func(cy *cycle) ([]string, error) {
		return cy.store.Nodes.Names.Sorted(cy.filter(nil)), nil
	})
}

// FeasibleSet is [Scheduler.Feasible] without the cost of naming the nodes.
func (s *Scheduler) FeasibleSet(c *Cluster, pod *corev1.Pod) (NodeSet, error) {
	return ask(s, c, pod, func(cy *cycle) (NodeSet, error) { return NodeSet{cy.store, slices.Clone(cy.filter(nil))}, nil })
}

// Fits reports whether the pod fits the named node, which must exist.
func (s *Scheduler) Fits(c *Cluster, pod *corev1.Pod, node string) (bool, error) {
	name, err := s.FirstFit(c, pod, node)
	return name != "", err
}

// Reasons returns all that keeps the pod off the named node, which must exist:
// one [Verdict]'s, without the cost of the others.
func (s *Scheduler) Reasons(c *Cluster, pod *corev1.Pod, node string) ([]Reason, error) {
	return ask(s, c, pod, func(cy *cycle) ([]Reason, error) {
		id, err := nodeID(cy.store, node)
		if err != nil {
			return nil, err
		}
		cy.trial.begin(id)
		return cy.trial.allReasons(), nil
	})
}

// FirstFit returns the first of the named nodes that the pod fits, or "" if it fits none.
func (s *Scheduler) FirstFit(c *Cluster, pod *corev1.Pod, nodes ...string) (string, error) {
	return ask(s, c, pod, func(cy *cycle) (string, error) {
		for _, name := range nodes {
			id, err := nodeID(cy.store, name)
			if err != nil {
				return "", err
			}
			if cy.fits(id) {
				return name, nil
			}
		}
		return "", nil
	})
}

// ask prepares a cycle in pooled memory, and puts one question to it.
func ask[T any](s *Scheduler, c *Cluster, pod *corev1.Pod, question func(*cycle) (T, error)) (T, error) {
	var none T
	cy := cycles.Get().(*cycle)
	defer cy.recycle()
	if err := cy.start(c, pod); err != nil {
		return none, err
	}
	if s != nil {
		cy.seed = s.seed
	}
	var named bool
	cy.profile, named = s.profileFor(pod.Spec.SchedulerName)
	if !named {
		wanted := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
		cy.caveat(words.Say("no profile is named %q, so this is the answer of %s", wanted, cy.profile.Name))
	}
	cy.prepare()
	answer, err := question(cy)
	if err := cmp.Or(cy.err, err); err != nil {
		return none, kube.ErrorIn(pod, err)
	}
	return answer, nil
}
