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

// shortagesOfPlan lists what a plan of the same inputs leaves short, as far as its nodes bear on that. They have no messages.
func (a *assessor) shortagesOfPlan(plan *sim.Result) (shortages []Shortage) {
	for pair := range compare.Pairs(a.planned, plan) {
		o := pair.After
		s := shortageOf(o)
		if isDaemon(o) {
			// A daemon that fails on the present nodes fails on their clones, and that is no reason to add none.
			s = Shortage{Workload: o.Workload, Pending: o.Pending}
			if pair.Before.HasProblem() {
				s.Pending = min(pair.Before.Shortfall(), o.Shortfall())
			}
		}
		s.WithoutVolume = max(0, o.LackingVolumes()-pair.Before.LackingVolumes())
		if s.Replicas() > 0 {
			shortages = append(shortages, s)
		}
	}
	return shortages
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
