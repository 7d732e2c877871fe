package story

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podfit/podfit/internal/harness"
)

// This file says what it is for a story to fail. It knows the checks only by what their manual promises.

// Reread works out the faults of the story's plays again, from what was seen.
func (s *Story) Reread() {
	for i, play := range s.Plays {
		if play.Seen != nil {
			s.Plays[i].Faults, s.Rolls = s.faults(play.Seen), play.Seen.rolling()
		}
	}
}

func (s Story) faults(seen *Seen) (all []Fault) {
	if seen.Refusal != "" {
		all = append(all, Fault{Check: fits, What: "the change is refused: " + seen.Refusal})
	}
	for _, w := range seen.Changed.Workloads() {
		switch {
		case slices.Contains(seen.rolling(), w.Key.String()) && !w.Rolled:
			all = append(all, faultOf(rollout, w, "does not finish the change"+lack(w)))
		case lack(w) != "":
			all = append(all, faultOf(fits, w, "is short"+lack(w)))
		}
	}
	return append(all, s.Event.faults(seen)...)
}

func (e Event) faults(seen *Seen) (all []Fault) {
	for _, before := range seen.Changed.Workloads() {
		switch w := seen.Ended.Workload(before.Key); e.Check {
		case rollout:
			if w.Key.String() == e.Target && !w.Rolled && !w.OnDelete {
				all = append(all, faultOf(rollout, w, "does not finish a restart"+lack(w)))
			}
		case drain:
			for _, pod := range before.Pods {
				if refusal, stays := seen.Unevicted[pod.Namespace+"/"+pod.Name]; stays {
					all = append(all, faultOf(drain, w, "keeps "+pod.Name+": "+refusal))
				}
			}
		default:
			if n := unrecovered(before, w, e.nodes(seen.Changed), seen.Changed); n > 0 {
				all = append(all, faultOf(e.Check, w, fmt.Sprintf("does not get %d back%s", n, lack(w))))
			}
		}
	}
	return all
}

func faultOf(check string, w *harness.Workload, what string) Fault {
	return Fault{Check: check, Workload: w.Key.String(), What: w.Key.String() + " " + what}
}

// rolling returns the running workloads to which the change gave another template, and which then replace their pods.
func (seen *Seen) rolling() (names []string) {
	for _, w := range seen.Changed.Workloads() {
		if was := seen.Before.Workload(w.Key).Template; was != nil && !w.OnDelete && !equality.Semantic.DeepEqual(was, w.Template) {
			names = append(names, w.Key.String())
		}
	}
	return names
}

// lack says, after a colon, which pods a workload does not have on a node. It is "" if it has all.
func lack(w *harness.Workload) string {
	if waiting := w.Waiting(); len(waiting) > 0 {
		return fmt.Sprintf(": %s is Pending: %s", waiting[0].Name, harness.WhyWaiting(waiting[0]))
	}
	if len(w.Pods) < w.Wants {
		return fmt.Sprintf(": it has %d of %d pods", len(w.Pods), w.Wants)
	}
	return ""
}

// unrecovered counts the pods that a workload had on nodes before a loss and has not after it, less those that the
// checks excuse: a bare pod, a DaemonSet's, a placeholder's, and those that a local volume ties to a lost node.
func unrecovered(before, after *harness.Workload, lost []string, state *harness.State) int {
	if before.Key.Kind == "DaemonSet" || before.Key.Kind == "Pod" {
		return 0
	}
	owed := min(before.Placed(), before.Wants) - after.Placed()
	for _, pod := range before.Pods {
		if pod.Spec.NodeName != "" && (*pod.Spec.Priority < 0 || slices.Contains(lost, pod.Spec.NodeName) && hasLocalVolume(pod, state)) {
			owed--
		}
	}
	return owed
}

func hasLocalVolume(pod *corev1.Pod, state *harness.State) bool {
	return slices.ContainsFunc(state.Volumes, func(volume corev1.PersistentVolume) bool {
		claim := volume.Spec.ClaimRef
		return volume.Spec.Local != nil && claim != nil && claim.Namespace == pod.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		})
	})
}
