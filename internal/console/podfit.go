package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

var podfitVerbs = []string{"explain", "fail", "finish", "lesson", "memory", "recover"}

// errFailed sets the exit status 1 when all has been said.
var errFailed = errors.New("failed")

// podfit is the command for all that kubectl cannot do or say.
func (s *Session) podfit(p *shell.Process) int {
	const statusBadInput = 2
	p.Stderr = printers.Escaped(p.Stderr)
	flags := pflag.NewFlagSet("podfit", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	namespace, format := flags.StringP("namespace", "n", "", ""), flags.StringP("output", "o", "text", "")
	err := flags.Parse(p.Args[1:])
	args := append(flags.Args(), "")
	verb, args := args[0], args[min(1, len(args)-1):len(args)-1]
	inNamespace := cmp.Or(*namespace, s.Namespace())
	switch {
	case errors.Is(err, pflag.ErrHelp) || err == nil && (verb == "" || verb == "help"):
		fmt.Fprint(p.Stdout, s.helpText().usage+s.helpText().podfit)
		return 0
	case verb == "diff" || verb == "check" && (s.sitting == nil || flags.NFlag() > 0 || err != nil):
		// In a lesson, a bare "podfit check" is short for "podfit lesson check".
		err = fmt.Errorf("podfit %s judges manifests, outside the console; here, try a case with podfit fail, kubectl drain or kubectl rollout", verb)
	case err != nil:
		err = fmt.Errorf("%w; supported: -n, and -o for explain", err)
	case *format != "text" && (*format != "json" || verb != "explain"):
		err = fmt.Errorf("unknown output format %q; explain has text and json", *format)
	case verb == "explain":
		err = s.explain(p.Stdout, args, *namespace, *format == "json")
	case verb == "fail" || verb == "recover":
		err = s.setFailed(p.Stdout, args, verb)
	case verb == "memory":
		err = s.memory(p.Stdout, args, inNamespace)
	case verb == "finish":
		err = s.finish(p.Stdout, args, inNamespace)
	case verb == "lesson":
		err = s.lessonCommand(p.Stdout, args)
	case slices.Contains(lessonVerbs, verb):
		err = s.lessonCommand(p.Stdout, flags.Args())
	default:
		err = fmt.Errorf("unknown command %q; in the console there are:\n%s", verb, strings.TrimSuffix(podfitUsage, "\n"))
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	}
	p.Failf("%v", err)
	return statusBadInput
}

// Objects returns all that the cluster holds, but for events.
func (s *Session) Objects() (objects []runtime.Object) {
	for _, kind := range kube.Kinds() {
		if kind != kube.Event {
			objects = append(objects, s.Sim().List(kind.Name, "")...)
		}
	}
	return objects
}

func (s *Session) explain(w io.Writer, pods []string, namespace string, asJSON bool) error {
	// The simulator has admitted its objects already, so they are an input as they stand.
	admitted := &admit.Result{Objects: s.Objects(), Refusals: s.Sim().Refusals()}
	in := &load.Result{Cluster: s.Sim().Cluster(), Scheduler: s.Sim().Scheduler(), Admitted: admitted}
	for _, obj := range admitted.Objects {
		in.Documents = append(in.Documents, manifest.Object{Value: obj})
	}
	for _, refusal := range admitted.Refusals {
		in.Refused = append(in.Refused, manifest.Problem{Object: refusal.Object, Message: refusal.Message})
	}
	if len(pods) > 0 {
		namespace = cmp.Or(namespace, s.Namespace())
	}
	doc, err := report.Explain(in, report.Options{Pods: pods, Namespace: namespace})
	switch {
	case err != nil:
	case asJSON:
		err = report.WriteJSON(w, doc)
	default:
		err = doc.Text(w, report.Style{Width: s.width})
	}
	if err == nil && doc.Failed() {
		return errFailed
	}
	return err
}

func (s *Session) setFailed(w io.Writer, args []string, verb string) error {
	if len(args) == 1 {
		args = strings.SplitN(args[0], "/", 2)
	}
	if len(args) < 2 || args[0] != "zone" && kube.FindKind(args[0]) != kube.Node {
		return fmt.Errorf("usage: podfit %s node|zone NAME…", verb)
	}
	cluster, what, names := s.Sim(), "node", args[1:]
	node, zone, done := cluster.FailNode, cluster.FailZone, "failed"
	if verb == "recover" {
		node, zone, done = cluster.RecoverNode, cluster.RecoverZone, "recovered"
	}
	err := cluster.Batch(func() (err error) {
		if args[0] != "zone" {
			return node(names...)
		}
		what = "zone"
		for _, name := range names {
			err = errors.Join(err, zone(name))
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		fmt.Fprintf(w, "%s/%s %s\n", what, name, done)
	}
	return nil
}

func (s *Session) memory(w io.Writer, args []string, namespace string) error {
	if len(args) > 2 {
		return errors.New("usage: podfit memory [POD [QUANTITY]]")
	}
	cluster, pods := s.Sim(), s.client.Names(kube.Pod, namespace)
	if len(args) > 0 {
		pods = []string{strings.TrimPrefix(args[0], "pod/")}
		if _, err := cluster.Get(kube.Pod.Name, namespace, pods[0]); err != nil {
			return err
		}
	}
	if len(args) == 2 {
		usage, err := words.ParseQuantity(args[1])
		if err == nil {
			err = cluster.SetMemoryUsage(namespace, pods[0], usage)
		}
		if err == nil {
			fmt.Fprintf(w, "pod/%s uses %s\n", pods[0], &usage)
		}
		return err
	}
	rows, view := [][]string{{"NAME", "USAGE", "REQUEST", "NODE"}}, cluster.Cluster()
	for _, name := range pods {
		pod, shown := cluster.Pod(namespace, name), "<unset>"
		if usage, ok := cluster.MemoryUsage(namespace, name); ok {
			shown = usage.String()
		}
		requests := view.Requests(pod)
		rows = append(rows, []string{name, shown, requests.Memory().String(), cmp.Or(pod.Spec.NodeName, "<none>")})
	}
	printers.Rows(w, rows)
	return nil
}

func (s *Session) finish(w io.Writer, args []string, namespace string) error {
	if len(args) == 1 {
		args = append(args, "0")
	}
	if len(args) != 2 {
		return errors.New("usage: podfit finish POD [EXIT-CODE]")
	}
	code, err := strconv.ParseUint(args[1], 10, 8)
	if err != nil {
		return fmt.Errorf("the exit code %q is not a number from 0 to 255", args[1])
	}
	name := strings.TrimPrefix(args[0], "pod/")
	if err := s.Sim().FinishPod(namespace, name, int32(code)); err != nil {
		return err
	}
	fmt.Fprintf(w, "pod/%s exited with %d\n", name, code)
	return nil
}
