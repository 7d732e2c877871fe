// Package story holds podfit's checks and fixes against real controllers.
//
// A story is a running cluster, a change to it, and an event. It is written from a seed and played on a
// [harness.Cluster]. What went wrong there is read from the cluster alone (faults.go), and podfit, which sees
// only the dump and the change, must foretell it (judge.go).
package story

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

// A Story is what podfit is asked, and what came of it each time that it was played.
type Story struct {
	Name string `json:"name"`
	// About says what a story that is kept as a test shows.
	About      string `json:"about,omitempty"`
	Kubernetes string `json:"kubernetes"`
	// Stopping is how long a pod takes to terminate.
	Stopping time.Duration `json:"stopping,omitempty"`
	// Cluster is the dump, taken before the change.
	Cluster []json.RawMessage `json:"cluster"`
	// Change holds manifests for kubectl apply.
	Change []json.RawMessage `json:"change,omitempty"`
	// Rolls names the workloads whose rollouts the change really starts.
	Rolls []string `json:"rolls,omitempty"`
	Event Event    `json:"event"`
	Plays []Play   `json:"plays"`
}

// The checks that bear on a story. All but the first are also events.
const (
	fits     = "fits"
	rollout  = "rollout"
	drain    = "drain"
	nodeLoss = "node-loss"
	zoneLoss = "zone-loss"
)

// An Event happens once the change has settled.
type Event struct {
	// Check names the check that foretells it.
	Check string `json:"check"`
	// Target is a node, a zone, or the workload that is restarted, as in "Deployment shop/web".
	Target string `json:"target"`
}

func (e Event) String() string { return e.Check + " of " + e.Target }

// A Play is one run of a story on a real cluster.
type Play struct {
	Faults []Fault `json:"faults,omitempty"`
	// Seen is what the faults were read from. Stories that are kept as tests do without it.
	Seen *Seen `json:"seen,omitempty"`
}

// Seen is what a real cluster showed.
type Seen struct {
	// Refusal is what kubectl apply said, if it failed.
	Refusal string `json:"refusal,omitempty"`
	// Before, Changed and Ended are the settled states before the change, after it and after the event.
	Before  *harness.State `json:"before"`
	Changed *harness.State `json:"changed"`
	Ended   *harness.State `json:"ended"`
	// Unevicted has the last refusal for each pod that held up a drain, by namespace and name.
	Unevicted map[string]string `json:"unevicted,omitempty"`
}

// A Fault is something that really went wrong, and the check that promises to foretell it.
type Fault struct {
	Check string `json:"check"`
	// Workload is as in "Deployment shop/web". It is empty for a change that is refused.
	Workload string `json:"workload,omitempty"`
	What     string `json:"what"`
}

// Failed reports whether anything went wrong.
func (p Play) Failed() bool { return len(p.Faults) > 0 }

// EverFailed reports whether anything went wrong in any play.
func (s Story) EverFailed() bool { return slices.ContainsFunc(s.Plays, Play.Failed) }

// parseKey reads a key such as "Deployment shop/web".
func parseKey(text string) (key kube.Key) {
	key.Kind, text, _ = strings.Cut(text, " ")
	key.Namespace, key.Name, _ = strings.Cut(text, "/")
	return key
}

type object = map[string]any

// encode returns the JSON of API objects and plain values, which always encode.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// head returns the key of an object that was read as JSON, and its fields.
func head(raw json.RawMessage) (kube.Key, object) {
	var fields object
	_ = json.Unmarshal(raw, &fields) // what is no object has no key
	text := func(o object, field string) string { s, _ := o[field].(string); return s }
	meta, _ := fields["metadata"].(object)
	return kube.Key{Kind: text(fields, "kind"), Namespace: text(meta, "namespace"), Name: text(meta, "name")}, fields
}

// listOf returns objects as one document.
func listOf(items []json.RawMessage) []byte {
	return encode(object{"apiVersion": "v1", "kind": "List", "items": items})
}
