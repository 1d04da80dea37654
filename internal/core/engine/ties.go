package engine

import (
	"iter"
	"math/bits"
	"math/rand/v2"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// rankKey orders nodes by score, in the upper 32 bits, and then by a tie-breaking rank, in the lower.
// The rank identifies the node. The key 0 stands for no node.
type rankKey uint64

func (s rankKey) plus(score int64) rankKey { return s + rankKey(score)<<32 }

// score is the sum of the node's scores, or -1 for no node.
func (s rankKey) score() int64 { return int64(s>>32) - 1 }

// tieBreaker holds a random order of the nodes, which decides between equal scores.
type tieBreaker struct {
	rankOf []uint32 // by node
	nodeOf []NodeID // by rank
	seed   uint32
}

func newTieBreaker(nodes int, random *rand.Rand) tieBreaker {
	t := tieBreaker{rankOf: make([]uint32, nodes), nodeOf: make([]NodeID, nodes), seed: random.Uint32()}
	for node, rank := range random.Perm(nodes) {
		t.rankOf[node], t.nodeOf[rank] = uint32(rank), NodeID(node)
	}
	return t
}

// salt reorders the ranks for one shape, so that ties in one workload say nothing about ties in the next.
// It depends on the shape alone, not on what is cached.
func (t *tieBreaker) salt(shape *model.Shape) uint32 {
	salt := t.seed
	for name, value := range shape.Labels {
		if !shape.HiddenRevision || !model.IsRevisionLabel(name) {
			salt += mix(mix(t.seed, name), value)
		}
	}
	return mix(salt, shape.Namespace)
}

func mix(hash uint32, text string) uint32 {
	const golden = 0x9e3779b1
	for i := range len(text) {
		hash = bits.RotateLeft32((hash^uint32(text[i]))*golden, 13)
	}
	return hash
}

func (t *tieBreaker) node(s rankKey, salt uint32) NodeID { return t.nodeOf[uint32(s)^salt] }

// winningOrder yields the salted ranks from the highest down, each with its node, which may have been removed.
func (t *tieBreaker) winningOrder(salt uint32) iter.Seq2[uint32, NodeID] {
	return func(yield func(uint32, NodeID) bool) {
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
