package grow

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// NewNodes returns the events that add the nodes.
func NewNodes(additions []Addition) (events []sim.AddNode) {
	for _, add := range additions {
		for range add.Nodes {
			node := nodepool.NewNodeLike(add.Like, fmt.Sprintf("new node %d", len(events)+1))
			events = append(events, sim.AddNode{Node: node, Like: add.Like.Name})
		}
	}
	return events
}

// WithNodes returns a scenario that has some new nodes from the start, so that its whole deploy can use them.
func WithNodes(scenario *model.Scenario, added []sim.AddNode) *model.Scenario {
	grown := *scenario
	grown.Nodes, grown.Workloads = slices.Clip(grown.Nodes), slices.Clone(grown.Workloads)
	copiesOf := map[string][]string{}
	for _, add := range added {
		grown.Nodes = append(grown.Nodes, add.Node)
		copiesOf[add.Like] = append(copiesOf[add.Like], add.Node.Name)
	}
	for i, w := range grown.Workloads {
		if w.Mode == model.Listed {
			grown.Workloads[i] = withDaemonsOnCopies(w, copiesOf)
		}
	}
	return &grown
}

// withDaemonsOnCopies gives a daemon whose owner the inputs leave out a replica on each copy of one of its nodes.
func withDaemonsOnCopies(w *model.Workload, copiesOf map[string][]string) *model.Workload {
	grown := *w
	grown.Replicas = slices.Clip(w.Replicas)
	for _, listed := range w.Replicas {
		if shape := listed.Template.Shape; shape.Binding != model.Pinned || shape.Terminating || listed.Node == "" {
			continue
		}
		for _, node := range copiesOf[listed.Node] {
			grown.Replicas = append(grown.Replicas, model.Replica{Template: listed.Template, Pin: node, New: true})
		}
	}
	return &grown
}
