//go:build integration

package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// dataStack has two services that write a file to a local volume at their first start, and whose next version fails without it.
// A third changes its port together with its placement.
func dataStack(t *testing.T, script, moved, pinned, port string) string {
	entry := func(name, constraints string) string {
		return fmt.Sprintf("  %[1]s:\n    image: %[2]s\n    command: [sh, -c, '%[3]s && exec sleep 3600']\n    stop_signal: SIGKILL\n    volumes: ['%[1]s:/data']\n"+
			"    deploy:\n      restart_policy: {condition: none}\n      placement:\n        constraints: [%[4]s]\n", name, rig.Image, script, constraints)
	}
	return rig.WriteFile(t, "stack.yaml", "version: \"3.9\"\nvolumes: {moved: {}, pinned: {}}\n"+rig.HostNetwork+"services:\n"+
		entry("moved", moved)+entry("pinned", pinned)+
		fmt.Sprintf("  port: {image: %s, command: [sleep, '3600'], stop_signal: SIGKILL, ports: [{mode: host, target: %s}], "+
			"deploy: {placement: {constraints: [node.labels.port != %[2]s]}}}\n", rig.Image, port))
}

func testSwarmData(t *testing.T, swarm *rig.Swarm) {
	for _, node := range swarmNodes {
		resetNode(t, swarm, node.Name, "active")
	}
	swarm.Deploy(t, "data", dataStack(t, "touch /data/rows", "node.hostname == manager-1", "node.hostname == manager-2", "80"))
	next := dataStack(t, "test -f /data/rows", "node.hostname == manager-3", "node.platform.os == linux", "81")
	inputs := overDump(t, swarm, "data", next)
	portTasks := swarm.Tasks(t, "data_port")

	planned := berthPlan(t, inputs...)
	for _, name := range []string{"data_moved", "data_pinned"} {
		if faults := planned.workload(t, name).Faults; len(faults) != 1 || faults[0].Kind != "leavesVolume" {
			t.Errorf("%s has the faults %+v, want it to leave its volume", name, faults)
		}
	}
	if rollout := planned.workload(t, "data_port").Rollout; rollout.State != "" {
		t.Errorf("a change of port with one of placement gives the rollout %+v", rollout)
	}

	fixed := invocation{}.run(t, append([]string{"why", "data_pinned", "--fix", "1"}, inputs...)...).expect(t, 0).stdout
	swarm.Deploy(t, "data", rig.WriteFile(t, "fixed.yaml", fixed))
	if running := swarm.Running(t, "data_pinned"); !maps.Equal(running, map[string]int{"manager-2": 1}) {
		t.Errorf("with the pin, the service that needs its data runs on %v", running)
	}
	history := swarm.Docker(t, "service", "ps", "--no-trunc", "--format", "{{.Node}} {{.Error}}", "data_moved")
	if !strings.Contains(history, `manager-3 "task: non-zero exit (1)"`) {
		t.Errorf("the service that moved did not start and find its volume empty:\n%s", history)
	}
	if now := swarm.Tasks(t, "data_port"); !slices.Equal(portTasks, now) {
		t.Errorf("Swarm replaced %+v with %+v", portTasks, now)
	}
	swarm.Remove(t, "data")
}
