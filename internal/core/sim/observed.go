package sim

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// AsItIs returns the result of placing nothing: listed replicas that have no node go on waiting.
func AsItIs(scenario *model.Scenario) (*Result, error) {
	// Each waiting replica is blocked for the length of the plan, in a copy of its workload and of its template.
	standIns := map[*model.Template]*model.Template{}
	blocked := *scenario
	blocked.Workloads = nil
	for _, original := range scenario.Workloads {
		w := *original
		w.Replicas = slices.Clone(w.Replicas)
		blocked.Workloads = append(blocked.Workloads, &w)
		for i := range w.Replicas {
			replica := &w.Replicas[i]
			if replica.Node != "" {
				continue
			}
			if standIns[replica.Template] == nil {
				standIns[replica.Template] = controlplane.BlockedCopy(replica.Template, &model.Blocker{})
			}
			replica.Template = standIns[replica.Template]
		}
	}
	result, err := Run(context.TODO(), &blocked, Options{Trials: 1})
	for template, standIn := range standIns {
		standIn.Shape = template.Shape
	}
	return result, err
}
