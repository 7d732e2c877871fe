package playground

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// An Order is the nodes on which every Pending pod runs, or why there are none.
type Order struct {
	// Command adds the nodes.
	Command  string   `json:"command,omitempty"`
	Refusals []string `json:"refusals,omitempty"`
}

const (
	priceAnnotation = "podfit/price"
	// pageEffort keeps the search to a second or two.
	pageEffort = 0.02
)

// Order plans which nodes to add, like those that there are. If none has a price, it takes the fewest CPUs.
func (p *Playground) Order(q ExportQuery) (order Order, _ error) {
	defer func() { order.Refusals = p.Voice(q.Language).Each(order.Refusals) }()
	s, objects := p.session.Sim(), p.session.Objects()
	cluster := s.Cluster()
	unpriced := costOf(cluster.Nodes()) == nil
	if unpriced {
		for i, obj := range objects {
			if node, ok := obj.(*corev1.Node); ok {
				node = node.DeepCopy()
				metav1.SetMetaDataAnnotation(&node.ObjectMeta, priceAnnotation, strconv.FormatInt(node.Status.Allocatable.Cpu().Value(), 10))
				if objects[i] = node; cluster.Add(node) != nil {
					return order, fmt.Errorf("node %s cannot be given a price", node.Name)
				}
			}
		}
	}
	if cluster.NodeSet().Len() == 0 {
		return Order{Refusals: []string{"there is no node to add more of"}}, nil
	}
	plan, err := advise.New(s.Scheduler(), cluster, objects...).Plan(context.Background(), advise.PlanOptions{AddOnly: true, Effort: pageEffort})
	if err != nil {
		return order, err
	}
	for _, pod := range plan.Unplaced[:min(len(plan.Unplaced), 3)] {
		if len(pod.Refusals) > 0 {
			order.Refusals = append(order.Refusals, words.Say("%s comes nearest in the pool %s: %s.", pod.Pod, pod.Refusals[0].Pool, pod.Refusals[0].Reason))
		}
	}
	if order.Refusals == nil && len(plan.Objects) == 0 {
		order.Refusals = []string{cmp.Or(plan.Obstacle, strings.Join(plan.Caveats, "; "), "the pods that wait are not short of nodes")}
	}
	var manifests []string
	for _, obj := range plan.Objects {
		if node, ok := obj.(*corev1.Node); ok && unpriced {
			node.Annotations = nil
		}
		text, _ := json.Marshal(obj) // API objects always encode
		manifests = append(manifests, string(text))
	}
	if manifests != nil { // as one List, they join together
		order.Command = words.Command("printf", `%s\n`, `{"apiVersion":"v1","kind":"List","items":[`+strings.Join(manifests, ",")+"]}") + " | kubectl apply -f -"
	}
	return order, nil
}

// costOf returns that of an hour of the nodes that have a price, or nil if none has.
func costOf(nodes []schedule.Node) (cost *float64) {
	for _, node := range nodes {
		if price, err := strconv.ParseFloat(node.Object().Annotations[priceAnnotation], 64); err == nil && price >= 0 && !math.IsInf(price, 1) {
			cost = new(ptr.Deref(cost, 0) + price)
		}
	}
	return cost
}

// Snapshot returns the cluster as an input, and the workload of a pod as a command's argument.
func (p *Playground) Snapshot(pod string) (in *load.Result, workload string, _ error) {
	export, err := p.Export(ExportQuery{})
	if err == nil {
		in, err = p.load(export.Text)
	}
	if err != nil {
		return nil, "", err
	}
	namespace, name, _ := strings.Cut(pod, "/")
	key := kube.Pod.Key(namespace, name)
	for range 2 { // its controller, and that one's
		if obj, _ := p.session.Sim().Get(key.Kind, key.Namespace, key.Name); obj != nil {
			if owner := kube.Controller(obj.(kube.Object)); kube.KindNamed(owner.Kind) != nil && owner.Kind != kube.Node.Name {
				key = owner
			}
		}
	}
	return in, strings.ToLower(key.Kind) + "/" + key.Namespace + "/" + key.Name, nil
}
