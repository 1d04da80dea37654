package check

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var (
	harmsOther = define(Kind{"harms-other-workload", Error, onPlacement, true,
		"The files leave a workload that is not in them worse off, as by preemption, a quota or a change to a node.",
		"Applying the files disrupts a workload that they do not mention.",
		"Make room first, or ask for less; berth why names the cause."})
	awaitsNodeDeletion = define(Kind{"awaits-node-deletion", Error, onPlacement, true,
		"Replicas of a StatefulSet wait only for their dead Node to be deleted, and their replacements would get a node.",
		"They stay down until the Node returns, is deleted or is marked out of service.",
		"Delete the Node; if something does that for you, add --assume " + note.DeadNodeDeleted.ID + "."})
)

// checkAffectedWorkloads reports workloads that are not in the files, but that the files or a lost node make worse off.
// A problem that such a workload has without the files is not reported.
func (c *checker) checkAffectedWorkloads(checked []*workloadChecker) error {
	inQuestion := make(map[*sim.Outcome]bool, len(checked))
	for _, s := range checked {
		inQuestion[s.Outcome] = true
	}
	hasProblem := map[*sim.Outcome]bool{}
	for _, o := range c.planned.Outcomes {
		switch {
		case inQuestion[o]:
		case !o.HasProblem():
			if compare.StateOf(c.planned, o).WhyNoRestart != "" {
				hasProblem[o] = true
			}
		case c.planned.LostNodes != nil && replacementWaits(o):
			c.reportAffected(doesNotFit, o, "a replacement does not run after the loss of "+english.Abridge(c.planned.LostNodes, 3)+".")
		default:
			hasProblem[o] = true
		}
	}
	if len(hasProblem) == 0 || c.BeforeFiles == nil {
		return nil
	}
	withoutFiles, err := c.BeforeFiles()
	if withoutFiles == nil {
		return err
	}
	before, err := c.planned.Replan(c.ctx, withoutFiles)
	if err != nil {
		return err
	}
	for _, harm := range compare.Harms(before, c.planned) {
		// checkRunning has reported these already.
		harm.Faults = slices.DeleteFunc(harm.Faults, func(f sim.Fault) bool { return f.Kind == model.CrossesBoundary })
		joint := "but "
		if harm.WhyNoRestart != "" {
			joint = "and "
		}
		if hasProblem[harm.After] && harm.Any() {
			c.reportAffected(harmsOther, harm.After, "it is not in the files, "+joint+explain.DescribeHarm(harm)+".")
		}
	}
	return nil
}

// replacementWaits reports whether the workload lost replicas, and some replacement has no node or is refused.
func replacementWaits(o *sim.Outcome) bool {
	return (o.Pending+o.Rejected > 0 || o.Fit == sim.Sometimes) &&
		slices.ContainsFunc(o.Displaced, func(d sim.Displacement) bool { return d.Replacement == sim.Replaced })
}

// reportAffected reports on a workload that is not in the files. If a workload in the files preempts it, the finding points at that one.
func (c *checker) reportAffected(kind *Kind, o *sim.Outcome, problem string) {
	at := o.Workload.Source
	if i := slices.IndexFunc(o.Displaced, func(d sim.Displacement) bool { return d.By != nil }); i >= 0 {
		by := o.Displaced[i].By
		problem += " " + by.String() + " preempts it."
		if by.Intended {
			at = by.Source
		}
	} else if o.Pending > 0 || o.Rejection != "" {
		problem += " " + explain.Diagnose(c.planned, o).Cause
	}
	c.add(kind, o.Workload, at, "%s", problem)
	c.affected = append(c.affected, o)
}

// checkNodeDeletion revises the findings of workloads whose replicas are on a dead Node. If deleting the Node would cure
// the workload, one finding says so in place of the others, and --assume can lift it.
func (c *checker) checkNodeDeletion() {
	for _, o := range c.planned.Outcomes {
		if o.NodeDeletion == nil {
			continue
		}
		ofDeadNode := func(f *Finding) bool {
			return f.Workload == o.Workload && slices.Contains([]*Kind{replicasLost, notRunning, doesNotFit, rolloutDeadlock}, f.Kind)
		}
		first := slices.IndexFunc(c.result.Findings, ofDeadNode)
		if first < 0 {
			continue
		}
		c.affected = append(c.affected, o)
		if !o.CuredByNodeDeletion() {
			c.result.Findings[first].Problem += " " + explain.DescribeNodeDeletion(o)
			continue
		}
		c.result.Findings = slices.DeleteFunc(c.result.Findings, ofDeadNode)
		if !c.Accepted.Cover(note.DeadNodeDeleted.New("").On(o.Workload.Subject())) {
			c.add(awaitsNodeDeletion, o.Workload, o.Workload.Source, "it waits only for a dead Node to be deleted.")
		}
	}
}
