package advise

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/sim"
)

func (c *checker) drain() suite { return suite{cases: c.liveNodes(), try: c.drainNode} }

// drainNode does what kubectl drain does: it cordons the node, and evicts its pods as their budgets allow.
func (c *checker) drainNode(s *sim.Simulator, name string) (*outcome, error) {
	o, left := &outcome{lost: []string{name}}, movable(s, name)
	if !slices.ContainsFunc(left, func(pod *corev1.Pod) bool { return c.covers(pod.Namespace, pod.Labels) }) {
		return o, nil
	}
	node := s.Node(name).DeepCopy()
	node.Spec.Unschedulable = true
	if _, err := s.Update(node); err != nil {
		return nil, err
	}
	var refused []Stuck
	var fault error
	waited, err := await(s, func() bool {
		left, refused, fault = c.evict(s, o, left)
		return len(refused) == 0 || fault != nil
	})
	if err = errors.Join(err, fault); err != nil {
		return nil, err
	}
	if len(refused) == 0 {
		if err := s.Advance(pause); err != nil {
			return nil, err
		}
		return o, c.judge(s, o, c.isDisplaced, func(*corev1.Pod) string {
			return "left Pending by a drain that no budget holds up"
		})
	}

	// A replacement that finds no node is what keeps the budget from recovering.
	holdsUp := func(pod *corev1.Pod) bool {
		budget := budgetOver(s, refused[0].Pod)
		return budget != nil && budget == budgetOver(s, pod)
	}
	err = c.judge(s, o, holdsUp, noExcuse)
	o.summary = "Node " + name + " cannot be drained: " + words.Count(len(refused), "pod") + " cannot be evicted"
	if o.stuck = refused; o.pending != nil {
		o.summary += " while " + podName(o.pending) + " stays Pending"
	} else {
		o.cure = func() []Fix { return c.loosenBudget(name, budgetOver(c.settled, refused[0].Pod)) }
	}
	o.script = []string{words.Command("kubectl", "drain", name, "--ignore-daemonsets", "--delete-emptydir-data", "--force", timeout(waited))}
	return o, err
}

// evict evicts all the pods that can be at this instant. It returns the rest, and why for those that count.
func (c *checker) evict(s *sim.Simulator, o *outcome, pods []*corev1.Pod) (left []*corev1.Pod, refused []Stuck, _ error) {
	for _, pod := range pods {
		if now := s.Pod(pod.Namespace, pod.Name); now == nil || now.UID != pod.UID {
			continue
		}
		counts := c.covers(pod.Namespace, pod.Labels)
		err := s.Evict(pod.Namespace, pod.Name, metav1.DeleteOptions{})
		refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
		switch {
		case isRefusal:
			if left = append(left, pod); counts {
				refused = append(refused, Stuck{pod, wordRefusal(refusal)})
			}
		case err != nil:
			return nil, nil, err
		case isBare(pod) && counts:
			o.note("evicted only by drain --force, since nothing creates a bare pod again", pod)
		default:
			standIn(s, o, pod)
		}
	}
	if len(left) > 0 && len(left) < len(pods) { // a replacement may have restored a budget
		return c.evict(s, o, left)
	}
	return left, refused, nil
}

func wordRefusal(err *apierrors.StatusError) string {
	if details := err.Status().Details; details != nil && len(details.Causes) > 0 {
		return details.Causes[0].Message
	}
	return err.Error()
}

// budgetOver returns the first budget that selects the pod, or nil.
func budgetOver(s *sim.Simulator, pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	for _, obj := range s.List(kube.PodDisruptionBudget.Name, pod.Namespace) {
		if kube.Selector(obj).Matches(labels.Set(pod.Labels)) {
			return obj.(*policyv1.PodDisruptionBudget)
		}
	}
	return nil
}

// loosenBudget returns the fix of letting one pod go at a time, if the node then drains.
func (c *checker) loosenBudget(node string, budget *policyv1.PodDisruptionBudget) []Fix {
	if budget == nil {
		return nil
	}
	loosen := func(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
		b = b.DeepCopy()
		b.Spec.MinAvailable, b.Spec.MaxUnavailable = nil, new(intstr.FromInt32(1))
		return b
	}
	s, given := c.settled.Fork(), find[*policyv1.PodDisruptionBudget](c.input(), budget.Namespace, budget.Name)
	if _, err := s.Update(loosen(budget)); err != nil || given == nil || !passes(c.drainNode(s.Fork(), node)) {
		return nil
	}
	// A budget in an input keeps the status that it is given, so it needs the new one.
	fixed := loosen(given)
	if updated, err := s.Get(kube.PodDisruptionBudget.Name, budget.Namespace, budget.Name); err == nil {
		fixed.Status = updated.(*policyv1.PodDisruptionBudget).Status
	}
	return patchFix(Change{ChangeBudget, "set maxUnavailable: 1 in PodDisruptionBudget " + budget.Name}, fixed, object{"minAvailable": nil, "maxUnavailable": 1})
}
