package diff

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Without returns a scenario in which some objects are deleted: workloads, and Namespaces with all that is in them.
func Without(scenario *model.Scenario, deleted []api.Object) *model.Scenario {
	if len(deleted) == 0 {
		return scenario
	}
	gone := map[api.Object]bool{}
	for _, o := range deleted {
		gone[o] = true
	}
	pruned := *scenario
	pruned.Workloads = slices.Clone(scenario.Workloads)
	for i, w := range pruned.Workloads {
		if gone[w.Object()] || gone[api.Object{Kind: "Namespace", Name: w.Namespace}] {
			pruned.Workloads[i] = removed(w)
		}
	}
	return &pruned
}

// removed returns a workload that wants no replicas, and whose present ones give back their room and their quota.
func removed(w *model.Workload) *model.Workload {
	gone := &model.Workload{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Source: w.Source, Removed: true}
	for _, replica := range w.Replicas {
		if !replica.New {
			gone.Replicas = append(gone.Replicas, model.Replica{Name: replica.Name, Template: replica.Template, Node: replica.Node, Evicted: true})
		}
	}
	return gone
}
