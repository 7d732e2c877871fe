package kubectl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/console/describe"
	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

const (
	revisionAnnotation  = "deployment.kubernetes.io/revision"
	causeAnnotation     = "kubernetes.io/change-cause"
	restartedAnnotation = "kubectl.kubernetes.io/restartedAt"
)

// rolling returns the selected objects, and records an error for any that is not of a kind that rolls out.
func (c *command) rolling(args []string) []kube.Object {
	if len(args) == 0 && len(c.selection.files) == 0 {
		c.fail(errors.New("required resource not specified"))
		return nil
	}
	c.selection.all = true
	objects := c.selected(args)
	if len(objects) == 0 && c.errs == nil {
		c.noneFound("resources", nil)
	}
	return slices.DeleteFunc(objects, func(obj kube.Object) bool {
		kind := kube.KindOf(obj)
		return kind != kube.Deployment && kind != kube.DaemonSet && kind != kube.StatefulSet &&
			c.fail(fmt.Errorf("%s %q has no rollouts; deployments, daemonsets and statefulsets do", kind.GroupResource(), obj.GetName()))
	})
}

func isPaused(obj kube.Object) bool {
	deployment, ok := obj.(*appsv1.Deployment)
	return ok && deployment.Spec.Paused
}

func rolloutRestart(c *command, args []string) error {
	c.modify(c.rolling(args), func(obj kube.Object) (string, error) {
		if isPaused(obj) {
			return "", fmt.Errorf("deployments.apps %q can't restart paused deployment (run rollout resume first)",
				obj.GetName())
		}
		template, _ := kube.Template(obj)
		// kubectl refuses two restarts within a second, which takes no effort on a clock that stands still.
		at := c.Now().UTC()
		last, err := time.Parse(time.RFC3339, template.Annotations[restartedAnnotation])
		if err == nil && at.Sub(last) < time.Second {
			at = last.Add(time.Second)
		}
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, restartedAnnotation, at.Format(time.RFC3339))
		return "restarted", nil
	})
	return nil
}

// rolloutPause serves pause and resume.
func rolloutPause(c *command, args []string) error {
	pause := c.verb == "rollout pause"
	c.modify(c.rolling(args), func(obj kube.Object) (string, error) {
		deployment, ok := obj.(*appsv1.Deployment)
		problem := ""
		switch {
		case !ok:
			problem = map[bool]string{true: "pausing", false: "resuming"}[pause] + " is not supported"
		case deployment.Spec.Paused == pause:
			problem = map[bool]string{true: "is already paused", false: "is not paused"}[pause]
		default:
			deployment.Spec.Paused = pause
			return map[bool]string{true: "paused", false: "resumed"}[pause], nil
		}
		return "", fmt.Errorf("%s %q %s", kube.KindOf(obj).GroupResource(), obj.GetName(), problem)
	})
	return nil
}

type revision struct {
	number   int64
	cause    string
	template *corev1.PodTemplateSpec
}

// revisions returns a workload's history, oldest first.
func (c *command) revisions(obj kube.Object) (history []revision) {
	for _, owned := range c.Sim.Owned(obj) {
		switch o := owned.(type) {
		case *appsv1.ReplicaSet:
			number, _ := strconv.ParseInt(o.Annotations[revisionAnnotation], 10, 64)
			history = append(history, revision{number, o.Annotations[causeAnnotation], o.Spec.Template.DeepCopy()})
		case *appsv1.ControllerRevision:
			var saved appsv1.DaemonSet // a StatefulSet keeps its template in the same place
			if json.Unmarshal(o.Data.Raw, &saved) == nil {
				history = append(history, revision{o.Revision, o.Annotations[causeAnnotation], &saved.Spec.Template})
			}
		}
	}
	slices.SortStableFunc(history, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	return history
}

func rolloutHistory(c *command) func([]string) error {
	wanted := c.flags.Int64("revision", 0, "")
	return func(args []string) error {
		for _, obj := range c.rolling(args) {
			history := c.revisions(obj)
			if *wanted != 0 {
				i := slices.IndexFunc(history, func(r revision) bool { return r.number == *wanted })
				if i < 0 {
					return errors.New("unable to find the specified revision")
				}
				fmt.Fprintf(c.Stdout, "%s with revision #%d\n", printers.Name(obj), *wanted)
				if history[i].cause != "" {
					metav1.SetMetaDataAnnotation(&history[i].template.ObjectMeta, causeAnnotation, history[i].cause)
				}
				describe.Template(c.Stdout, *history[i].template)
			} else {
				table := tabwriter.NewWriter(c.Stdout, 0, 8, 2, ' ', 0)
				fmt.Fprintf(table, "%s \nREVISION\tCHANGE-CAUSE\n", printers.Name(obj))
				for _, r := range history {
					fmt.Fprintf(table, "%d\t%s\n", r.number, cmp.Or(r.cause, "<none>"))
				}
				c.fail(table.Flush())
			}
			fmt.Fprintln(c.Stdout)
		}
		return nil
	}
}

func rolloutUndo(c *command) func([]string) error {
	wanted := c.flags.Int64("to-revision", 0, "")
	return func(args []string) error {
		c.modify(c.rolling(args), func(obj kube.Object) (string, error) {
			history := c.revisions(obj)
			i := len(history) - 2
			if *wanted != 0 {
				i = slices.IndexFunc(history, func(r revision) bool { return r.number == *wanted })
			}
			switch {
			case i < 0 && *wanted != 0:
				return "", fmt.Errorf("unable to find specified revision %d in history", *wanted)
			case i < 0 && kube.KindOf(obj) == kube.Deployment:
				return "", fmt.Errorf("no rollout history found for deployment %q", obj.GetName())
			case i < 0:
				return "", errors.New("no last revision to roll back to")
			case isPaused(obj):
				return "", errors.New("you cannot rollback a paused deployment; resume it first with 'kubectl rollout resume' and try again")
			}
			template, _ := kube.Template(obj)
			old := history[i]
			if kube.SameTemplate(template, old.template) {
				return fmt.Sprintf("skipped rollback (current template already matches revision %d)", old.number), nil
			}
			*template = *old.template
			if deployment, ok := obj.(*appsv1.Deployment); ok {
				delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
				if delete(deployment.Annotations, causeAnnotation); old.cause != "" {
					metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, causeAnnotation, old.cause)
				}
			}
			return "rolled back", nil
		})
		return nil
	}
}

func rolloutStatus(c *command) func([]string) error {
	watch, timeout := c.flags.BoolP("watch", "w", true, ""), c.flags.Duration("timeout", 0, "")
	return func(args []string) error {
		for _, obj := range c.rolling(args) {
			for deadline, shown := c.deadline(*timeout), ""; ; {
				status, done, err := progress(c.current(obj))
				if err != nil {
					return err
				}
				if status != shown {
					fmt.Fprintln(c.Stdout, status)
				}
				if shown = status; done || !*watch {
					break
				}
				if !c.Wait(deadline) {
					if deadline.IsZero() {
						return errForever
					}
					return errors.New("timed out waiting for the condition")
				}
			}
		}
		return nil
	}
}

// progress words the state of a rollout.
func progress(obj kube.Object) (status string, done bool, err error) {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return deploymentProgress(o)
	case *appsv1.DaemonSet:
		waiting, s := fmt.Sprintf("Waiting for daemon set %q rollout to finish: ", o.Name), o.Status
		switch {
		case o.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType:
			return "", false, errNotRolling
		case s.UpdatedNumberScheduled < s.DesiredNumberScheduled:
			return waiting + fmt.Sprintf("%d out of %d new pods have been updated...", s.UpdatedNumberScheduled, s.DesiredNumberScheduled), false, nil
		case s.NumberAvailable < s.DesiredNumberScheduled:
			return waiting + fmt.Sprintf("%d of %d updated pods are available...", s.NumberAvailable, s.DesiredNumberScheduled), false, nil
		}
		return fmt.Sprintf("daemon set %q successfully rolled out", o.Name), true, nil
	case *appsv1.StatefulSet:
		return statefulProgress(o)
	}
	return "", false, errors.New("object has been deleted")
}

var errNotRolling = errors.New("rollout status is only available for RollingUpdate strategy type")

func deploymentProgress(o *appsv1.Deployment) (status string, done bool, err error) {
	waiting, s, replicas := fmt.Sprintf("Waiting for deployment %q rollout to finish: ", o.Name), o.Status, ptr.Deref(o.Spec.Replicas, 1)
	switch {
	case slices.ContainsFunc(s.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ProgressDeadlineExceeded" }):
		return "", false, fmt.Errorf("deployment %q exceeded its progress deadline", o.Name)
	case s.UpdatedReplicas < replicas:
		return waiting + fmt.Sprintf("%d out of %d new replicas have been updated...", s.UpdatedReplicas, replicas), false, nil
	case s.Replicas > s.UpdatedReplicas:
		return waiting + fmt.Sprintf("%d old replicas are pending termination...", s.Replicas-s.UpdatedReplicas), false, nil
	case s.AvailableReplicas < s.UpdatedReplicas:
		return waiting + fmt.Sprintf("%d of %d updated replicas are available...", s.AvailableReplicas, s.UpdatedReplicas), false, nil
	}
	return fmt.Sprintf("deployment %q successfully rolled out", o.Name), true, nil
}

func statefulProgress(o *appsv1.StatefulSet) (status string, done bool, err error) {
	s, replicas := o.Status, ptr.Deref(o.Spec.Replicas, 1)
	switch rolling := o.Spec.UpdateStrategy.RollingUpdate; {
	case o.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		return "", false, errNotRolling
	case s.ReadyReplicas < replicas:
		return fmt.Sprintf("Waiting for %d pods to be ready...", replicas-s.ReadyReplicas), false, nil
	case rolling != nil:
		if wanted := replicas - ptr.Deref(rolling.Partition, 0); s.UpdatedReplicas < wanted {
			return fmt.Sprintf("Waiting for partitioned roll out to finish: %d out of %d new pods have been updated...", s.UpdatedReplicas, wanted), false, nil
		}
		return fmt.Sprintf("partitioned roll out complete: %d new pods have been updated...", s.UpdatedReplicas), true, nil
	case s.UpdateRevision != s.CurrentRevision:
		return fmt.Sprintf("waiting for statefulset rolling update to complete %d pods at revision %s...", s.UpdatedReplicas, s.UpdateRevision), false, nil
	}
	return fmt.Sprintf("statefulset rolling update complete %d pods at revision %s...", s.CurrentReplicas, s.CurrentRevision), true, nil
}
