// Package prove turns remedies into fixes. A Prover has an Editor write each remedy into the documents, and plans again.
// Only what helps becomes a Fix.
package prove

import (
	"context"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Editor applies edits to the inputs' own documents, and reads the result as a user's next run would.
type Editor interface {
	Try(edits []model.Edit) (model.Patch, *model.Scenario, error)
}

// Prover finds fixes, within one budget for all the workloads that it is asked about.
type Prover struct {
	// OnTrial, if set, is called after each trial of each plan.
	OnTrial func(number, of int)

	result    *sim.Result
	editor    Editor
	replanner *sim.Replanner
	// plansLeft is fixed by the size of the inputs, so the same inputs give the same fixes.
	plansLeft int
	// favoured counts the causes that are still to get plansForOne, whatever the budget.
	favoured int
	// cutShort is set once an idea for the workload in hand is left untried.
	cutShort bool
	// trialsAgree is set if no workload competes with another, as far as the plan's trials show.
	trialsAgree bool
	// plansInFull turns off every shortcut, so that tests can compare the two.
	plansInFull bool
	// hasProblemLater says which workloads have one once the terminating replicas have gone. It is nil until it is needed.
	hasProblemLater map[*model.Workload]bool
	// room is the nodes that were found for the workloads that lack it, and lackRoom those workloads.
	room     *grow.TopUp
	lackRoom []*sim.Outcome
}

// plansForOne is enough to try every idea for a usual workload.
const plansForOne = 24

// NewProver allows about as many plans as take some seconds, and on any inputs enough for the first few causes.
func NewProver(result *sim.Result, editor Editor) *Prover {
	const budget, most, favoured = 4_000_000, 2000, 8
	p := &Prover{result: result, editor: editor, replanner: result.NewReplanner(), favoured: favoured, trialsAgree: true}
	size := len(result.Cluster.Nodes())
	for _, o := range result.Outcomes {
		size += o.Desired
		p.trialsAgree = p.trialsAgree && o.Fit != sim.Sometimes && o.Worst.Short == o.Shortfall()
	}
	p.plansLeft = min(most, budget/(size*result.Trials))
	return p
}

// hasPlansToSpare is true of inputs that are small enough for a search to take many more plans than it must.
func (p *Prover) hasPlansToSpare() bool { return p.plansLeft > 2*plansForOne }

// Advise finds and ranks the fixes for a workload. It fails only if the context ends.
func (p *Prover) Advise(ctx context.Context, outcome *sim.Outcome) (Advice, error) {
	return p.withinBudget(ctx, func() Advice {
		if needsSeparating(outcome.Whole().Workload) {
			return p.separate(ctx, outcome.Whole())
		}
		var fixes []Fix
		for _, proposal := range remedy.For(p.result, outcome, outcome.Shortfall()) {
			if !p.plansInFull && rankFixes(fixes).outdoes(proposal) {
				continue
			}
			if fix := p.smallest(ctx, proposal, []*sim.Outcome{outcome.Whole()}); fix != nil {
				fixes = append(fixes, *fix)
			}
		}
		return rankFixes(fixes)
	})
}

// withinBudget runs the search for one cause.
func (p *Prover) withinBudget(ctx context.Context, search func() Advice) (Advice, error) {
	p.cutShort = false
	before := p.plansLeft
	if p.favoured > 0 {
		p.plansLeft = max(p.plansLeft, plansForOne)
	}
	allowed := p.plansLeft
	advice := search()
	spent := allowed - p.plansLeft
	p.plansLeft = max(0, before-spent)
	if spent > 0 {
		p.favoured--
	}
	if err := ctx.Err(); err != nil {
		return Advice{}, err
	}
	advice.CutShort = p.cutShort
	return advice, nil
}

// smallest finds the least size of a proposal that does as well, for some workloads, as its largest.
func (p *Prover) smallest(ctx context.Context, proposal remedy.Proposal, members []*sim.Outcome) *Fix {
	var best *Fix
	most, start := proposal.Most, proposal.Start
	if start > 0 && start < most && !p.plansInFull {
		// No size can do better than to cure and do no harm.
		if fix := p.prove(ctx, proposal.At(start), members, true); fix != nil && fix.curesHarmlessly() {
			best, most = fix, start
		}
	}
	if best == nil {
		best = p.prove(ctx, proposal.At(most), members, false)
	}
	if best == nil {
		return nil
	}
	suffices := func(size int) bool {
		fix := p.prove(ctx, proposal.At(size), members, best.Cures)
		if fix == nil || fix.Places < best.Places || best.Cures && !fix.Cures || fix.harm() > best.harm() {
			return false
		}
		best = fix
		return true
	}
	if proposal.Used == nil || p.hasPlansToSpare() {
		grow.Fewest(1, most, start, suffices)
	} else if size := int(math.Ceil(float64(max(1, proposal.Used(best.planned))) * (1 + usualMargin))); size < most {
		// An autoscaler starts a plan again for each purchase, so a search would take a long time.
		suffices(size)
	}
	best.usesReservedNodes = proposal.UsesReservedNodes
	return best
}

// prove returns nil unless the remedy helps the workloads. With mustCure it may also do so if it does not cure them.
func (p *Prover) prove(ctx context.Context, r remedy.Remedy, members []*sim.Outcome, mustCure bool) *Fix {
	patch, result := p.planWith(ctx, r.Edits, func(end sim.TrialEnd) bool { return !p.isHopeless(end, r, members, mustCure) })
	if result == nil {
		return nil
	}
	return p.judge(r, patch, result, members)
}

// isHopeless reports whether one trial shows already that a remedy fails.
func (p *Prover) isHopeless(end sim.TrialEnd, r remedy.Remedy, members []*sim.Outcome, mustCure bool) bool {
	before := members[0]
	after := end.Outcome(before.Workload)
	switch {
	case after == nil || after.Shortfall()+after.LackingVolumes() == 0:
		return false
	case mustCure:
		return true
	case len(members) > 1 || before.LeavesVolume() || r.LowersCount():
		return false
	}
	// A plan shows its first trial unless another leaves more waiting. If that one helps nobody,
	// the remedy could show a gain only in a trial where it does more harm than good.
	return end.Number == 0 && p.trialsAgree && started(after) <= started(before) && end.Shortfall() >= p.result.Shortfall()
}

// planWith makes some edits and plans again, for as long as goOn wishes. The result is nil if the edits cannot be made
// or planned, if the plan is given up, if the budget is spent, or if the context has ended.
func (p *Prover) planWith(ctx context.Context, edits []model.Edit, goOn func(sim.TrialEnd) bool) (model.Patch, *sim.Result) {
	if p.plansLeft == 0 || ctx.Err() != nil {
		p.cutShort = true
		return model.Patch{}, nil
	}
	patch, scenario, err := p.editor.Try(edits)
	if err != nil {
		return patch, nil
	}
	p.plansLeft--
	var result *sim.Result
	if p.plansInFull {
		result, err = p.result.Replan(ctx, scenario)
	} else {
		result, err = p.replanner.Plan(ctx, scenario, func(end sim.TrialEnd) bool {
			if p.OnTrial != nil {
				p.OnTrial(end.Number+1, max(end.Number+1, p.result.Trials))
			}
			return goOn(end)
		})
	}
	if err != nil {
		return patch, nil
	}
	return patch, result
}

// NoteTerminating changes a diagnosis to say that some workloads need only wait for terminating replicas,
// if planning again without those proves so.
func (p *Prover) NoteTerminating(ctx context.Context, d *explain.Diagnosis, outcomes ...*sim.Outcome) error {
	if !outcomes[0].HasProblem() || p.result.Terminating == 0 {
		return nil
	}
	if p.hasProblemLater == nil {
		later, err := p.result.OnceTerminated(ctx)
		if err != nil {
			return err
		}
		p.hasProblemLater = map[*model.Workload]bool{}
		for _, o := range later.Outcomes {
			p.hasProblemLater[o.Workload] = o.HasProblem()
		}
	}
	if !slices.ContainsFunc(outcomes, func(o *sim.Outcome) bool { return p.hasProblemLater[o.Whole().Workload] }) {
		d.Evidence = append([]string{"Until then, " + english.LowerFirst(d.Cause)}, d.Evidence...)
		d.Cause = english.Sentence("no fix is needed if %s can end, since everything then fits",
			english.Count(p.result.Terminating, "terminating replica"))
	}
	return nil
}
