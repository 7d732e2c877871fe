package playground

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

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
)

// A PictureQuery says which nodes to draw.
type PictureQuery struct {
	// Filter keeps the nodes that have it in their name, a label, a taint or the name of a pod.
	Filter string `json:"filter"`
	// Node is drawn in detail even among many.
	Node     string `json:"node"`
	Language string `json:"language"`
}

// A Picture is the cluster now. Times are seconds since it started.
type Picture struct {
	Now               float64   `json:"now"`
	Next              *float64  `json:"next,omitempty"`
	KubernetesVersion string    `json:"kubernetesVersion"`
	NodeCount         int       `json:"nodeCount"`
	PodCount          int       `json:"podCount"`
	PendingCount      int       `json:"pendingCount"`
	Cost              *float64  `json:"cost,omitempty"`
	Dense             bool      `json:"dense,omitempty"`
	Nodes             []node    `json:"nodes,omitempty"`
	Pending           []pod     `json:"pending,omitempty"`
	Events            []event   `json:"events,omitempty"`
	Files             []*file   `json:"files,omitempty"`
	Progress          *progress `json:"progress,omitempty"`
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

// A pool is the devices of one driver that a node can have.
type pool struct {
	Driver string `json:"driver"`
	Count  int    `json:"count"`
	// Holders has, for each device that is taken, the workload of the pod that has it, or "" if no pod does.
	Holders []string `json:"holders,omitempty"`
}

type pod struct {
	Pod      string   `json:"pod"`
	Workload string   `json:"workload"`
	State    string   `json:"state"`
	Priority int32    `json:"priority"`
	CPU      int64    `json:"cpu"`
	Memory   int64    `json:"memory"`
	Deadline *float64 `json:"deadline,omitempty"`
}

type event struct {
	At      float64 `json:"at"`
	Warning bool    `json:"warning,omitempty"`
	Reason  string  `json:"reason"`
	Object  string  `json:"object"`
	Pod     string  `json:"pod,omitempty"`
	Message string  `json:"message"`
	Count   int32   `json:"count"`
}

type progress struct {
	Criteria lessons.Report `json:"criteria"`
	Passed   bool           `json:"passed"`
	Deadline float64        `json:"deadline,omitempty"`
}

// Picture describes the cluster.
func (p *Playground) Picture(q PictureQuery) (*Picture, error) {
	s := p.session.Sim()
	cluster, pending := s.Cluster(), p.pending()
	nodes := cluster.Nodes()
	picture := &Picture{
		Now: p.seconds(s.Now()), KubernetesVersion: cluster.Version().Nearest().String(),
		NodeCount: len(nodes), PodCount: len(s.Pods()), PendingCount: len(pending), Cost: costOf(nodes),
		Events: p.events(), Files: p.readFiles(), Progress: p.progress(q.Language),
	}
	if next, due := s.NextDue(); due {
		picture.Next = new(p.seconds(next))
	}
	for _, waiting := range pending[:min(len(pending), mostPending)] {
		picture.Pending = append(picture.Pending, p.drawPod(cluster, waiting))
	}

	if filter := strings.ToLower(strings.TrimSpace(q.Filter)); filter != "" {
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
		NotReady: slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		}),
		CPU: use(corev1.ResourceCPU), Memory: use(corev1.ResourceMemory), PodCount: len(n.Pods()),
	}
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

func (p *Playground) drawDevices(cluster *schedule.Cluster, n schedule.Node) (pools []pool) {
	for from := range n.DevicePools() {
		newest := slices.MaxFunc(from.Slices, func(a, b *resourcev1.ResourceSlice) int {
			return cmp.Compare(a.Spec.Pool.Generation, b.Spec.Pool.Generation)
		})
		holders := map[string]string{}
		for _, claim := range from.Claims {
			workload := ""
			if users := claim.Status.ReservedFor; len(users) > 0 && cluster.Pod(claim.Namespace, users[0].Name) != nil {
				workload = p.workloadOf(cluster.Pod(claim.Namespace, users[0].Name))
			}
			for _, device := range claim.Status.Allocation.Devices.Results {
				if device.Driver == from.Driver && device.Pool == from.Name && !ptr.Deref(device.AdminAccess, false) {
					holders[device.Device] = workload
				}
			}
		}
		drawn := pool{Driver: from.Driver}
		for _, slice := range from.Slices {
			if slice.Spec.Pool.Generation < newest.Spec.Pool.Generation || ptr.Deref(slice.Spec.NodeName, n.Name()) != n.Name() {
				continue
			}
			drawn.Count += len(slice.Spec.Devices)
			for _, device := range slice.Spec.Devices {
				if workload, taken := holders[device.Name]; taken {
					drawn.Holders = append(drawn.Holders, workload)
				}
			}
		}
		if drawn.Count > 0 {
			pools = append(pools, drawn)
		}
	}
	return pools
}

func (p *Playground) drawPod(cluster *schedule.Cluster, of *corev1.Pod) pod {
	requests := cluster.Requests(of)
	drawn := pod{
		Pod: podName(of), Workload: p.workloadOf(of), State: stateOf(of), Priority: priority.Of(of),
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
	case pod.Spec.NodeName != "":
		return "Running"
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

func (p *Playground) progress(language string) *progress {
	if p.session.Lesson() == nil {
		return nil
	}
	p.session.SetLanguage(language)
	report := p.session.CheckLesson()
	return &progress{report, report.Passed(), p.session.Lesson().TimeLimit.Seconds()}
}
