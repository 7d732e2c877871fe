package sim_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
)

func setImage[T kube.Object](r rig, name, image string) {
	r.t.Helper()
	change(r, name, func(obj T) {
		template, _ := kube.Template(obj)
		template.Spec.Containers[0].Image = image
	})
}

func scale[T kube.Object](r rig, name string, n int32) {
	r.t.Helper()
	change(r, name, func(obj T) { *kube.Replicas(obj) = &n })
}

// scalings abridges the Deployment controller's events to "up 0 to 1".
func (r rig) scalings() (steps []string) {
	for _, message := range r.said("ScalingReplicaSet") {
		w := strings.Fields(message)
		steps = append(steps, strings.Join(append(w[1:2], w[6:]...), " "))
	}
	return steps
}

func (r rig) conditions(name string) map[string]string {
	reasons := map[string]string{}
	for _, c := range get[*appsv1.Deployment](r, name).Status.Conditions {
		reasons[string(c.Type)] = c.Reason
	}
	return reasons
}

func TestRollingUpdateAndUndo(t *testing.T) {
	r := start(t, set("Deployment", "web", "replicas: 3, minReadySeconds: 10,", podSpec("0", pinned("n1"))))
	r.sleep(10)
	setImage[*appsv1.Deployment](r, "web", "v2")
	r.shows("web Running n1", "web Running n1", "web Running n1", "web:v2 Running n1")
	r.ok(r.Settle())
	r.equal(r.scalings(), []string{"up 0 to 3", "up 0 to 1", "down 3 to 2", "up 1 to 2", "down 2 to 1", "up 2 to 3", "down 1 to 0"})
	r.equal(r.conditions("web"), map[string]string{"Available": "MinimumReplicasAvailable", "Progressing": "NewReplicaSetAvailable"})

	setImage[*appsv1.Deployment](r, "web", "v1")
	r.ok(r.Settle())
	r.shows("web Running n1", "web Running n1", "web Running n1")
	r.equal(len(r.names("ReplicaSet")), 2)
	r.equal(get[*appsv1.Deployment](r, "web").Annotations["deployment.kubernetes.io/revision"], "3")
}

func TestRolloutDeadlocksOnAntiAffinity(t *testing.T) {
	r := start(t, set("Deployment", "web", "replicas: 2,", podSpec("0", apart("web"))))
	setImage[*appsv1.Deployment](r, "web", "v2")
	r.sleep(599)
	r.equal(r.conditions("web")["Progressing"], "ReplicaSetUpdated")
	r.sleep(1)
	r.equal(r.conditions("web")["Progressing"], "ProgressDeadlineExceeded")
	r.shows("web Running n1", "web Running n2", "web:v2 Pending")

	change(r, "web", func(d *appsv1.Deployment) { d.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1)) })
	r.ok(r.Settle())
	r.shows("web:v2 Running n1", "web:v2 Running n2")
	r.equal(r.conditions("web")["Progressing"], "NewReplicaSetAvailable")
}

func TestScalingAStuckRolloutKeepsTheShares(t *testing.T) {
	r := start(t, set("Deployment", "web", "replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}},", podSpec("0", "")))
	change(r, "web", func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector = map[string]string{"no": "such"} })
	scale[*appsv1.Deployment](r, "web", 15)
	steps := r.scalings()
	r.equal(steps[len(steps)-2:], []string{"up 8 to 11", "up 5 to 7"})
}

func TestRecreateWaitsForTheOldPods(t *testing.T) {
	r := start(t, set("Deployment", "web", "strategy: {type: Recreate},", podSpec("0", "")))
	setImage[*appsv1.Deployment](r, "web", "v2")
	r.sleep(29)
	r.shows("web Terminating n1")
	r.sleep(1)
	r.shows("web:v2 Running n1")
}

func TestPauseAndHistoryLimit(t *testing.T) {
	r := start(t, set("Deployment", "web", "revisionHistoryLimit: 1,", podSpec("0", pinned("n1"))))
	change(r, "web", func(d *appsv1.Deployment) { d.Spec.Paused = true })
	setImage[*appsv1.Deployment](r, "web", "v2")
	scale[*appsv1.Deployment](r, "web", 2)
	r.shows("web Running n1", "web Running n1")
	change(r, "web", func(d *appsv1.Deployment) { d.Spec.Paused = false })
	setImage[*appsv1.Deployment](r, "web", "v3")
	r.ok(r.Settle())
	r.shows("web:v3 Running n1", "web:v3 Running n1")
	r.equal(len(r.names("ReplicaSet")), 2)
}

func TestReplicaSetShrinksPendingThenCrowded(t *testing.T) {
	r := start(t, pod("ballast", "1", pinned("n2")), set("ReplicaSet", "web", "replicas: 4,", podSpec("1", "")))
	scale[*appsv1.ReplicaSet](r, "web", 2)
	r.sleep(30)
	r.shows("ballast Running n2", "web Running n1", "web Running n2")
}

func TestReplicaSetAdoptsAndReleases(t *testing.T) {
	r := start(t, pod("web", "0", ""))
	r.apply(set("ReplicaSet", "web", "", podSpec("0", "")))
	r.equal(r.names("Pod"), []string{"web"})
	change(r, "web", func(p *corev1.Pod) { p.Labels["app"] = "debug" })
	r.equal(len(r.Pod("", "web").OwnerReferences), 0)
	r.equal(len(r.Pods()), 2)
}

func TestReplicationController(t *testing.T) {
	r := start(t, `{kind: ReplicationController, metadata: {name: old}, spec: {replicas: 2, template: {metadata: {labels: {app: old}}, spec: `+podSpec("1", "")+`}}}`)
	r.shows("old Running n1", "old Running n2")
	r.equal(get[*corev1.ReplicationController](r, "old").Status.ReadyReplicas, int32(2))
}

func TestStatefulSetGoesInOrder(t *testing.T) {
	r := start(t, set("StatefulSet", "db", "replicas: 4, updateStrategy: {rollingUpdate: {partition: 1}},", podSpec("1", pinned("n1"))))
	r.shows("db-0 Running n1", "db-1 Running n1", "db-2 Pending")
	scale[*appsv1.StatefulSet](r, "db", 2)
	setImage[*appsv1.StatefulSet](r, "db", "v2")
	r.shows("db-0 Running n1", "db-1 Terminating n1")
	r.sleep(30)
	r.delete("Pod", "db-0")
	r.sleep(30)
	r.shows("db-0 Running n1", "db-1:v2 Running n1")

	change(r, "db", func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(0)) })
	r.ok(r.Settle())
	r.shows("db-0:v2 Running n1", "db-1:v2 Running n1")
	status := get[*appsv1.StatefulSet](r, "db").Status
	r.equal(status.CurrentRevision, status.UpdateRevision)
	r.equal(len(r.names("ControllerRevision")), 2)

	scale[*appsv1.StatefulSet](r, "db", 0)
	r.shows("db-0:v2 Running n1", "db-1:v2 Terminating n1")
}

func TestParallelStatefulSetDoesNotWait(t *testing.T) {
	r := start(t, set("StatefulSet", "db", "replicas: 3, podManagementPolicy: Parallel, ordinals: {start: 5},", podSpec("2", pinned("n1"))))
	r.shows("db-5 Running n1", "db-6 Pending", "db-7 Pending")
}

func TestDaemonSetFollowsTheNodes(t *testing.T) {
	r := start(t, set("DaemonSet", "agent", "", podSpec("0", "")))
	r.apply(strings.Replace(node("n3", "a"), "status:", "spec: {unschedulable: true}, status:", 1))
	r.shows("agent Running n1", "agent Running n2", "agent Running n3")
	r.taint("n1", corev1.Taint{Key: "k", Effect: corev1.TaintEffectNoSchedule})
	r.taint("n2", noExecute)
	r.ok(r.Settle())
	r.shows("agent Running n1", "agent Running n3")
	r.equal(get[*appsv1.DaemonSet](r, "agent").Status, appsv1.DaemonSetStatus{
		ObservedGeneration: 1, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, NumberMisscheduled: 1,
		UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1,
	})
}

func TestDaemonSetRollsWithinItsBounds(t *testing.T) {
	for name, tc := range map[string]struct {
		more  string
		first []string
	}{
		"unavailable": {"", []string{"agent Terminating n1", "agent Running n2"}},
		"surge": {
			"minReadySeconds: 5, updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},",
			[]string{"agent Running n1", "agent:v2 Running n1", "agent Running n2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, set("DaemonSet", "agent", tc.more, podSpec("0", "")))
			r.ok(r.Settle())
			setImage[*appsv1.DaemonSet](r, "agent", "v2")
			r.shows(tc.first...)
			r.ok(r.Settle())
			r.shows("agent:v2 Running n1", "agent:v2 Running n2")
			r.equal(get[*appsv1.DaemonSet](r, "agent").Status.UpdatedNumberScheduled, int32(2))
		})
	}
}

func job(more string) string {
	return `{kind: Job, metadata: {name: work}, spec: {` + more + ` template: {metadata: {labels: {app: work}}, spec:
 {restartPolicy: Never, ` + pinned("n1") + ` containers: [{name: a, image: v1, args: [sleep, "100"]}]}}}}`
}

// jobState is "active/succeeded/failed" and the last condition.
func (r rig) jobState() string {
	status := get[*batchv1.Job](r, "work").Status
	state := fmt.Sprintf("%d/%d/%d", status.Active, status.Succeeded, status.Failed)
	if n := len(status.Conditions); n > 0 {
		state += fmt.Sprintf(" %s %s", status.Conditions[n-1].Type, status.Conditions[n-1].Reason)
	}
	return state
}

func (r rig) failRunning(code int32) {
	r.t.Helper()
	for _, p := range r.Pods() {
		if p.Status.Phase == corev1.PodRunning {
			r.ok(r.FinishPod("", p.Name, code))
		}
	}
}

func TestJob(t *testing.T) {
	t.Run("completes and is cleaned up", func(t *testing.T) {
		r := start(t, job("completions: 3, parallelism: 2, completionMode: Indexed, ttlSecondsAfterFinished: 60,"))
		r.sleep(100)
		r.equal(r.jobState(), "1/2/0")
		r.sleep(100)
		r.equal(r.jobState(), "0/3/0 Complete CompletionsReached")
		r.equal(get[*batchv1.Job](r, "work").Status.CompletedIndexes, "0-2")
		r.sleep(60)
		r.shows()
		r.equal(r.names("Job"), []string(nil))
	})
	t.Run("backs off, then gives up", func(t *testing.T) {
		r := start(t, job("backoffLimit: 1,"))
		r.failRunning(1)
		r.sleep(9)
		r.equal(r.jobState(), "0/0/1")
		r.sleep(1)
		r.equal(r.jobState(), "1/0/1")
		r.failRunning(1)
		r.equal(r.jobState(), "0/0/2 Failed BackoffLimitExceeded")
	})
	t.Run("counts a deleted pod as failed", func(t *testing.T) {
		r := start(t, job(""))
		r.delete("Pod", r.Pods()[0].Name)
		r.ok(r.Settle())
		r.equal(r.jobState(), "0/1/1 Complete CompletionsReached")
		r.shows("work Succeeded n1")
	})
	t.Run("follows its failure policy", func(t *testing.T) {
		r := start(t, job(`podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]},
 {action: FailJob, onExitCodes: {operator: In, values: [42]}}]},`))
		r.taint("n1", noExecute)
		r.taint("n1")
		r.sleep(40)
		r.equal(r.jobState(), "1/0/0")
		r.failRunning(42)
		r.equal(r.jobState(), "0/0/1 Failed PodFailurePolicy")
	})
	t.Run("meets its deadline", func(t *testing.T) {
		r := start(t, job("activeDeadlineSeconds: 10,"))
		r.ok(r.Settle())
		r.equal(r.jobState(), "0/0/1 Failed DeadlineExceeded")
	})
	t.Run("is suspended", func(t *testing.T) {
		r := start(t, job(""))
		change(r, "work", func(j *batchv1.Job) { j.Spec.Suspend = new(true) })
		r.ok(r.Settle())
		r.equal(r.jobState(), "0/0/0 Suspended JobSuspended")
		r.shows()
	})
	t.Run("takes its pods with it", func(t *testing.T) {
		r := start(t, job(""))
		r.delete("Job", "work")
		r.sleep(30)
		r.shows()
	})
}
