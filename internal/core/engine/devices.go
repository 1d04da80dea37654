package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// deviceState is which devices are in use. Placing and removing a replica leave it alone, so preemption frees no device,
// just as in kube-scheduler. Bind and Hold take devices, and Release gives them back.
type deviceState struct {
	users map[*model.DeviceAllocation]int32
	// shared holds the allocation of each shared claim that has users.
	shared map[claimName]*model.DeviceAllocation
	// byNode holds the allocations by the names of their devices' nodes, where "" stands for the network.
	byNode map[string][]*model.DeviceAllocation
	// version changes with whatever bears on more nodes than the devices' own.
	version int

	// changedAt holds, by the same names as byNode, the clock at the latest change.
	changedAt map[string]int
	clock     int
	// verdicts holds what has been found out for recent needs. Many workloads claim the same.
	verdicts map[model.DeviceNeedsKey]*verdictTable
}

func newDeviceState() deviceState {
	return deviceState{
		users:  map[*model.DeviceAllocation]int32{},
		shared: map[claimName]*model.DeviceAllocation{},
		byNode: map[string][]*model.DeviceAllocation{},

		changedAt: map[string]int{},
		verdicts:  map[model.DeviceNeedsKey]*verdictTable{},
	}
}

// Hold adds a user to each of some allocations, such as those of a replica that the inputs show on a node.
func (c *Cluster) Hold(allocations []*model.DeviceAllocation) {
	for _, allocation := range allocations {
		c.record(change{sign: 1, other: &otherChange{allocation: allocation}})
	}
}

// Release takes a user from each of some allocations. One that has none left frees its devices.
func (c *Cluster) Release(allocations []*model.DeviceAllocation) {
	for _, allocation := range allocations {
		c.record(change{sign: -1, other: &otherChange{allocation: allocation}})
	}
}

// HoldUnlisted holds the devices of a scenario that none of its replicas gives back.
func (c *Cluster) HoldUnlisted(scenario *model.Scenario) {
	if scenario.Devices != nil {
		c.Hold(scenario.Devices.HeldByOthers)
	}
}

// AllocationsOn returns the allocations with a device of this node's own or, for "", one that several nodes reach.
// They are in no order. The caller must not change them, and is done with them by the cluster's next change.
func (c *Cluster) AllocationsOn(node string) []*model.DeviceAllocation { return c.devices.byNode[node] }

// DeviceQuery returns what the allocator of a shape that claims devices is asked about a node, until the cluster's next change.
func (c *Cluster) DeviceQuery(shape *model.Shape, node NodeID) model.DeviceQuery {
	d := &c.devices
	query := model.DeviceQuery{
		Node: c.nodes[node], Allocated: make([]*model.DeviceAllocation, len(shape.Devices.Claims)),
		OnNode: d.byNode[c.nodes[node].Name], OnNetwork: d.byNode[""],
	}
	for i, claim := range shape.Devices.Claims {
		if claim.Shared {
			query.Allocated[i] = d.shared[claimName{shape.Namespace, claim.Name}]
		}
	}
	return query
}

// allocateDevices returns all the allocations that a new replica then holds.
func (c *Cluster) allocateDevices(shape *model.Shape, node NodeID) (held []*model.DeviceAllocation) {
	query := c.DeviceQuery(shape, node)
	held = shape.Devices.Allocator.Allocate(query)
	for _, allocation := range query.Allocated {
		if allocation != nil {
			held = append(held, allocation)
		}
	}
	c.Hold(held)
	return held
}

// addUsers applies a change in an allocation's users.
func (c *Cluster) addUsers(allocation *model.DeviceAllocation, users int32) {
	d := &c.devices
	before := d.users[allocation]
	after := before + users
	d.users[allocation] = after
	if (before >= model.MaxClaimUsers) != (after >= model.MaxClaimUsers) {
		d.version++
	}
	if before > 0 && after > 0 {
		return
	}
	if after == 0 {
		delete(d.users, allocation)
	}
	if allocation.Shared {
		d.version++
		name := claimName{allocation.Namespace, allocation.Claim}
		if after > 0 {
			d.shared[name] = allocation
		} else if d.shared[name] == allocation {
			delete(d.shared, name)
		}
	}
	for i, device := range allocation.Devices {
		if !slices.ContainsFunc(allocation.Devices[:i], func(other model.AllocatedDevice) bool { return other.Node == device.Node }) {
			c.listOnNode(allocation, device.Node, after > 0)
		}
	}
}

func (c *Cluster) listOnNode(allocation *model.DeviceAllocation, node string, inUse bool) {
	d := &c.devices
	if inUse {
		d.byNode[node] = append(d.byNode[node], allocation)
	} else {
		d.byNode[node] = slices.DeleteFunc(d.byNode[node], func(other *model.DeviceAllocation) bool { return other == allocation })
	}
	d.clock++
	d.changedAt[node] = d.clock
	if id, found := c.byName[node]; found {
		c.journal.touch(id)
	} else if node == "" {
		d.version++
	}
}

// forget drops all that is kept only for speed, or for nodes with nothing in use.
func (d *deviceState) forget() {
	clear(d.verdicts)
	clear(d.changedAt)
	maps.DeleteFunc(d.byNode, func(_ string, allocations []*model.DeviceAllocation) bool { return len(allocations) == 0 })
}
