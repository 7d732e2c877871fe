package admit

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/quota"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// reviewFailure deals with an exported ReplicaSet whose status says that its pods are refused. If the dump shows
// why, the change is judged on its own, and may have lifted the refusal. If not, the status is all that is known.
func (b *batch) reviewFailure(e *entry) {
	set, isSet := e.obj.(*appsv1.ReplicaSet)
	if !isSet || workload.Of(set).Failure() == "" {
		return
	}
	failure := workload.Of(set).Failure()
	before := refusalOf(set, b.dumpedAdmitter(), b.dumpedQuotas[set.Namespace])
	unexplained := func(at *entry) {
		problem := at.problem("", "the cluster refuses its pods for a cause that the dump does not show, and the change is taken to lift it: "+failure)
		b.gaps = append(b.gaps, Gap{Problem: problem, Cause: "unexplained-refusal", Namespace: set.Namespace})
	}
	if manager := b.find(kube.Controller(set)); manager != nil && !manager.Exported {
		if replicas := kube.Replicas(manager.obj); before == "" && replicas != nil && ptr.Deref(*replicas, 1) > 0 {
			unexplained(manager)
		}
		return
	}

	want, _ := workload.Of(set).Count(nil)
	switch now := refusalOf(set, b.admitter, b.quotas[set.Namespace]); {
	case before == "" && !b.writesUnseenRule(set.Namespace), now != "" && now == before:
	case now != "":
		failure = now
		edit(e, set).Status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: failure,
		}}
	case b.dumped[kube.Pod] && set.Spec.Template.Spec.NodeName == "" && b.retried+want <= maxExpanded:
		if b.retried += want; before == "" {
			unexplained(e)
		}
		(&expansion{batch: b, source: e, maker: set}).topUp()
		return
	}
	b.refuse(e, "", "cannot create its pods: "+failure)
}

// refusalOf returns why the next pod of a set is refused, or "".
func refusalOf(set *appsv1.ReplicaSet, admitter Admitter, quotas []*corev1.ResourceQuota) string {
	pod := workload.Of(set).Pod(workload.Slot{})
	pod.Name = kube.GeneratedName(pod.GenerateName, pod.GenerateName, 0)
	err := admitter.create(pod)
	if err == nil {
		err = quota.Check(quotas, nil, pod, admitter.behaviour().Accounting)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// dumpedAdmitter returns the admitter of the cluster before the change.
func (b *batch) dumpedAdmitter() Admitter {
	var written, exported []runtime.Object
	for _, kind := range admissionKinds {
		for _, e := range b.byKind[kind] {
			if e.Exported {
				exported = append(exported, e.obj)
			} else if e.written() {
				written = append(written, e.obj)
			}
		}
	}
	return b.admitter.Without(written...).With(exported...)
}

// writesUnseenRule reports whether the change has a quota or a LimitRange, and the dump cannot show what that replaces.
func (b *batch) writesUnseenRule(namespace string) bool {
	return slices.ContainsFunc([]*kube.Kind{kube.ResourceQuota, kube.LimitRange}, func(kind *kube.Kind) bool {
		return !b.dumped[kind] && slices.ContainsFunc(b.byKind[kind], func(e *entry) bool { return e.obj.GetNamespace() == namespace })
	})
}
