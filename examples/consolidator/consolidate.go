package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/schedule"
)

// A verdict says how a node can be emptied, or what holds it.
type verdict struct {
	node  string
	moves []*schedule.Decision // to be made one after another
	held  string
}

// consolidate tries to do without each node, the least used first. Each removal is seen by those after it.
func consolidate(ctx context.Context, s *schedule.Scheduler, c *schedule.Cluster) (verdicts []verdict, _ error) {
	nodes := c.Nodes()
	slices.SortStableFunc(nodes, func(a, b schedule.Node) int {
		return cmp.Compare(a.Requested(corev1.ResourceCPU), b.Requested(corev1.ResourceCPU))
	})
	for _, node := range nodes {
		without := c.Fork()
		v, err := remove(s, without, node.Name())
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if verdicts = append(verdicts, v); v.held == "" {
			c = without
		}
	}
	return verdicts, nil
}

// remove drains a node and takes it away. If something holds it, the cluster is left half-way, so give it a fork.
func remove(s *schedule.Scheduler, c *schedule.Cluster, name string) (verdict, error) {
	node, _ := c.Node(name)
	pods, cordoned := node.Movable(), node.Object().DeepCopy()
	cordoned.Spec.Unschedulable = true
	v := verdict{node: name}
	err := c.Add(cordoned)
	for i := 0; i < len(pods) && err == nil && v.held == ""; i++ {
		err = v.move(s, c, pods[i])
	}
	if err != nil || v.held != "" {
		return verdict{node: name, held: v.held}, err
	}
	node, _ = c.Node(name)
	for _, pod := range node.Pods() { // those of DaemonSets
		c.Remove(pod)
	}
	c.Remove(cordoned)
	return v, nil
}

// move evicts a pod and places its replacement, which keeps its volumes, or notes why it cannot.
func (v *verdict) move(s *schedule.Scheduler, c *schedule.Cluster, pod *corev1.Pod) error {
	if metav1.GetControllerOf(pod) == nil {
		v.held = pod.Name + ": nothing would create it again"
		return nil
	}
	err := c.Evict(pod)
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
		v.held = pod.Name + ": " + refusal.Error()
		return nil
	} else if err != nil {
		return err
	}
	d, err := s.Schedule(c, c.Pod(pod.Namespace, pod.Name))
	switch {
	case err != nil:
		return err
	case d.Outcome != schedule.Scheduled: // a move that evicts someone else is no gain
		v.held = pod.Name + ": " + d.Message
	case d.Node == v.node:
		v.held = pod.Name + ": it tolerates the cordon, and would come back"
	default:
		v.moves = append(v.moves, d)
		return c.Commit(d)
	}
	return nil
}
