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
