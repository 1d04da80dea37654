package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// column holds one resource for every node.
type column struct {
	table           *resourceTable
	resource        model.Resource
	allocatable     []int64
	free            []int64 // negative where bound replicas overfill a node
	scoringRequests []int64 // CPU and memory only: the sum of Shape.ScoringRequests
	// ofDevices is set once devices have been seen to stand in for the resource, on the nodes that have none of it.
	ofDevices bool
	// freeIndex is nil until a search needs it.
	freeIndex *nodeset.Thresholds
}

func (c *column) thresholds() *nodeset.Thresholds {
	if c.freeIndex == nil {
		var most int64
		for _, size := range c.allocatable {
			most = max(most, size)
		}
		c.freeIndex = nodeset.NewThresholds(c.free, most)
		c.table.indexed = append(c.table.indexed, c)
	}
	return c.freeIndex
}

// resourceTable is the nodes' resources and what is reserved of them.
type resourceTable struct {
	columns     map[model.Resource]*column
	cpu, memory *column
	// clock counts the changes, and changes has, by node, its value at the latest.
	clock    int64
	changes  []int64
	barriers []barrier // by node

	// The rest is derived from the columns, and lags behind them on the stale nodes until refresh.
	scoreCaches  []scoreCache // by node
	indexed      []*column    // those that have a freeIndex
	levelIndexes []*levelIndex
	stale        []NodeID
	isStale      []bool // by node
}

func newResourceTable(nodes []*model.Node) *resourceTable {
	t := &resourceTable{
		columns: map[model.Resource]*column{}, changes: make([]int64, len(nodes)), barriers: make([]barrier, len(nodes)),
		scoreCaches: make([]scoreCache, len(nodes)), isStale: make([]bool, len(nodes)),
	}
	t.cpu, t.memory = t.column(model.CPU), t.column(model.Memory)
	t.cpu.scoringRequests, t.memory.scoringRequests = make([]int64, len(nodes)), make([]int64, len(nodes))
	for id, node := range nodes {
		t.setBarrier(NodeID(id), node)
		t.resize(NodeID(id), nil, node.Allocatable)
	}
	return t
}

func (t *resourceTable) column(resource model.Resource) *column {
	c := t.columns[resource]
	if c == nil {
		size := len(t.scoreCaches)
		c = &column{table: t, resource: resource, allocatable: make([]int64, size), free: make([]int64, size)}
		t.columns[resource] = c
	}
	return c
}

func (t *resourceTable) resize(node NodeID, before, after model.Resources) {
	grow := func(amounts model.Resources, sign int64) {
		for _, amount := range amounts {
			c := t.column(amount.Resource)
			c.allocatable[node] += sign * amount.Value
			c.free[node] += sign * amount.Value
		}
	}
	grow(before, -1)
	grow(after, 1)
	t.touch(node)
	t.refreshScoreCache(node)
	for _, x := range t.levelIndexes {
		x.regroup(t, node)
	}
}

func (t *resourceTable) setBarrier(id NodeID, node *model.Node) {
	if b := barrierOf(node); b != t.barriers[id] {
		t.barriers[id] = b
		for _, x := range t.levelIndexes {
			x.regroup(t, id)
		}
	}
}

// touch records a change in a node's columns.
func (t *resourceTable) touch(node NodeID) {
	t.clock++
	t.changes[node] = t.clock
	if !t.isStale[node] {
		t.isStale[node] = true
		t.stale = append(t.stale, node)
	}
}

func (t *resourceTable) refresh() {
	for _, node := range t.stale {
		t.isStale[node] = false
		t.refreshScoreCache(node)
		for _, c := range t.indexed {
			c.freeIndex.Update(node)
		}
		for _, x := range t.levelIndexes {
			x.update(t, node)
		}
	}
	t.stale = t.stale[:0]
}

func (t *resourceTable) dropIndexes() {
	for _, c := range t.indexed {
		c.freeIndex = nil
	}
	t.indexed, t.levelIndexes = nil, nil
}

// request is an amount to be taken from a column.
type request struct {
	column *column
	amount int64
}

func (t *resourceTable) requests(amounts model.Resources) []request {
	requests := make([]request, 0, len(amounts))
	for _, amount := range amounts {
		if amount.Value > 0 {
			requests = append(requests, request{t.column(amount.Resource), amount.Value})
		}
	}
	return requests
}

// needs returns the requests that a node must have room for.
func needs(shape *model.Shape, requests []request) []request {
	if len(shape.Profile.Unchecked) == 0 {
		return requests
	}
	return slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !shape.Profile.Checks(r.column.resource) })
}

func (r request) exceeds(node NodeID) bool { return r.amount > r.column.free[node] }

func (cs *compiledShape) hasRoom(node NodeID) bool {
	for _, need := range cs.needs {
		if need.exceeds(node) {
			return false
		}
	}
	return true
}

func (cs *compiledShape) explainRoom(node NodeID, refusals []model.Refusal) []model.Refusal {
	for _, need := range cs.needs {
		if need.exceeds(node) {
			refusals = append(refusals, cs.shortfall(need, node))
		}
	}
	return refusals
}

func (cs *compiledShape) shortfall(need request, node NodeID) model.Refusal {
	return model.Refusal{
		Kind: model.RuleResource, Source: cs.shape.RequestsSource,
		Resource: need.column.resource, Need: need.amount, Have: need.column.free[node],
	}
}
