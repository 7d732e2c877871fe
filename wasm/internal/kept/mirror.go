package kept

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// An Asker puts a question to the script, and waits for an answer for each of its nodes.
type Asker func(question Question) (answers []any, err error)

// A ScriptError is what a rule panics with if its function fails: a filter has no other way to end a decision.
type ScriptError struct{ error }

// A Question asks one function about one pod. src/rules.ts is the other side.
type Question struct {
	Function int         `json:"function"`
	Pod      *corev1.Pod `json:"pod"`
	// Reset and Updates bring the script's copies of the nodes up to date.
	Reset   bool     `json:"reset,omitempty"`
	Updates []update `json:"updates,omitempty"`
	// Slots has the nodes to judge, and Changes, if any, how each is taken to differ.
	Slots   []int    `json:"slots"`
	Changes []change `json:"changes,omitempty"`
}

type update struct {
	Slot        int                           `json:"slot"`
	Object      *corev1.Node                  `json:"object,omitempty"`
	Allocatable map[corev1.ResourceName]int64 `json:"allocatable,omitempty"`
	// Pods has for each pod a resident, or its place in the list that the script has.
	Pods []any `json:"pods"`
}

type resident struct {
	Object   *corev1.Pod                   `json:"object"`
	Requests map[corev1.ResourceName]int64 `json:"requests"`
}

type change struct {
	Without []int      `json:"without,omitempty"`
	With    []resident `json:"with,omitempty"`
}

// A trial has the pods that have come to a node (+1) and gone (-1).
type trial = map[*corev1.Pod]int

// A mirror knows what the script holds of each node, so that only changes are sent.
type mirror map[string]*slot

type slot struct {
	index  int
	object *corev1.Node
	pods   []*corev1.Pod
}

// cross asks a rule's function about the nodes, each changed by its trial if there are trials.
func (s *script) cross(rule Rule, c *schedule.Cluster, pod *corev1.Pod, nodes []schedule.Node, trials []trial) []any {
	if len(nodes) == 0 {
		return nil
	}
	q := Question{Function: *rule.Function, Pod: pod, Slots: make([]int, len(nodes))}
	if q.Reset = s.mirror == nil || len(s.mirror) > 2*c.NodeSet().Len()+64; q.Reset { // most of those nodes have gone
		s.mirror = mirror{}
	}
	for i, node := range nodes {
		held := s.mirror.show(&q, c, node, !rule.IgnoresPods)
		if q.Slots[i] = held.index; trials != nil {
			q.Changes = append(q.Changes, held.changeOf(c, trials[i]))
		}
	}
	answers, err := s.ask(q)
	if err == nil && len(answers) != len(nodes) {
		err = fmt.Errorf("%d answers came for %d nodes", len(answers), len(nodes))
	}
	if err != nil {
		panic(ScriptError{kube.ErrorIn(pod, fmt.Errorf("%s: %w", rule.Name, err))})
	}
	return answers
}

// show adds to a question what the script lacks of a node.
func (m mirror) show(q *Question, c *schedule.Cluster, node schedule.Node, withPods bool) *slot {
	held := m[node.Name()]
	if held == nil {
		held = &slot{index: len(m)}
		m[node.Name()] = held
	}
	object, pods := node.Object(), held.pods
	if withPods {
		pods = node.Pods()
	}
	if object == held.object && slices.Equal(pods, held.pods) {
		return held
	}
	u := update{Slot: held.index, Pods: make([]any, len(pods))}
	if object != held.object {
		u.Object, u.Allocatable = object, unitsOf(object.Status.Allocatable)
	}
	for i, pod := range pods {
		if at := slices.Index(held.pods, pod); at >= 0 {
			u.Pods[i] = at
		} else {
			u.Pods[i] = residentOf(c, pod)
		}
	}
	held.object, held.pods, q.Updates = object, pods, append(q.Updates, u)
	return held
}

func (s *slot) changeOf(c *schedule.Cluster, t trial) (ch change) {
	for pod, sign := range t {
		if sign < 0 {
			ch.Without = append(ch.Without, slices.Index(s.pods, pod))
		} else {
			ch.With = append(ch.With, residentOf(c, pod))
		}
	}
	slices.SortFunc(ch.With, func(a, b resident) int {
		return strings.Compare(a.Object.Namespace+"/"+a.Object.Name, b.Object.Namespace+"/"+b.Object.Name)
	})
	return ch
}

func residentOf(c *schedule.Cluster, pod *corev1.Pod) resident {
	return resident{pod, unitsOf(c.Requests(pod))}
}

func unitsOf(list corev1.ResourceList) map[corev1.ResourceName]int64 {
	units := make(map[corev1.ResourceName]int64, len(list))
	for name, quantity := range list {
		units[name] = kube.Units(name, quantity)
	}
	return units
}
