package check

import (
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// facts makes a problem of each finding that is grave enough.
func (c *checker) facts(checked []*subject) verdict.Facts {
	facts := verdict.Facts{Notes: c.notes, Asked: map[note.Subject]bool{}}
	onlyWaits := map[*model.Workload]bool{}
	for _, s := range checked {
		facts.Asked[s.Workload.Subject()] = true
		onlyWaits[s.Workload] = s.OnlyWaits()
	}
	for _, o := range c.others {
		facts.Asked[o.Workload.Subject()] = true
		onlyWaits[o.Workload] = o.OnlyWaits()
	}
	for _, f := range c.result.Findings {
		if !f.Severity.AtLeast(c.FailOn) {
			continue
		}
		var problem verdict.Problem
		if f.Workload != nil {
			problem.Workload = f.Workload.Subject()
			problem.OnlyWaits = onlyWaits[f.Workload] && (f.Kind == doesNotFit || f.Kind == matchesNoNode || f.Kind == rolloutDeadlock || f.Kind == harmsOther)
		}
		facts.Problems = append(facts.Problems, problem)
	}
	return facts
}

// checkFaults reports the faults that no other finding covers.
func (s *subject) checkFaults() {
	for _, fault := range s.Faults {
		switch fault.Kind {
		case model.Unschedulable, model.LimitTooSmall, model.LeavesVolume, model.CrossesLine, model.MayCrossLine, model.NotApart:
		default:
			s.report(notRunning, model.Source{}, "%s", strings.Join(explain.DescribeFault(fault), " "))
		}
	}
	if s.Rejection == "" && s.Pending == 0 && s.Held > 0 && !s.Stuck() && len(s.scenario.Nodes) > 0 {
		s.report(notRunning, model.Source{}, "%s held back, and its controller does not go on.", countIs(s.Held, s.Workload.Words().Replica()))
	}
}

// checkUnreported keeps check from passing a workload that the plan finds in trouble, whatever the cause.
func (c *checker) checkUnreported(checked []*subject) {
	reported := map[*model.Workload]bool{}
	for _, f := range c.result.Findings {
		reported[f.Workload] = reported[f.Workload] || f.Severity == Error
	}
	for _, s := range checked {
		switch {
		case len(c.scenario.Nodes) == 0 || reported[s.Workload]:
		case len(s.Faults) > 0:
			s.report(notRunning, model.Source{}, "%s", strings.Join(explain.DescribeFault(s.Faults[0]), " "))
		case s.Pending > 0:
			s.report(doesNotFit, model.Source{}, "%s waiting. %s", countIs(s.Pending, s.Workload.Words().Replica()), explain.Diagnose(c.planned, s.Outcome).Cause)
		}
	}
}

func (c *checker) checkRefusedObjects() {
	for _, object := range c.scenario.Refused {
		c.add(invalid, nil, object.Source, "%s is refused: %s.", object.Subject, object.Reason)
	}
}

// checkLosses covers every workload if nodes were made to die, since that was then the question.
func (c *checker) checkLosses(anyIntended bool) {
	if c.planned.QuorumLost {
		c.add(replicasLost, nil, c.scenario.Nodes[0].Source, "The swarm loses its quorum of managers.")
	}
	for _, o := range c.planned.Outcomes {
		if o.Lost > 0 && (o.Workload.Intended || !anyIntended || c.planned.LostNodes != nil) {
			c.add(replicasLost, o.Workload, o.Workload.Source, "%s lost, and nothing replaces them.", countIs(o.Lost, o.Workload.Words().Replica()))
		}
	}
}
