package explain

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Waiting words why a replica has no node: in the scheduler's words, after any of berth's on its gang.
func Waiting(s sim.Attempt, wording model.Wording) string {
	switch gang := s.Gang; {
	case gang == nil:
		return wording.Pending(s.Shape, s.Tally())
	case gang.Fitting == gang.Existing:
		return gangCause(gang)
	}
	return gangCause(s.Gang) + " For the next: " + wording.Pending(s.Shape, s.Tally())
}

func gangCause(gang *sim.Gang) string {
	if gang.Fitting == gang.Existing {
		return fmt.Sprintf("Its gang needs %d replicas together, and it has only %d.", gang.Size, gang.Existing)
	}
	return fmt.Sprintf("Its gang needs %d replicas together, and there is room for only %d.", gang.Size, gang.Fitting)
}

// diagnoseGang puts the gang first, and what stops the first member with no node among the evidence.
func (an *Analysis) diagnoseGang(d *Diagnosis, gang *sim.Gang) {
	w := an.Workload()
	switch {
	case gang.Fitting < gang.Existing:
		an.diagnose(d)
		d.Evidence = append([]string{fmt.Sprintf("For replica %d, %s", gang.Fitting+1, english.LowerFirst(d.Cause))}, d.Evidence...)
	case an.Outcome.Rejection != "":
		d.Evidence = []string{"The others may not be created: " + an.Outcome.Rejection}
	case w.InOrder:
		d.Evidence = []string{"It creates each replica only once the one before runs; a gang needs podManagementPolicy: Parallel."}
	case an.Outcome.Rollout != nil && w.Rollout.Strategy == model.Rolling:
		d.Evidence = []string{"A rolling update creates only a few replicas at a time; " +
			"a gang needs the Recreate strategy, or a surge of its size."}
	}
	d.Cause = fmt.Sprintf("It is a gang, so none of its replicas starts until %d can start together, and only %d could.",
		gang.Size, gang.Fitting)
}
