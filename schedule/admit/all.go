package admit

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/custom"
)

// A Result is an input made ready for [schedule.NewCluster].
type Result struct {
	// Objects are in the order of the input, with what was derived from an object right
	// after it. They share memory with the input and with one another: change none.
	Objects []runtime.Object
	// Origins has an element for each of Objects.
	Origins []Origin
	// Warnings say where the input left something to be assumed.
	Warnings []Problem
	// Refusals say what is well formed, but is not among Objects because the cluster would refuse it.
	Refusals []Refusal
	// Gaps say what bears on the answer, but could not be read or is not modelled.
	Gaps []Gap
	// Version is the one that was chosen, else the nodes' newest, else the default.
	Version schedule.Version
	// Platform is the one that was chosen, else the one that the nodes show, else "upstream".
	Platform string
	// Admitter admits further objects as the input's were. It knows the input's classes and LimitRanges, and
	// gives a workload's new pods what webhooks have given its exported ones.
	Admitter Admitter

	// before and updates are what [Result.Before] returns.
	before  func() (*Result, error)
	updates []runtime.Object
}

// An Origin says where an object of a [Result] comes from.
type Origin struct {
	// Index is a position in the input: the object's own or, if Derived, that of the object that called for it.
	Index int
	// Derived is set for an object that was not in the input, such as a workload's pod.
	Derived bool
	// Exported is set for an object that came from a cluster, and was taken as it is.
	Exported bool
}

// All prepares a whole input. Objects may refer to later ones, but their pods arrive, and take
// from quotas, in the order given. The zero Version follows the nodes, as a [schedule.Cluster] does.
//
// An object with a UID and a creation time was exported from a cluster, and is taken
// as it is. Any other was written by a person: it is admitted, keeping any status that
// it has, and a workload is expanded into the pods and claims that the input lacks. An
// object replaces an earlier namesake; an exported one, as kubectl apply would. A list stands for its items, and an unstructured
// object of a known kind is converted. Objects of your own kinds come last, as they are. Nil objects are left out, and so are Kubernetes'
// kinds that do not bear on scheduling, and the hooks of Helm and Argo CD that are no part of a release. Autoscalers, definitions of custom resources and
// admission policies count if they are *unstructured.Unstructured. It takes package load to give
// operators' resources their pods, and to run the other hooks in their turn.
//
// A PodDisruptionBudget without a status, or with an exported one that the input outdates, gets a computed one. For a status of all
// zeros to count as given, its Conditions must be empty rather than nil.
//
// Storage that the input says nothing about is assumed to fit every node:
// see [schedule.AssumedAnnotation].
//
// The error, if any, is [Problems], and the Result then holds only warnings.
func All(v schedule.Version, objects ...runtime.Object) (*Result, error) {
	return Admitter{Version: v}.All(objects...)
}

// All is the function [All], for the Admitter's version and platform. What else it knows plays no part.
func (a Admitter) All(objects ...runtime.Object) (*Result, error) {
	objects, positions, problems := unwrap(objects)
	platform, err := kube.PlatformNamed(cmp.Or(a.Platform, kube.PlatformOf(objects)))
	if err != nil {
		problems = append(problems, Problem{Index: -1, Object: "platform", Message: err.Error()})
	}
	if problems != nil {
		return &Result{Version: a.Version}, problems
	}
	if a.Version == (schedule.Version{}) {
		a.Version = versionOf(objects)
	}
	b := newBatch(Admitter{Version: a.Version, Platform: platform.Name}, objects)
	b.noteDeviceFeatures()
	b.applyWritten()
	b.endHooks()
	b.inferClasses()
	b.admitWritten()
	b.autoscale(objects)
	b.learnWebhooks()
	b.assumeDumpedStorage()
	b.assumeDumpedClaims()
	b.notePlatform()
	b.expand()
	b.provideClaims()
	b.settleDeviceClaims()
	b.assumeNamespaces()
	b.missNodes()
	b.findScales(objects)
	b.computeBudgets()
	b.findPolicies(objects)
	r, err := b.result()
	if err == nil {
		r.passOwnKinds(objects)
	}
	r.reindex(err, positions)
	if len(b.rollouts) > 0 {
		r.rollFrom(objects, b.rollouts)
	}
	return r, err
}

// versionOf asks a cluster of one node for each kubelet's version.
func versionOf(objects []runtime.Object) schedule.Version {
	cluster, _ := schedule.NewCluster() // only objects can be at fault
	for _, obj := range objects {
		if node, ok := obj.(*corev1.Node); ok && node != nil {
			sample := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: node.Status.NodeInfo}}
			sample.Name = "kubelet " + node.Status.NodeInfo.KubeletVersion
			if _, seen := cluster.Node(sample.Name); !seen {
				_ = cluster.Add(sample) // a named node is never refused
			}
		}
	}
	return cluster.Version()
}

// A batch is the state of one call to [All].
type batch struct {
	admitter Admitter
	entries  []*entry
	// byHash finds an entry by key. It stores only hashes, which keeps a large dump
	// cheap; a key whose hash is taken uses the next free one.
	byHash           map[uint64]*entry
	seed             maphash.Seed
	byKind           map[*kube.Kind][]*entry
	dumped           map[*kube.Kind]bool // the kinds of which some object was exported
	errors, warnings []Problem
	refusals         []Refusal
	gaps             []Gap
	rollouts         []rollout

	quotas map[string][]*corev1.ResourceQuota // by namespace; the batch owns these copies
	// dumpedQuotas are those of the dump as they were, by namespace.
	dumpedQuotas map[string][]*corev1.ResourceQuota
	retried      int // pods wanted by the exported workloads that try again
	// former is the admitter of the cluster before the change.
	former func() Admitter
	pinned *schedule.Cluster // the nodes that templates name, and their pods
}

// An entry is one object of the input, or one derived from it.
type entry struct {
	obj kube.Object
	Origin
	// previous is the exported namesake that a written object replaced.
	previous kube.Object
	// replaced is the last exported namesake before it, be it updated or deleted.
	replaced *entry
	// autoscaled is set for a workload whose replicas the input does not give.
	autoscaled bool
	// scaler is the autoscaler that bounds its replicas, or nil.
	scaler  *custom.Autoscaler
	refused bool
	// retired is set for an exported object that the change deletes.
	retired bool
	// ended is set for a hook that is dropped because it has had its turn.
	ended   bool
	dropped bool
}

func (e *entry) written() bool { return !e.Exported && !e.Derived }

func (e *entry) problem(path, message string) Problem {
	return Problem{Index: e.Index, Object: kube.Known(e.obj).String(), Field: path, Message: message}
}

func newBatch(a Admitter, objects []runtime.Object) *batch {
	b := &batch{
		admitter: a,
		entries:  make([]*entry, 0, len(objects)),
		byHash:   make(map[uint64]*entry, len(objects)),
		seed:     maphash.MakeSeed(),
		byKind:   map[*kube.Kind][]*entry{},
		dumped:   map[*kube.Kind]bool{},
	}
	b.former = sync.OnceValue(b.dumpedAdmitter)
	entries := make([]entry, len(objects))
	generated := map[kube.Key]int{}
	for i, obj := range objects {
		key := kube.KeyOf(obj)
		if key == (kube.Key{}) || neverRuns(obj.(kube.Object)) {
			continue
		}
		e := &entries[i]
		e.obj, e.Index = obj.(kube.Object), i
		if e.Exported = kube.Exported(e.obj); e.Exported {
			b.dumped[kube.KindOf(obj)] = true
		} else {
			e.obj = obj.DeepCopyObject().(kube.Object)
		}
		if prefix := e.obj.GetGenerateName(); key.Name == "" && prefix != "" && !e.Exported {
			key.Name = prefix
			e.obj.SetName(kube.GeneratedName(prefix, key.String(), generated[key]))
			generated[key]++
		}
		if old := b.add(e); old != nil {
			if e.replaced = old.replaced; old.Exported {
				e.replaced = old
			}
			if e.replaced != nil && !e.Exported {
				e.previous = e.replaced.obj
			}
		}
	}
	return b
}

// slot returns where key is or would go in byHash, and the entry that is there.
func (b *batch) slot(key kube.Key) (uint64, *entry) {
	for h := maphash.Comparable(b.seed, key); ; h++ {
		if e := b.byHash[h]; e == nil || kube.KeyOf(e.obj) == key {
			return h, e
		}
	}
}

// add appends an entry, and drops and returns its namesake. Objects without a name have none.
func (b *batch) add(e *entry) (old *entry) {
	kind := kube.KindOf(e.obj)
	b.entries, b.byKind[kind] = append(b.entries, e), append(b.byKind[kind], e)
	if e.obj.GetName() == "" {
		return nil
	}
	h, old := b.slot(kube.KeyOf(e.obj))
	if b.byHash[h] = e; old != nil {
		old.dropped = true
	}
	return old
}

// derive adds an object that the entry from calls for.
func (b *batch) derive(from *entry, obj kube.Object) *entry {
	e := &entry{obj: obj, Origin: Origin{Index: from.Index, Derived: true}}
	b.add(e)
	return e
}

// find returns the entry with this key, or nil.
func (b *batch) find(key kube.Key) *entry {
	if _, e := b.slot(key); e != nil && !e.dropped {
		return e
	}
	return nil
}

// each yields the objects of one kind that stand so far.
func each[T kube.Object](b *batch) iter.Seq2[*entry, T] {
	return func(yield func(*entry, T) bool) {
		var none T
		for _, e := range b.byKind[kube.KindOf(none)] {
			if !e.dropped && !e.refused && !yield(e, e.obj.(T)) {
				return
			}
		}
	}
}

// edit returns a copy of an entry's object that takes its place and whose own fields may be set.
func edit[T any, P interface {
	*T
	kube.Object
}](e *entry, obj P) P {
	clone := P(new(*obj))
	e.obj = clone
	return clone
}

func (b *batch) warn(e *entry, path, message string) {
	b.warnings = append(b.warnings, e.problem(path, message))
}

func (b *batch) result() (*Result, error) {
	byIndex := func(p, q Problem) int { return cmp.Compare(p.Index, q.Index) }
	slices.SortStableFunc(b.warnings, byIndex)
	slices.SortStableFunc(b.errors, byIndex)
	r := &Result{Warnings: b.warnings, Version: b.admitter.Version, Platform: b.admitter.Platform}
	if len(b.errors) > 0 {
		return r, Problems(slices.Compact(b.errors))
	}

	r.Refusals, r.Gaps, r.Admitter = b.refusals, b.gaps, b.admitter

	// The input's own entries come first, and are in order: merge the derived ones in.
	own := b.entries
	if first := slices.IndexFunc(own, func(e *entry) bool { return e.Derived }); first >= 0 {
		own = own[:first]
	}
	derived := b.entries[len(own):]
	slices.SortStableFunc(derived, func(e, f *entry) int { return cmp.Compare(e.Index, f.Index) })
	r.Objects, r.Origins = make([]runtime.Object, 0, len(b.entries)), make([]Origin, 0, len(b.entries))
	emit := func(e *entry) {
		if !e.dropped {
			r.Objects, r.Origins = append(r.Objects, e.obj), append(r.Origins, e.Origin)
		}
	}
	for _, e := range own {
		emit(e)
		for ; len(derived) > 0 && derived[0].Index == e.Index; derived = derived[1:] {
			emit(derived[0])
		}
	}
	return r, nil
}
