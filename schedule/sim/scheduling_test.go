package sim_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
)

func TestPendingPodRunsOnceALabelAppears(t *testing.T) {
	r := start(t, pod("p", "1", "nodeSelector: {disk: ssd},"))
	r.shows("p Pending")
	r.equal(r.said("FailedScheduling"), []string{"0/2 nodes are available: 2 node(s) didn't match Pod's node affinity/selector. " +
		"preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling."})
	change(r, "n2", func(n *corev1.Node) { n.Labels["disk"] = "ssd" })
	r.shows("p Running n2")
	r.equal(r.said("Scheduled"), []string{"Successfully assigned default/p to n2"})

	change(r, "n2", func(n *corev1.Node) { delete(n.Labels, "disk") })
	r.ok(r.Settle())
	r.shows("p Running n2")
}

func TestPendingPodRunsOnceItsCompanionIsPlaced(t *testing.T) {
	r := start(t, pod("p", "1", `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
 [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: q}}}]}},`))
	r.shows("p Pending")
	r.apply(pod("q", "1", pinned("n2")))
	r.shows("p Running n2", "q Running n2")
}

func TestQueueGoesByPriorityThenArrival(t *testing.T) {
	r := start(t, class("polite", 10, "preemptionPolicy: Never,"), pod("holder", "2", pinned("n1")))
	r.apply(pod("z-first", "1", pinned("n1")), pod("a-second", "1", pinned("n1")))
	r.sleep(5)
	r.apply(pod("urgent", "1", pinned("n1")+"priorityClassName: polite,"))
	r.delete("Pod", "holder")
	r.sleep(30)
	r.shows("urgent Running n1", "z-first Running n1", "a-second Pending")
}

func TestPodsThatNoSchedulerTakes(t *testing.T) {
	r := start(t, pod("gated", "1", "schedulingGates: [{name: a}],"), pod("other", "1", "schedulerName: nobody,"))
	r.shows("gated Pending", "other Pending")
	r.equal(r.Pod("", "gated").Status.Conditions[0].Reason, "SchedulingGated")
	r.equal(len(r.Events()), 0)
	change(r, "gated", func(p *corev1.Pod) { p.Spec.SchedulingGates = nil })
	r.shows("gated Running n1", "other Pending")
}

func TestPreemptionHoldsTheRoomForTheWholeGracePeriod(t *testing.T) {
	r := start(t, class("high", 10, ""),
		pod("bare", "500m", pinned("n1")+"terminationGracePeriodSeconds: 5,"),
		set("Deployment", "web", "", podSpec("1", pinned("n1"))))
	r.apply(pod("vip", "2", pinned("n1")+"priorityClassName: high,"))
	r.shows("vip Pending", "bare Terminating n1", "web Terminating n1", "web Pending")
	vip := r.Pod("", "vip")
	r.equal(vip.Status.NominatedNodeName, "n1")
	r.equal(r.said("Preempted")[0], "Preempted by pod "+string(vip.UID)+" on node n1")

	r.sleep(29) // the replacement would fit by now, but for the nomination
	r.shows("vip Pending", "web Terminating n1", "web Pending")
	r.sleep(1)
	r.shows("vip Running n1", "web Pending")
	r.equal(len(r.said("Preempted")), 2)
}

// A nomination holds resources but not a spread, so the next pod in the queue could undo the preemption.
func TestPreemptorGoesFirstWhenItsVictimsVanishAtOnce(t *testing.T) {
	r := start(t, class("high", 10, ""), set("Deployment", "web", "replicas: 2,", podSpec("0", pinned("n2")+"terminationGracePeriodSeconds: 0,")))
	r.apply(pod("vip", "0", pinned("n2")+`priorityClassName: high, topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname,
 whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore, labelSelector: {matchLabels: {app: web}}}],`), pod("web", "0", pinned("n2")))
	r.shows("vip Running n2", "web Running n2", "web Running n2", "web Running n2")
	r.equal(len(r.said("Preempted")), 1)
}

func TestHigherPreemptorTakesOverTheNomination(t *testing.T) {
	r := start(t, class("high", 10, ""), class("top", 20, ""), pod("low", "2", pinned("n1")))
	r.apply(pod("high", "2", pinned("n1")+"priorityClassName: high,"))
	r.apply(pod("top", "2", pinned("n1")+"priorityClassName: top,"))
	r.ok(r.Settle())
	r.shows("top Running n1", "high Pending")
	r.equal(r.Pod("", "high").Status.NominatedNodeName, "")
}

var noExecute = corev1.Taint{Key: "k", Effect: corev1.TaintEffectNoExecute}

func TestNoExecute(t *testing.T) {
	brief := pod("brief", "0", pinned("n1")+"tolerations: [{key: k, effect: NoExecute, operator: Exists, tolerationSeconds: 60}],")

	t.Run("each pod goes at its deadline", func(t *testing.T) {
		r := start(t, pod("plain", "0", pinned("n1")), brief, pod("ever", "0", pinned("n1")+"tolerations: [{operator: Exists}],"))
		r.taint("n1", noExecute)
		deadline, _ := r.EvictionDeadline("", "brief")
		r.equal(deadline.Sub(r.Now()), time.Minute)
		r.shows("plain Terminating n1", "brief Running n1", "ever Running n1")
		r.sleep(59)
		r.shows("brief Running n1", "ever Running n1")
		r.sleep(1)
		r.shows("brief Terminating n1", "ever Running n1")
		r.equal(r.said("TaintManagerEviction"), []string{"Marking for deletion Pod default/plain", "Marking for deletion Pod default/brief"})
	})
	t.Run("lifting the taint cancels", func(t *testing.T) {
		r := start(t, brief)
		r.taint("n1", noExecute)
		r.sleep(59)
		r.taint("n1")
		r.ok(r.Settle())
		r.shows("brief Running n1")
		r.equal(r.said("TaintManagerEviction"), []string{"Cancelling deletion of Pod default/brief"})
	})
	t.Run("only an untolerated taint moves a running timer", func(t *testing.T) {
		r := start(t, brief)
		r.taint("n1", noExecute)
		change(r, "brief", func(p *corev1.Pod) { p.Spec.Tolerations[0].TolerationSeconds = new(int64(0)) })
		r.shows("brief Running n1")
		r.taint("n1", noExecute, corev1.Taint{Key: "other", Effect: corev1.TaintEffectNoExecute})
		r.shows("brief Terminating n1")
	})
	t.Run("a namesake starts afresh", func(t *testing.T) {
		r := start(t, brief)
		r.taint("n1", noExecute)
		r.sleep(50)
		r.ok(r.Delete("Pod", "", "brief", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
		r.apply(brief)
		r.sleep(59)
		r.shows("brief Running n1")
	})
}

func taintsOf(n *corev1.Node) (all []string) {
	for _, taint := range n.Spec.Taints {
		all = append(all, taint.ToString())
	}
	return all
}

func TestNodeFailureAndRecovery(t *testing.T) {
	r := start(t, set("Deployment", "web", "", podSpec("0", "")))
	r.apply(set("StatefulSet", "db", "", podSpec("0", pinned("n1"))), set("DaemonSet", "agent", "", podSpec("0", pinned("n1"))))
	r.ok(r.FailZone("a"))
	r.sleep(49)
	r.equal(taintsOf(r.Node("n1")), []string(nil))
	r.sleep(1)
	r.equal(taintsOf(r.Node("n1")), []string{"node.kubernetes.io/unreachable:NoSchedule", "node.kubernetes.io/unreachable:NoExecute"})
	r.sleep(299)
	r.shows("web Running n1", "db-0 Running n1", "agent Running n1")
	r.sleep(1)
	r.shows("web Terminating n1", "web Running n2", "db-0 Terminating n1", "agent Running n1")
	r.sleep(3600)
	r.shows("web Terminating n1", "web Running n2", "db-0 Terminating n1", "agent Running n1")

	r.ok(r.RecoverZone("a"))
	r.equal(taintsOf(r.Node("n1")), []string(nil))
	r.shows("web Running n2", "db-0 Running n1", "agent Running n1")
	r.refuses(r.FailZone("c"), "no node has the label topology.kubernetes.io/zone=c")
	r.refuses(r.FailNode("n1", "n9"), `nodes "n9" not found`)
	r.equal(r.Failed("n1"), false)
}

func TestPodBoundToASilentNodeStartsWhenItReturns(t *testing.T) {
	r := start(t)
	r.ok(r.FailNode("n1"))
	r.apply(pod("p", "1", pinned("n1")))
	r.sleep(100)
	r.shows("p Pending n1")
	r.ok(r.RecoverNode("n1"))
	r.ok(r.Settle())
	r.shows("p Running n1")
}

func TestPodsLeaveANodeThatIsDeletedOrOutOfService(t *testing.T) {
	r := start(t, pod("p", "1", pinned("n1")), pod("q", "1", pinned("n2")))
	r.delete("Node", "n1")
	r.ok(r.FailNode("n2"))
	r.sleep(39)
	r.shows("p Running n1", "q Running n2")
	r.ok(r.Settle())
	r.shows("q Terminating n2")
	r.taint("n2", corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
	r.shows()
}

func TestCordonAddsItsTaint(t *testing.T) {
	r := start(t)
	change(r, "n1", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	r.equal(taintsOf(r.Node("n1")), []string{"node.kubernetes.io/unschedulable:NoSchedule"})
	r.apply(pod("p", "1", pinned("n1")))
	change(r, "n1", func(n *corev1.Node) { n.Spec.Unschedulable = false })
	r.shows("p Running n1")
}

func TestKubeletRefusesWhatSkippedTheScheduler(t *testing.T) {
	r := start(t)
	r.apply(pod("fits", "1500m", "nodeName: n1,"), pod("big", "1", "nodeName: n1,"), pod("picky", "0", "nodeName: n1,"+pinned("n2")))
	r.shows("fits Running n1", "big OutOfcpu n1", "picky NodeAffinity n1")
	r.equal(r.Pod("", "big").Status.Message, "Pod was rejected: Node didn't have enough resource: cpu, requested: 1000, used: 1500, capacity: 2000")
}

func TestMemoryPressureIsNotPreemption(t *testing.T) {
	sized := func(name, resources, more string) string {
		return `{kind: Pod, metadata: {name: ` + name + `}, spec: {` + more + pinned("n1") + ` containers: [{name: main, image: v1, resources: {` + resources + `}}]}}`
	}
	r := start(t, class("high", 10, ""), sized("vip", "", "priorityClassName: high,"), sized("modest", "limits: {memory: 1500Mi}", ""))
	r.ok(r.SetMemoryUsage("", "modest", resource.MustParse("1501Mi")))
	status := r.Pod("", "modest").Status.ContainerStatuses[0]
	r.equal([]any{status.RestartCount, status.LastTerminationState.Terminated.Reason}, []any{int32(1), "OOMKilled"})

	r.ok(r.SetMemoryUsage("", "modest", resource.MustParse("1400Mi")))
	r.ok(r.SetMemoryUsage("", "vip", resource.MustParse("648Mi")))
	r.shows("vip Running n1", "modest Running n1")
	r.ok(r.SetMemoryUsage("", "vip", resource.MustParse("700Mi")))
	r.shows("vip Evicted n1", "modest Running n1")
	r.equal(r.said("Evicted"), []string{"The node was low on resource: memory. Threshold quantity: 100Mi, available: 48Mi. " +
		"Container main was using 700Mi, request is 0, has larger consumption of memory. "})

	r.apply(sized("late", "", ""))
	r.sleep(299)
	r.equal(stateOf(r.Pod("", "late")), "Pending")
	r.sleep(1)
	r.equal(stateOf(r.Pod("", "late")), "Running n1")
	r.refuses(r.SetMemoryUsage("", "vip", resource.MustParse("1")), "not running")
	r.refuses(r.SetMemoryUsage("", "late", resource.MustParse("-1")), "not between")
}

func TestNewImageRestartsTheContainer(t *testing.T) {
	r := start(t, pod("p", "1", ""))
	change(r, "p", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "v2" })
	status := r.Pod("", "p").Status.ContainerStatuses[0]
	r.equal([]any{status.Image, status.RestartCount}, []any{"v2", int32(1)})
}

func TestPodsEndByThemselves(t *testing.T) {
	r := start(t,
		`{kind: Pod, metadata: {name: nap}, spec: {restartPolicy: Never, containers: [{name: a, image: v1, command: [sh, -c, "echo hi; sleep 20"]}]}}`,
		`{kind: Pod, metadata: {name: told, annotations: {`+sim.RunForAnnotation+`: 1m}}, spec: `+podSpec("0", "restartPolicy: OnFailure,"+pinned("n1"))+`}`,
		pod("late", "0", "activeDeadlineSeconds: 40,"+pinned("n1")))
	r.sleep(20)
	r.shows("nap Succeeded n1", "told Running n1", "late Running n1")
	r.sleep(40)
	r.shows("nap Succeeded n1", "told Succeeded n1", "late DeadlineExceeded n1")
}

// needsDB passes only the node of the pod db, and counts how often it is asked.
type needsDB struct {
	retryOn schedule.Change
	asked   *int
	node    string
}

func (needsDB) Name() string { return "NeedsDB" }

func (r needsDB) Prepare(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
	if p.Name != "app" {
		return nil, nil
	}
	*r.asked++
	if db := c.Pod("default", "db"); db != nil {
		r.node = db.Spec.NodeName
	}
	return r, nil
}

func (r needsDB) Check(n schedule.Node) []schedule.Reason {
	if n.Name() == r.node {
		return nil
	}
	return []schedule.Reason{{Message: "needs pod db", Unresolvable: true}}
}

func (r needsDB) Abilities() schedule.Abilities { return schedule.Abilities{RetryOn: r.retryOn} }

func TestOwnRuleIsRetriedOnTheChangesThatItNames(t *testing.T) {
	for retryOn, triedInVain := range map[schedule.Change]bool{0: true, schedule.PodPlaced: false} {
		asked := 0
		profile := schedule.DefaultProfile()
		profile.Predicates = append(profile.Predicates, schedule.All("Companions", needsDB{retryOn: retryOn, asked: &asked}))
		options := sim.Options{Scheduler: fixture.Must(schedule.New(profile))}
		r := rig{fixture.Must(sim.New(options, parse(node("n1", "a"), node("n2", "b"), pod("app", "1", ""))...)), t}
		r.shows("app Pending")

		before := asked
		r.apply(class("unrelated", 1, ""))
		r.equal(asked > before, triedInVain)

		r.apply(pod("db", "1", pinned("n2")))
		r.shows("app Running n2", "db Running n2")
	}
}
