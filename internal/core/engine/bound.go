package engine

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// scoresAreBounded reports whether a node's level limits its own scores for this shape.
func (cs *compiledShape) scoresAreBounded() bool {
	return cs.scorer.isDefault && cs.shape.Profile.Weights[model.ScoreFit] > 0 && !cs.bindsClaims
}

func (s *nodeScorer) levelWeights() levelWeights {
	weights := levelWeights{fit: float64(s.profile.Weights[model.ScoreFit])}
	if s.profile.BalanceAfter {
		weights.balance = float64(s.balanceWeight())
	}
	return weights
}

// levelCursor goes down those levels of one size that have nodes. It takes the replica's effect to be the best that the size allows.
type levelCursor struct {
	size  *sizeGroup
	level int
	// limit is the most that a node of this level can score by itself. It is -1 below the last level.
	limit int64
	// A limit is the level times perLevel, plus change, rounded down, plus extra.
	perLevel, change float64
	extra            int64
	// The replica takes at least cpu and memory, in percent. It adds imbalance to a node's, give or take leeway.
	cpu, memory, imbalance, leeway float64
}

func (s *nodeScorer) cursor(size *sizeGroup, weights levelWeights) levelCursor {
	most, least := s.cpu*size.perCPU.most-s.memory*size.perByte.least, s.cpu*size.perCPU.least-s.memory*size.perByte.most
	c := levelCursor{
		size: size, level: size.highest + 1, perLevel: (weights.fit + weights.balance) / levelsPerPoint, extra: s.images.most,
		cpu:       min(s.cpu, s.scoredCPU)*size.perCPU.least - roundingError,
		memory:    min(s.memory, s.scoredMemory)*size.perByte.least - roundingError,
		imbalance: (most + least) / 2, leeway: (most-least)/2 + roundingError,
	}
	// The replica can improve the balance by no more than its own imbalance.
	evened := (math.Abs(c.imbalance) + c.leeway) / 2
	c.change = weights.balance*evened - weights.fit*(c.cpu+c.memory)/2
	if !s.profile.BalanceAfter {
		c.extra += s.balanceWeight() * s.balanceScore(0, int64(min(evened, 50))+1)
	}
	c.descend()
	return c
}

func (c *levelCursor) descend() {
	for c.level--; c.level >= c.size.lowest && len(c.size.levels[c.level].entries) == 0; {
		c.level--
	}
	switch {
	case c.level < c.size.lowest:
		c.limit = -1
	case c.level == unknownLevel:
		c.limit = math.MaxInt32
	default:
		c.limit = int64(min(max(0, float64(min(c.level, emptyLevel-1))*c.perLevel+c.change), 100*levelsPerPoint*c.perLevel)) + c.extra
	}
}

// bestByLevels is bestOf for a set of nodes, of which it scores only those that might beat the best key so far.
func (cs *compiledShape) bestByLevels(open nodeset.Set, best rankKey) rankKey {
	s, weights := &cs.cluster.scratch, cs.scorer.levelWeights()
	s.cursors = s.cursors[:0]
	limit := int64(-1)
	for _, size := range cs.cluster.resources.levelIndex(weights).sizes {
		if !open.Meets(size.members) {
			continue
		}
		s.cursors = append(s.cursors, cs.scorer.cursor(size, weights))
		limit = max(limit, s.cursors[len(s.cursors)-1].limit)
	}
	mostRelative := slices.Max(s.relative)
	for limit >= 0 && limit+mostRelative >= best.score() {
		next := int64(-1)
		for i := range s.cursors {
			c := &s.cursors[i]
			for ; c.limit == limit; c.descend() {
				var final bool
				if best, final = cs.bestOfLevel(c, open, mostRelative, best); final {
					return best
				}
			}
			next = max(next, c.limit)
		}
		limit = next
	}
	return best
}

// bestOfLevel works out a closer limit for each node of the cursor's level, and scores the node only if that could win.
// No level that is still to come may have a higher limit. With final, none of them need be looked at.
func (cs *compiledShape) bestOfLevel(c *levelCursor, open nodeset.Set, mostRelative int64, best rankKey) (_ rankKey, final bool) {
	scorer, relative, positions := &cs.scorer, cs.cluster.scratch.relative, cs.filter.Positions
	limits := entryLimits{
		cpu: toFixed(c.cpu), memory: toFixed(c.memory), imbalance: toFixed(c.imbalance), leeway: toFixed(c.leeway),
		fitWeight: scorer.profile.Weights[model.ScoreFit], balanceWeight: scorer.balanceWeight(), images: scorer.images.most,
		ranks: cs.cluster.ties.rankOf, salt: cs.salt(), balanceAfter: scorer.profile.BalanceAfter,
		open: open,
	}
	level, limit := &c.size.levels[c.level], c.limit
	if c.level != unknownLevel {
		limit = min(limit, limits.narrowTo(&level.extremes, c.extra))
	}
	if limit+mostRelative < best.score() {
		return best, false
	}
	for entries := level.entries; len(entries) > 0; entries = entries[1:] {
		// Once the rest can at best tie, it may be quicker to score the few nodes that would win a tie.
		if limit+mostRelative <= best.score() {
			final = c.limit+mostRelative <= best.score()
			if tied := cs.cluster.ties.ranksAbove(best, limits.salt); 12*tied < len(entries) || final && 6*tied < 256+len(entries) {
				return cs.bestOfTies(open, best), final
			}
		}
		key := int64(math.MaxInt32) << 31
		if c.level != unknownLevel {
			entries, key = limits.skipTo(entries, int64(best)-mostRelative<<32)
			if len(entries) == 0 {
				break
			}
		}
		if node := entries[0].node; open.Has(node) && rankKey(key).plus(relative[positions[node].Class]) > best {
			best = max(best, cs.bestOf([]NodeID{node}))
		}
	}
	return best, false
}

// bestOfTies scores those of a set of nodes that would win a tie with the best so far.
func (cs *compiledShape) bestOfTies(open nodeset.Set, best rankKey) rankKey {
	s, ties, salt := &cs.cluster.scratch, &cs.cluster.ties, cs.salt()
	s.nodes = s.nodes[:0]
	for above := range uint32(ties.ranksAbove(best, salt)) {
		// Not every rank has a node, and a node may have been removed.
		if rank := (uint32(best) + 1 + above) ^ salt; int(rank) < len(ties.nodeOf) {
			if node := ties.nodeOf[rank]; int(node) < len(cs.cluster.nodes) && open.Has(node) {
				s.nodes = append(s.nodes, node)
			}
		}
	}
	return max(best, cs.bestOf(s.nodes))
}

// entryLimits is what it takes to limit the scores of single nodes of one size. The first four are as in the levelCursor.
type entryLimits struct {
	cpu, memory, imbalance, leeway   fixed
	fitWeight, balanceWeight, images int64
	// mostBesidesFit limits the sum of the other own scores of any node of the level.
	mostBesidesFit int64
	open           nodeset.Set
	ranks          []uint32
	salt           uint32
	balanceAfter   bool
}

// narrowTo prepares for the entries of one level, and returns the most that any of them can score by itself.
// extra is the levelCursor's.
func (l *entryLimits) narrowTo(x *extremes, extra int64) int64 {
	evenest := min(max(-l.imbalance, x.leastImbalance), x.mostImbalance)
	l.mostBesidesFit = l.images + l.mostForBalance(evenest, x.leastBalance)
	if !l.balanceAfter {
		l.mostBesidesFit = min(l.mostBesidesFit, extra)
	}
	fit := ((x.mostCPU-l.cpu)>>fractionBits + (x.mostMemory-l.memory)>>fractionBits) >> 1
	return l.fitWeight*int64(fit) + l.mostBesidesFit
}

// mostForBalance limits the weighted balance score of a node that has this imbalance and this balance without the replica.
func (l *entryLimits) mostForBalance(imbalance fixed, before int32) int64 {
	imbalance += l.imbalance
	balance := int32(200<<fractionBits-max(imbalance, -imbalance)+l.leeway) >> (fractionBits + 1)
	if !l.balanceAfter {
		balance = 50 + (50+balance-before)>>1
	}
	return l.balanceWeight * int64(balance)
}

// skipTo drops entries until an open node's own scores could give it a rankKey above the given one, and returns the highest that they could.
// The keys are signed, since the figures of a node without room can be negative. This is a search's hottest loop.
func (l *entryLimits) skipTo(entries []levelEntry, above int64) (rest []levelEntry, key int64) {
	// Most nodes can be passed over for their fit and their rank alone. One comparison of both spares a branch that is hard to predict.
	toBeat := int64(math.MinInt64)
	if lacking := above>>32 - 1 - l.mostBesidesFit; lacking >= 0 {
		toBeat = lacking/l.fitWeight<<32 | int64(uint32(above))
	}
	cpu, memory, ranks, salt := l.cpu, l.memory, l.ranks, l.salt
	for i := range entries {
		e := &entries[i]
		fit := ((e.cpu-cpu)>>fractionBits + (e.memory-memory)>>fractionBits) >> 1
		if int64(fit)<<32|int64(ranks[e.node]^salt) <= toBeat || !l.open.Has(e.node) {
			continue
		}
		key = (1+l.images+l.fitWeight*int64(fit)+l.mostForBalance(e.imbalance, e.balance))<<32 + int64(l.ranks[e.node]^l.salt)
		if key > above {
			return entries[i:], key
		}
	}
	return nil, 0
}
