package nodescore

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *Scorer) levelWeights() levelWeights {
	weights := levelWeights{fit: float64(s.profile.Weights[model.ScoreFit])}
	if s.profile.BalanceAfter {
		weights.balance = float64(s.balanceWeight())
	}
	return weights
}

// LevelCursor goes down those levels of one size that have nodes. It takes the replica's effect to be the best that the size allows.
type LevelCursor struct {
	size  *sizeGroup
	level int
	// Limit is the most that a node of this level can score by itself. It is -1 below the last level.
	Limit int64
	// A limit is the level times perLevel, plus change, rounded down, plus extra.
	perLevel, change float64
	extra            int64
	limits           entryLimits
}

// AppendCursors appends one for each size of which a set has nodes. Each is at its highest level.
func (s *Scorer) AppendCursors(cursors []LevelCursor, open nodeset.Set) []LevelCursor {
	weights := s.levelWeights()
	for _, size := range s.resources.levelIndex(weights).sizes {
		if open.Meets(size.members) {
			cursors = append(cursors, s.cursor(size, weights))
		}
	}
	return cursors
}

func (s *Scorer) cursor(size *sizeGroup, weights levelWeights) LevelCursor {
	most, least := s.cpu*size.perCPU.most-s.memory*size.perByte.least, s.cpu*size.perCPU.least-s.memory*size.perByte.most
	imbalance, leeway := (most+least)/2, (most-least)/2+roundingError
	cpu := min(s.cpu, s.scoredCPU)*size.perCPU.least - roundingError
	memory := min(s.memory, s.scoredMemory)*size.perByte.least - roundingError
	// The replica can improve the balance by no more than its own imbalance.
	evened := (math.Abs(imbalance) + leeway) / 2
	c := LevelCursor{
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
	c.Descend()
	return c
}

// Descend goes to the next level that has nodes.
func (c *LevelCursor) Descend() {
	for c.level--; c.level >= c.size.lowest && len(c.size.levels[c.level].entries) == 0; {
		c.level--
	}
	switch {
	case c.level < c.size.lowest:
		c.Limit = -1
	case c.level == unknownLevel:
		c.Limit = math.MaxInt32
	default:
		c.Limit = int64(min(max(0, float64(min(c.level, emptyLevel-1))*c.perLevel+c.change), 100*levelsPerPoint*c.perLevel)) + c.extra
	}
}

// LevelScan is the nodes of one level that are yet to be looked at.
type LevelScan struct {
	entries []levelEntry
	limits  *entryLimits // nil for the unknownLevel
	// Most limits the sum of a node's own scores, and mostBesidesFit that of all but the fit.
	Most, mostBesidesFit int64
}

// Scan starts on the cursor's level.
func (c *LevelCursor) Scan() LevelScan {
	level := &c.size.levels[c.level]
	if c.level == unknownLevel {
		return LevelScan{entries: level.entries, Most: c.Limit}
	}
	mostForFit, mostBesidesFit := c.limits.mostOf(&level.extremes)
	if !c.limits.balanceAfter {
		mostBesidesFit = min(mostBesidesFit, c.extra)
	}
	return LevelScan{level.entries, &c.limits, min(c.Limit, mostForFit+mostBesidesFit), mostBesidesFit}
}

// Left counts the nodes that are yet to be looked at.
func (scan *LevelScan) Left() int { return len(scan.entries) }

// entryLimits is what it takes to limit the scores of single nodes of one size.
type entryLimits struct {
	// The replica takes at least cpu and memory. It adds imbalance to a node's, give or take leeway.
	cpu, memory, imbalance, leeway   fixed
	fitWeight, balanceWeight, images int64
	balanceAfter                     bool
}

// mostOf limits the weighted scores of the nodes of one level.
func (l *entryLimits) mostOf(x *extremes) (forFit, besidesFit int64) {
	evenest := min(max(-l.imbalance, x.leastImbalance), x.mostImbalance)
	return l.mostForFit(x.mostCPU, x.mostMemory), l.images + l.mostForBalance(evenest, x.leastBalance)
}

// mostForFit limits the weighted fit score of a node that has these percentages free without the replica.
func (l *entryLimits) mostForFit(cpu, memory fixed) int64 {
	return l.fitWeight * int64(((cpu-l.cpu)>>fractionBits+(memory-l.memory)>>fractionBits)>>1)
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

// Next takes the next open node whose own scores could give it a key above the given one, with the highest that they could.
// The given key is signed, since the figures of a node without room can be negative. Unless one is found, some may still be left.
func (scan *LevelScan) Next(open nodeset.Set, rankOf []uint32, salt uint32, above int64) (node nodeset.ID, most ranks.Key, found bool) {
	if scan.limits == nil {
		node, scan.entries = scan.entries[0].node, scan.entries[1:]
		return node, math.MaxInt32 << 31, open.Has(node)
	}
	for {
		rest, key := scan.skipLosers(rankOf, salt, above)
		if len(rest) == 0 {
			scan.entries = nil
			return 0, 0, false
		}
		node, scan.entries = rest[0].node, rest[1:]
		if open.Has(node) {
			return node, ranks.Key(key), true
		}
	}
}

// skipLosers passes over the nodes whose keys cannot be above the given one. This is a search's hottest loop.
// It compares a score and a rank at once, which spares a branch that is hard to predict.
//
//go:noinline
func (scan *LevelScan) skipLosers(rankOf []uint32, salt uint32, above int64) (rest []levelEntry, key int64) {
	l, entries := scan.limits, scan.entries
	// Every key has 1 more than its score.
	besides := (1 + l.images) << 32
	toBeat, toBeatByFit := above-besides, above-(1+scan.mostBesidesFit)<<32
	for i := range entries {
		e := &entries[i]
		key = l.mostForFit(e.cpu, e.memory)<<32 | int64(rankOf[e.node]^salt)
		if key <= toBeatByFit {
			continue
		}
		key += l.mostForBalance(e.imbalance, e.balance) << 32
		if key > toBeat {
			return entries[i:], key + besides
		}
	}
	return nil, 0
}
