package playground

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// The most that a picture holds, so that its cost does not follow the cluster's size.
const (
	mostCards   = 24
	mostPending = 100
	mostEvents  = 200
	mostListed  = 20
)

// A PictureQuery says which nodes to draw.
type PictureQuery struct {
	// Filter keeps the nodes that have it in their name, a label, a taint or the name of a pod, and the pods without a node that have it in theirs.
	Filter string `json:"filter"`
	// Node is drawn in detail even among many.
	Node     string `json:"node"`
	Language string `json:"language"`
}

// A Picture is the cluster now. Times are seconds since it started.
type Picture struct {
	Now               float64  `json:"now"`
	Next              *float64 `json:"next,omitempty"`
	KubernetesVersion string   `json:"kubernetesVersion"`
	NodeCount         int      `json:"nodeCount"`
	PodCount          int      `json:"podCount"`
	PendingCount      int      `json:"pendingCount"`
	Cost              *float64 `json:"cost,omitempty"`
	Dense             bool     `json:"dense,omitempty"`
	Nodes             []node   `json:"nodes,omitempty"`
	Pending           []pod    `json:"pending,omitempty"`
	// PendingIn counts by namespace the waiting pods that match the filter.
	PendingIn map[string]int `json:"pendingIn,omitempty"`
	// Strays are the pods that are neither on a node of the cluster nor waiting for one.
	Strays listing[pod] `json:"strays"`
	// Refusals say why workloads lack pods.
	Refusals listing[refusal] `json:"refusals"`
	// Placed are the pods that waited in a dump, and were placed as it opened.
	Placed listing[string] `json:"placed"`
	Moves  listing[move]   `json:"moves"`
	// NameEnd is what the names of all nodes end in.
	NameEnd string   `json:"nameEnd,omitempty"`
	Plugins []plugin `json:"plugins,omitempty"`
	// Configured is set if the manifest has a KubeSchedulerConfiguration.
	Configured bool      `json:"configured,omitempty"`
	Events     []event   `json:"events,omitempty"`
	Files      []*file   `json:"files,omitempty"`
	Progress   *progress `json:"progress,omitempty"`
}

// A listing is the first of some things, and how many there are.
type listing[T any] struct {
	First []T `json:"first,omitempty"`
	Count int `json:"count"`
}

func (l *listing[T]) add(draw func() T) {
	if l.Count++; l.Count <= mostListed {
		l.First = append(l.First, draw())
	}
}

type refusal struct {
	Place   Place  `json:"place"`
	Message string `json:"message"`
}

type node struct {
	Name     string      `json:"name"`
	Zone     string      `json:"zone"`
	Cordoned bool        `json:"cordoned,omitempty"`
	Failed   bool        `json:"failed,omitempty"`
	NotReady bool        `json:"notReady,omitempty"`
	Tainted  bool        `json:"tainted,omitempty"`
	CPU      usage       `json:"cpu"`
	Memory   usage       `json:"memory"`
	PodCount int         `json:"podCount"`
	Detail   *nodeDetail `json:"detail,omitempty"`
}

type usage struct {
	Requested   int64 `json:"requested"`
	Allocatable int64 `json:"allocatable"`
}

type nodeDetail struct {
	Labels  map[string]string `json:"labels,omitempty"`
	Taints  []string          `json:"taints,omitempty"`
	Pods    []pod             `json:"pods,omitempty"`
	Devices []pool            `json:"devices,omitempty"`
}

type pod struct {
	Pod      string `json:"pod"`
	Workload string `json:"workload"`
	// Status is kubectl's column of that name, and State how the pod is drawn.
	Status   string   `json:"status"`
	State    string   `json:"state"`
	Node     string   `json:"node,omitempty"`
	Move     *move    `json:"move,omitempty"`
	Priority int32    `json:"priority"`
	CPU      int64    `json:"cpu"`
	Memory   int64    `json:"memory"`
	Deadline *float64 `json:"deadline,omitempty"`
}

type progress struct {
	Criteria lessons.Report `json:"criteria"`
	Passed   bool           `json:"passed"`
	Deadline float64        `json:"deadline,omitempty"`
}

// Picture describes the cluster.
func (p *Playground) Picture(q PictureQuery) (*Picture, error) {
	s := p.session.Sim()
	cluster, pending, pods := s.Cluster(), p.pending(), s.Pods()
	nodes, filter := cluster.Nodes(), strings.ToLower(strings.TrimSpace(q.Filter))
	picture := &Picture{
		Now: p.seconds(s.Now()), KubernetesVersion: cluster.Version().Nearest().String(),
		NodeCount: len(nodes), PodCount: len(pods), PendingCount: len(pending), Cost: costOf(nodes),
		Events: p.events(), Files: p.readFiles(), Progress: p.progress(q.Language),
		PendingIn: map[string]int{}, NameEnd: commonEnd(nodes), Plugins: p.plugins(), Configured: p.configuration() != nil,
	}
	if next, due := s.NextDue(); due {
		picture.Next = new(p.seconds(next))
	}
	wanted, waits := func(pod *corev1.Pod) bool { return strings.Contains(podName(pod), filter) }, map[*corev1.Pod]bool{}
	for _, waiting := range pending {
		if waits[waiting] = true; wanted(waiting) {
			if picture.PendingIn[waiting.Namespace]++; len(picture.Pending) < mostPending {
				picture.Pending = append(picture.Pending, p.drawPod(cluster, waiting))
			}
		}
	}
	for _, one := range pods {
		if s.Node(one.Spec.NodeName) == nil && !waits[one] && wanted(one) {
			picture.Strays.add(func() pod { return p.drawPod(cluster, one) })
		}
		if m := p.moveOf(one); m != nil {
			picture.Moves.add(func() move { return *m })
		}
	}
	for _, r := range s.Refusals() {
		picture.Refusals.add(func() refusal {
			keys := p.lineage(r.Subject.(kube.Object))
			return refusal{placeNamed(keys[len(keys)-1].String()), p.Voice(q.Language).Of(r.Message)}
		})
	}
	for _, name := range p.origin.placed {
		picture.Placed.add(func() string { return name })
	}

	if filter != "" {
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n schedule.Node) bool { return !matches(n, filter) })
	}
	picture.Dense = len(nodes) > mostCards
	for _, n := range nodes {
		drawn := p.drawNode(n)
		if !picture.Dense || n.Name() == q.Node {
			drawn.Detail = p.drawDetail(cluster, n.Object(), pending)
			drawn.Detail.Devices = p.drawDevices(cluster, n)
		}
		picture.Nodes = append(picture.Nodes, drawn)
	}
	slices.SortStableFunc(picture.Nodes, func(a, b node) int { return cmp.Compare(a.Zone, b.Zone) })
	return picture, nil
}

// pending returns the pods without a node, in the order of the queue.
func (p *Playground) pending() []*corev1.Pod {
	pods := p.session.Sim().Pending()
	slices.SortStableFunc(pods, priority.CompareQueue)
	return pods
}

func matches(n schedule.Node, filter string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), filter) }
	for key, value := range n.Object().Labels {
		if has(key + "=" + value) {
			return true
		}
	}
	return has(n.Name()) ||
		slices.ContainsFunc(n.Object().Spec.Taints, func(t corev1.Taint) bool { return has(t.ToString()) }) ||
		slices.ContainsFunc(n.Pods(), func(pod *corev1.Pod) bool { return has(podName(pod)) })
}

func (p *Playground) drawNode(n schedule.Node) node {
	object := n.Object()
	use := func(name corev1.ResourceName) usage { return usage{n.Requested(name), n.Allocatable(name)} }
	return node{
		Name: n.Name(), Zone: object.Labels[corev1.LabelTopologyZone],
		Cordoned: object.Spec.Unschedulable, Failed: p.session.Sim().Failed(n.Name()), Tainted: len(object.Spec.Taints) > 0,
		NotReady: isNotReady(object),
		CPU:      use(corev1.ResourceCPU), Memory: use(corev1.ResourceMemory), PodCount: len(n.Pods()),
	}
}

func isNotReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// commonEnd returns the whole words that the names of several nodes all end in.
func commonEnd(nodes []schedule.Node) string {
	if len(nodes) < 2 {
		return ""
	}
	end := nodes[0].Name()
	for _, node := range nodes {
		for !strings.HasSuffix(node.Name(), end) {
			end = end[1:]
		}
	}
	return end[strings.IndexAny(end+".", ".-"):]
}

func (p *Playground) drawDetail(cluster *schedule.Cluster, n *corev1.Node, pending []*corev1.Pod) *nodeDetail {
	detail := &nodeDetail{Labels: n.Labels}
	for _, taint := range n.Spec.Taints {
		detail.Taints = append(detail.Taints, taint.ToString())
	}
	for _, resident := range p.session.Sim().PodsOn(n.Name) {
		detail.Pods = append(detail.Pods, p.drawPod(cluster, resident))
	}
	for _, waiting := range pending {
		if waiting.Status.NominatedNodeName == n.Name {
			detail.Pods = append(detail.Pods, p.drawPod(cluster, waiting))
		}
	}
	return detail
}

func (p *Playground) drawPod(cluster *schedule.Cluster, of *corev1.Pod) pod {
	requests := cluster.Requests(of)
	drawn := pod{
		Pod: podName(of), Workload: p.workloadOf(of), Status: printers.PodStatus(of), State: stateOf(of), Node: of.Spec.NodeName, Move: p.moveOf(of), Priority: priority.Of(of),
		CPU: requests.Cpu().MilliValue(), Memory: requests.Memory().Value(),
	}
	if of.DeletionTimestamp != nil {
		drawn.Deadline = new(p.seconds(of.DeletionTimestamp.Time))
	} else if at, running := p.session.Sim().EvictionDeadline(of.Namespace, of.Name); running {
		drawn.Deadline = new(p.seconds(at))
	}
	return drawn
}

func stateOf(pod *corev1.Pod) string {
	switch {
	case kube.Finished(pod):
		return string(pod.Status.Phase)
	case pod.DeletionTimestamp != nil:
		return "Terminating"
	case pod.Spec.NodeName != "" && printers.PodStatus(pod) == string(corev1.PodRunning):
		return "Running"
	case pod.Spec.NodeName != "":
		return "Stalled"
	case len(pod.Spec.SchedulingGates) > 0:
		return "Gated"
	case pod.Status.NominatedNodeName != "":
		return "Nominated"
	}
	return "Pending"
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// lineage returns the object's key, then its controller's, and so on up.
func (p *Playground) lineage(obj kube.Object) []kube.Key {
	keys := []kube.Key{kube.KeyOf(obj)}
	for {
		owner := kube.Controller(obj)
		if owner == (kube.Key{}) || owner.Kind == kube.Node.Name || slices.Contains(keys, owner) {
			return keys
		}
		keys = append(keys, owner)
		found, err := p.session.Sim().Get(owner.Kind, owner.Namespace, owner.Name)
		if err != nil {
			return keys
		}
		obj = found.(kube.Object)
	}
}

// workloadOf names the pod's topmost controller, or the pod itself, as NAMESPACE/NAME.
func (p *Playground) workloadOf(pod *corev1.Pod) string {
	keys := p.lineage(pod)
	return pod.Namespace + "/" + keys[len(keys)-1].Name
}

func (p *Playground) progress(language string) *progress {
	if p.session.Lesson() == nil {
		return nil
	}
	p.session.SetLanguage(language)
	report := p.session.CheckLesson()
	return &progress{report, report.Passed(), p.session.Lesson().TimeLimit.Seconds()}
}
