package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// needs returns the requests that a node must have room for.
func needs(shape *model.Shape, requests []nodescore.Request) []nodescore.Request {
	if len(shape.Profile.Unchecked) == 0 {
		return requests
	}
	return slices.DeleteFunc(slices.Clone(requests), func(r nodescore.Request) bool { return !shape.Profile.Checks(r.Column.Resource) })
}

func (cs *compiledShape) hasRoom(node NodeID) bool {
	for _, need := range cs.needs {
		if need.Exceeds(node) {
			return false
		}
	}
	return true
}

func (cs *compiledShape) explainRoom(node NodeID, refusals []model.Refusal) []model.Refusal {
	for _, need := range cs.needs {
		if need.Exceeds(node) {
			refusals = append(refusals, cs.shortfall(need, node))
		}
	}
	return refusals
}

func (cs *compiledShape) shortfall(need nodescore.Request, node NodeID) model.Refusal {
	return model.Refusal{
		Kind: model.RuleResource, Source: cs.shape.RequestsSource,
		Resource: need.Column.Resource, Need: need.Amount, Have: need.Column.Free[node],
	}
}
