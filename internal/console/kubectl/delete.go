package kubectl

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

// A deletion is how objects are to be deleted.
type deletion struct {
	grace   int64 // negative: the object's own
	force   bool
	cascade string
	quiet   bool
}

func (d deletion) options() (o metav1.DeleteOptions) {
	if d.grace >= 0 {
		o.GracePeriodSeconds = &d.grace
	}
	policy := metav1.DeletePropagationBackground
	switch d.cascade {
	case "orphan", "false":
		policy = metav1.DeletePropagationOrphan
	case "foreground":
		policy = metav1.DeletePropagationForeground
	}
	o.PropagationPolicy = &policy
	return o
}

func deleteObjects(c *command) func([]string) error {
	var how deletion
	c.flags.Int64Var(&how.grace, "grace-period", -1, "")
	c.flags.BoolVar(&how.force, "force", false, "")
	c.choose(&how.cascade, "cascade", "background", "background", "foreground", "orphan", "true", "false")
	now, wait, timeout := c.flags.Bool("now", false, ""), c.flags.Bool("wait", true, ""), c.flags.Duration("timeout", 0, "")
	return func(args []string) error {
		switch {
		case c.output.Format != "" && c.output.Format != "name":
			return fmt.Errorf("unexpected -o output mode: %v. We only support '-o name'", c.output.Format)
		case c.selection.all && c.selection.labels != "":
			return errors.New("cannot set --all and --selector at the same time")
		case *now && how.grace != -1:
			return errors.New("--now and --grace-period cannot be specified together")
		case how.force && how.grace > 0:
			return errors.New("--force and --grace-period greater than 0 cannot be specified together")
		case *now || how.grace == 0 && !how.force:
			how.grace = 1
		case how.force:
			how.grace = 0
			c.warnf("Immediate deletion does not wait for confirmation that the running resource has been terminated. " +
				"The resource may continue to run on the cluster indefinitely.")
		}
		queries, err := c.queries(args)
		if err != nil {
			return err
		}
		if c.namespaceFlag != "" && slices.ContainsFunc(queries, func(q query) bool { return !q.kind.Namespaced }) {
			c.warnf("deleting cluster-scoped resources, not scoped to the provided namespace")
		}
		var objects []kube.Object
		for _, q := range queries {
			errs := len(c.errs)
			if objects = append(objects, c.fetch([]query{q})...); q.source != "" && len(c.errs) > errs {
				c.errs[errs] = during("deleting", q.source, c.errs[errs])
			}
		}
		if len(objects) == 0 && c.errs == nil && !slices.ContainsFunc(queries, func(q query) bool { return q.name != "" }) {
			fmt.Fprintln(c.Stdout, "No resources found")
		}
		// kubectl does not wait after an error.
		if deleted := c.remove(objects, how); *wait && c.errs == nil && !c.isDryRun() {
			c.awaitDeletion(deleted, *timeout)
		}
		return nil
	}
}

// remove deletes objects, all at the same instant, and returns those that it could.
func (c *command) remove(objects []kube.Object, how deletion) (deleted []kube.Object) {
	server := c.server()
	if c.fail(server.Batch(func() error {
		for _, obj := range objects {
			err := server.Delete(kube.KindOf(obj).Name, obj.GetNamespace(), obj.GetName(), how.options())
			if apierrors.IsNotFound(err) || !c.fail(err) { // not found: it went with an earlier one
				deleted = append(deleted, obj)
			}
		}
		return nil
	})) {
		return nil
	}
	for _, obj := range deleted {
		done := "deleted"
		if how.force {
			done = "force deleted"
		}
		if obj.GetNamespace() != "" {
			done += " from " + obj.GetNamespace() + " namespace"
		}
		switch {
		case how.quiet:
		case c.output.Format == "name":
			fmt.Fprintln(c.Stdout, printers.Name(obj))
		default:
			fmt.Fprintf(c.Stdout, "%s %q %s%s\n", kube.KindOf(obj).Qualified(), obj.GetName(), done, c.dryRunNote())
		}
	}
	return deleted
}

// awaitDeletion runs the clock until the objects have gone, and reports whether they did.
func (c *command) awaitDeletion(objects []kube.Object, timeout time.Duration) bool {
	deadline := c.deadline(timeout)
	for _, obj := range objects {
		for c.current(obj) != nil {
			if c.Wait(deadline) {
				continue
			}
			if deadline.IsZero() {
				c.fail(fmt.Errorf("%s is still Terminating, and %w; use --wait=false or --force", printers.Name(obj), errForever))
			} else {
				c.fail(timedOut(kube.KindOf(obj), obj.GetName()))
			}
			return false
		}
	}
	return true
}
