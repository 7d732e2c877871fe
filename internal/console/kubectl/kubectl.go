// Package kubectl is kubectl 1.34 for a simulated cluster: the same verbs, output, errors and exit statuses.
package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

// A Client is kubectl with its configuration.
type Client struct {
	Sim       *sim.Simulator
	Namespace string // of the current context
	// Sources has the file from which each object was last created, applied or replaced. It is "" for standard input.
	Sources map[kube.Key]string
}

// A verb's setup declares its own flags on the command and returns what runs it.
type verb struct {
	setup    func(*command) func(args []string) error
	shared   string // the flags that it has in common with other verbs
	operands string
}

// bare is the setup of a verb that has no flags of its own.
func bare(run func(c *command, args []string) error) func(*command) func([]string) error {
	return func(c *command) func([]string) error {
		return func(args []string) error { return run(c, args) }
	}
}

const (
	target    = "(TYPE NAME… | TYPE/NAME… | -f FILE)"
	waitFor   = " --for=(condition=NAME[=VALUE] | jsonpath={PATH}[=VALUE] | create | delete)"
	getTarget = "(TYPE[,TYPE…] [NAME…] | TYPE/NAME… | -f FILE)"

	selects = "-f -l --field-selector -A "
	reads   = "-o --no-headers --show-managed-fields"
	writes  = "-o --dry-run"
)

// verbs is filled in init because some of them list the others.
var verbs map[string]verb

func init() {
	verbs = map[string]verb{
		"annotate":               {annotate, selects + "--all " + writes, target + " KEY=VALUE… KEY-…"},
		"api-resources":          {apiResources, "", ""},
		"apply":                  {apply, "-f -l --validate " + writes, "-f FILE"},
		"config current-context": {currentContext, "", ""},
		"config set-context":     {setContext, "", "--current --namespace=NAME"},
		"cordon":                 {bare(cordon), "-l --dry-run", "NODE…"},
		"create":                 {createFromFiles, "-f -l --validate " + writes, "-f FILE"},
		"create deployment":      {createDeployment, writes, "NAME --image=IMAGE [-- COMMAND…]"},
		"create job":             {createJob, writes, "NAME --image=IMAGE [-- COMMAND…]"},
		"create namespace":       {createNamespace, writes, "NAME"},
		"create pdb":             {createBudget, writes, "NAME --selector=SELECTOR"},
		"create priorityclass":   {createPriorityClass, writes, "NAME --value=VALUE"},
		"create quota":           {createQuota, writes, "NAME --hard=RESOURCE=AMOUNT,…"},
		"delete":                 {deleteObjects, selects + "--all --ignore-not-found " + writes, target},
		"describe":               {describeObjects, "-f -l -A --chunk-size", target},
		"drain":                  {drain, "-l --dry-run --chunk-size", "NODE…"},
		"edit":                   {bare(edit), "-f --validate", target},
		"events":                 {events, "-A --chunk-size " + reads, ""},
		"explain":                {explain, "", "TYPE[.FIELD…]"},
		"expose":                 {expose, "-f " + writes, target + " --port=PORT"},
		"get":                    {get, selects + "--ignore-not-found --chunk-size " + reads, getTarget},
		"label":                  {label, selects + "--all " + writes, target + " KEY=VALUE… KEY-…"},
		"patch":                  {patchObjects, "-f " + writes, target + " -p PATCH"},
		"replace":                {replace, "-f -l --validate " + writes, "-f FILE"},
		"rollout history":        {rolloutHistory, "-f -l", target},
		"rollout pause":          {bare(rolloutPause), "-f -l " + writes, target},
		"rollout restart":        {bare(rolloutRestart), "-f -l " + writes, target},
		"rollout resume":         {bare(rolloutPause), "-f -l " + writes, target},
		"rollout status":         {rolloutStatus, "-f -l", target},
		"rollout undo":           {rolloutUndo, "-f -l " + writes, target},
		"run":                    {runPod, writes, "NAME --image=IMAGE [-- ARG…]"},
		"scale":                  {scale, "-f -l --all " + writes, target + " --replicas=COUNT"},
		"set env":                {bare(setEnv), "-f -l --all " + writes, target + " NAME=VALUE… NAME-…"},
		"set image":              {bare(setImage), "-f -l --all " + writes, target + " CONTAINER=IMAGE…"},
		"set resources":          {setResources, "-f -l --all " + writes, target + " [--requests=…] [--limits=…]"},
		"taint":                  {taint, "-l --all " + writes, "nodes NAME… KEY[=VALUE]:EFFECT… KEY[:EFFECT]-…"},
		"uncordon":               {bare(cordon), "-l --dry-run", "NODE…"},
		"version":                {version, "", ""},
		"wait":                   {wait, selects + "--all -o", target + waitFor},
	}
}

var aliases = map[string]string{
	"create deploy": "create deployment", "create ns": "create namespace", "create pc": "create priorityclass",
	"create poddisruptionbudget": "create pdb", "create resourcequota": "create quota",
}

// A command is one run of kubectl.
type command struct {
	*shell.Process
	*Client
	verb  string
	flags *pflag.FlagSet
	// documents is standard output without the escaping of control characters, which JSON and YAML have their own ways of.
	documents io.Writer

	namespaceFlag string
	selection     selection
	output        printers.Options
	printer       *printers.Printer
	dryRun        string
	validation    string
	errs          []error
	listErrors    bool // word even a single error as one of a list
}

func (cl *Client) newCommand(p *shell.Process, verb string) *command {
	c := &command{Process: p, Client: cl, verb: verb, flags: pflag.NewFlagSet(verb, pflag.ContinueOnError)}
	c.flags.SetOutput(io.Discard)
	c.flags.StringVarP(&c.namespaceFlag, "namespace", "n", "", "")
	s, o := &c.selection, &c.output
	declare := map[string]func(){
		"-f": func() {
			c.flags.StringSliceVarP(&s.files, "filename", "f", nil, "")
			c.flags.BoolVarP(&s.recursive, "recursive", "R", false, "")
		},
		"-l":                    func() { c.flags.StringVarP(&s.labels, "selector", "l", "", "") },
		"-A":                    func() { c.flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "") },
		"-o":                    func() { c.flags.StringVarP(&o.Format, "output", "o", "", "") },
		"--all":                 func() { c.flags.BoolVar(&s.all, "all", false, "") },
		"--chunk-size":          func() { c.flags.Int64("chunk-size", 500, "") }, // paging does not show
		"--field-selector":      func() { c.flags.StringVar(&s.fields, "field-selector", "", "") },
		"--ignore-not-found":    func() { c.flags.BoolVar(&s.ignoreNotFound, "ignore-not-found", false, "") },
		"--no-headers":          func() { c.flags.BoolVar(&o.NoHeaders, "no-headers", false, "") },
		"--show-managed-fields": func() { c.flags.BoolVar(&o.ManagedFields, "show-managed-fields", false, "") },
		"--dry-run":             func() { c.choose(&c.dryRun, "dry-run", dryRunClient, dryRunModes...) },
		"--validate":            func() { c.choose(&c.validation, "validate", "strict", validationModes...) },
	}
	for flag := range strings.FieldsSeq(verbs[verb].shared) {
		declare[flag]()
	}
	return c
}

// Run is the kubectl command.
func (cl *Client) Run(p *shell.Process) int {
	args := p.Args[1:]
	if len(args) > 0 && args[0] == "help" {
		args = append(args[1:len(args):len(args)], "--help")
	}
	name, args := findVerb(args)
	c := cl.newCommand(p, name)
	c.documents, p.Stdout, p.Stderr = p.Stdout, printers.Escaped(p.Stdout), printers.Escaped(p.Stderr)
	c.fail(c.run(args))
	return c.exit()
}

func (c *command) run(args []string) error {
	v, ok := verbs[c.verb]
	if !ok {
		if i := firstOperand(args); i >= 0 {
			return unknownCommand(c.verb, args[i])
		}
		fmt.Fprint(c.Stdout, "kubectl controls the simulated cluster. Commands:\n\n")
		for _, name := range slices.Sorted(maps.Keys(verbs)) {
			if strings.HasPrefix(name, c.verb) {
				fmt.Fprintln(c.Stdout, strings.TrimRight("  kubectl "+name+" "+verbs[name].operands, " "))
			}
		}
		fmt.Fprint(c.Stdout, "\nUse \"kubectl COMMAND --help\" for a command's flags.\n")
		return nil
	}
	run := v.setup(c)
	switch err := c.flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Fprintf(c.Stdout, "Usage:\n  kubectl %s %s\n\nFlags, as kubectl's:\n", c.verb, v.operands)
		c.flags.VisitAll(func(f *pflag.Flag) {
			fmt.Fprintf(c.Stdout, "  %4s--%s=%s\n", strings.Replace("-"+f.Shorthand+", ", "-, ", "", 1), f.Name, cmp.Or(f.DefValue, "''"))
		})
		return nil
	case err != nil:
		return hinted{fmt.Errorf("%w\nSee 'kubectl %s --help' for usage.", err, c.verb), "flags", c.flagNames()} //nolint:revive,staticcheck // kubectl's words
	}
	c.output.Now, c.output.WithNamespace = c.Now, c.selection.allNamespaces
	var err error
	if c.printer, err = printers.New(c.documents, c.output); err != nil {
		return err
	}
	return run(c.flags.Args())
}

func (c *command) flagNames() (names []string) {
	c.flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return names
}

// firstOperand returns the index of the first argument that is neither a flag nor, it seems, a flag's value.
func firstOperand(args []string) int {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			return i
		}
		if !strings.Contains(args[i], "=") && (strings.HasPrefix(args[i], "--") || len(args[i]) == 2) {
			i++
		}
	}
	return -1
}

// findVerb takes the words that name a verb, or a group of verbs, out of args.
func findVerb(args []string) (name string, rest []string) {
	for i := firstOperand(args); i >= 0; i = firstOperand(args) {
		longer := strings.TrimPrefix(name+" "+args[i], " ")
		longer = cmp.Or(aliases[longer], longer)
		if !slices.Contains(subcommands(name), longer[strings.LastIndex(longer, " ")+1:]) || strings.Contains(args[i], " ") {
			break
		}
		name, args = longer, slices.Concat(args[:i], args[i+1:])
	}
	return name, args
}

// subcommands lists the words that may follow a group's name, or "" for the first words.
func subcommands(group string) (words []string) {
	for name := range verbs {
		if rest, ok := strings.CutPrefix(name, strings.TrimPrefix(group+" ", " ")); ok {
			words = append(words, strings.Fields(rest)[0])
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func unknownCommand(group, word string) error {
	return hinted{fmt.Errorf("unknown command %q for %q", word, strings.TrimSpace("kubectl "+group)), "commands", subcommands(group)}
}

// namespace returns the namespace that the command works in.
func (c *command) namespace() string {
	return cmp.Or(c.namespaceFlag, c.Namespace, metav1.NamespaceDefault)
}

func (c *command) warnf(format string, args ...any) {
	fmt.Fprintf(c.Stderr, "Warning: "+format+"\n", args...)
}

// choose declares a flag with a fixed set of values, of which the first is its default.
// alone is what it means without a value, if it may stand so.
func (c *command) choose(value *string, name, alone string, allowed ...string) {
	c.flags.Func(name, "", func(chosen string) error {
		if !slices.Contains(allowed, chosen) {
			return fmt.Errorf("must be one of %s", strings.Join(allowed, ", "))
		}
		*value = chosen
		return nil
	})
	flag := c.flags.Lookup(name)
	*value, flag.DefValue, flag.NoOptDefVal = allowed[0], allowed[0], alone
}
