package remedy

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// diskProposals lists what could start replicas that wait for a disk which another node has.
func diskProposals(result *sim.Result, outcome *sim.Outcome) (all []Proposal) {
	w := outcome.Workload
	holders := result.DiskHolders(outcome)
	if len(holders) == 0 {
		return nil
	}
	if len(holders) == 1 && holders[0] == w && outcome.Desired == 1 {
		// Keeping the old replica and the new on one node would have both write to data that is meant for one.
		return slices.Concat(recreateProposals(outcome), noSurgeProposals(outcome))
	}
	holder := holders[0]
	together := Remedy{
		Edits:   []model.Edit{{Kind: model.EditColocate, Workload: w, Peer: holder}},
		Summary: english.Sentence("keep it on the node of %s, with a required pod affinity", holder),
		GivesUp: "running on other nodes; check that its pods may use the same files at once",
	}
	if holder == w {
		together.Summary = "Keep all its pods on one node, with a required pod affinity."
		together.GivesUp = "surviving the loss of that node; check that its pods may use the same files at once"
	}
	all = append(all, fixed(together))
	for _, recreate := range recreateProposals(outcome) {
		all = append(all, recreate, fixed(joinRemedies(together, recreate.At(1))))
	}
	return all
}

func (pr *proposer) claimInUseRemedies(*explain.FailedRule, []engine.NodeID) []Proposal {
	return recreateProposals(pr.Outcome.Whole())
}

// claimProposals lists what could give a volume to the claim that keeps a replica from being scheduled at all.
func (pr *proposer) claimProposals() []Proposal {
	blocked := pr.Attempt.Shape.Blocked
	if blocked == nil {
		return nil
	}
	all := quotaProposals(pr.Outcome.Whole(), blocked.Shortage, pr.wanted)
	for _, class := range blocked.Classes {
		all = append(all, fixed(oneEdit(
			model.Edit{Kind: model.EditStorageClass, Workload: pr.Workload(), Claim: blocked.Claim, Class: class},
			english.Sentence("give claim %s the StorageClass %s", blocked.Claim, class),
			"the choice of storage: check that this class suits the data, since a claim cannot change it later",
		)))
	}
	return all
}
