// Package pools says which nodes can be had: the pools that an input declares, those that its nodes show, and
// which of them an autoscaler grows for some pods. The simulator, the advice and the planner all ask here.
package pools

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
)

const (
	// Label names the declared pool of a node.
	Label = "podfit/pool"
	// PriceAnnotation gives a node's price, if no pool or table does.
	PriceAnnotation = "podfit/price"
	// Count is the limit that counts a group's nodes.
	Count corev1.ResourceName = "nodes"
	// MostNodes is the most that a pool can be given, and how far one grows that has no limit: twenty times the largest cluster that Kubernetes supports.
	MostNodes = 100_000
	// DefaultDelay is how long a new node takes to join.
	DefaultDelay = time.Minute
)

// A Price is in millionths of a currency's unit for a node-hour, so that sums are exact.
type Price int64

const unit, mostUnits = 1e6, 1e6

// ParsePrice reads a decimal number.
func ParsePrice(text string) (Price, error) {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "":
		return 0, fmt.Errorf("the price is missing")
	case err != nil || math.IsNaN(n):
		return 0, fmt.Errorf("%.40q is not a price: write a number with a point and no currency, such as 0.19", text)
	case n < 0:
		return 0, fmt.Errorf("a price cannot be negative, and this is %.40s", text)
	case n > mostUnits:
		return 0, fmt.Errorf("a price can be at most %.0f, and this is %.40s", mostUnits, text)
	}
	return Price(math.Round(n * unit)), nil
}

// Float returns the price in whole units.
func (p Price) Float() float64 { return float64(p) / unit }

// A Pool is nodes of one make and price. A node group of several instance types has a pool for each.
type Pool struct {
	Name string
	Key
	// Templates has a node for each zone. A declaration without any only adds to what the nodes of a group show.
	Templates []*corev1.Node
	// Devices are the slices of a node, which name the first template.
	Devices []*resourcev1.ResourceSlice
	// Price is nil if it is not known.
	Price *Price
	// Limits bound the whole group: its [Count], or its capacity.
	Limits corev1.ResourceList
	// Grows is set if an autoscaler adds nodes, each Delay after it is needed.
	Grows bool
	Delay time.Duration
}

// An Offer is the price of an instance type. An empty Capacity stands for on demand.
type Offer struct {
	Type, Capacity string
	Price          Price
}

// A Set is what an input declares. It is an object of the input, so that it reaches every cluster, fork and simulator
// that is made from that. It is never changed.
type Set struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Pools  []*Pool
	Offers []Offer
}

const setKind, setName = "PodfitPools", "declared"

// NewSet returns the object for these declarations.
func NewSet(pools []*Pool, offers []Offer) *Set {
	return &Set{metav1.TypeMeta{Kind: setKind}, metav1.ObjectMeta{Name: setName}, pools, offers}
}

// DeepCopyObject shares all that is never changed.
func (s *Set) DeepCopyObject() runtime.Object { return new(*s) }

// Declared returns a cluster's Set, or nil.
func Declared(c *schedule.Cluster) *Set {
	set, _ := c.Get(setKind, "", setName).(*Set)
	return set
}

// A Key is shared by the nodes of one pool.
type Key struct {
	Group, Type, Capacity string
	// Make tells apart the nodes that have no labels for it.
	Make string
}

// Karpenter's labels for a node's NodePool, and for whether it is a spot one.
const (
	KarpenterGroup    = "karpenter.sh/nodepool"
	KarpenterCapacity = "karpenter.sh/capacity-type"
)

// groupLabels name a node's group, by provider.
var groupLabels = []string{
	Label, KarpenterGroup, "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "agentpool", "doks.digitalocean.com/node-pool", "kops.k8s.io/instancegroup",
}

// spotLabels mark a node that the provider may take back, each by this value.
var spotLabels = map[string]string{
	KarpenterCapacity: "spot", "eks.amazonaws.com/capacityType": "SPOT", "cloud.google.com/gke-spot": "true",
	"cloud.google.com/gke-preemptible": "true", "kubernetes.azure.com/scalesetpriority": "spot",
}

const ungrouped = "other"

// GroupOf names a node's group: by its provider's label, or else by its name less the number at the end.
func GroupOf(node *corev1.Node) (group string, labelled bool) {
	for _, label := range groupLabels {
		if group := node.Labels[label]; group != "" {
			return group, true
		}
	}
	if stem, numbered := strings.CutSuffix(strings.TrimRight(node.Name, "0123456789"), "-"); numbered && !strings.HasPrefix(stem, "ip-") {
		return stem, false
	}
	return ungrouped, false
}

// KeyOf returns that of a node's pool.
func KeyOf(node *corev1.Node) Key {
	group, labelled := GroupOf(node)
	if node.Labels[Label] != "" {
		return Key{Group: group}
	}
	key := Key{Group: group, Type: node.Labels[corev1.LabelInstanceTypeStable]}
	for label, value := range spotLabels {
		if node.Labels[label] == value {
			key.Capacity = "spot"
		}
	}
	if !labelled || key.Type == "" {
		key.Make = makeOf(node, labelled)
	}
	return key
}

// makeOf words a node's room and price and, unless a group vouches for those, its taints and labels.
func makeOf(node *corev1.Node, grouped bool) string {
	like := nodes.Like(node, "")
	room := map[corev1.ResourceName]string{}
	for name, amount := range like.Status.Allocatable {
		room[name] = amount.String()
	}
	if delete(like.Labels, corev1.LabelTopologyZone); grouped {
		return fmt.Sprint(room, node.Annotations[PriceAnnotation])
	}
	delete(like.Labels, corev1.LabelHostname)
	var taints []string
	for _, taint := range like.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return fmt.Sprint(room, node.Annotations[PriceAnnotation], like.Labels, taints)
}
