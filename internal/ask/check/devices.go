package check

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// checkDevices looks for the traps in a workload's device claims that need not have sprung yet.
func (s *workloadChecker) checkDevices() {
	needs := s.template.Shape.Devices
	if needs == nil || s.scenario.Devices == nil {
		return
	}
	nodes := s.nodesOneDayOpen()
	for _, failing := range needs.Allocator.FailingSelectors(nodes) {
		f := s.report(deviceSelectorFails, failing.Source, "%s fails on the device %s: %s.",
			explain.SelectorName(&failing), failing.FailedOn, explain.SelectorError(&failing))
		if advice := explain.SelectorAdvice(&failing); advice != "" {
			f.Remedy = advice
		}
	}
	if s.Desired < 2 {
		return
	}
	for i, claim := range needs.Claims {
		if claim.Shared && s.selectsLocalDevices(i, nodes) {
			s.report(sharedDeviceClaim, needs.Source, "its %s share %s, whose devices belong to one node.",
				english.Count(s.Desired, s.Workload.Words().Replica()), claim)
		}
	}
}

// nodesOneDayOpen returns the nodes that the workload may use, with those that are closed for now and those that an autoscaler may add.
func (s *workloadChecker) nodesOneDayOpen() []*model.Node {
	nodes := slices.Clone(s.scenario.Nodes)
	for _, pool := range s.scenario.Pools {
		nodes = append(nodes, pool.Spare...)
	}
	shape := s.template.Shape
	rules := labelRules(shape)
	repels := func(taint model.Taint) bool {
		return (taint.Effect == model.NoSchedule || taint.Effect == model.NoExecute) && taint != model.CordonTaint &&
			!nodepool.IsTransient(taint) && !shape.Tolerations.Tolerate(taint)
	}
	return slices.DeleteFunc(nodes, func(node *model.Node) bool { return !node.Meets(rules) || slices.ContainsFunc(node.Taints, repels) })
}

// selectsLocalDevices reports whether one of the workload's claims has a request that only a node's own devices can meet.
func (s *workloadChecker) selectsLocalDevices(claim int, nodes []*model.Node) bool {
	onlyLocal := map[string]bool{}
	for _, node := range nodes {
		devices := s.scenario.Devices.Inventory.DevicesOf(node)
		for _, match := range s.template.Shape.Devices.Allocator.Matches(node) {
			if match.Claim != claim || len(match.Devices) == 0 {
				continue
			}
			soFar, seen := onlyLocal[match.Request]
			onlyLocal[match.Request] = (soFar || !seen) && !slices.ContainsFunc(devices, func(device model.Device) bool {
				return device.Node == "" && slices.Contains(match.Devices, device.DeviceID)
			})
		}
	}
	return slices.Contains(slices.Collect(maps.Values(onlyLocal)), true)
}
