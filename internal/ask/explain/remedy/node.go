package remedy

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (pr *proposer) nodeRuleRemedies(f *explain.FailedRule, nodes []engine.NodeID) (ways []Proposal) {
	meant, sure := pr.Correction(f)
	for _, requirement := range meant {
		if isBoundaryKey(pr.Result.Scenario().Keys, requirement.Key) {
			continue
		}
		edit := pr.editOf(f, model.EditCorrect)
		edit.Requirement = requirement
		r := oneEdit(edit, english.Sentence("correct %s to %s", f.Name(), requirement),
			"the choice of nodes as it is written; berth cannot tell which value was meant")
		if sure {
			r.GivesUp, r.Free = costOfTypo, true
		}
		ways = append(ways, fixed(r))
	}
	ways = append(ways, pr.relabel(f, nodes)...)

	edit := pr.editOf(f, model.EditSoften)
	edit.Requirement, _ = f.SoleRequirement()
	soften := oneEdit(edit, english.Sentence("make %s a preference", f.Name()),
		"the hard rule: replicas may then run on nodes that do not meet it")
	switch {
	case f.Kind == model.RuleConstraint:
		soften = oneEdit(edit, english.Sentence("drop %s", f.Name()), "that constraint: tasks may then run on nodes that do not meet it")
	case f.Rule.Origin == model.FromBlock && edit.Requirement.Scope == model.InName:
		soften = oneEdit(edit, english.Sentence("drop %s", f.Name()), "the pin: replicas may run on other nodes")
	}
	return append(ways, fixed(soften))
}

// relabel offers to add a label where it is absent. One that states a fact about a machine is not for berth to invent.
func (pr *proposer) relabel(f *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	r, simple := f.SoleRequirement()
	describesMachine := strings.Contains(r.Key, "kubernetes.io/") || r.Key == pr.Result.Scenario().Keys.Zone
	if !simple || !explain.SelectsValues(r) || r.Scope != model.InLabels || describesMachine {
		return nil
	}
	bare := slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool {
		_, present := pr.Nodes[id].Get(r.Attribute)
		return present || pr.Nodes[id].Arrival != nil
	})
	if len(bare) == 0 {
		return nil
	}
	return []Proposal{pr.onSomeNodes(bare, model.Edit{Kind: model.EditLabel, Requirement: r}, func(names string) Remedy {
		return Remedy{
			Summary: english.Sentence("label %s with %s=%s", names, r.Key, r.Values[0]),
			GivesUp: "nothing, if the label is true; other workloads that select it may move in", Free: true,
		}
	})}
}
