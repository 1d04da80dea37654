package engine

import (
	"iter"
	"math/bits"
)

// nodeSet holds one bit for each node.
type nodeSet []uint64

func noNodes(size int) nodeSet { return make(nodeSet, (size+63)/64) }

func allNodes(size int) nodeSet {
	set := noNodes(size)
	for i := range set {
		set[i] = ^uint64(0)
	}
	if spare := size % 64; spare != 0 {
		set[len(set)-1] = 1<<spare - 1
	}
	return set
}

func (s nodeSet) has(node NodeID) bool { return s[node>>6]&(1<<(node&63)) != 0 }

func (s nodeSet) add(node NodeID) { s[node>>6] |= 1 << (node & 63) }

func (s nodeSet) flip(node NodeID) { s[node>>6] ^= 1 << (node & 63) }

func (s nodeSet) intersect(other nodeSet) {
	for i := range s {
		s[i] &= other[i]
	}
}

func (s nodeSet) unite(other nodeSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s nodeSet) subtract(other nodeSet) {
	for i := range s {
		s[i] &^= other[i]
	}
}

func (s nodeSet) all() iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(NodeID(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
