package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

func (c *store) Commit(d *Decision) error {
	if d == nil || d.Pod == nil {
		return errors.New("the decision has no pod")
	}
	if !d.Placed() {
		if held := c.pods.unbound.At(nameIn(d.Pod.Namespace, d.Pod.Name)); held != nil && d.Outcome == Pending && !d.KeepsNomination {
			return c.Add(withoutNomination(held.pod)...)
		}
		return nil
	}
	node, err := c.idOf(d.Node)
	if err != nil {
		return fmt.Errorf("Pod %s: %w", podName(d.Pod), err)
	}
	var changed []runtime.Object
	if d.Outcome == Preempts {
		for p := range c.pods.nominated.At(d.Node).All() {
			if p.rank.Priority < priority.Of(d.Pod) {
				changed = append(changed, withoutNomination(p.pod)...)
			}
		}
	}
	for _, b := range d.Bindings {
		if b.Claim == nil {
			return fmt.Errorf("Pod %s: a binding has no claim", podName(d.Pod))
		}
		changed = append(changed, b.objects(d.Node)...)
	}
	if err := c.Add(append(changed, c.boundCopy(d.Pod, c.node(node).Object()))...); err != nil {
		return err
	}
	for _, victim := range d.Victims {
		c.Remove(victim)
	}
	return nil
}

// withoutNomination returns the pod's replacement, if it needs one.
func withoutNomination(pod *corev1.Pod) []runtime.Object {
	if pod.Status.NominatedNodeName == "" {
		return nil
	}
	cleared := *pod
	cleared.Status.NominatedNodeName = ""
	return []runtime.Object{&cleared}
}

// boundCopy shares with the pod all that binding leaves alone.
func (c *store) boundCopy(pod *corev1.Pod, node *corev1.Node) *corev1.Pod {
	bound := *pod
	bound.Spec.NodeName, bound.Status.NominatedNodeName = node.Name, ""
	if c.rules.TopologyLabelsOnBind {
		bound.Labels = maps.Clone(pod.Labels)
		for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
			if value, ok := node.Labels[key]; ok {
				metav1.SetMetaDataLabel(&bound.ObjectMeta, key, value)
			}
		}
	}
	return &bound
}

// objects returns the claim, and its volume if it has one, as they are once the binding is made.
func (b Binding) objects(node string) []runtime.Object {
	claim := b.Claim.DeepCopy()
	if b.Volume == nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumes.SelectedNode, node)
		return []runtime.Object{claim}
	}
	volume := b.Volume.DeepCopy()
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: kindClaim, Namespace: namespaceOrDefault(claim.Namespace), Name: claim.Name, UID: claim.UID}
	volume.Status.Phase, claim.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, corev1.ClaimBound, volume.Name
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumes.BindCompleted, "yes")
	return []runtime.Object{claim, volume}
}

// ScheduleAll places the pods of the cluster's [Cluster.Queue] in order, committing each, so that it is seen by
// those after it. It returns each pod's last decision, in that order. On an error the cluster is left as it was.
//
// A Pending pod is tried again once others have been placed, since it may have been waiting for
// one of them, and once a nomination has lapsed. If it then evicts a pod of the queue, that pod is tried again too.
// Victims that were bound from the start are just removed.
func (s *Scheduler) ScheduleAll(c *Cluster) ([]*Decision, error) {
	original, err := storeOf(c)
	if err != nil {
		return nil, err
	}
	work := original.fork()
	queue := work.Queue()
	decisions := make([]*Decision, len(queue))
	// due[i] is how many changes pod i has seen; it is tried again when there have been more.
	due, changes := slices.Repeat([]int{-1}, len(queue)), 0
	var position map[objectName]int
	for seen := -1; seen != changes; {
		seen = changes
		for i, pod := range queue {
			if last := decisions[i]; last != nil && (last.Outcome != Pending || due[i] == changes) {
				continue
			}
			d, err := s.Schedule(&work.cluster, work.Pod(pod.Namespace, pod.Name))
			if err == nil {
				err = work.Commit(d)
			}
			if err != nil {
				return nil, err
			}
			if d.Placed() || work.Pod(pod.Namespace, pod.Name) != d.Pod { // or it lost its nomination
				changes++
			}
			decisions[i], due[i] = d, changes
			for _, victim := range d.Victims {
				if position == nil {
					position = positions(queue)
				}
				if j, queued := position[nameIn(victim.Namespace, victim.Name)]; queued {
					if err := work.Add(withoutNode(victim)); err != nil {
						return nil, err
					}
					decisions[j] = nil
				}
			}
		}
	}
	original.state, original.tallies = work.state, work.tallies
	original.owner.Store(work.owner.Load())
	return decisions, nil
}

func positions(queue []*corev1.Pod) map[objectName]int {
	position := make(map[objectName]int, len(queue))
	for i, pod := range queue {
		position[nameIn(pod.Namespace, pod.Name)] = i
	}
	return position
}

func withoutNode(pod *corev1.Pod) *corev1.Pod {
	unbound := *pod
	unbound.Spec.NodeName = ""
	return &unbound
}
