package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// vacancies is what engine.Cluster.Vacancies found for a shape, and where it was told to stop.
type vacancies struct{ found, sought int }

// roomIsCertain reports whether every replacement for the replicas on some nodes finds a node, in
// whatever order they come and wherever the others go. Choosing their nodes, which takes a pass
// over the cluster for each workload, then tells nothing.
func (s *WhatIf) roomIsCertain(nodes []engine.NodeID) bool {
	var shapes []*model.Shape
	for _, node := range nodes {
		for _, id := range s.residents.byNode[node] {
			if rep := s.residents.all[id]; rep.alive() && rep.template.Shape.Binding != model.Pinned && rep.owner.workload.Recovery != model.Abandons {
				template, _ := rep.successorTemplate()
				shapes = append(shapes, template.Shape)
			}
		}
	}
	// Each dead node and each of the other replacements takes away one vacancy at most.
	wanted := len(nodes) + len(shapes)
	return wanted <= len(s.scenario.Nodes) && !slices.ContainsFunc(shapes, func(shape *model.Shape) bool { return !s.hasVacancies(shape, wanted) })
}

func (s *WhatIf) hasVacancies(shape *model.Shape, wanted int) bool {
	known := s.vacancies[shape]
	if known.found < wanted && known.found == known.sought {
		// Looking further than is needed now spares looking again for the next failure.
		known = vacancies{sought: 4 * wanted}
		if s.scenario.Behaviour.AvoidsDeadNodes(shape) && shape.Binding == model.Scheduled {
			known.found = s.cluster.SpareNodes(shape, known.sought)
		}
		s.vacancies[shape] = known
	}
	return known.found >= wanted
}

// presumePlaced counts the replica in hand as running, without finding it a node.
func (ws *workloadState) presumePlaced() {
	rep := ws.queue.next()
	ws.queue.drop()
	rep.node, rep.ready = unknownNode, true
	ws.adjustCounts(rep, 0, 1)
}
