package prove

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// withRoom proves a remedy, which may be empty, together with the room that the group then needs.
// Where an autoscaler would make that room, the fix raises its limits, and adds nodes only for what it does not serve.
func (p *Prover) withRoom(ctx context.Context, first remedy.Remedy, g *group.Group) *Fix {
	if slices.ContainsFunc(slices.Concat(g.Members, p.lackRoom), remedy.StoppedByLimit) {
		if fix := p.withHigherLimits(ctx, first, g); fix != nil {
			return fix
		}
	}
	found := p.findNodes(ctx, first, g, nil)
	if found == nil {
		return nil
	}
	p.keepRoom(found.topUp, g)
	return p.judge(found.remedy, found.patch, found.result, g.Members)
}

// keepRoom has later groups start from the nodes that the full ones need.
func (p *Prover) keepRoom(topUp *grow.TopUp, g *group.Group) {
	if g.Kind == group.Full {
		p.room, p.lackRoom = topUp, g.Members
	}
}

// foundNodes is a remedy that has been given new nodes, and its plan.
type foundNodes struct {
	topUp *grow.TopUp
	// includesRoom is set if some of the nodes are those of another group's fix.
	includesRoom bool
	remedy       remedy.Remedy
	patch        model.Patch
	result       *sim.Result
}

// findNodes starts from a lower bound, and adds more after the first trial that leaves some waiting. The bound leaves out
// the workloads that the remedy itself is expected to serve. It returns nil if it comes to no plan.
func (p *Prover) findNodes(ctx context.Context, first remedy.Remedy, g *group.Group, served map[*model.Workload]bool) *foundNodes {
	topUp, wanted := grow.NewTopUp(p.result, slices.Concat(g.Members, p.lackRoom)), p.deservingRoom(g)
	if p.room != nil {
		topUp.StartFrom(p.room)
	}
	found := &foundNodes{topUp: topUp, includesRoom: len(topUp.Additions()) > 0}
	if g.Kind == group.SpreadCountsDeadDomain {
		topUp.AllowFor(g.Members)
	} else {
		topUp.Raise(p.result.End(), func(w *model.Workload) bool { return wanted(w) && !served[w] })
	}
	if first.Edits == nil && !p.hasPlansToSpare() && !p.plansInFull {
		topUp.RaiseDedicated(ctx, p.result, wanted)
	}
	for tries := plansForOne / 2; ; tries-- {
		found.remedy = remedy.AndNodes(p.result, first, topUp.Additions(), found.includesRoom)
		if found.remedy.Edits == nil {
			return nil
		}
		raised := false
		found.patch, found.result = p.planWith(ctx, found.remedy.Edits, func(end sim.TrialEnd) bool {
			// The last plan runs to its end whatever it leaves waiting, so that there is something to judge.
			raised = tries > 1 && p.plansLeft > 0 && topUp.Raise(end, wanted)
			return !raised
		})
		switch {
		case raised:
		case found.result == nil:
			return nil
		default:
			return found
		}
	}
}

// usualMargin is how much more than an autoscaler buys with no limit is nearly always enough with one.
const usualMargin = 0.5

// withHigherLimits sees what the autoscalers buy with no limits, and then proves limits that allow that.
// They buy otherwise once a limit is near, so limits often need a margin. That costs nothing until it is used.
func (p *Prover) withHigherLimits(ctx context.Context, first remedy.Remedy, g *group.Group) *Fix {
	served := map[*model.Workload]bool{}
	for _, o := range slices.Concat(g.Members, p.lackRoom) {
		served[o.Workload] = remedy.StoppedByLimit(o)
	}
	unlimited := p.findNodes(ctx, remedy.AndNoLimits(p.result, first), g, served)
	if unlimited == nil {
		return nil
	}
	placed, wanted := map[note.Subject]bool{}, p.deservingRoom(g)
	for _, o := range unlimited.result.Outcomes {
		placed[o.Workload.Subject()] = wanted(o.Workload) && !o.Unplaced()
	}
	noneMisses := func(end sim.TrialEnd) bool {
		for o := range end.Waiting() {
			if placed[o.Workload.Subject()] {
				return false
			}
		}
		return true
	}
	margins := []float64{usualMargin, 2}
	if p.hasPlansToSpare() {
		margins = append([]float64{0, 0.125}, margins...)
	}
	for _, margin := range margins {
		r := remedy.AndLimitsFor(p.result, unlimited.result, first, margin)
		r = remedy.AndNodes(p.result, r, unlimited.topUp.Additions(), unlimited.includesRoom)
		if r.Edits == nil {
			return nil
		}
		if patch, result := p.planWith(ctx, r.Edits, noneMisses); result != nil {
			p.keepRoom(unlimited.topUp, g)
			return p.judge(r, patch, result, g.Members)
		}
	}
	return nil
}

// deservingRoom tells the workloads that new nodes must be enough for: the group,
// those that lacked room already, and those that are well and must stay so.
func (p *Prover) deservingRoom(g *group.Group) func(*model.Workload) bool {
	troubled := map[note.Subject]bool{}
	for _, o := range p.result.Outcomes {
		if o.Unplaced() {
			troubled[o.Workload.Subject()] = true
		}
	}
	for _, o := range slices.Concat(g.Members, p.lackRoom) {
		delete(troubled, o.Workload.Subject())
	}
	return func(w *model.Workload) bool { return !troubled[w.Subject()] }
}

// withLeastLimit returns the least rise in the limits of one pool that cures some workloads, if there is one. That takes many plans.
func (p *Prover) withLeastLimit(ctx context.Context, members []*sim.Outcome) *Fix {
	waiting := max(0, slices.IndexFunc(members, func(o *sim.Outcome) bool { return o.Pending > 0 }))
	for _, proposal := range remedy.RaisedLimits(p.result, members[waiting]) {
		if fix := p.prove(ctx, proposal.At(proposal.Most), members, true); fix != nil && fix.Cures {
			return p.smallest(ctx, proposal, members)
		}
	}
	return nil
}
