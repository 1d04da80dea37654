package removal

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// trouble is one reason for which some nodes cannot go together.
type trouble struct {
	guard.Obstacle
	// node is the one at fault, if one is. Otherwise any node that admits the shape would help.
	node  engine.NodeID
	shape *model.Shape
}

const noNode engine.NodeID = -1

func because(cause api.KeepCause, format string, args ...any) guard.Obstacle {
	return guard.Obstacle{Cause: cause, Reason: fmt.Sprintf(format, args...)}
}

func comesBack(workload api.Object) guard.Obstacle {
	return because(api.KeptRules, "%s tolerates a cordon, so a drain would not get it off the node.", workload.Path())
}

func refusedBy(refusal sim.RefusedEviction) guard.Obstacle {
	path := refusal.Workload.Object().Path()
	if len(refusal.Budgets) > 1 {
		return because(api.KeptBudget, "More than one budget selects %s, and Kubernetes evicts no such pod.", path)
	}
	budget := refusal.Budgets[0]
	return because(api.KeptBudget, "The budget %s (%s) allows no eviction of %s.", budget.Object().Name, budget.Limit(), path)
}

// troublesOf returns at most so many for the workloads that some events have left short, or that have had to make room.
func (s *search) troublesOf(effects sim.Effects, gone []bool, most int) (troubles []trouble) {
	for _, short := range effects.Shortfalls {
		if short.Workload.OnDrain != model.DrainLeavesStatic && len(troubles) < most {
			troubles = append(troubles, s.troubleOf(short, gone))
		}
	}
	for _, d := range effects.Displaced {
		if d.Cause == sim.Preempted && len(troubles) < most {
			room := because(api.KeptRoom, "Without it, %s would find room only by preempting %s.", d.By.Object().Path(), d.Workload.Object().Path())
			troubles = append(troubles, trouble{room, noNode, shapeOf(d.By)})
		}
	}
	return troubles
}

func shapeOf(w *model.Workload) *model.Shape {
	if w.Template != nil {
		return w.Template.Shape
	}
	if len(w.Replicas) > 0 {
		return w.Replicas[0].Template.Shape
	}
	return nil
}

func (s *search) troubleOf(short sim.Shortfall, gone []bool) trouble {
	path := short.Workload.Object().Path()
	t := trouble{node: noNode, shape: shapeOf(short.Workload)}
	switch {
	case short.Rejected > 0:
		t.Obstacle = because(api.KeptRules, "A replacement for %s would be refused: %s.", path, short.Rejection)
	case short.WithoutVolume > 0:
		t.Obstacle = because(api.KeptRules, "A replacement for %s would not start. %s", path, short.VolumeCause)
	case short.Lost > 0:
		t.Obstacle = because(api.KeptNoController, "Nothing would replace a %s of %s.", short.Workload.Words().Replica(), path)
	default:
		t.Obstacle = because(api.KeptRules, "%s creates no replacement until its other replicas are ready.", path)
	}
	short.Examine(func(attempt sim.Attempt) { t.Obstacle, t.shape = s.whyWaits(path, attempt, gone), attempt.Shape })
	return t
}

// whyWaits goes by some of the other nodes that admit the replica. If one has room, a rule is to blame.
func (s *search) whyWaits(path string, attempt sim.Attempt, gone []bool) guard.Obstacle {
	const mostAsked = 32
	var refusals []model.Refusal
	var rule *model.Refusal
	asked := 0
	for id := 0; id < len(s.nodes) && asked < mostAsked; id++ {
		if gone[id] || !guard.Admits(s.nodes[id], attempt.Shape) {
			continue
		}
		asked++
		refusals = attempt.RefusalsOn(engine.NodeID(id), refusals[:0])
		switch {
		case len(refusals) == 0:
		case !slices.ContainsFunc(refusals, func(r model.Refusal) bool { return r.Kind != model.RuleResource }):
			return because(api.KeptRoom, "The nodes that stay would have no room for %s.", path)
		case rule == nil:
			rule = new(refusals[slices.IndexFunc(refusals, func(r model.Refusal) bool { return r.Kind != model.RuleResource })])
		}
	}
	switch {
	case asked == 0:
		return because(api.KeptRules, "No other node that stays is of a kind that %s can run on.", path)
	case rule == nil:
		return because(api.KeptRoom, "The nodes that stay would have no room for %s.", path)
	}
	return because(api.KeptRules, "The nodes that stay would refuse %s, for its %s.", path, rule.Kind)
}
