package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Fit is how many more replicas of a workload the cluster takes, with nothing evicted.
type Fit struct {
	Workload     *model.Workload
	Placed, More int
	// Unbounded is set if nothing runs out, and More is just berth's own limit.
	Unbounded bool
	// Rejection is why the one after cannot be created. If it can, Message is why it
	// waits, and RunsOut is what stops it on the nodes that it may use, the commonest first.
	Rejection, Message string
	RunsOut            []Obstacle
}

// Obstacle is one thing that keeps a replica off some nodes.
type Obstacle struct {
	// What is the name of a resource, or of a kind of rule.
	What  string
	Nodes int
}

// fit scales a workload up, evicting nothing, until a replica is refused or finds no node. Then it undoes that.
func (a *assessor) fit(o *sim.Outcome) (*Fit, error) {
	start := a.whatIf.Checkpoint()
	defer a.whatIf.Rollback(start)
	conditions, w := sim.Conditions{NoPreemption: true}, o.Workload
	if o.Owner != nil || w.Mode == model.Listed || w.Mode == model.Replicated && o.Stuck() {
		// One pod, or pods whose owner is not known, cannot be scaled. A stuck Deployment would scale
		// its old revision too. So the question is how many copies of the newest replica fit.
		w = &model.Workload{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Mode: model.Replicated, Refused: w.Refused}
		w.Template = cmp.Or(o.Workload.Template, o.Template())
		if err := a.whatIf.Play(conditions, sim.Deploy{Workload: w}); err != nil {
			return nil, err
		}
	}
	fit, before := &Fit{Workload: o.Workload, Placed: o.Placed}, a.whatIf.Outcome(w)
	// A surge may have scaled it up already.
	most := model.MaxReplicas - max(o.Desired, w.Desired) - max(0, before.Desired-o.Desired)
	// The steps get ever larger, since Swarm pays for each with a pass over the nodes. The first is big enough to start a gang.
	first := max(16, o.Template().Shape.Gang)
	for added := 0; added < most; {
		step := min(added+first, most-added)
		if err := a.whatIf.Play(conditions, sim.Scale{Workload: w, By: step}); err != nil {
			return nil, err
		}
		added += step
		now := a.whatIf.Outcome(w)
		fit.More = max(0, now.Running()-before.Running())
		if started, cause := now.FirstWithoutVolume(before.Placed); cause != "" {
			fit.More, fit.Rejection = started, cause
			return fit, nil
		}
		for _, short := range a.whatIf.Since(start).Shortfalls {
			if short.Workload == w {
				a.explainFit(fit, short)
				return fit, nil
			}
		}
	}
	fit.Unbounded = true
	return fit, nil
}

// explainFit says what stops the next replica.
func (a *assessor) explainFit(fit *Fit, short sim.Shortfall) {
	if short.Template == nil {
		fit.Rejection = cmp.Or(short.Rejection, "its controller creates no more replicas until those that it has are ready")
		return
	}
	short.Examine(func(attempt sim.Attempt) {
		fit.Message, fit.RunsOut = explain.Waiting(attempt, a.wording), obstacles(attempt)
	})
}

func obstacles(s sim.Attempt) (all []Obstacle) {
	nodes := map[string]int{}
	for refusals := range s.Refusals() {
		var names []string
		for _, r := range refusals {
			name := cmp.Or(r.Resource.Name(), r.Kind.String())
			if !r.Kind.Traits().RunsOut || r.MissingKey {
				names = nil
				break
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		for _, name := range names {
			nodes[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		all = append(all, Obstacle{name, nodes[name]})
	}
	slices.SortStableFunc(all, func(a, b Obstacle) int { return b.Nodes - a.Nodes })
	return all
}
