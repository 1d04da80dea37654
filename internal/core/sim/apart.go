package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// findPolicyFaults adds the faults that come of blocks and the policy, once every replica has its place.
func findPolicyFaults(outcomes []*Outcome) {
	var byNode map[engine.NodeID][]*replica
	for _, o := range outcomes {
		if len(o.Workload.PolicyFaults) == 0 && len(o.Workload.Apart) == 0 {
			continue
		}
		if byNode == nil {
			byNode = residentsByNode(outcomes)
		}
		for _, rep := range slices.Concat(o.placed, o.previous) {
			for _, fault := range o.Workload.PolicyFaults {
				o.addFault(fault, rep)
			}
			for _, other := range o.Workload.Apart {
				if slices.ContainsFunc(byNode[rep.node], func(neighbour *replica) bool {
					return neighbour != rep && other.Peers.Include(neighbour.occupies.Namespace, neighbour.occupies.Labels)
				}) {
					o.addFault(model.Fault{Kind: model.NotApart, Cause: fmt.Sprintf(
						"It shares a node with %s, which its placement block forbids (%s). Nothing moves a replica that already runs.", other.Name, other.Source)}, rep)
				}
			}
		}
	}
}

func residentsByNode(outcomes []*Outcome) map[engine.NodeID][]*replica {
	byNode := map[engine.NodeID][]*replica{}
	for _, o := range outcomes {
		for _, rep := range slices.Concat(o.placed, o.previous) {
			if rep.occupies != nil {
				byNode[rep.node] = append(byNode[rep.node], rep)
			}
		}
	}
	return byNode
}
