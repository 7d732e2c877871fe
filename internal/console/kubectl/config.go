package kubectl

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

// contextName is the name of the one context that there is.
const contextName = "podfit"

// plain returns what runs a verb that takes no operands.
func (c *command) plain(run func()) func([]string) error {
	return func(args []string) error {
		if len(args) > 0 {
			return c.usagef("unexpected arguments: %v", args)
		}
		run()
		return nil
	}
}

func currentContext(c *command) func([]string) error {
	return c.plain(func() { fmt.Fprintln(c.Stdout, contextName) })
}

func setContext(c *command) func([]string) error {
	current := c.flags.Bool("current", false, "")
	return func(args []string) error {
		if named := len(args) == 1 && args[0] == contextName; !named && (!*current || len(args) > 0) {
			return c.usagef("the only context is %q: name it, or use --current", contextName)
		}
		if c.flags.Changed("namespace") {
			c.Namespace = c.namespaceFlag
		}
		fmt.Fprintf(c.Stdout, "Context %q modified.\n", contextName)
		return nil
	}
}

func version(c *command) func([]string) error {
	clientOnly := c.flags.Bool("client", false, "")
	return c.plain(func() {
		if fmt.Fprintln(c.Stdout, "Client Version: v1.34 (podfit)"); !*clientOnly {
			fmt.Fprintf(c.Stdout, "Server Version: v%s (simulated)\n", c.Sim.Cluster().Version().Nearest())
		}
	})
}

func apiResources(c *command) func([]string) error {
	return c.plain(func() {
		rows := [][]string{{"NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND"}}
		for _, kind := range kube.Kinds() {
			rows = append(rows, []string{kind.Plural, strings.Join(kind.ShortNames, ","), kind.APIVersion(), strconv.FormatBool(kind.Namespaced), kind.Name})
		}
		printers.Rows(c.Stdout, rows)
	})
}
