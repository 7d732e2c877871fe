package harness

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
)

// preemptionSample is how many candidate nodes kube-scheduler finds, from a random start, before it stops looking.
const preemptionSample = 100

// A Disagreement is a probe on which podfit and Kubernetes differ.
type Disagreement struct {
	Case  string
	Probe int
	// Field says what differs, such as "victims".
	Field     string
	Want, Got any
}

func (d Disagreement) String() string {
	return fmt.Sprintf("%s, probe %d: %s\n  Kubernetes: %s\n  podfit:     %s",
		d.Case, d.Probe, d.Field, encode(d.Want), encode(d.Got))
}

// Compare gives a recorded case to podfit, as a person would, and returns where the answers differ.
// The error is for a case that podfit cannot load at all.
func Compare(c Case) ([]Disagreement, error) {
	admitted := slices.DeleteFunc(slices.Clone(c.Probes), func(p Probe) bool { return p.Want.Outcome == Rejected })
	loaded, err := c.load(admitted...)
	if err != nil {
		return nil, fmt.Errorf("case %s: %w", c.Name, err)
	}
	pods, names := make([]*corev1.Pod, len(c.Probes)), make([]string, len(c.Probes))
	for i, probe := range c.Probes {
		doc, err := parseDocument(probe.Pod)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", c.Name, err)
		}
		names[i] = doc.key.Name
		if pods[i] = loaded.Cluster.Pod(doc.key.Namespace, doc.key.Name); pods[i] != nil {
			loaded.Cluster.Remove(pods[i]) // or one probe's nomination would count against another
		}
	}
	var all []Disagreement
	for i, probe := range c.Probes {
		var d *Disagreement
		if probe.Want.Outcome != Rejected {
			if d, err = judge(loaded, pods[i], probe.Want, c.Sequence); err != nil {
				d = &Disagreement{Field: "outcome", Want: probe.Want.Outcome, Got: err.Error()}
			}
		} else if _, err := c.load(probe); err == nil {
			d = &Disagreement{Field: "admission", Want: probe.Want.Message, Got: "accepted"}
		} else if text := err.Error(); !strings.Contains(text, names[i]) || !strings.Contains(text, probe.Want.Names) {
			d = &Disagreement{Field: "words in the refusal", Want: []string{names[i], probe.Want.Names}, Got: text}
		}
		if d != nil {
			d.Case, d.Probe = c.Name, i
			all = append(all, *d)
		}
	}
	return all, nil
}

func (c Case) load(probes ...Probe) (*load.Result, error) {
	version, err := schedule.ParseVersion(c.Kubernetes)
	if err != nil {
		return nil, err
	}
	items := slices.Clone(c.Cluster)
	for _, probe := range probes {
		items = append(items, probe.Pod)
	}
	text := encode(object{"apiVersion": "v1", "kind": "List", "items": items})
	return load.Load([]load.Source{load.Text(c.Name, string(text))}, load.Options{Version: version, Platform: c.Platform})
}

// judge asks about pod in both ways: Schedule with the pod outside the cluster, Explain with it in the queue.
func judge(loaded *load.Result, pod *corev1.Pod, want Answer, commit bool) (*Disagreement, error) {
	queued := loaded.Cluster.Fork()
	if err := queued.Add(pod); err != nil {
		return nil, err
	}
	explained, err := loaded.Scheduler.Explain(queued, pod)
	if err != nil {
		return nil, err
	}
	plain, err := loaded.Scheduler.Schedule(loaded.Cluster, pod)
	if err != nil {
		return nil, err
	}
	d := cmp.Or(difference(want, answerOf(explained, want)),
		differ("Schedule, against Explain", summary(explained), summary(plain)))
	if d == nil && want.Devices != nil {
		d, err = judgeDevices(loaded, pod, want)
	}
	if commit && want.Outcome == Scheduled {
		// Follow Kubernetes' draw among tied nodes, so that the next probe meets the same cluster.
		err = loaded.Cluster.Commit(&schedule.Decision{Pod: pod, Outcome: schedule.Scheduled, Node: want.Node})
	}
	return d, err
}

// judgeDevices places the pod where Kubernetes did, and compares the devices that its first claim gets.
func judgeDevices(loaded *load.Result, pod *corev1.Pod, want Answer) (*Disagreement, error) {
	placed, err := loaded.Scheduler.Place(loaded.Cluster.Fork(), pod, want.Node)
	if err != nil {
		return nil, err
	}
	var got [][]string
	for _, claim := range placed.Devices {
		if got = append(got, deviceNames(claim)); slices.Equal(deviceNames(claim), want.Devices) {
			return nil, nil
		}
	}
	return differ("devices", want.Devices, got), nil
}

func summary(d *schedule.Decision) []any {
	return []any{d.Outcome, d.Node, d.Tied(), podNames(d.Victims), d.Message}
}

// answerOf words d as a recording would. Where Kubernetes chose at random, it
// gives want's choice, provided that is among those that d allows.
func answerOf(d *schedule.Decision, want Answer) Answer {
	got := Answer{Outcome: string(d.Outcome), Message: d.Message, Victims: podNames(d.Victims)}
	if want.Tolerations != nil {
		got.Tolerations, got.NodeSelector = d.Pod.Spec.Tolerations, d.Pod.Spec.NodeSelector
	}
	switch {
	case d.Failed:
		got.Outcome = Error
	case d.Outcome == schedule.Preempts:
		got.Best = []string{d.Node}
		i := slices.IndexFunc(d.Candidates, func(c priority.Candidate) bool { return slices.Contains(want.Best, c.Node) })
		if i >= 0 && len(d.Candidates) > preemptionSample {
			got.Best, got.Victims = want.Best, podNames(d.Candidates[i].Victims)
		}
	case d.Outcome == schedule.Scheduled:
		got.Best = d.Tied()
		for _, verdict := range d.Nodes {
			if verdict.Feasible {
				got.Feasible = append(got.Feasible, verdict.Node)
			}
			for plugin, score := range verdict.Scores {
				got.score(verdict.Node, plugin, score)
			}
		}
		if d.Node == d.Pod.Status.NominatedNodeName {
			got.Feasible = got.Best // kube-scheduler looks at no other node
		}
		if len(got.Feasible) > 1 {
			for _, node := range got.Feasible {
				got.score(node, "", 0) // a row, even if every scorer skipped the pod
			}
		}
		i := slices.IndexFunc(d.Bindings, func(b schedule.Binding) bool { return b.Claim.Name == want.Claim })
		if want.Claim != "" && want.Node != d.Node {
			got.Claim, got.Volume = want.Claim, want.Volume // the bindings are for another of the tied nodes
		} else if i >= 0 {
			got.Claim, got.Volume = want.Claim, cmp.Or(d.Bindings[i].Volume, &corev1.PersistentVolume{}).Name
		}
	}
	return got
}

func difference(want, got Answer) *Disagreement {
	if want.Outcome != got.Outcome {
		return differ("outcome", want, got) // the rest says why
	}
	return cmp.Or(
		differ("tolerations", string(encode(want.Tolerations)), string(encode(got.Tolerations))),
		differ("node selector", labels.Set(want.NodeSelector).String(), labels.Set(got.NodeSelector).String()),
		differ("feasible nodes", want.Feasible, got.Feasible),
		differ("scores", want.Scores, got.Scores),
		differ("best nodes", want.Best, got.Best),
		differ("victims", want.Victims, got.Victims),
		differ("message", want.Message, got.Message),
		differ("claim and volume", []string{want.Claim, want.Volume}, []string{got.Claim, got.Volume}),
	)
}

func differ(field string, want, got any) *Disagreement {
	if reflect.DeepEqual(want, got) {
		return nil
	}
	return &Disagreement{Field: field, Want: want, Got: got}
}

func podNames(pods []*corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	slices.Sort(names)
	return names
}
