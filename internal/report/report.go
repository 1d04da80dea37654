// Package report renders one result as text or JSON.
package report

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/explain"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Report is a plan's result, narrowed to the workloads that were asked about.
type Report struct {
	result  *plan.Result
	entries []entry
	summary summary
}

type entry struct {
	*plan.Outcome
	nodes         []plan.NodeCount
	message       string
	candidates    []explain.Candidate
	diagnosis     *explain.Diagnosis
	fixes         []explain.Fix
	fixesCutShort bool
}

type summary struct {
	Placed   int `json:"placed"`
	Pending  int `json:"pending"`
	Rejected int `json:"rejected"`
	Held     int `json:"held"`
	Lost     int `json:"lost"`
	Trials   int `json:"trials"`
}

// New reports on some of a result's outcomes.
func New(result *plan.Result, outcomes []*plan.Outcome, wording explain.Wording) *Report {
	r := &Report{result: result, summary: summary{Trials: result.Trials}}
	for _, o := range outcomes {
		r.entries = append(r.entries, entry{Outcome: o, nodes: result.Nodes(o), message: explain.Message(result, o, wording)})
		r.summary.Placed += o.Placed
		r.summary.Pending += o.Pending
		r.summary.Rejected += o.Rejected
		r.summary.Held += o.Held
		r.summary.Lost += o.Lost
	}
	return r
}

// BadNews reports whether anything waits or is refused, in any trial.
func (r *Report) BadNews() bool {
	return r.result.QuorumLost || slices.ContainsFunc(r.entries, func(e entry) bool { return e.Troubled() })
}

// Warnings returns what is not part of the answer but should be known.
func (r *Report) Warnings() []string { return r.result.Warnings }

const sampledNote = "above 100 nodes kube-scheduler scores only a sample of them, so it may choose other nodes than these"

func (e *entry) template() *model.Template {
	if template := e.Template(); template != nil {
		return template
	}
	return &model.Template{}
}
