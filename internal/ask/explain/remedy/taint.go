package remedy

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (pr *proposer) taintRemedies(f *explain.FailedRule, _ []engine.NodeID) []Proposal {
	// A node that is failing, starting or leaving is no place to send a replica.
	if nodepool.IsTransient(f.Taint) {
		return nil
	}
	edit := model.Edit{Kind: model.EditTolerate, Workload: pr.Workload(), Rule: f.Kind, Taint: f.Taint}
	givesUp := fmt.Sprintf("what the taint is for: %s could then run on %s, which it reserves", pr.Workload().Name, pr.Names(f.Nodes))
	return []Proposal{fixed(oneEdit(edit, english.Sentence("tolerate %s", f.Name()), givesUp))}
}

func (pr *proposer) cordonRemedies(_ *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	return pr.reopen("uncordon", nodes)
}

func (pr *proposer) stateRemedies(f *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	if !f.State.SetByOperator() {
		return nil
	}
	return pr.reopen("activate", nodes)
}

func (pr *proposer) reopen(verb string, nodes []engine.NodeID) []Proposal {
	return []Proposal{pr.onSomeNodes(nodes, model.Edit{Kind: model.EditUncordon}, func(names string) Remedy {
		return Remedy{
			Summary: english.Sentence("%s %s", verb, names), GivesUp: "the pause that someone asked for: check first that the maintenance is over",
		}
	})}
}

// unselectedTaints returns the taints in a replica's way that reserve nodes for others:
// those that some node lacks, among the nodes that the workload asks for.
func (pr *proposer) unselectedTaints() (taints []model.Taint) {
	selected := pr.selectedNodes()
	for _, f := range pr.Rules {
		lacksIt := func(node *model.Node) bool { return !slices.Contains(node.Taints, f.Taint) }
		if f.Kind == model.RuleTaint && (len(selected) == 0 || slices.ContainsFunc(selected, lacksIt)) {
			taints = append(taints, f.Taint)
		}
	}
	return taints
}

// selectedNodes returns the nodes that the workload asks for by its rules about nodes,
// its volumes or its devices. A rule with a plain misspelling counts as it was meant.
func (pr *proposer) selectedNodes() (selected []*model.Node) {
	meant := map[*explain.FailedRule][]model.Requirement{}
	for _, f := range pr.Rules {
		if f.Kind != model.RuleNodeAffinity {
			continue
		}
		if corrections, sure := pr.Correction(f); sure {
			meant[f] = corrections
		}
	}
	for id, node := range pr.Nodes {
		unwanted := func(f *explain.FailedRule) bool {
			switch {
			case meant[f] != nil:
				return !model.Term(meant[f]).MatchesNode(node)
			case f.Kind == model.RuleResource:
				return node.Allocatable.Of(f.Resource) == 0
			}
			return f.Static() && !f.SetByNodes() && !f.MissingKey
		}
		if !slices.ContainsFunc(pr.ByNode[id], unwanted) {
			selected = append(selected, node)
		}
	}
	return selected
}
