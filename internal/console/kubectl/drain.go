package kubectl

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

type drainer struct {
	*command
	force, ignoreDaemonSets, deleteEmptyDir, noEviction bool
	grace, skipAfter                                    int64 // in seconds
	timeout                                             time.Duration
	pods                                                labels.Selector
}

func drain(c *command) func([]string) error {
	d := drainer{command: c}
	c.flags.BoolVar(&d.force, "force", false, "")
	c.flags.BoolVar(&d.ignoreDaemonSets, "ignore-daemonsets", false, "")
	c.flags.BoolVar(&d.deleteEmptyDir, "delete-emptydir-data", false, "")
	c.flags.BoolVar(&d.noEviction, "disable-eviction", false, "")
	c.flags.Int64Var(&d.grace, "grace-period", -1, "")
	c.flags.Int64Var(&d.skipAfter, "skip-wait-for-delete-timeout", 0, "")
	c.flags.DurationVar(&d.timeout, "timeout", 0, "")
	selector := c.flags.String("pod-selector", "", "")
	return func(args []string) (err error) {
		if d.pods, err = labels.Parse(*selector); err != nil {
			return errors.New("--pod-selector=<pod_selector> must be a valid label selector")
		}
		nodes := c.nodes(args)
		if c.setCordon(nodes, "cordon"); c.errs != nil {
			return nil
		}
		var pending []string
		for _, node := range nodes {
			errs := d.drain(node.GetName())
			if errs == nil {
				c.report(node, "drained")
				continue
			}
			fmt.Fprintf(c.Stderr, "error: unable to drain node %q due to error: %v, continuing command...\n",
				node.GetName(), utilerrors.NewAggregate(errs))
			pending, c.errs = append(pending, node.GetName()), append(c.errs, errs...)
		}
		if c.listErrors = true; pending != nil {
			fmt.Fprintf(c.Stderr, "There are pending nodes to be drained:\n %s\n", strings.Join(pending, "\n "))
		}
		return nil
	}
}

// givenUp reports whether a pod has outstayed its grace period by more than --skip-wait-for-delete-timeout.
func (d drainer) givenUp(pod kube.Object) bool {
	due := pod.GetDeletionTimestamp()
	return d.skipAfter > 0 && due != nil && int64(d.Now().Sub(due.Time)/time.Second) > d.skipAfter
}

// judge says whether a pod is to be evicted, and gives any warning about it or any obstacle that stops the drain.
func (d drainer) judge(pod *corev1.Pod) (evict bool, warning, obstacle string) {
	owner := metav1.GetControllerOf(pod)
	daemon := owner != nil && owner.Kind == kube.DaemonSet.Name
	local := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	switch {
	case kube.Mirror(pod) || d.givenUp(pod) || !d.pods.Matches(labels.Set(pod.Labels)):
		return false, "", ""
	case kube.Finished(pod):
		return true, "", ""
	case daemon && d.ignoreDaemonSets:
		return false, "ignoring DaemonSet-managed Pods", ""
	case daemon:
		return false, "", "DaemonSet-managed Pods (use --ignore-daemonsets to ignore)"
	case local && !d.deleteEmptyDir:
		return false, "", "Pods with local storage (use --delete-emptydir-data to override)"
	case owner == nil && !d.force: // kubectl does say "cannot delete" twice
		return false, "", "cannot delete Pods that declare no controller (use --force to override)"
	case owner == nil:
		return true, "deleting Pods that declare no controller", ""
	}
	return true, "", ""
}

// reasons lists pods under the remark that was made of them, in order of first mention.
type reasons struct{ remarks, lines []string }

func (r *reasons) add(remark string, pod *corev1.Pod) {
	name := pod.Namespace + "/" + pod.Name
	if i := slices.Index(r.remarks, remark); i >= 0 {
		r.lines[i] += ", " + name
	} else if remark != "" {
		r.remarks, r.lines = append(r.remarks, remark), append(r.lines, remark+": "+name)
	}
}

func (d drainer) drain(node string) (errs []error) {
	var victims []*corev1.Pod
	var warnings, obstacles reasons
	byKey := func(a, b *corev1.Pod) int { return kube.KeyOf(a).Compare(kube.KeyOf(b)) }
	for _, pod := range slices.SortedFunc(slices.Values(d.Sim.PodsOn(node)), byKey) {
		evict, warning, obstacle := d.judge(pod)
		warnings.add(warning, pod)
		obstacles.add(obstacle, pod)
		if evict {
			victims = append(victims, pod)
		}
	}
	for _, line := range obstacles.lines {
		errs = append(errs, errors.New("cannot delete "+line))
	}
	if errs != nil {
		return errs
	}
	if warnings.lines != nil {
		d.warnf("%s", strings.Join(warnings.lines, "; "))
	}
	if d.dryRun == dryRunClient {
		for _, pod := range victims {
			fmt.Fprintf(d.Stdout, "evicting pod %s/%s%s\n", pod.Namespace, pod.Name, d.dryRunNote())
		}
		return nil
	}
	left, errs := d.evictAll(victims)
	if errs != nil {
		fmt.Fprintf(d.Stderr, "There are pending pods in node %q when an error occurred: %v\n",
			node, utilerrors.NewAggregate(errs))
		for _, pod := range left {
			fmt.Fprintln(d.Stderr, printers.Name(pod))
		}
	}
	return errs
}

// evictAll evicts pods, retrying those that a budget protects, and waits for them to go. It returns those that did not.
func (d drainer) evictAll(blocked []*corev1.Pod) (left []*corev1.Pod, errs []error) {
	const retryAfter = 5 * time.Second
	var leaving []*corev1.Pod
	deadline, retryAt := d.deadline(d.timeout), d.Now()
	done := map[bool]string{false: "evicted", true: "deleted"}[d.noEviction]
	expired := func() bool { return !deadline.IsZero() && !d.Now().Before(deadline) }
	changed := true
	attempt := func(pod *corev1.Pod) (over bool) {
		switch err := d.evict(pod, expired()); {
		case apierrors.IsTooManyRequests(err):
			fmt.Fprintf(d.Stderr, "error when evicting pods/%q -n %q (will retry after %v): %v\n",
				pod.Name, pod.Namespace, retryAfter, err)
			return false
		case err != nil:
			err = fmt.Errorf("error when evicting pods/%q -n %q: %w", pod.Name, pod.Namespace, err)
			left, errs = append(left, pod), append(errs, err)
		case !d.isDryRun():
			leaving, changed = append(leaving, pod), true
		}
		return true
	}
	// Without a timeout, a retry waits for some change, or a blocked drain would fill the screen.
	for ; ; changed = true {
		if len(blocked) > 0 && !d.Now().Before(retryAt) {
			retryAt, changed = d.Now().Add(retryAfter), false
			// kubectl sends its evictions together, before any replacement can be ready.
			if err := d.Sim.Batch(func() error { blocked = slices.DeleteFunc(blocked, attempt); return nil }); err != nil {
				return blocked, []error{err}
			}
		}
		leaving = slices.DeleteFunc(leaving, func(pod *corev1.Pod) bool {
			current := d.current(pod)
			if current == nil {
				d.report(pod, done)
				return true
			}
			givenUp := d.givenUp(current)
			if givenUp {
				fmt.Fprintf(d.Stdout, "pod %q has DeletionTimestamp older than %d seconds, skipping\n", pod.Name, d.skipAfter)
			}
			return givenUp
		})
		until := deadline
		if len(blocked) > 0 && (changed || !deadline.IsZero()) {
			until = retryAt
		}
		for _, pod := range leaving {
			if due := d.current(pod).GetDeletionTimestamp(); due != nil && d.skipAfter > 0 {
				if at := due.Add(time.Duration(min(d.skipAfter, math.MaxInt32)+1) * time.Second); until.IsZero() || at.Before(until) {
					until = at
				}
			}
		}
		if len(blocked)+len(leaving) == 0 || !d.Wait(until) {
			break
		}
		if late := d.Now().Sub(retryAt); late > 0 { // to the first retry that the change would have met
			retryAt = retryAt.Add((late + retryAfter - 1).Truncate(retryAfter))
		}
	}
	reason := errForever
	if expired() {
		reason = d.timedOut()
	}
	for _, pod := range blocked {
		errs = append(errs, fmt.Errorf("error when evicting pods/%q -n %q: %w", pod.Name, pod.Namespace, reason))
	}
	for _, pod := range leaving {
		errs = append(errs, fmt.Errorf("error when waiting for pod %q in namespace %q to terminate: %w",
			pod.Name, pod.Namespace, reason))
	}
	return slices.Concat(left, blocked, leaving), errs
}

func (d drainer) timedOut() error { return fmt.Errorf("global timeout reached: %v", d.timeout) }

// evict makes one attempt. kubectl notices that its time is up only as it begins one.
func (d drainer) evict(pod *corev1.Pod, expired bool) error {
	options := deletion{grace: d.grace}.options()
	if !d.noEviction {
		fmt.Fprintf(d.Stdout, "evicting pod %s/%s%s\n", pod.Namespace, pod.Name, d.dryRunNote())
	}
	switch {
	case expired:
		return d.timedOut()
	case d.current(pod) == nil:
		return nil
	case d.noEviction:
		return d.server().Delete(kube.Pod.Name, pod.Namespace, pod.Name, options)
	}
	return d.server().Evict(pod.Namespace, pod.Name, options)
}
