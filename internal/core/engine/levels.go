package engine

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// levelIndex sorts the nodes by the score that they have with no further replica, which is called their level. A replica changes
// the scores of nodes of one size by nearly the same amount. So a search goes down each size's levels, and stops where none can win.
type levelIndex struct {
	weights      levelWeights
	sizes        []*sizeGroup
	byMagnitudes map[[2]int]*sizeGroup
	places       []levelPlace // by node
}

// levelWeights are those of the fit and the balance in a level. Balance has none if the profile scores only the change in it.
type levelWeights struct{ fit, balance float64 }

const (
	levelsPerPoint = 4
	// unknownLevel is above all others, and has the nodes that must be scored in full.
	unknownLevel = 100*levelsPerPoint + 1
)

// sizeGroup is the nodes whose CPU and memory are about the same.
type sizeGroup struct {
	// These span the nodes' percentPerCPU and percentPerByte.
	perCPU, perByte span
	levels          [unknownLevel + 1][]NodeID
	// No level above highest or below lowest has a node.
	highest, lowest int
}

type span struct{ least, most float64 }

func (s span) with(value float64) span { return span{min(s.least, value), max(s.most, value)} }

type levelPlace struct {
	size        *sizeGroup
	level, slot int32
}

// levelIndex returns the index for some weights. A cluster's profiles have few between them.
func (t *resourceTable) levelIndex(weights levelWeights) *levelIndex {
	for _, x := range t.levelIndexes {
		if x.weights == weights {
			return x
		}
	}
	x := &levelIndex{weights: weights, byMagnitudes: map[[2]int]*sizeGroup{}, places: make([]levelPlace, len(t.scoreCaches))}
	for node := range x.places {
		x.add(t, NodeID(node))
	}
	t.levelIndexes = append(t.levelIndexes, x)
	return x
}

func (x *levelIndex) add(t *resourceTable, node NodeID) {
	cpu, memory := max(t.cpu.allocatable[node], 1), max(t.memory.allocatable[node], 1)
	perCPU, perByte := 100/float64(cpu), 100/float64(memory)
	key := [2]int{nodeset.Magnitude(cpu), nodeset.Magnitude(memory)}
	size := x.byMagnitudes[key]
	if size == nil {
		size = &sizeGroup{perCPU: span{perCPU, perCPU}, perByte: span{perByte, perByte}, lowest: unknownLevel}
		x.byMagnitudes[key] = size
		x.sizes = append(x.sizes, size)
	}
	size.perCPU, size.perByte = size.perCPU.with(perCPU), size.perByte.with(perByte)
	x.insert(node, size, x.levelOf(t, node))
}

// levelOf rounds up. It counts all that is unreserved as free, though scoring requests may be higher than real ones.
// A replica that has room then never takes more than is counted.
func (x *levelIndex) levelOf(t *resourceTable, node NodeID) int {
	g := &t.scoreCaches[node]
	if g.percentPerCPU == 0 {
		return unknownLevel
	}
	cpu := max(g.cpuLeft, float64(t.cpu.free[node])) * g.percentPerCPU
	memory := max(g.memoryLeft, float64(t.memory.free[node])) * g.percentPerByte
	score := x.weights.fit*(cpu+memory)/2 + x.weights.balance*(100-math.Abs(g.imbalance)/2)
	return min(int(math.Ceil(score*levelsPerPoint/(x.weights.fit+x.weights.balance))), unknownLevel-1)
}

func (x *levelIndex) insert(node NodeID, size *sizeGroup, level int) {
	x.places[node] = levelPlace{size, int32(level), int32(len(size.levels[level]))}
	size.levels[level] = append(size.levels[level], node)
	size.highest, size.lowest = max(size.highest, level), min(size.lowest, level)
}

func (x *levelIndex) remove(node NodeID) {
	at := x.places[node]
	nodes := at.size.levels[at.level]
	last := nodes[len(nodes)-1]
	nodes[at.slot], x.places[last].slot = last, at.slot
	at.size.levels[at.level] = nodes[:len(nodes)-1]
}

// update follows a change in what is reserved on a node.
func (x *levelIndex) update(t *resourceTable, node NodeID) {
	was, level := x.places[node], x.levelOf(t, node)
	if level == int(was.level) {
		return
	}
	x.remove(node)
	x.insert(node, was.size, level)
	for len(was.size.levels[was.size.highest]) == 0 {
		was.size.highest--
	}
}

// scoresAreBounded reports whether a node's level limits its own scores for this shape.
func (cs *compiledShape) scoresAreBounded() bool {
	return cs.scorer.isDefault && cs.shape.Profile.Weights[model.ScoreFit] > 0 && !cs.bindsClaims
}

// levelCursor goes down the levels of one size that have nodes.
type levelCursor struct {
	size  *sizeGroup
	level int
	// limit is the most that a node of this level can score by itself. It is -1 below the last level.
	limit int64
	// A limit is the level times perLevel, plus change, rounded down, plus extra.
	perLevel, change float64
	extra            int64
}

func (s *nodeScorer) levelWeights() levelWeights {
	weights := levelWeights{fit: float64(s.profile.Weights[model.ScoreFit])}
	if s.profile.BalanceAfter {
		weights.balance = float64(s.balanceWeight())
	}
	return weights
}

// cursor starts at the highest level, and takes the replica's effect on a node to be the best that the size allows.
func (s *nodeScorer) cursor(size *sizeGroup, weights levelWeights) levelCursor {
	const roundingError = 1e-6
	taken := (min(s.cpu, s.scoredCPU)*size.perCPU.least + min(s.memory, s.scoredMemory)*size.perByte.least) / 2
	// The replica can improve the balance by no more than its own imbalance.
	evened := max(s.cpu*size.perCPU.most-s.memory*size.perByte.least, s.memory*size.perByte.most-s.cpu*size.perCPU.least) / 2
	c := levelCursor{
		size: size, level: size.highest + 1, perLevel: (weights.fit + weights.balance) / levelsPerPoint,
		change: weights.balance*(evened+roundingError) - weights.fit*(taken-roundingError), extra: s.images.most,
	}
	if !s.profile.BalanceAfter {
		c.extra += s.balanceWeight() * s.balanceScore(0, int64(min(evened, 50)+roundingError)+1)
	}
	c.descend()
	return c
}

func (c *levelCursor) descend() {
	for c.level--; c.level >= c.size.lowest && len(c.size.levels[c.level]) == 0; {
		c.level--
	}
	switch {
	case c.level < c.size.lowest:
		c.limit = -1
	case c.level == unknownLevel:
		c.limit = math.MaxInt32
	default:
		c.limit = int64(min(max(0, float64(c.level)*c.perLevel+c.change), 100*levelsPerPoint*c.perLevel)) + c.extra
	}
}

// bestByLevels is bestOf for a set of nodes, of which it scores only those that might beat the best key so far.
func (cs *compiledShape) bestByLevels(open nodeset.Set, best rankKey) rankKey {
	s, weights := &cs.cluster.scratch, cs.scorer.levelWeights()
	s.cursors = s.cursors[:0]
	limit := int64(-1)
	for _, size := range cs.cluster.resources.levelIndex(weights).sizes {
		s.cursors = append(s.cursors, cs.scorer.cursor(size, weights))
		limit = max(limit, s.cursors[len(s.cursors)-1].limit)
	}
	ranks, salt, positions, mostRelative := cs.cluster.ties.rankOf, cs.salt(), cs.filter.Positions, slices.Max(s.relative)
	for limit >= 0 && rankKey(math.MaxUint32).plus(1+limit+mostRelative) > best {
		next := int64(-1)
		s.nodes = s.nodes[:0]
		for i := range s.cursors {
			c := &s.cursors[i]
			for ; c.limit == limit; c.descend() {
				for _, node := range c.size.levels[c.level] {
					if !open.Has(node) || rankKey(ranks[node]^salt).plus(1+limit+s.relative[positions[node].Class]) < best {
						continue
					}
					// Scoring a few at a time lets the best of them rule out others of the same level.
					if s.nodes = append(s.nodes, node); len(s.nodes) == 16 {
						best, s.nodes = max(best, cs.bestOf(s.nodes)), s.nodes[:0]
					}
				}
			}
			next = max(next, c.limit)
		}
		if len(s.nodes) > 0 {
			best = max(best, cs.bestOf(s.nodes))
		}
		limit = next
	}
	return best
}
