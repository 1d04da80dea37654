package nodescore

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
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

func (t *Table) refreshScoreCache(node nodeset.ID) {
	cpu, memory := t.cpu.Allocatable[node], t.memory.Allocatable[node]
	g := &t.scoreCaches[node]
	if min(cpu, memory) == 0 || max(cpu, memory) >= largestCachedSize || min(t.cpu.Free[node], t.memory.Free[node]) < 0 {
		*g = scoreCache{}
		return
	}
	cpuShare := fraction(cpu-t.cpu.Free[node], cpu)
	memoryShare := fraction(memory-t.memory.Free[node], memory)
	*g = scoreCache{
		percentPerCPU: 100 / float64(cpu), percentPerByte: 100 / float64(memory),
		cpuLeft: float64(cpu - t.cpu.scoringRequests[node]), memoryLeft: float64(memory - t.memory.scoringRequests[node]),
		imbalance: 100 * (cpuShare - memoryShare), balance: pairBalance(cpuShare, memoryShare),
	}
}

// AddTotals adds the sum of what Itemise writes to each key that is not 0.
func (s *Scorer) AddTotals(nodes []nodeset.ID, keys []ranks.Key) {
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
		if !s.IsDefault || g.percentPerCPU == 0 || balanceWeight != 0 && after != int64(balance-1e-9) {
			var scores model.Scores
			s.Itemise(node, &scores)
			keys[i] = keys[i].Plus(scores.Total())
			continue
		}
		cpuFree := max(0, int64((g.cpuLeft-s.scoredCPU)*g.percentPerCPU+nudge))
		memoryFree := max(0, int64((g.memoryLeft-s.scoredMemory)*g.percentPerByte+nudge))
		total := fitWeight*((cpuFree+memoryFree)>>1) + balanceWeight*s.balanceScore(g.balance, after)
		if s.images.most > 0 {
			total += s.images.score(node)
		}
		keys[i] = keys[i].Plus(total)
	}
}
