package story

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

// Shrink cuts a story on which podfit is wrong down to the workloads, policies and nodes that it takes.
// Each cut that leaves podfit's verdict as it was is played for real, and stays if the real one is unchanged too.
func Shrink(ctx context.Context, s Story, replay func(Story) (Play, error)) (Story, error) {
	verdict, err := Ask(ctx, s)
	if err != nil {
		return s, err
	}
	failed := s.EverFailed()
	for _, part := range s.parts() {
		smaller, ok := s.without(part)
		if !ok {
			continue
		}
		if v, err := Ask(ctx, smaller); err != nil {
			return s, err
		} else if v.Status != verdict.Status {
			continue
		}
		play, err := replay(smaller)
		if err != nil && !errors.Is(err, harness.ErrSpoilt) {
			return s, err
		}
		if err == nil && play.Failed() == failed {
			smaller.Plays = []Play{play}
			smaller.Reread()
			s = smaller
		}
	}
	return s, nil
}

// parts returns what can be cut from a story: the nodes last, since only an empty one can go.
func (s Story) parts() (parts []kube.Key) {
	var nodes []kube.Key
	for _, raw := range slices.Concat(s.Cluster, s.Change) {
		key, fields := head(raw)
		switch kube.KindNamed(key.Kind) {
		case kube.Node:
			nodes = append(nodes, key)
		case kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.Job, kube.Pod, kube.PodDisruptionBudget, kube.ResourceQuota, kube.LimitRange:
			if fields["metadata"].(object)["ownerReferences"] == nil && !slices.Contains(parts, key) {
				parts = append(parts, key)
			}
		}
	}
	return append(parts, nodes...)
}

// without returns the story less one part and all that belongs to it, if the event and the pods can do without that.
func (s Story) without(part kube.Key) (Story, bool) {
	isWorkload := part.Kind == kube.Pod.Name || kube.KindNamed(part.Kind).TemplatePath != ""
	inUse := s.Event.Target == part.String() || s.Event.Target == part.Name
	belongs := func(raw json.RawMessage) bool {
		key, fields := head(raw)
		labels, _ := fields["metadata"].(object)["labels"].(object)
		spec, _ := fields["spec"].(object)
		inUse = inUse || part.Kind == kube.Node.Name && spec["nodeName"] == part.Name
		return key == part || isWorkload && labels["app"] == part.Name && key.Kind != kube.PersistentVolumeClaim.Name
	}
	s.Cluster, s.Change = slices.DeleteFunc(slices.Clone(s.Cluster), belongs), slices.DeleteFunc(slices.Clone(s.Change), belongs)
	return s, !inUse
}

// Brief returns the story as it is kept for a test: without what was seen, and without what every cluster has.
func (s Story) Brief() Story {
	s.Plays = slices.Clone(s.Plays)
	for i := range s.Plays {
		s.Plays[i].Seen = nil
	}
	s.Cluster = slices.DeleteFunc(slices.Clone(s.Cluster), func(raw json.RawMessage) bool {
		key, _ := head(raw)
		return key.Kind == kube.Service.Name || strings.HasPrefix(key.Name, "kube-") || strings.HasPrefix(key.Name, "system-")
	})
	return s
}
