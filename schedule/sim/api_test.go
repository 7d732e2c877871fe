package sim_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/sim"
)

func (r rig) create(text string) error {
	_, err := r.Create(parse(text)[0])
	return err
}

func TestRefusals(t *testing.T) {
	r := start(t, pod("p", "1", ""))
	before := dump(r.Simulator)
	update := func(edit func(*corev1.Pod)) error {
		p := r.Pod("", "p").DeepCopy()
		edit(p)
		_, err := r.Update(p)
		return err
	}
	_, nilErr := r.Create((*corev1.Pod)(nil))
	_, inputErr := sim.New(sim.Options{}, parse(pod("p", "-1", ""))...)
	for want, err := range map[string]error{
		`pods "p" already exists`:                   r.create(pod("p", "1", "")),
		`namespaces "none" not found`:               r.create(`{kind: Pod, metadata: {name: q, namespace: none}, spec: ` + podSpec("1", "") + `}`),
		`no PriorityClass with name none was found`: r.Apply(parse(pod("fine", "0", ""), pod("q", "1", "priorityClassName: none,"))...),
		`the object has been modified`:              update(func(p *corev1.Pod) { p.ResourceVersion = "1" }),
		`pod updates may not change fields`:         update(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"a": "b"} }),
		`existing toleration can not be modified`:   update(func(p *corev1.Pod) { p.Spec.Tolerations[0].Effect, p.Spec.Tolerations[0].TolerationSeconds = "", nil }),
		`deployments.apps "x" not found`:            r.Delete("Deployment", "", "x", metav1.DeleteOptions{}),
		`has no kind "Widget"`:                      r.Delete("Widget", "", "x", metav1.DeleteOptions{}),
		`this namespace may not be deleted`:         r.Delete("Namespace", "", "default", metav1.DeleteOptions{}),
		`is a system priority class`:                r.Delete("PriorityClass", "", "system-node-critical", metav1.DeleteOptions{}),
		`does not run backwards`:                    r.Advance(-1),
		`inside a batch`:                            r.Batch(r.Settle),
		`nil object`:                                nilErr,
	} {
		r.refuses(err, want)
	}
	r.equal(dump(r.Simulator), before)
	if _, ok := errors.AsType[admit.Problems](inputErr); !ok {
		t.Errorf("New gave %v, want admit.Problems", inputErr)
	}
}

func TestApplyingAgainChangesNothing(t *testing.T) {
	texts := []string{node("n3", "a"), pod("p", "1", ""), set("Deployment", "web", "", podSpec("0", "")), set("DaemonSet", "agent", "", podSpec("0", "")),
		`{kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`}
	r := start(t, texts...)
	before := dump(r.Simulator)
	r.apply(texts...)
	r.equal(dump(r.Simulator), before)
}

func TestRunawaysMeetALimitAndChangeNothing(t *testing.T) {
	r := start(t, set("Deployment", "web", "", podSpec("0",
		"nodeName: n1, terminationGracePeriodSeconds: 0, tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 0}],")))
	before := dump(r.Simulator)
	tainted := r.Node("n1").DeepCopy()
	tainted.Spec.Taints = []corev1.Taint{noExecute}
	for want, err := range map[string]error{
		"asks for 1000000000 replicas": r.create(set("Deployment", "big", "replicas: 1000000000,", podSpec("0", ""))),
		"replaces its pods for ever":   r.Apply(tainted),
		"100 years":                    r.Advance(101 * 365 * 24 * time.Hour),
	} {
		r.refuses(err, want)
		r.equal(errors.Is(err, sim.ErrLimit), true)
	}
	r.equal(dump(r.Simulator), before)

	s, err := sim.New(sim.Options{Limits: sim.Limits{Pods: 5, Steps: 500}}, parse(node("n1", "a"),
		set("Deployment", "web", "", podSpec("0", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 60}],")))...)
	r.ok(err)
	r = rig{s, t}
	r.refuses(r.create(set("Deployment", "more", "replicas: 5,", podSpec("0", ""))), "holds at most 5 pods")
	r.taint("n1", noExecute)
	now := r.Now()
	r.refuses(r.Settle(), "still busy after")
	r.equal(r.Now(), now)
}

func TestForksAreIndependent(t *testing.T) {
	r := start(t, set("Deployment", "web", "replicas: 2,", podSpec("0", "")), set("DaemonSet", "agent", "", podSpec("0", "")))
	before := dump(r.Simulator)
	forks := make([]*sim.Simulator, 4)
	var wg sync.WaitGroup
	for i := range forks {
		wg.Go(func() {
			forks[i] = r.Fork()
			if err := errors.Join(forks[i].FailNode("n1"), forks[i].Settle()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	r.equal(dump(r.Simulator), before)
	r.ok(errors.Join(r.FailNode("n1"), r.Settle()))
	for _, fork := range forks {
		r.equal(dump(fork), dump(r.Simulator))
	}
}

func TestWatchSeesOnlyWhatSucceeded(t *testing.T) {
	r := start(t)
	var seen []string
	stop := r.Watch(func(c sim.Change) {
		if p, ok := c.Object.(*corev1.Pod); ok {
			seen = append(seen, c.Time.Format("04:05 ")+string(c.Type)+" "+stateOf(p))
		}
	})
	r.refuses(r.Apply(parse(pod("undone", "0", ""), pod("Bad", "0", ""))...), "is invalid")
	r.apply(pod("p", "1", ""))
	r.delete("Pod", "p")
	r.sleep(100)
	stop()
	r.apply(pod("q", "1", ""))
	r.equal(seen, []string{"00:00 ADDED Pending", "00:00 MODIFIED Running n1", "00:00 MODIFIED Terminating n1", "00:30 DELETED Terminating n1"})
}

func TestEventsAreBounded(t *testing.T) {
	r := startFrom(t, parse(set("ReplicaSet", "web", "replicas: 6000,", podSpec("0", "")))...)
	r.equal([]int{len(r.said("SuccessfulCreate")), len(r.said("FailedScheduling"))}, []int{6000, 4000})
	r.apply(pod("late", "0", ""))
	events := r.Events()
	r.equal([]any{len(events), events[len(events)-1].InvolvedObject.Name}, []any{10_000, "late"})
}

func TestDeletionPropagates(t *testing.T) {
	deleteWeb := func(policy metav1.DeletionPropagation) rig {
		r := start(t, set("Deployment", "web", "", podSpec("0", "")))
		r.ok(r.Delete("Deployment", "", "web", metav1.DeleteOptions{PropagationPolicy: &policy}))
		return r
	}
	r := deleteWeb(metav1.DeletePropagationBackground)
	r.shows("web Terminating n1")
	r.equal(len(dump(r.Simulator, "Deployment", "ReplicaSet")), 0)

	r = deleteWeb(metav1.DeletePropagationForeground)
	r.equal(len(dump(r.Simulator, "Deployment", "ReplicaSet", "Pod")), 3)
	r.sleep(30)
	r.equal(len(dump(r.Simulator, "Deployment", "ReplicaSet", "Pod")), 0)

	r = deleteWeb(metav1.DeletePropagationOrphan)
	pods := r.names("Pod")
	r.apply(set("Deployment", "web", "", podSpec("0", "")))
	r.equal(r.names("Pod"), pods)
	r.equal(len(r.Owned(get[*appsv1.Deployment](r, "web"))), 1)
}

func TestFinalizerHoldsAnObject(t *testing.T) {
	r := start(t, `{kind: Pod, metadata: {name: p, finalizers: [example.com/hold]}, spec: `+podSpec("2", "")+`}`)
	r.delete("Pod", "p")
	r.ok(r.Settle())
	r.shows("p Terminating n1")
	change(r, "p", func(p *corev1.Pod) { p.Finalizers = nil })
	r.shows()
}

func TestNamespaceGoesWithItsContents(t *testing.T) {
	inTeam := `{kind: Pod, metadata: {generateName: p-, namespace: team}, spec: ` + podSpec("1", "") + `}`
	r := start(t, inTeam)
	r.delete("Namespace", "team")
	r.equal(get[*corev1.Namespace](r, "team").Status.Phase, corev1.NamespaceTerminating)
	r.refuses(r.create(inTeam), "unable to create new content in namespace team because it is being terminated")
	r.sleep(30)
	r.equal(r.names("Namespace"), []string{"default", "kube-node-lease", "kube-public", "kube-system"})
	r.equal(len(r.Events()), 0)
}

func budget(name, app, rule string) string {
	return `{kind: PodDisruptionBudget, metadata: {name: ` + name + `}, spec: {` + rule + `, selector: {matchLabels: {app: ` + app + `}}}}`
}

func TestEvictionKeepsToTheBudget(t *testing.T) {
	r := start(t, set("Deployment", "web", "replicas: 2,", podSpec("0", apart("web"))), budget("b", "web", "maxUnavailable: 1"))
	pods := r.names("Pod")
	evict := func(name string) error { return r.Evict("", name, metav1.DeleteOptions{}) }
	r.equal(apierrors.IsTooManyRequests(r.Batch(func() error { return errors.Join(evict(pods[0]), evict(pods[1])) })), true)

	r.ok(evict(pods[0]))
	r.refuses(evict(pods[1]), "Cannot evict pod as it would violate the pod's disruption budget.")
	status := get[*policyv1.PodDisruptionBudget](r, "b").Status
	r.equal([]int32{status.ExpectedPods, status.DesiredHealthy, status.CurrentHealthy, status.DisruptionsAllowed}, []int32{2, 1, 1, 0})
	r.sleep(30)
	r.apply(budget("second", "web", "minAvailable: 0"))
	r.refuses(evict(pods[1]), "more than one PodDisruptionBudget")
	r.delete("PodDisruptionBudget", "second")
	r.ok(evict(pods[1]))
}

func TestPreemptorsOfOneInstantShareABudget(t *testing.T) {
	r := start(t, class("high", 10, ""), class("middle", 5, ""), node("n3", "b"), pod("other", "2", pinned("n3")+"priorityClassName: middle,"),
		set("Deployment", "web", "replicas: 2,", podSpec("2", "")), budget("b", "web", "maxUnavailable: 1"))
	r.apply(pod("first", "2", "priorityClassName: high,"), pod("second", "2", "priorityClassName: high,"))
	r.sleep(30)
	r.shows("first Running n1", "web Running n2", "web Pending", "second Running n3")
}

func quota(spec string) string {
	return `{kind: ResourceQuota, metadata: {name: few}, spec: {` + spec + `}}`
}

func TestQuota(t *testing.T) {
	t.Run("by priority", func(t *testing.T) {
		r := start(t, class("high", 1, ""), pod("a", "0", "priorityClassName: high,"),
			quota("hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}"))
		r.apply(pod("plain", "0", ""))
		r.refuses(r.create(pod("b", "0", "priorityClassName: high,")), `pods "b" is forbidden: exceeded quota: few, requested: pods=1, used: pods=1, limited: pods=1`)
	})
	t.Run("needs requests and limits", func(t *testing.T) {
		r := start(t, quota("hard: {cpu: 1, memory: 1Gi, limits.cpu: 1}"))
		r.refuses(r.create(pod("p", "1", "")), "failed quota: few: must specify limits.cpu for: main; memory for: main")
	})
	t.Run("blocks a controller until room is freed", func(t *testing.T) {
		r := start(t, quota("hard: {requests.cpu: 1500m}"), pod("p", "1", ""), set("Deployment", "web", "", podSpec("1", pinned("n2"))))
		r.equal(r.conditions("web")["ReplicaFailure"], "FailedCreate")
		r.delete("Pod", "p")
		r.shows("p Terminating n1")
		r.sleep(30)
		r.shows("web Running n2")
		r.equal(r.conditions("web")["ReplicaFailure"], "")
	})
	t.Run("blocks a ReplicaSet without keeping the clock busy", func(t *testing.T) {
		r := start(t, quota("hard: {count/replicasets.apps: 0}"), set("Deployment", "web", "", podSpec("1", "")))
		r.ok(r.Settle())
		r.equal(r.conditions("web")["Progressing"], "ReplicaSetCreateError")
		r.delete("ResourceQuota", "few")
		r.shows("web Running n1")
	})
	t.Run("forgets a pod stuck on a lost node", func(t *testing.T) {
		r := start(t, quota("hard: {pods: 1}"), set("Deployment", "web", "", podSpec("1", "")))
		r.ok(errors.Join(r.FailNode("n1"), r.Settle()))
		r.shows("web Terminating n1", "web Running n2")
		r.ok(r.RecoverNode("n1"))
		used := get[*corev1.ResourceQuota](r, "few").Status.Used
		r.equal(used.Pods().String(), "1")
	})
}

func claimSpec(class string) string {
	return `{storageClassName: "` + class + `", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
}

func claim(class string) string {
	return `{kind: PersistentVolumeClaim, metadata: {name: data}, spec: ` + claimSpec(class) + `}`
}

func volume(name, size, more string) string {
	return `{kind: PersistentVolume, metadata: {name: ` + name + `}, spec: {` + more + ` capacity: {storage: ` + size + `}, accessModes: [ReadWriteOnce], hostPath: {path: /d}}}`
}

const (
	mountsData = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}],"
	lazyClass  = `{kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}`
)

func TestClaims(t *testing.T) {
	t.Run("bound on first use, then tied to the zone", func(t *testing.T) {
		r := start(t, lazyClass, claim("disk"))
		r.equal(get[*corev1.PersistentVolumeClaim](r, "data").Status.Phase, corev1.ClaimPending)
		r.apply(set("Deployment", "db", "", podSpec("1", mountsData)))
		r.equal(get[*corev1.PersistentVolumeClaim](r, "data").Status.Phase, corev1.ClaimBound)
		r.ok(errors.Join(r.FailZone("a"), r.Settle()))
		r.shows("db Terminating n1", "db Pending")
	})
	t.Run("takes the smallest volume, and releases it", func(t *testing.T) {
		r := start(t, claim(""), pod("p", "1", mountsData))
		r.shows("p Pending")
		r.apply(volume("large", "9Gi", ""), volume("medium", "2Gi", ""), volume("tiny", "1Mi", ""))
		r.shows("p Running n1")
		r.delete("PersistentVolumeClaim", "data")
		r.equal(get[*corev1.PersistentVolumeClaim](r, "data").Spec.VolumeName, "medium")
		r.delete("Pod", "p")
		r.sleep(30)
		r.equal(get[*corev1.PersistentVolume](r, "medium").Status.Phase, corev1.VolumeReleased)
	})
	t.Run("of a StatefulSet", func(t *testing.T) {
		r := start(t, set("StatefulSet", "db", `replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
 volumeClaimTemplates: [{metadata: {name: d}, spec: `+claimSpec("unknown")+`}],`, podSpec("1", "")))
		r.shows("db-0 Running n1", "db-1 Running n2")
		scale[*appsv1.StatefulSet](r, "db", 1)
		r.sleep(30)
		r.delete("StatefulSet", "db")
		r.sleep(30)
		r.equal(r.names("PersistentVolumeClaim"), []string{"d-db-0"})
		r.equal(len(r.names("PersistentVolume")), 1)
	})
	t.Run("ephemeral", func(t *testing.T) {
		r := start(t, lazyClass, pod("p", "1", "volumes: [{name: d, ephemeral: {volumeClaimTemplate: {spec: "+claimSpec("disk")+"}}}],"))
		r.shows("p Running n1")
		r.delete("Pod", "p")
		r.sleep(30)
		r.equal(len(dump(r.Simulator, "PersistentVolumeClaim", "PersistentVolume")), 0)
	})
}
