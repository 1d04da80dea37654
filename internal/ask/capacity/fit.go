package capacity

import (
	"cmp"
	"maps"
	"slices"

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

func (a *assessor) fit(o *sim.Outcome) *Fit {
	fit := &Fit{Workload: o.Workload, Placed: o.Placed}
	growth := a.standing.Grow(o, func(s sim.Attempt) { fit.Message, fit.RunsOut = a.describe(o.Workload, s), obstacles(s) })
	fit.More, fit.Unbounded, fit.Rejection = growth.More, growth.Unbounded, growth.Rejection
	return fit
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
