package describe

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

func (p page) deployment(o *appsv1.Deployment) {
	p.identity(o)
	p.field("CreationTimestamp", stamp(o.CreationTimestamp))
	p.metadata(o)
	p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	p.field("Replicas", fmt.Sprintf("%s desired | %d updated | %d total | %d available | %d unavailable",
		printers.Or(o.Spec.Replicas, "1"), o.Status.UpdatedReplicas, o.Status.Replicas, o.Status.AvailableReplicas, o.Status.UnavailableReplicas))
	p.field("StrategyType", o.Spec.Strategy.Type)
	p.field("MinReadySeconds", o.Spec.MinReadySeconds)
	if rolling := o.Spec.Strategy.RollingUpdate; rolling != nil {
		p.field("RollingUpdateStrategy", fmt.Sprintf("%s max unavailable, %s max surge", rolling.MaxUnavailable, rolling.MaxSurge))
	}
	p.template(o.Spec.Template)
	if len(o.Status.Conditions) > 0 {
		table := p.section("Conditions")
		table.header("Type", "Status", "Reason")
		for _, c := range o.Status.Conditions {
			table.row(c.Type+" ", c.Status, c.Reason)
		}
	}
	var old []string
	current := none
	for _, owned := range p.sim.Owned(o) {
		if set, ok := owned.(*appsv1.ReplicaSet); ok {
			text := fmt.Sprintf("%s (%d/%s replicas created)", set.Name, set.Status.Replicas, printers.Or(set.Spec.Replicas, "1"))
			if kube.SameTemplate(&set.Spec.Template, &o.Spec.Template) {
				current = text
			} else {
				old = append(old, text)
			}
		}
	}
	p.field("OldReplicaSets", cmp.Or(strings.Join(old, ", "), none))
	p.field("NewReplicaSet", current)
}

func (p page) podsStatus(owner kube.Object) {
	phases := map[corev1.PodPhase]int{}
	for _, owned := range p.sim.Owned(owner) {
		if pod, ok := owned.(*corev1.Pod); ok {
			phases[pod.Status.Phase]++
		}
	}
	p.field("Pods Status", fmt.Sprintf("%d Running / %d Waiting / %d Succeeded / %d Failed",
		phases[corev1.PodRunning], phases[corev1.PodPending], phases[corev1.PodSucceeded], phases[corev1.PodFailed]))
}

func (p page) replicaSet(o *appsv1.ReplicaSet) {
	p.identity(o)
	p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	p.metadata(o)
	p.controller(o)
	p.field("Replicas", fmt.Sprintf("%d current / %s desired", o.Status.Replicas, printers.Or(o.Spec.Replicas, "1")))
	p.podsStatus(o)
	p.template(o.Spec.Template)
	if len(o.Status.Conditions) > 0 {
		table := p.section("Conditions")
		table.header("Type", "Status", "Reason")
		for _, c := range o.Status.Conditions {
			table.row(c.Type+" ", c.Status, c.Reason)
		}
	}
}

func (p page) statefulSet(o *appsv1.StatefulSet) {
	p.identity(o)
	p.field("CreationTimestamp", stamp(o.CreationTimestamp))
	p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	p.metadata(o)
	p.field("Replicas", fmt.Sprintf("%s desired | %d total", printers.Or(o.Spec.Replicas, "1"), o.Status.Replicas))
	p.field("Update Strategy", o.Spec.UpdateStrategy.Type)
	if rolling := o.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		p.in().optional("Partition", printers.Or(rolling.Partition, ""))
	}
	p.podsStatus(o)
	p.template(o.Spec.Template)
	claims := p.sectionOrNone("Volume Claims", len(o.Spec.VolumeClaimTemplates))
	for _, claim := range o.Spec.VolumeClaimTemplates {
		claims.field("Name", claim.Name)
		claims.field("StorageClass", printers.Or(claim.Spec.StorageClassName, ""))
		claims.metadata(&claim)
		claims.field("Capacity", claim.Spec.Resources.Requests.Storage())
		claims.field("Access Modes", claim.Spec.AccessModes)
	}
}

func (p page) daemonSet(o *appsv1.DaemonSet) {
	p.identity(o)
	p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	p.field("Node-Selector", labels.FormatLabels(o.Spec.Template.Spec.NodeSelector))
	p.metadata(o)
	p.row(fmt.Sprint("Desired Number of Nodes Scheduled: ", o.Status.DesiredNumberScheduled))
	p.row(fmt.Sprint("Current Number of Nodes Scheduled: ", o.Status.CurrentNumberScheduled))
	p.row(fmt.Sprint("Number of Nodes Scheduled with Up-to-date Pods: ", o.Status.UpdatedNumberScheduled))
	p.row(fmt.Sprint("Number of Nodes Scheduled with Available Pods: ", o.Status.NumberAvailable))
	p.row(fmt.Sprint("Number of Nodes Misscheduled: ", o.Status.NumberMisscheduled))
	p.podsStatus(o)
	p.template(o.Spec.Template)
}

func (p page) job(o *batchv1.Job) {
	p.identity(o)
	p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	p.metadata(o)
	p.controller(o)
	p.optional("Parallelism", printers.Or(o.Spec.Parallelism, ""))
	p.field("Completions", printers.Or(o.Spec.Completions, unset))
	p.optional("Completion Mode", printers.Or(o.Spec.CompletionMode, ""))
	p.optional("Suspend", printers.Or(o.Spec.Suspend, ""))
	p.optional("Backoff Limit", printers.Or(o.Spec.BackoffLimit, ""))
	p.optional("TTL Seconds After Finished", printers.Or(o.Spec.TTLSecondsAfterFinished, ""))
	if start := o.Status.StartTime; start != nil {
		p.field("Start Time", stamp(*start))
		if end := o.Status.CompletionTime; end != nil {
			p.field("Completed At", stamp(*end))
			p.field("Duration", printers.Age(*start, end.Time))
		}
	}
	if deadline := o.Spec.ActiveDeadlineSeconds; deadline != nil {
		p.field("Active Deadline Seconds", fmt.Sprintf("%ds", *deadline))
	}
	p.field("Pods Statuses", fmt.Sprintf("%d Active (%s Ready) / %d Succeeded / %d Failed",
		o.Status.Active, printers.Or(o.Status.Ready, "0"), o.Status.Succeeded, o.Status.Failed))
	p.template(o.Spec.Template)
}
