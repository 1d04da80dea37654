package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// scoreCache holds a node's CPU and memory in the form that is fastest to score under the default profile.
// That is the engine's hottest loop. Multiplying by reciprocals replaces four divisions, and gives the same scores.
type scoreCache struct {
	// percentPerCPU and percentPerByte are 0 for a node that must be scored in full.
	percentPerCPU, percentPerByte float64
	// cpuLeft and memoryLeft are the node's size less the scoring requests of its replicas.
	cpuLeft, memoryLeft float64
	// imbalance is the percentage of CPU that is reserved less that of memory.
	imbalance float64
	balance   int64
}

// A percentage of a size below largestCachedSize is either whole or more than 4.5e-13
// from whole. Rounding errors stay under 5e-14, so adding nudge before truncating
// gives the integer quotient.
const (
	largestCachedSize = 1 << 41
	nudge             = 2e-13
)

func (t *resourceTable) refreshScoreCache(node NodeID) {
	cpu, memory := t.cpu.allocatable[node], t.memory.allocatable[node]
	g := &t.scoreCaches[node]
	if min(cpu, memory) == 0 || max(cpu, memory) >= largestCachedSize || min(t.cpu.free[node], t.memory.free[node]) < 0 {
		*g = scoreCache{}
		return
	}
	cpuShare := fraction(cpu-t.cpu.free[node], cpu)
	memoryShare := fraction(memory-t.memory.free[node], memory)
	*g = scoreCache{
		percentPerCPU: 100 / float64(cpu), percentPerByte: 100 / float64(memory),
		cpuLeft: float64(cpu - t.cpu.scoringRequests[node]), memoryLeft: float64(memory - t.memory.scoringRequests[node]),
		imbalance: 100 * (cpuShare - memoryShare), balance: pairBalance(cpuShare, memoryShare),
	}
}

// rate writes the rankKey of each node that is open, and 0 for the others.
func (cs *compiledShape) rate(nodes []NodeID, open nodeset.Set, keys []rankKey) {
	ranks, salt := cs.cluster.ties.rankOf, cs.salt()
	keys = keys[:len(nodes)]
	for i, node := range nodes {
		keys[i] = 0
		if open.Has(node) {
			keys[i] = rankKey(ranks[node] ^ salt).plus(1)
		}
	}
	cs.addOwnScores(nodes, keys)
}

// breakTies writes each node's rankKey, with no scores in it yet.
func (cs *compiledShape) breakTies(nodes []NodeID, keys []rankKey) {
	ranks, salt := cs.cluster.ties.rankOf, cs.salt()
	for i, node := range nodes {
		keys[i] = rankKey(ranks[node] ^ salt).plus(1)
	}
}

// addOwnScores adds the scores that depend on the node alone to each key that is not 0.
func (cs *compiledShape) addOwnScores(nodes []NodeID, keys []rankKey) {
	if cs.bindsClaims {
		for i, node := range nodes {
			if keys[i] != 0 {
				keys[i] = keys[i].plus(cs.volumeScore(node))
			}
		}
	}
	cs.scorer.addTotals(nodes, keys)
}

// addTotals adds the sum of what itemise writes to each key that is not 0.
func (s *nodeScorer) addTotals(nodes []NodeID, keys []rankKey) {
	caches := s.resources.scoreCaches
	fitWeight := s.profile.Weights[model.ScoreFit]
	balanceWeight := s.balanceWeight()
	for i, node := range nodes {
		if keys[i] == 0 {
			continue
		}
		g := &caches[node]
		balance := 100 - math.Abs(g.imbalance+s.cpu*g.percentPerCPU-s.memory*g.percentPerByte)/2
		after := int64(balance + 1e-9)
		// So close to a whole number, the scheduler's own rounding errors decide.
		if !s.isDefault || g.percentPerCPU == 0 || balanceWeight != 0 && after != int64(balance-1e-9) {
			var scores model.Scores
			s.itemise(node, &scores)
			keys[i] = keys[i].plus(scores.Total())
			continue
		}
		cpuFree := max(0, int64((g.cpuLeft-s.scoredCPU)*g.percentPerCPU+nudge))
		memoryFree := max(0, int64((g.memoryLeft-s.scoredMemory)*g.percentPerByte+nudge))
		total := fitWeight*((cpuFree+memoryFree)>>1) + balanceWeight*s.balanceScore(g.balance, after)
		if s.images.most > 0 {
			total += s.images.score(node)
		}
		keys[i] = keys[i].plus(total)
	}
}
