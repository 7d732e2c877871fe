package sim_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

var runs = flag.Int("runs", 40, "scripts to try for each property")

// A command is a number whose digits, in changing bases, choose what to do and to what.
type command uint32

func pick[T any](c *command, options ...T) T {
	n := command(len(options))
	chosen := options[*c%n]
	*c /= n
	return chosen
}

// run carries the command out. Many are refused, which is part of the test.
func (c command) run(s *sim.Simulator, advance func(time.Duration) error) error {
	verb, nodeName, app := pick(&c, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11, 11), pick(&c, "n1", "n2", "n3"), pick(&c, "a", "b", "c")
	spec := func(more string) string {
		return podSpec(pick(&c, "300m", "700m", "1200m"), more+pick(&c, "", "priorityClassName: high,", "priorityClassName: top,")+
			pick(&c, "", "terminationGracePeriodSeconds: 0,")+
			pick(&c, "", "", pinned(nodeName), apart(app), "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone,"+
				" whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: "+app+"}}}],")+
			pick(&c, "", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 45}],", "tolerations: [{key: k, operator: Exists}],"))
	}
	editNode := func(edit func(*corev1.Node)) error {
		n := s.Node(nodeName).DeepCopy()
		edit(n)
		return s.Apply(n)
	}
	var somePod string
	if pods := s.Pods(); len(pods) > 0 {
		somePod = pods[int(c)%len(pods)].Name
	}
	switch verb {
	case 0:
		return s.Apply(parse(pod(app, "900m", pick(&c, "", "priorityClassName: high,", "priorityClassName: top,")))...)
	case 1:
		return s.Apply(parse(set("Deployment", app, fmt.Sprintf("replicas: %d,", pick(&c, 0, 2, 3, 5)), spec("")))...)
	case 2:
		return s.Apply(parse(pick(&c, set("StatefulSet", "s"+app, "replicas: 2,", spec("")), set("DaemonSet", "d"+app, "", spec("")), job("completions: 3,")))...)
	case 3:
		taint := corev1.Taint{Key: pick(&c, "k", "k", "j"), Effect: pick(&c, corev1.TaintEffectNoExecute, corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule)}
		return editNode(func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, taint) })
	case 4:
		return editNode(func(n *corev1.Node) { n.Spec.Taints, n.Spec.Unschedulable = nil, pick(&c, false, false, true) })
	case 5:
		return s.FailNode(nodeName)
	case 6:
		return s.RecoverNode(nodeName)
	case 7:
		return pick(&c, s.Evict, func(ns, name string, o metav1.DeleteOptions) error { return s.Delete("Pod", ns, name, o) })("", somePod, metav1.DeleteOptions{})
	case 8:
		return s.Delete(pick(&c, "Deployment", "PodDisruptionBudget"), "", app, metav1.DeleteOptions{})
	case 9:
		return s.Apply(parse(pick(&c, budget(app, app, "maxUnavailable: 1"), quota("hard: {pods: 9}")))...)
	case 10:
		return s.SetMemoryUsage("", somePod, resource.MustParse("1500Mi"))
	}
	return advance(pick(&c, 700*time.Millisecond, 20*time.Second, 45*time.Second, 50*time.Second, 310*time.Second))
}

func newPlayground(t *testing.T) *sim.Simulator {
	return start(t, node("n3", "b"), class("high", 10, ""), class("top", 20, "")).Simulator
}

func forAllScripts(t *testing.T, property func([]command) error) {
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = *runs, 10, 50
	properties := gopter.NewProperties(parameters)
	properties.Property(t.Name(), prop.ForAll(func(numbers []uint32) string {
		script := make([]command, len(numbers))
		for i, n := range numbers {
			script[i] = command(n)
		}
		if err := property(script); err != nil {
			return err.Error()
		}
		return ""
	}, gen.SliceOf(gen.UInt32())))
	properties.TestingRun(t)
}

// play runs a script, and checks the cluster after each command.
func play(s *sim.Simulator, script []command, check func() error) error {
	for i, c := range script {
		if err := c.run(s, s.Advance); errors.Is(err, sim.ErrLimit) {
			return fmt.Errorf("command %d: %w", i, err)
		}
		if err := check(); err != nil {
			return fmt.Errorf("after command %d: %w", i, err)
		}
	}
	return nil
}

func TestNoNodeIsEverOverfilled(t *testing.T) {
	forAllScripts(t, func(script []command) error {
		s := newPlayground(t)
		var fault error
		pods := map[types.UID]*corev1.Pod{}
		s.Watch(func(c sim.Change) {
			p, ok := c.Object.(*corev1.Pod)
			if !ok {
				return
			}
			if pods[p.UID] = p; c.Type == "DELETED" || kube.Finished(p) {
				delete(pods, p.UID)
			}
			var cpu int64
			for _, other := range pods {
				if p.Spec.NodeName != "" && other.Spec.NodeName == p.Spec.NodeName {
					cpu += other.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
				}
			}
			if cpu > 2000 {
				fault = fmt.Errorf("%s holds %dm", p.Spec.NodeName, cpu)
			}
		})
		return play(s, script, func() error { return fault })
	})
}

// deadlines works out from the stream of changes, on its own, when each pod must be marked for deletion.
type deadlines struct {
	taints    map[string][]corev1.Taint
	pods      map[types.UID]*corev1.Pod
	due       map[types.UID]time.Time
	evictions int
	fault     error
}

func (d *deadlines) see(c sim.Change) {
	switch o := c.Object.(type) {
	case *corev1.Node:
		d.taints[o.Name] = o.Spec.Taints
	case *corev1.Event:
		if due, ok := d.due[o.InvolvedObject.UID]; o.Message == "Marking for deletion Pod default/"+o.InvolvedObject.Name {
			if d.evictions++; !ok || !due.Equal(c.Time) {
				d.fault = fmt.Errorf("%s was marked at %v, but was due at %v", o.InvolvedObject.Name, c.Time, due)
			}
		}
	case *corev1.Pod:
		if d.pods[o.UID] = o; c.Type == "DELETED" || o.DeletionTimestamp != nil {
			if due, ok := d.due[o.UID]; ok && c.Time.After(due) {
				d.fault = fmt.Errorf("%s was deleted at %v, but was due at %v", o.Name, c.Time, due)
			}
			delete(d.pods, o.UID)
			delete(d.due, o.UID)
		}
	}
	for _, p := range d.pods {
		d.update(p, c.Time)
	}
}

func (d *deadlines) update(p *corev1.Pod, now time.Time) {
	var limits []int64
	for _, taint := range d.taints[p.Spec.NodeName] {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		i := slices.IndexFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key })
		if i < 0 {
			d.due[p.UID] = now
			return
		}
		if seconds := p.Spec.Tolerations[i].TolerationSeconds; seconds != nil {
			limits = append(limits, *seconds)
		}
	}
	if _, running := d.due[p.UID]; len(limits) == 0 {
		delete(d.due, p.UID)
	} else if !running {
		d.due[p.UID] = now.Add(time.Duration(slices.Min(limits)) * time.Second)
	}
}

func TestPodsAreMarkedExactlyAtTheirNoExecuteDeadline(t *testing.T) {
	evictions := 0
	forAllScripts(t, func(script []command) error {
		s := newPlayground(t)
		d := &deadlines{taints: map[string][]corev1.Taint{}, pods: map[types.UID]*corev1.Pod{}, due: map[types.UID]time.Time{}}
		s.Watch(d.see)
		defer func() { evictions += d.evictions }()
		return play(s, script, func() error {
			for uid, p := range d.pods {
				if got, _ := s.EvictionDeadline("", p.Name); !got.Equal(d.due[uid]) || !got.IsZero() && !got.After(s.Now()) {
					return fmt.Errorf("at %v, %s has the deadline %v, want %v", s.Now(), p.Name, got, d.due[uid])
				}
			}
			return d.fault
		})
	})
	if evictions < *runs/2 {
		t.Errorf("only %d evictions took place: the scripts miss the point", evictions)
	}
}

func TestAdvancingInTwoStepsEqualsAdvancingInOne(t *testing.T) {
	forAllScripts(t, func(script []command) error {
		whole, halves := newPlayground(t), newPlayground(t)
		for i, c := range append(script, 16, 16) {
			// The refusals are compared through the objects.
			_ = c.run(whole, whole.Advance)
			_ = c.run(halves, func(d time.Duration) error {
				a := d * time.Duration(i%8) / 7
				return errors.Join(halves.Advance(a), halves.Advance(d-a))
			})
		}
		if !whole.Now().Equal(halves.Now()) || !reflect.DeepEqual(dump(whole), dump(halves)) {
			return errors.New("the clusters differ")
		}
		return nil
	})
}

// The controllers and the queue are woken by single changes. This looks at everything, to catch one that overslept.
func TestNothingIsLeftUndone(t *testing.T) {
	forAllScripts(t, func(script []command) error {
		s := newPlayground(t)
		return play(s, script, func() error {
			for _, p := range s.Pending() {
				d, err := s.Scheduler().Schedule(s.Cluster(), p)
				if err != nil {
					return err
				}
				if d.Outcome == "Scheduled" {
					return fmt.Errorf("%s waits, but fits %s", p.Name, d.Node)
				}
			}
			return errors.Join(checkReplicaSets(s), checkDaemonSets(s), checkQuotas(s))
		})
	})
}

func checkReplicaSets(s *sim.Simulator) error {
	for _, obj := range s.List("ReplicaSet", "") {
		rs := obj.(*appsv1.ReplicaSet)
		var active, ready int32
		for _, p := range s.Pods() {
			if metav1.IsControlledBy(p, rs) && kube.Active(p) {
				if active++; kube.Ready(p) {
					ready++
				}
			}
		}
		if active != rs.Status.Replicas || ready != rs.Status.ReadyReplicas || active != *rs.Spec.Replicas && len(rs.Status.Conditions) == 0 {
			return fmt.Errorf("%s wants %d, has %d of which %d are ready, and reports %+v", rs.Name, *rs.Spec.Replicas, active, ready, rs.Status)
		}
	}
	return nil
}

func checkDaemonSets(s *sim.Simulator) error {
	for _, obj := range s.List("DaemonSet", "") {
		ds, wanted := obj.(*appsv1.DaemonSet), map[string]bool{}
		for _, n := range s.List("Node", "") {
			if start, _ := workload.NewDaemon(ds).Wants(n.(*corev1.Node)); start {
				wanted[n.(*corev1.Node).Name] = true
			}
		}
		empty := maps.Clone(wanted)
		for _, p := range s.Pods() {
			if metav1.IsControlledBy(p, ds) {
				delete(empty, workload.DaemonNode(p))
			}
		}
		if int(ds.Status.DesiredNumberScheduled) != len(wanted) || int(ds.Status.CurrentNumberScheduled) != len(wanted)-len(empty) ||
			len(empty) > 0 && len(s.List("ResourceQuota", "")) == 0 {
			return fmt.Errorf("%s wants %v, lacks %v, and reports %+v", ds.Name, wanted, empty, ds.Status)
		}
	}
	return nil
}

func checkQuotas(s *sim.Simulator) error {
	var live, leaving int64
	for _, p := range s.Pods() {
		if kube.Active(p) {
			live++
		} else if !kube.Finished(p) {
			leaving++
		}
	}
	for _, obj := range s.List("ResourceQuota", "") {
		if used := obj.(*corev1.ResourceQuota).Status.Used.Pods().Value(); used < live || used > live+leaving {
			return fmt.Errorf("the quota counts %d pods, of %d and %d leaving", used, live, leaving)
		}
	}
	return nil
}
