package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

func taintName(f *failedRule) string { return "the taint " + f.Taint.String() }

func taintDetail(r *model.Refusal, _ *model.Node) string {
	return "does not tolerate " + r.Taint.String()
}

func stateName(f *failedRule) string { return "being " + string(f.State) }

func stateDetail(r *model.Refusal, _ *model.Node) string { return "the node is " + string(r.State) }

func tolerationSettings(_ *failedRule, shape *model.Shape) (all []string) {
	for _, t := range shape.Tolerations {
		all = append(all, "the toleration of "+cmp.Or(t.Key, "every taint"))
	}
	return all
}

func wasTolerated(f *failedRule, edit settingsEdit) bool {
	return edit.before.Tolerations.Tolerate(f.Taint)
}

func removesToleration(_ *failedRule, edit settingsEdit) bool { return len(edit.removed) > 0 }

// nearToleration points out a toleration that has a taint's key, and still does not pass it.
func (an *analysis) nearToleration(f *failedRule) []string {
	for _, t := range an.attempt.Shape.Tolerations {
		switch {
		case f.Kind != model.RuleTaint || t.Key != f.Taint.Key || nodepool.IsTransient(f.Taint):
		case !t.AnyValue && t.Value != f.Taint.Value:
			return []string{sentence("its toleration of %s is for the value %q, and the taint has %q", t.Key, t.Value, f.Taint.Value)}
		default:
			return []string{sentence("its toleration of %s is for the effect %s, and the taint has %s", t.Key, t.Effect, f.Taint.Effect)}
		}
	}
	return nil
}

func (an *analysis) taintRemedies(f *failedRule, _ []engine.NodeID) []proposal {
	// A node that is failing, starting or leaving is no place to send a replica.
	if nodepool.IsTransient(f.Taint) {
		return nil
	}
	edit := model.Edit{Kind: model.EditTolerate, Workload: an.workload(), Rule: f.Kind, Taint: f.Taint}
	givesUp := fmt.Sprintf("what the taint is for: %s could then run on %s, which it reserves", an.workload().Name, an.names(f.nodes))
	return []proposal{fixed(oneEdit(edit, sentence("tolerate %s", f.name()), givesUp))}
}

func (an *analysis) cordonRemedies(_ *failedRule, nodes []engine.NodeID) []proposal {
	return an.reopen("uncordon", nodes)
}

func (an *analysis) stateRemedies(f *failedRule, nodes []engine.NodeID) []proposal {
	if !f.State.SetByOperator() {
		return nil
	}
	return an.reopen("activate", nodes)
}

func (an *analysis) reopen(verb string, nodes []engine.NodeID) []proposal {
	return []proposal{an.onSomeNodes(nodes, model.Edit{Kind: model.EditUncordon}, func(names string) remedy {
		return remedy{
			summary: sentence("%s %s", verb, names), givesUp: "the pause that someone asked for: check first that the maintenance is over",
		}
	})}
}

// unselectedTaints returns the taints in a replica's way that reserve nodes for others:
// those that some node lacks, among the nodes that the workload asks for.
func (an *analysis) unselectedTaints() (taints []model.Taint) {
	selected := an.selectedNodes()
	for _, f := range an.rules {
		lacksIt := func(node *model.Node) bool { return !slices.Contains(node.Taints, f.Taint) }
		if f.Kind == model.RuleTaint && (len(selected) == 0 || slices.ContainsFunc(selected, lacksIt)) {
			taints = append(taints, f.Taint)
		}
	}
	return taints
}

// selectedNodes returns the nodes that the workload asks for by its rules about nodes,
// its volumes or its devices. A rule with a plain misspelling counts as it was meant.
func (an *analysis) selectedNodes() (selected []*model.Node) {
	meant := map[*failedRule][]model.Requirement{}
	for _, f := range an.rules {
		if f.Kind != model.RuleNodeAffinity {
			continue
		}
		if corrections, sure := an.correction(f); sure {
			meant[f] = corrections
		}
	}
	for id, node := range an.nodes {
		unwanted := func(f *failedRule) bool {
			switch {
			case meant[f] != nil:
				return !model.Term(meant[f]).MatchesNode(node)
			case f.Kind == model.RuleResource:
				return node.Allocatable.Of(f.Resource) == 0
			}
			return f.static() && !f.setByNodes() && !f.MissingKey
		}
		if !slices.ContainsFunc(an.byNode[id], unwanted) {
			selected = append(selected, node)
		}
	}
	return selected
}
