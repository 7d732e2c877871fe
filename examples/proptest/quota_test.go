package proptest

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/schedtest"
)

var busyClusters = schedtest.Space{Features: schedtest.Priorities, MaxNodes: 3}.Scenarios()

func TestAppQuotaKeepsTheLaws(t *testing.T) {
	schedtest.CheckPredicate(t, AppQuota{Limit: 1}, busyClusters)
}

// carelessQuota has a fault that no placement shows until there is a preemption:
// it counts down for every pod that leaves, whatever its app.
type carelessQuota struct{ AppQuota }

type carelessCounts struct{ *appCounts }

func (q carelessQuota) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	filter, err := q.AppQuota.Prepare(c, pod)
	if counts, ok := filter.(*appCounts); ok {
		filter = carelessCounts{counts}
	}
	return filter, err
}

func (c carelessCounts) PodRemoved(_ *corev1.Pod, node schedule.Node) { c.onNode[node.Name()]-- }

func TestACarelessQuotaIsCaught(t *testing.T) {
	report := mustFail(t, func(t schedtest.TB) {
		schedtest.CheckPredicate(t, carelessQuota{AppQuota{Limit: 1}}, busyClusters)
	})
	if !strings.Contains(report, `breaks the law "its updates agree with a fresh filter"`) {
		t.Error("the report does not name the law")
	}
	// One node, a pod of the app, another pod to remove, and the pod to place.
	if c := counterexample(t, report); len(c.Nodes()) != 1 || len(c.Pods()) != 3 {
		t.Errorf("the counterexample has %d nodes and %d pods, want 1 and 3", len(c.Nodes()), len(c.Pods()))
	}
}
