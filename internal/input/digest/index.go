package digest

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/lists"
)

// Index gives each digest a position, counted from 0. It is a map that grows in half the memory and a fraction of the time,
// since a digest needs no hashing. The zero value is empty.
type Index struct {
	// blocks hold the digests in order. All but the last are full, so growing copies none of those.
	blocks [][]Digest
	count  int
	// slots holds each position plus one, at the slot that its digest picks or at the next free one. At most half are in use.
	slots []int32
}

const blockLength = 1 << 10

// Len counts the digests.
func (x *Index) Len() int { return x.count }

func (x *Index) at(position int) *Digest {
	return &x.blocks[uint(position)/blockLength][uint(position)%blockLength]
}

func (x *Index) push(d Digest) {
	block := x.count / blockLength
	switch {
	case block < len(x.blocks):
	case block == 0:
		// Most indexes stay small.
		x.blocks = append(x.blocks, nil)
	default:
		x.blocks = append(x.blocks, make([]Digest, 0, blockLength))
	}
	x.blocks[block] = append(x.blocks[block][:x.count%blockLength], d)
	x.count++
}

// Find returns the position of a digest, or 0 if it has none.
func (x *Index) Find(d Digest) (position int, found bool) {
	if len(x.slots) == 0 {
		return 0, false
	}
	held := int(x.slots[x.slotOf(d)])
	return max(held-1, 0), held > 0
}

// Add returns the position of a digest. A new one gets the position after the last.
func (x *Index) Add(d Digest) (position int, added bool) {
	if 2*x.count == len(x.slots) {
		x.grow()
	}
	slot := &x.slots[x.slotOf(d)]
	if *slot == 0 {
		x.push(d)
		*slot, added = int32(x.count), true
	}
	return int(*slot) - 1, added
}

// Remove takes out the digest at a position, which the last one then takes.
func (x *Index) Remove(position int) {
	last, mask := x.count-1, len(x.slots)-1
	freed := x.slotOf(*x.at(position))
	x.slots[freed] = 0
	// A search stops at a free slot, so those that follow this one are placed again.
	for slot := (freed + 1) & mask; x.slots[slot] != 0; slot = (slot + 1) & mask {
		held := x.slots[slot]
		x.slots[slot] = 0
		x.slots[x.slotOf(*x.at(int(held) - 1))] = held
	}
	if position != last {
		x.slots[x.slotOf(*x.at(last))] = int32(position + 1)
		*x.at(position) = *x.at(last)
	}
	x.count--
}

// Delete takes out the digest at a position, and moves each later one down.
func (x *Index) Delete(position int) {
	x.count--
	for i := position; i < x.count; i++ {
		*x.at(i) = *x.at(i + 1)
	}
	clear(x.slots)
	x.fillSlots()
}

// Clone returns a copy that shares no memory.
func (x *Index) Clone() Index {
	clone := Index{blocks: make([][]Digest, len(x.blocks)), count: x.count, slots: slices.Clone(x.slots)}
	for i, block := range x.blocks {
		clone.blocks[i] = slices.Clone(block)
	}
	return clone
}

// slotOf returns the slot that holds a digest, or else the free one that would.
func (x *Index) slotOf(d Digest) int {
	mask := len(x.slots) - 1
	slot := int(d[0] & uint64(mask))
	for x.slots[slot] != 0 && *x.at(int(x.slots[slot]) - 1) != d {
		slot = (slot + 1) & mask
	}
	return slot
}

func (x *Index) grow() {
	const fewestSlots = 8
	x.slots = make([]int32, max(2*len(x.slots), fewestSlots))
	x.fillSlots()
}

func (x *Index) fillSlots() {
	for position := range x.count {
		x.slots[x.slotOf(*x.at(position))] = int32(position + 1)
	}
}

// Map holds values by digest. The zero value is empty.
type Map[V any] struct {
	index  Index
	values []V
}

// Len counts the values.
func (m *Map[V]) Len() int { return len(m.values) }

// Get returns the zero value for a digest that has none.
func (m *Map[V]) Get(d Digest) (value V) {
	if position, found := m.index.Find(d); found {
		value = m.values[position]
	}
	return value
}

// Put adds a value, or replaces one.
func (m *Map[V]) Put(d Digest, value V) {
	if position, added := m.index.Add(d); !added {
		m.values[position] = value
		return
	}
	m.values = lists.Push(m.values, value)
}
