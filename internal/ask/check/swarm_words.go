package check

import "cmp"

// swarmAdvice replaces the consequences and remedies that are in Kubernetes' words. An empty one stays as it is.
var swarmAdvice = map[*Kind]struct{ consequence, remedy string }{
	sizeWithoutUnit: {
		"A size with no unit is in bytes, and Swarm refuses one under 4 MiB.",
		"Write the unit, as in 400M.",
	},
	noCPURequest: {
		"Swarm counts it as free, so it can be packed onto a busy node.",
		"Reserve what it normally uses; berth rightsize or berth run measures that.",
	},
	noMemoryRequest: {"", "Reserve its peak use; berth rightsize or berth run measures that."},
	memoryFarUnderLimit: {
		"Only the reservation is set aside, so the node can run out and kill it while it is still within its limit.",
		"Raise the reservation to the limit, or lower the limit.",
	},
	cpuLimitThrottles:   {"", "Remove the limit and keep the reservation, or raise it to a core or more."},
	matchesNoNode:       {"Its tasks wait for ever.", ""},
	runsNowhere:         {"It has no tasks, and nothing reports that as an error.", ""},
	matchesOneNode:      {"While that node is down or drained, the service cannot run.", ""},
	doesNotFit:          {"The service runs short of tasks.", ""},
	notRunning:          {"The service runs short of tasks.", ""},
	oneFailureDomain:    {"One failure takes every task down.", ""},
	nextRolloutDeadlock: {"", "Let an old task go first with order: stop-first, or make room for one more."},
	breaksRule:          {"", "Restore the node's label, or replace the task."},
}

func (f *Finding) useSwarmWords() {
	advice := swarmAdvice[f.Kind]
	f.Consequence, f.Remedy = cmp.Or(advice.consequence, f.Consequence), cmp.Or(advice.remedy, f.Remedy)
}
