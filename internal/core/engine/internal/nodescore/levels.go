package nodescore

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// levelIndex sorts the nodes by the score that they have with no further replica, which is called their level. A replica changes
// the scores of nodes of one size by nearly the same amount. So a search goes down each size's levels, and stops where none can win.
type levelIndex struct {
	weights levelWeights
	sizes   []*sizeGroup
	byKey   map[sizeKey]*sizeGroup
	places  []levelPlace // by node
}

// levelWeights are those of the fit and the balance in a level. Balance has none if the profile scores only the change in it.
type levelWeights struct{ fit, balance float64 }

const (
	levelsPerPoint = 4
	// emptyLevel keeps the nodes on which nothing is reserved apart from the nearly empty ones, so that its extremes are exact.
	emptyLevel = 100*levelsPerPoint + 1
	// unknownLevel is above all others, and has the nodes that must be scored in full.
	unknownLevel = emptyLevel + 1
)

// barrier sorts nodes roughly by what keeps replicas off them. It bears only on speed: a search passes over a whole
// group that it may not use, such as the nodes of a lost zone, which are emptier than any that it may.
type barrier uint8

const (
	noBarrier barrier = iota
	closedNode
	// Tainted nodes have one of taintBarriers values from here on.
	firstTaintBarrier
	taintBarriers = 7
)

func barrierOf(node *model.Node) barrier {
	if node.Cordoned || node.State != model.NodeActive || node.Down() {
		return closedNode
	}
	for _, taint := range node.Taints {
		if taint.Effect != model.PreferNoSchedule {
			return firstTaintBarrier + barrier(ranks.Mix(ranks.Mix(0, taint.Key), taint.Value)%taintBarriers)
		}
	}
	return noBarrier
}

// sizeKey has the magnitudes of a node's CPU and memory.
type sizeKey struct {
	cpu, memory int
	barrier     barrier
}

// sizeGroup is the nodes that have one barrier, and whose CPU and memory are about the same.
type sizeGroup struct {
	members nodeset.Set
	// These span the nodes' percentPerCPU and percentPerByte.
	perCPU, perByte span
	levels          [unknownLevel + 1]levelNodes
	// No level above highest or below lowest has a node.
	highest, lowest int
}

// levelNodes is the nodes of one size that have about the same score.
type levelNodes struct {
	entries []levelEntry
	// extremes span every entry since the level was last empty. They are exact where its nodes are alike, as empty ones are.
	extremes
}

// extremes are those figures of some levelEntries that could give the highest score.
type extremes struct {
	mostCPU, mostMemory           fixed
	leastImbalance, mostImbalance fixed
	leastBalance                  int32
}

func (l *levelNodes) add(e levelEntry) {
	if len(l.entries) == 0 {
		l.extremes = extremes{e.cpu, e.memory, e.imbalance, e.imbalance, e.balance}
	}
	l.mostCPU, l.mostMemory = max(l.mostCPU, e.cpu), max(l.mostMemory, e.memory)
	l.leastImbalance, l.mostImbalance = min(l.leastImbalance, e.imbalance), max(l.mostImbalance, e.imbalance)
	l.leastBalance = min(l.leastBalance, e.balance)
	l.entries = append(l.entries, e)
}

// levelEntry has the percentages that limit a node's score, so that most nodes can be passed over without looking them up.
type levelEntry struct {
	node nodeset.ID
	// cpu and memory count all that is unreserved as free, though scoring requests may be higher than real ones.
	// A replica that has room then never takes more than is counted.
	cpu, memory fixed
	// These are as in its scoreCache.
	imbalance fixed
	balance   int32
}

// fixed is a percentage in fixed point.
type fixed int32

const (
	fractionBits = 16
	// roundingError is more than a few conversions to fixed can lose, in percent.
	roundingError = 1e-4
)

// toFixed cuts off what no replica that has room can take.
func toFixed(percent float64) fixed { return fixed(min(max(percent, -200), 200) * (1 << fractionBits)) }

type span struct{ least, most float64 }

func (s span) with(value float64) span { return span{min(s.least, value), max(s.most, value)} }

type levelPlace struct {
	size        *sizeGroup
	level, slot int32
}

// levelIndex returns the index for some weights. A cluster's profiles have few between them.
func (t *Table) levelIndex(weights levelWeights) *levelIndex {
	for _, x := range t.levelIndexes {
		if x.weights == weights {
			return x
		}
	}
	x := &levelIndex{weights: weights, byKey: map[sizeKey]*sizeGroup{}, places: make([]levelPlace, len(t.scoreCaches))}
	for node := range x.places {
		x.add(t, nodeset.ID(node))
	}
	t.levelIndexes = append(t.levelIndexes, x)
	return x
}

func (x *levelIndex) add(t *Table, node nodeset.ID) {
	cpu, memory := max(t.cpu.Allocatable[node], 1), max(t.memory.Allocatable[node], 1)
	perCPU, perByte := 100/float64(cpu), 100/float64(memory)
	key := sizeKey{nodeset.Magnitude(cpu), nodeset.Magnitude(memory), t.barriers[node]}
	size := x.byKey[key]
	if size == nil {
		size = t.emptySizeGroup()
		size.members, size.perCPU, size.perByte = nodeset.None(len(x.places)), span{perCPU, perCPU}, span{perByte, perByte}
		x.byKey[key] = size
		x.sizes = append(x.sizes, size)
	}
	size.perCPU, size.perByte = size.perCPU.with(perCPU), size.perByte.with(perByte)
	size.members.Add(node)
	x.insert(t, node, size)
}

// emptySizeGroup reuses one of a dropped index if it can. They are big, and a search for nodes to add drops the indexes at each try.
func (t *Table) emptySizeGroup() *sizeGroup {
	if len(t.spareSizes) == 0 {
		return &sizeGroup{lowest: unknownLevel}
	}
	size := t.spareSizes[len(t.spareSizes)-1]
	t.spareSizes = t.spareSizes[:len(t.spareSizes)-1]
	for level := size.lowest; level <= size.highest; level++ {
		size.levels[level].entries = size.levels[level].entries[:0]
	}
	size.highest, size.lowest = 0, unknownLevel
	return size
}

// regroup follows a change in a node's size or its barrier.
func (x *levelIndex) regroup(t *Table, node nodeset.ID) {
	x.remove(node)
	x.places[node].size.members.Flip(node)
	x.add(t, node)
}

func (x *levelIndex) insert(t *Table, node nodeset.ID, size *sizeGroup) {
	entry, level := levelEntry{node: node}, unknownLevel
	if g := &t.scoreCaches[node]; g.percentPerCPU != 0 {
		cpu := max(g.cpuLeft, float64(t.cpu.Free[node])) * g.percentPerCPU
		memory := max(g.memoryLeft, float64(t.memory.Free[node])) * g.percentPerByte
		score := x.weights.fit*(cpu+memory)/2 + x.weights.balance*(100-math.Abs(g.imbalance)/2)
		level = min(int(math.Ceil(score*levelsPerPoint/(x.weights.fit+x.weights.balance))), emptyLevel-1)
		if t.cpu.Free[node] == t.cpu.Allocatable[node] && t.memory.Free[node] == t.memory.Allocatable[node] {
			level = emptyLevel
		}
		entry = levelEntry{node, toFixed(cpu), toFixed(memory), toFixed(g.imbalance), int32(g.balance)}
	}
	x.places[node] = levelPlace{size, int32(level), int32(len(size.levels[level].entries))}
	size.levels[level].add(entry)
	size.highest, size.lowest = max(size.highest, level), min(size.lowest, level)
}

func (x *levelIndex) remove(node nodeset.ID) {
	at := x.places[node]
	nodes := at.size.levels[at.level].entries
	last := nodes[len(nodes)-1]
	nodes[at.slot], x.places[last.node].slot = last, at.slot
	at.size.levels[at.level].entries = nodes[:len(nodes)-1]
}

// update follows a change in what is reserved on a node.
func (x *levelIndex) update(t *Table, node nodeset.ID) {
	size := x.places[node].size
	x.remove(node)
	x.insert(t, node, size)
	for len(size.levels[size.highest].entries) == 0 {
		size.highest--
	}
}
