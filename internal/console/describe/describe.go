// Package describe writes objects as `kubectl describe` does.
package describe

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	none  = "<none>"
	unset = "<unset>"
)

// A page is a description under way. Tabs divide its columns.
type page struct {
	sim    *sim.Simulator
	w      io.Writer
	indent string
}

// Object describes obj and, if asked, its events.
func Object(w io.Writer, s *sim.Simulator, obj kube.Object, events bool) {
	aligned := tabwriter.NewWriter(w, 0, 8, 2, ' ', 0)
	defer aligned.Flush()
	p := page{sim: s, w: aligned}
	switch o := obj.(type) {
	case *corev1.Pod:
		p.pod(o)
	case *corev1.Node:
		p.node(o)
	case *appsv1.Deployment:
		p.deployment(o)
	case *appsv1.ReplicaSet:
		p.replicaSet(o)
	case *appsv1.StatefulSet:
		p.statefulSet(o)
	case *appsv1.DaemonSet:
		p.daemonSet(o)
	case *batchv1.Job:
		p.job(o)
	case *schedulingv1.PriorityClass:
		p.priorityClass(o)
	case *policyv1.PodDisruptionBudget:
		p.budget(o)
	case *corev1.PersistentVolumeClaim:
		p.claim(o)
	case *corev1.PersistentVolume:
		p.volume(o)
	case *storagev1.StorageClass:
		p.storageClass(o)
	case *corev1.Namespace:
		p.namespace(o)
		return
	case *corev1.ResourceQuota:
		p.quota(o)
		return
	case *corev1.LimitRange:
		p.identity(o)
		p.limits(o)
		return
	default:
		p.generic(o)
	}
	if events {
		p.events(obj)
	}
}

// Template describes a pod template as `kubectl rollout history` does, with its tabs left in.
func Template(w io.Writer, template corev1.PodTemplateSpec) { page{w: w}.template(template) }

// in returns the page one level further in.
func (p page) in() page {
	p.indent += "  "
	return p
}

// row writes one line of cells.
func (p page) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = words.Printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(p.w, p.indent+strings.Join(texts, "\t"))
}

func (p page) field(name string, value any) { p.row(name+":", value) }

// optional writes a field unless it is empty.
func (p page) optional(name, value string) {
	if value != "" {
		p.field(name, value)
	}
}

// section writes a heading and returns the page for what belongs under it.
func (p page) section(name string) page {
	p.row(name + ":")
	return p.in()
}

// list writes a field whose values stand one below the other.
func (p page) list(name string, values []string) {
	if len(values) == 0 {
		values = []string{none}
	}
	p.field(name, values[0])
	p.indent = ""
	for _, value := range values[1:] {
		p.row("", value)
	}
}

// header writes column names and their underlines.
func (p page) header(names ...string) {
	var cells, lines []any
	for _, name := range names {
		cells, lines = append(cells, name), append(lines, strings.Repeat("-", len(name)))
	}
	p.row(cells...)
	p.row(lines...)
}

func (p page) identity(obj metav1.Object) {
	p.field("Name", obj.GetName())
	p.optional("Namespace", obj.GetNamespace())
}

func (p page) labels(name string, labels map[string]string) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	p.list(name, pairs)
}

func (p page) annotations(annotations map[string]string) {
	const widest = 140
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch value := strings.TrimSuffix(annotations[key], "\n"); {
		case key == corev1.LastAppliedConfigAnnotation:
		case len(key)+len(value)+2 <= widest && !strings.Contains(value, "\n"):
			lines = append(lines, key+": "+value)
		default:
			lines = append(lines, key+":")
			for line := range strings.SplitSeq(value, "\n") {
				if len(line) > widest-2 {
					line = line[:widest-2] + "..."
				}
				lines = append(lines, "  "+line)
			}
		}
	}
	p.list("Annotations", lines)
}

func (p page) metadata(obj metav1.Object) {
	p.labels("Labels", obj.GetLabels())
	p.annotations(obj.GetAnnotations())
}

func (p page) controller(obj metav1.Object) {
	if owner := metav1.GetControllerOf(obj); owner != nil {
		p.field("Controlled By", owner.Kind+"/"+owner.Name)
	}
}

func stamp(t metav1.Time) string { return t.UTC().Format(time.RFC1123Z) }

func (p page) age(t metav1.Time) string { return printers.Age(t, p.sim.Now()) }

func (p page) events(obj kube.Object) {
	events := slices.DeleteFunc(slices.Clone(p.sim.Events()), func(e *corev1.Event) bool {
		about := e.InvolvedObject
		return about.Kind != kube.KindOf(obj).Name || about.Name != obj.GetName() || about.Namespace != obj.GetNamespace() ||
			about.UID != "" && about.UID != obj.GetUID()
	})
	if len(events) == 0 {
		p.field("Events", none)
		return
	}
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	table := p.section("Events")
	table.row("Type", "Reason", "Age", "From", "Message")
	table.row("----", "------", "----", "----", "-------")
	for _, e := range events {
		from := e.Source.Component
		if from == "" {
			from = e.ReportingController
		}
		table.row(e.Type, e.Reason, printers.EventAge(e, p.sim.Now()), from, strings.TrimSpace(e.Message))
	}
}
