package remedy

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func restore(w *model.Workload, kinds []model.RuleKind) Remedy {
	r := Remedy{Summary: "Revert that edit, and keep the rest of the change.", GivesUp: "whatever the edit was for"}
	for _, kind := range kinds {
		r.Edits = append(r.Edits, model.Edit{Kind: model.EditRestore, Workload: w, Rule: kind})
	}
	return r
}

// noSurgeProposals offers to let each old replica go before its replacement starts.
func noSurgeProposals(outcome *sim.Outcome) []Proposal {
	whole := outcome.Whole()
	w := whole.Workload
	r := Remedy{Edits: []model.Edit{{Kind: model.EditStrategy, Workload: w}}, noLastingCost: whole.Desired > 1}
	r.GivesUp = "one " + w.Words().Replica() + "'s capacity while the rollout runs"
	if whole.Desired == 1 {
		r.GivesUp = "availability: its only " + w.Words().Replica() + " is down until the new one starts"
	}
	switch {
	case whole.Rollout == nil:
		return nil
	case w.Rollout.Strategy == model.StartFirst:
		r.Summary = "Update with order stop-first, so that each old task makes room for its replacement."
	case w.Rollout.Strategy == model.Rolling && w.Rollout.Surge.Value > 0:
		r.Summary = fmt.Sprintf("Roll out with maxSurge 0 and maxUnavailable %d, so that each old replica makes room for its replacement.",
			max(1, w.Rollout.Unavailable.Down(w.Desired)))
	default:
		return nil
	}
	return []Proposal{fixed(r)}
}

// recreateProposals offers to end the old replicas before the new ones need their volumes.
func recreateProposals(outcome *sim.Outcome) []Proposal {
	w := outcome.Workload
	if outcome.Rollout == nil || w.Mode != model.Replicated || w.Rollout.Strategy != model.Rolling {
		return nil
	}
	return []Proposal{fixed(Remedy{
		Edits:   []model.Edit{{Kind: model.EditRecreate, Workload: w}},
		Summary: "Update with the strategy Recreate, so that the volume is free before a new pod needs it.",
		GivesUp: "availability: it is down from when the old pods stop until a new one starts",
	})}
}
