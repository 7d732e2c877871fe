package kubectl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/taints"
)

func taint(c *command) func([]string) error {
	overwrite := c.flags.Bool("overwrite", false, "")
	return func(args []string) error {
		resources, specs, err := splitChanges(args, "taint", func(arg string) bool { return strings.ContainsAny(arg, "=:") || strings.HasSuffix(arg, "-") })
		switch {
		case err != nil:
			return err
		case len(resources) == 0:
			return errors.New("one or more resources must be specified as <resource> <name>")
		case len(specs) == 0:
			return errors.New("at least one taint update is required")
		}
		var changes []taints.Change
		for _, spec := range specs {
			change, err := taints.ParseChange(spec)
			if err != nil {
				return c.usagef("%v", err)
			}
			changes = append(changes, change)
		}
		switch word, _, named := strings.Cut(resources[0], "/"); {
		case kube.FindKind(word) != kube.Node:
			return fmt.Errorf("invalid resource type %s, only node types are supported", word)
		case len(resources) == 1 && !named && !c.selection.all && c.selection.labels == "":
			return errors.New("at least one resource name must be specified since 'all' parameter is not set")
		}
		done := "tainted"
		if removes := slices.ContainsFunc(changes, func(c taints.Change) bool { return c.Remove }); *overwrite ||
			removes && slices.ContainsFunc(changes, func(c taints.Change) bool { return !c.Remove }) {
			done = "modified"
		} else if removes {
			done = "untainted"
		}
		c.modifyNodes(c.selected(resources), func(node *corev1.Node) (_ string, err error) {
			node.Spec.Taints, err = taints.Apply(node, *overwrite, changes...)
			return done, err
		})
		return nil
	}
}

func (c *command) modifyNodes(objects []kube.Object, change func(*corev1.Node) (string, error)) {
	c.modify(objects, func(obj kube.Object) (string, error) {
		node, ok := obj.(*corev1.Node)
		if !ok {
			return "", fmt.Errorf("invalid resource type %s, only node types are supported", kube.KindOf(obj).Plural)
		}
		return change(node)
	})
}

// nodes finds the nodes of cordon, uncordon and drain: all of them or, after an error, none.
func (c *command) nodes(args []string) []kube.Object {
	switch {
	case len(args) == 0 && c.selection.labels == "":
		c.fail(c.usagef("USAGE: %s NODE [flags]", c.verb))
		return nil
	case len(args) > 0 && c.selection.labels != "":
		c.fail(c.usagef("cannot specify both a node name and a --selector option"))
		return nil
	case len(args) == 0 || !strings.Contains(args[0], "/"):
		args = append([]string{kube.Node.Plural}, args...)
	}
	if nodes := c.selected(args); c.errs == nil {
		return nodes
	}
	return nil
}

func cordon(c *command, args []string) error {
	c.setCordon(c.nodes(args), c.verb)
	return nil
}

// setCordon carries out the verb "cordon" or "uncordon".
func (c *command) setCordon(nodes []kube.Object, verb string) {
	cordoned, done := verb == "cordon", verb+"ed"
	c.modifyNodes(nodes, func(node *corev1.Node) (string, error) {
		if node.Spec.Unschedulable == cordoned {
			return "already " + done, nil
		}
		node.Spec.Unschedulable = cordoned
		return done, nil
	})
}
