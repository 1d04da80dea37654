package check

import (
	"context"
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

// checkOthers looks at the workloads that are not in the files, for what the files or a loss do to them.
func (c *checker) checkOthers(checked []*subject) error {
	inQuestion := map[*sim.Outcome]bool{}
	for _, s := range checked {
		inQuestion[s.Outcome] = true
	}
	troubled := map[*sim.Outcome]bool{}
	for _, o := range c.planned.Outcomes {
		switch {
		case inQuestion[o] || !o.HasProblem():
		case c.planned.LostNodes != nil && replacementWaits(o):
			c.addOnOther(doesNotFit, o, "a replacement does not run after the loss of "+english.Abridge(c.planned.LostNodes, 3)+".")
		default:
			troubled[o] = true
		}
	}
	if len(troubled) == 0 || c.Baseline == nil {
		return nil
	}
	before, err := c.planned.Replan(context.TODO(), c.Baseline)
	if err != nil {
		return err
	}
	for _, harm := range compare.Harms(before, c.planned) {
		// checkRunning reports these for every workload.
		harm.Faults = slices.DeleteFunc(harm.Faults, func(f sim.Fault) bool { return f.Kind == model.CrossesLine })
		if troubled[harm.After] && harm.Any() {
			c.addOnOther(harmsOther, harm.After, "it is not in the files, but "+explain.DescribeHarm(harm)+".")
		}
	}
	return nil
}

func replacementWaits(o *sim.Outcome) bool {
	return (o.Pending+o.Rejected > 0 || o.Fit == sim.Sometimes) &&
		slices.ContainsFunc(o.Displaced, func(d sim.Displacement) bool { return d.Replacement == sim.Replaced })
}

// addOnOther reports on a workload that is not in the files. If one of theirs evicts it, that is the place to show.
func (c *checker) addOnOther(kind *Kind, o *sim.Outcome, problem string) {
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
	c.others = append(c.others, o)
}

// checkNodeDeletion tells the workloads that wait only for a dead Node to be deleted from those with nowhere to go.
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
		c.others = append(c.others, o)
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
