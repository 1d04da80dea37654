package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// IsDown reports whether a node is down in the inputs, or was lost in the plan.
func (r *Result) IsDown(id engine.NodeID) bool {
	_, lost := slices.BinarySearch(r.planner.lost, id)
	return lost || r.planner.scenario.Nodes[id].Down()
}

// UnreachableVolume returns the rule of a volume that no live node can reach, or nil.
func (r *Result) UnreachableVolume(shape *model.Shape) *model.NodeRule {
	for i := range shape.NodeRules {
		if rule := &shape.NodeRules[i]; rule.Kind.Traits().FollowsVolume && !r.admitsLiveNode(rule) {
			return rule
		}
	}
	return nil
}

func (r *Result) admitsLiveNode(rule *model.NodeRule) bool {
	key := mapkey.Key(nil).NodeRules([]model.NodeRule{*rule})
	admits, known := r.admitsLive[string(key)]
	if known {
		return admits
	}
	for id, node := range r.planner.scenario.Nodes {
		if rule.Admits(node) && !r.IsDown(engine.NodeID(id)) {
			admits = true
			break
		}
	}
	r.admitsLive[string(key)] = admits
	return admits
}

// StrandedVolume returns the rule of a volume that keeps a replacement waiting even once the dead Nodes are deleted, or nil.
func (o *Outcome) StrandedVolume() *model.NodeRule {
	d := o.Whole().NodeDeletion
	if d == nil || d.Outcome.Pending == 0 {
		return nil
	}
	return d.Plan.UnreachableVolume(d.Outcome.Template().Shape)
}
