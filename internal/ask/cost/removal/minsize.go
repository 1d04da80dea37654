package removal

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// groupsWithMinSize returns, by node, its group if that has a minimum size.
func (s *search) groupsWithMinSize() []*model.ScaledPool {
	groups := make([]*model.ScaledPool, len(s.nodes))
	for i, group := range s.Groups {
		for _, member := range group.Members {
			if id, found := s.planned.Cluster.Lookup(member.Name); found && group.MinSize > 0 {
				groups[id] = &s.Groups[i]
			}
		}
	}
	return groups
}

// belowMinSize takes some nodes away in turn, and returns a trouble for each that its group cannot spare.
func (s *search) belowMinSize(ids []engine.NodeID) (troubles []trouble) {
	taken := map[*model.ScaledPool]int{}
	for _, id := range ids {
		group := s.groupOf[id]
		if group == nil {
			continue
		}
		taken[group]++
		if len(group.Members)-taken[group] < group.MinSize {
			const format = "The minimum size of %s is %d, so another node would take its place. Lower that first."
			troubles = append(troubles, trouble{Obstacle: because(api.KeptMinSize, format, group.PoolID, group.MinSize), node: id})
		}
	}
	return troubles
}

// minSizeAgainst returns the trouble of removing one more node beside some that can go, or nil.
func (s *search) minSizeAgainst(id engine.NodeID, beside []engine.NodeID) []trouble {
	if s.groupOf[id] == nil {
		return nil
	}
	return s.belowMinSize(append(slices.Clip(beside), id))
}
