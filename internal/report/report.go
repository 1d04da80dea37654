// Package report renders results as text, JSON, HTML and SARIF.
package report

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Report is a plan's result, narrowed to the workloads that were asked about.
type Report struct {
	result  *sim.Result
	wording model.Wording
	entries []entry
	summary summary
	// judgement and refused are set by Judged.
	judgement verdict.Judgement
	refused   []model.RefusedObject
	// short holds the workloads, asked about or not, with replicas that wait or are refused.
	short map[*model.Workload]bool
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
func New(result *sim.Result, outcomes []*sim.Outcome, wording model.Wording) *Report {
	r := &Report{result: result, wording: wording, summary: summary{Trials: result.Trials}, short: map[*model.Workload]bool{}}
	for _, o := range result.Outcomes {
		r.short[o.Workload] = o.Pending+o.Rejected > 0
	}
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

func (r *Report) words() model.Vocabulary { return r.result.Scenario().Behaviour.Words }

// entriesThat returns a copy of the entries that pass a test.
func (r *Report) entriesThat(test func(*entry) bool) (passed []entry) {
	for i := range r.entries {
		if test(&r.entries[i]) {
			passed = append(passed, r.entries[i])
		}
	}
	return passed
}

// Judged gives the report its verdict, and the refused objects that are part of the question.
func (r *Report) Judged(judgement verdict.Judgement, refused []model.RefusedObject) *Report {
	r.judgement, r.refused = judgement, refused
	return r
}

// Verdicts that text and pages share.
const (
	allWell     = "Nothing has to wait and nothing is refused"
	noWorkloads = "The inputs hold no workloads"
	noQuorum    = "The swarm does not survive: it loses its quorum of managers"
)

// outcome is the headline of the plan.
func (r *Report) outcome() (tone, string) { return headline(r.judgement, r.found()) }

func (r *Report) anyTrouble() bool {
	return r.result.QuorumLost || len(r.refused) > 0 || slices.ContainsFunc(r.entries, func(e entry) bool { return e.HasProblem() })
}

// found sums the plan up, in a sentence with no full stop.
func (r *Report) found() string {
	placed := count(r.summary.Placed, r.words().Replica()) + " placed"
	unhealthy := len(r.entriesThat((*entry).unhealthy))
	switch {
	case r.result.QuorumLost:
		return noQuorum
	case r.anyTrouble():
		return r.trouble()
	case len(r.entries) == 0:
		return noWorkloads
	case r.result.Overcommits() != nil:
		return "Capacity is overcommitted: " + placed
	case unhealthy > 0:
		return "Everything is placed, with " + count(unhealthy, "workload") + " unhealthy"
	case r.judgement.Verdict != verdict.OK:
		return placed
	}
	return "Everything fits: " + placed
}

func (r *Report) trouble() string {
	s := r.summary
	var parts []string
	if total := s.Placed + s.Pending + s.Rejected + s.Held + s.Lost; total > 0 {
		parts = append(parts, number(s.Placed)+" of "+count(total, r.words().Replica())+" placed")
	}
	parts = slices.Concat(parts, shortfalls(s.Pending, s.Rejected, s.Held, s.Lost), faultCounts(r.entries...))
	if stuck := len(r.entriesThat((*entry).Stuck)); stuck > 0 {
		parts = append(parts, count(stuck, "rollout")+" stuck")
	}
	uncounted := r.entriesThat(func(e *entry) bool { return e.Rejection != "" && e.Rejected == 0 })
	if refused := len(r.refused) + len(uncounted); refused > 0 {
		parts = append(parts, count(refused, "object")+" refused")
	}
	if awaiting := len(r.entriesThat((*entry).CuredByNodeDeletion)); awaiting > 0 {
		parts = append(parts, count(awaiting, "workload")+" waiting only for a dead Node to be deleted")
	}
	return strings.Join(parts, ", ")
}
