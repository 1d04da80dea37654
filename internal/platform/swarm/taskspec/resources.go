package taskspec

import (
	"maps"
	"slices"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// ResourcesOf converts reservations, or what a node offers, to the model.
func ResourcesOf(given *api.Resources) model.Resources {
	if given == nil {
		return nil
	}
	amounts := map[model.Resource]int64{model.NanoCPU: given.NanoCPUs, model.Memory: given.MemoryBytes}
	for _, generic := range given.GenericResources {
		if named := generic.NamedResourceSpec; named != nil {
			amounts[model.Resource(named.Kind)]++
		}
		if discrete := generic.DiscreteResourceSpec; discrete != nil {
			amounts[model.Resource(discrete.Kind)] += discrete.Value
		}
	}
	var resources model.Resources
	for _, resource := range slices.SortedFunc(maps.Keys(amounts), model.CompareResources) {
		if amount := amounts[resource]; amount > 0 {
			resources = append(resources, model.Amount{Resource: resource, Value: min(amount, model.MaxAmount)})
		}
	}
	return resources
}
