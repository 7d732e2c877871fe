// Package describe writes objects as `kubectl describe` does.
package describe

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	kind := kube.KindOf(obj)
	if describe := describers[kind]; describe != nil {
		describe(p, obj)
	} else {
		p.generic(obj)
	}
	if events && kind != kube.Namespace && kind != kube.ResourceQuota && kind != kube.LimitRange {
		p.events(obj)
	}
}

// describers are for the kinds that have a page of their own.
var describers = map[*kube.Kind]func(page, kube.Object){
	kube.Pod:                   typed(page.pod),
	kube.Node:                  typed(page.node),
	kube.Deployment:            typed(page.deployment),
	kube.ReplicaSet:            typed(page.replicaSet),
	kube.StatefulSet:           typed(page.statefulSet),
	kube.DaemonSet:             typed(page.daemonSet),
	kube.Job:                   typed(page.job),
	kube.PriorityClass:         typed(page.priorityClass),
	kube.PodDisruptionBudget:   typed(page.budget),
	kube.PersistentVolumeClaim: typed(page.claim),
	kube.PersistentVolume:      typed(page.volume),
	kube.StorageClass:          typed(page.storageClass),
	kube.Namespace:             typed(page.namespace),
	kube.ResourceQuota:         typed(page.quota),
	kube.LimitRange:            typed(page.limitRange),
}

func typed[T kube.Object](describe func(page, T)) func(page, kube.Object) {
	return func(p page, obj kube.Object) { describe(p, obj.(T)) }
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
	texts := printers.Texts(cells, func(cell any) string { return words.Printable(fmt.Sprint(cell)) })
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
	keys := slices.Sorted(maps.Keys(labels))
	p.list(name, printers.Texts(keys, func(key string) string { return key + "=" + labels[key] }))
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

func sortedBy[T any](values []T, key func(T) string) []T {
	return slices.SortedStableFunc(slices.Values(values), func(a, b T) int { return strings.Compare(key(a), key(b)) })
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
		from := cmp.Or(e.Source.Component, e.ReportingController)
		table.row(e.Type, e.Reason, printers.EventAge(e, p.sim.Now()), from, strings.TrimSpace(e.Message))
	}
}
