package removal

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// pick empties the candidates in turn, in one trial, and returns those for which that works. It proves nothing.
func (s *search) pick(candidates []engine.NodeID) (picked []engine.NodeID, err error) {
	whatIf := s.planned.BeginWhatIf(s.ctx)
	defer whatIf.Close()
	gone, counts := make([]bool, len(s.nodes)), newPresenceCounts(s.presences, s.nodes)
	for _, id := range candidates {
		if p := counts.lostWithout(s.nodes[id]); p != nil {
			s.kept[id] = guard.Obstacle{Cause: api.KeptRules, Reason: p.Reason()}
			continue
		}
		if troubles := s.minSizeAgainst(id, picked); troubles != nil {
			s.kept[id] = troubles[0].Obstacle
			continue
		}
		start := whatIf.Checkpoint()
		gone[id] = true
		obstacle, err := s.empty(whatIf, id, start, gone)
		if err != nil {
			return nil, err
		}
		if obstacle.Cause != "" {
			s.kept[id], gone[id] = obstacle, false
			whatIf.Rollback(start)
			continue
		}
		counts.add(s.nodes[id], -1)
		picked = append(picked, id)
	}
	return picked, nil
}

// empty cordons a node, and asks for evictions until none is left or none passes.
func (s *search) empty(whatIf *sim.WhatIf, node engine.NodeID, start sim.Checkpoint, gone []bool) (guard.Obstacle, error) {
	movable := func() []sim.Occupant {
		return slices.DeleteFunc(slices.Collect(whatIf.Occupants(node)), func(o sim.Occupant) bool {
			return o.Terminating || guard.IsDaemon(o.Workload, o.Template.Shape)
		})
	}
	events := []sim.Event{sim.Cordon{node}}
	for left := movable(); ; {
		for _, occupant := range left {
			events = append(events, sim.Evict{Replica: occupant.ID})
		}
		if err := whatIf.Play(sim.Conditions{}, events...); err != nil {
			return guard.Obstacle{}, err
		}
		effects := whatIf.Since(start)
		if troubles := s.troublesOf(effects, gone, 1); troubles != nil {
			return troubles[0].Obstacle, nil
		}
		before := len(left)
		left, events = movable(), nil
		switch {
		case len(left) == 0:
			return guard.Obstacle{}, nil
		case len(left) < before:
		case len(effects.Refused) > 0:
			return refusedBy(effects.Refused[len(effects.Refused)-1]), nil
		default:
			return comesBack(left[0].Workload.Object()), nil
		}
	}
}

// presenceCounts has, for each presence, how many nodes give it each value.
type presenceCounts struct {
	presences []guard.Presence
	nodes     []map[string]int
}

func newPresenceCounts(presences []guard.Presence, nodes []*model.Node) *presenceCounts {
	c := &presenceCounts{presences: presences}
	for range presences {
		c.nodes = append(c.nodes, map[string]int{})
	}
	for _, node := range nodes {
		c.add(node, 1)
	}
	return c
}

func (c *presenceCounts) add(node *model.Node, change int) {
	for at := range c.presences {
		if value, counts := c.presences[at].Value(node); counts {
			c.nodes[at][value] += change
			if c.nodes[at][value] == 0 {
				delete(c.nodes[at], value)
			}
		}
	}
}

// lostWithout returns a presence that needs the node, or nil.
func (c *presenceCounts) lostWithout(node *model.Node) *guard.Presence {
	for at := range c.presences {
		p := &c.presences[at]
		if value, counts := p.Value(node); counts && c.nodes[at][value] == 1 && len(c.nodes[at]) <= p.Values {
			return p
		}
	}
	return nil
}
