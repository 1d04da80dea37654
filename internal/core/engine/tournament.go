package engine

import "slices"

// tournament is a tournament tree, which keeps the greatest of a set of keys.
// Unlike a heap it is built
// without branches, and a member can be removed by its slot.
type tournament struct {
	// tree holds the slots in its second half; entry i of the first half is the
	// greater of entries 2i and 2i+1. An empty slot is 0.
	tree   []rankKey
	vacant []int32
	size   int32
}

// load empties the tournament and returns its slots, to be filled before build.
func (t *tournament) load(slots int) []rankKey {
	t.tree = slices.Grow(t.tree[:0], 2*slots)[:2*slots]
	t.vacant, t.size = t.vacant[:0], 0
	return t.tree[slots:]
}

func (t *tournament) build() {
	tree, slots := t.tree, len(t.tree)/2
	size := int32(0)
	for _, s := range tree[slots:] {
		if s != 0 {
			size++
		}
	}
	t.size = size
	for i := slots - 1; i > 0; i-- {
		tree[i] = max(tree[2*i], tree[2*i+1])
	}
}

func (t *tournament) best() rankKey { return t.tree[1] }

// add and remove serve a tournament whose members have no fixed slots.
func (t *tournament) add(s rankKey) int32 {
	if len(t.vacant) == 0 {
		full := slices.Clone(t.tree[len(t.tree)/2:])
		slots := t.load(max(16, 2*len(full)))
		clear(slots[copy(slots, full):])
		for slot := len(full); slot < len(slots); slot++ {
			t.vacant = append(t.vacant, int32(slot))
		}
		t.build()
	}
	slot := t.vacant[len(t.vacant)-1]
	t.vacant = t.vacant[:len(t.vacant)-1]
	t.set(slot, s)
	return slot
}

func (t *tournament) remove(slot int32) {
	t.vacant = append(t.vacant, slot)
	t.set(slot, 0)
}

func (t *tournament) set(slot int32, s rankKey) {
	tree := t.tree
	i := len(tree)/2 + int(slot)
	if tree[i] == s {
		return
	}
	if tree[i] == 0 {
		t.size++
	} else if s == 0 {
		t.size--
	}
	for tree[i] = s; i > 1; i >>= 1 {
		s = max(s, tree[i^1])
		tree[i>>1] = s
	}
}
