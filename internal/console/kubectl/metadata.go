package kubectl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/internal/kube"
)

// keyChanges are the arguments of label or annotate.
type keyChanges struct {
	set       map[string]string
	remove    []string
	overwrite bool
}

// changeKeys is the setup of label and annotate.
func (c *command) changeKeys(what string, read func(kube.Object) map[string]string, change func(kube.Object, keyChanges) (string, error)) func([]string) error {
	overwrite, list := c.flags.Bool("overwrite", false, ""), c.flags.Bool("list", false, "")
	return func(args []string) error {
		resources, specs, err := splitChanges(args, what, isPair)
		if err != nil {
			return err
		}
		changes := keyChanges{set: map[string]string{}, overwrite: *overwrite}
		for _, spec := range specs {
			key, value, isSet := strings.Cut(spec, "=")
			if problems := validation.IsValidLabelValue(value); what == "label" && problems != nil {
				return fmt.Errorf("invalid label value: %q: %s", spec, strings.Join(problems, ";"))
			} else if isSet {
				changes.set[key] = value
			} else {
				changes.remove = append(changes.remove, strings.TrimSuffix(spec, "-"))
			}
		}
		switch {
		case slices.ContainsFunc(changes.remove, func(key string) bool { _, ok := changes.set[key]; return ok }):
			return fmt.Errorf("can not both modify and remove a %s in the same command", what)
		case len(resources) == 0 && len(c.selection.files) == 0:
			return errors.New("one or more resources must be specified as <resource> <name> or <resource>/<name>")
		case len(specs) == 0 && !*list:
			return fmt.Errorf("at least one %s update is required", what)
		}
		c.modify(c.selected(resources), func(obj kube.Object) (string, error) {
			done, err := change(obj, changes)
			if !*list || err != nil {
				return done, err
			}
			for _, key := range slices.Sorted(maps.Keys(read(obj))) {
				fmt.Fprintf(c.Stdout, "%s=%s\n", key, read(obj)[key])
			}
			return "", nil
		})
		return nil
	}
}

// apply returns the changed keys, and a complaint for each that may not be overwritten.
func (k keyChanges) apply(old map[string]string) (changed map[string]string, taken []string) {
	changed = map[string]string{}
	maps.Copy(changed, old)
	for _, key := range slices.Sorted(maps.Keys(k.set)) {
		if value, ok := old[key]; ok && value != k.set[key] && !k.overwrite {
			taken = append(taken, fmt.Sprintf("'%s' already has a value (%s)", key, value))
		}
		changed[key] = k.set[key]
	}
	for _, key := range k.remove {
		delete(changed, key)
	}
	return changed, taken
}

func label(c *command) func([]string) error {
	return c.changeKeys("label", kube.Object.GetLabels, func(obj kube.Object, changes keyChanges) (string, error) {
		old := obj.GetLabels()
		labels, taken := changes.apply(old)
		if taken != nil {
			return "", errors.New(strings.Join(taken, ", and --overwrite is false\n") + ", and --overwrite is false")
		}
		for _, key := range changes.remove {
			if _, ok := old[key]; !ok {
				fmt.Fprintf(c.Stdout, "label %q not found.\n", key)
			}
		}
		switch obj.SetLabels(labels); {
		case maps.Equal(labels, old):
			return "not labeled", nil
		case slices.ContainsFunc(changes.remove, func(key string) bool { _, had := old[key]; return had }):
			return "unlabeled", nil
		}
		return "labeled", nil
	})
}

func annotate(c *command) func([]string) error {
	return c.changeKeys("annotation", kube.Object.GetAnnotations, func(obj kube.Object, changes keyChanges) (string, error) {
		annotations, taken := changes.apply(obj.GetAnnotations())
		if taken != nil {
			return "", errors.New("--overwrite is false but found the following declared annotation(s): " + strings.Join(taken, "; "))
		}
		obj.SetAnnotations(annotations)
		return "annotated", nil
	})
}
