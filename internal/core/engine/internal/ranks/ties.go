// Package ranks puts nodes in order: by score, and among equal scores by a seeded rank.
package ranks

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Key orders nodes by score, in the upper 32 bits, and then by a tie-breaking rank, in the lower.
// The rank identifies the node. The key 0 stands for no node.
type Key uint64

// Plus adds to the score.
func (s Key) Plus(score int64) Key { return s + Key(score)<<32 }

// Score is the sum of the node's scores, or -1 for no node.
func (s Key) Score() int64 { return int64(s>>32) - 1 }

// TieBreaker holds a random order of the nodes, which decides between equal scores.
type TieBreaker struct {
	RankOf []uint32     // by node
	nodeOf []nodeset.ID // by rank
	Seed   uint32
}

// Shuffle draws a new order, of so many nodes.
func (t *TieBreaker) Shuffle(nodes int, random *rand.Rand) {
	t.RankOf, t.nodeOf, t.Seed = slices.Grow(t.RankOf[:0], nodes)[:nodes], slices.Grow(t.nodeOf[:0], nodes)[:nodes], random.Uint32()
	for node := range t.RankOf {
		t.RankOf[node] = uint32(node)
	}
	random.Shuffle(nodes, func(i, j int) { t.RankOf[i], t.RankOf[j] = t.RankOf[j], t.RankOf[i] })
	for node, rank := range t.RankOf {
		t.nodeOf[rank] = nodeset.ID(node)
	}
}

// Salt reorders the ranks for one shape, so that ties in one workload say nothing about ties in the next.
// It depends on the shape alone, not on what is cached.
func (t *TieBreaker) Salt(shape *model.Shape) uint32 {
	salt := t.Seed
	for name, value := range shape.Labels {
		if !shape.HiddenRevision || !model.IsRevisionLabel(name) {
			salt += Mix(Mix(t.Seed, name), value)
		}
	}
	return Mix(salt, shape.Namespace)
}

// Mix adds a text to a hash.
func Mix(hash uint32, text string) uint32 {
	const golden = 0x9e3779b1
	for i := range len(text) {
		hash = bits.RotateLeft32((hash^uint32(text[i]))*golden, 13)
	}
	return hash
}

// Node returns the node of a key whose rank has this salt.
func (t *TieBreaker) Node(s Key, salt uint32) nodeset.ID { return t.nodeOf[uint32(s)^salt] }

// WinningOrder yields the salted ranks from the highest down, each with its node, which may have been removed.
func (t *TieBreaker) WinningOrder(salt uint32) iter.Seq2[uint32, nodeset.ID] {
	return func(yield func(uint32, nodeset.ID) bool) {
		last := uint32(len(t.nodeOf) - 1)
		// All salted ranks have the salt's high bits.
		lowBits := uint32(1)<<bits.Len32(last) - 1
		for low := int(lowBits); low >= 0; low-- {
			salted := salt&^lowBits | uint32(low)
			if rank := salted ^ salt; rank > last {
				// It stands for no node, and nor does any that is the same down to the first bit in which it differs from the last.
				low &^= 1<<(bits.Len32(rank^last)-1) - 1
			} else if !yield(salted, t.nodeOf[rank]) {
				return
			}
		}
	}
}

// AddNode gives a new node a rank, unless one is left from a node that was removed.
func (t *TieBreaker) AddNode(node nodeset.ID) {
	if int(node) == len(t.RankOf) {
		t.RankOf, t.nodeOf = append(t.RankOf, uint32(node)), append(t.nodeOf, node)
	}
}
