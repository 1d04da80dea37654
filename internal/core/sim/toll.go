package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// toll counts the dead nodes that bear on the orchestrator itself.
type toll struct {
	// A swarm has managers, and Kubernetes minds its zones.
	managers, managersLeft int
	zoneSizes, lostByZone  map[string]int
}

func (p *planner) findLostNodes() {
	p.isLost = make([]bool, len(p.scenario.Nodes))
	p.toll.zoneSizes = map[string]int{}
	for id, node := range p.scenario.Nodes {
		_, alsoLost := slices.BinarySearch(p.options.alsoLost, engine.NodeID(id))
		if alsoLost || slices.ContainsFunc(p.options.Lose, func(term model.Term) bool { return term.MatchesNode(node) }) {
			p.lost, p.isLost[id] = append(p.lost, engine.NodeID(id)), true
		}
		p.toll.zoneSizes[node.Labels[p.scenario.Keys.Zone]]++
		if node.Manager {
			p.toll.managers++
			if node.State != model.NodeDown {
				p.toll.managersLeft++
			}
		}
	}
	if len(p.lost) == 0 {
		return
	}
	p.toll, p.quorumLost = p.weighLoss(p.lost)
	if p.quorumLost {
		p.notes.Add(note.QuorumLost.New("only %d of %d managers are left, so the swarm loses its quorum; "+
			"it replaces no task until that is restored, and this plan shows what happens then", p.toll.managersLeft, p.toll.managers))
	}
}

// weighLoss works out what the loss of some more nodes does to the orchestrator itself.
func (p *planner) weighLoss(nodes []engine.NodeID) (after toll, quorumLost bool) {
	after = p.toll
	after.lostByZone = map[string]int{}
	maps.Copy(after.lostByZone, p.toll.lostByZone)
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
