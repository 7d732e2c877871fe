package playground

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

type event struct {
	At      float64 `json:"at"`
	Warning bool    `json:"warning,omitempty"`
	Reason  string  `json:"reason"`
	Object  string  `json:"object"`
	Pod     string  `json:"pod,omitempty"`
	Message string  `json:"message"`
	Count   int32   `json:"count"`
}

// kubeletChatter are the reasons of the events that every pod start brings, and that say nothing of placement.
var kubeletChatter = []string{"Pulling", "Pulled", "Created", "Started"}

// events returns the latest, oldest first.
func (p *Playground) events() (events []event) {
	for _, e := range slices.Backward(p.session.Sim().Events()) {
		if len(events) == mostEvents {
			break
		}
		if slices.Contains(kubeletChatter, e.Reason) {
			continue
		}
		about := e.InvolvedObject
		drawn := event{
			At: p.seconds(e.LastTimestamp.Time), Warning: e.Type == corev1.EventTypeWarning, Reason: e.Reason,
			Object: strings.ToLower(about.Kind) + "/" + about.Name, Message: e.Message, Count: e.Count,
		}
		if about.Kind == kube.Pod.Name && p.session.Sim().Pod(about.Namespace, about.Name) != nil {
			drawn.Pod = about.Namespace + "/" + about.Name
		}
		events = append(events, drawn)
	}
	slices.Reverse(events)
	return events
}
