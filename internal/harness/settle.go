package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
)

const (
	pollPeriod = 50 * time.Millisecond
	// lull is how long no pod must change before the cluster is looked at.
	lull = 150 * time.Millisecond
	// schedulerFlush outlasts the period at which kube-scheduler tries every waiting pod again.
	schedulerFlush = 33 * time.Second
	// stall is how long something may be seen to be under way without anything changing.
	stall = 45 * time.Second
	// jobBackoff is how long a Job waits to replace the first pod that it loses. It doubles with each.
	jobBackoff = 10 * time.Second
)

// ErrSpoilt means that the cluster's state proves nothing, because the machine stalled or the cluster never came to rest.
var ErrSpoilt = errors.New("spoilt")

// Settle waits until nothing more will happen, and returns that state.
//
// Nothing may be visibly under way. If every workload is whole, that is enough. To call one stuck takes more: the state
// must outlast every timer that it shows, and then stay the same while each controller is made to try again, and
// both it and the scheduler report empty queues before and after.
func (c *Cluster) Settle(ctx context.Context) (*State, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%w: the cluster does not come to rest", ErrSpoilt))
	defer cancel()
	last, since, nudged := "", time.Now(), false
	for {
		s, err := c.stateInLull(ctx, min(time.Second, max(lull, time.Since(since)/4)))
		if err != nil {
			return nil, errors.Join(context.Cause(ctx), err)
		}
		workloads := s.Workloads()
		if now := s.fingerprint(workloads); now != last {
			last, since, nudged = now, time.Now(), false
		}
		short := slices.DeleteFunc(slices.Clone(workloads), (*Workload).Whole)
		switch reason := s.underWay(workloads); {
		case reason != "" && time.Since(since) > stall:
			return nil, fmt.Errorf("%w: %s", ErrSpoilt, reason)
		case reason != "":
			continue
		case len(short) == 0 && len(s.DaemonSets) == 0: // nothing shows that a DaemonSet has seen the nodes as they are
			return s, nil
		case time.Since(since) < c.longestTimer(short):
			continue
		}
		switch idle, err := c.idle(ctx); {
		case err != nil:
			return nil, errors.Join(context.Cause(ctx), err)
		case !idle:
		case nudged || len(short) == 0:
			if s, err = c.state(ctx); err != nil || s.fingerprint(s.Workloads()) == last {
				return s, err
			}
		default:
			if err := c.nudge(ctx, short); err != nil {
				return nil, err
			}
			nudged = true
		}
	}
}

// stateInLull waits for a while, and then for a state during the reading of which no pod changes.
func (c *Cluster) stateInLull(ctx context.Context, while time.Duration) (*State, error) {
	for ; ; while = pollPeriod {
		if err := sleep(ctx, while); err != nil {
			return nil, err
		}
		before, err := c.kubelet.status()
		if err != nil {
			return nil, err
		}
		if time.Since(before) < lull {
			continue
		}
		s, err := c.state(ctx)
		if after, _ := c.kubelet.status(); err != nil || after.Equal(before) {
			return s, err
		}
	}
}

// fingerprint differs between states if anything has made progress.
func (s *State) fingerprint(workloads []*Workload) string {
	var b strings.Builder
	for _, pod := range s.Pods {
		fmt.Fprintln(&b, pod.UID, pod.Spec.NodeName, pod.Status.NominatedNodeName, pod.Status.Phase, IsReady(&pod), pod.DeletionTimestamp != nil)
	}
	for _, w := range workloads {
		fmt.Fprintln(&b, w.Key, w.Wants, w.Rolled, w.busy, w.failures)
	}
	for _, set := range s.ReplicaSets {
		fmt.Fprintln(&b, set.UID, set.Generation)
	}
	for _, quota := range s.Quotas {
		fmt.Fprintln(&b, quota.ResourceVersion)
	}
	return b.String()
}

// underWay names something that is sure to change, or returns "".
func (s *State) underWay(workloads []*Workload) string {
	for _, pod := range s.Pods {
		node := s.Node(pod.Spec.NodeName)
		staysOnDeadNodes := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" && t.Effect == "" })
		switch dead := hasTaint(node, outOfService.Key); {
		case pod.DeletionTimestamp != nil:
			return pod.Name + " is terminating"
		case node == nil && (WhyWaiting(&pod) == "" || pod.Status.NominatedNodeName != ""):
			return pod.Name + " is being scheduled"
		case dead && !staysOnDeadNodes:
			return pod.Name + " is yet to be evicted"
		case node != nil && !dead && pod.Status.Phase == corev1.PodPending:
			return pod.Name + " is starting"
		}
	}
	for _, w := range workloads {
		if w.busy {
			return "the controller of " + w.Key.String() + " is behind"
		}
	}
	for _, budget := range s.Budgets {
		selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector) // the API server has accepted it
		ready := s.count(budget.Namespace, func(pod *corev1.Pod) bool { return IsReady(pod) && selector.Matches(labels.Set(pod.Labels)) })
		is := budget.Status
		// The controller gives up on a budget that needs the scale of an owner that has none.
		gaveUp := slices.ContainsFunc(is.Conditions, func(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason })
		// And of several budgets over one pod, it hears of the pod for only one.
		shared := slices.ContainsFunc(s.Budgets, func(other policyv1.PodDisruptionBudget) bool {
			return other.UID != budget.UID && equality.Semantic.DeepEqual(other.Spec.Selector, budget.Spec.Selector)
		})
		if !gaveUp && (is.ObservedGeneration < budget.Generation || !shared && int64(is.CurrentHealthy) != ready) {
			return "the budget " + budget.Name + " is being counted"
		}
	}
	for _, quota := range s.Quotas {
		used, counted := quota.Status.Used[corev1.ResourcePods]
		if !equality.Semantic.DeepEqual(quota.Status.Hard, quota.Spec.Hard) || len(quota.Status.Used) < len(quota.Spec.Hard) ||
			counted && used.Value() != s.count(quota.Namespace, func(*corev1.Pod) bool { return true }) {
			return "the quota " + quota.Name + " is being counted"
		}
	}
	return ""
}

func (s *State) count(namespace string, counts func(*corev1.Pod) bool) (n int64) {
	for _, pod := range s.Pods {
		if pod.Namespace == namespace && counts(&pod) {
			n++
		}
	}
	return n
}

// longestTimer returns how long the workloads may be waiting for a clock.
func (c *Cluster) longestTimer(short []*Workload) (longest time.Duration) {
	for _, w := range short {
		if w.minReadySeconds > 0 {
			longest = max(longest, time.Duration(w.minReadySeconds+1)*time.Second)
		}
		if w.Key.Kind == kube.Job.Name && len(w.Pods) < w.Wants {
			longest = max(longest, 3*time.Second) // its controller gathers events for a second
		}
		if w.failures > 0 && len(w.Pods) < w.Wants {
			longest = max(longest, jobBackoff<<(w.failures-1)+3*time.Second)
		}
		// The scheduler does not wake a pod when another goes whose anti-affinity kept it out. Its message is all that tells.
		overlooked := func(pod *corev1.Pod) bool {
			return c.Patient || strings.Contains(WhyWaiting(pod), "existing pods anti-affinity")
		}
		if slices.ContainsFunc(w.Waiting(), overlooked) {
			longest = max(longest, schedulerFlush)
		}
	}
	return longest
}

// nudge makes the workloads' controllers try again at once. After a refusal they would back off, for up to a quarter of an hour.
func (c *Cluster) nudge(ctx context.Context, short []*Workload) error {
	c.nudges++
	patch := object{"metadata": object{"annotations": object{"example.com/nudge": strconv.Itoa(c.nudges)}}}
	for _, w := range short {
		for _, maker := range w.makers {
			if err := c.Patch(ctx, maker, patch); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	schedulerWork = regexp.MustCompile(`(?m)^scheduler_(?:pending_pods\{queue="(?:active|backoff)"\}|goroutines\{.*\}) (\S+)$`)
	workAdded     = regexp.MustCompile(`(?m)^workqueue_adds_total\{name="(?:` + workQueues + `)"\} (\S+)$`)
	workDone      = regexp.MustCompile(`(?m)^workqueue_work_duration_seconds_count\{name="(?:` + workQueues + `)"\} (\S+)$`)
)

const workQueues = "deployment|replicaset|statefulset|daemonset|job|disruption|resource_quota_controller_resource_changes|resourcequota_primary|resourcequota_priority|noexec_taint_node|noexec_taint_pod|garbage_collector_attempt_to_delete"

// idle reports whether the scheduler and the controllers have nothing queued and nothing in hand.
func (c *Cluster) idle(ctx context.Context) (bool, error) {
	var scheduler, controllers []byte
	err := errors.Join(
		c.controllers.do(ctx, http.MethodGet, "/metrics", nil, &controllers),
		c.scheduler.do(ctx, http.MethodGet, "/metrics", nil, &scheduler))
	added := total(workAdded, controllers)
	return total(schedulerWork, scheduler) == 0 && added > 0 && added == total(workDone, controllers), err
}

func total(metric *regexp.Regexp, metrics []byte) (sum float64) {
	for _, match := range metric.FindAllSubmatch(metrics, -1) {
		value, _ := strconv.ParseFloat(string(match[1]), 64) // Prometheus writes only numbers there
		sum += value
	}
	return sum
}
