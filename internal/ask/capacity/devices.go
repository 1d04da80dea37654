package capacity

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// deviceState is what one device is good for. A later one is better.
type deviceState uint8

const (
	deviceUnavailable deviceState = iota
	deviceStranded
	deviceFree
	deviceInUse
)

// deviceRow names one api.DeviceUse.
type deviceRow struct {
	class, driver, pool string
	network             bool
}

// countedDevice is one device in one row.
type countedDevice struct {
	row deviceRow
	id  model.DeviceID
}

// deviceUse counts the devices of the live nodes, in order of class and pool.
func (a *assessor) deviceUse() []api.DeviceUse {
	known := a.planned.Scenario().Devices
	if known == nil {
		return nil
	}
	count := deviceCounter{
		assessor: a, inventory: known.Inventory, claimants: claimantsByClass(a.planned.Scenario()),
		positions: map[deviceRow]int{}, states: map[countedDevice]deviceState{},
	}
	for _, pool := range a.pools {
		for _, member := range pool.Members {
			if !a.lost[member] {
				count.addNode(engine.NodeID(member), pool.Name)
			}
		}
	}
	for device, state := range count.states {
		use := &count.uses[count.positions[device.row]]
		use.Total++
		switch state {
		case deviceUnavailable:
			use.Unavailable++
		case deviceStranded:
			use.Stranded++
		case deviceFree:
			use.Free++
		case deviceInUse:
			use.InUse++
		}
	}
	slices.SortStableFunc(count.uses, func(a, b api.DeviceUse) int {
		return cmp.Or(model.FalseFirst(a.Class == "", b.Class == ""), cmp.Compare(a.Class, b.Class), english.CompareNames(a.Pool, b.Pool))
	})
	return count.uses
}

type deviceCounter struct {
	*assessor
	inventory model.DeviceInventory
	claimants map[string][]footprint
	uses      []api.DeviceUse
	positions map[deviceRow]int
	// states has, for a device that several nodes reach, the best that any of them finds.
	states map[countedDevice]deviceState
}

func (c *deviceCounter) addNode(id engine.NodeID, pool string) {
	node, cluster := c.nodes[id], c.planned.Cluster
	query := model.DeviceQuery{Node: node, OnNode: cluster.AllocationsOn(node.Name), OnNetwork: cluster.AllocationsOn("")}
	inUse := map[model.DeviceID]bool{}
	for _, allocation := range slices.Concat(query.OnNode, query.OnNetwork) {
		for _, device := range allocation.Devices {
			inUse[device.DeviceID] = inUse[device.DeviceID] || !device.AdminAccess
		}
	}
	ruledOut := c.inventory.RuledOut(query)
	for _, device := range c.inventory.DevicesOf(node) {
		for _, row := range rowsOf(&device, pool) {
			state := deviceFree
			switch {
			case inUse[device.DeviceID]:
				state = deviceInUse
			case len(device.Taints) > 0 || isClosed(node) || slices.Contains(ruledOut, device.DeviceID):
				state = deviceUnavailable
			case !c.hasRoomForClaimant(id, row.class):
				state = deviceStranded
			}
			counted, use := countedDevice{row, device.DeviceID}, c.useOf(row)
			c.states[counted] = max(c.states[counted], state)
			use.Partitions, use.Shareable = use.Partitions || device.Partition, use.Shareable || device.Shareable
			if last := len(use.StrandedOn) - 1; state == deviceStranded && !row.network && (last < 0 || use.StrandedOn[last] != node.Name) {
				use.StrandedOn = append(use.StrandedOn, node.Name)
			}
		}
	}
}

func rowsOf(device *model.Device, nodePool string) (rows []deviceRow) {
	row := deviceRow{pool: nodePool}
	if device.Node == "" {
		row.pool, row.network = device.Pool, true
	}
	for _, row.class = range device.Classes {
		rows = append(rows, row)
	}
	if rows == nil {
		row.driver = device.Driver
		return []deviceRow{row}
	}
	return rows
}

func (c *deviceCounter) useOf(row deviceRow) *api.DeviceUse {
	if _, known := c.positions[row]; !known {
		c.positions[row] = len(c.uses)
		c.uses = append(c.uses, api.DeviceUse{Class: row.class, Driver: row.driver, Pool: row.pool, Network: row.network})
	}
	return &c.uses[c.positions[row]]
}

// footprint is what a replica requests besides its devices.
type footprint struct{ cpu, memory int64 }

// claimantsByClass returns the footprints of the workloads that ask for each class. A daemon does not count: it has its place already.
func claimantsByClass(scenario *model.Scenario) map[string][]footprint {
	claimants := map[string][]footprint{}
	for _, w := range scenario.Workloads {
		template := w.Template
		if template == nil && len(w.Replicas) > 0 {
			template = w.Replicas[0].Template
		}
		if template == nil || template.Shape.Devices == nil || template.Shape.Binding != model.Scheduled {
			continue
		}
		size := footprint{template.Shape.Requests.Of(model.CPU), template.Shape.Requests.Of(model.Memory)}
		// A node with nothing of its own needs devices for every request.
		for _, request := range template.Shape.Devices.Allocator.Matches(&model.Node{}) {
			if !slices.Contains(claimants[request.Class], size) {
				claimants[request.Class] = append(claimants[request.Class], size)
			}
		}
	}
	return claimants
}

// hasRoomForClaimant reports whether a node could take one of the replicas that ask for a class. If none does, any room is enough.
func (c *deviceCounter) hasRoomForClaimant(id engine.NodeID, class string) bool {
	free := func(resource model.Resource) int64 {
		return max(0, c.nodes[id].Allocatable.Of(resource)-c.planned.Cluster.Requested(id, resource))
	}
	sizes := c.claimants[class]
	if sizes == nil {
		sizes = []footprint{{cpu: 1, memory: 1}}
	}
	cpu, memory := free(model.CPU), free(model.Memory)
	return free(model.Pods) > 0 && slices.ContainsFunc(sizes, func(size footprint) bool { return size.cpu <= cpu && size.memory <= memory })
}
