package plan

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/model"
)

// noteComingEvictions names the nodes whose taints will evict replicas that the plan leaves where they are.
func (t *trial) noteComingEvictions() {
	var nodes []string
	for _, r := range t.order {
		for _, rep := range r.members {
			if !rep.alive() || rep.stranded || rep.node < 0 || rep.placedAt > 0 || rep.template.Shape.Binding == model.Pinned {
				continue
			}
			node := t.scenario.Nodes[rep.node]
			if slices.ContainsFunc(node.Taints, func(taint model.Taint) bool {
				return taint.Effect == model.NoExecute && !rep.template.Shape.Tolerations.Outlast(taint)
			}) {
				nodes = append(nodes, node.Name)
			}
		}
	}
	if replicas := len(nodes); replicas > 0 {
		slices.SortFunc(nodes, model.CompareNames)
		t.notModelled.Addf("a taint on %s will evict %s, counted here as running; --lose shows what follows the loss of a node",
			model.Abridge(slices.Compact(nodes), 3), model.Count(replicas, "replica"))
	}
}
