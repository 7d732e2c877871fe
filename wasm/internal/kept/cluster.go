// Package kept is the library as JavaScript sees it: a cluster that lives between calls, rules that are written in JavaScript, and the leaves' questions.
package kept

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Cluster is a [schedule.Cluster] with its scheduler, and with what it takes to admit more objects.
type Cluster struct {
	*schedule.Cluster
	scheduler           *schedule.Scheduler
	namespace, platform string
	// admission has the classes, LimitRanges and Namespaces. It is replaced, and never changed, since forks share it.
	admission []runtime.Object
	// Warnings are those about the objects that were last read.
	Warnings []manifest.Problem
}

// New returns the cluster of a loaded input, whose profiles get the rules.
func New(in *load.Result, namespace string, rules Rules, ask Asker) (*Cluster, error) {
	scheduler, err := rules.AddTo(in.Scheduler, ask)
	c := &Cluster{Cluster: in.Cluster, scheduler: scheduler, namespace: namespace, platform: in.Admitted.Platform, Warnings: slices.Concat(in.Warnings, in.Refused)}
	c.noteAdmission(in.Admitted.Objects, true)
	return c, err
}

// Fork returns an independent copy.
func (c *Cluster) Fork() *Cluster {
	return &Cluster{Cluster: c.Cluster.Fork(), scheduler: c.scheduler, namespace: c.namespace, platform: c.platform, admission: c.admission}
}

func (c *Cluster) noteAdmission(objects []runtime.Object, present bool) {
	for _, obj := range objects {
		if kind := kube.KindOf(obj); kind == kube.PriorityClass || kind == kube.RuntimeClass || kind == kube.LimitRange || kind == kube.StorageClass || kind == kube.Namespace {
			c.admission = slices.DeleteFunc(slices.Clone(c.admission), func(old runtime.Object) bool { return kube.KeyOf(old) == kube.KeyOf(obj) })
			if present {
				c.admission = append(c.admission, obj)
			}
		}
	}
}

func (c *Cluster) read(name, text string) ([]manifest.Object, error) {
	file, err := manifest.Reader{Namespace: c.namespace, Custom: true}.Read(name, strings.NewReader(text))
	c.Warnings = append(c.Warnings, file.Warnings...)
	return file.Objects, err
}

// admit returns what the objects of a text come to in this cluster, and the pods that they make a workload give up.
func (c *Cluster) admit(text string) (added, retired []runtime.Object, _ error) {
	documents, err := c.read("", text)
	if err != nil {
		return nil, nil, err
	}
	// A budget, a claim or a workload depends on what is there. Pods and nodes are spared the cost of that.
	held := slices.Clip(c.admission)
	whole := slices.ContainsFunc(documents, func(o manifest.Object) bool {
		return kube.KindOf(o.Value) != kube.Pod && kube.KindOf(o.Value) != kube.Node
	})
	if whole {
		for _, obj := range c.Objects() {
			if kube.KindOf(obj) != nil {
				held = append(held, kube.AsExported(obj.(kube.Object)))
			}
		}
	}
	in, err := load.Load([]load.Source{load.Objects(held...), load.Text("", text)}, load.Options{Version: c.Version(), Platform: c.platform, Namespace: c.namespace})
	if err != nil {
		return nil, nil, err
	}
	if len(in.Refused) > 0 {
		return nil, nil, manifest.Problems(in.Refused)
	}
	for i, obj := range in.Admitted.Objects {
		key, origin := kube.AnyKey(obj), in.Admitted.Origins[i]
		if origin.Index < len(held) || origin.Derived && !whole && c.Get(key.Kind, key.Namespace, key.Name) != nil {
			continue
		}
		if pod, ok := obj.(*corev1.Pod); ok && !origin.Derived && in.Documents[origin.Index].Value.(*corev1.Pod).Name == "" {
			pod.Name = "" // only this cluster knows which generated names are free
		}
		added = append(added, obj)
	}
	for _, obj := range held {
		if pod, ok := obj.(*corev1.Pod); ok && in.Cluster.Pod(pod.Namespace, pod.Name) == nil {
			retired = append(retired, pod)
		}
	}
	return added, retired, nil
}

// Add admits and adds the objects of a text, all or none.
func (c *Cluster) Add(text string) error {
	added, retired, err := c.admit(text)
	if err != nil {
		return err
	}
	work := c.Cluster.Fork()
	work.Remove(retired...)
	if err := work.Add(added...); err != nil {
		return err
	}
	c.Cluster = work
	c.noteAdmission(added, true)
	return nil
}

// Remove removes the namesakes of the objects of a text.
func (c *Cluster) Remove(text string) error {
	documents, err := c.read("", text)
	if err != nil {
		return err
	}
	objects := make([]runtime.Object, len(documents))
	for i, o := range documents {
		if objects[i] = o.Value; kube.AnyKey(o.Value).Name == "" {
			return manifest.Problems{{Position: o.Position, Field: "metadata.name", Message: "an object to remove needs its name"}}
		}
	}
	c.Cluster.Remove(objects...)
	c.noteAdmission(objects, false)
	return nil
}

// A Ref is a pod or a node: one of the cluster by name, or the text of an object.
type Ref struct {
	Name *string `json:"name"`
	Text string  `json:"text"`
}

// Held returns the cluster's pod, or its namesake as it is written.
func (c *Cluster) Held(ref Ref) (*corev1.Pod, error) {
	if ref.Name == nil {
		documents, err := c.read("", ref.Text)
		if err != nil {
			return nil, err
		}
		return only[*corev1.Pod](documents, func(o manifest.Object) runtime.Object { return o.Value })
	}
	namespace, name, qualified := strings.Cut(*ref.Name, "/")
	if !qualified {
		namespace, name = c.namespace, *ref.Name
	}
	if pod := c.Pod(namespace, name); pod != nil {
		return pod, nil
	}
	return nil, fmt.Errorf("the cluster has no pod %s/%s", cmp.Or(namespace, corev1.NamespaceDefault), name)
}

// only returns the one object of type T among those that a text came to.
func only[T runtime.Object, E any](all []E, objectOf func(E) runtime.Object) (found T, _ error) {
	n := 0
	for _, e := range all {
		if obj, ok := objectOf(e).(T); ok {
			found, n = obj, n+1
		}
	}
	if n != 1 {
		return found, fmt.Errorf("expected one %s, found %d", kube.KindOf(found).Name, n)
	}
	return found, nil
}

func itself(obj runtime.Object) runtime.Object { return obj }

// subject returns the pod that a question is about, and a fork in which to ask it, which has its claims.
func (c *Cluster) subject(ref Ref) (*schedule.Cluster, *corev1.Pod, error) {
	work := c.Cluster.Fork()
	if ref.Name != nil {
		pod, err := c.Held(ref)
		if err == nil && pod.Spec.NodeName != "" {
			err = work.Unbind(pod)
			pod = work.Pod(pod.Namespace, pod.Name)
		}
		return work, pod, err
	}
	added, _, err := c.admit(ref.Text)
	if err != nil {
		return nil, nil, err
	}
	pod, err := only[*corev1.Pod](added, itself)
	if err != nil {
		return nil, nil, err
	}
	if held := work.Pod(pod.Namespace, pod.Name); held != nil {
		err = work.Unbind(held)
	}
	others := slices.DeleteFunc(added, func(obj runtime.Object) bool { return obj == pod })
	if pod.Spec.NodeName != "" {
		pod = kube.Unbound(pod)
	}
	return work, pod, errors.Join(err, work.Add(others...))
}

// Schedule decides one pod. A bound one is judged as if it were created anew.
func (c *Cluster) Schedule(ref Ref, explain bool) (*report.Decision, error) {
	work, pod, err := c.subject(ref)
	if err != nil {
		return nil, err
	}
	ask := c.scheduler.Schedule
	if explain {
		ask = c.scheduler.Explain
	}
	d, err := ask(work, pod)
	if err != nil {
		return nil, err
	}
	if !explain {
		return report.DecisionOf(d, nil), nil
	}
	return report.DecisionOf(d, advise.New(c.scheduler, work)), nil
}

// Place puts a pod on a node, or where the scheduler would if that is nil. If it gets none, nothing changes.
func (c *Cluster) Place(ref Ref, node *string) (*report.Decision, error) {
	work, pod, err := c.subject(ref)
	if err != nil {
		return nil, err
	}
	if pod.Name == "" { // the decision should tell its name
		before := work.Queue()
		if err := work.Add(pod); err != nil {
			return nil, err
		}
		queue := work.Queue()
		pod = queue[slices.IndexFunc(queue, func(p *corev1.Pod) bool { return !slices.Contains(before, p) })]
	}
	var d *schedule.Decision
	if node != nil {
		d, err = c.scheduler.Place(work, pod, *node)
	} else if d, err = c.scheduler.Schedule(work, pod); err == nil {
		err = work.Commit(d)
	}
	if err != nil {
		return nil, err
	}
	if d.Placed() {
		c.Cluster = work
	}
	return report.DecisionOf(d, nil), nil
}

// ScheduleAll places the waiting pods.
func (c *Cluster) ScheduleAll() ([]*report.Decision, error) {
	decisions, err := c.scheduler.ScheduleAll(c.Cluster)
	all := make([]*report.Decision, len(decisions))
	for i, d := range decisions {
		all[i] = report.DecisionOf(d, nil)
	}
	return all, err
}

// AddNode adds a node like one of the cluster, or like a template.
func (c *Cluster) AddNode(name string, model Ref) error {
	if model.Name != nil {
		node, ok := c.Node(*model.Name)
		if !ok {
			return fmt.Errorf("the cluster has no node %q", *model.Name)
		}
		return c.Cluster.AddNode(name, node.Object())
	}
	added, _, err := c.admit(model.Text)
	if err != nil {
		return err
	}
	node, err := only[*corev1.Node](added, itself)
	if err != nil {
		return err
	}
	return c.Cluster.AddNode(name, node)
}
