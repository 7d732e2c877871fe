package cow

import (
	"hash/maphash"
	"iter"
	"slices"
)

const (
	branchBits = 5
	branches   = 1 << branchBits
	leafSize   = 12
	hashBits   = 64
	// fewKeys can be compared with a key in less time than it takes to hash it.
	fewKeys = 4
)

var seed = maphash.MakeSeed()

// A Map is a hash trie. A write after a fork copies one path, not the map.
type Map[K comparable, V any] struct {
	root *trie[K, V]
	size int
}

// A trie is a branch if it has children, else a leaf.
type trie[K comparable, V any] struct {
	owner    Owner
	children *[branches]*trie[K, V]
	entries  []entry[K, V]
	// tags has the top byte of each entry's hash, so that a search reads only the entry that it wants.
	tags [leafSize]byte
}

type entry[K comparable, V any] struct {
	hash  uint64
	key   K
	value V
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.size }

// Get returns the value of key, and whether it has one.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if v := m.Peek(key); v != nil {
		return *v, true
	}
	return value, false
}

// At returns the value of key, or the zero value.
func (m Map[K, V]) At(key K) V {
	value, _ := m.Get(key)
	return value
}

// Peek returns the value of key for reading, or nil. It is valid until the next write.
func (m Map[K, V]) Peek(key K) *V {
	t := m.root
	if t == nil {
		return nil
	}
	if t.children == nil && len(t.entries) <= fewKeys {
		for i := range t.entries {
			if t.entries[i].key == key {
				return &t.entries[i].value
			}
		}
		return nil
	}
	hash := maphash.Comparable(seed, key)
	for path := hash; t.children != nil; path >>= branchBits {
		if t = t.children[path%branches]; t == nil {
			return nil
		}
	}
	if i := t.find(hash, key); i >= 0 {
		return &t.entries[i].value
	}
	return nil
}

// Set gives key a value.
func (m *Map[K, V]) Set(o Owner, key K, value V) { *m.Edit(o, key) = value }

// Edit returns the value of key for writing, adding a zero value if it has none.
// The pointer is valid until the next write to m.
func (m *Map[K, V]) Edit(o Owner, key K) *V {
	hash := maphash.Comparable(seed, key)
	for slot, shift := &m.root, 0; ; shift += branchBits {
		t := own(o, slot)
		if t.children == nil {
			if i := t.find(hash, key); i >= 0 {
				return &t.entries[i].value
			}
			if len(t.entries) < leafSize || shift >= hashBits {
				m.size++
				t.add(entry[K, V]{hash: hash, key: key})
				return &t.entries[len(t.entries)-1].value
			}
			t.split(o, shift)
		}
		slot = &t.children[hash>>shift%branches]
	}
}

// Delete removes key, if it is there.
func (m *Map[K, V]) Delete(o Owner, key K) {
	if m.Peek(key) != nil {
		m.size--
		remove(o, &m.root, maphash.Comparable(seed, key), 0, key)
	}
}

// All yields the entries in an order that differs from run to run: sort before
// anything that depends on it.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.root != nil {
			m.root.walk(yield)
		}
	}
}

// AppendKeys appends the keys to list, in the order of All, without the closures that All allocates.
func (m Map[K, V]) AppendKeys(list []K) []K { return m.root.appendKeys(list) }

func (t *trie[K, V]) appendKeys(list []K) []K {
	if t == nil {
		return list
	}
	for i := range t.entries {
		list = append(list, t.entries[i].key)
	}
	if t.children != nil {
		for _, child := range t.children {
			list = child.appendKeys(list)
		}
	}
	return list
}

func (t *trie[K, V]) walk(yield func(K, V) bool) bool {
	for i := range t.entries {
		if !yield(t.entries[i].key, t.entries[i].value) {
			return false
		}
	}
	if t.children != nil {
		for _, child := range t.children {
			if child != nil && !child.walk(yield) {
				return false
			}
		}
	}
	return true
}

func (t *trie[K, V]) find(hash uint64, key K) int {
	for i := range t.entries {
		if (i >= leafSize || t.tags[i] == tag(hash)) && t.entries[i].key == key {
			return i
		}
	}
	return -1
}

func tag(hash uint64) byte { return byte(hash >> (hashBits - 8)) }

func (t *trie[K, V]) add(e entry[K, V]) {
	if i := len(t.entries); i < leafSize {
		t.tags[i] = tag(e.hash)
	}
	t.entries = append(t.entries, e)
}

func (t *trie[K, V]) split(o Owner, shift int) {
	t.children = new([branches]*trie[K, V])
	for _, e := range t.entries {
		own(o, &t.children[e.hash>>shift%branches]).add(e)
	}
	t.entries = nil
}

// own makes *slot a trie that o may write to.
func own[K comparable, V any](o Owner, slot **trie[K, V]) *trie[K, V] {
	old := *slot
	if old != nil && old.owner == o {
		return old
	}
	t := &trie[K, V]{owner: o}
	switch {
	case old == nil:
	case old.children != nil:
		t.children = new(*old.children)
	default:
		t.entries, t.tags = append(make([]entry[K, V], 0, len(old.entries)+1), old.entries...), old.tags
	}
	*slot = t
	return t
}

// remove deletes a key that is present, and prunes what that leaves empty.
func remove[K comparable, V any](o Owner, slot **trie[K, V], hash uint64, shift int, key K) {
	t := own(o, slot)
	if t.children == nil {
		i := t.find(hash, key)
		if t.entries = slices.Delete(t.entries, i, i+1); len(t.entries) == 0 {
			*slot = nil
		}
		for ; i < min(len(t.entries), leafSize); i++ {
			t.tags[i] = tag(t.entries[i].hash)
		}
		return
	}
	child := &t.children[hash>>shift%branches]
	remove(o, child, hash, shift+branchBits, key)
	if *child == nil && *t.children == [branches]*trie[K, V]{} {
		*slot = nil
	}
}
