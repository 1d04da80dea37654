package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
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
	result *sim.Result
	editor Editor
	// plansLeft is fixed by the size of the inputs, so the same inputs give the same fixes.
	plansLeft int
	// cutShort is set once an idea for the workload in hand is left untried.
	cutShort bool
	// hasProblemLater says which workloads have one once the terminating replicas have gone. It is nil until it is needed.
	hasProblemLater map[*model.Workload]bool
}

// NewProver allows about as many plans as take some seconds.
func NewProver(result *sim.Result, editor Editor) *Prover {
	const budget, fewest, most = 4_000_000, 8, 2000
	size := len(result.Cluster.Nodes())
	for _, o := range result.Outcomes {
		size += o.Desired
	}
	return &Prover{result: result, editor: editor, plansLeft: min(most, max(fewest, budget/(size*result.Trials)))}
}

// Advise finds and ranks the fixes for a workload. It fails only if the context ends.
func (p *Prover) Advise(ctx context.Context, outcome *sim.Outcome) (advice Advice, err error) {
	p.cutShort = false
	if needsSeparating(outcome.Whole().Workload) {
		advice = p.separate(ctx, outcome.Whole())
	} else {
		advice = rankFixes(p.proveAll(ctx, outcome))
	}
	if err := ctx.Err(); err != nil {
		return Advice{}, err
	}
	advice.CutShort = p.cutShort
	return advice, nil
}

// proveAll returns every proposal that helps, each at its smallest.
func (p *Prover) proveAll(ctx context.Context, outcome *sim.Outcome) (fixes []Fix) {
	var proposals []proposal
	var unselected []model.Taint
	if outcome.Pending > 0 {
		p.result.Examine(outcome, func(attempt sim.Attempt) {
			an := analyse(p.result, outcome, attempt)
			proposals, unselected = an.proposals(), an.unselectedTaints()
		})
	} else if outcome.Rejection != "" {
		proposals = rejectionProposals(outcome)
	}
	proposals = append(proposals, pinProposals(p.result, outcome.Whole())...)
	proposals = append(proposals, diskProposals(p.result, outcome.Whole())...)
	proposals = append(proposals, minimumProposals(outcome.Whole())...)
	// The safest are tried first, in case the budget runs out.
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(riskOf(a.at(1)), riskOf(b.at(1))) })
	for _, proposal := range proposals {
		if fix := p.smallest(ctx, proposal, outcome.Whole()); fix != nil {
			fix.usesReservedNodes = slices.ContainsFunc(fix.edits, func(e model.Edit) bool {
				return e.Kind == model.EditTolerate && slices.Contains(unselected, e.Taint)
			})
			fixes = append(fixes, *fix)
		}
	}
	return fixes
}

// smallest proves a proposal at its largest, then looks for the least that does as well.
func (p *Prover) smallest(ctx context.Context, proposal proposal, outcome *sim.Outcome) *Fix {
	best := p.prove(ctx, proposal.at(proposal.most), outcome)
	if best != nil {
		grow.Fewest(1, proposal.most, proposal.start, func(size int) bool {
			fix := p.prove(ctx, proposal.at(size), outcome)
			if fix == nil || fix.Places < best.Places || best.Cures && !fix.Cures || fix.harm() > best.harm() {
				return false
			}
			best = fix
			return true
		})
	}
	return best
}

// planWith makes some edits and plans again. The result is nil if the edits cannot be made or planned,
// if the budget is spent, or if the context has ended.
func (p *Prover) planWith(ctx context.Context, edits []model.Edit) (model.Patch, *sim.Result) {
	if p.plansLeft == 0 || ctx.Err() != nil {
		p.cutShort = true
		return model.Patch{}, nil
	}
	patch, scenario, err := p.editor.Try(edits)
	if err != nil {
		return patch, nil
	}
	p.plansLeft--
	result, err := p.result.Replan(ctx, scenario)
	if err != nil {
		return patch, nil
	}
	return patch, result
}

// prove returns nil unless the remedy places more of the workload.
func (p *Prover) prove(ctx context.Context, r remedy, before *sim.Outcome) *Fix {
	patch, result := p.planWith(ctx, r.edits)
	if result == nil {
		return nil
	}
	after := compare.Find(result, before.Workload)
	if after == nil || crossesBoundary(p.result, before, result, after) || leavesVolume(p.result, result, after) {
		return nil
	}
	if loosensPin(p.result, result, after, r.edits) {
		return nil
	}
	asksForWhatFits := riskOf(r) == model.EditMinimum && !after.HasProblem()
	if started(after) <= started(before) && !keepsData(result, before, after) && !asksForWhatFits {
		return nil
	}
	fix := &Fix{
		Summary: r.summary, GivesUp: r.givesUp, Places: after.Placed - before.Placed, Cures: !after.Unplaced(),
		Target: "workload", Patch: patch, edits: r.edits, risk: riskOf(r), KeepsData: before.LeavesVolume(),
	}
	if r.edits[0].Workload == nil {
		fix.Target = "nodes"
	}
	if patch.ClientSideOnly {
		fix.GivesUp += "; server-side apply refuses this change, so make it once with plain kubectl apply"
	}
	fix.Harms = slices.DeleteFunc(compare.Harms(p.result, result), func(h compare.Harm) bool { return h.After == after })
	if len(fix.Harms) > 0 {
		fix.describeHarms(r.free)
	}
	return fix
}

// NoteTerminating changes a diagnosis to say that the workload needs only to wait for terminating replicas,
// if planning again without them proves so.
func (p *Prover) NoteTerminating(ctx context.Context, outcome *sim.Outcome, d *Diagnosis) error {
	if !outcome.HasProblem() || p.result.Terminating == 0 {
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
	if !p.hasProblemLater[outcome.Whole().Workload] {
		d.Evidence = append([]string{"Until then: " + d.Cause}, d.Evidence...)
		d.Cause = sentence("it needs no fix if %s can end: all of it then fits", english.Count(p.result.Terminating, "terminating replica"))
	}
	return nil
}
