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
func (an *Analysis) evidence(f *FailedRule, nodes []engine.NodeID) []string {
	if evidence := f.explainer().evidence; evidence != nil {
		return evidence(an, f, nodes)
	}
	return nil
}

// blame returns a sentence that ends with the replicas which are in the way, or none if there are none.
func (an *Analysis) blame(start string, blockers []sim.PlacedReplica) []string {
	if len(blockers) == 0 {
		return nil
	}
	return []string{english.Sentence("%s %s", start, an.listReplicas(blockers))}
}

// placedNear returns the replicas whose shape passes a test, in the topology domains of some nodes.
func (an *Analysis) placedNear(nodes []engine.NodeID, topology model.Attribute, test func(*model.Shape) bool) []sim.PlacedReplica {
	domains := map[string]bool{}
	for _, id := range nodes {
		value, _ := an.Nodes[id].Get(topology)
		domains[value] = true
	}
	return an.placedWhere(func(n sim.PlacedReplica) bool {
		value, present := an.Nodes[n.Node].Get(topology)
		return present && domains[value] && test(n.Shape)
	})
}

func (an *Analysis) placedWhere(test func(sim.PlacedReplica) bool) (found []sim.PlacedReplica) {
	for neighbour := range an.Result.PlacedReplicas() {
		if test(neighbour) {
			found = append(found, neighbour)
		}
	}
	return found
}

func (an *Analysis) nameOf(n sim.PlacedReplica) string {
	replica := n.Shape.Words.Replica()
	name := cmp.Or(n.Name, "a "+replica+" of "+n.Workload.Name)
	own := n.Workload == an.Workload()
	switch {
	case own && n.Shape.Terminating:
		return "its own terminating " + replica + " " + n.Name
	case own && n.Outdated:
		return "its own old " + replica + " " + n.Name
	case own:
		return strings.TrimSpace("its own " + replica + " " + n.Name)
	case n.Shape.Terminating:
		return name + " (terminating)"
	case n.Workload.Namespace != an.Attempt.Shape.Namespace:
		return name + " of namespace " + n.Workload.Namespace
	}
	return name
}

func (an *Analysis) listReplicas(neighbours []sim.PlacedReplica) string {
	var names []string
	var old, current []sim.PlacedReplica
	for _, n := range neighbours {
		switch {
		case n.Workload != an.Workload() || n.Shape.Terminating:
			names = append(names, an.nameOf(n)+" on "+an.Nodes[n.Node].Name)
		case n.Outdated:
			old = append(old, n)
		default:
			current = append(current, n)
		}
	}
	return english.Abridge(slices.Concat(an.listOwn(old, "old "), names, an.listOwn(current, "")), 3)
}

// listOwn words some of the workload's own replicas as one item of a list, or as none if there are none.
func (an *Analysis) listOwn(replicas []sim.PlacedReplica, age string) []string {
	var nodes []engine.NodeID
	for _, n := range replicas {
		nodes = append(nodes, n.Node)
	}
	slices.Sort(nodes)
	switch len(replicas) {
	case 0:
		return nil
	case 1:
		return []string{an.nameOf(replicas[0]) + " on " + an.Names(nodes)}
	}
	return []string{"its own " + age + an.Attempt.Shape.Words.Replica() + "s on " + an.Names(slices.Compact(nodes))}
}
