// Package live takes a read-only snapshot of a cluster through the user's own
// kubectl, so that every way of signing in that works there works here.
package live

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// Kubectl runs the kubectl on the PATH. Its zero value uses the current context.
type Kubectl struct {
	Context    string
	Kubeconfig string
}

func (k Kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	if k.Context != "" {
		args = append(args, "--context="+k.Context)
	}
	if k.Kubeconfig != "" {
		args = append(args, "--kubeconfig="+k.Kubeconfig)
	}
	return exec.CommandContext(ctx, "kubectl", args...)
}

// Contexts returns the names of the kubeconfig's contexts, or nothing if they cannot be read.
func (k Kubectl) Contexts(ctx context.Context) []string {
	out, _ := k.command(ctx, "config", "get-contexts", "--output=name").Output()
	return strings.Fields(string(out))
}

// A Snapshot is a cluster's objects, to be read once through its sources.
type Snapshot struct {
	// Sources has one for each kind that bears on scheduling.
	Sources   []load.Source
	kubectl   Kubectl
	namespace string
	lists     []*list
}

// A list is how one kind was answered, which is known once its source has been opened.
type list struct {
	kind *kube.Kind
	// missing is set if the kind may not be listed, and partial if only in one namespace.
	missing, partial bool
}

// concurrentLists hides the start-up of kubectl and its sign-in plugin without crowding the API server.
const concurrentLists = 4

// Snapshot checks that the cluster answers, passing any prompt to sign in on to prompts, and
// starts to list. Pods of every namespace take room on the nodes, so namespace, or else
// the context's own, matters only for kinds that may not be listed everywhere.
func (k Kubectl) Snapshot(ctx context.Context, namespace string, prompts io.Writer) (*Snapshot, error) {
	var stderr bytes.Buffer
	probe := k.command(ctx, "get", "--raw=/version")
	probe.Stderr = io.MultiWriter(&stderr, prompts)
	if err := probe.Run(); err != nil {
		return nil, fmt.Errorf("--live cannot reach the cluster: %w", failure(stderr.Bytes(), err))
	}
	if namespace == "" {
		own, _ := k.command(ctx, "config", "view", "--minify", "--output=jsonpath={..namespace}").Output()
		namespace = cmp.Or(strings.TrimSpace(string(own)), metav1.NamespaceDefault)
	}
	s := &Snapshot{kubectl: k, namespace: namespace}
	slots := make(chan struct{}, concurrentLists)
	for _, kind := range kube.InputKinds() {
		l := &list{kind: kind}
		open := func() (io.ReadCloser, error) { return s.open(ctx, l) }
		if kind != kube.Pod { // pods alone are too many to hold as text
			open = prefetch(open, slots)
		}
		s.lists = append(s.lists, l)
		s.Sources = append(s.Sources, load.Source{Name: "<live " + kind.Plural + ">", Open: open, Unseen: true})
	}
	return s, nil
}

// prefetch reads what open gives in the background, once it has a slot.
func prefetch(open func() (io.ReadCloser, error), slots chan struct{}) func() (io.ReadCloser, error) {
	var text []byte
	result := make(chan error, 1)
	go func() {
		slots <- struct{}{}
		defer func() { <-slots }()
		in, err := open()
		if err == nil {
			text, err = io.ReadAll(in)
			err = cmp.Or(in.Close(), err)
		}
		result <- err
	}()
	return func() (io.ReadCloser, error) {
		err := <-result
		in := io.NopCloser(bytes.NewReader(text))
		text = nil
		return in, err
	}
}

func (s *Snapshot) open(ctx context.Context, l *list) (io.ReadCloser, error) {
	out, err := s.kubectl.list(ctx, l.kind, "")
	if refused(err) && l.kind.Namespaced {
		out, err = s.kubectl.list(ctx, l.kind, s.namespace)
		l.partial = err == nil
	}
	if l.missing = refused(err); l.missing {
		return io.NopCloser(strings.NewReader("")), nil
	}
	return out, err
}

// refused reports whether the server forbids a list or does not serve it.
func refused(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "(Forbidden)") || strings.Contains(err.Error(), "(NotFound)"))
}

// list starts to list a kind in one namespace, or in all. It asks for the raw
// reply, which kubectl passes on as it comes; with -o json it would hold it all in memory, many times over.
func (k Kubectl) list(ctx context.Context, kind *kube.Kind, namespace string) (io.ReadCloser, error) {
	path := "/apis/" + kind.APIVersion()
	if kind.Group == "" {
		path = "/api/" + kind.APIVersion()
	}
	if namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	l := &listing{cmd: k.command(ctx, "get", "--raw="+path+"/"+kind.Plural)}
	l.cmd.Stderr = &l.stderr
	var err error
	if l.pipe, err = l.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := l.cmd.Start(); err != nil {
		return nil, err
	}
	// A refusal writes nothing, so the first byte tells it from an answer.
	l.Reader = bufio.NewReader(l.pipe)
	if _, err := l.Peek(1); err != nil {
		return nil, cmp.Or(l.Close(), errors.New("kubectl gave no output"))
	}
	return l, nil
}

// A listing is the output of a running kubectl.
type listing struct {
	*bufio.Reader
	cmd    *exec.Cmd
	pipe   io.ReadCloser
	stderr bytes.Buffer
}

func (l *listing) Close() error {
	l.pipe.Close() // ends a kubectl whose output was not read to the end
	if err := l.cmd.Wait(); err != nil {
		return failure(l.stderr.Bytes(), err)
	}
	return nil
}

// failure words kubectl's failure by the last line that it wrote, which follows any log lines.
func failure(stderr []byte, err error) error {
	lines := slices.Collect(bytes.Lines(bytes.TrimSpace(stderr)))
	if len(lines) == 0 {
		return fmt.Errorf("kubectl: %w", err)
	}
	return fmt.Errorf("kubectl: %s", bytes.TrimPrefix(lines[len(lines)-1], []byte("error: ")))
}

// Warnings says what could not be listed. Call it once every source has been read.
func (s *Snapshot) Warnings() []manifest.Problem {
	var missing, partial []string
	for _, l := range s.lists {
		if l.missing {
			missing = append(missing, l.kind.Plural)
		} else if l.partial {
			partial = append(partial, l.kind.Plural)
		}
	}
	var warnings []manifest.Problem
	warn := func(format string, args ...any) {
		warnings = append(warnings, manifest.Problem{Position: manifest.Position{File: "--live"}, Message: fmt.Sprintf(format, args...)})
	}
	if len(missing) > 0 {
		warn("you may not list %s, so the answer takes no account of them", strings.Join(missing, ", "))
	}
	if len(partial) > 0 {
		warn("you may list %s only in namespace %s", strings.Join(partial, ", "), s.namespace)
	}
	if slices.Contains(partial, kube.Pod.Plural) {
		warn("without the pods of other namespaces, nodes seem emptier than they are")
	}
	return warnings
}
