package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// lossCounts counts the dead nodes that bear on the orchestrator itself.
type lossCounts struct {
	// A swarm has managers, and Kubernetes minds its zones.
	managers, managersLeft int
	zoneSizes, lostByZone  map[string]int
}

func (p *planner) findLostNodes() {
	p.isLost = make([]bool, len(p.scenario.Nodes))
	p.losses.zoneSizes = map[string]int{}
	for id, node := range p.scenario.Nodes {
		_, alsoLost := slices.BinarySearch(p.options.alsoLost, engine.NodeID(id))
		if alsoLost || slices.ContainsFunc(p.options.Lose, func(term model.Term) bool { return term.MatchesNode(node) }) {
			p.lost, p.isLost[id] = append(p.lost, engine.NodeID(id)), true
		}
		p.losses.zoneSizes[node.Labels[p.scenario.Keys.Zone]]++
		if node.Manager {
			p.losses.managers++
			if node.State != model.NodeDown {
				p.losses.managersLeft++
			}
		}
	}
	if len(p.lost) == 0 {
		return
	}
	p.losses, p.quorumLost = p.countLoss(p.lost)
	if p.quorumLost {
		p.notes.Add(note.QuorumLost.New("only %d of %d managers are left, so the swarm loses its quorum; "+
			"it replaces no task until that is restored, and this plan shows what happens then", p.losses.managersLeft, p.losses.managers))
	}
}

// countLoss works out what the loss of some more nodes does to the orchestrator itself.
func (p *planner) countLoss(nodes []engine.NodeID) (after lossCounts, quorumLost bool) {
	after = p.losses
	after.lostByZone = map[string]int{}
	maps.Copy(after.lostByZone, p.losses.lostByZone)
	for _, id := range nodes {
		node := p.scenario.Nodes[id]
		after.lostByZone[node.Labels[p.scenario.Keys.Zone]]++
		if node.Manager && node.State != model.NodeDown {
			after.managersLeft--
		}
	}
	if p.scenario.Behaviour.Quorum {
		return after, after.managers > 0 && 2*after.managersLeft <= after.managers
	}
	// The node controller takes a large part of a zone going silent for a network fault.
	for _, zone := range slices.Sorted(maps.Keys(after.lostByZone)) {
		if lost, all := after.lostByZone[zone], after.zoneSizes[zone]; lost > 2 && lost < all && 100*lost >= 55*all {
			p.notes.Add(note.ZoneEvictions.New("with %d of the %d nodes of one zone lost, Kubernetes slows its evictions there, and in a zone of up to 50 nodes "+
				"stops them; the replicas are planned as if they had been evicted", lost, all))
		}
	}
	return after, false
}
