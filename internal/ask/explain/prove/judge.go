package prove

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain/remedy"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// judge makes a fix of a remedy, given the plan of its text. It returns nil unless the remedy
// starts more replicas of some workloads, and keeps each within its boundaries and with its data.
func (p *Prover) judge(r remedy.Remedy, patch model.Patch, result *sim.Result, members []*sim.Outcome) *Fix {
	fix := &Fix{
		Summary: r.Summary, GivesUp: r.GivesUp, Effect: Effect{Cures: true}, KeepsData: members[0].LeavesVolume(),
		Target: "workload", Patch: patch, tried: r, planned: result.Scenario(),
	}
	afterwards := compare.Counterparts(p.result, result, members)
	gain, helps := 0, false
	for i, before := range members {
		after := afterwards[before]
		if after == nil || crossesBoundary(p.result, before, result, after) {
			return nil
		}
		// These two look at every workload, and differ only for one that has data on its nodes.
		if w := before.Workload; i == 0 || len(w.Volumes) > 0 || w.BindMounts != nil {
			if leavesVolume(p.result, result, after) || loosensPin(p.result, result, after, r.Edits) {
				return nil
			}
		}
		own := Effect{Places: after.Placed - before.Placed, Cures: !after.Unplaced()}
		fix.Each, fix.Places, fix.Cures = append(fix.Each, own), fix.Places+own.Places, fix.Cures && own.Cures
		gain += started(after) - started(before)
		asksForWhatFits := r.LowersCount() && !after.HasProblem()
		helps = helps || asksForWhatFits || before.LeavesVolume() && keepsData(result, before, after)
	}
	if gain <= 0 && !helps && (len(members) == 1 || !fix.Cures) {
		return nil
	}
	if r.Edits[0].Workload == nil {
		fix.Target = "nodes"
	}
	if patch.ClientSideOnly {
		fix.GivesUp += "; server-side apply refuses this change, so make it once with plain kubectl apply"
	}
	// One of several workloads can be harmed by what helps the others.
	fix.Harms = slices.DeleteFunc(compare.Harms(p.result, result), func(h compare.Harm) bool {
		return len(members) == 1 && h.Before == members[0]
	})
	if len(fix.Harms) > 0 {
		fix.describeHarms(r.Free)
	}
	return fix
}

// started counts the replicas of the newest revision that have a node, less those that lack a volume there.
func started(o *sim.Outcome) int { return o.Placed - o.LackingVolumes() }
