package plan

import (
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/model"
)

// ScaleUp is nodes that an autoscaled pool would have to add.
type ScaleUp struct {
	Pool string
	Add  int
	// Left is the shortfall that remains once every pool has added its nodes.
	Left int
}

// Autoscale finds few nodes that place as many waiting replicas as growing every
// pool to its maximum would. Each count is proved by planning again, so the new
// nodes run their daemons too.
func (r *Result) Autoscale() error {
	scenario, options := r.planner.scenario, r.planner.options
	if len(scenario.Pools) == 0 || !slices.ContainsFunc(r.Outcomes, func(o *Outcome) bool { return o.Pending > 0 }) {
		return nil
	}
	options.Trials, options.Progress = r.Trials, nil
	var failure error
	added := make([]int, len(scenario.Pools))
	shortfall := func() int {
		grown := *scenario
		for i, pool := range scenario.Pools {
			grown.Nodes = slices.Concat(grown.Nodes, pool.Spare[:added[i]])
		}
		result, err := Run(&grown, options)
		if err != nil {
			failure = err
			return 0
		}
		return result.Shortfall()
	}
	// No pool needs more new nodes than there are replicas without one, in each zone.
	for i, pool := range scenario.Pools {
		zones := max(1, len(model.ValuesOf(model.Label(scenario.Keys.Zone), pool.Spare)))
		added[i] = min(len(pool.Spare), r.Shortfall()*zones)
	}
	best := shortfall()
	if best >= r.Shortfall() {
		return failure
	}
	for i := range slices.Backward(added) {
		added[i] = sort.Search(added[i], func(count int) bool {
			added[i] = count
			return shortfall() <= best
		})
	}
	for i, pool := range scenario.Pools {
		if added[i] > 0 {
			r.ScaleUps = append(r.ScaleUps, ScaleUp{Pool: pool.Name, Add: added[i], Left: best})
		}
	}
	return failure
}
