package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// evidence names what makes some nodes fail a rule.
func (an *analysis) evidence(f *failedRule, nodes []engine.NodeID) []string {
	if evidence := f.explainer().evidence; evidence != nil {
		return evidence(an, f, nodes)
	}
	return nil
}

// blame returns a sentence that ends with the replicas which are in the way, or none if there are none.
func (an *analysis) blame(start string, blockers []sim.PlacedReplica) []string {
	if len(blockers) == 0 {
		return nil
	}
	return []string{sentence("%s %s", start, an.listReplicas(blockers))}
}

// placedNear returns the replicas whose shape passes a test, in the topology domains of some nodes.
func (an *analysis) placedNear(nodes []engine.NodeID, topology model.Attribute, test func(*model.Shape) bool) []sim.PlacedReplica {
	domains := map[string]bool{}
	for _, id := range nodes {
		value, _ := an.nodes[id].Get(topology)
		domains[value] = true
	}
	return an.placedWhere(func(n sim.PlacedReplica) bool {
		value, present := an.nodes[n.Node].Get(topology)
		return present && domains[value] && test(n.Shape)
	})
}

func (an *analysis) placedWhere(test func(sim.PlacedReplica) bool) (found []sim.PlacedReplica) {
	for neighbour := range an.result.PlacedReplicas() {
		if test(neighbour) {
			found = append(found, neighbour)
		}
	}
	return found
}

func (an *analysis) nameOf(n sim.PlacedReplica) string {
	replica := n.Shape.Words.Replica()
	name := cmp.Or(n.Name, "a "+replica+" of "+n.Workload.Name)
	own := n.Workload == an.workload()
	switch {
	case own && n.Shape.Terminating:
		return "its own terminating " + replica + " " + n.Name
	case own && n.Outdated:
		return "its own old " + replica + " " + n.Name
	case own:
		return strings.TrimSpace("its own " + replica + " " + n.Name)
	case n.Shape.Terminating:
		return name + " (terminating)"
	case n.Workload.Namespace != an.attempt.Shape.Namespace:
		return name + " of namespace " + n.Workload.Namespace
	}
	return name
}

func (an *analysis) listReplicas(neighbours []sim.PlacedReplica) string {
	var names []string
	var old, current []sim.PlacedReplica
	for _, n := range neighbours {
		switch {
		case n.Workload != an.workload() || n.Shape.Terminating:
			names = append(names, an.nameOf(n)+" on "+an.nodes[n.Node].Name)
		case n.Outdated:
			old = append(old, n)
		default:
			current = append(current, n)
		}
	}
	return english.Abridge(slices.Concat(an.listOwn(old, "old "), names, an.listOwn(current, "")), 3)
}

// listOwn words some of the workload's own replicas as one item of a list, or as none if there are none.
func (an *analysis) listOwn(replicas []sim.PlacedReplica, age string) []string {
	var nodes []engine.NodeID
	for _, n := range replicas {
		nodes = append(nodes, n.Node)
	}
	slices.Sort(nodes)
	switch len(replicas) {
	case 0:
		return nil
	case 1:
		return []string{an.nameOf(replicas[0]) + " on " + an.names(nodes)}
	}
	return []string{"its own " + age + an.attempt.Shape.Words.Replica() + "s on " + an.names(slices.Compact(nodes))}
}
