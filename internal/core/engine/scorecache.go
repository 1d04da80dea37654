package engine

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// scoreCache holds a node's CPU and memory in the form that scores it fastest under
// the default profile, which is done for every node of every shape. Multiplying
// by reciprocals stands in for four divisions, and gives the very same scores.
type scoreCache struct {
	// percentPerCPU and percentPerByte are 0 for a node that must be scored in full.
	percentPerCPU, percentPerByte float64
	// cpuLeft and memoryLeft are the node's size less what is held.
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

func (l *resourceTable) refreshScoreCache(node NodeID) {
	cpu, memory := l.cpu.allocatable[node], l.memory.allocatable[node]
	g := &l.scoreCaches[node]
	if min(cpu, memory) == 0 || max(cpu, memory) >= largestCachedSize || min(l.cpu.free[node], l.memory.free[node]) < 0 {
		*g = scoreCache{}
		return
	}
	cpuShare := fraction(cpu-l.cpu.free[node], cpu)
	memoryShare := fraction(memory-l.memory.free[node], memory)
	*g = scoreCache{
		percentPerCPU: 100 / float64(cpu), percentPerByte: 100 / float64(memory),
		cpuLeft: float64(cpu - l.cpu.scoringRequests[node]), memoryLeft: float64(memory - l.memory.scoringRequests[node]),
		imbalance: 100 * (cpuShare - memoryShare), balance: pairBalance(cpuShare, memoryShare),
	}
}

// rate gives each node that has room its standing, and the others 0.
func (v *compiledShape) rate(nodes []NodeID, standings []rankKey) {
	standings = standings[:len(nodes)]
	ties, salt := v.cluster.ties.rankOf, v.ranking.salt
	for i, node := range nodes {
		standings[i] = rankKey(ties[node] ^ salt).plus(1)
	}
	for _, need := range v.needs {
		free, amount := need.column.free, need.amount
		for i, node := range nodes {
			if amount > free[node] {
				standings[i] = 0
			}
		}
	}
	if len(v.claims) > 0 {
		for i, node := range nodes {
			if standings[i] != 0 && v.suitsClaims(node) {
				standings[i] = standings[i].plus(v.volumeScore(node))
			} else {
				standings[i] = 0
			}
		}
	}
	v.scorer.addTotals(nodes, standings)
}

// addTotals adds the sum of what itemise writes to each standing that is not 0.
func (s *nodeScorer) addTotals(nodes []NodeID, standings []rankKey) {
	gauges := s.resources.scoreCaches
	fitWeight := s.profile.Weights[model.ScoreFit]
	balanceWeight := s.profile.Weights[model.ScoreBalance]
	if len(s.balanced) == 0 {
		balanceWeight = 0
	}
	for i, node := range nodes {
		if standings[i] == 0 {
			continue
		}
		g := &gauges[node]
		balance := 100 - math.Abs(g.imbalance+s.cpu*g.percentPerCPU-s.memory*g.percentPerByte)/2
		after := int64(balance + 1e-9)
		// So close to a whole number, the scheduler's own rounding errors decide.
		if !s.isDefault || g.percentPerCPU == 0 || balanceWeight != 0 && after != int64(balance-1e-9) {
			var scores model.Scores
			s.itemise(node, &scores)
			standings[i] = standings[i].plus(scores.Total())
			continue
		}
		cpuFree := max(0, int64((g.cpuLeft-s.scoredCPU)*g.percentPerCPU+nudge))
		memoryFree := max(0, int64((g.memoryLeft-s.scoredMemory)*g.percentPerByte+nudge))
		total := fitWeight*((cpuFree+memoryFree)>>1) + balanceWeight*s.balanceScore(g.balance, after)
		if s.images != nil {
			total += int64(s.images[node])
		}
		standings[i] = standings[i].plus(total)
	}
}
