package kept

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

// A crossing to the script costs far more than a verdict, so a rule is asked about many nodes at once.
//
// That is easy for the nodes as they are. Preemption, though, asks about one state of one node after another, each depending on the last
// answer. So it is rehearsed: a state that the script has yet to judge is noted and taken to pass, all that were noted
// are asked in one crossing, and so on until none is new. The crossings then depend on the pods of one node, not on the number of nodes.

// A script is the JavaScript side of a cluster and its forks.
type script struct {
	ask       Asker
	scheduler *schedule.Scheduler
	mirror    mirror
	// verdicts has, by function, what is known for the decision under way.
	verdicts   map[int]*verdicts
	rehearsing bool
}

// verdicts are those of one function for one pod. A refusal is a message, which may be empty, and a pass is nil.
type verdicts struct {
	rule    Rule
	cluster *schedule.Cluster
	pod     *corev1.Pod
	known   map[state]*string
	wanted  map[state]trial
}

// A state is a node, and the names of the pods that are gone from it or added.
type state struct{ node, change string }

// scripted is a predicate that is written in JavaScript.
type scripted struct {
	*script
	rule Rule
}

func (s scripted) Name() string { return s.rule.Name }

func (s scripted) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	if s.verdicts == nil {
		s.verdicts = map[int]*verdicts{}
	}
	if !s.rehearsing {
		s.verdicts[*s.rule.Function] = &verdicts{rule: s.rule, cluster: c, pod: pod, known: map[state]*string{}, wanted: map[state]trial{}}
	}
	return &scriptedFilter{script: s.script, verdicts: s.verdicts[*s.rule.Function], change: map[*corev1.Pod]int{}}, nil
}

type scriptedFilter struct {
	script *script
	*verdicts
	// change has the pods that have come (+1) and gone (-1).
	change map[*corev1.Pod]int
}

func (f *scriptedFilter) Abilities() schedule.Abilities {
	return schedule.Abilities{IgnoresPods: f.rule.IgnoresPods}
}

func (f *scriptedFilter) PodAdded(pod *corev1.Pod, _ schedule.Node)   { f.count(pod, +1) }
func (f *scriptedFilter) PodRemoved(pod *corev1.Pod, _ schedule.Node) { f.count(pod, -1) }

func (f *scriptedFilter) count(pod *corev1.Pod, sign int) {
	if f.change[pod] += sign; f.change[pod] == 0 || f.rule.IgnoresPods {
		delete(f.change, pod)
	}
}

func (f *scriptedFilter) Narrow(nodes schedule.NodeSet) {
	f.script.judge(f.verdicts, nodes)
	for node := range nodes.All() {
		if f.known[state{node: node.Name()}] != nil {
			nodes.Remove(node)
		}
	}
}

func (f *scriptedFilter) Check(node schedule.Node) []schedule.Reason {
	names := make([]string, 0, len(f.change))
	for pod := range f.change {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	slices.Sort(names)
	at := state{node.Name(), strings.Join(names, " ")}
	switch _, known := f.known[at]; {
	case known:
	case at.change == "":
		f.script.judge(f.verdicts, f.cluster.NodeSet())
	default:
		if f.wanted[at] = maps.Clone(f.change); !f.script.rehearsing {
			f.script.rehearse(f.cluster, f.pod)
		}
	}
	if refusal := f.known[at]; refusal != nil {
		return []schedule.Reason{{Message: *refusal}}
	}
	return nil
}

// judge learns a function's verdicts on nodes as they are.
func (s *script) judge(v *verdicts, among schedule.NodeSet) {
	var nodes []schedule.Node
	for node := range among.All() {
		if _, known := v.known[state{node: node.Name()}]; !known {
			nodes = append(nodes, node)
		}
	}
	for i, answer := range s.cross(v.rule, v.cluster, v.pod, nodes, nil) {
		v.known[state{node: nodes[i].Name()}] = refusalIn(answer)
	}
}

// rehearse learns the verdicts on every state that the pod's decision will ask about.
func (s *script) rehearse(c *schedule.Cluster, pod *corev1.Pod) {
	s.rehearsing = true
	defer func() { s.rehearsing = false }()
	for asked := true; asked; {
		// Explain tries every node. Schedule would skip those that a wrong guess seems to beat, and find them one by one.
		_, _ = s.scheduler.Explain(c, pod) // the decision itself meets any error
		asked = false
		for _, function := range slices.Sorted(maps.Keys(s.verdicts)) {
			v := s.verdicts[function]
			states := slices.SortedFunc(maps.Keys(v.wanted), func(a, b state) int { return strings.Compare(a.node+" "+a.change, b.node+" "+b.change) })
			nodes := each(states, func(at state) schedule.Node { node, _ := c.Node(at.node); return node })
			for i, answer := range s.cross(v.rule, c, pod, nodes, each(states, func(at state) trial { return v.wanted[at] })) {
				v.known[states[i]], asked = refusalIn(answer), true
			}
			clear(v.wanted)
		}
	}
}

func refusalIn(answer any) *string {
	if answer == true {
		return nil
	}
	message, _ := answer.(string)
	return &message
}

// A scriptedScorer is one that is written in JavaScript.
type scriptedScorer struct {
	*script
	rule Rule
}

func (s scriptedScorer) Name() string { return s.rule.Name }

func (s scriptedScorer) Prepare(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) (schedule.Ranking, error) {
	if s.rehearsing {
		return nil, nil
	}
	nodes := slices.Collect(feasible.All())
	scores := make(scores, len(nodes))
	for i, answer := range s.cross(s.rule, c, pod, nodes, nil) {
		score, _ := answer.(float64)
		scores[nodes[i].Name()] = int64(score)
	}
	return scores, nil
}

type scores map[string]int64

func (s scores) Score(node schedule.Node) int64 { return s[node.Name()] }
