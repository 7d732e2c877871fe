package kubectl

import (
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
)

// Complete lists what may stand in place of word after args, not yet narrowed to what begins with it.
// isFile reports that a file's name goes there instead.
func (cl *Client) Complete(args []string, word string) (candidates []string, isFile bool) {
	name, rest := findVerb(args)
	v, known := verbs[name]
	c := cl.newCommand(nil, name)
	if known {
		v.setup(c)
	}
	switch previous := append([]string{""}, rest...)[len(rest)]; previous {
	case "-f", "--filename", "--patch-file":
		return nil, true
	case "-n", "--namespace":
		return cl.Names(kube.Namespace, ""), false
	case "-o", "--output":
		return []string{"custom-columns=", "json", "jsonpath=", "name", "wide", "yaml"}, false
	}
	_ = c.flags.Parse(rest) // what could be parsed is enough
	operands := c.flags.Args()
	kindWord, _, slashed := strings.Cut(word, "/")
	switch {
	case strings.HasPrefix(word, "-"):
		return c.flagNames(), false
	case !known || name == "create":
		return subcommands(name), false
	case strings.HasPrefix(v.operands, "NODE"):
		return cl.Names(kube.Node, ""), false
	case !strings.Contains(v.operands, "TYPE") && name != "taint":
		return nil, false
	case slashed:
		for _, name := range cl.Names(kube.FindKind(kindWord), c.namespace()) {
			candidates = append(candidates, kindWord+"/"+name)
		}
		return candidates, false
	case len(operands) > 0:
		return slices.DeleteFunc(cl.Names(kube.FindKind(operands[0]), c.namespace()), func(name string) bool { return slices.Contains(operands, name) }), false
	case name == "taint":
		return []string{kube.Node.Plural}, false
	}
	return plurals(), false
}

// Names lists the names of a kind's objects in a namespace.
func (cl *Client) Names(kind *kube.Kind, namespace string) (names []string) {
	if kind == nil {
		return nil
	}
	for _, obj := range cl.Sim.List(kind.Name, kind.Key(namespace, "").Namespace) {
		names = append(names, obj.(kube.Object).GetName())
	}
	return names
}
