// Package nodeset has the engine's collections of nodes. They know a node only by its number.
package nodeset

import (
	"iter"
	"math/bits"
	"slices"
)

// ID is a node's position in the cluster.
type ID int32

// Set holds one bit for each node. Sets that are combined must be made for the same number of nodes.
type Set []uint64

// None returns the empty set, in a cluster of this size.
func None(size int) Set { return make(Set, Words(size)) }

// Words is the length of a Set in a cluster of this size.
func Words(size int) int { return (size + 63) / 64 }

// Resize fits the set to a cluster of another size, which must still hold its members.
func (s *Set) Resize(size int) {
	words := Words(size)
	*s = append((*s)[:min(len(*s), words)], make(Set, max(0, words-len(*s)))...)
}

// All returns the set of every node, in a cluster of this size.
func All(size int) Set {
	set := None(size)
	for i := range set {
		set[i] = ^uint64(0)
	}
	if spare := size % 64; spare != 0 {
		set[len(set)-1] = 1<<spare - 1
	}
	return set
}

func (s Set) Has(node ID) bool { return s[node>>6]&(1<<(node&63)) != 0 }

// Empty reports whether the set has no member.
func (s Set) Empty() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return word != 0 })
}

func (s Set) Add(node ID) { s[node>>6] |= 1 << (node & 63) }

func (s Set) Flip(node ID) { s[node>>6] ^= 1 << (node & 63) }

// Put adds a node, or takes it out.
func (s Set) Put(node ID, member bool) {
	if s.Has(node) != member {
		s.Flip(node)
	}
}

func (s Set) Intersect(other Set) {
	for i := range s {
		s[i] &= other[i]
	}
}

func (s Set) Unite(other Set) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s Set) Subtract(other Set) {
	for i := range s {
		s[i] &^= other[i]
	}
}

// Meets reports whether any node is in both sets.
func (s Set) Meets(other Set) bool {
	other = other[:len(s)]
	// A search asks this mostly of sets that do not meet, so it tests four words at a time.
	for ; len(s) >= 4 && len(other) >= 4; s, other = s[4:], other[4:] {
		if s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0 {
			return true
		}
	}
	for i, word := range s {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

// Shared counts the nodes that are in both sets, and returns one of them if there is any.
func (s Set) Shared(other Set) (count int, one ID) {
	other = other[:len(s)]
	for i, word := range s {
		if word &= other[i]; word != 0 {
			for j := i; j < len(s); j++ {
				count += bits.OnesCount64(s[j] & other[j])
			}
			return count, ID(i<<6 + bits.TrailingZeros64(word))
		}
	}
	return 0, 0
}

// Nodes yields the members in ascending order. The one that it has just yielded may be taken out meanwhile.
func (s Set) Nodes() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(ID(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
