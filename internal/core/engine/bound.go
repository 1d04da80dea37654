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
	limits           entryLimits
}

func (s *nodeScorer) cursor(size *sizeGroup, weights levelWeights) levelCursor {
	most, least := s.cpu*size.perCPU.most-s.memory*size.perByte.least, s.cpu*size.perCPU.least-s.memory*size.perByte.most
	imbalance, leeway := (most+least)/2, (most-least)/2+roundingError
	cpu := min(s.cpu, s.scoredCPU)*size.perCPU.least - roundingError
	memory := min(s.memory, s.scoredMemory)*size.perByte.least - roundingError
	// The replica can improve the balance by no more than its own imbalance.
	evened := (math.Abs(imbalance) + leeway) / 2
	c := levelCursor{
		size: size, level: size.highest + 1, perLevel: (weights.fit + weights.balance) / levelsPerPoint, extra: s.images.most,
		change: weights.balance*evened - weights.fit*(cpu+memory)/2,
		limits: entryLimits{
			cpu: toFixed(cpu), memory: toFixed(memory), imbalance: toFixed(imbalance), leeway: toFixed(leeway),
			fitWeight: s.profile.Weights[model.ScoreFit], balanceWeight: s.balanceWeight(), images: s.images.most,
			balanceAfter: s.profile.BalanceAfter,
		},
	}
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

// levelScan is the nodes of one level that are yet to be looked at.
type levelScan struct {
	entries []levelEntry
	limits  *entryLimits // nil for the unknownLevel
	// most limits the sum of a node's own scores, and mostBesidesFit that of all but the fit.
	most, mostBesidesFit int64
}

func (c *levelCursor) scan() levelScan {
	level := &c.size.levels[c.level]
	if c.level == unknownLevel {
		return levelScan{entries: level.entries, most: c.limit}
	}
	mostForFit, mostBesidesFit := c.limits.mostOf(&level.extremes)
	if !c.limits.balanceAfter {
		mostBesidesFit = min(mostBesidesFit, c.extra)
	}
	return levelScan{level.entries, &c.limits, min(c.limit, mostForFit+mostBesidesFit), mostBesidesFit}
}

// bestByLevels is bestOf for a set of nodes, of which it scores only those that might beat the best key so far.
// It first finds the best score, and then the node that wins the tie.
func (cs *compiledShape) bestByLevels(open nodeset.Set, best rankKey) rankKey {
	s, weights := &cs.cluster.scratch, cs.scorer.levelWeights()
	s.cursors, s.mayTie = s.cursors[:0], s.mayTie[:0]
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
				scan := c.scan()
				for len(scan.entries) > 0 && scan.most+mostRelative > best.score() {
					best = cs.advance(&scan, open, mostRelative, best)
				}
				if len(scan.entries) > 0 && scan.most+mostRelative == best.score() {
					s.mayTie = append(s.mayTie, scan)
				}
			}
			next = max(next, c.limit)
		}
		limit = next
	}
	return cs.bestOfTies(open, mostRelative, best)
}

// advance scores the next node of a scan that could win, if there is one.
func (cs *compiledShape) advance(scan *levelScan, open nodeset.Set, mostRelative int64, best rankKey) rankKey {
	key := int64(math.MaxInt32) << 31
	if scan.limits != nil {
		key = scan.skip(open, cs.cluster.ties.rankOf, cs.salt(), int64(best)-mostRelative<<32)
		if len(scan.entries) == 0 {
			return best
		}
	}
	node := scan.entries[0].node
	scan.entries = scan.entries[1:]
	if open.Has(node) && rankKey(key).plus(cs.cluster.scratch.relative[cs.filter.Positions[node].Class]) > best {
		return max(best, cs.bestOf([]NodeID{node}))
	}
	return best
}

// bestOfTies takes a key that has the best score. Where many nodes have that, one of the highest ranks soon does. So it tries
// those first, for about as long as it would take to finish the scans.
func (cs *compiledShape) bestOfTies(open nodeset.Set, mostRelative int64, best rankKey) rankKey {
	const nodesAtOnce, entriesPerNode = 8, 10
	s := &cs.cluster.scratch
	s.mayTie = slices.DeleteFunc(s.mayTie, func(scan levelScan) bool { return scan.most+mostRelative < best.score() })
	unscanned := 0
	for i := range s.mayTie {
		unscanned += len(s.mayTie[i].entries)
	}
	s.nodes = s.nodes[:0]
	for rank, node := range cs.cluster.ties.winningOrder(cs.salt()) {
		if rank <= uint32(best) {
			return max(best, cs.bestOf(s.nodes))
		}
		unscanned--
		if unscanned < nodesAtOnce*entriesPerNode {
			break
		}
		if int(node) < len(cs.cluster.nodes) && open.Has(node) {
			s.nodes = append(s.nodes, node)
			unscanned -= entriesPerNode
		}
		if len(s.nodes) == nodesAtOnce {
			best, s.nodes = max(best, cs.bestOf(s.nodes)), s.nodes[:0]
		}
	}
	for i := range s.mayTie {
		for scan := &s.mayTie[i]; len(scan.entries) > 0; {
			best = cs.advance(scan, open, mostRelative, best)
		}
	}
	return best
}

// entryLimits is what it takes to limit the scores of single nodes of one size.
type entryLimits struct {
	// The replica takes at least cpu and memory. It adds imbalance to a node's, give or take leeway.
	cpu, memory, imbalance, leeway   fixed
	fitWeight, balanceWeight, images int64
	balanceAfter                     bool
}

// mostOf limits the weighted scores of the nodes of one level.
func (l *entryLimits) mostOf(x *extremes) (forFit, besidesFit int64) {
	fit := ((x.mostCPU-l.cpu)>>fractionBits + (x.mostMemory-l.memory)>>fractionBits) >> 1
	evenest := min(max(-l.imbalance, x.leastImbalance), x.mostImbalance)
	return l.fitWeight * int64(fit), l.images + l.mostForBalance(evenest, x.leastBalance)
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

// skip drops entries until an open node's own scores could give it a rankKey above the given one, and returns the highest that they could.
// The keys are signed, since the figures of a node without room can be negative.
func (scan *levelScan) skip(open nodeset.Set, ranks []uint32, salt uint32, above int64) (key int64) {
	l, toBeat := scan.limits, int64(math.MinInt64)
	if lacking := above>>32 - 1 - scan.mostBesidesFit; lacking >= 0 {
		toBeat = lacking/l.fitWeight<<32 | int64(uint32(above))
	}
	for entries := scan.entries; ; entries = entries[1:] {
		var fitAndRank int64
		entries, fitAndRank = skipByFit(entries, ranks, salt, l.cpu, l.memory, toBeat)
		if len(entries) == 0 {
			scan.entries = nil
			return 0
		}
		e := &entries[0]
		key = (1+l.images+l.fitWeight*(fitAndRank>>32)+l.mostForBalance(e.imbalance, e.balance))<<32 + int64(uint32(fitAndRank))
		if key > above && open.Has(e.node) {
			scan.entries = entries
			return key
		}
	}
}

// skipByFit passes over most nodes for their fit and their rank alone. Comparing both at once spares a branch that is hard to predict.
// This is a search's hottest loop, which by itself keeps all that it needs in registers.
//
//go:noinline
func skipByFit(entries []levelEntry, ranks []uint32, salt uint32, cpu, memory fixed, toBeat int64) (rest []levelEntry, fitAndRank int64) {
	for i := range entries {
		e := &entries[i]
		fit := ((e.cpu-cpu)>>fractionBits + (e.memory-memory)>>fractionBits) >> 1
		if fitAndRank = int64(fit)<<32 | int64(ranks[e.node]^salt); fitAndRank > toBeat {
			return entries[i:], fitAndRank
		}
	}
	return nil, 0
}
