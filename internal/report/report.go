// Package report renders results as text, JSON, HTML and SARIF.
package report

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/explain"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Report is a plan's result, narrowed to the workloads that were asked about.
type Report struct {
	result  *plan.Result
	wording explain.Wording
	entries []entry
	summary summary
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
func New(result *plan.Result, outcomes []*plan.Outcome, wording explain.Wording) *Report {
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

// entriesThat returns a copy of the entries that pass a test.
func (r *Report) entriesThat(test func(*entry) bool) (passed []entry) {
	for i := range r.entries {
		if test(&r.entries[i]) {
			passed = append(passed, r.entries[i])
		}
	}
	return passed
}

// BadNews reports whether anything waits or is refused, in any trial.
func (r *Report) BadNews() bool {
	return r.result.QuorumLost || slices.ContainsFunc(r.entries, func(e entry) bool { return e.Troubled() })
}

// Verdicts that text and pages share.
const (
	allWell     = "Nothing has to wait and nothing is refused"
	noWorkloads = "The inputs hold no workloads"
	noQuorum    = "The swarm does not survive: it loses its quorum of managers"
)

// outcome sums the plan up, in a sentence with no full stop.
func (r *Report) outcome() (tone, string) {
	s := r.summary
	switch {
	case r.result.QuorumLost:
		return bad, noQuorum
	case len(r.entries) == 0:
		return doubt, noWorkloads
	case !r.BadNews() && r.result.Overcommits() != nil:
		return doubt, "Capacity is overcommitted: " + count(s.Placed, "replica") + " placed"
	case !r.BadNews():
		return good, "Everything fits: " + count(s.Placed, "replica") + " placed"
	}
	total := s.Placed + s.Pending + s.Rejected + s.Held + s.Lost
	parts := append([]string{number(s.Placed) + " of " + count(total, "replica") + " placed"}, shortfalls(s.Pending, s.Rejected, s.Held, s.Lost)...)
	if stuck := len(r.entriesThat((*entry).Stuck)); stuck > 0 {
		parts = append(parts, count(stuck, "rollout")+" stuck")
	}
	return bad, strings.Join(parts, ", ")
}

// Warnings returns what is not part of the answer but should be known.
func (r *Report) Warnings() []string { return r.result.Warnings }

// caveats are what may make the real outcome differ.
func (r *Report) caveats() []string {
	if r.result.Sampled {
		return append([]string{sampledNote}, r.result.NotModelled...)
	}
	return r.result.NotModelled
}

const sampledNote = "above 100 nodes kube-scheduler scores only a sample of them, so it may choose other nodes than these"
