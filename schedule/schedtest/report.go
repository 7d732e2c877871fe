package schedtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// mostLines bounds the YAML in a report.
const mostLines = 100

// report words a failure: what broke, the seed, and the objects that matter. If it leaves any out, they all go to a file.
func report(err error, run int, seed int64, smallest any) string {
	b, _ := errors.AsType[*breach](err)
	b = cmp.Or(b, &breach{})
	lines := append([]string{err.Error(), fmt.Sprintf("Found on run %d; repeat it with schedtest.Seed(%d).", run, seed)}, b.detail...)
	if b.why != nil {
		lines = append(lines, b.why()...)
	}
	if st, ok := smallest.(story); ok {
		smallest = st.joined().Scenario
	}
	s, isScenario := smallest.(Scenario)
	if !isScenario {
		return strings.Join(append(lines, "Smallest counterexample:", strings.TrimSuffix(toYAML(smallest), "\n")), "\n")
	}
	if b.script != "" {
		lines = append(lines, "To replay it, give podfit run the objects and this script:", "  "+strings.ReplaceAll(strings.TrimSpace(b.script), "\n", "\n  "))
	}
	shown, left := brief(s.all(), b)
	if b.witness != nil {
		lines = append(lines, "The cluster at that moment, for podfit explain, "+save(b.witness()))
	} else if left > 0 {
		lines = append(lines, fmt.Sprintf("The whole input, with %s more, %s", words.Count(left, "object"), save(s)))
	}
	return strings.Join(append(lines, "Smallest counterexample:", strings.TrimSuffix(shown, "\n")), "\n")
}

func save(s Scenario) string {
	file, err := os.CreateTemp("", "schedtest-*.yaml")
	if err == nil {
		_, err = file.WriteString(s.String())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "could not be saved: " + err.Error()
	}
	return "is in " + file.Name()
}

// brief returns as many of the objects as a report has room for, those that the breach names before the others, and counts the rest.
func brief(objects []runtime.Object, b *breach) (text string, left int) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(obj runtime.Object) bool {
		namespace, ok := obj.(*corev1.Namespace)
		return ok && len(namespace.Labels) == 0 // it goes without saying
	})
	documents, room := make([]string, len(objects)), mostLines
	for _, first := range []bool{true, false} {
		for i, obj := range objects {
			if b.names(kube.KeyOf(obj)) != first {
				continue
			}
			if document := compact(obj); room > strings.Count(document, "\n") {
				documents[i], room = document, room-strings.Count(document, "\n")-1
			} else {
				left++
			}
		}
	}
	return strings.Join(slices.DeleteFunc(documents, func(document string) bool { return document == "" }), "---\n"), left
}

func (b *breach) names(key kube.Key) bool {
	return key.Kind == kube.Node.Name && slices.Contains(b.nodes, key.Name) || b.pod != nil && key.Namespace == b.pod.Namespace && strings.HasPrefix(b.pod.Name, key.Name)
}

// compact returns an object's YAML with each part that is short on one line.
func compact(object runtime.Object) string { return folded(terse(typed(object))) }

func folded(value any) string {
	const width = 120
	var root yaml.Node
	var text strings.Builder
	if root.Encode(value) != nil {
		return toYAML(value)
	}
	var fold func(n *yaml.Node) int
	fold = func(n *yaml.Node) int {
		length := len(n.Value) + 2
		for _, inner := range n.Content {
			length += fold(inner)
		}
		if n.Kind != yaml.ScalarNode && n != &root && length < width {
			n.Style = yaml.FlowStyle
		}
		return length
	}
	fold(&root)
	out := yaml.NewEncoder(&text)
	if out.SetIndent(2); out.Encode(&root) != nil {
		return toYAML(value)
	}
	return text.String()
}

// A count is in how many runs one law or assertion was put to the test.
type count struct {
	name, widen string
	// applies is set if the rule has what the law is about.
	applies bool
	tested  int
}

// conclude fails what was never put to the test, and logs the rest with the caveats.
func conclude(t TB, subject string, runs int, caveats []string, counts ...*count) {
	t.Helper()
	var lines []string
	for _, c := range counts {
		if c.applies && c.tested == 0 {
			t.Errorf("nothing was shown: in %s, %s was never put to the test of %q.\nTo widen the generator: %s.", words.Count(runs, "run"), subject, c.name, c.widen)
			break
		} else if c.applies {
			lines = append(lines, fmt.Sprintf("%s: %q was put to the test in %d of %s", subject, c.name, c.tested, words.Count(runs, "run")))
		}
	}
	tellCaveats(t, caveats)
	if log, ok := t.(logger); ok && lines != nil {
		log.Logf("%s", strings.Join(lines, "\n"))
	}
}

type logger interface {
	Logf(format string, args ...any)
}

// tellCaveats fails a test that has no other way to show them.
func tellCaveats(t TB, caveats []string) {
	t.Helper()
	tell := t.Errorf
	if log, ok := t.(logger); ok {
		tell = log.Logf
	}
	if len(caveats) > 0 {
		tell("caveat: %s", strings.Join(caveats, "\ncaveat: "))
	}
}
