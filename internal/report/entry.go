package report

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// entry is one workload of a report.
type entry struct {
	*sim.Outcome
	nodes         []sim.NodeCount
	message       string
	candidates    []explain.Candidate
	diagnosis     *explain.Diagnosis
	fixes         []explain.Fix
	withheldFix   *explain.Fix
	fixesCutShort bool
}

func (e *entry) template() *model.Template {
	if template := e.Template(); template != nil {
		return template
	}
	return &model.Template{}
}

func (e *entry) name() string { return workloadName(e.Workload) }

func workloadName(w *model.Workload) string {
	if w.Namespace == "" {
		return w.Name
	}
	return w.Namespace + "/" + w.Name
}

func (e *entry) tone() tone {
	switch {
	case e.Fit != sim.Sometimes && e.HasProblem() && !e.CuredByNodeDeletion():
		return bad
	case e.HasProblem() || e.unhealthy() || e.runsNowhere() || e.Workload.Halt != nil && !e.Workload.Halt.Routine:
		return doubt
	}
	return good
}

func (e *entry) mark() span {
	if e.Fit == sim.Sometimes {
		return span{"? ", yellow}
	}
	return e.tone().lead()
}

// interest ranks workloads for a table that cannot show them all.
func (e *entry) interest() int {
	switch {
	case e.HasProblem():
		return 2
	case e.Workload.Intended || e.Changes() || e.unhealthy():
		return 1
	}
	return 0
}

// stopped tells a workload that cannot go on from one whose replicas are still starting in turn.
func (e *entry) stopped() bool { return e.Pending > 0 || e.Rejection != "" }

// candidatesMatter is false where the trouble is not the want of a node, and the nodes' verdicts are on a replica that has one.
func (e *entry) candidatesMatter() bool {
	if e.Pending > 0 {
		blocked := e.Template().Shape.Blocked
		return blocked == nil || !blocked.Reported
	}
	return !e.HasProblem()
}

// runsNowhere holds for a daemon of the user's files that no node suits.
func (e *entry) runsNowhere() bool {
	return e.Workload.Mode == model.PerNode && e.Workload.Intended && e.Desired == 0
}

// halted says in a word or two why the workload gets no more replicas, or is "".
func (e *entry) halted() string {
	if e.Workload.Halt == nil {
		return ""
	}
	return e.Workload.Halt.State
}

// status sums a workload up in a few words.
func (e *entry) status(trials int) string {
	parts := []string{number(e.Placed) + " of " + number(e.Desired) + " placed"}
	parts = slices.Concat(parts, shortfalls(e.Pending, e.Rejected, e.Held, e.Lost), faultCounts(*e))
	status := strings.Join(append(parts, nonEmpty(e.halted())...), ", ")
	if e.HasProblem() && e.CuredByNodeDeletion() {
		status += " until the dead Node is deleted"
	}
	if e.Fit == sim.Sometimes {
		status += "; all fit in only " + number(e.FittedTrials) + " of " + count(trials, "trial")
	}
	return status
}

func shortfalls(pending, rejected, held, lost int) (parts []string) {
	if pending > 0 {
		parts = append(parts, number(pending)+" waiting")
	}
	if held > 0 {
		parts = append(parts, number(held)+" held back")
	}
	if rejected > 0 {
		parts = append(parts, number(rejected)+" refused")
	}
	if lost > 0 {
		parts = append(parts, number(lost)+" lost")
	}
	return parts
}

func (e *entry) causes() []string {
	return slices.Concat(nonEmpty(e.message, e.Rejection), e.faultLines(), nonEmpty(e.deadlock(), explain.DescribeNodeDeletion(e.Outcome)))
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// alterations leaves out the routine ones, which only the JSON lists.
func (e *entry) alterations() []string { return e.template().Alterations }
