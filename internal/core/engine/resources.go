package engine

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// column holds one resource for every node.
type column struct {
	resource        model.Resource
	allocatable     []int64
	free            []int64 // negative where bound replicas overfill a node
	scoringRequests []int64 // CPU and memory only: the sum of Shape.Held
}

// resourceTable is the nodes' resources and what is reserved of them.
type resourceTable struct {
	columns     map[model.Resource]*column
	cpu, memory *column
	scoreCaches []scoreCache // by node
}

func newResourceTable(nodes []*model.Node) *resourceTable {
	l := &resourceTable{columns: map[model.Resource]*column{}, scoreCaches: make([]scoreCache, len(nodes))}
	l.cpu, l.memory = l.column(model.CPU), l.column(model.Memory)
	l.cpu.scoringRequests, l.memory.scoringRequests = make([]int64, len(nodes)), make([]int64, len(nodes))
	for id, node := range nodes {
		l.resize(NodeID(id), nil, node.Allocatable)
	}
	return l
}

func (l *resourceTable) column(resource model.Resource) *column {
	c := l.columns[resource]
	if c == nil {
		size := len(l.scoreCaches)
		c = &column{resource: resource, allocatable: make([]int64, size), free: make([]int64, size)}
		l.columns[resource] = c
	}
	return c
}

func (l *resourceTable) resize(node NodeID, before, after model.Resources) {
	grow := func(amounts model.Resources, sign int64) {
		for _, amount := range amounts {
			c := l.column(amount.Resource)
			c.allocatable[node] += sign * amount.Value
			c.free[node] += sign * amount.Value
		}
	}
	grow(before, -1)
	grow(after, 1)
	l.refreshScoreCache(node)
}

// request is an amount to be taken from a column.
type request struct {
	column *column
	amount int64
}

func (l *resourceTable) requests(amounts model.Resources) []request {
	requests := make([]request, 0, len(amounts))
	for _, amount := range amounts {
		if amount.Value > 0 {
			requests = append(requests, request{l.column(amount.Resource), amount.Value})
		}
	}
	return requests
}

// needs returns the requests that a node must have room for.
func (l *resourceTable) needs(shape *model.Shape) []request {
	return slices.DeleteFunc(l.requests(shape.Requests), func(r request) bool {
		name := r.column.resource
		return slices.ContainsFunc(shape.Profile.Unchecked, func(unchecked model.Resource) bool {
			return name == unchecked ||
				strings.HasSuffix(string(unchecked), "/") && strings.HasPrefix(string(name), string(unchecked))
		})
	})
}

func (r request) exceeds(node NodeID) bool { return r.amount > r.column.free[node] }

func (v *compiledShape) hasRoom(node NodeID) bool {
	for _, need := range v.needs {
		if need.exceeds(node) {
			return false
		}
	}
	return true
}

func (v *compiledShape) explainRoom(node NodeID, refusals []model.Refusal) []model.Refusal {
	for _, need := range v.needs {
		if need.exceeds(node) {
			refusals = append(refusals, model.Refusal{
				Kind: model.RuleResource, Source: v.shape.RequestsSource,
				Resource: need.column.resource, Need: need.amount, Have: need.column.free[node],
			})
		}
	}
	return refusals
}
