package harness

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/podfit/podfit/internal/kube"
)

// ErrUnrepeatable means that Kubernetes, asked again, did not disagree in the same way.
var ErrUnrepeatable = errors.New("the disagreement did not come back on a second try")

// Shrink returns c cut down to the probe in d and the objects that the disagreement needs, freshly recorded.
func (cp *ControlPlane) Shrink(ctx context.Context, c Case, d Disagreement) (Case, error) {
	return shrink(c, d, func(c Case) (Case, error) { return cp.Record(ctx, c) }, Compare)
}

func shrink(c Case, d Disagreement, record func(Case) (Case, error), compare func(Case) ([]Disagreement, error)) (Case, error) {
	c, err := c.only(d.Probe)
	if err != nil {
		return Case{}, err
	}
	var failure error
	persists := func(cluster []json.RawMessage) bool {
		trial := c
		trial.Cluster = cluster
		if failure == nil {
			trial, failure = record(trial)
		}
		if failure != nil {
			return false
		}
		found, err := compare(trial)
		if err != nil || len(found) == 0 || found[0].Field != d.Field {
			return false
		}
		c = trial
		return true
	}
	if !persists(c.Cluster) && failure == nil {
		return Case{}, ErrUnrepeatable
	}
	for size := len(c.Cluster) / 2; size > 0; size /= 2 {
		// From the end, where the pods are: they go before the nodes and claims that they name.
		for end := len(c.Cluster); end > 0; end -= size {
			if rest := without(c.Cluster, max(0, end-size), end); len(rest) < len(c.Cluster) {
				persists(rest)
			}
		}
	}
	return c, failure
}

// only returns c with one probe. In a sequence, the probes placed before it become part of the cluster.
func (c Case) only(probe int) (Case, error) {
	c.Cluster = slices.Clone(c.Cluster)
	for _, earlier := range c.Probes[:probe] {
		if !c.Sequence || earlier.Want.Outcome != Scheduled {
			continue
		}
		var pod object
		if err := json.Unmarshal(earlier.Pod, &pod); err != nil {
			return Case{}, err
		}
		child(pod, "spec")["nodeName"] = earlier.Want.Node
		c.Cluster = append(c.Cluster, encode(pod))
	}
	c.Probes, c.Sequence = c.Probes[probe:probe+1], false
	return c, nil
}

// without drops cluster[from:to], but for objects whose absence would be a disagreement of its own:
// the API server keeps standing objects, podfit does not guess at storage or devices of which it sees nothing,
// and kube-scheduler logs no message when there is no node.
func without(cluster []json.RawMessage, from, to int) (rest []json.RawMessage) {
	seen := map[string]bool{}
	for i, raw := range cluster {
		doc, err := parseDocument(raw)
		needed := err != nil || doc.key == kube.Key{} || doc.standing() || doc.is(kube.StorageClass, kube.DeviceClass) ||
			doc.is(kube.Node, kube.PersistentVolume, kube.PersistentVolumeClaim, kube.ResourceSlice) && !seen[doc.key.Kind]
		seen[doc.key.Kind] = true
		if needed || i < from || i >= to {
			rest = append(rest, raw)
		}
	}
	return rest
}
