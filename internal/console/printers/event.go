package printers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// EventSpan returns when an event was first and last seen and how often, in whichever of the two APIs' fields it says so.
func EventSpan(e *corev1.Event) (first, last metav1.Time, count int32) {
	if first, last, count = e.FirstTimestamp, e.LastTimestamp, max(e.Count, 1); first.IsZero() {
		first = metav1.Time(e.EventTime)
	}
	if e.Series != nil {
		return first, metav1.Time(e.Series.LastObservedTime), e.Series.Count
	}
	if last.IsZero() {
		last = first
	}
	return first, last, count
}

// EventAge returns "5s", or "5s (x3 over 1m)" for an event that was repeated.
func EventAge(e *corev1.Event, now time.Time) string {
	first, last, count := EventSpan(e)
	if count > 1 {
		return fmt.Sprintf("%s (x%d over %s)", Age(last, now), count, Age(first, now))
	}
	return Age(first, now)
}

func (r row) event(o *corev1.Event) {
	first, last, count := EventSpan(o)
	source := cmp.Or(o.Source.Component, o.ReportingController)
	if instance := cmp.Or(o.Source.Host, o.ReportingInstance); instance != "" {
		source += ", " + instance
	}
	r.add("LAST SEEN", Age(last, r.now))
	r.add("TYPE", o.Type)
	r.add("REASON", o.Reason)
	r.add("OBJECT", strings.ToLower(o.InvolvedObject.Kind)+"/"+o.InvolvedObject.Name)
	r.wide("SUBOBJECT", o.InvolvedObject.FieldPath)
	r.wide("SOURCE", source)
	r.add("MESSAGE", strings.TrimSpace(o.Message))
	r.wide("FIRST SEEN", Age(first, r.now))
	r.wide("COUNT", count)
	r.wide("NAME", r.name)
}

// Events prints the table of `kubectl events`, which is not that of `kubectl get events`.
func (p *Printer) Events(events []kube.Object) {
	p.table(events, func(r row) {
		e := r.object.(*corev1.Event)
		r.add("LAST SEEN", EventAge(e, r.now))
		r.add("TYPE", e.Type)
		r.add("REASON", e.Reason)
		r.add("OBJECT", e.InvolvedObject.Kind+"/"+e.InvolvedObject.Name)
		r.add("MESSAGE", strings.TrimSpace(e.Message))
	})
}
