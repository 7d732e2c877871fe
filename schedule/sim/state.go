package sim

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/btree"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// state is all that a fork copies and that a failed call restores. Its containers are
// copied on write, and stored objects are never modified: a change stores a new one.
// Hash maps are only ever looked up; whatever is walked is a tree, whose order is fixed.
type state struct {
	own cow.Owner

	now      time.Time
	serial   uint64 // the last resourceVersion
	tickets  uint64 // handed out to order timers, events and waiting pods
	names    int    // generated names so far
	started  int    // pods started so far, for their addresses
	services int    // likewise
	pods     int

	cluster  *schedule.Cluster
	admitter admit.Admitter
	rules    *kube.Behaviour
	order    func(c *schedule.Cluster, a, b *corev1.Pod) int // the scheduler's own, or nil
	parks    bool                                            // unless the scheduler has an order or gangs of its own
	hasty    bool                                            // see package haste
	work     work                                            // empty between calls

	objects  cow.Map[kube.Key, *entry]
	listing  tree[kube.Key] // of all objects but events, by path
	indexes  cow.Map[indexKey, *tree[kube.Object]]
	budgets  selectors // to find a pod's budgets
	adopters selectors // to find who would adopt an orphan

	// molds has the pod that admission has made of a set's template. Hasty forks share it until what admission knows changes.
	molds    *sync.Map
	censuses cow.Map[kube.Key, census]           // of large sets of replicas
	guarded  cow.Map[kube.Key, workload.Guarded] // and of large budgets

	timers tree[timer]           // in the order that they fire
	due    cow.Map[task, string] // a task's key in timers
	timed  uint32                // a bit for each action that has ever had one

	unbound    tree[waiter]                // by path
	parked     tree[waiter]                // those of them that only an eased node can help, by spot
	restless   tree[waiter]                // the others that have been tried, by what could help
	schedulers cow.Map[string, bool]       // those that podfit has no profile for, but that have placed pods
	blocked    tree[refusal]               // controllers whose object the API server refused
	rejected   tree[refusal]               // and those whose pod a kubelet rejected
	unattached tree[refusal]               // pods whose volume another node holds, by path
	unadmitted []admit.Refusal             // what admission refused of the input
	revisions  cow.Map[kube.Key, revision] // by workload: which revision has its template
	hasTurn    cow.Map[kube.Key, bool]     // budgets: see awaitsTurn
	imported   cow.Map[kube.Key, bool]     // exported objects whose finalizers nobody is here to remove
	daemons    cow.Map[kube.Key, *daemon]
	tallies    tree[tally] // by DaemonSet, and by DaemonSet and node

	fleet     *pools.Fleet          // nil unless a pool grows
	coming    []newcomer            // replaced, never changed
	zonesDown cow.Map[string, bool] // in which no pool grows

	down    cow.Map[string, bool]    // nodes whose kubelet is away
	memory  cow.Map[kube.Key, int64] // by pod, in bytes
	overdue cow.Map[kube.Key, bool]  // pods that have outstayed their grace period

	eventLog tree[kube.Key]             // oldest first
	eventIDs cow.Map[eventID, kube.Key] // to find the event that a new one repeats
}

func (st *state) fork() state {
	c := *st
	c.own, st.own = cow.NewOwner(), cow.NewOwner()
	c.cluster = st.cluster.Fork()
	c.work.tasks, c.work.queued, c.work.arrived = slices.Clone(st.work.tasks), maps.Clone(st.work.queued), slices.Clone(st.work.arrived)
	c.work.budgets, c.work.last = slices.Clone(st.work.budgets), slices.Clone(st.work.last)
	c.work.eased = slices.Clone(st.work.eased)
	return c
}

func (st *state) ticket() uint64 {
	st.tickets++
	return st.tickets
}

// A tree is an ordered map that, like those of package cow, is forked by assignment.
// Keys with a common prefix serve as a set.
type tree[V any] struct {
	owner cow.Owner
	m     btree.Map[string, any] // one instantiation keeps the WASM small
}

func (t *tree[V]) edit(o cow.Owner) *btree.Map[string, any] {
	if t.owner != o {
		t.owner, t.m = o, *t.m.Copy()
	}
	return &t.m
}

func (t *tree[V]) get(key string) (V, bool) {
	held, _ := t.m.Get(key)
	v, ok := held.(V)
	return v, ok
}

// first returns the value with the least key.
func (t *tree[V]) first() (V, bool) {
	_, held, _ := t.m.Min()
	v, ok := held.(V)
	return v, ok
}

// pop deletes and returns the first value of a tree that has one.
func (t *tree[V]) pop(o cow.Owner) V {
	_, held, _ := t.edit(o).PopMin()
	return held.(V)
}

func (t *tree[V]) has(key string) bool {
	_, ok := t.m.Get(key)
	return ok
}

func (t *tree[V]) set(o cow.Owner, key string, v V) { t.edit(o).Set(key, v) }

func (t *tree[V]) drop(o cow.Owner, key string) {
	if t.has(key) { // a deletion copies shared nodes even when it finds nothing
		t.edit(o).Delete(key)
	}
}

// dropUnder deletes the entries whose key has the prefix, and returns their values.
func (t *tree[V]) dropUnder(o cow.Owner, prefix string) []V {
	var keys []string
	var values []V
	for key, v := range t.under(prefix) {
		keys, values = append(keys, key), append(values, v)
	}
	for _, key := range keys {
		t.edit(o).Delete(key)
	}
	return values
}

// under walks the entries whose key has the prefix. The tree must not change meanwhile.
func (t *tree[V]) under(prefix string) iter.Seq2[string, V] { return t.underFrom(prefix, prefix) }

func (t *tree[V]) underFrom(prefix, start string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		t.m.Ascend(start, func(key string, v any) bool { return strings.HasPrefix(key, prefix) && yield(key, v.(V)) })
	}
}

// from returns the first entry whose key is not less than start.
func (t *tree[V]) from(start string) (key string, v V, ok bool) {
	for key, v := range t.underFrom("", start) {
		return key, v, true
	}
	return "", v, false
}

func (t *tree[V]) hasUnder(prefix string) bool {
	for range t.under(prefix) {
		return true
	}
	return false
}

// path is an object's key in a tree. It sorts as the API server lists.
func path(k kube.Key) string { return k.Kind + "/" + k.Namespace + "/" + k.Name }

func pathOf(obj kube.Object) string { return path(kube.KeyOf(obj)) }

// within is the prefix of the paths of one kind in a namespace, or in all.
func within(kind *kube.Kind, namespace string) string {
	if namespace == "" || !kind.Namespaced {
		return kind.Name + "/"
	}
	return kind.Name + "/" + namespace + "/"
}
