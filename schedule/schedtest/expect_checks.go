package schedtest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
)

// The expectations in this file are those that podfit check judges.

// controllers returns the workload's own, with those that stand in for its resources.
func (tr *trial) controllers() (all []kube.Object) {
	for _, obj := range tr.loaded.Admitted.Objects {
		if template, _ := kube.Template(obj); template != nil && isAmong(obj, tr.objects) {
			all = append(all, obj.(kube.Object))
		}
	}
	return all
}

func passesCheck(check advise.Check) expectation {
	e := expectation{needsRoom: true, overTime: true, domains: (*landscape).roomToMove, judge: func(tr *trial) (bool, error) {
		if err := tr.allPlaced(); err != nil {
			return true, err
		}
		return tr.check(true, check)
	}}
	switch check {
	case advise.ZoneLoss:
		e.says, e.widen = "survives the loss of any zone", "give the nodes the label "+corev1.LabelTopologyZone
		e.domains = func(l *landscape) []domains {
			return append(l.roomToMove(), domains{key: corev1.LabelTopologyZone, least: 2})
		}
	case advise.Rollout:
		e.says, e.widen = "finishes its rollout", "make it a Deployment, a StatefulSet or a DaemonSet with a replica"
	case advise.Drain:
		e.says, e.widen = "lets any node be drained", "give the workload a replica"
	default:
		e.says, e.widen = "survives the loss of any node", "give the workload a replica"
	}
	return e
}

// neverBack has the causes of the warnings by which a check tells of a pod that does not run again.
var neverBack = []string{"lost", "tied", "stays", "on-delete"}

// check runs checks for the workload's pods alone. strict also fails a pod that they excuse.
func (tr *trial) check(strict bool, checks ...advise.Check) (tested bool, _ error) {
	if len(tr.all()) == 0 {
		return false, nil
	}
	options := advise.CheckOptions{Only: append(checks, advise.Fits), Draws: 1, Seed: tr.draw, SkipFixes: true}
	options.Namespace, options.Selector = tr.common()
	results, err := advise.For(tr.loaded, tr.loaded.Cluster).Check(cmp.Or(tr.options.Context, context.Background()), options)
	for _, r := range results {
		tested = tested || r.Check != advise.Fits && r.Cases > 0
		for _, f := range r.Findings {
			own := slices.ContainsFunc(tr.objects, func(obj runtime.Object) bool {
				return keyOf(obj).String() == f.Workload || kube.Known(obj).String() == f.Workload
			})
			switch {
			case f.Severity == advise.SeverityUnjudged && (own || f.Workload == ""):
				addCaveats(&tr.caveats, f.Summary)
			case own && (f.Severity == advise.SeverityError || strict && r.Check != advise.Drain && slices.Contains(neverBack, f.Cause)):
				return true, tr.breachOf(f, options)
			}
		}
	}
	return tested, err
}

// common returns the namespace and the labels that all the workload's pods have.
func (tr *trial) common() (string, labels.Selector) {
	first := tr.all()[0].Pod
	namespace, shared := first.Namespace, maps.Clone(first.Labels)
	if controllers := tr.controllers(); len(controllers) > 0 { // a pod has further labels, which change in a rollout
		template, _ := kube.Template(controllers[0])
		shared = maps.Clone(template.Labels)
	}
	for _, d := range tr.all() {
		maps.DeleteFunc(shared, func(key, value string) bool { return d.Pod.Labels[key] != value })
		if d.Pod.Namespace != namespace {
			namespace = ""
		}
	}
	return namespace, labels.SelectorFromSet(shared)
}

func (tr *trial) breachOf(f advise.Finding, options advise.CheckOptions) *breach {
	b := &breach{message: f.Summary, pod: tr.all()[0].Pod, nodes: f.Cases, cause: f.ID}
	x := f.Counterexample
	if x == nil {
		return b
	}
	advised := sync.OnceValue(func() *advise.Counterexample {
		options.SkipFixes = false
		results, _ := advise.For(tr.loaded, tr.loaded.Cluster).Check(cmp.Or(tr.options.Context, context.Background()), options) // it has run before
		for _, r := range results {
			if i := slices.IndexFunc(r.Findings, func(again advise.Finding) bool { return again.ID == f.ID }); i >= 0 {
				return r.Findings[i].Counterexample
			}
		}
		return x
	})
	b.script, b.fixes = x.Script, func() []advise.Fix { return advised().Fixes }
	b.why = func() []string {
		if lines := tr.obstacles(advised().Decision); lines != nil || len(x.Stuck) == 0 {
			return lines
		}
		return []string{nameOf(x.Stuck[0].Pod) + ": " + x.Stuck[0].Message}
	}
	return b
}
