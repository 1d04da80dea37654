package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Outage is where a new node would be dead on arrival.
type Outage struct {
	zoneKey string
	// zones holds those with no live node.
	zones map[string]bool
	lose  []model.Term
}

// Outage returns what is down in the inputs, or lost by Options.Lose.
func (r *Result) Outage() Outage {
	p := r.planner
	outage := Outage{zoneKey: r.Scenario().Keys.Zone, zones: map[string]bool{}, lose: p.options.Lose}
	var alive []string
	for id, node := range p.scenario.Nodes {
		zone := node.Labels[r.Scenario().Keys.Zone]
		_, lost := slices.BinarySearch(p.lost, engine.NodeID(id))
		if node.Down() || lost {
			outage.zones[zone] = true
		} else {
			alive = append(alive, zone)
		}
	}
	for _, zone := range append(alive, "") {
		delete(outage.zones, zone)
	}
	return outage
}

// Takes reports whether a new node is in a zone that is down, or would be lost with the others.
func (o Outage) Takes(node *model.Node) bool {
	return o.zones[node.Labels[o.zoneKey]] || slices.ContainsFunc(o.lose, func(term model.Term) bool { return term.MatchesNode(node) })
}

// HasZones reports whether any whole zone is down.
func (o Outage) HasZones() bool { return len(o.zones) > 0 }
