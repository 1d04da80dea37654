package explain

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Workshop applies edits to the inputs' own documents, and reads the result as a user's next run would.
type Workshop interface {
	Try(edits []model.Edit) (model.Patch, *model.Scenario, error)
}

// Fix is a change that has been proved by planning again.
type Fix struct {
	Summary, GivesUp string
	// Places is how much the workload's count of placed replicas rises.
	Places int
	// Cures is set if nothing of the workload is then left waiting or refused.
	Cures bool
	// Target is "workload" or "nodes".
	Target string
	model.Patch

	risk model.EditKind
}

// Prover finds fixes, within one budget for all the workloads that it is asked about.
type Prover struct {
	result   *plan.Result
	workshop Workshop
	// plansLeft is fixed by the size of the inputs, so the same inputs give the same fixes.
	plansLeft int
	// cutShort is set once an idea for the workload in hand is left untried.
	cutShort bool
	// troubledLater is nil until it is needed.
	troubledLater map[*model.Workload]bool
}

// NewProver allows about as many plans as take some seconds.
func NewProver(result *plan.Result, workshop Workshop) *Prover {
	const budget, fewest, most = 4_000_000, 8, 2000
	size := len(result.Cluster.Nodes())
	for _, o := range result.Outcomes {
		size += o.Desired
	}
	return &Prover{result: result, workshop: workshop, plansLeft: min(most, max(fewest, budget/(size*result.Trials)))}
}

// Fixes returns the best fix of each kind: first those that cure, and among those the safest.
// It also reports whether the budget ran out before every idea was tried.
func (p *Prover) Fixes(outcome *plan.Outcome) (kept []Fix, cutShort bool) {
	var proposals []proposal
	if outcome.Pending > 0 {
		p.result.Examine(outcome, func(subject plan.Subject) { proposals = newSurvey(p.result, outcome, subject).proposals() })
	} else if outcome.Rejection != "" {
		proposals = quotaProposals(outcome)
	}
	// The safest are tried first, in case the budget runs out.
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(riskOf(a.at(1)), riskOf(b.at(1))) })
	var fixes []Fix
	p.cutShort = false
	for _, proposal := range proposals {
		if fix := p.smallest(proposal, outcome.Whole()); fix != nil {
			fixes = append(fixes, *fix)
		}
	}
	slices.SortStableFunc(fixes, func(a, b Fix) int {
		if a.Cures || b.Cures {
			return model.TrueFirst(a.Cures, b.Cures)
		}
		return b.Places - a.Places
	})
	const mostFixes = 5
	for _, fix := range fixes {
		// A fix is not the smallest if a part of it does as well alone.
		if len(kept) < mostFixes && !slices.ContainsFunc(kept, func(k Fix) bool {
			return k.risk == fix.risk || k.Text == fix.Text || strings.Contains(fix.Summary, k.Summary)
		}) {
			kept = append(kept, fix)
		}
	}
	return kept, p.cutShort
}

func riskOf(r remedy) model.EditKind {
	return slices.MaxFunc(r.edits, func(a, b model.Edit) int { return cmp.Compare(a.Kind, b.Kind) }).Kind
}

// smallest proves a proposal at its largest, then looks for the least that does as well.
func (p *Prover) smallest(proposal proposal, outcome *plan.Outcome) *Fix {
	best := p.prove(proposal.at(proposal.most), outcome)
	if best != nil {
		sort.Search(proposal.most-1, func(i int) bool {
			fix := p.prove(proposal.at(i+1), outcome)
			if fix == nil || fix.Places < best.Places || best.Cures && !fix.Cures {
				return false
			}
			best = fix
			return true
		})
	}
	return best
}

// prove returns nil unless the remedy places more of the workload.
func (p *Prover) prove(r remedy, before *plan.Outcome) *Fix {
	if p.plansLeft == 0 {
		p.cutShort = true
		return nil
	}
	patch, scenario, err := p.workshop.Try(r.edits)
	if err != nil {
		return nil
	}
	p.plansLeft--
	result, err := p.result.Replan(scenario)
	if err != nil {
		return nil
	}
	afterwards := map[string]*plan.Outcome{}
	for _, o := range result.Outcomes {
		afterwards[o.Workload.String()] = o
	}
	after := afterwards[before.Workload.String()]
	if after == nil || after.Placed <= before.Placed || crossesBoundary(p.result, before, result, after) {
		return nil
	}
	fix := &Fix{
		Summary: r.summary, GivesUp: r.givesUp, Places: after.Placed - before.Placed, Cures: !after.Unplaced(),
		Target: "workload", Patch: patch, risk: riskOf(r),
	}
	if r.edits[0].Workload == nil {
		fix.Target = "nodes"
	}
	var harmed []string
	for _, other := range p.result.Outcomes {
		if now := afterwards[other.Workload.String()]; now != nil && other.Fit == plan.Always && now.Shortfall() > 0 {
			harm := fmt.Sprintf("%s is then %s short", other.Workload, model.Count(now.Shortfall(), "replica"))
			if now.Fit == plan.Sometimes {
				harm += fmt.Sprintf(" in %d of %d trials", result.Trials-now.FittedTrials, result.Trials)
			}
			harmed = append(harmed, harm)
		}
	}
	if harmed != nil {
		fix.GivesUp += "; " + model.Abridge(harmed, 3)
	}
	return fix
}
