//go:build integration

package integration

import (
	"maps"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const swarmTenants = `apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  tenants:
    - {name: acme, stacks: [acme]}
`

const stackWithBlocks = `version: "3.8"
x-task: &task
  image: ` + rig.Image + `
  command: [sleep, "3600"]
  stop_signal: SIGKILL
services:
  spread:
    <<: *task
    x-placement: {spread: [rack], prefer: {rack: r1}}
    deploy: {replicas: 4}
  french:
    <<: *task
    x-placement:
      residency: {countries: [FR]}
    deploy: {replicas: 2}
  pinned:
    <<: *task
    x-placement: {node: manager-3}
  agent:
    <<: *task
    deploy: {mode: global}
`

func testSwarmCompiled(t *testing.T, swarm *rig.Swarm) {
	resetNode(t, swarm, "manager-1", "active", "tenant=acme", "country=FR", "rack=r1")
	resetNode(t, swarm, "manager-2", "active", "tenant=acme", "country=DE", "rack=r2")
	resetNode(t, swarm, "manager-3", "active", "rack=r1")
	policy := rig.WriteFile(t, "policy.yaml", swarmTenants)
	stack := rig.WriteFile(t, "stack.yaml", stackWithBlocks+rig.HostNetwork)
	for name, services := range map[string]map[string]map[string]int{
		"acme": {
			"spread": {"manager-1": 2, "manager-2": 2}, "french": {"manager-1": 2}, "pinned": {}, "agent": {"manager-1": 1, "manager-2": 1},
		},
		"guest": {
			"spread": {"manager-3": 4}, "french": {}, "pinned": {"manager-3": 1}, "agent": {"manager-1": 1, "manager-2": 1, "manager-3": 1},
		},
	} {
		predicted := berthPlan(t, append(overDump(t, swarm, name, stack), "-f", policy)...)
		compiled := rig.Berth(t, berthBinary, "compile", "-f", policy, "-f", stack, "--stack", name)
		swarm.Deploy(t, name, rig.WriteFile(t, "compiled.yaml", compiled))
		for service, want := range services {
			service = name + "_" + service
			if got, planned := swarm.Running(t, service), predicted.workload(t, service).Nodes; !maps.Equal(got, want) || !maps.Equal(planned, want) {
				t.Errorf("%s runs on %v and was planned for %v, want %v", service, got, planned, want)
			}
		}
		// The stack with its blocks is now what runs, so deploying it again would move nothing.
		for _, w := range berthPlan(t, append(overDump(t, swarm, name, stack), "-f", policy)...).Workloads {
			if w.Placed > 0 && w.Rollout.State != "" {
				t.Errorf("%s would be updated: %+v", w.Name, w.Rollout)
			}
		}
		swarm.Remove(t, name)
	}
}
