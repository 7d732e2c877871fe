package playground

import (
	"cmp"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/schedule"
)

// A journal keeps the cluster as it was when pods were placed. A pod's scores, and above
// all its victims, cannot be worked out from the cluster that they led to.
type journal struct {
	entries map[types.UID]entry
	// serial counts the entries, and turnedAt is what it was as the last step began.
	serial, turnedAt int
	// placements and preemptions count the decisions of the step under way.
	placements, preemptions int
	// clock is nil until the first step.
	clock func() time.Time
}

type entry struct {
	before  *schedule.Cluster
	pod     *corev1.Pod
	outcome schedule.Outcome
	node    string
	at      time.Time
	serial  int
}

// journalLength is the most entries of each kind that one step makes. Every entry costs a
// copy of what the next decision changes, which would slow the start of a large cluster.
const journalLength = 100

func (j journal) clone() journal { return journal{entries: maps.Clone(j.entries), serial: j.serial} }

func (p *Playground) record(before *schedule.Cluster, d *schedule.Decision) {
	j := &p.journal
	if !d.Placed() {
		return
	}
	count := &j.placements
	if d.Outcome == schedule.Preempts {
		count = &j.preemptions
	} else if last := j.entries[d.Pod.UID]; last.outcome == schedule.Preempts && last.node == d.Node {
		return // that it then took its nominated node says nothing more
	}
	if *count++; *count > journalLength {
		delete(j.entries, d.Pod.UID)
		return
	}
	if j.entries == nil {
		j.entries = map[types.UID]entry{}
	}
	j.serial++
	e := entry{before: before.Fork(), pod: d.Pod, outcome: d.Outcome, node: d.Node, serial: j.serial}
	if j.clock != nil {
		e.at = j.clock()
	}
	j.entries[d.Pod.UID] = e
}

// turnPage makes room for a new step's entries, by forgetting the oldest and those of pods that are gone.
func (p *Playground) turnPage() {
	const kept = 5 * journalLength
	p.journal.placements, p.journal.preemptions, p.journal.clock = 0, 0, p.session.Sim().Now
	p.journal.turnedAt = p.journal.serial
	maps.DeleteFunc(p.journal.entries, func(uid types.UID, e entry) bool {
		pod := p.session.Sim().Pod(e.pod.Namespace, e.pod.Name)
		return pod == nil || pod.UID != uid || e.serial < p.journal.serial-kept
	})
}

// of returns the entry that gave the pod its node or its nomination.
func (j journal) of(pod *corev1.Pod) (entry, bool) {
	e, ok := j.entries[pod.UID]
	return e, ok && e.node == cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
}
