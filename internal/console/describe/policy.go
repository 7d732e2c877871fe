package describe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

func (p page) priorityClass(o *schedulingv1.PriorityClass) {
	p.identity(o)
	p.field("Value", o.Value)
	p.field("GlobalDefault", o.GlobalDefault)
	p.field("PreemptionPolicy", printers.Or(o.PreemptionPolicy, ""))
	p.field("Description", o.Description)
	p.flatAnnotations(o)
}

// flatAnnotations is how kubectl shows the annotations of classes: all on one line.
func (p page) flatAnnotations(obj metav1.Object) {
	p.list("Annotations", strings.Split(labels.FormatLabels(obj.GetAnnotations()), "\n")[:1])
	if strings.Contains(obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation], "\n") {
		p.row()
	}
}

func (p page) budget(o *policyv1.PodDisruptionBudget) {
	p.identity(o)
	p.optional("Min available", printers.Or(o.Spec.MinAvailable, ""))
	p.optional("Max unavailable", printers.Or(o.Spec.MaxUnavailable, ""))
	if o.Spec.Selector == nil {
		p.field("Selector", unset)
	} else {
		p.field("Selector", metav1.FormatLabelSelector(o.Spec.Selector))
	}
	status := p.section("Status").in()
	status.field("Allowed disruptions", o.Status.DisruptionsAllowed)
	status.field("Current", o.Status.CurrentHealthy)
	status.field("Desired", o.Status.DesiredHealthy)
	status.field("Total", o.Status.ExpectedPods)
}

var scopeMeanings = map[corev1.ResourceQuotaScope]string{
	corev1.ResourceQuotaScopeTerminating:    "Matches all pods that have an active deadline. These pods have a limited lifespan on a node before being actively terminated by the system.",
	corev1.ResourceQuotaScopeNotTerminating: "Matches all pods that do not have an active deadline. These pods usually include long running pods whose container command is not expected to terminate.",
	corev1.ResourceQuotaScopeBestEffort:     "Matches all pods that do not have resource requirements set. These pods have a best effort quality of service.",
	corev1.ResourceQuotaScopeNotBestEffort:  "Matches all pods that have at least one resource requirement set. These pods have a burstable or guaranteed quality of service.",
}

func (p page) quota(o *corev1.ResourceQuota) {
	p.identity(o)
	p.usage(o, "----")
}

// usage lists a quota's scopes and amounts. kubectl underlines the amounts differently from one page to another.
func (p page) usage(o *corev1.ResourceQuota, underline string) {
	if scopes := slices.Sorted(slices.Values(o.Spec.Scopes)); len(scopes) > 0 {
		p.field("Scopes", strings.ReplaceAll(printers.Join(scopes), ",", ", "))
		for _, scope := range scopes {
			if meaning := scopeMeanings[scope]; meaning != "" {
				page{w: p.w, indent: cmp.Or(p.indent, " ")}.row("* " + meaning)
			}
		}
	}
	p.row("Resource", "Used", "Hard")
	p.row("--------", underline, underline)
	for _, name := range slices.Sorted(maps.Keys(o.Status.Hard)) {
		used, hard := o.Status.Used[name], o.Status.Hard[name]
		p.row(name, &used, &hard)
	}
}

func (p page) limitRange(o *corev1.LimitRange) {
	p.identity(o)
	p.limits(o.Spec.Limits)
}

func (p page) limits(items []corev1.LimitRangeItem) {
	p.header("Type", "Resource", "Min", "Max", "Default Request", "Default Limit", "Max Limit/Request Ratio")
	for _, item := range items {
		lists, all := []corev1.ResourceList{item.Min, item.Max, item.DefaultRequest, item.Default, item.MaxLimitRequestRatio}, corev1.ResourceList{}
		for _, list := range lists {
			maps.Copy(all, list)
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			cells := []any{item.Type, name}
			for _, list := range lists {
				if q, ok := list[name]; ok {
					cells = append(cells, &q)
				} else {
					cells = append(cells, "-")
				}
			}
			p.row(cells...)
		}
	}
}

func (p page) namespace(o *corev1.Namespace) {
	p.identity(o)
	p.metadata(o)
	p.field("Status", o.Status.Phase)
	p.row()
	if quotas := p.sim.List(kube.ResourceQuota.Name, o.Name); len(quotas) == 0 {
		p.row("No resource quota.")
	} else {
		p.row("Resource Quotas")
		for _, obj := range quotas {
			quota := obj.(*corev1.ResourceQuota)
			p.in().field("Name", quota.Name)
			p.in().usage(quota, "---")
		}
	}
	p.row()
	if ranges := p.sim.List(kube.LimitRange.Name, o.Name); len(ranges) == 0 {
		p.row("No LimitRange resource.")
	} else {
		p.row("Resource Limits")
		var all []corev1.LimitRangeItem
		for _, obj := range ranges {
			all = append(all, obj.(*corev1.LimitRange).Spec.Limits...)
		}
		p.indent = " "
		p.limits(all)
	}
}
