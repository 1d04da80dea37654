package explain

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// diskProposals lists what could start replicas that wait for a disk which another node has.
func diskProposals(result *sim.Result, outcome *sim.Outcome) (all []proposal) {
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
	together := remedy{
		edits:   []model.Edit{{Kind: model.EditColocate, Workload: w, Peer: holder}},
		summary: sentence("keep it on the node of %s, with a required pod affinity", holder),
		givesUp: "running on other nodes; check that its pods may use the same files at once",
	}
	if holder == w {
		together.summary = "Keep all its pods on one node, with a required pod affinity."
		together.givesUp = "surviving the loss of that node; check that its pods may use the same files at once"
	}
	all = append(all, fixed(together))
	for _, recreate := range recreateProposals(outcome) {
		all = append(all, recreate, fixed(joinRemedies(together, recreate.at(1))))
	}
	return all
}

// recreateProposals offers to end the old replicas before the new ones need their volumes.
func recreateProposals(outcome *sim.Outcome) []proposal {
	w := outcome.Workload
	if outcome.Rollout == nil || w.Mode != model.Replicated || w.Rollout.Strategy != model.Rolling {
		return nil
	}
	return []proposal{fixed(remedy{
		edits:   []model.Edit{{Kind: model.EditRecreate, Workload: w}},
		summary: "Update with the strategy Recreate, so that the volume is free before a new pod needs it.",
		givesUp: "availability: it is down from when the old pods stop until a new one starts",
	})}
}

// started counts the replicas of the newest revision that have a node, less those that lack a volume there.
func started(o *sim.Outcome) int { return o.Placed - o.LackingVolumes() }
