package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/console/describe"
	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

func get(c *command) func([]string) error {
	c.flags.BoolVar(&c.output.ShowLabels, "show-labels", false, "")
	c.flags.BoolVar(&c.output.ShowKind, "show-kind", false, "")
	c.flags.StringSliceVarP(&c.output.LabelColumns, "label-columns", "L", nil, "")
	sortBy, timeout := c.flags.String("sort-by", "", ""), c.flags.Duration("request-timeout", 0, "")
	watch, watchOnly := c.flags.BoolP("watch", "w", false, ""), c.flags.Bool("watch-only", false, "")
	return func(args []string) error {
		if len(args) == 0 && len(c.selection.files) == 0 {
			fmt.Fprint(c.Stderr, "You must specify the type of resource to get. Use \"kubectl api-resources\" for a complete list of supported resources.\n\n")
			return c.usagef("Required resource not specified.\nUse \"kubectl explain <resource>\" for a detailed description of that resource (e.g. kubectl explain pods).")
		}
		c.selection.all = true
		queries, err := c.queries(args)
		if err != nil || len(queries) == 0 {
			return err
		}
		c.printer.ShowKind = c.printer.ShowKind || slices.ContainsFunc(queries, func(q query) bool { return q.kind != queries[0].kind })
		objects := c.fetch(queries)
		if *sortBy != "" {
			if err := printers.Sort(objects, *sortBy); errors.Is(err, printers.ErrNoField) && c.printer.IsTable() {
				objects = nil // kubectl's table sorter drops the rows instead
			} else if err != nil {
				return err
			}
		}
		single := len(queries) == 1 && queries[0].name != ""
		switch {
		case (*watch || *watchOnly) && len(queries) > 1:
			return errors.New("you may only specify a single resource type")
		case (*watch || *watchOnly) && c.errs == nil:
			if *watchOnly {
				objects = nil
			}
			return c.watch(queries[0], objects, *timeout, c.printEach)
		case len(objects) == 0 && (single || c.selection.ignoreNotFound):
			return nil
		case single:
			return c.printer.Object(objects[0])
		case len(objects) == 0 && c.errs == nil && c.printer.IsTable():
			c.noneFound("resources", queries)
		}
		return c.printer.List(objects)
	}
}

func (c *command) noneFound(what string, queries []query) {
	if c.selection.allNamespaces || slices.ContainsFunc(queries, func(q query) bool { return !q.kind.Namespaced }) {
		fmt.Fprintf(c.Stderr, "No %s found\n", what)
	} else {
		fmt.Fprintf(c.Stderr, "No %s found in %s namespace.\n", what, c.namespace())
	}
}

// printEach prints objects as a watch does: never wrapped in a List.
func (c *command) printEach(objects []kube.Object) error {
	if c.printer.IsTable() {
		return c.printer.List(objects)
	}
	for _, obj := range objects {
		if err := c.printer.Object(obj); err != nil {
			return err
		}
	}
	return nil
}

// watch shows the initial objects and then each change, running the clock until the timeout or until nothing more is due.
func (c *command) watch(q query, initial []kube.Object, timeout time.Duration, show func([]kube.Object) error) error {
	matches, err := c.matcher(q)
	if err != nil {
		return err
	}
	err = show(initial)
	seen := map[kube.Key]bool{} // so that an object is shown once more as it leaves the selection
	for _, obj := range initial {
		seen[kube.KeyOf(obj)] = true
	}
	stop := c.Sim.Watch(func(change sim.Change) {
		obj, key := change.Object.(kube.Object), kube.KeyOf(change.Object)
		if selected := matches(obj); err == nil && (selected || seen[key]) {
			seen[key] = selected
			c.printer.Now = func() time.Time { return change.Time }
			err = show([]kube.Object{obj})
		}
	})
	defer stop()
	for deadline := c.deadline(timeout); err == nil && c.Wait(deadline); {
		continue
	}
	return err
}

// deadline returns when a timeout ends; for none, the zero time.
func (c *command) deadline(timeout time.Duration) time.Time {
	if timeout <= 0 {
		return time.Time{}
	}
	return c.Now().Add(timeout)
}

func describeObjects(c *command) func([]string) error {
	showEvents := c.flags.Bool("show-events", true, "")
	return func(args []string) error {
		if len(args) == 0 && len(c.selection.files) == 0 {
			return errors.New("You must specify the type of resource to describe. Use \"kubectl api-resources\" for a complete list of supported resources.") //nolint:revive,staticcheck // kubectl's words
		}
		c.selection.all = true
		queries, err := c.queries(args)
		if err != nil {
			return err
		}
		objects := c.fetch(queries)
		if len(args) == 2 && len(queries) == 1 && len(c.errs) == 1 && apierrors.IsNotFound(c.errs[0]) {
			all, _ := c.find(query{kind: queries[0].kind, namespace: queries[0].namespace})
			objects = slices.DeleteFunc(all, func(obj kube.Object) bool { return !strings.HasPrefix(obj.GetName(), args[1]) })
			if len(objects) > 0 {
				c.errs = nil
			}
		}
		if len(objects) == 0 && c.errs == nil {
			c.noneFound("resources", queries)
		}
		for i := 0; i < len(objects) && !c.Stopped(); i++ {
			if i > 0 {
				fmt.Fprint(c.Stdout, "\n\n")
			}
			describe.Object(c.Stdout, c.Sim, objects[i], *showEvents)
		}
		return nil
	}
}

func events(c *command) func([]string) error {
	about, types, watch := c.flags.String("for", "", ""), c.flags.StringSlice("types", nil, ""), c.flags.BoolP("watch", "w", false, "")
	return func(args []string) error {
		if len(args) > 0 {
			return c.usagef("unexpected argument %q; use --for TYPE/NAME", args[0])
		}
		for _, t := range *types {
			if !strings.EqualFold(t, corev1.EventTypeNormal) && !strings.EqualFold(t, corev1.EventTypeWarning) {
				return errors.New("valid --types are Normal or Warning")
			}
		}
		if *about != "" {
			subject, err := c.parseQueries([]string{*about})
			if err != nil || subject[0].name == "" {
				return cmp.Or(err, errors.New("--for must be in resource/name form"))
			}
			c.selection.fields = "involvedObject.kind=" + subject[0].kind.Name + ",involvedObject.name=" + subject[0].name
		}
		queries, _ := c.parseQueries([]string{kube.Event.Plural})
		objects := c.fetch(queries)
		slices.SortStableFunc(objects, func(a, b kube.Object) int {
			_, x, _ := printers.EventSpan(a.(*corev1.Event))
			_, y, _ := printers.EventSpan(b.(*corev1.Event))
			return x.Compare(y.Time)
		})
		unwanted := func(obj kube.Object) bool {
			return len(*types) > 0 && !slices.ContainsFunc(*types, func(t string) bool { return strings.EqualFold(t, obj.(*corev1.Event).Type) })
		}
		show := func(objects []kube.Object) error {
			if objects = slices.DeleteFunc(objects, unwanted); !c.printer.IsTable() {
				return c.printer.List(objects)
			}
			c.printer.Events(objects)
			return nil
		}
		if objects = slices.DeleteFunc(objects, unwanted); *watch {
			return c.watch(queries[0], objects, 0, show)
		} else if len(objects) == 0 {
			c.noneFound("events", queries)
			return nil
		}
		return show(objects)
	}
}
