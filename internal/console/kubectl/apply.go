package kubectl

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/patch"
)

// eachManifest returns what runs a verb that takes only files: it calls f on each object in them.
func (c *command) eachManifest(f func(manifest) error) func([]string) error {
	return func(args []string) error {
		switch {
		case len(args) > 0 && c.verb == "create" && len(c.selection.files) == 0:
			return unknownCommand(c.verb, args[0])
		case len(c.selection.files) == 0:
			return errors.New("must specify one of -f and -k")
		case len(args) > 0:
			return c.usagef("Unexpected args: %v", args)
		}
		manifests := c.manifests()
		if len(manifests) == 0 && c.errs == nil {
			return fmt.Errorf("no objects passed to %s", c.verb)
		}
		for i := 0; i < len(manifests) && !c.Stopped(); i++ {
			if m := manifests[i]; !c.fail(f(m)) && !c.isDryRun() {
				c.noteSource(m)
			}
		}
		return nil
	}
}

func (c *command) noteSource(m manifest) {
	if c.Sources == nil {
		c.Sources = map[kube.Key]string{}
	}
	key := m.kind.Key(m.namespace, m.name)
	if c.Sources[key] = ""; m.source != "STDIN" {
		c.Sources[key] = c.Abs(m.source)
	}
}

func createFromFiles(c *command) func([]string) error {
	save := c.flags.Bool("save-config", false, "")
	return c.eachManifest(func(m manifest) error {
		if *save {
			recordApplied(m.data)
		}
		return c.createManifest(m, "created")
	})
}

func (c *command) createManifest(m manifest, done string) error {
	obj, err := c.decodeWhole(m)
	if err == nil {
		obj.SetResourceVersion("")
		obj.SetUID("")
		obj, err = c.create(obj)
	}
	if err != nil {
		return during("creating", m.source, err)
	}
	c.report(obj, done)
	return nil
}

// recordApplied keeps a copy of data in its own annotation, from which the next apply learns what to remove.
func recordApplied(data patch.Object) {
	annotations := ensure(ensure(data, "metadata"), "annotations")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	encoded, _ := json.Marshal(data) // it was decoded from JSON
	annotations[corev1.LastAppliedConfigAnnotation] = string(encoded) + "\n"
}

func apply(c *command) func([]string) error {
	force := c.flags.Bool("force", false, "")
	return c.eachManifest(func(m manifest) error {
		recordApplied(m.data)
		found, err := c.find(query{kind: m.kind, namespace: m.namespace, name: m.name})
		if err != nil {
			return c.createManifest(m, "created")
		}
		live := found[0]
		var applied patch.Object
		if saved, ok := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; !ok {
			c.warnf("resource %s/%s is missing the %s annotation which is required by kubectl apply. kubectl apply should only be used on resources "+
				"created declaratively by either kubectl create --save-config or kubectl apply. The missing annotation will be patched automatically.",
				m.kind.Plural, m.name, corev1.LastAppliedConfigAnnotation)
		} else if err := utiljson.Unmarshal([]byte(saved), &applied); err != nil {
			return fmt.Errorf("the %s annotation of %s is not valid JSON: %w", corev1.LastAppliedConfigAnnotation, printers.Name(live), err)
		}
		changes := patch.ThreeWay(applied, m.data, printers.Unstructured(live), m.kind.Type())
		if len(changes) == 0 {
			c.report(live, "unchanged")
			return nil
		}
		obj, err := c.applyChanges(live, changes)
		if *force && (apierrors.IsInvalid(err) || apierrors.IsConflict(err)) {
			return c.recreate(m, live, deletion{grace: -1, quiet: true}, "configured")
		}
		if err != nil {
			encoded, _ := json.Marshal(changes)
			return during(fmt.Sprintf("applying patch:\n%s\nto:\n%s\nfor:", encoded, m.summary()), m.source, during("patching", m.source, err))
		}
		if live.GetDeletionTimestamp() != nil {
			c.warnf("Detected changes to resource %s which is currently being deleted.", m.name)
		}
		c.report(obj, "configured")
		return nil
	})
}

// applyChanges sends a strategic merge patch.
func (c *command) applyChanges(live kube.Object, changes patch.Object) (kube.Object, error) {
	merged, err := patch.Strategic(printers.Unstructured(live), changes, kube.KindOf(live).Type())
	if err != nil {
		return nil, serverError(err)
	}
	return c.updateTo(live, merged)
}

func replace(c *command) func([]string) error {
	force, grace := c.flags.Bool("force", false, ""), c.flags.Int64("grace-period", -1, "")
	return c.eachManifest(func(m manifest) error {
		found, missing := c.find(query{kind: m.kind, namespace: m.namespace, name: m.name})
		switch {
		case *force && c.isDryRun():
			return errors.New("--dry-run can not be used when --force is set")
		case !*force && *grace >= 0:
			return errors.New("--grace-period must have --force specified")
		case *force && missing != nil:
			return c.createManifest(m, "replaced")
		case *force:
			return c.recreate(m, found[0], deletion{grace: *grace, force: *grace == 0}, "replaced")
		}
		obj, err := c.decodeWhole(m)
		if err == nil {
			obj, err = c.update(obj)
		}
		if err != nil {
			return during("replacing", m.source, err)
		}
		c.report(obj, "replaced")
		return nil
	})
}

// recreate deletes live and creates m. Unlike kubectl it first makes sure that m will be accepted, so that a refusal loses nothing.
func (c *command) recreate(m manifest, live kube.Object, how deletion, done string) error {
	obj, err := c.decodeWhole(m)
	if err == nil {
		obj.SetResourceVersion("")
		obj.SetUID("")
		trial := c.Sim.Fork()
		if err = trial.Delete(m.kind.Name, m.namespace, m.name, deletion{force: true}.options()); err == nil {
			_, err = trial.Create(obj)
		}
	}
	if err != nil && !apierrors.IsAlreadyExists(err) { // as a finalizer may keep it for a while
		return during("creating", m.source, err)
	}
	if c.isDryRun() {
		c.report(obj, done)
		return nil
	}
	if deleted := c.remove([]kube.Object{live}, how); len(deleted) == 0 || !c.awaitDeletion(deleted, 0) {
		return nil
	}
	return c.createManifest(m, done)
}
