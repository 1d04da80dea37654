package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// findPolicyFaults adds the faults that come of blocks and the policy, once every replica has its place.
func findPolicyFaults(outcomes []*Outcome) {
	var byNode map[engine.NodeID][]*controlplane.Replica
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
				if slices.ContainsFunc(byNode[rep.Node], func(neighbour *controlplane.Replica) bool {
					return neighbour != rep && other.Peers.Include(neighbour.Occupies.Namespace, neighbour.Occupies.Labels)
				}) {
					o.addFault(model.Fault{Kind: model.NotApart, Cause: fmt.Sprintf(
						"It shares a node with %s, which its placement block forbids (%s). "+
							"Nothing moves a replica that already runs.", other.Name, other.Source)}, rep)
				}
			}
		}
	}
}

func residentsByNode(outcomes []*Outcome) map[engine.NodeID][]*controlplane.Replica {
	byNode := map[engine.NodeID][]*controlplane.Replica{}
	for _, o := range outcomes {
		for _, rep := range slices.Concat(o.placed, o.previous) {
			if rep.Occupies != nil {
				byNode[rep.Node] = append(byNode[rep.Node], rep)
			}
		}
	}
	return byNode
}
