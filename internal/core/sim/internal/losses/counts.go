// Package losses records the replicas that lose their nodes, and counts what dead nodes do to the orchestrator itself.
package losses

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Counts counts the dead nodes that bear on the orchestrator itself: a swarm's managers, and Kubernetes' zones.
// Its maps never change once it has them, so a copy is independent.
type Counts struct {
	Managers, ManagersLeft int
	zoneSizes, lostByZone  map[string]int
}

func NewCounts(scenario *model.Scenario) Counts {
	c := Counts{zoneSizes: map[string]int{}}
	for _, node := range scenario.Nodes {
		c.zoneSizes[node.Labels[scenario.Keys.Zone]]++
		c.CountManager(node, 1)
	}
	return c
}

// CountManager counts a node that joins, or with -1 one that leaves, if it is a manager.
func (c *Counts) CountManager(node *model.Node, change int) {
	if !node.Manager {
		return
	}
	c.Managers += change
	if node.State != model.NodeDown {
		c.ManagersLeft += change
	}
}

func (c Counts) AfterLosing(scenario *model.Scenario, nodes []*model.Node, lost []engine.NodeID) Counts {
	byZone := map[string]int{}
	maps.Copy(byZone, c.lostByZone)
	c.lostByZone = byZone
	for _, id := range lost {
		node := nodes[id]
		byZone[node.Labels[scenario.Keys.Zone]]++
		if node.Manager && node.State != model.NodeDown {
			c.ManagersLeft--
		}
	}
	return c
}

func (c Counts) QuorumLost(scenario *model.Scenario) bool {
	return scenario.Behaviour.Quorum && c.lostByZone != nil && c.Managers > 0 && 2*c.ManagersLeft <= c.Managers
}

// ZoneNotes covers the zones that have lost so much that Kubernetes' node controller suspects a network fault.
func (c Counts) ZoneNotes(scenario *model.Scenario) (notes []note.Note) {
	if scenario.Behaviour.Quorum {
		return nil
	}
	for _, zone := range slices.Sorted(maps.Keys(c.lostByZone)) {
		if lost, all := c.lostByZone[zone], c.zoneSizes[zone]; lost > 2 && lost < all && 100*lost >= 55*all {
			notes = append(notes, note.ZoneEvictions.New("with %d of the %d nodes of one zone lost, Kubernetes slows its evictions there, "+
				"and in a zone of up to 50 nodes stops them; the replicas are planned as if they had been evicted", lost, all))
		}
	}
	return notes
}
