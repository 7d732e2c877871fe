package kubectl

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/patch"
)

func timedOut(kind *kube.Kind, name string) error {
	return fmt.Errorf("timed out waiting for the condition on %s/%s", kind.Plural, name)
}

func wait(c *command) func([]string) error {
	const week = 7 * 24 * time.Hour // what a negative timeout means
	condition, timeout := c.flags.String("for", "", ""), c.flags.Duration("timeout", 30*time.Second, "")
	return func(args []string) error {
		met, err := parseCondition(*condition)
		if err != nil {
			return err
		}
		queries, err := c.queries(args)
		if err != nil {
			return err
		}
		if *timeout < 0 {
			*timeout = week
		}
		deadline := c.Now().Add(*timeout)
		c.selection.ignoreNotFound = *condition == "create" || *condition == "delete"
		objects := c.fetch(queries)
		for *condition == "create" && len(objects) < len(queries) && c.errs == nil {
			if !c.Wait(deadline) {
				return errors.New("timed out waiting for the condition")
			}
			objects = c.fetch(queries)
		}
		if len(objects) == 0 && c.errs == nil && *condition != "delete" {
			return errors.New("no matching resources found")
		}
		for _, obj := range objects {
			for {
				now := c.current(obj)
				ok, err := met(now)
				if ok && now != nil {
					obj = now
				}
				if ok {
					c.report(obj, "condition met")
				} else if err == nil && !c.Wait(deadline) {
					err = timedOut(kube.KindOf(obj), obj.GetName())
				}
				if c.fail(err) || ok {
					break
				}
			}
		}
		return nil
	}
}

// parseCondition returns the test of --for. An object that has gone is nil.
func parseCondition(condition string) (func(kube.Object) (bool, error), error) {
	kind, rest, _ := strings.Cut(condition, "=")
	switch {
	case condition == "delete", condition == "create":
		return func(obj kube.Object) (bool, error) { return (obj == nil) == (condition == "delete"), nil }, nil
	case kind == "condition" && rest != "":
		name, status, ok := strings.Cut(rest, "=")
		if !ok {
			status = "true"
		}
		return func(obj kube.Object) (bool, error) { return obj != nil && hasCondition(obj, name, status), nil }, nil
	case kind == "jsonpath":
		return parsePathCondition(rest)
	}
	return nil, hinted{fmt.Errorf("unrecognized condition: %q", condition), "conditions", []string{"condition=NAME[=VALUE]", "jsonpath={PATH}[=VALUE]", "create", "delete"}}
}

func hasCondition(obj kube.Object, name, status string) bool {
	conditions, _ := member(printers.Unstructured(obj), "status")["conditions"].([]any)
	for _, condition := range conditions {
		if condition, _ := condition.(patch.Object); strings.EqualFold(text(condition, "type"), name) {
			return strings.EqualFold(text(condition, "status"), status)
		}
	}
	return false
}

func parsePathCondition(spec string) (func(kube.Object) (bool, error), error) {
	// The value follows the first = that is outside any filter.
	end := strings.LastIndexAny(spec, "}]") + 1
	tail, want, hasValue := strings.Cut(spec[end:], "=")
	if hasValue && want == "" {
		return nil, errors.New("jsonpath wait has to have a value after equal sign, like --for=jsonpath='{.status.readyReplicas}'=3")
	}
	path, err := printers.ParseField(spec[:end] + tail)
	if err != nil {
		return nil, err
	}
	return func(obj kube.Object) (bool, error) {
		if obj == nil {
			return false, nil
		}
		values, err := path.Find(printers.Unstructured(obj))
		switch {
		case err != nil || len(values) == 0 || !hasValue:
			return len(values) > 0, err
		case len(values) > 1:
			return false, errors.New("given jsonpath expression matches more than one value")
		}
		switch values[0].(type) {
		case patch.Object, []any:
			return false, errors.New("jsonpath leads to a nested object or list which is not supported")
		}
		return strings.TrimSpace(fmt.Sprint(values[0])) == strings.Trim(want, `'" `), nil
	}, nil
}
