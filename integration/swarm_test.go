//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// TestSwarm shares one swarm, since starting it takes longer than most of these.
func TestSwarm(t *testing.T) {
	swarm := rig.StartSwarm(t, swarmNodes...)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *rig.Swarm)
	}{
		{"refuses", testSwarmRefusals},
		{"redeploys", testSwarmRedeploy},
		{"replaces tasks for any change", testSwarmSpecChanges},
		{"leaves volumes behind", testSwarmData},
		{"leaves ended tasks ended", testSwarmRestartPolicy},
		{"runs the lab", testSwarmLab},
		{"is cured by the fixes", testSwarmFixes},
		{"keeps compiled stacks within their rules", testSwarmCompiled},
		{"holds tenants to their nodes and services apart", testSwarmTenants},
		{"is rebalanced as said", testSwarmRebalance},
		{"places", testSwarmPlacement},
		{"updates", testSwarmUpdates},
	} {
		// A failure can leave stacks behind, which would only mislead the rest.
		if !t.Run(c.name, func(t *testing.T) { c.run(t, swarm) }) {
			return
		}
	}
}

// swarmNodes are named as in the lab. Two are workers, for the sake of node.role and of a quorum on a busy machine.
var swarmNodes = []rig.SwarmNode{
	{Name: "manager-1", CPUs: 2, MemoryMiB: 4096},
	{Name: "manager-2", CPUs: 2, MemoryMiB: 2048},
	{Name: "manager-3", CPUs: 1, MemoryMiB: 2048},
}

// resetNode gives a node an availability, and no labels but these.
func resetNode(t *testing.T, swarm *rig.Swarm, node, availability string, labels ...string) {
	t.Helper()
	present := strings.Fields(swarm.Docker(t, "node", "inspect", node, "--format", "{{range $key, $_ := .Spec.Labels}}{{$key}} {{end}}"))
	stale := slices.DeleteFunc(present, func(key string) bool {
		return slices.ContainsFunc(labels, func(label string) bool { return strings.HasPrefix(label, key+"=") })
	})
	swarm.Docker(t, slices.Concat([]string{"node", "update", node, "--availability", availability}, each("--label-rm", stale...), each("--label-add", labels...))...)
}

// service is one entry of a generated stack. Its zero values are left out of the file.
type service struct {
	name, mode, environment    string
	replicas, maxPerNode, port int
	cpus, memory               string
	constraints, spread        []string
	order                      string
	parallelism                int
}

func (s service) global() bool { return strings.HasPrefix(s.mode, "global") }

func (s service) String() string {
	var preferences []string
	for _, label := range s.spread {
		preferences = append(preferences, "{spread: node.labels."+label+"}")
	}
	lines := []string{
		"  " + s.name + ":",
		"    image: " + rig.Image,
		`    command: [sleep, "3600"]`,
		"    stop_signal: SIGKILL",
		when(s.environment != "", "    environment: ["+s.environment+"]"),
		when(s.port != 0, fmt.Sprintf("    ports: [{mode: host, target: 80, published: %d}]", s.port)),
		"    deploy:",
		"      mode: " + s.mode,
		when(!s.global(), fmt.Sprint("      replicas: ", s.replicas)),
		when(s.cpus != "", fmt.Sprintf("      resources: {reservations: {cpus: %q}}", s.cpus)),
		when(s.memory != "", fmt.Sprintf("      resources: {reservations: {memory: %s}}", s.memory)),
		when(s.order != "", fmt.Sprintf("      update_config: {order: %s, parallelism: %d}", s.order, s.parallelism)),
		"      placement:",
		"        constraints: [" + strings.Join(s.constraints, ", ") + "]",
		when(len(s.spread) > 0, "        preferences: ["+strings.Join(preferences, ", ")+"]"),
		when(s.maxPerNode != 0, fmt.Sprint("        max_replicas_per_node: ", s.maxPerNode)),
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n") + "\n"
}

func writeStack(t *testing.T, services ...service) string {
	text := "version: \"3.9\"\n" + rig.HostNetwork + "services:\n"
	for _, s := range services {
		text += s.String()
	}
	return rig.WriteFile(t, "stack.yaml", text)
}

// overDump returns the arguments that plan a stack over the swarm as it is now.
func overDump(t *testing.T, swarm *rig.Swarm, stack, file string) []string {
	return append(each("-c", swarm.Dump(t)...), "--stack", stack, "-f", file)
}
