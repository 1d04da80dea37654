package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// deviceEvidence says how many devices match on some nodes, what they are like, and who holds them.
func (an *Analysis) deviceEvidence(f *FailedRule, nodes []engine.NodeID) (lines []string) {
	s := f.Devices.Shortage
	if s == nil {
		return nil
	}
	if s.Alternatives > 0 {
		lines = append(lines, english.Sentence("none of that request's %d alternatives can be met, and %s comes nearest",
			s.Alternatives, s.Request.Request))
	}
	count := an.countDevices(nodes)
	if len(count.matching) > 0 {
		lines = append(lines, an.matchingDevices(s, count, nodes))
	}
	if s.Text != "" && (s.Lack == model.TooSmall || s.Lack == model.DevicesInUse) {
		lines = append(lines, english.Sentence("it asks for %s of each device", s.Text))
	}
	const mostValues = 6
	switch values := slices.SortedFunc(maps.Keys(count.values), english.CompareNames); {
	case len(values) > 0:
		lines = append(lines, english.Sentence("the %s of class %s on %s have %s",
			whichDevices(s), s.Request.Class, an.Names(nodes), english.Abridge(values, mostValues)))
	case s.Lack == model.ConstraintUnmet:
		lines = append(lines, "None of them has that attribute, and a device without it is never chosen.")
	case s.Lack == model.NoneOfClass:
		lines = append(lines, an.otherDevices(s))
	case s.Lack == model.PoolIncomplete:
		first := an.shortages[nodes[0]]
		lines = append(lines, english.Sentence("pool %s has %d of its %d ResourceSlices, and gives no device until it has just those: "+
			"check its driver", first.Pool, first.Slices, first.WantedSlices))
	case s.Lack == model.TaintedDevices && s.TaintedByRule:
		lines = append(lines, "A DeviceTaintRule lays that taint.")
	case s.Lack == model.TaintedDevices:
		lines = append(lines, "Their driver has set that taint, which usually means that they are faulty.")
	}
	return append(lines, an.deviceHolders(count.inTheWay)...)
}

func (an *Analysis) matchingDevices(s *model.DeviceShortage, count deviceCount, nodes []engine.NodeID) string {
	verb := "match"
	if len(count.matching) == 1 {
		verb = "matches"
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool { return len(an.shortages[id].Request.Devices) == 0 })
	line := fmt.Sprintf("%s on %s %s", english.Count(len(count.matching), "device"), an.Names(nodes), verb)
	if s.Claim != nil {
		line += " request " + s.Request.Request
	}
	var states []string
	if !s.EvenIfFree {
		inUse := 0
		for id := range count.inTheWay {
			if count.matching[id] && !count.tainted[id] {
				inUse++
			}
		}
		states = append(states, english.Number(inUse)+" in use", english.Number(len(count.free))+" free")
		if overlapping := len(count.matching) - len(count.tainted) - len(count.free) - inUse; overlapping > 0 {
			states = append(states, english.Number(overlapping)+" overlapping a partition in use")
		}
	}
	if len(count.tainted) > 0 {
		states = append(states, english.Number(len(count.tainted))+" tainted")
	}
	if states != nil {
		line += ": " + english.List(states)
	}
	return line + "."
}

// otherDevices says what the cluster has in place of the devices of a class.
func (an *Analysis) otherDevices(s *model.DeviceShortage) string {
	switch pool, shortage := an.ShortageOfNewNode(); {
	case shortage != nil:
		return english.Sentence("a new node of pool %s would have some, but not those that it needs: %s", pool, shortageDetail(shortage))
	case pool != "":
		return english.Sentence("a new node of pool %s would have them", pool)
	}
	drivers := map[string]bool{}
	if devices := an.Result.Scenario().Devices; devices != nil {
		for _, node := range an.Nodes {
			for _, device := range devices.Inventory.DevicesOf(node) {
				drivers[device.Driver] = true
			}
		}
	}
	i := slices.IndexFunc(s.Request.Selectors, func(selector model.SelectorMatch) bool { return selector.Passed == 0 })
	if len(drivers) == 0 || i < 0 {
		return "No driver publishes a device that a node can reach. Check that the driver runs."
	}
	selector := s.Request.Selectors[i]
	return english.Sentence("the class's selector %s%s passes none of the devices, which are those of %s",
		OneLine(selector.Expression), an.at(selector.Source), english.Abridge(slices.Sorted(maps.Keys(drivers)), 3))
}

func (an *Analysis) deviceHolders(devices map[model.DeviceID]bool) []string {
	holdsOne := func(allocation *model.DeviceAllocation) bool {
		return slices.ContainsFunc(allocation.Devices, func(d model.AllocatedDevice) bool { return devices[d.DeviceID] && !d.AdminAccess })
	}
	holders := an.placedWhere(func(n sim.PlacedReplica) bool { return slices.ContainsFunc(n.Devices, holdsOne) })
	lines := an.blame("the devices in use are held by", holders)
	var claims []string
	for _, allocation := range cmp.Or(an.Result.Scenario().Devices, &model.Devices{}).HeldByOthers {
		if holdsOne(allocation) {
			claims = append(claims, allocation.Namespace+"/"+allocation.Claim)
		}
	}
	if claims != nil {
		lines = append(lines, english.Sentence("devices are held, for no pod that the inputs show, by ResourceClaim %s",
			english.Abridge(slices.Compact(slices.Sorted(slices.Values(claims))), 3)))
	}
	shape := an.Attempt.Shape
	if shape.Preempts && slices.ContainsFunc(holders, func(n sim.PlacedReplica) bool { return n.Shape.Priority < shape.Priority }) {
		lines = append(lines, "Its higher priority does not help, since the scheduler preempts no pod to free a device.")
	}
	return lines
}
