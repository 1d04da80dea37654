package devices

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// HasPoolOf reports whether any slice is of a device's pool.
func (c *Catalog) HasPoolOf(device model.DeviceID) bool {
	return c.pools.published[poolID{device.Driver, device.Pool}] != nil
}

// Overdrawn reports whether some allocations, one of which has a device, take more of it than there is: the whole of it
// twice, more than one of its capacities, or more than a counter that it shares with other partitions.
func (c *Catalog) Overdrawn(own model.AllocatedDevice, all []*model.DeviceAllocation) bool {
	if own.AdminAccess {
		return false
	}
	// taken holds the uses of each device of the pool.
	taken := map[string][]*model.AllocatedDevice{}
	for _, allocation := range all {
		for i := range allocation.Devices {
			if d := &allocation.Devices[i]; d.Driver == own.Driver && d.Pool == own.Pool && !d.AdminAccess {
				taken[d.Name] = append(taken[d.Name], d)
			}
		}
	}
	for _, use := range taken[own.Name] {
		if !use.Share && len(taken[own.Name]) > 1 {
			return true
		}
	}
	p := c.pools.published[poolID{own.Driver, own.Pool}]
	if p == nil {
		return false
	}
	for _, slice := range p.slices {
		for i := range slice.Spec.Devices {
			if device := &slice.Spec.Devices[i]; device.Name == own.Name {
				return exceedsCapacity(device, taken[own.Name]) || exceedsCounters(device, p.slices, taken)
			}
		}
	}
	return false
}

func exceedsCapacity(device *resourcev1.Device, uses []*model.AllocatedDevice) bool {
	for name, capacity := range device.Capacity {
		var used resource.Quantity
		for _, use := range uses {
			for _, amount := range use.Consumed {
				if string(amount.Resource) == string(name) {
					consumed, _ := resource.ParseQuantity(amount.Text) // a Quantity wrote it
					used.Add(consumed)
				}
			}
		}
		if used.Cmp(capacity.Value) > 0 {
			return true
		}
	}
	return false
}

func exceedsCounters(device *resourcev1.Device, pool []*resourcev1.ResourceSlice, taken map[string][]*model.AllocatedDevice) bool {
	if len(device.ConsumesCounters) == 0 {
		return false
	}
	type counter struct{ set, name string }
	left := map[counter]resource.Quantity{}
	count := func(set string, amounts map[string]resourcev1.Counter, apply func(*resource.Quantity, resource.Quantity)) {
		for name, amount := range amounts {
			sum := left[counter{set, name}]
			apply(&sum, amount.Value)
			left[counter{set, name}] = sum
		}
	}
	for _, slice := range pool {
		for _, set := range slice.Spec.SharedCounters {
			count(set.Name, set.Counters, (*resource.Quantity).Add)
		}
		for _, partition := range slice.Spec.Devices {
			for _, consumed := range partition.ConsumesCounters {
				if taken[partition.Name] != nil {
					count(consumed.CounterSet, consumed.Counters, (*resource.Quantity).Sub)
				}
			}
		}
	}
	for _, consumed := range device.ConsumesCounters {
		for name := range consumed.Counters {
			if sum := left[counter{consumed.CounterSet, name}]; sum.Sign() < 0 {
				return true
			}
		}
	}
	return false
}
