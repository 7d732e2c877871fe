// Command podfit gives kube-scheduler's answer without a cluster: where each
// pod goes, why not elsewhere, whom it evicts, and what to change.
// Installed as kubectl-podfit, it is a kubectl plugin.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/report"
)

func main() {
	os.Exit(execute(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}

// An exitStatus is an error that only sets the exit status, which may be 0: all has been said.
type exitStatus int

const (
	statusFailed   exitStatus = 1 // a pod is Pending or a check fails
	statusBadInput exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// execute runs a command line, whose first word is the program's name, and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	program := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	root := newRootCommand(program)
	if args = args[1:]; program == pluginCompleter {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	_ = report.WriteError(stderr, styleOf(stderr), err) // there is nowhere left to complain
	return int(statusBadInput)
}

// The names under which kubectl looks for a plugin and for its completions.
const plugin, pluginCompleter = "kubectl-podfit", "kubectl_complete-podfit"

func newRootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "podfit",
		Short: "kube-scheduler's answer, without a cluster",
		Long: `podfit gives kube-scheduler's answer without a cluster: where each pod goes,
why not elsewhere, whom it evicts, and what to change.

Exit status: 0 if all is placed or passed, 1 if a pod is Pending, a check or a
test fails, a change brings a new failure or there is no plan, 2 for bad input or usage.`,
		Example: `  podfit schedule -f cluster.yaml -f app.yaml
  helm template ./chart | podfit schedule -f - --nodes count=6,cpu=4,memory=16Gi
  podfit explain --live -n shop`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          knownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	if program == plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl podfit"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if !cmd.HasParent() && cmd.Flags().NArg() > 0 {
			return knownCommand(cmd, cmd.Flags().Args())
		}
		if missing, ok := errors.AsType[*pflag.NotExistError](err); ok && missing.GetSpecifiedShortnames() == "" {
			var names []string
			cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
			if nearest := words.Nearest(missing.GetSpecifiedName(), names...); nearest != "" {
				return fmt.Errorf("%w; did you mean --%s?", err, nearest)
			}
		}
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newScheduleCommand(),
		newExplainCommand(),
		newCapacityCommand(),
		newCheckCommand(),
		newDiffCommand(),
		newPlanCommand(),
		newUsageCommand(),
		newTestCommand(),
		newRunCommand(),
		newVersionCommand(),
	)
	return root
}

// knownCommand refuses any word left for the root command, which is a command that does not exist.
func knownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if nearest := words.Nearest(args[0], namesOf(root.Commands(), (*cobra.Command).Name)...); nearest != "" {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], nearest)
	}
	return fmt.Errorf("unknown command %q; see %s --help", args[0], root.CommandPath())
}

// offer completes a flag with these values, and never with files.
func offer(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// namesOf returns the name of each of values.
func namesOf[T any](values []T, name func(T) string) (names []string) {
	for _, value := range values {
		names = append(names, name(value))
	}
	return names
}
