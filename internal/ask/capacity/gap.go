package capacity

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// gap is the replicas that do not run after a failure.
type gap struct {
	// homeless replicas would not run even if the dead Nodes were deleted.
	homeless int
	// awaiting replicas wait only for that, and the user has not accepted it.
	awaiting int
}

func (g gap) worst(other gap) gap {
	return gap{max(g.homeless, other.homeless), max(g.awaiting, other.awaiting)}
}

func (g gap) plus(other gap) gap {
	return gap{g.homeless + other.homeless, g.awaiting + other.awaiting}
}

// assumesDeletion reports whether the user accepts, for a workload, that dead Nodes are deleted.
func (a *assessor) assumesDeletion(w *model.Workload) bool {
	return a.accepted.Cover(note.DeadNodeDeleted.New("").On(w.Subject()))
}

func (a *assessor) gapOf(w *model.Workload, short, replaceable int) gap {
	if a.assumesDeletion(w) {
		return gap{homeless: short - replaceable}
	}
	return gap{short - replaceable, replaceable}
}

func (a *assessor) gapOfShortages(shortages []Shortage) (total gap) {
	for _, s := range shortages {
		total = total.plus(a.gapOf(s.Workload, s.Replicas(), s.Replaceable))
	}
	return total
}

// gapOfPlan measures a plan of the same inputs with more nodes.
func (a *assessor) gapOfPlan(enlarged *sim.Result) (total gap) {
	for _, pair := range compare.Pairs(a.planned, enlarged) {
		short := pair.After.Shortfall()
		if isDaemon(pair.After) {
			// A daemon that fails on the present nodes fails on their clones, and that is no reason to add none.
			short = pair.After.Pending
			if pair.Before.HasProblem() {
				short = min(pair.Before.Shortfall(), pair.After.Shortfall())
			}
		}
		short += max(0, pair.After.LackingVolumes()-pair.Before.LackingVolumes())
		total = total.plus(a.gapOf(pair.After.Workload, short, replaceableIn(pair.After)))
	}
	return total
}

func isDaemon(o *sim.Outcome) bool {
	return o.Workload.Mode == model.PerNode || o.Template() != nil && o.Template().Shape.Binding == model.Pinned
}

// replaceableIn counts the replicas of a plan's shortfall that deleting the dead Nodes brings back.
func replaceableIn(o *sim.Outcome) int {
	if d := o.NodeDeletion; d != nil && !d.Evicts {
		return max(0, o.Shortfall()-d.Outcome.Worst.Short)
	}
	return 0
}

// strandedBy lists what a failure strands, less what the user accepts.
func (a *assessor) strandedBy(l loss) []Shortage {
	return slices.DeleteFunc(l.shortages, func(s Shortage) bool {
		return s.OnlyAwaitsDeletion() && a.assumesDeletion(s.Workload)
	})
}
