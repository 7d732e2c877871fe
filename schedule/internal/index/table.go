package index

import (
	"encoding/binary"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// A Table interns values that many pods share, and counts those pods per node.
type Table[T any] struct {
	byKey cow.Map[string, *Entry[T]]
	ids   cow.IDs
	nodes cow.Rows[cow.Counts]
}

// An Entry is an interned value. It never changes.
type Entry[T any] struct {
	Value T
	key   string
	id    int32
}

// NewEntry returns an entry that is in no table. Making one needs no table, and so can be done in parallel.
func NewEntry[T any](key Key, value T) *Entry[T] { return &Entry[T]{Value: value, key: string(key)} }

// Add counts one more holder of a value on this node, and returns the table's own entry for it.
func (t *Table[T]) Add(o cow.Owner, like *Entry[T], node int32) (e *Entry[T], isNew bool) {
	if e = t.byKey.At(like.key); e == nil {
		e, isNew = &Entry[T]{like.Value, like.key, t.ids.Take()}, true
		t.byKey.Set(o, e.key, e)
	}
	t.nodes.Edit(o, e.id).Add(o, node, 1)
	return e, isNew
}

// Remove undoes one Add, and reports whether that was the last holder.
func (t *Table[T]) Remove(o cow.Owner, e *Entry[T], node int32) (wasLast bool) {
	counts := t.nodes.Edit(o, e.id)
	if counts.Add(o, node, -1); !counts.Empty() {
		return false
	}
	*counts = cow.Counts{}
	t.byKey.Delete(o, e.key)
	t.ids.Release(e.id)
	return true
}

// Nodes returns how many holders of e each node has.
func (t *Table[T]) Nodes(e *Entry[T]) cow.Counts { return t.nodes.At(e.id) }

// A Key is built up to identify a value. Every part carries its length, so different values never share one.
type Key []byte

// Int appends a number.
func (k Key) Int(n int) Key { return binary.AppendVarint(k, int64(n)) }

// Bool appends a flag.
func (k Key) Bool(b bool) Key { return append(k, byte(Bit(b))) }

// Text appends a string.
func (k Key) Text(s string) Key { return append(k.Int(len(s)), s...) }

// Term appends all that says what a term selects and how much it weighs.
func (k Key) Term(t *affinity.PodTerm) Key {
	return k.Text(t.TopologyKey).Int(int(t.Weight)).texts(t.Namespaces).selector(t.NamespaceSelector).selector(t.Selector)
}

func (k Key) texts(list []string) Key {
	k = k.Int(len(list))
	for _, s := range list {
		k = k.Text(s)
	}
	return k
}

func (k Key) selector(s affinity.Selector) Key {
	k = k.Bool(s.None).Int(len(s.Requirements))
	for _, r := range s.Requirements {
		k = k.Text(r.Key).Text(string(r.Operator)).texts(r.Values)
	}
	return k
}

// Groups is a map of sets. Write to it with Put, which keeps no empty one.
type Groups[K, V comparable] struct {
	cow.Map[K, cow.Map[V, struct{}]]
}

// Put makes v a member of key's group, or not.
func (g *Groups[K, V]) Put(o cow.Owner, key K, v V, member bool) {
	if member {
		g.Edit(o, key).Set(o, v, struct{}{})
	} else if _, ok := g.At(key).Get(v); ok {
		set := g.Edit(o, key)
		if set.Delete(o, v); set.Len() == 0 {
			g.Delete(o, key)
		}
	}
}

// Count changes how many of key a node has in m, which keeps no key without any.
func Count[K comparable](o cow.Owner, m *cow.Map[K, cow.Counts], key K, node, delta int32) {
	counts := m.Edit(o, key)
	if counts.Add(o, node, delta); counts.Empty() {
		m.Delete(o, key)
	}
}
