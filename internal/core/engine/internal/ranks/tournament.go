package ranks

import "slices"

// Tournament is a tournament tree, which keeps the greatest of a set of keys.
// Unlike a heap it is built without branches, and a member can be removed by its slot.
type Tournament struct {
	// tree holds the slots in its second half; entry i of the first half is the
	// greater of entries 2i and 2i+1. An empty slot is 0.
	tree   []Key
	vacant []int32
	Size   int32
}

// Load empties the tournament and returns its slots, to be filled before Build.
func (t *Tournament) Load(slots int) []Key {
	t.tree = slices.Grow(t.tree[:0], 2*slots)[:2*slots]
	t.vacant, t.Size = t.vacant[:0], 0
	return t.tree[slots:]
}

// Build follows Load.
func (t *Tournament) Build() {
	tree, slots := t.tree, len(t.tree)/2
	size := int32(0)
	for _, s := range tree[slots:] {
		if s != 0 {
			size++
		}
	}
	t.Size = size
	for i := slots - 1; i > 0; i-- {
		tree[i] = max(tree[2*i], tree[2*i+1])
	}
}

// Best returns the greatest key.
func (t *Tournament) Best() Key { return t.tree[1] }

// Add returns a slot, for a tournament whose members have no fixed ones.
func (t *Tournament) Add(s Key) int32 {
	if len(t.vacant) == 0 {
		full := slices.Clone(t.tree[len(t.tree)/2:])
		slots := t.Load(max(16, 2*len(full)))
		clear(slots[copy(slots, full):])
		for slot := len(full); slot < len(slots); slot++ {
			t.vacant = append(t.vacant, int32(slot))
		}
		t.Build()
	}
	slot := t.vacant[len(t.vacant)-1]
	t.vacant = t.vacant[:len(t.vacant)-1]
	t.Set(slot, s)
	return slot
}

// Remove frees a slot that Add has returned.
func (t *Tournament) Remove(slot int32) {
	t.vacant = append(t.vacant, slot)
	t.Set(slot, 0)
}

// Set changes the key in a slot. 0 empties it.
func (t *Tournament) Set(slot int32, s Key) {
	tree := t.tree
	i := len(tree)/2 + int(slot)
	if tree[i] == s {
		return
	}
	if tree[i] == 0 {
		t.Size++
	} else if s == 0 {
		t.Size--
	}
	for tree[i] = s; i > 1; i >>= 1 {
		s = max(s, tree[i^1])
		tree[i>>1] = s
	}
}
