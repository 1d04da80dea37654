package explain

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Editor applies edits to the inputs' own documents, and reads the result as a user's next run would.
type Editor interface {
	Try(edits []model.Edit) (model.Patch, *model.Scenario, error)
}

// Fix is a change that has been proved by planning again.
type Fix struct {
	Summary, GivesUp string
	// Places is how much the workload's count of placed replicas rises.
	Places int
	// Cures is set if nothing of the workload is then left waiting or refused.
	Cures bool
	// KeepsData is set if it keeps tasks from leaving a local volume behind.
	KeepsData bool
	// Target is "workload" or "nodes".
	Target string
	// Harms are the other workloads that it leaves worse off. GivesUp names them too.
	Harms []compare.Harm
	model.Patch

	edits []model.Edit
	risk  model.EditKind
	// usesReservedNodes is set if it tolerates the taint of a pool that the workload does not select.
	usesReservedNodes bool
}

// Advice is what can be done for one workload.
type Advice struct {
	// Fixes has the best of each kind, and the best of all first.
	Fixes []Fix
	// Withheld would help, but puts the workload on a dedicated pool that it does not select.
	// That is never the first advice, and there is no harmless fix to come before it.
	Withheld *Fix
	// CutShort is set if the budget ran out before every idea was tried.
	CutShort bool
}

// Prover finds fixes, within one budget for all the workloads that it is asked about.
type Prover struct {
	result *sim.Result
	editor Editor
	// plansLeft is fixed by the size of the inputs, so the same inputs give the same fixes.
	plansLeft int
	// cutShort is set once an idea for the workload in hand is left untried.
	cutShort bool
	// hasProblemLater is nil until it is needed.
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
		p.result.Examine(outcome, func(subject sim.Attempt) {
			s := analyse(p.result, outcome, subject)
			proposals, unselected = s.proposals(), s.unselectedTaints()
		})
	} else if outcome.Rejection != "" {
		proposals = rejectionProposals(outcome)
	}
	proposals = append(proposals, pinProposals(p.result, outcome.Whole())...)
	proposals = append(proposals, diskProposals(p.result, outcome.Whole())...)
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

// rankFixes keeps the best few fixes, and of those that are alike only the first.
func rankFixes(fixes []Fix) (advice Advice) {
	slices.SortStableFunc(fixes, compareFixes)
	const mostFixes = 5
	for _, fix := range fixes {
		switch {
		case fix.usesReservedNodes && len(advice.Fixes) == 0:
			advice.Withheld = cmp.Or(advice.Withheld, &fix)
		case len(advice.Fixes) < mostFixes && !slices.ContainsFunc(advice.Fixes, fix.addsNothingTo):
			advice.Fixes = append(advice.Fixes, fix)
		}
	}
	return advice
}

// compareFixes puts first those that leave other workloads and their nodes alone, and among
// those the ones that cure, and then the safest.
func compareFixes(a, b Fix) int {
	forOthers := cmp.Or(model.FalseFirst(len(a.Harms) > 0, len(b.Harms) > 0), model.FalseFirst(a.usesReservedNodes, b.usesReservedNodes))
	if a.Cures || b.Cures {
		return cmp.Or(forOthers, model.TrueFirst(a.Cures, b.Cures), cmp.Compare(a.rank(), b.rank()))
	}
	return cmp.Or(forOthers, b.Places-a.Places, cmp.Compare(a.rank(), b.rank()))
}

// rank is a fix's risk. To tolerate the taint of the pool that a workload selects only completes what it asks for.
func (f Fix) rank() model.EditKind {
	if f.risk == model.EditTolerate && len(f.edits) == 1 && !f.usesReservedNodes {
		return model.EditAddNodes
	}
	return f.risk
}

// addsNothingTo reports whether a better fix is of the same kind, or is a part of this one that does as well alone.
func (f Fix) addsNothingTo(better Fix) bool {
	isPart := !slices.ContainsFunc(better.edits, func(theirs model.Edit) bool {
		return !slices.ContainsFunc(f.edits, func(ours model.Edit) bool { return reflect.DeepEqual(ours, theirs) })
	})
	return better.risk == f.risk || better.Text == f.Text || isPart && better.Places >= f.Places
}

// harm measures what a fix does to others: one for each workload, and one for each replica that it costs.
func (f Fix) harm() (total int) {
	for _, h := range f.Harms {
		total += 1 + max(h.Short, h.Down)
	}
	return total
}

func riskOf(r remedy) model.EditKind {
	return slices.MaxFunc(r.edits, func(a, b model.Edit) int { return cmp.Compare(a.Kind, b.Kind) }).Kind
}

// smallest proves a proposal at its largest, then looks for the least that does as well.
func (p *Prover) smallest(ctx context.Context, proposal proposal, outcome *sim.Outcome) *Fix {
	best := p.prove(ctx, proposal.at(proposal.most), outcome)
	if best != nil {
		sort.Search(proposal.most-1, func(i int) bool {
			fix := p.prove(ctx, proposal.at(i+1), outcome)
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
	if started(after) <= started(before) && !keepsData(result, before, after) {
		return nil
	}
	fix := &Fix{
		Summary: r.summary, GivesUp: r.givesUp, Places: after.Placed - before.Placed, Cures: !after.Unplaced(),
		Target: "workload", Patch: patch, edits: r.edits, risk: riskOf(r), KeepsData: before.LeavesVolume(),
	}
	if r.edits[0].Workload == nil {
		fix.Target = "nodes"
	}
	fix.Harms = slices.DeleteFunc(compare.Harms(p.result, result), func(h compare.Harm) bool { return h.After == after })
	if len(fix.Harms) > 0 {
		fix.describeHarms()
	}
	return fix
}

// describeHarms has a fix say whom it harms, both where it is listed and where it is printed.
func (f *Fix) describeHarms() {
	var stories []string
	for _, h := range f.Harms {
		stories = append(stories, h.After.Workload.String()+" "+DescribeHarm(h))
	}
	harmed := english.Abridge(stories, 3)
	if costsNothing(f.GivesUp) {
		f.GivesUp = "what others need: " + harmed
	} else {
		f.GivesUp += "; " + harmed
	}
	if f.Caution != "" {
		f.Caution += "; "
	}
	f.Caution += "this fix does harm: " + harmed
}
