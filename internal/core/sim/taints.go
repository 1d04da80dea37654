package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// checkTaintEvictions plays out the evictions that taints are about to cause, which the plan
// itself does not show. A workload that they leave short has a fault.
func (r *Result) checkTaintEvictions(ctx context.Context) error {
	p := r.planner
	facing := func(o *Outcome) []*controlplane.Replica {
		return slices.DeleteFunc(slices.Concat(o.placed, o.previous), func(rep *controlplane.Replica) bool { return !rep.FacesEviction() })
	}
	anyFaces := func(o *Outcome) bool {
		faces := (*controlplane.Replica).FacesEviction
		return !o.steady && (slices.ContainsFunc(o.placed, faces) || slices.ContainsFunc(o.previous, faces))
	}
	if p.options.evicting || !slices.ContainsFunc(r.Outcomes, anyFaces) {
		return nil
	}
	options := p.options
	options.Trials, options.Progress, options.evicting = r.Trials, nil, true
	after, err := Run(ctx, p.scenario, options)
	if err != nil {
		return err
	}
	for i, o := range r.Outcomes {
		evicted, short := facing(o), after.Outcomes[i].Shortfall()-o.Shortfall()
		switch {
		case len(evicted) == 0:
		case short > 0:
			for _, rep := range evicted {
				tainted := "the node"
				if rep.HasTaintedDevice() {
					tainted = "one of its devices"
				}
				cause := fmt.Sprintf("A NoExecute taint on %s is about to evict it, and the workload is then %s short.",
					tainted, english.Count(short, "replica"))
				o.addFault(model.Fault{Kind: model.TaintEvicts, Cause: cause}, rep)
			}
		default:
			p.base.Notes.Add(note.ComingEviction.New("a taint on %s will evict %s, shown here as running; there is room to replace them",
				evicted[0].NodeName(), english.Count(len(evicted), "replica")).Of(o.Workload.Subject()))
		}
	}
	return nil
}
