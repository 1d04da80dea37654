package controlplane

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// lossCounts counts the dead nodes that bear on the orchestrator itself: a swarm's managers, and Kubernetes' zones.
// Its maps never change once it has them, so a copy is independent.
type lossCounts struct {
	managers, managersLeft int
	zoneSizes, lostByZone  map[string]int
}

func newLossCounts(scenario *model.Scenario) lossCounts {
	c := lossCounts{zoneSizes: map[string]int{}}
	for _, node := range scenario.Nodes {
		c.zoneSizes[node.Labels[scenario.Keys.Zone]]++
		c.countManager(node, 1)
	}
	return c
}

// countManager counts a node that joins, or with -1 one that leaves, if it is a manager.
func (c *lossCounts) countManager(node *model.Node, change int) {
	if !node.Manager {
		return
	}
	c.managers += change
	if node.State != model.NodeDown {
		c.managersLeft += change
	}
}

func (c lossCounts) afterLosing(scenario *model.Scenario, nodes []*model.Node, lost []engine.NodeID) lossCounts {
	byZone := map[string]int{}
	maps.Copy(byZone, c.lostByZone)
	c.lostByZone = byZone
	for _, id := range lost {
		node := nodes[id]
		byZone[node.Labels[scenario.Keys.Zone]]++
		if node.Manager && node.State != model.NodeDown {
			c.managersLeft--
		}
	}
	return c
}

func (c lossCounts) quorumLost(scenario *model.Scenario) bool {
	return scenario.Behaviour.Quorum && c.lostByZone != nil && c.managers > 0 && 2*c.managersLeft <= c.managers
}

// zoneNotes covers the zones that have lost so much that Kubernetes' node controller suspects a network fault.
func (c lossCounts) zoneNotes(scenario *model.Scenario) (notes []note.Note) {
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

// NoteLoss notes what losing some nodes does to the orchestrator, and says whether that costs it its quorum.
func (b *Baseline) NoteLoss(lost []engine.NodeID) (quorumLost bool) {
	after := b.losses.afterLosing(b.scenario, b.scenario.Nodes, lost)
	b.Notes.Add(after.zoneNotes(b.scenario)...)
	if !after.quorumLost(b.scenario) {
		return false
	}
	b.Notes.Add(note.QuorumLost.New("only %d of %d managers are left, so the swarm loses its quorum; "+
		"it replaces no task until that is restored, and this plan shows what happens then", after.managersLeft, after.managers))
	return true
}

// QuorumLost reports whether nodes have died, and too few of a swarm's managers are left.
func (t *Trial) QuorumLost() bool { return t.losses.quorumLost(t.Scenario) }
