package remedy

import (
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (pr *proposer) spreadRemedies(f *explain.FailedRule, _ []engine.NodeID) (ways []Proposal) {
	if !f.Spread.HonorTaints && !f.MissingKey {
		honor := oneEdit(pr.editOf(f, model.EditHonorTaints),
			english.Sentence("set nodeTaintsPolicy: Honor on %s, so that tainted nodes do not count", f.Name()),
			"an even spread when a whole domain is tainted or down")
		honor.noLastingCost = true
		ways = append(ways, fixed(honor))
	}
	return append(ways, fixed(oneEdit(pr.editOf(f, model.EditSoften),
		english.Sentence("make %s a preference, with whenUnsatisfiable: ScheduleAnyway", f.Name()), "the guarantee of an even spread")))
}

func (pr *proposer) capRemedies(f *explain.FailedRule, _ []engine.NodeID) []Proposal {
	return []Proposal{{Most: pr.Outcome.Shortfall(), At: func(more int) Remedy {
		edit := pr.editOf(f, model.EditRaiseCap)
		edit.Amount.Value = f.Need + int64(more)
		summary := english.Sentence("raise max_replicas_per_node to %d", edit.Amount.Value)
		return oneEdit(edit, summary, "some safety: losing one node then takes more tasks")
	}}}
}

func (pr *proposer) affinityRemedies(f *explain.FailedRule, _ []engine.NodeID) []Proposal {
	return []Proposal{fixed(oneEdit(pr.editOf(f, model.EditSoften), english.Sentence("make %s a preference", f.Name()),
		"the hard rule: replicas may then run where it does not hold"))}
}

// neighbourRemedies offers an edit of the other workload, whose rule it is.
func (pr *proposer) neighbourRemedies(f *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	owners := pr.Owners(f, nodes)
	if owners == nil || owners[0].Workload.Template == nil {
		return nil
	}
	other := owners[0].Workload
	rule := explain.OwnAntiAffinity(other.Template.Shape, f.Peer)
	if rule == nil {
		return nil
	}
	edit := model.Edit{Kind: model.EditSoften, Workload: other, Rule: model.RulePodAntiAffinity, Field: rule.Source.Field}
	return []Proposal{fixed(oneEdit(edit,
		english.Sentence("make the anti-affinity of %s to %s a preference", other, explain.PeersText(f.Peer)),
		"the isolation of "+other.Name+", which is also restarted"))}
}
