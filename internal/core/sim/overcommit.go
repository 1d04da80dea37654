package sim

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Overcommit is a node that has promised more of a resource than it has.
type Overcommit struct {
	Node                   *model.Node
	Resource               model.Resource
	Requested, Allocatable int64
}

// Overcommits lists what advisory capacity has let the plan overfill.
func (r *Result) Overcommits() (all []Overcommit) {
	if policy := r.Scenario().Policy; policy == nil || !policy.Advisory {
		return nil
	}
	var resources model.Resources
	for _, o := range r.Outcomes {
		if template := o.Template(); template != nil {
			resources = resources.Union(template.Shape.Requests)
		}
	}
	for id, node := range r.Cluster.Nodes() {
		for _, amount := range resources.Union(node.Allocatable) {
			requested := r.Cluster.Requested(engine.NodeID(id), amount.Resource)
			size := node.Allocatable.Of(amount.Resource)
			if requested > size {
				all = append(all, Overcommit{node, amount.Resource, requested, size})
			}
		}
	}
	return all
}
