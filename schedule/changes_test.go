package schedule_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/schedtest"
)

// A mirror is a cluster, and the reference scheduler's, which goes through the same changes.
type mirror struct {
	*schedule.Cluster
	world *reference.Cluster
}

func (m mirror) add(all ...runtime.Object) {
	if err := m.Add(all...); err != nil {
		panic(err)
	}
	m.world.Add(all...)
}

func (m mirror) remove(all ...runtime.Object) {
	m.Remove(all...)
	m.world.Remove(all...)
}

func (m mirror) fork() mirror { return mirror{m.Fork(), m.world.Clone()} }

// change makes one change with objects from the pool, in which many have the same name.
func (m mirror) change(d dice, pool objects, pods []*corev1.Pod) {
	var some objects
	for range min(len(pool), 1+d.IntN(1+len(pool)/6)) {
		some = append(some, oneOf(d, pool...))
	}
	switch d.IntN(10) {
	case 0:
		m.world.Version = d.version()
		setVersion(m.Cluster, m.world.Version)
	case 1:
		if m.Add(append(some, pod("broken", asks("cpu: -1")))...) == nil {
			panic("a malformed pod was accepted")
		}
	case 2:
		if err := m.Commit(fixture.Must(standard.Schedule(m.Cluster, oneOf(d, pods...)))); err != nil {
			panic(err)
		}
		*m.world = *reference.NewCluster(m.world.Version, m.Objects()...) // what Commit leaves has tests of its own
	case 3, 4, 5:
		m.remove(some...)
	default:
		m.add(some...)
	}
}

func (m mirror) disagreement(v variant, pods ...*corev1.Pod) string {
	if held := m.Objects(); len(held) != m.world.Len() ||
		slices.ContainsFunc(held, func(o runtime.Object) bool { return !m.world.Holds(o) }) {
		return fmt.Sprintf("the cluster holds %d objects that are not the %d it was given", len(held), m.world.Len())
	}
	return disagreement(m.Cluster, m.world, v, pods)
}

// throughChanges is the property that a cluster and its forks each equal their own
// mirror, whatever happens to the others, and that no object is ever altered.
func throughChanges(scenarios []schedtest.Scenario, seed uint64) string {
	d, family := newDice(seed), []mirror{{cluster(), reference.NewCluster("")}}
	var pool, pristine objects
	var pods []*corev1.Pod
	for _, s := range scenarios {
		s = d.season(s)
		pods = append(pods, s.Pending...)
		// Only the storage of the first is used, since claims and volumes from two would contradict one another.
		for _, o := range s.Objects {
			if _, isClaim := o.(*corev1.PersistentVolumeClaim); !isClaim || len(pods) == len(s.Pending) {
				pool, pristine = append(pool, o), append(pristine, o.DeepCopyObject())
			}
		}
	}
	family[0].add(pool...)
	v := d.variant()
	for step := range 16 {
		m := oneOf(d, family...)
		if d.chance(20) {
			family = append(family, m.fork())
		}
		m.change(d, pool, pods)
		if found := oneOf(d, family...).disagreement(v, oneOf(d, pods...)); found != "" {
			return fmt.Sprintf("after change %d: %s", step, found)
		}
	}
	for i, m := range family {
		if found := m.disagreement(v, oneOf(d, pods...), oneOf(d, pods...)); found != "" {
			return fmt.Sprintf("fork %d at the end: %s", i, found)
		}
	}
	if !reflect.DeepEqual(pool, pristine) {
		return "an object was altered"
	}
	return ""
}

func TestIndexedEqualsReferenceAfterAnyChanges(t *testing.T) {
	for _, tc := range []struct {
		name  string
		runs  int
		space schedtest.Space
	}{
		{"small", 60, schedtest.Space{}},
		{"volumes", 30, schedtest.Space{Features: crowding | schedtest.Volumes, MaxNodes: 3}},
		{"rules", 30, schedtest.Space{Features: crowding | schedtest.PodAffinity | schedtest.Spread}},
		{"three pages", 2, schedtest.Space{MinNodes: 135, MaxPodsPerNode: 2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			forAll(t, tc.runs, schedtest.SliceOf(tc.space.Scenarios(), 2, 2), throughChanges)
		})
	}
}

// motley has pods whose labels all differ, so that counting those that a broad selector
// matches is slow enough for the cluster to keep a tally, and pods to place that have such selectors.
func motley(d dice, nodes int) (pool objects, pods []*corev1.Pod) {
	for _, env := range []string{"prod", "dev"} {
		pool = append(pool, object[corev1.Namespace]("other", labelled("env: "+env)))
	}
	for i := range nodes {
		n := node(fmt.Sprint("n", i))
		n.Labels["zone"] = oneOf(d, "z1", "z2", "z3")
		pool = append(pool, n)
	}
	for i := range 100 + 2*nodes {
		p := pod(fmt.Sprint(oneOf(d, "default", "default", "other"), "/p", i))
		p.Spec.NodeName = fmt.Sprint("n", d.IntN(nodes))
		p.Labels = map[string]string{"app": oneOf(d, "web", "web", "db"), "id": fmt.Sprint(i)}
		if d.chance(10) {
			fixture.Into(p, terminating)
		}
		pool = append(pool, p)
	}
	for i := range 20 { // with two selectors each, more than the tallies that are kept
		selector := fmt.Sprintf("labelSelector: {matchExpressions: [{key: id, operator: NotIn, values: [%q]}]}", fmt.Sprint(i))
		pods = append(pods, pod(fmt.Sprint("default/new", i), spec(fmt.Sprintf(`
			topologySpreadConstraints: [{topologyKey: zone, maxSkew: 4, whenUnsatisfiable: %s, %s}],
			affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm:
				{topologyKey: kubernetes.io/hostname, namespaces: [default], namespaceSelector: {matchLabels: {env: prod}}, %[2]s}}]}}`,
			oneOf(d, "DoNotSchedule", "ScheduleAnyway"), selector))))
	}
	return pool, pods
}

func TestKeptTalliesFollowChanges(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{6, 70} {
		d := newDice(uint64(nodes))
		pool, pods := motley(d, nodes)
		family := []mirror{{cluster(), reference.NewCluster("")}}
		family[0].add(pool...)
		if found := family[0].disagreement(variant{}, pods...); found != "" {
			t.Fatal(found)
		}
		if kept := family[0].Tallies(); kept == 0 || kept >= 2*len(pods) {
			t.Fatalf("%d tallies are kept of %d queries, want some but not all", kept, 2*len(pods))
		}
		for step := range 30 {
			m := oneOf(d, family...)
			if step%10 == 0 {
				family = append(family, m.fork())
			}
			if m.change(d, pool[2:], pods); step%7 == 6 {
				m.add(oneOf(d, pool[:2]...))
			}
			if found := oneOf(d, family...).disagreement(variant{}, pods[len(pods)-2:]...); found != "" {
				t.Fatalf("%d nodes, after change %d: %s", nodes, step, found)
			}
		}
	}
}

func TestATallyOutlivesThePodThatAskedForIt(t *testing.T) {
	pool, pods := motley(newDice(1), 6)
	m := mirror{cluster(), reference.NewCluster("")}
	m.add(pool...)
	asked := pods[0].DeepCopy()
	explain(m.Cluster, asked)
	asked.Spec.TopologySpreadConstraints[0].LabelSelector.MatchExpressions[0].Values[0] = "late"
	m.add(pod("default/late", on("n0"), labelled("id: late")))
	if found := m.disagreement(variant{}, pods[0]); found != "" {
		t.Error(found)
	}
}

func TestAForkNeverAffectsItsParentNorTheReverse(t *testing.T) {
	t.Parallel()
	forAll(t, 60, schedtest.SliceOf(schedtest.Space{}.Scenarios(), 2, 2), func(two []schedtest.Scenario, seed uint64) string {
		s, other := two[0], two[1]
		d, pool := newDice(seed), slices.Concat(s.Objects, other.Objects)
		parent := mirror{cluster(s.Objects...), reference.NewCluster("", s.Objects...)}
		still, changing := parent, parent.fork()
		if d.chance(50) {
			still, changing = changing, still
		}
		view := func() (all []answer) {
			for _, p := range s.Pending {
				all = append(all, answerOf(explain(still.Cluster, p)))
			}
			return all
		}
		before := view()
		for range 10 {
			changing.change(d, pool, s.Pending)
		}
		changing.add(other.Pending[0])
		fixture.Must(standard.ScheduleAll(changing.Cluster))
		return cmp.Or(difference("decisions", before, view()), still.disagreement(variant{}))
	})
}

// Under -race this also shows that the lazy caches are synchronised.
func TestManyReadersAndAWriterOnAFork(t *testing.T) {
	t.Parallel()
	pool, pods := motley(newDice(2), 70)
	s := schedtest.Space{Features: crowding | schedtest.PodAffinity | schedtest.Taints, MinPending: 6}.Scenarios().FromSeed(1)
	pool, pods = append(pool, s.Objects...), append(pods[:3], s.Pending...)
	shared, w := cluster(pool...), reference.NewCluster("", pool...)
	var want []answer
	for _, p := range pods {
		want = append(want, reference.Schedule(w, reference.Args{}, p))
	}
	var group sync.WaitGroup
	for reader := range uint64(4) {
		group.Go(func() {
			d := newDice(reader)
			for _, i := range d.Perm(len(pods)) {
				fork := mirror{shared.Fork(), w.Clone()}
				fork.change(d, pool, pods)
				if found := difference(pods[i].Name, want[i], answerOf(explain(shared, pods[i]))); found != "" {
					t.Error(found)
				}
			}
		})
	}
	group.Wait()
}

// weight measures what a value keeps alive, roughly in bytes.
func weight(v reflect.Value, seen map[uintptr]bool) (bytes uintptr) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			bytes = v.Type().Elem().Size() + weight(v.Elem(), seen)
		}
	case reflect.Interface:
		bytes = weight(v.Elem(), seen)
	case reflect.Slice:
		bytes = uintptr(v.Cap()) * v.Type().Elem().Size()
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			bytes += weight(v.Index(i), seen)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			bytes += key.Type().Size() + value.Type().Size() + weight(value, seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			bytes += weight(v.Field(i), seen)
		}
	}
	return bytes
}

// generation returns objects whose every name, label, taint, image, resource, port, term and claim is their own.
func generation(i int) objects {
	own := func(text string) string { return strings.ReplaceAll(text, "@", fmt.Sprint(i)) }
	return objects{
		node(own("n@"), own(`metadata: {labels: {key@: value@, zone: z@}}, spec: {unschedulable: true, taints: [{key: t@, effect: NoSchedule}]},
			status: {allocatable: {example.com/r@: 1}, images: [{names: [i@], sizeBytes: 1}], nodeInfo: {kubeletVersion: v1.34.@}}`)),
		pod(own("ns@/p"), own(`metadata: {labels: {app: a@, key@: v}}, spec: {nodeName: n@,
			containers: [{name: c, ports: [{hostPort: 1@}], resources: {requests: {example.com/s@: 1}}}]}`),
			own(mounts("c@")), own(awayFrom(term("a@", "key@")))),
		pod(own("ns@/nominee"), own(nominated("n@"))),
		object[corev1.Service](own("ns@/s"), own(spec("selector: {app: a@}"))),
		object[policyv1.PodDisruptionBudget](own("ns@/b"), own(spec("selector: {matchLabels: {app: a@}}"))),
		object[corev1.PersistentVolume](own("v@"), own(spec("storageClassName: class@"))),
		object[storagev1.CSINode](own("n@")),
		object[storagev1.VolumeAttachment](own("a@"), own(spec("nodeName: other@"))),
		object[storagev1.CSIStorageCapacity](own("ns@/c"), own("storageClassName: class@")),
	}
}

func TestChurnReleasesWhatWasInterned(t *testing.T) {
	t.Parallel()
	c := cluster(node("stays"), pod("stays", on("stays")))
	churn := func(from, to int) uintptr {
		var last objects
		for i := from; i < to; i++ {
			next := generation(i)
			if err := c.Add(next...); err != nil {
				t.Fatal(err)
			}
			if i%2 == 0 {
				slices.Reverse(last)
				c = c.Fork()
			}
			c.Remove(last...)
			last = next
			fixture.Must(standard.Schedule(c, next[1].(*corev1.Pod)))
		}
		c.Remove(last...)
		return weight(reflect.ValueOf(c), map[uintptr]bool{})
	}
	// One pointer kept for each generation would be 1,600 bytes.
	if early, late := churn(1, 10), churn(10, 210); late > early+1000 {
		t.Errorf("the cluster grew from %d to %d bytes while its contents stayed the same", early, late)
	}
}
