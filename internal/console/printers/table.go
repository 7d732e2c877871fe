package printers

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

const (
	none    = "<none>"
	unknown = "<unknown>"
)

// grid aligns columns as kubectl does. Columns never narrow from one write to the next.
type grid struct{ widths []int }

func (g *grid) write(w io.Writer, rows [][]string) {
	const minWidth, padding = 6, 3
	for _, row := range rows {
		for i, cell := range row {
			if end := strings.IndexAny(cell, "\f\n\r"); end >= 0 {
				cell = cell[:end] + "..."
			}
			if row[i] = words.Printable(cell); i == len(g.widths) {
				g.widths = append(g.widths, minWidth)
			}
			g.widths[i] = max(g.widths[i], utf8.RuneCountInString(row[i])+padding)
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if line.WriteString(cell); i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", g.widths[i]-utf8.RuneCountInString(cell)))
			}
		}
		fmt.Fprintln(w, line.String())
	}
}

// Rows aligns any cells as kubectl's tables are.
func Rows(w io.Writer, rows [][]string) { new(grid).write(w, rows) }

// table prints one table for each run of objects of a kind. fill gives each its cells.
func (p *Printer) table(objects []kube.Object, fill func(row)) {
	var rows [][]string
	for _, obj := range objects {
		kind := kube.KindOf(obj)
		var headers, values []string
		add := func(header string, value any) {
			headers, values = append(headers, header), append(values, fmt.Sprint(value))
		}
		if p.WithNamespace && (kind.Namespaced || p.ShowKind) {
			add("NAMESPACE", obj.GetNamespace())
		}
		r := row{now: p.Now(), object: obj, name: obj.GetName(), add: add, wide: func(string, any) {}}
		if p.format == "wide" {
			r.wide = add
		}
		if p.ShowKind {
			r.name = Name(obj)
		}
		fill(r)
		for _, key := range p.LabelColumns {
			add(strings.ToUpper(key[strings.LastIndex(key, "/")+1:]), obj.GetLabels()[key])
		}
		if p.ShowLabels {
			add("LABELS", labels.FormatLabels(obj.GetLabels()))
		}
		if kind != p.kind {
			if p.grid.write(p.w, rows); p.kind != nil && !p.NoHeaders {
				fmt.Fprintln(p.w)
			}
			if p.kind, p.grid, rows = kind, (grid{}), nil; !p.NoHeaders {
				rows = append(rows, headers)
			}
		}
		rows = append(rows, values)
	}
	p.grid.write(p.w, rows)
}

// Age returns the time since t as kubectl shows it.
func Age(t metav1.Time, now time.Time) string {
	if t.IsZero() {
		return unknown
	}
	return duration.HumanDuration(now.Sub(t.Time))
}

// Join lists values with commas, or returns "<none>".
func Join[T ~string](values []T) string {
	return cmp.Or(strings.Join(Texts(values, func(v T) string { return string(v) }), ","), none)
}

// Texts words each of the values.
func Texts[T any](values []T, word func(T) string) (texts []string) {
	for _, v := range values {
		texts = append(texts, word(v))
	}
	return texts
}

// Or returns what p points to as text, or fallback if p is nil.
func Or[T any](p *T, fallback string) string {
	if p == nil {
		return fallback
	}
	if s, ok := any(p).(fmt.Stringer); ok {
		return s.String()
	}
	return fmt.Sprint(*p)
}

// TrueOrFalse words a flag as a condition's status is.
func TrueOrFalse(b bool) string { return map[bool]string{true: "True", false: "False"}[b] }
