package devices

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// counterID names one of the counters that the partitions of a pool draw on.
type counterID struct {
	pool      *pool
	set, name string
}

// RuledOut implements model.DeviceInventory.
func (c *Catalog) RuledOut(query model.DeviceQuery) (ruledOut []model.DeviceID) {
	partitions := slices.DeleteFunc(c.devicesReachedBy(query.Node), func(d reachedDevice) bool { return len(d.ConsumesCounters) == 0 })
	if len(partitions) == 0 {
		return nil
	}
	s := c.newSearch(query, nil)
	left := map[counterID]*resource.Quantity{}
	for _, p := range s.pools {
		for _, slice := range p.slices {
			for _, set := range slice.Spec.SharedCounters {
				for name, counter := range set.Counters {
					left[counterID{p, set.Name, name}] = new(counter.Value.DeepCopy())
				}
			}
		}
	}
	var unused []reachedDevice
	for _, d := range partitions {
		if !slices.ContainsFunc(s.taken, func(taken takenDevice) bool { return taken.DeviceID == d.id() }) {
			unused = append(unused, d)
			continue
		}
		for id, amount := range d.counters() {
			if left[id] != nil {
				left[id].Sub(amount)
			}
		}
	}
	for _, d := range unused {
		for id, amount := range d.counters() {
			if left[id] == nil || left[id].Cmp(amount) < 0 {
				ruledOut = append(ruledOut, d.id())
				break
			}
		}
	}
	return ruledOut
}

// counters returns what a partition takes.
func (d reachedDevice) counters() map[counterID]resource.Quantity {
	amounts := map[counterID]resource.Quantity{}
	for _, consumption := range d.ConsumesCounters {
		for name, counter := range consumption.Counters {
			amounts[counterID{d.pool, consumption.CounterSet, name}] = counter.Value
		}
	}
	return amounts
}
