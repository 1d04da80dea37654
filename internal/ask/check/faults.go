package check

import (
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// faultReport says how check reports one kind of fault that the plan found.
type faultReport struct {
	// finding is nil if another check finds the same thing, and says more about it.
	finding *Kind
	// everyWorkload is set for a breach of policy, which is reported even for a workload that is not in the files.
	everyWorkload bool
}

// faultReports is the one mapping from faults to findings. Any kind that is not listed becomes not-running,
// so a new kind of fault fails the check before anyone has thought about it here.
var faultReports = map[model.FaultKind]faultReport{
	model.Unschedulable:    {},                    // does-not-fit or rule-matches-no-node
	model.LimitTooSmall:    {},                    // size-too-small
	model.CrossesBoundary:  {everyWorkload: true}, // running-crosses-tenant or running-breaks-residency
	model.MayCrossBoundary: {finding: mayCrossTenant, everyWorkload: true},
	model.NotApart:         {finding: notApart, everyWorkload: true},
	model.LeavesVolume:     {finding: volumeLeftBehind},
}

func reportOf(fault sim.Fault) faultReport {
	if report, listed := faultReports[fault.Kind]; listed {
		return report
	}
	return faultReport{finding: notRunning}
}

// checkFaults reports either the faults that count for every workload, or the rest.
func (s *workloadChecker) checkFaults(everyWorkload bool) {
	for _, fault := range s.Faults {
		report := reportOf(fault)
		if report.finding != nil && report.everyWorkload == everyWorkload {
			s.reportFault(report.finding, fault)
		}
	}
}

func (s *workloadChecker) reportFault(kind *Kind, fault sim.Fault) {
	at := s.Workload.Source
	if kind == volumeLeftBehind {
		at = s.Workload.Volumes[0].Source
	}
	s.report(kind, at, "%s", strings.Join(explain.DescribeFault(fault), " "))
}

// checkHeldBack reports replicas that a controller will not create, when no other finding would say why.
func (s *workloadChecker) checkHeldBack() {
	if s.Rejection == "" && s.Pending == 0 && s.Held > 0 && !s.Stuck() && len(s.scenario.Nodes) > 0 {
		s.report(notRunning, model.Source{}, "%s held back, and its controller creates no more.", s.replicasAre(s.Held))
	}
}

// checkUnreported is the safety net: it gives an error to each workload that has a problem in the plan and no error yet.
func (c *checker) checkUnreported(checked []*workloadChecker) {
	reported := map[*model.Workload]bool{}
	for _, f := range c.result.Findings {
		if f.Severity == Error {
			reported[f.Workload] = true
		}
	}
	for _, s := range checked {
		switch {
		case len(c.scenario.Nodes) == 0 && !c.scenario.Autoscales() || reported[s.Workload]:
		case len(s.Faults) > 0:
			s.reportFault(notRunning, s.Faults[0])
		case s.Pending > 0:
			s.report(doesNotFit, model.Source{}, "%s waiting. %s", s.replicasAre(s.Pending), explain.Diagnose(c.planned, s.Outcome).Cause)
		}
	}
}

func (c *checker) checkRefusedObjects() {
	for _, object := range c.scenario.Refused {
		c.add(invalid, nil, object.Source, "%s is refused: %s", object.Subject, english.FullStop(object.Reason))
	}
}

// checkLosses reports replicas that nothing replaces. With --lose it covers every workload, since the loss is then the question.
func (c *checker) checkLosses(anyIntended bool) {
	if c.planned.QuorumLost {
		c.add(replicasLost, nil, c.scenario.Nodes[0].Source, "The swarm loses its quorum of managers.")
	}
	for _, o := range c.planned.Outcomes {
		w := o.Workload
		if o.Lost > 0 && (w.Intended || !anyIntended || c.planned.LostNodes != nil) {
			c.add(replicasLost, w, w.Source, "%s lost, and nothing replaces them.", countIs(o.Lost, w.Words().Replica()))
		}
	}
}
