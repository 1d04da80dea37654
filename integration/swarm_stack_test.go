//go:build integration

package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const richStack = "testdata/rich/stack.yaml"

func testSwarmRedeploy(t *testing.T, swarm *rig.Swarm) {
	swarm.Deploy(t, "rich", richStack)
	before, dump := swarm.Tasks(t, "rich_app"), each("-c", swarm.Dump(t)...)
	planOf := func(file string) prediction {
		return berthPlan(t, append(dump, "--stack", "rich", "-f", file)...).workload(t, "rich_app")
	}
	if same := planOf(richStack); same.ending() != (ending{Placed: 2}) || !maps.Equal(same.Nodes, swarm.Running(t, "rich_app")) {
		t.Errorf("the same stack again gives %+v over %+v", same, before)
	}
	if changed := planOf(edited(t, richStack, "soft: 1024", "soft: 512")); changed.Rollout.State != complete {
		t.Errorf("a changed ulimit gives %+v, want a rollout", changed)
	}

	swarm.Deploy(t, "rich", richStack)
	if after := swarm.Tasks(t, "rich_app"); !slices.Equal(before, after) {
		t.Errorf("Swarm replaced %+v with %+v", before, after)
	}
	swarm.Remove(t, "rich")
}

func testSwarmRefusals(t *testing.T, swarm *rig.Swarm) {
	dump := each("-c", swarm.Dump(t)...)
	for _, c := range []struct{ fields, cause string }{
		{`deploy: {placement: {constraints: [node.role = manager]}}`, "constraint expected one operator from ==, !="},
		{`deploy: {placement: {constraints: [node.labels.a/b == c]}}`, "key 'node.labels.a/b' is invalid"},
		{`deploy: {placement: {constraints: ["node.labels.zone == a,b"]}}`, "value 'a,b' is invalid"},
		{`deploy: {resources: {reservations: {memory: 1M}}}`, "Must be at least 4MiB"},
		{`deploy: {resources: {limits: {cpus: "0.0001"}}}`, "invalid cpu value 0.0001: Must be at least 0.001"},
		{`deploy: {resources: {reservations: {memory: 512Mi}}}`, "invalid suffix: 'mi'"},
		{`deploy: {mode: global, replicas: 2}`, "replicas can only be used with replicated or replicated-job mode"},
		{`deploy: {placement: {constraint: []}}`, "is not allowed"},
		{`deploy: {endpoint_mode: dnsrr}, ports: ["8080:80"]`, "port published with ingress mode can't be used with dnsrr mode"},
		{`volumes: ["data:/data"]`, `undefined volume "data"`},
	} {
		file := rig.WriteFile(t, "stack.yaml", "version: \"3.9\"\nservices:\n  app: {image: "+rig.Image+", "+c.fields+"}\n")
		said := invocation{}.run(t, append([]string{"plan", "--stack", "bad", "-f", file}, dump...)...)
		if said.status == 0 || !strings.Contains(strings.Join(strings.Fields(said.stdout+said.stderr), " "), c.cause) {
			t.Errorf("%s: berth does not refuse it with %q: %+v", c.fields, c.cause, said)
		}
		if err := swarm.Submit(t, "bad", file); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: docker does not refuse it with %q: %v", c.fields, c.cause, err)
		}
	}
}

func testSwarmRestartPolicy(t *testing.T, swarm *rig.Swarm) {
	// Each would take the only node that has room for big. Given no number, sleep fails.
	stack := func(name, services string) string {
		return rig.WriteFile(t, name, "version: \"3.9\"\nservices:\n"+services)
	}
	entry := func(name, seconds, policy string) string {
		return "  " + name + ": {image: " + rig.Image + ", command: [sleep, '" + seconds + "'], stop_signal: SIGKILL, " +
			"deploy: {resources: {reservations: {memory: 3G}}, restart_policy: {delay: 10ms, " + policy + "}}}\n"
	}
	swarm.Deploy(t, "ended", stack("ended.yaml",
		entry("never", "x", "condition: none")+entry("once", "0", "condition: on-failure")+entry("tired", "x", "max_attempts: 1")))
	big := stack("big.yaml", entry("big", "3600", "condition: any"))
	planned := berthPlan(t, overDump(t, swarm, "ended", big)...)

	swarm.Deploy(t, "ended", big)
	for name, tasks := range map[string]int{"ended_never": 0, "ended_once": 0, "ended_tired": 0, "ended_big": 1} {
		said, actual := planned.workload(t, name), swarm.Tasks(t, name)
		if len(actual) != tasks || said.Pending != 0 || !maps.Equal(said.Nodes, swarm.Running(t, name)) {
			t.Errorf("%s: berth says %+v, and Swarm has %+v", name, said, actual)
		}
	}

	// The command that the report gives fills the slot, with a task that now has to wait.
	for _, name := range []string{"ended_never", "ended_tired"} {
		swarm.Docker(t, "service", "update", "--force", "--detach", name)
	}
	swarm.Settle(t)
	if forced := slices.Concat(swarm.Tasks(t, "ended_never"), swarm.Tasks(t, "ended_tired")); len(forced) != 2 {
		t.Errorf("forced updates left %+v, want a task for each", forced)
	}
	swarm.Remove(t, "ended")
}
