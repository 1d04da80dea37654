package prove

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Fix is a change that has been proved by planning again.
type Fix struct {
	Summary, GivesUp string
	// Effect is on all the workloads that it is for, and Each on every one of them in turn.
	Effect
	Each []Effect
	// KeepsData is set if it keeps tasks from leaving a local volume behind.
	KeepsData bool
	// Target is "workload" or "nodes".
	Target string
	// Harms are the other workloads that it leaves worse off. GivesUp names them too.
	Harms []compare.Harm
	model.Patch

	// planned is the scenario that proved it, with any nodes that autoscalers added.
	planned *model.Scenario
	tried   remedy.Remedy
	// usesReservedNodes is set if it tolerates the taint of a pool that the workload does not select.
	usesReservedNodes bool
}

// Effect is what a fix does for some workloads.
type Effect struct {
	// Places is how much their count of placed replicas rises.
	Places int
	// Cures is set if nothing of them is then left waiting or refused.
	Cures bool
}

// Advice is what can be done for one workload, or for a group.
type Advice struct {
	// Fixes has the best of each kind, and the best of all first.
	Fixes []Fix
	// Withheld would help, but puts the workload on a dedicated pool that it does not select.
	// That is never the first advice, and there is no harmless fix to come before it.
	Withheld *Fix
	// CutShort is set if the budget ran out before every idea was tried.
	CutShort bool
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

// outdoes reports whether the advice would leave out a proposal's fix however well that did, so that proving it tells nothing.
func (a Advice) outdoes(proposal remedy.Proposal) bool {
	atBest := Fix{Effect: Effect{Cures: true}, tried: proposal.At(1), usesReservedNodes: proposal.UsesReservedNodes}
	return slices.ContainsFunc(a.Fixes, func(f Fix) bool { return f.tried.Risk() == atBest.tried.Risk() && compareFixes(f, atBest) <= 0 })
}

// compareFixes puts first those that leave other workloads and their nodes alone, and that cut no request deeply.
// Among those come first the ones that cure, then those that deploy in the usual way, and then the safest.
func compareFixes(a, b Fix) int {
	byHarm := cmp.Or(model.FalseFirst(len(a.Harms) > 0, len(b.Harms) > 0),
		model.FalseFirst(a.usesReservedNodes, b.usesReservedNodes), model.FalseFirst(a.tried.Drastic, b.tried.Drastic))
	bySafety := cmp.Or(model.FalseFirst(a.ClientSideOnly, b.ClientSideOnly), cmp.Compare(a.rank(), b.rank()))
	if a.Cures || b.Cures {
		return cmp.Or(byHarm, model.TrueFirst(a.Cures, b.Cures), bySafety)
	}
	return cmp.Or(byHarm, b.Places-a.Places, bySafety)
}

// rank is that of its remedy. To tolerate the taint of the pool that a workload selects only completes what it asks for.
func (f Fix) rank() remedy.Rank {
	doesMore := slices.ContainsFunc(f.tried.Edits, func(e model.Edit) bool {
		return e.Kind != model.EditTolerate && e.Kind != model.EditCorrect
	})
	if f.tried.Risk() == model.EditTolerate && !doesMore && !f.usesReservedNodes {
		return remedy.RankOf(model.EditAddNodes)
	}
	return f.tried.Rank()
}

// addsNothingTo reports whether a better fix is of the same kind, or is a part of this one that does as well alone.
func (f Fix) addsNothingTo(better Fix) bool {
	isPart := !slices.ContainsFunc(better.tried.Edits, func(theirs model.Edit) bool {
		return !slices.ContainsFunc(f.tried.Edits, func(ours model.Edit) bool { return reflect.DeepEqual(ours, theirs) })
	})
	return better.tried.Risk() == f.tried.Risk() || better.Text == f.Text || isPart && better.Places >= f.Places
}

func (f Fix) curesHarmlessly() bool { return f.Cures && len(f.Harms) == 0 }

// harm measures what a fix does to others: one for each workload, and one for each replica that it costs.
func (f Fix) harm() (total int) {
	for _, h := range f.Harms {
		total += 1 + max(h.Short, h.Down)
	}
	return total
}

// describeHarms has a fix say whom it harms, both where it is listed and where it is printed.
// If it is free in itself, the harm is all that it gives up.
func (f *Fix) describeHarms(free bool) {
	var harms []string
	for _, h := range f.Harms {
		harms = append(harms, h.After.Workload.String()+" "+explain.DescribeHarm(h))
	}
	harmed := english.Abridge(harms, 3)
	if free {
		f.GivesUp = "what others need: " + harmed
	} else {
		f.GivesUp += "; " + harmed
	}
	if f.Caution != "" {
		f.Caution += "; "
	}
	f.Caution += "this fix does harm: " + harmed
}
