package explain

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// unselectedTaints returns the taints in a replica's way that reserve nodes for others:
// those that some node lacks, among the nodes that the workload asks for.
func (s *analysis) unselectedTaints() (taints []model.Taint) {
	selected := s.selectedNodes()
	for _, o := range s.rules {
		lacksIt := func(node *model.Node) bool { return !slices.Contains(node.Taints, o.Taint) }
		if o.Kind == model.RuleTaint && (len(selected) == 0 || slices.ContainsFunc(selected, lacksIt)) {
			taints = append(taints, o.Taint)
		}
	}
	return taints
}

// selectedNodes returns the nodes that the workload asks for by its rules about nodes,
// its volumes or its devices. A rule with a plain misspelling counts as it was meant.
func (s *analysis) selectedNodes() (selected []*model.Node) {
	meant := map[*failedRule][]model.Requirement{}
	for _, o := range s.rules {
		if o.Kind != model.RuleNodeAffinity {
			continue
		}
		if corrections, sure := s.correction(o); sure {
			meant[o] = corrections
		}
	}
	for id, node := range s.nodes {
		unwanted := func(o *failedRule) bool {
			switch {
			case meant[o] != nil:
				return !model.Term(meant[o]).MatchesNode(node)
			case o.Kind == model.RuleResource:
				return node.Allocatable.Of(o.Resource) == 0
			}
			return o.static() && !o.setByNodes() && !o.MissingKey
		}
		if !slices.ContainsFunc(s.byNode[id], unwanted) {
			selected = append(selected, node)
		}
	}
	return selected
}
