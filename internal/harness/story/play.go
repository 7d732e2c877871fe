package story

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

// Tell writes the story that seed stands for, and plays it once.
func Tell(ctx context.Context, c *harness.Cluster, seed int64) (Story, error) {
	a := newAuthor(seed)
	s := Story{Name: fmt.Sprintf("story-%d", seed), Kubernetes: c.Version, Stopping: pick[time.Duration](a, 0, 100, 300) * time.Millisecond}
	if err := c.Reset(ctx, s.Stopping); err != nil {
		return s, err
	}
	state, err := a.build(ctx, c)
	if err != nil {
		return s, err
	}
	if s.Cluster, err = c.Dump(ctx); err != nil {
		return s, err
	}
	s.Change = a.change(state)
	s.Event = a.event(state)
	play, err := s.play(ctx, c, state)
	s.Plays = []Play{play}
	s.Reread()
	return s, err
}

// Replay plays a story once more, from its dump.
func Replay(ctx context.Context, c *harness.Cluster, s Story) (Play, error) {
	state, err := s.restore(ctx, c)
	if err != nil {
		return Play{}, err
	}
	return s.play(ctx, c, state)
}

func (s Story) restore(ctx context.Context, c *harness.Cluster) (*harness.State, error) {
	if err := c.Reset(ctx, s.Stopping); err != nil {
		return nil, err
	}
	if err := c.Restore(ctx, s.Cluster); err != nil {
		return nil, err
	}
	return c.Settle(ctx)
}

// build brings up the author's cluster, and cuts it down to what runs. Otherwise most stories would fail before they began.
func (a *author) build(ctx context.Context, c *harness.Cluster) (*harness.State, error) {
	if err := c.Create(ctx, a.cluster()...); err != nil {
		return nil, err
	}
	state, err := c.Settle(ctx)
	for cut := true; cut && err == nil; {
		if cut, err = a.cutDown(ctx, c, state); cut && err == nil {
			state, err = c.Settle(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(state.Pods) > 0 && a.chance(7) {
		if err := c.Crash(ctx, new(pick(a, state.Pods...))); err != nil {
			return nil, err
		}
	}
	if err := c.Create(ctx, a.policies(state)...); err != nil {
		return nil, err
	}
	return c.Settle(ctx)
}

// cutDown scales each workload that does not fit to what does, or deletes it, and reports whether there was any.
func (a *author) cutDown(ctx context.Context, c *harness.Cluster, state *harness.State) (cut bool, err error) {
	a.apps = slices.DeleteFunc(a.apps, func(app *app) bool {
		w := state.Workload(app.key())
		switch {
		case w.Whole():
			return w.Wants == 0 && app.kind == kube.Pod // it was preempted
		case app.scales() && w.Placed() > 0 && w.Placed() < w.Wants:
			app.replicas = int32(w.Placed())
			applied := object{corev1.LastAppliedConfigAnnotation: string(app.manifest()) + "\n"}
			cut, err = true, errors.Join(err, c.Patch(ctx, w.Key, object{"metadata": object{"annotations": applied}, "spec": object{"replicas": app.replicas}}))
			return false
		}
		cut, err = true, errors.Join(err, c.Delete(ctx, w.Key))
		return true
	})
	return cut, err
}

func (s Story) play(ctx context.Context, c *harness.Cluster, before *harness.State) (Play, error) {
	seen := &Seen{Before: before}
	if err := s.apply(ctx, c, seen); err != nil {
		return Play{}, err
	}
	if err := s.Event.happen(ctx, c, seen); err != nil {
		return Play{}, err
	}
	return Play{Faults: s.faults(seen), Seen: seen}, nil
}

func (s Story) apply(ctx context.Context, c *harness.Cluster, seen *Seen) (err error) {
	if len(s.Change) == 0 {
		seen.Changed = seen.Before
		return nil
	}
	// Without the server's schemas kubectl uses its own, which are the same and much cheaper to read.
	_, err = c.Shell(ctx, "kubectl apply --validate=false --openapi-patch=false -f -", listOf(s.Change))
	if refusal, refused := errors.AsType[*harness.CommandError](err); refused {
		seen.Refusal = refusal.Stderr
	} else if err != nil {
		return err
	}
	seen.Changed, err = c.Settle(ctx)
	return err
}

func (e Event) happen(ctx context.Context, c *harness.Cluster, seen *Seen) (err error) {
	switch e.Check {
	case drain:
		return drainNode(ctx, c, e.Target, seen)
	case rollout:
		key := parseKey(e.Target)
		if !slices.ContainsFunc(seen.Changed.Workloads(), func(w *harness.Workload) bool { return w.Key == key }) {
			break // it was refused
		}
		_, err = c.Shell(ctx, fmt.Sprintf("kubectl rollout restart -n %s %s/%s", key.Namespace, strings.ToLower(key.Kind), key.Name), nil)
	default:
		err = c.Lose(ctx, e.nodes(seen.Changed)...)
	}
	if err == nil {
		seen.Ended, err = c.Settle(ctx)
	}
	return err
}

// nodes returns those that the event takes away.
func (e Event) nodes(state *harness.State) (names []string) {
	for _, node := range state.Nodes {
		if node.Name == e.Target || e.Check == zoneLoss && node.Labels[corev1.LabelTopologyZone] == e.Target {
			names = append(names, node.Name)
		}
	}
	return names
}

// drainNode does what kubectl drain --ignore-daemonsets --force does. But where that asks again
// every five seconds for ever, this asks again once the cluster has settled, until no more pods go.
func drainNode(ctx context.Context, c *harness.Cluster, name string, seen *Seen) error {
	if err := c.Patch(ctx, kube.Node.Key("", name), object{"spec": object{"unschedulable": true}}); err != nil {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(seen.Changed.Pods), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return pod.Spec.NodeName != name || owner != nil && owner.Kind == kube.DaemonSet.Name
	})
	for {
		var err error
		asked := len(left)
		seen.Unevicted = map[string]string{}
		left = slices.DeleteFunc(left, func(pod corev1.Pod) bool {
			refusal, failure := c.Evict(ctx, &pod)
			if err = errors.Join(err, failure); refusal != "" {
				seen.Unevicted[pod.Namespace+"/"+pod.Name] = refusal
			}
			return refusal == ""
		})
		if err != nil || len(left) == asked && seen.Ended != nil {
			return err
		}
		if seen.Ended, err = c.Settle(ctx); err != nil {
			return err
		}
	}
}
