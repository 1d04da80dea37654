package grow

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Outage is where a new node would be dead on arrival.
type Outage struct {
	zoneKey string
	// zones holds those with no live node.
	zones map[string]bool
	lose  []model.Term
}

// OutageOf returns what is down in a plan's inputs, or was lost in the plan.
func OutageOf(planned *sim.Result) Outage {
	scenario := planned.Scenario()
	outage := Outage{zoneKey: scenario.Keys.Zone, zones: map[string]bool{}, lose: planned.Options().Lose}
	lost := map[string]bool{}
	for _, name := range planned.LostNodes {
		lost[name] = true
	}
	// Nodes without a zone make up no zone.
	alive := []string{""}
	for _, node := range scenario.Nodes {
		zone := node.Labels[outage.zoneKey]
		if node.Down() || lost[node.Name] {
			outage.zones[zone] = true
		} else {
			alive = append(alive, zone)
		}
	}
	for _, zone := range alive {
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
