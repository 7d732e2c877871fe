package reference

import (
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const maxNodeScore = 100

// score has each plugin of the default profile rate the nodes from 0 to 100.
// The best nodes are those with the highest weighted sum.
func (c *cycle) score(nodes []*corev1.Node) (scores map[string]map[string]int64, best []string) {
	plugins := []struct {
		name   string
		weight int64
		scores []int64 // nil if the plugin has no opinion
	}{
		{"TaintToleration", 3, reverse(normalize(each(nodes, c.scoreTaints)))},
		{"NodeAffinity", 2, normalize(each(nodes, c.scoreNodeAffinity))},
		{"NodeResourcesFit", 1, each(nodes, c.scoreResources)},
		{"VolumeBinding", 1, each(nodes, c.scoreStorage)},
		{"PodTopologySpread", 2, c.scoreSpread(nodes)},
		{"InterPodAffinity", 2, c.scorePodAffinity(nodes)},
		{"NodeResourcesBalancedAllocation", 1, each(nodes, c.scoreBalance)},
		{"ImageLocality", 1, each(nodes, c.scoreImages)},
	}
	scores = map[string]map[string]int64{}
	totals := make([]int64, len(nodes))
	for i, n := range nodes {
		weighted := map[string]int64{}
		for _, plugin := range plugins {
			if plugin.scores != nil && plugin.scores[i] != 0 {
				weighted[plugin.name] = plugin.weight * plugin.scores[i]
				totals[i] += weighted[plugin.name]
			}
		}
		if totals[i] > 0 {
			scores[n.Name] = weighted
		}
	}
	for i, total := range totals {
		if total == slices.Max(totals) {
			best = append(best, nodes[i].Name)
		}
	}
	return scores, best
}

func each(nodes []*corev1.Node, score func(*corev1.Node) int64) (scores []int64) {
	for _, n := range nodes {
		scores = append(scores, score(n))
	}
	return scores
}

// normalize scales the scores so that the highest is 100.
func normalize(scores []int64) []int64 {
	highest := max(slices.Max(scores), 1)
	for i := range scores {
		scores[i] = maxNodeScore * scores[i] / highest
	}
	return scores
}

func reverse(scores []int64) []int64 {
	for i := range scores {
		scores[i] = maxNodeScore - scores[i]
	}
	return scores
}

// scoreTaints counts the PreferNoSchedule taints that the pod does not tolerate.
func (c *cycle) scoreTaints(n *corev1.Node) (count int64) {
	for _, taint := range n.Spec.Taints {
		if taint.Effect == "PreferNoSchedule" && !tolerates(c.pod, taint) {
			count++
		}
	}
	return count
}

// scoreNodeAffinity adds up the weights of the preferred terms that the node matches.
func (c *cycle) scoreNodeAffinity(n *corev1.Node) (sum int64) {
	for _, term := range c.preferredNodeTerms() {
		if matchesNodeTerm(term.Preference, n.Name, n.Labels) {
			sum += int64(term.Weight)
		}
	}
	return sum
}

func (c *cycle) preferredNodeTerms() []corev1.PreferredSchedulingTerm {
	return slices.Concat(
		nodeAffinity(c.pod).PreferredDuringSchedulingIgnoredDuringExecution,
		orZero(c.args.AddedAffinity).PreferredDuringSchedulingIgnoredDuringExecution,
	)
}

// preScoreFails reports whether a preferred term compares with what is no number, which the API server lets through.
func (c *cycle) preScoreFails() bool {
	for _, term := range c.preferredNodeTerms() {
		for _, e := range term.Preference.MatchExpressions {
			if e.Operator == "Gt" || e.Operator == "Lt" {
				if _, err := strconv.ParseInt(e.Values[0], 10, 64); err != nil {
					return true
				}
			}
		}
	}
	return false
}

// scoreResources is the weighted mean, over the resources, of the share that would be left free.
// The other strategies take the share in use, as it is or through a curve.
func (c *cycle) scoreResources(n *corev1.Node) int64 {
	resources := c.args.FitResources
	if len(resources) == 0 {
		resources = []ResourceWeight{{Name: "cpu"}, {Name: "memory"}}
	}
	own, used := c.nonZeroRequests(c.pod), amounts{}
	for _, p := range c.bound[n.Name] {
		used = used.plus(c.nonZeroRequests(p))
	}
	var sum, weights int64
	for _, r := range resources {
		if !isScored(n, r.Name, own[r.Name]) {
			continue
		}
		capacity := allocatable(n, r.Name)
		requested := min(own[r.Name]+used[r.Name], capacity)
		var score int64
		switch c.args.FitStrategy {
		case "", "LeastAllocated":
			score = (capacity - requested) * maxNodeScore / capacity
		case "MostAllocated":
			score = requested * maxNodeScore / capacity
		case "RequestedToCapacityRatio":
			score = curve(c.args.FitShape, requested*100/capacity)
			if score == 0 {
				continue
			}
		}
		sum += score * max(r.Weight, 1)
		weights += max(r.Weight, 1)
	}
	switch {
	case weights == 0:
		return 0
	case c.args.FitStrategy == "RequestedToCapacityRatio":
		return int64(math.Round(float64(sum) / float64(weights)))
	}
	return sum / weights
}

// isScored leaves out a resource that the node lacks, and one such as a GPU that the pod does not ask for.
func isScored(n *corev1.Node, name corev1.ResourceName, request int64) bool {
	scalar := name != "cpu" && name != "memory" && name != "ephemeral-storage"
	return allocatable(n, name) != 0 && (!scalar || request != 0)
}

// curve reads a score from 0 to 100 off the straight lines between the shape's points.
func curve(shape []ShapePoint, utilization int64) int64 {
	if utilization <= shape[0].Utilization {
		return 10 * shape[0].Score
	}
	for i, to := range shape[1:] {
		if from := shape[i]; utilization <= to.Utilization {
			rise, run := 10*(to.Score-from.Score), to.Utilization-from.Utilization
			return 10*from.Score + rise*(utilization-from.Utilization)/run
		}
	}
	return 10 * shape[len(shape)-1].Score
}

// scoreBalance favours a node whose resources would be used in equal shares.
// From 1.36 it rates how much the pod improves that balance, with 75 for no change.
func (c *cycle) scoreBalance(n *corev1.Node) int64 {
	resources, own := c.args.BalancedResources, c.requestsOf(c.pod)
	if len(resources) == 0 {
		resources = []corev1.ResourceName{"cpu", "memory"}
	}
	if c.minor >= 33 && !slices.ContainsFunc(resources, func(name corev1.ResourceName) bool { return own[name] != 0 }) {
		return 0
	}
	balance := func(added amounts) int64 {
		var shares []float64
		for _, name := range resources {
			if isScored(n, name, own[name]) {
				requested := c.requested(c.bound[n.Name], name) + added[name]
				shares = append(shares, min(float64(requested)/float64(allocatable(n, name)), 1))
			}
		}
		return int64((1 - standardDeviation(shares)) * maxNodeScore)
	}
	if c.minor >= 36 {
		return 50 + (50+balance(own)-balance(nil))/2
	}
	return balance(own)
}

func standardDeviation(values []float64) float64 {
	switch len(values) {
	case 0, 1:
		return 0
	case 2:
		return math.Abs((values[0] - values[1]) / 2) // upstream's shortcut, which rounds differently
	}
	var sum, squares float64
	for _, v := range values {
		sum += v
	}
	mean := sum / float64(len(values))
	for _, v := range values {
		squares += float64((v - mean) * (v - mean)) // converted, so that no processor fuses it with the addition
	}
	return math.Sqrt(squares / float64(len(values)))
}

// scoreImages favours a node that already has the pod's images, from 23 MiB in all to 1000 MiB a container.
// An image counts by the share of nodes that have it, or else its pods would pile up on the first.
func (c *cycle) scoreImages(n *corev1.Node) int64 {
	var images []string
	for _, container := range slices.Concat(c.pod.Spec.InitContainers, c.pod.Spec.Containers) {
		images = append(images, container.Image)
	}
	count := len(images)
	for _, v := range c.pod.Spec.Volumes {
		if v.Image != nil && c.minor >= 36 {
			images = append(images, v.Image.Reference)
		}
	}
	if c.minor >= 37 {
		count = len(images)
	}
	var sum int64
	for _, name := range images {
		if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
			name += ":latest"
		}
		named := func(image corev1.ContainerImage) bool { return slices.Contains(image.Names, name) }
		if i := slices.IndexFunc(n.Status.Images, named); i >= 0 {
			holders := 0
			for _, other := range c.nodes {
				if slices.ContainsFunc(other.Status.Images, named) {
					holders++
				}
			}
			sum += int64(float64(n.Status.Images[i].SizeBytes) * (float64(holders) / float64(len(c.nodes))))
		}
	}
	low, high := int64(23<<20), int64(count)*1000<<20
	return maxNodeScore * (min(max(sum, low), high) - low) / (high - low)
}
