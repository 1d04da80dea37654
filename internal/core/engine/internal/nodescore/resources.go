// Package nodescore keeps what is reserved on each node, and gives the scores that depend on one node alone: fit, balance and images.
// It also sorts the nodes into levels, by which a search can tell that most of them cannot win.
package nodescore

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Column holds one resource for every node.
type Column struct {
	table           *Table
	Resource        model.Resource
	Allocatable     []int64
	Free            []int64 // negative where bound replicas overfill a node
	scoringRequests []int64 // CPU and memory only: the sum of Shape.ScoringRequests
	// OfDevices is set once devices have been seen to stand in for the resource, on the nodes that have none of it.
	OfDevices bool
	// freeIndex is nil until a search needs it.
	freeIndex *nodeset.Thresholds
}

// Thresholds returns the index of what is free, which is as of the last Refresh.
func (c *Column) Thresholds() *nodeset.Thresholds {
	if c.freeIndex == nil {
		var most int64
		for _, size := range c.Allocatable {
			most = max(most, size)
		}
		c.freeIndex = nodeset.NewThresholds(c.Free, most)
		c.table.indexed = append(c.table.indexed, c)
	}
	return c.freeIndex
}

// Table is the nodes' resources and what is reserved of them.
type Table struct {
	Columns     map[model.Resource]*Column
	cpu, memory *Column
	// clock counts the changes, and Changes has the clock at each node's latest one.
	clock    int64
	Changes  []int64
	barriers []barrier // by node

	// The rest is derived from the columns, and lags behind them on the stale nodes until Refresh.
	scoreCaches  []scoreCache // by node
	indexed      []*Column    // those that have a freeIndex
	levelIndexes []*levelIndex
	// spareSizes is memory for levelIndexes.
	spareSizes []*sizeGroup
	stale      []nodeset.ID
	isStale    []bool // by node
}

// NewTable returns a table with nothing reserved.
func NewTable(nodes []*model.Node) *Table {
	t := &Table{
		Columns: map[model.Resource]*Column{}, Changes: make([]int64, len(nodes)), barriers: make([]barrier, len(nodes)),
		scoreCaches: make([]scoreCache, len(nodes)), isStale: make([]bool, len(nodes)),
	}
	t.cpu, t.memory = t.Column(model.CPU), t.Column(model.Memory)
	t.cpu.scoringRequests, t.memory.scoringRequests = make([]int64, len(nodes)), make([]int64, len(nodes))
	for id, node := range nodes {
		t.SetBarrier(nodeset.ID(id), node)
		t.Resize(nodeset.ID(id), nil, node.Allocatable)
	}
	return t
}

// Column adds the resource if it is new.
func (t *Table) Column(resource model.Resource) *Column {
	c := t.Columns[resource]
	if c == nil {
		size := len(t.scoreCaches)
		c = &Column{table: t, Resource: resource, Allocatable: make([]int64, size), Free: make([]int64, size)}
		t.Columns[resource] = c
	}
	return c
}

// Resize follows a change in what a node has.
func (t *Table) Resize(node nodeset.ID, before, after model.Resources) {
	grow := func(amounts model.Resources, sign int64) {
		for _, amount := range amounts {
			c := t.Column(amount.Resource)
			c.Allocatable[node] += sign * amount.Value
			c.Free[node] += sign * amount.Value
		}
	}
	grow(before, -1)
	grow(after, 1)
	t.Touch(node)
	t.refreshScoreCache(node)
	for _, x := range t.levelIndexes {
		x.regroup(t, node)
	}
}

// SetBarrier follows a change in a node's taints or state.
func (t *Table) SetBarrier(id nodeset.ID, node *model.Node) {
	if b := barrierOf(node); b != t.barriers[id] {
		t.barriers[id] = b
		for _, x := range t.levelIndexes {
			x.regroup(t, id)
		}
	}
}

// Touch records a change in a node's columns, or in its replicas.
func (t *Table) Touch(node nodeset.ID) {
	t.clock++
	t.Changes[node] = t.clock
	if !t.isStale[node] {
		t.isStale[node] = true
		t.stale = append(t.stale, node)
	}
}

// Refresh brings the scores and the indexes up to date.
func (t *Table) Refresh() {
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

// DropIndexes lets go of them until they are next needed.
func (t *Table) DropIndexes() {
	for _, x := range t.levelIndexes {
		t.spareSizes = append(t.spareSizes, x.sizes...)
	}
	for _, c := range t.indexed {
		c.freeIndex = nil
	}
	t.indexed, t.levelIndexes = nil, nil
}

// Request is an amount to be taken from a column.
type Request struct {
	Column *Column
	Amount int64
}

// Usage is what one replica takes from the table.
type Usage struct {
	Requests                  []Request
	scoringCPU, scoringMemory int64
}

// UsageOf adds any columns that the shape needs. It takes memory to reuse, or nil.
func (t *Table) UsageOf(shape *model.Shape, spare []Request) Usage {
	requests := slices.Grow(spare[:0], len(shape.Requests))
	for _, amount := range shape.Requests {
		if amount.Value > 0 {
			requests = append(requests, Request{t.Column(amount.Resource), amount.Value})
		}
	}
	if shape.Devices != nil {
		for _, resource := range shape.Devices.Extended {
			t.Column(resource).OfDevices = true
		}
	}
	return Usage{requests, shape.ScoringRequests.Of(model.CPU), shape.ScoringRequests.Of(model.Memory)}
}

// Reserve takes a negative count of replicas for those that leave.
func (t *Table) Reserve(node nodeset.ID, u *Usage, replicas int64) {
	for _, r := range u.Requests {
		r.Column.Free[node] -= replicas * r.Amount
	}
	t.cpu.scoringRequests[node] += replicas * u.scoringCPU
	t.memory.scoringRequests[node] += replicas * u.scoringMemory
	t.Touch(node)
}

// Exceeds reports whether a node lacks room for it.
func (r Request) Exceeds(node nodeset.ID) bool { return r.Amount > r.Column.Free[node] }

// SetNodeCount adds nodes that have nothing, or drops the last.
func (t *Table) SetNodeCount(count int) {
	t.DropIndexes()
	t.Refresh()
	t.isStale, t.Changes = nodeindex.WithLength(t.isStale, count), nodeindex.WithLength(t.Changes, count)
	t.scoreCaches, t.barriers = nodeindex.WithLength(t.scoreCaches, count), nodeindex.WithLength(t.barriers, count)
	for _, c := range t.Columns {
		c.Allocatable, c.Free = nodeindex.WithLength(c.Allocatable, count), nodeindex.WithLength(c.Free, count)
	}
	t.cpu.scoringRequests = nodeindex.WithLength(t.cpu.scoringRequests, count)
	t.memory.scoringRequests = nodeindex.WithLength(t.memory.scoringRequests, count)
}

// DropUnusedColumns drops the resources that no node has and no placed replica requests.
func (t *Table) DropUnusedColumns() {
	nonZero := func(amount int64) bool { return amount != 0 }
	maps.DeleteFunc(t.Columns, func(_ model.Resource, c *Column) bool {
		return c != t.cpu && c != t.memory && !slices.ContainsFunc(c.Allocatable, nonZero) && !slices.ContainsFunc(c.Free, nonZero)
	})
}
